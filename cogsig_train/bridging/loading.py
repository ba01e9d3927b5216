"""Read the signals and labels that a study, or a single bridge, learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cogsig_infer.bridge.signals import SignalTable, read_signals
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.sources import Sources
from cogsig_train.bridging.labels.examples import Labeller
from cogsig_train.bridging.labels.tasks import CONFOUNDS
from cogsig_train.bridging.labels.word_lists import ListSources, WordLists
from cogsig_train.bridging.signal_sets import SignalSet, named_columns, signal_sets


@dataclass(frozen=True)
class BridgeData:
    table: SignalTable
    labeller: Labeller
    sets: list[SignalSet]
    labels: dict[str, str]
    """Each label's column, with the confound that the user says it is, or else an empty name."""


def load(
    data: Sources,
    options: ReadOptions,
    *,
    signals: Sequence[str],
    labels: Sequence[str],
    adjust: Sequence[str] = (),
    parses: str | Path | None,
    common_words: ListSources,
    connectives: ListSources,
    language: str,
    window: str | None,
) -> BridgeData:
    """The other arguments are those of `run_study`."""
    # Only the table can show whether `a=b` is a column's name, so both readings are asked for.
    before_equals = [label.rpartition("=")[0] for label in labels if "=" in label]
    keep = [*named_columns(signals), *labels, *before_equals, *adjust]
    table = read_signals(data, replace(options, keep=keep), window)
    labeller = Labeller(table, parses, WordLists.of(common_words, connectives), language)
    columns = dict(_declared(table, label) for label in labels)
    sets = signal_sets(table, signals, taken=[*columns, *map(table.require, adjust)])
    for inputs in sets:
        for column in columns:
            inputs.refuse_label(table, column)
    return BridgeData(table, labeller, sets, columns)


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
