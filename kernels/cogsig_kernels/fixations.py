"""Reading measures from sequences of fixations."""

import numpy as np

from cogsig_kernels.jit import Doubles, Ints, kernel

MEASURES = ("nFix", "FFD", "GD", "GPT", "TRT")
_COUNT, _FIRST, _FIRST_RUN, _GO_PAST, _TOTAL = range(len(MEASURES))
OUTSIDE = -1
"""Stands for the word of a fixation that fell on none."""


@kernel
def word_measures(fixated: Ints, durations: Doubles, trials: Ints, word_count: int) -> Doubles:
    """`MEASURES` × words, from each fixation's word and duration. A skipped word has zeros.

    Trial `t` is fixations `trials[t]` to `trials[t + 1]`, in order, and has words of its own,
    numbered in reading order. A fixation on no word ends a run and counts for nothing.
    """
    measures = np.zeros((len(MEASURES), word_count))
    # Words that the eyes have entered but not yet passed, the leftmost on top. Each holds minus
    # the clock at its entry until it is passed, so that long regressions cost no more than once.
    waiting = np.empty(len(fixated), np.int64)
    for trial in range(len(trials) - 1):
        depth, clock, first_run_on = 0, 0.0, OUTSIDE
        for fixation in range(trials[trial], trials[trial + 1]):
            word, duration = fixated[fixation], durations[fixation]
            if word != first_run_on:
                first_run_on = OUTSIDE
            if word == OUTSIDE:
                continue
            while depth and waiting[depth - 1] < word:
                depth -= 1
                measures[_GO_PAST, waiting[depth]] += clock
            if not measures[_COUNT, word]:
                measures[_FIRST, word], measures[_GO_PAST, word] = duration, -clock
                waiting[depth] = first_run_on = word
                depth += 1
            if word == first_run_on:
                measures[_FIRST_RUN, word] += duration
            measures[_COUNT, word] += 1
            measures[_TOTAL, word] += duration
            clock += duration
        for word in waiting[:depth]:
            measures[_GO_PAST, word] += clock
    return measures
