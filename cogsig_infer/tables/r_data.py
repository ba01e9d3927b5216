"""R's .rda, .RData and .rds files. `rdata` parses them; only their data frames are converted.

Its own converter takes every object of a workspace, fitted models too, and stops at the first
that it does not know.
"""

import warnings
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import rdata
from rdata.parser import CharFlags, RObject, RObjectType

from cogsig_infer.arrays import Column
from cogsig_infer.errors import CogsigError
from cogsig_infer.notes import Notes
from cogsig_infer.tables.columns import the_one_table
from cogsig_infer.tables.decoding import check_encoding, detect_encoding
from cogsig_infer.tables.table import Table, in_memory

_NUMBERS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)
_MISSING_INTEGER64 = np.iinfo(np.int64).min
Decode = Callable[[RObject], list[Any]]
"""Gives a character vector's strings, and None for NA."""


def open_r_data(
    path: Path, source: str, expected: Collection[str], encoding: str | None, notes: Notes
) -> Table:
    """The one data frame of the file that holds the `expected` names."""
    content = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):  # About a name that suggests another format.
            parsed = rdata.parser.parse_data(content)
        frames = dict(_frames(parsed.object, "data"))
        encoding = encoding or _native_encoding(frames.values(), parsed.extra.encoding, source)
        decode = _decoder(check_encoding(encoding))
        headers = {name: decode(_attributes(frame)["names"]) for name, frame in frames.items()}
        if not headers:
            raise CogsigError(f"{source} holds no data frame. In R, save as.data.frame(x).")
        chosen = the_one_table(source, "data frame", headers, expected, notes)
        batch = _batch(frames[chosen], headers[chosen], decode, source, notes)
    except CogsigError:
        raise
    except UnicodeError:
        raise CogsigError(
            f"{source} holds strings that are not {encoding} text. "
            "Name their encoding with --encoding, or convert them in R with enc2utf8."
        ) from None
    except Exception as error:  # The parser has no error of its own.
        raise CogsigError(
            f"{source} is damaged, or holds an object that only R can read ({str(error)[:80]}). "
            "In R, save the data frame alone, with saveRDS."
        ) from error
    return in_memory(source, batch, np.arange(1, batch.num_rows + 1), encoding)


def _pairs(node: RObject | None) -> Iterator[tuple[str, RObject]]:
    while node and node.tag and node.info.type is RObjectType.LIST:
        symbol = node.tag.referenced_object or node.tag
        yield symbol.value.value.decode(errors="replace"), node.value[0]
        node = node.value[1]


def _attributes(node: RObject) -> dict[str, RObject]:
    return dict(_pairs(node.attributes))


def _classes(node: RObject) -> list[bytes]:
    classes = _attributes(node).get("class")
    return [name.value for name in classes.value] if classes else []


def _frames(node: RObject, name: str) -> Iterator[tuple[str, RObject]]:
    """The data frames of a workspace, and of any plain list."""
    if b"data.frame" in _classes(node):
        if node.value:
            yield name, node
    elif node.info.type is RObjectType.VEC and not _classes(node):
        for place, element in enumerate(node.value, 1):
            yield from _frames(element, f"{name}[[{place}]]")
    else:
        for variable, value in _pairs(node):
            yield from _frames(value, variable)


def _native_encoding(frames: Collection[RObject], declared: str | None, source: str) -> str:
    """Of strings that R left unmarked. Only files from R 3.6 on name the session's."""
    if declared and not declared.upper().startswith(("ANSI", "US-ASCII", "UTF-8")):
        return declared.lower()
    marked = CharFlags.UTF8 | CharFlags.LATIN1 | CharFlags.ASCII
    strings = {
        cell.value: None
        for frame in frames
        for column in [_attributes(frame)["names"], *frame.value]
        if (vector := _attributes(column).get("levels", column)).info.type is RObjectType.STR
        for cell in vector.value
        if cell.value and not cell.info.gp & int(marked)
    }
    return detect_encoding(b"\n".join(strings), source)


def _decoder(native: str) -> Decode:
    @cache
    def text(data: bytes | None, flags: int) -> str | None:
        if data is None:
            return None
        if flags & CharFlags.LATIN1:
            return data.decode("cp1252")  # As R itself reads that mark.
        return data.decode("utf-8" if flags & CharFlags.UTF8 else native)

    return lambda vector: [text(cell.value, cell.info.gp) for cell in vector.value]


def _batch(
    frame: RObject, names: list[str], decode: Decode, source: str, notes: Notes
) -> pa.RecordBatch:
    row_names = _attributes(frame)["row.names"].value
    numbered = len(row_names) == 2 and np.ma.is_masked(row_names)  # R's short form: NA, -rows.
    rows = abs(row_names[1]) if numbered else len(row_names)
    kept, columns = [], []
    for name, column in zip(names, frame.value, strict=True):
        if column.info.type in (*_NUMBERS, RObjectType.STR) and len(column.value) == rows:
            kept.append(name or "")
            columns.append(_column(column, decode))
        else:
            notes.omit("column", "without one plain value a row", f"{source}: {name}")
    return pa.RecordBatch.from_arrays(columns, kept)


def _column(column: RObject, decode: Decode) -> Column:
    if column.info.type is RObjectType.STR:
        return pa.array(decode(column), pa.string())
    classes, values = _classes(column), np.ma.getdata(column.value)
    if b"integer64" in classes:  # As data.table reads long ids: integers in the bits of doubles.
        return pa.array(values.view(np.int64), mask=values.view(np.int64) == _MISSING_INTEGER64)
    missing = np.ma.getmaskarray(column.value) | np.isnan(values)
    if b"factor" in classes:
        levels = pa.array(decode(_attributes(column)["levels"]), pa.string())
        return levels.take(pa.array(values - 1, mask=missing | (values < 1)))
    numbers = pa.array(values, mask=missing)
    return numbers.cast(pa.int32(), safe=False).cast(pa.date32()) if b"Date" in classes else numbers
