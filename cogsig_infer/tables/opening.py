"""Open a file, standard input or a DataFrame as a table, whatever its format."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from cogsig_infer.errors import CogsigError, EmptyInput
from cogsig_infer.notes import Notes
from cogsig_infer.tables import columnar
from cogsig_infer.tables.columns import listed
from cogsig_infer.tables.conll import conll_shape, open_conll
from cogsig_infer.tables.decoding import PACKED_SUFFIXES, STANDARD_INPUT, open_text
from cogsig_infer.tables.delimited import delimited_header_of, open_delimited
from cogsig_infer.tables.json_blocks import is_json
from cogsig_infer.tables.json_lines import open_json
from cogsig_infer.tables.table import PlainText, Table
from cogsig_infer.tables.workbook import open_workbook

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | Path | pd.DataFrame | Table"
"""A file's path, `-` for standard input, a DataFrame, or a table that is already open."""

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
R_SUFFIXES = (".rda", ".rdata", ".rds")
_PROSE_SUFFIXES = ("", ".txt", ".text")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xls", ".xlsx", ".parquet", *JSON_SUFFIXES)
_XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class NoHeader(CogsigError):
    """A file that should be a table has no row of column names."""


def open_table(
    source: Source,
    expected: Collection[str],
    encoding: str | None = None,
    notes: Notes | None = None,
) -> Table:
    """Open a table.

    Args:
        source: What to open.
        expected: Names that its header may hold, the most needed first. A table that has none of
            them is known by its shape.
        encoding: Of text, if it is not to be detected.
        notes: Is told of every line, row, sheet or key that is left out, as it is read.
    """
    table = open_table_or_text(source, expected, encoding, notes)
    if isinstance(table, PlainText):
        raise _no_header(table.source, expected)
    return table


def open_table_or_text(
    source: Source,
    expected: Collection[str],
    encoding: str | None = None,
    notes: Notes | None = None,
    loose: Collection[str] = (),
    is_prose: bool = False,
    any_ending: bool = False,
) -> Table | PlainText:
    """As `open_table`, but `.txt` or standard input without a header is plain text.

    Columns named in `loose` hold texts, in cells of any shape. Those that are not all lists of
    strings come as text, with JSON for what is nested. What `is_prose` is never a table.
    With `any_ending`, only a table's own, such as `.csv`, rules plain text out.
    """
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | Path):
        return columnar.open_frame(source, loose)
    name = "standard input" if source == STANDARD_INPUT else str(source)
    path, signature = Path(source), b""
    if source != STANDARD_INPUT and path.is_dir():
        raise CogsigError(f"{name} is a folder.")
    if source != STANDARD_INPUT and not path.exists():
        hint = " To give the text itself, pipe it in and name the input -." * (name.count(" ") > 2)
        raise CogsigError(f"There is no file {name.rstrip('.')}.{hint}")
    if source != STANDARD_INPUT and path.is_file():  # A pipe can be read only once.
        with path.open("rb") as file:
            signature = file.read(8)
    notes = notes or Notes()
    if path.suffix.lower() in R_SUFFIXES:
        from cogsig_infer.tables.r_data import open_r_data

        return open_r_data(path, name, expected, encoding, notes)
    if signature.startswith(columnar.PARQUET):
        return columnar.open_parquet(path, name)
    if signature.startswith((columnar.ARROW_FILE, columnar.ARROW_STREAM)):
        return columnar.open_arrow(path, name, is_stream=signature != columnar.ARROW_FILE)
    if signature.startswith((_XLSX, _XLS)):
        if table := open_workbook(path, name, expected, notes):
            return table
        raise _no_header(name, expected)

    blocks, encoding = open_text(source, name, encoding, forgiving=bool(notes.on_reject))
    sample = next(blocks)
    if is_prose:
        return PlainText(name, chain([sample], blocks), encoding)
    suffix = format_suffix(path)
    if shape := conll_shape(sample, suffix, expected):
        return replace(open_conll(name, shape, chain([sample], blocks), notes), encoding=encoding)
    may_be_prose = suffix in _PROSE_SUFFIXES or (any_ending and not has_table_ending(name))
    if suffix in JSON_SUFFIXES or is_json(sample):
        table = open_json(name, chain([sample], blocks), expected, notes, loose)
        return replace(table, encoding=encoding)
    if header := delimited_header_of(sample, expected, may_be_prose):
        below = chain([sample[header.end :].encode()], blocks.as_utf8())
        table = open_delimited(name, header, below, expected, notes)
        return replace(table, encoding=encoding)
    if may_be_prose:
        return PlainText(name, chain([sample], blocks), encoding)
    raise _no_header(name, expected) if sample.strip() else EmptyInput(f"{name} is empty.")


def format_suffix(path: Path) -> str:
    """`.csv` for `a.csv`, `a.CSV.gz` and `a.csv.zst`."""
    return unpacked(path).suffix.lower()


def has_table_ending(name: str) -> bool:
    return format_suffix(Path(name)) in _TABLE_SUFFIXES


def unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in PACKED_SUFFIXES else path


def _no_header(source: str, expected: Collection[str]) -> NoHeader:
    return NoHeader(
        f"{source} has no header with a column such as {listed(list(expected), 4)}. "
        "Start it with a row of column names, and name any others with --column ROLE=NAME."
    )
