"""An export's rows in little memory, and its columns as ids or numbers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import from_list, to_numpy
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.ids import id_columns, plain_ids
from cogsig_infer.recordings.formats.detecting import Export
from cogsig_infer.recordings.trials import Coded, Codes
from cogsig_infer.tables import Chunk, Table
from cogsig_infer.tables.numbers import NumberError, parse_numbers
from cogsig_kernels.jit import Doubles, Flags, Ints

MISSING = ("", ".", "NA")
LARGEST_ID = (1 << 31) - 2
_MANY_ROWS = 5000
"""In a chunk of this many rows, an id has far fewer values."""


def read_rows(table: Table, export: Export, kept: Sequence[str] = ()) -> tuple[Chunk, Export]:
    """All rows, with each distinct cell held once. Spare columns that can be no ids are let go."""
    needed = dict.fromkeys([*export.columns.values(), *export.keys, *kept])
    numeric = {*export.measures.values(), *kept} - {*export.keys, *export.groups.values()}
    parts: dict[str, list[Any]] = {name: [] for name in (*needed, *export.spare)}
    rows = []
    for chunk in table.chunks(list(parts)):
        rows.append(chunk.rows.astype(np.int32))
        usable = id_columns(chunk)
        for name in list(parts):
            if name in numeric and pa.types.is_floating(chunk.batch[name].type):
                parts[name].append(chunk.batch[name])
                continue
            cells = chunk.strings(name) if name in needed or name in usable else None
            coded = None if cells is None else cells.dictionary_encode()
            varied = coded is None or 2 * len(coded.dictionary) > max(len(chunk), _MANY_ROWS)
            if varied and name not in needed:
                del parts[name]
            else:
                parts[name].append(coded)
    if not sum(map(len, rows)):
        raise CogsigError(f"{table.source} has a header but no rows.")
    batch = pa.RecordBatch.from_pydict({name: _joined(parts.pop(name)) for name in list(parts)})
    pa.default_memory_pool().release_unused()
    spare = [name for name in export.spare if name in batch.schema.names and name not in kept]
    return Chunk(table.source, batch, np.concatenate(rows)), replace(export, spare=spare)


def _joined(parts: list[Any]) -> Any:
    if len({part.type for part in parts}) > 1:  # A column of JSON may change its type on the way.
        parts = [part.cast(pa.string()).fill_null("").dictionary_encode() for part in parts]
    column = pa.chunked_array(parts).combine_chunks()
    if pa.types.is_dictionary(column.type) and len(column.dictionary) < 2**15:
        return column.cast(pa.dictionary(pa.int16(), pa.string()))
    return column


def labels(chunk: Chunk, name: str) -> Coded:
    column = chunk.batch[name]
    return Coded.of(column if pa.types.is_dictionary(column.type) else chunk.strings(name))


def ids(chunk: Chunk, name: str) -> Coded:
    """As `labels`, but `3` and `3.0` are one id."""
    coded = labels(chunk, name)
    cells = [re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in coded.values]
    firsts: dict[str, int] = {}
    plain = plain_ids(from_list(cells)).to_pylist()
    same = [firsts.setdefault(cell, code) for code, cell in enumerate(plain)]
    used, merged = np.unique(same, return_inverse=True)
    return Coded(merged.astype(np.int32)[coded.codes], [cells[code] for code in used.tolist()])


def ordinals(coded: Coded) -> Codes:
    """Ids that are whole numbers as they are, and any others in order of first appearance."""
    if all(cell.isdecimal() and len(cell) < 10 for cell in coded.values):
        return np.array(list(map(int, coded.values)), np.int32)[coded.codes]
    return coded.codes


def numbers_or_none(chunk: Chunk, name: str) -> Doubles | None:
    column = chunk.batch[name]
    try:
        if pa.types.is_dictionary(column.type):
            return parse_numbers(column.dictionary).take(to_numpy(column.indices))
        return parse_numbers(column)
    except NumberError:
        return None


def as_numbers(cells: Coded) -> Doubles | None:
    try:
        return parse_numbers(from_list(cells.values))[cells.codes]
    except NumberError:
        return None


def numbers(chunk: Chunk, name: str) -> Doubles:
    values = numbers_or_none(chunk, name)
    return chunk.numbers(name) if values is None else values  # That names the row at fault.


def whole_numbers(chunk: Chunk, name: str) -> Ints | None:
    """A column that could count words or fixations, with -1 for a missing cell."""
    values = numbers_or_none(chunk, name)
    if values is None or np.isnan(values).all() or _odd(values).any():
        return None
    return np.nan_to_num(values, nan=-1).astype(np.int64)


def word_ids(chunk: Chunk, name: str) -> tuple[Ints, Flags]:
    """The whole numbers in a column, and which rows have one."""
    values = numbers(chunk, name)
    if (odd := _odd(values)).any():
        row = int(odd.argmax())
        raise chunk.error(row, f"{name} is {values[row]:g}. Number the words 1, 2, 3 and so on.")
    return np.nan_to_num(values).astype(np.int64), ~np.isnan(values)


def _odd(values: Doubles) -> Flags:
    return np.asarray((values > np.floor(values)) | (np.abs(values) > LARGEST_ID))
