"""Exports as people save them, and what is refused."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cogsig_infer import CogsigError, prepare
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.sources import open_source
from cogsig_infer.recordings.gaze_table import read_recorded

REPORT = """
RECORDING_SESSION_LABEL,TRIAL_INDEX,IA_ID,IA_LABEL,IA_SKIP,IA_FIXATION_COUNT,IA_FIRST_FIXATION_DURATION,IA_DWELL_TIME
ann,1,1,None,1,1,212.5,212.5
ann,1,2,café,1,0,.,0
ann,1,3,=1+1,0,3,200,690
bob,4,1,None,0,2,187.5,400
bob,4,2,café,0,1,300,300
bob,4,3,=1+1,1,0,.,0
"""


def holds_recordings(source):
    return open_source(source, ReadOptions()).holds_recordings


def test_skips_count_as_zero_and_the_skip_flag_is_not_asked(saved):
    table = prepare(saved(REPORT)).table
    assert table.word.tolist() == ["None", "café", "=1+1"]
    assert table.fixProp.tolist() == [1, 0.5, 0.5]
    assert table.FFD.tolist() == [200, 150, 100]
    assert table.MFD.tolist() == [206.25, 150, 115]
    assert table.NR.tolist() == [0.5, 0, 1]
    assert table.RRP.tolist() == [0.5, 0, 0.5]
    fixated = prepare(saved(REPORT), fixated_only=True).table
    assert fixated.FFD.tolist() == [200, 300, 200]
    assert fixated.fixProp.tolist() == [1, 0.5, 0.5]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_as_data_viewer_saves_it(saved, tmp_path, encoding):
    text = "Study 3\n\n" + REPORT.lower().replace("none", "None").replace(",", "\t")
    path = tmp_path / "report.xls"
    path.write_bytes(text.replace(".5", ",5").replace("\n", "\r\n").encode(encoding))
    pd.testing.assert_frame_equal(prepare(path).table, prepare(saved(REPORT)).table)


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("per_reader", [False, True])
def test_a_written_table_comes_back_with_its_units(saved, tmp_path, suffix, per_reader):
    path = tmp_path / f"table.{suffix}"
    prepare(saved(REPORT), path, per_reader=per_reader)
    recorded = read_recorded(path)
    assert recorded.words.sentences() == [["None", "café", "=1+1"]]
    assert recorded.units == {
        "nFix": "fixations",
        "FFD": "ms",
        "TRT": "ms",
        "fixProp": "proportion",
    }
    assert recorded.values[:, 2].tolist() == [306.25, 150, 345]


def test_own_names_units_and_kept_columns(saved):
    path = saved("""
        who,sentence_id,form,samples,rating,tag
        ann,0,Go,100,2,verb
        ann,0,on.,0,4,particle
        bob,0,Go,150,3,verb
        bob,0,on.,120,,particle
    """)
    columns = {"reader": "who", "word": "form", "TRT": "samples"}
    prepared = prepare(path, columns=columns, units="samples:500", keep=["rating", "tag"])
    assert prepared.table[["TRT", "rating", "tag"]].to_numpy().tolist() == [
        [250, 2.5, "verb"],
        [120, 4, "particle"],
    ]
    assert prepared.left_out == prepared.cautions == []
    recorded = read_recorded(path, ReadOptions.of(columns=columns), measures=["TFD", "rating"])
    assert recorded.units == {"TRT": "ms", "rating": "unknown"}
    assert read_recorded(
        path, ReadOptions.of(columns=columns), preferred=["GD", "rating"]
    ).measures == ["rating"]


@pytest.mark.parametrize(("factor", "hint"), [(0.001, "seconds"), (1000, "microseconds")])
def test_impossible_durations_are_refused_with_units_that_work(trials, factor, hint):
    rows = trials(("ann", 1, "Go on.", [210 * factor, 250 * factor]))
    with pytest.raises(CogsigError, match=f"counts {hint}") as refusal:
        prepare(rows)
    units = re.search(r"--units (samples:\d+)", str(refusal.value))[1]
    assert prepare(rows, units=units).table.TRT.tolist() == pytest.approx([210, 250])


def test_a_go_past_of_zero_for_a_fixated_word_is_the_first_pass_measure(trials):
    prepared = prepare(trials(("ann", 1, "Go on.", [210, 250])).assign(GPT=[0, 460]))
    assert "GPT" in prepared.missing
    assert prepared.table.GPT_firstpass.tolist() == [0, 460]


def test_a_value_that_is_missing_for_a_fixated_word_is_not_zero(trials):
    rows = trials(("ann", 1, "Go on.", [210, 250]), ("bob", 1, "Go on.", [300, 300]))
    prepared = prepare(rows.assign(FFD=[np.nan, 250, 200, 150]))
    assert prepared.table.FFD.tolist() == [200, 200]
    assert "1 value missing for a fixated word" in prepared.notes[0]


def test_ids_typed_in_another_way_are_the_same_ids(saved):
    retyped = REPORT.replace("ann,1,2", "ann ,1.0,2")
    pd.testing.assert_frame_equal(prepare(saved(retyped)).table, prepare(saved(REPORT)).table)


def test_a_column_that_is_filled_only_on_first_rows_divides_no_trial(trials):
    rows = trials(("ann", 1, "Go on now.", [210, 250, 230])).assign(source=["news", "", ""])
    assert prepare(rows).table.word_id.tolist() == [0, 1, 2]


def test_sentence_ids_are_used_only_if_every_word_has_one(trials):
    rows = trials(("ann", 1, "Stop. Go on.", [210, 250, 230]))
    assert prepare(rows.assign(sentnum=[1, 1, 1])).table.sentence_id.tolist() == [0, 0, 0]
    assert prepare(rows.assign(sentnum="NA")).table.sentence_id.tolist() == [0, 1, 1]
    patchy = prepare(rows.assign(sentnum=[1, 1, None]))
    assert patchy.table.sentence_id.tolist() == [0, 1, 1]
    assert "row 2: sentnum is empty" in patchy.cautions[0]


def test_fp_may_mean_first_pass(trials):
    rows = trials(("ann", 1, "Go on.", [410, 250])).assign(FP=[210, 250])
    with pytest.raises(CogsigError, match="give --column GD=FP"):
        prepare(rows)
    assert prepare(rows, columns={"GD": "FP"}).table.GD.tolist() == [210, 250]


def test_an_area_without_a_word_is_left_out(saved):
    prepared = prepare(saved(REPORT.replace("café", " ")))
    assert prepared.table.word.tolist() == ["None", "=1+1"]
    assert "2 areas without a word" in prepared.notes[0]


@pytest.mark.parametrize(
    "labels",
    [
        ["target", "competitor", "distractor_1"],
        ["cat.png", "dog.PNG", "hen.jpg"],
        ["RECTANGLE_INTERESTAREA"] * 3,
        ["."] * 3,
        ["", "", ""],
        ["left dog", "right dog", "cross"],
        ["FIXATION_TRIGGER", "left_dog", "right_dog"],
    ],
)
def test_areas_that_are_not_words_are_refused(saved, labels):
    text = REPORT
    for word, label in zip(["None", "café", "=1+1"], labels, strict=True):
        text = text.replace(word, label)
    with pytest.raises(CogsigError, match=r"interest areas are .*picture regions"):
        prepare(saved(text))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ann,1,3", "ann,1,2", "row 4: this row has the same .*IA_ID as row 3"),
        ("ann,1,3", ",1,3", "row 4: RECORDING_SESSION_LABEL is empty"),
        ("café,1,0", "café,#N/B,0", "row 3: IA_SKIP is '#N/B'"),
        ("café,1,0", "café,7,0", "row 3: IA_SKIP is 7"),
        (
            "200,690",
            "200,190",
            "row 4: IA_FIRST_FIXATION_DURATION is 200, .* IA_DWELL_TIME, .* 190",
        ),
        ("690", "99999", "row 4: IA_DWELL_TIME is 99999, a code for missing"),
        ("ann,1,3", "ann,1,.", "row 4: IA_ID is missing"),
        ("ann,1,3", "ann,1,2.5", "row 4: IA_ID is 2.5"),
        ("690", "-690", "row 4: IA_DWELL_TIME is -690"),
        ("ann,1,2,café", 'ann,1,2,"ca\nfé"', "row 3: this word holds a line break"),
        ("690", "long", "row 4: IA_DWELL_TIME is 'long'"),
        ("0,3,200", "0,2.5,200", "row 4: .* means over readers already"),
        ("IA_LABEL", "IA_TOP", "neither words nor a column that names the item"),
    ],
)
def test_a_mistake_names_its_row(saved, old, new, message):
    with pytest.raises(CogsigError, match=message):
        prepare(saved(REPORT.replace(old, new)))


def test_a_point_that_marks_thousands_is_refused(trials):
    with pytest.raises(CogsigError, match=r"TRT is 1\.690, where the point"):
        prepare(trials(("ann", 1, "Go on now.", ["210", "1.690", "230"])))


def test_rows_without_word_ids_must_be_in_reading_order(trials):
    rows = trials(("ann", 1, "Go on.", [210, 250]), ("ann", 2, "Sit down.", [300, 300]))
    with pytest.raises(CogsigError, match="row 2: rows with this text_id, reader came earlier"):
        prepare(rows.iloc[[0, 2, 1, 3]].drop(columns="word_id"))


def test_single_readers_values_are_known_from_means(saved, tmp_path):
    assert holds_recordings(saved(REPORT))
    prepare(saved(REPORT), tmp_path / "pooled.csv")
    assert not holds_recordings(tmp_path / "pooled.csv")
    means = pd.DataFrame({"sentence_id": 0, "word": ["Go", "on."], "nFix": [1.5, 0.5]})
    assert not holds_recordings(means)
    by_topic = read_recorded(means.assign(subject="history"))
    assert by_topic.values.tolist() == [[1.5], [0.5]]


def test_several_files_are_one_set_of_recordings_only_if_they_share_a_text(trials):
    go, sit = (trials(("", 1, text, [200, 300])).iloc[:, 1:] for text in ("Go on.", "Sit up."))
    pooled = read_recorded([go, go.assign(TRT=400)], measures=["TRT"])
    assert pooled.values.tolist() == [[300], [350]]
    with pytest.raises(CogsigError, match="share no text"):
        read_recorded([go, sit])


def test_the_command_writes_data_to_stdout_and_its_report_to_stderr(cogsig, saved, tmp_path):
    run = cogsig("prepare", "-", stdin=REPORT.encode())
    assert run.out.startswith("text_id,sentence_id,word_id,word,n_readers,nFix,FFD,TRT,fixProp,")
    assert "2 readers, 1 text, 1 sentence, 3 words." in run.err
    [not_computed] = [line for line in run.err.splitlines() if "Not computed" in line]
    assert "GD, GPT" in not_computed
    report = json.loads(cogsig("prepare", saved(REPORT), "-o", tmp_path / "t.csv", "--json").out)
    assert report["inputs"][0]["kind"] == "Data Viewer interest-area report"
    assert (tmp_path / "t.csv").read_text("utf-8") == run.out


def test_a_failure_leaves_files_as_they_were(cogsig, saved):
    report, earlier = saved(REPORT), saved("earlier", "out.csv")
    assert "is also an input" in cogsig("prepare", report, "-o", report).err
    run = cogsig("prepare", report, "-o", earlier, "--min-fixation", 80)
    assert run.code == 1
    assert "single fixations cannot be dropped" in run.err
    assert earlier.read_text() == "earlier\n"


def test_tables_need_no_training_library_and_matlab_files_say_what_to_install(saved, tmp_path):
    (tmp_path / "r.mat").write_bytes(b"MATLAB 5.0".ljust(126) + b"IM")
    code = (
        "import sys; sys.modules['h5py'] = None; import cogsig_infer; "
        "print(len(cogsig_infer.prepare(sys.argv[1]).table)); cogsig_infer.prepare(sys.argv[2])"
    )
    command = [sys.executable, "-c", code, saved(REPORT), tmp_path / "r.mat"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.stdout == "3\n"
    assert 'pip install ".[matlab]"' in run.stderr


CELLS = st.sampled_from(["", ".", "0", "1", "-1", "1e400", "9" * 30, "²", "a b", '"', "\0", "ann"])


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_damaged_reports_give_a_table_or_a_message(saved, examples, data):
    name = data.draw(st.sampled_from(["fixations.tsv", "interest_areas.tsv"]))
    rows = [line.split("\t") for line in (examples / name).read_text("utf-8").split("\n")[:20]]
    for _ in range(data.draw(st.integers(1, 4))):
        column, cell = data.draw(st.integers(0, len(rows[0]) - 1)), data.draw(CELLS)
        first = data.draw(st.integers(0, len(rows) - 1))
        for row in rows[first : first + data.draw(st.sampled_from([1, 20]))]:
            row[column] = cell
    path = saved("\n".join("x\t" + "\t".join(row) + "\tx" for row in rows), "damaged.tsv")
    words = examples / "interest_areas.tsv" if name == "fixations.tsv" else None
    try:
        table = prepare(path, words=words).table
    except CogsigError as error:
        message = str(error)
    else:
        message = ""
        assert table.fixProp.between(0, 1).all()
    assert message.count("\n") < 2
