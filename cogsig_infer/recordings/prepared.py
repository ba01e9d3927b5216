"""A word table made from recordings, with the report on how it was made."""

from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Column
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.ids import Coded, grouped, run_offsets
from cogsig_infer.inputs.roles import CONDITION, READER_COUNT, option
from cogsig_infer.measures import MEASURES, Measures
from cogsig_infer.notes import Notes, Omission
from cogsig_infer.recordings.checks import missing_measures
from cogsig_infer.recordings.deriving import context_features
from cogsig_infer.recordings.grid import ReaderGrid
from cogsig_infer.recordings.pooling import comparable, pool, random_halves, split_half
from cogsig_kernels.jit import Ints

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Group:
    """The trials that agree in the columns of `by`."""

    values: dict[str, str]
    readers: int
    reliability: dict[str, float]


@dataclass(frozen=True)
class Prepared:
    batch: Any
    """The table as a `pyarrow.RecordBatch`."""
    reliability: dict[str, float]
    """Split-half, by measure."""
    groups: list[Group]
    """The same for each group of `by`."""
    _grid: ReaderGrid
    _fixated_only: bool
    _notes: Notes

    @property
    def table(self) -> "pd.DataFrame":
        """A DataFrame."""
        frame: pd.DataFrame = self.batch.to_pandas()
        return frame

    @property
    def inputs(self) -> list[tuple[str, str]]:
        """Each file, and the kind that it was found to be."""
        return [(file.source, file.kind) for file, _ in self._grid.files]

    @property
    def readers(self) -> list[str]:
        return self._grid.reader_names

    @property
    def counts(self) -> dict[str, int]:
        """Readers, texts, sentences and words. A text counts once for each condition or group.

        Conditions are counted if there are several. A table without words has rows instead.
        """
        return counts_of(self._grid)

    @property
    def units(self) -> dict[str, str]:
        """The measures in the table, each with its unit."""
        return {name: m.unit for name, m in MEASURES.items() if name in self.batch.schema.names}

    @property
    def missing(self) -> dict[str, str]:
        """The measures that could not be computed, each with what it needs."""
        return missing_measures(self.units)

    @property
    def window(self) -> str | None:
        """The fixations during which EEG was taken, if that is known."""
        return next((file.window for file, _ in self._grid.files if file.window), None)

    @property
    def notes(self) -> list[str]:
        """What was left out and why, the cautions, and how the files were read."""
        return self._notes.lines

    @property
    def left_out(self) -> list[Omission]:
        return self._notes.left_out

    @property
    def cautions(self) -> list[str]:
        return self._notes.cautions

    def by_reader(self) -> tuple[Any, Ints]:
        """The batch of `per_reader=True`, and for each of its rows the pooled table's row."""
        grid = self._grid
        return _per_reader(grid, self._fixated_only), grid.word_of_row[grid.present]

    def report(self) -> dict[str, Any]:
        """Everything but the table, as JSON can hold it."""
        return {
            "inputs": [{"file": file, "kind": kind} for file, kind in self.inputs],
            **self.counts,
            "units": self.units,
            "window": self.window,
            "reliability": self.reliability,
            "groups": list(map(asdict, self.groups)),
            "missing": self.missing,
            "left_out": list(map(asdict, self.left_out)),
            "cautions": self.cautions,
        }


def counts_of(grid: ReaderGrid) -> dict[str, int]:
    counts = {"readers": len(grid.reader_names), "texts": len(grid.text_names)}
    if (conditions := len(set(grid.groups.get(CONDITION, ())))) > 1:
        counts["conditions"] = conditions
    sizes = {"sentences": grid.words.sentence_count, "words": len(grid.words)}
    return counts | (sizes if grid.worded else {"rows": len(grid.words)})


def counted(counts: dict[str, int]) -> str:
    """Such as `6 readers, 1 text`."""
    return ", ".join(f"{n:,} {what[: -1 if n == 1 else None]}" for what, n in counts.items())


def tabulate(grid: ReaderGrid, per_reader: bool, fixated_only: bool, notes: Notes) -> Prepared:
    by = {name: cells for name, cells in grid.groups.items() if name != CONDITION}
    bounds = run_offsets(grouped(*map(np.array, by.values()))).tolist() if by else []
    spans = list(pairwise(bounds))  # Each group's texts are together.
    parts = [slice(None), *(slice(*grid.text_offsets[list(span)]) for span in spans)]
    splits, means = random_halves(grid), {}
    figures: list[dict[str, float]] = [{} for _ in parts]
    for name in _in_order(grid.measures):
        values = comparable(grid, name, fixated_only)
        if not per_reader:
            means[name] = pool(grid, name, values)
        for own, figure in zip(figures, split_half(grid, values, splits, parts), strict=True):
            own.update({} if np.isnan(figure) else {name: figure})
    groups = [
        Group(
            {name: cells[first] for name, cells in by.items()},
            len(np.unique(grid.readers[(grid.texts >= first) & (grid.texts < stop)])),
            reliability,
        )
        for (first, stop), reliability in zip(spans, figures[1:], strict=True)
    ]
    batch = _per_reader(grid, fixated_only) if per_reader else _pooled(grid, means)
    return Prepared(batch, figures[0], groups, grid, fixated_only, notes)


def _pooled(grid: ReaderGrid, means: Measures) -> Any:
    words, word_of_row = grid.words, grid.word_of_row
    columns = _ids(grid, np.arange(len(words)))
    for name in grid.kept:
        # Each word takes the cell of the first reader who has one.
        cells = grid.cells(name)
        order = np.lexsort([np.asarray(cells.is_null()), word_of_row])
        columns[name] = cells.take(order[np.searchsorted(word_of_row[order], range(len(words)))])
        _refuse_disagreement(name, cells, columns[name].take(word_of_row))
    columns[READER_COUNT] = np.bincount(word_of_row[grid.present], minlength=len(words))
    return pa.RecordBatch.from_pydict(columns | _measures(grid, means, words.offsets))


def _refuse_disagreement(name: str, cells: Any, chosen: Any) -> None:
    """A mean over two groups must not be labelled as one of them."""
    if (row := pc.index(pc.not_equal(cells, chosen), True).as_py()) >= 0:
        raise CogsigError(
            f"{name} is {chosen[row].as_py()[:40]!r} for one reader of a word and "
            f"{cells[row].as_py()[:40]!r} for another, so their mean would mix the two. "
            f"Keep them apart with {option('by', name)}, or --per-reader."
        )


def _per_reader(grid: ReaderGrid, fixated_only: bool) -> Any:
    readers = Coded(grid.reader_of_row, grid.reader_names).strings()
    columns = {"reader": readers, **_ids(grid, grid.word_of_row)}
    columns |= {name: grid.cells(name) for name in grid.kept}
    offsets = np.append(np.flatnonzero(grid.words.positions[grid.word_of_row] == 0), len(readers))
    measures = {name: comparable(grid, name, fixated_only) for name in grid.measures}
    batch = pa.RecordBatch.from_pydict(columns | _measures(grid, measures, offsets))
    return batch if grid.present.all() else batch.filter(grid.present)


def _ids(grid: ReaderGrid, rows: Ints) -> dict[str, Any]:
    sentences = grid.words.sentence_of_word[rows]
    texts = grid.text_of_sentence[sentences]
    of_texts = {"text_id": grid.text_names, **grid.groups}
    columns = {name: Coded(texts, cells).strings() for name, cells in of_texts.items()}
    if not grid.worded:  # Its own regions and numbers follow, among the kept columns.
        return columns
    places = {"sentence_id": sentences, "word_id": grid.words.positions[rows]}
    return columns | places | {"word": grid.words.text.take(rows)}


def _in_order(names: list[str]) -> list[str]:
    return list(dict.fromkeys([*(name for name in MEASURES if name in names), *names]))


def _measures(grid: ReaderGrid, measures: Measures, sentence_offsets: Ints) -> dict[str, Any]:
    """With context features, in the usual order, and with empty cells where they are unknown."""
    if grid.worded:
        measures = measures | context_features(measures, sentence_offsets)
    columns: dict[str, Column] = {
        name: pa.array(measures[name], from_pandas=True) for name in _in_order([*measures])
    }
    for name in columns.keys() - MEASURES.keys():
        # As a double, a kept time stamp would be written with an exponent.
        if (
            1e9 < np.nanmax(abs(measures[name]), initial=0) < 1e15
            and not (measures[name] % 1 > 0).any()
        ):
            columns[name] = columns[name].cast(pa.int64())
    return columns
