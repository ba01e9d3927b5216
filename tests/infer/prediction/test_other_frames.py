"""Frames of other libraries give what the same frame of pandas does."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cogsig_infer import CogsigError, prepare, show

TEXTS = ["The keeper left, though nobody saw him go.", None, "Die Fähre ist längst weg."]
WORDS = {"sentence_id": [1, 1, 1, 2], "word": ["The", "photovoltaic-cell", "failed.", "Go."]}
TABLES = {
    "texts": ({"id": ["a", "b", "c"], "text": TEXTS, "stars": [1, 2, 3]}, {"keep": ["stars"]}),
    "words": (WORDS | {"note": ["a", None, "b", "c"]}, {}),
    "sentences": (WORDS, {"level": "sentence"}),
    "unsorted": (WORDS | {"word_id": [2, 1, 3, 1]}, {}),
    "tokens": (
        {"tokens": [["He", "did", "n't", "."], []], "tags": [[*"abcd"], []]},
        {"keep": ["tags"]},
    ),
    "chats": (
        {"messages": [[{"role": "user", "content": text} for text in TEXTS]]},
        {"columns": {"text": "messages[].content"}, "keep": ["messages[].role"]},
    ),
}


class OnlyAStream:
    """It can be read once, and has nothing but the protocol."""

    def __init__(self, columns):
        table = pa.table(columns)
        self.reader = pa.RecordBatchReader.from_batches(table.schema, table.to_batches(1))

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


def categorical(columns):
    return pl.DataFrame(columns).with_columns(pl.col(pl.String).cast(pl.Categorical))


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize(
    "make", [pl.DataFrame, categorical, pa.table, pa.record_batch, OnlyAStream]
)
@pytest.mark.parametrize("kind", TABLES)
def test_predict(predictor, make, kind):
    columns, options = TABLES[kind]
    found, expected = (predictor.predict(m(columns), **options) for m in (make, pd.DataFrame))
    assert cells(found) == cells(expected)
    assert found.attrs == expected.attrs


def test_long_numbers_with_gaps_come_back_exact(predictor):
    stamps = [2**62 + 1, None, 2, 3]
    assert predictor.predict(pl.DataFrame(WORDS | {"stamp": stamps})).stamp.tolist() == stamps
    texts = pl.DataFrame({"text": WORDS["word"], "stamp": stamps})
    assert predictor.predict(texts, keep=["stamp"]).stamp.tolist() == stamps


def test_a_slice_and_a_frame_without_rows(predictor):
    frame = pl.DataFrame({"text": TEXTS})
    assert predictor.predict(frame[2:]).word.tolist() == TEXTS[2].split()
    assert predictor.predict(frame[:0]).empty
    with pytest.raises(CogsigError, match="has no word or text column"):
        predictor.predict(pl.DataFrame())


@pytest.mark.parametrize("make", [pl.Series, pa.array, lambda texts: pa.chunked_array([texts])])
def test_a_column_is_several_texts(predictor, make):
    pd.testing.assert_frame_equal(
        predictor.predict(make(TEXTS[::2])), predictor.predict(TEXTS[::2])
    )


def test_a_lazy_frame_is_to_be_collected(predictor):
    with pytest.raises(CogsigError, match=r"LazyFrame holds no rows yet\. Call its collect\(\)"):
        predictor.predict(pl.LazyFrame({"text": TEXTS}))


def test_other_calls_take_them_too(predictor):
    recorded = {name: column * 2 for name, column in WORDS.items()}
    recorded |= {"reader": [*"aaaabbbb"], "TRT": [200, 400, 0, 100, 100, 300, 250, 150]}
    assert prepare(pl.DataFrame(recorded)).table.TRT.tolist() == [150, 350, 125, 125]
    assert (
        show(pl.DataFrame(WORDS), predictor).html() == show(pd.DataFrame(WORDS), predictor).html()
    )
