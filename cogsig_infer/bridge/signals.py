"""Tables of word-level signals: what a bridge learns from, and what it scores."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cogsig_infer.corpora import CORPORA
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.ids import key_hashes
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.roles import Roles, measure_named
from cogsig_infer.inputs.sources import Sources
from cogsig_infer.inputs.values import Recording, checked_values
from cogsig_infer.inputs.word_tables import word_rows
from cogsig_infer.measures import BANDS, CONTEXT, MEASURES, UNKNOWN, natural_factor
from cogsig_infer.recordings.formats.reports import checked_window
from cogsig_infer.recordings.gaze_table import units_of
from cogsig_infer.recordings.prepared import Prepared
from cogsig_infer.recordings.preparing import open_pooled
from cogsig_infer.tables import Chunk, find_column, plain_name
from cogsig_infer.tables.columns import listed
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats, Ints

ZUCO = "zuco1-binned"
EYE = ("FFD", "FPD", "NFIX", "FP", "MFD", "TFD", "NR", "RRP", "TRD", *CONTEXT)
"""Ren and Xiong's Table 1."""
EEG = BANDS
SIGNAL_SETS = {"eye": EYE, "eeg": EEG}

_SURELY_READ = 10
"""An empty cell may be a skipped word, but readers do not skip this many words in a row. So a
column that is empty for so long was not recorded."""
_USUAL_SPELLINGS = list({plain_name(name): name for name in (*MEASURES, *EYE)}.values())
_BINS = "bins from 0 to 7"


@dataclass(frozen=True)
class SignalTable:
    """Whole sentences, with all the columns of their rows."""

    words: Words
    chunk: Chunk
    roles: Roles
    columns: Mapping[str, str]
    """The column of each measure that cogsig knows, under its own name."""
    units: Mapping[str, str]
    """Those that are known, under cogsig's names for the measures."""
    window: str | None = None
    """For recordings with EEG, the fixations during which it was taken."""
    notes: Sequence[str] = ()
    """What was left out of recordings, and why."""
    factors: Mapping[str, float] = field(default_factory=dict)
    """For measures in units that the user named, what turns them into the natural ones."""
    prepared: Prepared | None = None
    """The recordings that it was pooled from, if it was."""
    items: Ints | None = None
    """For a table without words, the number of each sentence's item. A sentence is then one item
    in one condition, its rows are its regions, and their words are empty."""
    as_recorded: bool = False

    @property
    def has_words(self) -> bool:
        return self.items is None

    @property
    def source(self) -> str:
        return self.chunk.source

    @property
    def name(self) -> str:
        """A known corpus's name, or the file's without its folder."""
        file = Path(self.source).name
        return next((name for name, corpus in CORPORA.items() if corpus.file == file), file)

    def find(self, signal: str) -> str | None:
        """The column that holds a signal, under the paper's name or cogsig's."""
        own = find_column(self.chunk.batch.schema.names, signal, source=self.source)
        return own or self.columns.get(measure_named(signal) or "")

    def unit(self, signal: str) -> str:
        """The unit in which `values` gives this signal, or `UNKNOWN`."""
        name = measure_named(signal) or signal
        return MEASURES[name].unit if name in self.factors else self.units.get(name, UNKNOWN)

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            names = listed(self.chunk.batch.schema.names, 30)
            raise CogsigError(f"{self.source} has no column {name}. It has: {names}.")
        return found

    def signal_named(self, name: str) -> str:
        """The name under which the column `name` is studied.

        A known measure gets its usual spelling, since its unit and its value for a skipped word are
        looked up by that. Any other signal keeps its column's name.
        """
        column = self.require(name)
        usual = find_column(_USUAL_SPELLINGS, column) or column
        return usual if self.find(usual) == column else column

    def values(self, signals: Sequence[str], needed: Container[str] = ()) -> Floats:
        """Words × signals. An empty cell is a skipped word: 0 for gaze, and otherwise NaN.

        A `needed` signal without any value is refused.
        """
        if missing := [signal for signal in signals if self.find(signal) is None]:
            raise CogsigError(
                f"{self.source} lacks the signal{'s' * (len(missing) > 1)} {listed(missing, 25)}. "
                f"It has: {listed(self.chunk.batch.schema.names, 30)}."
            )
        columns = {signal: self.require(signal) for signal in signals}
        names = {signal: measure_named(signal) or signal for signal in signals}
        units = {signal: self.units.get(name, UNKNOWN) for signal, name in names.items()}
        rows = Recording(self.chunk, self.words.sentence_of_word, as_recorded=self.as_recorded)
        found = checked_values(rows, columns, units)
        values = np.empty((len(self.chunk), len(signals)), np.float32)
        for place, signal in enumerate(signals):
            column = found[signal] * self.factors.get(names[signal], 1)
            measure = MEASURES.get(names[signal])
            if signal in needed and len(column) >= _SURELY_READ and np.isnan(column).all():
                raise CogsigError(f"{self.source}: {signal} is empty, and the bridge needs it.")
            skipped = measure.if_skipped if measure else np.nan
            values[:, place] = np.where(np.isnan(column), skipped, column)
        return values


def read_signals(
    sources: Sources, options: ReadOptions | None = None, window: str | None = None
) -> SignalTable:
    """All of a word table, of a known corpus, or of recordings once pooled over readers.

    `window` names the fixations during which EEG is taken from recordings, or was taken.
    """
    [table] = signal_batches(sources, options or ReadOptions(), window, whole=True)
    return table


def signal_batches(
    sources: Sources, options: ReadOptions, window: str | None, whole: bool = False
) -> Iterator[SignalTable]:
    """As `read_signals`. Unless it is wanted `whole`, a word table comes in flat memory."""
    opened, prepared = open_pooled(sources, options, options.keep, window)
    window = prepared.window if prepared else checked_window(window)
    columns = {name: column for name in MEASURES if (column := opened.roles.get(name))}
    units = units_of(opened, list(columns))
    if opened.name in (ZUCO, CORPORA[ZUCO].file):
        units = dict.fromkeys(columns, _BINS)
    factors = _natural_factors(units) if opened.options.units else {}
    for rows in word_rows(replace(opened, in_memory=whole), needs_words=False):
        items = None
        if rows.roles.is_wordless:
            hashes = key_hashes(rows.heads, rows.roles.text_ids or rows.roles.key)
            items = np.unique(hashes, return_inverse=True)[1]
        yield SignalTable(
            *(rows.words, rows.chunk, rows.roles, columns, units, window, options.notes.warnings),
            *(factors, prepared, items, opened.options.as_recorded),
        )


def _natural_factors(units: Mapping[str, str]) -> dict[str, float]:
    """For each measure, what turns it into milliseconds, fixations or a proportion.

    A context feature, such as `w-1_FD`, is in the unit of the measure that it repeats.
    """
    factors = {}
    for name in units:
        own = MEASURES[name].sources[0] if name in CONTEXT else name
        if factor := natural_factor(own, units.get(own, UNKNOWN)):
            factors[name] = factor
    return factors
