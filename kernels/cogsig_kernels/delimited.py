"""Split delimited text into cells.

CSV parsers forgive a stray quote by merging rows or dropping characters, and they lose count
of lines. This one finds the whole rows of a block, their line numbers and their faults.
"""

import numpy as np
from numpy.typing import NDArray

from cogsig_kernels.copying import SLACK, copy, octets
from cogsig_kernels.jit import Bytes, Ints, Ints32, inlined, kernel

SOUND, UNCLOSED_QUOTE, TEXT_AFTER_QUOTE, WRONG_CELL_COUNT, TOO_LONG = range(5)
PADDING = b"\n" * SLACK
"""Follows every block, so that no search for a cell's end has to look out for the block's."""

_QUOTE, _LF, _CR, _SPACE = b'"\n\r '
_FIRST, _STOP, _ESCAPED = range(3)
Places = NDArray[np.uint32]
"""Unsigned indices, here and in the casts below, spare Numba a check for negative ones."""


@kernel
def scan_rows(
    data: Bytes, delimiter: int, quoting: bool, columns: int, line: int, final: bool, longest: int
) -> tuple[Ints32, Ints, Ints, int, int]:
    """Scan a padded block that starts on `line`; `final` says that no more text follows.

    Returns the cells of the sound rows that are not blank, for `column_of`; their line numbers;
    the line and fault of each other row; the bytes used; and the line at which the scan stopped.
    A quote is given up on after `longest` bytes.
    """
    marks = _marks(data, delimiter)
    cells = np.empty((len(marks), 3), np.int32)
    lines = np.empty(len(marks) // columns + 1, np.int64)
    faults = np.empty((len(marks), 2), np.int64)
    rows, bad, used, line = _walk(
        data, marks, delimiter, quoting, columns, line, final, longest, cells, lines, faults
    )
    return cells[: rows * columns], lines[:rows].copy(), faults[:bad].copy(), used, line


@inlined
def _walk(
    data: Bytes,
    marks: Places,
    delimiter: int,
    quoting: bool,
    columns: int,
    line: int,
    final: bool,
    longest: int,
    cells: Ints32,
    lines: Ints,
    faults: Ints,
) -> tuple[int, int, int, int]:
    size = len(data) - SLACK
    rows = bad = start = mark = 0
    while start < size:
        fault, first_mark = SOUND, mark
        first, cell, breaks, blank = start, rows * columns, 0, True
        while True:
            escaped = False
            if quoting and data[np.uint64(first)] == _QUOTE:
                first, mark = first + 1, mark + 1
                while mark < len(marks) - 1:  # On to the quote that closes the cell, if any does.
                    at = marks[np.uint64(mark)]
                    if data[at] == _QUOTE:
                        if data[at + np.uint32(1)] != _QUOTE:
                            break
                        mark, escaped = mark + 1, True
                    breaks += data[at] == _LF
                    mark += 1
                stop = marks[np.uint64(mark)]
                if stop == size:
                    fault, end = UNCLOSED_QUOTE if final else SOUND, stop
                    fault = TOO_LONG if size - start > longest else fault
                    break
                mark += 1
                end = marks[np.uint64(mark)]
                if end != stop + 1:
                    fault = TEXT_AFTER_QUOTE
                    break
                blank = blank and first == stop and columns > 1
            else:
                while data[marks[np.uint64(mark)]] == _QUOTE:
                    mark += 1
                stop = end = marks[np.uint64(mark)]
                blank = blank and _is_blank(data, first, stop)
            slot = np.uint64(cell)
            cells[slot, _FIRST], cells[slot, _STOP], cells[slot, _ESCAPED] = first, stop, escaped
            first, cell, mark = end + 1, cell + 1, mark + 1
            if data[end] != delimiter:
                break
        if fault != SOUND:  # Its quote means nothing, so the row ends with its first line.
            mark = first_mark
            while data[marks[mark]] != _LF and data[marks[mark]] != _CR:
                mark += 1
            end, breaks, blank = marks[mark], 0, False
            first, mark = end + 1, mark + 1
        # A carriage return at the block's end may yet be followed by a line feed.
        whole = final or end + 1 < size or (end < size and data[end] == _LF)
        if fault == SOUND and whole and not blank and cell != (rows + 1) * columns:
            fault = WRONG_CELL_COUNT
        if not whole:
            break
        if fault != SOUND:
            faults[bad, 0], faults[bad, 1] = line, fault
            bad += 1
        lines[np.uint64(rows)] = line
        rows += not blank and fault == SOUND
        line += breaks + 1
        crlf = data[end] == _CR and data[end + 1] == _LF
        start, mark = first + crlf, mark + crlf
    return rows, bad, min(start, size), line


@inlined
def _marks(data: Bytes, delimiter: int) -> Places:
    """Where a cell may end, up to the padding's first byte. No branch here, so none is missed."""
    is_mark = np.zeros(256, np.uint8)
    is_mark[delimiter] = is_mark[_QUOTE] = is_mark[_LF] = is_mark[_CR] = 1
    marks = np.empty(len(data), np.uint32)
    count = np.uint64(0)
    for at in range(len(data) - SLACK + 1):
        marks[count] = at
        count += is_mark[data[at]]
    return marks[:count]


@inlined
def _is_blank(data: Bytes, first: int, stop: int) -> bool:
    while first < stop and data[np.uint64(first)] <= _SPACE:
        first += 1
    return first == stop


@kernel
def column_of(data: Bytes, cells: Ints32, column: int, columns: int) -> tuple[Ints32, Bytes]:
    """One column of scanned `cells`, as the offsets and bytes of Arrow strings."""
    rows = len(cells) // columns
    offsets = np.zeros(rows + 1, np.int32)
    out = np.empty(len(data), np.uint8)
    source, target, at = octets(data), octets(out), 0
    for row in range(rows):
        cell = np.uint64(row * columns + column)
        first, stop = cells[cell, _FIRST], cells[cell, _STOP]
        if cells[cell, _ESCAPED]:
            while first < stop:
                out[at] = data[first]
                first, at = first + 1 + (data[first] == _QUOTE), at + 1
        else:
            at = copy(source, first, stop, target, at)
        offsets[row + 1] = at
    return offsets, out[:at].copy()
