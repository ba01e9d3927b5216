"""Many networks of one shape as one computation. Every tensor's first axis is the model.

One network is too small to keep a processor busy: nearly all its time goes to calling torch.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cogsig_kernels.jit import Floats
from cogsig_kernels.lstm import GATES, HIDDEN, Tape
from cogsig_train.bridging.network import (
    NetworkShape,
    Weights,
    feature_attention,
    max_pool,
    sentence_losses,
)
from cogsig_train.bridging.stacked.crf import likelihoods
from cogsig_train.bridging.stacked.lstm import encode

ATTENTION = ("attention_weight", "attention_bias", "attention_vector")
CRF = ("crf.start_transitions", "crf.transitions", "crf.end_transitions")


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
