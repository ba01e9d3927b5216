"""The model of `cogsig_kernels.scanpaths` in torch, where a product of weights is a sum of logs."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from cogsig_infer.prediction.graphs import SCANPATH_GRAPH
from cogsig_infer.simulation.model import QUANTILES, Habits, Paths, Sampler
from cogsig_kernels import scanpaths as model
from cogsig_kernels.jit import Floats
from cogsig_train.export.graph import Graph, as_array, check_parity
from cogsig_train.learners.layers import add_layers, on_raw, relu_layers, weights_of
from cogsig_train.learners.one_cycle import mean_and_spread
from cogsig_train.scanpaths.recorded import Recorded, Texts

HIDDEN_LAYERS = (48, 32)
_DURATIONS = (60, 1500)
"""In milliseconds. What is recorded outside these is seldom one fixation, and is clipped."""
_COLUMNS, _KINDS = torch.arange(model.SCORES), torch.from_numpy(model.KIND_OF_CHOICE)
_CORRECTED = torch.stack([_COLUMNS == model.PASSING, _COLUMNS >= model.DURATION]).float()
_USUAL_DURATION = 220.0
"""The network gives durations as multiples of this."""


@dataclass(frozen=True)
class Saccades:
    """Recorded saccades, as `replay` gives them."""

    features: Floats
    steps: Tensor
    statuses: Tensor
    readers: Tensor
    durations: Tensor
    """Of the fixation that each leaves."""

    @staticmethod
    def of(data: Recorded) -> "Saccades":
        paths, edges = data.paths, data.texts.words.offsets
        steps, statuses = model.replay(edges, paths.texts, paths.offsets, paths.words)
        readers = np.repeat(paths.readers, np.diff(paths.offsets) + 1)
        durations = np.insert(paths.durations, paths.offsets[:-1], 0).clip(*_DURATIONS)
        counts = (statuses != model.CLOSED).any(axis=1)
        parts = (own[counts] for own in (steps, statuses.astype(int), readers, durations))
        return Saccades(data.texts.features, *map(torch.from_numpy, parts))


class ScanpathNetwork(nn.Module):
    """Its `layers` give each word's scores. Its `corrections` add to those for passing over the
    word and for its durations. At first both give 0."""

    def __init__(self, features: Floats) -> None:
        super().__init__()
        self.mean, self.spread = (nn.Buffer(torch.from_numpy(o)) for o in mean_and_spread(features))
        self.layers = relu_layers(features.shape[1], *HIDDEN_LAYERS, model.SCORES)
        self.corrections = relu_layers(features.shape[1], *HIDDEN_LAYERS, 2)
        for weights in (*self.layers[-1].parameters(), *self.corrections[-1].parameters()):
            nn.init.zeros_(weights)
        self.corrected, self.kinds = nn.Buffer(_CORRECTED), nn.Buffer(_KINDS)
        self.by_offset = nn.Parameter(torch.zeros(model.CONTEXTS, model.END + 1))
        # These describe what is left over once the rest is fitted, as `Habits` explains.
        self.reader_spread = np.zeros((model.TRAITS, model.TRAITS), np.float32)
        self.scatter = np.ones(QUANTILES, np.float32)

    def standardised(self, features: Floats) -> Tensor:
        return (self.mean.new_tensor(features) - self.mean) / self.spread

    def forward(self, features: Floats) -> Tensor:
        """Words × `SCORES`."""
        standard = self.standardised(features)
        scores: Tensor = self.layers(standard) + self.corrections(standard) @ self.corrected
        return scores

    def fit_to(self, seen: Saccades, traits: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Each saccade's negative log-likelihood, and each duration over its mean.

        Without the `traits` of each saccade's reader, that is the average reader.
        """
        scores = self(seen.features)
        word, furthest, stop, phase, context, choice = seen.steps.to(scores.device).T
        statuses, site = seen.statuses.to(scores.device), word + (phase == model.STARTING)
        targets = word[:, None] + torch.arange(-model.BACK, model.AHEAD + 2, device=word.device)
        targets[:, model.END] = stop
        targets = targets.clamp(0, len(scores))

        launch = scores[:, model.LAUNCH : model.TARGET].reshape(-1, model.KINDS)
        launch = launch.index_select(0, site * len(model.PHASES) + phase)
        means = scores.take(site * model.SCORES + model.DURATION + phase.clamp(max=model.BEHIND))
        if traits is not None:
            launch, means = launch + traits[:, : model.PACE], means + traits[:, model.PACE]
        landing = nn.functional.pad(scores[:, model.TARGET : model.PASSING], (0, 1, 0, 1))
        landing = landing.take(targets * (model.CLOSED + 1) + statuses)
        # The words from the furthest to a target are passed over: a difference of running sums.
        # The sum up to the furthest is the same for all choices, and so can be left out.
        passed = nn.functional.pad(scores[:, model.PASSING].cumsum(0), (1, 0))

        logits = self.by_offset.index_select(0, context) + launch.index_select(1, self.kinds)
        logits = logits + nn.functional.pad(landing[:, : model.END], (0, 1))
        logits = logits + passed.take(torch.maximum(targets, furthest[:, None] + 1))
        logits = logits.masked_fill(statuses == model.CLOSED, -torch.inf)
        ratios = seen.durations.to(scores.device) / (means.exp() * _USUAL_DURATION)
        surprise = nn.functional.cross_entropy(logits, choice, reduction="none")
        return surprise, ratios[phase != model.STARTING]

    @property
    def habits(self) -> Habits:
        by_offset = np.exp(as_array(self.by_offset))
        return Habits(by_offset, self.reader_spread, self.scatter * np.float32(_USUAL_DURATION))

    def simulate(self, texts: Texts, readers: int, seed: int) -> Paths:
        sampler = Sampler(self.habits, texts.words, as_array(self(texts.features)), readers, seed)
        return sampler.draw(range(texts.words.sentence_count * readers))

    def files(self, features: Floats) -> dict[str, bytes]:
        """Its part of a bundle. The graph is checked on `features`."""
        graph, parts = Graph(), []
        rows = graph.input("features", ["words", features.shape[1]])
        for first, *others in map(weights_of, (self.layers, self.corrections)):
            first = on_raw(first, slice(None), as_array(self.mean), as_array(self.spread))
            parts.append(add_layers(graph, rows, [first, *others]))
        scores = graph.op("Gemm", parts[1], as_array(self.corrected), parts[0])
        graph.output("scores", scores, ["words", model.SCORES])
        cases = [({"features": features}, [as_array(self(features))])]
        check_parity(network := graph.serialize(), cases)
        return {SCANPATH_GRAPH: network, **self.habits.files()}
