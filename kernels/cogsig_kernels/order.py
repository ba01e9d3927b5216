"""The keys of a table's rows, and whether each key's rows are together."""

import numpy as np

from cogsig_kernels.hashing import EMPTY_HASH, extend, scrambled
from cogsig_kernels.jit import Bytes, Doubles, Hashes, Ints32, kernel

_PLACE_BITS = np.uint64(20)
_PLACE_MASK = np.uint64((1 << 20) - 1)


@kernel
def extend_keys(keys: Hashes, offsets: Ints32, data: Bytes) -> None:
    """Fold one more id column into each row's key."""
    for row in range(len(keys)):
        key = keys[row] ^ EMPTY_HASH
        for at in range(offsets[row], offsets[row + 1]):
            key = extend(key, data[at])
        keys[row] = scrambled(key)


@kernel
def first_out_of_order(keys: Hashes, first_ids: Doubles, may_repeat: bool, seen: Hashes) -> int:
    """The first sentence that is a stray part of an earlier one, or -1.

    A key that `may_repeat` must start again from the same word id, as it does for another reader.
    `seen` is a hash table whose size is a power of two.
    """
    mask = np.uint64(len(seen) - 1)
    for sentence in range(len(keys)):
        place = np.int64(first_ids[sentence])
        entry = (keys[sentence] & ~_PLACE_MASK) | (np.uint64(place) & _PLACE_MASK)
        slot = keys[sentence] & mask
        while seen[slot] and seen[slot] >> _PLACE_BITS != entry >> _PLACE_BITS:
            slot = (slot + np.uint64(1)) & mask
        if seen[slot] and (seen[slot] != entry or not may_repeat):
            return sentence
        seen[slot] = entry
    return -1
