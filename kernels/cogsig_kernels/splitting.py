"""Split text into words at white space and given cuts, and group them into sentences.

Libraries split inside words, stop splitting at a stray quote, or hold the GIL while they make
an object per sentence. These rules look only at the two words around each gap.
"""

import numpy as np

from cogsig_kernels import characters as kind
from cogsig_kernels.hashing import EMPTY_HASH, KeyIndex, extend, row_of, scrambled
from cogsig_kernels.jit import (
    Bytes,
    CodePoints,
    Flags,
    Ints,
    Ints32,
    inlined,
    kernel,
)

SAME_SENTENCE, NEW_SENTENCE, NEW_PARAGRAPH, NEW_TEXT = range(4)
TITLE, ABBREVIATION, AFTER_ORDINAL, OPENS_SENTENCE, HAS_ORDINALS = range(5)
"""The roles that a word may have in a language, as `Language` declares them. `HAS_ORDINALS` is a
fact about the language itself, so it is stored as the role of the empty word."""
_CR, _LF, _HASH, _BRACKET, _OPEN_NOTE, _CLOSE_NOTE, _OPEN_QUOTE, _CLOSE_QUOTE = map(
    ord, "\r\n#)[]«»"
)
_TRAILING = tuple(map(ord, "*_¹²³⁴⁵⁶⁷⁸⁹⁰"))
_QUOTATIVES = tuple(map(ord, "とっ"))
_BULLETS = tuple(map(ord, "-*+•‣◦▪●"))
_END_MARK = tuple(b"<EOS>")


@kernel
def split_words(
    points: CodePoints,
    kinds: Bytes,
    cuts: Flags,
    cut_count: int,
    data: Bytes,
    texts: Ints32,
    languages: Ints,
    starts_line: bool,
    special: KeyIndex,
) -> tuple[Ints32, Bytes, Ints, Bytes]:
    """Split the texts that lie at byte offsets `texts` in `data`, whose characters are `points`.

    Returns the words' offsets and bytes, then for each its first character and which break comes
    before it. `languages` numbers each text's, and `special` holds the `word_key` of each word that
    has a role in one of those languages.
    """
    most = min(len(points), len(points) // 2 + len(texts) + cut_count)
    offsets, out = np.zeros(most + 1, np.int32), np.empty(len(data), np.uint8)
    starts, breaks = np.empty(most, np.int64), np.empty(most, np.uint8)
    count = at = byte = written = 0
    for text in range(len(texts) - 1):
        origin, stop, pending, lines = at, texts[text + 1], NEW_TEXT, int(starts_line)
        first = last = 0
        after_marker = in_heading = False
        while byte < stop:
            if kind.SPACE <= kinds[at] <= kind.LINE_BREAK:
                half = points[at] == _LF and at > origin and points[at - 1] == _CR
                lines += kinds[at] == kind.LINE_BREAK and not half
                byte += _width(points[at])
                at += 1
                continue
            start, source = at, byte
            while byte < stop and not kind.SPACE <= kinds[at] <= kind.LINE_BREAK:
                byte += _width(points[at])
                at += 1
                if byte < stop and cuts[at]:
                    break
            mark = len(_END_MARK) if _has_end_mark(points, start, at) else 0
            marker = lines > 0 and _is_list_marker(points, kinds, start, at)
            if lines > 1:
                pending = max(pending, NEW_PARAGRAPH)
            elif marker or (lines > 0 and in_heading):
                pending = max(pending, NEW_SENTENCE)
            elif pending == SAME_SENTENCE and kinds[last - 1] < kind.DIGIT and not after_marker:
                around = (first, last, start, at)
                pending = _ends_sentence(points, kinds, around, languages[text], special)
            if at - mark > start:
                for copied in range(source, byte - mark):
                    out[written] = data[copied]
                    written += 1
                starts[count], breaks[count] = start, pending
                count += 1
                offsets[count] = written
                pending = SAME_SENTENCE
            if mark:
                pending = max(pending, NEW_SENTENCE)
            if lines > 0:
                in_heading = marker and points[start] == _HASH
            # French sets a closing quote apart from the stop that it follows.
            closes = at - start == 1 and points[start] == _CLOSE_QUOTE and last > first
            first, last, lines, after_marker = first if closes else start, at, 0, marker
    return offsets[: count + 1], out[:written], starts[:count], breaks[:count]


@inlined
def word_key(points: CodePoints, first: int, stop: int, language: int, role: int) -> np.uint64:
    key = extend(extend(EMPTY_HASH, language), role)
    for at in range(first, stop):
        key = extend(key, points[at] | 32)  # Folds the case of Latin letters.
    return scrambled(key)


@inlined
def _width(point: int) -> int:
    return 1 + (point > 0x7F) + (point > 0x7FF) + (point > 0xFFFF)


@inlined
def _has_end_mark(points: CodePoints, start: int, stop: int) -> bool:
    size = len(_END_MARK)
    matches = stop - start >= size and points[stop - 1] == _END_MARK[-1]
    for place in range(size if matches else 0):
        matches &= points[stop - size + place] == _END_MARK[place]
    return bool(matches)


@inlined
def _is_list_marker(points: CodePoints, kinds: Bytes, start: int, stop: int) -> bool:
    """`-`, `•`, `##`, `12.` or `b)`."""
    if stop - start == 1 and points[start] in _BULLETS:
        return True
    if points[start] == _HASH:
        return bool(points[stop - 1] == _HASH)
    if not 2 <= stop - start <= 3 or not (
        points[stop - 1] == _BRACKET or kinds[stop - 1] == kind.PERIOD
    ):
        return False
    lettered = stop - start == 2 and kinds[start] == kind.LOWER and points[stop - 1] == _BRACKET
    return bool(lettered or kinds[start] == kinds[stop - 2] == kind.DIGIT)


@inlined
def _ends_sentence(
    points: CodePoints,
    kinds: Bytes,
    around: tuple[int, int, int, int],
    language: int,
    special: KeyIndex,
) -> int:
    """Whether a sentence ends between the word at `first:last` and the next, at `start:stop`."""
    first, closed, start, stop = around
    last = _before_closers(points, kinds, first, closed)
    if not kind.PERIOD <= kinds[last - 1] <= kind.STOP:
        return SAME_SENTENCE
    while start < stop - 1 and kind.INVISIBLE <= kinds[start] <= kind.OPENER:
        start += 1
    following = kind.UPPER if points[start] == _OPEN_QUOTE else kinds[start]
    if following < kind.DIGIT:
        return SAME_SENTENCE
    lone_period = kinds[last - 1] == kind.PERIOD and (
        last - 1 == first or kinds[last - 2] != kind.PERIOD
    )
    if not lone_period or closed > last:  # As in: "Why?" she asked.
        return int(following != kind.LOWER and not (closed > last and points[start] in _QUOTATIVES))
    stem = last - 1
    while stem > first and kinds[stem - 1] >= kind.DIGIT:
        stem -= 1
    end = start
    while end < stop and kinds[end] >= kind.DIGIT:
        end += 1
    size = last - 1 - stem
    before = kinds[stem - 1] if stem > first else kind.SPACE
    dotted = before == kind.PERIOD and 0 < size <= 2 and kinds[stem] > kind.DIGIT
    initial = size == 1 and kinds[stem] == kind.UPPER and before != kind.APOSTROPHE
    if dotted or initial:  # As in `U.S.` or `J.`.
        opener = word_key(points, start, end, language, OPENS_SENTENCE)
        return int(following == kind.UPPER and _holds(special, opener))
    if size and kinds[stem] == kind.DIGIT:
        if following == kind.UPPER:
            key = word_key(points, start, end, language, AFTER_ORDINAL)
            # An ordinal, as in `3. Mai`, has one or two digits.
            return int(size > 2 or not _holds(special, key))
        return int(not _holds(special, word_key(points, end, end, language, HAS_ORDINALS)))
    if _holds(special, word_key(points, stem, last - 1, language, TITLE)):
        return SAME_SENTENCE
    key = word_key(points, stem, last - 1, language, ABBREVIATION)
    return int(following == kind.UPPER or not _holds(special, key))


@inlined
def _before_closers(points: CodePoints, kinds: Bytes, first: int, last: int) -> int:
    """Where a word ends without its closing quotes and brackets, emphasis, and notes like `[2]`."""
    while last - 1 > first:
        this, point, note = kinds[last - 1], points[last - 1], last - 2
        if point == _CLOSE_NOTE:
            while note > first and kinds[note] == kind.DIGIT:
                note -= 1
        if note > first and points[note] == _OPEN_NOTE:
            last = note
        elif kind.APOSTROPHE <= this <= kind.CLOSER or this == kind.SPACE or point in _TRAILING:
            last -= 1
        else:
            break
    return last


@inlined
def _holds(index: KeyIndex, key: np.uint64) -> bool:
    return row_of(key, index) < len(index[1])
