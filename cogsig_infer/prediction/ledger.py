"""What each output in a folder was made from, and which rows it lacks. Each has files of its own,
so runs on different inputs may share the folder."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec

from cogsig_infer.atomic import new_file
from cogsig_infer.errors import CogsigError
from cogsig_infer.notes import OnReject
from cogsig_infer.tables.opening import format_suffix

LEDGER = ".cogsig"
_ENTRY, _REJECTS = ".json", ".rejects"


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

    def is_finished(self, output: Path, entry: Entry, may_reject: bool) -> bool:
        """Whether `output` is what this `entry` would give. Another input's is refused."""
        if not output.exists() or (earlier := self._read(output)) is None:
            return False
        if earlier.source != entry.source and earlier.content != entry.content:
            raise CogsigError(
                f"{output} is the output of {os.path.normpath(self.folder / earlier.source)}. "
                "Delete it, or choose another folder."
            )
        rejects = self._file(output, _REJECTS)
        return (
            earlier == replace(entry, source=earlier.source, size=output.stat().st_size)
            and rejects.exists()
            and (may_reject or not rejects.stat().st_size)
        )

    @contextmanager
    def writing(self, output: Path, entry: Entry) -> Iterator[OnReject]:
        """Claim `output`, and keep the bad rows of its input."""
        rejects = self._file(output, _REJECTS)
        for folder in (output.parent, rejects.parent):
            folder.mkdir(parents=True, exist_ok=True)
        self._write(output, entry)
        with rejects.open("w", encoding="ascii") as file:
            yield lambda _, line, reason: print(json.dumps([line, reason]), file=file)

    def finish(self, output: Path, entry: Entry) -> None:
        self._write(output, replace(entry, size=output.stat().st_size))

    def rejects(self, output: Path) -> Iterator[tuple[int, str]]:
        with self._file(output, _REJECTS).open(encoding="ascii") as file:
            yield from map(json.loads, file)

    def _read(self, output: Path) -> Entry | None:
        try:
            return msgspec.convert(json.loads(self._file(output, _ENTRY).read_bytes()), Entry)
        except (FileNotFoundError, ValueError):  # A damaged entry only means scoring again.
            return None

    def _write(self, output: Path, entry: Entry) -> None:
        with new_file(self._file(output, _ENTRY)) as draft:
            draft.write_text(json.dumps(asdict(entry)), "ascii")

    def _file(self, output: Path, ending: str) -> Path:
        name = absolute(output).relative_to(absolute(self.folder))
        return self.folder / LEDGER / f"{name}{ending}"


def output_folders(path: Path) -> list[Path]:
    """The folders whose ledgers have `path` as an output. They may hold inputs too."""
    folders = (folder for folder in absolute(path).parents if (folder / LEDGER).is_dir())
    return [folder for folder in folders if Ledger(folder)._file(path, _ENTRY).is_file()]


def absolute(path: Path) -> Path:
    """Without following links, whose names are what the user sees."""
    return Path(os.path.abspath(path))  # noqa: PTH100
