"""`fast`: trees on cheap features, distilled into a small network, the student.

`distilled` teaches the same student from other teachers, and so shares `student_bundle`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cogsig_infer.features.spelling import spell
from cogsig_infer.prediction.student import STUDENT
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.lexicons import CREDIT, shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats
from cogsig_train.data.merging import (
    Pooled,
    features_of,
    in_other_languages,
    usable_features,
    word_weights,
)
from cogsig_train.data.unlabelled import read_text, spliced, text_credits
from cogsig_train.learners.other_languages import shared_student
from cogsig_train.learners.student import TeacherLabels, student_graphs, teach
from cogsig_train.learners.trees import Forest, fit_trees, predict_trees
from cogsig_train.learners.vectors import WordVectors, standardised, word_vectors
from cogsig_train.settings import BundleParts, Credit, RecipeSettings

MULTILINGUAL = True
_MOST_TEXT = 500_000
"""The most words of `--text` that are read."""

Teacher = Callable[[Words], Floats]
Lesson = tuple[Teacher, Words, float]
"""Who labels which words, and their share of what the student sees."""

_MOST_SPLICED = 300_000
"""The most words of spliced sentences that a teacher labels."""
_SPLICED_PER_WORD = 40
"""A small table gets fewer: this many for each of its own words."""


@dataclass(frozen=True)
class Options:
    text: Sequence[str | Path] = ()
    """More text, without gaze, for the teachers to label."""


def fit(data: GazeTable, settings: RecipeSettings, options: Options) -> BundleParts:
    more = read_text(options.text, _MOST_TEXT, settings.reading)
    teacher = cheap_trees(data, settings)
    lessons = [(teacher, spliced_text(data, more, settings), 0.95), (teacher, data.words, 0.05)]
    if more:
        lessons.append((teacher, Words.join(more), 0.3))
    vectors = word_vectors(Words.join([data.words, *more]), None, settings.language)
    return student_bundle(lessons, vectors, data, settings, text_credits(options.text))


def cheap_trees(data: GazeTable, settings: RecipeSettings) -> Teacher:
    def features(words: Words) -> Floats:
        return features_of(words, settings.language)[:, usable_features(data)]

    trees = fit_trees(features(data.words), data.values, word_weights(data), settings, Forest())
    return lambda words: predict_trees(trees, features(words), settings)


def spliced_text(
    data: GazeTable, more: Sequence[Words], settings: RecipeSettings, share: float = 1.0
) -> Words:
    """Enough new sentences that a student meets the training words in every position."""
    random = np.random.default_rng(settings.seed)
    size = round(share * min(_SPLICED_PER_WORD * len(data.words), _MOST_SPLICED))
    if not more:
        return spliced(data.words, size, random)
    return Words.join(
        [spliced(words, size // 2, random) for words in (data.words, Words.join(more))]
    )


def student_bundle(
    lessons: Sequence[Lesson],
    vectors: WordVectors,
    data: GazeTable,
    settings: RecipeSettings,
    credits: Sequence[Credit],
) -> BundleParts:
    """With corpora in other languages, a second student predicts every language but the first."""
    lexicon, labelled = shipped_lexicon(settings.language), []
    for teacher, words, share in lessons:
        spelt = spell(words.text, lexicon)
        ranks = vectors.vocabulary.ranks(spelt.keys)[spelt.of_word]
        labelled.append(TeacherLabels(words, spelt, ranks, teacher(words), share))
    student = teach(labelled, standardised(vectors.table), not isinstance(data, Pooled), settings)
    files = student_graphs(student, vectors.table, labelled[0], data) | vectors.vocabulary.files()
    parts = BundleParts(files, [STUDENT], credits=[CREDIT, *credits])
    if not (isinstance(data, Pooled) and in_other_languages(data, settings.language)):
        return replace(parts, files=files | lexicon.files())
    shared = shared_student(data.corpora, data.units, settings)
    return replace(parts, files=files | shared.files, settings=shared.settings)
