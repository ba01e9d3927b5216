"""Score signals with a trained bridge: labels, their probabilities, and attention.

A bridge standardises its signals as it did in training, and refuses a table on another scale.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from cogsig_infer.arrays import from_list, to_arrow
from cogsig_infer.atomic import refuse_overwriting
from cogsig_infer.bridge.signals import SignalTable, signal_batches
from cogsig_infer.bundle import open_bundle
from cogsig_infer.devices import Device, for_small_network, open_session, runs_on_cuda, thread_count
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.roles import Columns
from cogsig_infer.inputs.sources import Sources, listed_sources
from cogsig_infer.measures import UNKNOWN
from cogsig_infer.parallel import ordered_map
from cogsig_infer.progress import Progress, silent
from cogsig_infer.tables import table_writer
from cogsig_infer.tables.table import join_batches
from cogsig_infer.tables.writing import Writer
from cogsig_infer.words import offsets_of
from cogsig_kernels.jit import Doubles, Floats, Ints
from cogsig_kernels.standardise import column_moments, standardised_rows
from cogsig_kernels.viterbi import decode

_MAX_FACTOR = 1.8
"""How many times larger or smaller than in training a signal's values may typically be. It is below
2, since durations in 500 Hz samples are half of those in milliseconds."""
_MAX_SHIFT = 3
"""How far a signal's mean may lie from its training mean, in training standard deviations."""
_STANDARD_ERRORS = 5
"""A table is refused only if it passes a limit by this many standard errors, so that a few odd
sentences are not taken for another scale."""
_ENOUGH_WORDS = 2000
"""The scale of a larger table is judged from about this many of its words, evenly spaced."""

if TYPE_CHECKING:
    import pandas as pd

GRAPH = "bridge.onnx"
"""Standardised `signals` (words × sentences × signals, zero-padded) and `lengths` in; class
`scores` and `attention` out."""
TRANSITIONS = "transitions.npy"
"""A CRF's scores: a row for a sentence's start, one for each label, and one for its end."""
_CPU_BATCH_WORDS, _GPU_BATCH_WORDS = 2048, 262_144
"""On the CPU a batch should stay in the cache; on a GPU it should be large."""


@dataclass(frozen=True)
class Scaling:
    """For each signal, the mean and standard deviation of its values. NaN is a missing value."""

    mean: Doubles
    spread: Doubles

    @staticmethod
    def of(values: Floats, magnitudes: bool = False) -> "Scaling":
        """Measure words × signals.

        With `magnitudes`, measure the logarithms of their absolute values. Another unit multiplies
        the values, and so shows there as a shift of the mean.
        """
        return Scaling(*column_moments(np.ascontiguousarray(values), magnitudes)[1:])

    def apply(self, values: Floats, rows: Ints | None = None) -> Floats:
        """Standardised, and only those `rows` if they are given; row -1 is padding.

        A missing value becomes the mean, which is zero, and so does a constant signal.
        """
        rows = np.arange(len(values)) if rows is None else rows
        result = standardised_rows(np.ascontiguousarray(values), rows.ravel(), *self._terms)
        return result.reshape(*rows.shape, len(self.mean))

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        varies = self.spread > np.finfo(np.float32).tiny
        factors = np.divide(1, self.spread, where=varies, out=np.zeros_like(self.spread))
        return self.mean.astype(np.float32), factors.astype(np.float32)

    def as_json(self) -> dict[str, list[float]]:
        return {name: values.tolist() for name, values in asdict(self).items()}

    @staticmethod
    def from_json(fields: dict[str, Sequence[float]], signals: int) -> "Scaling":
        return Scaling(*np.array([fields["mean"], fields["spread"]], float).reshape(2, signals))


def scale_mismatches(
    values: Floats, sentences: int, levels: Scaling, sizes: Scaling
) -> dict[int, str]:
    """The signals whose `values` cannot be on the training scale, and how each differs.

    `levels` describes the training values, and `sizes` their magnitudes. The fewer the values,
    the more they may differ; a sentence counts as one, as its words resemble each other.
    """
    sample = np.ascontiguousarray(values[:: len(values) // _ENOUGH_WORDS + 1])

    def beyond(trained: Scaling, limit: Doubles | float) -> dict[int, float]:
        counts, means, _ = column_moments(sample, trained is sizes)
        excess = (abs(means - trained.mean) - limit) * np.sqrt(np.minimum(counts, sentences))
        (far,) = (excess > _STANDARD_ERRORS * trained.spread).nonzero()
        return {signal: means[signal] for signal in far.tolist() if levels.spread[signal]}

    return {
        signal: f"averages {mean:.3g} here, and {levels.mean[signal]:.3g}"
        for signal, mean in beyond(levels, _MAX_SHIFT * levels.spread).items()
    } | {
        signal: f"is typically {np.exp(size):.3g} here, and was {np.exp(sizes.mean[signal]):.3g}"
        for signal, size in beyond(sizes, math.log(_MAX_FACTOR)).items()
    }


@dataclass(frozen=True)
class BridgeScores:
    labels: Ints
    """For each sentence, or each word, a place in `Bridge.classes`."""
    probabilities: Floats
    attention: Floats
    """Sentences × signals."""


class Bridge:
    """A bridge that `cogsig train --recipe bridge` wrote. Threads may share one.

    Args:
        model: The bundle's folder.
        device: `auto`, `cpu` or `cuda`.
        threads: How many to use; by default one a core.
    """

    def __init__(self, model: str | Path, device: Device = "auto", threads: int | None = None):
        bundle = open_bundle(model, "bridge")
        self._arguments = (bundle.folder, device, threads)
        self._threads = thread_count(threads)
        self._units = bundle.manifest.measures
        self.signals = list(self._units)
        """The columns that it reads."""
        try:
            settings = bundle.manifest.settings
            self.task = str(settings["task"])
            self.classes = [str(name) for name in settings["classes"]]
            self.per_word = bool(settings["per_word"])
            self._window = settings["eeg_window"]
            self._levels = Scaling.from_json(settings["scaling"], len(self.signals))
            self._sizes = Scaling.from_json(settings["magnitudes"], len(self.signals))
        except (KeyError, TypeError, ValueError) as error:
            raise bundle.damaged("its settings are not a bridge's") from error
        # One thread a call: the batches are small, and are spread over the cores whole.
        self._session = open_session(bundle.read(GRAPH), for_small_network(device), threads=1)
        self._batch_words = _GPU_BATCH_WORDS if runs_on_cuda(self._session) else _CPU_BATCH_WORDS
        sizes = [output.shape[-1] for output in self._session.get_outputs()]
        if sizes != [len(self.classes), len(self.signals)]:
            raise bundle.damaged("its graph does not fit its classes and signals")
        if self.per_word:
            self._transitions = bundle.array(TRANSITIONS).astype(np.float32)
            if self._transitions.shape != (len(self.classes) + 2, len(self.classes)):
                raise bundle.damaged(f"{TRANSITIONS} does not fit its classes")

    def __reduce__(self) -> tuple[type["Bridge"], tuple[Path, Device, int | None]]:
        return Bridge, self._arguments

    def predict(
        self,
        signals: Sources,
        columns: Columns | None = None,
        encoding: str | None = None,
        units: str | None = None,
        **reading: Any,
    ) -> "pd.DataFrame":
        """Score a table of signals.

        Args:
            signals: A word table, a known corpus or recordings, as files or a DataFrame.
            columns: Your column for each role, such as `{"word": "token"}`.
            encoding: A file's encoding, if it is not recognised.
            units: The gaze measures' units: `ms`, `samples:RATE` or `cmcl`.
            **reading: How to read the files, such as `layout`, `columns`, `where` and `words`.

        Returns:
            A row for each sentence (each word, for a sequence task): its ids, `label`,
            `p_<class>` and `attention_<signal>`. Notes on the input are in `attrs["notes"]`.
        """
        options = ReadOptions.of(columns=columns, encoding=encoding, units=units, **reading)
        frame: pd.DataFrame = join_batches(list(self._batches(signals, options))).to_pandas()
        frame.attrs["notes"] = options.notes.lines
        return frame

    def write(
        self,
        signals: Sources,
        output: str | Path | Writer | None = None,
        columns: Columns | None = None,
        encoding: str | None = None,
        progress: Progress = silent,
        units: str | None = None,
        **reading: Any,
    ) -> Sequence[str]:
        """Stream `predict`'s table, and return its notes.

        Args:
            signals: As for `predict`.
            output: A file, whose name sets the format; by default CSV on standard output.
            columns: As for `predict`.
            encoding: As for `predict`.
            progress: Called with the stage, the steps done and their total.
            units: As for `predict`.
            **reading: As for `predict`.
        """
        with ExitStack() as stack:
            if not isinstance(output, Writer):
                if output is not None:
                    refuse_overwriting(output, listed_sources(signals))
                numbers = len(self.classes) + len(self.signals)
                output = stack.enter_context(table_writer(output, numbers))
            options = ReadOptions.of(columns=columns, encoding=encoding, units=units, **reading)
            rows = 0
            for batch in self._batches(signals, options):
                output.write(output.encode(batch))
                progress("Scoring signals", rows := rows + batch.num_rows, None)
        return options.notes.lines

    def score(self, values: ArrayLike, lengths: ArrayLike) -> BridgeScores:
        """Score arrays.

        Args:
            values: Words × `self.signals`, sentence after sentence, in the training units.
            lengths: The number of words in each sentence.
        """
        values, lengths = np.asarray(values, np.float32), np.asarray(lengths, np.int64).ravel()
        if values.shape != (lengths.sum(), len(self.signals)) or (lengths < 1).any():
            raise CogsigError(
                f"Expected {lengths.sum()} words × {len(self.signals)} signals in sentences of "
                f"one word or more, not an array of shape {values.shape}."
            )
        self._check_scale(values, len(lengths), [UNKNOWN] * len(self.signals), "The array")
        return self._score(values, offsets_of(lengths))

    def _score(self, values: Floats, offsets: Ints) -> BridgeScores:
        """Sentences of like length are padded into batches, and their results put back in order."""
        lengths = np.diff(offsets)
        scores = np.empty((len(values if self.per_word else lengths), len(self.classes)), "f4")
        attention = np.empty((len(lengths), len(self.signals)), np.float32)

        def run(sentences: Ints) -> None:
            places = np.arange(lengths[sentences[0]])[:, None]
            inside = places < lengths[sentences]
            rows = np.where(inside, offsets[sentences] + places, -1)
            padded = self._levels.apply(values, rows)
            inputs = {"signals": padded, "lengths": lengths[sentences].astype(np.int32)}
            found, attention[sentences] = self._session.run(None, inputs)
            if self.per_word:
                scores[rows[inside]] = found[inside]
            else:
                scores[sentences] = found

        list(ordered_map(run, _length_buckets(lengths, self._batch_words), self._threads))
        if self.per_word:
            moves = self._transitions
            return BridgeScores(
                *decode(scores, offsets, moves[0], moves[1:-1], moves[-1]), attention
            )
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return BridgeScores(scores.argmax(1), odds / odds.sum(1, keepdims=True), attention)

    def _batches(self, signals: Sources, options: ReadOptions) -> Iterator[pa.RecordBatch]:
        varying = list(compress(self.signals, self._levels.spread > 0))
        for table in signal_batches(signals, replace(options, keep=self.signals), self._window):
            values = table.values(self.signals, needed=varying)
            units = list(map(table.unit, self.signals))
            self._check_scale(values, table.words.sentence_count, units, table.source)
            yield self._rows(table, self._score(values, table.words.offsets))

    def _check_scale(self, values: Floats, sentences: int, units: list[str], source: str) -> None:
        """Refuse a signal whose known unit, or whose values, do not match those of training."""
        found = scale_mismatches(values, sentences, self._levels, self._sizes)
        for place, (signal, trained) in enumerate(self._units.items()):
            if UNKNOWN != trained != units[place] != UNKNOWN:
                found[place] = f"is in {units[place]} here, and was in {trained}"
            # The spread of z-scores' means depends on the number of readers, not on a unit.
            if place in found and not trained == units[place] == "z":
                raise CogsigError(
                    f"{source}: {signal} {found[place]} in training, so it is on another scale. "
                    "Name its --units, convert it, or train a bridge on this kind of table."
                )

    def _rows(self, table: SignalTable, scores: BridgeScores) -> pa.RecordBatch:
        """The output table: the input's ids, and then the label, probabilities and attention."""
        words, attention = table.words, scores.attention
        key = [*table.roles.all("sentence_id"), *table.roles.passage_key]
        if self.per_word:
            places = [*filter(None, [table.roles.place]), *table.roles.all("word")]
            ids = table.chunk.batch.select([*key, *places])
            attention = attention[words.sentence_of_word]
        else:
            ids = table.chunk.batch.select(key).take(to_arrow(words.offsets[:-1]))
        numbers = [*scores.probabilities.T, *attention.T]
        labels = from_list(self.classes).take(to_arrow(scores.labels))
        return pa.RecordBatch.from_arrays(
            [*ids.columns, labels, *map(to_arrow, numbers)],
            [
                *ids.schema.names,
                "label",
                *(f"p_{name}" for name in self.classes),
                *(f"attention_{name}" for name in self.signals),
            ],
        )


def _length_buckets(lengths: Ints, words: int) -> list[Ints]:
    """Sentences, longest first, in batches of about `words` places with their padding."""
    order, edges = np.argsort(-lengths, kind="stable"), [0]
    while edges[-1] < len(order):
        edges.append(edges[-1] + max(words // lengths[order[edges[-1]]], 1))
    return [order[first:stop] for first, stop in pairwise(edges)]
