"""A workbook's cells as typed. This runs in a process of its own, so it imports little."""

from functools import partial
from pathlib import Path
from typing import Any

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.errors import CogsigError


def read_sheets(path: Path, source: str) -> dict[str, tuple[list[Any], list[int]]]:
    """For each sheet, its columns from row 1 on, as Arrow strings, and the row of each error.

    A cell with an error, such as `#NAME?`, is empty in its column.
    """
    try:
        book = fastexcel.read_excel(path.read_bytes())
        return {name: _sheet(book, name) for name in book.sheet_names}
    except fastexcel.FastExcelError as error:
        raise CogsigError(
            f"{source} is not a readable workbook. Unpack it, or save it as xlsx, CSV or text."
        ) from error


def _sheet(book: Any, name: str) -> tuple[list[Any], list[int]]:
    load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
    texts, failed = load(dtypes="string").to_arrow_with_errors()
    columns = map(_unrounded, texts.columns, load(dtypes="float").to_arrow().columns)
    return list(columns), [error.position[0] + 1 for error in failed.errors] if failed else []


def _unrounded(texts: Any, numbers: Any) -> Any:
    """Read as text, a number keeps only nine decimals, so that 1e-12 would be 0."""
    numeric = pc.match_substring_regex(texts, r"^-?\d+(\.\d+)?$")
    rounded = pc.not_equal(_where(numeric, texts).cast(pa.float64()), numbers)
    empty = pa.Array.from_buffers(pa.string(), 1, [None, pa.py_buffer(bytes(8)), pa.py_buffer(b"")])
    return pc.coalesce(_where(rounded, numbers).cast(pa.string()), texts, empty[0])


def _where(condition: Any, values: Any) -> Any:
    # A Python None or "" among Arrow's arguments would import pandas.
    return pc.if_else(condition, values, pa.nulls(len(values), values.type))
