"""`cogsig layout`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cogsig_cli import options
from cogsig_cli.terminal import notice, write_text


@options.takes(options.READING)
def layout(
    source: Annotated[str, typer.Argument(metavar="FILE", help="A table; - for stdin.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="TOML", help="Save the layout there.")
    ] = None,
    **reading: Any,
) -> None:
    """Print how a table would be read, as a layout to edit and to give as --layout."""
    from cogsig_infer import describe_layout

    text = describe_layout(source, output, **options.reading(reading))
    if output is None:
        write_text(text)
    else:
        notice(f"Wrote {output}. Check its roles, and give it as --layout.")
