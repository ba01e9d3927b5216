"""The bundled models behave as eyes do."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer import Predictor, evaluate
from cogsig_infer.corpora import CORPORA
from cogsig_infer.recordings.gaze_table import read_recorded

GAZE_MODELS = ["general", "cmcl"]
REFERENCE = Path(__file__).with_name("reference")
JUNK = (
    "https://example.org/a?b=1 |---|---| <div class='x'> for(i=0;i<n;i++){ 读书读书读书 😀 1,000.5"
)


@pytest.mark.parametrize("name", GAZE_MODELS)
def test_a_model_is_small_and_its_card_gives_its_scores(name):
    bundle = Predictor(name).bundle
    card = (bundle.folder / "README.md").read_text(encoding="utf-8")
    assert bundle.size < 2e6
    assert f"{bundle.manifest.scores['measures']['TRT']['pearson']:.3f}" in card


@pytest.mark.parametrize("name", GAZE_MODELS)
def test_a_model_gives_the_values_that_it_gave_when_it_was_built(name):
    """A change to a lexicon, a kernel or the splitting would silently spoil a trained model."""
    expected = pd.read_csv(REFERENCE / f"{name}.csv")
    texts = (REFERENCE / "texts.txt").read_text("utf-8").splitlines()
    found = Predictor(name, measures="all").predict(texts)[list(expected)]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=2e-4, atol=1e-3)


@pytest.mark.parametrize("name", GAZE_MODELS)
def test_long_and_rare_words_are_read_for_longer(name):
    words = ["a", "house", "hovel", "incomprehensibility"]
    rows = Predictor(name).predict([f"They all saw the {word} from the road." for word in words])
    assert rows[rows.word_id == 4].TRT.is_monotonic_increasing


def test_cmcl_is_as_close_to_its_corpus_as_its_dev_score_promises(corpus):
    corpus("cmcl2021")
    data, predictor = read_recorded("cmcl2021").take(np.arange(600, 800)), Predictor("cmcl")
    promised = np.mean([s["mae"] for s in predictor.bundle.manifest.scores["measures"].values()])
    # It has since learnt from these sentences too, which helps a little.
    assert promised - 0.25 < np.abs(predictor.score(data.words) - data.values).mean() < promised


def test_general_beats_word_length_on_a_corpus_that_it_never_trained_on(corpus):
    corpus("meco-l2")
    data = read_recorded("meco-l2", measures=["FFD", "TRT", "fixProp"])
    predicted = Predictor(measures=data.measures).score(data.words)
    lengths = list(map(len, data.words.text.to_pylist()))
    for recorded, ours in zip(data.values.T, predicted.T, strict=True):
        assert np.corrcoef(recorded, ours)[0, 1] > np.corrcoef(recorded, lengths)[0, 1]


@pytest.fixture(scope="module", params=["en", "tr", "zh", "und"])
def every_measure(request):
    return Predictor(language=request.param, measures="all")


@given(st.lists(st.text() | st.sampled_from(["the", "keeper.", *JUNK.split()]), min_size=1))
def test_general_is_coherent_for_anything(every_measure, words):
    count, first, go_past, total, share, gaze = every_measure.score([words]).T
    assert ((first >= 0) & (first <= gaze) & (gaze <= go_past) & (gaze <= total)).all()
    assert ((share >= 0) & (share <= 1) & (share <= count) & (total < 3000)).all()


def test_gaze_duration_is_given_only_on_request(predictor):
    assert predictor.measures == ["nFix", "FFD", "GPT", "TRT", "fixProp"]
    assert list(Predictor(measures=["GD", "FFD"]).predict("Go."))[-2:] == ["GD", "FFD"]


def test_a_lone_mark_is_mostly_skipped(predictor):
    rows = predictor.predict("Elle est partie tôt – du moins nous le pensions .")
    assert (rows[rows.word.isin(["–", "."])].fixProp < 0.4).all()


def test_general_reads_a_word_alike_in_sentences_of_any_length(predictor):
    rows = predictor.predict(["Stop.", "and the keeper climbed on " * 40, JUNK])
    alone, long, junk = (text for _, text in rows.groupby("text_id"))
    assert 100 < alone.TRT.item() < 450
    assert np.ptp(long[long.word == "keeper"].TRT.iloc[1:-1]) < 20  # Away from both ends.
    assert 150 < long.TRT.mean() < 300
    assert junk.TRT.between(20, 1300).all()


@pytest.mark.parametrize("name", [name for name in CORPORA if CORPORA[name].layout == "meco"])
def test_generals_times_follow_each_language_and_add_up(corpus, name):
    corpus(name)
    meco = read_recorded(name, measures=["TRT"])
    recorded, predicted = meco.values[:, 0], Predictor(measures="TRT").score(meco.words)[:, 0]
    lengths = list(map(len, meco.words.text.to_pylist()))
    assert predicted.sum() == pytest.approx(recorded.sum(), rel=0.05)
    assert np.corrcoef(recorded, predicted)[0, 1] > np.corrcoef(recorded, lengths)[0, 1] + 0.02


def test_what_a_teacher_borrowed_counts_as_seen(corpus):
    corpus("provo")
    evaluation = evaluate("provo", "cmcl", measures=["TRT"])
    assert evaluation.unseen is None
    assert evaluation.trained_on == {"cmcl": 134}
