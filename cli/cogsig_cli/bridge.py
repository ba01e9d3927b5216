"""`cogsig bridge`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cogsig_cli import options
from cogsig_cli.options import optional
from cogsig_cli.terminal import notice, print_table, printable, progress_bar

STUDY_AND_BRIDGE = {
    "parses": optional(Path, "FILE", "Your parses in CoNLL-U, in place of spaCy's."),
    "common_words": optional(list[str], "FILE", "OOV's word lists; the paper's are gsl,awl."),
    "connectives": optional(list[str], "FILE", "DCC's list; the paper's is dcl."),
    "window": optional(str, "FFD|GD|GPT|TRT", "The fixations to take recorded EEG from."),
}
"""The options that a study shares with `train --recipe bridge`."""


@options.takes(STUDY_AND_BRIDGE | options.READING)
def bridge(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The study's folder.")
    ],
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="SIGNALS", help="A table, recordings or a known corpus."),
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A task to run; by default all 12.")
    ] = None,
    signals: Annotated[
        list[str] | None,
        typer.Option(
            metavar="eye|eeg|erp|A,B", help="A set of signals; by default each named one."
        ),
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Make a task of this column. Add =frequency, =length or =place if it is one.",
        ),
    ] = None,
    adjust: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A confound besides length, frequency and place."),
    ] = None,
    compare_selectors: Annotated[
        bool, typer.Option("--compare-selectors", help="Set attention against other selectors.")
    ] = False,
    quick: Annotated[
        bool, typer.Option("--quick", help="Two seeds and half the training.")
    ] = False,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Repeats of cross-validation; by default 3.")
    ] = None,
    language: options.Language = "auto",
    seed: options.Seed = 0,
    device: options.DeviceChoice = "auto",
    threads: options.Threads = None,
    **more: Any,
) -> None:
    """Find which signals carry which linguistic properties, and write a report."""
    from cogsig_infer.bridge.signals import ZUCO
    from cogsig_train import run_study

    with progress_bar() as progress:
        study = run_study(
            data or ZUCO,
            output=output,
            tasks=options.names(task),
            labels=label or (),
            signals=signals or (),
            adjust=adjust or (),
            compare_selectors=compare_selectors,
            quick=quick,
            seeds=seeds,
            language=language,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
            **study_and_bridge(more),
            **options.reading(more),
        )
    shown = ["task", "signal_set", "verdict", "auc_gain", "partial_r", "leader"]
    print_table(shown, study.tables["findings"][shown].to_numpy().tolist())
    for reason, tasks in study.plan.left_out_by_reason.items():
        notice(printable(f"Not run: {', '.join(tasks)}. {reason}"))
    for note in study.plan.notes:
        notice(printable(note))
    notice(f"Wrote {study.report}.")


def study_and_bridge(received: dict[str, Any]) -> dict[str, Any]:
    """Take the `STUDY_AND_BRIDGE` options out of those received, as a call's keywords."""
    given = {name: received.pop(name) for name in STUDY_AND_BRIDGE}
    return given | {name: options.names(given[name]) for name in ("common_words", "connectives")}


def refuse(given: dict[str, object], owner: str) -> None:
    """Options of another recipe would be ignored, so they are refused."""
    for name, value in given.items():
        if value:
            raise typer.BadParameter(f"--{name.replace('_', '-')} is only for {owner}")
