"""`lgbm`: Choudhary et al.'s LightGBM, one model a measure, on BERT and word features."""

import lightgbm
import numpy as np

from cogsig_infer.devices import thread_count
from cogsig_infer.metrics import mae
from cogsig_infer.recorded import Recorded
from cogsig_kernels.jit import Doubles, Floats
from cogsig_train.checkpoints import digest, remembered
from cogsig_train.encoders.design import Design
from cogsig_train.encoders.tuning import Parameters, Span, tuned, validation_split
from cogsig_train.recipes import Fitted, Settings
from cogsig_train.tree_export import add_trees, check_trees

TREES, LEARNING_RATE = 100, 0.1
SPACE = {"lambda_l1": Span(0.1, 10.6), "lambda_l2": Span(0.6, 18.6), "num_leaves": Span(31, 93)}
PUBLISHED = {
    "nFix": (6.6, 12.6, 75),
    "FFD": (2.6, 12.6, 62),
    "GPT": (4.6, 9.2, 62),
    "TRT": (9.6, 0.6, 80),
    "fixProp": (3.6, 3.6, 31),
}
"""The authors' values for `SPACE`."""
_OTHER_MEASURES = (4.6, 9.2, 62)
"""The medians of those."""


def fit(data: Recorded, settings: Settings) -> Fitted:
    design = Design.of(data, settings)
    matrix = design.evaluate(*design.start())
    boosters, chosen = [], {}
    for measure, name in enumerate(data.measures):
        settings.progress("Fitting trees", measure, len(data.measures))
        booster, chosen[name] = _fit_measure(data, measure, matrix, settings)
        boosters.append(booster)
    check_trees(boosters, matrix)
    graph, features = design.start()
    head = design.finish(graph, add_trees(graph, features, boosters))
    return design.fitted(head, {"trees": chosen})


def _fit_measure(
    data: Recorded, measure: int, matrix: Floats, settings: Settings
) -> tuple[lightgbm.Booster, Parameters]:
    name, values = data.measures[measure], data.values[:, measure]
    job = digest(matrix, values, data.words.offsets, settings.loss, settings.seed)

    def error(parameters: Parameters) -> float:
        learn, validate = validation_split(data, measure, settings.seed)
        booster = _boost(matrix[learn], values[learn], parameters, settings)
        predicted = booster.predict(matrix[validate], num_threads=thread_count(settings.threads))
        return mae(values[validate], np.asarray(predicted))

    def final() -> bytes:
        known = ~np.isnan(values)
        return _boost(matrix[known], values[known], best, settings).model_to_string().encode()

    defaults = dict(zip(SPACE, PUBLISHED.get(name, _OTHER_MEASURES), strict=True))
    best = tuned(defaults, SPACE, error, job, settings, name)
    model = remembered(settings.checkpoints, digest(job, best), final)
    return lightgbm.Booster(model_str=model.decode()), best


def _boost(
    matrix: Floats, values: Doubles, parameters: Parameters, settings: Settings
) -> lightgbm.Booster:
    fixed = {
        "objective": "l1" if settings.loss == "mae" else "l2",
        "learning_rate": LEARNING_RATE,
        "seed": settings.seed,
        "num_threads": thread_count(settings.threads),
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    return lightgbm.train(fixed | parameters, lightgbm.Dataset(matrix, values), TREES)
