"""Score recipes on CMCL 2021's test set: `python benchmarks/official_test.py fast ensemble cmcl`.

Each is trained on all 800 sentences of `cmcl2021`, which also gives its dev score on the way.
`cmcl` is the bundled model, as it is. Run this for a finished recipe, and choose settings with
`recipes.py`: a test set that has guided a choice is no longer one.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cogsig_infer import Predictor, evaluate
from cogsig_infer.evaluation.scores import ALL_MEASURES
from cogsig_infer.measures import CMCL_MEASURES
from cogsig_train import train
from cogsig_train.recipes import RECIPES


def report(name, model, threads):
    """Print a row of the table: test MAE with its 95% interval, dev MAE, and each measure's."""
    predictor = Predictor(model, threads=threads)
    evaluation = evaluate("cmcl2021-test", predictor)
    if evaluation.seen:
        raise SystemExit(f"{name} has learnt from {evaluation.seen.sentences} test sentences.")
    mean, *each = (
        evaluation.unseen.measures[measure].scores[predictor.name]["mae"]
        for measure in (ALL_MEASURES, *CMCL_MEASURES)
    )
    dev = np.mean([one["mae"] for one in predictor.bundle.manifest.scores["measures"].values()])
    cells = [f"{mean.value:.3f}", f"{mean.low:.3f} to {mean.high:.3f}", f"{dev:.3f}"]
    cells += [f"{one.value:.3f}" for one in each]
    print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="+", choices=[*RECIPES, "cmcl"])
    parser.add_argument("--filters", type=int, help="the width of cnn; without a GPU, try 4")
    parser.add_argument("--keep", type=Path, help="a folder to keep the trained models in")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    print(f"| System | Test | 95% interval | Dev | {' | '.join(CMCL_MEASURES)} |")
    for recipe in arguments.recipes:
        with TemporaryDirectory() as scratch:
            model = recipe
            if recipe in RECIPES:
                model = (arguments.keep or Path(scratch)) / recipe
                filters = arguments.filters if recipe == "cnn" else None
                train(output=model, recipe=recipe, filters=filters, threads=arguments.threads)
            report(recipe, model, arguments.threads)
