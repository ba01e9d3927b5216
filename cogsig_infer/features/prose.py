"""Which words are prose in a model's language, and so words that its values can be trusted on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import string_buffers, to_arrow, to_flags
from cogsig_infer.bundle import Bundle
from cogsig_infer.features.format_1 import RankedLexicon
from cogsig_infer.features.spelling import spell
from cogsig_infer.text.languages import UNLISTED, or_unlisted
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels import spelling
from cogsig_kernels.jit import Flags, Floats

MIN_ZIPF, ZIPF_DISCOUNT_PER_LETTER = 6.0, 0.6
"""A language's own short words are common. A lexicon also holds other languages' `der` and `que`,
but as rare words, so the shorter a word is, the commoner it must be."""
_SAMPLE = (np.arange(256) * (5**0.5 - 1) / 2) % 1
"""Places in a batch, evenly spread, yet in step with no repeating pattern of words."""
_LONG = 6
"""A short lexicon holds nearly all of a language's words that are shorter than this."""
_PER_WIDE_LETTER = 4
"""A Chinese, Japanese or Korean character makes a word about as rare as so many letters do."""
_FEWEST_WORDS = 5
"""Fewer say too little about a file."""


@dataclass(frozen=True)
class ProseRule:
    bundle: Bundle

    @cached_property
    def languages(self) -> list[str]:
        """Those that the model knows."""
        manifest = self.bundle.manifest
        return list(map(or_unlisted, manifest.settings.get("languages", [manifest.language])))

    def flags(self, words: Words) -> Flags:
        """A word is prose if it has a letter, no symbol, and is common enough for its length."""
        if self.bundle.manifest.format_version == 1:
            spelt = self._format_1.spell(words.text)
            return _is_prose(spelt.values, len(self._format_1) > 0)[spelt.of_word]
        return words.map_languages(self._in_one_language)

    def _in_one_language(self, words: Words) -> Flags:
        language = words.language
        if language not in self.languages or language in (None, UNLISTED):
            language = self.bundle.manifest.language
        lexicon = shipped_lexicon(language)
        spelt = spell(words.text, lexicon)
        values = spelt.values
        if lexicon.is_short:  # It lacks many a proper word, though few that are short.
            unlisted = (values[:, spelling.ZIPF] == 0) & (values[:, spelling.LENGTH] >= _LONG)
            values[unlisted & (language == words.language), spelling.ZIPF] = MIN_ZIPF
        if lexicon.divided:  # Each of its characters says as much as several letters.
            values[:, spelling.LETTERS] *= np.where(values[:, spelling.DIGITS], 1, _PER_WIDE_LETTER)
        prose: Flags = _is_prose(values, len(lexicon) > 0)[spelt.of_word]
        # An address would pass, as each of its parts is listed. Few batches have any.
        offsets, data = string_buffers(words.text)
        if b"www." in data[offsets[0] : offsets[-1]].tobytes():
            prose &= ~to_flags(pc.starts_with(words.text, "www."))
        return prose

    @cached_property
    def _format_1(self) -> RankedLexicon:
        return RankedLexicon.of(self.bundle)


def _is_prose(spellings: Floats, by_frequency: bool) -> Flags:
    counts = spellings.T
    prose: Flags = (
        (counts[spelling.LETTERS] > counts[spelling.DIGITS])
        & (counts[spelling.SYMBOLS] == 0)
        & (counts[spelling.LENGTH] < spelling.LONGEST)
    )
    if by_frequency:
        due = MIN_ZIPF - ZIPF_DISCOUNT_PER_LETTER * counts[spelling.LETTERS]
        due -= counts[spelling.DIGITS]  # `18th` is one of many numbers, and so is rare.
        prose &= counts[spelling.ZIPF] > np.maximum(due, 0)
    return prose


@dataclass
class ProseCount:
    """A running estimate of how much of one input is prose."""

    rule: ProseRule
    words: int = 0
    prose: float = 0.0

    def sample(self, words: Words) -> None:
        """Add a batch, judged by a few of its words."""
        if not len(words):
            return
        sample = words
        if len(words) > len(_SAMPLE):
            rows = (_SAMPLE * len(words)).astype(np.int64)
            languages = None if words.languages is None else words.languages_at(rows)
            sample = Words(words.text.take(to_arrow(rows)), np.arange(len(rows) + 1), languages)
        self.add(len(words), len(words) * float(self.rule.flags(sample).mean()))

    def add(self, words: int, prose: float) -> None:
        self.words += words
        self.prose += prose

    def notes(self, source: str) -> list[str]:
        """A warning if the input is mostly not prose, or else nothing."""
        if self.words < _FEWEST_WORDS or self.prose >= self.words / 2:
            return []
        return [
            f"Only about {self.prose / self.words:.0%} of the words in {source} are prose in a "
            "language that the model knows, so trust these values less."
        ]
