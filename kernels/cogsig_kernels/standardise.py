"""Describe columns of signals, and standardise their rows."""

import numpy as np

from cogsig_kernels.jit import Doubles, Floats, Ints, kernel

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


@kernel
def column_moments(values: Floats, logarithms: bool) -> tuple[Doubles, Doubles, Doubles]:
    """Each column's count, mean and standard deviation, leaving out NaN.

    With `logarithms`, those of the values' sizes' logarithms, leaving out zeros too.
    """
    columns = values.shape[1]
    counts, means, squares = np.zeros(columns), np.zeros(columns), np.zeros(columns)
    for row in range(len(values)):
        for column in range(columns):
            value = np.log(abs(values[row, column])) if logarithms else values[row, column]
            if np.isfinite(value):  # Welford's update gives a constant column exactly zero.
                counts[column] += 1
                step = value - means[column]
                means[column] += step / counts[column]
                squares[column] += step * (value - means[column])
    return counts, means, np.sqrt(squares / np.maximum(counts, 1))
