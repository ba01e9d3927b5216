"""Recorded scanpaths with their texts, read by the same code as `prepare`'s."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cogsig_infer.bundle import SENTENCES
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.ids import run_offsets
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.sources import Input
from cogsig_infer.prediction.pipeline import Pipeline
from cogsig_infer.recordings.formats.reports import PrepareOptions
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.recordings.preparing import gathered
from cogsig_infer.recordings.trials import rows_of
from cogsig_infer.simulation.model import Paths, word_features
from cogsig_infer.words import Words, offsets_of
from cogsig_kernels.fixations import OUTSIDE
from cogsig_kernels.jit import Floats, Ints
from cogsig_kernels.scanpaths import AHEAD, BACK, CLOSED, replay
from cogsig_train.data.splits import grouped_folds, sentence_groups
from cogsig_train.settings import Credit

_FEW_KNOWN = 0.05
"""A few short sentences, such as "Yes.", are in any two corpora."""
_FOLDS, _SENTENCES_A_TEXT = 5, 3
"""One fold of the texts is held out. Running text is cut after so many sentences, on average."""
_TOO_FAR = f"going over {BACK} words back or {AHEAD} ahead, or starting or stopping in mid-text"


@dataclass(frozen=True)
class Texts:
    words: Words
    """With each text as one sentence."""
    gaze: Floats
    """What the gaze model predicts: words × `GAZE_INPUTS`."""

    @staticmethod
    def cut_from(parts: Sequence[Words], gaze: Pipeline, seed: int) -> "Texts":
        """Running text, cut at random into texts of a few sentences each."""
        words = Words.join(parts)
        ends = np.random.default_rng(seed).random(len(words.offsets)) < 1 / _SENTENCES_A_TEXT
        offsets = np.union1d(words.offsets[ends], [0, len(words)])
        return Texts(Words(words.text, offsets), gaze.score(words))

    @cached_property
    def features(self) -> Floats:
        return word_features(self.words, self.gaze)

    def take(self, texts: Ints) -> "Texts":
        return Texts(self.words.take(texts), self.gaze[self.words.rows_of(texts)])


@dataclass(frozen=True)
class Recorded:
    name: str
    texts: Texts
    paths: Paths
    items: Ints
    """For each text, a number that it shares with any others of the same id or wording."""
    credit: Credit

    def take(self, texts: Ints) -> "Recorded":
        """`texts` are in rising order."""
        taken, old = self.texts.take(texts), self.paths
        trials = np.flatnonzero(np.isin(old.texts, texts))
        own, counts = texts.searchsorted(old.texts[trials]), np.diff(old.offsets)[trials]
        rows = rows_of(old.offsets[trials], counts)
        shifts = taken.words.offsets[own] - self.texts.words.offsets[old.texts[trials]]
        fixations = offsets_of(counts), old.words[rows] + shifts.repeat(counts), old.durations[rows]
        paths = Paths(own, old.readers[trials], *fixations)
        return replace(self, texts=taken, paths=paths, items=self.items[texts])

    def split(self, seed: int) -> tuple["Recorded", "Recorded"]:
        """The texts to learn from, and a fifth to score on. An item's conditions stay together."""
        if (count := len(np.unique(self.items))) < _FOLDS:
            raise CogsigError(f"{self.name} has {count} different texts, and {_FOLDS} are needed.")
        scored = grouped_folds(self.items, _FOLDS, seed) == 0
        return self.take(np.flatnonzero(~scored)), self.take(np.flatnonzero(scored))


def read_scanpaths(files: Sequence[Input], reading: ReadOptions, gaze: Pipeline) -> Recorded:
    """The files of one experiment. Fixations that fell on no word are passed over."""
    grid, rows, durations = gathered(files, reading, PrepareOptions(keeps_fixations=True)), [], []
    for file, grid_rows in grid.files:
        if file.fixations is None:
            raise CogsigError(
                f"{file.source} has a row for each word, and scanpaths are learnt from a row for "
                "each fixation. Give a fixation report, and its texts with --words."
            )
        fixated = np.where(file.fixations[0] == OUTSIDE, OUTSIDE, grid_rows[file.fixations[0]])
        rows.append(fixated[fixated >= 0])
        durations.append(file.fixations[1][fixated >= 0].round().astype(np.int64))
    trials = grid.offsets.searchsorted(all_rows := np.concatenate(rows), "right") - 1
    own = trials[(offsets := run_offsets(trials))[:-1]]
    fixations = offsets, grid.word_of_row[all_rows], np.concatenate(durations)
    name, corpus = files[0].name, files[0].corpus
    words = grid.words.in_language(corpus.language) if corpus else grid.words
    texts = Texts(Words(words.text, grid.text_offsets), gaze.score(words))
    paths = Paths(grid.texts[own], grid.readers[own], *fixations)
    statuses = replay(grid.text_offsets, paths.texts, paths.offsets, paths.words)[1]
    if (too_far := (statuses == CLOSED).all(axis=1)).mean() > 0.5:
        raise CogsigError(f"{name} mostly has saccades {_TOO_FAR}. Are its rows in order?")
    reading.notes.omit("saccade", _TOO_FAR, name, too_far.sum())
    if np.isin(words.sentence_hashes(), gaze.bundle.array(SENTENCES)).mean() > _FEW_KNOWN:
        reading.notes.add(f"general has learnt from {name}, which flatters the scores on it.")
    table = GazeTable(name, words, np.empty((len(words), 0)), {}, corpus)
    ids = np.unique(grid.text_names, return_inverse=True)[1]
    items = sentence_groups(replace(table, words=texts.words, items=ids))
    return Recorded(name, texts, paths, items, table.credit())
