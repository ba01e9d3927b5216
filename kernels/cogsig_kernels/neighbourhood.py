"""A row for each word: its own values, its neighbours', and its place in the sentence.

A trained model depends on these columns and their order, so a change is a new bundle format.
"""

import numpy as np

from cogsig_kernels.jit import (
    Doubles,
    Floats,
    Hashes,
    Ints,
    Ints32,
    inlined,
    kernel,
)
from cogsig_kernels.spelling import LENGTH, PAUSE_AFTER

Batch = tuple[Floats, Hashes, Ints32]
"""The distinct words' spellings and keys, and for each word of the batch its row in those."""
NEAR = 16
"""Counts of words stop here, so that an endless sentence reads like a long one."""
REMEMBERED_WORDS = 32
MOST_WORDS, MOST_CHARACTERS = 64, 400

SURROUNDINGS = ("with_previous", "with_next", "with_both", "repeated", "words_since_pause")
POSITION = ("first", "second", "last_but_one", "last", "words_before", "words_after")
PLACE = (*SURROUNDINGS, *POSITION)

LINE_WIDTHS = (55, 60, 64, 72)
"""Sentences are read in lines of about this many characters, and line ends cost time."""
WIDTH_RANGES = ((54, 58), (58, 65))
"""Where a line breaks is seldom known to the character, so these give its chance."""
SCREEN = (
    *("characters_before", "characters_after", "share_before", "sentence_words"),
    *(f"{name}_at_{width}" for width in LINE_WIDTHS for name in ("column", "room")),
    *(
        f"{name}_from_{narrowest}"
        for narrowest, _ in WIDTH_RANGES
        for name in ("starts_line", "ends_line", "second_in_line", "column")
    ),
)
_SCREEN_COLUMNS, _LINES = len(SCREEN), SCREEN.index(f"column_at_{LINE_WIDTHS[0]}")
_CHANCES = _LINES + 2 * len(LINE_WIDTHS)


@kernel
def fill_neighbourhood(
    rows: Floats, offsets: Ints, batch: Batch, seen: Ints, most: tuple[int, int], values: Floats
) -> None:
    """Fill in `rows`, which start as zeros, for the sentences at `offsets`.

    `values` has a row for each distinct word. A word gets all of its own, then the first
    `seen[d - 1]` of the words `d` before and `d` after it, then `PLACE`. `most` is where
    its counts stop: of the words since a pause, and of those to the sentence's edges.
    """
    spelling, keys, of_word = batch
    recent = np.empty(REMEMBERED_WORDS, np.uint64)
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        row, at = first - offsets[0], values.shape[1]
        _copy(values, of_word[first:stop], at, rows, row, 0)
        for distance in range(1, len(seen) + 1):
            columns = seen[distance - 1]
            if distance < stop - first:
                _copy(values, of_word[first : stop - distance], columns, rows, row + distance, at)
                _copy(values, of_word[first + distance : stop], columns, rows, row, at + columns)
            at += 2 * columns
        _fill_place(spelling, keys, of_word[first:stop], most, recent, rows[row:, at:])


@inlined
def _copy(values: Floats, words: Ints32, columns: int, rows: Floats, row: int, at: int) -> None:
    """The first `columns` of each word's values, into `rows` from `row` and column `at` on."""
    for word in range(len(words)):
        source, target = np.uint64(words[word]), np.uint64(row + word)
        for column in range(columns):
            rows[target, np.uint64(at + column)] = values[source, column]


@inlined
def _fill_place(
    spelling: Floats,
    keys: Hashes,
    words: Ints32,
    most: tuple[int, int],
    recent: Hashes,
    rows: Floats,
) -> None:
    """`PLACE` for one sentence. `recent` is room for the keys of the words just read."""
    since_pause, previous, length = 0, np.float32(0), spelling[words[0], LENGTH]
    # With every slot in use, the search below has a fixed length, and so runs on vectors.
    for slot in range(REMEMBERED_WORDS):
        recent[slot] = keys[words[0]]
    for before in range(len(words)):
        own, after = np.uint64(words[before]), len(words) - 1 - before
        following = spelling[np.uint64(words[before + 1]), LENGTH] if after else np.float32(0)
        key, repeated = keys[own], False
        for slot in range(REMEMBERED_WORDS):
            repeated |= recent[slot] == key
        recent[before % REMEMBERED_WORDS] = key
        place = rows[before]
        place[0], place[1] = previous + length, length + following
        place[2], place[3] = previous + length + following, repeated and before > 0
        place[4], place[5], place[6] = since_pause, before == 0, before == 1
        place[7], place[8] = after == 1, after == 0
        place[9], place[10] = min(before, most[1]), min(after, most[1])
        since_pause = 0 if spelling[own, PAUSE_AFTER] else min(since_pause + 1, most[0])
        previous, length = length, following


@kernel
def fill_screen(rows: Floats, offsets: Ints, batch: Batch) -> None:
    """Fill in `SCREEN` as the last columns of `rows`, which start as zeros."""
    spelling, _, of_word = batch
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        screen = rows[first - offsets[0] : stop - offsets[0], -_SCREEN_COLUMNS:]
        lengths, characters = np.empty(stop - first), 0.0
        for word in range(len(lengths)):
            lengths[word] = spelling[of_word[first + word], LENGTH]
            characters += lengths[word] + 1
        before = 0.0
        for word in range(len(lengths)):
            screen[word, 0], screen[word, 2] = min(before, MOST_CHARACTERS), before / characters
            before += lengths[word] + 1
            screen[word, 1] = min(characters - before, MOST_CHARACTERS)
            screen[word, 3] = min(len(lengths), MOST_WORDS)
        for place, width in enumerate(LINE_WIDTHS):
            _fill_line(lengths, width, screen[:, _LINES + 2 * place :])
        for place, (narrowest, too_wide) in enumerate(WIDTH_RANGES):
            for width in range(narrowest, too_wide):
                share = np.float32(1 / (too_wide - narrowest))
                _add_breaks(lengths, width, share, screen[:, _CHANCES + 4 * place :])


@inlined
def _fill_line(lengths: Doubles, width: int, rows: Floats) -> None:
    """Each word's column, and the room left after it."""
    column = 0.0
    for word in range(len(lengths)):
        column = 0.0 if column + lengths[word] > width else column
        rows[word, 0] = column
        column += lengths[word] + 1
        rows[word, 1] = width - column


@inlined
def _add_breaks(lengths: Doubles, width: int, share: np.float32, rows: Floats) -> None:
    """Add `share` for each word that starts, ends or is second in a line; and of its column."""
    column = 0.0
    for word in range(len(lengths)):
        if word and column + lengths[word] > width:
            column = 0.0
            rows[word, 0] += share
            rows[word - 1, 1] += share
            if word + 1 < len(lengths):
                rows[word + 1, 2] += share
        rows[word, 3] += share * column
        column += lengths[word] + 1
