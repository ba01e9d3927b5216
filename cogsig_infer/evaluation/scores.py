"""An evaluation's scores: each system beside two baselines, with intervals over sentences.

The intervals come from a bootstrap. Each metric is a function of a few sums over words, so a
resample is a weighted sum of the groups' sums, and all resamples together are one matrix product.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from cogsig_infer.evaluation.systems import System
from cogsig_infer.features.spelling import spell
from cogsig_infer.measures import CMCL, CMCL_MEASURES
from cogsig_infer.metrics import Numbers, ranks
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.languages import UNLISTED
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_kernels.jit import Doubles, Flags, Hashes, Ints
from cogsig_kernels.spelling import LENGTH

WORD_LENGTH, MEAN = "word length", "mean"
"""The names of the two baselines."""
ALL_MEASURES = "all"
"""Stands for a measure where MAE is averaged over the five, as in the CMCL shared task."""
CONFIDENCE = 0.95

METRICS = ("mae", "pearson", "spearman")
RESAMPLES = 2000
"""How many times the sentences are drawn again, with replacement, for an interval."""
FEWEST_GROUPS = 10
"""With fewer different sentences, a bootstrap interval is far too narrow, so none is given."""
MOST_GROUPS = 2000
"""Each resample counts how often it draws each group. To bound that table, more sentences than this
are dealt at random into this many groups, which leaves an interval's expected width as it is."""

Draws = dict[str, Doubles]
"""By system: `METRICS` × draws, NaN where a score is undefined."""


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


@dataclass(frozen=True)
class Resampling:
    group_of_word: Ints
    counts: Doubles
    """Draws × groups: how often each group is drawn. The first draw is the data as it is."""

    @staticmethod
    def of(wordings: Hashes, lengths: Ints, seed: int) -> "Resampling":
        """For sentences of these wordings and lengths. Copies of one are drawn together."""
        random = np.random.default_rng(seed)
        distinct, wording = np.unique(wordings, return_inverse=True)
        groups = min(len(distinct), MOST_GROUPS)
        group = (random.permutation(len(distinct)) % groups)[wording]
        counts = np.ones((1 + RESAMPLES, groups))
        for draw in counts[1:]:
            draw[:] = np.bincount(random.integers(groups, size=groups), minlength=groups)
        return Resampling(np.repeat(group, lengths), counts)

    def only(self, words: Flags) -> "Resampling":
        """The same draws, over some of the words."""
        groups = self.group_of_word[words]
        enough = np.count_nonzero(np.bincount(groups)) >= FEWEST_GROUPS
        return Resampling(groups, self.counts if enough else self.counts[:1])

    def scores(self, recorded: Doubles, rivals: Mapping[str, Doubles]) -> dict[str, Doubles]:
        """For each of the `rivals`' predictions, `METRICS` × draws."""
        # Words are ranked once: ranking each resample anew barely moves an interval's ends.
        recorded_ranks = ranks(recorded)
        return {
            name: np.array(
                [
                    self._means(np.abs(recorded - predicted))[0],
                    self._pearson(recorded, predicted),
                    self._pearson(recorded_ranks, ranks(predicted)),
                ]
            )
            for name, predicted in rivals.items()
        }

    def _means(self, *columns: Numbers) -> Doubles:
        """Columns × draws: each column's mean over the words drawn."""
        groups = self.counts.shape[1]
        sums = np.array(
            [np.bincount(self.group_of_word, w, groups) for w in (None, *columns)], float
        )
        drawn = sums @ self.counts.T
        return np.asarray(drawn[1:] / np.where(drawn[0], drawn[0], np.nan))

    def _pearson(self, recorded: Numbers, predicted: Numbers) -> Doubles:
        """NaN where either side is constant."""
        if not np.ptp(recorded) or not np.ptp(predicted):
            return np.full(len(self.counts), np.nan)
        a, b = _standardised(recorded), _standardised(predicted)
        mean_a, mean_b, aa, bb, ab = self._means(a, b, a * a, b * b, a * b)
        spread = (aa - mean_a**2) * (bb - mean_b**2)
        # A resample may draw only equal values, whose variance is then mere rounding error.
        spread[spread < 1e-12] = np.nan
        return np.asarray(np.clip((ab - mean_a * mean_b) / np.sqrt(spread), -1, 1))


def _standardised(values: Numbers) -> Doubles:
    return np.asarray((values - values.mean()) / values.std())


def score_part(
    gold: GazeTable, systems: Sequence[System], wordings: Hashes, sentences: Flags, seed: int
) -> Part | None:
    """Score the flagged `sentences`; None if there are none. `wordings` has each one's hash."""
    if not sentences.any():
        return None
    rows = np.flatnonzero(np.repeat(sentences, gold.words.lengths))
    resampling = Resampling.of(wordings[sentences], gold.words.lengths[sentences], seed)
    spelt = spell(gold.words.text, shipped_lexicon(UNLISTED))
    lengths = spelt.values[spelt.of_word, LENGTH].astype(float)
    draws: dict[str, Draws] = {}
    measures = {}
    for measure, recorded in zip(gold.measures, gold.values.T, strict=True):
        known = ~np.isnan(recorded[rows])
        predicting = [system for system in systems if measure in system.values]
        if not known.any() or not predicting:
            continue
        scored, drawn = rows[known], resampling.only(known)
        rivals = {system.name: system.values[measure][scored] for system in predicting}
        rivals |= _baselines(recorded[scored], lengths[scored])
        draws[measure] = drawn.scores(recorded[scored], rivals)
        for system in predicting:
            if measure not in system.comparable:
                draws[measure][system.name][METRICS.index("mae")] = np.nan
        measures[measure] = _measure_scores(gold.units[measure], len(scored), draws[measure])
    if all(measure in draws and gold.units[measure] == CMCL for measure in CMCL_MEASURES):
        measures[ALL_MEASURES] = _measure_scores(CMCL, len(rows), _mean_mae(draws))
    return Part(int(sentences.sum()), len(rows), measures)


def _baselines(recorded: Doubles, lengths: Doubles) -> dict[str, Doubles]:
    """Predictions from word length alone, and the mean.

    Both are fitted to the very words that they are scored on, which can only favour them.
    """
    centred = lengths - lengths.mean()
    slope = centred @ recorded / (centred @ centred) if centred.any() else 0.0
    mean = np.full(len(recorded), recorded.mean())
    return {WORD_LENGTH: mean + slope * centred, MEAN: mean}


def _mean_mae(draws: dict[str, Draws]) -> Draws:
    """The CMCL shared task's metric: MAE averaged over five measures. Correlations are NaN."""
    five = [draws[measure] for measure in CMCL_MEASURES]
    count = min(one[MEAN].shape[1] for one in five)
    only_mae = np.array([[1], [np.nan], [np.nan]])
    return {
        name: np.mean([one[name][:, :count] for one in five], axis=0) * only_mae
        for name in five[0]
        if all(name in one for one in five)
    }


def _measure_scores(unit: str, words: int, draws: Draws) -> MeasureScores:
    pairs = combinations((name for name in draws if name != MEAN), 2)
    differences = [Difference(a, b, _scores(draws[a] - draws[b])) for a, b in pairs]
    return MeasureScores(unit, words, {name: _scores(draws[name]) for name in draws}, differences)


def _scores(draws: Doubles) -> Scores:
    return dict(zip(METRICS, map(Estimate.of, draws), strict=True))
