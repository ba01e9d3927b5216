"""LightGBM boosters as a node of an ONNX graph."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import lightgbm
import numpy as np

from cogsig_kernels.jit import Floats
from cogsig_train.export.graph import Graph, check_part

_ZERO = float(np.float32(1e-35))
"""LightGBM reads anything this small as 0."""
_ENDLESS = 1e300
"""How LightGBM writes an infinite threshold, which parts NaN from every number."""
_PARITY_ROWS = 256


def add_trees(graph: Graph, features: str, boosters: Sequence[lightgbm.Booster]) -> str:
    """Add `boosters` to `graph`, reading the float32 matrix `features`: words × boosters.

    Each must be a plain sum of trees that split on numbers. `check_trees` fails for any other.
    """
    table = _node_table(boosters)
    return graph.op(
        "TreeEnsembleRegressor", features, domain="ai.onnx.ml", n_targets=len(boosters), **table
    )


def _node_table(boosters: Sequence[lightgbm.Booster]) -> dict[str, list[Any]]:
    """The ONNX operator's attributes. `nodes_…` list every node, and `target_…` every leaf."""
    table = defaultdict(list)
    trees = [
        (target, tree["tree_structure"])
        for target, booster in enumerate(boosters)
        for tree in booster.dump_model()["tree_info"]
    ]
    for number, (target, tree) in enumerate(trees):
        nodes = [tree]
        for place, node in enumerate(nodes):  # Children join the list as it is read.
            if "leaf_value" in node:
                row = _LEAF | {"target_treeids": number, "target_nodeids": place}
                row |= {"target_ids": target, "target_weights": float(node["leaf_value"])}
            else:
                row = _branch(node, len(nodes))
                nodes += (node["left_child"], node["right_child"])
            for name, value in {**row, "nodes_treeids": number, "nodes_nodeids": place}.items():
                table[name].append(value)
    return table


_LEAF = {
    "nodes_modes": "LEAF",
    "nodes_featureids": 0,
    "nodes_values": 0.0,
    "nodes_truenodeids": 0,
    "nodes_falsenodeids": 0,
    "nodes_missing_value_tracks_true": 0,
}


def _branch(node: dict[str, Any], left: int) -> dict[str, Any]:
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
    table = _node_table(boosters)
    columns, thresholds = np.array(table["nodes_featureids"]), np.array(table["nodes_values"])
    splits = (np.array(table["nodes_modes"]) != "LEAF") & np.isfinite(thresholds)
    for column in np.unique(columns[splits]):
        edges[:, column] = random.choice(thresholds[splits & (columns == column)], len(edges))
    # The same rows, with three cells in ten missing.
    gaps = np.where(random.random(usual.shape) < 0.3, np.float32(np.nan), usual)
    above = np.nextafter(edges, np.float32(np.inf))
    check_part(
        partial(add_trees, boosters=boosters),
        lambda rows: np.column_stack([one.predict(rows, num_threads=1) for one in boosters]),
        [usual[:1], usual, edges, above, gaps],
    )
