"""Turn columns into lines of CSV, TSV or JSON.

pyarrow's writer quotes every string, ids included, has no JSON, and spends longer on five
floats than the model takes to predict them.
"""

import numpy as np

from cogsig_kernels.jit import Bytes, Floats, Ints, Ints32, inlined, kernel

VERBATIM, DELIMITED, JSON_STRING = range(3)
DIGITS = 6
"""Significant digits that a number is written with."""

_QUOTE, _BACKSLASH, _LF, _CR, _SPACE, _ZERO, _POINT, _MINUS = b'"\\\n\r 0.-'
_ESCAPE = np.frombuffer(b"\\u00", np.uint8)
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_LOWEST = -46
_POWERS = 10.0 ** np.arange(_LOWEST, 53)
_WIDEST_NUMBER = 56


@kernel
def join_rows(
    offsets: Ints32,
    data: Bytes,
    styles: Ints,
    numbers: Floats,
    glue_offsets: Ints32,
    glue: Bytes,
    delimiter: int,
) -> Bytes:
    """One line a row: its text cells, then its finite `numbers`.

    `offsets` and `data` hold the text cells column after column, and `styles` how each column
    is escaped. Piece `c` of `glue` goes before column `c`, and the last piece ends the row.
    """
    rows, texts = len(numbers), len(styles)
    columns = texts + numbers.shape[1]
    # Room for the worst case. Pages that are never written cost nothing.
    room = 6 * len(data) + rows * (len(glue) + 2 * texts + _WIDEST_NUMBER * numbers.shape[1])
    out = np.empty(room, np.uint8)
    at = 0
    for row in range(rows):
        for column in range(columns + 1):
            at = _copy(glue, glue_offsets[column], glue_offsets[column + 1], out, at)
            if column < texts:
                first, stop = offsets[column * rows + row], offsets[column * rows + row + 1]
                if styles[column] == DELIMITED:
                    at = _delimited_cell(data, first, stop, delimiter, out, at)
                elif styles[column] == JSON_STRING:
                    at = _json_string(data, first, stop, out, at)
                else:
                    at = _copy(data, first, stop, out, at)
            elif column < columns:
                at = _decimal(float(numbers[row, column - texts]), out, at)
    return out[:at]


@inlined
def _copy(data: Bytes, first: int, stop: int, out: Bytes, at: int) -> int:
    for source in range(first, stop):
        out[at] = data[source]
        at += 1
    return at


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
def _decimal(value: float, out: Bytes, at: int) -> int:
    out[at] = _MINUS
    at += value < 0
    value = abs(value)
    exponent = (value >= 10) + (value >= 100) - (0 < value < 1)  # The usual sizes, branch-free.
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
