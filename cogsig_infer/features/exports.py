"""Find a language model's export, or have it made."""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

from cogsig_infer.bundle import MANIFEST, Bundle, open_bundle
from cogsig_infer.errors import CogsigError
from cogsig_infer.progress import Progress

DEFAULT_LANGUAGE_MODEL = "openai-community/gpt2"
SURPRISAL = "surprisal"
"""The kind of bundle, and its transformer's role."""
_VERSION = 1
"""Raise it when the export changes, so that nothing stale is read."""


def cache_folder() -> Path:
    """`COGSIG_CACHE`, or else the user's cache. It may be deleted whenever nothing is running."""
    import pooch

    return Path(os.environ.get("COGSIG_CACHE") or pooch.os_cache("cogsig"))


def identity(name: str) -> str | list[tuple[str, int, int]]:
    """A hub model is its name, so a cached one needs no network. A folder is its files."""
    if not Path(name).is_dir():
        if name.startswith((".", "/", "~")) or Path(name).is_file():
            raise CogsigError(f"There is no folder {name}. Give one that save_pretrained wrote.")
        return name
    files = sorted(path for path in Path(name).resolve().iterdir() if path.is_file())
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def export_folder(name: str) -> Path:
    """`name` itself if it is an export, and else that model's place in the cache."""
    if (Path(name) / MANIFEST).is_file():
        return Path(name)
    key = hashlib.sha256(repr((_VERSION, identity(name))).encode()).hexdigest()[:12]
    readable = re.sub(r"[^\w.-]", "_", Path(name).name)[:40]
    return cache_folder() / SURPRISAL / f"{readable}-{key}"


def open_export(name: str, progress: Progress) -> Bundle:
    """A model on the Hugging Face hub or in a folder is exported on first use."""
    folder = export_folder(name)
    if not (folder / MANIFEST).is_file():
        progress(f"Exporting {name}", 0, None)
        # In a process of its own, so that torch and its CUDA libraries stay out of this one.
        command = [sys.executable, "-P", "-m", "cogsig_train.pretrained", name, str(folder)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            cause = done.stdout or done.stderr.strip().rpartition(b"\n")[2]
            raise CogsigError(
                cause.decode(errors="replace").strip()
                or f"The export of {name} was stopped, perhaps for want of memory."
            )
    return open_bundle(folder, SURPRISAL)
