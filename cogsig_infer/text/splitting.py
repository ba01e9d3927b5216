"""Raw text as `Words`, with each word's place in its text."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, character_counts, from_list, joined, to_numpy
from cogsig_infer.errors import BadTexts, CogsigError
from cogsig_infer.tables import PlainText
from cogsig_infer.tables.table import MAX_ROW_BYTES
from cogsig_infer.text.language_detection import (
    OPENING_WORDS,
    PARAGRAPH_WORDS,
    LanguageDetector,
)
from cogsig_infer.text.sentences import Sentences, find_sentences
from cogsig_infer.words import Words, offsets_of
from cogsig_kernels import characters as kind
from cogsig_kernels import splitting
from cogsig_kernels.jit import Bytes, Flags, Ints

_OPENING_CHARACTERS = 1 << 16
"""Less is not worth splitting, as a document's language is not yet certain."""
_UNSETTLED = 3
"""So many of a block's last sentences wait for the next. The last word may be cut short, which
may move the break before it, and a break depends on the languages on both of its sides."""


@dataclass(frozen=True)
class SplitText:
    """The words of some texts. All ids count from 0, and offsets are in characters."""

    words: Words
    text_of_word: Ints
    sentence_ids: Ints
    """For each word, its sentence's place in its text."""
    starts: Ints
    ends: Ints
    unspaced: Flags
    """Whether each word is seen right after the last, whatever markup lies between them."""
    opens_paragraph: Flags
    """For each word."""
    blocks: Bytes | None = None
    """Where there was markup, the kind of `Block` that each word is in."""
    regions: Ints | None = None
    """Where a separator marked them, the number of each word's region in its text."""

    def between(self, first: int, stop: int) -> "SplitText":
        """Sentences `first` up to `stop`."""
        rows = slice(self.words.offsets[first], self.words.offsets[stop])
        return self._with(self.words.between(first, stop), rows)

    def filter(self, sentences: Flags) -> "SplitText":
        rows = np.repeat(sentences, self.words.lengths)
        return self._with(self.words.take(np.flatnonzero(sentences)), rows)

    def _with(self, words: Words, rows: slice | Flags) -> "SplitText":
        ids = self.text_of_word[rows], self.sentence_ids[rows]
        spans = self.starts[rows], self.ends[rows]
        blocks = None if self.blocks is None else self.blocks[rows]
        gaps = self.unspaced[rows], self.opens_paragraph[rows]
        return SplitText(words, *ids, *spans, *gaps, blocks)


def split_texts(
    texts: Strings, detector: LanguageDetector | None = None, in_words: bool = False
) -> SplitText:
    """Split texts that are a document each. If they come `in_words`, only spaces divide those."""
    origins = offsets_of(character_counts(texts))
    found = find_sentences(texts, origins, detector or LanguageDetector(), in_words)
    text_ids = origins.searchsorted(found.starts[found.words.offsets[:-1]], "right") - 1
    return _spread(found, found.words, text_ids, _places(text_ids), origins[text_ids])


def split_paragraphs(
    text: PlainText,
    detector: LanguageDetector | None = None,
    in_words: bool = False,
    from_start: bool = False,
) -> Iterator[SplitText]:
    """Stream one document of plain text, each paragraph being a text, in one batch or more.

    A paragraph may be of any length: only the last sentences of a block are held back.
    Offsets count from a paragraph's first line, or else `from_start` of the document.
    """
    detector = detector or LanguageDetector()
    held, passed, starts_line, wanted = "", 0, True, _OPENING_CHARACTERS
    paragraph, sentence, origin = 0, 0, None  # Of the first held sentence.
    for block in chain(text.blocks, [None]):
        if len(held := held + (block or "")) < wanted and block is not None:
            continue
        try:
            whole = np.array([0, len(held)])
            found = find_sentences(from_list([held]), whole, detector, in_words, starts_line)
        except BadTexts as error:
            raise CogsigError(f"{text.source}: {error.reason}") from None
        firsts = found.words.offsets[:-1]
        done = len(firsts) if block is None else _settled(found, detector)
        if not done and block is not None:
            if len(held) > MAX_ROW_BYTES:
                raise CogsigError(f"{text.source}: a sentence is over {MAX_ROW_BYTES >> 20} MB.")
            wanted = len(held) * 3 // 2  # Or small blocks would have it split again and again.
            continue
        opens = found.breaks[firsts] >= splitting.NEW_PARAGRAPH
        line_starts = np.append(0, np.flatnonzero(found.kinds == kind.LINE_BREAK) + 1)
        origins = line_starts[line_starts.searchsorted(found.starts[firsts[opens]], "right") - 1]
        origins[:1] = origins[:1] if origin is None else origin
        nth = np.cumsum(opens) - 1
        sentence_ids = _places(nth) + sentence * (nth == 0)
        counted_from = np.full(len(nth), -passed) if from_start else origins[nth]
        words = found.words.between(0, done)
        yield _spread(found, words, nth + paragraph, sentence_ids, counted_from)
        if block is not None:
            detector = detector.going_on(found.paragraphs, None if opens[done] else len(words))
            cut = int(found.starts[len(words)])
            line_start = line_starts[line_starts.searchsorted(cut, "right") - 1]
            starts_line = not held[line_start:cut].strip()
            held, passed, origin, wanted = held[cut:], passed + cut, origins[nth[done]] - cut, 0
            paragraph, sentence = paragraph + nth[done], sentence_ids[done]


def _settled(found: Sentences, detector: LanguageDetector) -> int:
    """How many of a block's sentences will stay as they are, whatever text follows."""
    words, done = found.words, max(found.words.sentence_count - _UNSETTLED, 0)
    if detector.document is None and len(words) <= OPENING_WORDS:
        return 0
    last_paragraph = found.paragraphs.edges[-2]
    if len(words) - last_paragraph <= PARAGRAPH_WORDS:
        done = min(done, int(words.offsets.searchsorted(last_paragraph)))
    return done


def _spread(
    found: Sentences, words: Words, text_ids: Ints, sentence_ids: Ints, origins: Ints
) -> SplitText:
    """Give each word what is known of its sentence. The arrays may run on past `words`."""
    lengths, count = words.lengths, len(words)
    text_ids, sentence_ids, origins = (
        values[: len(lengths)].repeat(lengths) for values in (text_ids, sentence_ids, origins)
    )
    spans = found.starts[:count] - origins, found.ends[:count] - origins
    gaps = found.unspaced[:count], found.breaks[:count] == splitting.NEW_PARAGRAPH
    return SplitText(words, text_ids, sentence_ids, *spans, *gaps)


def _places(groups: Ints) -> Ints:
    """Each item's place within its group, for groups in rising order."""
    return np.arange(len(groups)) - groups.searchsorted(groups)


def sentence_offsets(words: Strings, text_offsets: Ints, language: str | None = None) -> Ints:
    """Where sentences start, as `predict` would split each text. No word is cut or merged."""
    texts = joined(words, text_offsets, " ")
    split = split_texts(texts, LanguageDetector(language), in_words=True)
    # Sentences are matched to words by character, since a word may hold a space.
    word_starts = offsets_of(to_numpy(pc.utf8_length(words)) + 1)
    firsts = split.words.offsets[:-1]
    characters = word_starts[text_offsets[split.text_of_word[firsts]]] + split.starts[firsts]
    return np.union1d(np.searchsorted(word_starts, characters), text_offsets)
