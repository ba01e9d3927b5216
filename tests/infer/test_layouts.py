"""Layouts and filters: what the user declares about a table."""

import tomllib

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer import CogsigError, describe_layout, prepare
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.recordings.gaze_table import read_recorded


@pytest.fixture
def rows():
    """Three readers of two items and a practice trial, in two eyes, under a lab's own names."""
    texts = {"1": "Owls hunt mice.", "2": "Cats nap there.", "warmup": "Try this one."}
    return pd.DataFrame(
        {"vp": f"v{n}", "item": item, "eye": eye, "stelle": at, "word": word}
        | {"zeit": 200 + 30 * n + at + 100 * (eye == "L")}
        for n in range(3)
        for item, text in texts.items()
        for eye in "LR"
        for at, word in enumerate(text.split())
    )


@pytest.fixture
def study(rows, tmp_path):
    """The table's layout after one edit."""
    text = describe_layout(rows)
    for name, role in {"vp": "reader", "stelle": "word_id", "zeit": "TRT"}.items():
        text = text.replace(f'"{name}" = ""', f'"{name}" = "{role}"')
    text = text.replace('# where = ["type!=practice"]', 'where = ["item!=warmup", "eye=R"]')
    (path := tmp_path / "study.toml").write_text(text)
    return path


def test_a_table_that_would_be_refused_is_laid_out_with_its_values(rows):
    text = describe_layout(rows)
    roles = {"vp": "", "item": "text_id", "eye": "", "stelle": "", "word": "word", "zeit": ""}
    assert tomllib.loads(text) == {"columns": roles}
    assert "# Still unclear:" in text
    assert "# 1, 2, warmup" in text


def test_one_edit_reads_every_file_of_the_study(rows, study, tmp_path):
    files = [tmp_path / f"{name}.csv" for name in rows.vp.unique()]
    for path in files:
        rows[rows.vp == path.stem].to_csv(path, index=False)
    prepared = prepare(files, layout=study)
    assert prepared.table.TRT.tolist() == [230, 231, 232] * 2
    assert sum(one.count for one in prepared.left_out) == len(rows) - 18
    assert "3 readers, 2 texts" in describe_layout(rows, layout=study).replace("\n# ", " ")


def test_options_win_over_the_layout(rows, study):
    assert prepare(rows, layout=study, where="eye=L").table.TRT[0] == 330
    assert prepare(rows.assign(x=500), layout=study, columns={"TRT": "x"}).table.TRT[0] == 500


def test_a_layout_of_a_layout_is_the_same(rows, study):
    assert tomllib.loads(describe_layout(rows, layout=study)) == tomllib.loads(study.read_text())


@pytest.mark.parametrize(
    "name", ["interest_areas.tsv", "garden_paths.csv", "reviews.csv", "signals-synthetic.csv"]
)
def test_a_layout_that_nobody_edited_changes_nothing(cogsig, examples, tmp_path, name):
    assert cogsig("layout", examples / name, "-o", tmp_path / "l.toml").code == 0
    assert "# Understood:" in (tmp_path / "l.toml").read_text()
    plain = cogsig("predict", examples / name)
    assert plain.code == 0
    assert cogsig("predict", examples / name, "--layout", tmp_path / "l.toml") == plain


def test_edits_are_not_overwritten(cogsig, rows, study, tmp_path):
    rows.to_csv(tmp_path / "t.csv", index=False)
    edited = study.read_text()
    assert "may hold your edits" in cogsig("layout", tmp_path / "t.csv", "-o", study).err
    assert study.read_text() == edited


def test_a_bad_row_does_not_withhold_the_columns(cogsig):
    run = cogsig("layout", "-", stdin=b"sentence_id,word\n" + b"1,Go\n" * 9 + b"1,on,now\n")
    assert tomllib.loads(run.out)["columns"] == {"sentence_id": "sentence_id", "word": "word"}
    assert "Still unclear: standard input, row 11" in run.out


@given(st.text(min_size=1, max_size=8).map("x{}x".format), st.text(max_size=30))
def test_no_name_or_cell_can_break_out_of_the_toml(name, cell):
    rows = pd.DataFrame({"sentence_id": [1], "word": ["Go"], name: [cell + "\nunits = 'x'"]})
    assert tomllib.loads(describe_layout(rows)) == {
        "columns": {"sentence_id": "sentence_id", "word": "word", name: ""}
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[columns]\nvp = "person"', "no role 'person'"),
        ('where = ["eey=R"]', "no column eey, which the layout filters"),
        ("wher = []", "unknown field `wher`"),
        ("[columns]\nvp = reader", "not a sound layout.*line 2"),
        ('[columns]\nvp = "word"\neye = "word"', "Name one column for word"),
    ],
)
def test_a_mistake_in_a_layout_is_named(rows, tmp_path, content, message):
    (tmp_path / "l.toml").write_text(content)
    with pytest.raises(CogsigError, match=message):
        prepare(rows, layout=tmp_path / "l.toml")


ROLES = {"reader": "vp", "word_id": "stelle", "TRT": "zeit"}


@pytest.mark.parametrize(
    ("where", "query"),
    [
        (["eye=R", "vp=v0,v2"], "eye == 'R' and vp != 'v1'"),
        (["eye!=L", "item!=warmup,2"], "eye == 'R' and item == '1'"),
        ({"eye": "L", "item": [1, 2.0]}, "eye == 'L' and item != 'warmup'"),
    ],
)
def test_a_filter_is_as_if_the_other_rows_were_not_there(rows, predictor, where, query):
    kept = rows.query(query)
    assert prepare(rows, columns=ROLES, where=where).table.equals(
        prepare(kept, columns=ROLES).table
    )
    found = predictor.predict(rows, columns=ROLES, where=where)
    assert found.index.equals(kept.index)
    assert found.equals(predictor.predict(kept, columns=ROLES))


def test_a_filter_compares_cells_as_typed(rows):
    with pytest.raises(CogsigError, match=r"leaves no row.*no row has eye r; it has L, R"):
        prepare(rows, columns=ROLES, where="eye=r")
    with pytest.raises(CogsigError, match="no column auge"):
        prepare(rows, columns=ROLES, where="auge=R")


def test_filtered_texts_keep_their_numbers(predictor):
    texts = pd.DataFrame({"text": ["One.", "Two.", "Three."], "split": ["a", "b", "a"]})
    everything = predictor.predict(texts, level="text")
    found = predictor.predict(texts, level="text", where="split=a")
    assert found["text_id"].tolist() == everything["text_id"].tolist()[::2]


def test_a_layout_does_not_convert_a_prepared_table_again(rows, study):
    study.write_text('units = "samples:500"\n' + study.read_text())
    table = prepare(rows, layout=study).table
    recorded = read_recorded(table, ReadOptions.of(layout=study), measures=["TRT"])
    assert (recorded.units, recorded.values[0, 0]) == ({"TRT": "ms"}, 460)
