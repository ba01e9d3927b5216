"""What a signal and a label can both follow without one saying anything about the other."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow.compute as pc
from sklearn.feature_selection import f_classif

from cogsig_infer.arrays import to_numpy
from cogsig_infer.bridge.model import Scaling
from cogsig_infer.errors import CogsigError
from cogsig_infer.metrics import spearman
from cogsig_infer.text.languages import UNLISTED
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Floats, Ints
from cogsig_train.bridging.folds import FOLDS, whole
from cogsig_train.bridging.labels.examples import OWN_COLUMN, Examples
from cogsig_train.bridging.labels.tasks import CONFOUNDS, FREQUENCY, LENGTH, PLACE
from cogsig_train.bridging.statistics import unevenness

ORDER = "order in the table"
UNEVEN = 0.3
"""If the label's association with its place in the table passes this Cramér's V, the label comes in
blocks, and the order is adjusted for. It is what is usually called a medium association."""
_SORTED = 0.85
"""Above this Cramér's V, the table is simply sorted by the label. Adjusting for the order would
then take out the label itself."""
_SAME, _ALIKE = 0.99, 0.7
"""Rank correlations of a label with a confound. Above the first, the label is that confound. Above
the second it may be, as with frequencies from another corpus, but only the user can say."""
_STRETCHES, _SENTENCES_A_STRETCH = 20, 15
"""To adjust for order, the table is cut into at most 20 stretches, each with 15 sentences or more
so that its mean can be estimated."""
_DRIFT_LEVEL = 0.01
"""A signal drifts if its means differ between stretches with a p below this, once that is corrected
for the number of signals."""


@dataclass(frozen=True)
class Confound:
    name: str
    values: Doubles
    """For each word of the table, an amount or a class's number; NaN if unknown."""
    is_class: bool = False
    extras: Sequence[Doubles] = ()
    """More terms, for what a curve through `values` would miss."""
    interacts: bool = False
    """Whether its products with other such confounds are terms too."""

    def terms(self, bends: int) -> list[Doubles]:
        """The columns that a regression needs in order to follow this confound.

        Classes get a column each. An amount gets a straight line, a hinge at each of `bends`
        quantiles, and a column that marks where it is known.
        """
        known = ~np.isnan(self.values)
        if not known.any():
            return [1.0 * known]
        if self.is_class:
            return [1.0 * (self.values == value) for value in np.unique(self.values[known])]
        line = self.centred
        knots = np.unique(np.quantile(line[known], np.linspace(0, 1, 2 * bends + 1)[1::2]))
        return [line, *(np.maximum(line - knot, 0) for knot in knots), 1.0 * known, *self.extras]

    @property
    def centred(self) -> Doubles:
        """With the mean, zero, for an unknown value."""
        known = self.values[~np.isnan(self.values)]
        return np.asarray(np.nan_to_num(self.values - known.sum() / max(len(known), 1)))


@dataclass(frozen=True)
class Adjustment:
    """What one task is adjusted for."""

    confounds: list[Confound]
    defining: list[str]
    """Those that are left in, because they are the label."""
    notes: list[str]


def text_confounds(words: Words, length_and_frequency: Floats | None) -> list[Confound]:
    """A table without words has no lengths or frequencies, and places only if it has regions."""
    place, size = words.positions.astype(np.float64), words.lengths[words.sentence_of_word]
    # Readers start up on a sentence's first word, and wrap up on its last.
    edges = [1.0 * (place == 0), 1.0 * (place == size - 1), place / size, np.log(size)]
    of_place = Confound(PLACE, place, extras=edges, interacts=True)
    if length_and_frequency is None:
        return [of_place] if place.any() else []
    length, frequency = length_and_frequency.astype(np.float64).T
    punctuation = to_numpy(pc.utf8_length(words.text)) - np.nan_to_num(length)
    # The last word's full stop would, in a sentence's mean, only tell that sentence's length.
    punctuation[(place == size - 1) & ~np.isnan(length)] = 0
    return [
        Confound(LENGTH, length, extras=[punctuation], interacts=True),
        Confound(FREQUENCY, frequency, interacts=True),
        of_place,
    ]


def frequency_notes(length_and_frequency: Floats, language: str) -> list[str]:
    """Warn if there is no lexicon, or if it lacks over a third of the words."""
    frequency = length_and_frequency[:, 1]
    if language != UNLISTED and np.sum(frequency == 0) <= np.sum(frequency > 0) / 2:
        return []
    return [
        "The frequencies of many of these words are not known, so a signal that follows frequency "
        "may be named. Give a column of frequencies with --adjust, or name the --language."
    ]


def column_confound(column: Examples, words: int) -> Confound:
    """A column of the table, read as a label would be."""
    if column.classes and _sentences_a_class(column) < FOLDS:
        raise CogsigError(
            f"Most values of {column.name} occur in under {FOLDS} {column.noun}, so they cannot be "
            f"adjusted for on other {column.noun}. Intervals allow for {column.noun} as it is: "
            "leave it out."
        )
    values = np.full(words, np.nan)
    values[column.rows] = column.values if column.per_word else column.values[column.example_of_row]
    return Confound(column.name, values, is_class=bool(column.classes))


def adjustment_for(
    examples: Examples, signals: Floats, text: Sequence[Confound], columns: Sequence[Confound]
) -> Adjustment:
    """Decide what one task is adjusted for.

    `text` holds length, frequency and place, and `columns` the user's own confounds. A confound
    that is the label itself is left in, since nothing would remain of the label without it.
    """
    likeness = {confound.name: _likeness(confound, examples) for confound in text}
    defining = [name for name, r in likeness.items() if name == examples.defined_by or r > _SAME]
    notes = [
        f"{examples.name} follows {name} closely (rank correlation {likeness[name]:.2f}), and is "
        f"adjusted for it. If it is itself a measure of {kind}, say so with "
        f"--label {shlex.quote(f'{examples.name}={kind}')}."
        for kind, name in CONFOUNDS.items()
        if examples.meaning == OWN_COLUMN and not defining
        if _ALIKE < likeness.get(name, 0) == max(likeness.values())
    ]
    if len(defining) == len(CONFOUNDS):  # They cannot be told apart, so one must stand for all.
        defining = [examples.defined_by or defining[0]]
    confounds = [confound for confound in text if confound.name not in defining]
    confounds += [column for column in columns if column.name != examples.name]
    count = np.clip(len(examples.lengths) // _SENTENCES_A_STRETCH, 2, _STRETCHES)
    stretches = np.arange(len(examples.lengths)) * count // len(examples.lengths)
    # Texts and recording sessions come in blocks, and can differ in both the label and a signal.
    if (blocks := label_unevenness(examples)) > _SORTED:
        defining.append(ORDER)
    elif blocks > UNEVEN or _any_drifts(signals, examples, stretches):
        of_word = np.full(len(signals), np.nan)
        of_word[examples.rows] = stretches[examples.example_of_row]
        confounds.append(Confound(ORDER, of_word, is_class=True))
    return Adjustment(confounds, defining, notes)


def word_terms(confounds: Sequence[Confound], words: int, units: int) -> Doubles:
    """Words × terms to regress on: the fewer the `units` to fit, the fewer the bends.

    No term depends on the label or on a signal.
    """
    # Each bend adds a term for every confound, and a small table would fit them to its noise.
    bends = 0 if units < 200 else 2 if units < 1000 else 5
    terms = [term for confound in confounds for term in confound.terms(bends)]
    of_text = [one.centred for one in confounds if one.interacts]
    terms += [first * second for first, second in combinations(of_text, 2) if bends]
    return np.column_stack(terms) if terms else np.empty((words, 0))


def label_unevenness(examples: Examples) -> float:
    """How much the label depends on the place in the table."""
    everything = whole(examples, ())
    firsts = examples.rows[examples.offsets[:-1]][examples.example_of_unit]
    ranks = np.unique(firsts, return_inverse=True)[1]
    return unevenness(everything.labels(everything.train), ranks / (ranks.max() + 1))


def _any_drifts(signals: Floats, examples: Examples, stretches: Ints) -> bool:
    """Whether some signal's sentence means differ between stretches of the table."""
    scaled = Scaling.of(signals).apply(signals, examples.rows).astype(np.float64)
    means = np.add.reduceat(scaled, examples.offsets[:-1]) / examples.lengths[:, None]
    varying = means[:, np.ptp(means, axis=0) > 0]
    with np.errstate(divide="ignore"):
        p_values = f_classif(varying, stretches)[1] if varying.size else np.ones(1)
    return bool(p_values.min() * len(p_values) < _DRIFT_LEVEL)


def _sentences_a_class(column: Examples) -> float:
    """How many sentences the class of a typical unit occurs in."""
    classes = column.values.astype(np.uint64)
    pairs = np.unique(np.stack([classes, column.groups[column.example_of_unit]]), axis=1)
    return float(np.median(np.bincount(pairs[0].astype(np.int64))[classes]))


def _likeness(confound: Confound, examples: Examples) -> float:
    """The size of its rank correlation with the label; 0 where there is none to take."""
    if (amounts := examples.amounts) is None:
        return 0.0
    means = examples.unit_means(confound.values[:, None])[:, 0]
    known = ~np.isnan(amounts + means)
    return abs(float(np.nan_to_num(spearman(amounts[known], means[known]))))
