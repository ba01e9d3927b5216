"""Detect the language of each document from its own words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from cogsig_infer.arrays import Strings, from_list, string_buffers, to_arrow, to_list
from cogsig_infer.errors import BadTexts
from cogsig_infer.text.languages import LANGUAGES, UNLISTED, or_unlisted
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Languages, Words
from cogsig_kernels.frequencies import LEVELS_PER_ZIPF
from cogsig_kernels.jit import Bytes, Ints, Ints32
from cogsig_kernels.language_detection import NEEDS_COMPOSING, Evidence, detect_languages
from cogsig_kernels.spelling import terminated
from cogsig_models import LEXICONS

UNDIVIDED = "---"
"""Stands for any language with neither spaces between its words nor a lexicon."""
CODES = (*LANGUAGES, UNDIVIDED)
"""In the order of the shipped evidence."""
EVIDENCE = LEXICONS / "language_detection.npz"
NO_WORDS = (
    "this is in a script without spaces between words, such as Thai or Khmer, and cogsig has no "
    "lexicon to divide it with. Leave it out, or give it as a table with one word a row."
)
DECOMPOSED = re.compile("[\u0300-\u036f\u1100-\u11ff\u3099\u309a]")
"""Accents, Korean letters and Japanese voicing marks that belong in one character with another."""

_CODES = np.array(CODES)
OPENING_WORDS = 10_000
"""So many words of a document decide its language."""
_MOST_PARTS, _FEWEST_PARTS, _PART_WORDS = 100, 10, 100
"""How much of each batch is looked through for other languages: less as a document grows."""
_THOROUGH_WORDS = 200_000
"""Past so many words of a document, ever fewer parts of a batch are, which keeps reading fast."""
_CLEAR_LEAD = 20 * LEVELS_PER_ZIPF
"""A part is in another language if its words are 10^20 times as likely there."""
_BY_CHARACTER = frozenset(map(CODES.index, ("zh", "ja")))
_CHARACTER = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")
_LATIN_WORD = re.compile(r"(?<!\S)[A-Za-zÀ-ÿ'’]+(?=[.,:;?!]?(?!\S))")
_ALIKE = {"id", "ms"}
"""Indonesian and Malay share most words, so a part of one often looks like the other."""


@dataclass(frozen=True)
class LanguageDetector:
    """Detects the languages of one input, and keeps count for the notes."""

    given: str | None = None
    """The user's choice, which wins."""
    first: str = "en"
    """The language of documents that are too short for detection."""
    documents: Counter[str] = field(default_factory=Counter)
    strays: dict[str, str] = field(default_factory=dict)
    """For each other language met later in a single document, its first words."""
    document_of_text: Ints | None = None
    """Rising numbers, where the texts whose language is to be detected are not a document each."""

    def of_texts(self, texts: Strings, in_words: bool = False) -> Languages:
        """Each text is a document. Unless they came `in_words`, those in Thai etc. are refused."""
        if self.given:
            languages = np.full(len(texts), self.given)
        elif self.document_of_text is not None:
            languages = self._of_documents(texts, self.document_of_text)
        else:
            languages = detect(*string_buffers(texts), self.first)[0]
        codes = languages.tolist()
        if UNDIVIDED in codes:
            if not in_words:
                raise BadTexts(np.flatnonzero(languages == UNDIVIDED).tolist(), NO_WORDS)
            languages[languages == UNDIVIDED] = UNLISTED
            codes = languages.tolist()
        self.documents.update(codes)
        return languages

    def of_words(self, words: Words) -> Words:
        """Sentences that are all one document, with its language."""
        return words.in_language(self._of_opening(words.text))

    def check(self, words: Strings, language: str, done: int = 0) -> None:
        """Look through more `words` of a document in `language`, for parts in another.

        The more of its words are `done`, the fewer are looked at.
        """
        parts = max(int(min(_THOROUGH_WORDS / max(done, 1), 1) * _MOST_PARTS), _FEWEST_PARTS)
        if self.given or len(words) < _PART_WORDS // 2:
            return
        if len(words) > parts * _PART_WORDS:
            spread = np.linspace(0, len(words) - _PART_WORDS, parts).astype(np.int64)
            words = words.take(to_arrow((spread[:, None] + np.arange(_PART_WORDS)).ravel()))
        firsts = np.arange(0, len(words) - _PART_WORDS // 2 + 1, _PART_WORDS)
        offsets, data = _spaced(words)
        found, leads = detect(offsets[np.append(firsts, len(words))], data, language)
        for part in np.flatnonzero((leads > _CLEAR_LEAD) & (found != UNLISTED)).tolist():
            other = str(found[part])
            if other not in self.strays and {other, language} != _ALIKE:
                self.strays[other] = " ".join(to_list(words[firsts[part] :][:6]))[:60]

    def _of_documents(self, texts: Strings, documents: Ints) -> Languages:
        firsts = np.append(np.flatnonzero(np.diff(documents, prepend=-1)), len(texts))
        offsets, data = _spaced(texts)
        return np.repeat(detect(offsets[firsts], data, self.first)[0], np.diff(firsts))

    def _of_opening(self, words: Strings) -> str:
        if not (language := self.given):
            offsets, data = string_buffers(words)
            spaced = terminated(offsets[: OPENING_WORDS + 1], data)
            whole = np.array([0, len(spaced)], np.int32)
            language = detect(whole, spaced, self.first)[0].item(0).replace(UNDIVIDED, UNLISTED)
        self.documents[language] = self.documents.get(language, 0) + 1
        return language


def _spaced(words: Strings) -> tuple[Ints32, Bytes]:
    """The words with a gap after each, as `string_buffers` would give them."""
    offsets, data = string_buffers(words)
    spaced = terminated(offsets, data)
    offsets = offsets - offsets[0] + np.arange(len(offsets), dtype=np.int32)
    return offsets, spaced


def detect(offsets: Ints32, data: Bytes, first: str) -> tuple[Languages, Ints]:
    """The language of the UTF-8 between each two offsets, and its lead over `first`."""
    first = or_unlisted(first)
    table = shipped_lexicon(first).table

    def in_kernel(offsets: Ints32, data: Bytes) -> tuple[Bytes, Ints]:
        return detect_languages(offsets, data, _evidence(), CODES.index(first), table)

    # As Arrow's buffers are, or Numba would compile the kernel once more.
    offsets.flags.writeable = data.flags.writeable = False
    found, leads = in_kernel(offsets, data)

    def detect_again(texts: dict[int, str]) -> None:
        if rows := list(texts):
            found[rows], leads[rows] = in_kernel(*string_buffers(from_list(list(texts.values()))))

    if NEEDS_COMPOSING in found.tobytes():
        rows = np.flatnonzero(found == NEEDS_COMPOSING).tolist()
        detect_again({row: _composed(data[offsets[row] : offsets[row + 1]]) for row in rows})
    if not _BY_CHARACTER.isdisjoint(found.tobytes()):
        detect_again(dict(_around_quotations(offsets, data, found)))
    return _CODES.take(found), leads


def _around_quotations(offsets: Ints32, data: Bytes, found: Bytes) -> Iterator[tuple[int, str]]:
    """The documents that only quote Chinese or Japanese, each with its other words.

    The kernel counts each of their characters as a word, though a word has about two, so a
    quotation can outvote the text around it.
    """
    own = data[offsets[0] : offsets[-1]]
    letters = np.flatnonzero((own | 32) - np.uint8(ord("a")) < 26)
    counts = np.diff(np.searchsorted(letters, offsets - offsets[0]))
    # Only a document in which Latin letters take over a quarter of the bytes is worth a look.
    doubtful = np.isin(found, list(_BY_CHARACTER)) & (4 * counts > np.diff(offsets))
    for row in np.flatnonzero(doubtful).tolist():
        text = str(data[offsets[row] : offsets[row + 1]].data, "utf-8", "ignore").replace("\0", " ")
        if 2 * len(words := _LATIN_WORD.findall(text)) > len(_CHARACTER.findall(text)):
            yield row, " ".join(words)


def _composed(data: Bytes) -> str:
    text = unicodedata.normalize("NFC", str(data.data, "utf-8", "ignore"))
    return DECOMPOSED.sub("", text)


@cache
def _evidence() -> Evidence:
    with np.load(EVIDENCE) as arrays:
        usual = arrays["usual"]
        usual[[at for at, one in enumerate(LANGUAGES.values()) if one.own_script]] = 0
        return arrays["readings"], arrays["starts"], arrays["entries"], usual
