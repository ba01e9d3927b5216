"""The one check of ids, for every kind of table and every command.

No two rows share both a key and a place, and a place holds one word. `Roles` says which columns
those are. Where no column gives the place, the order of the rows does, so a key's rows must be
together.
"""

from dataclasses import dataclass

import numpy as np

from cogsig_infer.arrays import from_list, to_arrow
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import doubts, ids
from cogsig_infer.inputs.roles import Roles
from cogsig_infer.tables import Chunk
from cogsig_infer.words import ends_sentence
from cogsig_kernels.jit import Doubles, Flags, Hashes, Ints
from cogsig_kernels.order import first_out_of_order

REMEMBERED_SENTENCES = 3_000_000
"""In a stream, a stray row is noticed within this many sentences, so that memory stays flat."""


class Fault(CogsigError):
    """The check failed. The message says what is wrong, and `repairs.py` adds what to do."""

    def __init__(self, chunk: Chunk, row: int, what: str, column: str | None = None) -> None:
        super().__init__(str(chunk.error(row, what)))
        self.row = row
        self.column = column
        """The column whose cell is at fault. Without one, the ids do not tell some rows apart."""


@dataclass(frozen=True)
class Arrangement:
    """The rows of a table that passed the check."""

    order: Ints | None
    """The rows in reading order, or None if they stand so."""
    offsets: Ints
    """In that order, where each key's rows begin and the last one's end."""


def check(chunk: Chunk, roles: Roles) -> Arrangement:
    """Raises a `Fault` unless the ids tell all rows apart."""
    keys, places = keys_and_places(chunk, roles)
    offsets = runs(keys, places)
    order = None
    if first_stray(chunk, roles, keys, places, offsets, SeenRuns(len(offsets))) is not None:
        order = _as_saved(chunk, roles, keys) if places is None else _by_ids(chunk, roles, places)
        offsets = ids.run_offsets(keys[order])
    if roles.electrode or (roles.duration and places is None):
        _check_one_word_a_place(chunk, roles, keys)
    if places is None and len(chunk):
        rows = np.arange(len(chunk)) if order is None else order
        contents = [roles.duration, roles.get("word_id")] if roles.duration else roles.all("word")
        cells = ids.key_hashes(chunk, filter(None, contents))[rows]
        if (again := doubts.over_and_over(keys[rows], cells, roles.may_repeat)) is not None:
            what = "fixations" if roles.duration else "words"
            raise Fault(chunk, rows[again], f"the same {what} come over and over.")
    return Arrangement(order, offsets)


def keys_and_places(chunk: Chunk, roles: Roles) -> tuple[Hashes, Doubles | None]:
    places = _places(chunk, roles)
    for name in roles.key:
        if name not in roles.groups.values():  # A filler may well have no condition.
            _check_filled(chunk, roles, name, places)
    return ids.key_hashes(chunk, roles.key), places


def runs(keys: Hashes, places: Doubles | None) -> Ints:
    """The offsets of the runs of rows in which the key stays the same and the place rises."""
    begins = ids.changes(keys)
    begins[:1] = True
    if places is not None:
        begins[1:] |= places[1:] <= places[:-1]
    return np.append(np.flatnonzero(begins), len(keys))


def first_stray(
    chunk: Chunk,
    roles: Roles,
    keys: Hashes,
    places: Doubles | None,
    offsets: Ints,
    seen: "SeenRuns",
) -> int | None:
    """The first row that shows these runs not to be in reading order.

    This is all that a stream can check. `seen` remembers the runs of its earlier chunks.
    """
    starts = offsets[:-1]
    openings = np.zeros(len(starts)) if places is None else places[starts]
    may_repeat = roles.may_repeat and places is not None
    stray = seen.first_stray(keys[starts], openings, may_repeat)
    if stray is None and may_repeat and len(starts) > 1:
        stray = ids.first_row(_fragments(chunk, roles, keys[starts], offsets))
    return None if stray is None else int(starts[stray])


class SeenRuns:
    """A hash table of keys, to find a sentence or a text whose rows lie apart."""

    def __init__(self, capacity: int = REMEMBERED_SENTENCES) -> None:
        self._slots = np.zeros(1 << (capacity * 4 // 3).bit_length(), np.uint64)
        self._capacity, self._count = capacity, 0

    def first_stray(self, keys: Hashes, openings: Doubles, may_repeat: bool) -> int | None:
        """Even if a key `may_repeat`, it must begin from the same opening each time."""
        self._count += len(keys)
        if self._count > self._capacity:
            self._slots[:], self._count = 0, len(keys)
        stray = first_out_of_order(keys, openings, may_repeat, seen=self._slots)
        return None if stray < 0 else stray


def _places(chunk: Chunk, roles: Roles) -> Doubles | None:
    if (name := roles.place) is None:
        if not roles.is_wordless:
            return None
        places = np.zeros(len(chunk))  # A target word is the only row of its trial.
    elif name != roles.get(roles.place_role):  # Regions may have names.
        places = ids.id_labels(chunk, name).ordinals().astype(float)
    else:
        places = chunk.numbers_or_nan(name)
        if (row := ids.first_row(~np.isfinite(places))) is not None:
            cell = chunk.strings(name)[row].as_py()[:40]
            what = "missing" if cell.strip() in ids.MISSING else f"{cell!r}, which is no number"
            raise Fault(chunk, row, f"{name} is {what}.", name)
    if roles.electrode:
        electrodes = ids.id_labels(chunk, roles.electrode)
        return places + electrodes.codes / len(electrodes.values)
    return places


def _check_filled(chunk: Chunk, roles: Roles, name: str, places: Doubles | None) -> None:
    """A practice trial may lack a text's id, but a row inside a trial may not lack any."""
    is_reader = roles.in_use[name] == "reader"
    if ids.are_whole_numbers(chunk, name):
        return
    missing = np.isin(
        ids.id_hashes(chunk, name), ids.hashed(from_list(ids.MISSING[: 1 if is_reader else None]))
    )
    if not is_reader and name not in roles.all("sentence_id"):
        edges = ids.changes(missing)
        edges[1:] &= False if places is None or roles.is_wordless else np.diff(places) == 1
        missing = missing & (edges | np.roll(edges, -1))
    if (row := ids.first_row(missing)) is not None:
        raise Fault(chunk, row, f"{name} is empty.", name)


def _by_ids(chunk: Chunk, roles: Roles, places: Doubles) -> Ints:
    """The rows sorted by their key and place."""
    names = list(dict.fromkeys([*roles.all("reader"), *roles.key]))
    ordinals = (ids.id_labels(chunk, name).ordinals() for name in names)
    keys = ids.grouped(np.zeros(len(chunk), np.int8), *ordinals)
    order = np.lexsort([places, keys])
    again = np.flatnonzero((np.diff(keys[order]) == 0) & (np.diff(places[order]) == 0))
    if len(again):
        first = again[order[again + 1].argmin()]
        earlier, row = order[first], order[first + 1]
        shared = ", ".join([*names, *filter(None, [roles.place, roles.electrode])]) or "ids"
        raise Fault(chunk, row, f"this row has the same {shared} as row {chunk.rows[earlier]}.")
    return order


def _as_saved(chunk: Chunk, roles: Roles, keys: Hashes) -> Ints:
    """Rows without places stay in their order. Only different readers' rows may be mingled."""
    readers = ids.key_hashes(chunk, roles.all("reader"))
    _, firsts, reader_of_row = np.unique(readers, return_index=True, return_inverse=True)
    order = np.argsort(firsts[reader_of_row], stable=True)
    starts = order[ids.run_offsets(keys[order])[:-1]]
    again = np.delete(starts, np.unique(keys[starts], return_index=True)[1])
    if len(again):
        what = f"rows with this {', '.join(roles.key)} came earlier, and others lie between."
        raise Fault(chunk, again.min(), what)
    return order


def _check_one_word_a_place(chunk: Chunk, roles: Roles, keys: Hashes) -> None:
    """A word has several rows where those are its fixations, or its electrodes."""
    if not ((name := roles.get("word")) and (number := roles.get("word_id"))):
        return
    words = ids.labels(chunk, name)
    rows = np.flatnonzero(~words.among(*ids.MISSING) & (chunk.numbers_or_nan(number) >= 0))
    within = ids.key_hashes(chunk, [*roles.all("sentence_id"), number])
    places = ids.combined([keys, within], len(chunk))
    rows = rows[np.argsort(places[rows], stable=True)]
    differs = ~ids.changes(places[rows]) & ids.changes(words.codes[rows])
    if (at := ids.first_row(differs)) is not None:
        here, there = (words.values[words.codes[row]][:40] for row in (rows[at], rows[at - 1]))
        what = f"the word is {here!r}, but with the same ids row {chunk.rows[rows[at - 1]]} has"
        raise Fault(chunk, rows[at], f"{what} {there!r}.")


def _fragments(chunk: Chunk, roles: Roles, keys: Hashes, offsets: Ints) -> Flags:
    """The runs that are only the beginning of another with the same key, and so repeat its rows."""
    if ids.changes(np.sort(keys))[1:].all():
        return np.zeros(len(keys), bool)
    words = chunk.strings(roles.require("word"))
    firsts, lasts = (words.take(to_arrow(at)) for at in (offsets[:-1], offsets[1:] - 1))
    alike, whole = ids.combined([keys, ids.hashed(firsts)], len(keys)), ends_sentence(lasts)
    lone, same_next = np.diff(offsets) == 1, np.append(keys[1:] == keys[:-1], False)
    before_whole = np.append((alike[:-1] == alike[1:]) & whole[1:], False)
    cut_short = ~whole & (before_whole | (lone & np.isin(alike, alike[whole])))
    return np.asarray(cut_short | (lone & same_next))
