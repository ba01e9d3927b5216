"""Big jobs: an output for each input, runs that resume, and lists of bad rows."""

import gzip
import io
import json
import os
import shutil

import pandas as pd
import pytest

from cogsig_infer import CogsigError, Predictor, predict_files
from cogsig_infer.tables import json_blocks

THAI = "เรือข้ามฟากออกจากท่าแต่เช้าตรู่และยังไม่กลับมาจนถึงตอนนี้"


def lines(*texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)

    return write


def files_in(folder):
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in found if not name.startswith(".cogsig"))


def test_each_input_gets_what_it_would_alone(cogsig, write, tmp_path):
    pairs = {"a/x.csv": "a/x.txt", "b/x.csv": "b/x.txt", "y.jsonl": "y.jsonl.gz"}
    pairs |= {"z.md.csv": "z.md", "z.txt.csv": "z.txt"}
    for number, name in enumerate(pairs.values()):
        text = f"Ferry {number} left."
        write(f"in/{name}", gzip.compress(lines(text).encode()) if "gz" in name else text)
    for name in ("README.md", "a/state.json", "_SUCCESS", "a.png", ".git/config", "b/._x.txt"):
        write(f"in/{name}", "No data.")
    (tmp_path / "in/a/back").symlink_to(tmp_path / "in")
    done = cogsig("predict", "in", "-o", "out/")
    assert "Left out 4 files not named like data" in done.err
    assert files_in(tmp_path / "out") == list(pairs)
    for output, source in pairs.items():
        cogsig(
            "predict", f"in/{source}", "-o", alone := tmp_path / f"alone.{output.split('.')[-1]}"
        )
        assert (tmp_path / "out" / output).read_bytes() == alone.read_bytes()
    assert cogsig("predict", "in/a/x.txt", "in/b/x.txt", "in/a/x.txt", "-o", "two/").code == 0
    assert files_in(tmp_path / "two") == ["a/x.csv", "b/x.csv"]
    together = pd.read_csv(io.StringIO(cogsig("predict", "in").out))
    assert together.source.unique().tolist() == [f"in/{name}" for name in pairs.values()]


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "parquet"])
@pytest.mark.parametrize("level", ["word", "text"])
def test_empty_shards_have_the_columns_of_the_others(cogsig, write, tmp_path, format, level):
    for name in ("a.jsonl", "b.csv", "c.parquet", "d.jsonl.zst"):
        write(f"in/{name}", "")
    write("in/e.json", "[]")
    options = ["--format", format, "--level", level]
    assert cogsig("predict", "in", "-o", "none/", *options).code == 0
    write("in/f.jsonl", '{"id": "k", "text": "It left."}')
    assert cogsig("predict", "in", "-o", "out/", *options).code == 0
    assert files_in(tmp_path / "out") == [f"{name}.{format}" for name in "abcdef"]
    if format == "parquet":
        assert set(pd.read_parquet("out").text_id) == {"k"}
    else:
        header = (tmp_path / f"out/f.{format}").read_text().splitlines()[: format != "jsonl"]
        assert (tmp_path / f"out/a.{format}").read_text().splitlines() == header
    assert "Left out 5 files without rows" in cogsig("predict", "in").err


def test_only_what_changed_is_scored_again(write, tmp_path, predictor, relabelled):
    write("in/a.jsonl", lines("One two."))
    write("in/b.jsonl", lines("One two three."))
    notes = []

    def run(model=predictor, **options):
        return predict_files("in", "out/", model, on_note=notes.append, **options)

    assert (run(), run()) == (5, 0)
    assert "Skipped 2 of 2 inputs" in notes[-1]
    before = (tmp_path / "in/a.jsonl").stat()
    write("in/a.jsonl", lines("Six two."))  # Even with its size and time as they were.
    os.utime("in/a.jsonl", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run() == 2
    (tmp_path / "out/b.jsonl").unlink()
    assert run() == 3
    write("out/b.jsonl", "cut")
    write("out/.cogsig/a.jsonl.json", "{")
    assert (run(), run(Predictor(threads=1))) == (5, 0)
    models = [Predictor("cmcl"), Predictor(language="de"), Predictor(measures="TRT")]
    changes = [{"level": "text"}, {"add": ["zipf"]}, {"keep": ["text"]}, {"markup": "html"}]
    for change in [*changes, *({"model": model} for model in models)]:
        assert (run(**change), run(**change), run()) == (5, 0, 5)
    shutil.move("in", "moved")
    assert predict_files("moved", "out", predictor) == 0


def test_an_input_with_a_new_ending_is_scored_again(write, tmp_path, predictor):
    write("in/a.txt", "It *left*.")
    predict_files("in", "out/", predictor)
    (tmp_path / "in/a.txt").rename("in/a.md")
    predict_files("in", "out/", predictor)
    assert pd.read_csv("out/a.csv").word.tolist() == ["It", "left."]


@pytest.mark.parametrize("folder", ["in/out/", "in/", "./"])
def test_an_output_is_never_read_back(cogsig, write, tmp_path, folder):
    write("in/a.txt", "It left.")
    for _ in range(2):
        done = cogsig("predict", "in", "-o", folder)
        assert [path.name for path in tmp_path.rglob("*.csv")] == ["a.csv"]
    assert "Skipped 1 of 1" in done.err
    assert "Skipped 1 of 1" in cogsig("predict", "in/a.txt", f"{folder}a.csv", "-o", folder).err


@pytest.mark.parametrize("given", ["in", "in/sea", "in/sea/deep"])
def test_inputs_beside_earlier_outputs_are_scored(cogsig, write, tmp_path, given):
    write("in/sea/deep/a.txt", "It sank.")
    assert cogsig("predict", "in/sea", "-o", "in/sea/").code == 0
    done = cogsig("predict", given)
    assert pd.read_csv(io.StringIO(done.out)).word.tolist() == ["It", "sank."]
    assert "Left out 1 file that an earlier run wrote (in/sea/deep/a.csv)" in done.err


def test_a_folder_among_the_outputs_may_be_a_link(cogsig, write, tmp_path):
    write("in/sea/a.txt", "It left.")
    for name in ("out", "disk"):
        (tmp_path / name).mkdir()
    (tmp_path / "out/sea").symlink_to("../disk")
    assert cogsig("predict", "in", "-o", "out/").code == 0
    assert pd.read_csv("disk/a.csv").word.tolist() == ["It", "left."]
    assert "Skipped 1 of 1" in cogsig("predict", "in", "-o", "out/").err
    assert "other than its own outputs" in cogsig("predict", "out").err
    write("in/sky/a.txt", "It flew.")
    (tmp_path / "out/sky").symlink_to("../disk")
    assert "would both give" in cogsig("predict", "in", "-o", "out/").err


def test_nothing_is_written_over_but_the_same_inputs_output(cogsig, write, tmp_path):
    write("a/x.csv", "text\nIt left.\n")
    write("b/x.csv", "text\nIt came.\n")
    for name in ("x.txt", "x.md", "x.txt.tab"):
        write(f"c/{name}", "text\nIt came.\n")
    assert cogsig("predict", "a/x.csv", "-o", "out/").code == 0
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for arguments, message in [
        ("b/x.csv -o out/", "out/x.csv is the output of a/x.csv"),
        ("a -o a/", "is no earlier output"),
        ("a -o b/", "is no earlier output"),
        ("c -o new/", "would both give"),
        ("a -o a/x.csv", "is also an input"),
        ("a -o new/ --rejects a/x.csv", "is also an input"),
        ("a -o new/ --rejects new/x.csv", "is also an output"),
        ("a -o new.csv --rejects new.csv", "is also an output"),
        ("- -o new/", "made from files"),
        ("a -o new.csv --format tsv", "for a folder"),
        ("a -o a/x.csv/", "is a file"),
    ]:
        done = cogsig("predict", *arguments.split())
        assert done.code == 1
        assert message in done.err
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


BAD_FILES = {
    "a.jsonl": lines("One.") + '{"text": "Tw\n{"txet": 1}\n' + lines(THAI, "Five."),
    "a.json": '[\n{"text": "One."},\n{"text": "Tw\n{"txet": 1},\n' + lines(THAI, "Five.") + "]",
    "a.csv": f'n,text\n0,One.\n1,"Tw\n2,a,b\n3,{THAI}\n4,"Five."\n',
    "a.tsv": f"n\ttext\n0\tOne.\n1\n2\tcaf\udce9\n3\t{THAI}\n4\tFive.\n",
}


@pytest.mark.parametrize("level", ["word", "sentence", "text"])
@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_rows_are_listed_and_move_no_id(cogsig, write, tmp_path, name, level):
    write(name, BAD_FILES[name].encode(errors="surrogateescape"))
    refusal = cogsig("predict", name, "-o", "out.csv")
    assert (refusal.code, files_in(tmp_path)) == (1, [name])
    assert "--rejects FILE" in refusal.err
    done = cogsig("predict", name, "-o", "out.csv", "--rejects", "bad.csv", "--level", level)
    assert "Left out 3 bad rows" in done.err
    assert pd.read_csv("out.csv").text_id.tolist() == [0, 4]
    bad, first = pd.read_csv("bad.csv"), 2 if name == "a.jsonl" else 3
    assert list(zip(bad.file, bad.line, strict=True)) == [(name, first + n) for n in range(3)]
    assert "script without spaces" in bad.reason[2]


def test_a_resumed_run_keeps_the_earlier_rejects(cogsig, write):
    write("in/a.jsonl", lines("One.") + "{\n")
    write("in/b.parquet", "PAR1")
    write("in/c.jsonl", "{\n")
    command = ["predict", "in", "-o", "out/", "--rejects", "out/bad.log"]
    assert "not a whole Parquet" in cogsig(*command).err
    pd.DataFrame({"text": ["Two.", THAI]}).to_parquet("in/b.parquet")
    for skipped in (1, 3):
        assert f"Skipped {skipped} of 3" in cogsig(*command).err
        listed = pd.read_csv("out/bad.log", sep="\t")[["file", "line"]].to_numpy().tolist()
        assert listed == [["in/a.jsonl", 2], ["in/b.parquet", 2], ["in/c.jsonl", 1]]
    assert "--rejects FILE" in cogsig(*command[:-2]).err
    write("in/a.jsonl", lines("One."))
    cogsig(*command)
    assert len(pd.read_csv("out/bad.log", sep="\t")) == 2


def test_a_line_over_the_limit_is_a_bad_row(write, monkeypatch, predictor):
    monkeypatch.setattr(json_blocks, "MAX_ROW_BYTES", 1000)
    write("a.jsonl", lines("One.", "a " * 1_500_000, "Three."))
    with pytest.raises(CogsigError, match=r"line 2: .*over the limit"):
        predict_files("a.jsonl", "out.csv", predictor)
    predict_files("a.jsonl", "out.csv", predictor, rejects="bad.csv")
    assert pd.read_csv("out.csv").text_id.tolist() == [0, 2]
    assert pd.read_csv("bad.csv").line.tolist() == [2]


def test_bad_rows_of_a_word_table(cogsig, write):
    write("a.csv", "sentence_id,word_id,word\n0,0,It\n0,1,a,b\n0,2,left.\n1,0,\n1,1,Go.\n")
    done = cogsig("predict", "a.csv", "--rejects", "bad.csv")
    assert pd.read_csv(io.StringIO(done.out)).word.tolist() == ["It", "left.", "Go."]
    assert pd.read_csv("bad.csv").line.tolist() == [3, 5]


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_a_line_of_running_text_with_bad_bytes(cogsig, write, name):
    text = "It left.\nA caf? shut.\nIt came.\n\nTh? end.\n\nSo long."
    write(name, text)
    clean = pd.read_csv(io.StringIO(cogsig("predict", name).out))
    write(name, text.encode().replace(b"?", b"\xe9"))
    assert "--rejects FILE" in cogsig("predict", name, "--encoding=utf-8").err
    done = cogsig("predict", name, "--encoding=utf-8", "--rejects=bad.csv")
    found = pd.read_csv(io.StringIO(done.out))
    assert found.word.tolist() == ["It", "left.", "It", "came.", "So", "long."]
    assert len(found.merge(clean, on=["text_id", "word", "start", "TRT"])) == 6
    assert pd.read_csv("bad.csv").line.tolist() == [2, 5]


def test_a_paragraph_that_loses_its_first_sentence_stays_a_text(cogsig, write):
    write("a.txt", b"It left.\n\nA caf\xe9 shut. It came back.")
    done = cogsig("predict", "a.txt", "--encoding=utf-8", "--rejects=bad.csv", "--level=text")
    assert pd.read_csv(io.StringIO(done.out)).words.tolist() == [2, 3]


def test_bad_lines_of_conll(cogsig, write):
    write("a.conll", b"It O\nleft O\nat once O\n\ncaf\xe9 O\nGo O\n")
    done = cogsig("predict", "a.conll", "--encoding=utf-8", "--rejects=bad.csv")
    assert pd.read_csv(io.StringIO(done.out)).word.tolist() == ["It", "left", "Go"]
    assert pd.read_csv("bad.csv").line.tolist() == [3, 5]


def test_a_file_of_bad_rows_alone(cogsig, write):
    write("a.jsonl", '{"text": "It\n{"te\n')
    done = cogsig("predict", "a.jsonl", "--rejects=bad.jsonl")
    assert (done.code, len(done.out.splitlines())) == (0, 1)
    assert pd.read_json("bad.jsonl", lines=True).line.tolist() == [1, 2]


def test_other_faults_of_one_row(cogsig, write):
    write("a.jsonl", lines("One.", "a " * 250_001, '[{"a":' * 5000, "Four."))
    done = cogsig("predict", "a.jsonl", "--rejects=bad.csv")
    assert pd.read_csv(io.StringIO(done.out)).text_id.tolist() == [0, 3]
    too_long, too_deep = pd.read_csv("bad.csv").reason
    assert ("250,000 words" in too_long, "deeper than 64" in too_deep) == (True, True)
    rows = [{"tokens": ["Go", "!"], "tags": tags} for tags in ([1, 2], [1], [3, 4])]
    write("b.json", json.dumps(rows))
    found = pd.read_csv(
        io.StringIO(cogsig("predict", "b.json", "--keep=tags", "--rejects=bad.csv").out)
    )
    assert found[["text_id", "tags"]].to_numpy().tolist() == [[0, 1], [0, 2], [2, 3], [2, 4]]
    assert pd.read_csv("bad.csv").line.tolist() == [2]


@pytest.mark.parametrize("name", ["bad.csv", "bad.jsonl"])
def test_a_list_of_rejects_among_the_inputs_is_no_input(cogsig, write, name):
    write("a.jsonl", lines("One."))
    assert cogsig("predict", ".", "-o", "out/", "--rejects", name).code == 0
    assert "Skipped 1 of 1" in cogsig("predict", ".", "-o", "out/", "--rejects", name).err
    assert "other than its own outputs" in cogsig("predict", "out").err
