"""`distilled`: the ensemble, taught to a network as small and fast as that of `fast`."""

from dataclasses import dataclass, replace

from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.words import Words
from cogsig_train.data.unlabelled import read_text, text_credits
from cogsig_train.recipes import ensemble, fast
from cogsig_train.recipes.ensemble import Knowledge, fit_blend
from cogsig_train.recipes.fast import spliced_text, student_bundle
from cogsig_train.settings import BundleParts, RecipeSettings

MULTILINGUAL = True
_MOST_TEXT = 50_000
"""The most words of `--text` that are read. A language model manages only some hundreds a
second."""
_OWN_SHARE, _TEXT_SHARE = 0.15, 0.6
"""Shares of what the student sees: for the training sentences, and at most for `--text`. Spliced
sentences make up the rest."""


@dataclass(frozen=True)
class Options(fast.Options, ensemble.Options):
    """Those of both recipes."""


def fit(data: GazeTable, settings: RecipeSettings, options: Options) -> BundleParts:
    more = read_text(options.text, _MOST_TEXT, settings.reading)
    knowledge = Knowledge.gather(data, settings, options)
    # Spliced sentences would astonish a language model, so a blend without one labels them.
    plain = fit_blend(data, replace(knowledge, language_model=None), settings)
    full = fit_blend(data, knowledge, settings) if knowledge.language_model else plain
    real = _TEXT_SHARE * min(sum(map(len, more)) / _MOST_TEXT, 1)
    spliced = 1 - _OWN_SHARE - real
    lessons = [
        (plain, spliced_text(data, more, settings, spliced), spliced),
        (full, data.words, _OWN_SHARE),
        *([(full, Words.join(more), real)] if more else []),
    ]
    credits = [*knowledge.credits(), *text_credits(options.text)]
    parts = student_bundle(lessons, knowledge.vectors, data, settings, credits)
    return replace(parts, borrowed=knowledge.borrowed)
