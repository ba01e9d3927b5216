"""One measure's values for every word, in real units, and the shades that stand for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from cogsig_infer.measures import (
    FIXATIONS,
    MEASURES,
    MILLISECONDS,
    NATURAL_UNITS,
    PROPORTION,
    UNKNOWN,
    natural_factor,
)
from cogsig_kernels.jit import Doubles, Ints

SHADES = 9
"""From 0, the lightest. One more, `SHADES` itself, marks a word without a value."""
_ROUND_STEPS = (1, 1.5, 2, 2.5, 4, 5, 7.5)
"""A scale's step is one of these times a power of ten, so that its legend has round numbers."""
_TYPICAL = (0.02, 0.98)
"""The quantiles that a scale spans, so that one URL does not wash out the rest."""
_DIFFERENCE_EDGES = (-8, -4, -2, -1, 1, 2, 4, 8)
"""Where the shades of a difference change, in steps from zero. They double, so that both everyday
errors and the worst have shades of their own."""


@dataclass(frozen=True)
class Scale:
    unit: str
    edges: list[float]
    """Round numbers, at each of which the next shade begins."""
    digits: int
    """The decimals that a value is shown with."""

    @staticmethod
    def of(values: Doubles, unit: str) -> "Scale":
        """The finest round step with which the shades cover the typical `values`."""
        low, high = np.nanquantile(values, _TYPICAL).tolist()
        # Values that are all alike still need a scale of some width.
        span = max(high - low, abs(high) / 100) or 1.0
        step = next(s for s in _round_numbers(span) if span / s < SHADES - 1)
        first = int(low // step) + 1
        edges = [step * at for at in range(first, max(int(np.ceil(high / step)), first + 1))]
        digits = max(1 - int(np.floor(np.log10(step))), 0)
        return Scale(unit, edges, min(digits, 1) if unit == MILLISECONDS else digits)

    def around_zero(self, differences: Doubles) -> "Scale":
        """A scale for differences between values on this one. The middle shade means none."""
        large = max(float(np.nanquantile(np.abs(differences), 0.99)), 10.0 ** (1 - self.digits))
        step = next(s for s in _round_numbers(large) if large / s < 1.5 * _DIFFERENCE_EDGES[-1])
        return Scale(self.unit, [step * edge for edge in _DIFFERENCE_EDGES], self.digits)

    @property
    def shades(self) -> Ints:
        """The shade below the first edge, and that above each."""
        return np.linspace(0, SHADES - 1, len(self.edges) + 1).round().astype(np.int64)

    @property
    def labels(self) -> list[str]:
        return [f"{edge:.6g}" for edge in self.edges]

    @property
    def suffix(self) -> str:
        """What follows a value. The title of a count or a share already says what it is."""
        return "" if self.unit in (UNKNOWN, PROPORTION, FIXATIONS) else f" {self.unit}"

    def written(self, value: float) -> str:
        return f"{value:,.{self.digits}f}{self.suffix}"

    @property
    def unit_name(self) -> str:
        return "units unknown" if self.unit == UNKNOWN else self.unit


@dataclass(frozen=True)
class Side:
    """Predicted or recorded values, or their differences; NaN where a word has none."""

    values: Doubles
    scale: Scale

    @property
    def shades(self) -> Ints:
        shades = self.scale.shades[np.searchsorted(self.scale.edges, self.values, "right")]
        return np.where(np.isnan(self.values), SHADES, shades)


@dataclass(frozen=True)
class Layer:
    """All that is painted for one measure."""

    measure: str
    predicted: Side
    recorded: Side | None = None

    @property
    def title(self) -> str:
        return MEASURES[self.measure].title if self.measure in MEASURES else self.measure

    @cached_property
    def difference(self) -> Side | None:
        """Predicted minus recorded, where the two are on one scale."""
        if self.recorded is None or self.recorded.scale is not self.predicted.scale:
            return None
        values = self.predicted.values - self.recorded.values
        return Side(values, self.predicted.scale.around_zero(values))

    @property
    def why_no_difference(self) -> str:
        if self.recorded is None:
            return f"There are no recordings of {self.measure}."
        return f"Predicted and recorded {self.measure} are not in one known unit: see --units."

    @property
    def legends(self) -> list[tuple[str, Scale]]:
        """Each scale, and whose it is if the two sides cannot share one."""
        if self.recorded is None or self.recorded.scale is self.predicted.scale:
            return [("", self.predicted.scale)]
        return [("predicted", self.predicted.scale), ("recorded", self.recorded.scale)]


def side(measure: str, values: Doubles, unit: str) -> Side:
    values, unit = _natural(measure, values, unit)
    return Side(values, Scale.of(values, unit))


def on_one_scale(measure: str, predicted: Doubles, recorded: Doubles, unit: str) -> Layer:
    both = side(measure, np.concatenate([predicted, recorded]), unit)
    return Layer(measure, *(Side(half, both.scale) for half in np.split(both.values, 2)))


def _round_numbers(size: float) -> Iterator[float]:
    """Rising, from far below `size`."""
    return (s * 10.0**p for p in count(int(np.log10(size)) - 3) for s in _ROUND_STEPS)


def _natural(measure: str, values: Doubles, unit: str) -> tuple[Doubles, str]:
    factor = natural_factor(measure, unit)
    return (values * factor, NATURAL_UNITS.get(measure, unit)) if factor else (values, unit)
