"""Text without gaze, for teachers to label."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cogsig_infer.arrays import from_list
from cogsig_infer.corpora import CORPORA, corpus_file
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.batches import word_batches
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.sources import open_source
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.splitting import split_texts
from cogsig_infer.words import Words

WIKITEXT = "wikitext2"


def read_text(sources: Sequence[str | Path], most_words: int, reading: ReadOptions) -> list[Words]:
    """The opening words of each source: `wikitext2`, or any file that `predict` reads."""
    parts: list[Words] = []
    for source in sources:
        room, before = most_words // len(sources), len(parts)
        for words in filter(len, _batches(source, reading)):
            parts.append(words.between(*words.cuts(room)[0]))
            if (room := room - len(parts[-1])) <= 0:
                break
        if len(parts) == before:
            raise CogsigError(f"{source} holds no words.")
    return parts


def text_credits(sources: Sequence[str | Path]) -> list[dict[str, Any]]:
    corpus = CORPORA[WIKITEXT]
    terms = {"licence": corpus.licence, "citation": corpus.citation}
    return [{"name": Path(one).name, **(terms if one == WIKITEXT else {})} for one in sources]


def _batches(source: str | Path, reading: ReadOptions) -> Iterator[Words]:
    if source == WIKITEXT:
        return iter([split_texts(from_list(wikitext_paragraphs())).words])
    return (
        rows.words
        for rows in word_batches(open_source(source, reading, shared=True), LanguageDetector())
    )


def wikitext_paragraphs() -> list[str]:
    """WikiText-2's paragraphs, with its spaced-out punctuation put back."""
    text = corpus_file(WIKITEXT).read_text(encoding="utf-8")
    text = re.sub(r" @(.)@ ", r"\1", text)
    text = re.sub(r'" ([^"\n]*?) "', r'"\1"', text)
    text = re.sub(r" (?=[,.;:!?%)\]]|'s )|(?<=[(\[$]) ", "", text)
    return [line.strip() for line in text.splitlines() if line.strip(" ")[:1] not in ("", "=")]
