"""The base model, which training starts from: what it has learnt, and what it predicts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cogsig_infer.bundle import open_bundle
from cogsig_infer.evaluation.systems import Wordings
from cogsig_infer.inputs.roles import find_measure
from cogsig_infer.metrics import pearson
from cogsig_infer.prediction.predictor import Predictor
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.lexicons import CREDIT
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Flags
from cogsig_train.data.splits import sentence_groups
from cogsig_train.settings import Credit, RecipeSettings

BASE_SHARES = "base_shares"
"""Among a manifest's settings: for each measure, how much of its teacher built on the base."""
_MOST_KNOWN = 0.2
"""The share of a corpus's sentences that the base may have learnt from. Those cannot be scored, so
with more, the scores would no longer describe the corpus."""


def known_to(base: str | Path | None, data: GazeTable) -> Flags:
    """Which sentences `base` learnt from, in this condition or in another."""
    known = None if base is None else Wordings.of(data).trained_on(open_bundle(base))
    groups = sentence_groups(data)
    return np.isin(groups, [] if known is None else groups[known])


def would_flatter(base: str, corpora: Sequence[GazeTable], held: Sequence[Flags]) -> str | None:
    """A corpus that `base` knows too well, if any. `held` flags each one's held-out sentences."""
    for corpus, scored in zip(corpora, held, strict=True):
        known = known_to(base, corpus)
        if known.mean() > _MOST_KNOWN or known[scored].all():
            return corpus.name
    return None


def base_credits(settings: RecipeSettings) -> list[Credit]:
    """The base's sources. Every student credits the word frequencies already."""
    assert settings.base is not None
    return [one for one in open_bundle(settings.base).manifest.corpora if one != CREDIT]


def base_predictions(words: Words, settings: RecipeSettings) -> dict[str, Doubles]:
    """Each of the base's measures, in its own units."""
    assert settings.base is not None
    base = Predictor(settings.base, measures="all", device="cpu", threads=settings.threads)
    values = base.score(words.in_language(settings.language))
    return dict(zip(base.measures, values.T.astype(float), strict=True))


def counterpart(measure: str, recorded: Doubles, predicted: dict[str, Doubles]) -> str:
    """The base's name for `measure` or, if it has none, the measure that follows it best."""
    known = ~np.isnan(recorded)
    fits = {name: pearson(recorded[known], own[known]) for name, own in predicted.items()}
    return find_measure(list(fits), measure) or max(fits, key=lambda m: np.nan_to_num(fits[m] ** 2))
