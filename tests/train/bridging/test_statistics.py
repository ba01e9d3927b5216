import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from cogsig_train.bridging.conclusions import judge
from cogsig_train.bridging.effects import Effect, Effects
from cogsig_train.bridging.folds import cross_validation, tertile_cuts, whole
from cogsig_train.bridging.labels.examples import OWN_COLUMN, Examples
from cogsig_train.bridging.results import Result
from cogsig_train.bridging.statistics import estimate, holm, score, seed_agreement, unevenness
from cogsig_train.bridging.trainer import Trial

WOBBLE = np.tile([-1.0, 0, 1], 5)


def examples_of(values, groups, classes=()):
    count = len(values)
    rows, lengths = np.arange(count), np.ones(count, int)
    return Examples(
        "x", "", rows, lengths, np.array(groups), np.array(values, float), classes, False
    )


def result_of(gain, noise=0.02, attention=(0.5, 0.3, 0.2), **changes):
    control = np.full((15, 3), 0.5)
    own = control + (gain + noise * WOBBLE)[:, None]
    weights = attention + np.outer(WOBBLE, [0.02, -0.02, 0])
    scores = {"network": own, "shuffled": control, "length_frequency": own}
    both = {"network": weights, "no_encoder": weights}
    result = Result(
        "T", "", "", "eye", list("abc"), [], 500, {"x": 250, "y": 250}, 3, scores, both, {}
    )
    return replace(result, **changes)


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_scikit_learns(seed):
    random = np.random.default_rng(seed)
    labels = random.choice(3, 200, p=[0.6, 0.3, 0.1])
    chances = random.multinomial(6, [1 / 3] * 3, 200) / 6  # With ties.
    predicted = chances.argmax(1)
    assert score(labels, predicted, chances) == pytest.approx(
        [
            metrics.accuracy_score(labels, predicted),
            metrics.f1_score(labels, predicted, average="macro"),
            metrics.roc_auc_score(labels, chances, multi_class="ovr", average="weighted"),
        ]
    )


@given(st.lists(st.integers(0, 7), min_size=3, max_size=40).filter(lambda v: len(set(v)) > 2))
def test_tertiles_are_the_evenest_cuts_that_keep_ties_together(values):
    def unevenness(cuts):
        return (np.bincount(np.searchsorted(cuts, values)) ** 2).sum()

    best = min(map(unevenness, itertools.combinations(sorted(set(values))[:-1], 2)))
    assert unevenness(tertile_cuts(np.array(values, float))) == best


def test_folds_keep_wordings_together_and_spread_a_rare_class():
    groups = np.arange(100) // 2
    splits = cross_validation(whole(examples_of(groups < 5, groups, ["no", "yes"]), (0,)))
    assert (sum(split.test for split in splits) == 1).all()
    for split in splits:
        assert not set(groups[split.train]) & set(groups[split.test])
        assert split.labels(split.test).sum() == 2


def test_cuts_and_scaling_never_see_the_test_fold():
    values = np.arange(50.0)
    split = cross_validation(whole(examples_of(values, range(50)), (0,)))[0]
    spoilt = np.where(split.test, 1e6, values)
    other = replace(split, examples=examples_of(spoilt, range(50)))
    assert other.cuts.tolist() == split.cuts.tolist()
    assert Trial(other, spoilt[:, None]).scaling.mean == pytest.approx(values[split.train].mean())


def test_the_t_test_is_corrected_for_shared_training_data():
    values = np.random.default_rng(0).normal(0.02, 0.03, 15)
    t = stats.ttest_1samp(values, 0).statistic / np.sqrt(1 + 15 / 4)
    found = estimate(np.append(values, np.nan))
    assert found.p == pytest.approx(stats.t.sf(t, 14))
    assert (found.low, found.high) == pytest.approx(
        stats.t.interval(0.95, 14, values.mean(), values.mean() / t)
    )
    assert estimate(np.zeros(15)).p == 1


def test_unevenness_tells_blocks_from_a_shuffle():
    labels, places = np.arange(600) // 300, np.arange(600) / 600
    assert unevenness(labels, places) > 0.95
    assert unevenness(np.random.default_rng(0).permutation(labels), places) < 0.15


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_seed_agreement_is_spearmans_between_seed_means():
    seeds = np.array([[1, 2, 3, 4], [1, 2, 4, 3.0]])
    assert seed_agreement(np.repeat(seeds, 5, 0), 2) == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("result", "verdict", "words"),
    [
        (result_of(0.2), "finding", "a draws the most attention"),
        (result_of(0.2), "finding", "is not shown to beat word length and frequency"),
        (result_of(0.2, attention=(0.405, 0.395, 0.2)), "finding", "No signal clearly draws"),
        (
            result_of(0.2, attention=(0.4, 0.4, 0.2), duplicates=[["a", "b"]]),
            "finding",
            "a = b draws",
        ),
        (result_of(0.2, attention=(0.3, 0.3, 0.4), duplicates=[["a", "b"]]), "finding", "c draws"),
        (result_of(0.2, unevenness=0.6), "unadjusted only", "unevenly spread"),
        (result_of(0.2, task="BShift"), "unadjusted only", "beats shuffled"),
        (result_of(0.2, task="BShift", meaning=OWN_COLUMN), "finding", "beats shuffled"),
        (result_of(0.2, seeds=1), "finding", "One seed cannot show"),
        (result_of(0.0), "no evidence", "its attention means nothing"),
        (result_of(0.005, noise=0.001), "no evidence", "means nothing"),
        (result_of(0.03, noise=0.15), "too few to tell", "may be −0.12 to +0.18"),
        (result_of(0.3, sentences=30), "too few to tell", "There are 30 sentences"),
        (result_of(0.3, classes={"x": 496, "y": 4}), "too few to tell", "has 4 examples"),
    ],
)
def test_verdicts_without_effects_as_in_format_1(result, verdict, words):
    (finding,) = judge([result])
    assert finding.verdict == verdict
    assert words in " ".join(finding.sentences())


def effects_of(*partials, p=1e-6, p_behind=0.001):
    """Signals a, b and c, of which a seems the strongest, but only by following length."""
    signals = [
        Effect(name, "", r, left, left - 0.05, left + 0.05, p if left else 1, p_behind, [left, r])
        for name, r, left in zip("abc", (0.4, 0.1, 0), partials, strict=True)
    ]
    return Effects(signals, ["length", "place"], [], 0)


@pytest.mark.parametrize(
    ("gain", "effects", "verdicts", "leader", "words"),
    [
        (0.2, effects_of(0.3, 0, 0), ("finding", "finding"), "a", "a leads (partial r +0.30"),
        (0.2, effects_of(0, 0, 0), ("unadjusted only",) * 2, None, "explained by length: it"),
        (0.2, effects_of(0, -0.2, 0), ("finding", "unadjusted only"), "b", "+0.40 to +0.00"),
        (0.0, effects_of(0, -0.2, 0), ("finding", "no evidence"), "b", "means nothing"),
        (0.0, effects_of(0.3, 0, 0, p=0.5), ("too few to tell", "no evidence"), None, "+0.35"),
        (0.2, effects_of(0.05, 0, 0), ("unadjusted only",) * 2, None, "no signal is shown"),
        (0.2, effects_of(0.3, 0, 0, p=0.02), ("unadjusted only",) * 2, None, "not shown to lead"),
        (
            0.2,
            effects_of(0.3, 0.28, 0, p_behind=0.3),
            ("finding", "unadjusted only"),
            None,
            "a (+0.30) and b (+0.28), but no signal clearly leads",
        ),
    ],
)
def test_a_signal_leads_only_once_adjusted(gain, effects, verdicts, leader, words):
    (finding,) = judge([result_of(gain)], [effects])
    assert (finding.verdict, finding.attention_verdict) == verdicts
    assert finding.leader == leader
    assert words in " ".join(finding.sentences())


def test_a_borderline_finding_does_not_survive_many_tasks():
    borderline = result_of(0.022)
    assert judge([borderline])[0].verdict == "finding"
    assert judge([borderline, *[result_of(0.0)] * 11])[0].verdict == "no evidence"
