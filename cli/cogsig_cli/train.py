"""`cogsig train`."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cogsig_cli import bridge, options
from cogsig_cli.info import print_scores
from cogsig_cli.options import optional
from cogsig_cli.terminal import notice, print_notes, progress_bar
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


@options.takes(options.READING | STUDENT_AND_ENSEMBLE | FEATURES | PAPER)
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
        typer.Option(metavar="NAME", help="fast, distilled, ensemble, lgbm, ann, cnn or bridge."),
    ] = "fast",
    measures: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The columns to predict.")
    ] = None,
    loss: Annotated[
        Literal["squared", "mae"] | None,
        typer.Option(help="Squared, the default, predicts means; mae predicts medians."),
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="auto|CODE", help="The text's language; auto tells it.")
    ] = None,
    refit: Annotated[
        bool, typer.Option(help="After scoring held-out sentences, train on them too.")
    ] = True,
    task: bridge.Task = None,
    label: bridge.Label = None,
    signals: bridge.Signals = None,
    no_encoder: bridge.NoEncoder = False,
    parses: bridge.Parses = None,
    common_words: bridge.CommonWords = None,
    connectives: bridge.Connectives = None,
    window: bridge.Window = None,
    seed: options.Seed = 0,
    device: options.DeviceChoice = "auto",
    threads: options.Threads = None,
    **for_recipe: Any,
) -> None:
    """Train a model on recorded gaze or signals, and print its held-out scores."""
    shared = options.reading(for_recipe) | {"seed": seed, "device": device, "threads": threads}
    for_bridges = {
        "task": task,
        "label": label,
        "signals": signals,
        "parses": parses,
        "common_words": options.names(common_words),
        "connectives": options.names(connectives),
        "window": window,
    }
    for listed in ("features", "borrow"):
        for_recipe[listed] = options.names(for_recipe[listed])
    for_gaze = {
        "measures": options.names(measures),
        "loss": loss,
        "language": language,
        **for_recipe,
    }
    if recipe == "bridge":
        for_bridges["language"] = for_gaze.pop("language") or "auto"
        bridge.refuse({**for_gaze, "no_refit": not refit}, "gaze recipes")
        bridge.train_bridge(data, output, encoder=not no_encoder, **for_bridges, **shared)
        return
    bridge.refuse({**for_bridges, "no_encoder": no_encoder}, "--recipe bridge")

    import cogsig_train

    with progress_bar() as progress:
        bundle = cogsig_train.train(
            data or "cmcl2021",
            output=output,
            recipe=recipe,
            refit=refit,
            on_note=lambda note: print_notes([note]),
            progress=progress,
            **for_gaze,
            **shared,
        )
    print_scores(bundle.manifest.measures, bundle.manifest.scores)
    # A bundled model's name would mean that model, and not this folder.
    folder = shlex.quote(f"./{output}" if str(output) in BUNDLED else str(output))
    notice(f"Wrote {output}. Use it with: cogsig predict INPUT --model {folder}")
    if needs := bundle.manifest.settings.get("needs"):
        notice(f"To predict, it needs {needs}.")
