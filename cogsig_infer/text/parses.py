"""Dependency parses of a table's own sentences, from spaCy or from CoNLL-U."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from cogsig_infer.errors import CogsigError
from cogsig_infer.tables.decoding import text_blocks
from cogsig_infer.words import wording

SPACY_MODEL = "en_core_web_sm"
_CONLLU_COLUMNS = 10
_WORD_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")


class NoParserError(CogsigError):
    """spaCy's model is not installed."""


@dataclass(frozen=True)
class Token:
    form: str
    upos: str
    xpos: str
    features: str
    """As in CoNLL-U: `Number=Sing|Person=3`."""
    head: int
    """The head's place among the tokens; -1 for the root."""
    relation: str
    """In Universal Dependencies' names or in those of spaCy's English models."""
    span: tuple[int, int]
    """Where it lies in the sentence's `wording`."""
    entity: str = ""
    is_stop: bool = False


@dataclass(frozen=True)
class Parse:
    tokens: Sequence[Token]

    @cached_property
    def root(self) -> int:
        return next(place for place, token in enumerate(self.tokens) if token.head < 0)

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        children: dict[int, list[int]] = {}
        for place, token in enumerate(self.tokens):
            children.setdefault(token.head, []).append(place)
        return children

    def children(self, head: int, *relations: str) -> list[int]:
        """Dependents of `head`, in order. `nsubj` also finds subtypes such as `nsubj:pass`."""
        return [
            child
            for child in self._children.get(head, [])
            if self.tokens[child].relation.partition(":")[0] in relations
        ]

    def parts(self, words: Sequence[str]) -> list[list[Token]]:
        """The tokens that hold each word's letters and digits, however the parser split them."""
        return [[self.tokens[place] for place in places] for places in self._places(words)]

    def _places(self, words: Sequence[str]) -> list[list[int]]:
        owners: dict[int, list[int]] = {}
        for place, token in enumerate(self.tokens):
            for letter in range(*token.span):
                owners.setdefault(letter, []).append(place)
        return [
            sorted({place for letter in range(*span) for place in owners.get(letter, [])})
            for span in _spans(words)
        ]

    def tags(self, words: Sequence[str]) -> list[str]:
        """A universal tag for each word.

        A word of several tokens takes the tag of the first whose head lies outside it:
        `two-week` is a noun, and `don't` an auxiliary.
        """
        marks = {(t.span, t.form): t.upos for t in self.tokens if t.span[0] == t.span[1]}
        tags = []
        for word, span, parts in zip(words, _spans(words), self._places(words), strict=True):
            heads = [place for place in parts if self.tokens[place].head not in parts] or parts
            tags.append(self.tokens[heads[0]].upos if heads else marks.get((span, word), "PUNCT"))
        return tags


def _spans(forms: Sequence[str]) -> list[tuple[int, int]]:
    edges = list(accumulate((len(wording([form])) for form in forms), initial=0))
    return list(pairwise(edges))


def parse_sentences(
    sentences: Sequence[Sequence[str]], conllu: Path | None = None, entities: bool = False
) -> list[Parse]:
    """One parse for each sentence: looked up in `conllu` by wording, or else made by spaCy,
    which with `entities` also finds names."""
    if conllu is None:
        return _parse_with_spacy(sentences, entities)
    known = {wording(words): parse for words, parse in read_conllu(conllu)}
    for words in sentences:
        if wording(words) not in known:
            raise CogsigError(
                f"{conllu} has no parse of {' '.join(words)[:80]!r}. It needs every sentence of "
                "the table, each as one tree; spacing, case and punctuation may differ."
            )
    return [known[wording(words)] for words in sentences]


@cache
def _spacy_pipeline(entities: bool) -> Any:
    try:
        import spacy

        return spacy.load(SPACY_MODEL, exclude=["lemmatizer", "senter", *["ner"] * (not entities)])
    except (ImportError, OSError) as error:
        raise NoParserError(
            f"Parsing needs spaCy's {SPACY_MODEL}. Run: python -m spacy download {SPACY_MODEL} "
            "(or give your own parses with --parses FILE.conllu)."
        ) from error


def _parse_with_spacy(sentences: Sequence[Sequence[str]], entities: bool) -> list[Parse]:
    pipeline = _spacy_pipeline(entities)
    texts = [" ".join(" ".join(words).split()) or "." for words in sentences]
    documents = {text: pipeline.make_doc(text) for text in dict.fromkeys(texts)}
    for document in documents.values():
        for token in document[1:]:
            token.is_sent_start = False  # The table says where sentences end.
    parses = {
        text: Parse(
            [
                Token(
                    token.text,
                    token.pos_,
                    token.tag_,
                    str(token.morph),
                    -1 if token.head.i == token.i else token.head.i,
                    token.dep_,
                    span,
                    token.ent_type_,
                    token.is_stop,
                )
                for token, span in zip(parsed, _spans([t.text for t in parsed]), strict=True)
            ]
        )
        for text, parsed in zip(documents, pipeline.pipe(documents.values()), strict=True)
    }
    return [parses[text] for text in texts]


def read_conllu(path: Path) -> Iterator[tuple[list[str], Parse]]:
    """Each sentence's words as written, a contraction being one, and its parse."""
    try:
        lines = re.split(r"\r\n?|\n", "".join(text_blocks(path, str(path), None)))
    except OSError as error:
        raise CogsigError(f"Cannot read {path}: {error.strerror}.") from error
    block: list[tuple[int, list[str]]] = []
    for number, line in enumerate([*lines, ""], 1):
        if line.strip() and not line.startswith("#"):
            block.append((number, line.split("\t")))
        elif block and not line.strip():
            yield _conllu_sentence(path, block)
            block = []


def _conllu_sentence(path: Path, block: list[tuple[int, list[str]]]) -> tuple[list[str], Parse]:
    def malformed(number: int, cause: str) -> CogsigError:
        return CogsigError(f"{path}, line {number}: {cause}. Give a dependency parse in CoNLL-U.")

    words: list[str] = []
    rows: list[tuple[int, list[str], int]] = []
    contraction_end = 0
    for number, cells in block:
        identity = _WORD_ID.fullmatch(cells[0])
        if len(cells) != _CONLLU_COLUMNS or identity is None:
            raise malformed(number, "expected a word's number and nine more cells, between tabs")
        if identity[2] == "-":
            words.append(cells[1])
            contraction_end = int(identity[3])
        elif identity[2] is None:
            if int(identity[1]) != len(rows) + 1:
                raise malformed(number, f"expected word {len(rows) + 1}, or a blank line")
            if int(identity[1]) > contraction_end:
                words.append(cells[1])
            rows.append((number, cells, len(words) - 1))
    heads = {str(head): head - 1 for head in range(len(rows) + 1)}
    spans, own_spans = _spans(words), _spans([cells[1] for _, cells, _ in rows])
    spelt_out = wording(words) == wording(cells[1] for _, cells, _ in rows)
    tokens = []
    for (number, cells, word), own_span in zip(rows, own_spans, strict=True):
        _, form, _, upos, xpos, features, head, relation, _, _ = cells
        if head not in heads or upos == "_":
            raise malformed(number, "this word lacks a UPOS tag, or a HEAD in its sentence")
        span = own_span if spelt_out else spans[word]
        tokens.append(Token(form, upos, xpos, features, heads[head], relation, span))
    if not any(token.head < 0 for token in tokens):
        raise malformed(block[0][0], "this sentence has no root")
    return words, Parse(tokens)
