"""What a word's spelling says about it: its length, capitals and punctuation.

Words arrive as one run of code points, each word followed by an `END`.
"""

import numpy as np

from cogsig_kernels import characters as kind
from cogsig_kernels.jit import Bytes, CodePoints, Floats, Ints32, kernel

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

IS_VOWEL = np.array(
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
        vowel = points[at] < len(IS_VOWEL) and IS_VOWEL[points[at]]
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
