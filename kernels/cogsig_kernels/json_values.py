"""Find where JSON's values begin and end, without parsing them."""

import numpy as np

from cogsig_kernels.jit import Bytes, Ints, inlined, kernel

_QUOTE, _BACKSLASH, _COMMA, _COLON, _LF, _CR, _SPACE = b'"\\,:\n\r '
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"


@kernel
def split_values(data: Bytes, in_array: bool, line: int) -> tuple[Bytes, Ints, int, bool, int]:
    """The whole values of a block that starts on `line`, be they an array's or one after another.

    Returns them one to a line, the lines that they began on, the bytes used, whether an array is
    open there, and the line there.
    """
    out = np.empty(2 * len(data), np.uint8)
    lines = np.empty(len(data), np.int64)
    closers = np.empty(256, np.uint8)
    at = written = values = 0
    while at < len(data):
        byte = data[at]
        if byte == (_CLOSE_LIST if in_array else _OPEN_LIST):
            in_array = not in_array
        elif byte > _SPACE and byte != _COMMA:
            stop = _value_end(data, at, closers)
            if stop < 0:
                break
            lines[values] = line
            for source in range(at, stop):
                byte = data[source]
                line += byte == _LF
                # A value must stay on one line. To JSON, a carriage return means the same as a
                # line feed: white space between tokens, and a fault inside a string.
                out[written] = _CR if byte == _LF else byte
                written += 1
            out[written] = _LF
            at, written, values = stop - 1, written + 1, values + 1
        elif byte == _LF:
            line += 1
        at += 1
    return out[:written], lines[:values].copy(), at, in_array, line


@inlined
def _value_end(data: Bytes, first: int, closers: Bytes) -> int:
    """Where the value at `first` ends, or -1 if the block ends before it."""
    at, depth, before = first, 0, 0
    while at < len(data):
        byte = data[at]
        if byte == _QUOTE:
            at = _string_end(data, at)
            if at < len(data) and data[at] == _LF:
                return _next_like(data, first)
        elif byte in (_OPEN_LIST, _OPEN_OBJECT):
            lacks_key = depth > 0 and closers[depth - 1] == _CLOSE_OBJECT and before != _COLON
            if lacks_key or depth == len(closers):
                return _next_like(data, first)
            closers[depth] = _CLOSE_LIST if byte == _OPEN_LIST else _CLOSE_OBJECT
            depth += 1
        elif depth == 0:
            if at > first and byte in (_COMMA, _CLOSE_LIST, _LF):
                return at
        elif byte in (_CLOSE_LIST, _CLOSE_OBJECT):
            depth -= 1
            if byte != closers[depth]:
                return _next_like(data, first)
            if depth == 0:
                return at + 1
        if byte > _SPACE:
            before = byte
        at += 1
    return -1


@inlined
def _string_end(data: Bytes, at: int) -> int:
    """The quote that closes the string at `at`, or else the end of its line or of the block."""
    at += 1
    while at < len(data) and data[at] != _QUOTE and data[at] != _LF:
        at += 2 if data[at] == _BACKSLASH and at + 1 < len(data) and data[at + 1] != _LF else 1
    return at


@inlined
def _next_like(data: Bytes, first: int) -> int:
    """A damaged value cannot be followed, so go by the layout: it ends at the next line that
    opens a value or closes the array, and is indented no further."""
    indent = 0
    while indent < first and data[first - indent - 1] != _LF:
        indent += 1
    column = len(data)
    for place in range(first + 1, len(data)):
        byte = data[place]
        if byte == _LF:
            column = 0
        elif byte <= _SPACE:
            column += 1
        elif (column <= indent and byte == data[first]) or (column == 0 and byte == _CLOSE_LIST):
            return place - column - 1
        else:
            column = len(data)
    return -1


@kernel
def line_depths(data: Bytes, count: int) -> Ints:
    """How deeply each of `count` lines nests."""
    depths = np.zeros(count, np.int64)
    at = line = depth = 0
    while at < len(data):
        if data[at] == _QUOTE:
            at = _string_end(data, at)
        if at >= len(data) or data[at] == _LF:
            line, depth = line + 1, 0
        elif data[at] in (_OPEN_LIST, _OPEN_OBJECT):
            depth += 1
            depths[line] = max(depths[line], depth)
        elif data[at] in (_CLOSE_LIST, _CLOSE_OBJECT):
            depth -= 1
        at += 1
    return depths
