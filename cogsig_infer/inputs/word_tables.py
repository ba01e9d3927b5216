"""Word tables: one row a word, read as whole sentences in reading order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, from_buffers, string_buffers, to_flags
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import ids, keys, repairs
from cogsig_infer.inputs.kinds import Kind
from cogsig_infer.inputs.paths import column_advice
from cogsig_infer.inputs.roles import Roles, column_option
from cogsig_infer.inputs.sources import Input
from cogsig_infer.notes import Notes
from cogsig_infer.parallel import LIGHT
from cogsig_infer.tables import Chunk
from cogsig_infer.tables.columns import listed
from cogsig_infer.tables.json_lines import LATE_KEY
from cogsig_infer.text.joining import Shares
from cogsig_infer.text.language_detection import OPENING_WORDS, PARAGRAPH_WORDS
from cogsig_infer.text.splitting import sentence_offsets
from cogsig_infer.words import END_MARK, MAX_SENTENCE_WORDS, TOO_LONG, Words
from cogsig_kernels.jit import Doubles, Flags, Hashes, Ints

OPENING_ROWS = 5000
"""A stream's roles are settled on this many rows, so that the size of a chunk does not matter."""
_TAIL_ROWS = 500
"""Nearly every sentence is shorter, so the last one of a chunk is first looked for in these."""
_Runs = tuple[Hashes, Doubles | None, Ints]
"""Each row's key and place, and the offsets of the runs of rows that belong together."""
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
    def tokens(self) -> Words:
        """One for each row."""
        return self.shares.apart(self.words) if self.shares else self.words

    @property
    def heads(self) -> Chunk:
        """The first row of each sentence."""
        return self.chunk.take(self.tokens.offsets[:-1])


def whole_word_table(opened: Input, needs_words: bool = True) -> WordRows:
    """All rows, sorted by their ids if they are not in reading order."""
    return _whole(opened, Chunk.join(list(_chunks(opened, None, needs_words))))


def word_rows(
    opened: Input,
    only: Sequence[str] | None = None,
    needs_words: bool = True,
    keeps_all: bool = False,
) -> Iterator[WordRows]:
    """Stream a word table, in one part or more. No sentence is cut between two.

    The first part has at least `OPENING_WORDS` rows, or all, so later steps can judge the table by
    it. If the first rows are not in reading order, the table is read whole, and sorted.

    Its rows have the ids, the words, and all other columns or at least those in `only`. If the
    output `keeps_all` of them, a column that turns up too late for that is refused.
    """
    chunks, held = _chunks(opened, only, needs_words, keeps_all), list[Chunk]()
    while sum(map(len, held)) <= OPENING_ROWS and (chunk := next(chunks, None)) is not None:
        held.append(chunk)
    opening = Chunk.join(held)[:OPENING_ROWS]
    is_long = sum(map(len, held)) > OPENING_ROWS
    if is_long and not (opened.in_memory or opened.roles.is_wordless):
        roles, arrangement = _settled(opened, opening)
        if arrangement.order is None:
            return _streamed(opened, roles, opening, chain(held, chunks))
    return iter([_whole(opened, Chunk.join([*held, *chunks]))])


def _streamed(
    opened: Input, settled: Roles, opening: Chunk, chunks: Iterator[Chunk]
) -> Iterator[WordRows]:
    """Workers find each chunk's sentences. Whether one came before can only be checked in order."""

    def arranged(cut: tuple[Chunk, int]) -> tuple[WordRows, _Runs]:
        chunk, stop = cut
        hashes, places, runs = _runs(chunk, settled)
        runs = runs[runs <= stop]
        return _in_sentences(opened, chunk[:stop], settled, runs), (hashes, places, runs)

    roles, seen, notes = settled, keys.SeenRuns(), opened.options.notes.apart()
    for part, runs in opened.options.workers.map(arranged, _between_runs(chunks, settled), LIGHT):
        if (stray := keys.first_stray(part.chunk, roles, *runs, seen)) is not None:
            roles = _letting_ids_repeat(roles, opening, part.chunk, stray, notes)
            if (stray := keys.first_stray(part.chunk, roles, *runs, seen)) is not None:
                raise _out_of_order(part.chunk, roles, stray)
        yield replace(part, roles=roles)
    opened.options.notes.absorb(notes)


def _between_runs(chunks: Iterator[Chunk], roles: Roles) -> Iterator[tuple[Chunk, int]]:
    """Chunks, each with the number of its rows that are whole runs. The rest open the next too."""
    chunk, fewest = next(chunks), OPENING_WORDS
    for following in chunks:
        tail = chunk[-_TAIL_ROWS:]
        last_run = np.flatnonzero(ids.changes(ids.key_hashes(tail, roles.key))).max(initial=0)
        if stop := _last_cut(tail, roles, int(last_run)):
            stop += len(chunk) - len(tail)
        elif len(chunk):
            stop = _last_cut(chunk, roles, int(_runs(chunk, roles)[2][-2]))
        if stop >= fewest:
            yield chunk, stop
            chunk, fewest = chunk[stop:], 1
        elif len(chunk) - stop > MAX_SENTENCE_WORDS:
            raise chunk.error(stop, TOO_LONG)
        chunk = Chunk.join([chunk, following])
    yield chunk, len(chunk)


def _last_cut(rows: Chunk, roles: Roles, last_run: int) -> int:
    """Before the last run or, if its text is too short yet to show its language, before that."""
    changes = ids.changes(ids.key_hashes(rows, roles.passage_key))
    last_text = int(np.flatnonzero(changes).max(initial=0))
    return last_run if last_run - last_text >= PARAGRAPH_WORDS else last_text


def _runs(chunk: Chunk, roles: Roles) -> _Runs:
    try:
        hashes, places = keys.keys_and_places(chunk, roles)
    except keys.Fault as fault:
        raise CogsigError(f"{fault} Fix the cell.") from None
    return hashes, places, keys.runs(hashes, places)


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
    roles: Roles, opening: Chunk, chunk: Chunk, stray: int, notes: Notes
) -> Roles:
    """A second reader's rows may begin far down a file. Beside the opening rows, they show so."""
    known = Chunk.join([opening, chunk.filter(chunk.rows > opening.rows[-1])])
    found, arrangement = repairs.settled(known, roles, notes)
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


def _chunks(
    opened: Input, only: Sequence[str] | None, needs_words: bool, keeps_all: bool = False
) -> Iterator[Chunk]:
    if opened.kind == Kind.MATLAB or (opened.roles.duration and opened.roles.program):
        raise CogsigError(
            f"{opened.source} holds recordings, not a row for each word. "
            "Make a word table of it with cogsig prepare."
        )
    roles = opened.roles
    if needs_words and "word" not in roles:
        raise no_words(opened)
    # Any spare column may turn out to be what tells rows apart.
    needed = [*roles.key, *roles.all("word_id", "word", "region", "electrode", "language")]
    needed += roles.spare
    word, notes = roles.get("word"), opened.options.notes
    earlier = len(notes.left_out)
    for chunk in roles.table.chunks(None if only is None else [*needed, *only]):
        if keeps_all and (
            late := [o.where for o in notes.left_out[earlier:] if o.reason == LATE_KEY]
        ):
            raise CogsigError(f"{late[0]} is a key {LATE_KEY}. Give it to line 1 too, as null.")
        yield _with_words(chunk, word, notes) if word else chunk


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
        text = pc.replace_with_mask(text, marked, bare)
    return text
