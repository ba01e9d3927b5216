"""Means over readers, and how well they would repeat with other readers."""

import numpy as np

from cogsig_infer.measures import BANDS, GAZE
from cogsig_infer.metrics import pearson
from cogsig_infer.recordings.deriving import standardised
from cogsig_infer.recordings.grid import ReaderGrid
from cogsig_kernels.jit import Doubles, Flags
from cogsig_kernels.means import word_sums

_MOST_SPLITS, _FEWEST_SPLITS = 20, 2
_ENOUGH_PAIRS = 400_000
"""Over all splits. With many words, a few splits give as steady a figure."""


def comparable(grid: ReaderGrid, measure: str, fixated_only: bool) -> Doubles:
    """A measure's column, with EEG standardised, and blank where it is to stay out of means."""
    values = grid.values(measure)
    if measure in BANDS:
        return standardised(values, grid.reader_of_row)
    if fixated_only and _has_zeros_for_skips(grid, measure):
        values[grid.measured(measure) != 1] = np.nan
    return values


def pool(grid: ReaderGrid, measure: str, values: Doubles) -> Doubles:
    """Each word's mean.

    Only a fixated word can lack a duration, so dropping those values and keeping every skip would
    lower the mean. Skips are dropped in the same proportion.
    """
    totals, counts = _sums(grid, values)
    if _has_zeros_for_skips(grid, measure) and (unknown := np.isnan(values)).any():
        applies = grid.measured(measure)
        applies[unknown & (applies == 0)] = np.nan
        (due, _), (missing, _) = _sums(grid, applies), _sums(grid, applies * unknown)
        counts -= (counts - due + missing) * missing / np.maximum(due, 1)
    return _means(totals, counts)


def random_halves(grid: ReaderGrid) -> list[Flags]:
    """For each split, the readings that are in its second half."""
    if np.bincount(grid.texts).max() < 2:
        return []
    random, splits = np.random.default_rng(0), []
    for _ in range(min(max(_ENOUGH_PAIRS // len(grid.words), _FEWEST_SPLITS), _MOST_SPLITS)):
        # Dealing out each text's readers in turn keeps halves even where some lack a text.
        order = np.lexsort([random.permutation(len(grid.reader_names))[grid.readers], grid.texts])
        texts, halves = grid.texts[order], np.empty(len(order), bool)
        halves[order] = (np.arange(len(order)) - np.searchsorted(texts, texts)) % 2
        splits.append(halves)
    return splits


def split_half(
    grid: ReaderGrid, values: Doubles, splits: list[Flags], parts: list[slice]
) -> list[float]:
    """For each part of the words, two halves' correlation, raised by Spearman–Brown to all."""
    words, found = len(grid.words), np.empty((len(splits), len(parts)))
    for split, halves in enumerate(splits):
        firsts = grid.text_offsets[grid.texts] + words * halves.astype(np.int64)
        means = _means(*word_sums(values, grid.offsets, firsts, 2 * words)).reshape(2, words)
        for at, part in enumerate(parts):
            one, other = means[:, part]
            both = ~np.isnan(one + other)
            found[split, at] = pearson(one[both], other[both])
    mean = _means(np.nansum(found, axis=0), np.sum(~np.isnan(found), axis=0)).clip(0, 1)
    return list((2 * mean / (1 + mean)).tolist())


def _has_zeros_for_skips(grid: ReaderGrid, measure: str) -> bool:
    return (
        measure in GAZE and measure not in ("fixProp", "skip", "SFD") and "fixProp" in grid.measures
    )


def _sums(grid: ReaderGrid, values: Doubles) -> Doubles:
    return word_sums(values, grid.offsets, grid.text_offsets[grid.texts], len(grid.words))


def _means(totals: Doubles, counts: Doubles) -> Doubles:
    means = np.full(len(totals), np.nan)
    np.divide(totals, counts, out=means, where=counts > 0)
    return means
