"""Train a gaze model: fit, score on held-out sentences, fit on everything, write the bundle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from cogsig_infer.bundle import (
    SENTENCES,
    Bundle,
    Manifest,
    array_bytes,
    check_target,
    open_bundle,
    write_bundle,
)
from cogsig_infer.devices import Device
from cogsig_infer.errors import needs_training_extra
from cogsig_infer.inputs.options import ReadOptions, split_reading
from cogsig_infer.measures import UNKNOWN
from cogsig_infer.metrics import Numbers, agreement
from cogsig_infer.notes import Notes, OnNote
from cogsig_infer.prediction.predictor import Predictor
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.tables import Source
from cogsig_infer.text.languages import AUTO
from cogsig_infer.words import Words
from cogsig_kernels.jit import Flags, Floats
from cogsig_models import DEFAULT
from cogsig_train.checkpoints import checkpoint_folder, discard
from cogsig_train.data.loading import (
    as_one,
    borrowed_corpora,
    check_languages,
    note_language,
    read_corpora,
)
from cogsig_train.data.merging import Pooled, corpora_of, in_natural_units, language_of
from cogsig_train.data.splits import held_out, without
from cogsig_train.learners.base_model import BASE_SHARES, known_to, would_flatter
from cogsig_train.learners.baselines import baselines
from cogsig_train.recipes import Recipe, choose_recipe
from cogsig_train.settings import BundleParts, RecipeSettings

DEFAULT_DATA = "cmcl2021"


@needs_training_extra("Training")
def train(
    data: "Source | Sequence[Source]" = DEFAULT_DATA,
    *,
    output: str | Path,
    recipe: str = "fast",
    measures: Sequence[str] = (),
    refit: bool = True,
    on_note: OnNote = lambda note: None,
    **options: Any,
) -> Bundle:
    """Train a gaze model, score it on held-out sentences, and write its bundle.

    Args:
        data: Word tables, recordings or known corpora.
        output: The bundle's folder. A bundle that is already there is replaced.
        recipe: `fast`, `distilled`, `ensemble`, `lgbm`, `ann` or `cnn`.
        measures: The columns to predict. By default the usual five, else every numeric column.
        refit: Whether to train again on every sentence. Without it, the bundle is the very model
            that was scored.
        on_note: Called with each line that you should know of, such as rows left out.
        **options: `loss`, `language`, `seed`, `device`, `threads`, `progress`, and the recipe's
            own options, all named as in the command. Also how to read the files, such as `layout`
            and `columns`, which hold for those of `text` and `borrow` too.

    Returns:
        The bundle. Its manifest has the held-out scores, and those of two baselines.
    """
    for_reading, options = split_reading(options)
    own = choose_recipe(recipe, **options).options  # A mistake shows before any data is read.
    text, borrow = getattr(own, "text", ()), getattr(own, "borrow", ())
    check_target(output)
    reading = ReadOptions.of(**for_reading)
    corpora = read_corpora(data, measures, reading, others=[*text, *borrow])
    reading = replace(reading, words=None)  # Those are the words of `data` alone.
    chosen = choose_recipe(recipe, corpora, **options)
    note_language(corpora, chosen.settings.language, reading.notes)
    reading.notes.deliver(on_note)
    checkpoints = checkpoint_folder(recipe, str(Path(output).resolve()))
    settings = replace(
        chosen.settings, checkpoints=checkpoints, reading=replace(reading, notes=Notes())
    )
    given = options.get("language") not in (None, AUTO)
    check_languages(corpora, measures, settings.language, given)

    splits = [held_out(corpus, settings.seed) for corpus in corpora]
    unseen = [
        c.take(np.flatnonzero(scored)) for c, (scored, _) in zip(corpora, splits, strict=True)
    ]
    learnt = [without(corpus, unseen) for corpus in corpora]
    seen = as_one(learnt, settings.language)
    if known := would_flatter(DEFAULT, corpora, [held for held, _ in splits]):
        on_note(f"{DEFAULT} has learnt sentences of {known}, so it is not built on or compared.")
    settings = replace(settings, base=None if known else DEFAULT)
    chosen = replace(chosen, settings=settings)
    if borrow:  # A recipe sees only the training sentences, and cannot check the others.
        for part in unseen:
            borrowed_corpora(part, borrow, replace(settings, reading=reading))
    fitted = chosen.fit(seen)
    settings.reading.notes.deliver(on_note)
    scored = [_new_to_base(c, *split, settings) for c, split in zip(corpora, splits, strict=True)]
    words = [part.words.in_language(language_of(part, settings.language)) for part, _ in scored]
    predicted = predict_with(fitted, seen, chosen, Words.join(words))
    parts = np.split(predicted, np.cumsum([*map(len, words)])[:-1])
    scores = [
        {"corpus": part.name, "split": split, **_scores(part, values, own, seen, settings)}
        for (part, split), values, own in zip(scored, parts, learnt, strict=True)
    ]
    if refit:
        seen = as_one(corpora, settings.language)
        fitted = chosen.fit(seen)
    if isinstance(shares := fitted.settings.get(BASE_SHARES), dict):
        helped = ", ".join(measure for measure, share in shares.items() if share)
        on_note(f"Built on {DEFAULT}, which helped in cross-validation, for {helped}.")
    bundle = _write(output, fitted, seen, chosen, {**scores[0], "others": scores[1:]}, on_note)
    discard(checkpoints)
    return bundle


def _new_to_base(
    corpus: GazeTable, held: Flags, split: str, settings: RecipeSettings
) -> tuple[GazeTable, str]:
    """The held-out sentences that the base has not learnt either, and that split in words."""
    known = held & known_to(settings.base, corpus)
    less = f", less {known.sum()} that {settings.base} has learnt" if known.any() else ""
    return corpus.take(np.flatnonzero(held & ~known)), split + less


def _scores(
    recorded: GazeTable,
    predicted: Floats,
    own: GazeTable,
    learnt: GazeTable,
    settings: RecipeSettings,
) -> dict[str, object]:
    """`own` is the training part of `recorded`'s corpus, and `learnt` all that the model was given.

    Where a corpus's scale cannot be turned into the model's, there are only correlations.
    """
    if pooled := isinstance(learnt, Pooled):
        recorded, own = in_natural_units(recorded), in_natural_units(own)
    shared = [name for name in recorded.measures if name in learnt.units]
    theirs, ours = ([data.measures.index(name) for name in shared] for data in (recorded, learnt))

    def score(values: Numbers) -> dict[str, dict[str, float]]:
        scores = agreement(recorded.values[:, theirs], values, shared)
        for name in shared if pooled else ():
            if recorded.units[name] == UNKNOWN or recorded.units[name] != learnt.units[name]:
                scores[name]["mae"] = np.nan
        return scores

    in_language = replace(settings, language=language_of(own, settings.language))
    rivals = baselines(own, recorded.words, in_language)
    return {
        "words": len(predicted),
        "measures": score(predicted[:, ours]),
        "baselines": {name: score(values[:, theirs]) for name, values in rivals.items()},
    }


def predict_with(fitted: BundleParts, data: GazeTable, recipe: Recipe, words: Words) -> Floats:
    """Score `words` through the runtime, so that a score is one that users would get."""
    settings = recipe.settings
    with TemporaryDirectory() as scratch:
        bundle = _write(Path(scratch) / "model", fitted, data, recipe, {})
        device: Device = "cpu" if settings.device == "cpu" else "auto"
        in_language = words if words.language else words.in_language(settings.language)
        return Predictor(bundle.folder, device=device, threads=settings.threads).score(in_language)


def _write(
    folder: str | Path,
    fitted: BundleParts,
    data: GazeTable,
    recipe: Recipe,
    scores: dict[str, object],
    on_note: OnNote | None = None,
) -> Bundle:
    manifest = Manifest(
        kind="gaze",
        recipe=recipe.name,
        language=recipe.settings.language,
        measures=data.units,
        features=fitted.features,
        corpora=[*(corpus.credit() for corpus in corpora_of(data)), *map(dict, fitted.credits)],
        seed=recipe.settings.seed,
        scores=scores,
        settings=fitted.settings,
        loss=recipe.settings.loss,
    )
    learnt = Words.join([corpus.words for corpus in (*corpora_of(data), *fitted.borrowed)])
    inherited = [open_bundle(fitted.base).array(SENTENCES)] if fitted.base else []
    sentences = array_bytes(np.unique(np.concatenate([learnt.sentence_hashes(), *inherited])))
    return write_bundle(folder, manifest, {**fitted.files, SENTENCES: sentences}, on_note)
