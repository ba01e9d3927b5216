"""Read what a study or a bridge learns from: its labels, and the sets of signals it is fed."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np

from cogsig_infer.arrays import to_arrow, to_list, to_numpy
from cogsig_infer.bridge.model import Scaling
from cogsig_infer.bridge.signals import SIGNAL_SETS, SignalTable, read_signals
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.roles import measure_named
from cogsig_infer.inputs.sources import Sources
from cogsig_infer.measures import MEASURES, is_erp
from cogsig_infer.tables import Chunk
from cogsig_infer.tables.columns import listed
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Flags, Floats, Ints
from cogsig_train.bridging.labels.examples import Examples, UnavailableTaskError
from cogsig_train.bridging.labels.tasks import CONFOUNDS
from cogsig_train.bridging.labels.word_lists import lookup_form
from cogsig_train.data.official_tests import refuse_test_sets

MAX_SIGNALS = 256
"""The most signals in one set, since attention's cost grows with the square of their number."""
ERP = "erp"
_SAME = 0.9999
"""Two signals that correlate more than this differ only by their unit, sign or rounding."""
_NEARLY_CONSTANT = 0.85
"""If more than this share of a signal's values are one value, a note says so."""
_REPEATS = 0.7
"""If a signal correlates this well with another signal's value at a nearby word, it is taken for a
copy of that, as `w-1_FP` is of `FP`."""
_FARTHEST_NEIGHBOUR = 3
"""How many words away such a copy is looked for."""


@dataclass(frozen=True)
class ReaderValues:
    """The single readers' values that a table's means were taken over."""

    rows: Ints
    """For each reader's word, its row in the table."""
    readers: Ints
    values: Floats


@dataclass(frozen=True)
class SignalSet:
    name: str
    signals: list[str]
    words: Words
    values: Floats
    """Words × signals."""
    lacks: list[str] = field(default_factory=list)
    """Notes on the signals of a named set that the table does not have."""
    readers: ReaderValues | None = None
    _shuffles: dict[tuple[int, ...], Floats] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def duplicates(self) -> list[list[str]]:
        """Groups of signals that are the same but for their unit or sign."""
        same = np.abs(_correlations(self._scaled, self._scaled)) > _SAME
        groups = dict.fromkeys(tuple(np.flatnonzero(row).tolist()) for row in same)
        return [[self.signals[place] for place in group] for group in groups if len(group) > 1]

    @property
    def notes(self) -> list[str]:
        """What is missing, duplicated or constant, in sentences."""
        twins = [
            f"{' and '.join(group)} are the same signal here, so they share its attention."
            for group in self.duplicates
        ]
        return [*self.lacks, *twins, *filter(None, map(_constancy, self.signals, self.values.T))]

    @cached_property
    def context(self) -> dict[str, int]:
        """The signals that repeat a neighbouring word's measure, and how far away that word is.

        They are cogsig's own measures, such as `w-1_FP`, or else repeat an earlier signal.
        """
        found = {
            signal: measure.neighbour
            for signal in self.signals
            if (measure := MEASURES.get(signal)) and measure.neighbour
        }
        here = np.abs(_correlations(self._scaled, self._scaled))
        for shift in sorted(range(-_FARTHEST_NEIGHBOUR, _FARTHEST_NEIGHBOUR + 1), key=abs)[1:]:
            inside = (others := self._neighbours(shift)) >= 0
            there = np.abs(_correlations(self._scaled[inside], self._scaled[others[inside]]))
            # A signal that merely drifts is as like the other one here as it is there.
            for copy, source in np.argwhere(np.tril(there > np.maximum(here + 0.1, _REPEATS), -1)):
                if self.signals[source] not in found:
                    found.setdefault(self.signals[copy], shift)
        return found

    def for_task(self, examples: Examples) -> "SignalSet":
        """Less the context features, if the task moves words: they would no longer match."""
        if not examples.reorders:
            return self
        kept = [at for at, signal in enumerate(self.signals) if signal not in self.context]
        if not kept:
            raise UnavailableTaskError("Its signals are context features, which betray a swap.")
        signals, values = [self.signals[at] for at in kept], self.values[:, kept].copy("C")
        return replace(self, signals=signals, values=values, readers=None)

    def measured_at(self, signal: str) -> Ints:
        """For each row, the row of the word that the signal was measured on; -1 for no value.

        A context feature's filler beyond the sentence is no value, and would tell its length.
        """
        rows = self._neighbours(self.context.get(signal, 0))
        return np.where(np.isnan(self.values[:, self.signals.index(signal)]), -1, rows)

    def shuffled(self, seed: tuple[int, ...]) -> Floats:
        """`values` with its rows in random order. Tasks share one copy."""
        if seed not in self._shuffles:
            self._shuffles[seed] = np.random.default_rng(seed).permutation(self.values)
        return self._shuffles[seed]

    @cached_property
    def _scaled(self) -> Floats:
        return Scaling.of(self.values).apply(self.values)

    @cached_property
    def recorded(self) -> Flags:
        """All rows but punctuation and clitics that only repeat the word before, as in ZuCo."""
        repeats = (self._scaled == np.roll(self._scaled, 1, 0)).all(1) & (self.words.positions > 0)
        words = to_list(self.words.text.filter(to_arrow(repeats)))
        repeats[repeats] = [bool(word) and not lookup_form(word) for word in words]
        return np.asarray(~repeats)

    def _neighbours(self, shift: int) -> Ints:
        """For each row, that of the word `shift` words on in its sentence, or -1."""
        rows, sentences = np.flatnonzero(self.recorded), self.words.sentence_of_word
        places = np.arange(len(rows)) + shift
        others = rows[places.clip(0, len(rows) - 1)]
        inside = (places >= 0) & (places < len(rows)) & (sentences[others] == sentences[rows])
        neighbours = np.full(len(sentences), -1)
        neighbours[rows[inside]] = others[inside]
        return neighbours


def signal_sets(
    table: SignalTable, choices: Sequence[str] = (), taken: Container[str] = ()
) -> list[SignalSet]:
    """A choice is `eye`, `eeg`, `erp`, or columns between commas. By default, whichever of the
    named sets the table has. `erp` leaves out the columns that are `taken` for something else."""
    erps = [name for name in table.chunk.batch.schema.names if is_erp(name) and name not in taken]
    named = {**SIGNAL_SETS, ERP: erps}
    sets = [_signal_set(table, choice, named) for choice in choices or _default_sets(table, named)]
    return list({chosen.name: chosen for chosen in sets}.values())


def named_columns(choices: Sequence[str]) -> list[str]:
    return [name.strip() for choice in choices for name in choice.split(",") if name.strip()]


def _default_sets(table: SignalTable, named: Mapping[str, Sequence[str]]) -> list[str]:
    counts = {name: sum(map(bool, map(table.find, signals))) for name, signals in named.items()}
    # Beside other signals, one gaze column is a control, such as FP for EEG, and not a set.
    names = [name for name, count in counts.items() if count > (name != ERP)]
    if names := names or [name for name, count in counts.items() if count]:
        return names
    raise CogsigError(
        f"{table.source} has no eye-tracking, EEG or ERP columns under their usual names. "
        f"Choose some with --signals A,B,C. It has: {listed(table.chunk.batch.schema.names)}."
    )


def _signal_set(table: SignalTable, choice: str, named: Mapping[str, Sequence[str]]) -> SignalSet:
    signals: list[str] = []
    names, lacks = [], []
    for item in named_columns([choice]):
        if usual := named.get(item.casefold()):
            usual = [_or_first_pass(table, signal) for signal in usual]
            found = [signal for signal in usual if table.find(signal)]
            if found and (absent := [signal for signal in usual if signal not in found]):
                lacks.append(f"The table lacks {', '.join(absent)}; the rest of {item} is used.")
            signals += found or usual
            names.append(item.casefold())
        else:
            signals.append(table.signal_named(item))
            names.append(signals[-1])
    signals = list({table.find(signal) or signal: signal for signal in signals}.values())
    if not 1 <= len(signals) <= MAX_SIGNALS:
        raise CogsigError(
            f"A set has 1 to {MAX_SIGNALS} signals, and {choice!r} names {len(signals)}. "
            "Put commas between the columns of one set: --signals A,B,C."
        )
    return SignalSet(
        ",".join(names),
        signals,
        table.words,
        table.values(signals),
        lacks,
        _reader_values(table, signals),
    )


def _reader_values(table: SignalTable, signals: Sequence[str]) -> ReaderValues | None:
    if table.prepared is None or len(table.prepared.readers) < 2:
        return None
    batch, rows = table.prepared.by_reader()
    chunk = Chunk(table.source, batch, rows)
    values = np.column_stack([chunk.numbers(table.require(signal)) for signal in signals])
    readers = to_numpy(batch["reader"].dictionary_encode().indices)
    return ReaderValues(rows, readers.astype(np.int64), values.astype(np.float32))


def _or_first_pass(table: SignalTable, signal: str) -> str:
    """`signal`, or its first-pass form if the table has only that.

    Some programs give a duration such as `FFD` only for words that were fixated in the first pass,
    which cogsig reads as `FFD_firstpass`.
    """
    twin = f"{measure_named(signal)}_firstpass"
    return twin if not table.find(signal) and table.find(twin) else signal


def _correlations(first: Floats, second: Floats) -> Doubles:
    """Between the columns of two standardised tables; 0 for a constant column."""
    left, right = first.astype(np.float64), second.astype(np.float64)
    sizes = np.outer(np.linalg.norm(left, axis=0), np.linalg.norm(right, axis=0))
    return np.asarray(left.T @ right / np.maximum(sizes, 1e-300))


def _constancy(signal: str, column: Floats) -> str | None:
    _, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(counts) < 2:
        return f"{signal} is {'constant' if len(counts) else 'empty'}, so it carries nothing."
    if (share := counts.max() / counts.sum()) > _NEARLY_CONSTANT:
        return f"{signal} is nearly constant: {share:.0%} of its values are the same."
    return None


def read_table(
    data: Sources,
    options: ReadOptions,
    window: str | None,
    signals: Sequence[str],
    others: Sequence[str],
) -> SignalTable:
    """Read `data` with the columns of the `signals`, and `others` such as labels and confounds."""
    refuse_test_sets(data)
    # Only the table can show whether `a=b` is a column's name, so both readings are asked for.
    before_equals = [name.rpartition("=")[0] for name in others if "=" in name]
    keep = [*named_columns(signals), *others, *before_equals]
    return read_signals(data, replace(options, keep=keep), window)


def labels_and_signals(
    table: SignalTable, labels: Sequence[str], signals: Sequence[str], adjust: Sequence[str] = ()
) -> tuple[dict[str, str], list[SignalSet]]:
    """Find the labels and signal sets that the user named, as in `run_study`.

    Each label's column comes with the confound that the user says it is, or else an empty name.
    """
    columns = dict(_declared(table, label) for label in labels)
    sets = signal_sets(table, signals, taken=[*columns, *map(table.require, adjust)])
    for inputs, column in product(sets, columns):
        if column in map(table.find, inputs.signals):
            raise CogsigError(
                f"{column} is both the label and one of the signals, so it would predict itself. "
                "List the other signals with --signals A,B,C."
            )
    return columns, sets


def _declared(table: SignalTable, label: str) -> tuple[str, str]:
    """The column and the confound in `COLUMN` or `COLUMN=frequency`."""
    column, _, kind = label.rpartition("=")
    if table.find(label) or not column:
        return table.require(label), ""
    if kind not in CONFOUNDS:
        raise CogsigError(
            f"{table.source} has no column {label}. To say that a label is itself a confound, "
            f"put one of these after the =: {', '.join(CONFOUNDS)}."
        )
    return table.require(column), CONFOUNDS[kind]
