"""What a word's spelling says about it: its shape, and how common it is.

Words arrive as one run of code points, each word followed by an `END`.
"""

from typing import Any

import numpy as np

from cogsig_kernels import characters as kind
from cogsig_kernels.hashing import ABSENT, EMPTY_HASH, extend, find_key, scrambled
from cogsig_kernels.jit import Bytes, CodePoints, Floats, Hashes, Ints32, inlined, kernel

SPELLING = (
    *("length", "zipf", "capitalised", "pause_after", "digits", "dashes", "opens", "closes"),
    *("stop_after", "letters", "capitals", "apostrophes", "symbols", "vowel_groups"),
)
(
    LENGTH,
    ZIPF,
    CAPITALISED,
    PAUSE_AFTER,
    DIGITS,
    DASHES,
    OPENS,
    CLOSES,
    STOP_AFTER,
    LETTERS,
    CAPITALS,
    APOSTROPHES,
    SYMBOLS,
    VOWEL_GROUPS,
) = range(len(SPELLING))
LONGEST = 40
"""Counts stop here, so that a URL or a wall of letters gets bounded values."""

_ZERO, _APOSTROPHE = b"0'"
_IS_VOWEL = np.array(
    [chr(point).lower() in "aeiouyàáâãäåæèéêëìíîïòóôõöøùúûü" for point in range(256)]
)


@kernel
def terminated(offsets: Ints32, data: Bytes) -> Bytes:
    """The strings in a row, each followed by a zero byte and holding none."""
    out = np.zeros(offsets[-1] - offsets[0] + len(offsets) - 1, np.uint8)
    for word in range(len(offsets) - 1):
        for at in range(offsets[word], offsets[word + 1]):
            out[at - offsets[0] + word] = max(data[at], 1)
    return out


@kernel
def count_shapes(points: CodePoints, kinds: Bytes, spelling: Floats) -> None:
    """Fill in every column of `spelling` but `ZIPF`. It must start as zeros."""
    word, in_vowels = 0, False
    for at in range(len(points)):
        this = kinds[at]
        if this == kind.END:
            for column in range(spelling.shape[1]):
                spelling[word, column] = min(spelling[word, column], LONGEST)
            word, in_vowels = word + 1, False
            continue
        if this <= kind.INVISIBLE or this == kind.MARK:
            continue
        vowel = points[at] < len(_IS_VOWEL) and _IS_VOWEL[points[at]]
        spelling[word, VOWEL_GROUPS] += vowel and not in_vowels
        in_vowels = vowel
        spelling[word, LENGTH] += 1
        begun = spelling[word, LETTERS] > 0
        if this >= kind.DIGIT:
            spelling[word, CAPITALISED] += this == kind.UPPER and not begun
            spelling[word, LETTERS] += 1
            spelling[word, CAPITALS] += this == kind.UPPER
            spelling[word, DIGITS] += this == kind.DIGIT
            spelling[word, PAUSE_AFTER] = spelling[word, CLOSES] = spelling[word, STOP_AFTER] = 0
        elif this == kind.SYMBOL:
            spelling[word, SYMBOLS] += 1
        elif this == kind.DASH:
            spelling[word, DASHES] += 1
        elif this == kind.APOSTROPHE and begun and kinds[at + 1] >= kind.DIGIT:
            spelling[word, APOSTROPHES] += 1
        elif this <= kind.CLOSER:
            spelling[word, CLOSES if begun else OPENS] = 1
        else:
            spelling[word, PAUSE_AFTER if this <= kind.PAUSE else STOP_AFTER] = 1


@kernel
def look_up(
    points: CodePoints, kinds: Bytes, keys: Hashes, slots: Ints32, zipfs: Floats, spelling: Floats
) -> Ints32:
    """Fill in the `ZIPF` of case-folded words, and return their ranks in the lexicon.

    A compound's rarity is the sum of its parts', and its rank that of the rarest. An unknown
    word has Zipf 0 and the rank `len(keys)`.
    """
    ranks = np.empty(len(spelling), np.int32)
    at = 0
    for word in range(len(spelling)):
        at = _skip_punctuation(kinds, at)
        parts, rank, zipf = 0, -1, 0.0
        while kinds[at] != kind.END:
            key, stem, at = _next_part(points, kinds, at)
            row = find_key(key, keys, slots)
            if row == ABSENT and stem != key:
                row = find_key(stem, keys, slots)
            part_zipf = 0.0 if row == ABSENT else zipfs[row]
            zipf = -np.log10(10.0**-zipf + 10.0**-part_zipf) if parts else part_zipf
            rank = max(rank, len(keys) if row == ABSENT else row)
            parts += 1
        spelling[word, ZIPF] = max(zipf, 0.0)
        ranks[word] = rank if parts else len(keys)
        at += 1
    return ranks


@kernel
def lexicon_keys(points: CodePoints, kinds: Bytes, words: int) -> Hashes:
    """The key that `look_up` finds each word by; 0 for one that is not a single part."""
    keys = np.zeros(words, np.uint64)
    at = 0
    for word in range(words):
        at = _skip_punctuation(kinds, at)
        parts = 0
        while kinds[at] != kind.END:
            key, _, at = _next_part(points, kinds, at)
            keys[word] = np.uint64(0) if parts else key
            parts += 1
        at += 1
    return keys


@inlined
def _skip_punctuation(kinds: Bytes, at: int) -> int:
    while kind.END < kinds[at] < kind.DIGIT:
        at += 1
    return at


@inlined
def _next_part(points: CodePoints, kinds: Bytes, at: int) -> tuple[Any, Any, int]:
    """Hash a part such as `don't`, `u.s` or `0,000`; and its stem, before any apostrophe."""
    key = stem = EMPTY_HASH
    while kinds[at] != kind.END:
        this, following = kinds[at], kinds[at + 1]
        if this >= kind.DIGIT:  # All numbers of one shape count as one word.
            key = extend(key, _ZERO if this == kind.DIGIT else points[at])
        elif this == kind.APOSTROPHE and following >= kind.DIGIT:
            stem, key = key, extend(key, _APOSTROPHE)
        elif (this == kind.PERIOD and following >= kind.DIGIT) or (
            this == kind.COMMA and following == kind.DIGIT
        ):
            key = extend(key, points[at])
        elif this != kind.INVISIBLE:
            break
        at += 1
    return (
        scrambled(key),
        scrambled(key if stem == EMPTY_HASH else stem),
        _skip_punctuation(kinds, at),
    )
