"""Open a file, standard input or a DataFrame as a table, whatever its format."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from cogsig_infer.errors import CogsigError, EmptyInput
from cogsig_infer.notes import Notes
from cogsig_infer.parallel import NO_WORKERS, Workers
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

Source: TypeAlias = "str | Path | pd.DataFrame | columnar.ArrowFrame | Table"
"""A file's path, `-` for standard input, a DataFrame, or a table that is already open."""

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
R_SUFFIXES = (".rda", ".rdata", ".rds")
_PROSE_SUFFIXES = ("", ".txt", ".text")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xls", ".xlsx", ".parquet", *JSON_SUFFIXES)
_XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_HDF5, _MATLAB_HEADER_BYTES = b"\x89HDF\r\n\x1a\n", 512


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
    workers: Workers = NO_WORKERS,
) -> Table | PlainText:
    """As `open_table`, but `.txt` or standard input without a header is plain text.

    Columns named in `loose` hold texts, in cells of any shape. Those that are not all lists of
    strings come as text, with JSON for what is nested. What `is_prose` is never a table.
    With `any_ending`, only a table's own, such as `.csv`, rules plain text out. The `workers`
    parse blocks of delimited text and of JSON.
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
    first = next(blocks)
    sample, suffix = first.decode(), format_suffix(path)
    text = PlainText(name, chain([sample], map(bytes.decode, blocks)), encoding)
    may_be_prose = suffix in _PROSE_SUFFIXES or (any_ending and not has_table_ending(name))
    if is_prose:
        return text
    if shape := conll_shape(sample, suffix, expected):
        table = open_conll(name, shape, text.blocks, notes)
    elif suffix in JSON_SUFFIXES or is_json(sample):
        table = open_json(name, chain([first], blocks), expected, notes, loose, workers)
    elif header := delimited_header_of(sample, expected, may_be_prose):
        below = chain([sample[header.end :].encode()], blocks)
        table = open_delimited(name, header, below, expected, notes, workers)
    elif may_be_prose:
        return text
    else:
        raise _no_header(name, expected) if sample.strip() else EmptyInput(f"{name} is empty.")
    return replace(table, encoding=encoding)


def matlab_container(source: object) -> str | None:
    """Which of MATLAB's two containers a file is, if either."""
    if not isinstance(source, str | Path) or not Path(source).is_file():
        return None
    with Path(source).open("rb") as file:
        start = file.read(_MATLAB_HEADER_BYTES + len(_HDF5))
    if start.startswith(_HDF5) or start.endswith(_HDF5):
        return "v7.3"
    return "v5" if start.startswith(b"MATLAB") and start[126:128] in (b"IM", b"MI") else None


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
