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


def column_moments(values: Floats, logarithms: bool) -> tuple[Doubles, Doubles, Doubles]:
    """Each column's count, mean and standard deviation, leaving out NaN.

    With `logarithms`, those of the logarithms of the values' sizes, leaving out zeros too.
    """
    values = np.log(np.where(values == 0, np.nan, abs(values))) if logarithms else values
    known = np.isfinite(values)
    counts = known.sum(0, dtype=float)
    # Copies of a float32 add up exactly in float64, so a constant column has a spread of just 0.
    means = values.sum(0, dtype=float, where=known) / np.maximum(counts, 1)
    return (
        counts,
        means,
        np.sqrt(((values - means) ** 2).sum(0, where=known) / np.maximum(counts, 1)),
    )
