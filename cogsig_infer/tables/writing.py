"""Write a table in the format that its name asks for, whole or not at all."""

import gzip
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Column, Strings, from_list, string_buffers, to_numpy
from cogsig_infer.atomic import is_device, new_file
from cogsig_infer.errors import CogsigError
from cogsig_infer.tables.opening import format_suffix
from cogsig_infer.tables.table import one_batch
from cogsig_infer.tables.workbook import sheet_writer
from cogsig_kernels import rows
from cogsig_kernels.copying import SLACK

if TYPE_CHECKING:
    import pandas as pd

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_TEXT_FORMATS = (*_DELIMITERS, ".jsonl", ".ndjson")
_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")
_BINARY_FORMATS = (".parquet", ".xlsx")
_PADDING = " " * SLACK


@dataclass(frozen=True)
class Writer:
    """Give `write` the result of `encode` for each record batch, in order."""

    encode: Callable[[pa.RecordBatch], Any]
    """The slow half, which any thread may run: it formats and compresses."""
    write: Callable[[Any], None]


def write_table(frame: "pd.DataFrame", target: str | Path | None) -> None:
    """Write a DataFrame without its index; to standard output as CSV if `target` is None."""
    batch = one_batch(pa.Table.from_pandas(frame, preserve_index=False))
    with table_writer(target) as writer:
        writer.write(writer.encode(batch))


def output_format(target: str | Path | None, otherwise: str | None = None) -> str:
    """The suffix that decides the format. Call it early to refuse a bad name before long work."""
    path = Path(target or "-")
    if str(path) == "-" or (is_device(path) and not path.suffix):
        return ".csv"
    suffix = format_suffix(path)
    last = path.suffix.lower()
    if (suffix in _TEXT_FORMATS and last != ".zst") or last in _BINARY_FORMATS:
        return suffix
    if otherwise:
        return otherwise
    raise CogsigError(
        f"The name {target} does not tell a format. End it in .csv, .tsv or .jsonl "
        "(each may add .gz), .parquet or .xlsx."
    )


@contextmanager
def table_writer(
    target: str | Path | Writer | None,
    predicted: int = 0,
    added: int = 0,
    otherwise: str | None = None,
) -> Iterator[Writer]:
    """Before the last `added` columns come `predicted` ones: finite float32, as six digits.

    `otherwise` is the format for a name that tells none.
    """
    if isinstance(target, Writer):  # The caller has its own way, such as a table on the screen.
        yield target
        return
    suffix = output_format(target, otherwise)

    def places(batch: pa.RecordBatch) -> range:
        return range(batch.num_columns - added - predicted, batch.num_columns - added)

    if target is None or str(target) in _STANDARD_OUTPUT:
        yield _text_writer(sys.stdout.buffer, suffix, places, zipped=False)
        sys.stdout.buffer.flush()
    elif suffix == ".xlsx":
        with new_file(target) as draft, sheet_writer(draft) as add:
            yield Writer(lambda batch: batch, add)
    elif suffix == ".parquet":
        from cogsig_infer.tables.parquet import ParquetJoiner, row_group

        with new_file(target) as draft, draft.open("wb") as file:
            joiner = ParquetJoiner(file)
            yield Writer(lambda batch: row_group(batch, places(batch)), joiner.write)
            joiner.finish()
    else:
        with new_file(target) as draft, draft.open("wb") as file:
            yield _text_writer(file, suffix, places, zipped=Path(target).suffix.lower() == ".gz")


def _text_writer(
    stream: BinaryIO, suffix: str, predicted: Callable[[pa.RecordBatch], range], zipped: bool
) -> Writer:
    delimiter = _DELIMITERS.get(suffix)
    header_due = delimiter is not None

    def packed(lines: memoryview) -> bytes | memoryview:
        # A gzip file may be many members in a row, so each thread can pack its own.
        return gzip.compress(lines, compresslevel=1, mtime=0) if zipped else lines

    def encode(batch: pa.RecordBatch) -> tuple[list[str], bytes | memoryview]:
        return batch.schema.names, packed(_lines(batch, delimiter, predicted(batch)))

    def write(encoded: tuple[list[str], bytes | memoryview]) -> None:
        nonlocal header_due
        names, lines = encoded
        if header_due:
            header = pa.RecordBatch.from_arrays([from_list([name]) for name in names], names)
            write_all(stream, packed(_lines(header, delimiter, range(0))))
            header_due = False
        write_all(stream, lines)

    return Writer(encode, write)


def write_all(stream: BinaryIO, data: bytes | memoryview) -> None:
    unwritten = memoryview(data)
    while unwritten:  # An unbuffered standard output may take only a part.
        unwritten = unwritten[stream.write(unwritten) :]


def _lines(batch: pa.RecordBatch, delimiter: str | None, predicted: range) -> memoryview:
    """A batch as delimited text or, if there is no `delimiter`, as JSON Lines.

    The `predicted` columns are rounded to `rows.DIGITS` digits; the rest are exact.
    """
    columns = batch.columns
    exact = [_styled(c, delimiter) for c in columns[: predicted.start] + columns[predicted.stop :]]
    if delimiter:
        glue = ["", *[delimiter] * (len(columns) - 1), "\n"]
    else:
        keys = [json.dumps(name, ensure_ascii=False) + ":" for name in batch.schema.names]
        glue = ["{" + keys[0], *("," + key for key in keys[1:]), "}\n"]
    texts = [cells for cells, style in exact if style != rows.COUNT]
    counts = [to_numpy(cells) for cells, style in exact if style == rows.COUNT]
    numbers = [to_numpy(columns[place]) for place in predicted]
    return rows.join_rows(
        *string_buffers(pa.concat_arrays([*texts, from_list([_PADDING])])),
        np.array(counts, np.int32).reshape(len(counts), len(batch)),
        np.array([style for _, style in exact], np.int64),
        np.array(numbers, np.float32).reshape(len(numbers), len(batch)),
        predicted.start,
        *string_buffers(from_list([*glue, _PADDING])),
        ord(delimiter or ","),
    ).data


def _styled(column: Column, delimiter: str | None) -> tuple[Column, int]:
    """A column as the kernel takes it, and how that is to write its cells."""
    is_whole = pa.types.is_integer(column.type)
    if is_whole and len(column) and not column.null_count:
        values = to_numpy(column)
        if values.min() >= 0 and values.max() < rows.COUNT_LIMIT:  # As ids and offsets are.
            return column, rows.COUNT
    if delimiter:
        return _as_text(column, ""), rows.DELIMITED
    if pa.types.is_floating(column.type):
        return _as_text(pc.if_else(pc.is_finite(column), column, None), "null"), rows.VERBATIM
    if is_whole:
        return _as_text(column, "null"), rows.VERBATIM
    if column.null_count or pa.types.is_nested(column.type) or column.type == pa.bool_():
        return _dumped(column, "null"), rows.VERBATIM
    return _as_text(column, ""), rows.JSON_STRING


def _as_text(column: Column, missing: str) -> Strings:
    try:
        text = column.cast(pa.string())
    except pa.ArrowException:  # Lists, objects and raw bytes.
        return _dumped(column, missing)
    return cast(Strings, text.fill_null(missing) if text.null_count else text)


def _dumped(column: Column, missing: str) -> Strings:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    return from_list([missing if cell is None else encode(cell) for cell in column.to_pylist()])
