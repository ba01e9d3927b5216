"""`Words`: what every model reads, a flat column of words plus sentence offsets."""

import hashlib
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cogsig_infer.arrays import Strings, from_list, joined, to_arrow, to_flags, to_list
from cogsig_infer.errors import CogsigError
from cogsig_kernels.jit import Flags, Hashes, Ints, Ints32

END_MARK = "<EOS>"
"""Some corpora append this to a sentence's last word."""
STOPS = ".!?…。！？؟।"
"""The marks that can end a sentence in every language."""
MAX_SENTENCE_WORDS = 250_000
TOO_LONG = f"a sentence here is over the limit of {MAX_SENTENCE_WORDS:,} words. Split it."
Languages = NDArray[np.str_]


@dataclass(frozen=True)
class Words:
    text: Strings
    """Every word as typed, less any `END_MARK`."""
    offsets: Ints
    """Sentence `s` is `text[offsets[s]:offsets[s + 1]]`. No sentence is empty."""
    languages: Languages | None = None
    """The code of each sentence's language, once it has been detected."""

    @staticmethod
    def from_sentences(sentences: Iterable[Sequence[str]]) -> "Words":
        words: list[str] = []
        offsets = [0]
        for sentence in sentences:
            if isinstance(sentence, str):
                raise CogsigError(
                    f"Each sentence must be a list of words, not the str {sentence[:40]!r}. "
                    "For raw text, use predict."
                )
            words.extend(sentence)
            if len(words) > offsets[-1]:
                offsets.append(len(words))
        text = from_list(words)
        if END_MARK in "".join(words):
            text = from_list([word.removesuffix(END_MARK) for word in words])
        return Words(text, np.array(offsets, np.int64))

    @staticmethod
    def join(parts: Sequence["Words"]) -> "Words":
        lengths = np.concatenate([part.lengths for part in parts])
        known = [part.languages for part in parts if part.languages is not None]
        languages = np.concatenate(known) if len(known) == len(parts) else None
        return Words(
            pa.concat_arrays([part.text for part in parts]), offsets_of(lengths), languages
        )

    def __len__(self) -> int:
        return len(self.text)

    @property
    def sentence_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def language(self) -> str | None:
        """The language of words that are all in one; None if it has not been detected."""
        return None if self.languages is None or not len(self.languages) else self.languages.item(0)

    def in_language(self, code: str) -> "Words":
        return Words(self.text, self.offsets, np.array([code]).repeat(self.sentence_count))

    def map_languages(self, function: Callable[["Words"], NDArray[Any]]) -> NDArray[Any]:
        """Apply a function that takes one language at a time, and gives a row for each word."""
        languages = self.languages
        if languages is None or len(languages) < 2 or (languages == languages[0]).all():
            return function(self)
        groups = [np.flatnonzero(languages == code) for code in np.unique(languages)]
        grouped = np.concatenate([function(self.take(sentences)) for sentences in groups])
        results = np.empty_like(grouped)
        results[self.rows_of(np.concatenate(groups))] = grouped
        return results

    @property
    def lengths(self) -> Ints:
        """Words in each sentence."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def sentence_of_word(self) -> Ints:
        return np.repeat(np.arange(self.sentence_count), self.lengths)

    @property
    def positions(self) -> Ints:
        """Each word's place in its sentence, from 0."""
        return np.arange(len(self)) - np.repeat(self.offsets[:-1], self.lengths)

    def sentences(self) -> list[list[str]]:
        words = to_list(self.text)
        return [words[first:stop] for first, stop in pairwise(self.offsets)]

    def joined(self, unspaced: Flags | None = None) -> Strings:
        """Each sentence as one string, with a space before each word but the `unspaced` ones."""
        if unspaced is not None and unspaced.any():
            spaces = from_list([" ", ""]).take(to_arrow((unspaced | (self.positions == 0)) * 1))
            spaced = pc.binary_join_element_wise(spaces, self.text, from_list([""])[0])
            return joined(spaced, self.offsets, "")
        return joined(self.text, self.offsets, " ")

    def rows_of(self, sentences: Ints) -> Ints:
        """The word rows of the given sentences, in the given order."""
        lengths = self.lengths[sentences]
        shift = self.offsets[sentences] - offsets_of(lengths)[:-1]
        return np.arange(lengths.sum()) + np.repeat(shift, lengths)

    def take(self, sentences: Ints) -> "Words":
        text = self.text.take(to_arrow(self.rows_of(sentences)))
        return Words(text, offsets_of(self.lengths[sentences]), self._languages_of(sentences))

    def between(self, first: int, stop: int) -> "Words":
        """Sentences `first` up to `stop`, without a copy."""
        offsets = self.offsets[first : stop + 1]
        text = self.text[int(offsets[0]) : int(offsets[-1])]
        return Words(text, offsets - offsets[0], self._languages_of(slice(first, stop)))

    def _languages_of(self, sentences: Ints | slice) -> Languages | None:
        return None if self.languages is None else self.languages[sentences]

    def cuts(self, size: int) -> list[tuple[int, int]]:
        """Ranges of whole sentences that hold about `size` words each."""
        firsts = np.searchsorted(self.offsets, np.arange(0, len(self), size))
        return list(pairwise(dict.fromkeys([*firsts.tolist(), self.sentence_count])))

    def sentence_hashes(self) -> Hashes:
        """One hash per sentence, of its letters and digits alone, whatever their case."""
        digests = (
            hashlib.blake2b(wording(sentence).encode(), digest_size=8).digest()
            for sentence in self.sentences()
        )
        return np.frombuffer(b"".join(digests), "<u8")


def ends_sentence(words: Strings) -> Flags:
    """Whether each word ends in a mark that can end a sentence."""
    pattern = rf"""([{STOPS}]["'”’»)\]]*|{END_MARK})$"""
    return to_flags(pc.match_substring_regex(words, pattern))


def wording(words: Iterable[str]) -> str:
    """What two copies of a text share, however they are spaced, cased or punctuated."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", "".join(words)).casefold()))


def offsets_of(lengths: Ints | Ints32) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def neighbour_rows(offsets: Ints, shifts: Sequence[int]) -> Ints:
    """Words × `shifts`: the row of the word that far away, or -1 if it is not in the sentence."""
    lengths, rows = np.diff(offsets), np.arange(offsets[-1])[:, None] + shifts
    firsts, stops = offsets[:-1].repeat(lengths)[:, None], offsets[1:].repeat(lengths)[:, None]
    return np.where((firsts <= rows) & (rows < stops), rows, -1)
