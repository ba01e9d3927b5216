"""Folders in and out: which of a folder's files are data, and where the output of each goes."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from cogsig_infer.errors import CogsigError, EmptyInput
from cogsig_infer.inputs.sources import is_corpus
from cogsig_infer.notes import Notes
from cogsig_infer.prediction.ledger import Ledger, absolute, output_folders
from cogsig_infer.tables import open_table
from cogsig_infer.tables.conll import CONLL_SUFFIXES
from cogsig_infer.tables.decoding import STANDARD_INPUT
from cogsig_infer.tables.opening import JSON_SUFFIXES, R_SUFFIXES, format_suffix, unpacked
from cogsig_infer.text.markup.choosing import MARKUP_SUFFIXES

_DATA_SUFFIXES = (
    *("", ".txt", ".text", *MARKUP_SUFFIXES, *CONLL_SUFFIXES),
    *(".csv", ".tsv", ".tab", ".parquet", ".pq", ".arrow", ".feather", ".xlsx", ".xls"),
    *JSON_SUFFIXES,
    *R_SUFFIXES,
)
_ABOUT_DATA = (
    *("readme", "readme.md", "readme.txt", "license", "license.md", "license.txt", "_success"),
    *("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json"),
    *("_metadata", "_common_metadata"),
)
_HIDDEN = (".", "~$", "__MACOSX", "__pycache__")
REJECT_COLUMNS = ["file", "line", "reason"]
Format = Literal["csv", "tsv", "jsonl", "parquet"]
_NEAREST_FORMAT = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq", ".arrow", ".feather"), "parquet"),
    ".tsv": "tsv",
}


@dataclass(frozen=True)
class Shard:
    """An input, and its own output in a folder."""

    source: Path
    output: Path


def is_folder(source: str | Path) -> bool:
    return source != STANDARD_INPUT and not is_corpus(source) and Path(source).is_dir()


def listed_files(
    sources: Sequence[str | Path], notes: Notes, rejects: str | Path | None
) -> list[str | Path]:
    """`sources`, with each folder's files in its place, in order of their names."""
    if not sources:
        raise CogsigError("There is no input. Name a file, or - for standard input.")
    for path in sources[1:]:  # Now, rather than after an hour on the files before it.
        if path != STANDARD_INPUT and not is_corpus(path) and not Path(path).exists():
            raise CogsigError(f"There is no file {path}.")
    files: list[str | Path] = []
    for source in sources:
        found = _data_files(Path(source), notes, rejects) if is_folder(source) else [source]
        if not found:
            raise CogsigError(
                f"{source} has no data file that cogsig reads, other than its own outputs."
            )
        files += found
    return files


def _data_files(folder: Path, notes: Notes, rejects: str | Path | None) -> list[str | Path]:
    files: list[str | Path] = []
    for path in _files_in(folder, notes, set()):
        is_named = rejects is not None and Path(rejects).exists() and path.samefile(rejects)
        if output_folders(path) or (is_named and _lists_rejects(path)):
            notes.omit("file", "that an earlier run wrote", str(path))
        else:
            files.append(path)
    return files


def _files_in(folder: Path, notes: Notes, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())  # A link may lead back.
    for path in sorted(folder.iterdir()):
        name = path.name
        if name.startswith(_HIDDEN):
            continue
        if path.is_dir():
            yield from () if path.resolve() in seen else _files_in(path, notes, seen)
        elif name.lower() in _ABOUT_DATA or format_suffix(path) not in _DATA_SUFFIXES:
            notes.omit("file", "not named like data", str(path))
        else:
            yield path


def _lists_rejects(path: Path) -> bool:
    """Whether a file is a list of bad rows, or empty, and so is no data."""
    try:
        return open_table(path, REJECT_COLUMNS).names == REJECT_COLUMNS
    except CogsigError as error:
        return isinstance(error, EmptyInput)


def names_folder(output: object) -> bool:
    ends_so = isinstance(output, str) and output.endswith(("/", os.sep))
    return ends_so or (isinstance(output, str | Path) and is_folder(output))


def planned_shards(
    given: Sequence[str | Path],
    files: Sequence[str | Path],
    folder: Path,
    format: Format | None,
    notes: Notes,
) -> list[Shard]:
    """Where each of `files` goes: its path below what was `given` stays, with a new ending."""
    if format not in (None, *get_args(Format)):
        raise CogsigError(f"There is no format {format!r}. Choose csv, tsv, jsonl or parquet.")
    if folder.is_file():
        raise CogsigError(f"{folder} is a file. Choose another name for the folder of outputs.")
    ledger, sources = Ledger(folder), dict[Path, Path]()
    for path in map(Path, files):
        if not path.is_file():
            raise CogsigError(f"There is no file {path}. A folder of outputs is made from files.")
        if ledger.has(path):
            notes.omit("file", "that an earlier run wrote", str(path))
        else:
            sources.setdefault(absolute(path), path)
    if not sources:
        raise CogsigError(f"The inputs are all earlier outputs in {folder}. Choose another folder.")
    roots = [absolute(Path(path)) for path in given if is_folder(path)]
    root = os.path.commonpath([*roots, *(path.parent for path in sources)])

    def output(path: Path, whole_name: bool) -> Path:
        name = path.name if whole_name else unpacked(path).stem
        ending = format or _NEAREST_FORMAT.get(format_suffix(path), "csv")
        return folder / path.relative_to(root).with_name(f"{name}.{ending}")

    # Such as a.txt and a.md. Many file systems ignore case.
    wanted = Counter(str(output(path, False)).casefold() for path in sources)
    shards = [
        Shard(source, output(path, wanted[str(output(path, False)).casefold()] > 1))
        for path, source in sources.items()
    ]
    _refuse_collisions(shards, ledger)
    return shards


def _refuse_collisions(shards: list[Shard], ledger: Ledger) -> None:
    taken: dict[str, Shard] = {}
    for shard in shards:
        if (other := taken.setdefault(str(shard.output.resolve()).casefold(), shard)) is not shard:
            raise CogsigError(
                f"{other.source} and {shard.source} would both give {shard.output}. Rename one."
            )
        if shard.output.exists() and not ledger.has(shard.output):
            raise CogsigError(
                f"{shard.source} would give {shard.output}, which exists and is no earlier output. "
                "Choose another folder."
            )
