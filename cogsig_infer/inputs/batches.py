"""Any input as batches of `Words`, with a row of columns to go out with each word."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from cogsig_infer.arrays import to_arrow
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.passages import TextStarts
from cogsig_infer.inputs.sources import Input
from cogsig_infer.inputs.texts import TEXT_KINDS, TextBatch, text_batches
from cogsig_infer.inputs.tokens import printed_rows
from cogsig_infer.inputs.word_tables import holds_regions, note_gaps
from cogsig_infer.tables.columns import rename_collisions
from cogsig_infer.text.joining import Shares
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Flags, Ints

NO_COLUMNS = pa.RecordBatch.from_arrays([], [])
ROW = ""
"""The column with each row's number in its table. No measure can have this name."""


@dataclass(frozen=True)
class WordBatch:
    words: Words
    batch: Any
    """A `pyarrow.RecordBatch` with a row for each word, or else each token."""
    shares: Shares | None = None
    opens_text: Flags | None = None
    """For each sentence, where whole texts are the context of surprisal."""
    surprisal: Doubles | None = None
    """For each row, once it has been computed."""
    order: Ints | None = None
    """If a table's rows had to be sorted, where each stood. They go out in their own order."""

    @property
    def words_of_rows(self) -> Words:
        return self.shares.apart(self.words) if self.shares else self.words

    def cut(self, size: int) -> Iterator["WordBatch"]:
        """Whole sentences of about `size` words at a time, in one piece or more."""
        if len(self.words) < 2 * size or self.order is not None:
            yield self
            return
        for first, stop in self.words.cuts(size):
            rows = slice(int(self.words.offsets[first]), int(self.words.offsets[stop]))
            rows, shares = (
                self.shares.between(rows.start, rows.stop) if self.shares else (rows, None)
            )
            opens = None if self.opens_text is None else self.opens_text[first:stop]
            bits = None if self.surprisal is None else self.surprisal[rows]
            yield WordBatch(self.words.between(first, stop), self.batch[rows], shares, opens, bits)


def with_columns(batch: Any, columns: Mapping[str, Any]) -> Any:
    """A record batch with `columns` after its own, which are renamed if they are in the way."""
    names = [*rename_collisions(batch.schema.names, list(columns)), *columns]
    return pa.RecordBatch.from_arrays([*batch.columns, *columns.values()], names)


def word_batches(
    opened: Input, detector: LanguageDetector, bare: bool = False
) -> Iterator[WordBatch]:
    """One batch or more, so that even an empty input tells its columns.

    All of a word table's columns are kept. If the batches are to be `bare`, they have only `ROW`.
    """
    if opened.kind in TEXT_KINDS:
        return (_of_texts(texts, opened) for texts in text_batches(opened, detector))
    for name in opened.options.keep:
        opened.table.require(name)
    return _of_table(opened, detector, bare)


def text_words(texts: TextBatch, opened: Input) -> WordBatch:
    """Without any columns."""
    opens_text = texts.opens_text if opened.options.context == "text" else None
    return WordBatch(texts.split.words, NO_COLUMNS, opens_text=opens_text)


def _of_table(opened: Input, detector: LanguageDetector, bare: bool) -> Iterator[WordBatch]:
    starts = TextStarts() if opened.options.context == "text" else None
    for part in printed_rows(opened, detector, () if bare else None):
        if "region" in opened.roles and holds_regions(part):
            raise CogsigError(
                f"{opened.source} has a row for each region, and models are of single words. "
                "Say --level region, or give a row for each word."
            )
        note_gaps(part, opened)
        batch = (
            with_columns(NO_COLUMNS, {ROW: to_arrow(part.chunk.rows)}) if bare else part.chunk.batch
        )
        opens_text = starts.among(part) if starts else None
        yield WordBatch(part.words, batch, part.shares, opens_text, order=part.order)


def _of_texts(texts: TextBatch, opened: Input) -> WordBatch:
    split, words = texts.split, texts.split.words
    columns = {
        "sentence_id": to_arrow(split.sentence_ids),
        "word_id": to_arrow(words.positions),
        "word": words.text,
        "start": to_arrow(split.starts),
        "end": to_arrow(split.ends),
    }
    return replace(text_words(texts, opened), batch=texts.labels(split.text_of_word, columns))
