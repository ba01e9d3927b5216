"""Other corpora, whose models' predictions become features."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.sources import open_source
from cogsig_infer.recordings.gaze_table import GazeTable, read_recorded
from cogsig_train.settings import NONE, RecipeSettings

_MOST_SHARED = 0.05
"""A few short sentences, such as "Yes.", are in any two corpora."""


def borrowed_corpora(
    data: GazeTable, names: Sequence[str | Path], settings: RecipeSettings
) -> list[GazeTable]:
    """The corpora that `--borrow` names, or else those that a known corpus declares as related."""
    names = names or (data.corpus.related if data.corpus else ())
    opened = (open_source(name, settings.reading, shared=True) for name in names if name != NONE)
    corpora = [read_recorded(one, settings.reading) for one in opened]
    for corpus in corpora:
        theirs, ours = corpus.words.sentence_hashes(), data.words.sentence_hashes()
        if max(np.isin(theirs, ours).mean(), np.isin(ours, theirs).mean()) > _MOST_SHARED:
            raise CogsigError(
                f"{corpus.name} shares sentences with {data.name}, so borrowing from it would "
                "inflate the held-out scores. Borrow from corpora of other texts."
            )
    return corpora
