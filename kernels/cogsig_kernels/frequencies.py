"""How common a word is, by a lexicon's table. Words are cut into parts as wordfreq cuts them.

Words arrive as one run of normalised code points, each word followed by an `END`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from cogsig_kernels import characters as kind
from cogsig_kernels.hashing import EMPTY_HASH, bucket_of, extend, scrambled
from cogsig_kernels.jit import (
    Bytes,
    CodePoints,
    Floats,
    Hashes,
    inlined,
    kernel,
)

Table = tuple[NDArray[np.uint32], NDArray[np.uint16], Bytes]
"""Where each bucket's rows start; and for each row, its key's low 16 bits and its level."""
LEVELS_PER_ZIPF = 32

_ZERO, _APOSTROPHE = map(ord, "0'")
INNER_MARKS = tuple(map(ord, ':"·'))
"""Like an apostrophe or a period, these may stand inside a listed word."""
LONGEST_JOINED = 40
RARITIES = np.array([10.0 ** (-level / LEVELS_PER_ZIPF) for level in range(256)])
_FIRST_DIGITS = np.array([0.009, 0.3, 0.175, 0.124, 0.096, 0.078, 0.066, 0.057, 0.05, 0.045])
"""Benford's law, with wordfreq's share for a leading zero."""


@inlined
def level_of(key: np.uint64, table: Table) -> int:
    """0 if the key is not listed. About one in 13,000 such keys is taken for another."""
    starts, fingerprints, levels = table
    bucket = bucket_of(key, len(starts) - 1)
    for row in range(starts[bucket], starts[bucket + 1]):
        if fingerprints[row] == key & np.uint64(0xFFFF):
            return int(levels[row])
    return 0


@kernel
def rate_words(points: CodePoints, kinds: Bytes, table: Table, zipfs: Floats, keys: Hashes) -> None:
    """Fill in each word's Zipf, and the key of its rarest part. Both must start as zeros.

    A compound's rarity is the sum of its parts'. A word with an unlisted part has Zipf 0.
    """
    at = 0
    for word in range(len(zipfs)):
        rarity, rarest, joining = 0.0, 0.0, True
        while kinds[at] != kind.END:
            if kinds[at] < kind.DIGIT:
                at += 1
                continue
            key, stop, share, joined = read_part(points, kinds, at, joining)
            level = level_of(key, table)
            joining = level > 0 or not joined
            if joining:  # Or else read it again, as `l'eau` is listed as `l` and `eau`.
                part = RARITIES[level] / share
                if part > rarest:
                    rarest, keys[word] = part, key
                rarity, at = rarity + part, stop
        if 0 < rarity < 1:
            zipfs[word] = -math.log10(rarity)
        at += 1


@inlined
def read_part(
    points: CodePoints, kinds: Bytes, at: int, joining: bool
) -> tuple[np.uint64, int, float, bool]:
    """Read letters and digits; with `joining`, on across the marks in `don't`, `u.s` or `1,000`.

    Returns their key, their end, their share of that key's frequency, and whether they had such a
    mark. All numbers of one shape have one key.
    """
    key, first, share, joined = EMPTY_HASH, at, 1.0, False
    digits, value, lead = 0, 0.0, 0
    while True:
        this, point = kinds[at], int(points[at])
        if this > kind.DIGIT:
            key = extend(key, point)
        elif this == kind.DIGIT:
            digit = min((point - 6 * (0x966 <= point < 0xE00)) & 15, 9)  # Indic zeros end in 6.
            lead = lead if digits else digit
            digits, value = digits + 1, value * 10 + digit
            grouped = joining and _in_number(kinds, at + 1)
            several = digits > 1 or share < 1 or grouped or kinds[at + 1] == kind.DIGIT
            key = extend(key, _ZERO if several else point)
            if kinds[at + 1] != kind.DIGIT:
                share *= share_of_number(digits, value, lead) if several else 1.0
                digits, value = 0, 0.0
        elif this != kind.INVISIBLE:
            if not (joining and this != kind.END and at - first < LONGEST_JOINED):
                break
            inner = this in (kind.APOSTROPHE, kind.PERIOD) or point in INNER_MARKS
            if not (_in_number(kinds, at) or (inner and kinds[at + 1] > kind.DIGIT)):
                break
            key, joined = extend(key, _APOSTROPHE if this == kind.APOSTROPHE else point), True
        at += 1
    return scrambled(key), at, max(share, 1e-30), joined


@inlined
def _in_number(kinds: Bytes, at: int) -> bool:
    separates = kinds[at] == kind.PERIOD or kinds[at] == kind.COMMA
    return bool(separates and kinds[at - 1] == kind.DIGIT and kinds[at + 1] == kind.DIGIT)


@inlined
def share_of_number(digits: int, value: float, lead: int) -> float:
    """wordfreq's estimate: by the first digit, but years near the present are far commoner."""
    share: float = _FIRST_DIGITS[lead] * 0.1 ** (digits - 1.0)
    if digits != 4:
        return share
    distance = 0.0083 * max(2019 - value, 0.0) + 0.2 * max(value - 2039, 0.0)
    return float(0.1 * share + 10.0 ** (-1.9185 - distance))
