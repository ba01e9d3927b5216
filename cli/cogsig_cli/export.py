"""`cogsig export`."""

from typing import Annotated

import typer

from cogsig_cli import options
from cogsig_cli.terminal import notice, printable
from cogsig_models import DEFAULT


def export(
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The .onnx file to write.")
    ],
    model: Annotated[
        str, typer.Argument(metavar="[MODEL]", help="A bundled model or a folder.")
    ] = DEFAULT,
    language: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="The file's one language; by default the model's first."),
    ] = None,
    measures: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B|all", help="The measures to give; by default the usual ones."),
    ] = None,
) -> None:
    """Write a model as one ONNX file, which runs without cogsig."""
    from cogsig_train import export_model

    units = export_model(model, output=output, language=language, measures=options.names(measures))
    columns = ", ".join(f"{measure} ({unit})" for measure, unit in units.items())
    notice(printable(f"Wrote {output}. Its columns: {columns}."))
