"""Classification scores, and intervals and tests over the fits of repeated cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab

from cogsig_infer.metrics import spearman
from cogsig_kernels.jit import Doubles, Floats, Ints
from cogsig_train.bridging.folds import FOLDS

LEVEL = 0.05
METRICS = ("accuracy", "macro_f1", "auc")
AUC = METRICS.index("auc")


def score(labels: Ints, predicted: Ints, chances: Floats | Doubles) -> Doubles:
    """Accuracy, macro-F1 over the classes in `labels`, and AUC.

    AUC is each class against the rest, weighted by the class's size. It is 0.5 for any guesser,
    however the classes are balanced, and NaN where there is only one class. A study needs tens of
    thousands of these, and scikit-learn's take 5 ms each.
    """
    classes = chances.shape[1]
    sizes = np.bincount(labels, minlength=classes)
    hits = np.bincount(labels[labels == predicted], minlength=classes)
    present = np.flatnonzero(sizes)
    f1 = 2 * hits[present] / (sizes + np.bincount(predicted, minlength=classes))[present]
    auc = np.nan
    if len(present) > 1:
        areas = [_area(chances[:, label], labels == label) for label in present]
        auc = float(np.average(areas, weights=sizes[present]))
    return np.array([hits.sum() / len(labels), f1.mean(), auc])


def mean_over_fits(values: ArrayLike) -> Doubles:
    """Along the first axis, leaving out the fits where a score is undefined."""
    return np.asarray(np.ma.masked_invalid(values).mean(0, keepdims=True).filled(np.nan)[0])


def _area(chances: Floats | Doubles, positive: np.ndarray) -> float:
    others, own = np.sort(chances[~positive]), chances[positive]
    beaten = others.searchsorted(own, "left").sum() + others.searchsorted(own, "right").sum()
    return float(beaten / (2 * len(own) * len(others)))


@dataclass(frozen=True)
class CorrectedT:
    mean: float
    low: float
    high: float
    """With `low`, a 95% interval."""
    p: float
    """One-sided, against a mean of zero or less."""


def estimate(values: Doubles) -> CorrectedT:
    """Nadeau and Bengio's (2003) corrected t, from one value for each fit.

    The fits share most of their training sentences, so a plain t-test would find effects in
    noise, and the more so the more seeds are run. Undefined values are left out.
    """
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return CorrectedT(float(values[0]) if len(values) else np.nan, np.nan, np.nan, 1.0)
    mean, freedom = float(values.mean()), len(values) - 1
    error = float(np.sqrt(values.var(ddof=1) * (1 / len(values) + 1 / (FOLDS - 1))))
    margin = error * float(stdtrit(freedom, 1 - LEVEL / 2))
    p = float(stdtr(freedom, -mean / error)) if error else float(mean <= 0)
    return CorrectedT(mean, mean - margin, mean + margin, p)


def share(values: Doubles) -> CorrectedT:
    """`estimate` of something that lies between 0 and 1."""
    found = estimate(values)
    low, high = np.clip([found.low, found.high], 0, 1).tolist()
    return CorrectedT(found.mean, low, high, found.p)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them all stays within the level."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return [float(p) for p in np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)]]


def unevenness(labels: Ints, places: Doubles) -> float:
    """Cramér's V, less what chance gives, of labels against tenths of `places` from 0 to 1."""
    counts = crosstab(labels, (places * 10).astype(np.int64)).count
    if min(counts.shape) < 2:
        return 0.0
    test = chi2_contingency(counts, correction=False)
    return float(
        np.sqrt(max(test.statistic - test.dof, 0) / (len(labels) * (min(counts.shape) - 1)))
    )


def by_seed(values: Doubles, seeds: int) -> Doubles:
    """Each seed's mean over its folds."""
    return np.asarray(values.reshape(seeds, -1, *values.shape[1:]).mean(1))


def seed_agreement(attention: Doubles, seeds: int) -> float:
    """The mean rank correlation between two seeds' attention; NaN for a single seed."""
    pairs = [spearman(*pair) for pair in combinations(by_seed(attention, seeds), 2)]
    return float(np.mean(pairs)) if pairs else np.nan
