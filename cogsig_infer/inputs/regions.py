"""Any input, grouped into the regions that a separator, a column or its own rows mark."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, from_list, to_arrow, to_flags
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import ids
from cogsig_infer.inputs.batches import NO_COLUMNS, WordBatch, text_words, with_columns
from cogsig_infer.inputs.passages import TextStarts
from cogsig_infer.inputs.sources import Input, Kind, peeked
from cogsig_infer.inputs.texts import TEXT_KINDS, TextBatch, text_batches
from cogsig_infer.inputs.tokens import printed_rows
from cogsig_infer.inputs.word_tables import WordRows, note_gaps
from cogsig_infer.notes import Notes
from cogsig_infer.tables import Chunk, PlainText
from cogsig_infer.text.joining import in_sentences, join_tokens
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.splitting import split_texts
from cogsig_infer.words import Words
from cogsig_kernels.jit import Flags, Ints

REGION = "region"
_OPENING_ITEMS = 500
_ENDS_SENTENCE = re.compile(r"[.!?…。！？؟।][\"'”’»“)\]」』\s]*$")
_LINES_JOINED = (
    "{} has lines that end no sentence, and each was read with the next. If they are items of "
    "their own, put blank lines between them."
)
_NOT_MARKED = (
    "{} marks no regions. Give the separator in its texts with --regions, or the column that "
    "names each word's region with --column region=NAME."
)


@dataclass(frozen=True)
class Regions:
    """Whole regions."""

    rows: WordBatch
    """Their words, or tokens, without any columns."""
    firsts: Ints
    """The first of the rows of each region."""
    labels: Any
    """A `pyarrow.RecordBatch` with each region's ids, kept columns and wording."""

    @property
    def words(self) -> Words:
        return self.rows.words


def input_regions(opened: Input, detector: LanguageDetector) -> Iterator[Regions]:
    """One batch or more, so that even an empty input tells its columns."""
    if opened.options.separator is not None:
        return _of_texts(opened, detector, opened.options.separator)
    if opened.kind == Kind.TEXT_TABLE and REGION in opened.roles:
        return _of_table(_as_word_table(opened), detector, a_row_each=True)
    if opened.kind in TEXT_KINDS:
        raise CogsigError(_NOT_MARKED.format(opened.source))
    return _of_table(opened, detector, a_row_each=REGION not in opened.roles)


def _of_texts(opened: Input, detector: LanguageDetector, separator: str) -> Iterator[Regions]:
    if opened.kind not in TEXT_KINDS:
        raise CogsigError(
            f"{opened.source} has a row for each word or region, so leave out --regions. "
            "If a column holds whole texts, name it with --column text=NAME."
        )
    if isinstance(opened.content, PlainText):
        items = _items(opened.content, separator, opened.options.notes)
        opening = list(islice(items, _OPENING_ITEMS))
        [language] = detector.of_texts(from_list([" ".join(opening).replace(separator, " ")]))
        detector = replace(
            detector, given=str(language), documents=Counter()
        )  # It is one document.
        opened = replace(opened, kind=Kind.TEXTS, content=chain(opening, items))
    words, marked = 0, False
    for texts in text_batches(opened, detector):
        assert texts.split.regions is not None
        words, marked = words + len(texts.split.words), marked or bool(texts.split.regions.any())
        yield _separated(texts, texts.split.regions, opened)
    if words and not marked:
        raise CogsigError(f"{opened.source} has no {separator!r} before a word. Check --regions.")


def _items(text: PlainText, separator: str, notes: Notes) -> Iterator[str]:
    """Stimuli are listed one a line, so a line that ends a sentence ends a text too."""
    item: list[str] = []
    held = ""
    for block in chain(text.blocks, ["\n\n"]):
        *lines, held = (held + block).split("\n")
        for line in (line.removesuffix("\r") for line in lines):
            item += [line] if line.strip() else []
            if item and (not line.strip() or _ENDS_SENTENCE.search(line.replace(separator, ""))):
                if len(item) > 1:
                    notes.add(_LINES_JOINED.format(text.source))
                yield "\n".join(item)
                item = []


def _separated(texts: TextBatch, numbers: Ints, opened: Input) -> Regions:
    split = texts.split
    opens = (np.diff(numbers, prepend=-1) != 0) | (np.diff(split.text_of_word, prepend=-1) != 0)
    firsts, lasts = np.flatnonzero(opens), np.flatnonzero(np.roll(opens, -1))
    places = {REGION: numbers[firsts], "start": split.starts[firsts], "end": split.ends[lasts]}
    columns = {name: to_arrow(own) for name, own in places.items()}
    labels = texts.labels(split.text_of_word[firsts], columns)
    wording = _wording(split.words.text, firsts, split.starts == np.roll(split.ends, 1))
    return Regions(text_words(texts, opened), firsts, with_columns(labels, {"text": wording}))


def _wording(words: Strings, firsts: Ints, unspaced: Flags | None = None) -> Strings:
    return Words(words, np.append(firsts, len(words))).joined(unspaced)


def _as_word_table(opened: Input) -> Input:
    """A table whose `text` is a region's, so that its rows are read together as sentences."""
    roles = opened.roles
    text, region = roles.require("text"), roles.require(REGION)
    table, first = peeked(roles.table)
    named = {**roles.named, "word": (text,)}
    if "word_id" not in roles and pc.all(pc.ascii_is_decimal(first.strings(region))).as_py():
        named["word_id"] = (region,)  # Where the numbers start again, so does a sentence.

    def filled(chunk: Chunk) -> Chunk:
        """A condition may leave a region empty, though no word may be."""
        cells = pc.utf8_rpad(chunk.strings(text), 1, " ")
        at = chunk.batch.schema.get_field_index(text)
        return replace(chunk, batch=chunk.batch.set_column(at, text, cells))

    rows = replace(table, read=lambda places: map(filled, table.read(places)))
    content = replace(roles, table=rows, named=named | {REGION: (region,)}, may_repeat=True)
    return replace(opened, kind=Kind.WORD_TABLE, content=content)


def _of_table(opened: Input, detector: LanguageDetector, a_row_each: bool) -> Iterator[Regions]:
    """Where the regions have `a_row_each`, those rows come back whole."""
    kept = [opened.table.require(name) for name in opened.options.keep]
    region = opened.roles.get(REGION)
    own = [*filter(None, [opened.roles.get("condition"), region]), *kept]
    text_starts, has_phrases = TextStarts(), region is not None
    for part in printed_rows(opened, detector, None if a_row_each else own):
        note_gaps(part, opened)
        words, row_of_word = _words_of(part, a_row_each)
        if opened.options.context == "text":
            openings = part.words_of_rows.offsets[:-1][text_starts.among(part)]
            texts = np.searchsorted(
                openings, row_of_word[words.words_of_rows.offsets[:-1]], "right"
            )
            words = replace(words, opens_text=np.diff(texts, prepend=0) > 0)
        opens = np.full(len(part.chunk), a_row_each)
        if region and not a_row_each:
            opens |= ids.changes(ids.id_hashes(part.chunk, region))
            opens[part.words_of_rows.offsets[:-1][part.opens_run]] = True
        firsts = np.flatnonzero(np.diff(np.cumsum(opens)[row_of_word], prepend=-1))
        if empty := int(opens.sum()) - len(firsts):
            opened.options.notes.omit(REGION, "without words", opened.source, empty)
        labels = part.chunk.batch.take(to_arrow(row_of_word[firsts]))
        if not a_row_each:
            names = list(dict.fromkeys([*(part.roles.key or part.roles.all("word_id")), *own]))
            wording = _wording(words.words_of_rows.text, firsts)
            labels = with_columns(labels.select(names), {"text": wording})
        has_phrases = has_phrases or len(firsts) < len(row_of_word)
        if len(firsts) and not has_phrases:
            raise CogsigError(_NOT_MARKED.format(opened.source))
        yield Regions(words, firsts, labels)


def _words_of(part: WordRows, a_row_each: bool) -> tuple[WordBatch, Ints]:
    """Rows may hold several words. Gives them one by one, and the row that each comes from."""
    cells = part.words_of_rows
    if not (a_row_each or to_flags(pc.match_substring_regex(cells.text, r"[\s\pZ]")).any()):
        return WordBatch(part.words, NO_COLUMNS, part.shares), np.arange(len(cells))
    split = split_texts(cells.text, LanguageDetector(cells.language), in_words=not a_row_each)
    runs = np.append(cells.offsets[:-1][part.opens_run], len(cells))
    words = Words(split.words.text, np.unique(np.searchsorted(split.text_of_word, runs)))
    words, shares = words.in_language(str(cells.language)), None
    if part.shares:
        words, shares = join_tokens(words)
    if "sentence_id" not in part.roles:
        words, _ = in_sentences(words, shares)
    return WordBatch(words, NO_COLUMNS, shares), split.text_of_word
