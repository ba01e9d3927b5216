"""A table's rows as every command gets them: ids on all of them, and only those that are wanted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Column, from_list, string_buffers, to_arrow, to_list
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.ids import id_columns, id_labels, key_hashes, plain_ids
from cogsig_infer.inputs.options import Filter
from cogsig_infer.inputs.roles import Roles, option
from cogsig_infer.notes import Notes
from cogsig_infer.tables import Chunk, Table
from cogsig_infer.tables.columns import listed
from cogsig_kernels.jit import Flags

_VALUES_SHOWN = 8
_FLAGS = {"True": "true", "False": "false"}
"""Python's spellings, and Arrow's."""


class NoRowsLeft(CogsigError):
    """The filters left out every row of a table."""


def filled_down(roles: Roles, where: Sequence[Filter], notes: Notes) -> Table:
    """Merged cells, and some corpora, have an id on its first row only. It is given to the rest.

    A condition may be empty for other reasons, so it is filled only where an id is.
    """
    table, ids = roles.table, roles.all("text_id", "trial", "reader", "session", "sentence_id")
    labels = [*roles.groups.values(), *(table.require(one.column) for one in where)]

    def read(places: list[int]) -> Iterator[Chunk]:
        last: dict[str, Column] = {}
        for number, chunk in enumerate(table.read(places)):
            if number == 0 and len(chunk):
                merged = [name for name in ids if _heads_its_rows(chunk, name)]
                merged += [name for name in labels if merged and _heads_its_rows(chunk, name)]
                last = {name: chunk.batch[name][:1] for name in merged}
            for name in last if len(chunk) else ():
                notes.add(f"{table.source}: empty cells of {name} were filled from above.")
                own, at = chunk.batch[name], chunk.batch.schema.get_field_index(name)
                above = np.maximum.accumulate(np.arange(1, len(chunk) + 1) * _filled(chunk, name))
                cells = pa.concat_arrays([last[name].cast(own.type), own]).take(to_arrow(above))
                chunk = replace(chunk, batch=chunk.batch.set_column(at, name, cells))
                last[name] = cells[-1:]
            yield chunk

    return replace(table, read=read)


def _filled(chunk: Chunk, name: str) -> Flags:
    return np.diff(string_buffers(chunk.strings(name))[0]) > 0


def _heads_its_rows(chunk: Chunk, name: str) -> bool:
    """Whether the first cell is filled, most are empty, and none repeats the one above it."""
    if name not in id_columns(chunk) or not (filled := _filled(chunk, name))[0]:
        return False
    return bool(filled.mean() < 0.5 and np.diff(id_labels(chunk, name).codes)[filled[1:]].all())


def filtered(roles: Roles, where: Sequence[Filter], notes: Notes) -> Table:
    """Only the rows that pass every filter. The others are counted as left out."""
    table = roles.table
    columns = [table.require(one.column) for one in where]
    has_scanpaths = bool(roles.duration) and "word_id" in roles
    needed = [*columns, *([*roles.key, *roles.all("sentence_id", "word_id")] * has_scanpaths)]

    def read(places: list[int]) -> Iterator[Chunk]:
        matches, seen = Counter[Filter](), {name: dict[str, None]() for name in columns}
        rows, dropped, divided = 0, 0, {one: set[str]() for one in where}
        for chunk in table.read(list(dict.fromkeys([*places, *map(table.names.index, needed)]))):
            keep = np.ones(len(chunk), bool)
            for one, name in zip(where, columns, strict=True):
                cells = id_labels(chunk, name)
                seen[name] |= dict.fromkeys(cells.values[:_VALUES_SHOWN][len(seen[name]) > 99 :])
                matches[one] += int((matching := cells.among(*_spellings(one))).sum())
                failing = keep & (matching != one.keeps)
                notes.omit("row", f"by {option('where', str(one))}", table.source, failing.sum())
                keep &= ~failing
                divided[one] |= _divided(chunk, roles, matching) if has_scanpaths else set()
            # A text is numbered by its row of the file, whichever rows are read.
            above = dropped + np.cumsum(~keep) + (0 if chunk.rejected is None else chunk.rejected)
            rows, dropped = rows + len(chunk), dropped + int((~keep).sum())
            batch = chunk.batch.select(range(len(places)))
            yield replace(chunk, batch=batch, rejected=above).filter(keep)
        unmatched = [
            f"{table.source}: no row has {name} {listed(one.values)}; it has "
            f"{listed(list(seen[name]))}."
            for one, name in zip(where, columns, strict=True)
            if rows and not matches[one]
        ]
        if rows and dropped == rows:
            raise NoRowsLeft(" ".join([f"--where leaves no row of {table.source}.", *unmatched]))
        if by_word := next((one for one in where if divided[one] == {"trials"}), None):
            raise CogsigError(
                f"{table.source}: {option('where', str(by_word))} takes the fixations on some "
                "words out of each trial, which would change the other words' measures.\nPrepare "
                "all of them, and choose among the rows of the output."
            )
        notes.add(*unmatched)

    return replace(table, read=read) if where else table


def _divided(chunk: Chunk, roles: Roles, matching: Flags) -> set[str]:
    """Whether a filter divides the fixations of some `trials`, and of some `words`.

    A filter on the eye or on blinks divides both, and one on a region only the trials.
    """
    word = [
        *(roles.text_ids or roles.key),
        *roles.groups.values(),
        *roles.all("sentence_id", "word_id"),
    ]
    keys = {"trials": key_hashes(chunk, roles.key), "words": key_hashes(chunk, word)}
    return {what for what, own in keys.items() if np.isin(own[matching], own[~matching]).any()}


def _spellings(one: Filter) -> list[str]:
    """Its values as `id_labels` spells them. The commas between them may be part of one value."""
    values = [*one.values, ",".join(one.values), *(_FLAGS.get(v, v) for v in one.values)]
    return to_list(plain_ids(from_list(values)))
