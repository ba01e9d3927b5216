"""`prepare`: from files of recordings to a word table."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cogsig_infer.atomic import refuse_overwriting
from cogsig_infer.corpora import CORPORA, corpus_file
from cogsig_infer.errors import CogsigError
from cogsig_infer.progress import Progress, silent
from cogsig_infer.recordings.checks import check_file
from cogsig_infer.recordings.exports import (
    READER_COUNT,
    AlreadyPooled,
    describe,
    export_names,
    holds_recordings,
)
from cogsig_infer.recordings.features import UNITS, WINDOWS
from cogsig_infer.recordings.fixation_reports import read_fixation_report
from cogsig_infer.recordings.matlab import is_matlab
from cogsig_infer.recordings.prepared import Prepared
from cogsig_infer.recordings.stimuli import Stimuli
from cogsig_infer.recordings.tabulating import tabulate
from cogsig_infer.recordings.trials import Findings
from cogsig_infer.recordings.word_reports import read_word_report
from cogsig_infer.recordings.zuco import read_zuco
from cogsig_infer.roles import Columns
from cogsig_infer.tables import Source, Table, find_column, open_table, output_format, table_writer
from cogsig_infer.tables.table import in_chunks
from cogsig_infer.units import CMCL, MILLISECONDS, declared_units, natural_factor

KNOWN_EXPORTS = ("meco-l2", "onestop")
_OWN_COLUMNS = ("reader", "text_id", "sentence_id", "word_id", "word", READER_COUNT, *UNITS)


def prepare(
    recordings: "Source | Sequence[Source]",
    output: str | Path | None = None,
    *,
    words: "Source | None" = None,
    per_reader: bool = False,
    fixated_only: bool = False,
    min_fixation: float | None = None,
    max_fixation: float | None = None,
    window: str | None = None,
    keep: Sequence[str] = (),
    columns: Columns | None = None,
    units: str | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Prepared:
    """Turn per-reader recordings into a word table, and write it to `output` if that is given.

    Reports of fixations need `words`, a file with every word of their texts; only there can
    fixations shorter than `min_fixation` or longer than `max_fixation` ms be dropped. `window`
    says during which fixations EEG is taken. `keep` names more columns to carry over.
    """
    sources = _files(listed_sources(recordings))
    if output is not None:
        output_format(output)
        refuse_overwriting(output, [*sources, words])
    to_ms, columns = _factor(units), columns or {}
    window = window and _window(window)
    limits = _limits(min_fixation, max_fixation)
    if taken := find_column(_OWN_COLUMNS, *keep):
        raise CogsigError(f"The table has its own {taken}. Rename the column that you keep.")
    stimuli = None if words is None else Stimuli(words, columns, encoding)
    findings, files, has_fixations = Findings(), [], False
    for done, (source, reader) in enumerate(zip(sources, _file_readers(sources), strict=True)):
        progress("Reading", done, len(sources))
        table = None if _is_matlab(source) else _open(source, columns, encoding)
        export = table and describe(table, columns, window, words is not None)
        if table and export and export.per_fixation:
            has_fixations = True
            file = read_fixation_report(
                table, export, reader, to_ms, keep, stimuli, limits, findings
            )
        elif limits:
            raise CogsigError(
                f"{table.source if table else source} has measures by word, from which single "
                "fixations cannot be dropped. Give a fixation report, or leave out the limits."
            )
        elif table and export:
            file = read_word_report(table, export, reader, to_ms, keep, findings)
        elif keep:
            raise CogsigError(f"{source} is a MATLAB file, and has no column {keep[0]} to keep.")
        else:
            file = read_zuco(Path(str(source)), reader, window or WINDOWS[0], findings)
        check_file(file, findings)
        files.append(file)
    if stimuli and not has_fixations:
        findings.cautions.append("The file of words was not used: only fixations need one.")
    prepared = tabulate(files, per_reader, fixated_only, findings)
    if output is not None:
        with table_writer(output) as writer:
            for chunk in in_chunks("", prepared.batch, np.arange(prepared.batch.num_rows)):
                writer.write(writer.encode(chunk.batch))
    return prepared


def is_export(source: Source, columns: Columns | None = None, encoding: str | None = None) -> bool:
    """Whether `source` holds single readers' values. Only its header is read.

    A pipe can be read only once, so open it first and pass the table.
    """
    if isinstance(source, str) and source in CORPORA:
        return source in KNOWN_EXPORTS
    if _is_matlab(source):
        return True
    if isinstance(source, str | Path) and not Path(source).is_file():
        return False
    try:
        return holds_recordings(_open(source, columns or {}, encoding), columns or {})
    except CogsigError:  # Whoever reads it next will say what is wrong.
        return False


def listed_sources(recordings: "Source | Sequence[Source]") -> list[Source]:
    if not isinstance(recordings, Sequence) or isinstance(recordings, str):
        return [recordings]
    if not recordings:
        raise CogsigError("Give at least one file.")
    return list(recordings)


def _files(sources: list[Source]) -> list[Source]:
    seen = set()
    for at, source in enumerate(sources):
        if isinstance(source, str) and source in CORPORA:
            if source not in KNOWN_EXPORTS:
                known = " and ".join(KNOWN_EXPORTS)
                raise AlreadyPooled(f"{source} holds no single readers' values; {known} do.")
            source = sources[at] = corpus_file(source)
        if isinstance(source, str | Path):
            if (path := Path(source).resolve()) in seen:
                raise CogsigError(f"{source} is given twice. Give each file once.")
            seen.add(path)
    return sources


def _file_readers(sources: Sequence[Source]) -> list[str]:
    """A name for the reader of each file, in case it has no column for that."""
    paths = [
        Path(s) if isinstance(s, str | Path) else Path(str(n)) for n, s in enumerate(sources, 1)
    ]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    counts = Counter(stems)
    return [
        str(path) if counts[stem] > 1 else stem for path, stem in zip(paths, stems, strict=True)
    ]


def _is_matlab(source: Source) -> bool:
    return isinstance(source, str | Path) and is_matlab(Path(source))


def _open(source: Source, columns: Columns, encoding: str | None) -> Table:
    return open_table(source, export_names(columns), encoding)


def _factor(units: str | None) -> float:
    if units == CMCL:
        raise AlreadyPooled("The cmcl scale is for means over readers. Use ms or samples:RATE.")
    return natural_factor("TRT", declared_units(["TRT"], units or MILLISECONDS)["TRT"]) or 1.0


def _window(window: str) -> str:
    if window.upper() not in WINDOWS:
        raise CogsigError(f"There is no window {window!r}. Windows: {', '.join(WINDOWS)}.")
    return window.upper()


def _limits(shortest: float | None, longest: float | None) -> tuple[float, float] | None:
    if shortest is None and longest is None:
        return None
    limits = shortest or 0.0, np.inf if longest is None else longest
    if not 0 <= limits[0] <= limits[1]:
        raise CogsigError(f"No fixation lasts from {limits[0]:g} to {limits[1]:g} ms.")
    return limits
