"""Read all of an input that is to be painted, with any recordings that it holds."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.batches import Request
from cogsig_infer.inputs.grouping import input_batches
from cogsig_infer.inputs.kinds import Kind
from cogsig_infer.inputs.sources import Input
from cogsig_infer.inputs.texts import TextBatch, text_batches
from cogsig_infer.inputs.word_tables import WordRows
from cogsig_infer.prediction.languages import LanguageWatch
from cogsig_infer.prediction.predictor import Predictor
from cogsig_infer.recordings.gaze_table import GazeTable, measure_columns, read_recorded
from cogsig_infer.showing.document import Document
from cogsig_infer.tables import Chunk, Table
from cogsig_kernels.jit import Ints

MOST_WORDS, MOST_BYTES = 300_000, 16 << 20
"""A long novel. A browser would not cope with much more."""

Content = tuple[Document, GazeTable | None, WordRows | None]
"""What is painted; and if the input has recordings, those, and their rows as they were printed."""


def read_content(opened: Input, predictor: Predictor, watch: LanguageWatch) -> Content:
    if opened.holds_recordings:
        return _of_recordings(opened, predictor, watch)
    if opened.kind == Kind.WORD_TABLE:
        roles = opened.roles
        limited = replace(roles, table=_limited(roles.table))
        if measure_columns(roles, predictor.measures) and not (
            opened.corpus and not opened.corpus.units
        ):
            return _of_recordings(replace(opened, content=limited), predictor, watch)
        has_texts = "sentence_id" not in roles or roles.all("text_id", "trial")
        request = Request("text" if has_texts else "sentence")
        whole = replace(opened, in_memory=True, content=limited)
        parts = (
            Document.of(batch.words, np.isin(batch.words.offsets[:-1], cast(Ints, batch.starts)))
            for batch in input_batches(whole, watch.detector, request)
        )
    else:
        parts = (_of_texts(texts) for texts in text_batches(opened, watch.detector))
    document = _gathered(parts, opened.source)
    watch.add(document.words)
    return document, None, None


def _of_texts(texts: TextBatch) -> Document:
    split, firsts = texts.split, texts.split.words.offsets[:-1]
    opens = texts.opens_text | split.opens_paragraph[firsts]
    blocks = None if split.blocks is None else split.blocks[firsts]
    return Document.of(split.words, opens, blocks, split.unspaced)


def _of_recordings(opened: Input, predictor: Predictor, watch: LanguageWatch) -> Content:
    recorded = read_recorded(opened, opened.given, preferred=predictor.measures)
    words, texts = recorded.words, recorded.texts
    _check_size(recorded.name, len(words), words.text.nbytes)
    opens = np.ones(words.sentence_count, bool)
    if texts is not None:
        opens[1:] = texts[1:] != texts[:-1]
    assert recorded.rows is not None
    printed = watch.printed(recorded.rows, recorded.corpus, opened.options.notes)
    words = words.in_languages(printed.tokens.languages_at())
    return Document.of(words, opens), recorded, printed


def _gathered(batches: Iterable[Document], name: str) -> Document:
    parts, words, size = [], 0, 0
    for part in batches:
        parts.append(part)
        _check_size(name, words := words + len(part.words), size := size + part.words.text.nbytes)
    if not words:
        raise CogsigError(f"{name} has no words to show.")
    return Document.join(parts)


def _limited(table: Table) -> Table:
    """Refuses a huge table as soon as that shows, rather than after reading it all."""

    def read(places: list[int]) -> Iterator[Chunk]:
        rows = 0
        for chunk in table.read(places):
            _check_size(table.source, rows := rows + len(chunk), 0)
            yield chunk

    return replace(table, read=read)


def _check_size(name: str, words: int, size: int) -> None:
    if words > MOST_WORDS or size > MOST_BYTES:
        raise CogsigError(
            f"{name} is over the limit of {MOST_WORDS:,} words or {MOST_BYTES >> 20} MB. "
            "Show a part of it, or use cogsig predict --level text."
        )
