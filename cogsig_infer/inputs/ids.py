"""Ids: which cells are the same id, and which columns the data shows to be ids."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, all_digits, string_buffers, to_arrow, to_flags
from cogsig_infer.errors import CogsigError
from cogsig_infer.tables import Chunk
from cogsig_kernels.jit import Doubles, Flags, Hashes, Ints
from cogsig_kernels.order import extend_keys

_ENDS_SENTENCE = r"""([.!?…。！？؟।]["'”’»)\]]*|<EOS>)$"""
_OPENS_SENTENCE = r"""^["'“‘«(\[¿¡]*\p{Lu}"""
_MOSTLY = 0.8
"""An id changes between sentences at least this often, though not all are written as such."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def plain_ids(cells: Strings) -> Strings:
    """Ids as typed, less any padding. Only `3` and `3.0` are one, since they are one number."""
    if all_digits(cells):
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    has_points = ord(".") in string_buffers(cells)[1]
    return pc.replace_substring_regex(cells, r"^(-?\d+)\.0+$", r"\1") if has_points else cells


def hashed(cells: Strings) -> Hashes:
    hashes = np.zeros(len(cells), np.uint64)
    extend_keys(hashes, *string_buffers(cells))
    return hashes


def id_hashes(chunk: Chunk, name: str) -> Hashes:
    return hashed(plain_ids(chunk.strings(name)))


def combined(hashes: Iterable[Hashes], rows: int) -> Hashes:
    """One key a row for several ids. It is never 0."""
    keys = np.zeros(rows, np.uint64)
    for column in hashes:
        keys = keys * _MIXER + column
    return keys | np.uint64(1 << 63)


def changes(hashes: Hashes) -> Flags:
    """The rows that differ from the one before. The first does not."""
    changed = np.zeros(len(hashes), bool)
    changed[1:] = hashes[1:] != hashes[:-1]
    return changed


@dataclass(frozen=True)
class Evidence:
    """What some rows of a word table show about where its sentences begin."""

    words: Strings
    breaks: Flags
    """The rows at which one is known to begin, such as where `sentence_id` changes."""
    word_ids: Doubles | None

    def look_like_breaks(self, rows: Ints) -> Flags:
        """After a full stop, at a capital, or where the sentence's first word comes again."""
        before, here = (self.words.take(to_arrow(at)) for at in (rows - 1, rows))
        known = np.append(0, np.flatnonzero(self.breaks))
        first = self.words.take(to_arrow(known[np.searchsorted(known, rows, "right") - 1]))
        found = ends_sentence(before) | _match(here, _OPENS_SENTENCE)
        if self.word_ids is not None:
            return np.asarray(found | (self.word_ids[rows] != self.word_ids[rows - 1] + 1))
        return found | (to_flags(pc.equal(here, first)) & ~to_flags(pc.equal(here, before)))

    def is_id(self, changed: Flags, by_name: bool) -> bool | None:
        """Whether a column that changes at these rows is an id; None if nothing hangs on it.

        A column that is one `by_name` gets the benefit of the doubt where the words tell nothing.
        """
        if not len(inside := np.flatnonzero(changed & ~self.breaks)):
            return None
        if by_name and self.word_ids is None and not self._written_as_sentences:
            return bool(changed.sum() < len(changed) / 2)
        doubtful = np.count_nonzero(~self.look_like_breaks(inside))
        if changed.sum() > len(changed) / 2:  # Words in capitals would bear out any column.
            before = self.words.take(to_arrow(inside - 1))
            standing = self.word_ids is not None and not doubtful
            return bool(by_name and (standing or ends_sentence(before).all()))
        return bool(doubtful <= (1 - _MOSTLY) * (changed.sum() if by_name else len(inside)))

    def run_over_sentences(self, changed: Flags) -> bool:
        """Whether ids that change at these rows often stay the same from sentence to sentence."""
        written = ends_sentence(self.words[:-1]) & _match(self.words[1:], _OPENS_SENTENCE)
        missed = written & ~(changed | self.breaks)[1:]
        return bool(missed.sum() > (1 - _MOSTLY) / 2 * written.sum())

    @cached_property
    def _written_as_sentences(self) -> bool:
        return bool(ends_sentence(self.words).any())


def ends_sentence(words: Strings) -> Flags:
    return _match(words, _ENDS_SENTENCE)


def _match(words: Strings, pattern: str) -> Flags:
    return to_flags(pc.match_substring_regex(words, pattern))


def id_columns(chunk: Chunk, but: Iterable[str | None] = ()) -> list[str]:
    """The columns that could hold ids at all."""
    schema, taken = chunk.batch.schema, set(but)
    return [
        field.name
        for field in schema
        if field.name and field.name not in taken and schema.names.count(field.name) == 1
        if not (pa.types.is_nested(field.type) or pa.types.is_binary(field.type))
    ]


def is_filled(chunk: Chunk, name: str) -> Flags:
    return np.diff(string_buffers(chunk.strings(name))[0]) > 0


def heads_its_rows(chunk: Chunk, name: str, words: Strings) -> bool:
    """Whether an id is written only where it changes, as merged cells leave it."""
    filled = is_filled(chunk, name)
    if not filled[:1].any() or filled.mean() >= 0.5:
        return False
    if (filled & ~changes(id_hashes(chunk, name)))[1:].any():
        return False
    evidence = Evidence(words, np.zeros(len(chunk), bool), None)
    return evidence.is_id(np.append(False, filled[1:]), by_name=True) is not False


def filled_down(chunk: Chunk, name: str) -> Chunk:
    above = np.maximum.accumulate(np.arange(len(chunk)) * is_filled(chunk, name))
    column, place = chunk.batch[name].take(to_arrow(above)), chunk.batch.schema.names.index(name)
    return replace(chunk, batch=chunk.batch.set_column(place, name, column))


def counts_words(chunk: Chunk, name: str) -> bool:
    """Whether a column mostly rises by one from row to row, as words' numbers do."""
    if not _match(chunk.strings(name)[:3], r"^\s*\d").all():
        return False
    try:
        steps = np.diff(chunk.numbers(name))
    except CogsigError:
        return False
    return bool(len(steps) and np.mean(steps == 1) >= 0.5 and np.mean(steps == 0) < 0.1)


def word_counter(chunk: Chunk, names: Iterable[str]) -> tuple[str | None, Flags]:
    """Of the columns that count words, the one that starts again most often, and where it does."""
    restarts = {
        name: np.append(False, np.diff(chunk.numbers(name)) < 1)
        for name in names
        if counts_words(chunk, name)
    }
    name = max(restarts, key=lambda name: restarts[name].sum(), default=None)
    return name, restarts[name] if name else np.zeros(len(chunk), bool)


def likely_ids(chunk: Chunk, word: str, taken: Iterable[str | None] = ()) -> dict[str, str]:
    """The roles that columns with unknown names seem to play, for an error's advice."""
    names, words = id_columns(chunk, [word, *taken]), chunk.strings(word)
    counter, breaks = word_counter(chunk, names)
    names = [name for name in names if not counts_words(chunk, name)]
    for name in names:
        chunk = filled_down(chunk, name) if heads_its_rows(chunk, name, words) else chunk
    evidence = Evidence(words, breaks, None)
    changed = {name: changes(id_hashes(chunk, name)) for name in names}
    ids = [
        name
        for name, rows in changed.items()
        if rows.any() and evidence.is_id(rows, by_name=True) is not False
    ]
    # The one that changes most often tells sentences apart; a reader changes least.
    ids.sort(key=lambda name: -changed[name].sum())
    roles = ["sentence_id", "text_id", "reader"]
    if ids and evidence.run_over_sentences(np.any([changed[name] for name in ids], axis=0)):
        roles = ["text_id", "trial", "reader"]
    found = dict(zip(roles, ids, strict=False))
    return found | ({"word_id": counter} if counter else {})


def as_options(roles: dict[str, str]) -> str:
    quoted = (
        f"{role}={name}" if name.isidentifier() else f'"{role}={name}"'
        for role, name in roles.items()
    )
    return " ".join(f"--column {pair}" for pair in quoted)
