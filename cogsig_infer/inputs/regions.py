"""The regions of a stimulus, as a separator, a column or a table's own rows mark them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, from_list, to_flags
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import ids
from cogsig_infer.inputs.batches import Batch, with_columns
from cogsig_infer.inputs.kinds import Kind
from cogsig_infer.inputs.lines import ENDS_SENTENCE
from cogsig_infer.inputs.sources import Input
from cogsig_infer.inputs.texts import TEXT_KINDS
from cogsig_infer.inputs.word_tables import WordRows
from cogsig_infer.notes import Notes
from cogsig_infer.tables import Chunk, PlainText
from cogsig_infer.text.joining import Shares, in_sentences, join_tokens
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.splitting import split_texts
from cogsig_infer.words import Words
from cogsig_kernels.jit import Flags, Ints

REGION = "region"
_OPENING_ITEMS = 500
_LINES_JOINED = (
    "{} has lines that end no sentence, and each was read with the next. If they are items of "
    "their own, give --lines."
)
NOT_MARKED = (
    "{} marks no regions. Give the separator in its texts with --regions, or the column that "
    "names each word's region with --column region=NAME."
)


def for_regions(
    opened: Input, detector: LanguageDetector, separator: str | None
) -> tuple[Input, LanguageDetector, bool]:
    """An input as texts with separators or as a word table, and whether each row is a region."""
    if separator is None:
        if opened.kind not in TEXT_KINDS:
            return opened, detector, REGION not in opened.roles
        if opened.kind == Kind.TEXT_TABLE and REGION in opened.roles:
            return _as_word_table(opened), detector, True
        raise CogsigError(NOT_MARKED.format(opened.source))
    if opened.kind not in TEXT_KINDS:
        raise CogsigError(
            f"{opened.source} has a row for each word or region, so leave out --regions. "
            "If a column holds whole texts, name it with --column text=NAME."
        )
    if isinstance(opened.content, PlainText):
        items = _items(opened.content, separator, opened.options.notes)
        opening = list(islice(items, _OPENING_ITEMS))
        # All its items are one document.
        words = from_list(" ".join(opening).replace(separator, " ").split())
        detector = detector.going_on(detector.of_paragraphs(words, np.array([0, len(words)])), None)
        opened = replace(opened, kind=Kind.TEXTS, content=chain(opening, items))
    return opened, detector, False


def _items(text: PlainText, separator: str, notes: Notes) -> Iterator[str]:
    """Stimuli are listed one a line, so a line that ends a sentence ends a text too."""
    item: list[str] = []
    held = ""
    for block in chain(text.blocks, ["\n\n"]):
        *lines, held = (held + block).split("\n")
        for line in (line.removesuffix("\r") for line in lines):
            item += [line] if line.strip() else []
            if item and (not line.strip() or ENDS_SENTENCE.search(line.replace(separator, ""))):
                if len(item) > 1:
                    notes.add(_LINES_JOINED.format(text.source))
                yield "\n".join(item)
                item = []


def wording(words: Strings, starts: Ints, unspaced: Flags | None = None) -> Strings:
    """The words of each group, as one string."""
    return Words(words, np.append(starts, len(words))).joined(unspaced)


def _as_word_table(opened: Input) -> Input:
    """A table whose `text` is a region's, so that its rows are read together as sentences."""
    roles = opened.roles
    text, region = roles.require("text"), roles.require(REGION)
    table, first = roles.table.peeked()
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


def regions_of(
    part: WordRows,
    kept: list[str] | None,
    opens_text: Flags | None,
    given: str | None,
    notes: Notes,
) -> Batch:
    """A column marks the regions, which get the `kept` columns. Without those, each row is one.

    `given` is the user's choice of languages.
    """
    words, shares, row_of_token = _single_words(part, kept is None, given)
    tokens, firsts = shares.apart(words) if shares else words, part.tokens.offsets[:-1]
    if opens_text is not None:
        texts = np.searchsorted(firsts[opens_text], row_of_token[tokens.offsets[:-1]], "right")
        opens_text = np.diff(texts, prepend=0) > 0
    opens = np.ones(len(part.chunk), bool)
    if kept is not None:
        opens = ids.changes(ids.id_hashes(part.chunk, part.roles.require(REGION)))
        opens[firsts[part.opens_run]] = True
    starts = np.flatnonzero(np.diff(np.cumsum(opens)[row_of_token], prepend=-1))
    notes.omit(REGION, "without words", part.chunk.source, int(opens.sum()) - len(starts))
    labels = part.chunk.take(row_of_token[starts]).batch
    if kept is not None:
        names = list(dict.fromkeys([*(part.roles.key or part.roles.all("word_id")), *kept]))
        labels = with_columns(labels.select(names), {"text": wording(tokens.text, starts)})
    return Batch(words, labels, starts, shares, opens_text)


def _single_words(
    part: WordRows, a_row_each: bool, given: str | None
) -> tuple[Words, Shares | None, Ints]:
    """Rows may hold several words. Gives them one by one, and the row of each token."""
    cells = part.tokens
    if not (a_row_each or to_flags(pc.match_substring_regex(cells.text, r"[\s\pZ]")).any()):
        return part.words, part.shares, np.arange(len(cells))
    languages = cells.languages_at()
    split = split_texts(cells.text, LanguageDetector.knowing(languages), in_words=not a_row_each)
    runs = np.append(cells.offsets[:-1][part.opens_run], len(cells))
    words = Words(split.words.text, np.unique(np.searchsorted(split.text_of_word, runs)))
    languages, shares = languages[split.text_of_word], None
    if part.shares:
        words, shares = join_tokens(words.in_languages(languages))
        languages = languages[shares.word_of_token.searchsorted(np.arange(len(words)))]
    if "sentence_id" not in part.roles:
        words, _ = in_sentences(words, shares, given)
    return words.in_languages(languages), shares, split.text_of_word
