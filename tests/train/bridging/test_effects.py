"""Adjusted correlations, against independent computations and planted effects."""

from itertools import count

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from wordfreq import top_n_list, zipf_frequency

from cogsig_infer import CogsigError
from cogsig_train.bridging import experiment
from cogsig_train.bridging.correlations import partial_correlations, residuals
from cogsig_train.bridging.study import Study, run_study


@pytest.fixture
def erps(simulation):
    return simulation.erp_table(0)


@pytest.fixture
def finding_of(barely, tmp_path, monkeypatch):
    """A study's one finding. The networks have no say in what is named."""
    numbers = count()
    monkeypatch.setattr(experiment, "_masked", lambda fits, masks, _: np.zeros((5, len(masks), 3)))
    monkeypatch.setattr(Study, "write_tables", lambda _: None)

    def run(table, label="surprisal", **options):
        options = {"labels": [label], "settings": barely, "seeds": 1, "report": False} | options
        (finding,) = run_study(table, output=tmp_path / str(next(numbers)), **options).findings
        return finding

    return run


def by_signal(finding):
    return pd.DataFrame(finding.effects.signals).set_index("signal")


def test_cross_fitting_and_the_jackknife_equal_the_plain_computation():
    random = np.random.default_rng(0)
    sentences = np.arange(3000) // 10
    terms, folds = random.normal(size=(3000, 2)), sentences % 5
    label = terms @ [1, 2] + random.normal(size=3000) + random.normal(size=300)[sentences]
    signal = terms @ [2, -1] + 0.2 * label + random.normal(size=3000)
    signal[::7] = np.nan
    (found,) = partial_correlations(signal, label[:, None], terms, folds, sentences).values()

    known, model = ~np.isnan(signal), make_pipeline(StandardScaler(), Ridge())
    values, split = np.column_stack([signal, label])[known], PredefinedSplit(folds[known])
    left = values - cross_val_predict(model, terms[known], values, cv=split)
    assert np.tanh(found.z) == pytest.approx(np.corrcoef(left.T)[0, 1])
    without = [np.arctanh(np.corrcoef(left[sentences[known] != s].T)[0, 1]) for s in range(300)]
    assert found.influence.error() == pytest.approx((np.sqrt(299 * np.var(without)), 299), rel=0.01)


def test_an_adjustment_never_sees_the_fold_that_it_adjusts():
    random, folds = np.random.default_rng(0), np.arange(100) % 5
    terms, values = random.normal(size=(100, 3)), random.normal(size=(100, 1))
    spoilt = values + 50 * terms[:, :1] * (folds == 0)[:, None]
    fitted = [(one - residuals(one, terms, folds))[folds == 0] for one in (values, spoilt)]
    assert np.ptp(fitted[0] - fitted[1]) < 1e-9


def test_one_odd_unit_cannot_send_an_adjustment_far_out():
    random, folds = np.random.default_rng(0), np.arange(100) % 5
    terms = random.normal(size=(100, 1))
    values = terms + random.normal(size=(100, 1))
    terms[0] = 1000
    assert np.abs(residuals(values, terms, folds)).max() < 10


def test_p600_only_follows_the_text_and_n400_leads(erps, brief, tmp_path):
    study = run_study(erps, output=tmp_path, labels="surprisal", settings=brief, report=False)
    effects = pd.read_csv(tmp_path / "effects.csv")
    assert list(effects)[:8] == [
        "task",
        "signal_set",
        "signal",
        "r",
        "partial_r",
        "low",
        "high",
        "p",
    ]
    effects = effects.set_index("signal")
    assert effects["r"].to_dict() == pytest.approx(
        erps[effects.index].corrwith(erps["surprisal"]).to_dict(), abs=1e-5
    )
    assert effects.loc["P600", "r"] > 0.3
    assert effects.loc["N400", "low"] < -0.15 < effects.loc["N400", "high"] < 0

    # Least squares on the very terms that the table was made from.
    rarity = np.array([7.5 - zipf_frequency(word, "en") for word in erps["word"]])
    made_from = [rarity, rarity**2, np.log(erps["word"].str.len()), np.log(erps["word_id"])]
    terms, values = np.column_stack([rarity**0, *made_from]), erps[[*effects.index, "surprisal"]]
    left = values - terms @ np.linalg.lstsq(terms, values)[0]
    np.testing.assert_allclose(effects["partial_r"], left.corr()["surprisal"][:-1], atol=0.02)

    (finding,) = study.findings
    assert (finding.attention_leader, finding.leader) == ("P600", "N400")
    assert "P600's correlation is explained by word length, word freq" in finding.sentences()[1]
    assert set(study.tables["attention"]["verdict"]) == {"unadjusted only"}


def test_p_values_and_intervals_are_calibrated(simulation):
    runs = [
        simulation.effects(simulation.erp_table(seed, sentences=60), seed) for seed in range(20)
    ]
    found = pd.concat(runs)
    null = found.drop("N400")
    assert (null["p"] < 0.05).mean() < 0.1
    assert 0.35 < (null["p"] < 0.5).mean() < 0.6
    assert found.loc["N400"].eval("low < -0.15 < high").mean() > 0.85


def test_the_error_over_readers_equals_leaving_out_each_reader(simulation, erps):
    table = simulation.by_reader(erps, 0, readers=10, spread=1.5)
    found = np.arctanh(simulation.effects(table, 0).loc["LAN", ["low", "high"]].astype(float))
    without = [
        simulation.effects(table[table["reader"] != name].drop(columns="reader"), 0)
        for name in table["reader"].unique()
    ]
    values = np.arctanh([effects.loc["LAN", "partial_r"] for effects in without])
    error = (found["high"] - found["low"]) / 2 / 2.262  # Student's t for 10 readers.
    assert error == pytest.approx(np.sqrt(9 * values.var()), rel=0.15)


def test_readers_own_levels_leave_the_intervals_alone(simulation, erps):
    table = simulation.by_reader(erps, 0, readers=6, spread=0.5)
    levels = table["reader"].str[1:].astype(int) * (10 + table["word"].str.len())
    shifted = table.assign(LAN=table["LAN"] + levels)
    found, expected = (simulation.effects(t, 0).loc["LAN", "low"] for t in (shifted, table))
    assert found == pytest.approx(expected, abs=0.005)


def test_a_signal_that_is_exactly_a_confound_is_explained(erps, finding_of):
    finding = finding_of(erps.assign(P600=erps["word"].str.len()))
    assert np.isnan(by_signal(finding).loc["P600", "partial_r"])
    assert finding.leader == "N400"
    assert "P600's correlation is explained by word length" in finding.sentences()[1]


@pytest.mark.parametrize("as_text", [False, True])
def test_more_columns_can_be_adjusted_for(as_text, erps, finding_of):
    third = np.random.default_rng(0).integers(3, size=len(erps))
    erps[["surprisal", "LAN"]] += np.array([0, 3, 1.0])[third, None]
    erps["third"] = np.array(list("abc"))[third] if as_text else third + 0.5
    assert finding_of(erps).leader == "LAN"
    adjusted = finding_of(erps, adjust=["third", "surprisal"])
    assert adjusted.leader == "N400"
    assert "LAN's correlation is explained by third" in adjusted.sentences()[1]


def test_an_erp_that_is_the_label_or_a_confound_is_no_signal(erps, finding_of):
    finding = finding_of(erps, "N400", adjust=["p600"])
    assert finding.result.signals == ["ELAN", "LAN", "EPNP", "PNP"]


def test_columns_that_cannot_be_adjusted_for(erps, finding_of):
    with pytest.raises(CogsigError, match="Most values of item occur in under 5 sentences"):
        finding_of(erps.assign(item="i" + (erps["sentence_id"] // 3).astype(str)), adjust=["item"])
    with pytest.raises(CogsigError, match="has no column rate"):
        finding_of(erps, adjust=["rate"])


@pytest.mark.parametrize("language", ["en", "de"])
def test_a_label_that_is_frequency_is_not_adjusted_for_it(language, erps, finding_of):
    random = np.random.default_rng(0)
    words = [word for word in top_n_list(language, 3000) if word.isalpha()]
    chances = 1 / np.arange(5, len(words) + 5)
    erps["word"] = random.choice(words, len(erps), p=chances / chances.sum())
    erps["logfreq"] = [zipf_frequency(word, language) for word in erps["word"]]
    erps["logfreq"] += random.normal(0, 0.3, len(erps))  # As from another corpus.
    finding = finding_of(erps.assign(LAN=erps["LAN"] + erps["logfreq"]), "logfreq=frequency")
    assert (finding.result.task, finding.effects.defining) == ("logfreq", ["word frequency"])
    assert finding.leader == "LAN"
    erps["exact"] = [zipf_frequency(word, language) for word in erps["word"]]
    assert finding_of(erps, "exact").effects.defining == ["word frequency"]


@pytest.fixture
def rated(erps):
    """A rating and LAN both follow word length closely, and have nothing else in common."""
    length = erps["word"].str.len()
    noise = np.random.default_rng(0).normal(size=len(erps))
    return erps.assign(LAN=erps["LAN"] + length, rating=length + noise)


def test_findings_do_not_depend_on_the_labels_name(rated, finding_of):
    expected = finding_of(rated, "rating")
    assert by_signal(expected).loc["LAN", "r"] > 0.7
    assert not expected.carriers
    for name in ("valence", "length", "SenLen", "a=b", "rating=length"):
        found = finding_of(rated.assign(**{name: rated["rating"]}), name)
        assert (found.result.task, found.effects) == (name, expected.effects)
        assert found.sentences() == expected.sentences()


def test_findings_do_not_depend_on_the_names_of_signals_or_confounds(erps, finding_of):
    def effects(signal, confound):
        table = erps.rename(columns={"N400": signal, "P600": confound})
        finding = finding_of(table, signals=[f"LAN,{signal}"], adjust=[confound])
        return by_signal(finding)["partial_r"].tolist(), " ".join(finding.sentences())

    expected, summary = effects("mine", "other")
    for signal, confound in [("w+1_mine", "word length"), ("a = b", "other")]:
        renamed = summary.replace("mine", signal).replace("other", confound)
        assert effects(signal, confound) == (expected, renamed)


def test_the_note_on_a_label_like_a_confound_can_be_followed(rated, barely, tmp_path, monkeypatch):
    options = {"output": tmp_path, "settings": barely, "seeds": 1, "report": False}
    (note,) = run_study(rated, labels=["rating", "unexpected"], **options).plan.notes
    assert note.endswith("say so with --label rating=length.")
    # The folder's networks are kept, and its correlations are not.
    monkeypatch.setattr("cogsig_train.bridging.study.run_experiments", None)
    again = run_study(rated, labels=["rating=length", "unexpected"], **options)
    assert (again.findings[0].leader, again.plan.notes) == ("LAN", [])
    with pytest.raises(CogsigError, match=r"no column rating=size\. .*length, frequency, place"):
        run_study(rated, labels=["rating=size"], **options)


def test_a_label_in_recordings_can_be_declared_a_confound(simulation, rated, finding_of):
    finding = finding_of(simulation.by_reader(rated, 0, readers=3, spread=0), "rating=length")
    assert (finding.effects.defining, finding.effects.readers) == (["word length"], 3)


def test_unknown_frequencies_are_owned_up_to(erps, barely, tmp_path):
    erps["word"] = [f"qx{row}z" for row in erps.index]
    options = {"labels": "surprisal", "settings": barely, "seeds": 1, "report": False}
    assert "not known" in run_study(erps, output=tmp_path, **options).plan.notes[0]


def test_numbered_classes_are_numbers_and_named_ones_are_contrasts(erps, finding_of):
    erps["rating"] = pd.qcut(erps["unexpected"], 7, labels=False) * 2
    erps["kind"] = np.random.default_rng(0).choice(["noun", "verb", "other"], len(erps))
    erps["LAN"] -= erps["kind"] == "verb"
    rating, kind = (by_signal(finding_of(erps, label)) for label in ("rating", "kind"))
    assert rating.loc["N400", "r"] == pytest.approx(erps["N400"].corr(erps["rating"]), abs=1e-5)
    assert kind.loc["LAN", "contrast"] == "verb"
    assert kind.loc["LAN", "r"] == pytest.approx(erps["LAN"].corr(erps["kind"] == "verb"), abs=1e-5)


def test_what_differs_between_two_sessions_is_no_finding(erps, finding_of):
    late = erps["sentence_id"] >= 115
    chance = np.random.default_rng(0).random(200)[erps["sentence_id"]]
    erps["tense"] = np.where(chance < np.where(late, 0.85, 0.15), "past", "present")
    finding = finding_of(erps.assign(LAN=erps["LAN"] + 2 * late), "tense")
    assert not finding.carriers
    assert "LAN's correlation is explained by order in the table" in finding.sentences()[1]


def test_a_signal_that_drifts_is_adjusted_for_order_though_the_label_seems_even(erps, finding_of):
    late = erps["sentence_id"] >= 100
    finding = finding_of(
        erps.assign(LAN=erps["LAN"] + 3 * late, surprisal=erps["surprisal"] + 0.6 * late)
    )
    assert finding.result.unevenness < 0.3
    assert [effect.signal for effect in finding.carriers] == ["N400"]
    assert "order in the table" not in finding_of(erps).effects.confounds


def test_punctuation_that_repeats_a_word_is_no_recording(erps, finding_of):
    ends = erps.groupby("sentence_id").tail(1).assign(word=".", word_id=99, surprisal=0)
    with_stops = pd.concat([erps, ends]).sort_values(["sentence_id", "word_id"])
    found, expected = (by_signal(finding_of(table))["r"] for table in (with_stops, erps))
    np.testing.assert_allclose(found, expected)


def test_an_items_conditions_are_one_piece_of_evidence(simulation, finding_of):
    """A second condition that only changes each sentence's first word tells nothing new."""
    plain = simulation.erp_table(0, -0.4, sentences=30).rename(columns={"sentence_id": "item"})
    other = plain.assign(word=plain["word"].where(plain["word_id"] > 1, "Perhaps"))
    both = pd.concat([plain.assign(condition="a"), other.assign(condition="b")])
    once, twice = finding_of(plain), finding_of(both.sort_values("item", kind="stable"))
    assert (twice.result.sentences, twice.verdict, twice.leader) == (30, "finding", "N400")
    widths = [by_signal(finding).eval("high - low")["N400"] for finding in (once, twice)]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


def test_unlike_sentences_of_one_text_are_not_taken_for_an_item(erps, finding_of):
    table = erps.assign(text_id=1, condition=erps["sentence_id"] % 2)
    assert finding_of(table).result.sentences > 190


def test_a_table_that_is_sorted_by_its_label(erps, finding_of):
    late = erps["sentence_id"] >= 100
    finding = finding_of(erps.assign(LAN=erps["LAN"] + late, kind=late.astype(str)), "kind")
    assert finding.leader == "LAN"
    assert "sorted by this label" in " ".join(finding.sentences())


def test_a_context_feature_is_adjusted_for_its_own_word(erps, finding_of):
    """Both follow the next word's length. Its filler at the end tells a sentence's length, too."""
    after = erps["word"].str.len().groupby(erps["sentence_id"]).shift(-1)
    erps["w+1_FD"] = (200 + 20 * after + 20 * erps["LAN"]).fillna(0)
    erps["surprisal"] += after.fillna(0)
    effect = by_signal(finding_of(erps, signals=["w+1_FD"])).loc["w+1_FD"]
    assert effect["r"] > 0.5
    assert effect["low"] < 0 < effect["high"]
    assert not finding_of(erps, signals=["w+1_FD"], labels=[], tasks=["SenLen"]).carriers


def test_a_single_signal_is_tested_and_has_no_attention(erps, barely, tmp_path):
    table = erps[["sentence_id", "word", "N400", "surprisal"]]
    options = {"labels": "surprisal", "settings": barely, "seeds": 1, "compare_selectors": True}
    study = run_study(table, output=tmp_path, **options)
    assert study.findings[0].leader == "N400"
    assert set(study.tables) == {"findings", "effects", "scores", "fits"}
    assert {"network", "shuffled", "length_frequency"} < set(study.tables["scores"]["model"])
    assert "With a single signal, attention has no meaning." in study.report.read_text()
