"""Train a gaze model: fit, score on held-out sentences, fit on everything, write the bundle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import numpy as np

from cogsig_infer.bundle import SENTENCES, Bundle, Manifest, array_bytes, check_target, write_bundle
from cogsig_infer.devices import Device
from cogsig_infer.errors import CogsigError
from cogsig_infer.metrics import agreement
from cogsig_infer.predictor import Predictor
from cogsig_infer.recorded import Recorded, read_recorded
from cogsig_infer.roles import Columns
from cogsig_infer.tables import Source
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats
from cogsig_train.checkpoints import checkpoint_folder, discard
from cogsig_train.folds import held_out
from cogsig_train.recipes import OWN_LOSSES, Fitted, Loss, Settings, check_options, load_recipe

DEFAULT_DATA = "cmcl2021"


def train(
    data: Source = DEFAULT_DATA,
    *,
    output: str | Path,
    recipe: str = "fast",
    measures: Sequence[str] = (),
    columns: Columns | None = None,
    encoding: str | None = None,
    units: str | None = None,
    refit: bool = True,
    **settings: Any,
) -> Bundle:
    """Train on a word table or a known corpus. `settings` are the fields of `Settings`.

    The held-out scores are in the returned bundle's manifest. Without `refit`, the bundle is the
    very model that was scored; with it, one that has then seen every sentence.
    """
    fit = load_recipe(recipe)
    check_target(output)
    recorded = read_recorded(
        data, measures=measures, columns=columns, encoding=encoding, units=units
    )
    checkpoints = checkpoint_folder(recipe, str(Path(output).resolve()))
    chosen = replace(settings_for(recorded, recipe, settings), checkpoints=checkpoints)
    scored, split = held_out(recorded, chosen.seed)
    seen, unseen = recorded.take(np.flatnonzero(~scored)), recorded.take(np.flatnonzero(scored))
    fitted = fit(seen, chosen)
    predicted = predict_with(fitted, seen, chosen, unseen.words)
    scores = {
        "split": split,
        "words": len(unseen.words),
        "measures": agreement(unseen.values, predicted, unseen.measures),
    }
    if refit:
        seen, fitted = recorded, fit(recorded, chosen)
    bundle = _write(output, recipe, fitted, seen, chosen, scores)
    discard(checkpoints)
    return bundle


def predict_with(fitted: Fitted, data: Recorded, settings: Settings, words: Words) -> Floats:
    """Score `words` through the runtime, so that a score is one that users would get."""
    with TemporaryDirectory() as scratch:
        bundle = _write(Path(scratch) / "model", "", fitted, data, settings, {})
        device: Device = "cpu" if settings.device == "cpu" else "auto"
        return Predictor(bundle.folder, device=device, threads=settings.threads).score(words)


def settings_for(data: Recorded, recipe: str, given: dict[str, Any]) -> Settings:
    """What the caller gave, else what the corpus declares, else the defaults."""
    declared = data.corpus and {"loss": data.corpus.loss, "language": data.corpus.language}
    given = {name: value for name, value in given.items() if value is not None}
    check_options(recipe, given)
    own = {"loss": OWN_LOSSES[recipe]} if recipe in OWN_LOSSES else {}
    settings = replace(Settings(), **{**(declared or {}), **own, **given})
    if settings.loss not in get_args(Loss):
        raise CogsigError(f"There is no loss {settings.loss!r}. Choose squared or mae.")
    if not 0 <= settings.seed < 2**31:
        raise CogsigError(f"The seed must be from 0 to {2**31 - 1}.")
    return settings


def _write(
    folder: str | Path,
    recipe: str,
    fitted: Fitted,
    data: Recorded,
    settings: Settings,
    scores: dict[str, Any],
) -> Bundle:
    manifest = Manifest(
        kind="gaze",
        recipe=recipe,
        language=settings.language,
        measures=data.units,
        features=fitted.features,
        corpora=[data.credit(), *fitted.credits],
        seed=settings.seed,
        scores=scores,
        settings={"loss": settings.loss, **fitted.settings},
    )
    sentences = array_bytes(np.unique(data.words.sentence_hashes()))
    return write_bundle(folder, manifest, {**fitted.files, SENTENCES: sentences})
