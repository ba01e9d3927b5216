"""JSON objects as a table. The first block settles the columns. No value is reinterpreted, so a
column's type may widen further down: from whole numbers to fractions, or to text."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain, starmap, takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from cogsig_infer.arrays import Column, from_list
from cogsig_infer.errors import CogsigError, EmptyInput, half_a_character
from cogsig_infer.notes import Notes
from cogsig_infer.parallel import LIGHT, Workers
from cogsig_infer.tables.cells import MISFITS, TOKENS, array_of, loose_type, parsed, type_of
from cogsig_infer.tables.columns import header_score
from cogsig_infer.tables.decoding import NOT_TEXT, has_bad_bytes
from cogsig_infer.tables.json_blocks import OVERSIZED, TOO_DEEP, TOO_LARGE, JsonBlock, json_blocks
from cogsig_infer.tables.table import Chunk, Table, common_type, one_batch

JsonObject = dict[str, Any]
LATE_KEY = "that no line of the first megabyte has"
"""Why a key is left out: the columns were settled before it came."""
_NO_OBJECT = "not a JSON object. Each record must be one, whole; in JSON Lines, on one line."


def open_json(
    source: str,
    text: Iterator[bytes],
    expected: Collection[str],
    notes: Notes,
    loose: Collection[str],
    workers: Workers,
) -> Table:
    blocks, held, rows = json_blocks(source, text, notes), [], list[JsonObject]()
    while not rows and (block := next(blocks, None)):
        held.append(block)
        rows = [row for row, _ in _objects(block) if isinstance(row, dict)]
        if not rows and not notes.on_reject:
            break
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    from_list(names)  # Refuses a key with half a character.
    free = {name for name in names if header_score([name], loose)}

    def kind(key: str) -> pa.DataType:
        return (loose_type if key in free else type_of)([row.get(key) for row in rows])

    def read(places: list[int]) -> Iterator[Chunk]:
        schema = pa.schema([(names[place], kind(names[place])) for place in places])
        needed, keys = _needed(schema, expected, free), _Keys(schema, frozenset(names))
        reader = _Reader(source, keys, needed, free, len(places) == len(names), notes)
        # Workers parse with what was known of the keys when their block was cut.
        cut = ((block, reader.keys) for block in chain(held, blocks))
        tried = workers.map(lambda given: (*given, reader.by_arrow(*given)), cut, LIGHT)
        return starmap(reader.chunk, tried)

    if not rows:
        for _ in read([]):  # For the faults.
            pass
        raise EmptyInput(f"{source} is empty.")
    listed = {key for row in rows[:100] for key, cell in row.items() if isinstance(cell, list)}
    lists = [key for key in listed if loose_type([row.get(key) for row in rows]) == TOKENS]
    return Table(source, names, read, token_lists=lists)


def _needed(schema: pa.Schema, expected: Collection[str], free: Collection[str]) -> list[str]:
    texts = [one.name for one in schema if one.type in (pa.string(), TOKENS) or one.name in free]
    keys = [key for name in expected for key in texts if header_score([key], [name])]
    return list(dict.fromkeys(takewhile(free.__contains__, keys))) or keys[:1]


@dataclass(frozen=True)
class _Keys:
    """What the lines so far have shown of the keys."""

    schema: pa.Schema
    """Of those that are read."""
    known: frozenset[str]
    nested: bool = False
    """Whether a free key has held a list or an object, which Arrow does not read as text."""


@dataclass
class _Reader:
    source: str
    keys: _Keys
    needed: list[str]
    """The keys of the words or texts. A row with none would vanish from the output."""
    free: Collection[str]
    """The keys that hold texts, in values of any shape."""
    reads_all: bool
    notes: Notes
    rejected: int = 0

    def chunk(self, block: JsonBlock, keys: _Keys, batch: pa.RecordBatch | None) -> Chunk:
        """The next block, given what `by_arrow` made of it with these `keys`."""
        if keys != self.keys:
            batch = self.by_arrow(block, self.keys)
        if batch is None:
            return self._by_line(block)
        rejected = np.full(batch.num_rows, self.rejected) if self.rejected else None
        return Chunk(self.source, batch, block.lines, rejected)

    def by_arrow(self, block: JsonBlock, keys: _Keys) -> pa.RecordBatch | None:
        """Fast, and for any thread. None for mixed types, blank lines, a new key or a fault."""
        data = block.data
        if keys.nested or block.too_deep().any() or has_bad_bytes(data):
            return None
        # Before pyarrow 27, a first `null` ends the process.
        if data.lstrip().startswith(b"null"):
            return None
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(
                    keys.schema, False, "infer" if self.reads_all else "ignore"
                ),
            )
        except pa.ArrowException:
            return None
        if (
            table.num_rows != len(block.lines)
            or any(table[key].null_count for key in self.needed)
            or not keys.known.issuperset(table.column_names)
        ):
            return None
        batch = one_batch(table.select(keys.schema.names))
        return batch if batch.schema == keys.schema else None

    def _by_line(self, block: JsonBlock) -> Chunk:
        """More slowly, keeping each value and knowing its line."""
        rows = [(self._checked(row, line), line) for row, line in _objects(block)]
        try:
            batch = self._batch(rows)
        except MISFITS:
            rows = [(self._fitting(row), line) for row, line in rows]
            try:
                batch = self._batch(rows)
            except MISFITS:
                raise CogsigError(
                    f"{self.source}, from line {rows[0][1]}: a key has values of several types."
                ) from None
        self.keys = replace(self.keys, schema=batch.schema)
        lines, rejected = [], []
        for row, line in rows:
            if isinstance(row, str):
                self.notes.reject(self.source, line, row)
                self.rejected += 1
            else:
                lines.append(line)
                rejected.append(self.rejected)
        chunk = Chunk(self.source, batch, np.array(lines, np.int64))
        return replace(chunk, rejected=np.array(rejected, np.int64)) if self.rejected else chunk

    def _checked(self, row: JsonObject | str, line: int) -> JsonObject | str:
        """The row, or why it is bad."""
        if isinstance(row, str):
            return row
        if lacking := [key for key in self.needed if key not in row]:
            if lacking == self.needed:
                return (
                    f"there is no key {lacking[0]}, which other lines have. Give it to every "
                    "line, as null where there is nothing."
                )
            for key in lacking:
                self.notes.omit("text", f"for want of the key {key}", self.source)
        if not self.keys.known.issuperset(row):
            for key in sorted(row.keys() - self.keys.known):
                self.notes.omit("key", LATE_KEY, f"{self.source}, line {line}: {key}")
            self.keys = replace(self.keys, known=self.keys.known.union(row))
        return row

    def _fitting(self, row: JsonObject | str) -> JsonObject | str:
        if isinstance(row, str):
            return row
        for one in self.keys.schema:
            try:
                self._column(one, [row.get(one.name)])
            except UnicodeEncodeError as error:
                return half_a_character(error)
            except MISFITS:
                return (
                    f"{one.name} is {ascii(row[one.name])[:40]}, which does not fit the other "
                    f"lines' {one.type}. Give a key one type throughout."
                )
        return row

    def _batch(self, rows: list[tuple[JsonObject | str, int]]) -> pa.RecordBatch:
        sound, schema = [row for row, _ in rows if isinstance(row, dict)], self.keys.schema
        columns = [self._column(one, [row.get(one.name) for row in sound]) for one in schema]
        return pa.RecordBatch.from_arrays(columns, schema.names)

    def _column(self, earlier: "pa.Field[Any]", values: list[Any]) -> Column:
        """`values` in the type of the `earlier` lines' field, or a wider one."""
        kind, is_free = earlier.type, earlier.name in self.free
        if kind == pa.string():
            if is_free and not {list, dict}.isdisjoint(map(type, values)):
                self.keys = replace(self.keys, nested=True)
        elif any(value is not None for value in values):
            kind = common_type(kind, (loose_type if is_free else type_of)(values))
        return array_of(values, kind, is_free)


def _objects(block: JsonBlock) -> Iterator[tuple[JsonObject | str, int]]:
    """Each object, or why it is none, with its line. A bare string is a text."""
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
