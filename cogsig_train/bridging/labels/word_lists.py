"""The word lists behind DP, OOV and DCC: WordNet's senses, common words and connectives."""

import csv
import gzip
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from wordfreq import top_n_list

from cogsig_infer.corpora import CORPORA, corpus_file
from cogsig_infer.errors import CogsigError
from cogsig_infer.tables.decoding import text_blocks
from cogsig_infer.words import composed

COMMON_WORDS = 3000
"""About as many as the General Service List and the Academic Word List have headwords."""
_LISTS = Path(__file__).parent / "lists"
_CLITIC = re.compile(r"(?:n't|'(?:s|re|ve|ll|d|m))$")
_CORE = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)
# Lists of headwords leave these forms out, and WordNet has no function words.
_HEADWORDS = {
    form: headword
    for headword, forms in {
        "a": "an",
        "can": "ca cannot",
        "he": "him his himself",
        "i": "me my mine myself",
        "it": "its itself",
        "shall": "sha",
        "she": "her hers herself",
        "that": "those",
        "they": "them their theirs themselves",
        "this": "these",
        "we": "us our ours ourselves",
        "who": "whom whose",
        "will": "wo",
        "you": "your yours yourself yourselves",
    }.items()
    for form in forms.split()
}

ListSources = str | Path | Sequence[str | Path]
Connective = tuple[tuple[str, ...], ...]
"""Runs of words, in order. Any words may come between two runs, as in `either ... or`."""


def lookup_form(word: str) -> str:
    """`“Dog’s,` is looked up as `dog`. Punctuation, or a clitic on its own, gives ``."""
    word = composed(word).casefold().replace("’", "'")
    core = _CORE.search(word)
    if core is None or _CLITIC.fullmatch(word):
        return ""
    return _CLITIC.sub("", core[0])


@cache
def _wordnet() -> dict[str, tuple[int, list[str]]]:
    lines = gzip.decompress((_LISTS / "senses.tsv.gz").read_bytes()).decode().splitlines()
    rows = (line.split("\t") for line in lines)
    return {form: (int(count), bases.split()) for form, count, bases in rows}


def senses(word: str) -> int:
    """WordNet's senses of a word, in any part of speech; of its parts, if it has a hyphen."""
    form, known = lookup_form(word), _wordnet()
    parts = [form] if form in known else form.split("-")
    return sum(known[part][0] for part in parts if part in known)


@dataclass(frozen=True)
class WordLists:
    """Each list is files or known corpora (`gsl`, `awl`, `dcl`). Without any, cogsig's own."""

    common_words: Sequence[str | Path] = ()
    connectives: Sequence[str | Path] = ()

    @staticmethod
    def of(*lists: ListSources) -> "WordLists":
        return WordLists(*([given] if isinstance(given, str | Path) else given for given in lists))

    @cached_property
    def _common(self) -> set[str]:
        entries = _entries(self.common_words) or top_n_list("en", COMMON_WORDS)
        return set(map(lookup_form, entries))

    @cached_property
    def _connectives(self) -> dict[str, list[Connective]]:
        """By first word, longest first."""
        patterns = {
            tuple(filter(None, (_forms(run.split()) for run in re.split(r"\.{3}|…", entry))))
            for entry in _entries(self.connectives or [_LISTS / "connectives.txt"])
        }
        by_first_word: dict[str, list[Connective]] = {}
        for pattern in sorted(filter(None, patterns), key=lambda p: (-sum(map(len, p)), len(p), p)):
            by_first_word.setdefault(pattern[0][0], []).append(pattern)
        return by_first_word

    def is_rare(self, word: str) -> bool:
        """Whether the list lacks a word and all that it is an inflection of. Numbers are common."""
        form = lookup_form(word)
        return form not in self._common and any(
            any(map(str.isalpha, part))
            and self._common.isdisjoint(
                [part, _HEADWORDS.get(part, part), *_wordnet().get(part, (0, []))[1]]
            )
            for part in form.split("-")
        )

    def count_connectives(self, words: Sequence[str]) -> int:
        """From the left, the longest that fits. No word belongs to two."""
        forms, count = list(_forms(words)), 0
        for start in range(len(forms)):
            for connective in self._connectives.get(forms[start], []):
                if places := _match(connective, forms, start):
                    count += 1
                    for place in places:
                        forms[place] = ""
                    break
        return count


def _forms(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(lookup_form, words)))


def _match(connective: Connective, forms: list[str], start: int) -> list[int]:
    places: list[int] = []
    for run in connective:
        starts = range(places[-1] + 2, len(forms)) if places else [start]
        found = next((at for at in starts if tuple(forms[at : at + len(run)]) == run), None)
        if found is None:
            return []
        places += range(found, found + len(run))
    return places


def _entries(sources: Sequence[str | Path]) -> list[str]:
    entries = []
    for source in sources:
        path = (
            corpus_file(source) if isinstance(source, str) and source in CORPORA else Path(source)
        )
        if not path.is_file():
            raise CogsigError(f"There is no word list {source}. Give a file, or gsl, awl or dcl.")
        text = "".join(text_blocks(path, str(path), None))
        try:
            found = [entry for entry in _read_list(path, text) if lookup_form(entry)]
        except (ValueError, RecursionError, csv.Error) as error:
            raise CogsigError(f"{path} is not a word list: {error}") from error
        if not found:
            raise CogsigError(f"{path} has no words. Give one entry a line.")
        entries += found
    return entries


def _read_list(path: Path, text: str) -> Iterable[str]:
    if path.suffix.lower() == ".json":
        return _json_words(json.loads(text))
    lines = [line for line in text.splitlines() if line.strip()]
    if path.suffix.lower() not in (".csv", ".tsv"):
        return (line for line in lines if not line.startswith("#"))
    delimiter = max(",;\t", key="".join(lines[:1]).count)
    rows = list(csv.reader(lines, delimiter=delimiter))
    # The entries are the first column that holds words, below a header if there are others.
    body = rows[1:] if rows and len(rows[0]) > 1 else rows
    return (next((cell for cell in row if any(map(str.isalpha, cell))), "") for row in body)


def _json_words(value: object, key: str = "") -> Iterator[str]:
    """A list of words, words by rank as in the GSL, or families as in the AWL."""
    if isinstance(value, str) and key not in ("About", "This"):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _json_words(item)
    elif isinstance(value, dict):
        if "subwords" in value:
            yield key
        for name, item in value.items():
            yield from _json_words(item, name)
