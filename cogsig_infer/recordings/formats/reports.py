"""What reports of words and of fixations share: rows held in little memory, checked, in trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import from_list
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import ids
from cogsig_infer.inputs.ids import MISSING, Coded
from cogsig_infer.inputs.keys import Arrangement
from cogsig_infer.inputs.roles import Roles
from cogsig_infer.measures import CMCL, WINDOWS, declared_units, natural_factor
from cogsig_infer.tables import Chunk
from cogsig_infer.tables.numbers import NumberError, parse_numbers
from cogsig_kernels.jit import Doubles, Flags, Ints

OTHER_TOOLS = "docs/guides/recordings.md#files-that-cogsig-does-not-read"
"""Where the manual lists the programs that make a table of a tracker's own files."""
_LARGEST_ID = (1 << 31) - 2
_MANY_ROWS = 5000
"""In a chunk of this many rows, an id has far fewer values."""
NO_LIMITS = (0.0, np.inf)
"""Fixations of any duration count."""


@dataclass(frozen=True)
class PrepareOptions:
    """What `prepare` alone asks of the readers of files. It is checked before any is read."""

    window: str | None = None
    limits: tuple[float, float] = NO_LIMITS
    """The shortest and the longest fixation to count, in milliseconds."""
    level: str | None = "word"
    """None measures fixations by region if the words have regions."""
    region_numbers: dict[str, int] = field(default_factory=dict)
    """The place of each region's name in tables without words. It grows as they are read."""
    keeps_fixations: bool = False
    """Whether to keep the fixations themselves, and not only the measures that they give."""

    def __post_init__(self) -> None:
        shortest, longest = self.limits
        if not 0 <= shortest <= longest:
            raise CogsigError(f"No fixation lasts from {shortest:g} to {longest:g} ms.")
        if self.level not in (None, "word", "region"):
            raise CogsigError(f"The level is word or region, not {self.level!r}.")


def checked_window(window: str | None) -> str | None:
    if window and window.upper() not in WINDOWS:
        raise CogsigError(f"There is no window {window!r}. Choose: {', '.join(WINDOWS)}.")
    return window.upper() if window else None


def read_rows(roles: Roles, more: Sequence[str] = ()) -> Chunk:
    """All rows, with each distinct cell held once. Spare columns that can be no ids are let go."""
    table, needed = roles.table, dict.fromkeys([*roles.in_use, *roles.by, *more])
    numeric = {*roles.measures.values(), *more} - {*roles.key}
    parts: dict[str, list[Any]] = {name: [] for name in (*needed, *roles.spare)}
    rows = []
    for chunk in table.chunks(list(parts)):
        rows.append(chunk.rows.astype(np.int32))
        usable = ids.id_columns(chunk)
        for name in list(parts):
            if name in numeric and pa.types.is_floating(chunk.batch[name].type):
                parts[name].append(chunk.batch[name])
                continue
            cells = chunk.strings(name) if name in needed or name in usable else None
            coded = None if cells is None else cells.dictionary_encode()
            varied = coded is None or 2 * len(coded.dictionary) > max(len(chunk), _MANY_ROWS)
            if varied and name not in needed:
                del parts[name]
            else:
                parts[name].append(coded)
    if not sum(map(len, rows)):
        raise CogsigError(f"{table.source} has a header but no rows.")
    batch = pa.RecordBatch.from_pydict({name: _joined(parts.pop(name)) for name in list(parts)})
    pa.default_memory_pool().release_unused()
    return Chunk(table.source, batch, np.concatenate(rows))


def _joined(parts: list[Any]) -> Any:
    if len({part.type for part in parts}) > 1:  # A column of JSON may change its type on the way.
        parts = [part.cast(pa.string()).fill_null("").dictionary_encode() for part in parts]
    column = pa.chunked_array(parts).combine_chunks()
    if isinstance(column, pa.DictionaryArray) and len(column.dictionary) < 2**15:
        return column.cast(pa.dictionary(pa.int16(), pa.string()))
    return column


def word_ids(chunk: Chunk, name: str) -> tuple[Ints, Flags]:
    """The whole numbers in a column, and which rows have one."""
    values = chunk.numbers(name)
    if (
        row := ids.first_row((values > np.floor(values)) | (abs(values) > _LARGEST_ID))
    ) is not None:
        raise chunk.error(row, f"{name} is {values[row]:g}. Number the words 1, 2, 3 and so on.")
    return np.nan_to_num(values).astype(np.int64), ~np.isnan(values)


def as_amounts(cells: Coded) -> Doubles | None:
    """A kept column as numbers. Codes such as `001`, and ids too long for a double, stay text."""
    if any(v.isdecimal() and ((v[0] == "0" and len(v) > 1) or len(v) > 15) for v in cells.values):
        return None
    try:
        return parse_numbers(from_list(cells.values))[cells.codes]
    except NumberError:
        return None


def milliseconds_in(units: str | None) -> float:
    """How many milliseconds one of a report's units of time is."""
    if units == CMCL:
        raise CogsigError("The cmcl scale is for means over readers. Use ms or samples:RATE.")
    return natural_factor("TRT", declared_units(["TRT"], units)["TRT"]) or 1.0


@dataclass(frozen=True)
class TrialKeys:
    """Who read what. A reader's trials are in the order of showing, if that is known."""

    readers: list[str]
    names: list[str]
    """What the file calls each trial's text."""
    values: dict[str, Coded]
    """The columns of the key, and the spare ones that do not change within any trial."""

    def take(self, trials: Ints) -> "TrialKeys":
        readers, names = ([own[t] for t in trials.tolist()] for own in (self.readers, self.names))
        values = {name: coded.take(trials) for name, coded in self.values.items()}
        return replace(self, readers=readers, names=names, values=values)

    def groups(self, roles: Roles) -> dict[str, Coded]:
        return {name: self.values[own] for name, own in roles.groups.items() if own in self.values}

    def spare(self, roles: Roles) -> dict[str, Coded]:
        """What might yet be the reader or a condition."""
        sessions = (name for name in roles.all("session") if not roles.is_named(name))
        return {n: self.values[n] for n in (*roles.spare, *sessions) if n in self.values}


def in_trials(
    chunk: Chunk, roles: Roles, arrangement: Arrangement, file_reader: str
) -> tuple[TrialKeys, Ints, Ints]:
    """The trials, each row's trial, and the rows in the order of their trials and places.

    `file_reader` is who read a table that has no reader column.
    """
    order = np.arange(len(chunk)) if arrangement.order is None else arrangement.order
    heads = chunk.take(order[arrangement.offsets[:-1]])  # The first row of each key.
    keys = {name: ids.id_labels(heads, name) for name in roles.trial_key}
    trial_of_head = ids.grouped(np.zeros(len(heads)), *(own.codes for own in keys.values()))
    firsts = np.unique(trial_of_head, return_index=True)[1]
    values = {name: own.take(firsts) for name, own in keys.items()}
    readers = _joined_labels([values[name] for name in roles.all("reader")], len(firsts))
    shown = [values[name].ordinals() for name in (*roles.all("trial")[:1], *roles.all("session"))]
    by_showing = np.lexsort([heads.rows[firsts], *shown, Coded.of(from_list(readers)).codes])
    trial_of_row = np.empty(len(chunk), np.int64)
    trial_of_row[order] = np.repeat(
        np.argsort(by_showing)[trial_of_head], np.diff(arrangement.offsets)
    )
    values = {name: own.take(by_showing) for name, own in values.items()}
    for name in (*filter(chunk.batch.schema.names.__contains__, roles.spare), *roles.by_word):
        cells = ids.id_labels(chunk, name)
        own = _sets_in_each(trial_of_row, cells) if name in roles.by_word else None
        if own := own or _one_in_each(trial_of_row, cells):
            values[name] = own
    values = {name: own for name, own in values.items() if not own.among(*MISSING).all()}
    readers = [readers[at] or file_reader for at in by_showing.tolist()]
    found = TrialKeys(readers, _text_names(roles, values, len(readers)), values)
    return found, trial_of_row, order[np.argsort(trial_of_row[order], stable=True)]


def _joined_labels(columns: list[Coded], count: int) -> list[str]:
    return [
        "/".join(cells[1:])
        for cells in zip([""] * count, *(c.cells() for c in columns), strict=True)
    ]


def _text_names(roles: Roles, values: dict[str, Coded], count: int) -> list[str]:
    """The first id that tells all the texts apart, or else all their ids. Else the trial's."""
    columns = [values[name] for name in roles.text_ids if name in values]
    if not columns:
        return _joined_labels([values[n] for n in roles.all("trial")[:1] if n in values], count)
    texts = ids.distinct_rows(*(own.codes for own in columns))
    enough = [own for own in columns if ids.distinct_rows(own.codes) == texts]
    return _joined_labels(enough[:1] or columns, count)


def _one_in_each(trials: Ints, column: Coded) -> Coded | None:
    """Each trial's one value, missing cells aside; None if some trial has two."""
    starts = ids.run_offsets(trials, column.codes)[:-1]
    trials, column = trials[starts], column.take(starts)
    codes, known = np.empty(trials.max() + 1, np.int64), ~column.among(*MISSING)
    codes[trials] = column.codes
    codes[trials[known]] = column.codes[known]
    return Coded(codes, column.values) if (codes[trials] == column.codes)[known].all() else None


def _sets_in_each(trials: Ints, column: Coded) -> Coded:
    """For a condition that is given word by word, the values that each trial has."""
    held: list[list[str]] = [[] for _ in range(trials.max() + 1)]
    for pair in np.unique(trials * len(column.values) + column.codes).tolist():
        trial, code = divmod(pair, len(column.values))
        held[trial].append(column.values[code])
    values, codes = np.unique(["+".join(sorted(own)) for own in held], return_inverse=True)
    return Coded(codes, values.tolist())
