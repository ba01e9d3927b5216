"""Conditions, groups, regions, first passes and ERPs."""

import json

import numpy as np
import pandas as pd
import pytest

from cogsig_infer import CogsigError, prepare
from cogsig_infer.recordings.gaze_table import read_recorded

READER = "RECORDING_SESSION_LABEL"


@pytest.fixture
def previews(trials):
    """Two conditions with the same wording, in a Latin square."""
    cells = [(reader, item) for reader in range(4) for item in range(11, 15)]
    rows = trials(*((r, i, f"Item{i} is here.", [200 + (r + i) % 2 * 100] * 3) for r, i in cells))
    return rows.assign(cond=np.where(rows.TRT == 200, "valid", "invalid"))


def test_conditions_stay_apart_and_join_back(previews):
    table = prepare(previews).table
    assert table.groupby("condition").TRT.agg(set).to_dict() == {"invalid": {300}, "valid": {200}}
    rows = prepare(previews, per_reader=True).table
    joined = rows.astype({"reader": int, "text_id": int}).merge(
        previews, on=["reader", "text_id", "word_id"]
    )
    assert len(joined) == len(previews)
    assert joined.condition.tolist() == joined.cond.tolist()
    pd.testing.assert_frame_equal(prepare(rows).table, table)


def test_conditions_that_differ_only_by_case_or_a_space_stay_apart(trials):
    times = {"HF": 200, "Hf": 300, "hF": 400, "hf": 500, "h f": 600}
    rows = trials(*((label, 1, "Owls hunt.", [time] * 2) for label, time in times.items()))
    table = prepare(rows.assign(condition=rows.reader)).table
    assert table.groupby("condition").TRT.mean().to_dict() == times


def test_a_condition_with_an_unknown_name_is_not_averaged(previews):
    rows = previews.rename(columns={"cond": "mask"})
    with pytest.raises(CogsigError, match=r"condition=mask.*session=mask"):
        prepare(rows)
    assert set(prepare(rows, columns={"condition": "mask"}).table.TRT) == {200, 300}
    assert set(prepare(rows, columns={"session": "mask"}).table.TRT) == {250}


def test_groups_have_their_own_means_and_reliability(experiment, cogsig, tmp_path):
    rows = experiment.areas.drop(columns="condition")
    rows = pd.concat(
        [
            rows.assign(L1="nl"),
            rows.assign(L1="de", TRT=rows.TRT * 2, **{READER: "x" + rows[READER]}),
        ]
    )
    rows.to_csv(tmp_path / "in.csv", index=False)
    run = cogsig("prepare", tmp_path / "in.csv", "--by", "l1", "--json", "-o", tmp_path / "out.csv")
    table, alone = pd.read_csv(tmp_path / "out.csv"), prepare(experiment.areas)
    assert table[table.L1 == "de"].TRT.sum() == pytest.approx(2 * alone.table.TRT.sum())
    groups = json.loads(run.out)["groups"]
    assert [(g["values"], g["readers"]) for g in groups] == [({"L1": "de"}, 6), ({"L1": "nl"}, 6)]
    assert groups[1]["reliability"]["TRT"] == pytest.approx(alone.reliability["TRT"], abs=0.1)
    assert "nl (6 readers)" in cogsig("prepare", tmp_path / "in.csv", "--by", "L1").err


def test_regions_are_measured_from_the_fixations(saved, cogsig):
    words = saved("word,region\nThe,1\nold,1\nowl,2\nslept,2\nwell.,3", "words.csv")
    path = [(1, 200), (2, 210), (4, 220), (3, 230), (2, 240), (4, 250)]
    rows = pd.DataFrame(path, columns=["word_id", "duration"]).assign(reader=1)
    table = prepare(rows, words=words).table
    assert table[["word", "region", "GD", "GPT", "TRT", "skip", "regOut"]].to_numpy().tolist() == [
        ["The old", "1", 410, 410, 650, 0, 0],
        ["owl slept", "2", 450, 940, 700, 0, 1],
        ["well.", "3", 0, 0, 0, 1, 0],
    ]
    report = saved(rows.to_csv(index=False))
    for level, lines in {"word": 6, "region": 4}.items():
        assert (
            cogsig("prepare", report, "--words", words, "--level", level).out.count("\n") == lines
        )
    with pytest.raises(CogsigError, match="a row for each region"):
        read_recorded(table)


def test_areas_of_several_words_are_taken_as_they_are(saved):
    report = saved("subject,IA_ID,IA_LABEL,TRT\na,1,The old owl,500\na,2,slept all day.,600")
    assert prepare(report).table.TRT.tolist() == [500, 600]
    with pytest.raises(CogsigError, match="do not add up"):
        prepare(report, level="region")


@pytest.mark.parametrize("label", [{"word": "house"}, {"region": 3}])
def test_targets_alone_keep_their_items_and_their_skips(label):
    rows = pd.DataFrame({"subject": [1, 1, 2, 2], "item": [5, 6, 5, 6], **label})
    table = prepare(rows.assign(GD=[200, 300, 0, 400])).table
    assert table[["text_id", "GD", "fixProp"]].to_numpy().tolist() == [
        ["5", 100, 0.5],
        ["6", 350, 1],
    ]


@pytest.mark.parametrize(("cell", "more"), [(0, {}), (np.nan, {"firstrun.skip": [0, 0, 1, 0]})])
def test_a_first_pass_column_is_told_from_its_skips(trials, cell, more):
    rows = trials(("a", 1, "Owls hunt", [200, 200]), ("b", 1, "Owls hunt", [250, 200]))
    rows = rows.assign(FFD=[200, 200, cell, 200], **more)
    for given in (rows, [own for _, own in rows.groupby("reader")]):
        table = prepare(given, fixated_only=True).table
        assert "FFD" not in table
        assert table[["FFD_firstpass", "skip"]].to_numpy().tolist() == [[200, 0.5], [200, 0]]


def test_missing_values_do_not_leave_the_skips_to_make_the_mean(trials):
    rows = trials(*((r, 1, "Owls hunt", [300 * (r < 2)] * 2) for r in range(4)))
    rows["GPT"] = [np.nan, 400, np.nan, np.nan, 0, 0, 0, 0]
    np.testing.assert_array_equal(prepare(rows).table.GPT, [np.nan, 200])


def test_erps_are_pooled_as_they_are(experiment):
    random, rows = np.random.default_rng(0), experiment.areas.loc[:, :"IA_LABEL"]
    rows = rows.assign(N400=random.normal(-rows.IA_ID), p600=random.normal(size=len(rows)))
    prepared = prepare(rows)
    expected = rows.groupby(["item", "condition", "IA_ID"])[["N400", "p600"]].mean()
    np.testing.assert_allclose(prepared.table[["N400", "P600"]], expected)
    assert prepared.units == {"N400": "µV", "P600": "µV"}
    assert prepared.reliability["N400"] > 0.9 > 0.3 > prepared.reliability["P600"]
    batch, pooled_rows = prepared.by_reader()
    np.testing.assert_allclose(batch.to_pandas().groupby(pooled_rows).N400.mean(), expected.N400)


def test_train_and_evaluate_take_fixations_and_the_new_measures(experiment, cogsig, tmp_path):
    report, words, model = tmp_path / "f.csv", tmp_path / "w.csv", tmp_path / "model"
    rows = experiment.simulate(readers=3, items=12)
    pd.concat([rows, rows.assign(TRIAL_INDEX=rows.TRIAL_INDEX + 20)]).to_csv(report, index=False)
    experiment.words.to_csv(words, index=False)
    given, measures = [report, "--words", words], ["skip", "SFD", "regOut", "GD_firstpass"]
    assert "36 of 72 trials would be left out" in cogsig("evaluate", *given).err
    given += ["--max-left-out", 0.5]
    assert "Left out 36 trials" in cogsig("prepare", *given).err
    run = cogsig("train", *given, "-o", model, "--measures", ",".join(measures), "--no-refit")
    assert run.code == 0, run.err
    run = cogsig("evaluate", *given, "--model", model)
    assert run.code == 0, run.err
    assert all(measure in run.out for measure in measures)


@pytest.fixture
def square(trials):
    """Four lists of a 2 × 2 design on eight items of one wording, and four fillers."""
    cells = [(reader, item) for reader in range(4) for item in range(12)]
    rows = trials(*((r, i, f"Item{i} is here.", [200] * 3) for r, i in cells))
    cell = ((rows.reader + rows.text_id) % 4).where(rows.text_id < 8, 0)
    return rows.assign(noise=cell // 2, load=cell % 2, TRT=200 + 10 * cell)


def test_each_factor_is_found_among_fillers(square):
    with pytest.raises(CogsigError, match="--by noise --by load"):
        prepare(square)
    with pytest.raises(CogsigError, match="--by load"):
        prepare(square, columns={"condition": "noise"})
    assert set(prepare(square, by=["noise", "load"]).table.TRT) == {200, 210, 220, 230}
    pooled = prepare(square, columns={"session": ["noise", "load"]})
    assert set(pooled.table.TRT) == {200, 215}


def test_whatever_else_is_pooled_is_named(square):
    rows = square.drop(columns=["noise", "load"])
    rows = rows.assign(font=rows.reader // 2, correct=(rows.reader + rows.text_id) != 5)
    rows = rows.assign(Block=square.load)
    assert "differ in font, correct, Block" in prepare(rows).cautions[0]


def test_ids_survive_practice_trials_and_a_sentence_with_two(trials):
    texts = {"": "Try this one.", "7": "Owls hunt mice.", "9": "Cats nap there."}
    rows = trials(*((r, i, text, [200] * 3) for r in "ab" for i, text in texts.items()))
    rows.loc[(rows.reader == "b") & (rows.text_id == "9"), "text_id"] = "12"
    prepared = prepare(rows.assign(trial=rows.index // 3))
    assert list(prepared.table.text_id.unique()) == ["7", "9", "12", "unnamed0"]
    assert "9 and 12" in prepared.cautions[0]


def test_two_labs_may_both_have_a_reader_1(trials, cogsig, tmp_path):
    for lab, time in {"east": 200, "west": 300}.items():
        trials((1, 1, "Owls hunt.", [time] * 2)).to_csv(tmp_path / f"{lab}.csv", index=False)
    files = sorted(tmp_path.glob("*.csv"))
    assert "--readers-by-file" in cogsig("prepare", *files).err
    assert "west/1" in cogsig("prepare", *files, "--readers-by-file", "--per-reader").out
    assert prepare(files, readers_by_file=True).table.TRT.tolist() == [250, 250]


def test_versions_are_told_apart_by_a_group_that_both_files_have(experiment):
    renamed = {"condition": "comma"}
    fixations = experiment.fixations.filter(regex="^(?!.*LABEL)|SESSION").rename(columns=renamed)
    words = experiment.words.rename(columns=renamed)
    with pytest.raises(CogsigError, match="--by comma"):
        prepare(fixations, words=words)
    found = prepare(fixations, words=words, by="comma")
    expected = prepare(experiment.fixations, words=experiment.words)
    assert sorted(found.table.TRT) == sorted(expected.table.TRT)


def test_a_filler_needs_no_condition(experiment):
    def blanked(rows):
        is_filler = (rows["item"] == 1) & (rows.condition == "comma")
        return rows.assign(condition=rows.condition.mask(is_filler, ""))

    table = prepare(blanked(experiment.fixations), words=blanked(experiment.words)).table
    assert set(table[table.text_id == "1"].condition) == {"", "no_comma"}


def test_columns_are_kept_from_fixations_and_from_their_words():
    words = pd.DataFrame({"word": ["Owls", "hunt."], "region": 1, "zipf": [3.5, 4.5]})
    rows = pd.DataFrame({"reader": [1, 2], "word_id": 1, "duration": 200, "correct": [0, 1]})
    table = prepare(rows, words=words, level="word", keep=["zipf", "correct"]).table
    assert table[["zipf", "correct"]].to_numpy().tolist() == [[3.5, 0.5], [4.5, 0.5]]
    with pytest.raises(CogsigError, match="zipf changes inside a region"):
        prepare(rows, words=words, keep=["zipf"])


@pytest.mark.parametrize(
    ("text", "columns", "fault"),
    [
        ("Owls hunt at night. Cats nap all day.", {}, "number words differently"),
        ("Owls hunt at night. Cats nap.", {"sentence_id": "sent"}, "number words differently"),
        ("Owls hunt / at night.", {}, "marks regions"),
    ],
)
def test_unlabelled_fixations_must_count_the_same_words(text, columns, fault):
    path = [(1, 1), (1, 2), (1, 3), (1, 4), (2, 1), (2, 2)]
    rows = [(1, item, at, *place, 200 + at) for item in range(5) for at, place in enumerate(path)]
    rows = pd.DataFrame(rows, columns=["sub", "item", "fixid", "sent", "wordnum", "fix_dur"])
    with pytest.raises(CogsigError, match=fault):
        prepare(rows, words=pd.DataFrame({"item": range(5), "text": text}), columns=columns)


def test_one_damaged_id_does_not_become_a_trial(experiment):
    rows = experiment.fixations.astype({"TRIAL_INDEX": str})
    rows.loc[0, "TRIAL_INDEX"] = "#REF!"
    with pytest.raises(CogsigError, match="'#REF!' here alone"):
        prepare(rows, words=experiment.words)


def test_erps_that_no_head_could_give_are_refused(experiment):
    rows = experiment.areas.loc[:, :"IA_LABEL"]
    values = np.random.default_rng(0).normal(0, 5, len(rows))
    with pytest.raises(CogsigError, match="-999, a code for missing"):
        prepare(rows.assign(N400=np.where(rows.IA_ID == 2, -999, values)))
    with pytest.raises(CogsigError, match="another scale"):
        prepare(rows.assign(N400=values / np.where(rows[READER] == rows[READER][0], 1e6, 1)))


def test_prepared_regions_are_not_scored_as_words(experiment, predictor):
    regions = prepare(experiment.fixations, words=experiment.words).table
    with pytest.raises(CogsigError, match="--level region"):
        predictor.predict(regions)
    words = predictor.predict(prepare(experiment.areas).table.iloc[:, :5])
    found = predictor.predict(regions, level="region")
    assert (len(found), found.TRT.sum()) == (len(regions), pytest.approx(words.TRT.sum(), 1e-4))


def test_each_condition_is_a_text_to_show(previews):
    assert len(np.unique(read_recorded(previews).texts)) == 8


def test_items_with_one_wording_stay_apart_unless_their_ids_are_only_an_order(trials):
    rows = trials(("ann", "1a", "Owls hunt.", [200] * 2), ("bob", "1b", "Owls hunt.", [400] * 2))
    assert prepare(rows).table.groupby("text_id").TRT.mean().to_dict() == {"1a": 200, "1b": 400}
    assert prepare(rows, columns={"trial": "text_id"}).table.TRT.tolist() == [300, 300]


def test_the_first_session_has_the_first_reading(trials):
    rows = trials(("ann", 1, "Owls hunt.", [400] * 2), ("ann", 1, "Owls hunt.", [200] * 2))
    rows = rows.assign(session=[1, 1, 2, 2], trial=[2, 2, 1, 1])
    assert prepare(rows, max_left_out=0.5).table.TRT.tolist() == [400, 400]


@pytest.mark.parametrize("spelt", [{"word": "the"}, {}])
def test_a_sentence_id_names_the_item_of_a_target(spelt):
    rows = pd.DataFrame({"subject": [1, 1, 2, 2], "trial": [1, 2, 1, 2], **spelt})
    table = prepare(rows.assign(sentence_id=[5, 6, 6, 5], GD=[200, 300, 320, 220])).table
    assert table[["text_id", "GD"]].to_numpy().tolist() == [["5", 210], ["6", 310]]


def test_a_table_that_was_prepared_by_groups_needs_no_option(previews, predictor):
    table = prepare(previews.rename(columns={"cond": "mask"}), by="mask").table
    assert (
        predictor.predict(table, level="text")["mask"].tolist() == ["invalid"] * 4 + ["valid"] * 4
    )


def test_a_condition_in_merged_cells_or_in_the_index_is_not_lost(previews):
    expected, ids = prepare(previews).table, ["reader", "text_id", "cond"]
    merged = previews.astype(dict.fromkeys(ids, str))
    merged.loc[merged.word_id > 0, ids] = ""
    assert prepare(merged).table.equals(expected)
    assert prepare(previews.set_index("cond")).table.equals(expected)
