"""LightGBM boosters as a node of an ONNX graph."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import lightgbm
import numpy as np

from cogsig_kernels.jit import Floats
from cogsig_train.export.graph import Graph, check_part

_IDENTITY_OBJECTIVES = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
_ZERO = float(np.float32(1e-35))
"""LightGBM reads anything this small as 0."""
_ENDLESS = 1e300
"""How LightGBM writes an infinite threshold, which parts NaN from every number."""
_PARITY_ROWS = 256


def add_trees(graph: Graph, features: str, boosters: Sequence[lightgbm.Booster]) -> str:
    """Add `boosters` to `graph`, reading the float32 matrix `features`: words × boosters."""
    table: dict[str, list[Any]] = defaultdict(list)
    trees = [(target, tree) for target, one in enumerate(boosters) for tree in _trees(one)]
    for number, (target, tree) in enumerate(trees):
        nodes = [tree]
        for place, node in enumerate(nodes):  # Children join the list as it is read.
            if "leaf_value" in node:
                row = {**_LEAF, **_weight(node, number, place, target)}
            else:
                row = _branch(node, len(nodes))
                nodes += (node["left_child"], node["right_child"])
            for name, value in {**row, "nodes_treeids": number, "nodes_nodeids": place}.items():
                table[name].append(value)
    return graph.op(
        "TreeEnsembleRegressor", features, domain="ai.onnx.ml", n_targets=len(boosters), **table
    )


def _trees(booster: lightgbm.Booster) -> list[dict[str, Any]]:
    model = booster.dump_model()
    if model["objective"] not in _IDENTITY_OBJECTIVES or model["average_output"]:
        raise ValueError(f"Only a plain sum of trees can be exported, not {model['objective']}.")
    return [tree["tree_structure"] for tree in model["tree_info"]]


_LEAF = {
    "nodes_modes": "LEAF",
    "nodes_featureids": 0,
    "nodes_values": 0.0,
    "nodes_truenodeids": 0,
    "nodes_falsenodeids": 0,
    "nodes_missing_value_tracks_true": 0,
}


def _weight(leaf: dict[str, Any], tree: int, place: int, target: int) -> dict[str, Any]:
    if "leaf_coeff" in leaf:
        raise ValueError("Linear leaves cannot be exported.")
    return {
        "target_treeids": tree,
        "target_nodeids": place,
        "target_ids": target,
        "target_weights": float(leaf["leaf_value"]),
    }


def _branch(node: dict[str, Any], left: int) -> dict[str, Any]:
    if node["decision_type"] != "<=" or node["missing_type"] == "Zero":
        raise ValueError("Categorical splits and zero_as_missing cannot be exported.")
    threshold = _as_float32(node["threshold"])
    # A feature that was never missing in training reads NaN as 0.
    nan_goes_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
    return {
        "nodes_modes": "BRANCH_LEQ",
        "nodes_featureids": node["split_feature"],
        "nodes_values": threshold,
        "nodes_truenodeids": left,
        "nodes_falsenodeids": left + 1,
        "nodes_missing_value_tracks_true": int(nan_goes_left),
    }


def _as_float32(threshold: float) -> float:
    """The greatest float32 that LightGBM sends left. The nearest one may lie to the right."""
    if abs(threshold) >= _ENDLESS:
        return threshold * np.inf
    nearest = np.float32(threshold)
    too_high = float(nearest) > threshold or nearest == -_ZERO
    return float(np.nextafter(nearest, np.float32(-np.inf)) if too_high else nearest)


def check_trees(boosters: Sequence[lightgbm.Booster], features: Floats) -> None:
    """Fail unless the export agrees with LightGBM on `features`, at thresholds and on NaN."""
    random = np.random.default_rng(0)
    usual = features[random.integers(len(features), size=_PARITY_ROWS)]
    edges = usual.copy()
    for column, thresholds in _thresholds(boosters).items():
        edges[:, column] = random.choice(thresholds, len(edges))
    gaps = np.where(random.random(usual.shape) < 0.3, np.float32(np.nan), usual)
    above = np.nextafter(edges, np.float32(np.inf))
    check_part(
        partial(add_trees, boosters=boosters),
        lambda rows: np.column_stack([one.predict(rows, num_threads=1) for one in boosters]),
        [usual[:1], usual, edges, above, gaps],
    )


def _thresholds(boosters: Sequence[lightgbm.Booster]) -> dict[int, list[float]]:
    found = defaultdict(list)
    nodes = [tree for booster in boosters for tree in _trees(booster)]
    for node in nodes:
        if "threshold" in node:
            found[node["split_feature"]].append(float(np.clip(node["threshold"], -1e38, 1e38)))
            nodes += (node["left_child"], node["right_child"])
    return found
