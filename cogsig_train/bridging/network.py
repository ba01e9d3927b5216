"""What Ren and Xiong's network is made of: its shape, its attention and its loss."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cogsig_kernels.jit import Floats
from cogsig_kernels.lstm import HIDDEN

Weights = dict[str, Floats]
"""One network's weights, by name."""
FOCUS = 2
"""The focal loss's exponent, as in Lin et al. (2017)."""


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


def word_mask(lengths: Tensor, words: int) -> Tensor:
    return torch.arange(words, device=lengths.device) < lengths[..., None]


def max_pool(states: Tensor, lengths: Tensor) -> Tensor:
    padding = ~word_mask(lengths, states.shape[-2])
    return states.masked_fill(padding[..., None], -torch.inf).max(-2).values


def sentence_losses(scores: Tensor, labels: Tensor, focal: bool) -> Tensor:
    """Cross-entropy, or the focal loss, which discounts the sentences that are already easy."""
    surprise = -scores.log_softmax(-1).gather(-1, labels[..., None])[..., 0]
    return (1 - (-surprise).exp()) ** FOCUS * surprise if focal else surprise
