"""Nothing that was recorded is rewritten, and files that cogsig cannot read are called that."""

import gzip

import numpy as np
import pandas as pd
import pytest

from cogsig_infer import CogsigError, prepare


@pytest.fixture
def rows(trials):
    """Four readers of four items, who skip every third word."""
    texts = (
        (r, i, f"Item{i} is right here.", [500, 300, 0, 400]) for r in range(4) for i in range(4)
    )
    return trials(*texts).assign(GD=lambda rows: rows.TRT / 2)


def test_a_count_of_zero_erases_no_time(rows):
    rows["nFix"] = np.where(rows.index == 4, 0, np.sign(rows.TRT))
    with pytest.raises(
        CogsigError, match="row 4: nFix is 0, and so cannot go with GD, which is 250"
    ):
        prepare(rows)
    for way_on in ({"columns": {"nFix": ""}}, {"as_recorded": True}):
        assert prepare(rows, per_reader=True, **way_on).table.TRT.equals(rows.TRT.astype(float))


def test_a_trials_count_is_not_each_words(rows):
    with pytest.raises(CogsigError, match="row 2: nFix is 3, and so cannot go with GD, which is 0"):
        prepare(rows.assign(nFix=3))
    assert prepare(rows.assign(nFix=3), columns={"nFix": ""}).table.fixProp.mean() == 0.75


def test_a_skip_flag_that_means_its_opposite_is_refused(rows):
    with pytest.raises(CogsigError, match="skip is 1, as on most fixated words"):
        prepare(rows.assign(skip=(rows.TRT > 0).astype(int)))


def test_first_pass_times_that_include_saccades_are_kept_as_recorded(rows):
    rows["GD"] = rows.TRT * 1.1
    with pytest.raises(CogsigError, match="GD is 550, and so cannot be a part of TRT"):
        prepare(rows)
    table = prepare(rows, as_recorded=True).table
    np.testing.assert_allclose(table[["GD", "TRT"]][:2], [[550, 500], [330, 300]])


def test_a_condition_may_have_many_levels(trials):
    rows = trials(*((r, i, f"Item{i} is here.", [200] * 3) for r in range(9) for i in range(9)))
    rows["contrast"] = "c" + ((rows.reader + rows.text_id) % 9).astype(str)
    with pytest.raises(CogsigError, match="--column condition=contrast"):
        prepare(rows)


def test_a_misspelt_word_does_not_leave_only_those_who_skipped_it(experiment):
    words = experiment.words.replace({"word": {"giggled": "gigled"}}).drop(columns="region")
    with pytest.raises(CogsigError, match=r"of the text 2 would be.*'giggled' is 'gigled' there"):
        prepare(experiment.fixations, words=words)


def test_two_eyes_that_differ_by_a_sample_are_not_both_counted(experiment):
    rows = experiment.fixations.rename(columns={"CURRENT_FIX_INDEX": "onset"})
    eyes = (rows.assign(eye=eye, onset=rows.onset * 300 + lag) for lag, eye in enumerate("LR"))
    both = pd.concat(eyes).sort_index(kind="stable")
    with pytest.raises(CogsigError, match="--where eye="):
        prepare(both, words=experiment.words)
    one = prepare(both, words=experiment.words, where="eye=R").table
    assert one.equals(prepare(rows, words=experiment.words).table)
    apart = prepare(both, words=experiment.words, by="eye").table
    assert apart.TRT.tolist() == one.TRT.tolist() * 2


def test_coordinates_are_not_mapped_to_words(experiment):
    rows = experiment.fixations.iloc[:, :6].assign(x=300.5, y=384)
    with pytest.raises(CogsigError, match="no column says which word was fixated"):
        prepare(rows, words=experiment.words)


def test_a_time_stamp_is_carried_over(rows):
    rows["stamp"] = 1_700_000_000_000 + rows.index
    assert prepare(rows, keep=["stamp"], per_reader=True).table.stamp.equals(rows.stamp)


def test_tobiis_names_are_known(rows):
    own = {
        "reader": "Participant",
        "text_id": "Media",
        "word_id": "Word_index",
        "word": "AOI_string",
    }
    own |= {"GD": "First-pass_duration", "TRT": "Total_duration_of_fixations"}
    assert prepare(rows.rename(columns=own)).table.equals(prepare(rows).table)


def test_characters_are_no_words_in_any_script(trials):
    rows = trials(*((r, 1, " ".join("小猫在花园里安静地睡着了。"), [200] * 13) for r in range(2)))
    with pytest.raises(CogsigError, match="single characters"):
        prepare(rows)


def test_a_packed_files_reader_is_named_without_its_endings(rows, tmp_path):
    one = rows[rows.reader == 0].drop(columns="reader").to_csv(index=False)
    (tmp_path / "p0.csv.gz").write_bytes(gzip.compress(one.encode()))
    assert prepare(tmp_path / "p0.csv.gz").readers == ["p0"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.asc",
            "** DATE: today\nMSG\t100 TRIALID 1\nEFIX R 101\t300\t200\t512.0\t384.0\t900\n" * 3,
        ),
        (
            "results.csv",
            "# Results\n" + "1,ab,Form,0,consent\n" * 4 + "1,ab,Dashed,1,x,1,The,300\n",
        ),
        ("wide.csv", "subj,item,cond,R1,R2,R3\n1,1,a,200,210,220\n1,2,b,230,240,250\n"),
        ("1.dat", "".join(f"1 expt 1 a {at} word - {300 + at}\n" for at in range(9))),
    ],
)
def test_a_programs_own_file_gets_the_list_of_tools(cogsig, examples, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert (
        "docs/guides/recordings.md#files-that-cogsig-does-not-read"
        in cogsig("prepare", tmp_path / name).err
    )
    assert (
        "## Files that cogsig does not read"
        in (examples.parent / "docs/guides/recordings.md").read_text()
    )


@pytest.mark.parametrize(
    ("columns", "mean"),
    [
        ({"TRT": [400, None, 300, 300]}, 400),
        ({"TRT": [400, None, 0, 300], "GD": [400, None, 0, 300]}, 400),
        ({"TRT": [400, None, 300, 300], "GD": [400, None, 300, 300], "skip": 0}, 400),
        ({"TRT": [400, None, 300, 300], "skip": [0, 1, 0, 0]}, 200),
        ({"TRT": [400, None, 300, 300], "nFix": [1, 0, 1, 1]}, 200),
        ({"TRT": [400, None, 300, 300], "GD": [400, None, 300, 300]}, 200),
    ],
)
def test_an_empty_time_is_a_skip_only_where_the_table_bears_that_out(columns, mean):
    words = {"reader": [1, 2, 1, 2], "item": 1, "word_id": [1, 1, 2, 2]}
    prepared = prepare(pd.DataFrame(words | {"word": ["Go", "Go", "on.", "on."]} | columns))
    assert prepared.table.loc[0, ["TRT", "fixProp"]].tolist() == [mean, mean / 400]
    assert [one.count for one in prepared.left_out] == [1] * (mean == 400)


def test_a_filter_may_not_take_words_out_of_a_scanpath(experiment):
    rows = experiment.fixations
    rows = rows.assign(early=rows.CURRENT_FIX_INTEREST_AREA_ID < 5, blink=rows.index % 9 == 0)
    with pytest.raises(CogsigError, match="would change the other words' measures"):
        prepare(rows, words=experiment.words, where={"early": True})
    found = prepare(rows, words=experiment.words, where={"blink": False}).table
    assert found.equals(prepare(rows[~rows.blink], words=experiment.words).table)


@pytest.mark.parametrize("name", ["trial", "seq"])
def test_one_rereading_is_not_added_to_the_first_reading(experiment, name):
    rows = experiment.fixations.rename(columns={"TRIAL_INDEX": name, "CURRENT_FIX_INDEX": "fixid"})
    rows = rows.rename(columns={"CURRENT_FIX_DURATION": "fix_dur"})
    again = rows[(rows.iloc[:, 0] == "p01") & (rows[name] == 6)]
    both = pd.concat([rows, again.assign(**{name: 7}, fixid=again.fixid + 100)])
    if name == "seq":
        with pytest.raises(CogsigError, match="--column trial=seq"):
            prepare(both, words=experiment.words)
    found = prepare(both, words=experiment.words, columns={"trial": "seq"} if name == "seq" else {})
    assert found.table.equals(prepare(experiment.fixations, words=experiment.words).table)
