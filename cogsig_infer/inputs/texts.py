"""Running text, strings and text tables, as batches of split texts with their ids."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Strings, from_list, string_buffers, to_arrow
from cogsig_infer.errors import BadTexts
from cogsig_infer.inputs.bad_bytes import listing_bad_lines, sound_sentences
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.records import Cells, TextCells, text_cells
from cogsig_infer.inputs.sources import Input, Kind
from cogsig_infer.tables import PlainText
from cogsig_infer.tables.columns import rename_collisions
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.markup.reading import split_cells, split_document
from cogsig_infer.text.separators import split_regions
from cogsig_infer.text.splitting import SplitText
from cogsig_kernels.jit import Flags, Ints

TEXT_ID, FIELD = "text_id", "field"
TEXT_KINDS = (Kind.TEXT, Kind.TEXTS, Kind.TEXT_TABLE)
_KEPT_BYTES = 16 << 20
_BATCH_CHARACTERS, _BATCH_TEXTS = 400_000, 16_384


@dataclass(frozen=True)
class TextBatch:
    split: SplitText
    texts_before: int = 0
    ids: Cells | None = None
    """Each text's own id. Without one, texts are numbered."""
    kept: Mapping[str, Cells] = field(default_factory=dict)
    """The user's columns, with a cell for each text."""
    fields: Cells | None = None
    """Where in its row each text is, if a row may hold several."""
    opens: Flags | None = None
    """Which sentences open a text, if not those that are numbered 0."""

    @property
    def opens_text(self) -> Flags:
        """For each sentence."""
        firsts = self.split.words.offsets[:-1]
        return self.split.sentence_ids[firsts] == 0 if self.opens is None else self.opens

    def labels(self, texts: Ints, columns: Mapping[str, Any]) -> Any:
        """A record batch with a row for each of `texts`: its id, `columns`, and the kept ones."""
        ids = to_arrow(texts + self.texts_before) if self.ids is None else self.ids.of(texts)
        fields = {} if self.fields is None else {FIELD: self.fields.of(texts)}
        own = {TEXT_ID: ids, **fields, **columns}
        return pa.RecordBatch.from_arrays(
            [*own.values(), *(cells.of(texts) for cells in self.kept.values())],
            [*own, *rename_collisions(list(self.kept), list(own))],
        )


def text_batches(opened: Input, detector: LanguageDetector) -> Iterator[TextBatch]:
    """One batch or more, so that even an empty input tells its columns."""
    if opened.kind == Kind.TEXT_TABLE:
        return _of_table(opened, detector)
    if isinstance(opened.content, PlainText):
        return _of_document(opened.content, opened.options, detector)
    assert isinstance(opened.content, Iterable)
    return _of_strings(opened.content, opened, detector)


def _of_document(
    text: PlainText, options: ReadOptions, detector: LanguageDetector
) -> Iterator[TextBatch]:
    notes = options.notes
    if not notes.on_reject:
        return map(TextBatch, split_document(text, options.markup, detector, notes))
    splits = split_document(listing_bad_lines(text, notes), options.markup, detector, notes)
    return (TextBatch(split, opens=opens) for split, opens in sound_sentences(splits))


def _of_strings(
    texts: Iterable[str], opened: Input, detector: LanguageDetector
) -> Iterator[TextBatch]:
    batch, size, before = [], 0, 0
    for text in texts:
        batch.append(text)
        size += len(text) if isinstance(text, str) else 0
        if size >= _BATCH_CHARACTERS or len(batch) >= _BATCH_TEXTS:
            yield _of_list(batch, before, opened, detector)
            batch, size, before = [], 0, before + len(batch)
    yield _of_list(batch, before, opened, detector)


def _of_list(texts: list[str], before: int, opened: Input, detector: LanguageDetector) -> TextBatch:
    try:
        return TextBatch(_split(from_list(texts), opened, detector), before)
    except BadTexts as error:
        raise BadTexts([before + row for row in error.rows], error.reason) from None


def _of_table(opened: Input, detector: LanguageDetector) -> Iterator[TextBatch]:
    for cells in text_cells(opened):
        split = _of_cells(cells, opened, detector)
        whole = TextBatch(split, 0, cells.ids, cells.kept, cells.fields)
        # A long cell, repeated for each of its row's words, must not fill the memory.
        widths = (_widest(column.values) for column in (cells.ids, *cells.kept.values()))
        size = _KEPT_BYTES // (sum(widths) + 1) + 1
        if len(split.words) < 2 * size or split.regions is not None:
            yield whole
        else:
            yield from (replace(whole, split=split.between(*at)) for at in split.words.cuts(size))


def _of_cells(cells: TextCells, opened: Input, detector: LanguageDetector) -> SplitText:
    """A row is a document, however many texts it holds."""
    by_row = detector if cells.fields is None else replace(detector, document_of_text=cells.rows)
    try:
        return _split(cells.texts, opened, by_row)
    except BadTexts as error:
        rows = np.unique(cells.rows[error.rows])
        for line in cells.chunk.rows[rows]:
            opened.options.notes.reject(cells.chunk.source, line, error.reason, "row")
        return _of_cells(cells.without(rows), opened, detector)


def _split(texts: Strings, opened: Input, detector: LanguageDetector) -> SplitText:
    options = opened.options

    def split(cells: Strings) -> SplitText:
        return split_cells(cells, options.markup, detector, options.notes, opened.source)

    return split_regions(texts, options.separator, split) if options.separator else split(texts)


def _widest(column: Any) -> int:
    if column.type in (pa.string(), pa.large_string()):
        return int(np.diff(string_buffers(column.cast(pa.string()))[0]).max(initial=0))
    return int(column.nbytes // max(len(column), 1))
