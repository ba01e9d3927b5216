"""What people see: progress and notices on standard error, tables on standard output."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogsig_infer.progress import Progress

_QUIET_SECONDS = 1.0
_WIDEST_COLUMN = 30


def notice(message: str) -> None:
    print(message, file=sys.stderr)


def write_text(text: str) -> None:
    """To standard output in UTF-8, whatever the console's encoding: it may go to a file."""
    from cogsig_infer.tables.writing import write_all

    write_all(sys.stdout.buffer, text.encode(errors="replace"))
    sys.stdout.buffer.flush()


def print_notes(notes: Iterable[str], everything: bool = False) -> None:
    """How an input was understood is for a person to see, and would only clutter a log."""
    from cogsig_infer.notes import Understood

    for note in sorted(notes, key=lambda note: not isinstance(note, Understood)):
        if everything or sys.stderr.isatty() or not isinstance(note, Understood):
            notice(printable(note))


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that it cannot drive the terminal."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


@contextmanager
def progress_bar(wanted: bool = True) -> "Iterator[Progress]":
    """Shows on a terminal only, and only once the work has taken a moment."""
    due = time.monotonic() + _QUIET_SECONDS
    bar, shown = None, None

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal bar, shown
        if not (wanted and sys.stderr.isatty()) or time.monotonic() < due:
            return
        bar = bar or stack.enter_context(_new_bar())
        if shown != (stage, total):
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(stage, total=total)
            shown = stage, total
        bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield report


def _new_bar() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


def print_table(
    header: Sequence[str],
    rows: Sequence[Sequence[object]],
    digits: int = 3,
    widest: int = _WIDEST_COLUMN,
) -> None:
    """Aligned columns: numbers to the right, text to the left."""
    cells = [[_cell(value, digits) for value in row] for row in [header, *rows]]
    widths = [min(max(map(len, column)), widest) for column in zip(*cells, strict=True)]
    numeric = [any(isinstance(row[at], int | float) for row in rows) for at in range(len(header))]
    for row in cells:
        padded = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        print("  ".join(padded).rstrip())


def _cell(value: object, digits: int) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        return f"{value:.{digits}g}" if 0 < abs(value) < 10**-digits else f"{value:.{digits}f}"
    return printable(str(value))
