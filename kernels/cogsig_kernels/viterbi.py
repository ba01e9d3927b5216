"""A linear-chain CRF: the best labels, and each label's probability.

`scores` is words × labels, and sentence `s` is its rows `offsets[s]` to `offsets[s + 1]`.
`moves[i, j]` scores label `j` after label `i`; `start` and `end` score a sentence's edges.
"""

import numpy as np

from cogsig_kernels.jit import Doubles, Floats, Ints, compiled_kernel, inlined


@compiled_kernel
def viterbi(scores: Floats, offsets: Ints, start: Floats, moves: Floats, end: Floats) -> Ints:
    """Each word's label on its sentence's best path. Ties go to the lower label."""
    labels = scores.shape[1]
    path = np.empty(len(scores), np.int64)
    came_from = np.zeros(scores.shape, np.int32)
    best, reach = np.empty(labels, np.float32), np.empty(labels, np.float32)
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        for label in range(labels):
            best[label] = start[label] + scores[first, label]
        for word in range(first + 1, stop):
            source = came_from[word]
            top = best.max()  # Taken off, so that a long sentence loses no precision.
            reach[:] = -np.inf
            for before in range(labels):
                so_far, move = best[before] - top, moves[before]
                for label in range(labels):
                    total = so_far + move[label]
                    better = total > reach[label]
                    source[label] = before if better else source[label]
                    reach[label] = total if better else reach[label]
            for label in range(labels):
                best[label] = reach[label] + scores[word, label]
        for label in range(labels):
            best[label] += end[label]
        path[stop - 1] = best.argmax()
        for word in range(stop - 1, first, -1):
            path[word - 1] = came_from[word, path[word]]
    return path


@inlined
def _spread(weights: Floats, matrix: Floats, result: Floats) -> None:
    """`result = weights @ matrix`. The runtime has no BLAS for Numba to call."""
    result[:] = 0
    for row in range(len(weights)):
        weight, factors = weights[row], matrix[row]
        for column in range(len(result)):
            result[column] += weight * factors[column]


@compiled_kernel
def forward_backward(
    evidence: Floats, offsets: Ints, start: Floats, moves: Floats, end: Floats
) -> tuple[Floats, Floats, Floats, Doubles]:
    """Sum over all paths. Here every score comes as its exponential.

    Returns `ahead`, `behind`, `onward` and the logarithm of each sentence's total. A label's
    probability is `ahead * behind`; that of label `i` at word `w - 1` and `j` at `w` is
    `ahead[w - 1, i] * moves[i, j] * onward[w, j]`. At a first word, `onward` is zero.
    """
    ahead, behind = np.empty_like(evidence), np.empty_like(evidence)
    onward, backwards = np.zeros_like(evidence), np.ascontiguousarray(moves.T)
    scales, totals = np.empty(len(evidence), np.float32), np.zeros(len(offsets) - 1)
    labels = len(start)
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        for word in range(first, stop):
            belief = ahead[word]
            if word > first:
                _spread(ahead[word - 1], moves, belief)
            total = np.float32(0)
            for label in range(labels):
                belief[label] = evidence[word, label] * (
                    belief[label] if word > first else start[label]
                )
                total += belief[label] * end[label] if word == stop - 1 else belief[label]
            totals[sentence] += np.log(total)
            scales[word] = 1 / total
            for label in range(labels):
                belief[label] *= scales[word]
        for label in range(labels):
            behind[stop - 1, label] = end[label]
        for word in range(stop - 1, first, -1):
            for label in range(labels):
                onward[word, label] = behind[word, label] * evidence[word, label] * scales[word]
            _spread(onward[word], backwards, behind[word - 1])
    return ahead, behind, onward, totals


def decode(
    scores: Floats, offsets: Ints, start: Floats, moves: Floats, end: Floats
) -> tuple[Ints, Floats]:
    """Each word's label on the best path, and each label's probability over all paths."""
    evidence = np.exp(scores - scores.max(1, keepdims=True))
    ahead, behind, _, _ = forward_backward(
        evidence, offsets, np.exp(start), np.exp(moves), np.exp(end)
    )
    return viterbi(scores, offsets, start, moves, end), ahead * behind
