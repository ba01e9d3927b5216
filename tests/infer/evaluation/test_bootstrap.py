import numpy as np
import pytest
from scipy import stats

from cogsig_infer.evaluation import Estimate
from cogsig_infer.evaluation.scores import METRICS, MOST_GROUPS, Resampling

REFERENCE = {
    "mae": lambda a, b: np.abs(a - b).mean(),
    "pearson": lambda a, b: stats.pearsonr(a, b).statistic,
    "spearman": lambda a, b: stats.spearmanr(a, b).statistic,
}


def sample(random, sentences, length=10):
    """Errors that a sentence's words share, which resampling words would overlook."""
    recorded = random.normal(size=(sentences, length))
    error = 0.5 * (random.normal(size=(sentences, 1)) + random.normal(size=(sentences, length)))
    return recorded.ravel(), (recorded + error).ravel()


def draws_of(drawn, metric, recorded, predicted):
    return drawn.scores(recorded, {"model": predicted})["model"][METRICS.index(metric)]


def resampling(sentences, length=10, seed=0):
    return Resampling.of(np.arange(sentences, dtype=np.uint64), np.full(sentences, length), seed)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    ("metric", "tolerance"), [("mae", 1e-9), ("pearson", 1e-9), ("spearman", 3e-3)]
)
def test_intervals_are_those_of_scoring_each_resample_anew(metric, tolerance, tied):
    recorded, predicted = sample(np.random.default_rng(1), 100)
    if tied:
        recorded, predicted = np.exp(recorded).round(), predicted.round()
    drawn = resampling(100)
    drawn = Resampling(drawn.group_of_word, drawn.counts[:400])
    words = [np.repeat(np.arange(1000), n.astype(int)[drawn.group_of_word]) for n in drawn.counts]
    value, *resampled = (REFERENCE[metric](recorded[rows], predicted[rows]) for rows in words)
    estimate = Estimate.of(draws_of(drawn, metric, recorded, predicted))
    assert estimate.value == pytest.approx(value, abs=1e-12)
    ends = np.percentile(resampled, [2.5, 97.5])
    assert [estimate.low, estimate.high] == pytest.approx(ends, abs=tolerance)


@pytest.mark.parametrize("metric", REFERENCE)
def test_intervals_cover_the_truth_about_95_times_in_100(metric):
    rho = 1 / np.sqrt(1.5)
    truth = {"mae": 1 / np.sqrt(np.pi), "pearson": rho, "spearman": 6 / np.pi * np.arcsin(rho / 2)}
    random, drawn = np.random.default_rng(2), resampling(100)
    estimates = [Estimate.of(draws_of(drawn, metric, *sample(random, 100))) for _ in range(400)]
    covered = np.mean([e.low <= truth[metric] <= e.high for e in estimates])
    assert 0.91 <= covered <= 0.98


def test_merging_many_sentences_into_groups_keeps_the_standard_error():
    sentences = 5 * MOST_GROUPS
    recorded, predicted = sample(np.random.default_rng(3), sentences)
    errors = np.abs(recorded - predicted).reshape(sentences, -1).mean(axis=1)
    draws = draws_of(resampling(sentences), "mae", recorded, predicted)
    assert draws.std() == pytest.approx(stats.sem(errors), rel=0.08)


def test_large_values_with_a_small_spread_lose_no_precision():
    recorded, predicted = sample(np.random.default_rng(4), 20)
    drawn = resampling(20)
    far = draws_of(drawn, "pearson", recorded + 1e9, predicted + 1e9)
    assert far == pytest.approx(draws_of(drawn, "pearson", recorded, predicted), abs=1e-6)
