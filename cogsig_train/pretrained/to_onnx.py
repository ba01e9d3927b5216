"""Export a pretrained transformer: a graph for the CPU and one for CUDA, over the same weights."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper

from cogsig_infer.devices import open_session
from cogsig_infer.errors import CogsigError
from cogsig_infer.features import transformer as endings
from cogsig_infer.features.exports import SURPRISAL
from cogsig_kernels.jit import Floats, Ints
from cogsig_train.export.graph import OPSET
from cogsig_train.pretrained.loading import Pretrained, load_pretrained
from cogsig_train.pretrained.precision import move_weights, with_half_products

_TOLERANCE = 1e-3
"""How far the fp32 graph may differ from torch, as a share of a column's size. The fp16 graph may
differ twenty times as far."""
_FUSED_DOMAIN = "com.microsoft"

Case = tuple[dict[str, Ints], Floats]


def export_transformer(name: str, role: str) -> dict[str, bytes]:
    """The bundle files of the model `name` in a role, checked against the model in torch."""
    model = load_pretrained(name, role)
    for weight in model.network.parameters():
        if weight.dim() > 1 and _is_halved(role):
            weight.copy_(weight.half())
    window = model.layout.window
    cases = [_case(model, sizes) for sizes in ([3], [9, 4, 7], [window])]
    traced = _trace(model, name)
    # A fusion can mistake an unusual layer for a usual one; the plain graph then serves.
    for fuse in (True, False):
        with _hushed():
            graph = _fused(deepcopy(traced), model) if fuse else traced
            files = _graph_files(graph, role, width=cases[0][1].shape[2])
        if _agrees(files, role, cases):
            layout = json.dumps(asdict(model.layout)).encode()
            return {
                **files,
                role + endings.TOKENIZER: model.tokenizer,
                role + endings.LAYOUT: layout,
            }
    raise CogsigError(f"{name} gives other values in ONNX than in torch. Choose another model.")


def _is_halved(role: str) -> bool:
    """fp16 halves a bundle. Surprisal is reported as the model's own, so it keeps every digit."""
    return role != SURPRISAL


def _case(model: Pretrained, lengths: list[int]) -> Case:
    """Random sentences of these lengths, and what the model makes of them."""
    layout, shape = model.layout, (len(lengths), max(lengths))
    tokens = np.random.default_rng(0).integers(5, model.config.vocab_size, shape)
    tokens[:, : len(layout.before)] = layout.before
    mask = np.arange(shape[1]) < np.array(lengths)[:, None]
    inputs = {"tokens": np.where(mask, tokens, layout.padding), "mask": mask.astype(np.int64)}
    return inputs, model.network(*map(torch.from_numpy, inputs.values())).numpy()


@contextmanager
def _hushed() -> Iterator[None]:
    """The tools warn of whatever might not carry over. The parity check tells whether it did."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _trace(model: Pretrained, name: str) -> onnx.ModelProto:
    inputs, _ = _case(model, [6, 5])
    with TemporaryDirectory() as scratch, _hushed():
        path = str(Path(scratch) / "traced.onnx")
        try:
            # The tracing exporter, since ONNX Runtime finds no attention in the other's graphs.
            torch.onnx.export(
                model.network,
                tuple(map(torch.from_numpy, inputs.values())),
                path,
                dynamo=False,
                opset_version=OPSET,
                input_names=list(inputs),
                output_names=["values"],
                dynamic_axes={name: {0: "windows", 1: "tokens"} for name in inputs}
                | {"values": {0: "windows", 1: "places"}},
            )
        except RuntimeError as error:
            cause = str(error).strip().partition("\n")[0][:200]
            raise CogsigError(f"Cannot export {name}: {cause}\nChoose another model.") from error
        return onnx.load(path)


def _fused(graph: onnx.ModelProto, model: Pretrained) -> onnx.ModelProto:
    """Attention, embeddings, normalisation and GELU each become one operator."""
    from onnxruntime.transformers.optimizer import optimize_model

    heads, width = getattr(model.config, "num_attention_heads", 0), model.config.hidden_size
    optimized = optimize_model(graph, "bert", heads, width, opt_level=0)
    optimized.topological_sort()
    fused: onnx.ModelProto = optimized.model
    if all(opset.domain != _FUSED_DOMAIN for opset in fused.opset_import):
        fused.opset_import.append(helper.make_opsetid(_FUSED_DOMAIN, 1))
    return fused


def _graph_files(model: onnx.ModelProto, role: str, width: int) -> dict[str, bytes]:
    model.graph.output[0].CopyFrom(
        helper.make_tensor_value_info("values", TensorProto.FLOAT, ["windows", "places", width])
    )
    weights = move_weights(model.graph, role + endings.WEIGHTS, _is_halved(role))
    files = {role + endings.WEIGHTS: weights, role + endings.FULL_GRAPH: model.SerializeToString()}
    if _is_halved(role):
        half = with_half_products(model, spare_last=role == endings.LANGUAGE_MODEL)
        files[role + endings.HALF_GRAPH] = half.SerializeToString()
    return files


def _agrees(files: dict[str, bytes], role: str, cases: list[Case]) -> bool:
    with TemporaryDirectory() as scratch:
        for name, content in files.items():
            (Path(scratch) / name).write_bytes(content)
        full, half = (Path(scratch, role + end) for end in (endings.FULL_GRAPH, endings.HALF_GRAPH))
        try:
            return _matches(full, cases, _TOLERANCE) and (
                not half.exists() or _matches(half, cases[:2], 20 * _TOLERANCE)
            )
        except Exception:  # ONNX Runtime's errors share no narrower base.
            return False


def _matches(graph: Path, cases: list[Case], tolerance: float) -> bool:
    """Unlike `check_parity`, this passes over the padding, where fused attention differs."""
    session = open_session(graph, "cpu", torch.get_num_threads())
    for inputs, expected in cases:
        real = inputs["mask"][:, -expected.shape[1] :] == 1
        found = session.run(None, inputs)[0][real]
        sizes = np.abs(expected[real]).max(0)  # By column, as a few are far larger than the rest.
        if not (np.abs(found - expected[real]) <= tolerance * (sizes + np.median(sizes))).all():
            return False
    return True
