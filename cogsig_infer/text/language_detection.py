"""The one rule for languages, which every route follows.

A sentence is in the language that its own words clearly show; else in its paragraph's or field's;
else in its document's; else in the model's first. For this, a run of three or more words in
another script counts as a sentence.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Column, Strings, to_arrow, to_list, to_numpy
from cogsig_infer.errors import BadTexts, CogsigError
from cogsig_infer.notes import Notes
from cogsig_infer.text.language_evidence import CODES, UNDIVIDED, Evidence, Proof
from cogsig_infer.text.languages import LANGUAGES, UNLISTED, find_language, or_unlisted
from cogsig_infer.words import Languages, Words
from cogsig_kernels.jit import Bytes, Flags, Ints

OPENING_WORDS, PARAGRAPH_WORDS = 10_000, 200
"""So many of its first words decide a document's language, and a paragraph's or sentence's."""
UNKNOWN = 255
"""In place of a language's number, where the user has named none."""

_OF_DOCUMENT = Proof(OPENING_WORDS, lead=5)
_OF_FIELD = Proof(OPENING_WORDS, lead=6, outer_opening=OPENING_WORDS)
"""With a lead of 4, over 0.2% of the sentences of English novels would leave English."""
_OF_PARAGRAPH = _OF_FIELD._replace(opening=PARAGRAPH_WORDS)
_OF_LATER_PARAGRAPH = _OF_OTHER_WORDS = _OF_PARAGRAPH._replace(outer_opening=0)
_OF_SENTENCE = _OF_PARAGRAPH._replace(outer_opening=PARAGRAPH_WORDS)
_OWN, _DOCUMENT = 0, -2
"""Places in a passage's row of languages, which runs from its own to the model's first."""
_MOST_QUOTED = 50
"""A sentence of more words than this, in a script such as Thai, is no mere quotation."""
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
        return str(_NAMES[self.of_paragraphs(opening, _whole(opening)).languages[0, _OWN]])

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
        evidence, (outer, around) = Evidence(words, self.given), self._documents(texts)
        if self.document is None:
            around = evidence.judge(outer[:-1], outer[1:], outer, around, _OF_DOCUMENT)
        if self.document_of_text is not None and edges is not None:  # Fields with paragraphs.
            outer, around = texts, evidence.judge(texts[:-1], texts[1:], outer, around, _OF_FIELD)
        edges = texts if edges is None else edges
        proof = _OF_PARAGRAPH if self.document is None else _OF_LATER_PARAGRAPH
        languages = evidence.judge(edges[:-1], edges[1:], outer, around, proof)
        if self.paragraph is not None:
            languages[:1, _OWN] = self.paragraph
        are_named, of_document = None, languages[:, _DOCUMENT]
        if self.language_of_text is not None:
            are_named = (named := self.language_of_text[_owners(edges[:-1], texts)]) != UNKNOWN
            languages[are_named, _OWN] = named[are_named]
            of_document = np.where(are_named, named, of_document)
        if self.only:
            is_other = (of_document != CODES.index(self.only)) & (edges[1:] > edges[:-1])
            for row in np.flatnonzero(is_other)[:1]:
                opening = " ".join(to_list(words[edges[row] : edges[row + 1]][:6]))[:60]
                raise OtherLanguage(LANGUAGES[_NAMES[of_document[row]]].name, opening)
        return Paragraphs(evidence, edges, languages, are_named, self.paragraph is not None)

    def _documents(self, texts: Ints) -> tuple[Ints, Bytes]:
        """Their offsets, and the one row of languages that is known of them all."""
        if (rows := self.document_of_text) is not None:
            texts = texts[np.append(np.diff(rows, prepend=-1) > 0, True)]
        first = CODES.index((self.given or or_unlisted(self.first)).partition(",")[0])
        return texts, np.array([[first] if self.document is None else [self.document, first]], "u1")

    def going_on(self, earlier: "Paragraphs", word: int | None) -> "LanguageDetector":
        """For the next words of a stream, which may go on with an earlier `word`'s paragraph."""
        row = None if word is None else earlier.edges.searchsorted(word, "right") - 1
        paragraph = None if row is None else int(earlier.languages[row, _OWN])
        return replace(self, document=int(earlier.languages[0, _DOCUMENT]), paragraph=paragraph)


@dataclass(frozen=True)
class Paragraphs:
    """The paragraphs of some words, whose sentences fall back on their languages."""

    evidence: Evidence
    edges: Ints
    """Their offsets among the words."""
    languages: Bytes
    """For each, the numbers of its own language and of those around it."""
    are_named: Flags | None
    """Whether the user has named each one's language, which then holds for all of its words."""
    begun_earlier: bool
    """Whether the first began before these words, so that no sentence here can be all of it."""

    def numbers(self, firsts: Ints, stops: Ints) -> Bytes:
        """For the sentences between these words, each one's row of languages."""
        edges = np.append(-1, self.edges[1:]) if self.begun_earlier else self.edges
        found = self.evidence.judge(firsts, stops, edges, self.languages, _OF_SENTENCE)
        self._as_named(found[:, _OWN], firsts)
        return found

    def of_sentences(self, words: Words, numbers: Bytes | None = None) -> Words:
        """`words` with their languages. `numbers` are those of the sentences, if already known."""
        if numbers is None:
            numbers = self.numbers(words.offsets[:-1], words.offsets[1:])
        if not len(runs := self.evidence.runs(words.offsets)) and self.are_named is None:
            return Words(words.text, words.offsets, _NAMES.take(numbers[:, _OWN]))
        firsts, stops = runs.T.copy()
        of_runs = self.evidence.judge(firsts, stops, words.offsets, numbers, _OF_SENTENCE)[:, _OWN]
        if len(runs):
            numbers = self._without_runs(words, numbers, firsts, stops)
        # In a word table, the language that a column names may change within a sentence too.
        edges = np.unique(np.concatenate([words.offsets, firsts, stops, self.edges]))
        own = (usual := numbers[_owners(edges[:-1], words.offsets), _OWN]).copy()
        begun, ended = (at.searchsorted(edges[:-1], "right") for at in (firsts, stops))
        own[begun > ended] = of_runs[ended[begun > ended]]
        self._as_named(own, edges[:-1])
        stretches = (edges, _NAMES.take(own)) if (own != usual).any() else None
        return Words(words.text, words.offsets, _NAMES.take(numbers[:, _OWN]), stretches)

    def _without_runs(self, words: Words, numbers: Bytes, firsts: Ints, stops: Ints) -> Bytes:
        """The sentences' `numbers`, where those that hold these runs go by their other words."""
        holders = np.unique(_owners(firsts, words.offsets))
        rows = words.rows_of(holders)
        rows = rows[firsts.searchsorted(rows, "right") == stops.searchsorted(rows, "right")]
        edges = np.append(rows.searchsorted(words.offsets[holders]), len(rows))
        rest, numbers = (
            Evidence(words.text.take(to_arrow(rows)), self.evidence.given),
            numbers.copy(),
        )
        around = numbers[holders, 1:].copy()
        numbers[holders] = rest.judge(edges[:-1], edges[1:], edges, around, _OF_OTHER_WORDS)
        self._as_named(numbers[:, _OWN], words.offsets[:-1])
        return numbers

    def of_tokens(self, tokens: Words) -> Words:
        """With each sentence in its paragraph's language, which is enough to join them by."""
        own = self.languages[_owners(tokens.offsets[:-1], self.edges), _OWN]
        return Words(tokens.text, tokens.offsets, _NAMES.take(own))

    def joined(self, words: Strings, word_of_token: Ints) -> "Paragraphs":
        """The same paragraphs, now that their tokens have been joined into `words`."""
        edges = np.append(word_of_token, len(words))[self.edges]
        return replace(self, evidence=Evidence(words, self.evidence.given), edges=edges)

    def _as_named(self, languages: Bytes, firsts: Ints) -> None:
        """Overwrite those of the passages that start at `firsts`, where the user has named them."""
        if self.are_named is not None:
            rows = _owners(firsts, self.edges)
            np.copyto(languages, self.languages[rows, _OWN], where=self.are_named[rows])


def refuse_undivided(sentences: Ints, numbers: Bytes, texts: Ints) -> None:
    """Raise `BadTexts` for those whose words cannot be told apart, unless they only quote such."""
    if (undivided := CODES.index(UNDIVIDED)) in numbers.tobytes():
        most = np.where(numbers[:, _DOCUMENT] == undivided, 0, _MOST_QUOTED)
        if (bad := (numbers[:, _OWN] == undivided) & (np.diff(sentences) > most)).any():
            raise BadTexts(np.unique(_owners(sentences[:-1][bad], texts)).tolist(), _NO_WORDS)


def language_numbers(names: Column, source: str, notes: Notes) -> Bytes:
    """The cells of a column of languages, as `LanguageDetector.language_of_text` takes them."""
    if pa.types.is_nested(names.type):
        raise CogsigError(f"{source}: the column of languages holds {names.type}, not names.")
    distinct = names.cast(pa.string()).fill_null("").dictionary_encode()
    codes = {name: find_language(name) for name in to_list(distinct.dictionary)}
    unknown = [name for name, code in codes.items() if name.strip() and not code]
    for name in unknown[:_MOST_NOTED]:
        notes.add(f"{source}: cogsig has no language {name[:30]!r}, so there the words decided.")
    if len(unknown) > _MOST_NOTED:
        notes.add(f"{source}: the words also decided for further languages that cogsig lacks.")
    numbers = [CODES.index(code) if code else UNKNOWN for code in codes.values()]
    return np.array(numbers, np.uint8).take(to_numpy(distinct.indices))


def _whole(words: Strings) -> Ints:
    return np.array([0, len(words)])


def _owners(words: Ints, edges: Ints) -> Ints:
    """For each of these words, the passage that it is in, of those at `edges`."""
    return np.minimum(edges.searchsorted(words, "right"), len(edges) - 1) - 1
