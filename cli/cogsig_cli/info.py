"""`cogsig info`."""

import json
from typing import Annotated, Any

import typer

from cogsig_cli import options
from cogsig_cli.terminal import print_table, printable


def info(
    model: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="A bundled model or a folder.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show the models, their units and scores, and the devices."""
    from cogsig_infer.overview import describe

    overview = describe(model)
    if as_json:
        print(json.dumps(overview, indent=2))
        return
    print(f"cogsig {overview['version']}")
    for name, about in overview["models"].items():
        _print_model(name, about)
    print("\nDevices")
    for device, state in overview["devices"].items():
        print(f"  {device}: {state}")


def _print_model(name: str, about: dict[str, Any]) -> None:
    facts = f"{about['kind']} model, recipe {about['recipe']}, language {about['language']}"
    default = " (default)" if about["default"] else ""
    print("\n" + printable(f"{name}{default}: {facts}, {about['bytes'] / 1e6:.1f} MB"))
    print(printable("Learnt from: " + ", ".join(str(c.get("name")) for c in about["corpora"])))
    if needs := about["settings"].get("needs"):
        print(printable(f"To predict, it needs {needs}."))
    print_scores(about["measures"], about["scores"])


def print_scores(units: dict[str, str], scores: dict[str, Any]) -> None:
    """A gaze model's held-out scores for each measure; any other scores as they stand."""
    if "measures" not in scores:
        print_table(["measure", "unit"], list(units.items()))
        print_table(["held-out score", ""], list(scores.items()))
        return
    for part in [scores, *scores.get("others", [])]:
        rows = [
            [measure, units.get(measure), *(found.get(m) for m in ("mae", "pearson", "spearman"))]
            for measure, found in part["measures"].items()
        ]
        if len(rows) > 1 and set(units.values()) == {"cmcl"}:  # One scale, so a mean has a meaning.
            columns = list(zip(*rows, strict=True))[2:]
            rows.append(["mean", "", *(None if None in c else sum(c) / len(c) for c in columns)])
        print(printable(f"Scores on {part['corpus']}, {part['split']}, {part['words']:,} words:"))
        print_table(["measure", "unit", "MAE", "Pearson", "Spearman"], rows)
