"""JSON Lines. The first block settles the columns and their types; no value is reinterpreted."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from cogsig_infer.errors import CogsigError, half_a_character
from cogsig_infer.tables.table import MAX_ROW_BYTES, Chunk, Table, one_batch


def open_json_lines(source: str, blocks: Iterator[str]) -> Table:
    pieces = _whole_lines(source, blocks)
    if (first := next(pieces, None)) is None:
        raise CogsigError(f"{source} is empty.")
    objects, _ = _objects(source, *first)
    names = list(dict.fromkeys(chain.from_iterable(objects)))

    def read(places: list[int]) -> Iterator[Chunk]:
        keys = [names[place] for place in places]
        wanted = pa.schema([(key, _type_of([row.get(key) for row in objects])) for key in keys])
        for data, line in chain([first], pieces):
            yield _chunk(source, data, line, wanted, refuse_others=len(places) == len(names))

    return Table(source, names, read)


def _whole_lines(source: str, blocks: Iterator[str]) -> Iterator[tuple[bytes, int]]:
    pending, line = b"", 1
    for block in blocks:
        whole, newline, pending = (pending + block.encode()).rpartition(b"\n")
        if whole.strip():
            yield whole + newline, line
        line += whole.count(b"\n") + len(newline)
        if len(pending) > MAX_ROW_BYTES:
            raise CogsigError(f"{source}, line {line}: over the limit of {MAX_ROW_BYTES >> 20} MB.")
    if pending.strip():
        yield pending + b"\n", line


def _objects(source: str, data: bytes, first_line: int) -> tuple[list[dict[str, Any]], list[int]]:
    objects, lines = [], []
    for line, text in enumerate(data.split(b"\n"), first_line):
        if text.strip():
            try:
                parsed = json.loads(text)
            except (ValueError, RecursionError):
                parsed = None
            if not isinstance(parsed, dict):
                raise CogsigError(
                    f"{source}, line {line}: not a JSON object. JSON Lines has one on each line, "
                    'as pandas writes with to_json(orient="records", lines=True).'
                )
            objects.append(parsed)
            lines.append(line)
    return objects, lines


def _type_of(values: list[Any]) -> Any:
    """The Arrow type that holds `values` exactly. Text holds whatever nothing else does."""
    try:
        kind = pa.array(values).type
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.string()
    return pa.string() if kind == pa.null() else kind


def _chunk(source: str, data: bytes, line: int, schema: Any, refuse_others: bool) -> Chunk:
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(
                explicit_schema=schema,
                unexpected_field_behavior="error" if refuse_others else "ignore",
            ),
        )
        if table.num_rows == data.count(b"\n") and not data.startswith(b"null"):
            return Chunk(source, one_batch(table), np.arange(line, line + table.num_rows))
    except pa.ArrowException:
        pass
    # Mixed types, blank lines or a fault: the slow reader keeps each value and knows its line.
    objects, lines = _objects(source, data, line)
    for row, number in zip(objects, lines, strict=True):
        if refuse_others and (late := row.keys() - schema.names):
            raise CogsigError(
                f"{source}, line {number}: the key {min(late)} is new here. "
                "Give the first line every key."
            )
    columns = [
        _column(source, field, [o.get(field.name) for o in objects], lines) for field in schema
    ]
    return Chunk(
        source, pa.RecordBatch.from_arrays(columns, schema=schema), np.array(lines, np.int64)
    )


def _column(source: str, field: Any, values: list[Any], lines: list[int]) -> Any:
    if field.type == pa.string():
        values = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
    try:
        return _exactly(values, field.type)
    except ValueError:
        pass
    for value, line in zip(values, lines, strict=True):
        try:
            _exactly([value], field.type)
        except UnicodeEncodeError as error:
            raise CogsigError(f"{source}, line {line}: {half_a_character(error)}") from None
        except ValueError:
            raise CogsigError(
                f"{source}, line {line}: {field.name} is {ascii(value)[:40]}, which does not fit "
                f"the earlier lines' {field.type}. Give a key one type throughout."
            ) from None
    raise CogsigError(f"{source}: the values of {field.name} are of several types.")


def _exactly(values: list[Any], kind: Any) -> Any:
    try:
        array = pa.array(values, kind)
    except (pa.ArrowException, OverflowError) as error:
        raise ValueError from error
    if pa.types.is_integer(kind) and array.to_pylist() != values:  # Arrow cuts 1.5 to 1.
        raise ValueError
    return array
