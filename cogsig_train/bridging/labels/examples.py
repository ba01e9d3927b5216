"""Turn a task, or a column of the user's own, into labelled examples."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cogsig_infer.arrays import to_list, to_numpy
from cogsig_infer.bridge.signals import SignalTable
from cogsig_infer.errors import CogsigError
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.languages import AUTO, UNLISTED, language_code
from cogsig_infer.text.parses import NoParserError, Parse, parse_sentences
from cogsig_infer.words import Words, offsets_of
from cogsig_kernels.jit import Doubles, Flags, Floats, Hashes, Ints
from cogsig_train.bridging.labels.tasks import Label, Sentence, Task, swappable, word_order
from cogsig_train.bridging.labels.word_lists import WordLists

MAX_CLASSES = 100
"""A column of text with more values than this is more likely an id or free text than a label."""
MAX_NUMBERED_CLASSES = 10
"""A column of whole numbers with no more values than this holds classes, not amounts."""
MAX_TRAINING_WORDS = 1000
"""The longest sentence to learn from. Every batch is padded to its longest sentence, and one longer
than this is most likely a whole text without sentence ids."""
MAX_LABEL_LETTERS = 100
NO_LABEL = "(none)"
OWN_COLUMN = "a column of the table"
"""The meaning of a user's own label."""
Cells = NDArray[np.str_] | Doubles
"""Labels as they are read: the names of classes, or amounts."""
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan")


class UnavailableTaskError(CogsigError):
    """This task cannot be labelled here, though others can."""


@dataclass(frozen=True)
class Examples:
    """Sentences with labels. A unit is what gets one label: a sentence, or a word."""

    name: str
    meaning: str
    rows: Ints
    """The table's rows, example after example."""
    lengths: Ints
    groups: Hashes
    """Examples of one wording, or one item, share a group, and so a fold."""
    values: Doubles
    """For each unit, an amount or its place in `classes`."""
    classes: Sequence[str]
    """Empty for amounts, which each training set cuts into thirds."""
    per_word: bool
    focal: bool = False
    caveat: str = ""
    defined_by: str = ""
    """The confound that this label is, if any."""
    reorders: bool = False
    """Whether some examples have their words out of order."""
    noun: str = "sentences"
    """What messages call the groups: `items` for a table without words."""

    @cached_property
    def offsets(self) -> Ints:
        return offsets_of(self.lengths)

    @cached_property
    def example_of_row(self) -> Ints:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def example_of_unit(self) -> Ints:
        return self.example_of_row if self.per_word else np.arange(len(self.lengths))

    @property
    def unit_of_row(self) -> Ints:
        return np.arange(len(self.rows)) if self.per_word else self.example_of_row

    @cached_property
    def wordings(self) -> int:
        return len(np.unique(self.groups))

    @cached_property
    def amounts(self) -> Doubles | None:
        """Each unit's label as a number, even if numbers are its classes; None if it is text."""
        if not self.classes:
            return self.values
        try:
            numbers = [np.nan if name == NO_LABEL else int(name) for name in self.classes]
        except ValueError:
            return None
        # A mark on some words, and nothing on the others, is two classes.
        is_mark = len(numbers) == 2 and NO_LABEL in self.classes
        return None if is_mark else np.array(numbers, float)[self.values.astype(np.int64)]

    def unit_means(self, values: Floats | Doubles) -> Doubles:
        """From the table's words × columns, each unit's row: a word's own, or a sentence's mean."""
        rows = values[self.rows].astype(np.float64)
        if self.per_word:
            return rows
        totals = np.add.reduceat(np.nan_to_num(rows), self.offsets[:-1])
        counts = np.add.reduceat(~np.isnan(rows), self.offsets[:-1], dtype=np.float64)
        return np.divide(totals, counts, where=counts > 0, out=np.full_like(totals, np.nan))


@dataclass(frozen=True)
class Labeller:
    """Labels one table, parsing it at most once."""

    table: SignalTable
    parses: str | Path | None = None
    lists: WordLists = field(default_factory=WordLists)
    given_language: str = AUTO

    def __post_init__(self) -> None:
        words = self.table.words
        if not len(words):
            raise CogsigError(f"{self.table.source} has no rows.")
        if words.lengths.max() > MAX_TRAINING_WORDS:
            raise self.table.chunk.error(
                words.offsets[words.lengths.argmax()],
                f"this sentence has {words.lengths.max():,} words, and a bridge learns from at "
                f"most {MAX_TRAINING_WORDS:,}. Give each sentence its own sentence_id.",
            )

    @cached_property
    def language(self) -> str:
        given = None if self.given_language == AUTO else language_code(self.given_language)
        if not self.table.has_words:
            return given or UNLISTED
        return LanguageDetector(given).of_document(self.table.words.text)

    @cached_property
    def _sentences(self) -> list[list[str]]:
        return self.table.words.sentences()

    @cached_property
    def _groups(self) -> Hashes:
        return sentence_groups(self.table)

    @cached_property
    def _parsed(self) -> list[Parse]:
        try:
            return parse_sentences(self._sentences, Path(self.parses) if self.parses else None)
        except NoParserError as error:
            raise UnavailableTaskError(str(error)) from error

    def task(self, task: Task, seed: int = 0) -> Examples:
        """`seed` picks the words that BShift swaps."""
        if not self.table.has_words:
            raise UnavailableTaskError(
                f"{self.table.name} has no column of words, which the built-in tasks need. "
                "Name a column to study with --label COLUMN."
            )
        self._check_language(task)
        parses = self._parsed if task.needs == "parse" else [Parse([])] * len(self._sentences)
        labels = [
            task.label(Sentence(words, self.lists, parse))
            for words, parse in zip(self._sentences, parses, strict=True)
        ]
        kept = np.array([at for at, label in enumerate(labels) if label is not None], np.int64)
        per_word = any(isinstance(label, list) for label in labels)
        units: list[Label] = [labels[at] for at in kept]
        if per_word:
            units = [tag for label in units if isinstance(label, list) for tag in label]
        examples = self._examples(task.name, task.meaning, kept, np.array(units), per_word)
        if task.label is word_order:
            examples = _with_swapped_copies(examples, [self._sentences[at] for at in kept], seed)
        return replace(examples, focal=task.focal, caveat=task.caveat, defined_by=task.defined_by)

    def _check_language(self, task: Task) -> None:
        own, fix = {
            None: (True, ""),
            "parse": (self.parses, " Give your own parses with --parses FILE.conllu."),
            "wordnet": (False, ""),
            "common_words": (self.lists.common_words, " Give a list with --common-words FILE."),
            "connectives": (self.lists.connectives, " Give a list with --connectives FILE."),
        }[task.needs]
        if not own and self.language != "en":
            raise UnavailableTaskError(
                f"{self.table.name} does not read as English, which the labels need.{fix}"
            )

    def column(self, name: str) -> Examples:
        """A sentence's label if no sentence has two values in the column, else each word's."""
        name = self.table.require(name)
        words, chunk = self.table.words, self.table.chunk
        typed = [cell.strip() for cell in to_list(chunk.strings(name))]
        if len(longest := max(typed, key=len)) > MAX_LABEL_LETTERS:
            message = f"{name} is over {MAX_LABEL_LETTERS} letters long. Give a short label."
            raise chunk.error(typed.index(longest), message)
        text = np.array(typed)
        try:
            cells = chunk.numbers(name)
            filled = np.isfinite(cells)
        except CogsigError:
            cells, filled = text, ~np.isin(text, _MISSING)
        if not filled.any():
            raise CogsigError(f"{self.table.source}: the label column {name} is empty.")
        distinct = np.unique(cells[filled])
        if cells is not text and len(distinct) <= MAX_NUMBERED_CLASSES and not (distinct % 1).any():
            cells = np.array([f"{cell:.0f}" for cell in cells])

        labelled = np.flatnonzero(filled[words.offsets[:-1]])
        if _is_by_sentence(words, cells, filled):
            return self._examples(name, OWN_COLUMN, labelled, cells[words.offsets[labelled]], False)
        if cells.dtype.kind == "U":
            cells = np.where(filled, cells, NO_LABEL)
        else:
            cells = np.where(filled, cells, np.nan)
        return self._examples(name, OWN_COLUMN, np.arange(words.sentence_count), cells, True)

    def _examples(
        self, name: str, meaning: str, sentences: Ints, labels: Cells, per_word: bool
    ) -> Examples:
        classes: list[str] = []
        if labels.dtype.kind == "U":
            distinct, places = np.unique(labels, return_inverse=True)
            classes, labels = distinct.tolist(), places.astype(np.float64)
        if len(classes) > MAX_CLASSES:
            raise CogsigError(
                f"{self.table.source}: {name} has {len(classes):,} different values, and a label "
                f"may have {MAX_CLASSES}. Merge some, or give numbers, which are cut into thirds."
            )
        words = self.table.words
        rows, lengths = words.rows_of(sentences), words.lengths[sentences]
        groups, values = self._groups[sentences], labels.astype(np.float64)
        noun = "sentences" if self.table.has_words else "items"
        return Examples(name, meaning, rows, lengths, groups, values, classes, per_word, noun=noun)


def _is_by_sentence(words: Words, cells: Cells, filled: Flags) -> bool:
    """A sentence's label is on all of its rows, or in every sentence on the first alone."""
    firsts = words.offsets[words.sentence_of_word]
    repeated = (filled == filled[firsts]) & ((cells == cells[firsts]) | ~filled)
    return bool(repeated.all() or not filled[words.positions > 0].any())


def _with_swapped_copies(examples: Examples, sentences: list[list[str]], seed: int) -> Examples:
    """BShift's examples: each sentence as it is, and with two neighbouring rows swapped."""
    random, swapped = np.random.default_rng(seed), examples.rows.copy()
    for words, first in zip(sentences, examples.offsets[:-1], strict=True):
        at = first + random.choice(swappable(words))
        swapped[[at, at + 1]] = swapped[[at + 1, at]]
    return replace(
        examples,
        rows=np.concatenate([examples.rows, swapped]),
        lengths=np.tile(examples.lengths, 2),
        groups=np.tile(examples.groups, 2),
        values=np.repeat([0.0, 1.0], len(sentences)),
        classes=["original", "swapped"],
        reorders=True,
    )


def sentence_groups(table: SignalTable) -> Hashes:
    """A hash for each sentence. Those of one wording share it, and so does an item's sentence in
    all its conditions, which may differ in a word or two. Without words, only the item counts."""
    if table.items is not None:
        return table.items.astype(np.uint64)
    hashes = table.words.sentence_hashes()
    if not (condition := table.find("condition")) or not (item := _item_column(table)):
        return hashes
    items, conditions = _codes(table, item), _codes(table, condition)
    opens = (np.diff(items, prepend=-1) != 0) | (np.diff(conditions, prepend=-1) != 0)
    places = np.arange(len(opens)) - np.flatnonzero(opens)[np.cumsum(opens) - 1]
    _, firsts, version_of = np.unique(
        items * len(places) + places, return_index=True, return_inverse=True
    )
    # The ids suggest each sentence's first version, and their words must bear that out.
    words, originals = list(map(set, table.words.sentences())), firsts[version_of]
    alike = [len(own & words[at]) >= len(own) / 2 for own, at in zip(words, originals, strict=True)]
    distinct, wordings = np.unique(hashes, return_inverse=True)
    pairs = wordings[alike], wordings[originals[alike]]
    links = coo_array((np.ones(sum(alike)), pairs), (len(distinct), len(distinct)))
    components = connected_components(links, directed=False)[1]
    return np.asarray(distinct[np.unique(components, return_index=True)[1]][components[wordings]])


def _item_column(table: SignalTable) -> str | None:
    return table.find("text_id") or table.find("item")


def _codes(table: SignalTable, column: str) -> Ints:
    """For each sentence, a number for its cell."""
    cells = to_numpy(table.chunk.strings(column).dictionary_encode().indices)
    return np.asarray(cells[table.words.offsets[:-1]], np.int64)
