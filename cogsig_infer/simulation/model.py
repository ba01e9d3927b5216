"""A model of scanpaths: what its network reads of each word, and how paths are drawn from it."""

from dataclasses import dataclass

import numpy as np

from cogsig_infer.bundle import Bundle, array_bytes
from cogsig_infer.features.neighbourhood import Window
from cogsig_infer.features.spelling import Spellings, spell
from cogsig_infer.inputs.ids import hashed
from cogsig_infer.text.languages import UNLISTED
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.hashing import scrambled
from cogsig_kernels.jit import Floats, Ints
from cogsig_kernels.scanpaths import CONTEXTS, END, TRAITS, draw_paths
from cogsig_kernels.spelling import LENGTH, LETTERS, PAUSE_AFTER, STOP_AFTER

SCANPATHS = "scanpaths"
"""The kind of bundle, the recipe that makes one, and the name of the bundled one."""
GAZE_INPUTS = ("fixProp", "nFix", "TRT", "FFD", "GD", "GPT")
"""What the network is told of each word by the gaze model, which the bundle also holds."""
_SHAPES = [LENGTH, STOP_AFTER, PAUSE_AFTER, LETTERS]
WINDOW = Window(len(_SHAPES) + len(GAZE_INPUTS), np.array([8, 6, 2]))
QUANTILES = 1024
_TABLES = {"by_offset": (CONTEXTS, END + 1), "spread": (TRAITS, TRAITS), "durations": (QUANTILES,)}
_MOST_UNUSUAL = 2.5
"""How far a reader may be from the average: in standard deviations, over all traits at once.
Without this, a few would reread so much that total times varied more than recorded readers' do."""


def word_features(texts: Words, gaze: Floats) -> Floats:
    """A row for each word, from its `GAZE_INPUTS`.

    The eyes cross the ends of sentences, so in `texts` each whole text stands as one sentence.
    """
    spelt = spell(texts.text, shipped_lexicon(UNLISTED))  # `gaze` already reflects frequency.
    shapes, rows = spelt.values[spelt.of_word], np.arange(len(texts), dtype=np.int32)
    rows.flags.writeable = False  # As `spell` gives them, to share one compiled kernel.
    # Words further off show only the first of these values.
    values = np.log1p(np.column_stack([gaze[:, 0], shapes[:, _SHAPES], gaze[:, 1:]]))
    each_word = Spellings(shapes, spelt.keys[spelt.of_word], rows)
    return WINDOW.rows(values, each_word, texts.offsets, screen=False)


@dataclass(frozen=True)
class Paths:
    """Trials, recorded or simulated. A trial is one reader's pass through one text."""

    texts: Ints
    readers: Ints
    offsets: Ints
    """Trial `t` is fixations `offsets[t]` to `offsets[t + 1]`."""
    words: Ints
    """Each fixation's, counted through all the texts."""
    durations: Ints


@dataclass(frozen=True)
class Habits:
    """The part of a model that does not depend on the words."""

    by_offset: Floats
    """Contexts × choices: the weight of each offset, and of the end."""
    spread: Floats
    """A square root of the covariance of readers' traits, in logs."""
    durations: Floats
    """Their quantiles in milliseconds, where a word's weight and a reader's pace are 1."""

    @staticmethod
    def of(bundle: Bundle) -> "Habits":
        tables = {name: bundle.array(f"{name}.npy") for name in _TABLES}
        for name, table in tables.items():  # Kernels check no bounds.
            if table.shape != _TABLES[name] or table.dtype != np.float32:
                raise bundle.damaged(f"{name}.npy has the wrong shape")
        return Habits(**tables)

    def files(self) -> dict[str, bytes]:
        return {f"{name}.npy": array_bytes(table) for name, table in vars(self).items()}


class Sampler:
    """Draws the paths of some readers through some texts, given the network's scores.

    A reader is the same however many there are. They come in pairs of opposites, so that even a
    few are near the average between them.
    """

    def __init__(self, habits: Habits, texts: Words, scores: Floats, readers: int, seed: int):
        self._texts, self._tables = texts, (np.exp(scores), habits.by_offset, habits.durations)
        for_traits, for_seeds = np.random.default_rng(seed).spawn(2)
        drawn = for_traits.standard_normal(((readers + 1) // 2, 1, TRAITS))
        drawn /= np.maximum(np.linalg.norm(drawn, axis=2, keepdims=True) / _MOST_UNUSUAL, 1)
        logs = (drawn * habits.spread).sum(axis=2)
        self._traits = np.exp(np.hstack([logs, -logs], dtype=np.float32)).reshape(-1, TRAITS)
        self._reader_seeds = for_seeds.integers(2**64, size=readers, dtype=np.uint64)
        # A text's seed comes from its wording, so that it does not matter what comes before it.
        in_place = scrambled(hashed(texts.text) + texts.positions.astype(np.uint64))
        self._text_seeds = np.add.reduceat(in_place, texts.offsets[:-1])

    def draw(self, trials: range) -> Paths:
        """Trials are numbered through all readers of the first text, then the second, and so on."""
        text, reader = np.divmod(np.arange(trials.start, trials.stop), len(self._reader_seeds))
        seeds = scrambled(self._text_seeds[text] ^ self._reader_seeds[reader])
        drawn = draw_paths(self._texts.offsets, text, seeds, self._traits[reader], self._tables)
        return Paths(text, reader, *drawn)
