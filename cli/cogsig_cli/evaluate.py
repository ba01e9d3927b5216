"""`cogsig evaluate`."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cogsig_cli import options
from cogsig_cli.terminal import print_notes, print_table, printable, progress_bar

if TYPE_CHECKING:
    from cogsig_infer.evaluation.scores import Estimate, Evaluation, MeasureScores, Part, Scores

_WIDEST_NAME = 22
_KEY = "[ ] 95% interval over sentences; * a paired difference whose interval leaves out 0"


@options.takes(options.BESIDE_PREDICTIONS)
def evaluate(
    gold: Annotated[
        list[str],
        typer.Argument(metavar="GOLD...", help="A word table, recordings or a known corpus."),
    ],
    models: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", metavar="NAME|DIR", help="A model; repeat it to compare."),
    ] = None,
    predictions: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of predictions to score.")
    ] = None,
    measures: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The columns to score.")
    ] = None,
    language: options.Language = "auto",
    prediction_units: Annotated[
        str | None, typer.Option(metavar="UNITS", help="Those of --predictions, if they differ.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw predicted against recorded: .png, .svg or .pdf."),
    ] = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    device: options.DeviceChoice = "auto",
    threads: options.Threads = None,
    **reading: Any,
) -> None:
    """Score predictions against recorded gaze, beside baselines."""
    from cogsig_infer import evaluate

    with progress_bar() as progress:
        evaluation = evaluate(
            gold,
            models or (),
            predictions=predictions,
            measures=options.names(measures),
            language=language,
            prediction_units=prediction_units,
            plot=plot,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
            **options.reading(reading),
        )
    if as_json:
        print(json.dumps(evaluation.to_dict(), indent=2, allow_nan=False), flush=True)
    else:
        _print_evaluation(evaluation)
    print_notes(evaluation.notes)


def _print_evaluation(evaluation: "Evaluation") -> None:
    parts = {"Unseen": evaluation.unseen, "Seen in training": evaluation.seen}
    sentences = sum(part.sentences for part in parts.values() if part)
    print(printable(f"{evaluation.gold}: {sentences:,} sentences"))
    for name, count in evaluation.trained_on.items():
        if count is not None:
            print(printable(f"{name} trained on {count:,} of them"))
    if all(count is None for count in evaluation.trained_on.values()):
        parts = {"All": evaluation.unseen}
    for title, part in parts.items():
        if part:
            print(f"\n{title}: {part.sentences:,} sentences, {part.words:,} words")
            _print_part(part, evaluation.reliability)
    print(f"\n{_KEY}", flush=True)


def _print_part(part: "Part", reliability: dict[str, float]) -> None:
    rows: list[list[str]] = []
    for measure, scored in part.measures.items():
        block = _rows_of_measure(scored)
        if measure in reliability:
            block.append(["readers' reliability", "", f"{reliability[measure]:.3f}", ""])
        labels = [measure, f"({scored.unit})", *[""] * (len(block) - 2)]
        rows += [[""] * 5, *([label, *row] for label, row in zip(labels, block, strict=True))]
    print_table(["", "", "MAE", "Pearson", "Spearman"], rows[1:], widest=2 * _WIDEST_NAME + 3)


def _rows_of_measure(scored: "MeasureScores") -> list[list[str]]:
    largest = max((s["mae"].value for s in scored.scores.values() if s["mae"]), default=0)
    # Errors of tens of milliseconds need one decimal; small ones get three significant digits.
    digits = 1 if largest >= 30 else max(3, 2 - math.floor(math.log10(largest or 1)))

    def cells(scores: "Scores", signed: bool) -> list[str]:
        return [_cell(scores[m], digits if m == "mae" else 3, signed) for m in scores]

    rows = [[_short(name), *cells(scores, False)] for name, scores in scored.scores.items()]
    for pair in scored.differences:
        rows.append([f"{_short(pair.first)} - {_short(pair.second)}", *cells(pair.scores, True)])
    return rows


def _short(name: str) -> str:
    return name if len(name) <= _WIDEST_NAME else "..." + name[3 - _WIDEST_NAME :]


def _cell(estimate: "Estimate | None", digits: int, signed: bool) -> str:
    if estimate is None:
        return "-"
    value = f"{estimate.value:{'+' if signed else ''}.{digits}f}"
    if estimate.low is None or estimate.high is None:
        return value
    clear = signed and (estimate.low > 0 or estimate.high < 0)
    return f"{value} [{estimate.low:.{digits}f}, {estimate.high:.{digits}f}]{'*' * clear}"
