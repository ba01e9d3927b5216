import lightgbm
import numpy as np
import pytest

from cogsig_infer.devices import open_session
from cogsig_train.export import trees as tree_export
from cogsig_train.export.graph import Graph
from cogsig_train.export.trees import add_trees, check_trees

QUIET = {"verbosity": -1, "num_threads": 1, "min_data_in_leaf": 2, "min_data_in_bin": 1}


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    features = random.normal(size=(400, 4)).astype(np.float32)
    features[:, 1] = features[:, 1].round()
    values = features[:, 0] + (features[:, 1] >= 0) + np.abs(features[:, 2:]).sum(1)
    features[:60, 2] = np.nan
    values[:60] += 9
    return features, values


def boost(features, values, **parameters):
    return lightgbm.train({**QUIET, **parameters}, lightgbm.Dataset(features, values), 20)


def run(boosters, features):
    graph = Graph()
    trees = add_trees(graph, graph.input("x", ["words", 4]), boosters)
    graph.output("y", graph.op("Mul", trees, np.array(2, np.float32)), ["words", len(boosters)])
    return open_session(graph.serialize(), "cpu", 1).run(None, {"x": features})[0] / 2


@pytest.mark.parametrize("objective", ["l2", "l1"])
def test_trees_agree_with_lightgbm_at_and_around_every_threshold(data, objective):
    features, values = data
    boosters = [boost(features, sign * values, objective=objective) for sign in (1, -3)]
    splits = boosters[0].trees_to_dataframe().dropna(subset="threshold")
    rows = [features]
    for name, threshold in zip(splits.split_feature, splits.threshold, strict=True):
        edge = np.float32(min(threshold, 1e38))
        for value in (edge, *np.nextafter(edge, np.float32([-np.inf, np.inf])), np.nan, 0, np.inf):
            rows.append(features[::40].copy())
            rows[-1][:, int(name.removeprefix("Column_"))] = value
    rows = np.concatenate(rows)
    expected = np.column_stack([booster.predict(rows, num_threads=1) for booster in boosters])
    np.testing.assert_allclose(run(boosters, rows), expected, atol=2e-5)


def test_a_constant_measure_is_a_single_leaf(data):
    assert run([boost(data[0], np.full(400, 7.5))], data[0][:2]).tolist() == [[7.5], [7.5]]


def test_the_check_catches_thresholds_rounded_to_the_nearest_float(data, monkeypatch):
    boosters = [boost(*data)]
    check_trees(boosters, data[0])
    monkeypatch.setattr(tree_export, "_as_float32", lambda t: float(np.float32(min(t, 1e38))))
    with pytest.raises(RuntimeError, match="disagrees"):
        check_trees(boosters, data[0])


@pytest.mark.parametrize(
    "parameters",
    [
        {"objective": "regression", "reg_sqrt": True},
        {"zero_as_missing": True},
        {"linear_tree": True},
    ],
)
def test_the_check_catches_trees_that_would_change_their_meaning(data, parameters):
    with pytest.raises(RuntimeError, match="disagrees"):
        check_trees([boost(*data, **parameters)], data[0])
