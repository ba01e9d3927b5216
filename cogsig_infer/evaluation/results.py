"""What an evaluation returns."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from cogsig_kernels.jit import Doubles

WORD_LENGTH, MEAN = "word length", "mean"
"""The names of the two baselines."""
ALL_MEASURES = "all"
"""Stands for a measure where MAE is averaged over the five, as in the CMCL shared task."""
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A score and its 95% interval, which is None where there are too few sentences."""

    value: float
    low: float | None = None
    high: float | None = None

    @staticmethod
    def of(draws: Doubles) -> "Estimate | None":
        """From the score on the data, followed by those on its resamples. None if undefined."""
        if np.isnan(draws[0]):
            return None
        resampled = draws[1:][~np.isnan(draws[1:])]
        if not len(resampled):
            return Estimate(float(draws[0]))
        tail = (1 - CONFIDENCE) / 2
        return Estimate(float(draws[0]), *np.quantile(resampled, [tail, 1 - tail]).tolist())


Scores = dict[str, Estimate | None]
"""By metric: `mae`, `pearson` and `spearman`."""


@dataclass(frozen=True)
class Difference:
    """`first` minus `second`, on the same resamples."""

    first: str
    second: str
    scores: Scores


@dataclass(frozen=True)
class MeasureScores:
    unit: str
    """The recordings' unit, and so that of MAE."""
    words: int
    """How many have a recording of this measure."""
    scores: dict[str, Scores]
    """By model or baseline."""
    differences: list[Difference]


@dataclass(frozen=True)
class Part:
    sentences: int
    words: int
    measures: dict[str, MeasureScores]


@dataclass(frozen=True)
class Evaluation:
    gold: str
    unseen: Part | None
    """The sentences that none of the models trained on, if there are any."""
    seen: Part | None
    """The others, if there are any. Their scores flatter a model that trained on them."""
    trained_on: dict[str, int | None]
    """How many of the sentences each model trained on; None where nothing tells."""
    reliability: dict[str, float]
    """The readers' split-half reliability, by measure, where the recordings tell it."""
    notes: list[str] = field(default_factory=list)
    """What a reader of the scores should know."""

    def to_dict(self) -> dict[str, Any]:
        """What `cogsig evaluate --json` prints."""
        return asdict(self)
