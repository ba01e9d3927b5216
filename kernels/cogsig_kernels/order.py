"""Where the sentences of a word table begin, and whether its rows are in reading order."""

import numpy as np

from cogsig_kernels.hashing import EMPTY_HASH, extend, scrambled
from cogsig_kernels.jit import Bytes, Doubles, Hashes, Ints, Ints32, kernel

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
def sentence_starts(keys: Hashes, word_ids: Doubles) -> Ints:
    """Rows where the key changes or `word_ids` (which may be empty) fail to rise."""
    starts = np.empty(len(keys), np.int64)
    count = 0
    for row in range(len(keys)):
        restarts = row > 0 and len(word_ids) > 0 and word_ids[row] <= word_ids[row - 1]
        starts[count] = row
        count += row == 0 or restarts or keys[row] != keys[row - 1]
    return starts[:count].copy()


@kernel
def first_out_of_order(keys: Hashes, first_ids: Doubles, seen: Hashes) -> int:
    """The first sentence that is a stray part of an earlier one, or -1.

    A key may come again only if it starts again from the same word id, as it does for another
    reader; without `first_ids` it may not. `seen` is a hash table whose size is a power of two.
    """
    mask = np.uint64(len(seen) - 1)
    for sentence in range(len(keys)):
        place = np.int64(first_ids[sentence]) if len(first_ids) else np.int64(0)
        entry = (keys[sentence] & ~_PLACE_MASK) | (np.uint64(place) & _PLACE_MASK)
        slot = keys[sentence] & mask
        while seen[slot] and seen[slot] >> _PLACE_BITS != entry >> _PLACE_BITS:
            slot = (slot + np.uint64(1)) & mask
        if seen[slot] and (seen[slot] != entry or not len(first_ids)):
            return sentence
        seen[slot] = entry
    return -1
