"""The kernel `hashing.py`, and its tables. A hash is an int64 with the same bits as its uint64."""

import numpy as np
from numpy.typing import NDArray

from cogsig_kernels.frequencies import Table
from cogsig_kernels.hashing import EMPTY_HASH, FNV_PRIME, SCRAMBLING, key_index
from cogsig_kernels.jit import Hashes
from cogsig_train.export.vector import Vector, loop

LONGEST_HASHED = 128
"""Hashing takes a turn of a loop for each character, so it stops here. No listed word is longer."""


def _signed(bits: np.uint64 | Hashes) -> NDArray[np.int64]:
    return np.asarray(bits).view(np.int64)


def extend(states: Vector | None, units: Vector, firsts: Vector, stops: Vector) -> Vector:
    """Extend each of the `states`, or an empty hash, by its own span of `units`."""

    def one_more(states: Vector, spans: Vector, at: Vector) -> tuple[Vector, list[Vector]]:
        extended = (states[spans] ^ units[at]) * _signed(FNV_PRIME)
        unfinished = (at + 1 < stops[spans]).flagged()
        state = [states.put(spans, extended), spans[unfinished], at[unfinished] + 1]
        return unfinished.size() > 0, state

    states = firsts.filled(_signed(EMPTY_HASH)) if states is None else states
    spans = (firsts < stops).flagged()
    return loop(LONGEST_HASHED, [states, spans, firsts[spans]], one_more)[0]


def scrambled(states: Vector) -> Vector:
    for factor, bits in zip(SCRAMBLING, (30, 27), strict=True):
        states = (states ^ (states >> bits)) * _signed(factor)
    return states ^ (states >> 31)


def levels_of(keys: Vector, table: Table) -> Vector:
    """Each key's level in a lexicon, or 0."""
    starts, fingerprints, levels = table
    places = _search(keys, starts, fingerprints, keys.masked(0xFFFF))
    return places.look_up(np.pad(levels, (0, 1)))


def rows_of(keys: Vector, listed: Hashes) -> Vector:
    """Each key's row among the `listed` ones, or their number."""
    starts, in_order, rows = key_index(listed)
    places = _search(keys, starts, _signed(in_order), keys)
    return places.look_up(np.pad(rows, (0, 1), constant_values=len(rows)))


def _search(
    keys: Vector, starts: NDArray[np.integer], stored: NDArray[np.integer], wanted: Vector
) -> Vector:
    """The first place in each key's bucket where `wanted` is `stored`; or else `len(stored)`."""
    buckets = ((keys >> 32) * (len(starts) - 1)) >> 32
    firsts, stops = ((buckets + side).look_up(starts.astype(np.int32)) for side in (0, 1))

    def try_next(places: Vector, searches: Vector) -> tuple[Vector, list[Vector]]:
        at = places[searches]
        found = at.look_up(np.pad(stored, (0, 1))) == wanted[searches]
        missed = searches[(~found & (at < stops[searches])).flagged()]
        return missed.size() > 0, [places.put(missed, missed.filled(1), "add"), missed]

    places = loop(len(stored), [firsts, firsts.places()], try_next)[0]
    return (places < stops).where(places, len(stored))
