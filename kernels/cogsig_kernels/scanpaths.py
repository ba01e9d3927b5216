"""Scanpaths: draw new ones, and go through recorded ones to list the choices that readers had.

At each fixation a reader chooses among the words from `BACK` before to `AHEAD` after, and the end
of the text. A choice's weight is a product of:

- one for its offset, given the context: the last saccade, the phase, and whether the last word has
  been reached;
- the reader's own, for its kind of saccade;
- the fixated word's, for launching that kind of saccade in this phase;
- the target word's, for its status;
- one for each new word that it passes over.

A trained model depends on these columns and their order, so a change is a new bundle format.
"""

import numpy as np

from cogsig_kernels.hashing import scrambled
from cogsig_kernels.jit import Bytes, Floats, Hashes, Ints, compiled_kernel, inlined

BACK, AHEAD = 12, 8
END = BACK + 1 + AHEAD
"""The choice to stop reading. The choices before it are the offsets, in order."""
SACCADES = ("further_back", "back", "same", "next", "second", "third", "further", "end")
KIND_OF_CHOICE = np.append(np.arange(-BACK, AHEAD + 1).clip(-2, 4) + 2, SACCADES.index("end"))
FIRST, AGAIN, BEHIND, STARTING = PHASES = range(4)
"""The eyes are on the furthest word so far, for the first time or again; behind that word; or not
yet on the text."""
NEW, SKIPPED, FIXATED, FURTHEST, CLOSED = range(5)
"""A target's status. `CLOSED` marks a choice that cannot be made, such as one outside the text."""
KINDS, _PHASES = len(SACCADES), len(PHASES)
CONTEXTS = 2 * _PHASES * KINDS

# The columns of a word's scores: by phase and kind, by status, a single one, and by phase.
LAUNCH, TARGET = 0, _PHASES * KINDS
PASSING = TARGET + CLOSED
DURATION = PASSING + 1
SCORES = DURATION + STARTING
PACE, TRAITS = KINDS, KINDS + 1
"""A reader has a factor for each kind of saccade, and then one for durations: the pace."""

_EDGE, _MOST_STRAYS = 3, 2
"""Reading begins on one of a text's first `_EDGE` words, and reaches one of its last `_EDGE`.
After more than `_MOST_STRAYS` fixations in a row that are out of reach, the eyes have moved on."""
STEP = ("word", "furthest", "stop", "phase", "context", "choice")
_MOST_PER_WORD, _SPARE_WORDS = 8, 8
"""A reader who has spent this many fixations a word only moves on, so that every path ends. The
spare words leave room to linger at the start."""
_NEXT_STATE, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


@inlined
def _open_text(statuses: Bytes, size: int) -> None:
    """Word `w` is at `w + BACK + 1`, so the choices from word `w` begin at `w + 1`."""
    statuses[: size + END] = CLOSED
    statuses[BACK + 1 : BACK + 1 + size] = NEW


@inlined
def _moved(statuses: Bytes, furthest: int, word: int) -> tuple[int, int]:
    """Fixate `word`, and give the furthest word and the phase."""
    if word < furthest:
        statuses[BACK + 1 + word] = FIXATED
        return furthest, BEHIND
    if word == furthest:
        return word, AGAIN
    if furthest >= 0:
        statuses[BACK + 1 + furthest] = FIXATED
    for passed in range(furthest + 1, word):
        statuses[BACK + 1 + passed] = SKIPPED
    statuses[BACK + 1 + word] = FURTHEST
    return word, FIRST


@inlined
def _context(last_choice: int, phase: int, furthest: int, size: int) -> int:
    return int(KIND_OF_CHOICE[last_choice] + KINDS * (phase + _PHASES * (furthest == size - 1)))


@inlined
def _may_end(furthest: int, size: int) -> bool:
    return furthest >= 0 and size - furthest <= _EDGE


@compiled_kernel
def draw_paths(
    edges: Ints, texts: Ints, seeds: Hashes, traits: Floats, tables: tuple[Floats, Floats, Floats]
) -> tuple[Ints, Ints, Ints]:
    """Where each trial's fixations begin, and each fixation's word and duration.

    Trial `t` is of text `texts[t]`, by a reader with `traits[t]`. `edges` are the texts' offsets.
    `weights` is words × `SCORES`, and `by_offset` is `CONTEXTS` × choices. A duration is one
    of those that are usual, times the word's weight and the reader's pace.
    """
    weights, by_offset, usual_durations = tables
    sizes = edges[texts + 1] - edges[texts]
    room = (_MOST_PER_WORD + 1) * (sizes.sum() + _SPARE_WORDS * len(sizes))
    words, durations = np.empty(room, np.int64), np.empty(room, np.int64)
    offsets, count = np.zeros(len(sizes) + 1, np.int64), 0
    statuses, sums = np.empty(edges[-1] + END, np.uint8), np.empty(END, np.float32)
    for trial in range(len(sizes)):
        first, size, state = edges[texts[trial]], sizes[trial], seeds[trial]
        _open_text(statuses, size)
        word, furthest, phase, choice = -1, -1, STARTING, END
        while True:
            context, site = _context(choice, phase, furthest, size), first + max(word, 0)
            is_late = count - offsets[trial] >= _MOST_PER_WORD * (furthest + _SPARE_WORDS)
            lowest = BACK + 1 if is_late else max(BACK - word, 0)
            stop = BACK + 1 + min(size - 1 - word, _EDGE if phase == STARTING else AHEAD)
            total, passing = np.float32(0), np.float32(1)
            for choice in range(lowest, stop):
                kind, status = KIND_OF_CHOICE[choice], statuses[word + 1 + choice]
                target = np.uint64(first + word + choice - BACK)
                own = by_offset[context, choice] * traits[trial, kind]
                own *= weights[site, LAUNCH + KINDS * phase + kind]
                total += own * weights[target, TARGET + status] * passing
                sums[choice] = total
                if status == NEW:
                    passing *= weights[target, PASSING]
            highest = stop - 1
            if _may_end(furthest, size):
                own = by_offset[context, END] * traits[trial, KINDS - 1]
                own *= weights[site, LAUNCH + KINDS * phase + KINDS - 1]
                for unread in range(first + furthest + 1, first + size):
                    own *= weights[unread, PASSING]
                total, highest = total + own, stop

            # SplitMix64. Its upper bits pick the saccade, and its lower ones the duration.
            state += _NEXT_STATE
            bits = scrambled(state)
            drawn, choice = total * np.int64(bits >> _HALF) / 2.0**32, lowest
            for below in range(lowest, highest):
                choice += sums[below] <= drawn
            if choice >= stop:
                break
            word += choice - BACK
            furthest, phase = _moved(statuses, furthest, word)
            usual = usual_durations[bits % np.uint64(len(usual_durations))]
            factor = weights[first + word, DURATION + phase] * traits[trial, PACE]
            words[count], durations[count] = first + word, max(usual * factor + 0.5, 1)
            count += 1
        offsets[trial + 1] = count
    return offsets, words[:count], durations[:count]


@compiled_kernel
def replay(edges: Ints, texts: Ints, offsets: Ints, words: Ints) -> tuple[Ints, Bytes]:
    """The `STEP` of each recorded saccade, and the status of each of its choices.

    The arguments are as `draw_paths` takes and gives them. A trial has a step more than it has
    fixations: the first comes from before the text.

    A fixation beyond every choice is mostly a stray one on another line, or the eyes' resting place
    as the text appeared. To take it for the furthest word would make all that follows look like
    rereading. So it is passed over, and its step has no open choice; nor has an end in mid-text.
    If the eyes stay away, they did jump, and what follows is taken as reading on from there.
    """
    steps = np.zeros((len(words) + len(texts), len(STEP)), np.int64)
    options = np.full((len(steps), END + 1), CLOSED, np.uint8)
    statuses = np.empty(edges[-1] + END, np.uint8)
    for trial, text in enumerate(texts):
        first, size = edges[text], edges[text + 1] - edges[text]
        _open_text(statuses, size)
        word, furthest, phase, choice, strays = -1, -1, STARTING, END, 0
        for fixation in range(offsets[trial], offsets[trial + 1] + 1):
            step, is_last = fixation + trial, fixation == offsets[trial + 1]
            offset = 0 if is_last else words[fixation] - first - word
            ahead = _EDGE if phase == STARTING else AHEAD
            if not (_may_end(furthest, size) if is_last else -BACK <= offset <= ahead):
                if (strays := strays + 1) > _MOST_STRAYS and not is_last:
                    word, choice, strays = word + offset, BACK + 1, 0
                    statuses[BACK + 1 + word : BACK + 2 + furthest] = NEW
                    furthest, phase = _moved(statuses, min(furthest, word - 1), word)
                continue
            context, choice = _context(choice, phase, furthest, size), offset + BACK
            choice = END if is_last else choice
            steps[step] = first + word, first + furthest, first + size, phase, context, choice
            options[step, : BACK + 1 + ahead] = statuses[word + 1 : word + BACK + 2 + ahead]
            options[step, END] = NEW if _may_end(furthest, size) else CLOSED
            word, strays = word + offset, 0
            furthest, phase = _moved(statuses, furthest, word)
    return steps, options
