"""Ren and Xiong's network as one plain torch module, built from nn.LSTM and pytorch-crf.

It is the peer in bridging_speed.py, and the tests check cogsig's own networks against it.
"""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torchcrf import CRF

from cogsig_kernels.jit import Floats
from cogsig_kernels.lstm import GATES, HIDDEN
from cogsig_train.bridging.layers import max_pool, word_mask
from cogsig_train.bridging.network import NetworkShape, feature_attention, sentence_losses


class BridgeNetwork(nn.Module):
    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.shape = shape
        width = shape.signals
        # Attention starts flat, so that whatever it prefers was learnt and not drawn.
        self.attention_weight = nn.Parameter(torch.zeros(width, shape.window))
        self.attention_bias = nn.Parameter(torch.zeros(width))
        self.attention_vector = nn.Parameter(torch.full((width,), 1 / width))
        if shape.encoder:
            self.lstm = nn.LSTM(width, HIDDEN, batch_first=True, bidirectional=True)
        self.head = nn.Linear(shape.features, shape.classes)
        if shape.per_word:
            self.crf = CRF(shape.classes, batch_first=True)

    def forward(self, signals: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Class scores for each sentence, or each word, and each sentence's attention."""
        attention = feature_attention(
            signals, lengths, self.attention_weight, self.attention_bias, self.attention_vector
        )
        states = signals * attention[:, None] if self.shape.attention else signals
        if self.shape.encoder:
            packed = pack_padded_sequence(states, lengths.cpu(), True, enforce_sorted=False)
            states, _ = pad_packed_sequence(self.lstm(packed)[0], True, 0, signals.shape[1])
        return self.head(states if self.shape.per_word else max_pool(states, lengths)), attention

    def loss(self, signals: Tensor, lengths: Tensor, labels: Tensor) -> Tensor:
        scores, _ = self(signals, lengths)
        if self.shape.per_word:
            mask = word_mask(lengths, signals.shape[1])
            likelihood: Tensor = self.crf(scores, labels, mask, reduction="token_mean")
            return -likelihood
        return sentence_losses(scores, labels, self.shape.focal).mean()


def as_network(shape: NetworkShape, weights: dict[str, Floats]) -> BridgeNetwork:
    """One network's weights in the plain module."""
    state = {name: torch.from_numpy(values) for name, values in weights.items()}
    if shape.encoder:
        for suffix, matrix in zip(("_l0", "_l0_reverse"), state.pop("lstm"), strict=True):
            state[f"lstm.weight_hh{suffix}"] = matrix[:HIDDEN].T
            state[f"lstm.weight_ih{suffix}"] = matrix[HIDDEN:-1].T
            state[f"lstm.bias_ih{suffix}"] = matrix[-1]
            state[f"lstm.bias_hh{suffix}"] = torch.zeros(GATES)
    with torch.random.fork_rng(devices=[]):
        network = BridgeNetwork(shape)
    network.load_state_dict(state)
    return network.eval()
