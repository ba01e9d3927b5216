"""A stack of small Bi-LSTMs, forwards and backwards. For training only: it needs SciPy's BLAS.

Each model reads its own batch, longest sentence first. Words are packed step by step, so that
no work is spent on padding and one model's batch stays in the processor's cache.

`signals` is models × words × sentences × signals, and is multiplied by `gains`, which is models
× sentences × signals. `weights` is models × 2 directions × (hidden + signals + 1) × gates, with
the gates in torch's order: input, forget, candidate, output. `states` is models × sentences ×
words × (2 × hidden); where its words axis has size 1, it holds the maximum over the sentence.
"""

import numpy as np

from cogsig_kernels.jit import Floats, Ints, compiled_kernel, inlined

HIDDEN = 20
"""Fixed, so that the compiler can unroll the loops over it."""
GATES = 4 * HIDDEN
_FORGET, _CANDIDATE, _OUTPUT = HIDDEN, 2 * HIDDEN, 3 * HIDDEN
_ZERO, _HALF, _ONE, _SATURATED = np.array([0, 0.5, 1, 8], np.float32)
_P1, _P2, _P3 = np.array([0.129249587, 0.00295026284, 1.14205411e-5], np.float32)
_Q1, _Q2, _Q3, _Q4 = np.array([0.462581881, 0.0238124322, 2.38563255e-4, 2.45678134e-7], np.float32)

Tape = tuple[Floats, Floats, Floats, Floats, Floats]
"""By direction and packed word: the gates' inputs, the gates, the cell, its tanh, the state."""


def new_tape(words: int, signals: int) -> Tape:
    inputs, gates, cells, squashed, states = (
        np.empty((2, words, width), np.float32)
        for width in (HIDDEN + signals + 1, GATES, HIDDEN, HIDDEN, HIDDEN)
    )
    return inputs, gates, cells, squashed, states


@inlined
def _tanh(x: np.float32) -> np.float32:
    """A minimax rational fit, within 5e-7. Unlike the C library's tanh, it vectorises."""
    x = min(max(x, -_SATURATED), _SATURATED)
    s = x * x
    above = ((_P3 * s + _P2) * s + _P1) * s + _ONE
    below = (((_Q4 * s + _Q3) * s + _Q2) * s + _Q1) * s + _ONE
    return np.float32(x * above / below)


@inlined
def _step_starts(lengths: Ints, first: int) -> Ints:
    """Step `t` of sentence `s` is packed at row `starts[t] + s`."""
    starts = np.empty(lengths[0] + 1, np.int64)
    starts[0], reading = first, len(lengths)
    for step in range(lengths[0]):
        while lengths[reading - 1] <= step:
            reading -= 1
        starts[step + 1] = starts[step] + reading
    return starts


@inlined
def _recur(weights: Floats, starts: Ints, tape: Tape) -> None:
    """One direction of one model, over inputs that are already on the tape."""
    inputs, gates, cells, squashed, states = tape
    for step in range(len(starts) - 1):
        first, stop = starts[step], starts[step + 1]
        back = first - starts[step - 1] if step else 0
        for row in range(first, stop):
            for unit in range(HIDDEN):
                inputs[row, unit] = states[row - back, unit] if step else 0
        np.dot(inputs[first:stop], weights, gates[first:stop])
        for row in range(first, stop):
            for gate in range(GATES):  # sigmoid(x) is tanh(x / 2) / 2 + 1 / 2.
                scale = _ONE if _CANDIDATE <= gate < _OUTPUT else _HALF
                gates[row, gate] = _tanh(gates[row, gate] * scale) * scale + (_ONE - scale)
        for row in range(first, stop):
            for unit in range(HIDDEN):
                kept = gates[row, _FORGET + unit] * cells[row - back, unit] if step else _ZERO
                cells[row, unit] = kept + gates[row, unit] * gates[row, _CANDIDATE + unit]
        flat, result = cells[first:stop].reshape(-1), squashed[first:stop].reshape(-1)
        for place in range(len(flat)):
            result[place] = _tanh(flat[place])
        for row in range(first, stop):
            for unit in range(HIDDEN):
                states[row, unit] = gates[row, _OUTPUT + unit] * squashed[row, unit]


@compiled_kernel
def forward(
    signals: Floats, gains: Floats, lengths: Ints, weights: Floats, tape: Tape, states: Floats
) -> None:
    """Fill `tape`, and `states` as far as each sentence goes."""
    first, pooled, width = 0, states.shape[2] == 1, signals.shape[3]
    for model in range(len(signals)):
        starts = _step_starts(lengths[model], first)
        for way in range(2):
            part = (tape[0][way], tape[1][way], tape[2][way], tape[3][way], tape[4][way])
            inputs, packed = part[0], part[4]
            for sentence, length in enumerate(lengths[model]):
                for step in range(length):
                    row, word = starts[step] + sentence, length - 1 - step if way else step
                    for signal in range(width):
                        value = signals[model, word, sentence, signal]
                        inputs[row, HIDDEN + signal] = value * gains[model, sentence, signal]
                    inputs[row, HIDDEN + width] = 1
            _recur(weights[model, way], starts, part)
            for sentence, length in enumerate(lengths[model]):
                for step in range(length):
                    row, word = starts[step] + sentence, length - 1 - step if way else step
                    state = states[model, sentence, 0 if pooled else word, way * HIDDEN :]
                    for unit in range(HIDDEN):
                        highest = state[unit] if pooled and step else -_ONE
                        state[unit] = max(highest, packed[row, unit])
        first = starts[-1]


@inlined
def _gates_back(
    gates: Floats, squashed: Floats, before: Floats, d_states: Floats, d_cells: Floats
) -> None:
    """One step: `gates` become their gradients, and `d_cells` that of the cells `before`."""
    for sentence in range(len(gates)):
        gate = gates[sentence]  # Indexed in two dimensions, this loop is not vectorised.
        for unit in range(HIDDEN):
            let_in, forget = gate[unit], gate[_FORGET + unit]
            candidate, let_out = gate[_CANDIDATE + unit], gate[_OUTPUT + unit]
            tanh, d_state = squashed[sentence, unit], d_states[sentence, unit]
            d_cell = d_cells[sentence, unit] + d_state * let_out * (_ONE - tanh * tanh)
            d_cells[sentence, unit] = d_kept = d_cell * forget
            gate[unit] = d_cell * candidate * let_in * (_ONE - let_in)
            gate[_FORGET + unit] = d_kept * before[sentence, unit] * (_ONE - forget)
            gate[_CANDIDATE + unit] = d_cell * let_in * (_ONE - candidate * candidate)
            gate[_OUTPUT + unit] = d_state * tanh * let_out * (_ONE - let_out)


@inlined
def _recur_back(
    weights: Floats, starts: Ints, tape: Tape, d_states: Floats, d_inputs: Floats
) -> None:
    """Back through `_recur`. The gates on the tape become their gradients."""
    _, gates, cells, squashed, _ = tape
    origin = starts[0]
    d_cells = np.zeros((starts[1] - origin, HIDDEN), np.float32)
    nothing = np.zeros_like(d_cells)
    for step in range(len(starts) - 2, -1, -1):
        first, stop = starts[step], starts[step + 1]
        before = cells[starts[step - 1] :] if step else nothing
        _gates_back(
            gates[first:stop], squashed[first:], before, d_states[first - origin :], d_cells
        )
        found = d_inputs[first - origin : stop - origin]
        np.dot(gates[first:stop], weights, found)
        if step:
            earlier = d_states[starts[step - 1] - origin :]
            for sentence in range(stop - first):
                for unit in range(HIDDEN):
                    earlier[sentence, unit] += found[sentence, unit]


@compiled_kernel
def backward(
    signals: Floats,
    lengths: Ints,
    transposed: Floats,
    tape: Tape,
    states: Floats,
    d_states: Floats,
    d_gains: Floats,
    d_weights: Floats,
) -> None:
    """Add to `d_gains` and fill `d_weights`, using up `tape` and `d_states`.

    `transposed` is `weights` without the bias row, its last two axes swapped.
    """
    first, pooled, width = 0, states.shape[2] == 1, signals.shape[3]
    for model in range(len(signals)):
        starts = _step_starts(lengths[model], first)
        stop = starts[-1]
        d_packed = np.empty((stop - first, HIDDEN), np.float32)
        d_inputs = np.empty((stop - first, HIDDEN + width), np.float32)
        for way in range(2):
            part = (tape[0][way], tape[1][way], tape[2][way], tape[3][way], tape[4][way])
            inputs, gates, packed = part[0], part[1], part[4]
            for sentence, length in enumerate(lengths[model]):
                for step in range(length):
                    row, word = starts[step] + sentence, length - 1 - step if way else step
                    state = states[model, sentence, 0 if pooled else word, way * HIDDEN :]
                    d_state = d_states[model, sentence, 0 if pooled else word, way * HIDDEN :]
                    for unit in range(HIDDEN):  # Only the maximum was passed on, and only once.
                        passed = d_state[unit] * np.float32(packed[row, unit] == state[unit])
                        d_packed[row - first, unit] = passed
                        d_state[unit] -= passed
            _recur_back(transposed[model, way], starts, part, d_packed, d_inputs)
            np.dot(inputs[first:stop].T, gates[first:stop], d_weights[model, way])
            for sentence, length in enumerate(lengths[model]):
                for step in range(length):
                    row, word = starts[step] + sentence - first, length - 1 - step if way else step
                    for signal in range(width):
                        value = signals[model, word, sentence, signal]
                        d_gains[model, sentence, signal] += value * d_inputs[row, HIDDEN + signal]
        first = stop
