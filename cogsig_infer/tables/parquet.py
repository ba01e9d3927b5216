"""Write Parquet from row groups that were encoded side by side.

pyarrow encodes a file on one thread, which would bound the speed of a whole job. So each worker
encodes its batch as a small Parquet file in memory, and those are joined here without decoding.

A Parquet file is a signature, the pages of data, and a footer that says where each page starts.
Joining appends the pages, and moves the places in their footer by as much. pyarrow merges footers,
but cannot move those places, so they are looked up in the footer's own encoding, which is Thrift's
compact protocol: https://github.com/apache/parquet-format/blob/master/src/main/thrift/parquet.thrift
"""

import io
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from cogsig_infer.tables.columnar import PARQUET
from cogsig_infer.tables.table import common_schema, one_batch, widened

_BYTE, _INTEGERS, _DOUBLE, _BINARY, _LIST, _STRUCT = 3, (4, 5, 6), 7, 8, 9, 12
"""Thrift's types. A flag's value is in its type, so it takes no bytes of its own."""
_PLACES = {(4, 5), (4, 1, 2), (4, 1, 3, 9), (4, 1, 3, 10), (4, 1, 3, 11)}
"""The fields of a footer that hold a place in the file, by the numbers that lead to them: a row
group's `file_offset`, a column's, and the offsets of that column's three kinds of page."""


@dataclass(frozen=True)
class RowGroup:
    schema: pa.Schema
    file: bytes
    """A whole Parquet file."""
    footer: int
    """Where its footer starts."""
    places: list[tuple[int, int, int]]
    """For each place that the footer gives, the start and stop of its bytes, and its value."""


def row_group(batch: pa.RecordBatch, predicted: range = range(0)) -> RowGroup:
    """The `predicted` columns hardly repeat a value, so they get no dictionary."""
    repeating = [name for place, name in enumerate(batch.schema.names) if place not in predicted]
    with pq.ParquetWriter(sink := io.BytesIO(), batch.schema, use_dictionary=repeating) as writer:
        if len(batch):  # `datasets` cannot read a file that opens with an empty row group.
            writer.write_batch(batch)
    file = sink.getvalue()
    footer = sink.seek(len(file) - 8 - int.from_bytes(file[-8:-4], "little"))
    return RowGroup(batch.schema, file, footer, list(_places(sink, _STRUCT, ())))


class ParquetJoiner:
    """Appends row groups to a `stream`, which becomes a Parquet file on `finish`."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._size = stream, stream.write(PARQUET)
        self._schema: pa.Schema | None = None
        self._footer: pq.FileMetaData | None = None

    def write(self, group: RowGroup) -> None:
        schema = group.schema if self._schema is None else common_schema(self._schema, group.schema)
        if self._footer is not None and schema != self._schema:
            self._widen(schema)
        if schema != group.schema:
            with pq.ParquetFile(pa.BufferReader(group.file)) as narrow:
                group = row_group(widened(one_batch(narrow.read()), schema))
        footer, done = bytearray(PARQUET), group.footer
        for start, stop, place in group.places:
            footer += group.file[done:start] + _varint(2 * (place + self._size - len(PARQUET)))
            done = stop
        footer += group.file[done:-8]
        footer += (len(footer) - len(PARQUET)).to_bytes(4, "little") + PARQUET
        moved = pq.read_metadata(pa.BufferReader(footer))
        if self._footer is None:
            self._schema, self._footer = schema, moved
        else:
            self._footer.append_row_groups(moved)
        self._size += self._stream.write(memoryview(group.file)[len(PARQUET) : group.footer])

    def finish(self) -> None:
        assert self._footer is not None
        self._footer.write_metadata_file(sink := io.BytesIO())
        self._stream.write(sink.getvalue()[len(PARQUET) :])

    def _widen(self, schema: pa.Schema) -> None:
        """A file has one type for each column, so a late fraction means writing it again."""
        self.finish()
        self._stream.flush()
        with (
            TemporaryDirectory(dir=Path(self._stream.name).parent, prefix=".") as scratch,
            pq.ParquetFile(shutil.copy(self._stream.name, scratch)) as earlier,
        ):
            self._size, self._schema, self._footer = self._stream.seek(len(PARQUET)), schema, None
            self._stream.truncate()
            for batch in earlier.iter_batches():
                self.write(row_group(widened(batch, schema)))


def _places(footer: BinaryIO, kind: int, path: tuple[int, ...]) -> Iterator[tuple[int, int, int]]:
    """Read past one value of this `kind`, and give the `_PLACES` within it."""
    if kind in _INTEGERS:
        start, value = footer.tell(), _read_varint(footer) // 2  # Its lowest bit is the sign.
        if value and path in _PLACES:
            yield start, footer.tell(), value
    elif kind == _LIST:
        size, item = divmod(footer.read(1)[0], 16)
        for _ in range(_read_varint(footer) if size == 15 else size):
            yield from _places(footer, max(item, _BYTE), path)  # In a list, a flag takes a byte.
    elif kind == _STRUCT:
        field = 0
        while head := footer.read(1)[0]:
            step, member = divmod(head, 16)
            field = field + step if step else _read_varint(footer) // 2
            yield from _places(footer, member, (*path, field))
    else:
        footer.read(
            _read_varint(footer) if kind == _BINARY else {_BYTE: 1, _DOUBLE: 8}.get(kind, 0)
        )


def _read_varint(stream: BinaryIO) -> int:
    """Each byte holds seven bits, the lowest first. Its top bit says that more follow."""
    more, low = divmod(stream.read(1)[0], 128)
    return low + 128 * _read_varint(stream) if more else low


def _varint(number: int) -> bytes:
    more, low = divmod(number, 128)
    return bytes([low + 128]) + _varint(more) if more else bytes([low])
