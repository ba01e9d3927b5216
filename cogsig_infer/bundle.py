"""A bundle: a folder with `manifest.json`, ONNX graphs and their data. It holds no code."""

import hashlib
import io
import json
import math
import os
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from cogsig_infer.atomic import new_folder
from cogsig_infer.errors import CogsigError
from cogsig_models import BUNDLED

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MODEL_CARD = "README.md"
SENTENCES = "sentences.npy"
"""Sorted `Words.sentence_hashes` of the training sentences."""


@dataclass(frozen=True)
class Manifest:
    kind: str
    """`gaze` or `bridge`."""
    recipe: str
    language: str
    measures: dict[str, str]
    """Each measure's unit, in column order: a gaze model's outputs, or a bridge's inputs."""
    features: list[str]
    """The groups of features that the model is fed."""
    corpora: list[dict[str, Any]]
    """Name, size, licence and citation of everything that the model learnt from."""
    seed: int
    scores: dict[str, Any]
    """Held-out scores, with the split that they come from."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Whatever else the recipe chose, or its scorer needs."""
    files: dict[str, str] = field(default_factory=dict)
    """SHA-256 by file name. `write_bundle` fills it in."""
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    def damaged(self, cause: str) -> CogsigError:
        return _damaged(self.folder, cause)

    def read(self, name: str) -> bytes:
        """A file's content, checked against the manifest."""
        path = self.folder / name
        if name not in self.manifest.files or not path.is_file():
            raise self.damaged(f"{name} is missing")
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.manifest.files[name]:
            raise self.damaged(f"{name} does not match its checksum")
        return content

    def array(self, name: str) -> NDArray[Any]:
        content = self.read(name)
        try:
            return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        except (ValueError, MemoryError) as error:
            raise self.damaged(f"{name} is not a plain array") from error

    @property
    def size(self) -> int:
        return sum((self.folder / name).stat().st_size for name in self.manifest.files)


def array_bytes(array: NDArray[Any]) -> bytes:
    """An array as `Bundle.array` reads it."""
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def open_bundle(model: str | Path, kind: str | None = None) -> Bundle:
    """A bundled model by name, or a folder. With `kind`, other kinds are refused."""
    folder = BUNDLED[model] if isinstance(model, str) and model in BUNDLED else Path(model)
    if not (folder / MANIFEST).is_file():
        raise CogsigError(
            f"There is no model {str(model)!r}. Name a bundled one ({', '.join(BUNDLED)}) "
            f"or a folder with a {MANIFEST}."
        )
    manifest = _read_manifest(folder)
    if kind not in (None, manifest.kind):
        raise CogsigError(f"{model} is a {manifest.kind} model, and this needs a {kind} model.")
    return Bundle(folder.resolve(), manifest)


def _damaged(folder: Path, cause: str) -> CogsigError:
    return CogsigError(f"The model in {folder} is damaged: {cause}. Copy or train it again.")


def _read_manifest(folder: Path) -> Manifest:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        version = fields["format_version"]
        newer = version > FORMAT_VERSION
        manifest = None if newer else Manifest(**fields)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise _damaged(folder, f"{MANIFEST} is not a cogsig manifest") from error
    if manifest is None:
        raise CogsigError(
            f"The model in {folder} has format {version}, and this cogsig reads up to "
            f"{FORMAT_VERSION}. Upgrade cogsig."
        )
    for name, hint in get_type_hints(Manifest).items():
        if not _fits(getattr(manifest, name), hint):
            raise _damaged(folder, f"{MANIFEST} has the wrong kind of value for {name}")
    if not _are_scores(manifest.scores):
        raise _damaged(folder, f"{MANIFEST} has the wrong kind of value for scores")
    for name in manifest.files:
        if Path(name).name != name or name in ("", "..") or "\0" in name:
            raise _damaged(folder, f"{MANIFEST} points outside the folder, to {name!r}")
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
    return manifest


def _fits(value: Any, hint: Any) -> bool:
    """Whether a JSON value has the type that `hint` describes, all the way down."""
    container = get_origin(hint)
    if container not in (list, dict):
        return hint is Any or isinstance(value, hint)
    if not isinstance(value, container):
        return False
    items = value.values() if isinstance(value, dict) else value
    return all(_fits(item, get_args(hint)[-1]) for item in items)


def _are_scores(scores: dict[str, Any]) -> bool:
    """Scores by measure name their corpus and split. Other scores may be anything."""
    if "measures" not in scores:
        return True
    hints = {
        "corpus": str,
        "split": str,
        "words": int,
        "measures": dict[str, dict[str, float | None]],
    }
    others = scores.get("others", [])
    return _fits(others, list[dict[str, Any]]) and all(
        _fits(part.get(key), hint) for part in (scores, *others) for key, hint in hints.items()
    )


def check_target(folder: str | Path) -> None:
    """Refuse to replace anything but an empty folder or a bundle. Call it before long work."""
    folder = Path(folder)
    above = next(filter(Path.exists, folder.resolve().parents), folder)
    if not (above.is_dir() and os.access(above, os.W_OK)):
        raise CogsigError(f"Cannot write {folder}: {above} is not a folder that you may write in.")
    if not folder.exists():
        return
    if not folder.is_dir():
        raise CogsigError(f"{folder} is a file. A model is a folder: choose another name.")
    ours: set[str] = set()
    if (folder / MANIFEST).is_file():
        try:
            ours = {MANIFEST, MODEL_CARD, *_read_manifest(folder).files}
        except CogsigError as error:
            raise CogsigError(
                f"{folder} holds a {MANIFEST} that this cogsig cannot read, so it is left alone. "
                "Delete the folder, or choose another."
            ) from error
    if others := sorted({path.name for path in folder.iterdir()} - ours):
        raise CogsigError(
            f"{folder} holds {others[0]}, which is not part of a model and would be lost. "
            "Choose a new or empty folder."
        )


def write_bundle(folder: str | Path, manifest: Manifest, files: Mapping[str, bytes]) -> Bundle:
    """Write a bundle, replacing an earlier one only once this one is whole."""
    check_target(folder)
    checksums = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
    fields = _without_nan(asdict(replace(manifest, files=checksums)))
    with new_folder(folder) as draft:
        for name, content in files.items():
            (draft / name).write_bytes(content)
        (draft / MANIFEST).write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")
        if (card := Path(folder) / MODEL_CARD).is_file():  # Somebody wrote it by hand.
            shutil.copy2(card, draft)
    return open_bundle(Path(folder))


def _without_nan(value: Any) -> Any:
    """JSON has no NaN; a score that is undefined becomes null."""
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
