"""Cross-validate recipes on the same five folds of CMCL sentences 0-599.

Settings are chosen here, never on the dev split: `python benchmarks/recipes.py trees fast`.
"""

import argparse
import time

import numpy as np

from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_train.data.splits import sentence_folds
from cogsig_train.recipes import choose_recipe
from cogsig_train.recipes.fast import cheap_trees
from cogsig_train.training import predict_with

FOLDS = 5


def cross_validate(recipe: str, **given: object) -> np.ndarray:
    """Each word's absolute errors. `trees` stands for the teachers of the `fast` recipe."""
    data = read_recorded("cmcl2021").take(np.arange(600))
    chosen = choose_recipe("fast" if recipe == "trees" else recipe, [data], **given)
    folds = sentence_folds(data, FOLDS, seed=0)
    errors = np.empty_like(data.values)
    for fold in range(FOLDS):
        seen, unseen = (data.take(np.flatnonzero(part)) for part in (folds != fold, folds == fold))
        if recipe == "trees":
            predicted = cheap_trees(seen, chosen.settings)(unseen.words)
        else:
            predicted = predict_with(chosen.fit(seen), seen, chosen, unseen.words)
        errors[folds[data.words.sentence_of_word] == fold] = np.abs(predicted - unseen.values)
    return errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="+")
    parser.add_argument("--text", nargs="*", default=[])
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    for name in arguments.recipes:
        start = time.perf_counter()
        text = arguments.text if name in ("fast", "distilled") else []
        mae = cross_validate(name, text=text, threads=arguments.threads).mean(0)
        print(f"{name}: MAE {mae.mean():.3f} {mae.round(3)}, {time.perf_counter() - start:.0f} s")
