"""A taught student as its two ONNX graphs. Scaling is folded into layers, so it costs nothing."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from cogsig_infer.devices import open_session
from cogsig_infer.features.spelling import Spellings
from cogsig_infer.prediction.graphs import GRAPH
from cogsig_infer.prediction.student import CODES, WORD_GRAPH
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_kernels.jit import Floats
from cogsig_kernels.spelling import SPELLING
from cogsig_train.export.graph import Graph, as_array, bounded, check_parity
from cogsig_train.learners.student import StudentNetwork, TeacherLabels
from cogsig_train.learners.vectors import add_vectors

_Layer = tuple[Floats, Floats]
_CHECKED_SENTENCES = (1, 7, 150)


def student_graphs(
    student: StudentNetwork, table: NDArray[np.int8], first: TeacherLabels, bounds: GazeTable
) -> dict[str, bytes]:
    """By file name. They are checked against the torch model, on its `first` lesson."""
    words = _word_graph(student, table).serialize()
    _check(student, words, _context_graph(student, None).serialize(), first)
    return {WORD_GRAPH: words, GRAPH: _context_graph(student, bounds).serialize()}


def _word_graph(student: StudentNetwork, table: NDArray[np.int8]) -> Graph:
    graph = Graph()
    spelling = graph.input("spelling", ["words", len(SPELLING)])
    entries = graph.input("entries", ["words"], np.int32)
    common = graph.op("Min", entries, np.array(len(student.learnt) - 1, np.int32))
    parts = [spelling, graph.op("Gather", as_array(student.learnt), common)]
    if table.shape[1]:
        parts.append(add_vectors(graph, table, entries))
    first, *others = _weights(student.word_layers)
    layers = [_on_raw(first, slice(len(SPELLING)), *student.spelling_scale), *others]
    codes = _add_layers(graph, graph.op("Concat", *parts, axis=1), layers)
    graph.output("codes", codes, ["words", CODES.own])
    return graph


def _context_graph(student: StudentNetwork, bounds: GazeTable | None) -> Graph:
    graph = Graph()
    context = graph.input("context", ["words", CODES.width(student.screen)])
    first, *middle, (last, bias) = _weights(student.context_layers)
    first = _on_raw(first, slice(-student.place.shape[1], None), *student.place_scale)
    mean, spread = student.label_scale
    gaze = _add_layers(graph, context, [first, *middle, (last * spread, bias * spread + mean)])
    gaze = gaze if bounds is None else bounded(graph, gaze, bounds)
    graph.output("gaze", gaze, ["words", len(mean)])
    return graph


def _weights(network: nn.Sequential) -> list[_Layer]:
    linear = (layer for layer in network if isinstance(layer, nn.Linear))
    return [(as_array(layer.weight).T.copy(), as_array(layer.bias)) for layer in linear]


def _on_raw(layer: _Layer, inputs: slice, mean: Floats, spread: Floats) -> _Layer:
    """The layer that does the same with those `inputs` not standardised."""
    weights, bias = layer
    weights[inputs] /= spread[:, None]
    return weights, bias - mean @ weights[inputs]


def _add_layers(graph: Graph, value: str, layers: list[_Layer]) -> str:
    for layer in layers[:-1]:
        value = graph.op("Relu", graph.op("Gemm", value, *layer))
    return graph.op("Gemm", value, *layers[-1])


def _check(student: StudentNetwork, words: bytes, context: bytes, lesson: TeacherLabels) -> None:
    mean, spread = student.label_scale
    # A row for each word, since two alike may be in different languages here.
    spelt, rows = lesson.spelt, lesson.spelt.of_word
    spelt = Spellings(spelt.values[rows], spelt.keys[rows], np.arange(len(rows), dtype=np.int32))
    spelt.of_word.flags.writeable = rows.flags.writeable  # Or the kernel is compiled again.
    inputs = {"spelling": spelt.values, "entries": lesson.entries}
    codes = open_session(words, "cpu", threads=1).run(None, inputs)[0]
    cases = []
    for sentences in _CHECKED_SENTENCES:
        offsets = lesson.words.offsets[: sentences + 1]
        standard = student(student.runs(torch.zeros(1, dtype=torch.long), offsets[-1]))[0]
        inputs = {"context": CODES.rows(codes, spelt, offsets, student.screen)}
        cases.append((inputs, [as_array(standard) * spread + mean]))
    check_parity(context, cases)
