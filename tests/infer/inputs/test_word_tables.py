"""Which rows make a sentence, and in which order they are read."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer import CogsigError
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
