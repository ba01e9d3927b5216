"""Simulated readers: what they do, and that it does not depend on how the work is divided."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer import CogsigError, Simulator
from cogsig_infer.bundle import array_bytes, open_bundle, write_bundle
from cogsig_infer.simulation import texts as blocks

REFERENCE = Path(__file__).parents[2] / "reference"
COLUMNS = ["reader", "text_id", "sentence_id", "word_id", "word", "fixation_id", "duration"]
PLACE = ["text_id", "sentence_id", "word_id"]
TEXTS = (REFERENCE / "texts.txt").read_text("utf-8").splitlines()


@pytest.fixture(scope="module")
def simulator():
    return Simulator()


@pytest.fixture(scope="module")
def story(examples):
    return (examples / "lighthouse.txt").read_text("utf-8").split("\n\n")


def test_the_model_draws_the_paths_that_it_drew_when_it_was_built(simulator):
    """Another processor may round a weight otherwise, and so send a rare trial another way."""
    found, expected = simulator.simulate(TEXTS, readers=2), pd.read_csv(REFERENCE / "scanpaths.csv")
    assert list(found) == COLUMNS
    both = expected.merge(found, on=[*PLACE, "reader", "fixation_id"])
    assert ((both.duration_x - both.duration_y).abs() <= 1).sum() > 0.9 * len(expected)


def test_the_bundled_model_holds_todays_general_and_its_card_names_its_limits():
    ours, general = open_bundle("scanpaths"), open_bundle("general")
    assert general.manifest.files.items() <= ours.manifest.files.items()
    card = (ours.folder / "README.md").read_text("utf-8")
    assert "three languages" in card
    assert "does not see meaning" in card


def test_the_mean_of_many_readers_is_what_predict_gives(simulator, predictor, story):
    texts, readers = [*story, *TEXTS], 1000
    predicted = predictor.predict(texts).set_index(PLACE)
    words = simulator.simulate(texts, readers=readers).groupby(PLACE)
    total = words.duration.sum().reindex(predicted.index, fill_value=0) / readers
    fixated = words.reader.nunique().reindex(predicted.index, fill_value=0) / readers
    assert total.sum() == pytest.approx(predicted.TRT.sum(), rel=0.05)
    assert total.corr(predicted.TRT) > 0.95
    assert fixated.corr(predicted.fixProp) > 0.95


def test_a_reader_keeps_their_pace_and_habits_from_text_to_text(simulator, story):
    sentences = " ".join(story).split(". ")
    rows = simulator.simulate([f"{n} {s}" for n in range(10) for s in sentences], readers=60)
    rows["offset"] = rows.groupby(["text_id", "reader"]).word_id.diff()
    rows = rows.assign(skips=rows.offset > 1, back=rows.offset < 0)
    first, second = (own.groupby("reader") for _, own in rows.groupby(rows.text_id % 2))
    for trait in ("duration", "skips", "back"):
        assert first[trait].mean().corr(second[trait].mean()) > 0.7, trait


def test_paths_depend_on_neither_threads_nor_batches_nor_other_texts(story, monkeypatch):
    texts = [f"{n}. {text}" for n in range(8) for text in story]
    whole = Simulator(threads=1).simulate(texts, readers=6, seed=3)
    monkeypatch.setattr(blocks, "_BLOCK_WORDS", 7)
    monkeypatch.setattr(blocks, "_TASK_BYTES", 5000)
    divided = Simulator(threads=3)
    pd.testing.assert_frame_equal(divided.simulate(texts, readers=6, seed=3), whole)
    alone = divided.simulate(texts[5], readers=3, seed=3).assign(text_id=5)
    among = whole[(whole.text_id == 5) & (whole.reader < 3)]
    assert alone.to_numpy().tolist() == among.to_numpy().tolist()
    other = divided.simulate(texts[5], readers=3, seed=4)
    assert list(other.duration[:9]) != list(alone.duration[:9])


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"]), max_size=60), max_size=4))
def test_any_text_is_read_by_every_reader_under_predicts_ids(simulator, predictor, texts):
    rows, words = simulator.simulate(texts, readers=3), predictor.predict(texts)
    assert len(rows.merge(words, on=[*PLACE, "word"])) == len(rows)
    trials = rows.groupby(["text_id", "reader"])
    assert trials.ngroups == 3 * words.text_id.nunique()
    assert list(rows.fixation_id) == list(trials.cumcount())
    assert rows.duration.between(1, 10_000).all()


def test_a_text_is_one_trial_from_its_start_to_its_end(simulator, story):
    words = " ".join(story).split() * 30
    table = pd.DataFrame({"text_id": "long", "word_id": range(len(words)), "word": words})
    trials = simulator.simulate(table).groupby("reader").word_id
    assert (trials.first() < 3).all()
    assert (trials.max() >= len(words) - 3).all()
    assert trials.diff().dropna().between(-12, 8).all()


def test_a_model_that_always_goes_back_still_ends_every_path(tmp_path):
    bundle = open_bundle("scanpaths")
    files = {name: bundle.read(name) for name in bundle.manifest.files}
    by_offset = bundle.array("by_offset.npy") * np.float32([1e9] * 13 + [1] * 9)
    files["by_offset.npy"] = array_bytes(by_offset)
    write_bundle(tmp_path / "stuck", bundle.manifest, files)
    trials = Simulator(tmp_path / "stuck").simulate("word " * 100).groupby("reader")
    assert trials.size().between(500, 9 * 108).all()
    files["by_offset.npy"] = array_bytes(by_offset[:5])
    write_bundle(tmp_path / "short", bundle.manifest, files)
    with pytest.raises(CogsigError, match=r"by_offset\.npy has the wrong shape"):
        Simulator(tmp_path / "short")


def test_the_command_writes_what_the_call_returns(cogsig, simulator, story, tmp_path):
    (source := tmp_path / "texts.jsonl").write_text(
        "\n".join(json.dumps({"text": t}) for t in story)
    )
    expected = simulator.simulate(story, readers=5, seed=2)
    options = [source, "--readers", 5, "--seed", 2]
    assert cogsig("simulate", *options, "-o", tmp_path / "f.parquet").code == 0
    for found in (cogsig("simulate", *options).table(), pd.read_parquet(tmp_path / "f.parquet")):
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    assert list(cogsig("simulate", "-").table()) == COLUMNS
    both = cogsig("simulate", source, source.with_name("f.parquet"))
    assert "has readers of its own" in both.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "-", "--readers", 0], "--readers must be from 1 to 1,000,000"),
        (["simulate", "-", "-m", "general"], "this needs a scanpaths model"),
        (["predict", "-", "-m", "scanpaths"], "this needs a gaze model"),
    ],
)
def test_mistakes_are_named(cogsig, arguments, message):
    assert message in cogsig(*arguments, stdin=b"Some words.").err


def test_a_text_past_the_limit_is_refused(simulator, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_WORDS", 10)
    monkeypatch.setattr(blocks, "MAX_TEXT_WORDS", 100)
    assert len(simulator.simulate(["It goes on. " * 33] * 3))
    with pytest.raises(CogsigError, match="over the limit of 100 words"):
        simulator.simulate("It goes on. " * 34)
