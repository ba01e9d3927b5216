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
    """A gaze model's held-out scores beside its baselines'; any other scores as they stand."""
    if "scanpaths" in scores:
        for corpus, found in scores["scanpaths"].items():
            print(printable(f"Scores on {corpus}, a fifth of the texts, held out:"))
            names = ["model", "offsets alone", "word length", "recorded"]
            print_table(["", *names], [[n, *map(own.get, names)] for n, own in found.items()])
        return
    if "measures" not in scores:
        print_table(["measure", "unit"], list(units.items()))
        print_table(["held-out score", ""], list(scores.items()))
        return
    for part in [scores, *scores.get("others", [])]:
        systems = {"this model": part["measures"], **part.get("baselines", {})}
        tables = [_rows(units, name, found) for name, found in systems.items()]
        rows = [row for of_measure in zip(*tables, strict=False) for row in of_measure]
        print(printable(f"Scores on {part['corpus']}, {part['split']}, {part['words']:,} words:"))
        print_table(["measure", "unit", "predicted by", "MAE", "Pearson", "Spearman"], rows)


def _rows(units: dict[str, str], system: str, scores: dict[str, Any]) -> list[list[Any]]:
    """A row for each measure and, if they share a scale, one for their mean."""
    rows = [
        [measure, units.get(measure), system, *map(found.get, ("mae", "pearson", "spearman"))]
        for measure, found in scores.items()
    ]
    if len(rows) > 1 and set(units.values()) == {"cmcl"}:
        columns = list(zip(*rows, strict=True))[3:]
        rows.append(
            ["mean", "", system, *(None if None in c else sum(c) / len(c) for c in columns)]
        )
    return rows
