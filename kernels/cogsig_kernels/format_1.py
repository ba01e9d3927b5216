"""Format 1's look-up of frequencies. Its bundles depend on every value: change nothing here."""

import math

import numpy as np

from cogsig_kernels import characters as kind
from cogsig_kernels.hashing import EMPTY_HASH, KeyIndex, extend, row_of, scrambled
from cogsig_kernels.jit import Bytes, CodePoints, Floats, Hashes, inlined, kernel
from cogsig_kernels.spelling import ZIPF

_ZERO, _APOSTROPHE = b"0'"


@kernel
def look_up(
    points: CodePoints, kinds: Bytes, lexicon: tuple[KeyIndex, Floats], spelling: Floats
) -> Hashes:
    """Fill in the `ZIPF` of case-folded words, and return their ranks in the lexicon.

    A compound's rarity is the sum of its parts', and its rank that of the rarest. An unknown
    word has Zipf 0 and the rank after the last.
    """
    index, zipfs = lexicon
    ranks = np.empty(len(spelling), np.uint64)
    at, unknown = 0, len(zipfs)
    for word in range(len(spelling)):
        at = _skip_punctuation(kinds, at)
        parts, rank, zipf = 0, -1, 0.0
        while kinds[at] != kind.END:
            key, stem, at = _next_part(points, kinds, at)
            row = row_of(key, index)
            if row == unknown and stem != key:
                row = row_of(stem, index)
            part_zipf = 0.0 if row == unknown else float(zipfs[row])
            zipf = -math.log10(10.0**-zipf + 10.0**-part_zipf) if parts else part_zipf
            rank = max(rank, row)
            parts += 1
        spelling[word, ZIPF] = max(zipf, 0.0)
        ranks[word] = rank if parts else unknown
        at += 1
    return ranks


@inlined
def _skip_punctuation(kinds: Bytes, at: int) -> int:
    while kind.END < kinds[at] < kind.DIGIT:
        at += 1
    return at


@inlined
def _next_part(points: CodePoints, kinds: Bytes, at: int) -> tuple[np.uint64, np.uint64, int]:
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
    stem = key if stem == EMPTY_HASH else stem
    return scrambled(key), scrambled(stem), _skip_punctuation(kinds, at)
