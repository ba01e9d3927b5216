"""`cogsig show`."""

import os
import shutil
import sys
from typing import Annotated, Any

import typer

from cogsig_cli import options
from cogsig_cli.terminal import print_notes, progress_bar, write_text
from cogsig_models import DEFAULT

_WIDEST = 120


@options.takes(options.BESIDE_PREDICTIONS)
def show(
    source: Annotated[
        str,
        typer.Argument(metavar="INPUT", help="Text, a table, recordings or a corpus; - for stdin."),
    ],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="PAGE", help="An .html file; - for stdout."),
    ] = None,
    model: options.Model = DEFAULT,
    language: options.Language = "auto",
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="The measure to paint by; by default TRT.")
    ] = None,
    difference: Annotated[
        bool, typer.Option("--difference", help="With recordings, paint predicted minus recorded.")
    ] = False,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="By default, the input's name.")
    ] = None,
    color: Annotated[
        bool | None, typer.Option("--color/--no-color", help="By default, on a terminal.")
    ] = None,
    device: options.DeviceChoice = "auto",
    threads: options.Threads = None,
    **reading: Any,
) -> None:
    """Paint text by predicted gaze, on the terminal or as a page."""
    from cogsig_infer import Predictor, show_file
    from cogsig_infer.showing.showing import check_page_name

    if output not in (None, "-"):
        check_page_name(str(output))
    with progress_bar() as progress:
        painting = show_file(
            source,
            Predictor(model, language, "all", device=device, threads=threads),
            measure=measure,
            difference=difference,
            title=title,
            progress=progress,
            **options.reading(reading),
        )
    if output is None:
        width = min(shutil.get_terminal_size().columns, _WIDEST)
        write_text(painting.text(width, _takes_colour() if color is None else color))
    elif output == "-":
        write_text(painting.html())
    else:
        painting.save(output)
    print_notes(painting.notes)


def _takes_colour() -> bool:
    refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not refused
