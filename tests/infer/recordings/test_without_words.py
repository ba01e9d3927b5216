"""Tables of target words, regions and ERPs that have no column of words."""

import numpy as np
import pandas as pd
import pytest

from cogsig_infer import CogsigError, prepare


@pytest.fixture
def regions():
    """A Latin square of eight readers, six items and two conditions, in three named regions."""
    levels = {"subject": range(8), "item": range(1, 7), "region": ["pre", "target", "spill"]}
    rows = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    random = np.random.default_rng(0)
    return rows.assign(
        condition=np.where((rows.subject + rows["item"]) % 2, "easy", "hard"),
        lab=np.where(rows.subject < 4, "north", "south"),
        GD=random.integers(150, 400, len(rows)) * (random.random(len(rows)) < 0.8),
        N400=random.normal(0, 5, len(rows)),
    )


@pytest.mark.parametrize("only_targets", [False, True])
def test_there_is_a_row_for_each_item_condition_and_region(regions, only_targets):
    keys = ["item", "condition", "region"][: 2 if only_targets else 3]
    rows = regions[regions.region == "target"].drop(columns="region") if only_targets else regions
    table = prepare(rows).table.rename(columns={"text_id": "item"}).astype({"item": int})
    assert "word" not in table
    expected = rows.groupby(keys)[["GD", "N400"]].mean()
    np.testing.assert_allclose(table.set_index(keys).loc[expected.index, ["GD", "N400"]], expected)
    assert len(table) == len(expected)


def test_a_missing_region_does_not_shift_the_others(regions):
    rows = regions[~((regions.subject < 4) & (regions.region == "pre"))]
    table = prepare([own for _, own in rows.groupby("subject")]).table
    assert table.groupby("region").n_readers.agg(set).to_dict() == {
        "pre": {2},
        "target": {4},
        "spill": {4},
    }
    means = table.groupby("region").N400.mean().sort_index()
    np.testing.assert_allclose(means, rows.groupby("region").N400.mean())


@pytest.mark.parametrize("command", ["predict", "evaluate", "show", "train"])
def test_commands_that_need_words_say_so(cogsig, regions, tmp_path, command):
    prepare(regions, tmp_path / "means.csv")
    regions.to_csv(tmp_path / "readers.csv", index=False)
    for name in ("means.csv", "readers.csv"):
        run = cogsig(command, tmp_path / name, *["-o", tmp_path / "model"] * (command == "train"))
        assert run.code == 1
        assert "This command needs the words" in run.err
        assert "word=lab" not in run.err


def test_trials_are_not_taken_for_items(regions):
    rows = regions.rename(columns={"item": "sentence_nr"})
    rows["trial"] = (rows.sentence_nr + rows.subject) % 6
    with pytest.raises(CogsigError, match="--column text_id=sentence_nr"):
        prepare(rows)
