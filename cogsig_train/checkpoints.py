"""What training keeps on disk, so that an interrupted run resumes."""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from cogsig_infer.atomic import new_file
from cogsig_infer.features.exports import cache_folder

_VERSION = 1
"""Raise it when an export, a feature or a fit changes, so that nothing stale is read."""


def digest(*parts: object) -> str:
    """A name for whatever was computed from `parts`: arrays, or values that JSON can hold."""
    found = hashlib.sha256(str(_VERSION).encode())
    for part in parts:
        if isinstance(part, np.ndarray):
            found.update(f"{part.dtype}{part.shape}".encode())
            found.update(np.ascontiguousarray(part).data)
        else:
            found.update(json.dumps(part, sort_keys=True).encode())
    return found.hexdigest()[:32]


def checkpoint_folder(*job: str) -> Path:
    """Where a job keeps its finished parts. `discard` it once the whole job is done."""
    return cache_folder() / "unfinished" / digest(job)


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def load(folder: Path | None, key: str) -> bytes | None:
    return (folder / key).read_bytes() if folder and (folder / key).is_file() else None


def save(folder: Path | None, key: str, content: bytes) -> None:
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        with new_file(folder / key) as draft:
            draft.write_bytes(content)


def forget(folder: Path | None, key: str) -> None:
    if folder:
        (folder / key).unlink(missing_ok=True)


def remembered(folder: Path | None, key: str, compute: Callable[[], bytes]) -> bytes:
    """`compute()`, unless an interrupted run got that far. `key` is a `digest` of its inputs."""
    if (content := load(folder, key)) is None:
        save(folder, key, content := compute())
    return content
