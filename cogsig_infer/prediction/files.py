"""Predict from files to a file or a folder: what `cogsig predict` does."""

import hashlib
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from threading import Lock
from typing import Unpack

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import from_list, to_arrow
from cogsig_infer.atomic import is_device, refuse_overwriting
from cogsig_infer.errors import BadRow, CogsigError, EmptyInput
from cogsig_infer.features.exports import identity
from cogsig_infer.inputs.batches import Context, Level, Request
from cogsig_infer.inputs.options import ReadOptions, TableOptions
from cogsig_infer.inputs.sources import Input, open_texts
from cogsig_infer.notes import Notes, OnNote
from cogsig_infer.parallel import Workers, in_background
from cogsig_infer.prediction.extras import checked_request
from cogsig_infer.prediction.folders import (
    REJECT_COLUMNS,
    Format,
    Shard,
    listed_files,
    names_folder,
    planned_shards,
)
from cogsig_infer.prediction.ledger import Entry, Ledger, Rejects
from cogsig_infer.prediction.pipeline import SCORING, Pipeline
from cogsig_infer.prediction.predictor import Predictor
from cogsig_infer.progress import Progress, silent
from cogsig_infer.tables import open_table, table_writer
from cogsig_infer.tables.table import CHUNK_ROWS
from cogsig_infer.tables.writing import Writer

_FILES_AHEAD = 16
"""For each thread. Files differ in size, and a slow one must not leave the other threads idle."""


def predict_files(
    inputs: str | Path | Sequence[str | Path],
    output: str | Path | Writer | None = None,
    predictor: Predictor | None = None,
    *,
    level: Level = "word",
    keep: Sequence[str] = (),
    add: Sequence[str] = (),
    regions: str | None = None,
    context: Context = "sentence",
    rejects: str | Path | None = None,
    format: Format | None = None,
    progress: Progress = silent,
    on_note: OnNote | None = None,
    **reading: Unpack[TableOptions],
) -> int:
    """Write predictions to `output`, or as CSV to standard output. Returns the words scored.

    Args:
        inputs: Files, folders, `-` for standard input, or known corpora.
        output: A file, whose name tells the format. A folder that exists, or a `str` that ends in
            `/`, gets an output for each input; those that are finished are skipped.
        predictor: By default, one with the default model.
        level: What gets a row: `word`, `region`, `sentence` or `text`.
        keep: Columns of a table to carry into the output.
        add: More columns, after the measures: `length`, `zipf`, `surprisal` or `language`.
        regions: The separator that marks regions in the texts, such as `/`.
        context: Surprisal is given the earlier words of the `sentence`, or of the `text`.
        rejects: A file in which to list bad rows. Without it, the first is an error.
        format: Of the outputs in a folder. By default each input's own, or else the nearest.
        progress: Called with the stage, the steps done and their total. With a folder of
            outputs, other threads may call it, one at a time.
        on_note: Called with each line that you should know of, such as rows left out.
        **reading: How to read the tables, such as `layout`, `columns`, `where` and `markup`.
    """
    request = checked_request(level, add, regions, context)
    pipeline = (predictor or Predictor()).pipeline
    options = pipeline.options(keep, **reading)
    given = [inputs] if isinstance(inputs, str | Path) else list(inputs)
    files, notes, shards = listed_files(given, options.notes, rejects), options.notes, None
    if names_folder(output):
        shards = planned_shards(given, files, Path(str(output)), format, notes)
        files, outputs = [shard.source for shard in shards], [shard.output for shard in shards]
    elif format:
        raise CogsigError("--format is for a folder of outputs. A file's name tells its own.")
    else:
        outputs = [Path(output)] if isinstance(output, str | Path) else []
        for path in outputs:
            refuse_overwriting(path, files)
    if rejects is not None:
        refuse_overwriting(rejects, files)
        if Path(rejects).resolve() in map(Path.resolve, outputs or [Path("-")]):
            raise CogsigError(f"{rejects} is also an output. Choose another name for --rejects.")
    if shards:
        Path(str(output)).mkdir(parents=True, exist_ok=True)
    with _listing_rejects(rejects, notes) as bad_rows:
        job = _Job(pipeline, request, options, progress, bad_rows)
        if shards:
            job.write_folder(shards, Ledger(Path(str(output))))
        else:
            may_be_empty = len(files) > 1 or rejects is not None  # All its rows may be bad.
            notes.absorb(job.write(files, output, options.workers.threads, may_be_empty))
    notes.deliver(on_note)
    return job.words


@dataclass
class _Job:
    """One model and one set of options, applied to files."""

    pipeline: Pipeline
    request: Request
    options: ReadOptions
    progress: Progress
    bad_rows: defaultdict[str, Rejects] | None
    """For each input, if they are to be passed over."""
    words: int = 0
    """Scored so far."""
    _empty: set[object] = field(default_factory=set)
    """The outputs whose input had not even a header."""
    _counting: Lock = field(default_factory=Lock)
    _is_stopped: bool = False

    def write(
        self,
        sources: Sequence[str | Path | Input],
        output: str | Path | Writer | None,
        threads: int,
        may_be_empty: bool = True,
    ) -> Notes:
        """Write one output. If no source has even a header, it gets the columns for text."""
        notes = Notes(on_reject=None if self.bad_rows is None else self._reject)
        request = self.request
        options = replace(self.options, notes=notes, workers=Workers(threads))
        predicted = self.pipeline.outputs.predicted(request.level)
        # Copying CSV into a file takes as long as cutting the input does. A pipe stays with the
        # calling thread, since only there can Ctrl-C end a write that is stuck.
        path = Path(output if isinstance(output, str | Path) else "-")
        is_stream = str(path) == "-" or is_device(path)
        appends = nullcontext if is_stream or threads == 1 else in_background
        try:
            with table_writer(output, predicted, len(request.add)) as writer:
                parts = self.pipeline.run(sources, options, request, writer.encode, self.progress)
                with closing(parts), appends(writer.write) as append:
                    for words, encoded in parts:
                        append(encoded)
                        self._count(words)
        except EmptyInput:
            if not may_be_empty:
                raise
            self.write([open_texts([], ReadOptions())], output, 1)
            self._empty.add(output)
        return notes

    def _reject(self, source: str, line: int, reason: str) -> None:
        assert self.bad_rows is not None
        self.bad_rows[source].append((line, sys.intern(reason)))

    def _count(self, words: int) -> None:
        if self._is_stopped:  # Another file has failed, or the user has pressed Ctrl-C.
            raise CancelledError
        with self._counting:
            self.words += words
            self.progress(SCORING, self.words, None)

    def write_folder(self, shards: list[Shard], ledger: Ledger) -> None:
        """Give each input its output, unless the `ledger` shows that to be finished."""
        notes, settings, due = self.options.notes, self._fingerprint(), dict[Shard, Entry]()
        bad_rows = {} if self.bad_rows is None else self.bad_rows
        with self.options.workers as workers:
            entries = workers.map(lambda shard: ledger.entry_for(shard.source, settings), shards)
            for shard, entry in zip(shards, entries, strict=True):
                finished = ledger.finished(shard.output, entry, self.bad_rows is not None)
                if not finished:
                    due[shard] = entry
                # The entry and the job share this list, so the ledger gets any new bad rows too.
                bad_rows[str(shard.source)] = (finished or entry).rejects

        def write(shard: Shard, threads: int) -> Notes:
            ledger.claim(shard.output, due[shard])
            own = self.write([shard.source], shard.output, threads)
            if shard.output not in self._empty:
                ledger.finish(shard.output, due[shard])
            return own

        for own in self._side_by_side(write, list(due)):
            notes.absorb(own)
        filled = [shard.output for shard in shards if shard.output not in self._empty]
        for shard in (shard for shard in due if shard.output in self._empty):
            _copy_columns(shard.output, filled)
            ledger.finish(shard.output, due[shard])
        if skipped := len(shards) - len(due):
            notes.add(
                f"Skipped {skipped:,} of {len(shards):,} inputs, which are finished and unchanged. "
                f"To score one again, delete its output in {ledger.folder}."
            )
        if others := sorted(ledger.outputs() - {shard.output for shard in shards}):
            notes.add(f"{ledger.folder} also holds outputs of other runs, such as {others[0]}.")

    def _side_by_side(self, write: Callable[..., Notes], shards: list[Shard]) -> Iterator[Notes]:
        """Each thread takes whole files, so that not even their cutting and writing has to queue.

        A file so large that it would still be running after all the rest gets every thread.
        """
        # A language model for surprisal has threads of its own.
        threads = 1 if self.request.context else self.options.workers.threads
        sizes = {shard: shard.source.stat().st_size for shard in shards}
        large = sum(sizes.values()) / (2 * threads)
        for is_large, neighbours in groupby(shards, lambda shard: sizes[shard] > large):
            files = list(neighbours)
            with Workers(1 if is_large else min(threads, len(files))) as workers:
                threads_a_file = threads // workers.threads
                try:
                    yield from workers.map(
                        partial(write, threads=threads_a_file), files, _FILES_AHEAD
                    )
                except BaseException:
                    self._is_stopped = True
                    raise

    def _fingerprint(self) -> str:
        """A checksum of all that decides the output for an input."""
        from importlib import metadata

        chosen, options = self.pipeline.settings, replace(self.options, notes=Notes())
        model = self.pipeline.bundle.manifest, chosen.measures, chosen.language
        language_model = self.request.context and identity(chosen.language_model)
        settings = metadata.version("cogsig"), model, language_model, self.request, options
        return hashlib.sha256(ascii(settings).encode()).hexdigest()


def _copy_columns(empty: Path, others: list[Path]) -> None:
    """Give an empty output the columns of the others, so that the folder reads as one table."""
    if like := next((path for path in others if path.suffix == empty.suffix != ".jsonl"), None):
        first = next(open_table(like, ["word", "text_id", "sentence_id"], "utf-8").chunks())
        with table_writer(empty) as writer:
            writer.write(writer.encode(first.batch[:0]))


@contextmanager
def _listing_rejects(
    target: str | Path | None, notes: Notes
) -> Iterator[defaultdict[str, Rejects] | None]:
    """Where to put each input's bad rows. Without a `target`, such a row's error names the option.

    Any step finds them, on any thread, so they are written only at the end, in order.
    """
    if target is None:
        try:
            yield None
        except BadRow as error:
            raise BadRow(f"{error}\nTo list such rows and go on, give --rejects FILE.") from None
        return
    with table_writer(target, otherwise=".tsv") as writer:
        yield (bad_rows := defaultdict[str, Rejects](list))
        for source, rejects in bad_rows.items():
            notes.omit("bad row", f"that you can find in {target}", source, len(rejects))
        rows = [(source, *one) for source, rejects in bad_rows.items() for one in sorted(rejects)]
        for first in range(0, max(len(rows), 1), CHUNK_ROWS):
            part = rows[first : first + CHUNK_ROWS]
            files, lines, reasons = zip(*part, strict=True) if part else ((), (), ())
            columns = [from_list(files), to_arrow(np.array(lines, np.int64)), from_list(reasons)]
            writer.write(writer.encode(pa.RecordBatch.from_arrays(columns, REJECT_COLUMNS)))
