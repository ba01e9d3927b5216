import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer import CogsigError
from cogsig_infer.recordings.gaze_table import GazeTable, read_recorded
from cogsig_infer.words import Words
from cogsig_train.data.loading import as_one
from cogsig_train.data.splits import grouped_folds, held_out, sentence_folds, without


def test_copies_of_a_sentence_share_a_fold():
    sentences = [["Number", str(n), "came."] for n in range(30)]
    copies = [["NUMBER", str(n), "came", "."] for n in range(30)]
    words = Words.from_sentences(sentences + copies)
    folds = sentence_folds(GazeTable("copies", words, np.empty((len(words), 0)), {}), 5, seed=1)
    assert folds[:30].tolist() == folds[30:].tolist()
    assert np.bincount(folds).tolist() == [12] * 5


@given(st.lists(st.integers(0, 40), min_size=1), st.integers(2, 7), st.integers(0, 99))
def test_groups_stay_whole_and_strata_are_spread_evenly(groups, count, seed):
    groups = np.array(groups)
    folds = grouped_folds(groups, count, seed, strata=groups % 3)
    fold_of = dict(zip(groups, folds, strict=True))
    assert [fold_of[group] for group in groups] == folds.tolist()
    for stratum in range(3):
        dealt = [fold for group, fold in fold_of.items() if group % 3 == stratum]
        assert np.ptp([dealt.count(fold) for fold in range(count)]) <= 1


def experiment(items, sentences=1, conditions="ab", item_column="item", readers=0):
    """Each sentence's first word is its item, and its second its place. Its last one differs."""
    rows = [
        (item, condition, 4 * sentence + at, word, 100 + 25 * len(word))
        for item in range(items)
        for condition in conditions
        for sentence in range(sentences)
        for at, word in enumerate([f"Item{item}", f"s{sentence}", "was", f"{condition}-like."])
    ]
    table = pd.DataFrame(rows, columns=[item_column, "condition", "word_id", "word", "TRT"])
    if readers:
        table = pd.concat([table.assign(reader=f"p{n}") for n in range(readers)])
    return read_recorded(table)


def folds_by(data, words):
    """The folds that sentences are in, by their first `words`."""
    openings = [" ".join(sentence[:words]) for sentence in data.words.sentences()]
    return pd.Series(sentence_folds(data, 5, seed=0)).groupby(openings).agg(set)


@pytest.mark.parametrize(
    "design", [{}, {"sentences": 3}, {"item_column": "sentence_id"}, {"readers": 2}]
)
def test_the_conditions_of_an_item_share_a_fold(design):
    data = experiment(20, **design)
    assert sorted(map(list, folds_by(data, 1))) == [[fold] for fold in range(5) for _ in range(4)]
    assert held_out(data, seed=0)[1] == "a fifth of the items, held out"


def test_the_versions_of_a_long_text_are_matched_sentence_by_sentence():
    folds = folds_by(experiment(1, sentences=20), 2)
    assert sorted(map(list, folds)) == [[fold] for fold in range(5) for _ in range(4)]


def test_items_stay_whole_among_several_corpora(made_up):
    pooled = as_one([experiment(20), read_recorded(made_up())], "en")
    assert folds_by(pooled, 1).filter(like="Item").map(len).tolist() == [1] * 20


def test_a_sentence_held_out_elsewhere_takes_its_other_conditions_along():
    left = without(experiment(20), [experiment(3, conditions="a")])
    assert {words[0] for words in left.words.sentences()} == {f"Item{n}" for n in range(3, 20)}


def test_one_item_is_refused():
    with pytest.raises(CogsigError, match="only versions of one item"):
        held_out(experiment(1, conditions="abcdefghijkl"), seed=0)
