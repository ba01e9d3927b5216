"""`cogsig prepare`."""

import json
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cogsig_cli import options
from cogsig_cli.terminal import print_notes, print_table, printable, progress_bar

if TYPE_CHECKING:
    from cogsig_infer.recordings import Prepared


@options.takes(options.READING)
def prepare(
    recordings: Annotated[
        list[str],
        typer.Argument(
            metavar="RECORDINGS...",
            help="Data Viewer reports, popEye or other per-reader tables, or ZuCo's MATLAB files.",
        ),
    ],
    output: options.Table = "-",
    per_reader: Annotated[
        bool, typer.Option("--per-reader", help="Keep readers apart instead of pooling them.")
    ] = False,
    level: Annotated[
        Literal["word", "region"] | None,
        typer.Option(help="What to measure fixations on; by default regions, if --words has any."),
    ] = None,
    fixated_only: Annotated[
        bool, typer.Option("--fixated-only", help="Leave skips out of means; else they count 0.")
    ] = False,
    min_fixation: Annotated[
        float | None, typer.Option(min=0, metavar="MS", help="Drop shorter fixations.")
    ] = None,
    max_fixation: Annotated[
        float | None, typer.Option(min=0, metavar="MS", help="Drop longer fixations.")
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(metavar="FFD|GD|GPT|TRT", help="When EEG is taken; by default during TRT."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another column to carry over; numbers are averaged."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the whole report as JSON.")
    ] = False,
    **reading: Any,
) -> None:
    """Turn per-reader recordings of gaze and EEG into a word table."""
    from cogsig_infer.recordings import prepare as prepare_recordings

    if as_json and output == "-":
        raise typer.BadParameter("--json prints the report, so the table needs -o TABLE")
    with progress_bar() as progress:
        prepared = prepare_recordings(
            recordings,
            output,
            per_reader=per_reader,
            level=level,
            fixated_only=fixated_only,
            min_fixation=min_fixation,
            max_fixation=max_fixation,
            window=window,
            keep=options.names(keep),
            progress=progress,
            **options.reading(reading),
        )
    if as_json:
        print(json.dumps(prepared.report(), indent=2))
        return
    with redirect_stdout(sys.stderr):
        _print_report(prepared, output)


def _print_report(prepared: "Prepared", output: str) -> None:
    from cogsig_infer.measures import CONTEXT, MEASURES
    from cogsig_infer.recordings.prepared import counted

    print_notes(prepared.notes, everything=True)
    print(f"{counted(prepared.counts)}.")
    also = {m.name: f"{m.name} ({m.paper_name})" for m in MEASURES.values() if m.paper_name}
    figures = {"split-half reliability": prepared.reliability}
    for group in prepared.groups:
        title = f"{', '.join(group.values.values())} ({counted({'readers': group.readers})})"
        figures[printable(title)] = group.reliability
    rows = [
        (also.get(name, name), unit, *(own.get(name) for own in figures.values()))
        for name, unit in prepared.units.items()
        if name not in CONTEXT
    ]
    print()
    print_table(["measure", "unit", *figures], rows, digits=2)
    print()
    if context := [name for name in prepared.units if name in CONTEXT]:
        print(f"Context: {', '.join(context)}.")
    if prepared.window:
        print(f"EEG was taken during {prepared.window}, and standardised for each reader.")
    if missing := [name for name in prepared.missing if name not in CONTEXT]:
        print(f"Not computed, for lack of their columns: {', '.join(missing)}.")
    if output != "-":
        print(f"Wrote {printable(output)}.")
