"""`cogsig train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cogsig_cli import options
from cogsig_cli.info import print_scores
from cogsig_cli.terminal import notice, progress_bar


def train(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The model's folder.")
    ],
    data: Annotated[
        str, typer.Argument(metavar="[DATA]", help="A word table or a known corpus.")
    ] = "cmcl2021",
    recipe: Annotated[str, typer.Option(metavar="NAME", help="How to train.")] = "fast",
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
    refit: Annotated[
        bool, typer.Option(help="After scoring held-out sentences, train on them too.")
    ] = True,
    units: options.Units = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
    device: options.DeviceChoice = "auto",
    threads: options.Threads = None,
) -> None:
    """Train a model on recorded gaze, and print its held-out scores."""
    import cogsig_train

    with progress_bar() as progress:
        bundle = cogsig_train.train(
            data,
            output=output,
            recipe=recipe,
            measures=options.names(measures),
            columns=options.roles(column),
            encoding=encoding,
            units=units,
            refit=refit,
            loss=loss,
            text=text,
            language=language,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
        )
    print_scores(bundle.manifest.measures, bundle.manifest.scores)
    notice(f"Wrote {output}. Use it with: cogsig predict INPUT --model {output}")
