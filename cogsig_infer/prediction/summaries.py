"""A row for each region, sentence or text. Each is made of sums over its group of words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Column, to_arrow
from cogsig_infer.inputs.batches import Batch, Level, with_columns
from cogsig_infer.measures import MEASURES, natural_factor
from cogsig_infer.prediction.extras import EXTRAS
from cogsig_kernels.jit import Doubles, Flags, Floats

READING_TIME = "TRT"
_MEDIANS = "this model predicts medians, which do not add up. `general` predicts means"
_QUICKEST_WORD = 0.001
"""In seconds. It keeps a rate finite where a model predicts no time at all."""
_WORDS, _SENTENCES, _PROSE, _MEASURES = range(4)
"""What is summed for a group. The measures begin at the last."""


@dataclass(frozen=True)
class Sums:
    """A batch whose words have been scored, and added up for each group."""

    words: int
    labels: pa.RecordBatch
    totals: Doubles
    """A row for the tokens that end an earlier batch's group, and then one for each label."""
    extras: dict[str, Doubles]
    """Likewise, for each column that is to be added."""


def add_up(batch: Batch, values: Floats, extras: dict[str, Column], prose: Flags | None) -> Sums:
    """`values`, `extras` and `prose` have a row for each token. Regions do without `prose`."""
    assert batch.starts is not None
    tokens, groups = batch.tokens, len(batch.starts) + 1
    group = np.arange(groups).repeat(np.diff(batch.starts, prepend=0, append=len(tokens)))
    opens_word = np.diff(batch.shares.word_of_token, prepend=-1) if batch.shares else None
    terms = [opens_word, tokens.positions == 0, prose, *values.T]
    sums = np.array([np.bincount(group, term, groups) for term in terms], float).T
    of_extras = {name: EXTRAS[name].sums(column, group, groups) for name, column in extras.items()}
    return Sums(len(batch.words), batch.labels, sums, of_extras)


def whole_groups(parts: Iterator[Sums]) -> Iterator[Sums]:
    """A long text may span many batches. Its sums go to the batch in which it starts.

    Only that one batch's sums are held back meanwhile, never any words.
    """
    held = next(parts)
    for part in parts:
        held.totals[-1] += part.totals[0]
        for name, sums in held.extras.items():
            sums[-1] += part.extras[name][0]
        if len(part.labels):
            yield held
        held = part if len(part.labels) else replace(held, words=held.words + part.words)
    yield held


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

    def notes(self, level: Level) -> list[str]:
        """What the rows at this level lack, and why."""
        if level in ("sentence", "text"):
            return self.time_notes
        if level == "word" or self.summed:
            return []
        adding = " and ".join(name for name, measure in MEASURES.items() if measure.adds_up)
        why = _MEDIANS if self.medians else f"only {adding} add up over words"
        return [f"The regions have no measures: {why}."]

    def predicted(self, level: Level) -> int:
        """How many columns before the extras are predictions, as finite float32."""
        if level == "word":
            return len(self.units)
        return len(self._figures(np.zeros((_MEASURES + len(self.units), 0)), level))

    def rows(self, scored: Sums, level: Level) -> pa.RecordBatch:
        """The finished rows of output."""
        sums, figures = scored.totals[1:].T, {}
        counts = {"sentences": sums[_SENTENCES]} if level == "text" else {}
        for name, count in (counts | {"words": sums[_WORDS]}).items():
            figures[name] = to_arrow(count.astype(np.int64))
        for name, figure in self._figures(sums, level).items():
            figures[name] = to_arrow(figure.astype(np.float32))
        for name, own in scored.extras.items():
            figures[name] = EXTRAS[name].total(own[1:])
        return with_columns(scored.labels, figures)

    def _figures(self, sums: Doubles, level: Level) -> dict[str, Doubles]:
        """Regions get sums. Sentences and texts get a reading time, and means."""
        words, totals = sums[_WORDS], dict(zip(self.units, sums[_MEASURES:], strict=True))
        if level == "region":
            return {name: totals[name] for name in self.summed}
        rates = {}
        if to_seconds := self.seconds_per_unit:
            rates["reading_seconds"] = seconds = np.maximum(totals[READING_TIME] * to_seconds, 0)
            rates["words_per_minute"] = 60 * words / np.maximum(seconds, words * _QUICKEST_WORD)
        rates |= {f"mean_{measure}": total / words for measure, total in totals.items()}
        return rates | {"prose_share": sums[_PROSE] / words}
