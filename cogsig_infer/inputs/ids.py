"""Ids: which cells are the same id, and rows numbered by their ids."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cogsig_infer.arrays import (
    Column,
    Strings,
    all_digits,
    from_list,
    string_buffers,
    to_arrow,
    to_list,
    to_numpy,
)
from cogsig_infer.tables import Chunk
from cogsig_infer.tables.numbers import MISSING as MISSING
from cogsig_infer.words import END_MARK
from cogsig_kernels.jit import Flags, Hashes, Ints
from cogsig_kernels.order import extend_keys

Codes = NDArray[np.signedinteger[Any]]
"""Whole numbers, in as few bytes as they need."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Coded:
    """A column of text, as its distinct values and each cell's number among them."""

    codes: Codes
    values: list[str]

    @staticmethod
    def of(cells: Column) -> "Coded":
        """Cells that differ only in padding are one value."""
        coded = cells if isinstance(cells, pa.DictionaryArray) else cells.dictionary_encode()
        values = [cell.strip().removesuffix(END_MARK) for cell in to_list(coded.dictionary)]
        return Coded(to_numpy(coded.indices), values).respelt(values)

    def respelt(self, values: Sequence[str]) -> "Coded":
        """With other spellings of its values. Those that are now spelt alike become one."""
        distinct: dict[str, int] = {}
        codes = np.array([distinct.setdefault(cell, len(distinct)) for cell in values], np.int32)
        return Coded(codes[self.codes], list(distinct))

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Codes | Flags) -> "Coded":
        return Coded(self.codes[rows], self.values)

    def among(self, *values: str) -> Flags:
        return np.array([value in values for value in self.values], bool)[self.codes]

    def cells(self) -> list[str]:
        return [self.values[code] for code in self.codes.tolist()]

    def strings(self) -> Strings:
        return from_list(self.values).take(to_arrow(self.codes))

    def ordinals(self) -> Codes:
        """Numbers to sort by. Ids with digits go by those, and others as they first appear."""
        if all(cell.isdecimal() and len(cell) < 10 for cell in self.values):
            numbers = list(map(int, self.values))
            if len(set(numbers)) == len(numbers):  # `03` and `3` are two ids.
                return np.array(numbers, np.int32)[self.codes]
        if not all(re.search(r"\d", cell) for cell in self.values):
            return self.codes
        order = sorted(range(len(self.values)), key=lambda code: natural(self.values[code]))
        return np.argsort(order).astype(np.int32)[self.codes]


def natural(name: str) -> tuple[str, str]:
    """A key that sorts `p2` before `p10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name), name


def plain_ids(cells: Strings) -> Strings:
    """Ids as typed, less any padding. Only `3` and `3.0` are one, since they are one number."""
    if all_digits(cells):
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    has_points = ord(".") in string_buffers(cells)[1]
    return pc.replace_substring_regex(cells, r"^(-?\d+)\.0+$", r"\1") if has_points else cells


def labels(chunk: Chunk, name: str) -> Coded:
    """A column of words, or of any other text."""
    return Coded.of(chunk.coded(name) or chunk.strings(name))


def id_labels(chunk: Chunk, name: str) -> Coded:
    coded = labels(chunk, name)
    return coded.respelt(to_list(plain_ids(from_list(coded.values))))


def are_whole_numbers(chunk: Chunk, name: str) -> bool:
    """Most ids are, and then need no closer look."""
    column = chunk.coded(name)
    return all_digits(chunk.strings(name) if column is None else column.dictionary)


def hashed(cells: Strings) -> Hashes:
    hashes = np.zeros(len(cells), np.uint64)
    extend_keys(hashes, *string_buffers(cells))
    return hashes


def id_hashes(chunk: Chunk, name: str) -> Hashes:
    """Unlike the codes of `id_labels`, these mean the same in every chunk of a file."""
    if (column := chunk.coded(name)) is None:
        return hashed(plain_ids(chunk.strings(name)))
    return hashed(plain_ids(column.dictionary)).take(to_numpy(column.indices))


def combined(hashes: Iterable[Hashes], rows: int) -> Hashes:
    """One key a row for several ids. It is never 0."""
    keys = np.zeros(rows, np.uint64)
    for column in hashes:
        keys *= _MIXER
        keys += column
    keys |= np.uint64(1 << 63)
    return keys


def key_hashes(chunk: Chunk, names: Iterable[str]) -> Hashes:
    return combined((id_hashes(chunk, name) for name in names), len(chunk))


def changes(values: NDArray[Any]) -> Flags:
    """The rows that differ from the one before. The first does not."""
    changed = np.zeros(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def run_offsets(*columns: NDArray[Any]) -> Ints:
    """The offsets of the runs of rows that agree in all `columns`."""
    changed = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.concatenate([[0], np.flatnonzero(changed) + 1, [len(columns[0])]])


def grouped(*columns: NDArray[Any]) -> Ints:
    """Number the rows from 0 in the order of `columns`, alike if they agree in all of them."""
    runs = run_offsets(*columns)  # A trial's rows are mostly together, so few keys need sorting.
    keys = np.zeros(len(runs) - 1, np.int64)
    for column in columns:
        distinct, codes = np.unique(column[runs[:-1]], return_inverse=True)
        keys = np.unique(keys * len(distinct) + codes, return_inverse=True)[1]
    return np.repeat(keys, np.diff(runs))


def distinct_rows(*columns: NDArray[Any]) -> int:
    return int(grouped(*columns).max()) + 1


def first_row(flags: Flags) -> int | None:
    return int(flags.argmax()) if flags.any() else None


def id_columns(chunk: Chunk, but: Iterable[str | None] = ()) -> list[str]:
    """The columns that could hold ids at all."""
    schema, taken = chunk.batch.schema, set(but)
    return [
        field.name
        for field in schema
        if field.name and field.name not in taken and schema.names.count(field.name) == 1
        if not (pa.types.is_nested(field.type) or pa.types.is_binary(field.type))
    ]
