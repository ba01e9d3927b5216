"""`cogsig compare-features`."""

from typing import Annotated, Any, Literal

import typer

from cogsig_cli import options
from cogsig_cli.terminal import notice, print_notes, print_table, progress_bar
from cogsig_cli.train import PAPER


@options.takes(options.READING | PAPER)
def compare_features(
    data: Annotated[
        str, typer.Argument(metavar="[DATA]", help="A word table or a known corpus.")
    ] = "cmcl2021",
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="OUT", help="Also save the table.")
    ] = None,
    recipe: Annotated[str, typer.Option(metavar="lgbm|ann|cnn", help="How to train.")] = "lgbm",
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="One set; repeat it. By default the paper's ten."),
    ] = None,
    measures: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The columns to predict.")
    ] = None,
    loss: Annotated[
        Literal["squared", "mae"] | None, typer.Option(help="By default the paper's.")
    ] = None,
    seed: options.Seed = 0,
    device: options.DeviceChoice = "auto",
    threads: options.Threads = None,
    **for_recipe: Any,
) -> None:
    """Train on several sets of features, and print each one's held-out MAE."""
    import cogsig_train

    reading = options.reading(for_recipe)
    with progress_bar() as progress:
        table = cogsig_train.compare_features(
            data,
            output=output,
            sets=[options.names([names]) for names in features or []],
            recipe=recipe,
            measures=options.names(measures),
            on_note=lambda note: print_notes([note]),
            loss=loss,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
            **reading,
            **for_recipe,
        )
    notice(f"MAE on {table.attrs['split']}:")
    print_table(list(table.columns), list(table.itertuples(index=False)), widest=100)
