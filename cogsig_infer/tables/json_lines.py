"""JSON records as a table. The first block settles the columns. No value is reinterpreted, so a
column's type may widen further down: from whole numbers to fractions, or to text."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from cogsig_infer.arrays import from_list
from cogsig_infer.errors import CogsigError, EmptyInput, half_a_character
from cogsig_infer.notes import Notes
from cogsig_infer.tables.cells import MISFITS, TOKENS, array_of, loose_type, parsed, type_of
from cogsig_infer.tables.columns import header_score
from cogsig_infer.tables.decoding import NOT_TEXT, has_bad_bytes
from cogsig_infer.tables.json_blocks import OVERSIZED, TOO_DEEP, TOO_LARGE, JsonBlock, json_blocks
from cogsig_infer.tables.table import Chunk, Table, common_type, one_batch

Record = dict[str, Any]
LATE_KEY = "that no line of the first megabyte has"
"""Why a key is left out: the columns were settled before it came."""
_NO_OBJECT = "not a JSON object. Each record must be one, whole; in JSON Lines, on one line."


def open_json(
    source: str,
    text: Iterator[str],
    expected: Collection[str],
    notes: Notes,
    loose: Collection[str] = (),
) -> Table:
    blocks, held, records = json_blocks(source, text, notes), [], list[Record]()
    while not records and (block := next(blocks, None)):
        held.append(block)
        records = [record for record, _ in _records(block) if isinstance(record, dict)]
        if not records and not notes.on_reject:
            break
    names = list(dict.fromkeys(chain.from_iterable(records)))
    from_list(names)  # Refuses a key with half a character.
    free = {name for name in names if header_score([name], loose)}

    def kind(key: str) -> Any:
        return (loose_type if key in free else type_of)([row.get(key) for row in records])

    def read(places: list[int]) -> Iterator[Chunk]:
        schema = pa.schema([(names[place], kind(names[place])) for place in places])
        needed = _needed(schema, expected, free)
        reader = _Reader(source, schema, needed, free, set(names), len(places) == len(names), notes)
        return map(reader.chunk, chain(held, blocks))

    if not records:
        for _ in read([]):  # For the faults.
            pass
        raise EmptyInput(f"{source} is empty.")
    listed = {key for row in records[:100] for key, cell in row.items() if isinstance(cell, list)}
    lists = [key for key in listed if loose_type([row.get(key) for row in records]) == TOKENS]
    return Table(source, names, read, token_lists=lists)


def _needed(schema: Any, expected: Collection[str], free: Collection[str]) -> list[str]:
    texts = [one.name for one in schema if one.type in (pa.string(), TOKENS) or one.name in free]
    keys = [key for name in expected for key in texts if header_score([key], [name])]
    return list(dict.fromkeys(takewhile(free.__contains__, keys))) or keys[:1]


@dataclass
class _Reader:
    source: str
    schema: Any
    needed: list[str]
    """The keys of the words or texts. A record with none would vanish from the output."""
    free: Collection[str]
    known: set[str]
    reads_all: bool
    notes: Notes
    rejected: int = 0
    nested: bool = False
    """Whether a free key has held a list or an object, which Arrow does not read as text."""

    def chunk(self, block: JsonBlock) -> Chunk:
        batch = None if self.nested else self._by_arrow(block)
        if batch is None:
            return self._by_line(block)
        rejected = np.full(batch.num_rows, self.rejected) if self.rejected else None
        return Chunk(self.source, batch, block.lines, rejected)

    def _by_arrow(self, block: JsonBlock) -> Any:
        """None for mixed types, blank lines, a new key or a fault."""
        data = block.data
        # Before pyarrow 27, a first `null` ends the process.
        if data.lstrip().startswith(b"null") or block.too_deep().any() or has_bad_bytes(data):
            return None
        others = "infer" if self.reads_all else "ignore"
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(self.schema, unexpected_field_behavior=others),
            )
        except pa.ArrowException:
            return None
        if (
            table.num_rows != len(block.lines)
            or any(table[key].null_count for key in self.needed)
            or not self.known.issuperset(table.column_names)
        ):
            return None
        batch = one_batch(table.select(self.schema.names))
        return batch if batch.schema == self.schema else None

    def _by_line(self, block: JsonBlock) -> Chunk:
        """More slowly, keeping each value and knowing its line."""
        rows = [(self._checked(record, line), line) for record, line in _records(block)]
        try:
            batch = self._batch([row for row, _ in rows if isinstance(row, dict)])
        except MISFITS:
            rows = [(self._fitting(record), line) for record, line in rows]
            try:
                batch = self._batch([row for row, _ in rows if isinstance(row, dict)])
            except MISFITS:
                raise CogsigError(
                    f"{self.source}, from line {rows[0][1]}: a key has values of several types."
                ) from None
        self.schema = batch.schema
        lines, rejected = [], []
        for record, line in rows:
            if isinstance(record, str):
                self.notes.reject(self.source, line, record)
                self.rejected += 1
            else:
                lines.append(line)
                rejected.append(self.rejected)
        chunk = Chunk(self.source, batch, np.array(lines, np.int64))
        return replace(chunk, rejected=np.array(rejected, np.int64)) if self.rejected else chunk

    def _checked(self, record: Record | str, line: int) -> Record | str:
        """The record, or why it is bad."""
        if isinstance(record, str):
            return record
        if lacking := [key for key in self.needed if key not in record]:
            if lacking == self.needed:
                return (
                    f"there is no key {lacking[0]}, which other lines have. Give it to every "
                    "line, as null where there is nothing."
                )
            for key in lacking:
                self.notes.omit("text", f"for want of the key {key}", self.source)
        if not self.known.issuperset(record):
            for key in sorted(record.keys() - self.known):
                self.known.add(key)
                where = f"{self.source}, line {line}: {key}"
                self.notes.omit("key", LATE_KEY, where)
        return record

    def _fitting(self, record: Record | str) -> Record | str:
        for one in self.schema if isinstance(record, dict) else ():
            assert isinstance(record, dict)
            try:
                self._column(one, [record.get(one.name)])
            except UnicodeEncodeError as error:
                return half_a_character(error)
            except MISFITS:
                return (
                    f"{one.name} is {ascii(record[one.name])[:40]}, which does not fit the other "
                    f"lines' {one.type}. Give a key one type throughout."
                )
        return record

    def _batch(self, records: list[Record]) -> Any:
        columns = [self._column(one, [row.get(one.name) for row in records]) for one in self.schema]
        return pa.RecordBatch.from_arrays(columns, self.schema.names)

    def _column(self, earlier: Any, values: list[Any]) -> Any:
        """`values` in the type of the `earlier` lines' field, or a wider one."""
        kind, is_free = earlier.type, earlier.name in self.free
        if kind == pa.string():
            self.nested |= is_free and not {list, dict}.isdisjoint(map(type, values))
        elif any(value is not None for value in values):
            kind = common_type(kind, (loose_type if is_free else type_of)(values))
        return array_of(values, kind, is_free)


def _records(block: JsonBlock) -> Iterator[tuple[Record | str, int]]:
    """Each record, or why it is none, with its line. A bare string is a text."""
    damaged = has_bad_bytes(block.data)
    lines = zip(block.data.split(b"\n"), block.lines.tolist(), block.too_deep(), strict=False)
    for text, line, too_deep in lines:
        if text.startswith(OVERSIZED):
            yield TOO_LARGE, line
        elif too_deep:
            yield TOO_DEEP, line
        elif damaged and has_bad_bytes(text):
            yield NOT_TEXT, line
        elif text and not text.isspace():
            value = parsed(text)
            value = {"text": value} if isinstance(value, str) else value
            yield (value if isinstance(value, dict) else _NO_OBJECT), line
