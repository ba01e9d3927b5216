"""The student that all languages share. A network and trees over all corpora teach it."""

from collections.abc import Sequence
from dataclasses import replace

import lightgbm
import numpy as np

from cogsig_infer.features.neighbourhood import cheap_features
from cogsig_infer.features.spelling import spell
from cogsig_infer.measures import MEASURES
from cogsig_infer.metrics import pearson
from cogsig_infer.prediction.student import SHARED, STUDENT
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.languages import LANGUAGES
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Floats
from cogsig_train.data.merging import features_of
from cogsig_train.data.unlabelled import spliced
from cogsig_train.learners.one_cycle import mean_and_spread
from cogsig_train.learners.shared_network import (
    COLUMNS,
    SharedNetwork,
    corpus_weight,
    fit_shared_network,
    standard_values,
)
from cogsig_train.learners.student import TeacherLabels, student_graphs, teach
from cogsig_train.learners.trees import Forest, fit_trees, predict_trees
from cogsig_train.learners.vectors import as_bytes, standardised
from cogsig_train.settings import BundleParts, RecipeSettings

_TREE_SHARE = 0.35
"""The teacher's labels are a weighted mean, with this weight on trees and the rest on a network."""
_FOREST = Forest(350, 0.1, leaves=12, feature_fraction=0.6, random_splits=True)
_MOST_TREE_WORDS = 6000
"""The trees learn from at most this many words of a corpus. Each corpus has a fixed total weight,
so more words would add time and little else."""
_CORPORA_OF_KIN = 3
"""When a rarely recorded measure is averaged with its closest relative, the relative counts as this
many corpora of the measure itself."""
_MOST_SPLICED = 12_000
_SPLICED_PER_WORD = 12
_UNRECORDED_SHARE = 0.45
"""This share of each corpus's sentences is labelled as if it were in some language without a
corpus, so that the student learns those languages' rows too."""

_FEWEST_FOR_A_TREND = 5
"""With fewer recorded languages, a language without a corpus gets their mean, and not a trend."""


def shared_student(
    corpora: Sequence[GazeTable], units: dict[str, str], settings: RecipeSettings
) -> BundleParts:
    """From corpora `as_running_text`. Its table of vectors has a row for each language."""
    languages, random = list(LANGUAGES), np.random.default_rng(settings.seed)
    network = fit_shared_network(corpora, settings)
    trees = _fit_trees(corpora, network, settings)
    columns = [network.measures.index(measure) for measure in units]
    traits = np.array([network.standard_traits(code) for code in languages])
    described = np.array([network.described(code) for code in languages])
    means, spreads = language_scales(corpora, units, languages).transpose(1, 0, 2)
    unrecorded = [row for row, code in enumerate(languages) if code not in network.languages]

    def lesson(language: str) -> TeacherLabels:
        text = Words.join([one.words for one in corpora if one.words.language == language])
        words = spliced(text, min(_SPLICED_PER_WORD * len(text), _MOST_SPLICED), random)
        rows = random.choice(unrecorded, words.sentence_count).astype(np.int32)
        rows[random.random(len(rows)) > _UNRECORDED_SHARE] = languages.index(language)
        rows, spelt = rows[words.sentence_of_word], spell(words.text, shipped_lexicon(language))
        features = cheap_features(spelt, words.offsets)
        by_trees = predict_trees(trees, np.hstack([features[:, COLUMNS], traits[rows]]), settings)
        standard = (1 - _TREE_SHARE) * network.predict(features, described[rows])
        standard += _TREE_SHARE * by_trees
        labels = (_steadied(standard, network)[:, columns] * spreads[rows] + means[rows]).astype(
            np.float32
        )
        return TeacherLabels(words, spelt, rows, labels)

    lessons = [lesson(language) for language in dict.fromkeys(network.languages)]
    table = as_bytes(np.hstack([described, means, spreads]))
    student = teach(lessons, standardised(table), False, settings)
    graphs = student_graphs(student, table, lessons[0], _recorded_range(corpora, units))
    files = {SHARED + name: graph for name, graph in graphs.items()}
    return BundleParts(files, [STUDENT], {"languages": languages})


def _steadied(standard: Floats, network: SharedNetwork) -> Floats:
    """Pull each measure that few corpora have towards the well-recorded one that it is most like.

    On its own, such a measure would follow the quirks of its few corpora.
    """
    well = np.flatnonzero(list(map(network.is_well_recorded, network.measures)))
    steadied = standard.copy()
    for at, measure in enumerate(network.measures):
        if len(well) and at not in well:
            kin = max(well, key=lambda other: pearson(standard[:, at], standard[:, other]))
            lean = _CORPORA_OF_KIN / (_CORPORA_OF_KIN + network.recorded_in[measure])
            steadied[:, at] += lean * (standard[:, kin] - standard[:, at])
    return steadied


def _fit_trees(
    corpora: Sequence[GazeTable], network: SharedNetwork, settings: RecipeSettings
) -> list[lightgbm.Booster]:
    """On what `network` learnt from. They do a little worse alone, but err in other places."""
    features, values, weights = [], [], []
    for corpus, language in zip(corpora, network.languages, strict=True):
        rows = slice(None, None, len(corpus.words) // _MOST_TREE_WORDS + 1)
        own = features_of(corpus.words, language)[rows, COLUMNS]
        features.append(np.hstack([own, np.tile(network.standard_traits(language), (len(own), 1))]))
        values.append(standard_values(corpus, network.measures)[rows])
        weights.append(np.full(len(own), corpus_weight(corpus) / len(own)))
    weight = np.concatenate(weights)
    squared = replace(settings, loss="squared")
    return fit_trees(
        np.vstack(features), np.vstack(values), weight / weight.mean(), squared, _FOREST
    )


def _recorded_range(corpora: Sequence[GazeTable], units: dict[str, str]) -> GazeTable:
    """Each measure's least and greatest value in any corpus, as a table."""

    def extremes(measure: str) -> Doubles:
        having = (one for one in corpora if one.units.get(measure) == units[measure])
        values = np.concatenate([one.values[:, one.measures.index(measure)] for one in having])
        # Taking out a screen's effects can leave a share above 1.
        return np.array([np.nanmin(values), np.nanmax(values)]).clip(*MEASURES[measure].range)

    values = np.array(list(map(extremes, units))).T
    return GazeTable("range", Words.from_sentences([["least", "greatest"]]), values, units)


def language_scales(
    corpora: Sequence[GazeTable], units: dict[str, str], languages: Sequence[str]
) -> Doubles:
    """Languages × (mean, spread) × measures. `units` must be natural ones.

    A language takes each measure from its first corpus that has it. One that no corpus of its has
    is carried over by its usual ratio to one that it has. A language without a corpus follows the
    others' trend: the rarer a language's words, the longer they are read.
    """
    by_corpus = np.array([_log_scales(corpus, units) for corpus in corpora])
    recorded: dict[str, Doubles] = {}
    for corpus, scales in zip(corpora, by_corpus, strict=True):
        earlier = recorded.get(language := str(corpus.words.language), scales)
        recorded[language] = np.where(np.isnan(earlier), scales, earlier)
    recorded = {code: _filled(s, by_corpus) for code, s in recorded.items() if np.isfinite(s).any()}

    zipfs = np.array([shipped_lexicon(code).mean_zipf for code in recorded])
    known = np.array(list(recorded.values()))
    degree = int(len(np.unique(zipfs)) >= _FEWEST_FOR_A_TREND)
    trend = np.polyfit(zipfs, known.reshape(len(known), -1), degree)

    def by_trend(language: str) -> Doubles:
        zipf = np.clip(shipped_lexicon(language).mean_zipf, zipfs.min(), zipfs.max())
        return np.polyval(trend, zipf).reshape(known.shape[1:])

    return np.exp([recorded[code] if code in recorded else by_trend(code) for code in languages])


def _log_scales(corpus: GazeTable, units: dict[str, str]) -> Doubles:
    scales = np.full((2, len(units)), np.nan)
    for at, (measure, unit) in enumerate(units.items()):
        if corpus.units.get(measure) == unit:
            scales[:, at] = mean_and_spread(corpus.values[:, corpus.measures.index(measure)])
    return np.asarray(np.log(scales.clip(min=1e-6)))


def _filled(scales: Doubles, by_corpus: Doubles) -> Doubles:
    """Carry each missing measure over from the one whose ratio to it varies least by corpus."""
    filled, has = scales.copy(), ~np.isnan(scales[0])
    for missing in np.flatnonzero(~has):
        having = by_corpus[~np.isnan(by_corpus[:, 0, missing])]
        ratios = {}
        for anchor in np.flatnonzero(has):
            if len(both := having[~np.isnan(having[:, 0, anchor])]):
                ratios[anchor] = both[:, :, missing] - both[:, :, anchor]
        if ratios:
            # One corpus says nothing of how steady a ratio is.
            best = min(ratios, key=lambda at: (len(ratios[at]) < 2, ratios[at][:, 0].std()))
            filled[:, missing] = scales[:, best] + ratios[best].mean(0)
        else:
            filled[:, missing] = having[:, :, missing].mean(0)
    return filled
