"""Several corpora as one: their scales matched, and what is due to their screens taken out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.features.neighbourhood import FEATURES, cheap_features
from cogsig_infer.features.spelling import spell
from cogsig_infer.measures import CMCL_MEASURES, NATURAL_UNITS, PROPORTION, natural_factor
from cogsig_infer.metrics import pearson
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Floats, Ints
from cogsig_kernels.neighbourhood import POSITION, SCREEN

SHARED_FEATURES = list(range(FEATURES.index(SCREEN[0])))
"""The features that mean the same however a text was laid out. They come first in `FEATURES`."""
_LAYOUT = list(range(FEATURES.index(POSITION[0]), len(FEATURES)))
"""The features of a word's place in its sentence and on the screen."""
# The features of the words themselves. Those of words two or three away, and the distance from the
# last pause, are left out: they would give away how near the start a word is.
_WORDING = [at for at in range(_LAYOUT[0]) if not FEATURES[at].endswith(("2", "3", "since_pause"))]
_EDGES = [FEATURES.index(name) for name in ("first", "last", "letters")]
_DIFFICULTY = [FEATURES.index(name) for name in ("length", "zipf")]
_STANDARD_ERRORS = 4
"""A measure's correlation with word length and frequency must be this many standard errors above
zero, or its scale cannot be matched to another corpus's."""


@dataclass(frozen=True)
class Pooled(GazeTable):
    """Several corpora as one table, with a weight for each word."""

    weights: Doubles = field(default_factory=lambda: np.empty(0))
    corpora: Sequence[GazeTable] = ()
    """What it was made of, each `as_running_text`; and corpora in other languages."""


def usable_features(data: GazeTable) -> list[int]:
    return SHARED_FEATURES if isinstance(data, Pooled) else list(range(len(FEATURES)))


def word_weights(data: GazeTable) -> Doubles:
    return data.weights if isinstance(data, Pooled) else np.ones(len(data.words))


def corpora_of(data: GazeTable) -> Sequence[GazeTable]:
    return data.corpora if isinstance(data, Pooled) else [data]


def language_of(data: GazeTable, default: str) -> str:
    return data.corpus.language if data.corpus else default


def in_other_languages(data: GazeTable, language: str) -> list[GazeTable]:
    return [one for one in corpora_of(data) if language_of(one, language) != language]


def features_of(words: Words, language: str) -> Floats:
    return cheap_features(spell(words.text, shipped_lexicon(language)), words.offsets)


def in_natural_units(data: GazeTable) -> GazeTable:
    """Milliseconds, fixations and proportions, for the measures whose unit is known."""
    factors = {name: natural_factor(name, unit) for name, unit in data.units.items()}
    units = {
        name: NATURAL_UNITS.get(name, unit) if factors[name] else unit
        for name, unit in data.units.items()
    }
    return replace(data, values=data.values * [f or 1 for f in factors.values()], units=units)


def pool(every: Sequence[GazeTable], language: str) -> Pooled:
    """Each measure takes its scale from the first corpus that has it in known units.

    Every corpus weighs the same, since a large one would otherwise drown the others. Only those
    in `language` give the table its words and measures.
    """
    every = [as_running_text(corpus, language) for corpus in every]
    corpora = [corpus for corpus in every if corpus.words.language == language]
    features = [features_of(corpus.words, language) for corpus in corpora]
    columns = [dict(zip(c.measures, c.values.T, strict=True)) for c in corpora]
    measures = list(dict.fromkeys(name for corpus in corpora for name in corpus.measures))
    measures.sort(key=[*CMCL_MEASURES, *measures].index)
    units, values = {}, [np.full((len(c.words), len(measures)), np.nan) for c in corpora]
    for place, measure in enumerate(measures):
        having = [at for at, corpus in enumerate(corpora) if measure in corpus.units]
        known = (at for at in having if natural_factor(measure, corpora[at].units[measure]))
        reference = next(known, having[0])
        units[measure] = corpora[reference].units[measure]
        usual = _difficulty_model(features[reference], columns[reference][measure])
        for at in having:
            own = columns[at][measure]
            if len(having) > 1 and not _follows_difficulty(features[at], own):
                raise CogsigError(
                    f"{measure} in {corpora[at].name} hardly follows word length and frequency, so "
                    "its scale cannot be matched. Join the tables, on one scale, into one."
                )
            matched = own if at == reference else _matched(own, features[at], usual)
            if matched is None:
                raise CogsigError(
                    f"{measure} in {corpora[at].name} does not rise and fall with {measure} in "
                    f"{corpora[reference].name}, so they cannot be one measure. Rename one."
                )
            values[at][:, place] = matched.clip(*_possible(measure, units[measure]))
    if len(corpora) < len(every):
        _check_natural(units)
    weights = np.concatenate([np.full(len(c.words), 1 / len(c.words)) for c in corpora])
    return Pooled(
        " + ".join(corpus.name for corpus in corpora),
        Words.join([corpus.words for corpus in corpora]),
        np.concatenate(values),
        units,
        items=_items_apart(corpora),
        weights=weights / weights.mean(),
        corpora=every,
    )


def _items_apart(corpora: Sequence[GazeTable]) -> Ints:
    """Each sentence's item, numbered so that no two corpora share one."""
    items = [np.arange(c.words.sentence_count) if c.items is None else c.items for c in corpora]
    return np.concatenate([own * len(corpora) + at for at, own in enumerate(items)])


def _check_natural(units: dict[str, str]) -> None:
    """Scales are carried into other languages in milliseconds, fixations and proportions only."""
    for measure, unit in units.items():
        if unit != NATURAL_UNITS.get(measure):
            raise CogsigError(
                f"{measure} has no unit to carry into other languages. Give your tables' --units, "
                "and only gaze --measures."
            )


def _possible(measure: str, unit: str) -> tuple[float, float]:
    if unit != NATURAL_UNITS.get(measure):
        return -np.inf, np.inf
    return 0.0, 1.0 if unit == PROPORTION else np.inf


def as_running_text(corpus: GazeTable, default_language: str) -> GazeTable:
    """In natural units, with its language, and less the effects of one sentence a screen."""
    language = language_of(corpus, default_language)
    corpus = in_natural_units(corpus)
    values = corpus.values.copy()
    if corpus.corpus and corpus.corpus.one_sentence_a_screen:
        features = features_of(corpus.words, language)
        # The eyes start on the first word, and wait on the last: neither is read as in a text.
        first, last, letters = features[:, _EDGES].T
        values[(first + last) * letters > 0] = np.nan
        values -= np.column_stack([_layout_effect(features, column) for column in values.T])
    return replace(corpus, words=corpus.words.in_language(language), values=values)


def _layout_effect(features: Floats, values: Doubles) -> Doubles:
    """What place and line breaks add to each word, once the words themselves are allowed for."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    known = ~np.isnan(values)
    parts = np.zeros((2, len(values)))
    for turn in (0, 1, 0, 1):  # Each part in turn explains what the other leaves.
        columns = features[:, _LAYOUT if turn else _WORDING]
        trees = HistGradientBoostingRegressor(max_iter=60, max_depth=4, early_stopping=False)
        trees.fit(columns[known], (values - parts[1 - turn])[known])
        parts[turn] = trees.predict(columns)
    return np.asarray(parts[1] - parts[1, known].mean())


def _design(features: Floats) -> Doubles:
    return np.column_stack([np.ones(len(features)), features[:, _DIFFICULTY]])


def _difficulty_model(features: Floats, values: Doubles) -> Doubles:
    """The coefficients of a regression of `values` on word length and frequency."""
    known = ~np.isnan(values)
    return np.asarray(np.linalg.lstsq(_design(features[known]), values[known])[0])


def _follows_difficulty(features: Floats, values: Doubles) -> bool:
    """Scales are matched by dividing by a slope, which must be more than noise."""
    known = ~np.isnan(values)
    fit = pearson(values[known], _design(features[known]) @ _difficulty_model(features, values))
    return bool(fit * np.sqrt(known.sum()) > _STANDARD_ERRORS)


def _matched(values: Doubles, features: Floats, usual: Doubles) -> Doubles | None:
    """`values` on the scale at which the reference's readers would have read these very words.

    Matching means alone would mistake a harder text for slower readers.
    """
    known = ~np.isnan(values)
    slope, intercept = np.polyfit(_design(features[known]) @ usual, values[known], 1)
    return (values - intercept) / slope if slope > 0 else None
