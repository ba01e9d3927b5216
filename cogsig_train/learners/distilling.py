"""From teachers to a bundle that scores millions of words a second."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cogsig_infer.features.spelling import spell
from cogsig_infer.prediction.student import STUDENT
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.lexicons import CREDIT, shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats
from cogsig_train.data.merging import Pooled, in_other_languages
from cogsig_train.data.unlabelled import spliced
from cogsig_train.learners.other_languages import shared_student
from cogsig_train.learners.student import TeacherLabels, student_graphs, teach
from cogsig_train.learners.vectors import WordVectors, standardised
from cogsig_train.settings import BundleParts, RecipeSettings

Teacher = Callable[[Words], Floats]
Lesson = tuple[Teacher, Words, float]
"""Who labels which words, and their share of what the student sees."""

_MOST_SPLICED = 300_000
_SPLICED_PER_WORD = 40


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
    credits: Sequence[dict[str, Any]],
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
