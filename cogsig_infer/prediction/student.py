"""Score with a student, as the bundled models do.

A student has two parts. Its word network turns each distinct word's spelling into a short code.
Its context network reads, for each word, the codes around it and its place.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from cogsig_infer.bundle import Bundle, Manifest
from cogsig_infer.devices import Device, Session, for_small_network
from cogsig_infer.features.format_1 import INPUT_SHAPES, RankedLexicon
from cogsig_infer.features.neighbourhood import Vocabulary, Window
from cogsig_infer.features.spelling import Spellings, spell
from cogsig_infer.prediction.graphs import GRAPH, input_shapes, open_graph, run_rows
from cogsig_infer.text.lexicons import lexicon_of
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats, Ints, Ints32
from cogsig_kernels.spelling import SPELLING

STUDENT = "student"
"""A bundle with these features, and no others, is scored here."""
WORD_GRAPH = "words.onnx"
SHARED = "shared_"
"""Before a graph's name, it marks the student of all languages but the bundle's first."""
CODES = Window(own=12, seen=np.array([8, 4, 2]))
_WORD_INPUTS = {"spelling": [len(SPELLING)], "entries": []}
_CPU_ROWS, _CUDA_ROWS = 2048, 65_536
"""Words per call. On the CPU, every layer's output then stays in the core's cache."""


@dataclass(frozen=True)
class Student:
    word_network: Session
    context_network: Session
    screen: bool
    """Whether it has learnt where lines break, as a student of one corpus does."""
    rows: int

    @staticmethod
    def of(bundle: Bundle, prefix: str, device: Device) -> "Student":
        device, measures = for_small_network(device), len(bundle.manifest.measures)
        word_network = open_graph(bundle, prefix + WORD_GRAPH, device, 1, CODES.own)
        context_network = open_graph(bundle, prefix + GRAPH, device, 1, measures)
        screen = input_shapes(context_network) == {"context": [CODES.width(screen=True)]}
        expected = _WORD_INPUTS, {"context": [CODES.width(screen)]}
        outputs = [one.get_outputs()[0].name for one in (word_network, context_network)]
        found = input_shapes(word_network), input_shapes(context_network)
        if found != expected or outputs != ["codes", "gaze"]:
            raise bundle.damaged(f"{prefix}{GRAPH} and {prefix}{WORD_GRAPH} do not form a student")
        rows = _CUDA_ROWS if device == "cuda" else _CPU_ROWS
        return Student(word_network, context_network, screen, rows)

    def score(self, words: Words, spelt: Spellings, entries: Ints32) -> Floats:
        """`entries` gives each distinct word its row in the word network's table of vectors."""
        inputs = {"spelling": spelt.values, "entries": entries}
        codes = run_rows(self.word_network, "codes", inputs, len(entries))

        def read(offsets: Ints) -> Floats:
            context = CODES.rows(codes, spelt, offsets, self.screen)
            return run_rows(self.context_network, "gaze", {"context": context}, len(context))

        if len(spelt.of_word) <= self.rows:
            return read(words.offsets)
        return np.concatenate([read(words.offsets[a : b + 1]) for a, b in words.cuts(self.rows)])


def other_languages(manifest: Manifest) -> dict[str, int]:
    """The languages of the `SHARED` student, each with its row in that student's vectors."""
    languages = enumerate(manifest.settings.get("languages", ()))
    return {code: row for row, code in languages if code != manifest.language}


def open_student(bundle: Bundle, device: Device) -> Callable[[Words], Floats]:
    """The scorer takes one language at a time."""
    manifest = bundle.manifest
    own, vocabulary = Student.of(bundle, "", device), Vocabulary.of(bundle)
    shared = cache(lambda: Student.of(bundle, SHARED, device))
    lexicon = cache(lambda language: lexicon_of(bundle, language))
    others = other_languages(manifest)
    lexicon(manifest.language)  # A damaged one fails now, before any output.

    def score(words: Words) -> Floats:
        if not len(words):
            return np.empty((0, len(manifest.measures)), np.float32)
        if (language := words.language) in others:
            spelt = spell(words.text, lexicon(language))
            return shared().score(
                words, spelt, np.full(len(spelt.keys), others[language], np.int32)
            )
        spelt = spell(words.text, lexicon(manifest.language))
        return own.score(words, spelt, vocabulary.ranks(spelt.keys))

    return score


def open_format_1_student(bundle: Bundle, device: Device) -> Callable[[Words], Floats]:
    """Format 1's student is a single network, on that format's own features."""
    lexicon, measures = RankedLexicon.of(bundle), len(bundle.manifest.measures)
    session = open_graph(bundle, GRAPH, for_small_network(device), 1, measures)
    if input_shapes(session) != INPUT_SHAPES:
        raise bundle.damaged(f"{GRAPH} does not take the cheap features")
    output, rows = session.get_outputs()[0].name, _CUDA_ROWS if device == "cuda" else _CPU_ROWS

    def score(words: Words) -> Floats:
        inputs, values = lexicon.inputs(words), np.empty((len(words), measures), np.float32)
        for first in range(0, len(words), rows):
            some = {name: array[first : first + rows] for name, array in inputs.items()}
            values[first : first + rows] = run_rows(session, output, some, len(some["ranks"]))
        return values

    return score
