"""How well predictions agree with recordings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.floating[Any]]


def mae(recorded: Numbers, predicted: Numbers) -> float:
    return float(np.abs(recorded - predicted).mean()) if len(recorded) else np.nan


def pearson(recorded: Numbers, predicted: Numbers) -> float:
    """NaN where either side is constant."""
    if len(recorded) < 2 or not np.ptp(recorded) or not np.ptp(predicted):
        return np.nan
    return float(np.corrcoef(recorded, predicted)[0, 1])


def spearman(recorded: Numbers, predicted: Numbers) -> float:
    return pearson(ranks(recorded), ranks(predicted))


def ranks(values: Numbers) -> Numbers:
    """Equal values share the mean of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[which])


METRICS = {"mae": mae, "pearson": pearson, "spearman": spearman}


def agreement(
    recorded: Numbers, predicted: Numbers, measures: Sequence[str]
) -> dict[str, dict[str, float]]:
    """Each metric for each measure, over the words that have a recording of it."""
    return {
        measure: {name: metric(gold[known], guess[known]) for name, metric in METRICS.items()}
        for measure, gold, guess, known in zip(
            measures, recorded.T, predicted.T, ~np.isnan(recorded.T), strict=True
        )
    }
