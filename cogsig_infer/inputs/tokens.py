"""Word tables whose rows are a treebank's tokens, as the words that were printed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import from_list, to_flags
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.sources import Input
from cogsig_infer.inputs.word_tables import WordRows, word_rows
from cogsig_infer.notes import Notes
from cogsig_infer.tables import Chunk
from cogsig_infer.tables.conll import PRINTED_FORM, SPACE_AFTER
from cogsig_infer.tables.json_lines import LATE_KEY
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
    opened: Input, detector: LanguageDetector, only: Sequence[str] | None = None
) -> Iterator[WordRows]:
    """As `word_rows`, with the language detected and any split tokens joined."""
    if opened.from_lists:
        yield from _of_lists(opened, detector, only)
        return
    if only is not None:
        only = [*only, *(n for n in (SPACE_AFTER, PRINTED_FORM) if n in opened.table.names)]
    notes, earlier = opened.options.notes, len(opened.options.notes.left_out)
    for part in joined_rows(detector.along(word_rows(opened, only)), notes):
        late = [one.where for one in notes.left_out[earlier:] if one.reason == LATE_KEY]
        if late and only is None:  # All columns are to go to the output, which would lack this one.
            raise CogsigError(f"{late[0]} is a key {LATE_KEY}. Give it to line 1 too, as null.")
        yield part


def _of_lists(
    opened: Input, detector: LanguageDetector, only: Sequence[str] | None
) -> Iterator[WordRows]:
    for part in word_rows(opened, only):
        words, shares = join_lists(part.words.text, _runs(part), detector)
        if len(words) < np.count_nonzero(shares.fractions):
            opened.options.notes.add(_JOINED.format(opened.source))
        yield _with_words(part, words, shares, opened.options.notes)


def joined_rows(parts: Iterator[WordRows], notes: Notes) -> Iterator[WordRows]:
    """The rows of one table, whose language has been detected, with any split tokens joined."""
    opening: list[WordRows] = []
    while sum(len(part.words) for part in opening) < _OPENING_ROWS and (part := next(parts, None)):
        opening.append(part)
    first = opening[0].chunk[:_OPENING_ROWS]
    names = first.batch.schema.names
    knows_spaces = SPACE_AFTER in names and bool(_among(first, _YES + _NO).all())
    if split := knows_spaces or PRINTED_FORM in names:
        notes.understand(first.source, "tokens joined as printed")
    elif split := _look_split(Words.join([part.words for part in opening])):
        notes.add(_JOINED.format(first.source))
    parts, opening = chain(iter(opening), parts), []
    for part in parts:
        as_printed = not split and unmarked(part.words.text) is part.words.text
        yield (
            part if as_printed or not len(part.words) else _joined(part, split, knows_spaces, notes)
        )


def _look_split(words: Words) -> bool:
    opening = words.between(0, int(np.searchsorted(words.offsets[:-1], _OPENING_ROWS)))
    return bool(are_split(opening, np.array([0, opening.sentence_count]))[0])


def _joined(part: WordRows, split: bool, knows_spaces: bool, notes: Notes) -> WordRows:
    runs, chunk = Words(part.words.text, _runs(part)), part.chunk
    words, shares = join_tokens(
        runs.in_language(str(part.words.language)),
        split=np.full(runs.sentence_count, split),
        space_after=~_among(chunk, _NO) if knows_spaces else None,
        printed=chunk.strings(PRINTED_FORM) if PRINTED_FORM in chunk.batch.schema.names else None,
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
