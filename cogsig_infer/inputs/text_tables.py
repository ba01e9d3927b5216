"""The rows of a text table as texts: one to a row, or as many as its paths lead to."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Column, Strings, from_list, string_buffers, to_arrow, to_list
from cogsig_infer.errors import CogsigError, half_a_character
from cogsig_infer.inputs.paths import (
    PRINTED_ADVICE,
    CellPath,
    NoText,
    TextFinder,
    is_printed,
    list_advice,
    looks_like_json,
    require_path,
    unpacked,
    value_at,
)
from cogsig_infer.inputs.roles import described
from cogsig_infer.inputs.sources import Input
from cogsig_infer.notes import Notes
from cogsig_infer.tables import Chunk
from cogsig_infer.tables.cells import array_of, values_of
from cogsig_kernels.jit import Ints

_PLACE = re.compile(r"\[(\d+)\]")
_OPENS_JSON = np.frombuffer(b"[{", np.uint8)


@dataclass(frozen=True)
class Cells:
    """A column with a cell for each text. The texts of a row share theirs, which may be long."""

    values: Column
    place_of_text: Ints | None = None

    def of(self, texts: Ints) -> Column:
        places = texts if self.place_of_text is None else self.place_of_text[texts]
        return self.values.take(to_arrow(places))


@dataclass(frozen=True)
class TextCells:
    """The texts of some rows. Everything but `chunk` has an item for each text."""

    chunk: Chunk | None
    """None for strings that come from no table."""
    texts: Strings
    rows: Ints
    """Each text's row of the chunk."""
    numbers: Ints
    """The number of each text's row in its table."""
    ids: Cells | None = None
    """The row's own id, which stands in for its number."""
    fields: Cells | None = None
    """Where in its row each text is, if a row may hold several."""
    kept: Mapping[str, Cells] = field(default_factory=dict)
    """The user's columns."""
    languages: Cells | None = None

    def without(self, rows: Ints) -> "TextCells":
        """With the texts of these rows emptied."""
        texts = to_list(self.texts)
        for place in np.flatnonzero(np.isin(self.rows, rows)):
            texts[place] = ""
        return replace(self, texts=from_list(texts))


def text_cells(opened: Input) -> Iterator[TextCells]:
    """One batch or more."""
    roles, table, options = opened.roles, opened.table, opened.options
    paths = _text_paths(opened)
    id_name = next(iter([*options.named("text_id"), *options.named("id")]), roles.get("id"))
    id_path = require_path(table, id_name) if id_name else None
    kept = [require_path(table, name) for name in options.keep]
    language = next((require_path(table, name) for name in options.named("language")), None)
    columns = {"id": id_name, "text": " and ".join(path.name for path in paths)}
    columns["language"] = language.name if language else None
    options.notes.understand(opened.source, f"{opened.kind} ({described(columns)})")
    has_fields, before, found, unread = len(paths) > 1 or paths[0].branches, 0, 0, 0
    for chunk in table.chunks([path.column for path in (*paths, id_path, language, *kept) if path]):
        finder = TextFinder()
        if not has_fields and (texts := _plain_texts(chunk, paths[0])) is not None:
            rows = np.arange(len(chunk))
        else:
            # The first rows settle the output's columns.
            rows = _find(finder, chunk, paths, options.notes, single=before > 0 and not has_fields)
            texts, has_fields = from_list(finder.texts), has_fields or not np.diff(rows).all()
        fields, found, unread = finder.fields, found + len(rows), unread + finder.unread
        numbers = rows + before + (0 if chunk.rejected is None else chunk.rejected[rows])
        before += len(chunk)
        yield TextCells(
            chunk,
            texts,
            rows,
            numbers,
            _cells(chunk, id_path, rows, fields) if id_path else None,
            Cells(from_list(fields)) if has_fields else None,
            {p.name if p.steps else p.column: _cells(chunk, p, rows, fields) for p in kept},
            _cells(chunk, language, rows, fields) if language else None,
        )
    if unread and not found:
        raise CogsigError(
            f"{opened.source}: {columns['text']} holds no text, only JSON and the like. Name a "
            'path into it with --column text=PATH or, from pandas, save with orient="records".'
        )


def _text_paths(opened: Input) -> list[CellPath]:
    if texts := opened.options.named("text"):
        named = [require_path(opened.table, name) for name in texts]
        if lists := [p for p in named if not p.steps and p.column in opened.table.token_lists]:
            raise CogsigError(f"{opened.source}: {list_advice(lists[0].column)}")
        return list({(path.column, path.steps): path for path in named}.values())
    text = opened.roles.require("text")
    if rivals := [name for name in opened.roles.ignoring(text).all("text") if name != text]:
        raise CogsigError(
            f"{opened.source} has both {text} and {rivals[0]}. Choose with --column text=NAME, "
            "or give that twice."
        )
    return [CellPath(text, text)]


def _plain_texts(chunk: Chunk, path: CellPath) -> Strings | None:
    """A column that is simply its texts needs no Python object for each."""
    kind = chunk.batch[path.column].type
    is_plain = not (pa.types.is_nested(kind) or pa.types.is_floating(kind) or kind == pa.bool_())
    if path.steps or not is_plain or isinstance(kind, pa.JsonType):
        return None
    texts = chunk.strings(path.column)
    offsets, data = string_buffers(texts)
    filled = np.flatnonzero(np.diff(offsets))
    doubtful = texts.take(to_arrow(filled[np.isin(data[offsets[filled]], _OPENS_JSON)]))
    is_data = (looks_like_json(text) or is_printed(text) for text in to_list(doubtful))
    return None if any(is_data) else texts


def _find(
    finder: TextFinder, chunk: Chunk, paths: Sequence[CellPath], notes: Notes, single: bool
) -> Ints:
    """Fill `finder`, and return each text's row. With `single`, a row may not hold several."""
    counts = []
    cells = {column: _values(chunk, column) for column in {path.column for path in paths}}
    own = paths[0].column
    as_typed = len(paths) == 1 and not paths[0].steps and chunk.batch[own].type == pa.string()
    for row in range(len(chunk)):
        # A few cells of JSON must not slow all the prose around them.
        if as_typed and (text := cells[own][row]) and text[0] not in "[{":
            finder.texts.append(text)
            finder.fields.append(own)
            counts.append(1)
            continue
        found, lacking, unread = len(finder.texts), len(finder.lacking), finder.unread
        try:
            for path in paths:
                cell = cells[path.column][row]
                # An answer such as `['a', 'b']` is only counted, as one in JSON is.
                if is_printed(cell) and (path.steps or cell.startswith("[{")):
                    raise NoText(f"{path.column} {PRINTED_ADVICE}")
                finder.follow(cell, path.steps, path.column)
            if (found, unread) == (len(finder.texts), finder.unread) and finder.lacking[lacking:]:
                raise NoText(
                    f"there is no {finder.lacking[lacking]}. Check the path in --column text=PATH, "
                    "or give the key to every row, as null where there is nothing."
                )
            if single and len(finder.texts) > found + 1:
                raise NoText(
                    f"{paths[0].name} holds several texts here, and one in the rows above. "
                    f"To tell them apart, give --column text={paths[0].name}[]"
                )
            _check_characters(finder.texts[found:])
        except NoText as fault:
            notes.reject(chunk.source, chunk.rows[row], str(fault), "row")
            del finder.texts[found:], finder.fields[found:], finder.lacking[lacking:]
        counts.append(len(finder.texts) - found)
    for name, count in Counter(_PLACE.sub("[]", name) for name in finder.lacking).items():
        notes.omit("text", f"for want of the key {name}", chunk.source, count)
    named = {step for path in paths for step in path.steps}
    for name, count in Counter(_PLACE.sub("[]", name) for name in finder.passed_reasoning).items():
        if name.rpartition(".")[2] not in named:
            notes.omit(
                "text", f"of reasoning, which --column text={name} adds", chunk.source, count
            )
    notes.omit("part", "without prose, such as JSON or an image", chunk.source, finder.unread)
    return np.repeat(np.arange(len(chunk)), np.array(counts, np.int64))


def _check_characters(texts: list[str]) -> None:
    try:
        "".join(texts).encode()
    except UnicodeEncodeError as error:
        raise NoText(half_a_character(error)) from None


def _values(chunk: Chunk, name: str) -> list[Any]:
    column = chunk.batch[name]
    is_bytes = column.type in (pa.binary(), pa.large_binary())  # Old Parquet's strings.
    return values_of(chunk.strings(name) if is_bytes else column)


def _cells(chunk: Chunk, path: CellPath, rows: Ints, fields: list[str]) -> Cells:
    """A path's `[]` goes to the item that the text itself is in."""
    if not path.steps:
        return Cells(chunk.batch[path.column], rows)
    cells = list(map(unpacked, _values(chunk, path.column)))
    if any(map(is_printed, cells)):
        raise CogsigError(f"{chunk.source}: {path.column} {PRINTED_ADVICE}")
    if path.branches:
        pairs = zip(rows.tolist(), fields or [""] * len(rows), strict=True)
        values = [value_at(cells[row], path.steps, _places(at, path)) for row, at in pairs]
    else:
        values = [value_at(cell, path.steps, []) for cell in cells]
    try:
        return Cells(array_of(values, pa.string()), None if path.branches else rows)
    except (TypeError, UnicodeEncodeError):
        raise CogsigError(f"{chunk.source}: {path.name} cannot be written as text.") from None


def _places(at: str, path: CellPath) -> list[int]:
    """The places in lists that lead to the text `at`, if it is in the column of `path`."""
    inside = at.startswith((path.column + "[", path.column + "."))
    return list(map(int, _PLACE.findall(at, len(path.column)))) if inside else []
