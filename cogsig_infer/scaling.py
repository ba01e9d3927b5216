"""How a bridge standardises its signals, and how it tells a table on another scale."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from cogsig_kernels.jit import Doubles, Floats, Ints
from cogsig_kernels.standardise import standardised_rows

_MAX_FACTOR = 1.8
"""Below 2, since durations in 500 Hz samples are half of those in milliseconds."""
_MAX_SHIFT = 3
"""In standard deviations."""
_STANDARD_ERRORS = 5
_ENOUGH_WORDS = 2000


@dataclass(frozen=True)
class Scaling:
    """For each signal, the mean and standard deviation of its values. NaN is a missing value."""

    mean: Doubles
    spread: Doubles

    @staticmethod
    def of(values: Floats) -> "Scaling":
        counts, mean = _known_means(values)
        deviations = np.where(np.isfinite(values), values - mean, 0)
        squares = np.einsum("ws,ws->s", deviations, deviations)
        return Scaling(mean, np.sqrt(squares / np.maximum(counts, 1)))

    def apply(self, values: Floats, rows: Ints | None = None) -> Floats:
        """Standardised, and only those `rows` if they are given; row -1 is padding.

        A missing value becomes the mean, which is zero, and so does a constant signal.
        """
        rows = np.arange(len(values)) if rows is None else rows
        result = standardised_rows(np.ascontiguousarray(values), rows.ravel(), *self._terms)
        return result.reshape(*rows.shape, len(self.mean))

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        factors = np.divide(1, self.spread, where=self.spread > 0, out=np.zeros_like(self.spread))
        return self.mean.astype(np.float32), factors.astype(np.float32)

    def as_json(self) -> dict[str, list[float]]:
        return {name: values.tolist() for name, values in asdict(self).items()}

    @staticmethod
    def from_json(fields: dict[str, Sequence[float]], signals: int) -> "Scaling":
        return Scaling(*np.array([fields["mean"], fields["spread"]], float).reshape(2, signals))


def magnitudes(values: Floats) -> Floats:
    """Logarithms of the values' sizes: another unit shifts them. Zeros say nothing, so are NaN."""
    return np.log(np.abs(values), where=values != 0, out=np.full_like(values, np.nan))


def scale_mismatches(
    values: Floats, sentences: int, levels: Scaling, sizes: Scaling
) -> dict[int, str]:
    """The signals whose `values` cannot be on the training scale, and how each differs.

    `levels` describes the training values, and `sizes` their `magnitudes`. The fewer the
    values, the more they may differ; a sentence counts as one, as its words resemble each other.
    """
    values = values[:: len(values) // _ENOUGH_WORDS + 1]

    def beyond(sample: Floats, trained: Scaling, limit: Doubles | float) -> dict[int, float]:
        counts, means = _known_means(sample)
        doubt = _STANDARD_ERRORS * trained.spread / np.sqrt(counts.clip(1, max(sentences, 1)))
        far = (np.abs(means - trained.mean) > limit + doubt) & (counts > 0) & (levels.spread > 0)
        return {signal: means[signal] for signal in np.flatnonzero(far).tolist()}

    return {
        signal: f"averages {mean:.3g} here, and {levels.mean[signal]:.3g}"
        for signal, mean in beyond(values, levels, _MAX_SHIFT * levels.spread).items()
    } | {
        signal: f"is typically {np.exp(size):.3g} here, and was {np.exp(sizes.mean[signal]):.3g}"
        for signal, size in beyond(magnitudes(values), sizes, np.log(_MAX_FACTOR)).items()
    }


def _known_means(values: Floats) -> tuple[Ints, Doubles]:
    known = np.isfinite(values)
    counts = known.sum(0)
    return counts, np.where(known, values, 0).sum(0, np.float64) / np.maximum(counts, 1)
