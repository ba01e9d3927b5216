"""Bridges that learn from, and score, single readers' exports."""

import numpy as np
import pandas as pd
import pytest

from cogsig_infer import Bridge, CogsigError
from cogsig_infer.bridge.signals import EEG
from cogsig_infer.recordings import prepare
from cogsig_train.bridging.study import run_study
from cogsig_train.bridging.training import train_bridge

IDS = ["sentence_id", "word_id", "word"]


@pytest.fixture
def per_reader(frame):
    words, random = frame.query("sentence_id <= 60")[IDS], np.random.default_rng(0)
    table = pd.concat([words.assign(reader=name) for name in "abc"], ignore_index=True)
    count = random.integers(0, 3, len(table))
    first = random.integers(150, 250, len(table)) * (count > 0)
    pupil = random.normal(4, 1, len(table))
    genre = np.where(table["sentence_id"] % 2, "news", "novel")
    return table.assign(nFix=count, FFD=first, TRT=first * count, pupil=pupil, genre=genre)


@pytest.fixture
def per_electrode(frame):
    words, random = frame.query("sentence_id <= 30")[IDS], np.random.default_rng(0)
    table = pd.concat([words.assign(subject=name) for name in "abcdef"]).merge(
        pd.DataFrame({"electrode": [1, 2, 3]}), how="cross"
    )
    names = [f"{window}_{band}" for window in ("FFD", "TRT") for band in EEG]
    return table.assign(**{name: random.uniform(1, 2, len(table)) for name in names})


def test_per_reader_rows_score_as_their_means_do(per_reader, barely, tmp_path):
    signals = ["FP", "TFD", "w+1_FP", "pupil"]
    train_bridge(per_reader, output=tmp_path, label="genre", signals=signals, settings=barely)
    means = per_reader.assign(FP=per_reader["nFix"] > 0, TFD=per_reader["TRT"])
    means = means.groupby(IDS, as_index=False)[["FP", "TFD", "pupil"]].mean()
    means["w+1_FP"] = means.groupby("sentence_id")["FP"].shift(-1, fill_value=0)
    found, expected = (Bridge(tmp_path).predict(table) for table in (per_reader, means))
    assert len(found) == 60
    np.testing.assert_allclose(found["p_news"], expected["p_news"], atol=1e-5)


def test_a_label_that_differs_between_readers_is_refused(per_reader, tmp_path):
    """As in a Latin square, where each reader meets a sentence in another condition."""
    per_reader.loc[per_reader["reader"] == "b", "genre"] = "poem"
    with pytest.raises(CogsigError, match="--column condition=genre"):
        train_bridge(per_reader, output=tmp_path, label="genre")
    with pytest.raises(CogsigError, match="genre is 'news' for one reader of a word and 'poem'"):
        train_bridge(per_reader, output=tmp_path, label="genre", columns={"session": "genre"})


def test_notes_on_pooling_reach_the_user(per_reader, barely, cogsig, tmp_path):
    train_bridge(per_reader, output=tmp_path / "m", task="WordLen", settings=barely)
    per_reader.loc[0, "word"] = "Another"
    per_reader.to_csv(tmp_path / "t.csv", index=False)
    notes = Bridge(tmp_path / "m").predict(per_reader).attrs["notes"]
    assert "differ in wording" in notes[0]
    assert notes[0] in cogsig("predict", tmp_path / "t.csv", "-m", tmp_path / "m").err


def test_a_study_takes_one_file_for_each_reader(per_reader, barely, tmp_path):
    files = [tmp_path / f"{name}.csv" for name in "abc"]
    for file, (_, rows) in zip(files, per_reader.groupby("reader"), strict=True):
        rows.drop(columns="reader").to_csv(file, index=False)
    options = {"labels": ["genre"], "settings": barely, "seeds": 1, "report": False}
    study = run_study(files, output=tmp_path / "study", **options)
    assert study.plan.data["sentences"] == 60
    assert "lacks FPD, TRD" in study.plan.notes[0]


def test_the_bundle_keeps_the_eeg_window(per_electrode, barely, corpus, tmp_path):
    train_bridge(
        per_electrode, output=tmp_path, task="WordLen", signals="eeg", window="ffd", settings=barely
    )
    bridge, real = Bridge(tmp_path), corpus("zuco2_electrodes.csv.gz")
    found = bridge.predict(real)
    by_window = {w: bridge.predict(prepare(real, window=w).table) for w in ("FFD", "TRT")}
    assert len(found) == 3
    np.testing.assert_allclose(found["p_low"], by_window["FFD"]["p_low"], atol=1e-6)
    assert not np.allclose(found["p_low"], by_window["TRT"]["p_low"], atol=1e-6)


def test_a_bridge_from_bins_refuses_recordings(barely, corpus, tmp_path):
    train_bridge(
        corpus("zuco1-binned"), output=tmp_path, task="SenLen", signals="eeg", settings=barely
    )
    with pytest.raises(CogsigError, match="t1 is in z here, and was in bins from 0 to 7"):
        Bridge(tmp_path).predict(corpus("zuco2_electrodes.csv.gz"))


def test_intervals_cover_the_readers_of_erps(simulation, barely, tmp_path):
    """Readers differ in how each ERP follows surprisal, though on average only N400 does."""
    table = simulation.by_reader(simulation.erp_table(0, -0.9, 100), 0, readers=12, spread=0.6)
    table = table.drop(columns="unexpected")
    options = {"labels": "surprisal", "settings": barely, "seeds": 1, "report": False}
    shuffled = pd.concat(rows for _, rows in table.groupby(["sentence_id", "reader"]))
    (found,) = run_study(shuffled, output=tmp_path / "readers", **options).findings
    assert (found.effects.readers, found.leader, len(found.carriers)) == (12, "N400", 1)
    effects = pd.DataFrame(found.effects.signals).set_index("signal")[["low", "high"]]
    expected = simulation.effects(table, 0).loc[effects.index, ["low", "high"]]
    np.testing.assert_allclose(effects, expected, atol=1e-4)
    means = prepare(table, keep=["surprisal"]).table
    narrow = run_study(means, output=tmp_path / "means", **options).tables["effects"]
    assert narrow.eval("high - low").mean() < 0.7 * effects.eval("high - low").mean()


def test_a_study_of_fixations_in_two_conditions(frame, cogsig, tmp_path, monkeypatch):
    """A Latin square, in which the same words are read for longer in the hard condition."""
    monkeypatch.setattr("cogsig_train.bridging.study.write_figures", lambda *_: {})
    words = frame.query("sentence_id <= 24")[IDS].rename(columns={"sentence_id": "item"})
    rows = pd.concat([words.assign(subject=number) for number in range(8)], ignore_index=True)
    hard, random = (rows["item"] + rows["subject"]) % 2, np.random.default_rng(0)
    rows["condition"] = np.where(hard, "hard", "easy")
    rows["duration"] = random.normal(220 + 30 * hard, 30).round()
    rows.drop(columns="word").to_csv(fixations := tmp_path / "fixations.csv", index=False)
    words.to_csv(tmp_path / "words.csv", index=False)
    options = ["--words", tmp_path / "words.csv", "--max-left-out", "0.1", "--label", "condition"]
    options += ["--signals", "TRT", "--quick", "--seeds", "1", "-o", tmp_path / "study"]
    done = cogsig("bridge", fixations, *options)
    assert not done.code, done.err
    (effect,) = pd.read_csv(tmp_path / "study" / "effects.csv").to_dict("records")
    assert (effect["class"], effect["carries"]) == ("hard", True)
    assert effect["low"] > 0.7
    assert "8 readers" in (tmp_path / "study" / "report.html").read_text()
