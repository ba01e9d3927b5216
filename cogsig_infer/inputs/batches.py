"""`Batch`: some words of an input, and the rows of output that they are to give."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Column, from_list, to_arrow
from cogsig_infer.errors import CogsigError, EmptyInput
from cogsig_infer.notes import Notes
from cogsig_infer.tables.columns import rename_collisions
from cogsig_infer.tables.table import common_schema
from cogsig_infer.text.joining import Shares
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Flags, Ints

Level = Literal["word", "region", "sentence", "text"]
Context = Literal["sentence", "text"]
ROW = ""
"""The column with each row's number in its table. No measure can have this name."""
SOURCE = "source"


@dataclass(frozen=True)
class Request:
    """Which rows and columns the user wants of a prediction."""

    level: Level = "word"
    add: tuple[str, ...] = ()
    """The columns to put after the measures."""
    separator: str | None = None
    """What marks regions in a text."""
    context: Context | None = None
    """What a language model reads before a word, if surprisal is to be added."""
    bare: bool = False
    """Whether to give only `ROW` in place of a word table's own columns, which the caller has."""
    whole_texts: bool = False
    """Whether a long text must stay in one batch."""
    numbered: bool = False
    """Whether to label words as `numbered_words` does, whatever the kind of input."""


@dataclass(frozen=True)
class Batch:
    """Whole sentences. A row of output stands for one token or for a group of them.

    A token is a word, unless there are `shares`. A group is a region, a sentence or a text.
    """

    words: Words
    labels: pa.RecordBatch
    """The ids, wording and kept columns of each row of output."""
    starts: Ints | None = None
    """The first token of each group. Tokens before the first end an earlier batch's last group."""
    shares: Shares | None = None
    opens_text: Flags | None = None
    """For each sentence, where whole texts matter, as they do to surprisal and scanpaths."""
    surprisal: Doubles | None = None
    """For each token, once it has been computed."""
    order: Ints | None = None
    """If a table's rows had to be sorted, where each stood. They go out in their own order."""

    @property
    def tokens(self) -> Words:
        return self.shares.apart(self.words) if self.shares else self.words

    def pieces(self, size: int) -> Iterator["Batch"]:
        """Whole sentences of about `size` words at a time, in one piece or more."""
        if len(self.words) < 1.5 * size or self.order is not None:
            yield self
            return
        for first, stop in self.words.cuts(size):
            span = int(self.words.offsets[first]), int(self.words.offsets[stop])
            tokens, shares = self.shares.between(*span) if self.shares else (slice(*span), None)
            rows, starts = tokens, None
            if self.starts is not None:
                rows = slice(*self.starts.searchsorted([tokens.start, tokens.stop]).tolist())
                starts = self.starts[rows] - tokens.start
            opens = None if self.opens_text is None else self.opens_text[first:stop]
            bits = None if self.surprisal is None else self.surprisal[tokens]
            words = self.words.between(first, stop)
            yield Batch(words, self.labels[rows], starts, shares, opens, bits)


def with_columns(labels: pa.RecordBatch, columns: Mapping[str, Column]) -> pa.RecordBatch:
    """With `columns` after its own, which are renamed if they are in the way."""
    names = [*rename_collisions(labels.schema.names, list(columns)), *columns]
    return pa.RecordBatch.from_arrays([*labels.columns, *columns.values()], names)


def as_one_table(inputs: Iterable[tuple[str, Iterator[Batch]]], notes: Notes) -> Iterator[Batch]:
    """The batches of several inputs in turn, with a first column that names the input.

    A column's type may widen from one input to the next, as it may within one.
    """
    first, schema, empty = None, None, None
    for source, batches in inputs:
        try:
            for batch in (replace(one, labels=_with_source(one.labels, source)) for one in batches):
                if not len(batch.words):  # Without rows, its columns' types are unknown.
                    empty = empty or batch
                    continue
                first, own = first or source, batch.labels.schema
                if schema is not None and not _fit_together(schema, own):
                    raise CogsigError(
                        f"{source} has other columns, or lists of other types, than {first}. "
                        "Give each an output of its own with -o DIR/"
                    )
                schema = own if schema is None else common_schema(schema, own)
                yield batch
        except EmptyInput:
            notes.omit("file", "without rows", source)
    if schema is None:
        if empty is None:
            raise EmptyInput("All of the inputs are empty.")
        yield empty


def _fit_together(one: pa.Schema, other: pa.Schema) -> bool:
    return one.names == other.names and common_schema(one, other) == common_schema(other, one)


def _with_source(labels: pa.RecordBatch, source: str) -> pa.RecordBatch:
    names = from_list([source]).take(to_arrow(np.zeros(labels.num_rows, np.int32)))
    labels = labels.rename_columns(rename_collisions(labels.schema.names, [SOURCE]))
    return labels.add_column(0, SOURCE, names)
