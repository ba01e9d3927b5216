"""A table with a list of tokens in each row, as a word table with a row for each token."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Column, string_buffers, to_arrow, to_numpy
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.roles import Roles
from cogsig_infer.notes import Notes
from cogsig_infer.tables import Chunk, Table, plain_name
from cogsig_infer.tables.cells import is_list
from cogsig_infer.tables.columns import rename_collisions
from cogsig_infer.tables.table import CHUNK_ROWS
from cogsig_infer.words import offsets_of
from cogsig_kernels.jit import Ints

_OWN = ["text_id", "word_id", "word"]
OWN_COLUMNS = len(_OWN)
_LONGEST_TOKEN = 16
"""Items that are longer on average are texts."""


def token_column(roles: Roles) -> str | None:
    """The column that is to be read, if that holds lists of strings."""
    lists = roles.table.token_lists
    named = roles.all(*(role for role in ("text", "word") if role in roles.named))
    usual = (name for name in lists if plain_name(name) in ("tokens", "words"))
    first = next(iter([*named, *roles.all("text", "word"), *usual]), None)
    return first if first in lists else None


def token_rows(roles: Roles, tokens: str, keep: Sequence[str], notes: Notes) -> Roles:
    """`text_id` numbers the rows. Their id, language and columns to `keep` go with each token."""
    table = roles.table
    own_id = roles.get("text_id" if "text_id" in roles.named else "id")
    language = roles.get("language")
    carried = list(dict.fromkeys([*filter(None, [own_id, language]), *map(table.require, keep)]))
    names = [*_OWN, *rename_collisions(carried, _OWN)]

    def read(places: list[int]) -> Iterator[Chunk]:
        before, parallel = 0, None
        for whole in table.chunks([tokens, *carried]):
            lengths = _lengths(whole.batch[tokens])
            if parallel is None and lengths.any():
                if tokens not in roles.named.get("word", ()):
                    _refuse_texts(whole, tokens)
                parallel = [name for name in carried if _runs_along(whole, name, lengths)]
            notes.omit("row", f"without {tokens}", table.source, whole.batch[tokens].null_count)
            numbers = np.arange(before, before := before + len(whole))
            numbers += 0 if whole.rejected is None else whole.rejected
            for name in parallel or ():
                fits = _lengths(whole.batch[name]) == lengths
                for row in whole.rows[~fits]:
                    notes.reject(table.source, row, f"{name} and {tokens} differ in length.", "row")
                whole, numbers, lengths = whole.filter(fits), numbers[fits], lengths[fits]
            cuts = np.flatnonzero(np.diff(offsets_of(lengths)[:-1] // CHUNK_ROWS)) + 1
            for part in map(slice, [0, *cuts], [*cuts, len(whole)]):
                chunk = _expanded(whole[part], numbers[part], tokens, carried, parallel or [])
                yield replace(chunk, batch=chunk.batch.rename_columns(names).select(places))

    expanded = Table(table.source, names, read, table.encoding)
    named = {name: (name,) for name in _OWN}
    if language:
        named["language"] = (names[OWN_COLUMNS + carried.index(language)],)
    return Roles(expanded, named, ignored=tuple(names[OWN_COLUMNS:]))


def _lengths(lists: Column) -> Ints:
    return np.bincount(to_numpy(pc.list_parent_indices(lists)), minlength=len(lists))


def _runs_along(chunk: Chunk, name: str, lengths: Ints) -> bool:
    """Whether a column has an item for each token, as one of tags does."""
    cells, filled = chunk.batch[name], lengths > 0
    return is_list(cells.type) and bool(np.mean((_lengths(cells) == lengths)[filled]) > 0.5)


def _refuse_texts(chunk: Chunk, name: str) -> None:
    items = pc.list_flatten(chunk.batch[name]).cast(pa.string())
    is_long = (pc.mean(pc.utf8_length(items)).as_py() or 0) > _LONGEST_TOKEN
    if is_long or (pc.mean(pc.count_substring(items, " ")).as_py() or 0) >= 1:
        raise CogsigError(
            f"{chunk.source}: {name} holds texts, not tokens. Give --column text={name}[]"
        )


def _expanded(
    chunk: Chunk, numbers: Ints, tokens: str, carried: list[str], parallel: list[str]
) -> Chunk:
    lengths = _lengths(chunk.batch[tokens])
    rows = np.repeat(np.arange(len(chunk)), lengths)
    columns = [
        to_arrow(numbers[rows]),
        to_arrow(np.arange(len(rows)) - offsets_of(lengths)[rows]),
        pc.list_flatten(chunk.batch[tokens]).cast(pa.string()),
    ]
    for name in carried:
        cells = chunk.batch[name]
        columns.append(pc.list_flatten(cells) if name in parallel else cells.take(to_arrow(rows)))
    batch = pa.RecordBatch.from_arrays(columns, [str(place) for place in range(len(columns))])
    expanded = Chunk(chunk.source, batch, chunk.rows[rows])
    # Tokenisers give line breaks and empty strings too. `word_id` still counts them.
    seen = pc.utf8_trim_whitespace(expanded.strings("2"))
    return expanded.filter(np.diff(string_buffers(seen)[0]) > 0)
