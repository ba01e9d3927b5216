"""Text as code points for the kernels, with the kind of each."""

import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from cogsig_infer.words import STOPS
from cogsig_kernels import characters as kind
from cogsig_kernels.jit import Bytes, CodePoints

_BY_CHARACTER = {
    character: character_kind
    for characters, character_kind in {
        "\0": kind.END,
        "\n\r\x85\u2028\u2029": kind.LINE_BREAK,
        "'’ʼ‘`´": kind.APOSTROPHE,
        '"“”„«»‹›‚': kind.QUOTE,
        ",،、，": kind.COMMA,
        ";:؛": kind.PAUSE,
        STOPS: kind.STOP,
        ".": kind.PERIOD,  # Unlike the other stops, it may also end an abbreviation.
        "¿¡": kind.OPENER,
    }.items()
    for character in characters
}
_BY_CATEGORY = {
    **dict.fromkeys(("Lu", "Lt"), kind.UPPER),
    **dict.fromkeys(("Lo", "Lm"), kind.UNCASED),
    **dict.fromkeys(("Mn", "Mc"), kind.MARK),
    **dict.fromkeys(("Cf", "Cc"), kind.INVISIBLE),
    "Ll": kind.LOWER,
    "Nd": kind.DIGIT,
    "Pd": kind.DASH,
    "Ps": kind.OPENER,
    "Pe": kind.CLOSER,
}
_KINDS = np.zeros(0x110000, np.uint8)
"""Filled in as characters are met: classifying all of Unicode would slow every start."""
_WIDTHS = np.zeros(0x110000, np.uint8)
_SCRIPT_RANGES = {
    kind.HAN: [(0x3005, 0x3007), (0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF),
               (0x20000, 0x323AF)],
    kind.HIRAGANA: [(0x3041, 0x309F)],
    kind.KATAKANA: [(0x30A1, 0x30FA), (0x30FC, 0x30FF), (0xFF66, 0xFF9F)],
    kind.HANGUL: [(0xAC00, 0xD7A3)],
    # Thai, Lao and Tibetan; Burmese; Khmer; the Tai scripts; Balinese; Yi; Javanese.
    kind.UNDIVIDED: [(0xE01, 0xE3A), (0xE40, 0xE4E), (0xE81, 0xECE), (0xF00, 0xFBC),
                     (0x1000, 0x103F), (0x1780, 0x17D3), (0x1950, 0x19DF), (0x1A20, 0x1AAF),
                     (0x1B00, 0x1B4C), (0xA000, 0xA48C), (0xA980, 0xA9C0)],
}  # fmt: skip
SCRIPTS = np.zeros(0x110000, np.uint8)
"""The script of each code point."""
for _script, _ranges in _SCRIPT_RANGES.items():
    for _first, _last in _ranges:
        SCRIPTS[_first : _last + 1] = _script


def classified(text: str) -> tuple[CodePoints, Bytes]:
    """The code points and their kinds. Trained models depend on the kinds."""
    points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    kinds = kind.look_up(points, table=_KINDS)
    if not (text.isascii() or kinds.all()):
        _classify(set(points[kinds == kind.UNCLASSIFIED].tolist()))
        kinds = kind.look_up(points, table=_KINDS)
    return points, kinds


def widths_of(points: CodePoints) -> NDArray[np.uint8]:
    """The columns that each `classified` character takes: 2 for Chinese, 0 for an accent."""
    return _WIDTHS.take(points)


def _classify(points: Iterable[int]) -> None:
    for point in points:
        character = chr(point)
        its_kind = _kind_of(character)
        if its_kind > kind.INVISIBLE and unicodedata.category(character) != "Mn":
            _WIDTHS[point] = 2 if unicodedata.east_asian_width(character) in "WF" else 1
        _KINDS[point] = its_kind  # Last, as another thread may take it to mean that all is done.


def _kind_of(character: str) -> int:
    if character in _BY_CHARACTER:
        return _BY_CHARACTER[character]
    if character.isspace():
        return kind.SPACE
    return _BY_CATEGORY.get(unicodedata.category(character), kind.SYMBOL)


_classify(range(128))
