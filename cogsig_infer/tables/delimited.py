"""CSV, TSV and their kin. The header tells the separator."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, from_buffers
from cogsig_infer.errors import CogsigError
from cogsig_infer.notes import Notes
from cogsig_infer.parallel import LIGHT, Workers
from cogsig_infer.tables.columns import header_score
from cogsig_infer.tables.decoding import BAD_BYTES, NOT_TEXT, has_bad_bytes
from cogsig_infer.tables.false_rows import QUOTING, refuse_swallowed_rows, without_headers
from cogsig_infer.tables.header import HEADER_ROWS, Candidate, Row, find_header
from cogsig_infer.tables.table import MAX_ROW_BYTES, Chunk, Table
from cogsig_kernels import delimited as kernel
from cogsig_kernels.jit import Bytes, Flags, Ints, Ints32

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"
"""Stands in for the separator where there is none, so that commas stay in their cell."""

_FAULTS = {
    kernel.UNCLOSED_QUOTE: f"a quote opens here and never closes. {QUOTING}",
    kernel.TEXT_AFTER_QUOTE: f"a quote opens here and does not close at a cell's end. {QUOTING}",
    kernel.WRONG_CELL_COUNT: "this row does not have the header's {} cells. "
    "Put quotes around a cell that holds {!r}, and leave no cell out.",
    kernel.TOO_LONG: f"this row is over the limit of {MAX_ROW_BYTES >> 20} MB. "
    "Look for a quote that never closes, or split the text.",
}


@dataclass(frozen=True)
class Header:
    names: list[str]
    delimiter: str
    line: int
    """Its last, should a name hold a line break."""
    end: int
    """Characters up to the first row."""
    quoted: bool
    rows_above: int


def delimited_header_of(
    sample: str, expected: Collection[str], may_be_prose: bool
) -> Header | None:
    lines = list(islice(io.StringIO(sample, newline=""), HEADER_ROWS + 10))
    if lines and (header := _r_header(lines, expected)):
        return header
    marks = [mark for mark in _DELIMITERS if any(mark in line for line in lines)] + [_ONE_COLUMN]
    numbered = [dict(_rows(lines, mark)) for mark in marks]
    splits = [list(rows.values()) for rows in numbered]
    while found := find_header(splits, expected, may_be_prose):
        at = next(at for at, rows in enumerate(splits) if rows is found.rows)
        mark = marks[at] if len(found.names) > 1 else _ONE_COLUMN
        number = list(numbered[at])[found.place]
        line = lines[number - 1]
        # After a comma and a space, and in a Markdown table, known names may still be prose.
        spaced = mark in ",;|" and mark + " " in line
        doubtful = spaced and not (found.score > 1 and found.heads_rows)
        if may_be_prose and (doubtful or line.lstrip().startswith("|")):
            splits[at] = []
            continue
        end = sum(map(len, lines[:number]))
        return Header(list(found.names), mark, number, end, line.startswith('"'), found.place)
    return None


def _r_header(lines: list[str], expected: Collection[str]) -> Header | None:
    """Of what only R's `write.table` writes: spaces between cells, or row names without a header.

    The row names become a column whose name is empty, as it is in the files of `write.csv`.
    """
    quoted = lines[0].startswith('"')
    for mark in [mark for mark in _DELIMITERS if mark in lines[0]][:1] or "\t ":
        rows = dict(_rows([line.replace('\\"', '""') for line in lines], mark))
        names, body = list(rows.pop(1, [])), list(rows.values())
        table = Candidate([names, *body], 0, header_score(names, expected))
        # Between commas, a cell too many is far more often a comma in a text.
        if has_row_names := (quoted or mark in "\t ") and _are_named(body, len(names), quoted):
            table = replace(table, rows=[names, *(row[1:] for row in body)])
        elif mark != " " or not table.heads_rows:
            continue
        # Lines of prose can be equally long by chance, so it takes two signs of a table.
        signs = [
            quoted or mark != " ",
            table.heads_numbers and len(body) > 1,
            table.score > 1 or (quoted and table.score == 1),
            table.score == len(names) and not has_row_names,
        ]
        if sum(signs) > 1 and (quoted or len(names) > 1) and table.looks_like_names:
            return Header([""] * has_row_names + names, mark, 1, len(lines[0]), quoted, 0)
    return None


def _are_named(rows: list[Row], width: int, quoted: bool) -> bool:
    """Whether rows have a name before their `width` cells. R's are distinct, and mostly numbers."""
    names = {row[0] for row in rows if quoted or re.search(r"\d", row[0])}
    ends_in_a_cell = any(row[-1] for row in rows)  # Some programs end each row with a separator.
    heads_rows = Candidate([[""] * (width + 1), *rows], 0, 0).heads_rows
    return len(names) == len(rows) and ends_in_a_cell and heads_rows


def _rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, Row]]:
    """The rows that are not blank, each with the number of its last line."""
    at = 0
    with suppress(csv.Error):  # A cell far too long for a header.
        while at < len(lines):
            reader = csv.reader(lines[at:], delimiter=delimiter, strict=True)
            try:
                row, used = next(reader), reader.line_num
            except csv.Error:  # A stray quote must not hide the lines below it.
                row, used = next(csv.reader(lines[at : at + 1], delimiter=delimiter)), 1
            at += used
            if any(cells := [cell.strip() for cell in row]):
                yield at, cells


@dataclass(frozen=True)
class _Block:
    """Whole, sound rows, whose cells have been found but not yet copied out."""

    data: Bytes
    cells: Ints32
    lines: Ints
    rejected: Ints | None
    has_breaks: bool
    """Whether a row may take several lines."""
    all_quoted: list[bool]
    """Where quotes do not group cells: for each column, whether all its strings are in quotes."""


def open_delimited(
    source: str,
    header: Header,
    text: Iterator[bytes],
    expected: Collection[str],
    notes: Notes,
    workers: Workers,
) -> Table:
    """`text` is the UTF-8 below the header."""
    notes.omit("line", "above the header", source, header.rows_above)
    width = len(header.names)

    def parse(block: _Block, places: list[int]) -> tuple[Chunk, Notes]:
        def chunk_of(wanted: Iterable[int]) -> Chunk:
            columns = {place: _column(block.data, block.cells, place, width) for place in wanted}
            for place in columns if block.all_quoted else ():
                columns[place] = _unquote(columns[place], block.all_quoted[place])
            names = [header.names[place] for place in columns]
            batch = pa.RecordBatch.from_arrays([*columns.values()], names)
            return Chunk(source, batch, block.lines, block.rejected)

        # The checks need all columns to know a swallowed row, and two to know a header by.
        if block.has_breaks and width > 1:
            refuse_swallowed_rows(chunk_of(range(width)), header.delimiter)
        chunk, own = chunk_of(places if len(places) > 1 else [*places, *range(width)[:2]]), Notes()
        chunk = without_headers(chunk, header.names, expected, own)
        return replace(chunk, batch=chunk.batch.select(range(len(places)))), own

    def read(places: list[int]) -> Iterator[Chunk]:
        blocks = _blocks(source, header, text, notes)
        return notes.absorbing(workers.map(lambda block: parse(block, places), blocks, LIGHT))

    return Table(source, header.names, read)


def _column(data: Bytes, cells: Ints32, place: int, width: int) -> Strings:
    return from_buffers(*kernel.column_of(data, cells, place, width))


def _blocks(source: str, header: Header, pieces: Iterator[bytes], notes: Notes) -> Iterator[_Block]:
    """Cut the text between rows. Only a scan from the start can tell which breaks are in quotes."""
    # Between tabs or spaces a quote is mostly just a character, so rows must never merge at one.
    is_quoted_by_r = header.delimiter == " " and header.quoted
    quoting = is_quoted_by_r or header.delimiter not in "\t "
    pending, line, width, rejected = b"", header.line + 1, len(header.names), 0
    all_quoted: list[bool] = []

    def scan(quoting: bool) -> tuple[Ints32, Ints, Ints, int, int]:
        mark, is_last = ord(header.delimiter), piece is None
        return kernel.scan_rows(data, mark, quoting, width, line, is_last, MAX_ROW_BYTES)

    for piece in chain(pieces, [None]):
        text = b"".join([pending, piece or b"", kernel.PADDING])
        # R puts a backslash before a quote in a cell, where the scan expects a second quote.
        data = np.frombuffer(text.replace(b'\\"', b'""') if is_quoted_by_r else text, np.uint8)
        found = scan(quoting)
        if len(found[2]) and not quoting and 2 * len((regrouped := scan(True))[2]) < len(found[2]):
            quoting, found = True, regrouped  # Most faults vanish, so quotes do group cells.
        cells, lines, faults, used, line = found
        bad = [
            (at, _FAULTS[fault].format(width, header.delimiter)) for at, fault in faults.tolist()
        ]
        if notes.on_reject and has_bad_bytes(text):
            sound = _without_bad_bytes(text, cells.reshape(len(lines), width, 3))
            bad += [(at, NOT_TEXT) for at in lines[~sound].tolist()]
            cells, lines = cells[np.repeat(sound, width)], lines[sound]
        bad.sort()
        for at, cause in bad:
            notes.reject(source, at, cause)
        pending = text[used : -len(kernel.PADDING)]
        if len(pending) > MAX_ROW_BYTES:
            raise CogsigError(f"{source}, line {line}: {_FAULTS[kernel.TOO_LONG]}")
        if len(lines) and not (quoting or all_quoted):
            columns = (_column(data, cells, place, width) for place in range(width))
            all_quoted = [header.quoted or _all_quoted(column) for column in columns]
        has_breaks = quoting and len(lines) > 0 and line - lines[0] > len(lines)
        above = (
            rejected + np.searchsorted([at for at, _ in bad], lines) if rejected or bad else None
        )
        rejected += len(bad)
        if piece is not None or len(lines):
            yield _Block(data, cells, lines, above, has_breaks, [] if quoting else all_quoted)


def _without_bad_bytes(text: bytes, cells: Ints32) -> Flags:
    """`cells` are rows × columns, each beginning with its first byte and its stop."""
    places = [found.start() for found in re.finditer(BAD_BYTES.encode(), text)]
    sound: Flags = np.searchsorted(places, cells[:, 0, 0]) == np.searchsorted(
        places, cells[:, -1, 1]
    )
    return sound


def _all_quoted(column: Strings) -> bool:
    """Some programs quote every string that they write, even between tabs."""
    if not pc.any(pc.starts_with(column, '"')).as_py():
        return False
    return bool(pc.all(pc.match_substring_regex(column, r'^(".*"|\.|NA|)$')).as_py())


def _unquote(column: Strings, all_quoted: bool) -> Strings:
    """Take off quotes that the saving program added, and keep those that the writer typed."""
    if not pc.any(pc.starts_with(column, '"')).as_py():
        return column
    added = r'^".*"$' if all_quoted else r'^"[^"]*(""[^"]*)+"$'
    wrapped = pc.match_substring_regex(column, added)
    inner = pc.utf8_slice_codeunits(column.filter(wrapped), 1, -1)
    for escaped in ['""', '\\"'] if all_quoted else ['""']:
        inner = pc.replace_substring(inner, escaped, '"')
    return cast(Strings, pc.replace_with_mask(column, wrapped, inner))
