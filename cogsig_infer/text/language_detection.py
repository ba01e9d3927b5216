"""The one rule for languages, which every route follows.

A sentence is in the language that its own words clearly show; else in its paragraph's or field's;
else in its document's; else in the model's first. For this, a run of three or more words in
another script counts as a sentence.
"""

import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Column, Strings, from_list, string_buffers, to_list, to_numpy
from cogsig_infer.errors import BadTexts, CogsigError
from cogsig_infer.notes import Notes
from cogsig_infer.text.languages import LANGUAGES, UNLISTED, find_language, or_unlisted
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Languages, Words, composed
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
        around = np.full((len(documents) - 1, 2), CODES.index(first), np.uint8)
        if self.document is None:
            stops = np.minimum(documents[1:], documents[:-1] + OPENING_WORDS)
            around[:, 0] = reader.detect(documents[:-1], stops, around, _LEAD_OF_DOCUMENT)
        else:
            around[:, 0] = self.document
        languages = reader.within(edges, documents, around, PARAGRAPH_WORDS, self.document is None)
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

    def numbers(self, sentences: Ints) -> Bytes:
        """For the sentences at these offsets, each one's language, and then its paragraph's row."""
        found = self.reader.within(sentences, self.edges, self.languages, OPENING_WORDS)
        if self.are_named is not None:
            is_named = self.are_named[_owners(sentences, self.edges)]
            found[is_named, 0] = found[is_named, 1]
        return found

    def of_sentences(self, words: Words, numbers: Bytes | None = None) -> Words:
        """`words` with their languages. `numbers` are those of the sentences, if already known."""
        numbers = self.numbers(words.offsets) if numbers is None else numbers
        runs, of_sentence = self.reader.runs(words.offsets), _NAMES.take(numbers[:, 0])
        if not len(runs) and self.are_named is None:
            return Words(words.text, words.offsets, of_sentence)
        (firsts, stops, sentences), usual = runs.T.copy(), numbers[:, 0].repeat(words.lengths)
        of_word, found = usual.copy(), self.reader.detect(firsts, stops, numbers[sentences])
        for first, stop, language in zip(firsts, stops, found, strict=True):
            of_word[first:stop] = language
        if self.are_named is not None:  # In a word table, the name may change within a sentence.
            sizes = np.diff(self.edges)
            np.copyto(
                of_word, self.languages[:, 0].repeat(sizes), where=self.are_named.repeat(sizes)
            )
        is_mixed = (of_word != usual).any()
        return Words(words.text, words.offsets, of_sentence, _NAMES[of_word] if is_mixed else None)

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
        self._is_settled = bool(given) and "," not in str(given)
        if not self._is_settled:
            self._text = self._prepared(words)

    def within(
        self, edges: Ints, outer: Ints, around: Bytes, most_words: int, are_whole: bool = True
    ) -> Bytes:
        """For each passage, its language and then the row of `around` that it falls back on.

        The passages at `edges` lie within those at `outer`, which have a row of `around` each.
        One that fills the words by which its outer passage was judged need not be read again.
        """
        if are_whole and len(edges) == len(outer) and (edges == outer).all():
            return np.concatenate([around[:, :1], around], axis=1)
        owners = _owners(edges, outer)
        languages = around.take(owners, axis=0).take([0, *range(around.shape[1])], axis=1)
        firsts, stops = edges[:-1], edges[1:]
        ends = np.minimum(outer[owners + 1], firsts + OPENING_WORDS)
        open_ = np.flatnonzero((firsts > outer[owners]) | (stops < ends) | (not are_whole))
        firsts, stops = firsts[open_], np.minimum(stops, firsts + most_words)[open_]
        languages[open_, 0] = self.detect(firsts, stops, languages[open_])
        return languages

    def detect(self, firsts: Ints, stops: Ints, around: Bytes, lead: int = _CLEAR_LEAD) -> Bytes:
        if self._is_settled:
            return around[:, 0]
        found = self._in_kernel(firsts, stops, around, lead, _DOUBT)
        if kernels.FITS_NONE in found.tobytes():
            for at in np.flatnonzero(found == kernels.FITS_NONE):
                found[at] = self._of_misfit(int(firsts[at]), int(stops[at]), around[at])
        return found

    def _in_kernel(self, firsts: Ints, stops: Ints, around: Bytes, lead: int, doubt: int) -> Bytes:
        margins = _LEAD_AMONG_CHOSEN if self.given else lead, doubt
        found = kernels.detect_languages(
            firsts, stops, around, margins, self._text, _evidence()[0], _candidates(self.given)
        )
        if kernels.NEEDS_COMPOSING in found[:1].tobytes():
            self._text = self._prepared(_composed(self._words))
            return self._in_kernel(firsts, stops, around, lead, doubt)
        return found

    def _of_misfit(self, first: int, stop: int, around: Bytes) -> int:
        """A passage that fits no language may mix several, list rare words, or be in `und`."""
        firsts = np.arange(first, stop - _PIECE_WORDS + 1, _PIECE_WORDS)
        if len(firsts) > 1:
            arounds = np.tile(around, (len(firsts), 1))
            found = self._in_kernel(firsts, firsts + _PIECE_WORDS, arounds, 0, doubt=0)
            fitting = found[(found != kernels.FITS_NONE) & (found != kernels.NO_LEXICON)]
            if len(fitting) > _LEAST_FITTING * len(found):
                return int(np.bincount(fitting).argmax())
        lexicon = shipped_lexicon(CODES[around[0]]).table
        is_listed = (
            kernels.listed_share(first, stop, self._text, _evidence()[0], lexicon) >= _LEAST_LISTED
        )
        return int(around[0]) if is_listed else kernels.NO_LEXICON

    def runs(self, sentences: Ints) -> Ints:
        if self._is_settled:
            return np.zeros((0, 3), np.int64)
        return kernels.find_runs(self._text[2], sentences)

    @staticmethod
    def _prepared(words: Strings) -> kernels.Text:
        offsets, data = string_buffers(words)
        return offsets, data, kernels.scripts_of(offsets, data, script_of_point=_evidence()[1])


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
    distinct = words.dictionary_encode()
    cleaned = [DECOMPOSED.sub("", composed(word)) for word in to_list(distinct.dictionary)]
    return from_list(cleaned).take(distinct.indices)


@cache
def _candidates(given: str | None) -> Bytes:
    """Scripts × languages, as `detect_languages` takes them."""
    return _evidence()[2] * np.isin(CODES, given.split(",") if given else CODES)


@cache
def _evidence() -> tuple[kernels.Evidence, Bytes, Bytes]:
    """Also each code point's script, and for each script the languages that are written in it."""
    with np.load(EVIDENCE) as arrays:
        evidence = arrays["readings"], arrays["starts"], arrays["entries"], arrays["usual"]
        return evidence, arrays["scripts"], arrays["written"]
