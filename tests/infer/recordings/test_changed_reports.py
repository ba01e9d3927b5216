"""A clean experiment is changed, and each kind of change has one right outcome.

Either the result is the same, or it is refused in words that name the cause. The means of the
clean tables are worked out with pandas, so "the same" is also "right".
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer import CogsigError, prepare

READER = "RECORDING_SESSION_LABEL"
SEEDS = range(4)
USUAL_NAMES = {
    READER: ["subject", "Participant", "SUBJ_ID"],
    "item": ["text_id", "Item ID", "stimulus"],
    "condition": ["cond", "CONDITION"],
    "TRIAL_INDEX": ["trial", "trial_id"],
}


@dataclass(frozen=True)
class Report:
    rows: pd.DataFrame
    place: str
    time: str
    words: pd.DataFrame | None = None

    def means(self, rows, **options):
        """TRT by item, condition and place, and how many readers stand behind it."""
        table = prepare(rows, words=self.words, **options).table
        place = table.word_id + 1 if "word" in table else table.region.astype(int)
        keys = [table.text_id.astype(int), table.condition, place]
        return table[["TRT", "n_readers"]].set_index(keys).sort_index()


@pytest.fixture(scope="module", params=["areas", "fixations", "regions without words"])
def report(request, experiment):
    if request.param == "fixations":
        words = experiment.words.drop(columns="region")
        return Report(experiment.fixations, "CURRENT_FIX_INDEX", "CURRENT_FIX_DURATION", words)
    if request.param == "areas":
        return Report(experiment.areas, "IA_ID", "TRT")
    rows = experiment.areas.drop(columns="IA_LABEL").rename(columns={"IA_ID": "region"})
    return Report(rows, "region", "TRT")


@pytest.fixture(scope="module")
def assert_clean(experiment):
    fixations = experiment.fixations.rename(columns={"CURRENT_FIX_INTEREST_AREA_ID": "word_id"})
    texts, keys = ["item", "condition"], ["item", "condition", "word_id"]
    words = experiment.words.merge(fixations[[*texts, READER]].drop_duplicates())
    totals = fixations.groupby(keys).CURRENT_FIX_DURATION.sum()
    readers = words.groupby(keys).size()
    expected = np.column_stack([totals.reindex(readers.index, fill_value=0) / readers, readers])

    def check(means):
        assert means.index.tolist() == readers.index.tolist()
        np.testing.assert_allclose(means, expected)

    return check


def shuffle_rows(report, random):
    return report.rows.sample(frac=1, random_state=random)


def sort_as_text(report, random):
    return report.rows.sort_values(report.place, key=lambda column: column.astype(str))


def shuffle_columns(report, random):
    return report.rows[random.permutation(report.rows.columns)]


def use_other_usual_names(report, random):
    return report.rows.rename(columns={n: random.choice(USUAL_NAMES[n]) for n in USUAL_NAMES})


def store_in_other_types(report, random):
    kinds = {"i": [str, "category", float], "f": [str, float]}
    choices = {n: kinds.get(kind.kind, [str, "category"]) for n, kind in report.rows.dtypes.items()}
    return report.rows.astype({n: own[random.integers(len(own))] for n, own in choices.items()})


def retype_some_ids(report, random):
    rows = report.rows
    some = random.random(len(rows)) < 0.3
    items = rows["item"].astype(str)
    return rows.assign(item=items.mask(some, items + ".0")).assign(
        **{READER: rows[READER].mask(some, rows[READER] + " ")}
    )


def copy_a_column(report, random):
    return report.rows.assign(copy=report.rows[random.choice(report.rows.columns)])


def add_unrelated_columns(report, random):
    rows = report.rows
    return rows.assign(
        row=range(len(rows)),
        pupil=random.normal(900, 50, len(rows)),
        blink=random.choice(["no", "yes"], len(rows), p=[0.9, 0.1]),
        lab=np.where(rows[READER] < "p04", "north", "south"),
    )


def add_a_constant_named_like_an_id(report, random):
    return report.rows.assign(**{random.choice(["source", "page", "session"]): "news"})


def drop_the_trials_number(report, random):
    return report.rows.drop(columns="TRIAL_INDEX")


def merge_a_trials_cells(report, random):
    name = random.choice([READER, "TRIAL_INDEX"])
    cells = report.rows[name].astype(str)
    return report.rows.assign(**{name: cells.where(cells != cells.shift())})


HARMLESS = [
    *(shuffle_rows, sort_as_text, shuffle_columns, use_other_usual_names, store_in_other_types),
    *(retype_some_ids, copy_a_column, add_unrelated_columns, add_a_constant_named_like_an_id),
    *(drop_the_trials_number, merge_a_trials_cells),
]


@pytest.mark.parametrize("change", HARMLESS)
def test_these_changes_give_the_same_means(report, assert_clean, change):
    for seed in SEEDS:
        assert_clean(report.means(change(report, np.random.default_rng(seed))))


def repeat_some_rows(report, random):
    return pd.concat([report.rows, report.rows.sample(random.integers(1, 40), random_state=random)])


def repeat_the_file(report, random):
    return pd.concat([report.rows] * 2)


def hide_the_reader(report, random):
    return report.rows.drop(columns="TRIAL_INDEX").rename(columns={READER: "vp"})


def record_both_eyes(report, random):
    rows = pd.concat([report.rows.assign(eye=eye) for eye in "LR"])
    return rows.sort_index(kind="stable") if random.random() < 0.5 else rows


def with_one_cell(report, random, name, value):
    rows = report.rows.astype({name: object})
    rows.loc[random.choice(rows.index[report.rows[report.time] > 0]), name] = value
    return rows.astype({name: str})


def empty_a_readers_cell(report, random):
    return with_one_cell(report, random, READER, "")


def damage_a_place(report, random):
    return with_one_cell(report, random, report.place, "#REF!")


def damage_an_item(report, random):
    return with_one_cell(report, random, "item", "#REF!")


def make_a_time_negative(report, random):
    return with_one_cell(report, random, report.time, -250)


def code_a_time_as_missing(report, random):
    return with_one_cell(report, random, report.time, 99999)


def in_seconds(report, chosen):
    times = report.rows.filter([report.time, "FFD"])
    return report.rows.assign(**times.div(np.where(chosen, 1000, 1), axis=0))


def give_a_reader_seconds(report, random):
    return in_seconds(report, report.rows[READER] == f"p0{random.integers(1, 7)}")


def give_a_trial_seconds(report, random):
    rows = report.rows
    return in_seconds(report, (rows[READER] == "p02") & (rows["item"] == random.integers(1, 7)))


REFUSED = {
    repeat_some_rows: "has the same .* as row .*\nDrop repeated rows",
    repeat_the_file: "has the same .* as row 0.\nDrop repeated rows",
    hide_the_reader: "--column reader=vp",
    record_both_eyes: "differ in eye.\n.*--by eye.*--where eye=",
    empty_a_readers_cell: f"{READER} is empty",
    damage_a_place: "'#REF!'",
    damage_an_item: "'#REF!'",
    make_a_time_negative: "is -250",
    code_a_time_as_missing: "99999, a code for missing",
    give_a_reader_seconds: "another scale",
    give_a_trial_seconds: "another scale",
}


@pytest.mark.parametrize("change", REFUSED)
def test_these_changes_are_refused_with_their_cause(report, change):
    for seed in SEEDS:
        with pytest.raises(CogsigError, match=REFUSED[change]):
            report.means(change(report, np.random.default_rng(seed)))


def test_declaring_what_was_unclear_gives_the_same_means(report, assert_clean):
    random = np.random.default_rng(0)
    assert_clean(report.means(hide_the_reader(report, random), columns={"reader": "vp"}))
    assert_clean(report.means(record_both_eyes(report, random), where="eye=R"))
    own = dict(zip(report.rows.columns, "abcdefghijk", strict=False))
    roles = {"reader": READER, "text_id": "item", "trial": "TRIAL_INDEX", "condition": "condition"}
    roles |= {"word_id": "CURRENT_FIX_INTEREST_AREA_ID", "word": "CURRENT_FIX_INTEREST_AREA_LABEL"}
    roles |= {"fixation_id": "CURRENT_FIX_INDEX", "duration": "CURRENT_FIX_DURATION"}
    if report.words is None:
        roles |= {"word_id": "IA_ID", "word": "IA_LABEL", "region": "region", "TRT": "TRT"}
    columns = {role: own[name] for role, name in roles.items() if name in own}
    assert_clean(report.means(report.rows.rename(columns=own), columns=columns))


def test_a_condition_of_unknown_name_is_never_pooled(report):
    rows, words = report.rows.rename(columns={"condition": "version"}), report.words
    if "IA_LABEL" in rows or words is not None:  # The comma alone would keep the versions apart.
        spelt = {name: rows[name].str.rstrip(",") for name in rows.filter(regex="A_LABEL$")}
        rows = rows.assign(**spelt)
        words = None if words is None else words[words.condition == "no_comma"].iloc[:, [0, 2, 3]]
    with pytest.raises(CogsigError, match="--column condition=version"):
        prepare(rows, words=words)


LABELS = st.one_of(
    st.sampled_from(["HF", "Hf", "hf", "h f", "h_f", "h-f", "1", "01", "1.5", "1.50", "1e0", "+1"]),
    st.sampled_from(
        ["é", "e", "ß", "ss", "true", "TRUE", "None", "nan", "-", "条件", "a,b", "a;b"]
    ),
    st.text("abAB01 ._", min_size=1, max_size=3).map("x{}x".format),
)


@given(st.lists(LABELS, min_size=2, max_size=5, unique=True), st.booleans())
@pytest.mark.parametrize("role", ["condition", "reader", "text_id"])
def test_distinct_labels_stay_distinct(trials, tmp_path_factory, role, labels, as_file):
    times = {label: 200 + 50 * at for at, label in enumerate(labels)}
    rows = trials(*((f"r{t}", 1, f"Owls hunt {t}.", [t] * 3) for t in times.values()))
    if role != "text_id":
        rows["word"] = ["Owls", "hunt", "mice."] * len(labels)
    rows[role] = np.repeat(labels, 3)
    if as_file:
        path = tmp_path_factory.mktemp("labels") / "in.csv"
        rows.to_csv(path, index=False)
    table = prepare(path if as_file else rows, per_reader=role == "reader").table
    assert table.groupby(role).TRT.mean().to_dict() == times


def test_a_note_names_labels_that_differ_only_by_case(trials):
    rows = trials(("Ann", 1, "Owls hunt.", [200] * 2), ("ann", 1, "Owls hunt.", [300] * 2))
    prepared = prepare(rows)
    assert prepared.readers == ["Ann", "ann"]
    assert re.search("both Ann and ann, which differ only by case", prepared.cautions[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.sample(frac=1, random_state=0), "came earlier"),
        (
            lambda rows: rows.sample(frac=1, random_state=0).sort_values([READER, "item"]),
            "not in reading order",
        ),
        (lambda rows: pd.concat([rows, rows]), "came earlier"),
        (lambda rows: pd.concat([rows, rows]).sort_index(), "over and over"),
        (lambda rows: rows.drop(columns=READER), "no column names their reader|came earlier"),
    ],
)
def test_unnumbered_fixations_must_be_in_order_and_once(experiment, change, message):
    rows = change(experiment.fixations.drop(columns="CURRENT_FIX_INDEX"))
    with pytest.raises(CogsigError, match=message):
        prepare(rows, words=experiment.words)


def test_rows_without_any_id_must_be_in_reading_order(experiment):
    rows = experiment.areas[["IA_LABEL", "TRT"]].sample(frac=1, random_state=0)
    with pytest.raises(CogsigError, match="not in reading order"):
        prepare(rows)


@pytest.mark.parametrize("kept", [[], ["condition"]])
def test_an_experiment_is_not_taken_for_one_text(experiment, kept):
    with pytest.raises(CogsigError, match="text_id=NAME"):
        prepare(experiment.areas[[READER, *kept, "IA_LABEL", "TRT"]])


def test_a_subject_that_is_a_topic_is_no_reader(experiment):
    rows = experiment.areas.assign(subject=experiment.areas.item % 2)
    with pytest.raises(CogsigError, match=f"--column reader={READER}"):
        prepare(rows)
    found = prepare(rows, columns={"reader": READER})
    pd.testing.assert_frame_equal(found.table, prepare(experiment.areas).table)
