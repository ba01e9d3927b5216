"""Which markup and which encoding a file is read with, in each command."""

import pytest

from cogsig_infer import show

TWO_WAYS = "*a* <b>b</b>"
CHOICES = [("markdown", ["a", "b"]), ("html", ["*a*", "b"]), ("none", ["*a*", "<b>b</b>"])]


@pytest.mark.parametrize(("markup", "words"), CHOICES)
def test_the_option_wins_over_the_name(cogsig, tmp_path, markup, words):
    for name in ("a.md", "a.html", "a.txt"):
        (path := tmp_path / name).write_text(TWO_WAYS)
        assert cogsig("predict", path, "--markup", markup).table().word.tolist() == words
        assert " ".join(words) in cogsig("show", path, "--markup", markup).out
    assert " ".join(words) in show(TWO_WAYS, markup=markup).text(80, False)


@pytest.mark.parametrize(("markup", "words"), CHOICES)
def test_text_to_train_on_is_read_without_its_markup(cogsig, tmp_path, monkeypatch, markup, words):
    from cogsig_train.recipes import fast

    def recording(*arguments):
        read.extend(parts := read_text(*arguments))
        return parts

    read, read_text = [], fast.read_text
    monkeypatch.setattr(fast, "read_text", recording)
    (text := tmp_path / "a.txt").write_text(TWO_WAYS)
    rows = "".join(f"{n},{w}{'s' * n},{len(w) + n}\n" for n in range(20) for w in ("a", "boat"))
    (gaze := tmp_path / "gaze.csv").write_text("sentence_id,word,TRT\n" + rows)
    options = ["--no-refit", "--language", "en", "--text", text, "--markup", markup]
    assert cogsig("train", gaze, "-o", tmp_path / "model", *options).code == 0
    assert read[0].text.to_pylist() == words


@pytest.mark.parametrize(("markup", "words"), [*CHOICES, ("auto", ["a", "b"])])
def test_fixations_take_their_words_from_what_was_shown(cogsig, tmp_path, markup, words):
    (text := tmp_path / "a.md").write_text(TWO_WAYS)
    (report := tmp_path / "f.csv").write_text("reader,text_id,word_id,fixation_duration\nr,1,2,200")
    found = cogsig("prepare", report, "--words", text, "--markup", markup).table()
    assert found.word.tolist() == words
    assert found.TRT.tolist() == [0, 200]


def test_undeclared_markup_gets_advice_that_works(cogsig, tmp_path):
    (path := tmp_path / "reviews.csv").write_text("text\nFine.<br /><br />Go and see it.\n")
    assert "--markup html" in cogsig("predict", path).err
    run = cogsig("predict", path, "--markup", "html")
    assert run.table().word.tolist() == ["Fine.", "Go", "and", "see", "it."]
    assert not run.err


@pytest.mark.parametrize(
    ("head", "codec", "text", "options"),
    [
        ('<meta charset="KOI8-R">', "koi8-r", "Привет", []),
        ("<!-- <meta charset=big5> --><meta charset=latin2>", "iso8859-2", "Śląsk", []),
        ("<meta charset=nonsense><meta charset=iso-2022-jp>", "iso2022-jp", "天気", []),
        ('<meta http-equiv=Content-Type content="text/html; charset=big5">', "big5", "天氣", []),
        ("<meta charset=iso-8859-1>", "cp1252", "“œuf”", []),
        ("<meta charset=gb2312>", "gb18030", "㐀", []),
        ('<?xml version="1.0" encoding="euc-jp"?>', "euc-jp", "天気", []),
        ("<meta charset=utf-16>", "utf-8", "café", []),
        ("<meta charset=koi8-r>", "utf-8", "café", []),
        ("<meta charset=koi8-r>", "cp1251", "Привет", ["--encoding", "cp1251"]),
        ("<meta charset=koi8-r>", "utf-16", "café", ["--encoding", "cp1251"]),
    ],
)
def test_a_page_is_decoded_as_it_declares(cogsig, tmp_path, head, codec, text, options):
    (path := tmp_path / "a.html").write_bytes(f"{head}<p>{text}".encode(codec))
    assert "".join(cogsig("predict", path, *options).table().word) == text
