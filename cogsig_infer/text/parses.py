"""Dependency parses of a table's own sentences, from spaCy or from CoNLL-U."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any

from cogsig_infer.errors import CogsigError
from cogsig_infer.notes import Notes
from cogsig_infer.tables.conll import CONLL_U, PRINTED_FORM, open_conll
from cogsig_infer.tables.decoding import text_blocks
from cogsig_infer.words import wording

SPACY_MODEL = "en_core_web_sm"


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
        table = open_conll(str(path), CONLL_U, text_blocks(path, str(path), None), Notes()).whole()
    except OSError as error:
        raise CogsigError(f"Cannot read {path}: {error.strerror}.") from error
    rows = zip(table.rows.tolist(), table.batch.to_pylist(), strict=True)
    for _, sentence in groupby(rows, lambda row: row[1]["sentence_id"]):
        yield _conllu_sentence(path, dict(sentence))


def _conllu_sentence(path: Path, rows: dict[int, dict[str, str]]) -> tuple[list[str], Parse]:
    """`rows` are by their line. The first token of a contraction has it as its printed form."""

    def malformed(line: int, cause: str) -> CogsigError:
        return CogsigError(f"{path}, line {line}: {cause}. Give a dependency parse in CoNLL-U.")

    forms, printed = ([row[name] for row in rows.values()] for name in ("word", PRINTED_FORM))
    words, spans = list(filter(None, printed)), _spans(forms)
    if wording(words) != wording(forms):  # As `du` is for `de le`, so both lie on all of it.
        of_words = _spans(words)
        spans = [of_words[count - 1] for count in accumulate(map(bool, printed))]
    heads = {str(head): head - 1 for head in range(len(rows) + 1)}
    tokens: list[Token] = []
    for (line, row), span in zip(rows.items(), spans, strict=True):
        if int(row["word_id"]) != len(tokens) + 1:
            raise malformed(line, f"expected word {len(tokens) + 1}, or a blank line")
        if row["head"] not in heads or row["upos"] == "_":
            raise malformed(line, "this word lacks a UPOS tag, or a HEAD in its sentence")
        tags = row["upos"], row["xpos"], row["feats"]
        tokens.append(Token(row["word"], *tags, heads[row["head"]], row["deprel"], span))
    if not any(token.head < 0 for token in tokens):
        raise malformed(min(rows), "this sentence has no root")
    return words, Parse(tokens)
