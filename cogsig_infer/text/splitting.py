"""Raw text as `Words`, with each word's place in its text."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import (
    Strings,
    character_counts,
    from_buffers,
    from_list,
    joined,
    string_buffers,
    to_list,
    to_numpy,
)
from cogsig_infer.errors import BadTexts, CogsigError
from cogsig_infer.tables import PlainText
from cogsig_infer.tables.table import MAX_ROW_BYTES
from cogsig_infer.text.characters import SCRIPTS, classified
from cogsig_infer.text.language_detection import NO_WORDS, UNDIVIDED, LanguageDetector
from cogsig_infer.text.languages import LANGUAGES, SHARED_ABBREVIATIONS, SHARED_TITLES
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.text.markers import NO_MARKERS, without_markers
from cogsig_infer.words import MAX_SENTENCE_WORDS, TOO_LONG, Languages, Words, offsets_of
from cogsig_kernels import characters as kind
from cogsig_kernels import splitting
from cogsig_kernels.dividing import find_cuts
from cogsig_kernels.hashing import KeyIndex, key_index
from cogsig_kernels.jit import Bytes, CodePoints, Flags, Ints

_OPENING_CHARACTERS = 1 << 16
"""A file's language is detected from this much of it."""
_NUMBERS = {code: number for number, code in enumerate(LANGUAGES)}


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
    """Whether each word follows a blank line."""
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
    texts, markers = (texts, NO_MARKERS) if in_words else without_markers(texts)
    languages = (detector or LanguageDetector()).of_texts(texts, in_words)
    origins = offsets_of(character_counts(texts))
    words, starts, breaks = _split(texts, origins, languages, markers, in_words)
    text_ids = origins.searchsorted(starts[words.offsets[:-1]], "right") - 1
    words = Words(words.text, words.offsets, languages[text_ids])
    return _spread(words, starts, breaks, text_ids, _places(text_ids), origins[text_ids])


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
    language, blocks = _opening_language(text, detector, in_words)
    held, passed, starts_line = "", 0, True
    paragraph, sentence, origin = 0, 0, None  # Of the first held sentence.
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for block in chain(blocks, [None]):
        held += newlines.decode(block or "", final=block is None)
        texts = from_list([held])
        texts, markers = (texts, NO_MARKERS) if in_words else without_markers(texts)
        whole = np.array([0, len(held)]), np.array([language])
        try:
            words, starts, breaks = _split(texts, *whole, markers, in_words, starts_line)
        except BadTexts as error:
            raise CogsigError(f"{text.source}: {error.reason}") from None
        # The last word may be cut short, so the break before it is not yet certain either.
        settled = max(int(np.searchsorted(words.offsets, len(words) - 1)) - 1, 0)
        done = words.sentence_count if block is None else settled
        if not done and block is not None:
            if len(held) > MAX_ROW_BYTES:
                raise CogsigError(f"{text.source}: a sentence is over {MAX_ROW_BYTES >> 20} MB.")
            continue
        firsts = starts[words.offsets[:-1]]
        opens = breaks[words.offsets[:-1]] >= splitting.NEW_PARAGRAPH
        line_starts = [held.rfind("\n", 0, at) + 1 for at in firsts[opens].tolist()]
        nth = np.cumsum(opens) - 1
        origins = np.array(line_starts if origin is None else [origin, *line_starts[1:]], int)[nth]
        sentence_ids = _places(nth) + sentence * (nth == 0)
        words = words.between(0, done).in_language(language)
        detector.check(words.text, language)
        if UNDIVIDED in detector.strays and not in_words:
            raise CogsigError(f"{text.source}, near {detector.strays[UNDIVIDED]!r}: {NO_WORDS}")
        counted_from = np.full(len(origins), -passed) if from_start else origins
        yield _spread(words, starts, breaks, nth + paragraph, sentence_ids, counted_from)
        if block is not None:
            cut = int(firsts[done])
            starts_line = not held[held.rfind("\n", 0, cut) + 1 : cut].strip()
            held, passed, origin = held[cut:], passed + cut, origins[done] - cut
            paragraph, sentence = paragraph + nth[done], sentence_ids[done]


def _opening_language(
    text: PlainText, detector: LanguageDetector, in_words: bool
) -> tuple[str, Iterator[str]]:
    """The language of a text's opening, and all of its blocks."""
    blocks, opening = iter(text.blocks), ""
    while len(opening) < _OPENING_CHARACTERS and (block := next(blocks, None)) is not None:
        opening += block
    try:
        sample, _ = without_markers(from_list([opening[:_OPENING_CHARACTERS]]))
        [language] = detector.of_texts(sample, in_words).tolist()
    except BadTexts:
        raise CogsigError(f"{text.source}: {NO_WORDS}") from None
    return language, chain([opening], blocks)


def _split(
    texts: Strings,
    origins: Ints,
    languages: Languages,
    markers: Ints,
    in_words: bool,
    starts_line: bool = True,
) -> tuple[Words, Ints, Bytes]:
    """`origins` are the texts' offsets in characters, and a sentence ends at each of `markers`."""
    offsets, data = string_buffers(texts)
    data = data[offsets[0] : offsets[-1]]
    text = str(data.data, "utf-8")
    points, kinds = classified(text)
    codes = languages.tolist()
    for code in (present := frozenset(codes)):
        for stop in LANGUAGES[code].stops:
            if stop in text:
                at = np.flatnonzero(points == ord(stop))
                kinds[at[languages[np.searchsorted(origins, at, "right") - 1] == code]] = kind.STOP
    if in_words or (text.isascii() and "--" not in text):
        cuts = np.zeros(len(points), np.bool_)
    else:
        cuts = _unspaced_starts(points, kinds, origins, languages)
    word_offsets, word_data, starts, breaks = splitting.split_words(
        *(points, kinds, cuts, int(np.count_nonzero(cuts)), data, offsets - offsets[0]),
        np.fromiter(map(_NUMBERS.__getitem__, codes), np.int64, len(codes)),
        starts_line,
        _special_words(present),
    )
    if len(markers):
        after = np.searchsorted(starts, markers[markers <= starts.max(initial=0)])
        breaks[after] = np.maximum(breaks[after], splitting.NEW_SENTENCE)
    sentences = np.concatenate([breaks.nonzero()[0], [len(breaks)]])
    words = Words(from_buffers(word_offsets, word_data), sentences)
    if len(words) > MAX_SENTENCE_WORDS and words.lengths.max() > MAX_SENTENCE_WORDS:
        first = int(sentences[words.lengths.argmax()])
        opening = " ".join(to_list(words.text[first : first + 5]))[:60]
        row = int(np.searchsorted(origins, starts[first], "right")) - 1
        raise BadTexts([row], f"at {opening!r}, {TOO_LONG}")
    return words, starts, breaks


def _unspaced_starts(
    points: CodePoints, kinds: Bytes, origins: Ints, languages: Languages
) -> Flags:
    """Whether a word starts at each character of the texts at `origins`, with no space before it.

    Chinese and Japanese are divided in a text of any language. A run of their characters is
    Japanese if its text is, or if it has kana.
    """
    scripts, starts = SCRIPTS[points], np.zeros(len(points), np.bool_)
    if scripts.any():
        scripts *= scripts != kind.HANGUL  # Korean has spaces.
        at = np.flatnonzero((scripts != kind.SPACED) & (scripts != kind.UNDIVIDED))
        starts[at] = _divided(points[at], scripts[at], at, origins, languages)
    return find_cuts(points, kinds, scripts, starts, origins)


def _divided(
    points: CodePoints, scripts: Bytes, at: Ints, origins: Ints, languages: Languages
) -> Flags:
    """For the Chinese and Japanese characters, which lie `at` these places, where words start."""
    firsts = np.searchsorted(at, origins)
    opens = np.append(np.diff(at, prepend=-2) > 1, True)
    opens[firsts] = True
    runs, starts = np.flatnonzero(opens), opens[:-1]
    run_languages = languages[np.searchsorted(firsts, runs[:-1], "right") - 1]
    kana = np.diff(np.searchsorted(np.flatnonzero(scripts != kind.HAN), runs)) > 0
    japanese = np.repeat(kana | (run_languages == "ja"), np.diff(runs))
    for code, own in (("ja", japanese), ("zh", ~japanese)):
        if own.any():
            shipped_lexicon(code).divide(points, scripts * own, starts)
    return starts


def _spread(
    words: Words, starts: Ints, breaks: Bytes, text_ids: Ints, sentence_ids: Ints, origins: Ints
) -> SplitText:
    """Give each word what is known of its sentence. The arrays may run on past `words`."""
    lengths = words.lengths
    text_ids, sentence_ids, origins = (
        values[: len(lengths)].repeat(lengths) for values in (text_ids, sentence_ids, origins)
    )
    starts = starts[: len(words)] - origins
    ends = starts + character_counts(words.text)
    unspaced = np.zeros(len(words), np.bool_)
    np.equal(starts[1:], ends[:-1], out=unspaced[1:])
    opens_paragraph = breaks[: len(words)] == splitting.NEW_PARAGRAPH
    return SplitText(words, text_ids, sentence_ids, starts, ends, unspaced, opens_paragraph)


def _places(groups: Ints) -> Ints:
    """Each item's place within its group, for groups in rising order."""
    return np.arange(len(groups)) - groups.searchsorted(groups)


@lru_cache(64)
def _special_words(codes: frozenset[str]) -> KeyIndex:
    return key_index(np.array([key for code in codes for key in _keys(code)], np.uint64))


@cache
def _keys(code: str) -> list[np.uint64]:
    language = LANGUAGES[code]
    by_role = {
        splitting.TITLE: f"{SHARED_TITLES} {language.titles}".split(),
        splitting.ABBREVIATION: f"{SHARED_ABBREVIATIONS} {language.abbreviations}".split(),
        splitting.AFTER_ORDINAL: language.after_ordinals.split(),
        splitting.OPENS_SENTENCE: language.openers.split(),
        splitting.HAS_ORDINALS: [""] if language.ordinals else [],
    }
    with np.errstate(over="ignore"):  # A hash is meant to overflow.
        return [
            splitting.word_key(classified(typed)[0], 0, len(typed), _NUMBERS[code], role)
            for role, words in by_role.items()
            for word in words
            for typed in ([word] if word.isascii() else [word, word.capitalize()])
        ]


def sentence_offsets(words: Strings, text_offsets: Ints, language: str | None = None) -> Ints:
    """Where sentences start, as `predict` would split each text. No word is cut or merged."""
    texts = joined(words, text_offsets, " ")
    split = split_texts(texts, LanguageDetector(language), in_words=True)
    # Sentences are matched to words by character, since a word may hold a space.
    word_starts = offsets_of(to_numpy(pc.utf8_length(words)) + 1)
    firsts = split.words.offsets[:-1]
    characters = word_starts[text_offsets[split.text_of_word[firsts]]] + split.starts[firsts]
    return np.union1d(np.searchsorted(word_starts, characters), text_offsets)
