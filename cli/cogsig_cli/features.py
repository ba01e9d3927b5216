"""`cogsig compare-features`, and the options of the recipes that read a pretrained encoder."""

from typing import Annotated, Literal

import typer

from cogsig_cli import options
from cogsig_cli.terminal import notice, print_table, progress_bar

Encoder = Annotated[
    str | None,
    typer.Option(metavar="NAME|DIR", help="A Hugging Face encoder; by default bert-base-uncased."),
]
Features = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="By default word_id,length,syllables,encoder."),
]
Tune = Annotated[
    int | None, typer.Option(metavar="N", help="Try N sets of parameters for each measure.")
]
Epochs = Annotated[
    int | None, typer.Option(metavar="N", help="The most epochs for a network; by default 100.")
]
Context = Annotated[
    int | None, typer.Option(metavar="K", help="Words in each of the CNN's windows; by default 10.")
]
Filters = Annotated[int | None, typer.Option(metavar="N", help="The CNN's width; by default 64.")]
Pooling = Annotated[
    Literal["average", "max"] | None, typer.Option(help="The CNN's pooling; by default average.")
]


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
    encoder: Encoder = None,
    tune: Tune = None,
    epochs: Epochs = None,
    context: Context = None,
    filters: Filters = None,
    pooling: Pooling = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
    device: options.DeviceChoice = "auto",
    threads: options.Threads = None,
) -> None:
    """Train on several sets of features, and print each one's held-out MAE."""
    from cogsig_infer.errors import needs_training_extra

    with needs_training_extra("Training"):
        from cogsig_train.encoders import comparison

    with progress_bar() as progress:
        table = comparison.compare_features(
            data,
            output=output,
            sets=[options.names([names]) for names in features or []],
            recipe=recipe,
            measures=options.names(measures),
            columns=options.roles(column),
            encoding=encoding,
            loss=loss,
            encoder=encoder,
            tune=tune,
            epochs=epochs,
            context=context,
            filters=filters,
            pooling=pooling,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
        )
    notice(f"MAE on {table.attrs['split']}:")
    print_table(list(table.columns), list(table.itertuples(index=False)), widest=100)
