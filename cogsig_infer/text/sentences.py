"""Find the words of some texts, then their languages, and by those their sentences."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from cogsig_infer.arrays import Strings, from_buffers, string_buffers, to_list
from cogsig_infer.errors import BadTexts
from cogsig_infer.text.characters import SCRIPTS, classified
from cogsig_infer.text.han import HanRuns
from cogsig_infer.text.language_detection import CODES, LanguageDetector, Paragraphs
from cogsig_infer.text.languages import (
    LANGUAGES,
    SHARED_ABBREVIATIONS,
    SHARED_TITLES,
    or_unlisted,
)
from cogsig_infer.text.markers import NO_MARKERS, without_markers
from cogsig_infer.words import MAX_SENTENCE_WORDS, TOO_LONG, Words
from cogsig_kernels import characters as kind
from cogsig_kernels import splitting
from cogsig_kernels.dividing import find_cuts
from cogsig_kernels.hashing import KeyIndex, key_index
from cogsig_kernels.jit import Bytes, Flags, Ints

_STOPS = {stop for language in LANGUAGES.values() for stop in language.stops} - {";"}


@dataclass(frozen=True)
class Sentences:
    """Offsets are in characters, and run on through the texts."""

    words: Words
    starts: Ints
    ends: Ints
    breaks: Bytes
    """For each word, what comes before it, as `split_words` gives it."""
    unspaced: Flags
    kinds: Bytes
    """For each character."""
    paragraphs: Paragraphs


def find_sentences(
    texts: Strings,
    origins: Ints,
    detector: LanguageDetector,
    in_words: bool,
    starts_line: bool = True,
) -> Sentences:
    """`origins` are the texts' offsets. If they come `in_words`, only spaces divide those."""
    texts, markers = (texts, NO_MARKERS) if in_words else without_markers(texts)
    offsets, data = string_buffers(texts)
    data = data[offsets[0] : offsets[-1]]
    text = str(data.data, "utf-8")
    points, kinds = classified(text)
    for stop in () if text.isascii() else filter(text.__contains__, _STOPS):
        kinds[points == ord(stop)] = kind.STOP

    def cut_at(cuts: Flags) -> Sentences:
        word_offsets, word_data, starts, ends, breaks, unspaced = splitting.split_words(
            points,
            kinds,
            cuts,
            int(np.count_nonzero(cuts)),
            data,
            offsets - offsets[0],
            starts_line,
        )
        if len(markers):
            after = np.searchsorted(starts, markers[markers <= starts.max(initial=0)])
            breaks[after] = np.maximum(breaks[after], splitting.NEW_SENTENCE)
        words, of_texts = from_buffers(word_offsets, word_data), starts.searchsorted(origins)
        paragraphs = detector.of_paragraphs(
            words, of_texts, _edges(breaks >= splitting.NEW_PARAGRAPH)
        )
        if not in_words:
            paragraphs.refuse_undivided(of_texts)
        sentences = _in_sentences(words, breaks, (points, kinds, starts, ends), paragraphs)
        _refuse_endless(sentences, of_texts)
        return Sentences(sentences, starts, ends, breaks, unspaced, kinds, paragraphs)

    if in_words or (text.isascii() and "--" not in text):
        return cut_at(np.zeros(len(points), np.bool_))
    scripts = SCRIPTS[points]
    scripts *= scripts != kind.HANGUL  # Korean has spaces.
    if not (runs := HanRuns.of(points, scripts, origins)):
        return cut_at(find_cuts(points, kinds, scripts, np.zeros(len(points), np.bool_), origins))
    # Which lexicon divides Han characters depends on their language, which is known only once they
    # have been divided. The first guess is nearly always right.
    guessed = runs.likely_japanese() | (detector.given == "ja")
    found = cut_at(find_cuts(points, kinds, scripts, runs.word_starts(guessed), origins))
    rows = found.starts.searchsorted(runs.firsts, "right") - 1
    japanese = runs.has_kana | (found.words.languages_at(rows) == "ja")
    if (japanese == guessed).all():
        return found
    return cut_at(find_cuts(points, kinds, scripts, runs.word_starts(japanese), origins))


def _in_sentences(
    text: Strings, breaks: Bytes, spans: splitting.Spans, paragraphs: Paragraphs
) -> Words:
    """A stop ends a sentence if it does so in the languages of its paragraph and of both sides."""

    def decide(gaps: Ints, languages: Bytes) -> None:
        if len(gaps):
            special = _special_words(frozenset(languages.tobytes()))
            opens[gaps] &= splitting.end_sentences(gaps, languages, spans, special=special)

    opens, gaps = breaks > 0, (breaks == splitting.AFTER_STOP).nonzero()[0]
    if len(gaps):
        decide(gaps, paragraphs.languages[paragraphs.edges.searchsorted(gaps, "right") - 1, 0])
    numbers = paragraphs.numbers(edges := _edges(opens))
    if len(gaps) and len(others := (numbers[:, 0] != numbers[:, 1]).nonzero()[0]):
        for side in (others, others[others < len(numbers) - 1] + 1):
            doubtful = breaks[edges[side]] == splitting.AFTER_STOP
            decide(edges[side][doubtful], numbers[others[: len(side)], 0][doubtful])
        if not opens[edges[:-1]].all():
            numbers = paragraphs.numbers(edges := _edges(opens))
    return paragraphs.of_sentences(Words(text, edges), numbers)


def _edges(opens: Flags) -> Ints:
    return np.concatenate([opens.nonzero()[0], [len(opens)]])


def _refuse_endless(words: Words, texts: Ints) -> None:
    if len(words) > MAX_SENTENCE_WORDS and words.lengths.max() > MAX_SENTENCE_WORDS:
        first = int(words.offsets[words.lengths.argmax()])
        opening = " ".join(to_list(words.text[first : first + 5]))[:60]
        raise BadTexts([int(texts.searchsorted(first, "right")) - 1], f"at {opening!r}, {TOO_LONG}")


@lru_cache(64)
def _special_words(languages: frozenset[int]) -> KeyIndex:
    return key_index(np.array([key for number in languages for key in _keys(number)], np.uint64))


@cache
def _keys(number: int) -> list[np.uint64]:
    language = LANGUAGES[or_unlisted(CODES[number])]
    by_role = {
        splitting.TITLE: f"{SHARED_TITLES} {language.titles}".split(),
        splitting.ABBREVIATION: f"{SHARED_ABBREVIATIONS} {language.abbreviations}".split(),
        splitting.BEFORE_ORDINAL: language.before_ordinals.split(),
        splitting.AFTER_ORDINAL: language.after_ordinals.split(),
        splitting.OPENER: language.openers.split(),
        splitting.HAS_ORDINALS: [""] if language.ordinals else [],
        splitting.SEMICOLON_ASKS: [""] if ";" in language.stops else [],
    }
    with np.errstate(over="ignore"):  # A hash is meant to overflow.
        return [
            splitting.word_key(classified(typed)[0], 0, len(typed), number, role)
            for role, words in by_role.items()
            for word in words
            for typed in ([word] if word.isascii() else [word, word.capitalize()])
        ]
