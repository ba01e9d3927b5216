"""`lgbm`: Choudhary et al.'s LightGBM, one model a measure, on BERT and word features."""

import math
import sys

import lightgbm
import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from cogsig_infer.devices import require_cuda, thread_count
from cogsig_infer.measures import CMCL
from cogsig_infer.metrics import mae
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_kernels.jit import Doubles, Floats, Ints
from cogsig_train.checkpoints import digest, remembered
from cogsig_train.choudhary.matrix import FeatureMatrix, PaperOptions
from cogsig_train.choudhary.tuning import Parameters, Space, tuned
from cogsig_train.data.splits import validation_split
from cogsig_train.export.trees import add_trees, check_trees
from cogsig_train.learners.trees import common_parameters
from cogsig_train.settings import BundleParts, RecipeSettings

Options = PaperOptions
LOSS = "squared"
TREES, LEARNING_RATE = 100, 0.1
SPACE: Space = {
    "lambda_l1": FloatDistribution(0.1, 10.6),
    "lambda_l2": FloatDistribution(0.6, 18.6),
    "num_leaves": IntDistribution(31, 93),
}
PUBLISHED = {
    "nFix": (6.6, 12.6, 75),
    "FFD": (2.6, 12.6, 62),
    "GPT": (4.6, 9.2, 62),
    "TRT": (9.6, 0.6, 80),
    "fixProp": (3.6, 3.6, 31),
}
"""The authors' values for `SPACE`."""
_OTHER_MEASURES = (4.6, 9.2, 62)
"""For a measure that the paper lacks: the median of each of those values."""
_SPREADS = {"nFix": 9.42, "FFD": 1.42, "GPT": 5.91, "TRT": 3.64, "fixProp": 26.06}
"""The measures' standard deviations on CMCL's scale, which is the one that the authors tuned on."""


def fit(data: GazeTable, settings: RecipeSettings, options: Options) -> BundleParts:
    # Said now, since cached states would hide that the encoder has no GPU to run on.
    if settings.device == "cuda":
        require_cuda()
    design = FeatureMatrix.of(data, settings, options)
    matrix = design.evaluate(*design.start())
    boosters, chosen = [], {}
    for measure, name in enumerate(data.measures):
        settings.progress("Fitting trees", measure, len(data.measures))
        booster, chosen[name] = _fit_measure(data, measure, matrix, settings, options.tune)
        boosters.append(booster)
    check_trees(boosters, matrix)
    graph, features = design.start()
    head = design.finish(graph, add_trees(graph, features, boosters))
    return design.fitted(head, {"trees": chosen})


def _fit_measure(
    data: GazeTable, measure: int, matrix: Floats, settings: RecipeSettings, trials: int
) -> tuple[lightgbm.Booster, Parameters]:
    name, values = data.measures[measure], data.values[:, measure]
    # Under squared loss λ1 is in the measure's unit: as it stands, it would flatten a small one.
    as_published = data.units[name] == CMCL or settings.loss == "mae"
    unit = 1.0 if as_published else float(np.nanstd(values)) / _SPREADS.get(name, _SPREADS["GPT"])
    job = digest(matrix, values, data.words.offsets, unit, settings.loss, settings.seed)

    def boost(rows: Ints, parameters: Parameters) -> lightgbm.Booster:
        in_unit = parameters | {"lambda_l1": unit * parameters["lambda_l1"]}
        return _boost(matrix[rows], values[rows], in_unit, settings)

    def error(parameters: Parameters) -> float:
        learn, validate = validation_split(data, measure, settings.seed)
        booster = boost(learn, parameters)
        predicted = booster.predict(matrix[validate], num_threads=_threads(matrix, settings))
        return mae(values[validate], np.asarray(predicted))

    def final() -> bytes:
        return boost(np.flatnonzero(~np.isnan(values)), best).model_to_string().encode()

    defaults = dict(zip(SPACE, PUBLISHED.get(name, _OTHER_MEASURES), strict=True))
    best = tuned(defaults, SPACE, error, trials, job, settings, name)
    model = remembered(settings.checkpoints, digest(job, best), final)
    return lightgbm.Booster(model_str=model.decode()), best


def _boost(
    matrix: Floats, values: Doubles, parameters: Parameters, settings: RecipeSettings
) -> lightgbm.Booster:
    fixed = common_parameters(settings, _threads(matrix, settings)) | {
        "learning_rate": LEARNING_RATE
    }
    return lightgbm.train(fixed | parameters, lightgbm.Dataset(matrix, values), TREES)


def _threads(matrix: Floats, settings: RecipeSettings) -> int:
    if sys.platform == "darwin":  # LightGBM's OpenMP runtime crashes beside torch's own.
        return 1
    # Threads share out the columns, and on a few they would only wait for each other.
    return min(thread_count(settings.threads), math.ceil(matrix.shape[1] / 32))
