"""The ensemble's features, as part of its ONNX graph, so that training runs the very same code."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from sklearn.decomposition import PCA

from cogsig_infer.features.neighbourhood import FEATURES
from cogsig_infer.features.surprisal import COLUMNS, STATES
from cogsig_infer.features.transformer import LANGUAGE_MODEL
from cogsig_infer.prediction.head import NEIGHBOURS
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Floats
from cogsig_train.export.graph import Graph, Operand
from cogsig_train.learners.one_cycle import mean_and_spread
from cogsig_train.learners.vectors import add_vectors

REACH = 24
"""A word's surroundings are this many words on either side, within its sentence."""
_NEAR = REACH + np.array([-2, -1, 1, 2])
"""The columns of `NEIGHBOURS` for the two words on either side."""
_NEXT = REACH + np.array([-1, 1])
"""Those for the words just before and after."""
_WORD_AXES, _NEXT_AXES, _TOPIC_AXES = 16, 4, 2
"""How many axes of the language model's states are kept: for a word itself, for the words next to
it, and for the mean of its surroundings."""


@dataclass(frozen=True)
class Projection:
    """The main axes of a language model's states: among words, and among sentences' means."""

    word: tuple[Floats, Floats]
    topic: tuple[Floats, Floats]

    @staticmethod
    def fit(states: Floats, words: Words, seed: int) -> "Projection":
        mean, spread = mean_and_spread(states)
        scaled = (states - mean) / spread
        topics = np.add.reduceat(scaled, words.offsets[:-1]) / words.lengths[:, None]

        def main_axes(rows: Floats | Doubles, count: int) -> tuple[Floats, Floats]:
            axes = PCA(min(count, *rows.shape), random_state=seed).fit(rows).components_.T
            weights = (axes / spread[:, None]).astype(np.float32)
            return weights, -mean @ weights

        return Projection(main_axes(scaled, _WORD_AXES), main_axes(topics, _TOPIC_AXES))


@dataclass(frozen=True)
class RichFeatures:
    cheap: list[int]
    """Which of the cheap features to use."""
    vectors: NDArray[np.int8]
    """`WordVectors.table`."""
    borrowed: Callable[[Graph, str], str] | None
    """Adds what a network over other corpora predicts. Its columns follow the cheap ones."""
    projection: Projection | None
    """None without a language model."""

    def add_to(self, graph: Graph) -> str:
        features = graph.input("features", ["words", len(FEATURES)])
        parts = [_columns(graph, features, self.cheap)]
        if self.borrowed:
            parts.append(self.borrowed(graph, features))
        if self.vectors.shape[1]:
            parts.append(
                add_vectors(graph, self.vectors, graph.input("ranks", ["words"], np.int32))
            )
        if self.projection is None:
            return graph.op("Concat", *parts, axis=1)

        neighbours = graph.input(NEIGHBOURS, ["rows", 2 * REACH + 1], np.int64)
        reading = graph.input(LANGUAGE_MODEL, ["words", len(COLUMNS)])
        states = graph.input(STATES, ["words", len(self.projection.word[0])])
        association = _association(graph, features, reading)
        axes = graph.op("Gemm", states, *self.projection.word)
        parts += [reading, association, axes]
        main = _columns(graph, reading, [COLUMNS.index("surprisal"), COLUMNS.index("entropy")])
        main = graph.op("Concat", main, association, axis=1)
        topic = graph.op("Gemm", states, *self.projection.topic)
        own = graph.op(
            "Gather", graph.op("Concat", *parts, axis=1), _columns(graph, neighbours, REACH)
        )
        near = graph.op("Flatten", _around(graph, main, _columns(graph, neighbours, _NEAR)))
        leading = _columns(graph, axes, range(min(_NEXT_AXES, len(self.projection.word[1]))))
        beside = graph.op("Flatten", _around(graph, leading, _columns(graph, neighbours, _NEXT)))
        means = _mean_around(graph, graph.op("Concat", main, topic, axis=1), neighbours)
        return graph.op("Concat", own, near, beside, means, axis=1)


def _columns(graph: Graph, matrix: str, which: Operand) -> str:
    return graph.op("Gather", matrix, which, axis=1)


def _association(graph: Graph, features: str, reading: str) -> str:
    """Pointwise mutual information with the words before: the bits that they save."""
    zipf = _columns(graph, features, [FEATURES.index("zipf")])
    # A Zipf frequency is log10 of the count in 10^9 words, so this is -log2 of the probability.
    alone = graph.op("Mul", graph.op("Sub", 9.0, zipf), math.log2(10))
    return graph.op("Sub", alone, _columns(graph, reading, [COLUMNS.index("surprisal")]))


def _around(graph: Graph, values: str, neighbours: str) -> str:
    """The neighbours' values. Row -1, which stands for no word, is a row of zeros."""
    return graph.op("Gather", graph.op("Pad", values, [0, 0, 1, 0]), neighbours)


def _mean_around(graph: Graph, values: str, neighbours: str) -> str:
    present = graph.op("GreaterOrEqual", neighbours, 0)
    count = graph.op("ReduceSum", graph.op("Cast", present, to=TensorProto.FLOAT), [1])
    total = graph.op("ReduceSum", _around(graph, values, neighbours), [1], keepdims=0)
    return graph.op("Div", total, count)
