"""Gather and standardise rows of signals in one pass."""

import numpy as np

from cogsig_kernels.jit import Floats, Ints, kernel

_LIMIT = np.float32(1e4)
"""A value beyond this would only saturate a network, or overflow in it."""


@kernel
def standardised_rows(values: Floats, rows: Ints, means: Floats, factors: Floats) -> Floats:
    """`(values[rows] - means) * factors`, with zeros for NaN and for a negative row number."""
    result = np.zeros((len(rows), len(means)), np.float32)
    for place, row in enumerate(rows):
        if row >= 0:
            source, target = values[row], result[place]
            for column in range(len(means)):
                value = (source[column] - means[column]) * factors[column]
                target[column] = min(max(value, -_LIMIT), _LIMIT) if value == value else 0
    return result
