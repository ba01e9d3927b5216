"""A trained bridge as an ONNX graph, for sentences of any length."""

import numpy as np
import torch
from onnx import TensorProto

from cogsig_kernels.jit import Floats
from cogsig_kernels.lstm import HIDDEN
from cogsig_train.bridging.layers import word_mask
from cogsig_train.bridging.network import ATTENTION, NetworkShape, Stack, Weights
from cogsig_train.export.graph import Graph, as_array, check_parity

_ONNX_GATES = [0, 3, 1, 2]
"""ONNX has input, output, forget, candidate; torch has input, forget, candidate, output."""


def export_graph(shape: NetworkShape, weights: Weights) -> bytes:
    """A bridge bundle's graph, checked against the network in torch on mixed lengths."""
    graph = Graph()
    signals = graph.input("signals", ["words", "sentences", shape.signals])
    lengths = graph.input("lengths", ["sentences"], np.int32)
    attention = _attention(graph, weights, signals, lengths)
    states = graph.op("Mul", signals, attention)
    if shape.encoder:
        states = _encoded(graph, weights["lstm"], states, lengths)
    else:
        states = graph.op("Unsqueeze", states, [1])
    # From here on, states are words × directions × sentences × features.
    if not shape.per_word:
        # Padding gets a huge penalty, so that it is never a sentence's maximum.
        inside = graph.op("Less", _range(graph, _size(graph, signals)), _as_ints(graph, lengths))
        penalty = graph.op("Where", inside, 0.0, -1e30)
        masked = graph.op("Add", states, graph.op("Unsqueeze", penalty, [1, 3]))
        # ONNX Runtime reduces a middle axis twice as fast as the first.
        highest = graph.op("ReduceMax", graph.op("Unsqueeze", masked, [0]), axes=[1])
        states = graph.op("Squeeze", highest, [0])
    states = graph.op("Reshape", graph.op("Transpose", states, perm=[0, 2, 1, 3]), [0, 0, -1])
    product = graph.op("MatMul", states, weights["head.weight"].T)
    scores = graph.op("Add", product, weights["head.bias"])
    if shape.per_word:
        graph.output("scores", scores, ["words", "sentences", shape.classes])
    else:
        graph.output("scores", graph.op("Squeeze", scores, [0]), ["sentences", shape.classes])
    graph.output("attention", attention, ["sentences", shape.signals])
    content = graph.serialize()
    _check(content, shape, weights)
    return content


def _attention(graph: Graph, weights: Weights, signals: str, lengths: str) -> str:
    """`network.feature_attention`, with all windows at once."""
    weight, bias, vector = (weights[name] for name in ATTENTION)
    width, window = weight.shape
    words = _size(graph, signals)
    span = graph.op("Min", words, [window])
    windows = graph.op("Div", graph.op("Add", words, [window - 1]), [window])
    spare = graph.op("Sub", graph.op("Mul", windows, span), words)
    padded = graph.op("Pad", signals, graph.op("Concat", [0, 0, 0], spare, [0, 0], axis=0))
    cut = graph.op("Reshape", padded, graph.op("Concat", windows, span, [-1], axis=0))
    used = graph.op("Slice", weight, [0], span, [1])
    mixed = graph.op("Add", graph.op("MatMul", used, cut), bias[:, None])
    squashed = graph.op("Reshape", graph.op("Tanh", mixed), [-1, width])
    summed = graph.op("MatMul", squashed, vector[:, None])
    logits = graph.op("Reshape", summed, graph.op("Concat", windows, [width, -1], axis=0))
    starts = graph.op("Mul", _range(graph, windows), [window])
    inside = graph.op(
        "Cast", graph.op("Less", starts, _as_ints(graph, lengths)), to=TensorProto.FLOAT
    )
    shares = graph.op("Div", inside, graph.op("ReduceSum", inside, [0]))
    weighted = graph.op("Mul", logits, graph.op("Unsqueeze", shares, [1]))
    mean = graph.op("ReduceSum", weighted, [0], keepdims=0)
    return graph.op("Softmax", graph.op("Transpose", mean), axis=1)


def _encoded(graph: Graph, lstm: Floats, states: str, lengths: str) -> str:
    """The Bi-LSTM. `lstm` is directions × (last state, signals, bias) × gates."""
    by_gate = lstm.swapaxes(1, 2).reshape(2, 4, HIDDEN, -1)
    rows = by_gate[:, _ONNX_GATES].reshape(2, 4 * HIDDEN, -1)
    # ONNX adds up two biases for each gate, so the second is zero.
    biases = np.pad(rows[..., -1], ((0, 0), (0, 4 * HIDDEN)))
    weights = rows[..., HIDDEN:-1], rows[..., :HIDDEN], biases
    return graph.op(
        "LSTM", states, *weights, lengths, direction="bidirectional", hidden_size=HIDDEN
    )


def _size(graph: Graph, value: str) -> str:
    """The length of `value`'s first axis."""
    return graph.op("Shape", value, start=0, end=1)


def _range(graph: Graph, size: str) -> str:
    """0, 1, … as a column."""
    stop = graph.op("Squeeze", size, [0])
    numbers = graph.op("Range", 0, stop, 1)
    return graph.op("Unsqueeze", numbers, [1])


def _as_ints(graph: Graph, value: str) -> str:
    return graph.op("Cast", value, to=TensorProto.INT64)


def _check(graph: bytes, shape: NetworkShape, weights: Weights) -> None:
    """Sentences of one word, of exactly one window, and of several windows are the edge cases."""
    stack = Stack(shape, {name: torch.from_numpy(one)[None] for name, one in weights.items()})
    random, window, cases = torch.Generator().manual_seed(0), shape.window, []
    for sizes in ([1], [3, 2, 1], [window, 1], [2 * window + 3, window + 1, 1]):
        lengths = torch.tensor(sizes)
        signals = torch.randn(len(sizes), max(sizes), shape.signals, generator=random)
        signals *= word_mask(lengths, max(sizes))[..., None]
        scores, attention = (
            as_array(one[0]) for one in stack.forward(signals[None], lengths[None])
        )
        inputs = {"signals": as_array(signals).swapaxes(0, 1), "lengths": np.array(sizes, np.int32)}
        cases.append((inputs, [scores.swapaxes(0, 1) if shape.per_word else scores, attention]))
    check_parity(graph, cases)
