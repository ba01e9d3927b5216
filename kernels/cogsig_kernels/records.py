"""Check delimited text before a parser sees it.

CSV parsers forgive a stray quote by merging rows or dropping characters, and they lose count
of lines. This pass finds the whole records of a block, their line numbers and their faults.
"""

import numpy as np

from cogsig_kernels.jit import Bytes, Ints, kernel

SOUND, UNCLOSED_QUOTE, TEXT_AFTER_QUOTE, WRONG_CELL_COUNT = range(4)
_QUOTE, _LF, _CR, _SPACE = b'"\n\r '


@kernel
def scan_records(
    data: Bytes, delimiter: int, quoting: bool, columns: int, line: int, final: bool
) -> tuple[Bytes, Ints, int, int, int]:
    """Scan a block that starts on `line`; `final` says that no more text follows.

    Returns the records that are not blank, their line numbers, the bytes used, the line at
    which the scan stopped, and the fault that stopped it.
    """
    size = len(data)
    kept = np.empty(size + 1, np.uint8)
    lines = np.empty(size // 2 + 1, np.int64)
    written = records = start = 0
    fault = SOUND
    while start < size:
        at, cells, breaks, blank = start, 1, 0, True
        cell_start = True
        while at < size and data[at] != _LF and data[at] != _CR:
            byte = data[at]
            at += 1
            if byte == delimiter:
                cells += 1
                cell_start = True
                continue
            if byte == _QUOTE and cell_start and quoting:
                closing, inner_breaks = _closing_quote(data, at)
                blank = blank and closing == at and columns > 1
                breaks += inner_breaks
                at = closing + 1
                if closing == size:
                    fault = UNCLOSED_QUOTE if final else SOUND
                elif at < size and data[at] != delimiter and data[at] != _LF and data[at] != _CR:
                    fault = TEXT_AFTER_QUOTE
                    break
            elif byte > _SPACE:
                blank = False
            cell_start = False
        # A carriage return at the block's end may yet be followed by a line feed.
        whole = final or at + 1 < size or (at < size and data[at] == _LF)
        if fault == SOUND and whole and not blank and cells != columns:
            fault = WRONG_CELL_COUNT
        if fault != SOUND or not whole:
            break
        if not blank:
            for source in range(start, at):
                kept[written] = data[source]
                written += 1
            kept[written] = _LF
            written += 1
            lines[records] = line
            records += 1
        line += breaks + 1
        start = at + (2 if at + 1 < size and data[at] == _CR and data[at + 1] == _LF else 1)
    return kept[:written], lines[:records].copy(), min(start, size), line, fault


@kernel
def _closing_quote(data: Bytes, at: int) -> tuple[int, int]:
    """Where a quoted cell closes (`len(data)` if it does not), and its line breaks."""
    breaks = 0
    while at < len(data):
        if data[at] == _QUOTE:
            if at + 1 == len(data) or data[at + 1] != _QUOTE:
                break
            at += 1
        elif data[at] == _LF:
            breaks += 1
        at += 1
    return at, breaks
