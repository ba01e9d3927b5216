"""Whole texts to simulate on, and the rows of output that their paths give."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import to_arrow
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.batches import Batch, with_columns
from cogsig_infer.simulation.model import Paths
from cogsig_infer.tables.columns import rename_collisions
from cogsig_infer.tables.table import join_batches
from cogsig_infer.words import Words
from cogsig_kernels.jit import Ints

MAX_TEXT_WORDS = 1_000_000
_BLOCK_WORDS, _TASK_BYTES = 16_384, 4_000_000
"""About so many words are scored at once, and a task's rows take about so much memory."""


@dataclass(frozen=True)
class Block:
    words: Words
    labels: pa.RecordBatch
    """The ids and kept columns of each word."""
    starts: Ints
    """The sentences that open a text."""

    @staticmethod
    def of(batch: Batch) -> "Block":
        assert batch.opens_text is not None
        labels = batch.labels
        if shares := batch.shares:  # Eyes land on printed words. Each goes by its longest token.
            longest_first = np.lexsort((-shares.fractions, shares.word_of_token))
            firsts = shares.word_of_token.searchsorted(np.arange(len(batch.words)))
            labels = labels.take(to_arrow(longest_first[firsts]))
        return Block(batch.words, labels, np.flatnonzero(batch.opens_text))

    @property
    def texts(self) -> Words:
        """With each text as one sentence."""
        return Words(self.words.text, np.append(self.words.offsets[self.starts], len(self.words)))

    def between(self, first: int, stop: int) -> "Block":
        """Sentences `first` up to `stop`."""
        labels = self.labels[int(self.words.offsets[first]) : int(self.words.offsets[stop])]
        starts = self.starts[(first <= self.starts) & (self.starts < stop)] - first
        return Block(self.words.between(first, stop), labels, starts)

    def followed_by(self, other: "Block") -> "Block":
        words, labels = Words.join([self.words, other.words]), [self.labels, other.labels]
        starts = np.append(self.starts, other.starts + self.words.sentence_count)
        return Block(words, join_batches(labels), starts)

    def trials(self, readers: int) -> list[range]:
        """All trials, in one task or more. They are numbered as `Sampler.draw` takes them."""
        before, sizes = self.texts.offsets * readers, self.texts.lengths
        step = 1 + _TASK_BYTES * len(self.words) // (self.labels.nbytes + 1)
        marks = np.arange(step, before[-1], step)
        text = before.searchsorted(marks, "right") - 1
        cuts = np.unique(text * readers + (marks - before[text]) // sizes[text])
        return [range(*pair) for pair in pairwise([0, *cuts[cuts > 0], len(sizes) * readers])]

    def rows(self, paths: Paths) -> pa.RecordBatch:
        counts, labels = np.diff(paths.offsets), self.labels.take(to_arrow(paths.words))
        places = np.arange(len(paths.words)) - paths.offsets[:-1].repeat(counts)
        labels = labels.rename_columns(rename_collisions(labels.schema.names, ["reader"]))
        labels = labels.add_column(0, "reader", to_arrow(paths.readers.repeat(counts)))
        own = {"fixation_id": to_arrow(places), "duration": to_arrow(paths.durations)}
        return with_columns(labels, own)


def whole_texts(batches: Iterable[Batch]) -> Iterator[Block]:
    """One block or more. A text that is spread over several batches is put together."""
    pieces = (Block.of(piece) for batch in batches for piece in batch.pieces(_BLOCK_WORDS))
    held = next(pieces)
    for piece in pieces:
        if len(held.words) >= _BLOCK_WORDS and (last := int(held.starts[-1])):
            yield held.between(0, last)
            held = held.between(last, held.words.sentence_count)
        held = held.followed_by(piece)
        if held.texts.lengths.max(initial=0) > MAX_TEXT_WORDS:
            raise CogsigError(
                f"A text is read as one trial, and one here is over the limit of "
                f"{MAX_TEXT_WORDS:,} words. Divide it by blank lines, or give --lines."
            )
    yield held
