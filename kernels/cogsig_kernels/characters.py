"""The kinds of character that the kernels tell apart."""

import numpy as np

from cogsig_kernels.jit import Bytes, CodePoints, kernel

(
    UNCLASSIFIED,
    END,
    SPACE,
    LINE_BREAK,
    INVISIBLE,
    SYMBOL,
    DASH,
    APOSTROPHE,
    QUOTE,
    OPENER,
    CLOSER,
    COMMA,
    PAUSE,
    PERIOD,
    STOP,
    DIGIT,
    MARK,
    UNCASED,
    LOWER,
    UPPER,
) = range(20)
"""`END` separates words. From `DIGIT` on, a character is part of a word's spelling."""

SPACED, HAN, HIRAGANA, KATAKANA, HANGUL, UNDIVIDED = range(6)
"""Scripts. `UNDIVIDED` ones, such as Thai, have neither spaces between words nor a lexicon."""


@kernel
def look_up(points: CodePoints, table: Bytes) -> Bytes:
    """`table[points]` in a quarter of NumPy's time, which would widen each index to 64 bits."""
    found = np.empty(len(points), np.uint8)
    for at in range(len(points)):
        found[at] = table[points[at]]
    return found
