"""Word tables whose rows are a treebank's tokens, as the words that were printed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import from_list, to_flags
from cogsig_infer.inputs.ids import changes, key_hashes, run_offsets
from cogsig_infer.inputs.options import ReadOptions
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
from cogsig_infer.text.language_detection import LanguageDetector, Paragraphs, language_numbers
from cogsig_infer.words import Words
from cogsig_kernels.jit import Bytes, Flags, Ints

_OPENING_ROWS = 2000
"""A table is judged once, on this many rows, so that the size of a chunk does not matter."""
_JOINED = (
    "{} holds split tokens. They were joined as they would be printed, and a word's predicted "
    "values are shared among its tokens."
)
_MARKERS = "{} holds markers, such as <s>. Nobody reads those, so they get no time."
_YES, _NO = ["true", "yes", "1"], ["false", "no", "0"]


def printed_rows(
    opened: Input, detector: LanguageDetector, only: Sequence[str] | None, notes: Notes
) -> Iterator[WordRows]:
    """As `word_rows`, with the languages detected and any split tokens joined.

    A table is one document, and is judged by its first part. Each list of tokens is its own.
    What that shows goes to `notes`, since the table's own are by then some blocks ahead.
    """
    options = opened.options
    if opened.from_lists:
        return on_workers(partial(_of_lists, detector), word_rows(opened, only), options)
    if only is not None:
        only = [*only, *(n for n in (SPACE_AFTER, PRINTED_FORM) if n in opened.table.names)]
    parts = word_rows(opened, only, keeps_all=only is None)
    return as_printed(parts, detector, options, notes)


def as_printed(
    parts: Iterable[WordRows], detector: LanguageDetector, options: ReadOptions, notes: Notes
) -> Iterator[WordRows]:
    """As `printed_rows`, for the parts of one table."""
    found = _with_paragraphs(parts, detector, notes)
    part, paragraphs = first = next(found)
    joining = Joining.of(replace(part, words=paragraphs.of_tokens(part.words)), notes)

    def printed(found: tuple[WordRows, Paragraphs], notes: Notes) -> WordRows:
        part, paragraphs = joining.applied(*found, notes), found[1]
        if part.shares:
            paragraphs = paragraphs.joined(part.words.text, part.shares.word_of_token)
        return replace(part, words=paragraphs.of_sentences(part.words))

    return on_workers(printed, chain([first], found), options)


def _with_paragraphs(
    parts: Iterable[WordRows], detector: LanguageDetector, notes: Notes
) -> Iterator[tuple[WordRows, Paragraphs]]:
    """For the rule of languages, a word table is one document and its texts are the paragraphs."""
    found, last_key = None, None
    for part in parts:
        chunk, roles, firsts = part.chunk, part.roles, part.words.offsets[:-1]
        keys = key_hashes(part.heads, roles.passage_key) if roles.passage_key else firsts * 0
        if found is not None:
            goes_on = len(keys) and keys[0] == last_key
            detector = detector.going_on(found, int(found.edges[-1]) - 1 if goes_on else None)
        edges, named = np.append(firsts[changes(keys)], len(chunk)), _named_languages(part, notes)
        edges = np.union1d([0], edges if named is None else [*edges, *run_offsets(named)])
        own = replace(
            detector,
            document_of_text=np.zeros(len(edges) - 1, np.int64),
            language_of_text=None if named is None else named[edges[:-1]],
        )
        found, last_key = own.of_paragraphs(part.words.text, edges), keys[-1:]
        yield part, found


def _named_languages(part: WordRows, notes: Notes) -> Bytes | None:
    name = part.roles.get("language")
    return language_numbers(part.chunk.batch[name], part.chunk.source, notes) if name else None


def _of_lists(detector: LanguageDetector, part: WordRows, notes: Notes) -> WordRows:
    if (named := _named_languages(part, notes)) is not None:
        detector = replace(detector, language_of_text=named[_runs(part)[:-1]])
    words, shares, lists = join_lists(part.words.text, _runs(part), detector)
    if len(words) < np.count_nonzero(shares.fractions):
        notes.add(_JOINED.format(part.chunk.source))
    return _with_words(part, words, shares, lists, notes)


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

    def applied(self, part: WordRows, paragraphs: Paragraphs, notes: Notes) -> WordRows:
        """Without ids, sentences are found again, once their marks stand as they were printed."""
        text, chunk = part.words.text, part.chunk
        if not len(text) or (not self.split and unmarked(text) is text):
            return part
        runs = paragraphs.of_tokens(Words(text, _runs(part)))
        words, shares = join_tokens(
            runs,
            split=np.full(runs.sentence_count, self.split),
            space_after=~_among(chunk, _NO) if self.knows_spaces else None,
            printed=chunk.strings(PRINTED_FORM)
            if PRINTED_FORM in chunk.batch.schema.names
            else None,
        )
        run = np.arange(words.sentence_count)
        if "sentence_id" not in part.roles:
            words, run = in_sentences(words, shares, paragraphs.evidence.given)
        return _with_words(part, words, shares, run, notes)


def _runs(part: WordRows) -> Ints:
    return np.append(part.words.offsets[:-1][part.opens_run], len(part.words))


def _with_words(part: WordRows, words: Words, shares: Shares, run: Ints, notes: Notes) -> WordRows:
    """`run` numbers each sentence's."""
    if not shares.fractions.all():
        notes.add(_MARKERS.format(part.chunk.source))
    return replace(part, words=words, shares=shares, opens_run=np.diff(run, prepend=-1) > 0)


def _among(chunk: Chunk, answers: list[str]) -> Flags:
    return to_flags(pc.is_in(pc.ascii_lower(chunk.strings(SPACE_AFTER)), from_list(answers)))
