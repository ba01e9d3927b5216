"""A word table made from recordings, with the report on how it was made."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cogsig_infer.recordings.trials import Omission
from cogsig_infer.tables import Table
from cogsig_infer.tables.table import in_chunks

if TYPE_CHECKING:
    import pandas as pd

_PLACES_SHOWN = 3


@dataclass(frozen=True)
class Prepared:
    batch: Any
    """The table as a `pyarrow.RecordBatch`."""
    inputs: list[tuple[str, str]]
    """Each file, and the kind that it was found to be."""
    readers: list[str]
    counts: dict[str, int]
    """Readers, texts, sentences and words."""
    units: dict[str, str]
    """The measures in the table, each with its unit."""
    missing: dict[str, str]
    """The measures that could not be computed, each with what it needs."""
    reliability: dict[str, float]
    window: str | None
    """The fixations during which EEG was taken, if that is known."""
    left_out: list[Omission]
    cautions: list[str]

    @property
    def table(self) -> "pd.DataFrame":
        frame: pd.DataFrame = self.batch.to_pandas()
        return frame

    @property
    def notes(self) -> list[str]:
        """A line for each reason to leave something out, and then the cautions."""
        by_reason = defaultdict(list)
        for omission in self.left_out:
            by_reason[omission.what, omission.reason].append(omission)
        lines = []
        for (what, reason), omissions in by_reason.items():
            count = sum(omission.count for omission in omissions)
            places = [omission.where for omission in omissions[:_PLACES_SHOWN]]
            more = [f"{len(omissions) - len(places):,} more"] * (len(omissions) > len(places))
            what += "s" * (count > 1)
            lines.append(f"Left out {count:,} {what} {reason} ({'; '.join(places + more)}).")
        return [*lines, *self.cautions]

    def report(self) -> dict[str, Any]:
        """Everything but the table, as JSON can hold it."""
        return {
            "inputs": [{"file": file, "kind": kind} for file, kind in self.inputs],
            **self.counts,
            "units": self.units,
            "window": self.window,
            "reliability": self.reliability,
            "missing": self.missing,
            "left_out": list(map(asdict, self.left_out)),
            "cautions": self.cautions,
        }

    def open(self) -> Table:
        """The table as if it had been written and opened again."""
        source, rows = self.inputs[0][0], np.arange(self.batch.num_rows) + 1
        return Table(
            source,
            self.batch.schema.names,
            lambda places: in_chunks(source, self.batch.select(places), rows),
        )
