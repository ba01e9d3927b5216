"""`cogsig train` with the recipes that give a small network."""

import shlex
import sys

import numpy as np
import pandas as pd
import pytest
import wordfreq
from scipy import stats

from cogsig_cli.train import FEATURES, PAPER, STUDENT_AND_ENSEMBLE
from cogsig_infer import CogsigError, Predictor
from cogsig_infer.bundle import open_bundle
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.text.languages import LANGUAGES
from cogsig_infer.words import Words
from cogsig_train import train
from cogsig_train.data.splits import held_out
from cogsig_train.data.unlabelled import spliced
from cogsig_train.recipes import RECIPES, choose_recipe, options_of

QUICK = {"recipe": "lgbm", "features": ["length"], "refit": False}


def test_the_command_learns_a_users_column_and_prints_honest_scores(cogsig, made_up, tmp_path):
    table = made_up().rename(columns={"TRT": "Dwell"})
    table.loc[::9, "Dwell"] = np.nan
    table.to_csv(tmp_path / "gaze.csv", sep=";", decimal=",", index=False)
    options = ["-o", tmp_path / "model", "--measures", "dwell", "--no-refit"]
    result = cogsig("train", tmp_path / "gaze.csv", *options)
    assert result.code == 0, result.err

    predictor = Predictor(tmp_path / "model")
    assert predictor.units == {"Dwell": "unknown"}
    scored, _ = held_out(read_recorded(table, measures=["Dwell"]), seed=0)
    rows = predictor.predict(table[scored[table.sentence_id]]).dropna()
    error = (rows.Dwell - rows.Dwell_input).abs().mean()
    assert error < 15
    assert f"{error:.3f}" in result.out
    assert f"{stats.spearmanr(rows.Dwell, rows.Dwell_input)[0]:.3f}" in result.out


def test_a_seed_gives_the_same_model_on_any_threads(made_up, tmp_path):
    def files(**options):
        table = made_up(sentences=15)
        return train(
            table, output=tmp_path / "model", refit=False, device="cpu", **options
        ).manifest.files

    first = files(seed=3, threads=1)
    assert files(seed=3, threads=2) == first
    assert files(seed=4, threads=1)["model.onnx"] != first["model.onnx"]


def test_squared_loss_gives_means_and_mae_medians(made_up, tmp_path):
    table = made_up(sentences=60)
    table["TRT"] = np.random.default_rng(0).exponential(100, len(table))
    for loss, centre in {None: table.TRT.mean(), "mae": table.TRT.median()}.items():
        bundle = train(table, output=tmp_path / "m", measures=["TRT"], loss=loss, refit=False)
        assert Predictor(bundle.folder).predict(table).TRT.mean() == pytest.approx(centre, rel=0.17)


@pytest.mark.parametrize("recipe", ["fast", "distilled"])
def test_more_text_is_used_and_credited(cogsig, made_up, examples, tmp_path, recipe):
    made_up(sentences=15).to_csv(tmp_path / "gaze.csv", index=False)

    def manifest(*more):
        options = ["--recipe", recipe, "--no-refit", "--language", "en", *more]
        options += ["--language-model", "none"] if recipe == "distilled" else []
        assert cogsig("train", tmp_path / "gaze.csv", "-o", tmp_path / "m", *options).code == 0
        return open_bundle(tmp_path / "m").manifest

    plain, taught = manifest(), manifest("--text", examples / "lighthouse.txt")
    assert taught.files["model.onnx"] != plain.files["model.onnx"]
    assert taught.corpora[-1] == {"name": "lighthouse.txt"}
    assert taught.scores["measures"]["TRT"]["pearson"] > 0.8


def test_german_beats_word_length_on_its_held_out_sentences(corpus, tmp_path):
    corpus("meco-de")
    manifest = train("meco-de", output=tmp_path / "de", measures=["TRT"], refit=False).manifest
    data = read_recorded("meco-de", measures=["TRT"])
    unseen = data.take(np.flatnonzero(held_out(data, seed=0)[0]))
    by_length = stats.pearsonr(list(map(len, unseen.words.text.to_pylist())), unseen.values[:, 0])[
        0
    ]
    assert (manifest.language, manifest.measures) == ("de", {"TRT": "ms"})
    assert manifest.scores["measures"]["TRT"]["pearson"] > by_length


@pytest.mark.parametrize("language", ["de", "zh", "und"])
def test_a_tables_language_is_told_from_its_words(made_up, tmp_path, language):
    table, notes = made_up(sentences=15), []
    georgian = ["მცველი", "ყოველ", "საღამოს", "კიბეზე", "და"]
    words = georgian if language == "und" else wordfreq.top_n_list(language, 1000)
    table["word"] = np.random.default_rng(0).choice(words, len(table))
    bundle = train(table, output=tmp_path / "m", on_note=notes.append, **QUICK)
    assert bundle.manifest.language == language
    assert any(f"in {LANGUAGES[language].name}" in note for note in notes)
    summary = Predictor(bundle.folder).predict(" ".join(table.word), level="text")
    assert summary.prose_share[0] > 0.9
    assert not any("knows only" in note for note in summary.attrs["notes"])


def test_tables_share_one_language(made_up, tmp_path):
    table = made_up(sentences=15)
    table["word"] = np.random.default_rng(0).choice(wordfreq.top_n_list("de", 1000), len(table))
    with pytest.raises(CogsigError, match="reads as de, not en"):
        train([made_up(sentences=15), table], output=tmp_path / "m", language="auto")
    assert train(table, output=tmp_path / "m", language="en", **QUICK).manifest.language == "en"


def test_the_command_has_each_recipes_options_and_no_others():
    declared = STUDENT_AND_ENSEMBLE | FEATURES | PAPER
    assert set(declared) == {option for recipe in RECIPES for option in options_of(recipe)}


def test_one_name_stands_for_a_list_of_one():
    options = choose_recipe("distilled", text="more.txt", borrow="none").options
    assert (options.text, options.borrow) == (["more.txt"], ["none"])


def test_training_again_passes_over_desktop_files_and_tells_of_an_old_card(made_up, tmp_path):
    notes = []
    train(made_up(), output=tmp_path, on_note=notes.append, **QUICK)
    assert not any("README.md" in note for note in notes)
    for name in (".DS_Store", "._model.onnx", "Thumbs.db", "README.md"):
        (tmp_path / name).write_text("old")
    bundle = train(made_up(), output=tmp_path, on_note=notes.append, loss="mae", **QUICK)
    assert bundle.manifest.loss == "mae"
    assert "README.md, which describes the earlier model" in notes[-1]
    assert (tmp_path / "README.md").read_text() == "old"


def test_a_known_corpus_keeps_its_language(corpus, tmp_path):
    corpus("meco-de"), corpus("provo")
    with pytest.raises(CogsigError, match="meco-de is in de, not en"):
        train("meco-de", output=tmp_path / "m", language="en")
    with pytest.raises(CogsigError, match="fast and distilled learn several languages"):
        train(["provo", "meco-de"], output=tmp_path / "m", recipe="ensemble")
    with pytest.raises(CogsigError, match=r"No corpus in en, .* has GD"):
        train(["provo", "meco-de"], output=tmp_path / "m", measures=["TRT", "GD"])


def test_a_measure_that_only_held_out_sentences_have_is_refused(made_up, tmp_path):
    table = made_up()
    scored, _ = held_out(read_recorded(table), seed=0)
    with pytest.raises(CogsigError, match="TRT only in sentences that are held out"):
        train(table.assign(TRT=table.TRT.where(scored[table.sentence_id])), output=tmp_path / "m")


@pytest.mark.parametrize("folder", ["cmcl", "my model"])
def test_the_suggested_command_uses_the_new_model(cogsig, made_up, tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    made_up().to_csv("gaze.csv", index=False)
    result = cogsig("train", "gaze.csv", "-o", folder, "--recipe", "lgbm", "--features", "length")
    assert Predictor(shlex.split(result.err)[-1]).bundle.folder == (tmp_path / folder).resolve()


def test_a_library_that_is_missed_late_gives_the_install_line(corpus, tmp_path, monkeypatch):
    corpus("cmcl2021"), corpus("provo")
    monkeypatch.setitem(sys.modules, "sklearn.ensemble", None)  # Only merging corpora imports it.
    with pytest.raises(CogsigError, match=r"needs .*sklearn.*pip install"):
        train(["cmcl2021", "provo"], output=tmp_path / "m", **QUICK)


def test_an_output_that_cannot_be_written_is_refused_before_training(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CogsigError, match="Cannot write"):
        train("unread.csv", output=tmp_path / "file" / "model")


def test_the_cmcl_corpus_declares_its_loss_and_split(corpus):
    corpus("cmcl2021")
    data = read_recorded("cmcl2021")
    assert choose_recipe("fast", [data]).settings.loss == "mae"
    assert choose_recipe("fast").settings.loss == "squared"
    assert np.flatnonzero(held_out(data, seed=0)[0]).tolist() == list(range(600, 800))


def test_spliced_sentences_are_like_the_real_ones_with_some_extremes():
    source = Words.from_sentences([["The", *["long"] * n, "end."] for n in range(5, 25)])
    new = spliced(source, 50_000, np.random.default_rng(0))
    sentences = pd.Series(new.sentences())
    assert (sentences.str[0] == "The").mean() > 0.9
    assert (sentences.str[-1] == "end.").mean() > 0.8
    assert (new.lengths.min(), new.lengths.max() > 100) == (1, True)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.head(20), {}, "needs at least 10"),
        (lambda t: t.drop(columns=["FFD", "TRT"]), {}, "no column of numbers"),
        (lambda t: t.assign(TRT="slow"), {}, "TRT is 'slow'"),
        (lambda t: t, {"measures": ["GPT"]}, "has no column GPT"),
        (lambda t: t, {"language": "xx"}, "no language 'xx'"),
        (lambda t: t, {"recipe": "magic"}, "no recipe 'magic'"),
        (lambda t: t, {"units": "seconds"}, "Units are ms"),
        (lambda t: t, {"recipe": "ensemble", "language": "de"}, "GPT-2 reads English"),
        (lambda t: t.assign(TRT=t.TRT.where(t.index == 0)), {}, "has TRT for 1 words.*at least 30"),
        (lambda t: t, {"languge": "en"}, "no option 'languge'. Did you mean language"),
        (lambda t: t, {"measure": ["TRT"]}, "no option 'measure'. Did you mean measures"),
        (lambda t: t, {"checkpoints": "here"}, "no option 'checkpoints'. Choose from: borrow"),
        (lambda t: t.assign(fixProp=63.0), {"units": "ms"}, "fixProp.*63"),
        (lambda t: t, {"seed": 0.5}, "--seed must be from 0"),
        (lambda t: t, {"loss": "huber"}, "no loss 'huber'. Choose squared or mae"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(made_up, tmp_path, change, options, message):
    with pytest.raises(CogsigError, match=message):
        train(change(made_up()), output=tmp_path / "model", **options)
    assert not list(tmp_path.iterdir())
