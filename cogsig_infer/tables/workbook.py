"""Excel workbooks, read as typed and written so that text stays text."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, to_arrow, to_list, to_numpy
from cogsig_infer.errors import CogsigError
from cogsig_infer.isolation import isolated
from cogsig_infer.notes import Notes
from cogsig_infer.tables.columns import MAX_COLUMNS, the_one_table
from cogsig_infer.tables.false_rows import without_headers
from cogsig_infer.tables.header import HEADER_ROWS, find_header
from cogsig_infer.tables.table import Chunk, Table, in_memory

MAX_SHEET_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767
_EXACT_INTEGERS = 10**15
"""A spreadsheet keeps 15 digits; a longer id is written as text."""
_BASE_BYTES, _BYTES_PER_BYTE = 3 << 29, 200
"""Memory for reading: a sheet is laid out as one rectangle, up to its farthest cell."""


def open_workbook(path: Path, source: str, expected: Collection[str], notes: Notes) -> Table | None:
    """The one sheet with a table of the `expected` names."""
    from cogsig_infer.tables.sheets import read_sheets

    sheets = isolated(
        read_sheets,
        path,
        source,
        crash=f"{source} is damaged, or a sheet has a stray cell far from its table (Ctrl+End goes "
        "there). Delete that cell, or save the table's sheet as CSV.",
        most_bytes=_BASE_BYTES + _BYTES_PER_BYTE * path.stat().st_size,
    )
    found = {name: _under_header(source, own, expected) for name, (own, _) in sheets.items()}
    tables = {name: table for name, table in found.items() if table}
    if not tables:
        return None
    headers = {name: chunk.batch.schema.names for name, (chunk, _) in tables.items()}
    chosen = the_one_table(source, "sheet", headers, expected, notes)
    for name, (columns, _) in sheets.items():
        if columns and name not in tables:
            notes.omit("sheet", "without the needed columns", f"{source}: {name}")
    chunk, rows_above = tables[chosen]
    notes.omit("line", "above the header", source, rows_above)
    if errors := sheets[chosen][1]:
        where = f"{source}, first in row {min(errors)}"
        notes.omit("cell", "with an error such as #NAME?", where, len(errors))
    chunk = without_headers(chunk, headers[chosen], expected, notes)
    return in_memory(source, chunk.batch, chunk.rows)


def _under_header(
    source: str, sheet: list[Strings], expected: Collection[str]
) -> tuple[Chunk, int] | None:
    """A sheet's table, and how many rows with something in them lie above it."""
    if not sheet:
        return None
    filled = np.array([to_numpy(pc.utf8_length(pc.utf8_trim_whitespace(c))) > 0 for c in sheet])
    used = np.flatnonzero(filled.any(axis=0))
    top = to_arrow(used[: HEADER_ROWS + 10])
    opening = [to_list(c.take(top)) for c, has in zip(sheet, filled, strict=True) if has.any()]
    rows = [[cell.strip() for cell in row] for row in zip(*opening, strict=True)]
    if not (header := find_header([rows], expected)):
        return None
    first = int(used[header.place])
    columns = [column for column, has in zip(sheet, filled, strict=True) if has[first:].any()]
    names = [column[first].as_py().strip() for column in columns]
    # Under a single column, an empty row is an empty text, which must not move the others' ids.
    below = np.arange(first + 1, used[-1] + 1) if len(names) == 1 else used[header.place + 1 :]
    batch = pa.RecordBatch.from_arrays(columns, names).take(to_arrow(below))
    return Chunk(source, batch, below + 1), header.place


@contextmanager
def sheet_writer(path: Path) -> Iterator[Callable[[pa.RecordBatch], None]]:
    """What to call with each batch. Filling a sheet takes a minute, so first all rows must fit."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    batches: list[pa.RecordBatch] = []

    def add(batch: pa.RecordBatch) -> None:
        batches.append(batch)
        if sum(map(len, batches)) >= MAX_SHEET_ROWS:  # The header takes one.
            raise CogsigError(f"A sheet holds {MAX_SHEET_ROWS:,} rows. Write .csv or .parquet.")
        if batch.num_columns > MAX_COLUMNS:
            raise CogsigError(
                f"A sheet holds {MAX_COLUMNS:,} columns, and the output has "
                f"{batch.num_columns:,}. Write .csv or .parquet."
            )

    yield add
    rows = (
        row for one in batches for row in zip(*(c.to_pylist() for c in one.columns), strict=True)
    )
    try:
        with (
            TemporaryDirectory() as scratch,
            Workbook(path, {"constant_memory": True, "tmpdir": scratch}) as book,
        ):
            sheet = book.add_worksheet()
            for number, row in enumerate(chain([batches[0].schema.names], rows)):
                for column, value in enumerate(row):
                    _write_cell(sheet, number, column, value)
    except FileCreateError as error:
        raise error.args[0] from None


def _write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float) and abs(value) < _EXACT_INTEGERS:
        sheet.write_number(row, column, value)
    elif len(text := str(value)) > MAX_CELL_CHARACTERS:
        raise CogsigError(
            f"A sheet's cell holds {MAX_CELL_CHARACTERS:,} characters, and row "
            f"{row + 1} has more. Write .csv or .parquet."
        )
    elif text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and write it unescaped.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)
