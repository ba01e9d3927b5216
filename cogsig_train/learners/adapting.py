"""Adapt the base model's predictions to other readers, and mix them with trees where that helps.

For each measure, a line is fitted to the base's prediction and to a sentence's first and last word,
where set-ups differ most. A ridge regression then takes up what the line leaves.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import SplineTransformer, StandardScaler

from cogsig_infer.bundle import Loss
from cogsig_infer.features.neighbourhood import FEATURES
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.words import Words, neighbour_rows
from cogsig_kernels.jit import Doubles, Flags, Floats
from cogsig_train.data.merging import corpora_of, features_of, language_of, word_weights
from cogsig_train.data.splits import sentence_folds
from cogsig_train.learners.base_model import base_predictions, counterpart, known_to
from cogsig_train.settings import RecipeSettings

Teacher = Callable[[Words], Floats]

_CHEAP_TERMS = (
    *("first", "last", "second", "last_but_one", "words_before", "words_after", "repeated"),
    *("length", "zipf", "pause_after", "capitalised", "digits", "dashes"),
    *("length-1", "zipf-1", "pause_after-1", "length+1", "zipf+1"),
)
_EDGES = [_CHEAP_TERMS.index(name) for name in ("first", "last")]
_KNOTS = np.column_stack([np.linspace(np.log(2), np.log(16), 5), np.linspace(1, 7.5, 5)])
"""Where the curves over log(1 + length) and over Zipf frequency may bend."""
_PENALTIES = np.array([3, 100, 300, 1000, 3000])
_SHARES = np.linspace(0, 1, 6)
"""The regression's possible shares of the mix. The trees have the rest."""
_PRIOR = np.outer(0.02 + _SHARES**3, [0.05, 0.5, 1, 1, 0.5])
"""Shares × penalties. On a few sentences, a large share and a middling penalty usually do best."""
_FOLDS, _ENOUGH_WORDS = 5, 5000
"""Cross-validation stops once it has scored this many words, so a large table needs one fold."""
_WORDS_PER_EVIDENCE = 10
"""A candidate's weight falls by a factor of e for each so many words' worth of added error."""


@dataclass(frozen=True)
class Adapted:
    """A teacher: regressions on the base's predictions, mixed with trees."""

    regressions: list[Callable[[Doubles], Doubles]]
    """For each measure, from `_terms` to words × `_PENALTIES`."""
    mixes: Doubles
    """Measures × `_PENALTIES`: each regression's weight."""
    trees: Teacher
    settings: RecipeSettings

    @property
    def shares(self) -> Doubles:
        """For each measure, how much of the teacher builds on the base."""
        return np.asarray(self.mixes.sum(axis=1))

    def __call__(self, words: Words) -> Floats:
        terms = _terms(words, base_predictions(words, self.settings), self.settings.language)
        ours = [fit(terms) @ mix for fit, mix in zip(self.regressions, self.mixes, strict=True)]
        return np.asarray(np.column_stack(ours) + (1 - self.shares) * self.trees(words), np.float32)


def adapt(
    data: GazeTable, settings: RecipeSettings, trees_on: Callable[[Flags], Teacher]
) -> Adapted | None:
    """None if trees alone do best for every measure. `trees_on` fits them to the flagged words."""
    predicted = base_predictions(data.words, settings)
    terms, weights = _terms(data.words, predicted, settings.language), word_weights(data)
    anchors = [
        len(_CHEAP_TERMS) + list(predicted).index(counterpart(measure, recorded, predicted))
        for measure, recorded in zip(data.measures, data.values.T, strict=True)
    ]

    def regressions_on(rows: Flags) -> list[Callable[[Doubles], Doubles]]:
        usable = rows & ~np.isnan(data.values.T)
        return [
            _regression(terms[own], anchor, recorded[own], weights[own], settings.loss)
            for anchor, recorded, own in zip(anchors, data.values.T, usable, strict=True)
        ]

    # The base would look too good on sentences that it learnt from, so they are never scored.
    parts = (c for c in corpora_of(data) if language_of(c, settings.language) == settings.language)
    known = np.concatenate([known_to(settings.base, part) for part in parts])
    folds = np.where(known, -1, sentence_folds(data, _FOLDS, settings.seed))
    by_trees = np.full(data.values.shape, np.nan)
    by_regressions = np.full((*data.values.shape, len(_PENALTIES)), np.nan)
    for fold in range(_FOLDS):
        scored = (folds == fold)[data.words.sentence_of_word]
        if not scored.any() or (np.isfinite(data.values[~scored]).sum(axis=0) < 2).any():
            continue
        by_trees[scored] = trees_on(~scored)(data.words.take(np.flatnonzero(folds == fold)))
        by_regressions[scored] = np.stack([f(terms[scored]) for f in regressions_on(~scored)], 1)
        if np.isfinite(by_trees + data.values).sum(axis=0).min() >= _ENOUGH_WORDS:
            break
    mixes = [
        _mix(by_regressions[:, at], by_trees[:, at], recorded, weights, settings.loss)
        for at, recorded in enumerate(data.values.T)
    ]
    if not np.any(mixes):
        return None
    everything = np.ones(len(data.words), bool)
    return Adapted(regressions_on(everything), np.array(mixes), trees_on(everything), settings)


def _terms(words: Words, predicted: dict[str, Doubles], language: str) -> Doubles:
    """`_CHEAP_TERMS`, the base's measures, its times for both neighbours, and two curves."""
    features = dict(zip(FEATURES, features_of(words, language).T, strict=True))
    around = np.append(predicted["TRT"], 0)[neighbour_rows(words.offsets, (-1, 1))]
    difficulty = np.column_stack([np.log1p(features["length"]), features["zipf"]])
    curves = SplineTransformer(degree=2, knots=_KNOTS).fit_transform(difficulty)
    cheap = [features[name] for name in _CHEAP_TERMS]
    return np.column_stack([*cheap, *predicted.values(), around, curves])


def _regression(
    terms: Doubles, anchor: int, recorded: Doubles, weights: Doubles, loss: Loss
) -> Callable[[Doubles], Doubles]:
    """Fit one measure, at all `_PENALTIES` at once. `anchor` is the base's column for it."""
    on_line = [anchor, *_EDGES]
    plain = LinearRegression().fit(terms[:, on_line], recorded)
    misses = np.abs(recorded - plain.predict(terms[:, on_line]))
    # Words that are read for long also vary more, so they should count for less.
    trend = LinearRegression().fit(terms[:, [anchor]], misses / (misses.mean() or 1))

    def spread(rows: Doubles) -> Doubles:
        return np.asarray(trend.predict(rows[:, [anchor]]).clip(min=0.5))

    weights = weights / spread(terms) ** 2
    weights /= weights.mean()
    line = LinearRegression().fit(terms[:, on_line], recorded, weights)
    left = np.tile((recorded - line.predict(terms[:, on_line]))[:, None], len(_PENALTIES))
    scaler, seen_range = StandardScaler().fit(terms), (terms.min(axis=0), terms.max(axis=0))
    ridge = Ridge(_PENALTIES).fit(scaler.transform(terms), left, weights)

    def means(rows: Doubles) -> Doubles:
        added = ridge.predict(scaler.transform(rows.clip(*seen_range)))
        return np.asarray(line.predict(rows[:, on_line])[:, None] + added)

    # A median lies a fixed number of spreads from the mean.
    standard = (recorded[:, None] - means(terms)) / spread(terms)[:, None]
    shift = np.median(standard, axis=0) * (loss == "mae")
    bounds = recorded.min(), recorded.max()
    return lambda rows: (means(rows) + np.outer(spread(rows), shift)).clip(*bounds)


def _mix(
    by_regressions: Doubles, by_trees: Doubles, recorded: Doubles, weights: Doubles, loss: Loss
) -> Doubles:
    """Each penalty's weight, from out-of-fold predictions. All are 0 if trees alone do best.

    A few sentences cannot single out the best penalty and share, so the good ones are averaged.
    """
    scored = np.isfinite(by_trees + recorded)
    misses, gaps = (by_trees - recorded)[scored], (by_regressions - by_trees[:, None])[scored]
    power = 1 if loss == "mae" else 2
    errors = np.array([weights[scored] @ abs(misses[:, None] + s * gaps) ** power for s in _SHARES])
    if errors[0].min() <= errors.min():
        return np.zeros(len(_PENALTIES))
    added = (errors / max(errors.min(), np.finfo(float).eps)) ** (2 / power) - 1
    support = _PRIOR * np.exp(-added.clip(min=0) * scored.sum() / _WORDS_PER_EVIDENCE)
    return np.asarray(_SHARES @ support / support.sum())
