"""Excel workbooks, read as typed and written so that text stays text."""

import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.errors import CogsigError
from cogsig_infer.tables.columns import HEADER_ROWS, header_score, is_data, listed
from cogsig_infer.tables.table import Chunk, Table, in_chunks

MAX_SHEET_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767
_EXACT_INTEGERS = 10**15
"""A spreadsheet keeps 15 digits; a longer id is written as text."""


def open_workbook(path: Path, source: str, expected: Collection[str]) -> Table | None:
    """The one sheet that holds the most of the `expected` names in a row."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheets = {name: _cells(book, name, "string") for name in book.sheet_names}
    except fastexcel.FastExcelError as error:
        raise CogsigError(
            f"{source} is not a readable workbook. Unpack it, or save it as xlsx, CSV or text."
        ) from error
    headers = {name: _best_row(cells, expected) for name, cells in sheets.items()}
    best = max((score for score, _ in headers.values()), default=0)
    if not best:
        return None
    chosen = [name for name, (score, _) in headers.items() if score == best]
    if len(chosen) > 1:
        raise CogsigError(
            f"{source} has such a table on several sheets ({listed(chosen)}). "
            "Save the one that you mean as a file of its own."
        )
    texts, numbers = sheets[chosen[0]].columns, _cells(book, chosen[0], "float").columns
    return _table_under(source, list(map(_unrounded, texts, numbers)), headers[chosen[0]][1])


def _cells(book: Any, sheet: str, kind: str) -> Any:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_arrow()


def _unrounded(texts: Any, numbers: Any) -> Any:
    """Read as text, a number keeps only nine decimals, so that 1e-12 would be 0."""
    digits = pc.if_else(pc.match_substring_regex(texts, r"^-?\d+(\.\d+)?$"), texts, None)
    rounded = pc.not_equal(digits.cast(pa.float64()), numbers).fill_null(False)
    return pc.if_else(rounded, numbers.cast(pa.string()), texts)


def _best_row(cells: Any, expected: Collection[str]) -> tuple[int, int]:
    rows = list(zip(*(column[:HEADER_ROWS].to_pylist() for column in cells.columns), strict=True))
    scores = [header_score(filter(None, row), expected) for row in rows] or [0]
    scores = [0 if n == 1 and is_data(rows[at], rows[:at]) else n for at, n in enumerate(scores)]
    return max(scores), scores.index(max(scores))


def _table_under(source: str, sheet: list[Any], header: int) -> Table:
    columns = [column[header:].fill_null("") for column in sheet]
    filled = np.array([pc.utf8_length(pc.utf8_trim_whitespace(column)) for column in columns]) > 0
    columns = [column for column, used in zip(columns, filled, strict=True) if used.any()]
    names = [column[0].as_py().strip() for column in columns]
    # Under a single column, an empty row is an empty text, which must not move the others' ids.
    rows = np.flatnonzero(filled.any(axis=0) | (len(columns) == 1))[1:]
    batch = pa.RecordBatch.from_arrays(columns, names).take(rows)

    def read(places: list[int]) -> Iterator[Chunk]:
        return in_chunks(source, batch.select(places), rows + header + 1)

    return Table(source, names, read)


def check_sheet_rows(rows: int) -> None:
    if rows >= MAX_SHEET_ROWS:  # The header takes one.
        raise CogsigError(f"A sheet holds {MAX_SHEET_ROWS:,} rows. Write .csv or .parquet.")


class SheetWriter:
    """Writes one sheet, a batch at a time, without holding the rows."""

    def __init__(self, path: Path, scratch: str) -> None:
        import xlsxwriter

        self._book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch})
        self._sheet = self._book.add_worksheet()
        self._row = 0

    def write_batch(self, batch: Any) -> None:
        check_sheet_rows(max(self._row - 1, 0) + batch.num_rows)
        rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
        for row in [batch.schema.names, *rows] if self._row == 0 else rows:
            for column, value in enumerate(row):
                self._write_cell(column, value)
            self._row += 1

    def _write_cell(self, column: int, value: object) -> None:
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return
        if isinstance(value, bool):
            self._sheet.write_boolean(self._row, column, value)
        elif isinstance(value, int | float) and abs(value) < _EXACT_INTEGERS:
            self._sheet.write_number(self._row, column, value)
        elif len(text := str(value)) > MAX_CELL_CHARACTERS:
            raise CogsigError(
                f"A sheet's cell holds {MAX_CELL_CHARACTERS:,} characters, and row "
                f"{self._row + 1} has more. Write .csv or .parquet."
            )
        elif text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            self._sheet.write_rich_string(self._row, column, text[:1], text[1:2], text[2:])
        else:
            self._sheet.write_string(self._row, column, text)

    def close(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None
