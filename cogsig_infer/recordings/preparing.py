"""`prepare`: from files of recordings to a word table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.atomic import refuse_overwriting
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.kinds import Kind
from cogsig_infer.inputs.options import ReadOptions, RecordingOptions
from cogsig_infer.inputs.roles import CONDITION, READER_COUNT, Roles, measure_named
from cogsig_infer.inputs.selecting import NoRowsLeft
from cogsig_infer.inputs.sources import Input, Sources, listed_sources, open_source
from cogsig_infer.measures import ERPS, MEASURES, WINDOWS
from cogsig_infer.parallel import ordered_map
from cogsig_infer.progress import Progress, silent
from cogsig_infer.recordings.checks import check_file, check_left_out, check_together
from cogsig_infer.recordings.deriving import sort_out_first_passes
from cogsig_infer.recordings.formats.fixation_reports import read_fixation_report
from cogsig_infer.recordings.formats.reports import (
    NO_LIMITS,
    OTHER_TOOLS,
    PrepareOptions,
    checked_window,
)
from cogsig_infer.recordings.formats.stimuli import Stimuli
from cogsig_infer.recordings.formats.word_reports import read_word_report
from cogsig_infer.recordings.formats.zuco import read_zuco
from cogsig_infer.recordings.gathering import gather
from cogsig_infer.recordings.grid import ReaderGrid
from cogsig_infer.recordings.prepared import Prepared, tabulate
from cogsig_infer.recordings.trials import Trials
from cogsig_infer.tables import Source, find_column, output_format, table_writer
from cogsig_infer.tables.opening import NoHeader, unpacked
from cogsig_infer.tables.table import in_chunks, in_memory

_IDS = ("reader", "text_id", "sentence_id", "word_id", "word", READER_COUNT)
_WRITING_THREADS = 2
"""Formatting single readers' rows takes about as long as all the rest of the work."""


def prepare(
    recordings: Sources,
    output: str | Path | None = None,
    *,
    per_reader: bool = False,
    level: Literal["word", "region"] | None = None,
    fixated_only: bool = False,
    min_fixation: float | None = None,
    max_fixation: float | None = None,
    window: str | None = None,
    keep: Sequence[str] = (),
    progress: Progress = silent,
    **reading: Unpack[RecordingOptions],
) -> Prepared:
    """Turn per-reader recordings into a word table. Conditions are never pooled.

    A table without words gives a row for each item, condition and region.

    Args:
        recordings: Files, DataFrames or the name of a known corpus.
        output: Where to write the table, if anywhere.
        per_reader: Give a row for each reader and word, instead of means.
        level: What fixations are measured on; by default regions, if `words` has that column.
        fixated_only: Leave skips out of means, instead of counting them as 0.
        min_fixation: Drop fixations shorter than this many milliseconds.
        max_fixation: Drop fixations longer than this many milliseconds.
        window: The fixations to take recorded EEG from: `FFD`, `GD`, `GPT` or `TRT`.
        keep: More columns to carry over. Numbers are averaged.
        progress: Called with the stage, the steps done and their total.
        **reading: How to read the files, such as `layout`, `columns`, `where` and `words`.
    """
    sources, read = listed_sources(recordings), replace(ReadOptions.of(**reading), keep=keep)
    if output is not None:
        output_format(output)
        refuse_overwriting(output, [*sources, read.words, reading.get("layout")])
    limits = min_fixation or 0.0, np.inf if max_fixation is None else max_fixation
    grid = gathered(sources, read, PrepareOptions(checked_window(window), limits, level), progress)
    prepared = tabulate(grid, per_reader, fixated_only, read.notes)
    if output is not None:
        with table_writer(output) as writer:
            chunks = in_chunks("", prepared.batch, np.arange(prepared.batch.num_rows))
            batches = (chunk.batch for chunk in chunks)
            for encoded in ordered_map(writer.encode, batches, _WRITING_THREADS):
                writer.write(encoded)
    return prepared


def open_pooled(
    sources: Sources, options: ReadOptions, wanted: Sequence[str] = (), window: str | None = None
) -> tuple[Input, Prepared | None]:
    """A word table as it is, or recordings as one once pooled, with any `wanted` columns."""
    first, *others = listed_sources(sources)
    first = open_source(first, options)
    if not others and not first.holds_recordings:
        return first, None
    own = [name for name in wanted if not (measure_named(name) or find_column(_IDS, name))]
    keep = [name for name in own if first.kind != Kind.MATLAB and first.table.find(name)]
    options = replace(options, keep=keep)
    first = replace(first, options=replace(first.options, keep=keep))
    grid = gathered([first, *others], options, PrepareOptions(checked_window(window)))
    prepared = tabulate(grid, per_reader=False, fixated_only=False, notes=options.notes)
    if not first.holds_recordings and pc.max(prepared.batch[READER_COUNT]).as_py() == 1:
        raise CogsigError("These files share no text and name no reader. Give one table.")
    # Any column that was kept may be named like an id.
    by, kept = tuple(grid.groups.keys() - {CONDITION}), tuple({*keep} - {CONDITION, "region"})
    roles = Roles(in_memory(first.source, prepared.batch), ignored=kept, by=by)
    # Its values have been checked, and notes on how it was read would only repeat the others.
    checked = ReadOptions(as_recorded=True)
    return Input(Kind.WORD_TABLE, first.source, roles, checked, checked, first.corpus), prepared


def gathered(
    sources: "Sequence[Source | Input]",
    reading: ReadOptions,
    options: PrepareOptions,
    progress: Progress = silent,
) -> ReaderGrid:
    own = [name for name in MEASURES if name not in (*ERPS, "skip")]
    if taken := find_column([*_IDS, *own], *reading.keep, *reading.by):
        raise CogsigError(f"The table has its own {taken}. Rename your column.")
    stimuli = None if reading.words is None else Stimuli(reading.words, reading)
    notes, earlier = reading.notes, len(reading.notes.left_out)
    files, emptied = list[Trials](), None
    for source, reader in zip(sources, _file_readers(sources), strict=True):
        progress("Reading", len(files), len(sources))
        try:
            file = _read(open_report(source, reading), reader, stimuli, options)
        except NoRowsLeft as error:  # A filter may well leave out one reader's file.
            emptied = error
            continue
        if reading.readers_by_file and "reader" in file.columns:
            file = replace(file, readers=[f"{reader}/{own}" for own in file.readers])
        files.append(file)
    if emptied and not files:
        raise emptied
    if stimuli and not stimuli.used:
        notes.add("The file of words was not used: only fixations need one.")
    del stimuli
    if len(windows := sorted({file.window for file in files if file.window})) > 1:
        raise CogsigError(f"These files hold EEG for {' and '.join(windows)}. Choose a --window.")
    sort_out_first_passes(files, notes)
    for file in files:
        check_file(file, notes)
    grid = gather(files, reading.max_left_out, notes)
    kept = [
        file.text_id(trial)
        for file, rows in grid.files
        for trial in np.flatnonzero(rows[file.offsets[:-1]] >= 0).tolist()
    ]
    check_left_out(notes.left_out[earlier:], kept, reading.max_left_out)
    check_together(grid, notes)
    return grid


def open_report(source: "Source | Input", reading: ReadOptions) -> Input:
    """Open a source that has to be a table, or a MATLAB file."""
    # A DataFrame's index is not read, but a condition that was moved there must not be pooled.
    if hasattr(source, "reset_index"):
        frame: Any = source
        source = frame.reset_index([n for n in frame.index.names if n and n not in frame])
    try:
        opened = open_source(source, reading)
        if opened.kind == Kind.MATLAB or (opened.kind != Kind.TEXT and _has_columns(opened.roles)):
            return opened
    except NoHeader:
        pass
    raise CogsigError(
        f"{source} is not a table with a header and a row for each word, region or fixation.\n"
        f"To make one of a tracker's or an experiment's own files, see {OTHER_TOOLS}."
    )


def _has_columns(roles: Roles) -> bool:
    """Lines that are no table can pass for one, of a single column that has no role."""
    return len(roles.table.names) > 1 or bool(roles.by_column())


def _read(opened: Input, reader: str, stimuli: Stimuli | None, options: PrepareOptions) -> Trials:
    notes = opened.options.notes
    if opened.kind == Kind.MATLAB:
        _refuse_fixations_options(opened.source, options)
        if opened.options.keep:
            raise CogsigError(f"{opened.source} is a MATLAB file, and has no columns to keep.")
        trials = read_zuco(Path(opened.source), reader, options.window or WINDOWS[0], notes)
        notes.understand(opened.source, trials.kind)
        return trials
    if opened.corpus and not opened.holds_recordings:
        raise CogsigError(f"{opened.source} holds no single readers' values.")
    opened = replace(opened, content=replace(opened.roles, single_readers=True, may_repeat=False))
    if opened.corpus and opened.roles.duration:
        from cogsig_infer.inputs.fixation_corpora import fixations_and_words  # It loads pandas.

        stimuli = Stimuli(fixations_and_words(opened.source)[1], opened.options)
    if opened.roles.duration:
        return read_fixation_report(opened, reader, stimuli, options)
    _refuse_fixations_options(opened.source, options)
    return read_word_report(opened, reader, options)


def _refuse_fixations_options(source: str, options: PrepareOptions) -> None:
    if options.level == "region":
        raise CogsigError(
            f"{source} has measures by area, and first-pass times do not add up over areas. "
            "Give a fixation report, or leave out --level to take the areas as they are."
        )
    if options.limits != NO_LIMITS:
        raise CogsigError(
            f"{source} has measures by word, from which single fixations cannot be dropped. "
            "Give a fixation report, or leave out the limits."
        )


def _file_readers(sources: "Sequence[Source | Input]") -> list[str]:
    """A name for the reader of each file, in case it has no column for that."""
    names = (s.source if isinstance(s, Input) else s for s in sources)
    paths = [Path(s if isinstance(s, str | Path) else str(n)) for n, s in enumerate(names, 1)]
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1 and path.exists():
            raise CogsigError(f"{path.name} is given twice. Give each file once.")
    stems = [unpacked(path).stem for path in paths]
    counts = Counter(stems)
    return [
        str(path) if counts[stem] > 1 else stem for path, stem in zip(paths, stems, strict=True)
    ]
