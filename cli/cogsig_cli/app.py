"""The subcommands. Each loads its libraries only when it runs."""

from typing import Annotated

import typer

from cogsig_cli.bridge import bridge
from cogsig_cli.evaluate import evaluate
from cogsig_cli.export import export
from cogsig_cli.features import compare_features
from cogsig_cli.info import info
from cogsig_cli.layout import layout
from cogsig_cli.predict import predict
from cogsig_cli.prepare import prepare
from cogsig_cli.show import show
from cogsig_cli.simulate import simulate
from cogsig_cli.train import train

app = typer.Typer(
    help="Predict how eyes move over text, and bridge gaze and EEG to linguistic features.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(predict)
app.command()(show)
app.command()(simulate)
app.command()(evaluate)
app.command()(layout)
app.command()(prepare)
app.command()(train)
app.command()(compare_features)
app.command()(bridge)
app.command()(export)
app.command()(info)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print(f"cogsig {metadata.version('cogsig')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass
