"""The whole graph: `prediction/student.py`, with the steps before it."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from cogsig_infer.bundle import Bundle
from cogsig_infer.features.neighbourhood import Vocabulary
from cogsig_infer.prediction.graphs import GRAPH
from cogsig_infer.prediction.student import CODES, SHARED, WORD_GRAPH, Student, other_languages
from cogsig_infer.text.lexicons import lexicon_of
from cogsig_kernels.spelling import SPELLING
from cogsig_train.export.graph import Graph
from cogsig_train.export.standalone.characters import GraphWords, decode, split_words
from cogsig_train.export.standalone.hashing import rows_of
from cogsig_train.export.standalone.neighbourhood import context_rows
from cogsig_train.export.standalone.spelling import spell
from cogsig_train.export.vector import Vector, as_columns

OPSET = 18
"""The first with the bitwise operators that hashing needs."""


def read_words(graph: Graph) -> GraphWords:
    """Declare the input, and find its words. One more is added, so that no vector is empty."""
    opening, closing = np.frombuffer(b"\n", np.uint8), np.frombuffer(b"\na\n", np.uint8)
    text = graph.op("Concat", opening, graph.input("text", ["bytes"], np.uint8), closing, axis=0)
    return split_words(decode(Vector(graph, text)))


def student_graph(bundle: Bundle, language: str, measures: Sequence[str]) -> Graph:
    graph, others = Graph(), other_languages(bundle.manifest)
    prefix = SHARED if language in others else ""

    words = read_words(graph)
    spelling, keys = spell(words.distinct, lexicon_of(bundle, language))
    entries = keys.filled(others[language]) if prefix else rows_of(keys, Vocabulary.of(bundle).keys)
    codes = graph.include(
        bundle.read(prefix + WORD_GRAPH),
        spelling=as_columns([spelling[name] for name in SPELLING]).name,
        entries=entries.op("Cast", to=TensorProto.INT32).name,
    )
    screen = Student.of(bundle, prefix, "cpu").screen
    context = context_rows(CODES, Vector(graph, codes), spelling, keys, words, screen)
    gaze = Vector(graph, graph.include(bundle.read(prefix + GRAPH), context=context.name))

    # The last row is that of the word which `read_words` added.
    columns = [list(bundle.manifest.measures).index(measure) for measure in measures]
    graph.output("gaze", gaze[:-1].op("Gather", columns, axis=1).name, ["words", len(columns)])
    return graph
