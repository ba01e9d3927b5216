"""MAE and correlations, on the data and on each bootstrap resample of its sentences.

Each metric is a function of a few sums over words, so a resample is a weighted sum of the
groups' sums, and all resamples together are one matrix product.
"""

from dataclasses import dataclass

import numpy as np

from cogsig_infer.metrics import ranks
from cogsig_kernels.jit import Doubles, Flags, Hashes, Ints

RESAMPLES = 2000
FEWEST_GROUPS = 10
"""With fewer different sentences, a bootstrap interval is far too narrow, so none is given."""
MOST_GROUPS = 2000
"""More wordings are dealt at random into this many groups, which have the same total variance."""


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

    def means(self, *columns: Doubles) -> Doubles:
        """Columns × draws: each column's mean over the words drawn."""
        groups = self.counts.shape[1]
        weights = (None, *columns)
        sums = np.array([np.bincount(self.group_of_word, w, groups) for w in weights], float)
        drawn = sums @ self.counts.T
        return np.asarray(drawn[1:] / np.where(drawn[0], drawn[0], np.nan))

    def mae(self, recorded: Doubles, predicted: Doubles) -> Doubles:
        return np.asarray(self.means(np.abs(recorded - predicted))[0])

    def pearson(self, recorded: Doubles, predicted: Doubles) -> Doubles:
        """NaN where either side is constant."""
        if not np.ptp(recorded) or not np.ptp(predicted):
            return np.full(len(self.counts), np.nan)
        a, b = _standardised(recorded), _standardised(predicted)
        mean_a, mean_b, aa, bb, ab = self.means(a, b, a * a, b * b, a * b)
        spread = (aa - mean_a**2) * (bb - mean_b**2)
        spread[spread < 1e-12] = np.nan
        return np.asarray(np.clip((ab - mean_a * mean_b) / np.sqrt(spread), -1, 1))

    def spearman(self, recorded: Doubles, predicted: Doubles) -> Doubles:
        """Ranking each resample anew would take minutes, so its effect is added to first order."""
        a, b = ranks(recorded), ranks(predicted)
        with_fixed_ranks = self.pearson(a, b)
        if np.isnan(rho := with_fixed_ranks[0]):
            return with_fixed_ranks
        effect = np.add(_effect_of_a_copy(a, b, rho), _effect_of_a_copy(b, a, rho))
        shift = self.means(effect)[0]
        return np.asarray(np.clip(with_fixed_ranks + shift - shift[0], -1, 1))


def _standardised(values: Doubles) -> Doubles:
    return np.asarray((values - values.mean()) / values.std())


def _effect_of_a_copy(own: Doubles, other: Doubles, rho: float) -> Doubles:
    """How one more copy of each word moves n × rho, by raising the `own` ranks above it."""
    per_rank = (_standardised(other) - rho * _standardised(own)) / own.std()
    place = own.astype(np.int64)  # Ties share a place, and count as half above each other.
    at_place = np.bincount(place, per_rank)
    return np.asarray((at_place / 2 - np.cumsum(at_place))[place])
