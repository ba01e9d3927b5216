"""A transformer's weights stored once in fp16, under a graph in fp32 and one for CUDA."""

import hashlib
from copy import deepcopy

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_STORED = ".stored"
_SMALLEST_STORED = 1024
"""A matrix with fewer values stays in the graph, in fp32, where it takes next to no room."""
_ALIGNMENT = 64
_PRODUCTS = {"MatMul": (0, 1), "Gemm": (0, 1, 2), "Attention": (0, 1, 2, 5)}
"""The operators that take nearly all the time, and which of their inputs are floats."""


def move_weights(graph: onnx.GraphProto, file: str, halved: bool = True) -> bytes:
    """Take the matrices out of `graph`, and return the content of the `file` that it now reads.

    If they are `halved`, ONNX Runtime widens them to fp32 once, as it loads the graph.
    """
    content, places = bytearray(), dict[bytes, int]()
    for weight in graph.initializer:
        values = numpy_helper.to_array(weight)
        if values.dtype != np.float32 or values.ndim != 2 or values.size < _SMALLEST_STORED:
            continue
        name, values = weight.name, values.astype(np.float16) if halved else values
        widen = [helper.make_node("Cast", [name + _STORED], [name], to=TensorProto.FLOAT)]
        # A language model's last layer, which is far wider than it is high, is often its embeddings
        # transposed. It is then stored only once.
        if values.shape[1] > 8 * values.shape[0] and _digest(values.T.tobytes()) in places:
            values, widen[0].output[0] = values.T, name + ".wide"
            widen.append(helper.make_node("Transpose", [name + ".wide"], [name]))
        data = values.tobytes()
        if (digest := _digest(data)) not in places:
            content += bytes(-len(content) % _ALIGNMENT)
            places[digest] = len(content)
            content += data
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        weight.CopyFrom(TensorProto(name=name + _STORED, dims=values.shape, data_type=kind))
        weight.data_location = TensorProto.EXTERNAL
        for key, value in (("location", file), ("offset", places[digest]), ("length", len(data))):
            weight.external_data.add(key=key, value=str(value))
        for node in reversed(widen):
            graph.node.insert(0, node)
    return bytes(content)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def with_half_products(model: onnx.ModelProto, spare_last: bool) -> onnx.ModelProto:
    """A copy of a graph from `move_weights` that multiplies by its weights in fp16.

    Sums, normalisation and rotary positions stay in fp32, which any architecture tolerates.
    `spare_last` is for a language model: GPT-2's logits lie near -100, where fp16 steps by 0.06.
    """
    half = deepcopy(model)
    nodes = list(half.graph.node)
    stored = {node.output[0] for node in nodes if node.input and node.input[0].endswith(_STORED)}
    weights = {weight.name for weight in half.graph.initializer}
    products = [
        place
        for place, node in enumerate(nodes)
        if node.op_type in _PRODUCTS and node.input[1] + _STORED in weights
    ]
    for place in reversed(products[: -1 if spare_last else None]):
        nodes[place : place + 1] = _in_half(nodes[place], stored)
    used = {name for node in nodes for name in node.input}
    del half.graph.node[:]
    half.graph.node.extend(n for n in nodes if n.output[0] in used or n.output[0] not in stored)
    return half


def _in_half(node: onnx.NodeProto, stored: set[str]) -> list[onnx.NodeProto]:
    result, casts = node.output[0], []
    for place, name in enumerate(node.input):
        if name in stored:
            node.input[place] = name + _STORED
        elif name and place in _PRODUCTS[node.op_type]:
            node.input[place] = f"{result}.half{place}"
            casts.append(
                helper.make_node("Cast", [name], [node.input[place]], to=TensorProto.FLOAT16)
            )
    node.output[0] = result + ".half"
    return [
        *casts,
        node,
        helper.make_node("Cast", [node.output[0]], [result], to=TensorProto.FLOAT),
    ]
