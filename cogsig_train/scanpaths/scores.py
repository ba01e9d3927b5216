"""How like the recorded scanpaths the simulated ones are."""

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from cogsig_infer.arrays import character_counts
from cogsig_infer.metrics import pearson
from cogsig_infer.recordings.formats.fixation_reports import measured_words
from cogsig_infer.simulation.model import Paths
from cogsig_infer.words import Words, offsets_of
from cogsig_kernels import scanpaths as model
from cogsig_kernels.jit import Doubles
from cogsig_train.scanpaths.network import Saccades, ScanpathNetwork
from cogsig_train.scanpaths.recorded import Recorded

_READERS, _COMPARED_READERS = 300, 50
"""So many are simulated for the words' means, and so many of them for edit distances."""
_MOVES = {"refixations": (0.0, 0.0), "skips": (2, np.inf), "regressions": (-np.inf, -1)}
"""The lowest and the highest offset of each."""
Scores = dict[str, dict[str, float]]
"""For each score, the model's value and those that it is to be held against."""


def word_means(paths: Paths, texts: Words) -> dict[str, Doubles]:
    """Each word's measures, as means over its readers, by the code that `prepare` uses."""
    words, firsts = texts.rows_of(paths.texts), offsets_of(texts.lengths[paths.texts])[:-1]
    rows = paths.words + np.repeat(firsts - texts.offsets[paths.texts], np.diff(paths.offsets))
    measures = measured_words(rows, paths.durations.astype(float), paths.offsets, len(words))
    readers = np.bincount(words)
    return {name: np.bincount(words, own) / readers for name, own in measures.items()}


def offsets_alone(*corpora: Recorded) -> ScanpathNetwork:
    """The baseline: how often each offset is chosen, before and after the last word is reached."""
    seen, network = list(map(Saccades.of, corpora)), ScanpathNetwork(corpora[0].texts.features)
    *_, contexts, choices = torch.cat([own.steps for own in seen]).T
    for half in torch.arange(model.CONTEXTS).chunk(2):
        own = torch.isin(contexts, half)
        chosen = choices[own].bincount(minlength=model.END + 1) + 0.5
        offered = (torch.cat([one.statuses for one in seen])[own] != model.CLOSED).sum(0) + 1
        network.by_offset.data[half] = (chosen / offered).log()
    return network


def compare(data: Recorded, network: ScanpathNetwork, baseline: ScanpathNetwork) -> Scores:
    models, seen = {"model": network, "offsets alone": baseline}, Saccades.of(data)
    paths = {name: own.simulate(data.texts, _READERS, 0) for name, own in models.items()}
    paths["recorded"] = data.paths
    scores: Scores = {
        "saccade NLL": {name: own.fit_to(seen)[0].mean().item() for name, own in models.items()},
        "edit distance": {name: _distance(data.paths, own) for name, own in paths.items()},
    }
    for move, limits in _MOVES.items():
        scores[f"share of {move}"] = {name: _share(own, *limits) for name, own in paths.items()}
    means = {name: word_means(own, data.texts.words) for name, own in paths.items()}
    scores["mean TRT"] = {name: own["TRT"].mean() for name, own in means.items()}
    real, lengths = means.pop("recorded"), character_counts(data.texts.words.text) * 1.0
    for measure in ("skip", "regOut", "TRT"):
        found = {name: pearson(real[measure], own[measure]) for name, own in means.items()}
        scores[f"r with {measure}"] = found | {"word length": abs(pearson(real[measure], lengths))}
    return scores


def _share(paths: Paths, lowest: float, highest: float) -> float:
    offsets = np.delete(np.diff(paths.words), paths.offsets[1:-1] - 1)
    return float(np.mean((lowest <= offsets) & (offsets <= highest)))


def _distance(recorded: Paths, others: Paths) -> float:
    """The mean, over recorded paths, of the distance to the other readers' paths in that text."""
    means: list[float] = []
    for text in np.unique(recorded.texts):
        ours, theirs = _paths_in(recorded, text), _paths_in(others, text)
        if compared := len(theirs) - (others is recorded):  # A path is at 0 from itself.
            distances = cdist(ours, theirs, scorer=Levenshtein.normalized_distance)
            means += list(distances.sum(axis=1) / compared)
    return float(np.mean(means)) if means else np.nan


def _paths_in(paths: Paths, text: int) -> list[list[int]]:
    trials = np.flatnonzero(paths.texts == text)[:_COMPARED_READERS]
    return [paths.words[paths.offsets[at] : paths.offsets[at + 1]].tolist() for at in trials]
