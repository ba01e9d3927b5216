"""Classification scores. A study needs tens of thousands, and scikit-learn's take 5 ms each."""

import numpy as np
from numpy.typing import ArrayLike

from cogsig_kernels.jit import Doubles, Floats, Ints

METRICS = ("accuracy", "macro_f1", "auc")
AUC = METRICS.index("auc")


def score(labels: Ints, predicted: Ints, chances: Floats | Doubles) -> Doubles:
    """Accuracy, macro-F1 over the classes in `labels`, and AUC.

    AUC is each class against the rest, weighted by the class's size. It is 0.5 for any guesser,
    however the classes are balanced, and NaN where there is only one class.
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
