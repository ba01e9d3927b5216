"""The cheap features of each word: its spelling, its neighbours and its place in the sentence.

A trained model depends on these columns and their order, so a change is a new bundle format.
"""

import numpy as np

from cogsig_kernels import spelling as own
from cogsig_kernels.context import context_windows
from cogsig_kernels.jit import Floats, Ints, Ints32, kernel

SHIFTS = np.array([-2, -1, 1, 2])
_SHARED = 4
"""The first columns of the spelling, which a word's neighbours see."""
_AVERAGED = (own.LENGTH, own.ZIPF, own.CAPITALISED, own.DIGITS)
LINE_WIDTHS = (55, 60, 64, 72)
"""Sentences are read in lines of about this many characters, and line ends cost time."""

MOST_WORDS, MOST_CHARACTERS, MOST_LINES = 64, 400, 6
"""Counts stop here, so that an endless sentence reads like a long one."""

NEIGHBOURS = tuple(f"{name}{shift:+}" for shift in SHIFTS for name in own.SPELLING[:_SHARED])
EDGES = ("first", "second", "last_but_one", "last")
PLACE = ("words_before", "words_after", "characters_before", "characters_after", "share_before")
SENTENCE = ("sentence_words", *(f"mean_{own.SPELLING[column]}" for column in _AVERAGED))
_LINE = ("column", "room", "lines_after")
SCREEN = tuple(f"{name}_at_{width}" for width in LINE_WIDTHS for name in _LINE)
FEATURES = (*own.SPELLING, *NEIGHBOURS, *EDGES, *PLACE, *SENTENCE, *SCREEN)

_OWN, _WIDTH = len(own.SPELLING), len(FEATURES)
_EDGES, _PLACE, _SENTENCE, _SCREEN = (
    FEATURES.index(group[0]) for group in (EDGES, PLACE, SENTENCE, SCREEN)
)


@kernel
def cheap_features(spellings: Floats, of_word: Ints32, offsets: Ints) -> Floats:
    """Words × `FEATURES`, where word `w` is spelt as row `of_word[w]` of `spellings`."""
    features = np.empty((len(of_word), _WIDTH), np.float32)
    shared = np.empty((len(of_word), _SHARED), np.float32)
    for word in range(len(of_word)):
        for column in range(_OWN):
            features[word, column] = spellings[of_word[word], column]
        for column in range(_SHARED):
            shared[word, column] = features[word, column]
    windows = context_windows(shared, offsets, SHIFTS, 0.0).reshape(len(of_word), _EDGES - _OWN)
    for word in range(len(of_word)):
        for column in range(_EDGES - _OWN):
            features[word, _OWN + column] = windows[word, column]
    for sentence in range(len(offsets) - 1):
        rows = features[offsets[sentence] : offsets[sentence + 1]]
        _add_place(rows)
        _add_lines(rows)
    return features


@kernel
def _add_place(rows: Floats) -> None:
    words = len(rows)
    characters = 0.0
    for place, column in enumerate(_AVERAGED):
        total = 0.0
        for word in range(words):
            total += rows[word, column]
        for word in range(words):
            rows[word, _SENTENCE + 1 + place] = total / words
        characters += (total + words) * (column == own.LENGTH)
    before = 0.0
    for word in range(words):
        row, after = rows[word], words - 1 - word
        row[_EDGES], row[_EDGES + 1] = word == 0, word == 1
        row[_EDGES + 2], row[_EDGES + 3] = after == 1, after == 0
        row[_PLACE], row[_PLACE + 1] = min(word, MOST_WORDS), min(after, MOST_WORDS)
        row[_PLACE + 2], row[_PLACE + 4] = min(before, MOST_CHARACTERS), before / characters
        before += row[own.LENGTH] + 1
        row[_PLACE + 3] = min(characters - before, MOST_CHARACTERS)
        row[_SENTENCE] = min(words, MOST_WORDS)


@kernel
def _add_lines(rows: Floats) -> None:
    for place, width in enumerate(LINE_WIDTHS):
        at = _SCREEN + len(_LINE) * place
        column, line = np.float32(0), 0
        for word in range(len(rows)):
            length = rows[word, own.LENGTH]
            wraps = column + length > width
            column, line = np.float32(0) if wraps else column, line + wraps
            rows[word, at], rows[word, at + 2] = column, line
            column += length + np.float32(1)
            rows[word, at + 1] = width - column
        for word in range(len(rows)):
            rows[word, at + 2] = min(line - rows[word, at + 2], MOST_LINES)
