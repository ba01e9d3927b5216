"""An output for each input, in a folder. A run picks up where the last one stopped."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from cogsig_infer.errors import CogsigError, EmptyInput
from cogsig_infer.notes import Notes
from cogsig_infer.prediction.folders import is_folder
from cogsig_infer.prediction.job import Job
from cogsig_infer.prediction.ledger import Entry, Ledger, absolute
from cogsig_infer.progress import Progress
from cogsig_infer.tables import open_table, table_writer
from cogsig_infer.tables.opening import format_suffix, unpacked

Format = Literal["csv", "tsv", "jsonl", "parquet"]
_NEAREST_FORMAT = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq", ".arrow", ".feather"), "parquet"),
    ".tsv": "tsv",
}


@dataclass(frozen=True)
class Shard:
    source: Path
    output: Path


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


def write_shards(job: Job, shards: list[Shard], folder: Path, progress: Progress) -> int:
    """Returns the words that this run scored."""
    ledger, notes, settings = Ledger(folder), job.options.notes, job.fingerprint()
    words, skipped, empty = 0, 0, dict[Shard, Entry]()
    for shard in shards:
        entry = ledger.entry_for(shard.source, settings)
        if ledger.is_finished(shard.output, entry, may_reject=notes.on_reject is not None):
            skipped += 1
        else:
            try:
                with ledger.writing(shard.output, entry) as on_reject:
                    own = job.rejecting(on_reject if notes.on_reject else None)
                    words += own.write([shard.source], shard.output, progress, words)
                ledger.finish(shard.output, entry)
            except EmptyInput:
                empty[shard] = entry
        for line, reason in ledger.rejects(shard.output):
            notes.reject(str(shard.source), line, reason)
    finished = [shard for shard in shards if shard not in empty]
    for shard, entry in empty.items():
        _write_empty(job, shard, finished)
        ledger.finish(shard.output, entry)
    if skipped:
        notes.add(
            f"Skipped {skipped:,} of {len(shards):,} inputs, which are finished and unchanged. "
            f"To score one again, delete its output in {folder}."
        )
    if others := sorted(ledger.outputs() - {shard.output for shard in shards}):
        notes.add(f"{folder} also holds outputs of other runs, such as {others[0]}.")
    return words


def _write_empty(job: Job, shard: Shard, finished: list[Shard]) -> None:
    """With the columns of the other outputs, so that the folder reads as one table."""
    ending = shard.output.suffix
    like = next((one.output for one in finished if one.output.suffix == ending != ".jsonl"), None)
    if like is None:
        job.write([], shard.output)
        return
    batch = next(open_table(like, ["word", "text_id", "sentence_id"], "utf-8").chunks()).batch[:0]
    with table_writer(shard.output) as writer:
        writer.write(writer.encode(batch))
