"""Gradient-boosted trees, one model a measure."""

from collections.abc import Callable
from dataclasses import dataclass

import lightgbm
import numpy as np

from cogsig_infer.devices import thread_count
from cogsig_infer.parallel import Item, Result, ordered_map
from cogsig_kernels.jit import Doubles, Floats
from cogsig_train.settings import RecipeSettings

_ROWS = 16_384
"""How many words a thread labels at a time."""


@dataclass(frozen=True)
class Forest:
    """The shape of each measure's model."""

    trees: int = 450
    learning_rate: float = 0.04
    leaves: int = 24
    feature_fraction: float = 0.4
    random_splits: bool = False
    huber: float = 0.0
    """For `mae`: errors below so many standard deviations count squared, which steadies a fit."""


def common_parameters(settings: RecipeSettings, threads: int) -> dict[str, object]:
    """LightGBM's parameters for the chosen loss, and for a quiet fit that a seed repeats."""
    return {
        "objective": "l1" if settings.loss == "mae" else "l2",
        "seed": settings.seed,
        "num_threads": threads,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }


def fit_trees(
    features: Floats, values: Doubles, weights: Doubles, settings: RecipeSettings, forest: Forest
) -> list[lightgbm.Booster]:
    def fit(column: Doubles) -> lightgbm.Booster:
        known = ~np.isnan(column)
        parameters = common_parameters(settings, threads=1) | {
            "learning_rate": forest.learning_rate,
            "num_leaves": forest.leaves,
            "feature_fraction": forest.feature_fraction,
            "extra_trees": forest.random_splits,
            # A small table needs smaller leaves, or its trees could hardly split.
            "min_data_in_leaf": min(30, max(known.sum() // 30, 2)),
            "max_bin": 127,
        }
        if settings.loss == "mae" and forest.huber and (spread := column[known].std()):
            parameters |= {"objective": "huber", "alpha": forest.huber * spread}
        # Squared loss fits a small table's noise long before the last tree. So under 40,000 words
        # get fewer trees in proportion, down to a fifth.
        share = 1 if settings.loss == "mae" else np.clip(known.sum() / 40_000, 0.2, 1)
        table = lightgbm.Dataset(features[known], column[known], weight=weights[known])
        return lightgbm.train(parameters, table, round(forest.trees * share))

    return _side_by_side(fit, list(values.T), settings, "Fitting trees")


def predict_trees(
    boosters: list[lightgbm.Booster], features: Floats, settings: RecipeSettings
) -> Floats:
    def predict(rows: Floats) -> Floats:
        return np.array([one.predict(rows, num_threads=1) for one in boosters], np.float32).T

    parts = np.array_split(features, len(features) // _ROWS + 1)
    return np.concatenate(_side_by_side(predict, parts, settings, "Labelling text"))


def _side_by_side(
    work: Callable[[Item], Result], items: list[Item], settings: RecipeSettings, stage: str
) -> list[Result]:
    """One thread an item. LightGBM's own threads crawl on a busy machine."""
    results: list[Result] = []
    for result in ordered_map(work, items, thread_count(settings.threads)):
        results.append(result)
        settings.progress(stage, len(results), len(items))
    return results
