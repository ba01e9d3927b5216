"""Any input, grouped into passages: its sentences, or its texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import to_arrow
from cogsig_infer.inputs.ids import changes, id_columns, id_hashes, key_hashes
from cogsig_infer.inputs.keys import SeenRuns
from cogsig_infer.inputs.sources import Input
from cogsig_infer.inputs.texts import TEXT_ID, TEXT_KINDS, TextBatch, text_batches
from cogsig_infer.inputs.tokens import printed_rows
from cogsig_infer.inputs.word_tables import WordRows
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.words import Words, offsets_of
from cogsig_kernels.jit import Flags, Hashes

PassageLevel = Literal["sentence", "text"]
_TO_OPENING = np.uint64(44)
"""Leaves 20 bits of a sentence's hash, as many as `SeenRuns` keeps of a run's opening."""


@dataclass(frozen=True)
class Passages:
    """Whole sentences. Those before the first opening end a passage of an earlier batch."""

    words: Words
    opens: Flags
    """For each sentence, whether it begins a passage."""
    labels: Any
    """A `pyarrow.RecordBatch` of ids and kept columns, with a row for each opening."""
    unspaced: Flags | None = None
    """Whether each word was typed right after the last, as in Chinese."""

    def cut(self, size: int) -> Iterator["Passages"]:
        """About `size` words at a time, in one piece or more."""
        if len(self.words) < 2 * size:
            yield self
            return
        opened = offsets_of(self.opens.astype(np.int64))
        for first, stop in self.words.cuts(size):
            labels = self.labels[int(opened[first]) : int(opened[stop])]
            rows = slice(self.words.offsets[first], self.words.offsets[stop])
            unspaced = None if self.unspaced is None else self.unspaced[rows]
            words = self.words.between(first, stop)
            yield Passages(words, self.opens[first:stop], labels, unspaced)


def input_passages(
    opened: Input, level: PassageLevel, detector: LanguageDetector
) -> Iterator[Passages]:
    """One batch or more, so that even an empty input tells its columns."""
    if opened.kind in TEXT_KINDS:
        return (_of_texts(texts, level) for texts in text_batches(opened, detector))
    return _of_word_table(opened, level, detector)


def _of_texts(texts: TextBatch, level: PassageLevel) -> Passages:
    split, ends = texts.split, texts.split.ends
    firsts, lasts = split.words.offsets[:-1], split.words.offsets[1:] - 1
    sentence_ids = split.sentence_ids[firsts]
    opens = texts.opens_text | (level == "sentence")
    places = {"sentence_id": sentence_ids, "start": split.starts[firsts], "end": ends[lasts]}
    columns = {name: to_arrow(own) for name, own in places.items() if level == "sentence"}
    labels = texts.labels(split.text_of_word[firsts[opens]], columns)
    return Passages(split.words, opens, labels, split.unspaced)


def _of_word_table(
    opened: Input, level: PassageLevel, detector: LanguageDetector
) -> Iterator[Passages]:
    kept = [opened.table.require(name) for name in opened.options.keep]
    text_starts, before = TextStarts(), 0
    for part in printed_rows(opened, detector, only=kept):
        if level == "sentence":
            opens, own_id = np.ones(part.words.sentence_count, bool), part.roles.get("sentence_id")
        else:
            opens, own_id = (
                text_starts.among(part),
                next(iter(part.roles.all(TEXT_ID, "trial")), None),
            )
        for name in _varying(part, opens, kept):
            opened.options.notes.add(
                f"{opened.source}: {name} changes within a {level}; --keep gives its first cell."
            )
        rows = part.heads.filter(opens).batch
        names = [*part.roles.passage_key, *filter(None, [own_id]), *kept]
        labels = {name: rows[name] for name in names}
        if own_id is None:
            numbers = {f"{level}_id": to_arrow(np.arange(before, before := before + rows.num_rows))}
            labels = numbers | labels | numbers
        yield Passages(part.words, opens, pa.RecordBatch.from_arrays([*labels.values()], [*labels]))


def _varying(part: WordRows, opens: Flags, names: list[str]) -> Iterator[str]:
    for name in filter(names.__contains__, id_columns(part.chunk)):
        changed = changes(id_hashes(part.chunk, name))
        changed[part.words_of_rows.offsets[:-1][opens]] = False
        if changed.any():
            yield name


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
