"""Build ONNX graphs from trained weights, and check them against their source."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import compose, helper, numpy_helper

from cogsig_infer.devices import open_session
from cogsig_infer.measures import NATURAL_UNITS
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_kernels.jit import Floats

if TYPE_CHECKING:  # The recipes that fit only trees load no torch.
    from torch import Tensor

OPSET = 17
"""Modest, so that every operator has a CUDA kernel."""
_IR_VERSION = 8
_TOLERANCE = 1e-4
"""As a share of an output's largest value. Two float32 runtimes differ by far less."""

Shape = Sequence[int | str | None]
Operand = str | NDArray[np.generic] | float | Sequence[int]
"""A value's name, or a constant. Python's own integers become int64, and its floats float32."""
Case = tuple[Mapping[str, NDArray[np.generic]], Sequence[NDArray[np.floating]]]
"""A graph's inputs by name, and the outputs that it should give."""

# By their definitions, each measure is at least its partner. The second round builds on the first.
_FLOORS = ({"GD": "FFD", "GPT": "FFD", "TRT": "FFD", "nFix": "fixProp"}, {"TRT": "GD", "GPT": "GD"})


class Graph:
    """An ONNX graph under construction. Values are named by the strings that calls return."""

    def __init__(self) -> None:
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []
        self._weight_names: dict[object, str] = {}
        self._numbers = count()

    def input(self, name: str, shape: Shape, dtype: type = np.float32) -> str:
        self._inputs.append(_described(name, shape, dtype))
        return name

    def output(self, name: str, value: str, shape: Shape, dtype: type = np.float32) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_described(name, shape, dtype))

    def op(self, operator: str, *inputs: Operand, **attributes: Any) -> str:
        """Add a node and return its first output. Constants among `inputs` become weights."""
        names = [item if isinstance(item, str) else self._weight(item) for item in inputs]
        result = f"{operator}_{next(self._numbers)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def loop(
        self, most: int, state: Sequence[str], step: Callable[..., tuple[str, Sequence[str]]]
    ) -> list[str]:
        """Repeat `step` on `state`, which is vectors of int64, and return the last state.

        `step` returns whether to go on, and the new state. It runs at `most` so many times.
        """
        name, outer_nodes = f"Loop_{next(self._numbers)}", self._nodes
        before, after = ([f"{name}_{side}_{at}" for at in range(len(state))] for side in "ab")
        self._nodes = []
        go_on, stepped = step(*before)
        inputs = [_described(f"{name}_turn", [], np.int64), _described(f"{name}_on", [], np.bool_)]
        inputs += [_described(one, [None], np.int64) for one in before]
        outputs = [_described(go_on, [], np.bool_)]
        outputs += [_described(one, [None], np.int64) for one in stepped]
        body, self._nodes = helper.make_graph(self._nodes, name, inputs, outputs), outer_nodes
        given = [self._weight(np.array(most)), self._weight(np.array(True)), *state]
        self._nodes.append(helper.make_node("Loop", given, after, body=body))
        return after

    def include(self, model: bytes, **inputs: str) -> str:
        """Add all of another graph, fed with these `inputs`, and return its first output."""
        prefix = f"part_{next(self._numbers)}_"
        part = compose.add_prefix_graph(onnx.load_from_string(model).graph, prefix)
        for name, value in inputs.items():
            self._nodes.append(helper.make_node("Identity", [value], [prefix + name]))
        self._nodes += part.node
        self._weights += part.initializer
        return str(part.output[0].name)

    def _weight(self, constant: Operand) -> str:
        """A constant is stored once, however many nodes read it."""
        array = np.asarray(constant, np.float32 if isinstance(constant, float) else None)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self._weight_names:
            self._weight_names[key] = f"weight_{len(self._weights)}"
            self._weights.append(numpy_helper.from_array(array, self._weight_names[key]))
        return self._weight_names[key]

    def serialize(self, opset: int = OPSET, **metadata: str) -> bytes:
        graph = helper.make_graph(self._nodes, "cogsig", self._inputs, self._outputs, self._weights)
        opsets = [helper.make_opsetid("", opset)]
        if any(node.domain == "ai.onnx.ml" for node in self._nodes):
            opsets.append(helper.make_opsetid("ai.onnx.ml", 3))
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        helper.set_model_props(model, metadata)
        onnx.checker.check_model(model)
        return bytes(model.SerializeToString())


def _described(name: str, shape: Shape, dtype: type) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def as_array(tensor: "Tensor") -> NDArray[np.float32]:
    return tensor.detach().cpu().numpy()


def check_parity(graph: bytes, cases: Sequence[Case]) -> None:
    """Run `graph` on each case's inputs, and fail unless it gives the source model's outputs."""
    session = open_session(graph, "cpu", threads=1)
    for inputs, outputs in cases:
        for found, expected in zip(session.run(None, dict(inputs)), outputs, strict=True):
            allowed = _TOLERANCE * np.abs(expected).max(initial=0)
            if found.shape != expected.shape or not (np.abs(found - expected) <= allowed).all():
                raise RuntimeError(
                    f"The exported graph disagrees with its source model at shape {expected.shape}."
                )


def check_part(
    add_to: Callable[[Graph, str], str],
    predict: Callable[[Floats], NDArray[np.floating]],
    batches: Sequence[Floats],
) -> None:
    """Fail unless what `add_to` adds to a graph gives what `predict` does, for each batch."""
    graph = Graph()
    features = graph.input("features", ["words", batches[0].shape[1]])
    graph.output("values", add_to(graph, features), ["words", "columns"])
    check_parity(graph.serialize(), [({features: rows}, [predict(rows)]) for rows in batches])


def bounded(graph: Graph, gaze: str, data: GazeTable) -> str:
    """Keep `gaze` within the recorded range, and measures in natural units coherent."""
    lowest, highest = (edge(data.values, 0).astype(np.float32) for edge in (np.nanmin, np.nanmax))
    # With a row for each measure, ONNX Runtime works along long rows, three times as fast.
    rows = graph.op("Max", graph.op("Transpose", gaze), lowest[:, None])
    rows = graph.op("Min", rows, highest[:, None])
    natural = [name for name, unit in data.units.items() if unit == NATURAL_UNITS.get(name)]
    for floors in _FLOORS:
        held = {name: floor for name, floor in floors.items() if {name, floor} <= set(natural)}
        if held:
            partners = [data.measures.index(held.get(m, m)) for m in data.measures]
            rows = graph.op("Max", rows, graph.op("Gather", rows, partners))
    return graph.op("Transpose", rows)
