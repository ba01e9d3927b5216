"""All files' trials as one grid: a row for each word of each text that a reader read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Strings
from cogsig_infer.recordings.deriving import available, measured, values_of
from cogsig_infer.recordings.trials import Trials, rows_of
from cogsig_infer.words import Words, offsets_of
from cogsig_kernels.jit import Doubles, Flags, Ints


@dataclass(frozen=True)
class ReaderGrid:
    """Its columns are made one at a time, when asked for, so that large files fit in memory."""

    words: Words
    """Each text's words, once. A text in two conditions or groups is two texts."""
    text_offsets: Ints
    text_names: list[str]
    groups: dict[str, list[str]]
    """For each text, its value in each column of `--by`, and then its condition."""
    reader_names: list[str]
    readers: Ints
    texts: Ints
    """Reading `r` is of text `texts[r]` by reader `readers[r]`, and has a row for each word."""
    files: list[tuple[Trials, Ints]]
    """Each file, with the grid's row for each of its own, or -1 where that was left out."""

    @property
    def worded(self) -> bool:
        return self.files[0][0].worded

    @cached_property
    def offsets(self) -> Ints:
        return offsets_of(np.diff(self.text_offsets)[self.texts])

    @property
    def word_of_row(self) -> Ints:
        return rows_of(self.text_offsets[self.texts], np.diff(self.offsets))

    @property
    def reader_of_row(self) -> Ints:
        return np.repeat(self.readers, np.diff(self.offsets))

    @property
    def text_of_sentence(self) -> Ints:
        return np.searchsorted(self.text_offsets, self.words.offsets[:-1], "right") - 1

    @cached_property
    def present(self) -> Flags:
        """The rows that were in the files."""
        present = np.zeros(self.offsets[-1] + 1, bool)
        for _, rows in self.files:
            present[rows] = True
        return present[:-1]

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(n for file, _ in self.files for n in available(file.measures)))

    @property
    def kept(self) -> list[str]:
        return list(dict.fromkeys(name for file, _ in self.files for name in file.kept))

    def values(self, measure: str) -> Doubles:
        return self._column(measure, lambda file: values_of(file.measures, measure))

    def measured(self, measure: str) -> Doubles:
        """For a measure of gaze: 1 where it applies, 0 for a skip, NaN where a file lacks it."""
        return self._column(measure, lambda file: measured(file.measures, measure))

    def cells(self, name: str) -> Strings:
        """A kept column of text."""
        codes = np.full(self.offsets[-1] + 1, -1)
        values: list[str] = []
        for file, rows in self.files:
            if name in file.kept:
                codes[rows] = file.kept[name].codes + len(values)
                values.extend(file.kept[name].values)
        return pa.array(values, pa.string()).take(pa.array(codes[:-1], mask=codes[:-1] < 0))

    def _column(self, measure: str, of_file: Callable[[Trials], Doubles | Flags]) -> Doubles:
        column = np.full(self.offsets[-1] + 1, np.nan)
        holders = (part for part in self.files if measure in available(part[0].measures))
        for number, (file, rows) in enumerate(holders):
            # With gaze and EEG in two files, a word counts as fixated if either says so.
            column[rows] = np.fmax(column[rows], of_file(file)) if number else of_file(file)
        return column[:-1]
