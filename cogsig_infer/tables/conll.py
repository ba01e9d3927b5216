"""CoNLL-U and CoNLL-2003 as tables: a token a line, and a blank line after each sentence."""

import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import (
    Column,
    Strings,
    from_list,
    string_buffers,
    to_arrow,
    to_flags,
    to_list,
    to_numpy,
)
from cogsig_infer.errors import CogsigError
from cogsig_infer.notes import Notes
from cogsig_infer.tables.columns import header_score
from cogsig_infer.tables.decoding import BAD_BYTES, NOT_TEXT
from cogsig_infer.tables.table import MAX_ROW_BYTES, Chunk, Table, in_chunks
from cogsig_kernels.jit import Flags, Ints

SPACE_AFTER, PRINTED_FORM = "space_after", "printed_form"
CONLL_SUFFIXES = (".conllu", ".conllup", ".conll", ".iob", ".iob2", ".bio")
_UD_COLUMNS = "word_id word lemma upos xpos feats head deprel deps misc"
_TAG_COLUMNS = {2: ["word", "tag"], 4: ["word", "pos", "chunk", "ner"]}
_NEW_DOCUMENT, _NEW_UD_DOCUMENT, _SENTENCE_NAME = "-DOCSTART-", "# newdoc", "# sent_id"
_NO_TOKEN = r"^(?:-DOCSTART-|# ?(?:id |[\w.]+(?: id)? = |newdoc|newpar|(?:begin|end) document))"
_DECLARED_COLUMNS = re.compile(r"# global\.columns = (.*)")
_RENAMED = {"id": "word_id", "form": "word", "token": "word"}
_NO_SPACE = "SpaceAfter=No"
_FIRST_UD_WORD = re.compile(r"\s*(?:#.*\n\s*)*1(?:-\d+)?(?:\t[^\t\n]+){9}(?:\n|\Z)")
_ENTITY_TAG = re.compile(r"O|[BIESLU]-[^\W\d]\S*")
_NOUN_TAGS = {"NN", "NNS", "NNP", "NOUN", "PROPN"}
"""A column in capitals may be anything, but one with any of these holds parts of speech."""
_BLANK_LINE = re.compile(r"(?s:.*)\n[ \t]*\n")
_SAMPLE_LINES = 200


@dataclass(frozen=True)
class ConllShape:
    names: list[str]
    is_universal: bool = False
    marks_spaces: bool = False


CONLL_U = ConllShape(_UD_COLUMNS.split(), is_universal=True)


def conll_shape(sample: str, suffix: str, expected: Collection[str]) -> ConllShape | None:
    """The columns of a file that begins with `sample`, if it is in one of these formats."""
    if declared := _DECLARED_COLUMNS.match(sample):
        names = [_RENAMED.get(name, name) for name in declared[1].lower().split()]
        if "word" in names:
            return ConllShape(names, "word_id" in names, "misc" in names and _NO_SPACE in sample)
    if suffix == ".conllu" or _FIRST_UD_WORD.match(sample):
        return replace(CONLL_U, marks_spaces=_NO_SPACE in sample)
    lines = sample[: 200 * _SAMPLE_LINES].split("\n")[:_SAMPLE_LINES]
    lines = [line for line in lines[: max(len(lines) - 1, 1)] if not re.match(_NO_TOKEN, line)]
    rows = [line.split("\t" if "\t" in line else None) for line in map(str.strip, lines) if line]
    width = len(rows[0]) if rows else 4
    is_named = suffix in CONLL_SUFFIXES or sample.lstrip().startswith(_NEW_DOCUMENT)
    if not is_named and not _are_tagged(rows, expected):
        return None
    # Some files put a document's name, or the token's number, before the token.
    columns = [*zip(*rows, strict=False)][:-1] if len(rows) > 2 else []
    numbers = [all(map(str.isdecimal, cells)) for cells in columns]
    word = next((n for n, c in enumerate(columns) if not numbers[n] and len(set(c[:3])) > 1), 0)
    word = len(columns) if numbers and all(numbers) else word
    names = [f"column_{n + 1}" for n in range(width)]
    names[word] = "word"
    return ConllShape(names if word else _TAG_COLUMNS.get(width, names))


def _are_tagged(rows: list[list[str]], expected: Collection[str]) -> bool:
    """Whether each line is a token with its entity tag or its part of speech."""
    if len(rows) < 3 or any(len(row) != len(rows[0]) or len(row) < 2 for row in rows):
        return False
    columns = [*zip(*rows, strict=True)][1:]
    if all(map(_ENTITY_TAG.fullmatch, columns[-1])):
        return True
    has_tags = any("".join(cells).isupper() and _NOUN_TAGS & set(cells) for cells in columns)
    return has_tags and not header_score(rows[0], expected)  # `POS` in a header is no tag.


def open_conll(source: str, shape: ConllShape, blocks: Iterator[str], notes: Notes) -> Table:
    """A row for each token, after the numbers of its document and its sentence."""
    notes.understand(source, "CoNLL-U" if shape.is_universal else "CoNLL")
    names = list(dict.fromkeys(["text_id", "sentence_id", "word_id", *shape.names]))
    if shape.is_universal:
        names += ["sent_id", PRINTED_FORM, *[SPACE_AFTER] * shape.marks_spaces]

    def read(places: list[int]) -> Iterator[Chunk]:
        reader = _Reader(source, shape, notes)
        for text in _whole_sentences(source, blocks):
            columns, rows = reader.columns(text)
            batch = pa.RecordBatch.from_arrays([columns[name] for name in names], names)
            yield from in_chunks(source, batch.select(places), rows)

    return Table(source, names, read)


def _whole_sentences(source: str, blocks: Iterator[str]) -> Iterator[str]:
    """The text, cut at blank lines. Each part lacks its last line's break."""
    held, newlines = "", io.IncrementalNewlineDecoder(None, translate=True)
    for block in chain(blocks, [None]):
        held += newlines.decode(block or "", final=block is None)
        if block is None:
            yield held
        elif whole := _BLANK_LINE.match(held):
            yield held[: whole.end() - 1]
            held = held[whole.end() :]
        elif len(held) > MAX_ROW_BYTES:
            raise CogsigError(
                f"{source}: a sentence is over {MAX_ROW_BYTES >> 20} MB. "
                "Put a blank line after each."
            )


@dataclass
class _Reader:
    """Counts on from one part of a file to the next."""

    source: str
    shape: ConllShape
    notes: Notes
    lines: int = 0
    sentences: int = 0
    document: int = -1
    opens_document: bool = True

    def columns(self, text: str) -> tuple[dict[str, Column], Ints]:
        """The columns of these sentences, and each row's line."""
        lines = pc.ascii_trim_whitespace(pc.split_pattern(from_list([text]), "\n").flatten())
        is_universal, width = self.shape.is_universal, len(self.shape.names)
        marks = _start_with(lines, _NEW_UD_DOCUMENT if is_universal else _NEW_DOCUMENT)
        blank = np.diff(string_buffers(lines)[0]) == 0
        comments = _start_with(lines, "#") | marks
        if not is_universal and len(unsure := np.flatnonzero(comments)):  # A token may be a `#`.
            found = pc.match_substring_regex(lines.take(to_arrow(unsure)), _NO_TOKEN)
            comments[unsure] = to_flags(found)
        at = np.flatnonzero(~blank & ~comments)
        numbers, self.lines = at + self.lines + 1, self.lines + len(lines)
        cells = _cells(lines.take(to_arrow(at)), width, is_universal)
        if not (sound := self._sound(cells, numbers, text)).all():
            cells, at, numbers = cells.filter(to_arrow(sound)), at[sound], numbers[sound]
        flat, firsts = pc.list_flatten(cells), np.arange(len(at)) * width
        columns = {n: flat.take(to_arrow(firsts + k)) for k, n in enumerate(self.shape.names)}
        opens = np.diff(np.cumsum(blank | marks)[at], prepend=-1) > 0
        columns["sentence_id"] = to_arrow(np.cumsum(opens) + (self.sentences - 1))
        self.sentences += int(opens.sum())
        columns["text_id"] = to_arrow(self._documents(marks, at))
        if not is_universal:
            sentences = np.cumsum(opens)
            columns["word_id"] = to_arrow(
                np.arange(len(at)) - np.searchsorted(sentences, sentences) + 1
            )
            return columns, numbers
        columns["sent_id"] = _sentence_names(lines, blank, at)
        return self._words(columns, numbers)

    def _sound(self, cells: Column, numbers: Ints, text: str) -> Flags:
        """Which lines are not rejected."""
        width, damaged = len(self.shape.names), np.zeros(len(cells), bool)
        if BAD_BYTES in text:
            damaged = to_flags(pc.match_substring(pc.binary_join(cells, ""), BAD_BYTES))
        sound: Flags = ~damaged & (to_numpy(pc.list_value_length(cells)) == width)
        cell_count = f"{width} {'cells between tabs' if self.shape.is_universal else 'cells'}"
        for row in np.flatnonzero(~sound):
            reason = NOT_TEXT if damaged[row] else f"expected {cell_count}, or a blank line."
            self.notes.reject(self.source, numbers[row], reason)
        return sound

    def _documents(self, marks: Flags, at: Ints) -> Ints:
        seen = np.cumsum(marks) + self.opens_document
        documents: Ints = np.cumsum(np.diff(seen[at], prepend=0) > 0) + self.document
        self.opens_document = bool(seen[-1] > (seen[at[-1]] if len(at) else 0))
        self.document = int(documents[-1]) if len(at) else self.document
        return documents

    def _words(self, columns: dict[str, Column], numbers: Ints) -> tuple[dict[str, Column], Ints]:
        """Only the words stay. What was printed for several, as `du` for `de le`, goes to them."""
        ids = columns["word_id"]
        is_word = to_flags(pc.ascii_is_decimal(ids))
        spaced = ~to_flags(pc.match_substring(columns.get("misc", ids), _NO_SPACE))
        printed, empty = np.arange(len(ids)), 0
        others = np.flatnonzero(~is_word)
        for row, name in zip(others.tolist(), to_list(ids.take(to_arrow(others))), strict=True):
            first, dash, last = name.partition("-")
            size = int(last) - int(first) + 1 if first.isdecimal() and last.isdecimal() else 0
            if size > 0 and row + size < len(ids):
                printed[row + 1], printed[row + 2 : row + size + 1] = row, len(ids)
                spaced[row + 1 : row + size], spaced[row + size] = False, spaced[row]
            elif not dash and name.replace(".", "", 1).isdecimal():
                empty += 1
            else:
                raise CogsigError(f"{self.source}, line {numbers[row]}: {name!r} numbers no word.")
        self.notes.omit("empty node", "that nobody printed", self.source, empty)
        forms = pa.concat_arrays([columns["word"], from_list([""])])
        columns |= {PRINTED_FORM: forms.take(to_arrow(printed)), SPACE_AFTER: to_arrow(spaced)}
        if not len(others):
            return columns, numbers
        kept = to_arrow(is_word)
        return {name: cells.filter(kept) for name, cells in columns.items()}, numbers[is_word]


def _cells(lines: Strings, width: int, by_tabs: bool) -> Column:
    """Only between tabs may a token hold a space."""
    cells: Column = pc.split_pattern(lines, "\t")
    if by_tabs or (width > 1 and (to_numpy(pc.list_value_length(cells)) == width).all()):
        return cells
    return cast(Column, pc.ascii_split_whitespace(lines))


def _sentence_names(lines: Strings, blank: Flags, at: Ints) -> Strings:
    """For the lines `at`, the `sent_id` in the comments above their sentence, if there is one."""
    named = np.flatnonzero(_start_with(lines, _SENTENCE_NAME))
    names = pc.utf8_slice_codeunits(lines.take(to_arrow(named)), len(_SENTENCE_NAME))
    block = np.cumsum(blank)
    of_block = np.full(block[-1] + 1, len(named))
    of_block[block[named]] = np.arange(len(named))
    names = pa.concat_arrays([pc.ascii_ltrim(names, " ="), from_list([""])])
    return names.take(to_arrow(of_block[block[at]]))


def _start_with(lines: Strings, prefix: str) -> Flags:
    return to_flags(pc.starts_with(lines, prefix))
