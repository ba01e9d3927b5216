"""Cross-validation folds that keep a wording together, and the classes that each one sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_kernels.jit import Doubles, Flags, Ints
from cogsig_train.bridging.labels.examples import NO_LABEL, Examples
from cogsig_train.data.splits import grouped_folds

FOLDS = 5
THIRDS = ("low", "middle", "high")


def tertile_cuts(values: Doubles) -> Doubles:
    """The largest `low` and the largest `middle` value: the evenest split that parts no ties."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 3:  # Two values are low and high.
        return np.resize(distinct[:1], 2)
    below = np.cumsum(counts)[:-1] / counts.sum()
    # For each first cut, the best second one halves what is left.
    firsts = np.tile(np.arange(len(below) - 1), 2)
    halfway = np.searchsorted(below, (1 + below[:-1]) / 2)
    seconds = np.clip(np.concatenate([halfway - 1, halfway]), firsts + 1, len(below) - 1)
    low, middle = below[firsts], below[seconds] - below[firsts]
    best = np.argmin(low**2 + middle**2 + (1 - low - middle) ** 2)
    return np.asarray(distinct[[firsts[best], seconds[best]]])


def check_seed(seed: int) -> None:
    if seed < 0:
        raise CogsigError(f"The seed must be 0 or more, not {seed}.")


def class_names(examples: Examples) -> Sequence[str]:
    """A label's own classes, or the thirds that amounts are cut into."""
    return examples.classes or [*THIRDS, *[NO_LABEL] * bool(np.isnan(examples.values).any())]


@dataclass(frozen=True)
class Split:
    examples: Examples
    train: Flags
    """For each example."""
    test: Flags
    seed: tuple[int, ...]

    @cached_property
    def cuts(self) -> Doubles:
        """Where amounts are cut, going by the training examples alone."""
        return tertile_cuts(self.examples.values[self.train[self.examples.example_of_unit]])

    def labels(self, chosen: Flags) -> Ints:
        """The class of each unit of the chosen examples."""
        values = self.examples.values[chosen[self.examples.example_of_unit]]
        if self.examples.classes:
            return values.astype(np.int64)
        return np.where(np.isnan(values), len(THIRDS), np.searchsorted(self.cuts, values))

    def rows(self, chosen: Flags) -> Ints:
        return self.examples.rows[chosen[self.examples.example_of_row]]


def whole(examples: Examples, seed: tuple[int, ...]) -> Split:
    """A split that trains on every example, and tests on none."""
    everything = np.ones(len(examples.lengths), np.bool_)
    return Split(examples, everything, ~everything, seed)


def cross_validation(parent: Split) -> list[Split]:
    """Folds of `parent`'s training examples, with the classes spread evenly over them."""
    examples, members = parent.examples, np.flatnonzero(parent.train)
    strata = np.zeros_like(members) if examples.per_word else parent.labels(parent.train)
    fold_of = np.full(len(parent.train), -1)
    fold_of[members] = grouped_folds(examples.groups[members], FOLDS, parent.seed, strata)
    return [
        Split(examples, parent.train & (fold_of != fold), fold_of == fold, (*parent.seed, fold + 1))
        for fold in range(FOLDS)
    ]


def why_unlearnable(examples: Examples) -> str | None:
    """Why not even cross-validation can run."""
    if examples.wordings < 2 * FOLDS:
        return f"only {examples.wordings} different {examples.noun} have a label"
    if len(np.unique(examples.values)) < 2:
        return "every label is the same"
    # With under three examples a class, the column is more like an id than a label.
    if len(examples.classes) > len(examples.values) / 3:
        return f"{len(examples.classes)} classes have only {len(examples.values)} examples in all"
    return None
