"""The twelve bridging tasks. Each is a function from a sentence to its label, or to None."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from cogsig_infer.errors import CogsigError
from cogsig_infer.text.parses import Parse
from cogsig_infer.words import wording
from cogsig_train.bridging.labels import grammar
from cogsig_train.bridging.labels.word_lists import WordLists, lookup_form, senses

CONTENT_TAGS = {"NOUN", "PROPN", "VERB", "ADJ", "ADV"}
LENGTH, FREQUENCY, PLACE = "word length", "word frequency", "place in the sentence"
CONFOUNDS = {"length": LENGTH, "frequency": FREQUENCY, "place": PLACE}
"""What a study adjusts for, by the word for it in `--label COLUMN=frequency`."""

Label = float | str | list[str] | None
"""A number to cut into thirds, a class, or a class for each word. None leaves the task."""


@dataclass(frozen=True)
class Sentence:
    words: Sequence[str]
    """The table's own rows, punctuation included."""
    lists: WordLists
    parse: Parse
    """Empty for a task that needs none."""

    @property
    def spelt(self) -> list[str]:
        """Each word's letters and digits. Punctuation on its own is no word."""
        return [letters for word in self.words if (letters := wording([word]))]


def lexical_density(sentence: Sentence) -> Label:
    content = sum(tag in CONTENT_TAGS for tag in sentence.parse.tags(sentence.words))
    return content / len(sentence.spelt) if sentence.spelt else None


def word_length(sentence: Sentence) -> Label:
    spelt = sentence.spelt
    return sum(map(len, spelt)) / len(spelt) if spelt else None


def polysemy(sentence: Sentence) -> Label:
    return sum(map(senses, sentence.words))


def rare_words(sentence: Sentence) -> Label:
    return sum(map(sentence.lists.is_rare, sentence.words))


def complex_nominals_per_clause(sentence: Sentence) -> Label:
    return grammar.complex_nominals(sentence.parse) / grammar.clauses(sentence.parse)


def sentence_length(sentence: Sentence) -> Label:
    return len(sentence.spelt)


def parts_of_speech(sentence: Sentence) -> Label:
    return sentence.parse.tags(sentence.words)


def swappable(words: Sequence[str]) -> list[int]:
    """Places where a word and the next differ, and nothing but their order would show a swap.

    A sentence's first and last words are read unlike others. A row of punctuation, or a clitic's,
    may repeat the values of the word before it, which must therefore stay.
    """
    forms = [lookup_form(word) for word in words]
    return [
        at
        for at in range(1, len(words) - 2)
        if all(forms[at : at + 3]) and forms[at] != forms[at + 1]
    ]


def word_order(sentence: Sentence) -> Label:
    """Each such sentence also gets a copy, labelled `swapped`."""
    return "original" if swappable(sentence.words) else None


def connectives(sentence: Sentence) -> Label:
    return sentence.lists.count_connectives(sentence.words)


@dataclass(frozen=True)
class Task:
    name: str
    meaning: str
    label: Callable[[Sentence], Label]
    needs: Literal["parse", "wordnet", "common_words", "connectives"] | None = None
    focal: bool = False
    caveat: str = ""
    """What a reader of the results must know."""
    defined_by: str = ""
    """The confound that this label is, and so is not adjusted for."""


_GROWS = "This count grows with the sentence, so the control, which sees length, scores well too."
_TASKS = (
    Task("LD", "share of content words", lexical_density, "parse"),
    Task("WordLen", "mean word length", word_length, defined_by=LENGTH),
    Task("DP", "number of word senses", polysemy, "wordnet", caveat=_GROWS),
    Task(
        "OOV",
        "number of uncommon words",
        rare_words,
        "common_words",
        caveat=_GROWS,
        defined_by=FREQUENCY,
    ),
    Task("CNC", "complex nominals per clause", complex_nominals_per_clause, "parse"),
    Task(
        "SenLen",
        "sentence length",
        sentence_length,
        caveat="The network sees how long a sentence is whatever its signals, so only the "
        "correlations count here.",
        defined_by=PLACE,
    ),
    Task(
        "POS",
        "each word's part of speech",
        parts_of_speech,
        "parse",
        caveat="Where punctuation has rows of its own that repeat the word before, as in the "
        "ZuCo table, the network gets that one tag for nothing.",
    ),
    Task(
        "BShift",
        "whether two neighbouring words were swapped",
        word_order,
        caveat="Nobody read the swapped sentences: their rows were swapped afterwards. Any signal "
        "that follows the text betrays that, and cannot be adjusted for it.",
    ),
    Task("Tense", "tense of the main clause", lambda s: grammar.tense(s.parse), "parse", True),
    Task("SubjNum", "subject's number", lambda s: grammar.subject_number(s.parse), "parse", True),
    Task("ObjNum", "object's number", lambda s: grammar.object_number(s.parse), "parse", True),
    Task("DCC", "number of discourse connectives", connectives, "connectives", caveat=_GROWS),
)
TASKS = {task.name: task for task in _TASKS}


def task_named(name: str) -> Task:
    for task in _TASKS:
        if task.name.casefold() == name.casefold():
            return task
    raise CogsigError(
        f"There is no task {name!r}. Choose from {', '.join(TASKS)}, "
        "or make one of a column with --label COLUMN."
    )
