"""How a bridge standardises its signals, and how it tells a table on another scale."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from cogsig_kernels.jit import Doubles, Floats

_MAX_FACTOR = 1.8
"""Below 2, since durations in 500 Hz samples are half of those in milliseconds."""
_MAX_SHIFT = 3
"""In standard deviations."""
_STANDARD_ERRORS = 4
_LIMIT = 1e4
"""A standardised value beyond this would only saturate the network, or overflow in it."""


@dataclass(frozen=True)
class Scaling:
    """For each signal, the mean and standard deviation of its values. NaN is a missing value."""

    mean: Doubles
    spread: Doubles

    @staticmethod
    def of(values: Floats) -> "Scaling":
        known = np.isfinite(values)
        counts = np.maximum(known.sum(0), 1)
        mean = np.where(known, values, 0).sum(0, np.float64) / counts
        deviations = np.where(known, values - mean, 0)
        return Scaling(mean, np.sqrt(np.einsum("ws,ws->s", deviations, deviations) / counts))

    def apply(self, values: Floats) -> Floats:
        """Standardised. A missing value becomes the mean, and so does a constant signal."""
        factors = np.divide(1, self.spread, where=self.spread > 0, out=np.zeros_like(self.spread))
        scaled = values - self.mean.astype(np.float32)
        scaled *= factors.astype(np.float32)
        scaled[np.isnan(scaled)] = 0
        return np.asarray(scaled.clip(-_LIMIT, _LIMIT, out=scaled))

    def as_json(self) -> dict[str, list[float]]:
        return {name: values.tolist() for name, values in asdict(self).items()}

    @staticmethod
    def from_json(fields: dict[str, Sequence[float]], signals: int) -> "Scaling":
        return Scaling(*np.array([fields["mean"], fields["spread"]], float).reshape(2, signals))


def magnitudes(values: Floats) -> Floats:
    """Logarithms of the values' sizes: another unit shifts them. Zeros say nothing, so are NaN."""
    return np.log(np.abs(values), where=values != 0, out=np.full_like(values, np.nan))


def scale_mismatch(
    values: Floats, sentences: int, levels: Scaling, sizes: Scaling
) -> tuple[int, str] | None:
    """The first signal whose `values` cannot be on the training scale, and how it differs.

    `levels` describes the training values, and `sizes` their `magnitudes`. The fewer the
    values, the more they may differ; a sentence counts as one, as its words resemble each other.
    """
    logarithms = magnitudes(values)
    level, size = Scaling.of(values).mean, Scaling.of(logarithms).mean
    known, sized = np.isfinite(values).sum(0), np.isfinite(logarithms).sum(0)
    for signal in np.flatnonzero(levels.spread > 0).tolist():
        if sized[signal]:
            doubt = _STANDARD_ERRORS / np.sqrt(min(sentences, sized[signal]))
            allowed = np.log(_MAX_FACTOR) + doubt * sizes.spread[signal]
            if abs(size[signal] - sizes.mean[signal]) > allowed:
                typical, trained = np.exp([size[signal], sizes.mean[signal]])
                return signal, f"is typically {typical:.3g} here, and was {trained:.3g}"
        if known[signal]:
            doubt = 2 * _STANDARD_ERRORS / np.sqrt(min(sentences, known[signal]))
            if (
                abs(level[signal] - levels.mean[signal])
                > (_MAX_SHIFT + doubt) * levels.spread[signal]
            ):
                return signal, f"averages {level[signal]:.3g} here, and {levels.mean[signal]:.3g}"
    return None
