"""What lies behind `Predictor`: an opened input goes in, and batches of output come out."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cogsig_infer.arrays import to_arrow
from cogsig_infer.bundle import Bundle
from cogsig_infer.devices import Device, thread_count
from cogsig_infer.features.prose import ProseCount, ProseRule
from cogsig_infer.inputs.batches import WordBatch, with_columns, word_batches
from cogsig_infer.inputs.passages import Passages, input_passages
from cogsig_infer.inputs.regions import Regions, input_regions
from cogsig_infer.inputs.sources import Input
from cogsig_infer.parallel import ordered_map
from cogsig_infer.prediction.extras import Extras, labelled_with
from cogsig_infer.prediction.languages import LanguageWatch
from cogsig_infer.prediction.regions import region_sums
from cogsig_infer.prediction.scorers import Scorer, open_scorer
from cogsig_infer.prediction.summaries import Level, Outputs, Summaries, summarise
from cogsig_infer.prediction.surprisal import Surprisal
from cogsig_infer.progress import Progress, silent
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats

Result = TypeVar("Result")
Batch = TypeVar("Batch", WordBatch, Passages)
Read = TypeVar("Read", WordBatch, Passages, Regions)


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
        self._scorers: dict[int, Scorer] = {}

    @cached_property
    def _surprisal(self) -> Surprisal:
        return Surprisal(self.settings.language_model, self.settings.device, self.settings.threads)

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

    def score(self, words: Words) -> Floats:
        """Words whose language has not been detected are one document."""
        if words.languages is None:
            words = self.detector().of_words(words)
        scorer = self.scorer()
        if len(words) <= scorer.batch_words:
            return scorer.score(words)
        batches = (words.between(*cut) for cut in words.cuts(scorer.batch_words))
        return np.concatenate(list(ordered_map(scorer.score, batches, scorer.workers)))

    def map_scored(
        self, finish: Callable[[Batch, Floats], Result], batches: Iterable[Batch], cut: bool = True
    ) -> Iterator[Result]:
        """Score batches on all threads, and `finish` each on the thread that scored it."""
        scorer = self.scorer()
        if cut:
            batches = (piece for rows in batches for piece in rows.cut(scorer.batch_words))
        return ordered_map(lambda r: finish(r, scorer.score(r.words)), batches, scorer.workers)

    def word_batches(
        self, opened: Input, progress: Progress = silent, bare: bool = False
    ) -> Iterator[WordBatch]:
        batches = self._watched(opened, partial(word_batches, opened, bare=bare))
        return self._surprisal.added_to(batches, opened, progress)

    def rows(self, extras: Extras, batch: WordBatch, values: Floats) -> Any:
        """The output for a batch: its own columns, the measures and the extras."""
        names = list(self.settings.measures)
        values = batch.shares.of(values, names) if batch.shares else values
        measures = dict(zip(names, map(to_arrow, values.T), strict=True))
        added = {name: extra.column(batch) for name, extra in extras.items()}
        rows = with_columns(batch.batch, measures | added)
        return rows if batch.order is None else rows.take(to_arrow(np.argsort(batch.order)))

    def word_rows(self, opened: Input, extras: Extras, bare: bool = False) -> Iterator[Any]:
        """Record batches with a row for each word; if `bare`, without a word table's columns."""
        return self.map_scored(partial(self.rows, extras), self.word_batches(opened, bare=bare))

    def whole_texts(self, opened: Input, extras: Extras) -> Iterator[Any]:
        """As `word_rows`, but no text is cut between two batches, and there are no notes."""
        return self._uncut(word_batches(opened, self.detector()), opened, extras)

    def summaries(
        self,
        opened: Input,
        level: Level,
        extras: Extras,
        whole: bool = False,
        progress: Progress = silent,
    ) -> Iterator[Summaries]:
        assert level != "word"
        if level == "region":
            opened.options.notes.add(*self.outputs.region_notes)
            regions = self._watched(opened, partial(input_regions, opened))
            score = partial(self._uncut, opened=opened, extras=extras, progress=progress)
            yield from region_sums(regions, score, self.outputs, extras)
            return
        opened.options.notes.add(*self.outputs.time_notes)
        passages = self._watched(opened, partial(input_passages, opened, level))
        labelled = (labelled_with(extras, part) for part in passages)
        for part in summarise(self.map_scored, self.prose, self.outputs, labelled, level, whole):
            names = [name for name in part.batch.schema.names if name not in extras]
            yield replace(part, batch=part.batch.select([*names, *extras])) if extras else part

    def _uncut(
        self,
        batches: Iterable[WordBatch],
        opened: Input,
        extras: Extras,
        progress: Progress = silent,
    ) -> Iterator[Any]:
        ready = self._surprisal.added_to(batches, opened, progress)
        return self.map_scored(partial(self.rows, extras), ready, cut=False)

    def _watched(
        self, opened: Input, read: Callable[[LanguageDetector], Iterable[Read]]
    ) -> Iterator[Read]:
        watch = self.watch()
        for batch in read(watch.detector):
            watch.prose.sample(batch.words)
            yield batch
        watch.report(opened.source, opened.options.notes)
