"""The words that are painted, and how they stood: their paragraphs, spaces and direction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import to_flags
from cogsig_infer.text.languages import LANGUAGES, UNLISTED, or_unlisted
from cogsig_infer.text.markup.visible import Block
from cogsig_infer.words import Words
from cogsig_kernels.jit import Bytes, Flags, Ints

_RIGHT_TO_LEFT = r"[\x{590}-\x{8FF}\x{FB1D}-\x{FDFF}\x{FE70}-\x{FEFC}]"
_UNSPACED = r"[\p{Han}\x{3000}-\x{30FF}\x{FF00}-\x{FF9F}]"
"""Chinese and Japanese, with their punctuation."""
_FEWEST_OWN_WORDS = 0.2
"""Hebrew and Arabic quote Latin names freely, so this share of their own words is enough."""


@dataclass(frozen=True)
class Paragraph:
    first: int
    stop: int
    """It holds the words from `first` up to `stop`."""
    block: Block
    language: str
    right_to_left: bool

    @property
    def heading_level(self) -> int:
        """0 for any other kind of paragraph."""
        return int(self.block) if self.block <= Block.HEADING_6 else 0

    @property
    def direction(self) -> str:
        return "rtl" if self.right_to_left else "ltr"


@dataclass(frozen=True)
class Document:
    words: Words
    opens: Flags
    """For each sentence, whether it begins a paragraph."""
    blocks: Bytes
    """For each sentence, the kind of `Block` that it is in."""
    unspaced: Flags
    """For each word, whether it follows the last without a space."""

    @staticmethod
    def of(
        words: Words, opens: Flags, blocks: Bytes | None = None, unspaced: Flags | None = None
    ) -> "Document":
        """A table of words tells nothing of spaces, so it gets those that its script would have."""
        if unspaced is None:
            after = np.roll(_matching(words, _UNSPACED + "$"), 1)
            unspaced = after | _matching(words, "^" + _UNSPACED)
        blocks = np.zeros(len(opens), np.uint8) if blocks is None else blocks
        return Document(words, opens, blocks, unspaced)

    @staticmethod
    def join(parts: list["Document"]) -> "Document":
        return Document(
            Words.join([part.words for part in parts]),
            np.concatenate([part.opens for part in parts]),
            np.concatenate([part.blocks for part in parts]),
            np.concatenate([part.unspaced for part in parts]),
        )

    @cached_property
    def edges(self) -> Ints:
        """The first word of each paragraph, and then the number of words."""
        return np.compress(np.append(self.opens, True), self.words.offsets)

    @cached_property
    def paragraphs(self) -> list[Paragraph]:
        assert self.words.languages is not None
        languages, edges = self.words.languages[self.opens].tolist(), self.edges.tolist()
        blocks, shares = self.blocks[self.opens].tolist(), self._right_to_left_shares().tolist()
        return [
            Paragraph(first, stop, Block(block), *_language_and_direction(language, share))
            for first, stop, block, language, share in zip(
                edges[:-1], edges[1:], blocks, languages, shares, strict=True
            )
        ]

    def paragraph_of(self, word: int) -> Paragraph:
        return self.paragraphs[int(np.searchsorted(self.edges, word, "right")) - 1]

    def _right_to_left_shares(self) -> np.ndarray:
        """Of each paragraph's words that have letters; NaN if none has."""
        lettered = _matching(self.words, r"\pL")
        backwards = lettered & _matching(self.words, _RIGHT_TO_LEFT)
        counts = (np.add.reduceat(f * 1.0, self.edges[:-1]) for f in (backwards, lettered))
        with np.errstate(invalid="ignore"):
            return np.asarray(np.divide(*counts))


def _language_and_direction(detected: str, share: float) -> tuple[str, bool]:
    """A paragraph's language, and whether it runs from right to left.

    `share` is the part of its words that are in such a script. If that contradicts the language
    that was detected, the script decides the direction, and the language is left open.
    """
    usual = LANGUAGES[or_unlisted(detected)].right_to_left
    is_other = share < _FEWEST_OWN_WORDS if usual else share > 0.5
    return (UNLISTED, not usual) if is_other else (detected, usual)


def _matching(words: Words, pattern: str) -> Flags:
    return to_flags(pc.match_substring_regex(words.text, pattern))
