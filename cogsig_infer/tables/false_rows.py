"""Rows that parse but are not what they seem: a header again, or rows inside a stray quote."""

import re
from collections.abc import Collection, Sequence
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, all_digits, string_buffers, to_arrow, to_flags, to_numpy
from cogsig_infer.notes import Notes
from cogsig_infer.tables.columns import header_score, plain_name
from cogsig_infer.tables.table import Chunk
from cogsig_kernels.jit import Ints

QUOTING = 'A cell with a quote in it is written like this: """Hello,".'
_ZERO, _NINE = b"09"
_NEAR = 200
"""So many rows show what a column usually holds."""
_CODE = re.compile(r"[!-~]+|[\d\W]+")
"""An id, a label or a date. Any scrap of a text would resemble a column of titles."""


def without_headers(
    chunk: Chunk, names: Sequence[str], expected: Collection[str], notes: Notes
) -> Chunk:
    """Files that were joined end to end repeat their header, though not always to the letter.

    `names` are all the table's columns. The chunk must have two of them, if there are two.
    """
    own = [plain_name(name) for name in chunk.batch.schema.names]
    known = set(map(plain_name, [*names, *expected]))
    columns, suspects = cast(list[Strings], chunk.batch.columns), np.arange(len(chunk))
    for column, name in zip(columns, own, strict=True):
        if not name[:1].isdigit():  # This settles it for most tables, at a glance.
            suspects = _without_leading_digit(column, suspects)
    if not len(suspects):
        return chunk
    # Words can be names too. So a header has only known names, or has one where a word cannot be:
    # among numbers, or above its own column of sentences.
    only_names, misplaced = suspects, suspects[:0]
    for column, name in zip(columns, own, strict=True):
        if _holds_numbers(column):  # A row of known names has one here too.
            only_names = suspects[:0]
            misplaced = np.union1d(misplaced, _among(known, column, suspects))
            continue
        only_names = _among(known, column, only_names)
        if _holds_sentences(column):
            misplaced = np.union1d(misplaced, _among({name}, column, suspects))
    keep = np.ones(len(chunk), bool)
    for row in np.union1d(only_names, misplaced).tolist():
        if _is_header(chunk, row, misplaced, own, expected):
            keep[row] = False
            notes.omit("row", "that repeated the header", f"{chunk.source}, row {chunk.rows[row]}")
    return chunk if keep.all() else chunk.filter(keep)


def _as_name(cell: str) -> str:
    return plain_name(cell).strip('"')  # A byte order mark keeps a first cell's quotes on.


def _without_leading_digit(column: Strings, rows: Ints) -> Ints:
    offsets, data = string_buffers(column)
    if not len(rows) or not len(data):
        return rows
    if all_digits(column):
        return rows[:0]
    first = data.take(offsets[rows], mode="clip")
    return rows.compress((first < _ZERO) | (first > _NINE) | (offsets[rows] == offsets[rows + 1]))


def _among(known: set[str], column: Strings, rows: Ints) -> Ints:
    """The `rows` whose cell is one of the `known` names."""
    if not len(rows):
        return rows
    longest = 2 * max(len(name.encode()) for name in known) + 8
    rows = rows[np.diff(string_buffers(column)[0])[rows] <= longest]
    cells = column.take(to_arrow(rows)).dictionary_encode()
    is_name = np.array([_as_name(cell) in known for cell in cells.dictionary.to_pylist()], bool)
    return rows.compress(is_name[to_numpy(cells.indices)])


def _holds_numbers(column: Strings) -> bool:
    rows = np.arange(min(len(column), _NEAR))
    return 2 * len(_without_leading_digit(column, rows)) <= len(rows)


def _holds_sentences(column: Strings) -> bool:
    return bool(to_flags(pc.match_substring(column[:_NEAR], " ")).mean() >= 0.5)


def _is_header(
    chunk: Chunk, row: int, misplaced: Ints, own: list[str], expected: Collection[str]
) -> bool:
    """`misplaced` are the rows that have a name where a word cannot be."""
    columns = cast(list[Strings], chunk.batch.columns)
    cells = [_as_name(column[row].as_py()) for column in columns]
    changed = [place for place, cell in enumerate(cells) if cell != own[place]]
    if not changed:
        return len(own) > 1 or row in misplaced  # In a list of words, `word` is one of them.
    if sorted(cells) != sorted(own):
        if row not in misplaced or len(set(cells)) < len(cells):
            return False
        if not all(_is_new_name(columns[place], row, misplaced) for place in changed):
            return False
        # Without numbers, the row may just hold the text `text`, which must not end a run.
        unsure = not any(map(_holds_numbers, columns))
        if unsure or not header_score([own[place] for place in changed], expected):
            return True
    raise chunk.error(
        row, "another header starts here, with other columns. Give each table as its own file."
    )


def _is_new_name(column: Strings, row: int, headers: Ints) -> bool:
    """A cell that ordinary rows have too is a label, such as `spam`, and no name."""
    same = np.flatnonzero(to_flags(pc.equal(column, column[row])))
    return _as_name(column[row].as_py()).isalpha() and bool(np.isin(same, headers).all())


def refuse_swallowed_rows(chunk: Chunk, delimiter: str) -> None:
    """Two stray quotes make one valid cell of the rows between them. `chunk` has every column."""
    width = chunk.batch.num_columns
    for place, column in enumerate(chunk.batch.columns):
        breaks, marks, spaced = (
            to_numpy(pc.count_substring(column, text))
            for text in ("\n", delimiter, delimiter + " ")
        )
        for row in np.flatnonzero((breaks > 0) & (marks == breaks * (width - 1)) & (spaced == 0)):
            lines = delimiter * place + column[int(row)].as_py() + delimiter * (width - 1 - place)
            if _look_like_rows(chunk.batch, int(row), place, lines.split("\n"), delimiter):
                raise chunk.error(
                    int(row),
                    f"a quote opens here and closes on line {chunk.rows[row] + breaks[row]}, "
                    f"around what look like rows of the table. {QUOTING} If those lines do belong "
                    "in one cell, save the table as .jsonl, .parquet or .xlsx.",
                )


def _look_like_rows(
    batch: pa.RecordBatch, row: int, place: int, lines: list[str], delimiter: str
) -> bool:
    """Whether, in some other column, half of the lines have an id or label as rows do."""
    rows = [line.rstrip("\r").split(delimiter) for line in lines]
    if any(len(cells) != batch.num_columns for cells in rows):
        return False
    for other, column in enumerate(batch.columns):
        # The first line's earlier cells, and the last line's later ones, are outside the quotes.
        inside = [cells[other] for cells in (rows[1:] if other < place else rows[:-1])]
        near = set(column[max(row - _NEAR, 0) : row + _NEAR].to_pylist()) - {""}
        codes = near if all(map(_CODE.fullmatch, near)) else set()
        alike = sum(cell in near or _resembles(cell, codes) for cell in inside)
        if other != place and 2 * alike >= len(inside):
            return True
    return False


def _resembles(cell: str, codes: set[str]) -> bool:
    """Whether it has one code's kinds of character, or one's length and no kind that all lack."""
    if len(cell) in map(len, codes):
        return _kinds(cell) <= _kinds("".join(codes))
    return _kinds(cell) in map(_kinds, codes)


def _kinds(cell: str) -> set[str]:
    """Its characters, with `a` for any letter and `0` for any digit."""
    return set(re.sub("[a-zA-Z]", "a", re.sub(r"\d", "0", cell)))
