"""A row for each sentence or text: its reading time, mean measures and share of prose."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from cogsig_infer.arrays import to_arrow
from cogsig_infer.errors import CogsigError
from cogsig_infer.features.prose import ProseRule
from cogsig_infer.inputs.batches import with_columns
from cogsig_infer.inputs.passages import PassageLevel, Passages
from cogsig_infer.measures import MEASURES, natural_factor
from cogsig_infer.tables.table import join_batches
from cogsig_kernels.jit import Doubles, Floats

Level = Literal["word", "region", "sentence", "text"]
READING_TIME = "TRT"
_MEDIANS = "this model predicts medians, which do not add up. `general` predicts means"
_QUICKEST_WORD = 0.001
"""In seconds. It keeps a rate finite where a model predicts no time at all."""
_SENTENCES, _WORDS, _PROSE, _MEASURES = range(4)
"""The columns of a passage's totals; the measures take all from the last on."""


@dataclass(frozen=True)
class Summaries:
    batch: Any
    """A `pyarrow.RecordBatch` with a row for each passage that is now complete."""
    words: int
    """How many words those passages hold."""


@dataclass(frozen=True)
class _Totals:
    labels: Any
    sums: Doubles
    """A row for the words that end an earlier batch's passage, then one for each label."""


def check_level(level: str, separator: str | None = None) -> None:
    if level not in get_args(Level):
        raise CogsigError(f"There is no level {level!r}. Choose word, region, sentence or text.")
    if separator is not None and level != "region":
        raise CogsigError("--regions is for --level region.")


@dataclass(frozen=True)
class Outputs:
    """What a predictor's values are, and so whether they add up to a reading time."""

    units: dict[str, str]
    medians: bool

    @property
    def seconds_per_unit(self) -> float | None:
        """What turns a sum of `TRT` into seconds, if anything does."""
        if self.medians or READING_TIME not in self.units:
            return None
        factor = natural_factor(READING_TIME, self.units[READING_TIME])
        return factor and factor / 1000

    @property
    def time_notes(self) -> list[str]:
        if self.seconds_per_unit:
            return []
        if self.medians:
            why = _MEDIANS
        else:
            why = f"it needs {READING_TIME} among the measures, from a model trained with --units"
        return [f"There is no reading time: {why}."]

    @property
    def summed(self) -> list[str]:
        """The measures that a region has the sum of."""
        adding = [name for name in self.units if name in MEASURES and MEASURES[name].adds_up]
        return [] if self.medians else adding

    @property
    def region_notes(self) -> list[str]:
        if self.summed:
            return []
        adding = " and ".join(name for name, measure in MEASURES.items() if measure.adds_up)
        why = _MEDIANS if self.medians else f"only {adding} add up over words"
        return [f"The regions have no measures: {why}."]

    @property
    def rate_columns(self) -> int:
        """How many columns at the end of a summary are float32, and finite."""
        return len(_figures(np.zeros((0, _MEASURES + len(self.units))), self, "sentence")) - 1


def summarise(
    map_scored: Callable[..., Iterator[Any]],
    prose: ProseRule,
    outputs: Outputs,
    batches: Iterable[Passages],
    level: PassageLevel,
    whole: bool = False,
) -> Iterator[Summaries]:
    """One batch or more. Only the totals of the last passage are held back, never its words.

    If the batches hold `whole` texts, this can keep them as they are and hold nothing back.
    """

    def add_up(passages: Passages, values: Floats) -> _Totals:
        words, labels = passages.words, passages.labels
        passage = np.cumsum(passages.opens)
        of_word, size = np.repeat(passage, words.lengths), labels.num_rows + 1
        per_word = (None, prose.flags(words), *values.T)
        sums = [
            np.bincount(passage, None, size),
            *(np.bincount(of_word, w, size) for w in per_word),
        ]
        if level == "sentence":
            labels = with_columns(labels, {"sentence": words.joined(passages.unspaced)})
        return _Totals(labels, np.array(sums, float).T)

    def finish(labels: Any, sums: Doubles) -> Summaries:
        batch = with_columns(labels, _figures(sums, outputs, level))
        return Summaries(batch, int(sums[:, _WORDS].sum()))

    held: tuple[Any, Doubles] | None = None
    for totals in map_scored(add_up, batches, cut=not whole):
        labels, sums = totals.labels, totals.sums[1:]
        if held and len(held[1]):
            labels = join_batches([held[0], labels])
            sums = np.vstack([held[1] + totals.sums[0], sums])
        done = len(sums) if whole else max(len(sums) - 1, 0)
        held = labels[done:], sums[done:]
        if done:
            yield finish(labels[:done], sums[:done])
    if held:
        yield finish(*held)


def _figures(sums: Doubles, outputs: Outputs, level: PassageLevel) -> dict[str, Any]:
    words = sums[:, _WORDS]
    counts = {"sentences": sums[:, _SENTENCES]} if level == "text" else {}
    counts["words"] = words
    totals = dict(zip(outputs.units, sums[:, _MEASURES:].T, strict=True))
    rates = {}
    if to_seconds := outputs.seconds_per_unit:
        rates["reading_seconds"] = seconds = np.maximum(totals[READING_TIME] * to_seconds, 0)
        rates["words_per_minute"] = 60 * words / np.maximum(seconds, words * _QUICKEST_WORD)
    rates |= {f"mean_{measure}": total / words for measure, total in totals.items()}
    rates["prose_share"] = sums[:, _PROSE] / words
    return {
        **{name: to_arrow(column.astype(np.int64)) for name, column in counts.items()},
        **{name: to_arrow(column.astype(np.float32)) for name, column in rates.items()},
    }
