"""Text without gaze, for teachers to label: read from files, or spliced from other sentences."""

import re
import string
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import wordfreq

from cogsig_infer.arrays import from_list, to_list
from cogsig_infer.corpora import CORPORA, corpus_file
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.batches import Request
from cogsig_infer.inputs.grouping import input_batches
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.sources import open_source
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.languages import UNLISTED
from cogsig_infer.text.splitting import split_texts
from cogsig_infer.words import Words, offsets_of
from cogsig_train.settings import Credit

WIKITEXT = "wikitext2"

_CUT_EVERY = 8
"""A spliced sentence jumps to another place in the source after this many words, on average."""
_ODD_WORDS = 2000
"""How many strings of random characters are made up, to stand for URLs, numbers and the like."""
_ODD_SHARES = (0.0, 0.05, 0.9), (0.85, 0.13, 0.02)
"""The shares of odd words that a sentence may have, and how often each is drawn."""
_LISTED_WORDS = 50_000
_EVENNESS = 0.9
"""Words are drawn by their frequency to this power, so that rare ones come up a little more."""
_PLAIN_WORD = re.compile(r"(\W*)([^\W\d])[^\W\d]*(\W*)")
_ALPHABETS = (
    string.ascii_lowercase,
    string.ascii_uppercase,
    string.ascii_letters + string.digits + "/._-:=?",
    string.digits + ",.",
    string.punctuation,
    "|-",
    "文字列読書",
)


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


def text_credits(sources: Sequence[str | Path]) -> list[Credit]:
    corpus = CORPORA[WIKITEXT]
    terms = {"licence": corpus.licence, "citation": corpus.citation}
    return [{"name": Path(one).name, **(terms if one == WIKITEXT else {})} for one in sources]


def _batches(source: str | Path, reading: ReadOptions) -> Iterator[Words]:
    if source == WIKITEXT:
        return iter([split_texts(from_list(wikitext_paragraphs())).words])
    return (
        rows.words
        for rows in input_batches(
            open_source(source, reading, shared=True), LanguageDetector(), Request()
        )
    )


def wikitext_paragraphs() -> list[str]:
    """WikiText-2's paragraphs, with its spaced-out punctuation put back."""
    text = corpus_file(WIKITEXT).read_text(encoding="utf-8")
    text = re.sub(r" @(.)@ ", r"\1", text)
    text = re.sub(r'" ([^"\n]*?) "', r'"\1"', text)
    text = re.sub(r" (?=[,.;:!?%)\]]|'s )|(?<=[(\[$]) ", "", text)
    return [line.strip() for line in text.splitlines() if line.strip(" ")[:1] not in ("", "=")]


def reworded(source: Words, words: int, language: str, random: np.random.Generator) -> Words:
    """About `words` words: the source's sentences, with other words of the language put in.

    Capitals and punctuation stay. The result is nonsense, but has the words that a few sentences
    lack.
    """
    copies = source.take(
        random.integers(source.sentence_count, size=round(words / source.lengths.mean()) + 1)
    )
    if language == UNLISTED:
        return copies
    listed = wordfreq.top_n_list(language, _LISTED_WORDS)
    chances = np.array([*map(wordfreq.get_frequency_dict(language).get, listed)]) ** _EVENNESS
    drawn = random.choice(len(listed), len(copies), p=chances / chances.sum())

    def replaced(old: str, new: str) -> str:
        if not (parts := _PLAIN_WORD.fullmatch(old)):
            return old
        return parts[1] + (new.capitalize() if parts[2].isupper() else new) + parts[3]

    text = [replaced(old, listed[at]) for old, at in zip(to_list(copies.text), drawn, strict=True)]
    return Words(from_list(text), copies.offsets)


def spliced(source: Words, words: int, random: np.random.Generator) -> Words:
    """About `words` words, in sentences that mostly begin and end as the source's do.

    A few are one word or very long, and a few hold URL-like junk, so that a student also learns
    what its teacher makes of those.
    """
    count = max(round(words / source.lengths.mean()), 1)
    lengths = random.choice(source.lengths.clip(max=200), count)
    # One sentence in twelve gets any length from 1 to about 150 words, more often a short one.
    unusual = random.random(count) < 0.08
    lengths[unusual] = np.exp(random.uniform(0, 5, unusual.sum()))
    offsets = offsets_of(lengths)
    place = np.arange(offsets[-1])

    # Runs of neighbouring words, each from a random place; a first run opens a real sentence.
    cuts = random.random(len(place)) < 1 / _CUT_EVERY
    cuts[offsets[:-1]] = True
    origins = random.integers(len(source), size=len(place))
    origins[offsets[:-1]] = random.choice(source.offsets[:-1], count)
    run = np.maximum.accumulate(place * cuts)
    rows = (origins[run] + place - run) % len(source)
    # A sentence's last word stands nowhere else, and ends nine sentences in ten.
    last_words = source.offsets[1:] - 1
    misplaced = np.isin(rows, last_words)
    rows[misplaced] = random.integers(len(source), size=misplaced.sum())
    ends = offsets[1:][random.random(count) < 0.9] - 1
    rows[ends] = random.choice(last_words, len(ends))

    shares, chances = _ODD_SHARES
    odd = random.random(len(rows)) < np.repeat(random.choice(shares, count, p=chances), lengths)
    rows[odd] = len(source) + random.integers(_ODD_WORDS, size=odd.sum())
    vocabulary = pa.concat_arrays([source.text, from_list(_odd_words(random))])
    return Words(vocabulary.take(rows), offsets)


def _odd_words(random: np.random.Generator) -> list[str]:
    alphabets = random.choice(_ALPHABETS, _ODD_WORDS)
    lengths = np.exp(random.uniform(0, 4, _ODD_WORDS)).astype(int)
    return ["".join(random.choice(list(a), n)) for a, n in zip(alphabets, lengths, strict=True)]
