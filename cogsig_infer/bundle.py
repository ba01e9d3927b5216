"""A bundle: a folder with `manifest.json`, ONNX graphs and their data. It holds no code."""

import hashlib
import io
import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

import msgspec
import numpy as np
from numpy.typing import NDArray

from cogsig_infer.atomic import new_folder
from cogsig_infer.errors import CogsigError
from cogsig_infer.notes import OnNote
from cogsig_models import BUNDLED

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
MODEL_CARD = "README.md"
SENTENCES = "sentences.npy"
"""Sorted `Words.sentence_hashes` of the training sentences."""
_LEFT_BY_DESKTOPS = (".DS_Store", "._", ".directory", "Thumbs.db", "desktop.ini")
"""How the names begin of the files that appear in a folder once somebody has looked at it."""

Loss = Literal["squared", "mae"]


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
    loss: Loss | None = None
    """A gaze model predicts means if this is `squared`, and medians if it is `mae`."""
    format_version: int = FORMAT_VERSION


class _Measure(TypedDict):
    name: str
    unit: str


class _Settings(TypedDict, total=False):
    """Those that `Predictor` reads."""

    languages: list[str]
    usual_measures: list[str]


class _Scores(TypedDict):
    """A gaze model's scores on one corpus. Other kinds of model may have any scores."""

    corpus: str
    split: str
    words: int
    measures: dict[str, dict[str, float | None]]
    baselines: NotRequired[dict[str, dict[str, dict[str, float | None]]]]
    """By each baseline's name, the same as `measures`."""
    others: NotRequired[list["_Scores"]]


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
        newer = fields["format_version"] > FORMAT_VERSION
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise _damaged(folder, f"{MANIFEST} is not a cogsig manifest") from error
    if newer:
        raise CogsigError(
            f"The model in {folder} has format {fields['format_version']}, and this cogsig reads "
            f"up to {FORMAT_VERSION}. Upgrade cogsig."
        )
    try:
        manifest = msgspec.convert(fields | {"measures": _measures(fields, folder)}, Manifest)
        msgspec.convert(manifest.settings, _Settings)
        if "measures" in manifest.scores:
            msgspec.convert(manifest.scores, _Scores)
        if manifest.format_version == 1:
            loss = msgspec.convert(manifest.settings.get("loss"), Loss | None)
            manifest = replace(manifest, loss=loss)
    except msgspec.ValidationError as error:
        raise _damaged(folder, f"{MANIFEST} has the wrong kind of value ({error})") from error
    for name in manifest.files:
        if Path(name).name != name or name in ("", "..") or "\0" in name:
            raise _damaged(folder, f"{MANIFEST} points outside the folder, to {name!r}")
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
    return manifest


def _measures(fields: dict[str, Any], folder: Path) -> dict[str, str]:
    """Units by measure, in the graph's order. Format 1 kept that order only as the keys' own."""
    measures = fields.get("measures")
    if not (isinstance(measures, dict) and fields["format_version"] == 1):
        return {one["name"]: one["unit"] for one in msgspec.convert(measures, list[_Measure])}
    # cogsig never wrote the manifest's own keys in sorted order.
    if len(measures) > 1 and _is_sorted(list(fields)) and _is_sorted(list(measures)):
        raise CogsigError(
            f"{folder / MANIFEST} was saved with sorted keys, so its measures' order is lost. "
            'Restore it, or write "measures" as a list in the order that `cogsig train` printed: '
            '[{"name": "TRT", "unit": "ms"}, ...].'
        )
    return measures


def _is_sorted(keys: list[str]) -> bool:
    """By code point, without case, or shortest first, as databases do."""
    by_length = sorted(sorted(keys), key=len)
    return keys in (sorted(keys), sorted(keys, key=str.lower), by_length)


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
    names = {path.name for path in folder.iterdir() if not path.name.startswith(_LEFT_BY_DESKTOPS)}
    if others := sorted(names - ours):
        raise CogsigError(
            f"{folder} holds {others[0]}, which is not part of a model and would be lost. "
            "Choose a new or empty folder."
        )


def write_bundle(
    folder: str | Path,
    manifest: Manifest,
    files: Mapping[str, bytes],
    on_note: OnNote | None = None,
) -> Bundle:
    """Write a bundle, replacing an earlier one only once this one is whole."""
    check_target(folder)
    fields = asdict(manifest) | {
        "measures": [_Measure(name=name, unit=unit) for name, unit in manifest.measures.items()],
        "files": {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)},
        "format_version": FORMAT_VERSION,
    }
    # An undefined score becomes null, and NumPy's numbers become Python's.
    text = msgspec.json.encode(fields, enc_hook=lambda number: number.item())
    card = Path(folder) / MODEL_CARD
    with new_folder(folder) as draft:
        for name, content in files.items():
            (draft / name).write_bytes(content)
        (draft / MANIFEST).write_bytes(msgspec.json.format(text) + b"\n")
        if card.is_file():  # Somebody wrote it by hand.
            shutil.copy2(card, draft)
    if on_note and card.is_file():
        on_note(f"Kept {card}, which describes the earlier model. Bring its scores up to date.")
    return open_bundle(Path(folder))
