"""Choose a model's parameters on sentences set aside from its own training data."""

import json
from collections.abc import Callable
from typing import Any

import optuna
from optuna.distributions import BaseDistribution

from cogsig_train.checkpoints import digest, remembered
from cogsig_train.settings import RecipeSettings

Parameters = dict[str, Any]


Space = dict[str, BaseDistribution]


def tuned(
    defaults: Parameters,
    space: Space,
    error: Callable[[Parameters], float],
    trials: int,
    key: str,
    settings: RecipeSettings,
    measure: str,
) -> Parameters:
    """The parameters with the least `error` in so many `trials`, the first being `defaults`.

    `key` names all else that `error` depends on. The search is seeded, so an interrupted one
    proposes the same trials again, and finds their errors saved. So does a search of a
    small space, which proposes some trials twice.
    """
    if not trials:
        return defaults

    def remembered_error(parameters: Parameters) -> float:
        name = digest("trial", key, parameters)
        saved = remembered(
            settings.checkpoints, name, lambda: json.dumps(error(parameters)).encode()
        )
        return float(saved)

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=settings.seed))
        study.enqueue_trial({name: defaults[name] for name in space})
        for done in range(trials):
            settings.progress(f"Tuning {measure}", done, trials)
            trial = study.ask(space)
            study.tell(trial, remembered_error(defaults | trial.params))
        return defaults | study.best_params
    finally:
        optuna.logging.set_verbosity(verbosity)
