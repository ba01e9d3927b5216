"""Split text into words at white space and given cuts, and tell where sentences end.

Libraries split inside words, stop splitting at a stray quote, or hold the GIL while they make
an object per sentence. These rules look only at the words around each gap. Words are found first,
since their language decides whether a period ends a sentence.
"""

import numpy as np

from cogsig_kernels import characters as kind
from cogsig_kernels.hashing import EMPTY_HASH, KeyIndex, extend, row_of, scrambled
from cogsig_kernels.jit import Bytes, CodePoints, Flags, Ints, Ints32, inlined, kernel

SAME_SENTENCE, AFTER_STOP, NEW_SENTENCE, NEW_PARAGRAPH, NEW_TEXT = range(5)
"""What comes before a word. `AFTER_STOP` is left for `end_sentences` to decide."""
TITLE, ABBREVIATION, BEFORE_ORDINAL, AFTER_ORDINAL, OPENER, HAS_ORDINALS, SEMICOLON_ASKS = range(7)
"""The roles that a word may have in a language, as `Language` declares them. The last two are
facts about the language itself, so they are stored as roles of the empty word."""
Spans = tuple[CodePoints, Bytes, Ints, Ints]
"""A text's characters and their kinds, and where each of its words starts and ends."""
Rules = tuple[int, int, KeyIndex]
"""The numbers of two languages, and the words that have a role in them."""
_CR, _LF, _HASH, _BRACKET, _OPEN_QUOTE, _CLOSE_QUOTE, _SEMICOLON, _WIDE_SPACE = map(
    ord, "\r\n#)«»;\u3000"
)
_NOTE_OPENERS, _NOTE_CLOSERS = tuple(map(ord, "[(")), tuple(map(ord, "])"))
_TRAILING = tuple(map(ord, "*_¹²³⁴⁵⁶⁷⁸⁹⁰"))
_QUOTATIVES = tuple(map(ord, "とっ"))
_SPEECH = tuple(map(ord, "「『"))
_ROMAN = tuple(map(ord, "IVX"))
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
    starts_line: bool,
) -> tuple[Ints32, Bytes, Ints, Ints, Bytes, Flags]:
    """Split the texts that lie at byte offsets `texts` in `data`, whose characters are `points`.

    Returns the words' offsets and bytes. Then, for each, its start and end among the characters,
    which break comes before it, and whether it is seen right after the last.
    """
    most = min(len(points), len(points) // 2 + len(texts) + cut_count)
    offsets, out = np.zeros(most + 1, np.int32), np.empty(len(data), np.uint8)
    starts, ends = np.empty(most, np.int64), np.empty(most, np.int64)
    breaks, unspaced = np.empty(most, np.uint8), np.empty(most, np.bool_)
    count = at = byte = written = 0
    for text in range(len(texts) - 1):
        origin, stop, pending, lines = at, texts[text + 1], NEW_TEXT, int(starts_line)
        first = last = -1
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
            marker, is_wrapped = False, False
            if lines > 0:
                marker = _is_list_marker(points, kinds, start, at)
                if lines > 1 or (start > origin and _opens_wide_paragraph(points, start)):
                    pending = max(pending, NEW_PARAGRAPH)
                elif marker or in_heading:
                    pending = max(pending, NEW_SENTENCE)
                elif last > 0:  # Chinese and Japanese lines may be wrapped between any characters.
                    is_wrapped = _is_wide(points[last - 1]) and _is_wide(points[start])
                in_heading = marker and points[start] == _HASH
            if pending == SAME_SENTENCE and kinds[last - 1] < kind.DIGIT and not after_marker:
                final = _before_closers(points, kinds, first, last) - 1
                if kind.PERIOD <= kinds[final] <= kind.STOP or points[final] == _SEMICOLON:
                    pending = AFTER_STOP
            if at - mark > start:
                for copied in range(source, byte - mark):
                    out[written] = data[copied]
                    written += 1
                starts[count], ends[count], breaks[count] = start, at - mark, pending
                unspaced[count] = is_wrapped or start == last
                count += 1
                offsets[count] = written
                pending = SAME_SENTENCE
            if mark:
                pending = max(pending, NEW_SENTENCE)
            is_closer = last > first and _is_lone_closer(points, start, at)
            first, last, lines, after_marker = first if is_closer else start, at, 0, marker
    spans = starts[:count], ends[:count]
    return offsets[: count + 1], out[:written], *spans, breaks[:count], unspaced[:count]


@kernel
def end_sentences(words: Ints, languages: Bytes, spans: Spans, special: KeyIndex) -> Flags:
    """For some words that come `AFTER_STOP`, whether they open a sentence.

    Each has a row of two `languages`, whose rules both apply. `special` holds the `word_key` of
    each word that has a role in one of those.
    """
    opens = np.empty(len(words), np.bool_)
    for at in range(len(words)):
        rules = int(languages[at, 0]), int(languages[at, 1]), special
        opens[at] = _opens_sentence(words[at], spans, rules)
    return opens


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
def _is_wide(point: int) -> bool:
    """Whether it is Chinese or Japanese, or their punctuation."""
    return bool(0x3001 <= point <= 0x9FFF or 0xFF01 <= point <= 0xFF9F)


@inlined
def _opens_wide_paragraph(points: CodePoints, start: int) -> bool:
    """Japanese and Chinese leave no blank line. A paragraph is indented, or opens with speech."""
    return bool(points[start - 1] == _WIDE_SPACE or points[start] in _SPEECH)


@inlined
def _is_lone_closer(points: CodePoints, start: int, stop: int) -> bool:
    """French sets a closing quote apart from the stop that it follows."""
    return bool(stop - start == 1 and points[start] == _CLOSE_QUOTE)


@inlined
def _opens_sentence(word: int, spans: Spans, rules: Rules) -> bool:
    points, kinds, starts, ends = spans
    previous = word - 1
    while previous > 0 and _is_lone_closer(points, starts[previous], ends[previous]):
        previous -= 1
    first, closed, start, stop = starts[previous], ends[word - 1], starts[word], ends[word]
    last = _before_closers(points, kinds, first, closed)
    if points[last - 1] == _SEMICOLON and not _plays(SEMICOLON_ASKS, points, 0, 0, rules):
        return False
    while start < stop - 1 and kind.INVISIBLE <= kinds[start] <= kind.OPENER:
        start += 1
    following = kind.UPPER if points[start] == _OPEN_QUOTE else kinds[start]
    if following < kind.DIGIT:
        return False
    lone_period = kinds[last - 1] == kind.PERIOD and (
        last - 1 == first or kinds[last - 2] != kind.PERIOD
    )
    if not lone_period or closed > last:  # As in: "Why?" she asked.
        return bool(
            following != kind.LOWER and (closed == last or points[start] not in _QUOTATIVES)
        )
    stem, is_roman = last - 1, True
    while stem > first and kinds[stem - 1] >= kind.DIGIT:
        stem -= 1
        is_roman = is_roman and points[stem] in _ROMAN
    end = start
    while end < stop and kinds[end] >= kind.DIGIT:
        end += 1
    size, is_capital = last - 1 - stem, following == kind.UPPER
    # The word before the one with the period, if nothing but a space lies between them.
    earlier, gap = starts[max(previous - 1, 0)], ends[max(previous - 1, 0)]
    earlier = earlier if gap + 1 == first else gap
    before = kinds[stem - 1] if stem > first else kind.SPACE
    is_letter = size == 1 and kinds[stem] >= kind.LOWER and before != kind.APOSTROPHE
    if is_letter and end == start + 1 and end < stop and kinds[end] == kind.PERIOD:
        return False  # As in `z. B.` or `a. C.`.
    dotted = before == kind.PERIOD and 0 < size <= 2 and kinds[stem] > kind.DIGIT
    if dotted or (is_letter and kinds[stem] == kind.UPPER):  # As in `U.S.` or `J.`.
        # An initial before a nickname follows a name, unlike the `I` in: So was I. "Go."
        is_quoted = start > starts[word] and kinds[start - 1] == kind.QUOTE
        speaks = is_quoted and not dotted and earlier < gap and kinds[earlier] == kind.LOWER
        return bool(is_capital and (speaks or _plays(OPENER, points, start, end, rules)))
    if size and (kinds[stem] == kind.DIGIT or is_roman):
        if not is_capital:
            return not _plays(HAS_ORDINALS, points, 0, 0, rules)
        if size <= 2 and _plays(AFTER_ORDINAL, points, start, end, rules):
            return False
        # A year is no ordinal, and neither is the end of `3,5`.
        is_short = (is_roman or size <= 3) and before not in (kind.PERIOD, kind.COMMA)
        return not (is_short and _plays(BEFORE_ORDINAL, points, earlier, gap, rules))
    if _plays(TITLE, points, stem, last - 1, rules):
        return False
    return bool(is_capital or not _plays(ABBREVIATION, points, stem, last - 1, rules))


@inlined
def _before_closers(points: CodePoints, kinds: Bytes, first: int, last: int) -> int:
    """Where a word ends without its closing quotes and brackets, emphasis, and notes like `[2]`."""
    while last - 1 > first:
        this, point, note = kinds[last - 1], points[last - 1], last - 2
        if point in _NOTE_CLOSERS:
            while note > first and kinds[note] == kind.DIGIT:
                note -= 1
        if note > first and points[note] in _NOTE_OPENERS:
            last = note
        elif kind.APOSTROPHE <= this <= kind.CLOSER or this == kind.SPACE or point in _TRAILING:
            last -= 1
        else:
            break
    return last


@inlined
def _plays(role: int, points: CodePoints, first: int, stop: int, rules: Rules) -> bool:
    """Whether a word has a role in either language."""
    one, other, special = rules
    unlisted = len(special[1])
    if row_of(word_key(points, first, stop, one, role), special) < unlisted:
        return True
    return other != one and row_of(word_key(points, first, stop, other, role), special) < unlisted
