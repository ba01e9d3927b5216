"""One model and one set of options, applied to files in flat memory."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cogsig_infer.arrays import from_list, to_arrow
from cogsig_infer.errors import CogsigError, EmptyInput
from cogsig_infer.features.exports import identity
from cogsig_infer.inputs.batches import WordBatch
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.sources import Input, open_source, open_texts
from cogsig_infer.notes import Notes, OnReject
from cogsig_infer.prediction.extras import SURPRISAL, Extras
from cogsig_infer.prediction.pipeline import Pipeline
from cogsig_infer.prediction.predictor import Predictor
from cogsig_infer.prediction.summaries import Level, Summaries
from cogsig_infer.progress import Progress, silent
from cogsig_infer.tables import table_writer
from cogsig_infer.tables.columns import rename_collisions
from cogsig_infer.tables.workbook import check_sheet_rows
from cogsig_infer.tables.writing import Writer, output_format
from cogsig_kernels.jit import Floats

SOURCE = "source"
Part = TypeVar("Part", WordBatch, Summaries)
Paths = Sequence[str | Path]


@dataclass(frozen=True)
class Job:
    predictor: Predictor
    level: Level
    extras: Extras
    options: ReadOptions

    def rejecting(self, on_reject: OnReject | None) -> "Job":
        notes = replace(self.options.notes, on_reject=on_reject)
        return replace(self, options=replace(self.options, notes=notes))

    def fingerprint(self) -> str:
        """A checksum of all that decides the output for an input."""
        from importlib import metadata

        chosen, options = self.predictor.pipeline.settings, replace(self.options, notes=Notes())
        model = self.predictor.bundle.manifest, self.predictor.measures, chosen.language
        added = [*self.extras, SURPRISAL in self.extras and identity(chosen.language_model)]
        settings = metadata.version("cogsig"), model, self.level, added, options
        return hashlib.sha256(ascii(settings).encode()).hexdigest()

    def write(
        self,
        paths: Paths,
        output: str | Path | Writer | None,
        progress: Progress = silent,
        words_before: int = 0,
    ) -> int:
        """Returns the words scored. Without `paths`, the output has the columns for text."""
        pipeline, extras = self.predictor.pipeline, self.extras
        if self.level == "word":
            read = partial(pipeline.word_batches, progress=progress)
            rows = _of_files(paths, self.options, read)
            encoded_for = partial(_encoded_words, pipeline, extras, rows)
            predicted = len(pipeline.settings.measures)
        else:
            summaries = partial(
                pipeline.summaries, level=self.level, extras=extras, progress=progress
            )
            encoded_for = partial(_encoded_summaries, _of_files(paths, self.options, summaries))
            outputs = pipeline.outputs
            predicted = len(outputs.summed) if self.level == "region" else outputs.rate_columns
        if isinstance(output, Writer):
            return _write(encoded_for(output), output, progress, words_before)
        with table_writer(output, predicted, len(extras)) as writer:
            encoded = encoded_for(writer)
            if output_format(output) == ".xlsx":
                encoded = _within_a_sheet(encoded)
            return _write(encoded, writer, progress, words_before)


def _within_a_sheet(batches: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """Filling a sheet takes a minute, so first see that all the rows fit."""
    held, rows = [], 0
    for words, batch in batches:
        check_sheet_rows(rows := rows + batch.num_rows)
        held.append((words, batch))
    return iter(held)


def _encoded_words(
    pipeline: Pipeline, extras: Extras, rows: Iterator[WordBatch], writer: Writer
) -> Iterator[tuple[int, Any]]:
    def encode(rows: WordBatch, values: Floats) -> tuple[int, Any]:
        return len(values), writer.encode(pipeline.rows(extras, rows, values))

    return pipeline.map_scored(encode, rows)


def _encoded_summaries(parts: Iterator[Summaries], writer: Writer) -> Iterator[tuple[int, Any]]:
    return ((part.words, writer.encode(part.batch)) for part in parts)


def _write(
    batches: Iterator[tuple[int, Any]], writer: Writer, progress: Progress, before: int
) -> int:
    words = 0
    for count, encoded in batches:
        writer.write(encoded)
        words += count
        progress("Scoring words", before + words, None)
    return words


def _of_files(
    paths: Paths, options: ReadOptions, read: Callable[[Input], Iterator[Part]]
) -> Iterator[Part]:
    """The rows of each file in turn. Several files get a first column that names them."""
    if len(paths) == 1:
        yield from read(open_source(paths[0], options))
        return
    first, schema, empty = None, None, None
    for path in paths:
        try:
            opened = open_source(path, options)
        except EmptyInput:
            options.notes.omit("file", "without rows", str(path))
            continue
        for part in read(opened):
            rows = replace(part, batch=_with_source(part.batch, str(path)))
            if not rows.batch.num_rows:  # Without rows, its columns' types are unknown.
                empty = empty or rows
                continue
            first, schema = first or path, schema or rows.batch.schema
            if rows.batch.schema != schema:
                raise CogsigError(
                    f"{path} has other columns, or columns of other types, than {first}. "
                    "Give each an output of its own with -o DIR/"
                )
            yield rows
    if schema is None:
        yield from [empty] if empty else read(open_texts([], ReadOptions()))


def _with_source(batch: Any, source: str) -> Any:
    names = from_list([source]).take(to_arrow(np.zeros(batch.num_rows, np.int32)))
    batch = batch.rename_columns(rename_collisions(batch.schema.names, [SOURCE]))
    return batch.add_column(0, SOURCE, names)
