"""Running text, strings and text tables, as batches of split texts with their ids."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Column, Strings, from_list, string_buffers, to_arrow, to_flags
from cogsig_infer.errors import BadTexts
from cogsig_infer.inputs.kinds import Kind
from cogsig_infer.inputs.lines import has_a_text_a_line
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.sources import Input
from cogsig_infer.inputs.text_tables import TextCells, text_cells
from cogsig_infer.notes import Notes
from cogsig_infer.parallel import LIGHT, Item, Result
from cogsig_infer.tables import PlainText
from cogsig_infer.tables.columns import rename_collisions
from cogsig_infer.tables.decoding import BAD_BYTES, NOT_TEXT
from cogsig_infer.tables.opening import format_suffix
from cogsig_infer.text.language_detection import LanguageDetector, language_numbers
from cogsig_infer.text.markup.choosing import markup_of
from cogsig_infer.text.markup.reading import split_cells, split_document
from cogsig_infer.text.separators import split_regions
from cogsig_infer.text.splitting import SplitText
from cogsig_kernels.jit import Flags, Ints

TEXT_ID, FIELD = "text_id", "field"
TEXT_KINDS = (Kind.TEXT, Kind.TEXTS, Kind.TEXT_TABLE)
_KEPT_BYTES = 16 << 20
"""About the most that a batch's ids and kept columns may take, once repeated for each word."""
_SAMPLE_CHARACTERS = 1 << 16
_BATCH_CHARACTERS, _BATCH_TEXTS = 400_000, 16_384
"""Strings are gathered into blocks of about as many words as a scorer takes at once."""


@dataclass(frozen=True)
class TextBatch:
    split: SplitText
    cells: TextCells | None = None
    """The texts' ids and other columns. Without these, texts are numbered."""
    opens: Flags | None = None
    """Which sentences open a text, if not those that are numbered 0."""

    @property
    def opens_text(self) -> Flags:
        """For each sentence."""
        firsts = self.split.words.offsets[:-1]
        return self.split.sentence_ids[firsts] == 0 if self.opens is None else self.opens

    def labels(self, texts: Ints, columns: Mapping[str, Column]) -> pa.RecordBatch:
        """A row for each of `texts`: its id, `columns`, and the kept ones."""
        if (cells := self.cells) is None:
            return pa.record_batch({TEXT_ID: to_arrow(texts), **columns})
        fields = {} if cells.fields is None else {FIELD: cells.fields.of(texts)}
        ids = to_arrow(cells.numbers[texts]) if cells.ids is None else cells.ids.of(texts)
        own = {TEXT_ID: ids, **fields, **columns}
        return pa.RecordBatch.from_arrays(
            [*own.values(), *(kept.of(texts) for kept in cells.kept.values())],
            [*own, *rename_collisions(list(cells.kept), list(own))],
        )


def text_batches(
    opened: Input, detector: LanguageDetector, separator: str | None = None
) -> Iterator[TextBatch]:
    """One batch or more, so that even an empty input tells its columns.

    Workers split the texts, into regions too if there is a `separator`.
    """
    content, options = opened.content, opened.options
    if isinstance(content, PlainText):
        return _of_document(content, options, detector)

    def split(cells: TextCells, notes: Notes) -> TextBatch:
        own = detector
        if cells.fields is not None:  # A row is one document, however many texts it holds.
            own = replace(own, document_of_text=cells.rows)
        if cells.languages is not None:
            names = cells.languages.of(np.arange(len(cells.rows)))
            own = replace(own, language_of_text=language_numbers(names, opened.source, notes))
        return TextBatch(_split(cells, opened, own, separator, notes), cells)

    blocks = _of_strings(content) if isinstance(content, Iterable) else text_cells(opened)
    return chain.from_iterable(map(_narrowed, on_workers(split, blocks, options)))


def on_workers(
    step: Callable[[Item, Notes], Result], blocks: Iterable[Item], options: ReadOptions
) -> Iterator[Result]:
    """Take a `step` for each block. What it notes is gathered in the blocks' order."""

    def apart(block: Item) -> tuple[Result, Notes]:
        return step(block, notes := options.notes.apart()), notes

    gathered = options.notes.apart()  # Earlier steps run ahead, and their notes come first.
    yield from gathered.absorbing(options.workers.map(apart, blocks, LIGHT))
    options.notes.absorb(gathered)


def _of_strings(texts: Iterable[str]) -> Iterator[TextCells]:
    def cells() -> TextCells:
        numbers = np.arange(before, before + len(held))
        return TextCells(None, from_list(held), numbers, numbers)

    held, size, before = list[str](), 0, 0
    for text in texts:
        if size >= _BATCH_CHARACTERS or len(held) >= _BATCH_TEXTS:
            yield cells()
            held, size, before = [], 0, before + len(held)
        held.append(text)
        size += len(text) if isinstance(text, str) else 0
    yield cells()


def _split(
    cells: TextCells, opened: Input, detector: LanguageDetector, separator: str | None, notes: Notes
) -> SplitText:
    def split(texts: Strings) -> SplitText:
        found = split_cells(texts, opened.options.markup, detector, tried := Notes(), opened.source)
        notes.absorb(tried)  # Only now, or a second try would count what is left out twice.
        return found

    try:
        return split_regions(cells.texts, separator, split) if separator else split(cells.texts)
    except BadTexts as error:
        rows = np.unique(cells.rows[error.rows])
        if cells.chunk is None:
            raise BadTexts(rows.tolist(), error.reason) from None
        for line in cells.chunk.rows[rows]:
            notes.reject(cells.chunk.source, line, error.reason, "row")
        return _split(cells.without(rows), opened, detector, separator, notes)


def _narrowed(texts: TextBatch) -> Iterator[TextBatch]:
    """A long cell, repeated for each of its row's words, must not fill the memory."""
    assert texts.cells is not None
    split, columns = texts.split, (texts.cells.ids, *texts.cells.kept.values())
    size = _KEPT_BYTES // (sum(_widest(cells.values) for cells in columns if cells) + 1) + 1
    if len(split.words) < 2 * size or split.regions is not None:
        return iter([texts])
    return (replace(texts, split=split.between(*cut)) for cut in split.words.cuts(size))


def _widest(column: Column) -> int:
    if column.type in (pa.string(), pa.large_string()):
        return int(np.diff(string_buffers(column.cast(pa.string()))[0]).max(initial=0))
    return column.nbytes // max(len(column), 1)


def _of_document(
    text: PlainText, options: ReadOptions, detector: LanguageDetector
) -> Iterator[TextBatch]:
    """If the user lets bad rows pass, sentences with bytes that do not fit are left out."""
    notes, paragraph = options.notes, -1
    opening = next(text.blocks, "")
    text = replace(text, blocks=chain([opening], text.blocks))
    is_plain = not markup_of(opening, options.markup, format_suffix(Path(text.source)))
    if is_plain and has_a_text_a_line(opening[:_SAMPLE_CHARACTERS]):
        notes.add(
            f"{text.source} has lines that end no sentence, and each was read with the next. If "
            "each line is a text, give --lines."
        )
    if notes.on_reject:
        text = replace(text, blocks=_listing_bad_lines(text, notes))
    for split in split_document(text, options.markup, detector, notes):
        if notes.on_reject:
            bad = to_flags(pc.match_substring(split.words.text, BAD_BYTES))
            split = split.filter(~np.logical_or.reduceat(bad, split.words.offsets[:-1]))
        paragraphs = np.append(paragraph, split.text_of_word[split.words.offsets[:-1]])
        paragraph = paragraphs[-1]
        yield TextBatch(split, opens=np.diff(paragraphs) > 0)


def _listing_bad_lines(text: PlainText, notes: Notes) -> Iterator[str]:
    line, listed = 1, 0
    for block in text.blocks:
        *before_each, rest = block.split(BAD_BYTES)
        for stretch in before_each:
            if (line := line + stretch.count("\n")) > listed:
                notes.reject(text.source, listed := line, NOT_TEXT)
        line += rest.count("\n")
        yield block
