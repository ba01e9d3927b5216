"""Word tables: one row a word, read as whole sentences in reading order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, from_buffers, string_buffers, to_flags
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import keys, repairs
from cogsig_infer.inputs.roles import Roles, column_option
from cogsig_infer.inputs.sources import Input, Kind
from cogsig_infer.inputs.text_advice import column_advice
from cogsig_infer.notes import Notes
from cogsig_infer.tables import Chunk
from cogsig_infer.tables.columns import listed
from cogsig_infer.text.joining import Shares
from cogsig_infer.text.splitting import sentence_offsets
from cogsig_infer.words import END_MARK, MAX_SENTENCE_WORDS, TOO_LONG, Words
from cogsig_kernels.jit import Flags, Ints

OPENING_ROWS = 5000
"""A stream's roles are settled on this many rows, so that the size of a chunk does not matter."""
_MOST_PHRASES = 0.2
SWALLOWED_ROWS = (
    "this word holds a line break, so a quote in it has swallowed the next rows. "
    'A cell with a quote in it is written like this: """Hello,".'
)


class OutOfOrder(CogsigError):
    """Rows that could be sorted, if the earlier ones had not gone to the output already."""


@dataclass(frozen=True)
class WordRows:
    """Whole sentences of a word table, and the rows that they come from."""

    words: Words
    """In a table without words, these are empty, and a sentence is the rows of one key."""
    chunk: Chunk
    roles: Roles
    opens_run: Flags
    """For each sentence, whether the ids begin it, and not just its punctuation."""
    shares: Shares | None = None
    """Where the rows are tokens, and `words` what they were printed as."""
    order: Ints | None = None
    """If the rows had to be sorted, where each stood in the table. They then come all at once."""

    @property
    def words_of_rows(self) -> Words:
        return self.shares.apart(self.words) if self.shares else self.words

    @property
    def heads(self) -> Chunk:
        """The first row of each sentence."""
        return self.chunk.take(self.words_of_rows.offsets[:-1])


def whole_word_table(opened: Input, needs_words: bool = True) -> WordRows:
    """All rows, sorted by their ids if they are not in reading order."""
    return _whole(opened, Chunk.join(list(_chunks(opened, None, needs_words))))


def word_rows(
    opened: Input, only: Sequence[str] | None = None, needs_words: bool = True
) -> Iterator[WordRows]:
    """Stream a word table, in one batch or more. No sentence is cut between two.

    Its rows have the ids, the words, and all other columns or at least those in `only`. If its
    first rows are not in reading order, the table is read whole, and sorted.
    """
    chunks, held = _chunks(opened, only, needs_words), list[Chunk]()
    while sum(map(len, held)) <= OPENING_ROWS and (chunk := next(chunks, None)) is not None:
        held.append(chunk)
    rest: Chunk | None = Chunk.join(held)
    assert rest is not None
    opening = rest[:OPENING_ROWS]
    streams = len(rest) > OPENING_ROWS and not (opened.in_memory or opened.roles.is_wordless)
    if streams:
        roles, arrangement = _settled(opened, opening)
    if not streams or arrangement.order is not None:
        yield _whole(opened, Chunk.join([rest, *chunks]))
        return
    seen = keys.SeenRuns()
    for following in chain(chunks, [None]):
        chunk = rest
        try:
            hashes, places = keys.keys_and_places(chunk, roles)
            # The last run may go on in the following chunk.
            offsets = keys.runs(hashes, places)[: None if following is None else -1]
            stray = keys.first_stray(chunk, roles, hashes, places, offsets, seen)
        except keys.Fault as fault:
            raise CogsigError(f"{fault} Fix the cell.") from None
        if stray is not None:
            roles = _letting_ids_repeat(opened, roles, opening, chunk, stray)
            if (stray := keys.first_stray(chunk, roles, hashes, places, offsets, seen)) is not None:
                raise _out_of_order(chunk, roles, stray)
        whole = int(offsets[-1])
        if len(chunk) - whole > MAX_SENTENCE_WORDS:
            raise chunk.error(whole, TOO_LONG)
        if following is not None:
            rest = Chunk.join([chunk[whole:], following])
        if whole:
            yield _in_sentences(opened, chunk[:whole], roles, offsets)


def _whole(opened: Input, chunk: Chunk) -> WordRows:
    roles, arrangement = _settled(opened, chunk)
    if (order := arrangement.order) is not None:
        opened.options.notes.understand(opened.source, "rows sorted by their ids")
        chunk = chunk.take(order)
    return replace(_in_sentences(opened, chunk, roles, arrangement.offsets), order=order)


def _settled(opened: Input, chunk: Chunk) -> tuple[Roles, keys.Arrangement]:
    roles, notes = opened.roles, opened.options.notes
    repairs.refuse_numbers_as_words(chunk, roles)
    if not (roles.key or roles.place or roles.single_readers or "sentence_id" in roles.named):
        raise CogsigError(
            f"{opened.source} has no sentence_id column; it has {listed(roles.table.names)}.\n"
            f"{repairs.ids_for_sentences(chunk, roles)} If it is all one text, give "
            f"{column_option('sentence_id', '')}."
        )
    roles, arrangement = repairs.settled(chunk, roles, notes)
    kind = "table without words" if roles.is_wordless else Kind.WORD_TABLE
    notes.understand(opened.source, f"{kind} ({roles.described(with_measures=False)})")
    return roles, arrangement


def _letting_ids_repeat(
    opened: Input, roles: Roles, opening: Chunk, chunk: Chunk, stray: int
) -> Roles:
    """A second reader's rows may begin far down a file. Beside the opening rows, they show so."""
    known = Chunk.join([opening, chunk.filter(chunk.rows > opening.rows[-1])])
    found, arrangement = repairs.settled(known, roles, opened.options.notes)
    if arrangement.order is not None or found.key != roles.key:
        raise _out_of_order(chunk, roles, stray)
    return found


def _out_of_order(chunk: Chunk, roles: Roles, row: int) -> OutOfOrder:
    names = ", ".join([*roles.key, *filter(None, [roles.place])])
    return OutOfOrder(
        str(chunk.error(row, f"by its {names}, this row is out of reading order."))
        + " Sort the rows or, if ids start again in each text or for each reader, name that "
        "column with --column text_id=NAME or reader=NAME."
    )


def _chunks(opened: Input, only: Sequence[str] | None, needs_words: bool) -> Iterator[Chunk]:
    if opened.kind == Kind.MATLAB or (opened.roles.duration and opened.roles.program):
        raise CogsigError(
            f"{opened.source} holds recordings, not a row for each word. "
            "Make a word table of it with cogsig prepare."
        )
    roles = opened.roles
    if needs_words and "word" not in roles:
        raise no_words(opened)
    # Any spare column may turn out to be what tells rows apart.
    needed = [*roles.key, *roles.all("word_id", "word", "region", "electrode"), *roles.spare]
    for chunk in roles.table.chunks(None if only is None else [*needed, *only]):
        word = roles.get("word")
        yield _with_words(chunk, word, opened.options.notes) if word else chunk


def no_words(opened: Input) -> CogsigError:
    """The error for a table without words, in a command that needs them."""
    roles = opened.roles
    lacks = f"{opened.source} has no word or text column; it has {listed(roles.table.names)}."
    if not (roles.measures or roles.place):
        return CogsigError(f"{lacks} {column_advice(roles.table)}")
    advice = repairs.word_option(next(roles.table.chunks()), roles)
    return CogsigError(
        f"{lacks}\nThis command needs the words; cogsig prepare and cogsig bridge do not. "
        + (advice or "If a column holds them, name it with --column word=NAME.")
    )


def _in_sentences(opened: Input, chunk: Chunk, roles: Roles, runs: Ints) -> WordRows:
    """`runs` are the offsets of the rows' keys. Without sentence ids, punctuation divides those."""
    if (too_long := np.diff(runs) > MAX_SENTENCE_WORDS).any():
        raise chunk.error(runs[too_long.argmax()], TOO_LONG)
    word = roles.get("word")
    words = _words(chunk, word) if word else from_buffers(np.zeros(len(chunk) + 1, np.int32), b"")
    # Lists of tokens are split into sentences later, once they have been joined.
    if not (word and len(chunk)) or "sentence_id" in roles or opened.from_lists:
        return WordRows(Words(words, runs), chunk, roles, np.ones(len(runs) - 1, bool))
    sentences = sentence_offsets(words, runs, opened.options.language)
    return WordRows(Words(words, sentences), chunk, roles, np.isin(sentences[:-1], runs))


def _with_words(chunk: Chunk, name: str, notes: Notes) -> Chunk:
    offsets, _ = string_buffers(chunk.strings(name))
    empty = offsets[1:] == offsets[:-1]
    for row in chunk.rows[empty]:
        reason = (
            f"{name} is empty. Fill it in or drop the row. "
            "(pandas blanks words such as None unless it reads with keep_default_na=False.)"
        )
        notes.reject(chunk.source, row, reason, "row")
    return chunk.filter(~empty) if empty.any() else chunk


def note_gaps(part: WordRows, opened: Input) -> None:
    """Tables for analysis often lack some words, which changes the surprisal of all later ones."""
    if opened.options.context is None or (name := part.roles.get("word_id")) is None:
        return
    skips = np.diff(part.chunk.numbers(name), prepend=0) > 1
    if skips[part.words_of_rows.positions > 0].any():
        opened.options.notes.add(
            f"{opened.source}: {name} skips numbers. If words were left out, surprisal lacks them "
            "as context: predict for the whole sentences, and then drop the rows."
        )


def holds_regions(part: WordRows) -> bool:
    """Whether so many cells have several words that the rows cannot be words."""
    phrases = to_flags(pc.match_substring(part.words.text, " "))
    return bool(phrases.sum() > _MOST_PHRASES * len(phrases))


def _words(chunk: Chunk, name: str) -> Strings:
    text = chunk.strings(name)
    offsets, data = string_buffers(text)
    content = data[offsets[0] : offsets[-1]].tobytes()
    if (at := content.find(b"\n")) >= 0:
        raise chunk.error(
            int(np.searchsorted(offsets, offsets[0] + at, "right")) - 1,
            SWALLOWED_ROWS,
        )
    if END_MARK.encode() in content:
        marked = pc.ends_with(text, END_MARK)
        bare = pc.utf8_slice_codeunits(text.filter(marked), 0, -len(END_MARK))
        return pc.replace_with_mask(text, marked, bare)
    return text
