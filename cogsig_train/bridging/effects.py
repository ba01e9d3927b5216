"""Each signal's correlation with a label, before and after adjusting both for confounds.

The network's test asks whether the signals predict the label at all. This one asks what each
carries beyond the text, and needs far fewer words to tell.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from cogsig_kernels.jit import Doubles, Flags, Ints
from cogsig_train.bridging.confounds import Adjustment, word_terms
from cogsig_train.bridging.correlations import (
    Correlation,
    Influence,
    Readers,
    correlations,
    partial_correlations,
)
from cogsig_train.bridging.folds import cross_validation, whole
from cogsig_train.bridging.labels.examples import Examples
from cogsig_train.bridging.signal_sets import SignalSet
from cogsig_train.bridging.statistics import LEVEL

FEWEST_IN_CLASS = 10
"""A class with fewer examples is not studied: each of the five folds would have hardly any."""


@dataclass(frozen=True)
class Effect:
    """NaN where there is nothing to correlate: for a constant signal, or once it is adjusted, for
    one that is no more than the confounds."""

    signal: str
    contrast: str = ""
    """For a label of classes, the one that is set against the rest: where the signal shows most."""
    r: float = np.nan
    partial_r: float = np.nan
    low: float = np.nan
    high: float = np.nan
    """With `low`, a 95% interval for `partial_r`, widened for the choice among classes."""
    p: float = 1.0
    """Two-sided, and corrected for that choice."""
    p_behind: float = 1.0
    """One-sided, against this signal being as strong as the strongest."""
    adjusted_singly: list[float] = field(default_factory=list)
    """The correlation with just one confound taken out, for each of `Effects.confounds`."""


@dataclass(frozen=True)
class Effects:
    signals: list[Effect]
    confounds: list[str]
    defining: list[str]
    """Confounds that are left in, because they are the label."""
    readers: int
    """How many the intervals cover; 0 for a table of means."""


def measure_effects(
    examples: Examples, inputs: SignalSet, adjustment: Adjustment, seed: int
) -> Effects:
    classes, labels = _contrasts(examples)
    splits = cross_validation(whole(examples, (seed, 1)))
    folds = np.argmax([split.test for split in splits], 0)[examples.example_of_unit]
    sentences = np.unique(examples.groups, return_inverse=True)[1][examples.example_of_unit]
    confounds = adjustment.confounds
    # All of them together, and then each by itself.
    choices = [confounds, *([one] for one in confounds)]
    terms = [word_terms(some, len(inputs.values), len(labels)) for some in choices]
    readers = Readers.of(examples, inputs.readers, sentences) if inputs.readers else None

    effects = [Effect(signal) for signal in inputs.signals]
    strengths: dict[int, tuple[float, Influence]] = {}
    for place, name in enumerate(inputs.signals):
        measured_at = inputs.measured_at(name)
        values = np.where(measured_at < 0, np.nan, inputs.values[:, place])
        signal = examples.unit_means(values[:, None])[:, 0]
        all_terms, *single_terms = (
            _unit_terms(examples, some, inputs.recorded, measured_at) for some in terms
        )
        if not (plain := correlations(signal, labels, sentences)):
            continue
        by_class = partial_correlations(signal, labels, all_terms, folds, sentences)
        clearness = {at: found.clearness for at, found in by_class.items()}
        chosen = max(plain, key=lambda at: (clearness.get(at, 0), abs(plain[at])))
        singly = (
            partial_correlations(signal, labels[:, [chosen]], some, folds, sentences)
            for some in single_terms
        )
        left = [float(np.tanh(one[0].z)) if one else 0.0 for one in singly]
        effects[place] = Effect(name, classes[chosen], plain[chosen], adjusted_singly=left)
        if found := by_class.get(chosen):
            influence = found.influence
            if readers:
                influence = readers.influence(found, place, values, all_terms)
            effects[place] = _tested(effects[place], found, influence, len(by_class))
            strengths[place] = abs(found.z), influence if found.z > 0 else -influence
    for place, p in _behind_the_strongest(strengths).items():
        effects[place] = replace(effects[place], p_behind=p)
    names = [confound.name for confound in confounds]
    return Effects(effects, names, adjustment.defining, readers.count if readers else 0)


def _contrasts(examples: Examples) -> tuple[list[str], Doubles]:
    """Units × columns to correlate with: the amounts, or each class against the rest."""
    if (amounts := examples.amounts) is not None:
        return [""], amounts[:, None]
    places = np.arange(len(examples.classes))[len(examples.classes) == 2 :]
    members = examples.values[:, None] == places
    common = np.minimum(members.sum(0), (~members).sum(0)) >= FEWEST_IN_CLASS
    return [examples.classes[place] for place in places[common]], 1.0 * members[:, common]


def _unit_terms(examples: Examples, terms: Doubles, recorded: Flags, measured_at: Ints) -> Doubles:
    """The confounds' terms for each unit, from those for each word.

    A signal is not always measured on the words that the label is of. A context feature comes from
    their neighbours, and EEG only from the words that were not skipped. The terms of those other
    words are then needed too.
    """
    of_label = examples.unit_means(np.where(recorded[:, None], terms, np.nan))
    is_own = (measured_at == np.arange(len(terms))) | ~recorded
    if (is_own | (examples.per_word & (measured_at < 0))).all():
        return of_label
    of_signal = examples.unit_means(np.where(measured_at[:, None] < 0, np.nan, terms[measured_at]))
    # Over a sentence, neighbours are nearly the same words, and both sets would not be stable.
    is_context = (~is_own & (measured_at >= 0)).any()
    return of_signal if is_context and not examples.per_word else np.hstack([of_label, of_signal])


def _tested(effect: Effect, found: Correlation, influence: Influence, classes: int) -> Effect:
    """By Bonferroni's method, both the test and the interval allow for the choice of class."""
    error, freedom = influence.error(found.least_variance)
    margin = error * stdtrit(freedom, 1 - LEVEL / 2 / classes)
    partial_r, low, high = np.tanh([found.z, found.z - margin, found.z + margin]).tolist()
    p = min(2 * classes * float(stdtr(freedom, -abs(found.z) / error)), 1.0)
    return replace(effect, partial_r=partial_r, low=low, high=high, p=p)


def _behind_the_strongest(strengths: dict[int, tuple[float, Influence]]) -> dict[int, float]:
    """For each signal, the one-sided p-value of its being weaker than the strongest."""
    p_values = {}
    for place, (size, influence) in strengths.items():
        top_size, top_influence = max(strengths.values(), key=lambda strength: strength[0])
        error, freedom = (top_influence - influence).error()
        p_values[place] = float(stdtr(freedom, (size - top_size) / error)) if error else 1.0
    return p_values
