"""From bytes to characters and words, as `text/characters.py` and `distinct_words` see them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cogsig_infer.text.characters import classified
from cogsig_infer.text.lexicons import Lexicon
from cogsig_kernels import characters as kind
from cogsig_train.export.vector import Vector

_REPLACEMENT = 0xFFFD
_PAGE_BITS = 8
# By the number of bytes in a character's UTF-8:
_MARKER_BITS = [0, 0, 0x3080, 0xE2080, 0x3C82080]
_LOWEST, _HIGHEST = [0, 0, 0x80, 0x800, 0x10000], [0, 0x7F, 0x7FF, 0xFFFF, 0x10FFFF]
_WEIGHTS = np.random.default_rng(0).integers(-(2**63), 2**63, 1024)
"""A word's characters are summed with these weights, by place, to find its other occurrences."""


@dataclass(frozen=True)
class GraphWords:
    distinct: Vector
    """The code points of the distinct words, with a zero, of kind `END`, after each word."""
    of_word: Vector
    """For each word of the text, its number among those."""
    lines: Vector
    """For each word of the text, the number of its line, from 1."""


@cache
def all_characters() -> str:
    """Each at the place of its code point. The replacement character stands for a surrogate."""
    return np.arange(0x110000, dtype="<u4").tobytes().decode("utf-32-le", "replace")


def by_character(points: Vector, table: NDArray[np.integer]) -> Vector:
    """`table[points]`, for a table of all Unicode. Pages that are alike are stored once."""
    pages = [page.tobytes() for page in table.reshape(-1, 1 << _PAGE_BITS)]
    stored = {page: number for number, page in enumerate(dict.fromkeys(pages))}
    moves = [(stored[page] - number) << _PAGE_BITS for number, page in enumerate(pages)]
    places = points + (points >> _PAGE_BITS).look_up(moves)
    return places.look_up(np.frombuffer(b"".join(stored), table.dtype))


def kinds_of(points: Vector) -> Vector:
    return by_character(points, classified(all_characters())[1])


def decode(text: Vector) -> Vector:
    """UTF-8 to code points. What is not UTF-8 becomes the replacement character."""
    data = text.ints()
    follows = data.masked(0xC0) == 0x80
    # A lead byte of 0xC0, 0xE0 or 0xF0 takes one, two or three following bytes.
    expected = data >= 0xF0
    for lead in (0xE0, 0xC0):
        expected = (data >= lead) | (follows & expected.shifted(1))
    continues = follows & expected.shifted(1)
    # Each byte takes in the six-bit groups before it, so the last one has the whole character.
    so_far, factor = data, continues.ints() * 64
    for _ in range(3):
        so_far = data + factor * so_far.shifted(1)
    lasts = (~continues.shifted(-1)).flagged()
    sizes = (lasts + 1) - (lasts + 1).shifted(1)
    points = so_far[lasts] - sizes.look_up(_MARKER_BITS)
    valid = (points >= sizes.look_up(_LOWEST)) & (points <= sizes.look_up(_HIGHEST))
    return valid.where(points, _REPLACEMENT)


def split_words(points: Vector) -> GraphWords:
    """The text must start and end with a line break."""
    points = points.at_least(1)  # As in the runtime, since a zero will end each word.
    kinds = kinds_of(points)
    in_word = kinds > kind.LINE_BREAK
    is_edge = in_word.op("Xor", in_word.shifted(1))
    edges = is_edge.flagged()
    firsts, stops = edges[::2], edges[1::2]
    weights = (points.places() - is_edge.last_flagged()).masked(len(_WEIGHTS) - 1).look_up(_WEIGHTS)
    kept, of_word = _without_repeats((points * weights).sums_between(firsts, stops))
    firsts_kept, sizes = firsts[kept], (stops - firsts)[kept]
    word, place = (sizes + 1).repeats()
    distinct = points[firsts_kept[word] + place] * (place < sizes[word]).ints()
    return GraphWords(distinct, of_word, (kinds == kind.LINE_BREAK).sums_before()[firsts])


def _without_repeats(hashes: Vector) -> tuple[Vector, Vector]:
    """The places of the words to keep, and for each word its number among those.

    Each slot of a hash table goes to one word. Where two meet, the other's repeats are all kept,
    which costs only time. `Unique` would be exact, but sorts.
    """
    words, slots = hashes.places(), hashes.op("Shape") * 2 + 1
    slot = hashes % slots
    holder = hashes.constant(0).op("Expand", slots).put(slot, words, "max")[slot]
    twin = (hashes[holder] == hashes).where(holder, words)
    return (twin == words).flagged(), (twin == words).sums_before()[twin]


def normalise(points: Vector, lexicon: Lexicon) -> Vector:
    """`Lexicon.normalised`, one character at a time. Each may become none, or several."""
    spelt = ["\0", *lexicon.normalised("\0".join(all_characters()[1:])).split("\0")]
    changed = [point for point, same in enumerate(all_characters()) if spelt[point] != same]
    sizes, firsts = np.ones(len(spelt), np.uint8), np.zeros(len(spelt), np.int32)
    sizes[changed] = [len(spelt[point]) for point in changed]
    firsts[changed] = 1 + np.cumsum(sizes[changed]) - sizes[changed]  # 0 means unchanged.
    replacements = classified("".join(["\0", *(spelt[point] for point in changed)]))[0]
    source, place = by_character(points, sizes).repeats()
    first = by_character(points, firsts)[source]
    return (first > 0).where((first + place).look_up(replacements.astype(np.int32)), points[source])
