"""Any input as `Batch`es, whose rows of output are its words, regions, sentences or texts."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import to_arrow
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.batches import ROW, Batch, Request, with_columns
from cogsig_infer.inputs.ids import changes, id_columns, id_hashes, key_hashes
from cogsig_infer.inputs.keys import SeenRuns
from cogsig_infer.inputs.regions import NOT_MARKED, REGION, for_regions, regions_of, wording
from cogsig_infer.inputs.sources import Input
from cogsig_infer.inputs.texts import TEXT_ID, TEXT_KINDS, TextBatch, text_batches
from cogsig_infer.inputs.tokens import printed_rows
from cogsig_infer.inputs.word_tables import WordRows, holds_regions
from cogsig_infer.notes import Notes
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_kernels.jit import Flags, Hashes

_TO_OPENING = np.uint64(44)
"""Leaves 20 bits of a sentence's hash, as many as `SeenRuns` keeps of a run's opening."""


def input_batches(opened: Input, detector: LanguageDetector, request: Request) -> Iterator[Batch]:
    """One batch or more, so that even an empty input tells its columns."""
    a_row_each = False
    if request.level == "region":
        opened, detector, a_row_each = for_regions(opened, detector, request.separator)
    if opened.kind not in TEXT_KINDS:
        yield from _of_word_table(opened, detector, request, a_row_each)
        return
    has_words = is_marked = False
    for texts in text_batches(opened, detector, request.separator):
        if (regions := texts.split.regions) is not None:
            has_words, is_marked = has_words or len(regions) > 0, is_marked or bool(regions.any())
        yield _of_texts(texts, request)
    if has_words and not is_marked:
        lacks = f"{opened.source} has no {request.separator!r} before a word."
        raise CogsigError(f"{lacks} Check --regions.")


def _of_texts(texts: TextBatch, request: Request) -> Batch:
    split, words, is_region = texts.split, texts.split.words, request.level == "region"
    opens_text = texts.opens_text if request.context == "text" else None
    if request.level == "word":
        ids = {"sentence_id": to_arrow(split.sentence_ids), "word_id": to_arrow(words.positions)}
        spans = {"start": to_arrow(split.starts), "end": to_arrow(split.ends)}
        labels = texts.labels(split.text_of_word, {**ids, "word": words.text, **spans})
        return Batch(words, labels, opens_text=opens_text)
    if request.level == "text":
        starts = words.offsets[:-1][texts.opens_text]
        return Batch(words, texts.labels(split.text_of_word[starts], {}), starts)
    # A sentence or a region begins wherever its number, or the text's, changes.
    numbers = split.sentence_ids if split.regions is None else split.regions
    opens = (np.diff(numbers, prepend=-1) != 0) | (np.diff(split.text_of_word, prepend=-1) != 0)
    starts, lasts = np.flatnonzero(opens), np.flatnonzero(np.roll(opens, -1))
    ids = {REGION if is_region else "sentence_id": to_arrow(numbers[starts])}
    spans = {"start": to_arrow(split.starts[starts]), "end": to_arrow(split.ends[lasts])}
    # In a region's wording, a separator between two words stands for a space.
    unspaced = split.starts == np.roll(split.ends, 1) if is_region else split.unspaced
    typed = {"text" if is_region else "sentence": wording(words.text, starts, unspaced)}
    labels = with_columns(texts.labels(split.text_of_word[starts], ids | spans), typed)
    return Batch(words, labels, starts, opens_text=opens_text)


def _of_word_table(
    opened: Input, detector: LanguageDetector, request: Request, a_row_each: bool
) -> Iterator[Batch]:
    """Where words or regions have `a_row_each`, all of the table's columns are kept."""
    # Reading runs some blocks ahead of this, so these notes are added after all of its own.
    level, notes = request.level, opened.options.notes.apart()
    kept = [opened.table.require(name) for name in opened.options.keep]
    if level == "region":
        kept = [*opened.roles.all("condition", REGION), *kept]
    keeps_all = a_row_each or (level == "word" and not request.bare)
    text_starts, before = TextStarts(), 0
    for part in printed_rows(opened, detector, None if keeps_all else kept, notes):
        opens_text = text_starts.among(part) if "text" in (level, request.context) else None
        if request.context:
            _note_gaps(part, notes)
        if level == "word":
            batch = _words(part, request.bare, opens_text)
        elif level == "region":
            batch = regions_of(
                part, None if a_row_each else kept, opens_text, detector.given, notes
            )
            are_single_words = len(batch.labels) == len(batch.tokens) > 0
            if are_single_words and not before and REGION not in part.roles:
                raise CogsigError(NOT_MARKED.format(opened.source))
        else:
            batch = _passages(part, opens_text, kept, before, notes)
        before += len(batch.labels)
        yield batch
    opened.options.notes.absorb(notes)


def _words(part: WordRows, bare: bool, opens_text: Flags | None) -> Batch:
    if REGION in part.roles and holds_regions(part):
        raise CogsigError(
            f"{part.chunk.source} has a row for each region, and models are of single words. "
            "Say --level region, or give a row for each word."
        )
    labels = pa.record_batch({ROW: to_arrow(part.chunk.rows)}) if bare else part.chunk.batch
    return Batch(part.words, labels, None, part.shares, opens_text, order=part.order)


def _passages(
    part: WordRows, opens_text: Flags | None, kept: list[str], before: int, notes: Notes
) -> Batch:
    """Texts, if it is known which sentences open one, or else sentences.

    Those without an id of their own are numbered, and `before` of them have been.
    """
    level, roles = "sentence" if opens_text is None else "text", part.roles
    opens = slice(None) if opens_text is None else opens_text
    own_id = (roles.all("sentence_id") if opens_text is None else roles.all(TEXT_ID, "trial"))[:1]
    firsts = part.tokens.offsets[:-1][opens]
    for name in filter(kept.__contains__, id_columns(part.chunk)):
        if np.delete(changes(id_hashes(part.chunk, name)), firsts).any():
            varies = f"{part.chunk.source}: {name} changes within a {level}"
            notes.add(f"{varies}; --keep gives its first cell.")
    rows = part.chunk.take(firsts).batch
    columns = {name: rows[name] for name in [*roles.passage_key, *own_id, *kept]}
    if not own_id:
        numbers = {f"{level}_id": to_arrow(np.arange(before, before + len(rows)))}
        columns = numbers | columns | numbers
    labels = pa.record_batch(columns)
    if opens_text is None:
        labels = with_columns(labels, {"sentence": part.words.joined()})
    return Batch(part.words, labels, part.words.offsets[:-1][opens])


def _note_gaps(part: WordRows, notes: Notes) -> None:
    """Tables for analysis often lack some words, which changes the surprisal of all later ones."""
    for name in part.roles.all("word_id"):
        if (np.diff(part.chunk.numbers(name), prepend=0) > 1)[part.tokens.positions > 0].any():
            notes.add(
                f"{part.chunk.source}: {name} skips numbers. If words were left out, surprisal "
                "lacks them as context: predict for the whole sentences, and then drop the rows."
            )


class TextStarts:
    """A text of a word table begins where its id or reader changes, or sentence ids restart."""

    def __init__(self) -> None:
        self._seen = SeenRuns()
        # The text that is still open, and its first sentence. No real key is 0.
        self._text: Hashes = np.zeros(1, np.uint64)
        self._first: Hashes = np.zeros(1, np.uint64)

    def among(self, part: WordRows) -> Flags:
        """For each sentence of the next batch, whether it begins a text."""
        if (sentence_id := part.roles.get("sentence_id")) is None:
            return part.opens_run
        heads = part.heads
        texts = np.append(self._text, key_hashes(heads, part.roles.passage_key))
        sentences = np.append(self._first, id_hashes(heads, sentence_id))
        changed = np.append(True, changes(texts)[1:])
        firsts = sentences[changed][np.cumsum(changed) - 1]
        self._text, self._first = texts[-1:], firsts[-1:]
        opens: Flags = (sentences == firsts)[1:]
        openings = (sentences[1:][opens] >> _TO_OPENING).astype(float)
        if (stray := self._seen.first_stray(texts[1:][opens], openings, True)) is not None:
            row, name = np.flatnonzero(opens)[stray], part.roles.key[0]
            raise heads.error(
                row,
                f"{name} {heads.strings(name)[row]} is out of reading order. "
                "Sort the rows so that each text's are together.",
            )
        return opens
