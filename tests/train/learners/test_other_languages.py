"""One model for every language, from corpora in a few."""

from dataclasses import replace

import numpy as np
import pytest

from cogsig_infer import Predictor
from cogsig_infer.recordings.gaze_table import GazeTable, read_recorded
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_train import train
from cogsig_train.learners import shared_network, student
from cogsig_train.learners.other_languages import language_scales

UNITS = {"nFix": "fixations", "TRT": "ms", "fixProp": "proportion"}


def two_words(language, **means):
    """A corpus whose measures have these means, and spreads half as large."""
    values = np.outer([0.5, 1.5], list(means.values()))
    words = Words.from_sentences([["a", "b"]]).in_language(language)
    return GazeTable(language, words, values, {name: UNITS[name] for name in means})


def test_a_missing_measure_follows_the_one_whose_ratio_is_steadiest():
    corpora = [
        two_words("en", nFix=1, TRT=200, fixProp=0.5),
        two_words("en", nFix=1.5, TRT=300, fixProp=0.55),
        two_words("tr", TRT=400, fixProp=0.6),
    ]
    english, turkish = language_scales(corpora, UNITS, ["en", "tr"])
    assert english == pytest.approx(np.outer([1, 0.5], [1, 200, 0.5]))
    assert turkish == pytest.approx(np.outer([1, 0.5], [2, 400, 0.6]))


def test_a_language_without_a_corpus_follows_the_trend_but_not_beyond_it():
    def by_rule(code):
        return np.exp(11 - shipped_lexicon(code).mean_zipf)

    corpora = [two_words(code, TRT=by_rule(code)) for code in ("en", "de", "fi", "tr", "nl")]
    polish, filipino = language_scales(corpora, {"TRT": "ms"}, ["pl", "fil"])[:, 0, 0]
    assert polish == pytest.approx(by_rule("pl"), rel=1e-4)
    assert filipino == pytest.approx(by_rule("nl"), rel=1e-4)


def test_corpora_in_two_languages_teach_a_third(corpus, tmp_path, monkeypatch):
    corpus("provo"), corpus("meco-de"), corpus("meco-el")
    monkeypatch.setattr(student, "_MOST_STEPS", 500)
    monkeypatch.setattr(shared_network, "_PLAN", replace(shared_network._PLAN, steps=200))
    bundle = train(["provo", "meco-de"], output=tmp_path, measures=["TRT", "nFix"], refit=False)
    assert bundle.manifest.scores["others"][0]["measures"]["TRT"]["pearson"] > 0.75

    greek = read_recorded("meco-el", measures=["TRT"])
    predicted = Predictor(tmp_path, measures="TRT").score(greek.words.sentences())[:, 0]
    lengths = list(map(len, greek.words.text.to_pylist()))
    ours, by_length = (np.corrcoef(greek.values[:, 0], x)[0, 1] for x in (predicted, lengths))
    assert ours > by_length
