"""`fast` builds on `general` where that helps, and no score is flattered by it."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from scipy import stats

from cogsig_infer import Predictor, evaluate
from cogsig_infer.bundle import open_bundle
from cogsig_infer.features.spelling import spell
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_train import export_model, train
from cogsig_train.data.splits import held_out
from cogsig_train.data.unlabelled import reworded
from cogsig_train.learners.adapting import adapt
from cogsig_train.learners.student import StudentNetwork, TeacherLabels
from cogsig_train.learners.vectors import standardised, word_vectors
from cogsig_train.learners.warm_start import WarmStart
from cogsig_train.recipes.fast import cheap_trees
from cogsig_train.settings import RecipeSettings

QUICK = {"recipe": "lgbm", "features": ["length"], "refit": False}


def by_general(table, measure="TRT", language="en"):
    sentences = table.groupby("sentence_id").word.agg(list).tolist()
    return Predictor(language=language, measures=[measure]).score(sentences)[:, 0].astype(float)


def slow_readers(table, language="en"):
    """Half as slow again as `general`'s readers, in seconds, and slower still on a first word."""
    seconds = by_general(table, language=language) * 0.0015 + 0.3 * (table.word_id == 0)
    return table[["sentence_id", "word_id", "word"]].assign(Looked=seconds)


def adapted(table, trees_on=None, **settings):
    data = read_recorded(table)
    settings = RecipeSettings(**{"base": "general", "threads": 1} | settings)
    return adapt(data, settings, trees_on or (lambda rows: cheap_trees(data, settings, rows)))


@pytest.fixture(scope="module")
def bundle(made_up, tmp_path_factory):
    table = slow_readers(made_up(sentences=20))
    return train(table, output=tmp_path_factory.mktemp("built") / "model", refit=False)


def test_from_few_sentences_it_predicts_new_words_better_than_word_length_could(bundle, made_up):
    new = slow_readers(made_up(seed=1, sentences=200))
    error = np.abs(Predictor(bundle.folder).score(read_recorded(new).words)[:, 0] - new.Looked)
    # The best that length and a first word can do, since it is fitted to these very words.
    by_length = new.groupby([new.word.str.len(), new.word_id == 0]).Looked.transform("median")
    assert error.mean() < 0.8 * (by_length - new.Looked).abs().mean()
    assert bundle.manifest.settings["base_shares"]["Looked"] > 0.8


def test_it_counts_generals_sentences_and_sources_as_its_own(bundle, corpus):
    corpus("provo")
    provo = read_recorded("provo", measures=["TRT"])
    table = provo.rows.chunk.batch.to_pandas().rename(columns={"TRT": "Looked"})
    assert evaluate(table, bundle.folder, units="same").trained_on == {"model": 134}
    credited = bundle.manifest.corpora
    assert [credited.count(one) for one in open_bundle("general").manifest.corpora] == [1] * 18


def test_it_is_an_ordinary_student_and_exports_to_one_file(bundle, tmp_path):
    files = {"model.onnx", "words.onnx", "vocabulary.npy", "lexicon.npz", "sentences.npy"}
    assert (set(bundle.manifest.files), bundle.manifest.features) == (files, ["student"])
    export_model(bundle.folder, output=tmp_path / "gaze.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "gaze.onnx", None, ["CPUExecutionProvider"])
    text = "The keeper climbed the stairs."
    [found] = session.run(None, {"text": np.frombuffer(text.encode(), np.uint8)})
    np.testing.assert_allclose(found, Predictor(bundle.folder).score([text.split()]), rtol=1e-3)
    assert "Siegelman" in session.get_modelmeta().custom_metadata_map["licence"]


@pytest.mark.parametrize("language", ["de", "und"])
def test_it_starts_from_general_in_the_tables_language(made_up, language):
    table, new = (slow_readers(made_up(seed, 30), language) for seed in (0, 1))
    predicted = adapted(table, language=language)(read_recorded(new).words)
    in_english = slow_readers(new).Looked
    assert (
        np.abs(predicted[:, 0] - new.Looked).mean() < 0.1 * (in_english - new.Looked).abs().mean()
    )


def test_with_mae_it_predicts_medians(made_up):
    table = made_up(sentences=150).drop(columns="FFD")
    usual = by_general(table)
    table["TRT"] = usual * np.random.default_rng(0).exponential(1, len(table))
    words = read_recorded(table).words
    means, medians = (adapted(table, loss=loss)(words)[:, 0] for loss in ("squared", "mae"))
    assert means.sum() == pytest.approx(table.TRT.sum(), rel=0.02)
    assert (medians > table.TRT).mean() == pytest.approx(0.5, abs=0.03)


def test_general_is_left_out_where_it_does_not_help(made_up):
    table = made_up()[["sentence_id", "word_id", "word"]]

    def flawless(words):
        return np.array([[word.count("e")] for word in words.text.to_pylist()], np.float32)

    assert adapted(table.assign(Es=table.word.str.count("e")), lambda rows: flawless) is None


def test_cross_validation_scores_new_items_that_the_base_has_not_learnt(made_up, relabelled):
    first = made_up(sentences=20).assign(condition="a")
    second = first.assign(condition="b", word=first.word.where(first.word_id != 2, "otherwise"))
    table = pd.concat([first, second], ignore_index=True)
    sentences = read_recorded(table).words.sentences()
    item_of = {tuple(sentence): at % 20 for at, sentence in enumerate(sentences)}
    scored = []

    def trees_on(rows):
        def predict(words):
            scored.extend(words.sentences())
            items = {item_of[tuple(sentence)] for sentence in words.sentences()}
            assert not items & set(table.sentence_id[rows])
            return np.zeros((len(words), 2), np.float32)

        return predict

    adapted(table, trees_on, base=relabelled("base", trained_on=sentences[:3]))
    assert sorted(scored) == sorted(sentences[3:20] + sentences[23:])


def test_the_command_prints_word_length_and_a_rescaled_general(cogsig, made_up, tmp_path):
    table = made_up()
    table.to_csv(tmp_path / "gaze.csv", index=False)
    options = ["-o", tmp_path / "m", "--recipe", "lgbm", "--features", "length", "--no-refit"]
    lines = cogsig("train", tmp_path / "gaze.csv", *options).out.splitlines()
    held = held_out(read_recorded(table), seed=0)[0][table.sentence_id]
    terms = {"word length": table.word.str.len(), "general, rescaled": by_general(table)}
    for name, term in terms.items():
        line = stats.linregress(term[~held], table.TRT[~held])
        error = np.abs(line.intercept + line.slope * term[held] - table.TRT[held]).mean()
        [printed] = [one for one in lines if one.startswith("TRT") and name in one]
        assert float(printed.split()[-3]) == pytest.approx(error, abs=0.001)
    assert set(lines) <= set(cogsig("info", tmp_path / "m").out.splitlines())


@pytest.mark.parametrize("by_path", [False, True])
def test_nothing_scored_on_cmcl_starts_from_general(corpus, tmp_path, monkeypatch, by_path):
    def fit(data, settings, options):
        raise NotImplementedError(f"the base is {settings.base}")

    monkeypatch.setattr("cogsig_train.recipes.fast.fit", fit)
    path, notes = corpus("cmcl2021"), []
    with pytest.raises(NotImplementedError, match="the base is None"):
        train(path if by_path else "cmcl2021", output=tmp_path / "m", on_note=notes.append)
    assert "general has learnt sentences of cmcl2021" in notes[-1]


def test_a_few_sentences_that_general_has_learnt_are_not_scored(corpus, made_up, tmp_path):
    theirs = pd.read_csv(corpus("cmcl2021"), keep_default_na=False).query("sentence_id < 12")
    ours = made_up(sentences=60).assign(sentence_id=lambda table: table.sentence_id + 12)
    table = pd.concat([theirs[ours.columns], ours], ignore_index=True)
    held = held_out(read_recorded(table), seed=1)[0]
    scores = train(table, output=tmp_path / "m", seed=1, **QUICK).manifest.scores
    assert held[:12].any()
    assert scores["split"].endswith(f"less {held[:12].sum()} that general has learnt")
    assert scores["words"] == held[ours.sentence_id].sum()


@pytest.mark.parametrize(("language", "screen"), [("en", True), ("en", False), ("fi", True)])
def test_a_warm_student_lacks_only_the_last_layer_to_be_general(made_up, language, screen):
    words = read_recorded(made_up()).words.in_language(language)
    expected = Predictor(measures=["FFD"]).score(words)
    own = word_vectors(words, None, language).vocabulary
    start = WarmStart.of(RecipeSettings(language=language, base="general"), own)
    spelt = spell(words.text, shipped_lexicon(language))
    ranks = start.vectors.vocabulary.ranks(spelt.keys)[spelt.of_word]
    lesson = TeacherLabels(words, spelt, ranks, expected)
    student = StudentNetwork([lesson], standardised(start.vectors.table), screen)
    start(student)
    student.context_layers = student.context_layers[:-1]
    hidden = student(student.runs(torch.tensor([0]), len(words)))[0].detach().numpy()
    weights, bias = start.context_layers[-1]
    found = (hidden[:, : len(weights)] @ weights + bias)[:, 1]
    np.testing.assert_allclose(found, expected[:, 0], rtol=1e-3)


def test_reworded_sentences_keep_capitals_and_punctuation():
    source = Words.from_sentences([["Xq", "(xq)", "1999", "xq."]])
    new = pd.DataFrame(reworded(source, 4000, "de", np.random.default_rng(0)).sentences())
    assert new[0].str[0].str.isupper().mean() > 0.9
    assert new[1].str.fullmatch(r"\(.+\)").all()
    assert set(new[2]) == {"1999"}
    assert {"der.", "und."} < set(new[3])
