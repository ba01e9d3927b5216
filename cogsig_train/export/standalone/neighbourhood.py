"""The context network's row for each word: the kernel `neighbourhood.py`."""

from dataclasses import dataclass
from functools import cache

from cogsig_infer.features.neighbourhood import Window
from cogsig_kernels import neighbourhood as runtime
from cogsig_train.export.standalone.characters import GraphWords
from cogsig_train.export.vector import Vector, as_columns, reached


@dataclass(frozen=True)
class _Sentences:
    """For each word: its own place, and those of its sentence's first word and last word."""

    places: Vector
    firsts: Vector
    lasts: Vector


def context_rows(
    window: Window,
    codes: Vector,
    spelling: dict[str, Vector],
    keys: Vector,
    words: GraphWords,
    screen: bool,
) -> Vector:
    """`Window.rows`. `codes`, `spelling` and `keys` are those of the distinct words."""
    lines, of_word = words.lines, words.of_word
    starts, ends = lines > lines.shifted(1), ~(lines == lines.shifted(-1))
    sentences = _Sentences(lines.places(), starts.last_flagged(), ends.next_flagged())
    before, after = sentences.places - sentences.firsts, sentences.lasts - sentences.places

    neighbours = []
    for distance, columns in enumerate(window.seen.tolist(), 1):
        # A new row 0, of zeros, is for a neighbour outside the sentence.
        seen = codes.op("Slice", [0], [columns], [1]).op("Pad", [1, 0, 0, 0])
        for shift, room in ((distance, before), (-distance, after)):
            rows = (of_word + 1).shifted(shift) * (room >= distance).ints()
            neighbours.append(seen.op("Gather", rows))

    lengths, paused = spelling["length"][of_word], spelling["pause_after"][of_word] > 0
    previous = lengths.shifted(1) * (before > 0).ints()
    following = lengths.shifted(-1) * (after > 0).ints()
    since_pause = sentences.places - (starts | paused.shifted(1)).last_flagged()
    place = {
        "with_previous": previous + lengths,
        "with_next": lengths + following,
        "with_both": previous + lengths + following,
        "repeated": _repeated(keys[of_word] + lines),  # So that no key matches across lines.
        "words_since_pause": since_pause.at_most(window.most_counted[0]),
        "first": before == 0,
        "second": before == 1,
        "last_but_one": after == 1,
        "last": after == 0,
        "words_before": before.at_most(window.most_counted[1]),
        "words_after": after.at_most(window.most_counted[1]),
    } | (_screen(lengths, sentences) if screen else {})
    names = runtime.PLACE + (runtime.SCREEN if screen else ())
    own = codes.op("Gather", of_word)
    return own.op("Concat", *neighbours, as_columns([place[name] for name in names]), axis=1)


def _repeated(keys: Vector) -> Vector:
    found = keys == keys.shifted(1)
    for distance in range(2, runtime.REMEMBERED_WORDS + 1):
        found |= keys == keys.shifted(distance)
    return found


def _screen(lengths: Vector, sentences: _Sentences) -> dict[str, Vector]:
    """`fill_screen`. Offsets are in characters, with a space after each word."""
    places, firsts, lasts = sentences.places, sentences.firsts, sentences.lasts
    offsets = (lengths + 1).sums_before()
    ends = offsets + lengths + 1
    before, after = offsets - offsets[firsts], ends[lasts] - ends
    values = {
        "characters_before": before.at_most(runtime.MOST_CHARACTERS),
        "characters_after": after.at_most(runtime.MOST_CHARACTERS),
        "share_before": before.floats() / (before + lengths + 1 + after).floats(),
        "sentence_words": (lasts - firsts + 1).at_most(runtime.MOST_WORDS),
    }
    word_at, is_first = (lengths + 1).repeats()[0], places == firsts

    @cache
    def wrap(width: int) -> tuple[Vector, Vector]:
        """Whether a line breaks before each word, and the word's column."""
        overflowing = word_at[(offsets + width + 1).at_most(word_at.size() - 1)]
        starts = reached(is_first, overflowing.at_most(lasts + 1))
        return starts & ~is_first, offsets - offsets[starts.last_flagged()]

    for width in runtime.LINE_WIDTHS:
        values[f"column_at_{width}"] = column = wrap(width)[1]
        values[f"room_at_{width}"] = (column + lengths + 1) * -1 + width
    for narrowest, too_wide in runtime.WIDTH_RANGES:
        breaks, columns = places.filled(0), places.filled(0)
        for broken, column in map(wrap, range(narrowest, too_wide)):
            breaks, columns = breaks + broken.ints(), columns + column
        sums = {
            "starts_line": breaks,
            "ends_line": breaks.shifted(-1),
            "second_in_line": breaks.shifted(1) * (~is_first).ints(),
            "column": columns,
        }
        for name, total in sums.items():
            values[f"{name}_from_{narrowest}"] = total.floats() / float(too_wide - narrowest)
    return values
