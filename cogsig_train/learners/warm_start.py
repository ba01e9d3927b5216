"""Start a student from the base model's weights and word vectors.

A few sentences give a student too little to learn from scratch all that the base knows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import nn

from cogsig_infer.bundle import open_bundle
from cogsig_infer.features.neighbourhood import Vocabulary
from cogsig_infer.prediction.graphs import GRAPH
from cogsig_infer.prediction.student import CODES, SHARED, WORD_GRAPH, other_languages
from cogsig_kernels.jit import Floats
from cogsig_train.learners.layers import Layer
from cogsig_train.learners.student import StudentNetwork
from cogsig_train.learners.vectors import WordVectors
from cogsig_train.settings import RecipeSettings


@dataclass(frozen=True)
class WarmStart:
    """The base's student for one language. Called on a new student, it hands over its weights."""

    vectors: WordVectors
    learnt: Floats
    word_layers: list[Layer]
    context_layers: list[Layer]

    @staticmethod
    def of(settings: RecipeSettings, own: Vocabulary) -> "WarmStart":
        """`own` serves in a language for which the base has no vocabulary."""
        assert settings.base is not None
        base = open_bundle(settings.base)
        row = other_languages(base.manifest).get(settings.language)
        prefix = "" if row is None else SHARED
        words, context = base.read(prefix + WORD_GRAPH), base.read(prefix + GRAPH)
        (learnt,), (table,) = _weights_of(words, "Gather")
        if row is None:
            own = Vocabulary.of(base)
        else:  # The shared student has a vector for each language, which all its words then get.
            learnt, table = (one[[row]].repeat(len(own) + 1, axis=0) for one in (learnt, table))
        layers = ([(w, b) for w, b in _weights_of(graph, "Gemm")] for graph in (words, context))
        return WarmStart(WordVectors(own, table), learnt, *layers)

    @torch.no_grad()
    def __call__(self, student: StudentNetwork) -> None:
        student.learnt.copy_(torch.tensor(self.learnt))
        _copy(self.word_layers, student.word_layers, 0, *student.spelling_scale)
        # The last layer is learnt anew, since the measures and their scales are the user's.
        place = CODES.width(student.screen) - student.place.shape[1]
        _copy(self.context_layers[:-1], student.context_layers, place, *student.place_scale)


def _weights_of(graph: bytes, operator: str) -> list[list[NDArray[Any]]]:
    """The constant inputs of each node of one kind, in order."""
    content = onnx.load_from_string(graph).graph
    constants = {one.name: onnx.numpy_helper.to_array(one) for one in content.initializer}
    nodes = (node for node in content.node if node.op_type == operator)
    return [[constants[name] for name in node.input if name in constants] for node in nodes]


def _copy(
    layers: Sequence[Layer], network: nn.Sequential, first: int, mean: Floats, spread: Floats
) -> None:
    """Make the first units of `network`, which may be wider, compute what `layers` do.

    A graph reads raw values, whereas the network's inputs from `first` on are standardised.
    """
    linear = (layer for layer in network if isinstance(layer, nn.Linear))
    for depth, ((given, bias), layer) in enumerate(zip(layers, linear, strict=False)):
        weights = np.pad(given, ((0, layer.in_features - len(given)), (0, 0)))
        if depth == 0:
            standardised = slice(first, first + len(mean))
            bias = bias + mean @ weights[standardised]
            weights[standardised] *= spread[:, None]
        layer.weight[: len(bias)] = torch.tensor(weights.T)
        layer.bias[: len(bias)] = torch.tensor(bias)
