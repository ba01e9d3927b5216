"""`cogsig simulate`."""

from typing import Annotated, Any

import typer

from cogsig_cli import options
from cogsig_cli.bridge import refuse
from cogsig_cli.heap import trimming
from cogsig_cli.terminal import print_notes, progress_bar


@options.takes(options.READING)
def simulate(
    inputs: options.Inputs,
    output: options.Table = "-",
    readers: Annotated[int, typer.Option(metavar="N", help="How many read each text.")] = 20,
    seed: options.Seed = 0,
    model: options.Model = "scanpaths",
    language: options.Language = "auto",
    keep: options.Keep = None,
    threads: options.Threads = None,
    **reading: Any,
) -> None:
    """Draw how readers would move over text, fixation by fixation."""
    from cogsig_infer import Simulator

    reading, notes = options.reading(reading), list[str]()
    refuse({name: reading.get(name) for name in options.FOR_RECORDINGS}, "recordings")
    simulator = Simulator(model, language, threads=threads)
    given = reading | {"readers": readers, "seed": seed, "keep": options.names(keep)}
    with progress_bar(wanted=output != "-") as progress:
        simulator.write(inputs, output, progress=trimming(progress), on_note=notes.append, **given)
    print_notes(notes)
