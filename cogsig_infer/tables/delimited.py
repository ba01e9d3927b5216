"""CSV, TSV and their kin. The header is found by its names, and tells the separator."""

import csv
import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cogsig_infer.arrays import from_list, to_numpy
from cogsig_infer.errors import CogsigError
from cogsig_infer.tables.columns import HEADER_ROWS, header_score, is_data
from cogsig_infer.tables.table import MAX_ROW_BYTES, Chunk, Table, one_batch
from cogsig_kernels import records

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"
"""Stands in for the separator where there is none, so that commas stay in their cell."""

_FAULTS = {
    records.UNCLOSED_QUOTE: "a quote opens here and never closes. {quoting}",
    records.TEXT_AFTER_QUOTE: "a quote opens here and does not close at a cell's end. {quoting}",
    records.WRONG_CELL_COUNT: "this row does not have the header's {columns} cells. "
    "Put quotes around a cell that holds {delimiter!r}, and leave no cell out.",
}
_QUOTING = 'A cell with a quote in it is written like this: """Hello,".'


@dataclass(frozen=True)
class Header:
    names: list[str]
    delimiter: str
    line: int
    end: int
    """Characters up to the first row."""
    quoted: bool


def find_header(sample: str, expected: Collection[str], may_be_prose: bool) -> Header | None:
    """The first line that holds the most of the `expected` names."""
    lines = list(islice(io.StringIO(sample, newline=""), HEADER_ROWS))
    best, best_score, end = None, 0, 0
    for index, line in enumerate(lines):
        end += len(line)
        for delimiter in _delimiters(line, index):
            names = next(_rows([line], delimiter), [])
            score = header_score(names, expected)
            if score <= best_score or (score == 1 and delimiter == " "):
                continue
            if score == 1 and is_data(names, _rows(lines[:index], delimiter)):
                continue
            if not may_be_prose or _looks_tabular(lines, index, delimiter, score):
                best_score = score
                best = Header(names, delimiter, index + 1, end, line.startswith('"'))
    return best


def _delimiters(line: str, index: int) -> list[str]:
    # R writes spaces between cells, but only a name such as `word_id` tells that from prose.
    spaces = [" "] if index == 0 and "_id" in line.lower() else []
    return [mark for mark in _DELIMITERS if mark in line] or [_ONE_COLUMN, *spaces]


def _rows(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    try:
        for row in csv.reader(lines, delimiter=delimiter):
            yield [cell.strip() for cell in row]
    except csv.Error:  # A cell far too long for a header.
        return


def _looks_tabular(lines: list[str], index: int, delimiter: str, score: int) -> bool:
    """Prose can hold `, text,` too, or a Markdown table. A table's next rows have as many cells."""
    line = lines[index]
    if delimiter == _ONE_COLUMN:
        return index == 0 and line.strip(' "\r\n') in ("text", "sentence")
    if line.lstrip().startswith("|"):
        return False
    widths = [len(row) for row in _rows(lines[index:], delimiter) if any(row)][:4]
    even = len(set(widths)) == 1
    if delimiter in ",;|" and delimiter + " " in line:
        return score > 1 and even and len(widths) > 1
    return score > 1 or even


def open_delimited(source: str, header: Header, sample: str, blocks: Iterator[str]) -> Table:
    def read(places: list[int]) -> Iterator[Chunk]:
        wrapped: list[bool] = []
        for data, lines, quoting in _records(source, header, chain([sample[header.end :]], blocks)):
            columns = _parse(data, header, places, quoting)
            if not quoting:
                if not wrapped and len(lines):
                    wrapped = [header.quoted or _all_quoted(column) for column in columns]
                columns = list(map(_unquote, columns, wrapped)) or columns
            names = [header.names[place] for place in places]
            chunk = Chunk(source, pa.RecordBatch.from_arrays(columns, names), lines)
            yield _without_headers(chunk) if len(names) > 1 else chunk

    return Table(source, header.names, read)


def _without_headers(chunk: Chunk) -> Chunk:
    """Files that were joined end to end repeat their header."""
    is_header = np.ones(len(chunk), bool)
    for column, name in zip(chunk.batch.columns, from_list(chunk.batch.schema.names), strict=True):
        is_header &= to_numpy(pc.equal(column, name).cast(pa.int8())) > 0
        if not is_header.any():
            return chunk
    return chunk.filter(~is_header)


def _records(source: str, header: Header, blocks: Iterator[str]) -> Iterator[tuple[Any, Any, bool]]:
    """Blocks of whole, sound records, with their line numbers and whether quotes group cells."""
    # In most tab-separated text a quote is just a character, so rows must never merge at one.
    quoting = header.delimiter != "\t"
    pending, line = b"", header.line + 1

    def scan(quoting: bool, final: bool) -> tuple[Any, Any, int, int, int]:
        data = np.frombuffer(pending, np.uint8)
        columns = len(header.names)
        return records.scan_records(data, ord(header.delimiter), quoting, columns, line, final)

    for block in chain(blocks, [None]):
        pending += (block or "").encode()
        found = scan(quoting, block is None)
        if found[-1] and not quoting and not (regrouped := scan(True, block is None))[-1]:
            quoting, found = True, regrouped
        data, lines, used, line, fault = found
        if fault:
            cause = _FAULTS[fault].format(
                quoting=_QUOTING, columns=len(header.names), delimiter=header.delimiter
            )
            if fault == records.WRONG_CELL_COUNT and header.quoted and line == header.line + 1:
                cause += " In R, write with row.names = FALSE."
            raise CogsigError(f"{source}, line {line}: {cause}")
        pending = pending[used:]
        if len(pending) > MAX_ROW_BYTES:
            raise CogsigError(
                f"{source}, line {line}: this row is over the limit of {MAX_ROW_BYTES >> 20} MB. "
                "Look for a quote that never closes, or split the text."
            )
        yield data, lines, quoting


def _parse(data: Any, header: Header, places: list[int], quoting: bool) -> list[Any]:
    if not len(data):
        return [pa.nulls(0, pa.string()) for _ in places]
    names = [str(place) for place in range(len(header.names))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=header.delimiter,
            quote_char='"' if quoting else False,
            newlines_in_values=True,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[place] for place in places],
            check_utf8=False,
        ),
    )
    return list(one_batch(table).columns)


def _all_quoted(column: Any) -> bool:
    """Some programs quote every string that they write, even between tabs."""
    if not pc.any(pc.starts_with(column, '"')).as_py():
        return False
    return bool(pc.all(pc.match_substring_regex(column, r'^(".*"|\.|NA|)$')).as_py())


def _unquote(column: Any, all_quoted: bool) -> Any:
    """Take off quotes that the saving program added, and keep those that the writer typed."""
    if not pc.any(pc.starts_with(column, '"')).as_py():
        return column
    added = r'^".*"$' if all_quoted else r'^"[^"]*(""[^"]*)+"$'
    wrapped = pc.match_substring_regex(column, added)
    inner = pc.utf8_slice_codeunits(column.filter(wrapped), 1, -1)
    for escaped in ['""', '\\"'] if all_quoted else ['""']:
        inner = pc.replace_substring(inner, escaped, '"')
    return pc.replace_with_mask(column, wrapped, inner)
