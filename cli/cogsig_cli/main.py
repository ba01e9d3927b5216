"""The `cogsig` command. Each subcommand loads its libraries only when it runs."""

import os
import signal
import sys

import typer

from cogsig_cli.bridge import bridge
from cogsig_cli.evaluate import evaluate
from cogsig_cli.features import compare_features
from cogsig_cli.info import info
from cogsig_cli.predict import predict
from cogsig_cli.prepare import prepare
from cogsig_cli.show import show
from cogsig_cli.terminal import notice, printable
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
app.command()(evaluate)
app.command()(prepare)
app.command()(train)
app.command()(compare_features)
app.command()(bridge)
app.command()(info)


def main() -> None:
    # As an exception, a polite kill runs the clean-up that removes unfinished output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except (ValueError, OSError) as error:
        from cogsig_infer.errors import CogsigError

        if isinstance(error, OSError):
            where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            message = f"{where}{error.strerror or error}."
        elif isinstance(error, CogsigError):
            message = str(error)
        else:
            raise
        notice("Error: " + "\n".join(map(printable, message.split("\n"))))
        sys.exit(1)
