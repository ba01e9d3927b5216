"""Plain text a line at a time: as a table with a text a row, and whether it looks like one."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from statistics import median

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import from_list
from cogsig_infer.errors import CogsigError
from cogsig_infer.notes import Notes
from cogsig_infer.tables.decoding import BAD_BYTES, NOT_TEXT
from cogsig_infer.tables.table import MAX_ROW_BYTES, Chunk, PlainText, Table
from cogsig_infer.words import STOPS

LINE_END = re.compile(r"\r\n?|\n")
ENDS_SENTENCE = re.compile(rf"[{STOPS}][\"'”’»“)\]」』\s]*$")
_STANDS_APART = re.compile(r"\s*$|\s*(?:[-*+•#]+|\d+[.)]) |[\u3000「『]")
"""A blank line, a list item, a heading, or a paragraph of Japanese."""
_FEWEST_LINES = 3
_WRAPPED_WIDTHS, _WRAPPED_FILL = range(40, 133), 0.75
"""Wrapped prose has lines of such a width, and most of them fill this much of it."""


def lines_as_table(text: PlainText, notes: Notes) -> Table:
    """A blank line is an empty text, so that each text's number is its line's, from 0."""

    def read(places: list[int]) -> Iterator[Chunk]:
        held, before = "", 0
        for block in chain(text.blocks, [None]):
            held += block or ""
            waiting = "\r" * (block is not None and held.endswith("\r"))  # It may be half of CR LF.
            *lines, held = LINE_END.split(held.removesuffix(waiting))
            lines, held = [*lines, held] if block is None else lines, held + waiting
            if len(held) > MAX_ROW_BYTES:
                raise CogsigError(f"{text.source}: a line is over {MAX_ROW_BYTES >> 20} MB.")
            for row in [row for row, line in enumerate(lines) if BAD_BYTES in line]:
                notes.reject(text.source, before + row + 1, NOT_TEXT)
                lines[row] = ""
            rows = np.arange(before, before := before + len(lines)) + 1
            yield Chunk(text.source, pa.record_batch({"text": from_list(lines)}), rows)

    return Table(text.source, ["text"], read, text.encoding)


def has_a_text_a_line(opening: str) -> bool:
    """Whether half of the lines would be read with the next, though they are not wrapped prose."""
    lines = LINE_END.split(opening.strip())
    running_on = [
        line
        for line, following in pairwise(lines)
        if line.strip() and not (ENDS_SENTENCE.search(line[-20:]) or _STANDS_APART.match(following))
    ]
    if len(lines) < _FEWEST_LINES or 2 * len(running_on) < len(lines) - lines.count(""):
        return False
    widths = list(map(len, running_on))
    return not (max(widths) in _WRAPPED_WIDTHS and median(widths) > _WRAPPED_FILL * max(widths))
