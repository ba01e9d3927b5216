"""Dense layers with ReLUs between them: as a torch network, and as part of an ONNX graph."""

from itertools import pairwise

from torch import nn

from cogsig_kernels.jit import Floats
from cogsig_train.export.graph import Graph, as_array

Layer = tuple[Floats, Floats]
"""Weights, as inputs × outputs, and biases."""


def relu_layers(*sizes: int) -> nn.Sequential:
    """A network with these widths, from its input's to its output's. The last layer is linear."""
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def weights_of(network: nn.Sequential) -> list[Layer]:
    """The linear layers of a network that `relu_layers` made."""
    linear = (layer for layer in network if isinstance(layer, nn.Linear))
    return [(as_array(layer.weight).T.copy(), as_array(layer.bias)) for layer in linear]


def on_raw(layer: Layer, inputs: slice, mean: Floats, spread: Floats) -> Layer:
    """The layer that does the same with those `inputs` not standardised. It reuses the weights."""
    weights, bias = layer
    weights[inputs] /= spread[:, None]
    return weights, bias - mean @ weights[inputs]


def add_layers(graph: Graph, value: str, layers: list[Layer]) -> str:
    """Pass `value` through `layers` in `graph`, as `relu_layers` would, and return the output."""
    for layer in layers[:-1]:
        value = graph.op("Relu", graph.op("Gemm", value, *layer))
    return graph.op("Gemm", value, *layers[-1])
