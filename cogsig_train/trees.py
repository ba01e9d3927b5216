"""Gradient-boosted trees, one model a measure: the teachers."""

import lightgbm
import numpy as np

from cogsig_infer.devices import thread_count
from cogsig_kernels.jit import Doubles, Floats
from cogsig_train.recipes import Settings

TREES = 450
_PARAMETERS = {
    "learning_rate": 0.05,
    "num_leaves": 24,
    "feature_fraction": 0.5,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


def fit_trees(features: Floats, values: Doubles, settings: Settings) -> list[lightgbm.Booster]:
    parameters = {
        **_PARAMETERS,
        "objective": "l1" if settings.loss == "mae" else "l2",
        "seed": settings.seed,
        "num_threads": thread_count(settings.threads),
    }
    boosters = []
    for done, column in enumerate(values.T):
        settings.progress("Fitting trees", done, values.shape[1])
        known = ~np.isnan(column)
        boosters.append(
            lightgbm.train(parameters, lightgbm.Dataset(features[known], column[known]), TREES)
        )
    return boosters


def predict_trees(boosters: list[lightgbm.Booster], features: Floats, settings: Settings) -> Floats:
    columns = []
    for booster in boosters:
        settings.progress("Labelling text", len(columns), len(boosters))
        columns.append(
            np.asarray(booster.predict(features, num_threads=thread_count(settings.threads)))
        )
    return np.column_stack(columns).astype(np.float32)
