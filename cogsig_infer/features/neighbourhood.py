"""The cheap features: a word's spelling and frequency, its neighbours', and its place."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsig_infer.bundle import Bundle, array_bytes
from cogsig_infer.features.spelling import Spellings, spell
from cogsig_infer.text.lexicons import Lexicon
from cogsig_infer.words import Words
from cogsig_kernels.hashing import key_index, rows_of
from cogsig_kernels.jit import Floats, Hashes, Ints, Ints32
from cogsig_kernels.neighbourhood import NEAR, PLACE, SCREEN, fill_neighbourhood, fill_screen
from cogsig_kernels.spelling import LETTERS, SPELLING, ZIPF

NEIGHBOURHOOD = "neighbourhood"
"""The group of features that gives a graph `features` and `ranks`."""
VOCABULARY = "vocabulary.npy"
_ZIPF_OF_PUNCTUATION = 8
"""No lexicon lists a lone dash, but readers skip it as they do the commonest words."""


@dataclass(frozen=True, eq=False)
class Window:
    """How much a word's row holds of each distinct word's values."""

    own: int
    seen: Ints
    """How many of the first values, of the two words at each distance from 1."""
    most_counted: tuple[int, int] = (NEAR, NEAR)
    """Where the counts stop: of the words since a pause, and of those to the sentence's edges."""

    @cached_property
    def _values(self) -> int:
        return self.own + 2 * int(self.seen.sum())

    def width(self, screen: bool) -> int:
        return self._values + len(PLACE) + screen * len(SCREEN)

    def rows(self, values: Floats, spelt: Spellings, offsets: Ints, screen: bool) -> Floats:
        """A row for each word of the sentences at `offsets`, from the distinct words' `values`."""
        rows = np.zeros((offsets.item(-1) - offsets.item(0), self.width(screen)), np.float32)
        batch = spelt.values, spelt.keys, spelt.of_word
        fill_neighbourhood(rows, offsets, batch, self.seen, self.most_counted, values=values)
        if screen:
            fill_screen(rows, offsets, batch)
        return rows


SPELLINGS = Window(len(SPELLING), np.array([9, 4, 2]))
NEIGHBOURS = tuple(
    f"{name}{shift:+}"
    for distance, columns in enumerate(SPELLINGS.seen, 1)
    for shift in (-distance, distance)
    for name in SPELLING[:columns]
)
FEATURES = (*SPELLING, *NEIGHBOURS, *PLACE, *SCREEN)


def cheap_features(spelt: Spellings, offsets: Ints) -> Floats:
    """Words × `FEATURES`."""
    values = spelt.values.copy()
    values[values[:, LETTERS] == 0, ZIPF] = _ZIPF_OF_PUNCTUATION
    return SPELLINGS.rows(values, spelt, offsets, screen=True)


def neighbourhood_inputs(
    lexicon: Lexicon, vocabulary: "Vocabulary", words: Words
) -> dict[str, Floats | Ints32]:
    spelt = spell(words.text, lexicon)
    ranks = vocabulary.ranks(spelt.keys)[spelt.of_word]
    return {"features": cheap_features(spelt, words.offsets), "ranks": ranks}


class Vocabulary:
    """The words that a model has a vector for."""

    def __init__(self, keys: Hashes) -> None:
        """`keys` are their `Spellings.keys`, commonest first."""
        self.keys = keys
        self._index = key_index(keys)

    def __len__(self) -> int:
        return len(self.keys)

    @staticmethod
    def of(bundle: Bundle) -> "Vocabulary":
        keys = bundle.array(VOCABULARY)
        if keys.dtype != np.uint64 or keys.ndim != 1 or not len(keys):
            raise bundle.damaged(f"{VOCABULARY} does not hold hashes")
        return Vocabulary(keys)

    def files(self) -> dict[str, bytes]:
        return {VOCABULARY: array_bytes(self.keys)}

    def ranks(self, keys: Hashes) -> Ints32:
        """Each word's place; `len(self)` for one that it lacks."""
        return rows_of(keys, self._index)
