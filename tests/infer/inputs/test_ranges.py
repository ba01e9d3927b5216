"""Values that no recording could have are refused, in every command and under every name."""

import numpy as np
import pytest

from cogsig_infer import CogsigError, evaluate, prepare, show
from cogsig_infer.bridge.signals import read_signals
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.recordings.gaze_table import read_recorded


@pytest.fixture(scope="module")
def means(examples):
    table = prepare(examples / "interest_areas.tsv").table
    return table[["sentence_id", "word_id", "word", "nFix", "FFD", "TRT", "fixProp"]]


def with_cells(table, column, value, rows=(3,)):
    table = table.copy()
    table.loc[list(rows), column] = value
    return table


READERS = {
    "evaluate": lambda table, units: evaluate(table, units=units),
    "show": lambda table, units: show(table, units=units),
    "train": lambda table, units: read_recorded(table, ReadOptions(units=units)),
    "bridge": lambda table, units: read_signals(table, ReadOptions(units=units)).values(
        ["NFIX", "FFD", "TFD", "FP"]
    ),
}


@pytest.mark.parametrize("units", [None, "ms"])
@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize(
    ("column", "value"),
    [("TRT", -999), ("FFD", -1), ("nFix", -9), ("fixProp", 7), ("fixProp", -1), ("TRT", 20)],
)
def test_an_impossible_cell_is_named(means, command, units, column, value):
    with pytest.raises(CogsigError, match=f"row 3: .*{column}(, which)? is {value}"):
        READERS[command](with_cells(means, column, value), units)


@pytest.mark.parametrize(
    "scale", [lambda x: x, lambda x: x / 48, lambda x: (x - x.mean()) / x.std()]
)
@pytest.mark.parametrize("step", [2, 200])
def test_a_code_for_missing_stands_out_on_any_scale(means, scale, step):
    table = means.assign(TRT=scale(means["TRT"]))
    np.testing.assert_array_equal(read_recorded(table, measures=["TRT"]).values[:, 0], table["TRT"])
    with pytest.raises(CogsigError, match="row 1: TRT is -999"):
        read_recorded(with_cells(table, "TRT", -999, range(1, len(table), step)), measures=["TRT"])


def test_predictions_are_checked_too(means):
    evaluate(means, predictions=with_cells(means, "TRT", -3))
    with pytest.raises(CogsigError, match="row 3: TRT is -999"):
        evaluate(means, predictions=with_cells(means, "TRT", -999))


@pytest.mark.parametrize("measures", [(), ["TRT"], ["fixProp"]])
def test_cmcls_scale_does_not_pass_for_milliseconds(corpus, measures):
    path = corpus("cmcl2021")
    assert read_recorded(path, ReadOptions(units="cmcl"), measures=measures).values.max() > 30
    with pytest.raises(CogsigError, match="--units"):
        read_recorded(path, ReadOptions(units="ms"), measures=measures)


def test_a_rescaled_corpus_may_dip_below_zero(corpus):
    assert read_recorded(corpus("provo_rescaled.csv")).values.min() < 0


@pytest.mark.parametrize("name", ["total_reading_time", "IA_DWELL_TIME", "tfd"])
def test_a_measure_is_known_by_any_of_its_names(means, name):
    renamed = means.rename(columns={"TRT": name})
    assert evaluate(renamed, units="ms").unseen == evaluate(means, units="ms").unseen


def test_the_user_may_name_a_measures_column(means):
    renamed = means.rename(columns={"TRT": "x"}).assign(TRT=1.0)
    found = evaluate(renamed, units="ms", columns={"trt": "x"})
    assert found.unseen == evaluate(means, units="ms").unseen
