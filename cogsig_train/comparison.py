"""The paper's comparison of feature sets."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogsig_infer.atomic import refuse_overwriting
from cogsig_infer.devices import open_session
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.options import ReadOptions, split_reading
from cogsig_infer.metrics import agreement
from cogsig_infer.notes import OnNote
from cogsig_infer.prediction.graphs import GRAPH
from cogsig_infer.prediction.head import head_device, head_rows, run_head
from cogsig_infer.recordings.gaze_table import GazeTable, read_recorded
from cogsig_infer.tables import Source
from cogsig_infer.tables.writing import output_format, write_table
from cogsig_train.checkpoints import checkpoint_folder, discard
from cogsig_train.choudhary.matrix import FEATURES, PaperOptions, group_inputs
from cogsig_train.data.official_tests import refuse_test_sets
from cogsig_train.data.splits import held_out
from cogsig_train.recipes import Recipe, choose_recipe, options_of
from cogsig_train.training import DEFAULT_DATA

_LINGUISTIC = ("word_id", "length", "syllables")
PAPER_SETS = (
    *((*added, "encoder") for size in range(4) for added in combinations(_LINGUISTIC, size)),
    ("word_id", "length", "pos", "encoder"),
    tuple(FEATURES),
)


def compare_features(
    data: Source = DEFAULT_DATA,
    *,
    output: str | Path | None = None,
    sets: Sequence[Sequence[str]] = (),
    recipe: str = "lgbm",
    measures: Sequence[str] = (),
    on_note: OnNote | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Train `recipe` on each set of features, by default the paper's, and score it as `train` does.

    Args:
        data: A word table, recordings or a known corpus.
        output: A file to save the table in, too.
        sets: Lists of feature names.
        recipe: `lgbm`, `ann` or `cnn`.
        measures: The columns to predict.
        on_note: Called with each line that you should know of, such as rows left out.
        **options: As for `train`.

    Returns:
        A row for each set: `features`, each measure's held-out MAE, and their `mean` where they
        share a unit. `attrs["split"]` says what was held out.
    """
    if "features" not in options_of(recipe):
        raise CogsigError(f"The recipe {recipe} has fixed features. Choose lgbm, ann or cnn.")
    if output is not None:
        output_format(output)
        refuse_overwriting(output, [data])
    refuse_test_sets(data)
    for_reading, options = split_reading(options)
    reading = ReadOptions.of(**for_reading)
    recorded = read_recorded(data, reading, measures=measures)
    reading.notes.deliver(on_note)
    shared = choose_recipe(recipe, [recorded], **options)
    folder = checkpoint_folder("compare", recipe, recorded.name)
    shared = replace(shared, settings=replace(shared.settings, checkpoints=folder))
    runs = [_with_features(shared, names) for names in sets or PAPER_SETS]
    scored, split = held_out(recorded, shared.settings.seed)
    seen, unseen = recorded.take(np.flatnonzero(~scored)), recorded.take(np.flatnonzero(scored))
    for run in runs:  # A missing parser or encoder shows now, not after the sets before it.
        group_inputs(unseen.words.between(0, 1), run.settings, run.options)
    rows = [_errors(run, seen, unseen) for run in runs]
    table = pd.DataFrame(rows, columns=recorded.measures)
    if len(recorded.measures) > 1 and set(recorded.units.values()) in ({"cmcl"}, {"ms"}):
        table.insert(len(table.columns), "mean", table.mean(axis=1), allow_duplicates=True)
    names = [",".join(run.options.chosen_features) for run in runs]
    table.insert(0, "features", names, allow_duplicates=True)
    table.attrs["split"] = split
    if output is not None:
        write_table(table, output)
    discard(folder)
    return table


def _with_features(recipe: Recipe, names: Sequence[str]) -> Recipe:
    features = PaperOptions(features=names).chosen_features
    encoder = recipe.options.encoder if "encoder" in features else None
    return replace(recipe, options=replace(recipe.options, features=features, encoder=encoder))


def _errors(recipe: Recipe, seen: GazeTable, unseen: GazeTable) -> list[float]:
    fitted, settings = recipe.fit(seen), recipe.settings
    device = head_device(fitted.features, "cpu" if settings.device == "cpu" else "auto")
    head = open_session(fitted.files[GRAPH], device, settings.threads)
    inputs = group_inputs(unseen.words, settings, recipe.options)
    predicted = run_head(head, inputs, unseen.words.offsets, head_rows(fitted.settings, head))
    return [found["mae"] for found in agreement(unseen.values, predicted, unseen.measures).values()]
