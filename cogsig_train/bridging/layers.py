"""The Bi-LSTM and the CRF, for many networks at once. Every tensor's first axis is the network.

Each layer has two forms: Numba kernels for the CPU, and batched matrix products for a GPU.

`signals` is models × sentences × words × signals, and the LSTM's other shapes are as in
`cogsig_kernels.lstm`. `scores` is models × sentences × words × labels. `start`, `moves` and `end`
are a CRF's scores for the first label, for each pair of neighbouring labels, and for the last.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cogsig_infer.words import offsets_of
from cogsig_kernels import lstm
from cogsig_kernels.lstm import HIDDEN, Tape
from cogsig_kernels.viterbi import forward_backward


def word_mask(lengths: Tensor, words: int) -> Tensor:
    return torch.arange(words, device=lengths.device) < lengths[..., None]


def max_pool(states: Tensor, lengths: Tensor) -> Tensor:
    padding = ~word_mask(lengths, states.shape[-2])
    return states.masked_fill(padding[..., None], -torch.inf).max(-2).values


def encode(
    signals: Tensor, gains: Tensor, lengths: Tensor, weights: Tensor, pool: bool, tape: Tape | None
) -> Tensor:
    """Each word's states, or with `pool` their maximum. Longest sentences must come first.

    `gains` multiplies each sentence's signals: it is the attention.
    """
    if signals.is_cuda:
        return encode_in_torch(signals, gains, lengths, weights, pool)
    tape = tape or lstm.new_tape(int(lengths.sum()), signals.shape[3])
    compiled: Callable[..., Tensor] = _Compiled.apply
    return compiled(signals, gains, lengths, weights, pool, tape)


def encode_in_torch(
    signals: Tensor, gains: Tensor, lengths: Tensor, weights: Tensor, pool: bool
) -> Tensor:
    models, sentences, words, _ = signals.shape
    # Each sentence is reversed within its own length, so padding comes last in both directions.
    mirror = (lengths[..., None] - 1 - torch.arange(words, device=lengths.device)) % words

    def reverse(values: Tensor) -> Tensor:
        return values.gather(2, mirror[..., None].expand_as(values))

    inputs = torch.stack([signals, reverse(signals)], 1) * gains[:, None, :, None]
    inputs = torch.cat([inputs, torch.ones_like(inputs[..., :1])], -1)
    weights = weights.flatten(0, 1)
    state = cell = signals.new_zeros(2 * models, sentences, HIDDEN)
    steps = []
    for word in inputs.flatten(0, 1).unbind(2):
        gates = torch.cat([state, word], -1) @ weights
        let_in, forget, candidate, let_out = gates.split(HIDDEN, -1)
        cell = torch.addcmul(forget.sigmoid() * cell, let_in.sigmoid(), candidate.tanh())
        state = let_out.sigmoid() * cell.tanh()
        steps.append(state)
    forwards, backwards = torch.stack(steps, 2).unflatten(0, (models, 2)).unbind(1)
    if pool:
        return max_pool(torch.cat([forwards, backwards], -1), lengths)[:, :, None]
    return torch.cat([forwards, reverse(backwards)], -1)


class _Compiled(torch.autograd.Function):
    """The Bi-LSTM in Numba. `forward` writes to the tape what `backward` needs."""

    @staticmethod
    def forward(
        ctx: Any,
        signals: Tensor,
        gains: Tensor,
        lengths: Tensor,
        weights: Tensor,
        pool: bool,
        tape: Tape,
    ) -> Tensor:
        values, factors, counts, matrices = (
            tensor.detach().contiguous().numpy()
            for tensor in (signals.transpose(1, 2), gains, lengths, weights)
        )
        models, words, sentences, _ = values.shape
        states = np.zeros((models, sentences, 1 if pool else words, 2 * HIDDEN), np.float32)
        lstm.forward(values, factors, counts, matrices, tape, states)
        ctx.kept = values, factors, counts, matrices, tape, states
        return torch.from_numpy(states)

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        values, factors, counts, matrices, tape, states = ctx.kept
        transposed = np.ascontiguousarray(matrices[:, :, :-1].swapaxes(2, 3))
        d_states = d_outputs[0].numpy().copy()
        d_gains, d_weights = np.zeros_like(factors), np.empty_like(matrices)
        lstm.backward(values, counts, transposed, tape, states, d_states, d_gains, d_weights)
        return None, torch.from_numpy(d_gains), None, torch.from_numpy(d_weights), None, None


def likelihoods(
    scores: Tensor, lengths: Tensor, labels: Tensor, start: Tensor, moves: Tensor, end: Tensor
) -> Tensor:
    """For each model, the log-likelihood of all its sentences' `labels`."""
    mask = word_mask(lengths, scores.shape[2])

    def total(table: Tensor, places: Tensor, used: Tensor) -> Tensor:
        # Counted, not gathered: on a GPU, a gather's gradient is summed in no fixed order.
        table = table.flatten(1)
        counts = torch.zeros_like(table).scatter_add_(1, places.flatten(1), used.flatten(1).float())
        return (table * counts).sum(1)

    pairs = labels[..., :-1] * scores.shape[3] + labels[..., 1:]
    path = (
        (scores.gather(3, labels[..., None])[..., 0] * mask).sum((1, 2))
        + total(start, labels[..., 0], mask[..., 0])
        + total(moves, pairs, mask[..., 1:])
        + total(end, labels.gather(2, lengths[..., None] - 1), mask[..., 0])
    )
    all_paths = all_paths_in_torch if scores.is_cuda else _AllPaths.apply
    return path - all_paths(scores, lengths, start, moves, end)


def all_paths_in_torch(
    scores: Tensor, lengths: Tensor, start: Tensor, moves: Tensor, end: Tensor
) -> Tensor:
    """The log-partition, by scaled sums: those are matrix products, and `logsumexp` is not."""
    top = scores.detach().amax(-1, keepdim=True)
    reach, factors = start.exp()[:, None], moves.exp()
    beliefs, totals = [], []
    for evidence in (scores - top).exp().unbind(2):
        belief = reach * evidence
        totals.append(belief.sum(-1, keepdim=True))
        beliefs.append(belief / totals[-1])
        reach = torch.bmm(beliefs[-1], factors)
    steps = (torch.cat(totals, 2).log() + top[..., 0]) * word_mask(lengths, scores.shape[2])
    endings = (torch.stack(beliefs, 2) * end.exp()[:, None, None]).sum(-1)
    return steps.sum((1, 2)) + endings.gather(2, lengths[..., None] - 1).log().sum((1, 2))


class _AllPaths(torch.autograd.Function):
    """The log-partition in Numba. Its gradients are the expected counts."""

    @staticmethod
    def forward(
        ctx: Any, scores: Tensor, lengths: Tensor, start: Tensor, moves: Tensor, end: Tensor
    ) -> Tensor:
        rows = word_mask(lengths, scores.shape[2]).flatten().nonzero()[:, 0]
        words = scores.flatten(0, 2).index_select(0, rows)
        top = words.amax(1, keepdim=True)
        evidence = (words - top).exp().numpy()
        factors = [tensor.exp().numpy() for tensor in (start, moves, end)]
        results, counts = [], []
        for model, (first, stop) in enumerate(pairwise(offsets_of(lengths.sum(1).numpy()))):
            offsets = offsets_of(lengths[model].numpy())
            opening, moving, closing = (factor[model] for factor in factors)
            ahead, behind, onward, totals = forward_backward(
                evidence[first:stop], offsets, opening, moving, closing
            )
            results.append(totals.sum() + top.numpy()[first:stop].sum())
            chances = evidence[first:stop] = ahead * behind
            pairs = moving * (ahead[:-1].T @ onward[1:])
            counts.append((chances[offsets[:-1]].sum(0), pairs, chances[offsets[1:] - 1].sum(0)))
        d_scores = scores.new_zeros(scores.shape)
        d_scores.flatten(0, 2).index_copy_(0, rows, torch.from_numpy(evidence))
        d_crf = (torch.from_numpy(np.stack(part)) for part in zip(*counts, strict=True))
        ctx.save_for_backward(d_scores, *d_crf)
        return scores.new_tensor(results)

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        d_scores, *d_crf = (
            gradient * d_outputs[0].view(-1, *[1] * (gradient.ndim - 1))
            for gradient in ctx.saved_tensors
        )
        return d_scores, None, *d_crf
