import json
import re
import shutil
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cogsig_infer import CogsigError
from cogsig_infer.bridge.signals import read_signals
from cogsig_infer.text import parses as parsing
from cogsig_train.bridging import experiment, study
from cogsig_train.bridging.study import open_study, run_study

HOSTILE = "<script>$x^$"


@pytest.fixture
def small(frame, barely, tmp_path, monkeypatch):
    """Runs a study of no interest, without drawing it."""
    monkeypatch.setattr(study, "write_figures", lambda *_: {})
    usual = {
        "output": tmp_path / "study",
        "tasks": ["WordLen", "SenLen"],
        "signals": ["FFD,FPD"],
        "settings": barely,
        "seeds": 1,
    }
    return lambda data=frame, **changes: run_study(data, **usual | changes)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_planted_effects_are_found_and_noise_is_not(planted):
    findings = pd.read_csv(planted.folder / "findings.csv").set_index(["task", "signal_set"])
    leaders = findings[["leader", "attention_leader"]]
    assert leaders.loc[("WordLen", "eye"), :].tolist() == ["FPD", "FPD"]
    assert leaders.loc[("LD", "eeg"), :].tolist() == ["t1", "t1"]
    assert (findings.loc["ObjNum", "verdict"] != "finding").all()


def test_tables(planted):
    attention = pd.read_csv(planted.folder / "attention.csv")
    assert list(attention)[:5] == ["task", "signal", "attention", "low", "high"]
    np.testing.assert_allclose(
        attention.groupby(["task", "signal_set"])["attention"].sum(), 1, 1e-5
    )
    assert attention["attention"].between(attention["low"], attention["high"]).all()

    scores = planted.tables["scores"].query("task == 'WordLen' and metric == 'accuracy'")
    scores = scores.set_index(["signal_set", "model"])["score"]
    assert set(scores["eeg"].index) - set(scores["eye"].index) == {"fixation"}
    assert scores["eye", "length_frequency"] > 0.9
    assert scores["eye", "majority"] == pytest.approx(1 / 3, abs=0.03)
    assert scores["eye", "logistic"] > scores["eye", "shuffled"] + 0.2

    masking = planted.tables["masking"].query("task == 'WordLen' and signal_set == 'eye'")
    masking = masking.query("metric == 'auc'").set_index(["masked", "rank"])
    assert masking.loc[("alone", 1), "signal"] == "FPD"
    assert masking.loc["alone"]["change"].idxmin() == 1
    assert masking.loc[("cumulative", 1), "score"] == masking.loc[("alone", 1), "score"]
    assert (planted.folder / "figures" / "masking-eeg.pdf").read_bytes().startswith(b"%PDF")


def test_the_control_keeps_sentence_lengths(small, brief):
    (finding,) = small(tasks=["SenLen"], settings=brief).findings
    assert finding.result.scores["shuffled"][:, 0].mean() > 0.7
    assert finding.attention_verdict != "finding"


def test_selectors_agree_on_a_planted_signal(small, brief):
    done = small(tasks=["WordLen"], signals=["FFD,FPD,t2"], compare_selectors=True, settings=brief)
    firsts = done.tables["importance"].query("rank == 1")
    assert firsts["signal"].tolist() == ["FPD"] * 4
    selection = done.tables["selection"].query("metric == 'auc'")
    assert len(selection) == 4 * 2 * 3
    assert (selection["score"] > 0.75).all()


def test_own_labels_and_signals_with_awkward_names(frame, barely, tmp_path):
    frame = frame.query("sentence_id <= 30")
    frame = frame.assign(twice=2 * frame["FFD"], flat=3, 词=frame["t1"])
    frame[HOSTILE] = frame["sentence_id"] % 2
    signals = ["FFD,twice,flat,词"]
    options = {"labels": [HOSTILE], "signals": signals, "settings": barely, "seeds": 1}
    run_study(frame, output=tmp_path, compare_selectors=True, **options)
    report = (tmp_path / "report.html").read_text()
    assert "<script" not in report
    assert "FFD and twice are the same signal" in report
    assert "flat is constant" in report
    assert "too few to tell. There are 30 sentences" in report
    assert (tmp_path / "figures" / "selection-set1.svg").is_file()


def test_an_interrupted_study_resumes_to_the_same_bytes(small, tmp_path, monkeypatch):
    expected = contents(small(output=tmp_path / "whole", threads=2).folder)

    def interrupt(*_):
        if any((tmp_path / "study").glob("runs/*")):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        small(threads=1, progress=interrupt)
    with pytest.raises(CogsigError, match="unfinished"):
        open_study(tmp_path / "study")
    measured, measure, reports = [], experiment._measure, []
    monkeypatch.setattr(experiment, "_measure", lambda *a: measured.append(a) or measure(*a))
    resumed = small(threads=1, progress=lambda *report: reports.append(report))
    assert len(measured) == 1
    assert contents(resumed.folder) == expected
    assert reports[-1] == ("Fitting networks", 60, 60)
    other = small(output=tmp_path / "other", seed=1)
    assert not other.tables["attention"].equals(resumed.tables["attention"])


def test_a_folder_never_mixes_studies(small, frame, barely):
    before = contents(folder := small().folder)
    refused = [
        ({"seed": 1}, "with seed 0, not 1"),
        ({"settings": replace(barely, rate=1)}, "with rate"),
        ({"data": frame.head(2000)}, "other data"),
        ({"data": frame.assign(FPD=frame["FPD"] + 1)}, "other signals"),
        ({"tasks": ["WordLen"]}, "also has SenLen"),
        ({"output": folder.parent}, "is not a study"),
    ]
    for changes, message in refused:
        with pytest.raises(CogsigError, match=message):
            small(**changes)
    assert contents(folder) == before
    assert len(small(tasks=["WordLen", "SenLen", "BShift"]).findings) == 3


def test_without_a_parser_the_other_tasks_run(small, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    monkeypatch.setattr(parsing, "_spacy_pipeline", parsing._spacy_pipeline.__wrapped__)
    with pytest.raises(CogsigError, match=r"Cannot run LD. .*spacy download"):
        small(tasks=["LD"])
    done = small(tasks=[])
    ran = [finding.result.task for finding in done.findings]
    assert ran == ["WordLen", "DP", "OOV", "SenLen", "BShift", "DCC"]
    assert "python -m spacy download" in (done.folder / "report.html").read_text()


def test_every_task_runs(small, parses):
    assert len(small(tasks=[], parses=parses).findings) == 12


def test_too_few_sentences_to_fit(small, frame):
    with pytest.raises(CogsigError, match="too few to tell: only 4 different sentences"):
        small(frame.query("sentence_id < 5"))


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (lambda f: 1, "every label is the same"),
        (lambda f: "s" + f["sentence_id"].astype(str), "60 classes"),
    ],
)
def test_labels_that_cannot_be_learnt(label, message, small, frame):
    with pytest.raises(CogsigError, match=message):
        small(frame.query("sentence_id <= 60").assign(y=label), tasks=[], labels=["y"])


def test_a_class_or_signal_that_some_folds_lack(small, frame):
    frame = frame.query("sentence_id <= 60").assign(y=lambda f: f["sentence_id"] == 3, t1=np.nan)
    done = small(frame, tasks=[], labels=["y"], signals=["FPD,t1"], compare_selectors=True)
    assert done.findings[0].verdict == "too few to tell"
    assert "t1 is empty" in done.plan.notes[0]


def test_a_folder_of_format_1_still_opens(format_1, tmp_path):
    folder = shutil.copytree(format_1 / "study", tmp_path / "study")
    opened = open_study(folder)
    opened.write_report()
    assert "FPD draws the most attention" in opened.report.read_text()
    assert opened.tables["findings"]["leader"].tolist() == ["FPD"]
    plan = json.loads((folder / "study.json").read_text())
    (folder / "study.json").write_text(json.dumps(plan | {"format_version": 99}))
    with pytest.raises(CogsigError, match="Upgrade cogsig"):
        open_study(folder)


@pytest.mark.parametrize(
    ("files", "field", "value"),
    [
        ("study.json", "runs", [{"task": "WordLen"}]),
        ("study.json", "notes", 3),
        ("runs/*.json", "scores", {"network": [[0.5], "high"]}),
        ("runs/*.json", "seeds", "two"),
    ],
)
def test_a_damaged_file_is_named(small, files, field, value):
    path = min((folder := small().folder).glob(files))
    path.write_text(json.dumps(json.loads(path.read_text()) | {field: value}))
    with pytest.raises(CogsigError, match=f"{path.name} is damaged"):
        open_study(folder)


def test_a_study_of_format_1_gains_its_effects_and_keeps_its_networks(small, monkeypatch):
    expected = contents(folder := small().folder)
    (folder / "effects.json").unlink()
    with pytest.raises(CogsigError, match="Run the study's command again"):
        open_study(folder)
    plan = json.loads((folder / "study.json").read_text())
    (folder / "study.json").write_text(json.dumps(plan | {"format_version": 1}))
    assert "effects" not in open_study(folder).tables
    monkeypatch.setattr(study, "run_experiments", None)
    assert contents(small().folder) == expected


def test_context_features_cannot_betray_a_swap(small, frame):
    before = frame.groupby("sentence_id")["TFD"].shift(1)
    signals = ["FP,w+1_FP,TFD,spillover", "w-1_FD"]
    done = small(frame.assign(spillover=before), tasks=["BShift"], signals=signals)
    assert [finding.result.signals for finding in done.findings] == [["FP", "TFD"]]
    assert "betray a swap" in done.plan.left_out["BShift from w-1_FD"]


def test_the_command(cogsig, frame, tmp_path, monkeypatch):
    frame = frame.query("sentence_id <= 100").assign(copy=lambda f: f["FPD"])
    frame[["sentence_id", "word", "FFD", "FPD", "copy"]].to_csv(
        table := tmp_path / "t.csv", index=False
    )
    options = ["--task", "wordlen", "--signals", "FFD,FPD", "--quick", "-o", tmp_path / "study"]
    monkeypatch.setattr(study, "write_figures", lambda *_: {})
    done = cogsig("bridge", table, *options)
    assert re.search(r"WordLen +FFD,FPD +finding .* FPD\n", done.out)
    assert str(tmp_path / "study" / "report.html") in done.err
    assert "unadjusted only" in cogsig("bridge", table, *options, "--adjust", "copy").out
    assert "is typically" in cogsig("bridge", table, *options, "--units", "samples:1").err
    cogsig("bridge", table, *options, "--units", "ms", "--language", "und")
    assert open_study(tmp_path / "study").plan.sources["Frequencies"] == "the table's own"


def test_a_failed_download_names_the_example(cogsig, synthetic, tmp_path, monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setenv("COGSIG_DATA", str(tmp_path))
    monkeypatch.setattr("pooch.Pooch.fetch", offline)
    message = cogsig("bridge", "-o", tmp_path / "study").err
    assert synthetic.name in message
    assert "COGSIG_DATA" in message


def test_random_labels_on_real_signals_give_no_finding(corpus, brief, tmp_path):
    frame = read_signals(corpus("zuco1-binned")).chunk.batch.to_pandas().query("sentence_id < 300")
    random = np.random.default_rng(0)
    labels = {f"random{n}": random.integers(2, size=300)[frame["sentence_id"]] for n in range(3)}
    options = {"signals": ["FPD,FP,t1"], "settings": brief, "report": False}
    done = run_study(frame.assign(**labels), output=tmp_path, labels=list(labels), **options)
    assert "finding" not in [finding.verdict for finding in done.findings]


@pytest.mark.gpu
def test_a_study_on_the_gpu_repeats_and_agrees_with_the_cpu(small, parses, brief, tmp_path):
    options = {"tasks": ["WordLen", "POS"], "parses": parses, "settings": brief}
    first, second, cpu = (
        small(output=tmp_path / str(number), device=device, **options)
        for number, device in enumerate(["cuda", "cuda", "cpu"])
    )
    assert contents(first.folder) == contents(second.folder)
    found, expected = (done.tables["attention"]["attention"] for done in (first, cpu))
    np.testing.assert_allclose(found, expected, atol=0.01)
