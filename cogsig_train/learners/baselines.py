"""What a trained model has to beat: a line through word length, and one through the base model."""

from pathlib import Path

import numpy as np

from cogsig_infer.evaluation.scores import WORD_LENGTH
from cogsig_infer.features.neighbourhood import FEATURES
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles
from cogsig_train.data.merging import features_of
from cogsig_train.learners.base_model import base_predictions, counterpart
from cogsig_train.settings import RecipeSettings


def baselines(seen: GazeTable, words: Words, settings: RecipeSettings) -> dict[str, Doubles]:
    """By name, each baseline's prediction of `words` × measures, once fitted to `seen`."""
    both, count = Words.join([seen.words, words]), len(seen.words)
    lengths = features_of(both, settings.language)[:, FEATURES.index("length")].astype(float)
    terms = {WORD_LENGTH: [lengths] * len(seen.measures)}
    if settings.base:
        predicted = base_predictions(both, settings)
        on_seen = {name: values[:count] for name, values in predicted.items()}
        terms[f"{Path(settings.base).name}, rescaled"] = [
            predicted[counterpart(measure, recorded, on_seen)]
            for measure, recorded in zip(seen.measures, seen.values.T, strict=True)
        ]

    def line(term: Doubles, recorded: Doubles) -> Doubles:
        design, known = np.column_stack([np.ones(len(term)), term]), ~np.isnan(recorded)
        fitted = design @ np.linalg.lstsq(design[:count][known], recorded[known])[0]
        if settings.loss == "mae":  # Or a model of medians would look better than it is.
            fitted += np.nanmedian(recorded - fitted[:count])
        return np.asarray(fitted[count:])

    return {name: np.column_stack([*map(line, own, seen.values.T)]) for name, own in terms.items()}
