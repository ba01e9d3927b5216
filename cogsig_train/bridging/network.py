"""Ren and Xiong's network: attention over the signals, a Bi-LSTM, and a softmax or a CRF.

One network is too small to keep a processor busy: nearly all its time goes to calling torch. So
many of one shape are computed together, as a stack, in which every tensor's first axis is the
model.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cogsig_kernels.jit import Floats
from cogsig_kernels.lstm import GATES, HIDDEN, Tape
from cogsig_train.bridging.layers import encode, likelihoods, max_pool

Weights = dict[str, Floats]
"""One network's weights, by name."""
FOCUS = 2
"""The focal loss's exponent, as in Lin et al. (2017)."""

ATTENTION = ("attention_weight", "attention_bias", "attention_vector")
CRF = ("crf.start_transitions", "crf.transitions", "crf.end_transitions")


@dataclass(frozen=True)
class NetworkShape:
    signals: int
    classes: int
    window: int
    """The paper's n: how many words the attention layer sees at once."""
    per_word: bool = False
    """A label for each word, through a CRF, in place of one for the sentence."""
    focal: bool = False
    encoder: bool = True
    attention: bool = True

    @property
    def features(self) -> int:
        """How many numbers the predicting layer gets."""
        return 2 * HIDDEN if self.encoder else self.signals


def feature_attention(
    signals: Tensor, lengths: Tensor, weight: Tensor, bias: Tensor, vector: Tensor
) -> Tensor:
    """Equation 1, `softmax(tanh(W H + b) v)`: … × sentences × signals.

    `signals` is … × sentences × words × signals, padded with zeros; leading axes are shared with
    the weights. Row i of `W H` belongs to signal i. A sentence longer than the window gets the
    mean of its windows' logits.
    """
    logits = torch.zeros_like(signals[..., 0, :])
    window = weight.shape[-1]
    for start in range(0, signals.shape[-2], window):
        part = signals[..., start : start + window, :]
        mixed = torch.einsum("...iw,...swj->...isj", weight[..., : part.shape[-2]], part)
        squashed = (mixed + bias[..., None, None]).tanh()
        inside = (lengths > start)[..., None]
        logits = logits + (squashed * vector[..., None, None, :]).sum(-1).mT * inside
    windows = (lengths + window - 1) // window
    return (logits / windows[..., None]).softmax(-1)


def sentence_losses(scores: Tensor, labels: Tensor, focal: bool) -> Tensor:
    """Cross-entropy, or the focal loss, which discounts the sentences that are already easy."""
    surprise = -scores.log_softmax(-1).gather(-1, labels[..., None])[..., 0]
    return (1 - (-surprise).exp()) ** FOCUS * surprise if focal else surprise


def initial_weights(
    shape: NetworkShape, forget_bias: float, random: np.random.Generator
) -> Weights:
    """One network's first weights, drawn as torch's layers draw them but for the forget gates."""
    width, classes = shape.signals, shape.classes

    def uniform(bound: float, *sizes: int) -> Floats:
        return random.uniform(-bound, bound, sizes).astype(np.float32)

    weights = {
        # Attention starts flat, so that whatever it prefers was learnt and not drawn.
        "attention_weight": np.zeros((width, shape.window), np.float32),
        "attention_bias": np.zeros(width, np.float32),
        "attention_vector": np.full(width, 1 / width, np.float32),
        "head.weight": uniform(shape.features**-0.5, classes, shape.features),
        "head.bias": uniform(shape.features**-0.5, classes),
    }
    if shape.encoder:
        weights["lstm"] = uniform(HIDDEN**-0.5, 2, HIDDEN + width + 1, GATES)
        weights["lstm"][:, -1, HIDDEN : 2 * HIDDEN] += forget_bias
    if shape.per_word:
        sizes = [(classes,), (classes, classes), (classes,)]
        weights |= {name: uniform(0.1, *size) for name, size in zip(CRF, sizes, strict=True)}
    return weights


@dataclass(frozen=True)
class Stack:
    shape: NetworkShape
    weights: dict[str, Tensor]
    tape: Tape | None = None
    """Room for the CPU's kernels to reuse, since fresh pages cost as much as the arithmetic."""

    def forward(self, signals: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Class scores for each sentence, or each word, and each sentence's attention.

        `signals` is models × sentences × words × signals, padded with zeros. Each model's sentences
        must come longest first.
        """
        shape, weights = self.shape, self.weights
        if shape.attention:
            gains = feature_attention(signals, lengths, *(weights[name] for name in ATTENTION))
        else:
            gains = torch.ones_like(signals[:, :, 0])
        if shape.encoder:
            states = encode(signals, gains, lengths, weights["lstm"], not shape.per_word, self.tape)
        else:  # Gains are positive, so pooling may come first.
            pooled = signals if shape.per_word else max_pool(signals, lengths)[:, :, None]
            states = pooled * gains[:, :, None]
        scores = torch.baddbmm(
            weights["head.bias"][:, None], states.flatten(1, 2), weights["head.weight"].mT
        )
        return scores.unflatten(1, states.shape[1:3]) if shape.per_word else scores, gains

    def losses(self, signals: Tensor, lengths: Tensor, labels: Tensor) -> Tensor:
        """Each model's mean loss, over its sentences or, with a CRF, over its words."""
        scores, _ = self.forward(signals, lengths)
        if self.shape.per_word:
            crf = (self.weights[name] for name in CRF)
            return -likelihoods(scores, lengths, labels, *crf) / lengths.sum(1)
        return sentence_losses(scores, labels, self.shape.focal).mean(1)
