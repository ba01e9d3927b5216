"""Means and sums over groups of rows."""

import numpy as np

from cogsig_kernels.jit import Doubles, Floats, Ints, kernel


@kernel
def group_means(values: Doubles, groups: Ints, group_count: int) -> Doubles:
    """Rows × columns to groups × columns. NaN where a group has no value in a column."""
    totals = np.zeros((group_count, values.shape[1]))
    counts = np.zeros((group_count, values.shape[1]))
    for row in range(len(values)):
        group = groups[row]
        for column in range(values.shape[1]):
            value = values[row, column]
            known = value == value
            totals[group, column] += value if known else 0.0
            counts[group, column] += known
    totals /= counts
    return totals


@kernel
def word_sums(values: Doubles, readings: Ints, firsts: Ints, word_count: int) -> Doubles:
    """The sum of each word's known values, and below it their number.

    Reading `r` is `values[readings[r]:readings[r + 1]]`, for the words from `firsts[r]` on.
    """
    sums = np.zeros((2, word_count))
    for reading in range(len(firsts)):
        own = values[readings[reading] : readings[reading + 1]]
        totals, counts = sums[0, firsts[reading] :], sums[1, firsts[reading] :]
        for word in range(len(own)):
            known = own[word] == own[word]
            totals[word] += own[word] if known else 0.0
            counts[word] += known
    return sums


@kernel
def add_rows(values: Floats, groups: Ints, weights: Floats, sums: Floats) -> None:
    """Add each row of `values`, times its weight, to its group's row of `sums`."""
    for row in range(len(values)):
        source, target, weight = values[row], sums[groups[row]], weights[row]
        for column in range(len(target)):
            target[column] += weight * source[column]
