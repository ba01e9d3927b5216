import json
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from optuna.distributions import FloatDistribution, IntDistribution

from cogsig_infer import CogsigError, Predictor
from cogsig_infer.bundle import open_bundle, write_bundle
from cogsig_infer.features.surface import word_features
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.text import parses
from cogsig_train import train
from cogsig_train.choudhary.tuning import tuned
from cogsig_train.comparison import PAPER_SETS, compare_features
from cogsig_train.data.splits import held_out, validation_split
from cogsig_train.recipes import ann, choose_recipe, lgbm
from cogsig_train.settings import RecipeSettings

QUICK = {"recipe": "lgbm", "threads": 1, "refit": False}


@pytest.fixture(scope="module")
def model(table, tiny, tmp_path_factory):
    return train(table, output=tmp_path_factory.mktemp("lgbm"), encoder=tiny("bert"), **QUICK)


def test_lgbm_is_lightgbm_with_the_papers_parameters(table, tmp_path):
    frame = pd.read_csv(table, keep_default_na=False).rename(columns={"own": "TRT"})
    frame.loc[::9, "TRT"] = np.nan
    train(frame, output=tmp_path, recipe="lgbm", features="word_id,length", units="cmcl", threads=1)
    words, known = read_recorded(frame).words, frame.dropna().index
    matrix = word_features(words)[:, :2]
    reference = lightgbm.LGBMRegressor(
        reg_alpha=9.6, reg_lambda=0.6, num_leaves=80, verbosity=-1, n_jobs=1
    ).fit(matrix[known], frame.TRT[known])
    found = Predictor(tmp_path).score(words)[:, 0]
    np.testing.assert_allclose(found, reference.booster_.predict(matrix), rtol=1e-5)


@pytest.mark.parametrize("options", [{"recipe": "lgbm"}, {"recipe": "ann", "epochs": 2}])
def test_the_unit_of_a_measure_does_not_matter(table, tmp_path, options):
    frame = pd.read_csv(table, keep_default_na=False)
    frame = frame.assign(spill=frame.own / 2**20)
    scores = train(frame, output=tmp_path, features=["length"], **QUICK | options).manifest.scores
    large, small = (found["mae"] for found in scores["measures"].values())
    assert small * 2**20 == pytest.approx(large, rel=1e-3)


def test_a_bundle_of_format_1_still_gives_its_values(format_1):
    folder = format_1 / "encoder"
    expected = json.loads(folder.with_suffix(".json").read_text(encoding="utf-8"))
    found = Predictor(folder, device="cpu").score(expected["sentences"])
    np.testing.assert_allclose(found, expected["values"], rtol=1e-3, atol=1e-3)


def test_each_recipe_keeps_its_papers_loss_unless_told_otherwise(corpus):
    corpus("cmcl2021")
    data = read_recorded("cmcl2021")
    assert choose_recipe("lgbm", [data]).settings.loss == "squared"
    assert choose_recipe("cnn").settings.loss == "mae"
    assert choose_recipe("lgbm", [data], loss="mae").settings.loss == "mae"


def test_a_bundle_predicts_anywhere_without_the_training_libraries(model, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "moved")
    script = (
        "import sys\n"
        "absent = 'torch transformers lightgbm onnx spacy sklearn'\n"
        "sys.modules.update(dict.fromkeys(absent.split()))\n"
        "from cogsig_infer import Predictor\n"
        "Predictor().score([['Go.']])\n"
        "assert not {'tokenizers', 'cogsig_infer.features.transformer'} & set(sys.modules)\n"
        "print(Predictor(sys.argv[1]).score([['a', 'boats']])[:, 0].tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, folder], cwd=tmp_path)
    assert json.loads(printed) == pytest.approx([130, 250], abs=10)


def test_any_text_is_scored_whole_and_within_the_recorded_range(model, table):
    predictor, recorded = Predictor(model.folder), pd.read_csv(table)
    values = predictor.score([["the", "man"] * 5000, ["x" * 2000, "|---|", "\u200d"]])
    assert values.shape == (10_003, 2)
    assert (
        recorded.own.min() - 1e-3 <= values[:, 0].min() < values[:, 0].max() <= recorded.own.max()
    )
    assert predictor.score([]).shape == (0, 2)
    assert predictor.predict(["", "The old man."]).word.tolist() == ["The", "old", "man."]


@pytest.mark.parametrize("file", ["encoder.weights", "encoder.onnx", "encoder.tokenizer.json"])
def test_a_damaged_encoder_is_noticed(model, tmp_path, file):
    folder = shutil.copytree(model.folder, tmp_path / "model")
    (folder / file).write_bytes((folder / file).read_bytes()[::-1])
    with pytest.raises(CogsigError, match=f"{file} does not match its checksum"):
        Predictor(folder, device="cpu")


@pytest.mark.parametrize(
    ("features", "message"), [(["word", "smell"], "smell.*Upgrade"), (["word"], "input encoder")]
)
def test_features_that_do_not_fit_the_head_are_refused(model, tmp_path, features, message):
    files = {name: model.read(name) for name in model.manifest.files}
    write_bundle(tmp_path, replace(model.manifest, features=features), files)
    with pytest.raises(CogsigError, match=message):
        Predictor(tmp_path).score([["a"]])


def test_only_a_model_with_parser_features_needs_spacy(cogsig, model, tmp_path, monkeypatch):
    pytest.importorskip("en_core_web_sm")
    rows = [
        (number, word, 9.0 if word == verb else 1.0)
        for number, name in enumerate(["Ann", "Tom", "Eve", "Max", "Joe", "Sue"] * 10)
        for verb in [["sees", "likes", "finds", "wants", "takes"][number % 5]]
        for word in [name, verb, "the", "dog."]
    ]
    pd.DataFrame(rows, columns=["sentence_id", "word", "TRT"]).to_csv(
        tmp_path / "t.csv", index=False
    )
    folder = tmp_path / "model"
    trained = cogsig(
        "train", tmp_path / "t.csv", "-o", folder, "--recipe=lgbm", "--features=POS", "--threads=1"
    )
    assert "needs spaCy" in trained.err
    assert "needs spaCy" in cogsig("info", folder).out
    assert "spaCy" not in cogsig("info", model.folder).out
    values = Predictor(folder).score([["The", "girl", "bought", "a", "kite."]])[:, 0]
    assert values.argmax() == 2

    monkeypatch.setitem(sys.modules, "spacy", None)
    monkeypatch.setattr(parses, "_spacy_pipeline", parses._spacy_pipeline.__wrapped__)
    refused = cogsig("predict", "-", "--model", folder, stdin=b"Go on.")
    assert (refused.code, refused.out) == (1, "")
    assert "pip install spacy" in refused.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--encoder x", "--encoder is only for --recipe lgbm, ann, cnn"),
        ("--recipe lgbm --epochs 3", "--epochs is only for --recipe ann, cnn"),
        ("--recipe ann --filters 3", "--filters is only for --recipe cnn"),
        ("--recipe cnn --text more.txt", "--text is only for --recipe fast"),
        ("--recipe bridge --pooling max", "--pooling is only for"),
        ("--recipe cnn --context 0", "--context must be from 1 to 64"),
        ("--recipe lgbm --tune -1", "--tune must be from 0"),
        ("--recipe lgbm --features bert", "no feature 'bert'. Choose from: word_id"),
        ("--recipe lgbm --features length --encoder x", "--encoder would go unused"),
        ("--recipe lgbm --encoder ./nowhere", "There is no folder ./nowhere"),
        ("--recipe lgbm --features pos --language de", "English only"),
    ],
)
def test_options_that_would_be_ignored_or_cannot_work_are_refused(
    cogsig, table, tmp_path, options, message
):
    result = cogsig("train", table, "-o", tmp_path / "model", *options.split())
    assert result.code
    assert message in result.err
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("recipe", ["lgbm", "cnn"])
def test_cuda_that_is_absent_is_an_error(table, tmp_path, monkeypatch, recipe):
    monkeypatch.setattr("cogsig_infer.devices._has_nvidia_gpu", lambda: False)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(CogsigError, match="--device cpu"):
        train(table, output=tmp_path, recipe=recipe, features=["length"], device="cuda")


def test_lightgbm_keeps_to_one_thread_on_macos(monkeypatch):
    wide, settings = np.empty((0, 771)), RecipeSettings(threads=8)
    monkeypatch.setattr(lgbm, "sys", SimpleNamespace(platform="linux"))
    assert lgbm._threads(wide, settings) == 8
    monkeypatch.setattr(lgbm, "sys", SimpleNamespace(platform="darwin"))
    assert lgbm._threads(wide, settings) == 1


def test_a_mac_without_openmp_is_told_how_to_get_it(table, tmp_path, monkeypatch):
    def load(name):
        raise OSError("dlopen(lib_lightgbm.dylib): Library not loaded: @rpath/libomp.dylib")

    monkeypatch.setattr("cogsig_train.recipes.import_module", load)
    with pytest.raises(CogsigError, match="brew install libomp"):
        train(table, output=tmp_path)


def test_tuning_starts_from_the_defaults_and_keeps_the_best_trial(tmp_path):
    tried = []

    def error(parameters):
        tried.append(parameters)
        if len(tried) == 5:
            raise KeyboardInterrupt
        return abs(parameters["x"] - 7)

    defaults, space = (
        {"x": 0.5, "n": 3, "fixed": 1},
        {"x": FloatDistribution(0, 9), "n": IntDistribution(1, 4)},
    )
    search = (defaults, space, error, 12, "key", RecipeSettings(checkpoints=tmp_path), "TRT")
    with pytest.raises(KeyboardInterrupt):
        tuned(*search)
    best = tuned(*search)
    assert (tried[0], tried[4], len(tried)) == (defaults, tried[5], 13)
    assert best == min(tried, key=lambda parameters: abs(parameters["x"] - 7)) != defaults
    assert all(0 <= one["x"] <= 9 and one["n"] in (1, 2, 3, 4) for one in tried)


@pytest.mark.parametrize("options", [{"recipe": "lgbm"}, {"recipe": "ann", "epochs": 2}])
def test_the_reported_split_has_no_say_in_tuning(table, tmp_path, monkeypatch, options):
    monkeypatch.setattr(ann, "SIZES", (32, 32, 32, 32, 8, 1))
    # Both learn too little by default, so that tuning has something to find.
    monkeypatch.setattr(lgbm, "TREES", 5)
    monkeypatch.setitem(ann.DEFAULTS, "learning_rate", 1e-5)
    frame, data = pd.read_csv(table, keep_default_na=False), read_recorded(table)
    reported = held_out(data, 0)[0][data.words.sentence_of_word]
    spoilt = frame.assign(own=frame.own.mask(reported, -frame.own))
    options = {**QUICK, **options, "features": ["length"], "measures": ["own"], "tune": 4}
    one, other = (train(t, output=tmp_path, **options).manifest for t in (frame, spoilt))
    assert one.files == other.files
    assert one.scores != other.scores
    untuned = train(frame, output=tmp_path, **{**options, "tune": 0}).manifest
    assert untuned.settings != one.settings


def test_validation_shares_no_wording_with_training(table):
    data = read_recorded(table)
    twice = data.take(np.tile(np.arange(data.words.sentence_count), 2))
    learn, validate = validation_split(twice, 0, seed=0)
    wording = twice.words.sentence_hashes()[twice.words.sentence_of_word]
    assert not set(wording[learn]) & set(wording[validate])
    assert len(validate) / len(twice.words) == pytest.approx(1 / 8, abs=0.03)


def test_interrupted_trees_resume_at_the_next_measure(table, tmp_path, monkeypatch):
    fits, boost = [], lgbm._boost

    def counted(*arguments):
        fits.append(arguments)
        if len(fits) == 2:
            raise KeyboardInterrupt
        return boost(*arguments)

    monkeypatch.setattr(lgbm, "_boost", counted)
    with pytest.raises(KeyboardInterrupt):
        train(table, output=tmp_path, features=["length"], **QUICK)
    train(table, output=tmp_path, features=["length"], **QUICK)
    assert len(fits) == 3


def test_the_comparison_reports_what_training_would(cogsig, table, tiny, tmp_path):
    sets = ["--features", "word_id", "--features", "encoder,length,syllables,word_id"]
    sets.append("--threads=1")
    saved = tmp_path / "sets.csv"
    result = cogsig("compare-features", table, *sets, "--encoder", tiny("bert"), "-o", saved)
    found = pd.read_csv(saved, index_col="features").own
    options = ["--recipe=lgbm", "--no-refit", "--threads=1", "--encoder", tiny("bert")]
    assert cogsig("train", table, "-o", tmp_path / "model", *options).code == 0
    reported = open_bundle(tmp_path / "model").manifest.scores["measures"]["own"]["mae"]
    assert found["word_id,length,syllables,encoder"] == pytest.approx(reported, rel=0.01)
    assert found["word_id"] > 5 * reported
    assert f"{found['word_id']:.3f}" in result.out


def test_the_default_comparison_has_the_papers_sets(table, tiny, monkeypatch):
    pytest.importorskip("en_core_web_sm")
    monkeypatch.setattr(lgbm, "TREES", 8)
    found = compare_features(table, encoder=tiny("bert"), measures=["own"], threads=1)
    assert found.features.nunique() == len(PAPER_SETS) == 10
    with_length = found.features.str.contains("length")
    assert found.own[with_length].max() < found.own[~with_length].min()
