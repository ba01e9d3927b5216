"""Context windows: each word's neighbours, never across a sentence's edge."""

from typing import TypeVar

import numpy as np

from cogsig_kernels.jit import Doubles, Floats, Ints, Ints32, kernel

Values = TypeVar("Values", Floats, Doubles, Ints32)
_NARROW, _BLOCK = 3, 256


@kernel
def _by_column(values: Values, offsets: Ints, shifts: Ints, fill: float, windows: Values) -> None:
    """With few columns, it is faster to copy each one shifted, and then blank the edges."""
    words, columns = values.shape
    for block in range(0, words, _BLOCK):
        for place, shift in enumerate(shifts):
            for column in range(columns):
                for word in range(max(block, -shift), min(block + _BLOCK, words, words - shift)):
                    # Unsigned indices spare Numba a check for negative ones.
                    value = values[np.uint64(word + shift), column]
                    windows[np.uint64(word), place, column] = value
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        for place, shift in enumerate(shifts):
            edge = first if shift < 0 else max(stop - shift, first)
            for word in range(edge, min(edge + abs(shift), stop)):
                for column in range(columns):
                    windows[np.uint64(word), place, column] = fill


@kernel
def context_windows(values: Values, offsets: Ints, shifts: Ints, fill: float) -> Values:
    """For `values` of words × columns, the values `shifts` words away: words × shifts × columns.

    Sentence `s` is rows `offsets[s]` to `offsets[s + 1]`; places outside it hold `fill`.
    """
    columns = values.shape[1]
    windows = np.empty((len(values), len(shifts), columns), values.dtype)
    if columns <= _NARROW:
        _by_column(values, offsets, shifts, fill, windows)
        return windows
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        for word in range(first, stop):
            for place in range(len(shifts)):
                neighbour = word + shifts[place]
                inside = first <= neighbour < stop
                for column in range(columns):
                    windows[word, place, column] = values[neighbour, column] if inside else fill
    return windows
