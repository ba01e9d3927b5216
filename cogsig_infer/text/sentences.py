"""Find the words of some texts, then their languages, and by those their sentences."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from cogsig_infer.arrays import Strings, from_buffers, string_buffers, to_list
from cogsig_infer.errors import BadTexts
from cogsig_infer.text.characters import SCRIPTS, classified
from cogsig_infer.text.han import HanRuns
from cogsig_infer.text.language_detection import LanguageDetector, Paragraphs, refuse_undivided
from cogsig_infer.text.language_evidence import CODES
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

    def cut() -> tuple[Strings, Ints, Ints, Bytes, Flags]:
        cuts = np.zeros(len(points), np.bool_)
        if scripts is not None:
            cuts = find_cuts(points, kinds, scripts, runs.word_starts if runs else cuts, origins)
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
        return from_buffers(word_offsets, word_data), starts, ends, breaks, unspaced

    scripts = runs = None
    if not (in_words or (text.isascii() and "--" not in text)):
        scripts = kind.look_up(points, table=SCRIPTS)
        scripts *= scripts != kind.HANGUL  # Korean has spaces.
        if scripts.any():
            runs = HanRuns(points, scripts, origins, are_japanese=detector.given == "ja")
    text_of_words, starts, ends, breaks, unspaced = cut()
    of_texts, edges = starts.searchsorted(origins), _edges(breaks >= splitting.NEW_PARAGRAPH)
    paragraphs = detector.of_paragraphs(text_of_words, of_texts, edges)
    sentences, numbers = _sentences(breaks, (points, kinds, starts, ends), paragraphs)
    if not in_words:
        refuse_undivided(sentences, numbers, of_texts)
    words = paragraphs.of_sentences(Words(text_of_words, sentences), numbers)
    _refuse_endless(words, of_texts)
    # Which lexicon divides Han characters depends on their language, which is known only once they
    # have been divided. Where the first guess was wrong, the words change but not the sentences.
    if runs and runs.mend(starts[sentences[:-1]], numbers[:, 0] == CODES.index("ja")):
        earlier = np.append(starts, len(points))
        text_of_words, starts, ends, breaks, unspaced = cut()
        words = words.recut(text_of_words, lambda rows: starts.searchsorted(earlier[rows]))
        paragraphs = replace(paragraphs, edges=starts.searchsorted(earlier[edges]))
    return Sentences(words, starts, ends, breaks, unspaced, kinds, paragraphs)


def _sentences(breaks: Bytes, spans: splitting.Spans, paragraphs: Paragraphs) -> tuple[Ints, Bytes]:
    """Their offsets, and their `Paragraphs.numbers`.

    A stop is judged by its paragraph's rules. Beside a sentence in another language, it is judged
    again with that one's too, so that `am 5. Juni` stays whole in an English paragraph.
    """

    def judge(gaps: Ints, languages: Bytes) -> None:
        special = _special_words(frozenset(languages.tobytes()))
        opens[gaps] &= splitting.end_sentences(gaps, languages, spans, special)

    opens = breaks > 0
    if len(gaps := (breaks == splitting.AFTER_STOP).nonzero()[0]):
        own = paragraphs.languages[paragraphs.edges.searchsorted(gaps, "right") - 1, :1]
        judge(gaps, own.repeat(2, axis=1))
    edges = _edges(opens)
    numbers = paragraphs.numbers(edges[:-1], edges[1:])
    if len(gaps) and len(others := (numbers[:, 0] != numbers[:, 1]).nonzero()[0]):
        for sides in (edges[others], edges[others + 1]):
            is_open = np.isin(sides, gaps)
            judge(sides[is_open], numbers[others[is_open], :2].copy())
        if not (stays := opens[edges[:-1]]).all():
            edges, numbers, at = _edges(opens), numbers[stays], np.cumsum(stays)[~stays] - 1
            numbers[at] = paragraphs.numbers(edges[at], edges[at + 1])
    return edges, numbers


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
