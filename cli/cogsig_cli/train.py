"""`cogsig train`."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cogsig_cli import bridge, options
from cogsig_cli import features as paper
from cogsig_cli.info import print_scores
from cogsig_cli.terminal import notice, printable, progress_bar
from cogsig_models import BUNDLED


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
    text: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="More text, without gaze, to distil on."),
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="The text's language; by default en.")
    ] = None,
    language_model: Annotated[
        str | None,
        typer.Option(metavar="NAME|DIR", help="The ensemble's causal model: GPT-2, or none."),
    ] = None,
    borrow: Annotated[
        list[str] | None,
        typer.Option(metavar="DATA", help="Other corpora for the ensemble to draw on, or none."),
    ] = None,
    refit: Annotated[
        bool, typer.Option(help="After scoring held-out sentences, train on them too.")
    ] = True,
    encoder: paper.Encoder = None,
    features: paper.Features = None,
    tune: paper.Tune = None,
    epochs: paper.Epochs = None,
    context: paper.Context = None,
    filters: paper.Filters = None,
    pooling: paper.Pooling = None,
    task: bridge.Task = None,
    label: bridge.Label = None,
    signals: bridge.Signals = None,
    no_encoder: bridge.NoEncoder = False,
    parses: bridge.Parses = None,
    common_words: bridge.CommonWords = None,
    connectives: bridge.Connectives = None,
    window: bridge.Window = None,
    units: options.Units = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
    device: options.DeviceChoice = "auto",
    threads: options.Threads = None,
) -> None:
    """Train a model on recorded gaze or signals, and print its held-out scores."""
    for_bridges = {
        "task": task,
        "label": label,
        "signals": signals,
        "parses": parses,
        "common_words": options.names(common_words),
        "connectives": options.names(connectives),
        "window": window,
    }
    for_paper: dict[str, Any] = {
        "encoder": encoder,
        "features": options.names(features) or None,
        "tune": tune,
        "epochs": epochs,
        "context": context,
        "filters": filters,
        "pooling": pooling,
    }
    if recipe == "bridge":
        bridge.refuse(for_paper, "gaze recipes")
        for_gaze = {"measures": measures, "loss": loss, "text": text, "language": language}
        for_gaze |= {"language_model": language_model, "borrow": borrow}
        bridge.refuse({**for_gaze, "units": units, "no_refit": not refit}, "gaze recipes")
        shared = {"encoding": encoding, "seed": seed, "device": device, "threads": threads}
        bridge.train_bridge(
            data,
            output,
            encoder=not no_encoder,
            columns=options.roles(column),
            **for_bridges,
            **shared,
        )
        return
    bridge.refuse({**for_bridges, "no_encoder": no_encoder}, "--recipe bridge")

    import cogsig_train

    with progress_bar() as progress:
        bundle = cogsig_train.train(
            data or "cmcl2021",
            output=output,
            recipe=recipe,
            measures=options.names(measures),
            columns=options.roles(column),
            encoding=encoding,
            units=units,
            refit=refit,
            on_note=lambda note: notice(printable(note)),
            loss=loss,
            text=text,
            language_model=language_model,
            borrow=options.names(borrow),
            language=language,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
            **for_paper,
        )
    print_scores(bundle.manifest.measures, bundle.manifest.scores)
    # A bundled model's name would mean that model, and not this folder.
    folder = shlex.quote(f"./{output}" if str(output) in BUNDLED else str(output))
    notice(f"Wrote {output}. Use it with: cogsig predict INPUT --model {folder}")
    if needs := bundle.manifest.settings.get("needs"):
        notice(f"To predict, it needs {needs}.")
