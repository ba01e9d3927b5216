"""`cogsig train`."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cogsig_cli import options
from cogsig_cli.bridge import STUDY_AND_BRIDGE, refuse, study_and_bridge
from cogsig_cli.info import print_scores
from cogsig_cli.options import optional
from cogsig_cli.terminal import notice, print_notes, print_table, printable, progress_bar
from cogsig_models import BUNDLED

# Options that only some gaze recipes take. Their defaults and limits are in each recipe's
# `Options`, which is too slow to import for `--help`.
STUDENT_AND_ENSEMBLE = {
    "text": optional(list[str], "FILE", "More text, without gaze, to distil on."),
    "language_model": optional(str, "NAME|DIR", "The ensemble's causal model: GPT-2, or none."),
    "borrow": optional(list[str], "DATA", "Other corpora for the ensemble to draw on, or none."),
}
FEATURES = {
    "features": optional(list[str], "A,B", "By default word_id,length,syllables,encoder."),
}
PAPER = {
    "encoder": optional(str, "NAME|DIR", "A Hugging Face encoder; by default bert-base-uncased."),
    "tune": optional(int, "N", "Try N sets of parameters for each measure."),
    "epochs": optional(int, "N", "The most epochs for a network; by default 100."),
    "context": optional(int, "K", "Words in each of the CNN's windows; by default 10."),
    "filters": optional(int, "N", "The CNN's width; by default 64."),
    "pooling": optional(Literal["average", "max"], None, "The CNN's pooling; by default average."),
}
BRIDGE = {
    "task": optional(str, "NAME", "A bridge's task, such as WordLen."),
    "label": optional(str, "COLUMN", "A column for a bridge to predict."),
    "signals": optional(str, "eye|eeg|erp|A,B", "The columns that a bridge reads."),
    "no_encoder": optional(bool, None, "A bridge without its Bi-LSTM.", "--no-encoder"),
}


@options.takes(
    BRIDGE | STUDY_AND_BRIDGE | options.READING | STUDENT_AND_ENSEMBLE | FEATURES | PAPER
)
def train(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The model's folder.")
    ],
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATA]...", help="Word tables, recordings or known corpora."),
    ] = None,
    recipe: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="fast, distilled, ensemble, lgbm, ann, cnn, scanpaths or bridge."
        ),
    ] = "fast",
    measures: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The columns to predict.")
    ] = None,
    loss: Annotated[
        Literal["squared", "mae"] | None,
        typer.Option(help="Squared, the default, predicts means; mae predicts medians."),
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="auto|CODE", help="The text's language; auto detects it.")
    ] = None,
    refit: Annotated[
        bool, typer.Option(help="After scoring held-out sentences, train on them too.")
    ] = True,
    seed: options.Seed = 0,
    device: options.DeviceChoice = "auto",
    threads: options.Threads = None,
    **for_recipe: Any,
) -> None:
    """Train a model on recorded gaze or signals, and print its held-out scores."""
    shared = options.reading(for_recipe) | {"seed": seed, "device": device, "threads": threads}
    for_bridges = {name: for_recipe.pop(name) for name in BRIDGE} | study_and_bridge(for_recipe)
    for listed in ("features", "borrow"):
        for_recipe[listed] = options.names(for_recipe[listed])
    for_gaze = {"measures": options.names(measures), "loss": loss, **for_recipe}
    if recipe == "bridge":
        refuse({**for_gaze, "no_refit": not refit}, "gaze recipes")
        for_bridges["encoder"] = not for_bridges.pop("no_encoder")
        _train_bridge(data, output, language=language or "auto", **for_bridges, **shared)
        return
    refuse(for_bridges, "--recipe bridge")

    import cogsig_train

    fit: Callable[..., Any] = partial(cogsig_train.train, data or "cmcl2021", recipe=recipe)
    command = "predict"
    if recipe == "scanpaths":
        text = for_gaze.pop("text")
        refuse(for_gaze, "gaze recipes")
        if not data:
            raise typer.BadParameter("name the fixations to learn from, and their --words")
        fit, command = partial(cogsig_train.train_scanpaths, data), "simulate"
        for_gaze = {"text": text or ()}
    with progress_bar() as progress:
        bundle = fit(
            output=output,
            refit=refit,
            language=language or "auto",
            on_note=lambda note: print_notes([note]),
            progress=progress,
            **for_gaze,
            **shared,
        )
    print_scores(bundle.manifest.measures, bundle.manifest.scores)
    # A bundled model's name would mean that model, and not this folder.
    folder = shlex.quote(f"./{output}" if str(output) in BUNDLED else str(output))
    notice(f"Wrote {output}. Use it with: cogsig {command} INPUT --model {folder}")
    if needs := bundle.manifest.settings.get("needs"):
        notice(f"To predict, it needs {needs}.")


def _train_bridge(data: list[str] | None, output: Path, **arguments: Any) -> None:
    """`cogsig train --recipe bridge`."""
    from cogsig_infer.bridge.signals import ZUCO
    from cogsig_train import train_bridge

    with progress_bar() as progress:
        manifest = train_bridge(
            data or ZUCO, output=output, progress=progress, **arguments
        ).manifest
    scores, settings = manifest.scores, manifest.settings
    print(printable(f"{settings['task']} from {manifest.features[0]}, by {scores['split']}:"))
    rows = [
        ["bridge", scores["accuracy"], scores["macro_f1"], scores["auc"]],
        ["majority class", scores["majority_accuracy"], scores["majority_macro_f1"], 0.5],
    ]
    print_table(["", "accuracy", "macro-F1", "AUC"], rows)
    for note in settings["notes"]:
        notice(printable(note))
    notice(f"Wrote {output}. Use it with: cogsig predict SIGNALS --model {output}")
