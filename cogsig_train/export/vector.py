"""Vectors in a graph under construction, so that a step reads as it would in NumPy.

A vector holds int64 unless it says otherwise. None holds float64, which the WebAssembly build of
ONNX Runtime may leave out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from cogsig_train.export.graph import Graph, Operand

_FAR = 2**62
"""Beyond the end of any vector."""


def _operator(name: str) -> Callable[["Vector", "Vector | Operand"], "Vector"]:
    return lambda left, right: left.op(name, right)


@dataclass(frozen=True, eq=False)
class Vector:
    """Each operation adds nodes to `graph`. `&`, `|` and `~` are for flags only."""

    graph: Graph
    name: str

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __truediv__, __mod__, __xor__ = _operator("Div"), _operator("Mod"), _operator("BitwiseXor")
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __eq__ = _operator("Equal")  # type: ignore[assignment]
    __and__, __or__, masked = _operator("And"), _operator("Or"), _operator("BitwiseAnd")
    at_most, at_least = _operator("Min"), _operator("Max")

    def op(self, operator: str, *others: "Vector | Operand", **attributes: Any) -> "Vector":
        operands = (one.name if isinstance(one, Vector) else one for one in others)
        return Vector(self.graph, self.graph.op(operator, self.name, *operands, **attributes))

    def constant(self, values: Operand) -> "Vector":
        """Another value in the same graph."""
        return Vector(self.graph, self.graph.op("Identity", values))

    def __invert__(self) -> "Vector":
        return self.op("Not")

    def __rshift__(self, bits: int) -> "Vector":
        """As for unsigned numbers: zeros come in from the left."""
        unsigned = self.op("Cast", to=TensorProto.UINT64)
        return unsigned.op("BitShift", np.array(bits, np.uint64), direction="RIGHT").ints()

    def __getitem__(self, places: "Vector | slice") -> "Vector":
        if isinstance(places, Vector):
            return self.op("GatherElements", places)  # It is several times as fast as `Gather`.
        return self.op("Slice", [places.start or 0], [places.stop or _FAR], [0], [places.step or 1])

    def ints(self) -> "Vector":
        return self.op("Cast", to=TensorProto.INT64)

    def floats(self) -> "Vector":
        return self.op("Cast", to=TensorProto.FLOAT)

    def size(self) -> "Vector":
        return self.op("Size")

    def look_up(self, table: NDArray[Any] | Sequence[int]) -> "Vector":
        """`table[self]`, for a table of integers or flags."""
        return self.constant(table)[self].ints()

    def where(self, then: "Vector | Operand", otherwise: "Vector | Operand") -> "Vector":
        return self.op("Where", then, otherwise)

    def shifted(self, by: int) -> "Vector":
        """Each place gets the value from `by` places earlier, or zero if there is none."""
        return self.op("Pad", [by, 0])[:-by] if by > 0 else self.op("Pad", [0, -by])[-by:]

    def filled(self, value: "Vector | Operand") -> "Vector":
        """A vector of the same size, which holds `value` everywhere."""
        value = value if isinstance(value, Vector) else self.constant(value)
        return value.op("Expand", self.op("Shape"))

    def put(self, places: "Vector", values: "Vector", reduction: str = "none") -> "Vector":
        """A copy with `values` at `places`; or combined with it there by `add`, `min` or `max`."""
        return self.op("ScatterElements", places, values, reduction=reduction)

    def places(self) -> "Vector":
        """0, 1, 2 and so on, for each of its values."""
        return self.constant(0).op("Range", self.size(), 1)

    def sums_before(self) -> "Vector":
        """For each place, the sum of all earlier values."""
        return self.ints().op("CumSum", 0, exclusive=1)

    def sums_between(self, firsts: "Vector", stops: "Vector") -> "Vector":
        """The sum of each span. The value at a span's stop must exist, though it is left out."""
        sums = self.sums_before()
        return sums[stops] - sums[firsts]

    def flagged(self) -> "Vector":
        """The places of the flags that are set."""
        return self.op("NonZero").op("Squeeze", [0])

    def next_flagged(self) -> "Vector":
        """For each place, the first one from there on whose flag is set; or else the size."""
        return self.flagged().op("Pad", [0, 1], self.size())[self.sums_before()]

    def last_flagged(self) -> "Vector":
        """For each place, the last one up to there whose flag is set; or else 0."""
        return self.flagged().op("Pad", [1, 0])[self.ints().op("CumSum", 0)]

    def repeats(self) -> tuple["Vector", "Vector"]:
        """For counts of [2, 0, 3]: owners, [0, 0, 2, 2, 2], and places there, [0, 1, 0, 1, 2]."""
        ends = self.op("CumSum", 0)
        zeros = self.constant(0).op("Expand", ends[-1:] + 1)
        owners = zeros.put(ends, self.filled(1), "add").op("CumSum", 0)[:-1]
        return owners, owners.places() - (ends - self)[owners]


def loop(
    most: int, state: Sequence[Vector], step: Callable[..., tuple[Vector, Sequence[Vector]]]
) -> list[Vector]:
    """`Graph.loop`, on vectors."""
    graph = state[0].graph

    def by_name(*names: str) -> tuple[str, list[str]]:
        go_on, stepped = step(*(Vector(graph, name) for name in names))
        return go_on.name, [one.name for one in stepped]

    return [Vector(graph, name) for name in graph.loop(most, [one.name for one in state], by_name)]


def reached(starts: Vector, jumps: Vector) -> Vector:
    """Flag each place that is reached from a flagged start, by going from `at` to `jumps[at]`.

    This stands in for a kernel's walk from one item to the next. The jumps double in length at
    each turn, so that a walk of a million steps takes twenty turns.
    """

    def double(seen: Vector, jumps: Vector) -> tuple[Vector, list[Vector]]:
        more = seen.put(jumps, seen, "max")
        return (more > seen).flagged().size() > 0, [more, jumps[jumps]]

    return loop(64, [starts.ints(), jumps.at_most(jumps.size() - 1)], double)[0] > 0


def as_columns(columns: Sequence[Vector]) -> Vector:
    """A matrix of float32."""
    first, *others = (column.floats().op("Unsqueeze", [0]) for column in columns)
    return first.op("Concat", *others, axis=0).op("Transpose")
