"""Turn columns into lines of CSV, TSV or JSON.

pyarrow's writer quotes every string, ids included, has no JSON, and spends longer on five
floats than the model takes to predict them.
"""

from typing import Any

import numpy as np

from cogsig_kernels.copying import SLACK, copy, octets
from cogsig_kernels.jit import (
    Bytes,
    Floats,
    Hashes,
    Ints,
    Ints32,
    inlined,
    kernel,
)

VERBATIM, DELIMITED, JSON_STRING, COUNT = range(4)
"""How a cell is written. The last is for whole numbers from 0 up to `COUNT_LIMIT`."""
COUNT_LIMIT = 10**8
DIGITS = 6
"""Significant digits that a number is written with."""

_QUOTE, _BACKSLASH, _LF, _CR, _SPACE, _ZERO, _POINT, _MINUS = b'"\\\n\r 0.-'
_ESCAPE = np.frombuffer(b"\\u00", np.uint8)
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_LOWEST = -46
_POWERS = 10.0 ** np.arange(_LOWEST, 53)
_FOUR_DIGITS = (np.indices([10] * 4, np.uint8).reshape(4, -1).T.copy() + _ZERO).view("<u4").ravel()
"""The text of each number from 0000 to 9999, the first digit in the lowest byte."""
_WIDEST_NUMBER = 56
_ONE, _BYTE = np.uint64(1), np.uint64(8)
_EACH_BYTE = np.uint64(0x0101010101010101)


@kernel
def join_rows(
    offsets: Ints32,
    data: Bytes,
    counts: Ints32,
    styles: Ints,
    numbers: Floats,
    before: int,
    glue_offsets: Ints32,
    glue: Bytes,
    delimiter: int,
) -> Bytes:
    """One line a row: `before` exact cells, its finite `numbers` (columns × rows), the other cells.

    `styles` says how each exact column is written. `counts` holds the columns of whole numbers,
    and `offsets` and `data` those of text, one after another. Piece `c` of `glue` goes before
    column `c`, and the last piece ends the row. `data` and `glue` end in `SLACK` spare bytes.
    """
    spelt, unusual = _usual_decimals(numbers)
    escaped = 2 * len(data)
    for style in styles:
        escaped = 6 * len(data) if style == JSON_STRING else escaped
    each_row = len(glue) - SLACK + 2 * len(styles) + 8 * (len(numbers) + len(counts))
    out = np.empty(
        escaped + numbers.shape[1] * each_row + unusual * _WIDEST_NUMBER + SLACK, np.uint8
    )
    views = octets(data), octets(glue), octets(out)
    size = _fill(
        offsets, data, counts, styles, numbers, before, spelt, glue_offsets, delimiter, out, views
    )
    return out[:size]


@inlined
def _fill(
    offsets: Ints32,
    data: Bytes,
    counts: Ints32,
    styles: Ints,
    numbers: Floats,
    before: int,
    spelt: Hashes,
    glue_offsets: Ints32,
    delimiter: int,
    out: Bytes,
    views: tuple[Hashes, Hashes, Hashes],
) -> int:
    rows, texts = numbers.shape[1], len(styles)
    cells, pieces, target = views
    at = 0
    for row in range(rows):
        piece, cell, counted = np.uint64(0), np.uint64(row), np.uint64(0)
        for column in range(texts + 1):
            for place in range(len(numbers) if column == before else 0):
                at = copy(pieces, glue_offsets[piece], glue_offsets[piece + _ONE], target, at)
                piece += _ONE
                text = spelt[place, row]
                if text:
                    target[np.uint64(at)] = text
                    at += 7 + (text >> np.uint64(56) > 0)
                else:
                    at = _any_decimal(np.float64(numbers[place, row]), out, at)
            at = copy(pieces, glue_offsets[piece], glue_offsets[piece + _ONE], target, at)
            piece += _ONE
            if column == texts:  # That piece has ended the row.
                break
            if styles[column] == COUNT:
                at = _count(np.uint32(counts[counted, np.uint64(row)]), target, at)
                counted += _ONE
                continue
            first, stop = offsets[cell], offsets[cell + _ONE]
            cell += np.uint64(rows)
            if styles[column] == JSON_STRING:
                at = _json_string(data, first, stop, out, at)
            elif styles[column] == DELIMITED and _may_need_quotes(cells, first, stop, delimiter):
                at = _delimited_cell(data, first, stop, delimiter, out, at)
            else:
                at = copy(cells, first, stop, target, at)
    return at


@inlined
def _count(number: np.uint32, target: Hashes, at: int) -> int:
    high, size = number // np.uint32(10_000), 1
    for limit in (10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000):
        size += int(number >= limit)
    low = np.uint64(_FOUR_DIGITS[np.uint32(number - high * np.uint32(10_000))])
    padded = np.uint64(_FOUR_DIGITS[high]) | low << np.uint64(32)
    target[np.uint64(at)] = padded >> np.uint64(64 - 8 * size)
    return at + size


@inlined
def _may_need_quotes(cells: Hashes, first: int, stop: int, delimiter: int) -> bool:
    """Whether a cell holds a comma or any byte below it, as quotes, tabs and line breaks are."""
    found, limits = np.uint64(0), _EACH_BYTE * np.uint64(max(delimiter, _QUOTE) + 1)
    while first < stop:
        eight = cells[np.uint64(first)]
        beyond = np.uint64(8 * max(first + 8 - stop, 0))
        found |= ((eight - limits) & ~eight) << beyond  # A byte below the limit sets its top bit.
        first += 8
    return bool(found & (_EACH_BYTE << np.uint64(7)))


@inlined
def _delimited_cell(data: Bytes, first: int, stop: int, delimiter: int, out: Bytes, at: int) -> int:
    plain = True
    for source in range(first, stop):
        byte = data[source]
        out[at + source - first] = byte
        plain &= (byte != delimiter) & (byte != _QUOTE) & (byte != _LF) & (byte != _CR)
    if plain:
        return at + stop - first
    out[at] = _QUOTE
    at += 1
    for source in range(first, stop):
        out[at] = out[at + 1] = data[source]
        at += 2 if data[source] == _QUOTE else 1
    out[at] = _QUOTE
    return at + 1


@inlined
def _json_string(data: Bytes, first: int, stop: int, out: Bytes, at: int) -> int:
    out[at] = _QUOTE
    at += 1
    for source in range(first, stop):
        byte = data[source]
        if byte < _SPACE:
            for place in range(4):
                out[at + place] = _ESCAPE[place]
            out[at + 4], out[at + 5] = _HEX[byte >> 4], _HEX[byte & 15]
            at += 6
            continue
        out[at] = _BACKSLASH
        at += (byte == _QUOTE) | (byte == _BACKSLASH)
        out[at] = byte
        at += 1
    out[at] = _QUOTE
    return at + 1


@inlined
def _usual_decimals(numbers: Floats) -> tuple[Hashes, int]:
    """The text of each number that takes seven or eight bytes, or else 0; and how many are 0.

    It is that of `_any_decimal`, but with no branch, so that it runs on vectors.
    """
    spelt, unusual = np.empty(numbers.shape, np.uint64), 0
    for column in range(numbers.shape[0]):
        for row in range(numbers.shape[1]):
            value = np.float64(numbers[column, row])
            scale, point = 1e6, np.uint64(0)
            for whole in range(1, DIGITS):
                larger = value >= _POWERS[whole - 1 - _LOWEST]
                scale = _POWERS[DIGITS - whole - _LOWEST] if larger else scale
                point = np.uint64(8 * whole) if larger else point
            rounded = value * scale + 0.5
            usual = (value >= 0.1) & (rounded < 10**DIGITS)
            text = _six_digits(np.uint64(np.int32(rounded if usual else 0.0)))
            fraction = text >> point
            text = (text ^ fraction << point) | (np.uint64(_POINT) | fraction << _BYTE) << point
            text = text if point else text << _BYTE | np.uint64(_ZERO)
            spelt[column, row] = text if usual else np.uint64(0)
            unusual += not usual
    return spelt, unusual


@inlined
def _six_digits(number: Any) -> Any:
    """As text, the first in the lowest byte. Multiplying and shifting divides, at these sizes."""
    text = np.uint64(0x303030303030)
    for place in range(DIGITS - 1, -1, -1):
        tenth = (number & np.uint64(0xFFFFF)) * np.uint64(0xCCCCCCCD) >> np.uint64(35)
        text |= (number - tenth * np.uint64(10)) << np.uint64(8 * place)
        number = tenth
    return text


@inlined
def _any_decimal(value: float, out: Bytes, at: int) -> int:
    out[at] = _MINUS
    at += value < 0
    value, exponent = abs(value), 0
    while value >= _POWERS[exponent + 1 - _LOWEST]:
        exponent += 1
    while 0 < value < _POWERS[exponent - _LOWEST]:
        exponent -= 1
    digits = np.uint64(value * _POWERS[DIGITS - 1 - exponent - _LOWEST] + 0.5)
    if digits == np.uint64(10**DIGITS):
        digits, exponent = np.uint64(10 ** (DIGITS - 1)), exponent + 1
    whole = max(exponent + 1, 1)
    width = max(DIGITS + max(-exponent, 0), whole + 1)
    padding = max(exponent + 2 - DIGITS, 0)
    for place in range(width - 1, -1, -1):
        digit = np.uint64(0)
        if place < width - padding:
            digit = digits % np.uint64(10)
            digits //= np.uint64(10)
        out[at + place + (place >= whole)] = np.uint64(_ZERO) + digit
    out[at + whole] = _POINT
    return at + width + 1
