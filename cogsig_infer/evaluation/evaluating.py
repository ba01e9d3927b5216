"""`evaluate`: what `cogsig evaluate` does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from cogsig_infer.atomic import refuse_overwriting
from cogsig_infer.devices import Device
from cogsig_infer.errors import CogsigError
from cogsig_infer.evaluation.plot import check_plot, plot_agreement
from cogsig_infer.evaluation.scores import FEWEST_GROUPS, MEAN, WORD_LENGTH, Evaluation, score_part
from cogsig_infer.evaluation.systems import (
    System,
    Wordings,
    from_model,
    from_table,
    in_recorded_units,
    is_own_output,
    model_values,
    reading_beside,
    recorded_values,
)
from cogsig_infer.inputs.options import RecordingOptions
from cogsig_infer.inputs.sources import listed_sources
from cogsig_infer.measures import FIXATIONS, NATURAL_UNITS
from cogsig_infer.prediction.predictor import Predictor, as_predictor
from cogsig_infer.progress import Progress, silent
from cogsig_infer.recordings.gaze_table import GazeTable, read_recorded
from cogsig_infer.tables import Source
from cogsig_infer.text.languages import AUTO
from cogsig_kernels.jit import Flags, Hashes
from cogsig_models import DEFAULT

Model = str | Path | Predictor


def evaluate(
    gold: "Source | Sequence[Source]",
    models: Model | Sequence[Model] = (),
    *,
    predictions: "Source | None" = None,
    language: str = AUTO,
    measures: Sequence[str] = (),
    prediction_units: str | None = None,
    plot: str | Path | None = None,
    seed: int = 0,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress = silent,
    **reading: Unpack[RecordingOptions],
) -> Evaluation:
    """Score models, a table of `predictions`, or both, against recordings or a known corpus.

    Args:
        gold: A word table, recordings or a known corpus, as files or DataFrames.
        models: Names, folders or `Predictor`s. Without these or `predictions`, the default model.
        predictions: A table with a row for each recorded word, in order.
        language: The text's, such as `de`; by default it is detected from the words.
        measures: Those to score; by default all that both sides have.
        prediction_units: Those of `predictions`, if they differ.
        plot: A `.png`, `.svg` or `.pdf` file, for predicted against recorded.
        seed: The same seed gives the same result.
        device: `auto`, `cpu` or `cuda`.
        threads: How many to use; by default one a core.
        progress: Called with the stage, the steps done and their total.
        **reading: How to read the files, such as `layout`, `columns`, `where` and `words`.
            `units` may also be `same`, if predictions and recordings share one.
    """
    if plot is not None:
        check_plot(plot)
        refuse_overwriting(plot, [*listed_sources(gold), predictions])
    if prediction_units and predictions is None:
        raise CogsigError("--prediction-units is for --predictions. A model declares its own.")
    if seed < 0:
        raise CogsigError("The seed must be 0 or more.")
    given = [models] if isinstance(models, Model) else list(models)
    predictors = [
        as_predictor(model, language, device, threads)
        for model in given or ([DEFAULT] if predictions is None else [])
    ]
    preferred = [measure for predictor in predictors for measure in predictor.measures]
    options, units = reading_beside(predictors, reading)
    recorded = read_recorded(
        gold,
        options,
        measures=[measures] if isinstance(measures, str) else measures,
        preferred=preferred if predictions is None else [*preferred, *NATURAL_UNITS],
    )
    if not np.nan_to_num(recorded.values).any():
        raise CogsigError(f"{recorded.name} holds no recordings: its measures are all zeros.")
    wordings = Wordings.of(recorded)
    systems = []
    assert recorded.rows is not None
    for predictor in predictors:
        watch = predictor.pipeline.watch()
        printed = watch.printed(recorded.rows, recorded.corpus, options.notes)
        watch.report(recorded.name, options.notes, list(options.notes.understood))
        values = model_values(predictor, printed.words, printed.shares, progress)
        systems.append(from_model(predictor, values, recorded, wordings))
    if predictions is not None:
        systems.append(from_table(predictions, recorded, options, prediction_units))
    for measure in recorded.measures if measures else ():
        if not any(measure in system.values for system in systems):
            raise CogsigError(f"Nothing here predicts {measure}. Leave it out of --measures.")

    notes = options.notes
    notes.add(*_skip_notes(recorded))
    for place, system in enumerate(_named_apart(systems)):
        systems[place], obstacles = in_recorded_units(system, recorded, units)
        notes.add(*obstacles, *_doubts(system, recorded))
    known = [system.seen for system in systems if system.seen is not None]
    seen = np.logical_or.reduce([np.zeros(len(wordings.own), bool), *known])
    if plot is not None:
        plot_agreement(plot, recorded, systems, np.repeat(seen, recorded.words.lengths))
    notes.add(*_split_notes(wordings.own, seen))
    return Evaluation(
        gold=recorded.name,
        unseen=score_part(recorded, systems, wordings.own, ~seen, seed),
        seen=score_part(recorded, systems, wordings.own, seen, seed),
        trained_on={s.name: None if s.seen is None else int(s.seen.sum()) for s in systems},
        reliability={m: float(r) for m, r in recorded.reliability.items() if np.isfinite(r)},
        notes=notes.lines,
    )


def _named_apart(systems: list[System]) -> list[System]:
    """Number any system whose name a baseline or an earlier system already has."""
    names = [WORD_LENGTH, MEAN]
    for system in systems:
        names.append(f"{system.name} ({len(names) - 1})" if system.name in names else system.name)
    return [replace(system, name=name) for system, name in zip(systems, names[2:], strict=True)]


def _skip_notes(gold: GazeTable) -> Iterator[str]:
    """Warn of recordings whose means are over only the readers who fixated each word.

    If skips count as 0, words that most readers skip average under one fixation. If none does, the
    skips were left out.
    """
    if gold.units.get("nFix") == FIXATIONS and "fixProp" in gold.units:
        counts = recorded_values(gold, "nFix")[recorded_values(gold, "fixProp") < 0.5]
        if (counts >= 1).any() and not (counts < 1).any():
            yield (
                f"{gold.name} leaves skips out of its means, as --fixated-only does. A model "
                "that counts them as 0, as the bundled ones do, predicts something else."
            )


def _doubts(system: System, gold: GazeTable) -> Iterator[str]:
    if system.seen is None:
        yield f"Nothing tells whether {system.name} came from training on these sentences."
    if is_own_output(system, gold):
        yield (
            f"{gold.name} holds the very values of {system.name}. If cogsig predict wrote it, "
            "these are not recordings."
        )


def _split_notes(wordings: Hashes, seen: Flags) -> Iterator[str]:
    if seen.all():
        yield "No sentence is new to every model, so these scores do not tell how new text fares."
    if any(0 < len(np.unique(wordings[part])) < FEWEST_GROUPS for part in (seen, ~seen)):
        yield f"Scores on fewer than {FEWEST_GROUPS} different sentences have no intervals."
