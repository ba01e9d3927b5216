"""`Words`: what every model reads, a flat column of words plus sentence offsets."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, cast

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
_NEARLY_ALL = 0.95
LONG_RUN = 200
_MANY_MARKS = re.compile(rf"[^\x00-\u02ff\w\s]{{{LONG_RUN}}}")
Languages = NDArray[np.str_]


@dataclass(frozen=True)
class Words:
    text: Strings
    """Every word as typed, less any `END_MARK`."""
    offsets: Ints
    """Sentence `s` is `text[offsets[s]:offsets[s + 1]]`. No sentence is empty."""
    languages: Languages | None = None
    """The code of each sentence's language, once it has been detected."""
    stretches: tuple[Ints, Languages] | None = None
    """Only where a sentence holds several languages, as when it quotes another script: finer
    offsets, which include the sentences', and the language between each two."""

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
        words = Words(pa.concat_arrays([part.text for part in parts]), offsets_of(lengths))
        known = [part.languages for part in parts if part.languages is not None]
        if len(known) < len(parts):
            return words
        if any(part.stretches for part in parts):
            return words.in_languages(np.concatenate([part.languages_at() for part in parts]))
        return Words(words.text, words.offsets, np.concatenate(known))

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

    def in_languages(self, of_word: Languages) -> "Words":
        """With a language for each word. A sentence counts as being in its first word's."""
        edges = np.union1d(self.offsets, np.flatnonzero(of_word[1:] != of_word[:-1]) + 1)
        stretches = (edges, of_word[edges[:-1]]) if len(edges) > len(self.offsets) else None
        return Words(self.text, self.offsets, of_word[self.offsets[:-1]], stretches)

    def recut(self, text: Strings, new_rows: Callable[[Ints], Ints]) -> "Words":
        """The same sentences and languages in other words. `new_rows` converts the offsets."""
        stretches = self.stretches and (new_rows(self.stretches[0]), self.stretches[1])
        return Words(text, new_rows(self.offsets), self.languages, stretches)

    @property
    def by_language(self) -> tuple[Ints, Languages]:
        """The `stretches` if there are any, or else the sentences."""
        assert self.languages is not None
        return self.stretches or (self.offsets, self.languages)

    def languages_at(self, rows: Ints | None = None) -> Languages:
        """The language of the words in these rows, or of all."""
        edges, languages = self.by_language
        if rows is None:
            return languages.repeat(np.diff(edges))
        return languages[edges.searchsorted(rows, "right") - 1]

    def map_languages(self, function: Callable[["Words"], NDArray[Any]]) -> NDArray[Any]:
        """Apply a function that takes one language at a time, and gives a row for each word.

        To the function, a sentence has only those of its words that are in one language.
        """
        if self.languages is None or len(self.by_language[1]) < 2:
            return function(self)
        edges, languages = self.by_language
        if (is_usual := languages == (usual := languages.item(0))).all():
            return function(self)
        sentences = self.offsets.searchsorted(edges[:-1], "right")
        results, left = None, np.arange(len(languages))
        if is_usual.mean() > _NEARLY_ALL:
            # To do the few others twice takes less time than to copy the rest apart.
            results = function(self.in_language(usual))
            left = np.flatnonzero(np.isin(sentences, sentences[~is_usual], kind="table"))
        stretches = Words(self.text, edges)
        for code in np.unique(languages[left]):
            own = left[languages[left] == code]
            rows, offsets = stretches.rows_of(own), offsets_of(stretches.lengths[own])
            offsets = offsets[np.diff(sentences[own], prepend=0, append=0) != 0]
            values = function(Words(self.text.take(to_arrow(rows)), offsets).in_language(code))
            if results is None:
                results = np.empty((len(self), *values.shape[1:]), values.dtype)
            results[rows] = values
        return cast(NDArray[Any], results)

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
        rows, offsets = self.rows_of(sentences), offsets_of(self.lengths[sentences])
        languages = None if self.languages is None else self.languages[sentences]
        taken = Words(self.text.take(to_arrow(rows)), offsets, languages)
        return taken.in_languages(self.languages_at(rows)) if self.stretches else taken

    def between(self, first: int, stop: int) -> "Words":
        """Sentences `first` up to `stop`, without a copy."""
        offsets, stretches = self.offsets[first : stop + 1], None
        if self.stretches:
            (edges, codes), (start, end) = (
                self.stretches,
                self.stretches[0].searchsorted(offsets[[0, -1]]),
            )
            stretches = edges[start : end + 1] - offsets[0], codes[start:end]
        languages = None if self.languages is None else self.languages[first:stop]
        text = self.text[int(offsets[0]) : int(offsets[-1])]
        return Words(text, offsets - offsets[0], languages, stretches)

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


def composed(text: str) -> str:
    """With each accent in one character with its letter, where Unicode has one."""
    return unicodedata.normalize("NFC", stream_safe(text))


def stream_safe(text: str) -> str:
    """With a grapheme joiner, which is invisible, in any absurdly long run of accents.

    Normalising sorts each run, in a time that grows with the square of its length.
    """
    return _MANY_MARKS.sub("\\g<0>\u034f", text) if len(text) > LONG_RUN else text


def wording(words: Iterable[str]) -> str:
    """What two copies of a text share, however they are spaced, cased or punctuated."""
    return "".join(filter(str.isalnum, composed("".join(words)).casefold()))


def offsets_of(lengths: Ints | Ints32) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def neighbour_rows(offsets: Ints, shifts: Sequence[int]) -> Ints:
    """Words × `shifts`: the row of the word that far away, or -1 if it is not in the sentence."""
    lengths, rows = np.diff(offsets), np.arange(offsets[-1])[:, None] + shifts
    firsts, stops = offsets[:-1].repeat(lengths)[:, None], offsets[1:].repeat(lengths)[:, None]
    return np.where((firsts <= rows) & (rows < stops), rows, -1)
