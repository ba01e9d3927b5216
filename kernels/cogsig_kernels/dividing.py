"""Find the words that no space sets apart: in Chinese and Japanese, and around an em dash."""

import numpy as np

from cogsig_kernels import characters as kind
from cogsig_kernels.frequencies import LEVELS_PER_ZIPF, Table, level_of
from cogsig_kernels.hashing import EMPTY_HASH, extend, scrambled
from cogsig_kernels.jit import Bytes, CodePoints, Flags, Ints, inlined, kernel

LONGEST_WORD, LONGEST_KATAKANA = 6, 14
PER_WORD = int(9.5 * LEVELS_PER_ZIPF)
"""A word costs this less its level. Zipf 9 is certainty; the rest favours fewer, longer words."""
PER_UNLISTED = 11 * LEVELS_PER_ZIPF
PER_UNLISTED_KATAKANA = LEVELS_PER_ZIPF // 2
"""A run of katakana is mostly one name or loanword, listed or not."""
_UNDIVIDED_LETTERS = 4
"""About a word of Thai, for a phrase that is quoted in another language."""
_HYPHEN, _EM_DASH, _BAR, _LEFT_SINGLE, _LEFT_DOUBLE = map(ord, "-—―‘“")
_WIDE_MARKS = tuple(map(ord, "、。「」『』《》【】！（），：；？፡።፣፤"))
"""Chinese, Japanese and Ethiopic punctuation, after which no space is typed."""


@kernel
def divide_runs(points: CodePoints, scripts: Bytes, table: Table, starts: Flags) -> None:
    """Divide each run of scripts other than `SPACED` into the likeliest words, and mark `starts`.

    No word reaches across a start that is already marked.
    """
    size = len(points)
    costs = np.zeros(size + 1, np.int64)  # Of the best division from here to the run's end.
    lengths = np.ones(size, np.uint8)
    for first in range(size - 1, -1, -1):
        if scripts[first] == kind.SPACED:
            continue
        best, key = costs[first + 1] + PER_UNLISTED, EMPTY_HASH
        katakana = True
        for at in range(first, min(first + LONGEST_KATAKANA, size)):
            katakana = katakana and scripts[at] == kind.KATAKANA
            too_long = at - first >= LONGEST_WORD and not katakana
            if scripts[at] == kind.SPACED or too_long or (starts[at] and at > first):
                break
            key = extend(key, points[at])
            level = level_of(scrambled(key), table)
            if level or katakana:
                unlisted = PER_UNLISTED + PER_UNLISTED_KATAKANA * (at - first)
                cost = costs[at + 1] + (PER_WORD - level if level else unlisted)
                if cost <= best:
                    best, lengths[first] = cost, at + 1 - first
        costs[first] = best
    at = 0
    while at < size:
        starts[at] |= scripts[at] != kind.SPACED
        at += int(lengths[at])


@kernel
def find_cuts(
    points: CodePoints, kinds: Bytes, scripts: Bytes, starts: Flags, texts: Ints
) -> Flags:
    """Whether a word starts at each character, though no space comes before it.

    `starts` are those of `divide_runs`, and `texts` are offsets. Punctuation stays with the word
    before it, unless it opens the next.
    """
    cuts = np.zeros(len(points), np.bool_)
    for text in range(len(texts) - 1):
        letter, letters, divides = -1, 0, False  # The last since a space, and how many in its word.
        for at in range(texts[text], texts[text + 1]):
            this, point = kinds[at], points[at]
            if this <= kind.LINE_BREAK:
                letter, letters = -1, 0
            elif this < kind.DIGIT:
                double_hyphen = point == _HYPHEN and letter >= 0 and points[at - 1] == _HYPHEN
                divides |= double_hyphen or point in (_EM_DASH, _BAR) or point in _WIDE_MARKS
            elif this != kind.MARK:
                if scripts[at] == kind.UNDIVIDED:
                    divides |= letters >= _UNDIVIDED_LETTERS
                elif scripts[at] == kind.SPACED and letter >= 0:
                    divides |= scripts[letter] != kind.SPACED
                if letter >= 0 and (divides or (starts[at] and scripts[at] != kind.SPACED)):
                    cuts[_first_opener(points, kinds, letter, at)], letters = True, 0
                letter, letters, divides = at, letters + 1, False
    return cuts


@inlined
def _first_opener(points: CodePoints, kinds: Bytes, letter: int, at: int) -> int:
    """Where the word whose first letter is `at` begins. `letter` is the last of the word before."""
    while at - 1 > letter:
        this, before = kinds[at - 1], kinds[at - 2]
        straight = points[at - 1] < 0x80 and kind.APOSTROPHE <= this <= kind.QUOTE
        opens = this == kind.OPENER or points[at - 1] in (_LEFT_SINGLE, _LEFT_DOUBLE)
        if not (opens or (straight and before in (kind.DASH, kind.COMMA, kind.PAUSE, kind.SYMBOL))):
            break
        at -= 1
    return at
