"""Plain text with a text a line."""

import io
import textwrap

import pandas as pd
import pytest

from cogsig_infer.tables import decoding

POSTS = ["text", "no boats today, then", "", "wer hat meinen roten Schal gesehen", "see you at six"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block", [5, 1 << 20])
def test_each_line_is_read_as_a_row_would_be(
    cogsig, predictor, tmp_path, monkeypatch, ending, block
):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    (path := tmp_path / "posts.txt").write_bytes(ending.join(POSTS).encode())
    found = pd.read_csv(io.StringIO(cogsig("predict", path, "--lines").out))
    expected = predictor.predict(POSTS)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-5)
    pd.testing.assert_frame_equal(predictor.predict(ending.join(POSTS), lines=True), expected)


def test_bad_lines_can_be_listed(cogsig, tmp_path):
    thai = "มนุษย์ทั้งหลายเกิดมามีอิสระ".encode()
    (path := tmp_path / "posts.txt").write_bytes(
        b"it left\n" + thai + b"\ncaf\xe9 au lait\nwe stayed"
    )
    run = cogsig("predict", path, "--lines", "--encoding=utf-8", "--rejects", tmp_path / "bad.csv")
    assert pd.read_csv(io.StringIO(run.out)).text_id.tolist() == [0, 0, 3, 3]
    assert pd.read_csv(tmp_path / "bad.csv").iloc[:, 1].tolist() == [2, 3]


PROSE = "The keeper climbed the stairs every evening and lit the lamp for the ships at sea. " * 9


@pytest.mark.parametrize(
    ("text", "is_suggested"),
    [
        ("\n".join(filter(None, POSTS)), True),
        ("the ferry is late again!\nlovely sunset tonight\nwho lost a hat", True),
        (textwrap.fill(PROSE, 72), False),
        (PROSE.replace(". ", ".\n"), False),
        ("Buy\n- eggs\n- milk\n- bread", False),
    ],
)
def test_a_note_suggests_it_where_lines_run_together(cogsig, tmp_path, text, is_suggested):
    (path := tmp_path / "a.txt").write_text("so it goes\n" * is_suggested + text)
    run = cogsig("predict", path)
    assert (run.code, "--lines" in run.err) == (0, is_suggested)


def test_a_page_is_not_cut_into_lines_unasked(cogsig, tmp_path):
    (path := tmp_path / "a.html").write_text("<p>One</p>\n<p>Two</p>")
    assert "name its --markup" in cogsig("predict", path, "--lines").err
    run = cogsig("predict", path, "--lines", "--markup", "html")
    assert pd.read_csv(io.StringIO(run.out)).word.tolist() == ["One", "Two"]
