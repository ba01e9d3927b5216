"""Copy short strings eight bytes at a time. A loop over each byte spends its time on the exit."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from cogsig_kernels.jit import Bytes, Hashes, inlined

SLACK = 16
"""Spare bytes that a buffer needs at its end, since a copy runs over."""


@inlined
def octets(data: Bytes) -> Hashes:
    """Item `i` is the eight bytes from `data[i]` on, the first of them lowest."""
    whole = data[: len(data) // 8 * 8].view(np.uint64)
    return as_strided(whole, (len(data) - 7,), (1,))


@inlined
def copy(source: Hashes, first: int, stop: int, target: Hashes, at: int) -> int:
    """Copy bytes `first:stop` between two `octets`, and return where they end."""
    target[np.uint64(at)] = source[np.uint64(first)]
    done = 8
    while done < stop - first:
        target[np.uint64(at + done)] = source[np.uint64(first + done)]
        done += 8
    return at + stop - first
