"""Options that several commands share."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Annotated, Any, Literal, TypeVar

import typer

Command = TypeVar("Command", bound=Callable[..., None])

Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT...", help="Tables, text or folders; - for stdin.")
]
Table = Annotated[
    str,
    typer.Option(
        "--output", "-o", metavar="TABLE", help="A .csv, .tsv, .jsonl, .parquet or .xlsx file."
    ),
]
Keep = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A column of the input to carry into the output."),
]
Model = Annotated[
    str, typer.Option("--model", "-m", metavar="NAME|DIR", help="A bundled model or a folder.")
]
Language = Annotated[
    str,
    typer.Option(
        metavar="auto|CODE,...", help="The text's language, such as de, or some to choose among."
    ),
]
DeviceChoice = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where to compute.")]
Threads = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Threads to use; by default one a core.")
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def optional(kind: Any, metavar: str | None, help: str, *flags: str) -> Any:
    return Annotated[kind | None, typer.Option(*flags, metavar=metavar, help=help)]


READING = {
    "layout": optional(
        str, "TOML", "How to read the tables, as cogsig layout writes it.", "--layout"
    ),
    "column": optional(
        list[str], "ROLE=NAME", "Your column for a role, such as word=token; ROLE= for none."
    ),
    "where": optional(
        list[str], "COLUMN=A,B", "Keep only these rows; with != all others. It may be repeated."
    ),
    "by": optional(list[str], "COLUMN", "Keep these groups apart, as conditions always are."),
    "encoding": optional(str, "NAME", "The input's encoding, if it is not recognised."),
    "markup": optional(
        Literal["auto", "markdown", "html", "none"],
        None,
        "Read only what this markup shows; auto, the default, goes by the file's name.",
    ),
    "lines": optional(bool, None, "Plain text has a text a line.", "--lines"),
    "units": optional(str, "ms|samples:RATE|cmcl", "The units of the table's gaze measures."),
    "words": optional(str, "FILE", "Every word of the texts, for a report of fixations."),
    "readers_by_file": optional(
        bool, None, "Each file has readers of its own, or is one reader's.", "--readers-by-file"
    ),
    "max_left_out": optional(float, "SHARE", "How many trials may be left out; by default 0.2."),
    "as_recorded": optional(
        bool, None, "Keep measures that contradict each other, or look mistaken.", "--as-recorded"
    ),
}
"""How to read tables. Every command that reads one takes all of these."""
FOR_RECORDINGS = ("units", "words", "readers_by_file", "max_left_out", "as_recorded")
BESIDE_PREDICTIONS = READING | {
    "units": optional(
        str,
        "ms|samples:RATE|cmcl|same",
        "Units that are not declared; same if predictions and recordings share one.",
    )
}


def takes(options: dict[str, Any]) -> Callable[[Command], Command]:
    """Show Typer these options in place of a command's `**` parameter, which receives them."""

    def declare(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        more = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in options.items()
        ]
        vars(command)["__signature__"] = signature(command).replace(parameters=own + more)
        return command

    return declare


def reading(received: dict[str, Any]) -> Any:
    """Take the `READING` options out of those that a command received, as a call's keywords."""
    given = {name: value for name in READING if (value := received.pop(name)) is not None}
    columns = _roles(given.pop("column", None))
    return given | {"columns": columns, "by": names(given.get("by"))}


def _roles(pairs: list[str] | None) -> dict[str, list[str]]:
    """`--column ROLE=NAME` options as a mapping."""
    named: dict[str, list[str]] = {}
    for pair in pairs or []:
        if "=" not in pair:
            raise typer.BadParameter(f"write --column ROLE=NAME, such as word={pair}")
        role, _, name = pair.partition("=")
        named.setdefault(role, []).append(name)
    return named


def names(values: list[str] | None) -> list[str]:
    """An option that may be repeated, or may list its values with commas."""
    return [name.strip() for value in values or [] for name in value.split(",") if name.strip()]
