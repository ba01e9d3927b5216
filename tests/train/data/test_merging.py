"""Several corpora as one."""

from dataclasses import replace

import numpy as np
import pytest

from cogsig_infer import CogsigError, Predictor
from cogsig_infer.corpora import CORPORA
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_train.data.loading import as_one, borrowed_corpora, read_corpora
from cogsig_train.data.splits import without
from cogsig_train.settings import RecipeSettings


def test_scales_are_matched_by_words_not_by_means(made_up):
    """The second corpus has longer words, slower readers, another scale and no FFD."""
    hard = made_up(1, 200).loc[lambda t: t.word.str.len() > 5].drop(columns="FFD")
    scaled = read_recorded(hard.assign(TRT=hard.TRT * 0.03 + 7))
    pooled = as_one([scaled, read_recorded(made_up(0, 200), ReadOptions(units="ms"))], "en")
    assert pooled.units == {"FFD": "ms", "TRT": "ms"}
    np.testing.assert_allclose(pooled.values[: len(hard), 1], hard.TRT, rtol=0.02)
    assert np.isnan(pooled.values[: len(hard), 0]).all()
    assert pooled.weights[: len(hard)].sum() == pytest.approx(pooled.weights.sum() / 2)


def test_what_a_screen_adds_is_taken_out(made_up):
    table = made_up(0, 300)
    screen = read_recorded(
        table.assign(TRT=table.TRT + 12 * table.word_id), ReadOptions(units="ms")
    )
    screen = replace(screen, corpus=CORPORA["cmcl2021"])
    pooled = as_one([read_recorded(made_up(1, 100), ReadOptions(units="ms")), screen], "en")
    error = pooled.values[-len(table) :, 1] - table.TRT
    assert error[table.word_id == 0].isna().all()
    assert error.abs().mean() < 5


def test_a_measure_that_runs_the_other_way_is_refused(made_up):
    other = made_up(1)
    with pytest.raises(CogsigError, match="cannot be one measure"):
        as_one([read_recorded(made_up()), read_recorded(other.assign(TRT=-other.TRT))], "en")


@pytest.mark.parametrize("seed", range(4))
def test_a_scale_is_not_guessed_from_noise(made_up, seed):
    other = made_up(1)
    noise = read_recorded(other.assign(TRT=np.random.default_rng(seed).random(len(other))))
    with pytest.raises(CogsigError, match="cannot be matched"):
        as_one([read_recorded(made_up()), noise], "en")


def test_a_large_corpus_that_holds_the_training_sentences_cannot_be_borrowed(made_up, tmp_path):
    large = made_up(0, 400)
    large.to_csv(tmp_path / "large.csv", index=False)
    with pytest.raises(CogsigError, match="shares sentences"):
        borrowed_corpora(
            read_recorded(large[large.sentence_id < 15]),
            [tmp_path / "large.csv"],
            RecipeSettings(),
        )


def test_a_sentence_held_out_of_one_corpus_leaves_the_others(made_up):
    data = read_recorded(made_up())
    kept = without(data, [data.take(np.arange(5))])
    assert kept.words.sentences() == data.words.sentences()[5:]


@pytest.mark.parametrize(
    ("names", "asked"), [(["pupil", "PUPIL"], "Pupil"), (["TRT", "trt"], "TFD")]
)
def test_a_measure_is_one_however_it_is_spelt(made_up, names, asked):
    tables = [made_up(at).rename(columns={"TRT": name}) for at, name in enumerate(names)]
    pooled = as_one(read_corpora(tables, [asked], ReadOptions()), "en")
    assert pooled.measures == names[:1]
    assert not np.isnan(pooled.values).any()


def test_the_command_takes_several_tables(cogsig, made_up, tmp_path):
    made_up(0).drop(columns="FFD").to_csv(tmp_path / "a.csv", index=False)
    made_up(1).eval("TRT = TRT * 2").to_csv(tmp_path / "b.csv", index=False)
    tables = tmp_path / "a.csv", tmp_path / "b.csv"
    result = cogsig("train", *tables, "-o", tmp_path / "m", "--units", "ms", "--no-refit")
    assert [line.split(",")[0] for line in result.out.splitlines() if "Scores" in line] == [
        "Scores on a.csv",
        "Scores on b.csv",
    ]
    rows = Predictor(tmp_path / "m").predict(made_up(2))
    assert (rows.TRT - rows.TRT_input).abs().mean() < 15
    assert (rows.FFD <= rows.TRT).all()
