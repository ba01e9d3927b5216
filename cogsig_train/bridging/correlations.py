"""Partial correlations by cross-fitting, with errors that allow for sentences and readers."""

from dataclasses import dataclass, field

import numpy as np

from cogsig_kernels.jit import Doubles, Flags, Floats, Ints
from cogsig_train.bridging.folds import FOLDS
from cogsig_train.bridging.labels.examples import Examples
from cogsig_train.bridging.signal_sets import ReaderValues

_FEWEST_SENTENCES = 2 * FOLDS
"""A correlation needs at least two sentences in each fold."""
_RIDGE = 1.0
"""The penalty on a regression's standardised terms: just enough to keep the fit stable where two of
them nearly repeat each other."""
_SLACK = 0.5
"""How far an expected value may lie outside the training values, as a share of their range."""
_LEAST_LEFT = 1e-3
"""If the confounds leave less than this share of a signal's or a label's variance, it is no more
than the confounds, and has no partial correlation."""


@dataclass(frozen=True)
class Influence:
    """How far each sentence, each reader, and each reading of a sentence moves an estimate."""

    sentences: Doubles
    readers: Doubles = field(default_factory=lambda: np.zeros(0))
    readings: Doubles = field(default_factory=lambda: np.zeros(0))

    def __sub__(self, other: "Influence") -> "Influence":
        return Influence(
            self.sentences - other.sentences,
            self.readers - other.readers,
            self.readings - other.readings,
        )

    def __neg__(self) -> "Influence":
        return Influence(-self.sentences, -self.readers, -self.readings)

    def error(self, least_variance: float = 0.0) -> tuple[float, int]:
        """The standard error and its degrees of freedom, after Cameron, Gelbach and Miller (2011).

        The noise of single readings is in the variance over sentences and in that over readers,
        so it is taken off once.
        """
        variance = max(float(self.sentences @ self.sentences), least_variance)
        variance += max(float(self.readers @ self.readers - self.readings @ self.readings), 0)
        counts = (len(self.sentences), int(np.count_nonzero(self.readers)))
        return variance**0.5, min(count for count in counts if count > 1) - 1


@dataclass(frozen=True)
class Correlation:
    z: float
    """Fisher's transformation of r, arctanh(r). The other fields are on its scale too."""
    influence: Influence
    least_variance: float
    """The variance of `z` if the signal and the label were independent. It is a floor, since a rare
    class or a sparse signal can make the observed variance far too small."""
    slopes: Doubles
    """For each unit, the change in `z` for a change in its signal."""

    @property
    def clearness(self) -> float:
        """How many standard errors `z` lies from zero."""
        return abs(self.z) / self.influence.error(self.least_variance)[0]


def sums(groups: Ints, values: Doubles | Floats | Flags, size: int = 0) -> Doubles:
    """The sum of `values` in each of the numbered `groups`."""
    return np.asarray(np.bincount(groups, values, size), np.float64)


def residuals(values: Doubles, terms: Doubles, folds: Ints) -> Doubles:
    """What is left of each column of `values`, by a regression fitted on the other folds."""
    left = np.empty_like(values)
    for fold in np.unique(folds):
        train, test = terms[folds != fold], terms[folds == fold]
        centre, spread = train.mean(0), train.std(0)
        # A term that is constant but for rounding is scaled to zero, and so left out.
        spread[spread < 1e-9 * np.abs(centre) + 1e-30] = np.inf
        train, test = (train - centre) / spread, (test - centre) / spread
        penalised = train.T @ train + _RIDGE * np.eye(len(centre))
        seen = values[folds != fold]
        expected = seen.mean(0) + test @ np.linalg.solve(penalised, train.T @ seen)
        # An odd unit, such as a sentence of three words, can send a regression far out.
        slack = _SLACK * np.ptp(seen, axis=0)
        expected = expected.clip(seen.min(0) - slack, seen.max(0) + slack)
        left[folds == fold] = values[folds == fold] - expected
    return np.asarray(left - left.mean(0))


def correlations(signal: Doubles, labels: Doubles, sentences: Ints) -> dict[int, float]:
    """Pearson's, by column of `labels`, for those where there is enough to correlate.

    Every argument has a row for each unit; a unit whose signal or label is NaN is left out.
    """
    known = ~np.isnan(signal + labels.sum(1))
    if len(np.unique(sentences[known])) < _FEWEST_SENTENCES or not np.ptp(signal[known]):
        return {}
    return {
        column: float(np.corrcoef(signal[known], label)[0, 1])
        for column, label in enumerate(labels[known].T)
        if np.ptp(label)
    }


def partial_correlations(
    signal: Doubles, labels: Doubles, terms: Doubles, folds: Ints, sentences: Ints
) -> dict[int, Correlation]:
    """As `correlations`, of what `terms` leave; only for the columns where something is left."""
    known = ~np.isnan(signal + labels.sum(1))
    if not np.ptp(folds[known]):
        return {}
    values = np.column_stack([signal, labels])[known]
    left = residuals(values, terms[known], folds[known])
    varies = (np.ptp(values, axis=0) > 0) & (left.var(0) > _LEAST_LEFT * values.var(0))
    everywhere = np.zeros((left.shape[1], len(signal)))
    everywhere[:, known] = left.T
    centred = terms[known] - terms[known].mean(0)
    inflation = _inflation(len(left), int(np.linalg.matrix_rank(centred.T @ centred)))
    sizes = sums(sentences, known)
    return {
        column: _correlation(everywhere[0], label, sentences, sizes, inflation)
        for column, label in enumerate(everywhere[1:])
        if varies[0] and varies[column + 1]
    }


def _correlation(
    signal: Doubles, label: Doubles, sentences: Ints, sizes: Doubles, inflation: float
) -> Correlation:
    """Of two residuals, with a jackknife that leaves out each sentence in turn."""
    size = np.linalg.norm(signal)
    x, y = signal / size, label / np.linalg.norm(label)
    xy, xx, yy = (sums(sentences, product) for product in (x * y, x * x, y * y))
    r = _bounded(xy.sum())
    without = _bounded((r - xy) / np.sqrt(np.maximum((1 - xx) * (1 - yy), 1e-12)))
    moves = np.arctanh(without).mean() - np.arctanh(without)

    # Moulton's (1986) factor, for a signal that is alike within sentences.
    x_pairs, y_pairs = ((sums(sentences, one) ** 2).sum() - 1 for one in (x, y))
    alike = x_pairs * sizes.sum() / max(sizes @ (sizes - 1), 1)
    least_variance = inflation * (1 + alike * y_pairs) / (sizes.sum() - 3)
    return Correlation(
        float(np.arctanh(r)),
        Influence(moves * np.sqrt(inflation * (1 - 1 / len(moves)))),
        float(least_variance),
        (y - r * x) / (size * (1 - r**2)),
    )


def _bounded(r: Doubles) -> Doubles:
    """Short of ±1, where Fisher's z is infinite."""
    return np.clip(r, -0.999999, 0.999999)


def _inflation(units: int, terms: int) -> float:
    """Residuals share the errors of the folds' regressions, which a jackknife does not see.

    For residuals `M e` and `A = MᵀM`, this is `units × tr(A²) / tr(A)²`, if the folds are alike.
    """
    terms = min(terms, units // FOLDS)
    first, second = (
        units - FOLDS * terms + (FOLDS - 1) * terms * (FOLDS / (FOLDS - 1)) ** power
        for power in (2, 4)
    )
    return float(units * second / first**2)


@dataclass(frozen=True)
class Readers:
    """How much a correlation over pooled signals depends on who the readers were.

    It holds single readers' values of the examples' words. A cell is one reader's part in one unit,
    and a unit is what gets one label: a sentence, or a word.
    """

    examples: Examples
    words: Ints
    """For each value, its word's place in `examples.rows`."""
    values: Floats
    cell_of_value: Ints
    unit_of_cell: Ints
    reader_of_cell: Ints
    """In rising order."""
    reading_of_cell: Ints
    """A reading is one reader's, of one sentence."""

    @staticmethod
    def of(examples: Examples, recorded: ReaderValues, sentence_of_unit: Ints) -> "Readers":
        place_of_row = np.full(max(recorded.rows.max(), examples.rows.max()) + 1, -1)
        place_of_row[examples.rows] = np.arange(len(examples.rows))
        used = (words := place_of_row[recorded.rows]) >= 0
        count = len(sentence_of_unit)
        keys = recorded.readers[used] * count + examples.unit_of_row[words[used]]
        cells, cell_of_value = np.unique(keys, return_inverse=True)
        readers, units = np.divmod(cells, count)
        readings = np.unique(readers * count + sentence_of_unit[units], return_inverse=True)[1]
        values = recorded.values[used]
        return Readers(examples, words[used], values, cell_of_value, units, readers, readings)

    @property
    def count(self) -> int:
        return len(np.unique(self.reader_of_cell))

    def influence(
        self, found: Correlation, signal: int, pooled: Doubles, terms: Doubles
    ) -> Influence:
        """`found`'s, and that of each reader's departures from the `pooled` values of a signal."""
        departures = self._departures(signal, pooled)
        slopes = found.slopes[self.unit_of_cell]
        # A reader's own level, or own response to length, is no noise of single readings.
        noise, filled = np.zeros_like(departures), np.flatnonzero(departures)
        for cells in np.split(filled, np.flatnonzero(np.diff(self.reader_of_cell[filled])) + 1):
            own = np.column_stack([np.ones(len(cells)), terms[self.unit_of_cell[cells]]])
            noise[cells] = departures[cells] - own @ np.linalg.lstsq(own, departures[cells])[0]
        return Influence(
            found.influence.sentences,
            sums(self.reader_of_cell, slopes * departures),
            sums(self.reading_of_cell, slopes * noise),
        )

    def _departures(self, signal: int, pooled: Doubles) -> Doubles:
        """For each cell, how far it moves its unit's signal, scaled as a jackknife would."""
        units, in_use = self.examples.unit_of_row, ~np.isnan(pooled[self.examples.rows])
        shares = in_use / np.maximum(sums(units, in_use), 1)[units]
        known = ~np.isnan(self.values[:, signal])
        words, values = self.words[known], self.values[known, signal]
        counts = np.bincount(words)[words]
        moves = values - sums(words, values)[words] / counts
        moves *= shares[words] / np.sqrt(np.maximum(counts * (counts - 1), 1))
        return sums(self.cell_of_value[known], moves, len(self.unit_of_cell))
