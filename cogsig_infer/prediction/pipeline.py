"""The way of every prediction, from its sources to its rows of output. Start at `Pipeline.run`."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Column, to_arrow
from cogsig_infer.bundle import Bundle
from cogsig_infer.devices import Device, thread_count
from cogsig_infer.features.prose import ProseCount, ProseRule
from cogsig_infer.inputs.batches import Batch, Request, as_one_table, with_columns
from cogsig_infer.inputs.grouping import input_batches
from cogsig_infer.inputs.numbering import numbered_words
from cogsig_infer.inputs.options import ReadOptions, TableOptions
from cogsig_infer.inputs.sources import Input, open_source
from cogsig_infer.parallel import Result, Workers, ordered_map
from cogsig_infer.prediction.extras import EXTRAS
from cogsig_infer.prediction.languages import LanguageWatch
from cogsig_infer.prediction.scorers import Scorer, open_scorer
from cogsig_infer.prediction.summaries import Outputs, Sums, add_up, whole_groups
from cogsig_infer.prediction.surprisal import Surprisal
from cogsig_infer.progress import Progress, silent
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats

SCORING = "Scoring words"


@dataclass(frozen=True)
class PredictorSettings:
    model: str | Path
    language: str | None
    measures: tuple[str, ...]
    device: Device
    threads: int | None
    language_model: str


class Pipeline:
    def __init__(self, bundle: Bundle, settings: PredictorSettings) -> None:
        self.bundle, self.settings = bundle, settings
        self.prose = ProseRule(bundle)
        units = {name: bundle.manifest.measures[name] for name in settings.measures}
        self.outputs = Outputs(units, medians=bundle.manifest.loss == "mae")
        self._surprisal = Surprisal(settings.language_model, settings.device, settings.threads)
        self._scorers: dict[int, Scorer] = {}

    def run(
        self,
        sources: Sequence[str | Path | Input],
        options: ReadOptions,
        request: Request,
        encode: Callable[[pa.RecordBatch], Result],
        progress: Progress = silent,
    ) -> Generator[tuple[int, Result]]:
        """The output, a batch at a time: its number of words, and its rows as `encode` gives them.

        Each step is a lazy stream, which hands its work to the same workers and gives the results
        in order. The calling thread is left to cut the input into blocks, and to pass the
        finished ones on to be written.
        """

        def of_words(batch: Batch) -> tuple[int, Result]:
            return len(batch.words), encode(self._word_rows(batch, request))

        def of_groups(sums: Sums) -> tuple[int, Result]:
            return sums.words, encode(self.outputs.rows(sums, request.level))

        with options.workers as workers:
            # Cut into blocks, parse, and split into words. The readers of files get the workers
            # through `options`.
            batches = self.batches(sources, options, request, progress)
            # Score, format and compress.
            if request.level == "word":
                yield from workers.map(of_words, batches)
            else:  # A long text is spread over many batches, so its sums must be gathered first.
                sums = workers.map(lambda batch: self._sums(batch, request), batches)
                yield from workers.map(of_groups, whole_groups(sums))

    def batches(
        self,
        sources: Sequence[str | Path | Input],
        options: ReadOptions,
        request: Request,
        progress: Progress = silent,
    ) -> Iterator[Batch]:
        """Those of all the sources in turn, as one table."""
        inputs = [self._read(source, options, request, progress) for source in sources]
        if len(inputs) == 1:
            return inputs[0]
        return as_one_table(zip(map(str, sources), inputs, strict=True), options.notes)

    def _read(
        self, source: str | Path | Input, options: ReadOptions, request: Request, progress: Progress
    ) -> Iterator[Batch]:
        """One source's batches, with any surprisal. Its notes are complete after the last."""
        opened, notes, watch = open_source(source, options), options.notes, self.watch()
        notes.add(*self.outputs.notes(request.level))
        only = self._surprisal.known_language(progress) if request.context else None
        detector = replace(watch.detector, only=only)
        batches = (
            numbered_words(opened, detector)
            if request.numbered
            else input_batches(opened, detector, request)
        )
        if request.context:
            fact = f"surprisal from {self.settings.language_model}, given the {request.context}"
            notes.understand(opened.source, fact)
            batches = self._surprisal.added_to(batches, opened.source, notes, progress)
        for batch in batches:
            watch.add(batch.words)
            yield from [batch] if request.whole_texts else batch.pieces(self.scorer().batch_words)
        watch.report(opened.source, notes)

    def _values(self, batch: Batch, request: Request) -> tuple[Floats, dict[str, Column]]:
        """Tokens × measures, and the columns that are to be added."""
        if batch.order is None:
            values = self.scorer().score(batch.words)
        else:  # A table that had to be sorted is one long batch, which needs threads of its own.
            values = self.score(batch.words)
        values = batch.shares.of(values, self.settings.measures) if batch.shares else values
        return values, {name: EXTRAS[name].column(batch) for name in request.add}

    def _word_rows(self, batch: Batch, request: Request) -> pa.RecordBatch:
        values, extras = self._values(batch, request)
        measures = dict(zip(self.settings.measures, map(to_arrow, values.T), strict=True))
        rows = with_columns(batch.labels, measures | extras)
        return rows if batch.order is None else rows.take(to_arrow(np.argsort(batch.order)))

    def _sums(self, batch: Batch, request: Request) -> Sums:
        prose = None if request.level == "region" else self.prose.flags(batch.words)
        return add_up(batch, *self._values(batch, request), prose)

    def score(self, words: Words, progress: Progress = silent) -> Floats:
        """Words × measures. Words whose language has not been detected are one document."""
        if words.languages is None:
            words = self.detector().of_words(words)
        scorer, parts = self.scorer(), list[Floats]()
        if len(words) <= scorer.batch_words:
            return scorer.score(words)
        batches = (words.between(*cut) for cut in words.cuts(scorer.batch_words))
        for values in ordered_map(scorer.score, batches, scorer.workers):
            parts.append(values)
            progress(SCORING, sum(map(len, parts)), len(words))
        return np.concatenate(parts)

    def options(self, keep: Sequence[str] = (), **reading: Unpack[TableOptions]) -> ReadOptions:
        """For one call."""
        workers, language = Workers(self.scorer().workers), self.settings.language
        return replace(ReadOptions.of(**reading), keep=keep, language=language, workers=workers)

    def scorer(self) -> Scorer:
        # A session's threads do not survive `fork`. The parent's is kept, as closing it would hang.
        if (process := os.getpid()) not in self._scorers:
            chosen = self.settings
            scorer = open_scorer(self.bundle, chosen.device, thread_count(chosen.threads))
            self._scorers[process] = scorer.narrowed(self.bundle.manifest, chosen.measures)
        return self._scorers[process]

    def detector(self) -> LanguageDetector:
        """For one input."""
        return LanguageDetector(self.settings.language, self.bundle.manifest.language)

    def watch(self) -> LanguageWatch:
        """For one input."""
        return LanguageWatch(self.detector(), ProseCount(self.prose))
