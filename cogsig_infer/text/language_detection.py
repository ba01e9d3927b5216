"""The one rule for languages, which every route follows.

A sentence is in the language that its own words clearly show; else in its paragraph's or field's;
else in its document's; else in the model's first. For this, a run of three or more words in
another script counts as a sentence.
"""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Column, Strings, from_list, string_buffers, to_list, to_numpy
from cogsig_infer.errors import BadTexts, CogsigError
from cogsig_infer.notes import Notes
from cogsig_infer.text.languages import LANGUAGES, UNLISTED, find_language, or_unlisted
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Languages, Words, composed, offsets_of
from cogsig_kernels import language_detection as kernels
from cogsig_kernels.frequencies import LEVELS_PER_ZIPF
from cogsig_kernels.jit import Bytes, Flags, Ints
from cogsig_models import LEXICONS

UNDIVIDED = "---"
"""Stands for any language with neither spaces between its words nor a lexicon."""
CODES = (*LANGUAGES, UNDIVIDED)
"""Kernels number the languages in this order, which is that of the shipped evidence."""
EVIDENCE = LEXICONS / "language_detection.npz"
DECOMPOSED = re.compile("[\u0300-\u036f\u1100-\u11ff\u3099\u309a]")
"""Accents, Korean letters and Japanese voicing marks that belong in one character with another."""
OPENING_WORDS, PARAGRAPH_WORDS = 10_000, 200
"""A document's language, and a paragraph's, are those of so many of its first words."""
UNKNOWN = 255
"""In place of a language's number, where the user has named none."""

_LEAD_OF_DOCUMENT, _CLEAR_LEAD, _LEAD_AMONG_CHOSEN = (n * LEVELS_PER_ZIPF for n in (5, 6, 3))
"""A lead of 5 means that the words are 10^5 times as likely in another language. A document's own
words are better evidence against the model's first language than a sentence's are against its
neighbours'. Among a few languages that the user chose, one seldom leads by chance."""
_DOUBT = 13 * LEVELS_PER_ZIPF
"""By how much a passage may fall short of fitting a language, as a short one does by chance."""
_PIECE_WORDS, _LEAST_FITTING = 12, 0.5
"""Where languages mix, this share of pieces of so many words still fit one, with no doubt."""
_LEAST_LISTED = 0.8
"""A list of a language's rare words fits it badly, yet its lexicon holds this share of them."""
_MOST_QUOTED = 50
"""A paragraph of more words than this, in a script such as Thai, is no mere quotation."""
_NO_WORDS = (
    "this is in a script without spaces between words, such as Thai or Khmer, and cogsig has no "
    "lexicon to divide it with. Leave it out, or give it as a table with one word a row."
)
_MOST_NOTED = 5
_NAMES = np.array([*LANGUAGES, UNLISTED])


class OtherLanguage(Exception):
    """Its arguments are the language's name, and the document's first words."""


@dataclass(frozen=True)
class LanguageDetector:
    """What is known about the languages of some texts before their words are read."""

    given: str | None = None
    """The user's choice: one language, or several to choose among, as in `de,fr`."""
    first: str = "en"
    """The model's first language."""
    document_of_text: Ints | None = None
    """Rising numbers, where the texts are the fields of records, and not a document each."""
    language_of_text: Bytes | None = None
    """The number of each text's language or `UNKNOWN`, where a column names them."""
    only: str | None = None
    """If set, a document in any other language raises `OtherLanguage`."""
    document: int | None = None
    """Where the texts go on with a stream's document, the number of its language."""
    paragraph: int | None = None
    """Likewise, where their first words go on with a paragraph."""

    @staticmethod
    def knowing(languages: Languages) -> "LanguageDetector":
        """For texts whose languages have been detected before."""
        order = _NAMES.argsort(kind="stable")
        numbers = order[_NAMES.searchsorted(languages, sorter=order)]
        return LanguageDetector(language_of_text=numbers.astype(np.uint8))

    def of_document(self, words: Strings) -> str:
        """The main language of words that are all one document."""
        opening = words[:OPENING_WORDS]
        return str(_NAMES[self.of_paragraphs(opening, _whole(opening)).languages[0, 0]])

    def of_words(self, words: Words) -> Words:
        """Sentences that are all one document, with their languages."""
        return self.of_paragraphs(words.text, _whole(words.text)).of_sentences(words)

    def of_paragraphs(self, words: Strings, texts: Ints, edges: Ints | None = None) -> "Paragraphs":
        """The first steps of the rule, which need no sentences yet.

        Args:
            words: All words of the texts.
            texts: Their offsets among the words.
            edges: Those of the paragraphs, which include the texts'. By default, the texts'.
        """
        edges, reader = texts if edges is None else edges, _Reader(words, self.given)
        rows = self.document_of_text
        opens = None if rows is None else np.append(np.diff(rows, prepend=-1) > 0, True)
        documents = texts if opens is None else texts[opens]
        first = (self.given or or_unlisted(self.first)).partition(",")[0]
        around = np.array([[CODES.index(first)]], np.uint8)
        if self.document is None:
            limits = OPENING_WORDS, 0, _LEAD_OF_DOCUMENT
            around = reader.detect(documents[:-1], documents[1:], documents, around, limits)
        else:
            around = np.tile(np.array([self.document, around[0, 0]], np.uint8), (len(documents), 1))
        limits = PARAGRAPH_WORDS, OPENING_WORDS * (self.document is None), _CLEAR_LEAD
        languages = reader.detect(edges[:-1], edges[1:], documents, around, limits)
        if self.paragraph is not None:
            languages[:1, 0] = self.paragraph
        are_named, of_document = None, languages[:, 1]
        if self.language_of_text is not None:
            named = self.language_of_text[_owners(edges, texts)]
            np.copyto(languages[:, 0], named, where=(are_named := named != UNKNOWN))
            of_document = np.where(are_named, named, of_document)
        if self.only:
            is_other = (of_document != CODES.index(self.only)) & (edges[1:] > edges[:-1])
            for row in np.flatnonzero(is_other)[:1]:
                opening = " ".join(to_list(words[edges[row] : edges[row + 1]][:6]))[:60]
                raise OtherLanguage(LANGUAGES[_NAMES[of_document[row]]].name, opening)
        return Paragraphs(reader, edges, languages, are_named)

    def going_on(self, earlier: "Paragraphs", word: int | None) -> "LanguageDetector":
        """For the next words of a stream, which may go on with an earlier `word`'s paragraph."""
        row = None if word is None else earlier.edges.searchsorted(word, "right") - 1
        paragraph = None if row is None else int(earlier.languages[row, 0])
        return replace(self, document=int(earlier.languages[0, 1]), paragraph=paragraph)


@dataclass(frozen=True)
class Paragraphs:
    """The paragraphs of some words, whose sentences fall back on their languages."""

    reader: "_Reader"
    edges: Ints
    """Their offsets among the words."""
    languages: Bytes
    """For each, the numbers of its own language, its document's and the first."""
    are_named: Flags | None
    """Whether the user has named each one's language, which then holds for all of its words."""

    def refuse_undivided(self, texts: Ints) -> None:
        """Raise `BadTexts` for those, at these offsets, whose words cannot be told apart."""
        if (undivided := CODES.index(UNDIVIDED)) in self.languages.tobytes():
            own, of_document = (self.languages[:, level] == undivided for level in (0, 1))
            sizes = np.diff(self.edges)
            if (bad := own & (sizes > np.where(of_document, 0, _MOST_QUOTED))).any():
                raise BadTexts(np.unique(_owners(self.edges, texts)[bad]).tolist(), _NO_WORDS)

    def numbers(self, firsts: Ints, stops: Ints) -> Bytes:
        """For the sentences of these words, each one's language, and then its paragraph's row."""
        found = self.reader.detect(firsts, stops, self.edges, self.languages)
        if self.are_named is not None:
            is_named = self.are_named[self.edges.searchsorted(firsts, "right") - 1]
            found[is_named, 0] = found[is_named, 1]
        return found

    def of_sentences(self, words: Words, numbers: Bytes | None = None) -> Words:
        """`words` with their languages. `numbers` are those of the sentences, if already known."""
        if numbers is None:
            numbers = self.numbers(words.offsets[:-1], words.offsets[1:])
        runs, of_sentence = self.reader.runs(words.offsets), _NAMES.take(numbers[:, 0])
        if not len(runs) and self.are_named is None:
            return Words(words.text, words.offsets, of_sentence)
        firsts, stops = runs.T.copy()
        # In a word table, the language that a column names may change within a sentence.
        named_edges = stops if self.are_named is None else self.edges
        edges = np.unique(np.concatenate([words.offsets, firsts, stops, named_edges]))
        usual = numbers[_owners(edges, words.offsets), 0]
        begun, ended = (at.searchsorted(edges[:-1], "right") for at in (firsts, stops))
        of_runs, own = self.reader.detect(firsts, stops, words.offsets, numbers)[:, 0], usual.copy()
        own[begun > ended] = of_runs[ended[begun > ended]]
        if self.are_named is not None:
            paragraphs = _owners(edges, self.edges)
            np.copyto(own, self.languages[paragraphs, 0], where=self.are_named[paragraphs])
        stretches = (edges, _NAMES.take(own)) if (own != usual).any() else None
        return Words(words.text, words.offsets, of_sentence, stretches)

    def of_tokens(self, tokens: Words) -> Words:
        """With each sentence in its paragraph's language, which is enough to join them by."""
        own = self.languages[_owners(tokens.offsets, self.edges), 0]
        return Words(tokens.text, tokens.offsets, _NAMES.take(own))

    def joined(self, words: Strings, word_of_token: Ints) -> "Paragraphs":
        """The same paragraphs, now that their tokens have been joined into `words`."""
        edges = np.append(word_of_token, len(words))[self.edges]
        return replace(self, reader=_Reader(words, self.reader.given), edges=edges)


class _Reader:
    """Some words, as the kernels read them."""

    def __init__(self, words: Strings, given: str | None) -> None:
        self._words, self.given = words, given
        self._text: kernels.Text | None = None
        if not given or "," in given:
            buffers = string_buffers(words)
            self._text = *buffers, *kernels.glance(*buffers, _tables().glance)

    def runs(self, sentences: Ints) -> Ints:
        """As `find_runs`."""
        return (
            kernels.find_runs(self._text[2], sentences)
            if self._text
            else sentences[:0, None].repeat(2, 1)
        )

    def detect(
        self,
        firsts: Ints,
        stops: Ints,
        outer: Ints,
        around: Bytes,
        limits: tuple[int, int, int] = (OPENING_WORDS, OPENING_WORDS, _CLEAR_LEAD),
        doubt: int = _DOUBT,
    ) -> Bytes:
        """As `detect_languages`, with what that leaves open settled: misfits only if in `doubt`."""
        if self._text is None:
            return np.full(
                (len(firsts), around.shape[1] + 1), CODES.index(str(self.given)), np.uint8
            )
        opening, outer_opening, lead = limits
        lead = _LEAD_AMONG_CHOSEN if self.given else lead
        found = kernels.detect_languages(
            *(firsts, stops, outer, around),
            (opening, outer_opening, lead, doubt),
            *(self._text, _tables().evidence, _candidates(self.given)),
        )
        if kernels.NEEDS_COMPOSING in (listed := found.tobytes()):
            at = np.flatnonzero(found[:, 0] == kernels.NEEDS_COMPOSING)
            spans = zip(
                firsts[at].tolist(), np.minimum(stops, firsts + opening)[at].tolist(), strict=True
            )
            passages = [self._words[first:stop] for first, stop in spans]
            edges = offsets_of(np.array([*map(len, passages)]))
            reader = _Reader(_composed(pa.concat_arrays(passages)), self.given)
            found[at] = reader.detect(
                edges[:-1], edges[1:], edges, found[at, 1:], (opening, 0, lead), doubt
            )
        if doubt and kernels.FITS_NONE in listed:
            for at in np.flatnonzero(found[:, 0] == kernels.FITS_NONE):
                span = int(firsts[at]), int(min(stops[at], firsts[at] + opening))
                found[at, 0] = self._of_misfit(*span, found[at, 1:])
        return found

    def _of_misfit(self, first: int, stop: int, around: Bytes) -> int:
        """A passage that fits no language may mix several, list rare words, or be in `und`."""
        assert self._text is not None
        if len(edges := np.arange(first, stop + 1, _PIECE_WORDS)) > 2:
            limits = _PIECE_WORDS, 0, 0
            found = self.detect(edges[:-1], edges[1:], edges, around[None], limits, doubt=0)[:, 0]
            fitting = found[(found != kernels.FITS_NONE) & (found != kernels.NO_LEXICON)]
            if len(fitting) > _LEAST_FITTING * len(found):
                return int(np.bincount(fitting).argmax())
        lexicon = shipped_lexicon(CODES[around[0]]).table
        share = kernels.listed_share(first, stop, self._text, _tables().evidence, lexicon)
        return int(around[0]) if share >= _LEAST_LISTED else kernels.NO_LEXICON


def language_numbers(names: Column, source: str, notes: Notes) -> Bytes:
    """The cells of a column of languages, as `LanguageDetector.language_of_text` takes them."""
    if pa.types.is_nested(names.type):
        raise CogsigError(f"{source}: the column of languages holds {names.type}, not names.")
    distinct = names.cast(pa.string()).fill_null("").dictionary_encode()
    codes = {name: find_language(name) for name in to_list(distinct.dictionary)}
    for name in [name for name, code in codes.items() if name.strip() and not code][:_MOST_NOTED]:
        notes.add(f"{source}: cogsig has no language {name[:30]!r}, so there the words decided.")
    numbers = [CODES.index(code) if code else UNKNOWN for code in codes.values()]
    return np.array(numbers, np.uint8).take(to_numpy(distinct.indices))


def _whole(words: Strings) -> Ints:
    return np.array([0, len(words)])


def _owners(edges: Ints, outer: Ints) -> Ints:
    """For each passage at `edges`, the one at `outer` in which it starts."""
    return np.minimum(outer.searchsorted(edges[:-1], "right"), len(outer) - 1) - 1


def _composed(words: Strings) -> Strings:
    """With accents in one character with their letter, and without those that cannot be."""
    is_marked = pc.match_substring_regex(words, DECOMPOSED.pattern)
    cleaned = [DECOMPOSED.sub("", composed(word)) for word in to_list(words.filter(is_marked))]
    return cast(Strings, pc.replace_with_mask(words, is_marked, from_list(cleaned)))


@cache
def _candidates(given: str | None) -> Bytes:
    """Scripts × languages, as `detect_languages` takes them."""
    return _tables().written * np.isin(CODES, given.split(",") if given else CODES)


class _Tables(NamedTuple):
    evidence: kernels.Evidence
    glance: tuple[Bytes, kernels.Telltales]
    written: Bytes


@cache
def _tables() -> _Tables:
    with np.load(EVIDENCE) as arrays:
        evidence = arrays["readings"], arrays["starts"], arrays["entries"], arrays["usual"]
        return _Tables(evidence, (arrays["scripts"], arrays["telltales"]), arrays["written"])
