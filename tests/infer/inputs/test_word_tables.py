"""Which rows make a sentence, and in which order they are read."""

import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer import CogsigError, Predictor
from cogsig_infer.inputs import word_tables
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.sources import open_source
from cogsig_infer.tables import table


def read_word_table(source, columns=None):
    return word_tables.whole_word_table(open_source(source, ReadOptions.of(columns=columns)))


def lengths(columns=None, **ids):
    size = len(next(iter(ids.values())))
    return read_word_table(
        pd.DataFrame({**ids, "word": ["w"] * size}), columns
    ).words.lengths.tolist()


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (dict(sentence_id=[7, 7, 3], word_id=[2, 9, 0]), [2, 1]),
        (dict(sentence_id=["a", "a", "b"]), [2, 1]),
        (dict(sentence_id=[0, 0, 0, 0], word_id=[0, 1, 0, 1]), [2, 2]),
        (dict(sentence_id=[0, 0, 1, 0, 0, 1], word_id=[1, 2, 1, 1, 2, 1]), [2, 1, 2, 1]),
        (dict(text_id=[1, 1, 2, 2], sentence_id=[0, 0, 0, 0]), [2, 2]),
        (dict(item=[1, 1, 2, 2], sentence_id=[0, 0, 0, 0]), [2, 2]),
        (dict(Subject=[1, 1, 2, 2], sentence_id=[0, 0, 0, 0], word_id=[0, 1, 2, 3]), [4]),
    ],
)
def test_sentences(ids, expected):
    assert lengths(**ids) == expected


def test_the_users_own_column_parts_texts():
    assert lengths({"text_id": "tale"}, tale=[1, 1, 2, 2], sentence_id=[0, 1, 0, 1]) == [1] * 4


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (dict(sentence_id=[0, 1, 0, 1]), "row 2: rows with this sentence_id came earlier"),
        (dict(sentence_id=[0, 0, 0], word_id=[1, 1, 1]), "row 1: this row has the same"),
        (dict(sentence_id=[0, 0, 0, 0], word_id=[0, 0, 1, 1]), "row 1: this row has the same"),
    ],
)
def test_rows_that_no_sorting_could_mend_are_refused(ids, message):
    with pytest.raises(CogsigError, match=message):
        lengths(**ids)


@given(st.permutations([(s, w) for s in range(2) for w in range(12)]), st.integers(1, 24))
def test_numbered_rows_may_come_in_any_order(rows, chunk_rows):
    frame = pd.DataFrame(rows, columns=["sentence_id", "word_id"])
    frame["word"] = [f"s{sentence}w{word}" for sentence, word in rows]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "CHUNK_ROWS", chunk_rows)
        found = read_word_table(frame).words.sentences()
    assert sorted(found) == [[f"s{s}w{w}" for w in range(12)] for s in range(2)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,0,a\n\n0,1,\n", "row 4: word is empty"),
        ("0,0,a\n,1,b\n1,0,c\n", "row 3: sentence_id is empty"),
        ("0,0,a\n0,,b\n", "row 3: word_id is missing"),
        ('0,0,"Hello\n0,1,there"\n', "row 2: a quote opens here"),
        ("".join(f"0,{n},w\n" for n in range(11)), "row 2: a sentence here is over the limit"),
    ],
)
def test_a_bad_row_is_named(tmp_path, monkeypatch, rows, message):
    monkeypatch.setattr(word_tables, "MAX_SENTENCE_WORDS", 10)
    (tmp_path / "t.csv").write_text("sentence_id,word_id,word\n" + rows)
    with pytest.raises(CogsigError, match=message):
        read_word_table(tmp_path / "t.csv")


def many_sentences(count=1500):
    """More rows than those on which a stream settles its roles."""
    words = ["The", "otter", "met", "Anna", "there."]
    cells = [(n, at, word) for n in range(count) for at, word in enumerate(words)]
    return pd.DataFrame(cells, columns=["sentence_id", "word_id", "word"])


def test_a_long_file_that_is_unsorted_from_its_start_is_sorted(cogsig, tmp_path):
    rows = many_sentences().sample(frac=1, random_state=0)
    rows.to_csv(tmp_path / "t.csv", index=False)
    assert cogsig("predict", tmp_path / "t.csv", "-o", tmp_path / "out.csv").code == 0
    found = pd.read_csv(tmp_path / "out.csv")
    assert found.iloc[:, :3].equals(rows.reset_index(drop=True))
    assert found.groupby("word_id").TRT.nunique().eq(1).all()


def test_a_late_stray_row_is_sorted_in_memory_and_refused_in_a_stream(predictor, cogsig, tmp_path):
    rows = many_sentences()
    rows = pd.concat([rows.drop(7), rows.loc[[7]]])
    assert predictor.predict(rows).groupby("word_id").TRT.nunique().eq(1).all()
    rows.to_csv(tmp_path / "t.csv", index=False)
    run = cogsig("predict", tmp_path / "t.csv", "-o", tmp_path / "out.csv")
    assert "row 7501: by its sentence_id, word_id, this row is out of reading order" in run.err
    assert not (tmp_path / "out.csv").exists()


def test_a_second_reader_far_down_a_stream_is_named(cogsig, tmp_path):
    rows = pd.concat([many_sentences().assign(vp=name, TRT=200) for name in "ab"])
    rows.to_csv(tmp_path / "t.csv", index=False)
    assert "--column reader=vp" in cogsig("predict", tmp_path / "t.csv", "--level", "sentence").err


@pytest.mark.parametrize("name", ["item", "subject", "source"])
def test_a_column_that_changes_inside_sentences_is_no_id(predictor, name):
    rows = many_sentences(4)
    found = predictor.predict(rows.assign(**{name: rows.index // 2}))
    assert found["TRT"].equals(predictor.predict(rows)["TRT"])
    assert f"{name} changes inside sentences" in found.attrs["notes"][0]


def test_no_column_of_unknown_name_cuts_a_sentence(predictor):
    rows = many_sentences(3).drop(columns="word_id")
    rows = rows.assign(region=["pre", "pre", "crit", "crit", "post"] * 3, part=rows.index // 2)
    assert predictor.predict(rows, level="sentence")["words"].tolist() == [5] * 3


def test_ids_that_differ_only_by_case_are_different_sentences(predictor):
    rows = many_sentences(3).assign(
        sentence_id=lambda r: r.sentence_id.map(["aB", "Ab", "ab"].__getitem__)
    )
    found = predictor.predict(rows.drop(columns="word_id"), level="sentence")
    assert found["sentence_id"].tolist() == ["aB", "Ab", "ab"]


def test_without_sentence_ids_a_text_is_split_in_its_own_language():
    german, text = Predictor(language="de"), "Am 3. Mai in Berlin. Dann kam er."
    found = german.predict(pd.DataFrame({"text_id": 1, "word": text.split()}), level="sentence")
    assert found["sentence"].tolist() == ["Am 3. Mai in Berlin.", "Dann kam er."]
    assert found.iloc[:, -3:].equals(german.predict(text, level="sentence").iloc[:, -3:])


def test_what_the_user_names_wins_and_frees_the_column():
    rows = pd.DataFrame({"sentence_id": 0, "word": [1, 2, 3], "form": ["We", "are", "off."]})
    with pytest.raises(CogsigError, match="word holds numbers"):
        read_word_table(rows)
    assert read_word_table(rows, {"word": "form"}).words.lengths.tolist() == [3]
    assert (
        read_word_table(rows, {"word": "form", "text_id": "word"}).words.lengths.tolist() == [1] * 3
    )


def test_a_terminal_is_told_what_was_understood(cogsig, tmp_path, monkeypatch):
    many_sentences(2).rename(columns={"word": "token"}).to_csv(tmp_path / "t.csv", index=False)
    assert cogsig("predict", tmp_path / "t.csv").err == ""

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(io, "StringIO", Terminal)
    (line,) = cogsig("predict", tmp_path / "t.csv").err.splitlines()
    assert "word table (sentence_id, word_id, word=token)" in line
