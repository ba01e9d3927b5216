"""Fit the network: by the likelihood of recorded saccades, then towards the gaze model's means."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cogsig_infer.simulation.model import GAZE_INPUTS, QUANTILES
from cogsig_kernels.jit import Ints
from cogsig_kernels.scanpaths import TRAITS
from cogsig_train.export.graph import as_array
from cogsig_train.hardware import repeatable, torch_device
from cogsig_train.learners.one_cycle import OneCycle, train_network
from cogsig_train.scanpaths.network import Saccades, ScanpathNetwork
from cogsig_train.scanpaths.recorded import Recorded, Texts
from cogsig_train.scanpaths.scores import word_means
from cogsig_train.settings import RecipeSettings

_BATCH_SACCADES, _BATCH_WORDS = 1500, 1000
"""About so many, from whole texts: of each corpus, and of the text without recordings."""
_PASSES, _STEPS = 20, (150, 18_000)
"""So many passes over the largest corpus, but no fewer and no more steps than these."""
_WEIGHT_COST, _MATCHING_PASSES, _MATCHED_READERS = 30, 120, 20
_CORRECTION_COSTS = (0.02, 0.005)
"""Without these, a correction would grow for ever where it cannot close the gap."""


def fit(data: Sequence[Recorded], text: Texts | None, settings: RecipeSettings) -> ScanpathNetwork:
    """On any `text`, the mean of simulated readers is then brought to the gaze model's values."""
    # Layers this small gain nothing from a second thread, and one makes every machine agree.
    with repeatable(settings.seed, threads=1):
        network = ScanpathNetwork(np.concatenate([corpus.texts.features for corpus in data]))
        _learn(network, data, settings)
        if text:
            _match(network, text, settings)
    return network


def _learn(network: ScanpathNetwork, corpora: Sequence[Recorded], settings: RecipeSettings) -> None:
    """Each step takes a batch of every corpus, so that corpora count alike whatever their size."""
    random, batches = np.random.default_rng(settings.seed), []
    for corpus in corpora:
        parts = _dealt(corpus.texts, len(corpus.paths.words) // _BATCH_SACCADES, random)
        batches.append([Saccades.of(corpus.take(texts)) for texts in parts])
    fixations = sum(len(corpus.paths.words) for corpus in corpora)
    learnt = nn.ParameterList(torch.zeros(c.paths.readers.max() + 1, TRAITS) for c in corpora)

    def fit_to(seen: Saccades, corpus: int) -> tuple[Tensor, Tensor]:
        """The traits of a corpus's readers average 0, so the network describes the average."""
        return network.fit_to(seen, learnt[corpus][seen.readers] - learnt[corpus].mean(0))

    def loss() -> Tensor:
        # These costs weigh less the more fixations there are. With few, they keep readers near the
        # average, contexts alike, and the words' scores small.
        traits, contexts = torch.cat([*learnt]), network.by_offset - network.by_offset.mean(0)
        weights = nn.utils.parameters_to_vector(network.layers.parameters())
        costs: Tensor = traits.norm() ** 2 + contexts.norm() ** 2 + _WEIGHT_COST * weights @ weights
        total = costs / fixations
        for corpus, own in enumerate(batches):
            saccades, ratios = fit_to(own[random.integers(len(own))], corpus)
            # For durations it is the gamma distribution's loss, which is lowest at their mean.
            total = total + (saccades.mean() + 2 * (ratios - ratios.log()).mean()) / len(corpora)
        return total

    network.corrections.requires_grad_(False)
    whole = nn.ModuleList([network, learnt]).to(torch_device(settings.device))
    plan = OneCycle(int(np.clip(_PASSES * max(map(len, batches)), *_STEPS)), 0.01, 0.1)
    train_network(whole, loss, plan, settings, "Fitting scanpaths", [network.by_offset, *learnt])

    traits = as_array(torch.cat([own - own.mean(0) for own in learnt]))
    variances, directions = np.linalg.eigh(traits.T @ traits / max(len(traits) - 1, 1))
    network.reader_spread = (directions * np.sqrt(variances.clip(0))).astype(np.float32)
    left = [as_array(fit_to(seen, corpus)[1]) for corpus, own in enumerate(batches) for seen in own]
    scatter = np.quantile(np.concatenate(left), (np.arange(QUANTILES) + 0.5) / QUANTILES)
    network.scatter = (scatter / scatter.mean()).astype(np.float32)


def _match(network: ScanpathNetwork, text: Texts, settings: RecipeSettings) -> None:
    """Drawing paths has no gradient. But a word that is fixated too often must become easier to
    pass over, and one that takes too long must get shorter fixations, each by as much as it is off.
    """
    random = np.random.default_rng(settings.seed)
    batches = list(map(text.take, _dealt(text, len(text.words) // _BATCH_WORDS, random)))

    def loss() -> Tensor:
        texts, seed = batches[random.integers(len(batches))], int(random.integers(2**31))
        found = word_means(network.simulate(texts, _MATCHED_READERS, seed), texts.words)
        wanted = dict(zip(GAZE_INPUTS, texts.gaze.T, strict=True))
        too_often = found["fixProp"] - wanted["fixProp"]
        too_long = (found["TRT"] - wanted["TRT"]) / wanted["TRT"].mean()
        own: Tensor = network.corrections(network.standardised(texts.features))
        slopes = own.new_tensor(np.column_stack([-too_often, too_long]))
        return (own * slopes + own.square() * own.new_tensor(_CORRECTION_COSTS)).mean()

    plan = OneCycle(int(np.clip(_MATCHING_PASSES * len(batches), *_STEPS)), 0.005, 0.01)
    train_network(network.corrections.requires_grad_(), loss, plan, settings, "Matching the means")


def _dealt(texts: Texts, parts: int, random: np.random.Generator) -> list[Ints]:
    """The texts' numbers, dealt at random into about so many `parts`."""
    shuffled = random.permutation(texts.words.sentence_count)
    return list(map(np.sort, np.array_split(shuffled, min(parts + 1, len(shuffled)))))
