"""What every reader returns: a table's column names, and its rows in chunks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Column, Strings, to_arrow, to_numpy
from cogsig_infer.errors import CogsigError
from cogsig_infer.tables.columns import MAX_COLUMNS, find_column, listed
from cogsig_infer.tables.numbers import NumberError, numbers_among, parse_numbers
from cogsig_kernels.jit import Doubles, Flags, Ints

CHUNK_ROWS = 65_536
MAX_ROW_BYTES = 16 << 20


@dataclass(frozen=True)
class Chunk:
    """Some rows of a table. Cells of delimited text and workbooks are strings, as typed."""

    source: str
    batch: pa.RecordBatch
    rows: Ints
    """Each row's number as the user's editor or spreadsheet shows it."""
    rejected: Ints | None = None
    """How many rows of the file were passed over above each row, if any were."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Chunk":
        return self._with(self.batch[part], part)

    def filter(self, keep: Flags) -> "Chunk":
        return self._with(self.batch.filter(to_arrow(keep)), keep)

    def take(self, rows: Ints) -> "Chunk":
        return self._with(self.batch.take(to_arrow(rows)), rows)

    def _with(self, batch: pa.RecordBatch, which: slice | Flags | Ints) -> "Chunk":
        rejected = None if self.rejected is None else self.rejected[which]
        return Chunk(self.source, batch, self.rows[which], rejected)

    def error(self, index: int, message: str) -> CogsigError:
        return CogsigError(f"{self.source}, row {self.rows[index]}: {message}")

    def coded(self, name: str) -> "pa.DictionaryArray[Any, Any] | None":
        """The column, if it holds each distinct text once, so that only those need be parsed."""
        column = self.batch[name]
        if not isinstance(column, pa.DictionaryArray) or column.dictionary.type != pa.string():
            return None
        return None if column.null_count or column.dictionary.null_count else column

    def strings(self, name: str) -> Strings:
        """A column as text, a missing cell being empty."""
        column = self.batch[name]
        if column.type != pa.string():
            try:
                column = column.cast(pa.string())
            except pa.ArrowException as error:
                raise CogsigError(
                    f"{self.source}: column {name} holds {column.type}, where text is needed."
                ) from error
        return cast(Strings, pc.fill_null(column, "") if column.null_count else column)

    def numbers(self, name: str) -> Doubles:
        """A column as numbers, a missing cell being NaN. Decimal commas are understood."""
        if (column := self.coded(name)) is not None:
            with suppress(NumberError):  # Below, the error gets its row.
                return parse_numbers(column.dictionary).take(to_numpy(column.indices))
        try:
            return parse_numbers(self._numeric_or_text(name))
        except NumberError as error:
            raise self.error(error.index, f"{name} {error}") from None

    def numbers_or_nan(self, name: str) -> Doubles:
        """As `numbers`, but any cell that is no number is NaN."""
        if (column := self.coded(name)) is None:
            return numbers_among(self._numeric_or_text(name))
        return numbers_among(column.dictionary).take(to_numpy(column.indices))

    def _numeric_or_text(self, name: str) -> Column:
        column = self.batch[name]
        typed = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        return column if typed else self.strings(name)

    @staticmethod
    def join(chunks: Sequence["Chunk"]) -> "Chunk":
        if len(chunks) == 1:
            return chunks[0]
        batch = join_batches([chunk.batch for chunk in chunks])
        return Chunk(chunks[0].source, batch, np.concatenate([c.rows for c in chunks]))


@dataclass(frozen=True)
class Table:
    """An open table. Its rows can be read once."""

    source: str
    """What to call it in a message."""
    names: list[str]
    read: Callable[[list[int]], Iterator[Chunk]]
    """Reads the columns at these places, in one chunk or more."""
    encoding: str | None = None
    """What its text was decoded from, where the format leaves that open."""
    token_lists: Sequence[str] = ()
    """Columns whose cells are known to be lists of strings."""

    def __post_init__(self) -> None:
        if len(self.names) > MAX_COLUMNS:
            raise CogsigError(f"{self.source} has more than {MAX_COLUMNS:,} columns, the limit.")

    def find(self, *wanted: str) -> str | None:
        """The first of `wanted` that the table has, as the table spells it."""
        return find_column(self.names, *wanted, source=self.source)

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise CogsigError(f"{self.source} has no column {name}. It has: {listed(self.names)}.")
        return found

    def chunks(self, only: Sequence[str] | None = None) -> Iterator[Chunk]:
        """Stream the rows, with all columns or `only` those named."""
        places = range(len(self.names)) if only is None else map(self.names.index, only)
        return self.read(list(dict.fromkeys(places)))

    def whole(self, only: Sequence[str] | None = None) -> Chunk:
        return Chunk.join(list(self.chunks(only)))

    def peeked(self) -> tuple["Table", Chunk]:
        """A table that still starts with the first rows, and those rows."""
        chunks = self.chunks()
        first = next(chunks)

        def read(places: list[int]) -> Iterator[Chunk]:
            return (replace(c, batch=c.batch.select(places)) for c in chain([first], chunks))

        return replace(self, read=read), first


@dataclass(frozen=True)
class PlainText:
    source: str
    blocks: Iterator[str]
    encoding: str | None = None


def in_memory(
    source: str, batch: pa.RecordBatch, rows: Ints | None = None, encoding: str | None = None
) -> Table:
    """A record batch as a table. `rows` are its rows' numbers, by default from 1."""
    numbers = np.arange(batch.num_rows) + 1 if rows is None else rows

    def read(places: list[int]) -> Iterator[Chunk]:
        return in_chunks(source, batch.select(places), numbers)

    return Table(source, batch.schema.names, read, encoding)


def in_chunks(source: str, batch: pa.RecordBatch, rows: Ints) -> Iterator[Chunk]:
    """Rows that are already in memory, in chunks of a size that suits the kernels."""
    whole = Chunk(source, batch, rows)
    size = max(min(CHUNK_ROWS, len(rows) * (2 << 20) // max(batch.nbytes, 1)), 1)
    for first in range(0, max(len(rows), 1), size):
        yield whole[first : first + size]


def common_type(earlier: pa.DataType, later: pa.DataType) -> pa.DataType:
    """The type that holds both, or `earlier` if that is a list or object and none does."""
    both = [pa.schema([("column", kind)]) for kind in (earlier, later)]
    try:
        return pa.unify_schemas(both, promote_options="permissive").types[0]
    except pa.ArrowException:
        return earlier if pa.types.is_nested(earlier) else pa.string()


def common_schema(earlier: pa.Schema, later: pa.Schema) -> pa.Schema:
    """For the same columns, the types that hold both."""
    if earlier == later:
        return earlier
    return pa.schema(zip(earlier.names, map(common_type, earlier.types, later.types), strict=True))


def widened(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """In the types of `schema`, unless those would change a value, as a float does a long id."""
    try:
        return batch if batch.schema == schema else batch.cast(schema)
    except pa.ArrowInvalid as error:
        pairs = zip(batch.schema, schema, strict=True)
        names = ", ".join(own.name for own, wider in pairs if own.type != wider.type)
        raise CogsigError(
            f"No one type holds all values of {names} exactly ({error}). Save them as text."
        ) from None


def join_batches(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    """Consecutive record batches as one, in the last one's types: those only widen down a file."""
    return pa.concat_batches([widened(batch, batches[-1].schema) for batch in batches])


def one_batch(table: pa.Table) -> pa.RecordBatch:
    """A `pyarrow.Table` as a single record batch, even without rows."""
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)
