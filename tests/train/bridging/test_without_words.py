"""Studies and bridges on tables that have items, conditions and regions, but no words."""

import json
from itertools import count

import numpy as np
import pandas as pd
import pytest

from cogsig_infer import Bridge, CogsigError
from cogsig_train import open_study, run_study, train_bridge

UNKNOWN = ["word length", "word frequency", "place in the sentence"]


def erp_table(items=80, conditions=("expected", "odd"), regions=1, seed=0):
    """N400 follows cloze, which is lower in the odd condition. P600 is noise."""
    random = np.random.default_rng(seed)
    levels = {"text_id": range(items), "condition": conditions, "region": range(1, regions + 1)}
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    table["cloze"] = random.uniform(0, 0.5, len(table)) + 0.5 * (table["condition"] != "odd")
    table["N400"] = random.normal(5 * table["cloze"])
    table["P600"] = random.normal(size=len(table))
    return table if regions > 1 else table.drop(columns="region")


@pytest.fixture
def study_of(barely, tmp_path):
    numbers, usual = count(), {"settings": barely, "seeds": 1, "report": False}
    return lambda table, *labels, **options: run_study(
        table, labels=labels, **{"output": tmp_path / str(next(numbers))} | usual | options
    )


def test_planted_effects_are_found_and_a_null_is_not(study_of):
    table = erp_table()
    table["rating"] = np.random.default_rng(1).normal(size=80)[table["text_id"]]
    cloze, condition, rating = study_of(table, "cloze", "condition", "rating").findings
    assert [effect.signal for effect in cloze.carriers] == ["N400"]
    assert cloze.carriers[0].partial_r == pytest.approx(
        table["N400"].corr(table["cloze"]), abs=0.02
    )
    assert (condition.leader, condition.carriers[0].contrast) == ("N400", "odd")
    assert not rating.carriers


def test_a_study_claims_no_adjustment_that_it_did_not_make(study_of):
    done = study_of(erp_table(), "cloze", tasks=["WordLen", "POS"], report=True)
    plan, page = json.loads((done.folder / "study.json").read_text()), done.report.read_text()
    assert plan["data"]["unknown_confounds"] == UNKNOWN
    (note,) = plan["notes"]
    assert all(words in note for words in [*UNKNOWN, "--adjust COLUMN"])
    assert note in page
    assert list(plan["left_out"]) == ["WordLen", "POS"]
    assert "has no column of words" in plan["left_out"]["POS"]
    assert done.findings[0].sentences()[0].startswith("With nothing adjusted for, N400 leads")
    for claim in (
        "beyond its confounds",
        "for word length",
        "ength and frequency",
        "wordfreq&#39;s",
    ):
        assert claim not in page
    assert open_study(done.folder).findings[0].sentences() == done.findings[0].sentences()


def test_the_users_own_confound_is_adjusted_for(study_of):
    table = erp_table()
    table["letters"] = np.random.default_rng(1).normal(6, 2, len(table))
    table[["cloze", "P600"]] += np.outer(table["letters"], [0.2, 2])
    assert study_of(table, "cloze").findings[0].leader == "P600"
    (finding,) = study_of(table, "cloze", adjust=["letters"]).findings
    assert [effect.signal for effect in finding.carriers] == ["N400"]
    assert finding.sentences()[0].startswith("Adjusted for letters, N400 leads")


def test_regions_are_adjusted_for_their_place(study_of):
    table = erp_table(regions=3)
    table[["cloze", "P600"]] += np.outer(table["region"], [1, 2])
    done = study_of(table, "cloze")
    assert done.plan.data["unknown_confounds"] == UNKNOWN[:2]
    assert [effect.signal for effect in done.findings[0].carriers] == ["N400"]
    assert "P600's correlation is explained by place" in done.findings[0].sentences()[1]


def test_a_region_that_repeats_the_last_is_not_taken_for_punctuation(study_of):
    table = erp_table(regions=3)
    table["N400"] = 1.0 * (table["N400"] > 2.5)
    (effect,) = study_of(table, "cloze", signals=["N400"]).findings[0].effects.signals
    assert effect.r == pytest.approx(table["N400"].corr(table["cloze"]))


def test_copies_of_an_item_are_no_more_evidence(study_of):
    once = erp_table(conditions=["a"])
    copies = pd.concat(once.assign(condition=name) for name in "abcd")
    copies = copies.sort_values("text_id", kind="stable")
    findings = [study_of(table, "cloze").findings[0] for table in (once, copies)]
    assert [finding.result.sentences for finding in findings] == [80, 80]
    widths = [one.carriers[0].high - one.carriers[0].low for one in findings]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


def test_a_folder_refuses_the_same_values_in_other_items(study_of):
    table = erp_table()
    folder = study_of(table, "cloze").folder
    with pytest.raises(CogsigError, match="other data"):
        study_of(table.assign(text_id=range(len(table))), "cloze", output=folder)


def test_single_readers_are_pooled_and_covered(study_of):
    means = erp_table(conditions=["a"]).drop(columns=["condition", "P600"])
    table = pd.concat(means.assign(subject=f"p{number}") for number in range(12))
    table["N400"] = np.random.default_rng(1).normal(table["N400"], 2)
    (finding,) = study_of(table.rename(columns={"text_id": "item"}), "cloze").findings
    assert (finding.leader, finding.effects.readers, finding.result.sentences) == ("N400", 12, 80)


def test_messages_count_items(study_of, barely, tmp_path):
    (finding,) = study_of(erp_table(items=30), "cloze").findings
    assert "There are 30 items, and it needs 50" in " ".join(finding.sentences())
    with pytest.raises(CogsigError, match="only 8 different items have a label"):
        study_of(erp_table(items=8), "cloze")
    named = erp_table().assign(name=lambda table: "item" + table["text_id"].astype(str))
    with pytest.raises(
        CogsigError, match="under 5 items, so they cannot be adjusted for on other i"
    ):
        study_of(named, "cloze", adjust=["name"])
    bundle = train_bridge(erp_table(), output=tmp_path / "bridge", label="cloze", settings=barely)
    assert bundle.manifest.scores["split"] == "5-fold cross-validation on 80 items"


def test_without_a_label_there_is_nothing_to_study(study_of, tmp_path):
    with pytest.raises(CogsigError, match=r"any task\. .* no column of words.* --label COLUMN"):
        study_of(erp_table())
    with pytest.raises(CogsigError, match="no column of words"):
        train_bridge(erp_table(), output=tmp_path / "bridge", task="SenLen")


@pytest.mark.parametrize(
    ("regions", "label", "ids"),
    [(1, "condition", ["text_id", "condition"]), (3, "side", ["text_id", "condition", "region"])],
)
def test_a_bridge_scores_unseen_items(regions, label, ids, brief, tmp_path):
    seen, unseen = (
        erp_table(regions=regions, seed=seed).assign(
            side=lambda table: np.where(table["P600"] > 0, "above", "below")
        )
        for seed in (0, 1)
    )
    train_bridge(seen, output=tmp_path / "bridge", label=label, settings=brief)
    unseen.to_csv(tmp_path / "unseen.csv", index=False)
    Bridge(tmp_path / "bridge").write(tmp_path / "unseen.csv", tmp_path / "scores.csv")
    rows = pd.read_csv(tmp_path / "scores.csv")
    pd.testing.assert_frame_equal(rows[ids], unseen[ids])
    assert (rows["label"] == unseen[label]).mean() > 0.75
    assert Bridge(tmp_path / "bridge").predict(unseen)["label"].tolist() == rows["label"].tolist()
