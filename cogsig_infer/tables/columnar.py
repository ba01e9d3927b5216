"""Parquet, Arrow's own files, and DataFrames."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard, cast

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Column
from cogsig_infer.errors import CogsigError, half_a_character
from cogsig_infer.tables.cells import TOKENS, array_of, holds_tokens, is_list, loose_type
from cogsig_infer.tables.columns import header_score
from cogsig_infer.tables.json_blocks import TOO_DEEP
from cogsig_infer.tables.table import CHUNK_ROWS, Chunk, Table, in_chunks, in_memory, one_batch

if TYPE_CHECKING:
    import pandas as pd

PARQUET, ARROW_FILE, ARROW_STREAM = b"PAR1", b"ARROW1\0\0", b"\xff\xff\xff\xff"
_FRAME = "The DataFrame"
_BATCH_BYTES, _SAMPLE = 1 << 20, 100


class ArrowFrame(Protocol):
    """A frame of Polars, a table of Arrow or DuckDB, or the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def open_parquet(path: Path, source: str) -> Table:
    import pyarrow.parquet as pq

    def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            # Rows of long texts come in smaller batches, so that memory stays flat.
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            width = max((g.total_byte_size // max(g.num_rows, 1) for g in groups), default=1)
            size = min(CHUNK_ROWS, (4 << 20) // max(width, 1) + 1)
            yield from file.iter_batches(size, columns=names, use_threads=False)

    with _whole(source, "Parquet"):
        return _of_batches(source, "Parquet", pq.read_schema(path), batches)


def open_arrow(path: Path, source: str, is_stream: bool) -> Table:
    """Arrow's file format, which is Feather too, or its stream format, as `datasets` saves."""
    open_reader = pa.ipc.open_stream if is_stream else pa.ipc.open_file

    def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(path)) as file, open_reader(file) as reader:
            stored = (
                reader
                if isinstance(reader, pa.RecordBatchStreamReader)
                else map(reader.get_batch, range(reader.num_record_batches))
            )
            held, size = [], 0
            for batch in stored:  # They may be of a row each.
                held.append(batch := batch.select(names))
                batch.validate(full=True)
                if (size := size + batch.get_total_buffer_size()) >= _BATCH_BYTES:
                    yield one_batch(pa.Table.from_batches(held))
                    held, size = [], 0
            if is_stream and file.tell() < file.size():
                raise pa.ArrowInvalid("the stream ends before the file")
            if held:
                yield one_batch(pa.Table.from_batches(held))

    with _whole(source, "Arrow"), pa.OSFile(str(path)) as file, open_reader(file) as reader:
        return _of_batches(source, "Arrow", reader.schema, batches)


@contextmanager
def _whole(source: str, kind: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # Arrow's is an ArrowException too.
        raise
    except (pa.ArrowException, OSError, UnicodeError, KeyError) as error:
        if "depth" in str(error).lower():
            raise CogsigError(f"{source}: {TOO_DEEP}") from error
        raise CogsigError(f"{source} is not a whole {kind} file.") from error


def _of_batches(
    source: str,
    kind: str,
    schema: pa.Schema,
    batches: Callable[[list[str]], Iterator[pa.RecordBatch]],
) -> Table:
    schema = schema.remove_metadata()

    def read(places: list[int]) -> Iterator[Chunk]:
        row = 1
        with _whole(source, kind):
            for batch in batches([schema.names[place] for place in places]):
                batch.validate(full=True)
                rows = np.arange(row, row := row + batch.num_rows)
                yield from in_chunks(source, batch.replace_schema_metadata(), rows)
        if row == 1:
            yield Chunk(source, one_batch(schema.empty_table()).select(places), np.arange(0))

    lists = [one.name for one in schema if holds_tokens(one.type)]
    return Table(source, schema.names, read, token_lists=lists)


def is_frame(data: object) -> TypeGuard["pd.DataFrame | pa.Table"]:
    """Whether `data`, once through `from_arrow`, is a table."""
    return isinstance(data, pa.Table) or (hasattr(data, "iloc") and hasattr(data, "columns"))


def from_arrow(data: Any) -> Any:
    """Another library's frame as an Arrow table, or its column as a list. Anything else stays."""
    kind = type(data)
    if hasattr(kind, "collect_schema") and hasattr(kind, "collect"):
        raise CogsigError(f"A {kind.__name__} holds no rows yet. Call its collect() first.")
    if hasattr(kind, "iloc") or not (
        isinstance(data, pa.Array) or hasattr(kind, "__arrow_c_stream__")
    ):
        return data
    try:
        column = pa.chunked_array([data] if isinstance(data, pa.Array) else data)
    except pa.ArrowInvalid as error:  # Polars has types of its own, such as Int128.
        raise CogsigError(f"Arrow cannot read this {kind.__name__}: {error}") from error
    if not pa.types.is_struct(column.type):
        return column.to_pylist()
    fields = [one.with_type(_without_views(one.type)) for one in cast(Any, column.type)]
    return pa.Table.from_arrays(column.flatten(), [one.name for one in fields]).cast(
        pa.schema(fields)
    )


def _without_views(kind: Any) -> Any:
    """Polars gives its strings as views, which many of Arrow's own functions do not take."""
    if isinstance(kind, pa.DictionaryType):
        return pa.dictionary(pa.int32(), _without_views(kind.value_type), kind.ordered)
    if isinstance(kind, pa.StructType):
        return pa.struct([one.with_type(_without_views(one.type)) for one in kind])
    if is_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(
        kind, kind
    )


def open_frame(frame: Any, loose: Collection[str] = ()) -> Table:
    """A pandas DataFrame, or any other that has Arrow's stream protocol."""
    given, frame = type(frame), from_arrow(frame)
    if isinstance(frame, pa.Table):
        lists = [one.name for one in frame.schema if holds_tokens(one.type)]
        return replace(
            in_memory(_FRAME, one_batch(frame), np.arange(len(frame))), token_lists=lists
        )
    if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
        raise CogsigError(f"Expected a file's path or a DataFrame, not {given}.")
    return _open_pandas(frame, loose)


def _open_pandas(frame: "pd.DataFrame", loose: Collection[str]) -> Table:
    names = [str(name) for name in frame.columns]

    def read(places: list[int]) -> Iterator[Chunk]:
        columns = [
            _arrow_column(frame.iloc[:, place], header_score([names[place]], loose) > 0)
            for place in places
        ]
        batch = one_batch(pa.Table.from_arrays(columns, [names[place] for place in places]))
        return in_chunks(_FRAME, batch, np.arange(len(frame)))

    lists = [
        names[place]
        for place, kind in enumerate(frame.dtypes)
        if (kind == np.object_ and loose_type(_cells(frame.iloc[:_SAMPLE, place])) == TOKENS)
        or holds_tokens(getattr(kind, "pyarrow_dtype", None))
    ]
    return Table(_FRAME, names, read, token_lists=lists)


def _cells(series: "pd.Series[Any]") -> list[Any]:
    return series.astype(object).where(series.notna(), None).tolist()


def _arrow_column(series: "pd.Series[Any]", loose: bool) -> Column:
    try:
        if loose and series.dtype == np.object_:
            with suppress(pa.ArrowException):
                return pa.array(series, pa.string(), from_pandas=True)
            return array_of(cells := _cells(series), loose_type(cells), loose)
        return cast(Column, pa.array(series, from_pandas=True))
    except UnicodeEncodeError as error:
        raise CogsigError(f"{_FRAME}: {half_a_character(error)}") from None
    except RecursionError:
        raise CogsigError(f"{_FRAME}: {TOO_DEEP}") from None
    except (pa.ArrowException, OverflowError):  # Mixed types, such as the word 1984 as a number.
        if loose:
            return array_of(_cells(series), pa.string(), loose)
        return pa.array(series.map(str, na_action="ignore"), pa.string(), from_pandas=True)
