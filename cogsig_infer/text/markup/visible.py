"""What a reader sees of marked-up text, and where each part of it stands in the source."""

import re
from array import array
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from cogsig_infer.words import offsets_of
from cogsig_kernels.jit import Bytes, Ints

CODE_BLOCK, FORMULA, HIDDEN, RUBY = "code block", "formula", "hidden element", "ruby annotation"
"""What a note calls the things that are left out."""
PARAGRAPH = "\n\n"
UNSPACED = re.compile(
    "[\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff01-\uff9f\U00020000-\U0003ffff]"
)
"""A character of Chinese or Japanese, or of their punctuation."""


class Block(IntEnum):
    """A kind of paragraph. A heading's number is its level."""

    PLAIN = 0
    HEADING_1, HEADING_2, HEADING_3, HEADING_4, HEADING_5, HEADING_6 = range(1, 7)
    LIST_ITEM = 7
    TABLE_CELL = 8


@dataclass(frozen=True)
class Visible:
    """The visible text of some sources, as a row of pieces. A blank line ends a paragraph.

    Offsets are in characters. They run on through the texts, and start again in each source.
    """

    texts: list[str]
    edges: Ints
    """Piece `p` is the text from `edges[p]` to `edges[p + 1]`..."""
    starts: Ints
    ends: Ints
    """...and stands for its source from `starts[p]` to `ends[p]`: a copy, or else an entity."""
    blocks: Bytes
    """The `Block` that each piece is in."""

    @property
    def shown(self) -> tuple[Ints, Ints]:
        """The starts and ends of all that can be seen of one source."""
        real = self.ends > self.starts
        return self.starts[real], self.ends[real]

    def locate(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints, Bytes]:
        """For spans of the visible text: their spans in the source, and their `Block`s."""
        first = np.searchsorted(self.edges, starts, "right") - 1
        last = np.searchsorted(self.edges, ends) - 1
        return (
            self.starts[first] + (starts - self.edges[first]),
            self.ends[last] - (self.edges[last + 1] - ends),
            self.blocks[first],
        )


class Page:
    """What a parser writes on."""

    def __init__(self) -> None:
        self.left_out: Counter[str] = Counter()
        self.hidden = ""
        """If what is written now cannot be seen, what it is counted as."""
        self._block = Block.PLAIN
        self._is_counted = self._is_wrapped = False
        self._pieces: list[str] = []
        self._starts, self._ends, self._blocks = array("q"), array("q"), bytearray()
        self._texts: list[str] = []
        self._first_piece = self._forgotten = 0

    def set_look(self, block: Block, hidden: str) -> None:
        self._is_counted &= hidden == self.hidden
        self._block, self.hidden = block, hidden

    def write(self, text: str, start: int, end: int) -> None:
        if self.hidden:
            if not self._is_counted and text.strip():
                self.left_out[self.hidden] += 1
                self._is_counted = True
        elif text:
            if self._is_wrapped and not UNSPACED.match(text):
                self.space()
            self._is_wrapped = False
            self._pieces.append(text)
            self._starts.append(start)
            self._ends.append(end)
            self._blocks.append(self._block)

    def space(self, gap: str = " ") -> None:
        """White space that stands for nothing in the source."""
        if gap != PARAGRAPH or (self._pieces and self._pieces[-1] != PARAGRAPH):
            self._is_wrapped = False
            self._pieces.append(gap)
            self._starts.append(0)
            self._ends.append(0)
            self._blocks.append(self._block)

    @property
    def ends_unspaced(self) -> bool:
        last = self._pieces[-1][-1] if self._pieces else ""
        return last > "\x7f" and UNSPACED.match(last) is not None

    def wrap(self, gap: str) -> None:
        """The source goes on in a new line. Within Chinese or Japanese that leaves no gap."""
        if self.hidden:
            return
        if self.ends_unspaced:
            self._is_wrapped = True
        else:  # A line that showed nothing, such as a picture's, must not pass for a blank one.
            self.space(gap if self._pieces and not self._pieces[-1].isspace() else " ")

    def end_source(self, taken: str = "") -> None:
        """`taken` is what `new_text` has given of this source already."""
        self.set_look(Block.PLAIN, "")
        self._is_wrapped = False
        self._texts.append(taken + self.new_text())

    def new_text(self, origin: int = 0) -> str:
        """What was written since the last call, from a part of the source that is at `origin`."""
        first, self._first_piece = self._first_piece, len(self._pieces)
        if origin:
            for places in (self._starts, self._ends):
                np.frombuffer(places, np.int64)[first:] += origin
        return "".join(self._pieces[first:])

    def visible(self) -> Visible:
        lengths = np.fromiter(map(len, self._pieces), np.int64, len(self._pieces))
        return Visible(
            self._texts,
            offsets_of(lengths) + self._forgotten,
            np.array(self._starts, np.int64),
            np.array(self._ends, np.int64),
            np.array(self._blocks, np.uint8),
        )

    def forget(self, count: int) -> None:
        """Drop the first pieces, once their words have been located."""
        self._forgotten += sum(map(len, self._pieces[:count]))
        self._first_piece -= count
        del self._pieces[:count], self._starts[:count], self._ends[:count], self._blocks[:count]
