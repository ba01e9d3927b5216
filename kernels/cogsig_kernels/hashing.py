"""64-bit hashes (FNV-1a, finished as in SplitMix64), and a table that maps them to rows."""

from typing import TypeVar

import numpy as np

from cogsig_kernels.jit import Hashes, Ints, Ints32, inlined, kernel

EMPTY_HASH = np.uint64(0xCBF29CE484222325)
FNV_PRIME = np.uint64(0x100000001B3)
SCRAMBLING = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))
State = TypeVar("State", np.uint64, Hashes)
KeyIndex = tuple[Ints, Hashes, Ints32]
"""Where each `bucket_of` starts among the sorted keys; those keys; and the row of each."""


@inlined
def extend(state: np.uint64, unit: int) -> np.uint64:
    return (state ^ np.uint64(unit)) * FNV_PRIME


@inlined
def scrambled(state: State) -> State:
    state = (state ^ (state >> np.uint64(30))) * SCRAMBLING[0]
    state = (state ^ (state >> np.uint64(27))) * SCRAMBLING[1]
    return state ^ (state >> np.uint64(31))


@inlined
def bucket_of(key: np.uint64, buckets: int) -> np.int64:
    """By the key's high half, so that the keys of one bucket still differ in their low bits."""
    return np.int64(((key >> np.uint64(32)) * np.uint64(buckets)) >> np.uint64(32))


def key_index(keys: Hashes) -> KeyIndex:
    """An index in which `row_of` finds each of `keys`, with about one to a bucket."""
    rows, buckets = np.argsort(keys).astype(np.int32), len(keys) + 1
    sizes = np.bincount(bucket_of(keys, buckets), minlength=buckets)  # type: ignore[arg-type]
    return np.append(0, sizes.cumsum()), keys[rows], rows


@inlined
def row_of(key: np.uint64, index: KeyIndex) -> int:
    """The row of a key, or the number of rows if it has none."""
    starts, keys, rows = index
    bucket = bucket_of(key, len(starts) - 1)
    for place in range(starts[bucket], starts[bucket + 1]):
        if keys[place] == key:
            return int(rows[place])
    return len(rows)


@kernel
def rows_of(keys: Hashes, index: KeyIndex) -> Ints32:
    """The `row_of` each key."""
    found = np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        found[at] = row_of(keys[at], index)
    return found
