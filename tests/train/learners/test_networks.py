"""The two small networks, on a rule that is known, on the CPU and on CUDA."""

import numpy as np
import pytest

from cogsig_infer.devices import open_session
from cogsig_infer.features.spelling import spell
from cogsig_infer.prediction.student import Student
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_train.export.graph import Graph, check_parity
from cogsig_train.learners.network_ensemble import fit_network_ensemble
from cogsig_train.learners.student import TeacherLabels, student_graphs, teach
from cogsig_train.learners.vectors import standardised
from cogsig_train.settings import RecipeSettings

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def sample(seed, words):
    features = np.random.default_rng(seed).normal(5, 2, (words, 4)).astype(np.float32)
    return features, np.column_stack([100 * features[:, 0], np.abs(features[:, 1] - 5)])


def labelled(seed, sentences):
    """One measure is the next word's length, the other the previous word's vector, or 9."""
    lengths = np.random.default_rng(seed).integers(1, 9, (sentences, 6))
    words = Words.from_sentences([["x" * length for length in row] for row in lengths])
    following = np.pad(lengths[:, 1:], ((0, 0), (0, 1)))
    previous = np.pad(lengths[:, :-1] % 2 * 5, ((0, 0), (1, 0)), constant_values=9)
    labels = np.column_stack([following.ravel(), previous.ravel()]).astype(np.float32)
    entries = (lengths.ravel() % 2).astype(np.int32)
    return TeacherLabels(words, spell(words.text, shipped_lexicon("en")), entries, labels)


@pytest.mark.parametrize("device", DEVICES)
def test_a_student_learns_from_its_neighbours_and_vectors_and_repeats_for_a_seed(device):
    lesson, table = labelled(0, 1200), np.array([[-24], [24]], np.int8)
    data = GazeTable("rule", lesson.words, lesson.labels, {"a": "unknown", "b": "unknown"})
    settings = RecipeSettings(device=device)
    graphs, again = (
        student_graphs(teach([lesson], standardised(table), False, settings), table, lesson, data)
        for _ in range(2)
    )
    assert graphs == again
    student = Student(*(open_session(graph, "cpu") for graph in graphs.values()), False, rows=64)
    new = labelled(1, 100)
    entries = new.spelt.values[:, 0].astype(np.int32) % 2
    predicted = student.score(new.words, new.spelt, entries)
    assert (np.abs(predicted - new.labels).mean(0) < 0.15 * new.labels.std(0)).all()


@pytest.mark.parametrize("device", DEVICES)
def test_a_committee_learns_from_the_cells_that_are_there(device):
    features, values = sample(0, 4000)
    values[::2, 1] = np.nan
    committee = fit_network_ensemble(
        features, values, np.ones(4000), RecipeSettings(device=device, threads=1)
    )
    graph = Graph()
    graph.output("gaze", committee.add_to(graph, graph.input("x", ["n", 4])), ["n", 2])
    features, values = sample(1, 500)
    predicted = open_session(graph.serialize(), "cpu").run(None, {"x": features})[0]
    assert (np.abs(predicted - values).mean(0) < 0.15 * values.std(0)).all()


def test_parity_fails_for_a_graph_that_disagrees():
    graph = Graph()
    graph.output("y", graph.op("Relu", graph.input("x", ["n"])), ["n"])
    x = np.array([-1, 2], np.float32)
    check_parity(graph.serialize(), [({"x": x}, [x.clip(0)])])
    with pytest.raises(RuntimeError, match="disagrees"):
        check_parity(graph.serialize(), [({"x": x}, [x])])
