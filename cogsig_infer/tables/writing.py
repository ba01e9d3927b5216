"""Write a table in the format that its name asks for, whole or not at all."""

import gzip
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from cogsig_infer.atomic import is_device, new_file
from cogsig_infer.errors import CogsigError
from cogsig_infer.tables.lines import delimited_header, text_lines
from cogsig_infer.tables.opening import format_suffix
from cogsig_infer.tables.table import one_batch, widened
from cogsig_infer.tables.workbook import SheetWriter

if TYPE_CHECKING:
    import pandas as pd

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_TEXT_FORMATS = (*_DELIMITERS, ".jsonl", ".ndjson")
_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")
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
    target: str | Path | None, predicted: int = 0, added: int = 0, otherwise: str | None = None
) -> Iterator[Writer]:
    """Before the last `added` columns come `predicted` ones: finite float32, as six digits.

    `otherwise` is the format for a name that tells none.
    """
    suffix = output_format(target, otherwise)
    with ExitStack() as stack:
        if target is None or str(target) in _STANDARD_OUTPUT:
            yield _text_writer(sys.stdout.buffer, suffix, predicted, added, zipped=False)
            sys.stdout.buffer.flush()
            return
        draft = stack.enter_context(new_file(target))
        if suffix == ".xlsx":
            sheet = SheetWriter(draft, stack.enter_context(TemporaryDirectory()))
            yield Writer(_unchanged, stack.enter_context(closing(sheet)).write_batch)
        elif suffix == ".parquet":
            parquet = _Parquet(draft, 0 if added else predicted)
            yield Writer(_unchanged, stack.enter_context(closing(parquet)).write)
        else:
            file = stack.enter_context(draft.open("wb"))
            zipped = Path(target).suffix.lower() == ".gz"
            yield _text_writer(file, suffix, predicted, added, zipped)


def _unchanged(batch: Any) -> Any:
    return batch


def _text_writer(stream: Any, suffix: str, predicted: int, added: int, zipped: bool) -> Writer:
    delimiter = _DELIMITERS.get(suffix)
    header_due = delimiter is not None

    def packed(lines: Any) -> Any:
        # A gzip file may be many members in a row, so each thread can pack its own.
        return gzip.compress(lines, compresslevel=1, mtime=0) if zipped else lines

    def encode(batch: Any) -> tuple[list[str], Any]:
        places = range(batch.num_columns - added - predicted, batch.num_columns - added)
        return batch.schema.names, packed(text_lines(batch, delimiter, places))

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


class _Parquet:
    def __init__(self, path: Path, predicted: int) -> None:
        self._path, self._predicted = path, predicted
        self._file: Any = None

    def write(self, batch: Any) -> None:
        if self._file is None:
            self._open(batch.schema)
        elif batch.schema != self._file.schema:
            self._widen(batch.schema)
        self._file.write_batch(batch)

    def _open(self, schema: Any) -> None:
        import pyarrow.parquet as pq

        repeating = schema.names[: len(schema) - self._predicted]
        self._file = pq.ParquetWriter(self._path, schema, use_dictionary=repeating)

    def _widen(self, schema: Any) -> None:
        """A file has one type for each column, so a late fraction means writing it again."""
        import pyarrow.parquet as pq

        self.close()
        with (
            TemporaryDirectory(dir=self._path.parent, prefix=".") as scratch,
            pq.ParquetFile(shutil.copy(self._path, scratch)) as earlier,
        ):
            self._open(schema)
            for batch in earlier.iter_batches():
                self._file.write_batch(widened(batch, schema))

    def close(self) -> None:
        if self._file:
            self._file.close()
