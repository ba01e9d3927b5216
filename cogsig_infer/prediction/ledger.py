"""What each output in a folder was made from, so that a run picks up where the last one stopped.

Each output has an entry in a file of its own, so runs on different inputs may share the folder.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from cogsig_infer.atomic import new_file
from cogsig_infer.errors import CogsigError
from cogsig_infer.tables.opening import format_suffix

LEDGER = ".cogsig"
_ENTRY = ".json"
Rejects = list[tuple[int, str]]
"""The line and the reason of each bad row."""


@dataclass(frozen=True)
class Entry:
    source: str
    """The input's path, from the folder."""
    content: str
    """The input's SHA-256."""
    settings: str
    """A checksum of the model and the options, and the input's ending, which tells its format."""
    size: int | None = None
    """The output's bytes, once it is finished."""
    rejects: Rejects = field(default_factory=list)
    """Those of the input, which the output lacks."""


@dataclass(frozen=True)
class Ledger:
    folder: Path

    def entry_for(self, source: Path, settings: str) -> Entry:
        with source.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        return Entry(
            os.path.relpath(source, self.folder), content, settings + format_suffix(source)
        )

    def has(self, path: Path) -> bool:
        """Whether `path` is an output in this folder."""
        return self.folder.resolve() in map(Path.resolve, output_folders(path))

    def outputs(self) -> set[Path]:
        entries = (self.folder / LEDGER).rglob(f"*{_ENTRY}")
        names = (entry.relative_to(self.folder / LEDGER).with_suffix("") for entry in entries)
        return {self.folder / name for name in names if (self.folder / name).exists()}

    def finished(self, output: Path, entry: Entry, may_reject: bool) -> Entry | None:
        """The entry of `output`, if that is what `entry` would give. Another input's is refused."""
        try:
            size = output.stat().st_size
            earlier = msgspec.convert(json.loads(self._file(output).read_bytes()), Entry)
        except (FileNotFoundError, ValueError):  # A damaged entry only means scoring again.
            return None
        if earlier.source != entry.source and earlier.content != entry.content:
            raise CogsigError(
                f"{output} is the output of {os.path.normpath(self.folder / earlier.source)}. "
                "Delete it, or choose another folder."
            )
        same = (earlier.content, earlier.settings, earlier.size) == (
            entry.content,
            entry.settings,
            size,
        )
        return earlier if same and (may_reject or not earlier.rejects) else None

    def claim(self, output: Path, entry: Entry) -> None:
        """Before `output` is written, so that it is known as this run's even after a crash."""
        for folder in (output.parent, self._file(output).parent):
            folder.mkdir(parents=True, exist_ok=True)
        with new_file(self._file(output)) as draft:
            draft.write_text(json.dumps(vars(entry)), "ascii")

    def finish(self, output: Path, entry: Entry) -> None:
        self.claim(output, replace(entry, size=output.stat().st_size))

    def _file(self, output: Path) -> Path:
        name = absolute(output).relative_to(absolute(self.folder))
        return self.folder / LEDGER / f"{name}{_ENTRY}"


def output_folders(path: Path) -> list[Path]:
    """The folders whose ledgers have `path` as an output. They may hold inputs too."""
    folders = (folder for folder in absolute(path).parents if (folder / LEDGER).is_dir())
    return [folder for folder in folders if Ledger(folder)._file(path).is_file()]


def absolute(path: Path) -> Path:
    """Without following links, whose names are what the user sees."""
    return Path(os.path.abspath(path))  # noqa: PTH100
