"""What a network is set against: plain classifiers, and other ways of selecting signals.

The selectors are one of each usual kind: a filter (mutual information), a wrapper (recursive
elimination) and an embedded method (a random forest).
"""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, mutual_info_classif
from sklearn.linear_model import LogisticRegression

from cogsig_infer.bridge.model import Scaling
from cogsig_infer.features.spelling import spell
from cogsig_infer.text.languages import UNLISTED
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Flags, Floats
from cogsig_kernels.spelling import SPELLING
from cogsig_train.bridging.folds import FOLDS, Split, class_names
from cogsig_train.bridging.results import CLASSIFIERS, SELECTORS
from cogsig_train.bridging.statistics import score
from cogsig_train.bridging.trainer import Trainer, Trial

MAX_SELECTED = 20
"""The top k are tried for every k up to this."""


def text_features(words: Words, language: str) -> Floats:
    """Each word's letters and Zipf frequency; NaN for punctuation. In a language without a
    lexicon, the frequency is that within the table itself."""
    spellings = spell(words.text, shipped_lexicon(language))
    features = spellings.values[:, [SPELLING.index("letters"), SPELLING.index("zipf")]]
    features = features[spellings.of_word]
    keys = spellings.keys[spellings.of_word]
    if language == UNLISTED:
        _, of_word, counts = np.unique(keys, return_inverse=True, return_counts=True)
        features[:, 1] = np.log10(counts)[of_word]
    features[keys == 0] = np.nan
    return features


def unit_features(split: Split, signals: Floats) -> Floats:
    """For each unit, its word's signals or its sentence's means, scaled by the training units."""
    features = split.examples.unit_means(signals).astype(np.float32)
    return Scaling.of(features[_units(split, split.train)]).apply(features)


def logistic_regression() -> LogisticRegression:
    return LogisticRegression(max_iter=2000, tol=1e-3)


def logistic_score(split: Split, features: Floats) -> Doubles:
    """Logistic regression on `unit_features`, and on sentence length, which networks see too."""
    examples = split.examples
    sizes = np.log(examples.lengths, dtype=np.float32)[examples.example_of_unit, None]
    train, test = _units(split, split.train), _units(split, split.test)
    features = np.hstack([features, Scaling.of(sizes[train]).apply(sizes)])
    labels = split.labels(split.train)
    if len(np.unique(labels)) < 2:
        return majority_score(split)
    model = logistic_regression().fit(features[train], labels)
    chances = np.zeros((test.sum(), len(class_names(examples))))
    chances[:, model.classes_] = model.predict_proba(features[test])
    return score(split.labels(split.test), chances.argmax(1), chances)


def majority_score(split: Split) -> Doubles:
    """The scores of always guessing the commonest class in training."""
    labels, classes = split.labels(split.test), len(class_names(split.examples))
    commonest = np.bincount(split.labels(split.train)).argmax()
    return score(labels, np.full_like(labels, commonest), np.zeros((len(labels), classes)))


def _units(split: Split, chosen: Flags) -> Flags:
    return chosen[split.examples.example_of_unit]


def selector_trial_count(signals: int) -> int:
    return len(SELECTORS) * FOLDS * min(signals, MAX_SELECTED)


def compare_selectors(
    splits: Sequence[Split], signals: Floats, attention: Doubles, trainer: Trainer
) -> tuple[dict[str, Doubles], dict[str, Doubles]]:
    """`Result.importance` and `Result.selection`. Every selector sees training folds only."""
    features = [unit_features(split, signals) for split in splits]
    classical = [_importances(*pair) for pair in zip(splits, features, strict=True)]
    importance = np.concatenate([attention[None], np.array(classical).swapaxes(0, 1)])
    ranks = np.argsort(np.argsort(-importance, 2, kind="stable"), 2)
    shape = (len(SELECTORS), len(splits), min(signals.shape[1], MAX_SELECTED))
    choices = [(fold, tuple(ranks[by, fold] <= top)) for by, fold, top in np.ndindex(shape)]

    distinct = list(dict.fromkeys(choices))  # Selectors often agree.
    trials = [Trial(splits[fold], signals, selected=np.array(kept)) for fold, kept in distinct]
    fitted = trainer.fit(trials)
    trainer.skip(trials[:1] * (len(choices) - len(distinct)))
    scores = {
        (fold, kept): [logistic_score(splits[fold], features[fold][:, list(kept)]), one.score(out)]
        for (fold, kept), one, out in zip(distinct, fitted, trainer.run(fitted), strict=True)
    }
    table = np.array([scores[choice] for choice in choices]).reshape(*shape, len(CLASSIFIERS), -1)
    selection = {
        f"{selector}/{classifier}": table[by, :, :, into]
        for by, selector in enumerate(SELECTORS)
        for into, classifier in enumerate(CLASSIFIERS)
    }
    return dict(zip(SELECTORS, importance, strict=True)), selection


def _importances(split: Split, features: Floats) -> list[Doubles]:
    """By each selector after attention; higher is better, so RFE's ranks are negated."""
    features = features[split.train[split.examples.example_of_unit]]
    labels = split.labels(split.train)
    if len(np.unique(labels)) < 2:
        return [np.zeros(features.shape[1])] * (len(SELECTORS) - 1)
    seed = int(np.random.default_rng(split.seed).integers(2**31))
    return [
        mutual_info_classif(features, labels, random_state=seed),
        -RFE(logistic_regression(), n_features_to_select=1).fit(features, labels).ranking_,
        RandomForestClassifier(random_state=seed).fit(features, labels).feature_importances_,
    ]
