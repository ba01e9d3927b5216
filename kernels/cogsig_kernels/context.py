"""Context windows: each word's neighbours, never across a sentence's edge."""

from typing import TypeVar

import numpy as np

from cogsig_kernels.jit import Doubles, Floats, Ints, Ints32, kernel

Values = TypeVar("Values", Floats, Doubles, Ints32)


@kernel
def context_windows(values: Values, offsets: Ints, shifts: Ints, fill: float) -> Values:
    """For `values` of words × columns, the values `shifts` words away: words × shifts × columns.

    Sentence `s` is rows `offsets[s]` to `offsets[s + 1]`; places outside it hold `fill`.
    """
    columns = values.shape[1]
    windows = np.empty((len(values), len(shifts), columns), values.dtype)
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        for word in range(first, stop):
            for place in range(len(shifts)):
                neighbour = word + shifts[place]
                inside = first <= neighbour < stop
                for column in range(columns):
                    windows[word, place, column] = values[neighbour, column] if inside else fill
    return windows
