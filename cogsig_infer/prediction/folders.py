"""A folder as the files in it that are data."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.sources import is_corpus
from cogsig_infer.notes import Notes
from cogsig_infer.prediction.ledger import output_folders
from cogsig_infer.prediction.rejects import lists_rejects
from cogsig_infer.tables.conll import CONLL_SUFFIXES
from cogsig_infer.tables.decoding import STANDARD_INPUT
from cogsig_infer.tables.opening import JSON_SUFFIXES, R_SUFFIXES, format_suffix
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
        if output_folders(path) or (is_named and lists_rejects(path)):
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
