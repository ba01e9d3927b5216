"""`cogsig predict` and `cogsig info`."""

import io
import json
import os
import pty
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cogsig_infer.tables import open_table, write_table

FORMATS = ["csv", "tsv", "jsonl", "jsonl.gz", "parquet", "xlsx"]


def test_plain_text_a_text_table_and_standard_input_agree(cogsig, examples, tmp_path, predictor):
    text = (examples / "lighthouse.txt").read_text()
    pd.DataFrame({"Sentence": text.split("\n\n")}).to_csv(tmp_path / "texts.csv", index=False)
    result = cogsig("predict", examples / "lighthouse.txt")
    assert (result.code, result.err) == (0, "")
    assert cogsig("predict", tmp_path / "texts.csv").out == result.out
    on_windows = text.replace("\n", "\r\n")
    piped = cogsig("predict", "-", stdin=on_windows.encode("utf-16"))
    for found, texts in (result, text.split("\n\n")), (piped, on_windows.split("\r\n\r\n")):
        expected = predictor.predict(texts)
        pd.testing.assert_frame_equal(found.table(), expected, check_dtype=False, rtol=1e-5)
    assert piped.table().TRT.equals(result.table().TRT)


@pytest.mark.parametrize("prose", ["A word, text, or sentence.\nMore.", "Word\n\nIt means a unit."])
def test_prose_is_not_taken_for_a_header(cogsig, prose):
    assert cogsig("predict", "-", stdin=prose.encode()).table().word.tolist() == prose.split()


@pytest.mark.parametrize("ending", FORMATS)
def test_every_format_goes_in_and_comes_out(cogsig, examples, tmp_path, predictor, ending):
    words = pd.read_csv(examples / "garden_paths.csv")
    write_table(words, tmp_path / f"in.{ending}")
    assert cogsig("predict", tmp_path / f"in.{ending}", "-o", tmp_path / f"out.{ending}").code == 0
    chunk = open_table(tmp_path / f"out.{ending}", ["word"]).whole()
    assert chunk.strings("word").to_pylist() == words.word.tolist()
    np.testing.assert_allclose(chunk.numbers("TRT"), predictor.predict(words).TRT, rtol=1e-5)


def test_the_real_test_sentences_come_back_row_for_row(cogsig, corpus):
    given = corpus("cmcl2021-test").read_text(encoding="utf-8").splitlines()
    lines = cogsig("predict", corpus("cmcl2021-test"), "--model", "cmcl").out.splitlines()
    assert lines[0].startswith("sentence_id,word_id,word,nFix_input,")
    assert [line.rsplit(",", 5)[0] for line in lines[1:]] == given[1:]


def test_own_columns_and_kept_ones(cogsig):
    table = b"key;body;stars\n007;Go now.;5\n"
    options = ["--column", "text=body", "--column", "id=key", "--keep", "STARS"]
    lines = cogsig("predict", "-", *options, stdin=table).out.splitlines()
    assert lines[0].startswith("text_id,sentence_id,word_id,word,start,end,stars,")
    assert lines[2].startswith("007,0,1,now.,3,7,5,")


def test_several_files_are_told_apart(cogsig, examples, tmp_path):
    (tmp_path / "b.txt").write_text("Go.")
    frame = cogsig("predict", examples / "lighthouse.txt", tmp_path / "b.txt").table()
    assert frame.iloc[-1, :5].tolist() == [str(tmp_path / "b.txt"), 0, 0, 0, "Go."]
    assert (
        "other columns" in cogsig("predict", tmp_path / "b.txt", examples / "garden_paths.csv").err
    )


def test_a_late_fault_leaves_the_earlier_output(cogsig, tmp_path):
    rows = "".join(f"{n},word\n" for n in range(300_000))
    (tmp_path / "in.csv").write_text(f'sentence_id,word\n{rows}300000,"open\n')
    for name in ("out.csv", "out.parquet"):
        (tmp_path / name).write_text("earlier")
        result = cogsig("predict", tmp_path / "in.csv", "-o", tmp_path / name)
        assert (result.code, result.err.count("\n")) == (1, 2)
        assert "in.csv, line 300002" in result.err
        assert (tmp_path / name).read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.csv -o link.csv", "is also an input"),
        ("in.csv -o out.docx", "does not tell a format"),
        ("in.csv -o no/out.csv", "there is no folder"),
        ("absent.txt", "There is no file absent.txt"),
        ("in.csv --keep nope", "has no column nope"),
        ("in.csv --column token=word", "no role 'token'"),
        ("in.csv --encoding klingon", "no encoding 'klingon'"),
    ],
)
def test_a_mistake_is_one_line(cogsig, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("text\nGo.\n")
    (tmp_path / "link.csv").symlink_to("in.csv")
    result = cogsig("predict", *arguments.split())
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err


def test_a_terminal_gets_a_table_that_cannot_drive_it():
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "cogsig_cli", "predict", "-"]
    subprocess.run(command, input=b"It is \x1b[2J gone.", stdout=terminal, check=True)
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)
    assert shown.split()[:4] == ["text_id", "sentence_id", "word_id", "word"]
    assert "\x1b" not in shown
    assert "\\x1b[2J" in shown


def test_info_shows_units_scores_and_devices(cogsig):
    shown = cogsig("info").out
    assert shown.startswith(cogsig("--version").out)
    assert all(part in shown for part in ("general (default)", " ms ", "dev split", "cuda: "))
    assert (
        json.loads(cogsig("info", "cmcl", "--json").out)["models"]["cmcl"]["measures"]["TRT"]
        == "cmcl"
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("table.txt", "Some prose.\n\n| id | text |\n|--|--|\n| 1 | more prose |\n"),
        ("example.md", "Some prose.\n\nid,text\n1,more\n"),
        ("list.txt", "Some prose.\nEach has an id, text, sentence, and more.\n"),
    ],
    ids=["markdown table", "markdown", "list"],
)
def test_prose_that_names_columns_loses_no_word(cogsig, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert (
        pd.read_csv(io.StringIO(cogsig("predict", tmp_path / name).out)).word.tolist()
        == text.split()
    )


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (b"n,review\n1,Fine.\n", ["--column", "text=reviews"], "no column reviews"),
        (b"text,sentence\nStory1,It began.\n", [], "both text and sentence"),
    ],
    ids=["misspelt", "ambiguous"],
)
def test_the_wrong_text_is_not_scored(cogsig, table, options, message):
    done = cogsig("predict", "-", *options, stdin=table)
    assert (done.code, done.out) == (1, "")
    assert message in done.err


def test_measures_are_given_as_asked(cogsig, examples):
    def table(*options):
        result = cogsig("predict", examples / "lighthouse.txt", *options)
        assert result.code == 0, result.err
        return pd.read_csv(io.StringIO(result.out))

    usual, every, two = table(), table("--measures", "all"), table("--measures", "tfd,nFix")
    assert list(usual)[-5:] == ["nFix", "FFD", "GPT", "TRT", "fixProp"]
    assert list(two) == [*list(usual)[:-5], "TRT", "nFix"]
    assert usual.equals(every[list(usual)])
    assert two.equals(usual[list(two)])
    refusal = cogsig("predict", examples / "lighthouse.txt", "--measures", "N400")
    assert "does not predict N400. Choose from nFix" in refusal.err
