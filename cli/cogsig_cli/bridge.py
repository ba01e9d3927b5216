"""`cogsig bridge`, and the bridge's side of `train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cogsig_cli import options
from cogsig_cli.terminal import notice, print_table, printable, progress_bar

Task = Annotated[str | None, typer.Option(metavar="NAME", help="A bridge's task, such as WordLen.")]
Label = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="A column for a bridge to predict.")
]
Signals = Annotated[
    str | None, typer.Option(metavar="eye|eeg|erp|A,B", help="The columns that a bridge reads.")
]
NoEncoder = Annotated[bool, typer.Option("--no-encoder", help="A bridge without its Bi-LSTM.")]
Parses = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your parses in CoNLL-U, in place of spaCy's.")
]
CommonWords = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE", help="OOV's word lists; the paper's are gsl,awl."),
]
Connectives = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="DCC's list; the paper's is dcl.")
]
Window = Annotated[
    str | None,
    typer.Option(metavar="FFD|GD|GPT|TRT", help="The fixations to take recorded EEG from."),
]


@options.takes(options.READING)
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
    parses: Parses = None,
    common_words: CommonWords = None,
    connectives: Connectives = None,
    language: options.Language = "auto",
    window: Window = None,
    seed: options.Seed = 0,
    device: options.DeviceChoice = "auto",
    threads: options.Threads = None,
    **reading: Any,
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
            parses=parses,
            common_words=options.names(common_words),
            connectives=options.names(connectives),
            language=language,
            window=window,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
            **options.reading(reading),
        )
    shown = ["task", "signal_set", "verdict", "auc_gain", "partial_r", "leader"]
    print_table(shown, study.tables["findings"][shown].to_numpy().tolist())
    for reason, tasks in study.plan.left_out_by_reason.items():
        notice(printable(f"Not run: {', '.join(tasks)}. {reason}"))
    for note in study.plan.notes:
        notice(printable(note))
    notice(f"Wrote {study.report}.")


def refuse(given: dict[str, object], owner: str) -> None:
    """Options of another recipe would be ignored, so they are refused."""
    for name, value in given.items():
        if value:
            raise typer.BadParameter(f"--{name.replace('_', '-')} is only for {owner}")


def train_bridge(data: list[str] | None, output: Path, **arguments: Any) -> None:
    """`cogsig train --recipe bridge`."""
    from cogsig_infer.bridge.signals import ZUCO
    from cogsig_train import train_bridge

    with progress_bar() as progress:
        manifest = train_bridge(
            data or ZUCO, output=output, progress=progress, **arguments
        ).manifest
    scores, settings = manifest.scores, manifest.settings
    print(printable(f"{settings['task']} from {manifest.features[0]}, by {scores['split']}:"))
    rows = [
        ["bridge", scores["accuracy"], scores["macro_f1"], scores["auc"]],
        ["majority class", scores["majority_accuracy"], scores["majority_macro_f1"], 0.5],
    ]
    print_table(["", "accuracy", "macro-F1", "AUC"], rows)
    for note in settings["notes"]:
        notice(printable(note))
    notice(f"Wrote {output}. Use it with: cogsig predict SIGNALS --model {output}")
