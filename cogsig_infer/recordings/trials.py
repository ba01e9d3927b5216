"""`Trials`: what every kind of recording is read into."""

from dataclasses import dataclass, field

import numpy as np

from cogsig_infer.inputs.ids import Coded, Codes
from cogsig_infer.measures import Measures
from cogsig_infer.notes import Notes
from cogsig_infer.words import composed, ends_sentence, offsets_of
from cogsig_kernels.jit import Doubles, Flags, Ints

SENTENCE_STEP = 1 << 32
"""Where word ids start again in each sentence, a place is `sentence * SENTENCE_STEP + id`."""
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
MOST_TARGETS = 3
"""A target word and its neighbours."""


@dataclass(frozen=True)
class Trials:
    """One file's trials. A trial is one reader's pass through one text, a row for each word."""

    source: str
    kind: str
    readers: list[str]
    names: list[str]
    """What the file calls each trial's text."""
    offsets: Ints
    """Trial `t` is rows `offsets[t]` to `offsets[t + 1]`."""
    words: Coded
    places: Codes
    """Each word's number in its text. They rise within a trial, and a gap is a missing row."""
    sentences: Ints | None
    measures: Measures
    """In their natural units or as raw band power, with skips as `with_skips` marks them."""
    window: str | None = None
    named_texts: bool = True
    """False where `names` give only the order of showing."""
    worded: bool = True
    """False for a table without words, where `words` are the names of regions, or empty."""
    kept: dict[str, Coded] = field(default_factory=dict)
    """For each row, the columns of text that go into the output."""
    groups: dict[str, Coded] = field(default_factory=dict)
    """For each trial, its condition and whatever else keeps trials from being pooled."""
    spare: dict[str, Coded] = field(default_factory=dict)
    """For each trial, the columns that could be its reader or condition, though not named so."""
    columns: dict[str, str] = field(default_factory=dict)
    """The file's column for each role and measure."""
    fixations: tuple[Ints, Doubles] | None = None
    """If they were asked for: each one's row or `OUTSIDE`, and its duration, trial after trial."""

    def __len__(self) -> int:
        return len(self.readers)

    def text_id(self, trial: int) -> str:
        return self.names[trial] if self.named_texts else ""

    def leave_out(self, trial: int, reason: str, notes: Notes, detail: str = "") -> None:
        where = place_of(self.source, self.readers[trial], self.names[trial])
        notes.omit("trial", reason, where + detail, text=self.text_id(trial))

    @property
    def whole(self) -> Flags:
        """The trials that hold a sentence or more, and not just a few target words."""
        lengths = np.diff(self.offsets)
        if not self.worded:
            return lengths > MOST_TARGETS
        ends = ends_sentence(self.words.take(self.offsets[1:] - 1).strings())
        opens = np.array([not word[:1].islower() for word in self.words.values])
        opens = opens[self.words.codes[self.offsets[:-1]]]
        return np.asarray((lengths > MOST_TARGETS) | ((lengths > 1) & opens & ends))


def place_of(source: str, reader: str, name: str) -> str:
    return f"{source}, reader {reader}" + (f", {name}" if name else "")


def spelling_codes(words: Coded, vocabulary: dict[str, int]) -> Codes:
    """Number the words, adding new ones to `vocabulary`.

    Copies of a word may differ in how accents and quotes are encoded, but not in case or
    punctuation: a comma alone can be what tells two conditions of an experiment apart.
    """
    spelt = (
        word if word.isascii() else composed(word).translate(_STRAIGHT_QUOTES)
        for word in words.values
    )
    codes = [vocabulary.setdefault(word, len(vocabulary)) for word in spelt]
    return np.array(codes, np.int32)[words.codes]


def first_copies(offsets: Ints, *columns: Ints) -> Ints:
    """For each trial, the first one whose rows have the same values in all `columns`."""
    seen: dict[bytes, int] = {}
    rows, bounds = np.column_stack(columns), offsets.tolist()
    copies = (rows[bounds[at] : bounds[at + 1]].tobytes() for at in range(len(bounds) - 1))
    return np.array([seen.setdefault(copy, at) for at, copy in enumerate(copies)])


def rows_of(starts: Ints, lengths: Ints) -> Ints:
    """`lengths[i]` rows from each `starts[i]` on."""
    rows = np.repeat(starts - offsets_of(lengths)[:-1], lengths)
    rows += np.arange(len(rows))
    return rows
