"""`ensemble`: the most accurate recipe. Its bundle holds a language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cogsig_infer.features.neighbourhood import NEIGHBOURHOOD
from cogsig_infer.features.transformer import LANGUAGE_MODEL
from cogsig_infer.prediction.graphs import GRAPH
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.lexicons import CREDIT, shipped_lexicon
from cogsig_train.data.loading import borrowed_corpora
from cogsig_train.learners.ensemble import Knowledge, fit_blend
from cogsig_train.settings import BundleParts, RecipeSettings


@dataclass(frozen=True)
class Options:
    language_model: str | Path | None = None
    """A causal Hugging Face model's name or folder, or `none`; by default GPT-2."""
    borrow: Sequence[str | Path] = ()
    """Other corpora whose models' predictions become features, or `none`."""


def fit(data: GazeTable, settings: RecipeSettings, options: Options) -> BundleParts:
    borrowed = borrowed_corpora(data, options.borrow, settings)
    knowledge = Knowledge.gather(data, borrowed, options.language_model, settings)
    files = {GRAPH: fit_blend(data, knowledge, settings).graph}
    files |= shipped_lexicon(settings.language).files() | knowledge.vectors.vocabulary.files()
    features = [NEIGHBOURHOOD]
    if knowledge.language_model:
        files |= knowledge.language_model.files()
        features.append(LANGUAGE_MODEL)
    credits, seen = [CREDIT, *knowledge.credits()], [corpus.words for corpus in borrowed]
    return BundleParts(files, features, credits=credits, borrowed=seen)
