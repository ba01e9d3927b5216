"""Keep a long job's memory flat. This acts on the whole process, so it is no library's business."""

import ctypes
import os
import sys
from itertools import count
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cogsig_infer.progress import Progress

_REPORTS_PER_TRIM = 32
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE_BYTES, _FREE_END_BYTES = 16_000_000, 32_000_000
_CORES_PER_HEAP = 8


def trimming(progress: "Progress") -> "Progress":
    """`progress`, which now and then also hands back the holes that add up in glibc's heap."""
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        return progress
    # By default each thread gets a heap, whose free end is of no use to the others.
    libc.mallopt(_M_ARENA_MAX, 1 + len(os.sched_getaffinity(0)) // _CORES_PER_HEAP)
    # A batch's arrays stay under the first limit, so their memory is used again and not asked of
    # the system anew. Left alone, glibc would move both limits as it goes.
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
    libc.mallopt(_M_TRIM_THRESHOLD, _FREE_END_BYTES)
    reports = count(1)

    def report(stage: str, done: int, total: int | None) -> None:
        if next(reports) % _REPORTS_PER_TRIM == 0:
            libc.malloc_trim(0)
        progress(stage, done, total)

    return report
