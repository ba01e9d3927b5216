"""Word tables whose rows are a treebank's tokens, as the words that were printed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import from_list, to_flags
from cogsig_infer.inputs.sources import Input
from cogsig_infer.inputs.texts import on_workers
from cogsig_infer.inputs.word_tables import WordRows, word_rows
from cogsig_infer.notes import Notes
from cogsig_infer.tables import Chunk
from cogsig_infer.tables.conll import PRINTED_FORM, SPACE_AFTER
from cogsig_infer.text.joining import (
    Shares,
    are_split,
    in_sentences,
    join_lists,
    join_tokens,
    unmarked,
)
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.words import Words
from cogsig_kernels.jit import Flags, Ints

_OPENING_ROWS = 2000
"""A table is judged once, on this many rows, so that the size of a chunk does not matter."""
_JOINED = (
    "{} holds split tokens. They were joined as they would be printed, and each word's values "
    "shared among its tokens."
)
_MARKERS = "{} holds markers, such as <s>. Nobody reads those, so they get no time."
_YES, _NO = ["true", "yes", "1"], ["false", "no", "0"]


def printed_rows(
    opened: Input, detector: LanguageDetector, only: Sequence[str] | None, notes: Notes
) -> Iterator[WordRows]:
    """As `word_rows`, with the language detected and any split tokens joined.

    A table is one document, and is judged by its first part. Each list of tokens is its own.
    What that shows goes to `notes`, since the table's own are by then some blocks ahead.
    """
    if opened.from_lists:
        return on_workers(_of_lists, word_rows(opened, only), detector, opened.options)
    if only is not None:
        only = [*only, *(n for n in (SPACE_AFTER, PRINTED_FORM) if n in opened.table.names)]
    parts = word_rows(opened, only, keeps_all=only is None)
    first = next(parts)
    opening = detector.of_words(first.words)
    language = str(opening.language)
    joining = Joining.of(replace(first, words=opening), notes)

    def printed(numbered: tuple[int, WordRows], own: LanguageDetector, notes: Notes) -> WordRows:
        number, part = numbered
        own.check(part.words.text, language, (number + 1) * len(part.words))
        return joining.applied(replace(part, words=part.words.in_language(language)), notes)

    return on_workers(printed, enumerate(chain([first], parts)), detector, opened.options)


def _of_lists(part: WordRows, detector: LanguageDetector, notes: Notes) -> WordRows:
    words, shares = join_lists(part.words.text, _runs(part), detector)
    if len(words) < np.count_nonzero(shares.fractions):
        notes.add(_JOINED.format(part.chunk.source))
    return _with_words(part, words, shares, notes)


@dataclass(frozen=True)
class Joining:
    """How the rows of one table make up words."""

    split: bool
    """Whether they are split tokens. Markers, such as `<s>`, are looked for in any case."""
    knows_spaces: bool

    @staticmethod
    def of(first: WordRows, notes: Notes) -> "Joining":
        chunk, words, names = (
            first.chunk[:_OPENING_ROWS],
            first.words,
            first.chunk.batch.schema.names,
        )
        knows_spaces = SPACE_AFTER in names and bool(_among(chunk, _YES + _NO).all())
        if knows_spaces or PRINTED_FORM in names:
            notes.understand(chunk.source, "tokens joined as printed")
            return Joining(True, knows_spaces)
        opening = words.between(0, int(np.searchsorted(words.offsets[:-1], _OPENING_ROWS)))
        if split := bool(are_split(opening, np.array([0, opening.sentence_count]))[0]):
            notes.add(_JOINED.format(chunk.source))
        return Joining(split, False)

    def applied(self, part: WordRows, notes: Notes) -> WordRows:
        """The language of its words must have been detected."""
        text, chunk = part.words.text, part.chunk
        if not len(text) or (not self.split and unmarked(text) is text):
            return part
        runs = Words(text, _runs(part)).in_language(str(part.words.language))
        words, shares = join_tokens(
            runs,
            split=np.full(runs.sentence_count, self.split),
            space_after=~_among(chunk, _NO) if self.knows_spaces else None,
            printed=chunk.strings(PRINTED_FORM)
            if PRINTED_FORM in chunk.batch.schema.names
            else None,
        )
        return _with_words(part, words, shares, notes)


def _runs(part: WordRows) -> Ints:
    return np.append(part.words.offsets[:-1][part.opens_run], len(part.words))


def _with_words(part: WordRows, words: Words, shares: Shares, notes: Notes) -> WordRows:
    """Without ids, sentences are found again, now that their marks stand as they were printed."""
    if not shares.fractions.all():
        notes.add(_MARKERS.format(part.chunk.source))
    if "sentence_id" in part.roles:
        return replace(part, words=words, shares=shares)
    words, run = in_sentences(words, shares)
    return replace(part, words=words, shares=shares, opens_run=np.diff(run, prepend=-1) > 0)


def _among(chunk: Chunk, answers: list[str]) -> Flags:
    return to_flags(pc.is_in(pc.ascii_lower(chunk.strings(SPACE_AFTER)), from_list(answers)))
