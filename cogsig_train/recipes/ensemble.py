"""`ensemble`: trees and a committee of networks, blended, on rich features.

It is the most accurate recipe, and the slowest to predict, since its bundle holds a language model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from cogsig_infer.devices import open_session
from cogsig_infer.errors import CogsigError
from cogsig_infer.features.exports import DEFAULT_LANGUAGE_MODEL
from cogsig_infer.features.groups import Inputs
from cogsig_infer.features.neighbourhood import NEIGHBOURHOOD, neighbourhood_inputs
from cogsig_infer.features.surprisal import STATES
from cogsig_infer.features.transformer import LANGUAGE_MODEL
from cogsig_infer.prediction.graphs import GRAPH
from cogsig_infer.prediction.head import run_head
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.lexicons import CREDIT, shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats
from cogsig_train.data.loading import borrowed_corpora
from cogsig_train.data.merging import (
    Pooled,
    as_running_text,
    in_other_languages,
    usable_features,
    word_weights,
)
from cogsig_train.export.graph import Graph, bounded
from cogsig_train.export.trees import add_trees, check_trees
from cogsig_train.learners.ensemble_features import Projection, RichFeatures
from cogsig_train.learners.network_ensemble import fit_network_ensemble
from cogsig_train.learners.shared_network import SharedNetwork, fit_shared_network
from cogsig_train.learners.trees import Forest, fit_trees
from cogsig_train.learners.vectors import WordVectors, word_vectors
from cogsig_train.pretrained.cache import Exported, exported
from cogsig_train.settings import NONE, BundleParts, Credit, RecipeSettings

TREE_SHARE = 0.45
"""The trees' weight in the blend. The committee of networks has the rest."""
NETWORK_SHARE = 0.35
"""In a model of several corpora, the weight of the network over other corpora, beside the blend.
The blend alone fits its own corpora's set-ups too closely to carry over to a new one."""
_FOREST = Forest(700, 0.08, leaves=12, feature_fraction=0.6, random_splits=True, huber=0.4)


@dataclass(frozen=True)
class Options:
    language_model: str | Path | None = None
    """A causal Hugging Face model's name or folder, or `none`; by default GPT-2."""
    borrow: Sequence[str | Path] = ()
    """Other corpora whose models' predictions become features, or `none`."""


def fit(data: GazeTable, settings: RecipeSettings, options: Options) -> BundleParts:
    knowledge = Knowledge.gather(data, settings, options)
    files = {GRAPH: fit_blend(data, knowledge, settings).graph}
    files |= shipped_lexicon(settings.language).files() | knowledge.vectors.vocabulary.files()
    features = [NEIGHBOURHOOD]
    if knowledge.language_model:
        files |= knowledge.language_model.files()
        features.append(LANGUAGE_MODEL)
    credits = [CREDIT, *knowledge.credits()]
    return BundleParts(files, features, credits=credits, borrowed=knowledge.borrowed)


@dataclass(frozen=True)
class Knowledge:
    """What a blend draws on besides its training data."""

    borrowed: Sequence[GazeTable]
    network: SharedNetwork | None
    """Over the borrowed corpora, and the training corpora in other languages."""
    language_model: Exported | None
    vectors: WordVectors

    @staticmethod
    def gather(data: GazeTable, settings: RecipeSettings, options: Options) -> "Knowledge":
        borrowed = borrowed_corpora(data, options.borrow, settings)
        model, language = language_model_of(options.language_model, settings), settings.language
        others = [as_running_text(corpus, language) for corpus in borrowed]
        others += in_other_languages(data, language)
        network = fit_shared_network(others, settings) if others else None
        return Knowledge(borrowed, network, model, word_vectors(data.words, model, language))

    def credits(self) -> list[Credit]:
        return [one.credit() for one in (*self.borrowed, self.language_model) if one is not None]

    def inputs(self, words: Words, settings: RecipeSettings) -> Inputs:
        lexicon = shipped_lexicon(settings.language)
        inputs = neighbourhood_inputs(lexicon, self.vectors.vocabulary, words)
        return inputs | (self.language_model.inputs(words, settings) if self.language_model else {})


@dataclass(frozen=True)
class Blend:
    """A fitted ensemble. Called on words, it predicts them, and so can be a student's teacher."""

    graph: bytes
    knowledge: Knowledge
    settings: RecipeSettings

    def __call__(self, words: Words) -> Floats:
        return _run(self.graph, self.knowledge.inputs(words, self.settings), words, self.settings)


def language_model_of(name: str | Path | None, settings: RecipeSettings) -> Exported | None:
    if name is None and settings.language != "en":
        raise CogsigError(
            f"GPT-2 reads English. Name a causal model for {settings.language} with "
            f"--language-model, or give --language-model {NONE}."
        )
    if name == NONE:
        return None
    return exported(name or DEFAULT_LANGUAGE_MODEL, LANGUAGE_MODEL, settings)


def fit_blend(data: GazeTable, knowledge: Knowledge, settings: RecipeSettings) -> Blend:
    inputs, network = knowledge.inputs(data.words, settings), knowledge.network
    states = inputs.get(STATES)
    rich = RichFeatures(
        usable_features(data),
        knowledge.vectors.table,
        None if network is None else partial(network.add_to, language=settings.language),
        None if states is None else Projection.fit(states, data.words, settings.seed),
    )
    graph = Graph()
    graph.output("rich", rich.add_to(graph), ["rows", "features"])
    features, weights = _run(graph.serialize(), inputs, data.words, settings), word_weights(data)
    trees = fit_trees(features, data.values, weights, settings, _FOREST)
    check_trees(trees, features)
    committee = fit_network_ensemble(features, data.values, weights, settings)

    graph = Graph()
    value = rich.add_to(graph)
    by_trees, by_networks = add_trees(graph, value, trees), committee.add_to(graph, value)
    parts = graph.op("Mul", by_trees, TREE_SHARE), graph.op("Mul", by_networks, 1 - TREE_SHARE)
    gaze = graph.op("Add", *parts)
    if network and isinstance(data, Pooled):
        columns = len(rich.cheap) + np.arange(len(network.measures))
        borrowed = graph.op("Gather", value, columns, axis=1)
        trusted = np.array(list(map(network.is_well_recorded, data.measures)), np.float32)
        gaze = _mixed(graph, gaze, borrowed, features[:, columns], NETWORK_SHARE * trusted, data)
    graph.output("gaze", bounded(graph, gaze, data), ["rows", len(data.measures)])
    return Blend(graph.serialize(), knowledge, settings)


def _mixed(
    graph: Graph, gaze: str, borrowed: str, theirs: Floats, shares: Floats, data: Pooled
) -> str:
    """Mix `gaze` with the `borrowed` prediction, which is `theirs` on `data`, put on its scale."""
    fits = []
    for values in data.values.T:
        known = ~np.isnan(values)
        fits.append(Ridge().fit(theirs[known], values[known], data.weights[known]))
    weights = np.array([fit.coef_ for fit in fits], np.float32).T * shares
    biases = np.array([fit.intercept_ for fit in fits], np.float32) * shares
    scaled = graph.op("Gemm", borrowed, weights, biases)
    return graph.op("Add", scaled, graph.op("Mul", gaze, 1 - shares))


def _run(graph: bytes, inputs: Inputs, words: Words, settings: RecipeSettings) -> Floats:
    return run_head(open_session(graph, "cpu", settings.threads), inputs, words.offsets)
