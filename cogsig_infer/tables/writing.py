"""Write a table in the format that its name asks for, whole or not at all."""

import gzip
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from cogsig_infer.atomic import new_file
from cogsig_infer.errors import CogsigError
from cogsig_infer.tables.lines import delimited_header, delimited_lines, json_lines
from cogsig_infer.tables.opening import format_suffix
from cogsig_infer.tables.table import one_batch
from cogsig_infer.tables.workbook import SheetWriter

if TYPE_CHECKING:
    import pandas as pd

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_TEXT_FORMATS = (*_DELIMITERS, ".jsonl", ".ndjson")
_BINARY_FORMATS = (".parquet", ".xlsx")


@dataclass(frozen=True)
class Writer:
    """Give `write` the result of `encode` for each record batch, in order."""

    encode: Callable[[Any], Any]
    """The slow half, which any thread may run."""
    write: Callable[[Any], None]


def write_table(frame: "pd.DataFrame", target: str | Path | None) -> None:
    """Write a DataFrame without its index; to standard output as CSV if `target` is None."""
    batch = one_batch(pa.Table.from_pandas(frame, preserve_index=False))
    with table_writer(target) as writer:
        writer.write(writer.encode(batch))


def output_format(target: str | Path | None) -> str:
    """The suffix that decides the format. Call it early to refuse a bad name before long work."""
    path = Path(target or "-")
    if str(path) == "-" or (path.exists() and not path.is_file() and not path.suffix):
        return ".csv"
    suffix = format_suffix(path)
    if suffix in _TEXT_FORMATS or path.suffix.lower() in _BINARY_FORMATS:
        return suffix
    raise CogsigError(
        f"The name {target} does not tell a format. End it in .csv, .tsv or .jsonl "
        "(each may add .gz), .parquet or .xlsx."
    )


@contextmanager
def table_writer(target: str | Path | None, predicted: int = 0) -> Iterator[Writer]:
    """The last `predicted` columns are finite float32, written as text with six digits."""
    suffix = output_format(target)
    with ExitStack() as stack:
        if target is None or target == "-":
            yield _text_writer(sys.stdout.buffer, suffix, predicted, zipped=False)
            sys.stdout.buffer.flush()
            return
        draft = stack.enter_context(new_file(target))
        if suffix == ".xlsx":
            sheet = SheetWriter(draft, stack.enter_context(TemporaryDirectory()))
            yield Writer(_unchanged, stack.enter_context(closing(sheet)).write_batch)
        elif suffix == ".parquet":
            yield _parquet_writer(draft, predicted, stack)
        else:
            zipped = Path(target).suffix.lower() == ".gz"
            yield _text_writer(stack.enter_context(draft.open("wb")), suffix, predicted, zipped)


def _unchanged(batch: Any) -> Any:
    return batch


def _text_writer(stream: Any, suffix: str, predicted: int, zipped: bool) -> Writer:
    delimiter = _DELIMITERS.get(suffix)
    header_due = delimiter is not None

    def packed(lines: Any) -> Any:
        # A gzip file may be many members in a row, so each thread can pack its own.
        return gzip.compress(lines, compresslevel=1, mtime=0) if zipped else lines

    def encode(batch: Any) -> tuple[list[str], Any]:
        if delimiter is None:
            return batch.schema.names, packed(json_lines(batch, predicted))
        return batch.schema.names, packed(delimited_lines(batch, delimiter, predicted))

    def write(encoded: tuple[list[str], Any]) -> None:
        nonlocal header_due
        names, lines = encoded
        if header_due and delimiter:
            stream.write(packed(delimited_header(names, delimiter)))
            header_due = False
        write_all(stream, lines)

    return Writer(encode, write)


def write_all(stream: Any, data: Any) -> None:
    unwritten = memoryview(data)
    while unwritten:  # An unbuffered standard output may take only a part.
        unwritten = unwritten[stream.write(unwritten) :]


def _parquet_writer(path: Path, predicted: int, stack: ExitStack) -> Writer:
    import pyarrow.parquet as pq

    file = None

    def write(batch: Any) -> None:
        nonlocal file
        if file is None:
            repeating = batch.schema.names[: batch.num_columns - predicted]
            file = stack.enter_context(
                pq.ParquetWriter(path, batch.schema, use_dictionary=repeating)
            )
        file.write_batch(batch)

    return Writer(_unchanged, write)
