"""Row groups that were encoded apart make the file that pyarrow would, and Polars reads it."""

import datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cogsig_infer.tables import table_writer


def batch_of(rows, first):
    numbers = range(first, first + rows)
    columns = {
        "word": pa.array([None if n % 7 == 0 else f"é{n}" for n in numbers], pa.string()),
        "tags": pa.array([[n, n + 1] for n in numbers], pa.list_(pa.int64())),
        "meta": pa.array([{"a": n % 2 == 0} for n in numbers], pa.struct([("a", pa.bool_())])),
        "label": pa.array(["xy"[n % 2] for n in numbers], pa.string()).dictionary_encode(),
        "when": pa.array(
            [datetime.datetime(2020, 1, 1 + n % 28) for n in numbers], "timestamp[us]"
        ),
        # Thrift writes the length of a list of over 14 items in another way.
        **{f"n{place}": pa.array(numbers, pa.int64()) for place in range(15)},
        "TRT": pa.array([n / 4 for n in numbers], pa.float32()),
    }
    return pa.record_batch(columns)


@pytest.mark.parametrize("sizes", [[0], [3], [0, 2, 0, 1], [1] * 20, [30_000, 5, 30_000]])
def test_joined_row_groups_are_those_of_one_writer(tmp_path, sizes):
    batches = [batch_of(rows, 100 * place) for place, rows in enumerate(sizes)]
    ours, theirs, schema = tmp_path / "a.parquet", tmp_path / "b.parquet", batches[0].schema
    with (
        table_writer(ours) as writer,
        pq.ParquetWriter(theirs, schema, use_dictionary=schema.names) as peer,
    ):
        for batch in batches:
            writer.write(writer.encode(batch))
            if len(batch):
                peer.write_batch(batch)
    assert pl.read_parquet(ours).to_dicts() == pl.read_parquet(theirs).to_dicts()
    assert pq.read_table(ours).equals(pq.read_table(theirs))
    assert (
        pq.read_metadata(ours).to_dict()["row_groups"]
        == pq.read_metadata(theirs).to_dict()["row_groups"]
    )
