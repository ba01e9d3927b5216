"""`fast`: trees on cheap features, distilled into a small network, the student.

Where cross-validation shows that it helps, the trees are mixed with the adapted base model, and the
student starts from that model's weights.
`distilled` teaches the same student from other teachers, and so shares `student_bundle`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from cogsig_infer.features.spelling import spell
from cogsig_infer.prediction.student import STUDENT
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.lexicons import CREDIT, shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.jit import Flags, Floats
from cogsig_train.data.merging import (
    Pooled,
    features_of,
    in_other_languages,
    usable_features,
    word_weights,
)
from cogsig_train.data.unlabelled import read_text, reworded, spliced, text_credits
from cogsig_train.learners.adapting import Adapted, Teacher, adapt
from cogsig_train.learners.base_model import BASE_SHARES, base_credits
from cogsig_train.learners.other_languages import shared_student
from cogsig_train.learners.student import TeacherLabels, student_graphs, teach
from cogsig_train.learners.trees import Forest, fit_trees, predict_trees
from cogsig_train.learners.vectors import WordVectors, standardised, word_vectors
from cogsig_train.learners.warm_start import WarmStart
from cogsig_train.settings import BundleParts, Credit, RecipeSettings

MULTILINGUAL = True
_MOST_TEXT = 500_000
"""The most words of `--text` that are read."""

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
    credits = text_credits(options.text)
    if settings.base and (adapted := adapt(data, settings, partial(cheap_trees, data, settings))):
        return _built_on_base(adapted, data, more, settings, credits)
    teacher = cheap_trees(data, settings)
    lessons = _lessons(teacher, [spliced_text(data, more, settings)], data, more)
    vectors = word_vectors(Words.join([data.words, *more]), None, settings.language)
    return student_bundle(lessons, vectors, data, settings, credits)


def _built_on_base(
    teacher: Adapted,
    data: GazeTable,
    more: Sequence[Words],
    settings: RecipeSettings,
    credits: Sequence[Credit],
) -> BundleParts:
    # This teacher knows words that the training sentences lack, so the student should meet them.
    own = spliced_text(data, more, settings, share=0.5)
    other = reworded(data.words, len(own), settings.language, np.random.default_rng(settings.seed))
    lessons = _lessons(teacher, [own, other], data, more)
    commonest = word_vectors(Words.join([data.words, *more, other]), None, settings.language)
    start = WarmStart.of(settings, commonest.vocabulary)
    credits = [*base_credits(settings), *credits]
    parts = student_bundle(lessons, start.vectors, data, settings, credits, start)
    shares = dict(zip(data.measures, teacher.shares.round(3).tolist(), strict=True))
    return replace(parts, settings=parts.settings | {BASE_SHARES: shares}, base=settings.base)


def _lessons(
    teacher: Teacher, made_up: Sequence[Words], data: GazeTable, more: Sequence[Words]
) -> list[Lesson]:
    lessons = [(teacher, words, 0.95 / len(made_up)) for words in made_up]
    lessons.append((teacher, data.words, 0.05))
    return [*lessons, (teacher, Words.join(more), 0.3)] if more else lessons


def cheap_trees(data: GazeTable, settings: RecipeSettings, rows: Flags | None = None) -> Teacher:
    """Fitted to the words that `rows` flags; by default to all."""

    def features(words: Words) -> Floats:
        return features_of(words, settings.language)[:, usable_features(data)]

    own = slice(None) if rows is None else rows
    table = features(data.words)[own], data.values[own], word_weights(data)[own]
    trees = fit_trees(*table, settings, Forest())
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
    start: WarmStart | None = None,
) -> BundleParts:
    """With corpora in other languages, a second student predicts every language but the first."""
    lexicon, labelled = shipped_lexicon(settings.language), []
    for teacher, words, share in lessons:
        spelt = spell(words.text, lexicon)
        ranks = vectors.vocabulary.ranks(spelt.keys)[spelt.of_word]
        labelled.append(TeacherLabels(words, spelt, ranks, teacher(words), share))
    screen = not isinstance(data, Pooled)
    student = teach(labelled, standardised(vectors.table), screen, settings, start)
    files = student_graphs(student, vectors.table, labelled[0], data) | vectors.vocabulary.files()
    parts = BundleParts(files, [STUDENT], credits=[CREDIT, *credits])
    if not (isinstance(data, Pooled) and in_other_languages(data, settings.language)):
        return replace(parts, files=files | lexicon.files())
    shared = shared_student(data.corpora, data.units, settings)
    return replace(parts, files=files | shared.files, settings=shared.settings)
