"""Which row is a table's header. Known names suggest one, and the rows around it must agree."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from cogsig_infer.tables.columns import header_score
from cogsig_infer.tables.numbers import MISSING
from cogsig_infer.words import STOPS

HEADER_ROWS = 100
"""How far down a file the header may be."""

Row = Sequence[str]
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(e[-+]?\d+)?", re.IGNORECASE)
_SENTENCE_END = re.compile(rf"[{STOPS}][\"'”’)]*$")
_LONGEST_NAME = 80
_EVEN_SHARE = 0.8


@dataclass(frozen=True)
class Candidate:
    """A row that may be the header, among the first rows of a file that are not blank."""

    rows: Sequence[Row]
    place: int
    score: int
    """How many of the expected names it has."""

    @property
    def names(self) -> Row:
        return self.rows[self.place]

    @property
    def above(self) -> Sequence[Row]:
        return self.rows[: self.place]

    @cached_property
    def body(self) -> list[Row]:
        """The rows below that have as many cells."""
        return [row for row in self.rows[self.place + 1 :] if len(row) == len(self.names)]

    @property
    def heads_rows(self) -> bool:
        """Whether it has several cells, and nearly all the rows below have as many."""
        below = len(self.rows) - self.place - 1
        return len(self.names) > 1 and len(self.body) >= max(_EVEN_SHARE * below, 1)

    @property
    def heads_numbers(self) -> bool:
        columns = ([c for c in cells if c not in MISSING] for cells in zip(*self.body, strict=True))
        return any(column and all(map(_NUMBER.fullmatch, column)) for column in columns)

    @property
    def looks_like_names(self) -> bool:
        names = list(filter(None, self.names))
        odd = [
            n for n in names if _NUMBER.fullmatch(n) or _is_sentence(n) or len(n) > _LONGEST_NAME
        ]
        widest = max(map(_filled, self.body), default=0)
        return len(odd) <= len(names) // 5 and 2 * len(names) > widest


def find_header(
    splits: Sequence[Sequence[Row]], expected: Collection[str], may_be_prose: bool = False
) -> Candidate | None:
    """The header, given a file's first rows as each possible separator `splits` them.

    It is the first row with the most of the `expected` names or, failing any, the first that
    looks like names.
    """
    candidates = [
        Candidate(rows, place, header_score(rows[place], expected))
        for place in range(HEADER_ROWS)
        for rows in splits
        if place < len(rows)
    ]
    best = None
    for candidate in candidates:
        if (
            candidate.score
            and (best is None or _outranks(candidate, best))
            and not _is_data(candidate, expected)
            and (not may_be_prose or _is_no_prose(candidate))
        ):
            best = candidate
    return best or _by_shape(candidates, may_be_prose)


def _outranks(later: Candidate, earlier: Candidate) -> bool:
    """A title may be a known name too, but it heads no rows."""
    if later.place == earlier.place and later.score > earlier.score:
        return True
    return later.heads_rows and (later.score, True) > (earlier.score, earlier.heads_rows)


def _is_data(candidate: Candidate, expected: Collection[str]) -> bool:
    """Whether a table began above it, so that it is a word such as `text`, or a second header.

    Titles and notes are not as wide and as full as a header, though one line of them may be.
    """
    names = candidate.names
    like_it = [r for r in candidate.above if len(r) == len(names) and _filled(r) >= _filled(names)]
    if len(like_it) != 1:
        return bool(like_it)
    has_rows = like_it[0] is not candidate.above[-1] and header_score(like_it[0], expected) > 0
    return candidate.score == 1 or has_rows


def _is_no_prose(candidate: Candidate) -> bool:
    """Prose can hold `, text,` too, or quote a table. It is better scored than left out."""
    names, above, below = candidate.names, candidate.above, candidate.rows[candidate.place + 1 :]
    if len(names) == 1:
        return not above and names[0] in ("text", "sentence")
    if not above:  # A table that breaks further down is refused there.
        even = all(len(row) == len(names) for row in below[:3])
        return (even or candidate.score > 1) and not any(map(_is_sentence, names))
    # An export may open with a sentence about itself, but then it has many known columns.
    is_export = candidate.score > 2 and candidate.heads_numbers
    if not is_export and any(_is_sentence(" ".join(row)) for row in above):
        return False
    outweighs = _characters([names, *candidate.body]) > _characters(above)
    return candidate.heads_rows and candidate.looks_like_names and outweighs


def _by_shape(candidates: list[Candidate], may_be_prose: bool) -> Candidate | None:
    for candidate in candidates:
        if candidate.heads_rows:
            if candidate.looks_like_names:
                tabular = candidate.heads_numbers and len(candidate.body) > 1
                fits = not may_be_prose or (tabular and _is_no_prose(candidate))
                return candidate if fits else None
            if _filled(candidate.names) == len(candidate.names):  # Data, without a header.
                return None
    single = [first for first in candidates if not first.place and len(first.names) == 1]
    return single[0] if single and not may_be_prose and single[0].looks_like_names else None


def _is_sentence(text: str) -> bool:
    return (
        (text.count(" ") >= 2 or "。" in text)
        and not text.startswith("#")
        and bool(_SENTENCE_END.search(text.strip()))
    )


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _characters(rows: Sequence[Row]) -> int:
    return sum(len(cell) for row in rows for cell in row)
