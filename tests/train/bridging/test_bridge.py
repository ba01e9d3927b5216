"""Training a bridge, and scoring with it."""

import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from cogsig_infer import Bridge, CogsigError
from cogsig_infer.bridge.model import GRAPH, TRANSITIONS
from cogsig_infer.bridge.signals import EEG, EYE, read_signals
from cogsig_infer.bundle import array_bytes, open_bundle, write_bundle
from cogsig_train.bridging.layers import word_mask
from cogsig_train.bridging.network import NetworkShape, initial_weights
from cogsig_train.bridging.to_onnx import export_graph
from cogsig_train.bridging.training import train_bridge


@pytest.fixture(scope="module")
def trained(synthetic, brief, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bridge")
    return train_bridge(
        synthetic, output=folder, task="WordLen", settings=replace(brief, min_steps=60)
    )


@pytest.fixture(scope="module")
def bridge(trained):
    return Bridge(trained.folder)


@pytest.fixture(scope="module")
def zuco_bridge(corpus, tmp_path_factory):
    corpus("zuco1-binned")
    return train_bridge(output=tmp_path_factory.mktemp("zuco"), task="WordLen")


def test_a_bridge_finds_the_planted_signal(trained, bridge, frame):
    scores, rows = trained.manifest.scores, bridge.predict(frame)
    assert scores["accuracy"] > scores["majority_accuracy"] + 0.2
    assert list(rows)[:5] == ["sentence_id", "label", "p_low", "p_middle", "p_high"]
    assert rows["sentence_id"].tolist() == frame["sentence_id"].unique().tolist()
    assert rows.filter(like="attention_").mean().idxmax() == "attention_FPD"
    assert (rows.filter(regex="^p_").idxmax(axis=1) == "p_" + rows["label"]).all()
    lengths = frame["word"].str.rstrip(".").str.len().groupby(frame["sentence_id"]).mean()
    means = lengths.groupby(rows["label"].to_numpy()).mean()
    assert means["low"] < means["middle"] < means["high"]


def test_a_skip_is_zero_however_its_gaze_column_is_spelt(frame, barely, tmp_path):
    table = frame.assign(FFD=frame["FFD"].where(frame.index % 2 == 0)).rename(columns=str.lower)
    bundle = train_bridge(table, output=tmp_path, task="WordLen", signals="ffd,t1", settings=barely)
    assert list(bundle.manifest.measures) == ["FFD", "t1"]
    mean = bundle.manifest.settings["scaling"]["mean"][0]
    assert mean == pytest.approx(table["ffd"].fillna(0).mean())


def test_a_signal_that_was_empty_in_training_may_be_empty(frame, barely, tmp_path):
    table = frame.assign(t1=np.nan)
    train_bridge(table, output=tmp_path, task="WordLen", signals="eeg", settings=barely)
    assert Bridge(tmp_path).predict(table)["p_low"].between(0, 1).all()


def test_word_length_from_real_gaze_puts_first_pass_duration_first(zuco_bridge):
    rows = Bridge(zuco_bridge.folder).predict("zuco1-binned")
    assert len(rows) == 689
    assert rows.filter(like="attention_").mean().idxmax() == "attention_FPD"
    assert zuco_bridge.manifest.scores["accuracy"] > 0.45
    assert zuco_bridge.manifest.corpora[0]["licence"] == "CC BY 4.0"


def test_no_real_sentence_is_mistaken_for_another_scale(zuco_bridge):
    table, bridge = read_signals("zuco1-binned"), Bridge(zuco_bridge.folder)
    values = table.values(EYE)
    whole = bridge.score(values, table.words.lengths).probabilities
    sentences = np.split(values, table.words.offsets[1:-1])
    alone = [bridge.score(part, [len(part)]).probabilities[0] for part in sentences]
    np.testing.assert_allclose(alone, whole, atol=1e-5)


@pytest.mark.parametrize("per_word", [False, True])
@pytest.mark.parametrize("encoder", [True, False])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_runtime_equals_torch_on_mixed_lengths(
    per_word, encoder, device, trained, as_network, tmp_path
):
    torch.manual_seed(0)
    shape, random = NetworkShape(17, 3, 9, per_word, encoder=encoder), np.random.default_rng(0)
    weights = {
        name: random.normal(0, 0.6, first.shape).astype("f4")
        for name, first in initial_weights(shape, 0, random).items()
    }
    network = as_network(shape, weights).requires_grad_(False)
    files = {GRAPH: export_graph(shape, weights)}
    if per_word:
        crf = network.crf
        rows = np.vstack([crf.start_transitions, crf.transitions, crf.end_transitions])
        files[TRANSITIONS] = array_bytes(rows)
    scaling = {"mean": [5.0] * 17, "spread": [2.0] * 17}
    sizes = {"mean": [1.5] * 17, "spread": [0.5] * 17}
    settings = {"per_word": per_word, "scaling": scaling, "magnitudes": sizes}
    manifest = replace(trained.manifest, settings=trained.manifest.settings | settings)
    write_bundle(tmp_path, manifest, files)

    lengths = torch.tensor([1, 9, 10, 2, 300, 1, 18, *range(1, 60)])
    mask = word_mask(lengths, 300)
    signals = torch.randn(len(lengths), 300, 17) * mask[..., None]
    scores, attention = network(signals, lengths)
    found = Bridge(tmp_path, device).score(5 + 2 * signals[mask], lengths)
    np.testing.assert_allclose(found.attention, attention, atol=1e-4)
    if per_word:
        assert found.labels.tolist() == np.concatenate(network.crf.decode(scores, mask)).tolist()
        # The likelihood's gradient is the chosen label less each label's probability.
        labels = torch.zeros(mask.shape, dtype=torch.long)
        (slope,) = torch.autograd.grad(network.crf(scores.requires_grad_(), labels, mask), scores)
        np.testing.assert_allclose(found.probabilities, (torch.eye(3)[0] - slope)[mask], atol=1e-3)
    else:
        np.testing.assert_allclose(found.probabilities, scores.softmax(1), atol=1e-4)


def test_a_sequence_task_gives_a_row_for_each_word(synthetic, parses, brief, frame, tmp_path):
    train_bridge(
        synthetic, output=tmp_path, task="POS", signals="eeg", parses=parses, settings=brief
    )
    rows = Bridge(tmp_path).predict(frame)
    pd.testing.assert_frame_equal(rows.iloc[:, :3], frame.iloc[:, :3])
    assert (rows["label"][frame["word"] == "the"] == "DET").mean() > 0.8
    np.testing.assert_allclose(rows.filter(regex="^p_").sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns=["TRD", "NR"]), "lacks the signals NR, TRD"),
        (lambda f: f.assign(FPD=f["FPD"] / 2), "FPD is typically 1.* another scale"),
        (lambda f: f.head(1).assign(TFD=0.3), "TFD is typically 0.3 "),
        (lambda f: f.assign(FP=f["FP"] * 100), "FP is typically"),
        (lambda f: f.assign(MFD=-f["MFD"]), "MFD averages -2"),
        (lambda f: f.assign(NR=np.nan), "NR is empty"),
        (lambda f: f.assign(NR=np.inf), "row 0: NR is inf"),
        (lambda f: f.assign(NR="many"), "row 0: NR is 'many'"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_by_name(change, message, bridge, frame):
    with pytest.raises(CogsigError, match=message):
        bridge.predict(change(frame))


def test_named_units_are_converted(cogsig, frame, tmp_path):
    durations = ["FFD", "w+1_FD"]
    frame = frame[["sentence_id", "word", *durations]]
    samples = frame.assign(**{name: frame[name] / 2 for name in durations})
    samples.to_csv(table := tmp_path / "samples.csv", index=False)
    options = ["--task", "WordLen", "--signals", "FFD,w+1_FD", "--units", "samples:500"]
    cogsig("train", table, "--recipe", "bridge", "--no-encoder", *options, "-o", tmp_path / "m")
    manifest, bridge = open_bundle(tmp_path / "m").manifest, Bridge(tmp_path / "m")
    assert manifest.measures == dict.fromkeys(durations, "ms")
    assert manifest.settings["scaling"]["mean"] == pytest.approx(frame[durations].mean().tolist())
    pd.testing.assert_frame_equal(
        bridge.predict(samples, units="samples:500"), bridge.predict(frame)
    )
    predict = ["predict", table, "--model", tmp_path / "m"]
    assert "Name its --units" in cogsig(*predict).err
    assert len(cogsig(*predict, "--units", "samples:500").out.splitlines()) == 241


def test_names_order_and_format_do_not_matter(bridge, frame, tmp_path):
    other = frame.rename(columns={"FPD": "GD", "NFIX": "nFix", "FP": "fixProp"}).iloc[:, ::-1]
    other.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    found, expected = bridge.predict(tmp_path / "a.csv"), bridge.predict(frame)
    pd.testing.assert_frame_equal(found.iloc[:, 1:], expected.iloc[:, 1:])
    assert bridge.predict(frame.head(0)).shape == (0, 22)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(bridge)).predict(frame), expected)


def test_an_empty_cell_is_a_skipped_word(frame):
    frame.loc[0, ["FFD", "t1"]] = np.nan
    np.testing.assert_array_equal(read_signals(frame).values(["FFD", "t1"])[0], [0, np.nan])


def test_the_binned_zuco_table(corpus):
    table = read_signals(corpus("zuco1-binned"))
    assert (table.words.sentence_count, len(table.words)) == (689, 15_237)
    assert table.values(EYE + EEG).max() == 7
    np.testing.assert_array_equal(*table.values(["NFIX", "NR"]).T)


def test_commands_train_and_predict(cogsig, frame, tmp_path):
    frame["long"] = np.where(frame.groupby("sentence_id")["FPD"].transform("mean") > 290, "y", "n")
    frame.to_csv(table := tmp_path / "t.csv", index=False)
    model, options = tmp_path / "m", ["--label", "long", "--signals", "FPD,t2", "--no-encoder"]
    done = cogsig("train", table, "--recipe", "bridge", *options, "-o", model)
    assert "long from FPD,t2, by 5-fold cross-validation on 240 sentences" in done.out
    lines = cogsig("predict", table, "--model", model).out.splitlines()
    assert lines[0] == "sentence_id,label,p_n,p_y,attention_FPD,attention_t2"
    assert len(lines) == 241
    assert "also an input" in cogsig("predict", table, "--model", model, "-o", table).err
    assert "accuracy" in cogsig("info", model).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--recipe", "bridge"], "Give --task"),
        (["--task", "LD"], "--task is only for --recipe bridge"),
        (["--recipe", "bridge", "--task", "DP", "--loss", "mae"], "only for gaze recipes"),
        (["--recipe", "bridge", "--label", "FPD"], "would predict itself"),
        (["--recipe", "bridge", "--task", "DP", "--signals", ","], "has 1 to 256 signals"),
        (["--recipe", "bridge", "--task", "BShift", "--signals", "w+1_FP"], "betray a swap"),
        (["--recipe", "bridge", "--task", "DP", "--signals", "FPD,x"], "has no column x"),
    ],
)
def test_mistakes_in_training(options, message, cogsig, synthetic, tmp_path):
    done = cogsig("train", synthetic, *options, "-o", tmp_path / "m")
    assert done.code
    assert message in done.err
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("change", [{"scaling": {"mean": [0]}}, {"classes": ["a"]}])
def test_a_damaged_bundle_is_refused(change, trained, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "m")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["settings"] |= change
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert open_bundle(folder).manifest.kind == "bridge"
    with pytest.raises(CogsigError, match="damaged"):
        Bridge(folder)


def test_a_bundle_of_format_1_still_scores_as_it_did(format_1, frame):
    folder = format_1
    found, expected = (
        Bridge(folder / "bridge").predict(frame.head(12)),
        pd.read_csv(folder / "rows.csv"),
    )
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-4)


@pytest.mark.parametrize(("signals", "planted"), [("eye", "RRP"), ("eeg", "b1")])
def test_a_label_made_from_one_real_signal_puts_it_first(signals, planted, corpus, tmp_path):
    frame = read_signals(corpus("zuco1-binned")).chunk.batch.to_pandas()
    means = frame[planted].astype(float).groupby(frame["sentence_id"]).mean()
    noisy = means + np.random.default_rng(0).normal(0, means.std() / 2, len(means))
    frame["made"] = frame["sentence_id"].map(noisy)
    train_bridge(frame, output=tmp_path, label="made", signals=signals)
    attention = Bridge(tmp_path).predict(frame).filter(like="attention_")
    assert attention.mean().idxmax() == f"attention_{planted}"


def test_scoring_needs_no_training_library(trained, synthetic):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'scipy', 'sklearn', 'onnx']));"
        "from cogsig_infer import Bridge; print(len(Bridge(sys.argv[1]).predict(sys.argv[2])))"
    )
    command = [sys.executable, "-c", script, trained.folder, synthetic]
    assert subprocess.check_output(command, text=True) == "240\n"
