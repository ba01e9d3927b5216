"""One network over corpora in any languages. It learns what reading has in common.

It predicts each measure in standard deviations of its corpus. A short vector for each corpus takes
up what is peculiar to that one; training often hides it, so that a language needs no corpus.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from cogsig_infer.features.neighbourhood import FEATURES
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_kernels.jit import Doubles, Floats
from cogsig_train.data.merging import SHARED_FEATURES, features_of
from cogsig_train.export.graph import Graph, as_array, check_part
from cogsig_train.hardware import repeatable
from cogsig_train.learners.one_cycle import OneCycle, mean_and_spread, train_network
from cogsig_train.settings import RecipeSettings

COLUMNS = [at for at in SHARED_FEATURES if FEATURES[at] != "vowel_groups"]
"""The features that hold in any language. Vowels are counted in the Latin alphabet only."""
_MEMBERS, _HIDDEN, _CORPUS_VECTOR = 5, (96, 48), 6
_BATCH, _PLAN = 256, OneCycle(steps=900, learning_rate=6e-3, weight_decay=0.3)
_HIDING = 0.1
"""The share of words that are shown without their corpus's vector."""
_BLUR = 0.3
"""The standard deviation of noise that is added to a language's `traits` in training. Without it,
the network would recognise each corpus by them, and learn nothing for other languages."""
_LEAST_SPREADS = np.array([0.5, 0.25], np.float32)
"""The least that the two traits are divided by when they are standardised. Over corpora in a single
language, their own spread is zero."""
_MOST_SPREADS = 6.0
_SINGLE_SENTENCES = 0.3
"""The weight of a corpus that showed one sentence a screen, which is less like running text."""


def traits(language: str) -> Floats:
    """How long and how common the language's words are."""
    lexicon = shipped_lexicon(language)
    return np.array([lexicon.mean_length, lexicon.mean_zipf], np.float32)


class SharedNetwork(nn.Module):
    def __init__(self, corpora: Sequence[GazeTable], features: Floats) -> None:
        super().__init__()
        self.languages = languages = [str(corpus.words.language) for corpus in corpora]
        self.recorded_in = Counter(name for corpus in corpora for name in corpus.measures)
        self.measures = measures = list(self.recorded_in)
        self.mean, self.spread = mean_and_spread(features[:, COLUMNS])
        self.known_traits = np.array([traits(language) for language in languages])
        inputs = len(COLUMNS) + self.known_traits.shape[1] + _CORPUS_VECTOR
        sizes = list(pairwise((inputs, *_HIDDEN, len(measures))))
        self.weights = nn.ParameterList(
            (torch.rand(_MEMBERS, *size) * 2 - 1) / size[0] ** 0.5 for size in sizes
        )
        self.biases = nn.ParameterList(torch.zeros(_MEMBERS, 1, size[1]) for size in sizes)
        self.vectors = nn.Parameter(torch.randn(len(languages), _CORPUS_VECTOR) * 0.3)

    def forward(self, x: Tensor) -> Tensor:
        """Members × words × inputs to members × words × standardised measures."""
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(biases, nn.functional.silu(x) if layer else x, weights)
        return x

    def is_well_recorded(self, measure: str) -> bool:
        """Whether at least half of the corpora have `measure`."""
        return 2 * self.recorded_in[measure] >= len(self.languages)

    def standardised(self, features: Floats) -> Floats:
        standard: Floats = (features[:, COLUMNS] - self.mean) / self.spread
        return standard.clip(-_MOST_SPREADS, _MOST_SPREADS)

    def standard_traits(self, language: str) -> Floats:
        """A language's `traits`, clipped to the range of the corpora's, and standardised."""
        known = self.known_traits
        held = traits(language).clip(known.min(0), known.max(0))
        return np.asarray((held - known.mean(0)) / np.maximum(known.std(0), _LEAST_SPREADS))

    def described(self, language: str) -> Floats:
        """A language's traits, and the vector of its first corpus if it has one."""
        vector = np.zeros(_CORPUS_VECTOR, np.float32)
        if language in self.languages:
            vector = as_array(self.vectors[self.languages.index(language)])
        return np.concatenate([self.standard_traits(language), vector])

    @torch.no_grad()
    def predict(self, features: Floats, described: Floats) -> Floats:
        """Standardised measures, from each word's features and its language `described`."""
        inputs = torch.from_numpy(np.hstack([self.standardised(features), described]))
        parts = (self(rows.expand(_MEMBERS, -1, -1)).mean(0) for rows in inputs.split(2048))
        return as_array(torch.cat(list(parts)))

    def add_to(self, graph: Graph, features: str, language: str) -> str:
        """Add `predict`, for words that are all in `language`."""
        value = graph.op("Gather", features, COLUMNS, axis=1)
        value = graph.op("Div", graph.op("Sub", value, self.mean), self.spread)
        value = graph.op("Clip", value, -_MOST_SPREADS, _MOST_SPREADS)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            weights, biases = as_array(weight), as_array(bias)
            if layer:
                value = graph.op("Mul", value, graph.op("Sigmoid", value))
            else:
                weights, on_language = np.split(weights, [len(COLUMNS)], axis=1)
                biases = biases + self.described(language)[None] @ on_language
            value = graph.op("Add", graph.op("MatMul", value, weights), biases)
        return graph.op("ReduceMean", value, axes=[0], keepdims=0)


def fit_shared_network(corpora: Sequence[GazeTable], settings: RecipeSettings) -> SharedNetwork:
    """On corpora `as_running_text`. A corpus's weight does not depend on its size."""
    languages = [str(corpus.words.language) for corpus in corpora]
    sizes = np.array([len(corpus.words) for corpus in corpora])
    features = np.concatenate(list(map(features_of, (c.words for c in corpora), languages)))
    with repeatable(settings.seed, threads=1):  # It takes seconds, and so stays on the CPU.
        network = SharedNetwork(corpora, features)
        values = np.concatenate([standard_values(one, network.measures) for one in corpora])
        x = torch.from_numpy(network.standardised(features))
        y, known = torch.tensor(np.nan_to_num(values)).float(), torch.tensor(~np.isnan(values))
        corpus_traits = torch.tensor(np.array(list(map(network.standard_traits, languages))))
        shares = torch.tensor(list(map(corpus_weight, corpora)))
        counts, firsts = torch.tensor(sizes), torch.tensor(np.cumsum(sizes) - sizes)

        def loss() -> Tensor:
            corpus = torch.multinomial(shares.expand(_MEMBERS, -1), _BATCH, replacement=True)
            rows = firsts[corpus] + torch.randint(2**62, corpus.shape) % counts[corpus]
            blurred = torch.normal(corpus_traits[corpus], _BLUR)
            shown = network.vectors[corpus] * (torch.rand(*corpus.shape, 1) > _HIDING)
            errors: Tensor = network(torch.cat([x[rows], blurred, shown], 2)) - y[rows]
            return (errors.square() * known[rows]).mean()

        train_network(network, loss, _PLAN, settings, "Learning from all corpora")
    described = network.described(languages[0])
    check_part(
        partial(network.add_to, language=languages[0]),
        lambda rows: network.predict(rows, np.tile(described, (len(rows), 1))),
        [features[:1], features[:500]],
    )
    return network


def corpus_weight(data: GazeTable) -> float:
    return _SINGLE_SENTENCES if data.corpus and data.corpus.one_sentence_a_screen else 1.0


def standard_values(corpus: GazeTable, measures: list[str]) -> Doubles:
    """Words × `measures`, in standard deviations of the corpus."""
    mean, spread = mean_and_spread(corpus.values)
    values = np.full((len(corpus.words), len(measures)), np.nan)
    values[:, [measures.index(name) for name in corpus.measures]] = (corpus.values - mean) / spread
    return values
