"""Context windows: each word's neighbours, never across a sentence's edge."""

import numpy as np

from cogsig_kernels.jit import Floats, Ints, kernel


@kernel
def context_windows(values: Floats, offsets: Ints, shifts: Ints, fill: float) -> Floats:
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
