"""MAE and correlations, on the data and on each bootstrap resample of its sentences.

Each metric is a function of a few sums over words, so a resample is a weighted sum of the
groups' sums, and all resamples together are one matrix product.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cogsig_infer.metrics import Numbers, ranks
from cogsig_kernels.jit import Doubles, Flags, Hashes, Ints

METRICS = ("mae", "pearson", "spearman")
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
        spread[spread < 1e-12] = np.nan
        return np.asarray(np.clip((ab - mean_a * mean_b) / np.sqrt(spread), -1, 1))


def _standardised(values: Numbers) -> Doubles:
    return np.asarray((values - values.mean()) / values.std())
