"""What its spelling and a lexicon say about each word."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from cogsig_infer.arrays import Strings, string_buffers, to_arrow, to_numpy
from cogsig_infer.text.characters import SCRIPTS, classified, widths_of
from cogsig_infer.text.lexicons import Lexicon
from cogsig_infer.words import LONG_RUN, stream_safe
from cogsig_kernels import characters as kind
from cogsig_kernels import spelling
from cogsig_kernels.frequencies import rate_words
from cogsig_kernels.jit import Bytes, CodePoints, Floats, Hashes, Ints32

ZIPF_OF_NO_LETTERS, ZIPF_PER_LETTER, LOWEST_GUESS = 7.3, 0.4, 2.5
"""Without a lexicon, a word is taken to be as common as words of its length usually are."""
_FEW_WORDS = to_numpy(to_arrow(np.arange(64, dtype=np.int32)))
"""Their rows. They come through Arrow, as other batches' do, to share one compiled kernel."""


@dataclass(frozen=True)
class Spellings:
    """A batch's distinct words."""

    values: Floats
    """Distinct words × `spelling.SPELLING`. `length` is in columns, as `widths_of` counts them."""
    keys: Hashes
    """A hash of each one's rarest part, normalised, listed or not; 0 for mere punctuation."""
    of_word: Ints32
    """For each word of the batch, its row in the other two."""


def distinct_words(words: Strings) -> tuple[str, int, Ints32]:
    """The distinct words as the one text that kernels read, their number, and each word's row.

    Among a few words, finding the repeats takes longer than reading them again, so they stay.
    """
    of_word = _FEW_WORDS[: len(words)]
    if len(words) > len(_FEW_WORDS):
        encoded = words.dictionary_encode()
        words, of_word = encoded.dictionary, to_numpy(encoded.indices)
    offsets, data = string_buffers(words)
    text = str(spelling.terminated(offsets, data).data, "utf-8")
    if not text.isascii() and (offsets[1:] - offsets[:-1]).max() > LONG_RUN:
        text = stream_safe(text)
    return text, len(words), of_word


def spell(words: Strings, lexicon: Lexicon) -> Spellings:
    """The values of each distinct word, which are worked out once however often it occurs."""
    text, count, of_word = distinct_words(words)
    values = _shapes(unicodedata.normalize("NFC", text), count, lexicon.stops)
    zipfs, keys = _frequencies(lexicon.normalised(text), count, lexicon)
    if not len(lexicon):
        letters = values[:, spelling.LETTERS]
        guess = np.maximum(ZIPF_OF_NO_LETTERS - ZIPF_PER_LETTER * letters, LOWEST_GUESS)
        zipfs = guess * (letters > 0)
    values[:, spelling.ZIPF] = zipfs
    return Spellings(values, keys, of_word)


def classified_for_shapes(text: str, stops: str) -> tuple[CodePoints, Bytes]:
    """As `classified`, but a language's own `stops` and the wide colons count as punctuation."""
    points, kinds = classified(text)
    for stop in stops:
        if stop in text:
            kinds[points == ord(stop)] = kind.STOP
    if not text.isascii():
        kinds[(points == ord("：")) | (points == ord("；"))] = kind.PAUSE
    return points, kinds


def _shapes(text: str, count: int, stops: str) -> Floats:
    points, kinds = classified_for_shapes(text, stops)
    values = np.zeros((count, len(spelling.SPELLING)), np.float32)
    spelling.count_shapes(points, kinds, values)
    if not text.isascii():
        so_far = np.cumsum(widths_of(points), dtype=np.int32)[kinds == kind.END]
        values[:, spelling.LENGTH] = np.minimum(np.diff(so_far, prepend=0), spelling.LONGEST)
    return values


def _frequencies(text: str, count: int, lexicon: Lexicon) -> tuple[Floats, Hashes]:
    points, kinds = classified(text)
    zipfs, keys = np.zeros(count, np.float32), np.zeros(count, np.uint64)
    if not lexicon.divided:
        rate_words(points, kinds, lexicon.table, zipfs, keys)
        return zipfs, keys
    # Put a dash between the pieces, and so look the word up as a compound.
    scripts, starts = SCRIPTS.take(points), np.zeros(len(points), np.bool_)
    lexicon.divide(points, scripts, starts)
    spaced, lettered = scripts == kind.SPACED, kinds >= kind.DIGIT
    starts[1:] |= spaced[1:] & ~spaced[:-1]
    cuts = np.flatnonzero(starts[1:] & lettered[1:] & lettered[:-1]) + 1
    dashed = np.insert(points, cuts, ord("-"))
    dashed.flags.writeable = False  # As `classified` gives them, to share one compiled kernel.
    rate_words(dashed, np.insert(kinds, cuts, kind.DASH), lexicon.table, zipfs, keys)
    divisions = np.bincount(np.cumsum(kinds == kind.END)[cuts], minlength=count)
    return np.maximum(zipfs - lexicon.cost_of_division * divisions, 0, dtype=np.float32), keys
