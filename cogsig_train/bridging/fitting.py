"""Fit many networks at once, and run them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from cogsig_infer.words import offsets_of
from cogsig_kernels.jit import Floats, Ints
from cogsig_kernels.lstm import new_tape
from cogsig_train.bridging.layers import word_mask
from cogsig_train.bridging.network import NetworkShape, Stack, Weights, initial_weights
from cogsig_train.hardware import replayed

_BETAS = (0.9, 0.99)
_DECAYING = ("attention_weight", "lstm", "head.weight")
"""The weights that decay: the matrices, and not the biases or a CRF's transitions."""
_MAX_GRADIENT_NORM = 5.0
_SCORED_SENTENCES = 32
"""How many sentences each model scores at once on the CPU."""


@dataclass(frozen=True)
class Settings:
    """The defaults were chosen by benchmarks/bridging_grid.py."""

    epochs: int = 12
    rate: float = 0.015
    """AdamW's learning rate at the start. It falls to zero along a cosine."""
    decay: float = 0.1
    """Weight decay, for matrices only."""
    position_rate: float = 0.03
    """The share of `rate` for `W_att`, whose weight for each position soon memorises."""
    forget_bias: float = 2.0
    """Where the forget gates start. High, the LSTM begins by averaging over the sentence."""
    batch: int = 32
    min_steps: int = 200
    """A small table gets more epochs."""

    def steps(self, sentences: float) -> int:
        return max(self.min_steps, math.ceil(self.epochs * sentences / self.batch))


@dataclass(frozen=True)
class Sentences:
    """What a network reads: standardised signals, words × signals, and the sentences' lengths."""

    signals: Floats
    lengths: Ints


@dataclass(frozen=True)
class Fit:
    """One network's training data, and the seed of its first weights and its batches."""

    sentences: Sentences
    labels: Ints
    """One for each sentence, or for each word."""
    seed: tuple[int, ...]


@dataclass(frozen=True)
class Outputs:
    scores: Floats
    """Sentences, or words, × classes, before any softmax or CRF."""
    attention: Floats
    """Sentences × signals."""


class _Pool:
    """Every model's sentences on the device, end to end, to draw padded batches from."""

    def __init__(self, parts: Sequence[Sentences], device: torch.device) -> None:
        lengths = np.concatenate([part.lengths for part in parts])
        padding = np.zeros_like(parts[0].signals[:1])
        signals = np.concatenate([*(part.signals for part in parts), padding])
        self.host_lengths = lengths
        self.first_sentences = offsets_of(np.array([len(part.lengths) for part in parts]))
        self.signals, self.lengths, self.first_words = (
            torch.from_numpy(array).to(device) for array in (signals, lengths, offsets_of(lengths))
        )

    def batch(self, sentences: Tensor, words: int) -> tuple[Tensor, Tensor, Tensor]:
        """Padded signals, lengths, and the words' rows in the pool."""
        lengths = self.lengths[sentences]
        rows = self.first_words[sentences][..., None] + torch.arange(words, device=lengths.device)
        rows = rows.where(word_mask(lengths, words), len(self.signals) - 1)
        # Laid out word by word in memory, which is how both attention and the LSTM read it.
        signals = self.signals.index_select(0, rows.mT.flatten()).unflatten(0, rows.mT.shape)
        return signals.transpose(1, 2), lengths, rows


def fit_stack(
    shape: NetworkShape,
    fits: Sequence[Fit],
    steps: int,
    settings: Settings,
    device: torch.device,
    on_step: Callable[[], None] = lambda: None,
) -> list[Weights]:
    """Each fit's weights after `steps` batches of its own. Fits do not influence each other."""
    pool = _Pool([fit.sentences for fit in fits], device)
    labels = torch.from_numpy(np.concatenate([*(fit.labels for fit in fits), [0]])).to(device)
    randoms = [np.random.default_rng(fit.seed) for fit in fits]
    optimiser = _AdamW(
        [initial_weights(shape, settings.forget_bias, random) for random in randoms],
        settings,
        device,
    )
    drawn = [
        _batches(fit.sentences.lengths, steps, settings.batch, random)
        for fit, random in zip(fits, randoms, strict=True)
    ]
    schedule = np.stack(drawn, 1) + pool.first_sentences[:-1, None]
    longest = pool.host_lengths[schedule[:, :, 0]].max(1)
    tape = new_tape(pool.host_lengths[schedule].sum((1, 2)).max(), shape.signals)

    def learn(sentences: Tensor, rates: Tensor, words: int) -> None:
        signals, lengths, rows = pool.batch(sentences, words)
        wanted = labels[rows if shape.per_word else sentences]
        stack = Stack(shape, optimiser.weights(), tape)
        optimiser.step(stack.losses(signals, lengths, wanted), rates)

    batches, rates = torch.from_numpy(schedule).to(device), optimiser.rates(steps)
    if on_gpu := device.type == "cuda":  # A recorded step has one size for all batches.
        replay = replayed(partial(learn, words=int(longest.max())))
    for step in range(steps):
        if on_gpu:
            replay(batches[step], rates[step])
        else:
            learn(batches[step], rates[step], int(longest[step]))
        on_step()
    learnt = {name: tensor.detach().cpu().numpy() for name, tensor in optimiser.weights().items()}
    return [{name: learnt[name][model] for name in learnt} for model in range(len(fits))]


def _batches(lengths: Ints, steps: int, size: int, random: np.random.Generator) -> Ints:
    """Shuffled epochs, end to end, cut into batches that have their longest sentence first."""
    epochs = [random.permutation(len(lengths)) for _ in range(-(-steps * size // len(lengths)))]
    batches = np.concatenate(epochs)[: steps * size].reshape(steps, size)
    return np.take_along_axis(batches, np.argsort(-lengths[batches], 1, kind="stable"), 1)


class _AdamW:
    """AdamW with gradient clipping, over one row of weights for each model.

    Torch's own would clip the gradients of all the models together, so that one model's fit would
    depend on the others in its stack.
    """

    def __init__(self, models: list[Weights], settings: Settings, device: torch.device) -> None:
        self._settings = settings
        self._shapes = {name: values.shape for name, values in models[0].items()}
        rows = [np.concatenate([part.ravel() for part in model.values()]) for model in models]
        self._rows = torch.from_numpy(np.stack(rows)).to(device).requires_grad_()
        self._mean, self._square = torch.zeros_like(self._rows), torch.zeros_like(self._rows)
        self._decay = self._for_each_weight(lambda name: settings.decay * (name in _DECAYING))
        self._pace = self._for_each_weight(
            lambda name: settings.position_rate if name == "attention_weight" else 1
        )

    def _for_each_weight(self, value: Callable[[str], float]) -> Tensor:
        parts = [np.full(math.prod(shape), value(name)) for name, shape in self._shapes.items()]
        return torch.from_numpy(np.concatenate(parts)).to(self._rows)

    def weights(self) -> dict[str, Tensor]:
        parts = self._rows.split([math.prod(shape) for shape in self._shapes.values()], 1)
        return {
            name: part.unflatten(1, shape)
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def rates(self, steps: int) -> Tensor:
        """For each step, the learning rate without and with Adam's bias correction."""
        step = np.arange(1, steps + 1)
        rate = self._settings.rate * (1 + np.cos(np.pi * (step - 1) / steps)) / 2
        corrected = rate * np.sqrt(1 - _BETAS[1] ** step) / (1 - _BETAS[0] ** step)
        return torch.from_numpy(np.stack([rate, corrected], 1)).to(self._rows)

    def step(self, losses: Tensor, rates: Tensor) -> None:
        (gradient,) = torch.autograd.grad(losses.sum(), self._rows)
        with torch.no_grad():
            gradient *= (_MAX_GRADIENT_NORM / gradient.norm(dim=1, keepdim=True)).clamp(max=1)
            self._mean.lerp_(gradient, 1 - _BETAS[0])
            self._square.lerp_(gradient.square(), 1 - _BETAS[1])
            self._rows *= 1 - rates[0] * self._decay
            self._rows.addcdiv_(
                self._mean * (-rates[1] * self._pace), self._square.sqrt().add_(1e-8)
            )


@torch.no_grad()
def run_stack(
    shape: NetworkShape,
    models: Sequence[Weights],
    inputs: Sequence[Sentences],
    device: torch.device,
) -> list[Outputs]:
    """What each model makes of its own sentences."""
    stacked = {name: np.stack([model[name] for model in models]) for name in models[0]}
    stack = Stack(shape, {name: torch.from_numpy(stacked[name]).to(device) for name in stacked})
    pool = _Pool(inputs, device)
    most = max(len(part.lengths) for part in inputs)
    # A model with fewer sentences than the others reads its shortest again.
    orders = [np.argsort(-part.lengths, kind="stable") for part in inputs]
    order = np.stack([np.pad(part, (0, most - len(part)), "edge") for part in orders])
    order += pool.first_sentences[:-1, None]
    rows_scored = len(pool.signals if shape.per_word else pool.lengths)
    scores = pool.signals.new_empty(rows_scored, shape.classes)
    attention = pool.signals.new_empty(len(pool.lengths), shape.signals)
    size = _SCORED_SENTENCES * (16 if device.type == "cuda" else 1)
    for first in range(0, most, size):
        sentences = torch.from_numpy(order[:, first : first + size]).to(device)
        signals, lengths, rows = pool.batch(sentences, pool.host_lengths[order[:, first]].max())
        found, attention[sentences] = stack.forward(signals, lengths)
        scores[rows if shape.per_word else sentences] = found
    edges = pool.first_sentences
    score_edges = offsets_of(pool.host_lengths)[edges] if shape.per_word else edges
    all_scores, all_attention = scores.cpu().numpy(), attention.cpu().numpy()
    return [
        Outputs(
            all_scores[score_edges[m] : score_edges[m + 1]], all_attention[edges[m] : edges[m + 1]]
        )
        for m in range(len(models))
    ]
