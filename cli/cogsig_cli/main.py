"""The `cogsig` command. Each subcommand loads its libraries only when it runs."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress
from typing import Annotated, NoReturn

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


def main() -> None:
    # Loading Numba makes many objects that live to the end. Collecting among them, then and at
    # exit, would be a third of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # As an exception, a polite kill runs the clean-up that removes unfinished output.
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    # Arrow's own allocator holds more memory, and reserves addresses that count under `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        try:
            app()
        finally:
            if sys.stdout:
                _flush()
    except BrokenPipeError:
        sys.exit(1)
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        _fail(f"{where}{error.strerror or error}.")
    except MemoryError:
        _fail("out of memory. Give a smaller input, or fewer --threads.")
    except ImportError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # As ONNX Runtime loaded.
            sys.exit(128 + signal.SIGINT)
        raise
    except ValueError as error:
        from cogsig_infer.errors import CogsigError

        if not isinstance(error, CogsigError):
            raise
        _fail(str(error))


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):  # Or Python would try again as it exits, with a traceback.
            sys.stdout.close()
        raise


def _fail(message: str) -> NoReturn:
    notice("Error: " + "\n".join(map(printable, message.split("\n"))))
    sys.exit(1)
