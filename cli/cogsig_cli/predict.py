"""`cogsig predict`."""

import sys
import textwrap
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cogsig_cli import options
from cogsig_cli.bridge import refuse
from cogsig_cli.heap import trimming
from cogsig_cli.terminal import print_notes, print_table, progress_bar
from cogsig_models import DEFAULT

if TYPE_CHECKING:
    import pyarrow as pa


@options.takes(options.READING)
def predict(
    inputs: options.Inputs,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A .csv, .tsv, .jsonl, .parquet or .xlsx file; or DIR/, for one an input.",
        ),
    ] = None,
    model: options.Model = DEFAULT,
    language: options.Language = "auto",
    measures: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B|all", help="The measures to give; by default the usual ones."),
    ] = None,
    level: Annotated[
        Literal["word", "region", "sentence", "text"],
        typer.Option(help="What gets a row of output."),
    ] = "word",
    regions: Annotated[
        str | None,
        typer.Option(metavar="SEPARATOR", help="What marks regions in the text, such as /."),
    ] = None,
    keep: options.Keep = None,
    add: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="More columns: length, zipf, surprisal or language."),
    ] = None,
    language_model: Annotated[
        str | None,
        typer.Option(metavar="NAME|DIR", help="The causal model for surprisal; by default GPT-2."),
    ] = None,
    context: Annotated[
        Literal["sentence", "text"], typer.Option(help="What surprisal is conditioned on.")
    ] = "sentence",
    rejects: Annotated[
        str | None, typer.Option(metavar="FILE", help="List bad rows there, and go on.")
    ] = None,
    format: Annotated[
        Literal["csv", "tsv", "jsonl", "parquet"] | None,
        typer.Option(help="Of the outputs in DIR/; by default like each input."),
    ] = None,
    device: options.DeviceChoice = "auto",
    threads: options.Threads = None,
    **reading: Any,
) -> None:
    """Predict how readers' eyes treat each word, or score signals with a bridge."""
    from cogsig_infer import Predictor, predict_files
    from cogsig_infer.bundle import open_bundle
    from cogsig_infer.features.exports import DEFAULT_LANGUAGE_MODEL
    from cogsig_infer.tables.writing import Writer

    reading = options.reading(reading)
    added = [name.casefold() for name in options.names(add)]
    if (language_model or context != "sentence") and "surprisal" not in added:
        raise typer.BadParameter("--language-model and --context are for --add surprisal")
    on_screen = output is None and sys.stdout.isatty()
    target = Writer(lambda batch: batch, _print_batch) if on_screen else output
    notes: list[str] = []
    with progress_bar(wanted=not on_screen) as progress:
        if open_bundle(model).manifest.kind == "bridge":
            from cogsig_infer.bridge.model import Bridge

            if keep:
                raise typer.BadParameter("--keep is for gaze models; join a bridge's rows by id")
            if level != "word" or regions:
                raise typer.BadParameter("--level is for gaze models; a bridge's task sets its own")
            if add or measures or language != "auto":
                raise typer.BadParameter("--add, --measures and --language are for gaze models")
            if rejects or format or (output or "").endswith("/"):
                raise typer.BadParameter("--rejects, --format and -o DIR/ are for gaze models")
            bridge = Bridge(model, device, threads)
            print_notes(bridge.write(inputs, target, progress=progress, **reading))
            return
        refuse({name: reading.get(name) for name in options.FOR_RECORDINGS}, "a bridge's signals")
        predictor = Predictor(
            model,
            language,
            options.names(measures),
            language_model=language_model or DEFAULT_LANGUAGE_MODEL,
            device=device,
            threads=threads,
        )
        predict_files(
            inputs,
            target,
            predictor,
            level=level,
            keep=options.names(keep),
            add=options.names(add),
            regions=regions,
            context=context,
            rejects=rejects,
            format=format,
            progress=trimming(progress),
            on_note=notes.append,
            **reading,
        )
    print_notes(notes)


def _print_batch(batch: "pa.RecordBatch") -> None:
    columns = [column.to_pylist() for column in batch.columns]
    if "prose_share" in (names := batch.schema.names) and "sentence" in names:
        at = names.index("sentence")  # A summary's; in full, it would break the alignment.
        columns[at] = [textwrap.shorten(str(text), 30, placeholder=" …") for text in columns[at]]
    print_table(names, list(zip(*columns, strict=True)), digits=2)
