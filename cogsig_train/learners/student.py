"""The student: two small networks that learn a teacher's labels, and their ONNX graphs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cogsig_infer.devices import open_session
from cogsig_infer.features.neighbourhood import Window
from cogsig_infer.features.spelling import Spellings
from cogsig_infer.prediction.graphs import GRAPH
from cogsig_infer.prediction.student import CODES, WORD_GRAPH
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats, Ints32
from cogsig_kernels.spelling import SPELLING
from cogsig_train.export.graph import Graph, as_array, bounded, check_parity
from cogsig_train.hardware import repeatable, torch_device
from cogsig_train.learners.layers import add_layers, on_raw, relu_layers, weights_of
from cogsig_train.learners.one_cycle import OneCycle, mean_and_spread, train_network
from cogsig_train.learners.vectors import COMMONEST, add_vectors
from cogsig_train.settings import RecipeSettings

WORD_LAYERS = (64, 32)
"""The hidden layers of the word network, which turns a word's spelling into a code."""
CONTEXT_LAYERS = (48, 16)
"""Those of the context network, which turns the codes of a word and its neighbours into gaze."""
SCREEN_LAYERS = (96, 32)
"""In place of those, for a student that also follows line breaks, and so has more to learn."""
LEARNT_VECTOR = 4
"""The size of the vector that is learnt for each of the commonest words."""
_RUNS, _RUN_WORDS = 32, 20
"""A batch is runs of neighbouring words, which share the word network's work."""
_REACH = len(CODES.seen)
_SHIFTS = [shift for distance in range(1, _REACH + 1) for shift in (-distance, distance)]
_MOST_STEPS, _PASSES = 8000, 25
"""Training takes 25 passes over the words, unless that is more than this many steps."""
_LEARNING_RATE, _WEIGHT_DECAY = 8e-3, 0.01

_CHECKED_SENTENCES = (1, 7, 150)


@dataclass(frozen=True)
class TeacherLabels:
    """Some words, and what a teacher predicts for them."""

    words: Words
    spelt: Spellings
    entries: Ints32
    """Each word's row in the table of vectors."""
    labels: Floats
    share: float = 1.0
    """How much of each batch comes from these words, relative to the others."""


class StudentNetwork(nn.Module):
    """It holds the words that it learns from, standardised, and is called on rows of them."""

    def __init__(self, lessons: Sequence[TeacherLabels], vectors: Floats, screen: bool) -> None:
        super().__init__()
        words = Words.join([one.words for one in lessons])
        self.screen = screen
        self.spelling, self.spelling_scale = _standardised(
            [one.spelt.values[one.spelt.of_word] for one in lessons]
        )
        self.place, self.place_scale = _standardised([_place(one, screen) for one in lessons])
        self.labels, self.label_scale = _standardised([one.labels for one in lessons])
        self.entries = nn.Buffer(torch.from_numpy(np.concatenate([o.entries for o in lessons])))
        shifted = words.positions[:, None] + _SHIFTS
        inside = (shifted >= 0) & (shifted < np.repeat(words.lengths, words.lengths)[:, None])
        self.inside = nn.Buffer(torch.from_numpy(inside))

        self.vectors = nn.Buffer(torch.from_numpy(vectors))
        # The last row is for all the rarer words.
        self.learnt = nn.Parameter(torch.zeros(min(COMMONEST + 1, len(vectors)), LEARNT_VECTOR))
        spelt = self.spelling.shape[1] + LEARNT_VECTOR + vectors.shape[1]
        self.word_layers = relu_layers(spelt, *WORD_LAYERS, CODES.own)
        hidden = SCREEN_LAYERS if screen else CONTEXT_LAYERS
        self.context_layers = relu_layers(CODES.width(screen), *hidden, self.labels.shape[1])

    def forward(self, rows: Tensor) -> Tensor:
        """Standardised labels for runs of rows, less `_REACH` at either end of each run."""
        entries = _taken(self.entries, rows)
        learnt = nn.functional.embedding(entries.clamp(max=len(self.learnt) - 1), self.learnt)
        spelt = [_taken(self.spelling, rows), learnt, _taken(self.vectors, entries)]
        codes = self.word_layers(torch.cat(spelt, 2))
        own, count = rows[:, _REACH:-_REACH], rows.shape[1] - 2 * _REACH
        inside = _taken(self.inside, own)
        around = [
            codes[:, _REACH + shift :][:, :count, : CODES.seen[abs(shift) - 1]]
            * inside[..., at, None]
            for at, shift in enumerate(_SHIFTS)
        ]
        context = torch.cat([codes[:, _REACH:-_REACH], *around, _taken(self.place, own)], 2)
        standard: Tensor = self.context_layers(context)
        return standard

    def runs(self, firsts: Tensor, count: int) -> Tensor:
        """The rows that `forward` needs for `count` words from each of `firsts`."""
        steps = torch.arange(-_REACH, count + _REACH, device=firsts.device)
        return (firsts[:, None] + steps) % len(self.labels)


def teach(
    lessons: Sequence[TeacherLabels],
    vectors: Floats,
    screen: bool,
    settings: RecipeSettings,
    start: Callable[[StudentNetwork], None] | None = None,
) -> StudentNetwork:
    """`start` sets the new student's first weights, in place of random ones."""
    device = torch_device(settings.device)
    # Layers this small gain nothing from a second thread, and one makes every machine agree.
    with repeatable(settings.seed, threads=1):
        student = StudentNetwork(lessons, vectors, screen).to(device)
        if start:
            start(student)
        steps = min(_MOST_STEPS, max(_PASSES * len(student.labels) // (_RUNS * _RUN_WORDS), 100))
        batches = iter(_first_rows(lessons, steps, settings.seed).to(device))

        def loss() -> Tensor:
            rows = student.runs(next(batches), _RUN_WORDS)
            labels = _taken(student.labels, rows[:, _REACH:-_REACH])
            return nn.functional.smooth_l1_loss(student(rows), labels, beta=0.3)

        plan = OneCycle(steps, _LEARNING_RATE, _WEIGHT_DECAY)
        train_network(student, loss, plan, settings, "Teaching the network")
    return student


def _first_rows(lessons: Sequence[TeacherLabels], steps: int, seed: int) -> Tensor:
    """Steps × runs: where each run starts, drawn from each lesson by its share."""
    chances = np.concatenate([np.full(len(o.words), o.share / len(o.words)) for o in lessons])
    drawn = np.random.default_rng(seed).choice(
        len(chances), (steps, _RUNS), p=chances / chances.sum()
    )
    return torch.from_numpy(drawn - _RUN_WORDS // 2)


def _place(lesson: TeacherLabels, screen: bool) -> Floats:
    """The features of each word's place: the context network's input, less the words' codes."""
    nothing = np.zeros((len(lesson.spelt.keys), 0), np.float32)
    return Window(0, np.zeros(0, np.int64)).rows(
        nothing, lesson.spelt, lesson.words.offsets, screen
    )


def _standardised(parts: Sequence[Floats]) -> tuple[Tensor, tuple[Floats, Floats]]:
    mean, spread = mean_and_spread(values := np.concatenate(parts))
    return nn.Buffer(torch.from_numpy((values - mean) / spread)), (mean, spread)


def _taken(table: Tensor, rows: Tensor) -> Tensor:
    return table.index_select(0, rows.flatten()).view(*rows.shape, *table.shape[1:])


def student_graphs(
    student: StudentNetwork, table: NDArray[np.int8], first: TeacherLabels, bounds: GazeTable
) -> dict[str, bytes]:
    """By file name. They are checked against the torch model, on its `first` lesson."""
    words = _word_graph(student, table).serialize()
    _check(student, words, _context_graph(student, None).serialize(), first)
    return {WORD_GRAPH: words, GRAPH: _context_graph(student, bounds).serialize()}


def _word_graph(student: StudentNetwork, table: NDArray[np.int8]) -> Graph:
    graph = Graph()
    spelling = graph.input("spelling", ["words", len(SPELLING)])
    entries = graph.input("entries", ["words"], np.int32)
    common = graph.op("Min", entries, np.array(len(student.learnt) - 1, np.int32))
    parts = [spelling, graph.op("Gather", as_array(student.learnt), common)]
    if table.shape[1]:
        parts.append(add_vectors(graph, table, entries))
    first, *others = weights_of(student.word_layers)
    layers = [on_raw(first, slice(len(SPELLING)), *student.spelling_scale), *others]
    codes = add_layers(graph, graph.op("Concat", *parts, axis=1), layers)
    graph.output("codes", codes, ["words", CODES.own])
    return graph


def _context_graph(student: StudentNetwork, bounds: GazeTable | None) -> Graph:
    graph = Graph()
    context = graph.input("context", ["words", CODES.width(student.screen)])
    first, *middle, (last, bias) = weights_of(student.context_layers)
    first = on_raw(first, slice(-student.place.shape[1], None), *student.place_scale)
    mean, spread = student.label_scale
    gaze = add_layers(graph, context, [first, *middle, (last * spread, bias * spread + mean)])
    gaze = gaze if bounds is None else bounded(graph, gaze, bounds)
    graph.output("gaze", gaze, ["words", len(mean)])
    return graph


def _check(student: StudentNetwork, words: bytes, context: bytes, lesson: TeacherLabels) -> None:
    mean, spread = student.label_scale
    # A row for each word, since two alike may be in different languages here.
    spelt, rows = lesson.spelt, lesson.spelt.of_word
    spelt = Spellings(spelt.values[rows], spelt.keys[rows], np.arange(len(rows), dtype=np.int32))
    spelt.of_word.flags.writeable = rows.flags.writeable  # Or the kernel is compiled again.
    inputs = {"spelling": spelt.values, "entries": lesson.entries}
    codes = open_session(words, "cpu", threads=1).run(None, inputs)[0]
    cases = []
    for sentences in _CHECKED_SENTENCES:
        offsets = lesson.words.offsets[: sentences + 1]
        standard = student(student.runs(torch.zeros(1, dtype=torch.long), offsets[-1]))[0]
        inputs = {"context": CODES.rows(codes, spelt, offsets, student.screen)}
        cases.append((inputs, [as_array(standard) * spread + mean]))
    check_parity(context, cases)
