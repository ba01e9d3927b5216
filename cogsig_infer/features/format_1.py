"""Format 1's lexicon and features. Its bundles depend on every value, so none may change."""

import unicodedata
from dataclasses import replace

import numpy as np

from cogsig_infer.arrays import Strings
from cogsig_infer.bundle import Bundle
from cogsig_infer.features.neighbourhood import FEATURES, SPELLINGS
from cogsig_infer.features.spelling import Spellings, distinct_words
from cogsig_infer.text.characters import classified
from cogsig_infer.words import Words, neighbour_rows
from cogsig_kernels import spelling
from cogsig_kernels.format_1 import look_up
from cogsig_kernels.hashing import key_index
from cogsig_kernels.jit import Floats, Hashes, Ints32

CHEAP = "cheap"
"""The group of features."""
_WINDOW = replace(SPELLINGS, most_counted=(32, 64))
_COLUMNS = FEATURES.index("starts_line_from_54")
"""Format 2 kept format 1's columns, and added the chances of a line break after them."""
_REPEATED = FEATURES.index("repeated")
_RANK_SHIFTS = (-1, 0, 1)
"""The words whose ranks in the lexicon the network sees; -1 stands for no word."""
INPUT_SHAPES = {"features": [_COLUMNS], "ranks": [len(_RANK_SHIFTS)]}
_KEYS, _ZIPFS = "lexicon_keys.npy", "lexicon_zipfs.npy"


class RankedLexicon:
    def __init__(self, keys: Hashes, zipfs: Floats) -> None:
        """`keys` are the words' hashes, commonest first."""
        self._table = key_index(keys), zipfs

    def __len__(self) -> int:
        return len(self._table[1])

    @staticmethod
    def of(bundle: Bundle) -> "RankedLexicon":
        """It is empty for a bundle that neither has one nor needs one."""
        if _KEYS not in bundle.manifest.files and CHEAP not in bundle.manifest.features:
            return RankedLexicon(np.zeros(0, np.uint64), np.zeros(0, np.float32))
        keys, zipfs = bundle.array(_KEYS), bundle.array(_ZIPFS)
        typed = keys.dtype == np.uint64 and zipfs.dtype == np.float16
        if not typed or keys.ndim != 1 or zipfs.shape != keys.shape:
            raise bundle.damaged(f"{_KEYS} and {_ZIPFS} do not form a lexicon")
        return RankedLexicon(keys, zipfs.astype(np.float32))

    def spell(self, words: Strings) -> Spellings:
        """Here a word's key is its rank in the lexicon, the commonest being 0."""
        text, count, of_word = distinct_words(words)
        text = unicodedata.normalize("NFC", text)
        values = np.zeros((count, len(spelling.SPELLING)), np.float32)
        spelling.count_shapes(*classified(text), values)
        return Spellings(
            values, look_up(*classified(text.casefold()), self._table, values), of_word
        )

    def inputs(self, words: Words) -> dict[str, Floats | Ints32]:
        """What a graph that is fed the `CHEAP` features takes."""
        spelt = self.spell(words.text)
        features = _WINDOW.rows(spelt.values, spelt, words.offsets, screen=True)[:, :_COLUMNS]
        # Unknown words share one rank, but are not repeats of each other.
        features[:, _REPEATED] *= features[:, spelling.ZIPF] > 0
        ranks = np.append(spelt.keys[spelt.of_word].astype(np.int32), np.int32(-1))
        return {"features": features, "ranks": ranks[neighbour_rows(words.offsets, _RANK_SHIFTS)]}
