"""Gradient-boosted trees, one model a measure."""

from dataclasses import dataclass

import lightgbm
import numpy as np

from cogsig_infer.devices import thread_count
from cogsig_kernels.jit import Doubles, Floats
from cogsig_train.recipes import Settings


@dataclass(frozen=True)
class Forest:
    """The shape of each measure's model."""

    trees: int = 450
    learning_rate: float = 0.04
    leaves: int = 24
    feature_fraction: float = 0.4


def fit_trees(
    features: Floats, values: Doubles, weights: Doubles, settings: Settings, forest: Forest
) -> list[lightgbm.Booster]:
    boosters: list[lightgbm.Booster] = []
    for column in values.T:
        settings.progress("Fitting trees", len(boosters), values.shape[1])
        known = ~np.isnan(column)
        parameters = {
            "objective": "l1" if settings.loss == "mae" else "l2",
            "learning_rate": forest.learning_rate,
            "num_leaves": forest.leaves,
            "feature_fraction": forest.feature_fraction,
            "min_data_in_leaf": min(30, max(known.sum() // 30, 2)),
            "max_bin": 127,
            "seed": settings.seed,
            "num_threads": thread_count(settings.threads),
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        # Squared loss fits a small table's noise long before the last tree.
        share = 1 if settings.loss == "mae" else np.clip(known.sum() / 40_000, 0.2, 1)
        table = lightgbm.Dataset(features[known], column[known], weight=weights[known])
        boosters.append(lightgbm.train(parameters, table, round(forest.trees * share)))
    return boosters


def predict_trees(boosters: list[lightgbm.Booster], features: Floats, settings: Settings) -> Floats:
    predicted = np.empty((len(features), len(boosters)), np.float32)
    for column, booster in enumerate(boosters):
        settings.progress("Labelling text", column, len(boosters))
        predicted[:, column] = booster.predict(features, num_threads=thread_count(settings.threads))
    return predicted
