import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cogsig_infer import CogsigError, evaluate, prepare
from cogsig_infer.measures import CMCL_MEASURES

METRICS = ("mae", "pearson", "spearman")


def scores_of(evaluation, name, measure="TRT", part="unseen"):
    return getattr(evaluation, part).measures[measure].scores[name]


def assert_scores(scores, recorded, predicted):
    expected = (
        np.abs(recorded - predicted).mean(),
        stats.pearsonr(recorded, predicted).statistic,
        stats.spearmanr(recorded, predicted).statistic,
    )
    assert [scores[metric].value for metric in METRICS] == pytest.approx(expected, rel=1e-6)


def sentences_of(table):
    return table.groupby("sentence_id")["word"].agg(list).tolist()


def test_scores_and_baselines_match_their_definitions(gold, predicted, predictor):
    evaluation = evaluate(gold, units="ms")
    assert list(evaluation.unseen.measures) == list(CMCL_MEASURES)
    assert (evaluation.seen, evaluation.notes[:-1]) == (None, [])
    for measure in CMCL_MEASURES:
        recorded, lengths = gold[measure], gold["word"].str.len()
        own = scores_of(evaluation, predictor.name, measure)
        assert_scores(own, recorded, predicted[measure])
        assert all(e.low < e.value < e.high for e in own.values())
        line = stats.linregress(lengths, recorded)
        by_length = line.intercept + line.slope * lengths
        assert_scores(scores_of(evaluation, "word length", measure), recorded, by_length)
        mean = scores_of(evaluation, "mean", measure)
        assert mean["mae"].value == pytest.approx((recorded - recorded.mean()).abs().mean())
        assert mean["pearson"] is mean["spearman"] is None


def test_words_without_a_recording_are_left_out_of_that_measure(gold, predicted, predictor):
    gold.loc[::3, "TRT"] = np.nan
    evaluation, known = evaluate(gold, units="ms"), gold["TRT"].notna()
    assert_scores(scores_of(evaluation, predictor.name), gold.TRT[known], predicted.TRT[known])
    words = {measure: scored.words for measure, scored in evaluation.unseen.measures.items()}
    assert (words["TRT"], words["FFD"]) == (known.sum(), len(gold))


def test_copies_of_a_sentence_do_not_narrow_the_interval(gold, predictor):
    copies = pd.concat([gold.assign(sentence_id=gold.sentence_id + 100 * n) for n in range(9)])
    once, often = (scores_of(evaluate(t, units="ms"), predictor.name) for t in (gold, copies))
    for metric in METRICS:
        assert (often[metric].low, often[metric].high) == pytest.approx(
            (once[metric].low, once[metric].high)
        )


def test_the_seed_moves_intervals_only(gold, predictor):
    first, again, other = (
        scores_of(evaluate(gold, seed=seed), predictor.name)["pearson"] for seed in (1, 1, 2)
    )
    assert first == again
    assert other.value == pytest.approx(first.value)
    assert other.low != first.low


def test_a_few_sentences_get_no_interval(gold, predictor):
    evaluation = evaluate(gold[gold.sentence_id < 4], units="ms")
    assert scores_of(evaluation, predictor.name)["mae"].low is None
    assert "no intervals" in evaluation.notes[0]


def test_pairing_finds_a_difference_that_overlapping_intervals_hide(gold, predicted, predictor):
    better = predicted.assign(TRT=0.99 * predicted.TRT + 0.01 * gold.TRT)
    scored = evaluate(gold, predictor, predictions=better, units="ms").unseen.measures["TRT"]
    model, table = (scored.scores[name]["mae"] for name in (predictor.name, "The DataFrame"))
    pair = scored.differences[0]
    assert (pair.first, pair.second) == (predictor.name, "The DataFrame")
    assert table.high > model.low
    assert pair.scores["mae"].value == pytest.approx(model.value - table.value)
    assert pair.scores["mae"].low > 0


def test_a_model_does_not_differ_from_itself(gold, predictor):
    scored = evaluate(gold, [predictor, predictor], units="ms").unseen.measures["TRT"]
    pair = scored.differences[0]
    assert pair.second == f"{predictor.name} (2)"
    assert {(e.low, e.value, e.high) for e in pair.scores.values()} == {(0, 0, 0)}


def test_sentences_that_any_model_trained_on_are_scored_apart(gold, predicted, relabelled):
    sentences = sentences_of(gold)
    respelt = [[word.upper() + "!" for word in sentence] for sentence in sentences[:10]]
    models = [relabelled("a", trained_on=respelt), relabelled("b", trained_on=sentences[5:15])]
    evaluation, seen = evaluate(gold, models, units="ms"), gold.sentence_id < 15
    assert evaluation.trained_on == {"a": 10, "b": 10}
    assert (evaluation.seen.sentences, evaluation.unseen.sentences) == (15, 25)
    assert_scores(scores_of(evaluation, "a"), gold.TRT[~seen], predicted.TRT[~seen])
    assert_scores(scores_of(evaluation, "b", part="seen"), gold.TRT[seen], predicted.TRT[seen])


def test_a_model_that_saw_everything_has_no_unseen_score(gold, relabelled):
    evaluation = evaluate(gold, relabelled("a", trained_on=sentences_of(gold)), units="ms")
    assert evaluation.unseen is None
    assert "No sentence is new" in evaluation.notes[0]


def test_a_training_sentence_is_found_inside_a_passage(relabelled):
    known = "The ships had never asked her."
    passages = [f"She did not mind. {known}", "She did not mind. Nobody else was there to care."]
    rows = [(n, word, len(word) * 50) for n, text in enumerate(passages) for word in text.split()]
    table = pd.DataFrame(rows, columns=["sentence_id", "word", "TRT"])
    model = relabelled("a", trained_on=[known.split(), ["She", "did", "not", "mind."]])
    assert evaluate(table, model).seen.words == len(passages[0].split())


def test_a_training_sentence_is_found_in_another_edition(gold, relabelled):
    sentences = sentences_of(gold)
    trained_on = [sentences[0][1:], sentences[4] + sentences[5]]
    model = relabelled("a", trained_on=trained_on)
    evaluation = evaluate(gold.assign(text_id=gold.sentence_id // 2), model)
    assert evaluation.seen.words == gold.sentence_id.isin([0, 4, 5]).sum()


def test_how_accents_are_encoded_changes_nothing(gold):
    composed, decomposed = (
        gold.assign(word=gold.word.str.replace("e", e)) for e in ("é", "e\u0301")
    )
    assert evaluate(composed, units="ms") == evaluate(decomposed, units="ms")


@pytest.mark.parametrize(("units", "milliseconds"), [("samples:500", 2), ("cmcl", 48.498)])
def test_known_units_are_converted(gold, predicted, predictor, units, milliseconds):
    table = gold.assign(TRT=gold.TRT / milliseconds)
    evaluation = evaluate(table, units=units, measures=["TRT"])
    assert evaluation.unseen.measures["TRT"].unit == units
    assert_scores(scores_of(evaluation, predictor.name), table.TRT, predicted.TRT / milliseconds)


def test_unknown_units_give_correlations_and_a_request(gold, predictor):
    evaluation = evaluate(gold)
    scores = scores_of(evaluation, predictor.name)
    assert scores["mae"] is None
    assert scores["pearson"].value > 0.5
    assert evaluation.unseen.measures["TRT"].differences[0].scores["mae"] is None
    assert "--units ms" in evaluation.notes[0]


def test_units_that_cannot_be_right_give_no_mae(gold, predictor):
    with pytest.raises(CogsigError, match=r"TRT is typically 0\.2\d* ms"):
        evaluate(gold.assign(TRT=gold.TRT / 1000), units="ms")
    evaluation = evaluate(gold.assign(TRT=gold.TRT * 8), units="ms")
    assert scores_of(evaluation, predictor.name)["mae"] is None
    assert scores_of(evaluation, predictor.name, "FFD")["mae"] is not None
    assert evaluation.notes[0].startswith("TRT: ")


def test_a_users_own_measures_have_an_mae_once_units_are_the_same(gold, predictor, relabelled):
    model = relabelled("mine", dict.fromkeys(["a", "b", "c", "pupil", "e", "f"], "unknown"))
    table = gold.rename(columns={"TRT": "Pupil"})
    unsure = evaluate(table, model, units="ms")
    assert scores_of(unsure, "mine", "Pupil")["mae"] is None
    assert "Give --units same" in unsure.notes[0]
    scores = scores_of(evaluate(table, model, units="same"), "mine", "Pupil")
    assert_scores(scores, table.Pupil, predictor.score(sentences_of(gold))[:, 3].astype(float))


def test_recordings_that_predict_hands_back_are_not_scored_as_predictions(predictor, examples):
    table = prepare(examples / "interest_areas.tsv").table
    evaluation = evaluate(table, predictions=predictor.predict(table))
    assert "GD" in table
    assert set(evaluation.unseen.measures) == set(predictor.measures)


def test_a_code_for_missing_is_not_scored_as_a_time(gold):
    with pytest.raises(CogsigError, match="row 4: TRT is -999"):
        evaluate(gold.assign(TRT=gold.TRT.mask(gold.index == 4, -999)), units="ms")


@pytest.mark.parametrize("fixated_only", [False, True])
def test_means_without_skips_are_pointed_out(examples, fixated_only):
    table = prepare(examples / "interest_areas.tsv", fixated_only=fixated_only).table
    assert any("leaves skips out" in note for note in evaluate(table).notes) == fixated_only


def test_predictions_may_have_units_of_their_own(gold, predicted):
    in_samples = predicted.assign(TRT=predicted.TRT / 2)[["word", "TRT"]]
    evaluation = evaluate(gold, predictions=in_samples, units="ms", prediction_units="samples:500")
    assert_scores(scores_of(evaluation, "The DataFrame"), gold.TRT, predicted.TRT)
    assert evaluation.trained_on == {"The DataFrame": None}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(index=7), "row 7: the word is"),
        (lambda t: t[:-1], "words, not"),
        (lambda t: pd.concat([t, t[:1]]), "words, not"),
        (lambda t: t.sample(frac=1, random_state=0), "is due"),
        (lambda t: t.assign(TRT=t.TRT.mask(t.index == 4)), "row 4: TRT is missing"),
        (lambda t: t.assign(TRT=np.inf), "row 0: TRT is inf"),
        (lambda t: t[["word"]], "none of the measures"),
        (lambda t: t.drop(columns="word"), "no word column"),
    ],
)
def test_rows_that_do_not_match_are_refused(gold, predicted, spoil, message):
    with pytest.raises(CogsigError, match=message):
        evaluate(gold, predictions=spoil(predicted))


def test_placeholders_are_not_taken_for_recordings(gold, predicted):
    with pytest.raises(CogsigError, match="all zeros"):
        evaluate(gold.assign(**dict.fromkeys(CMCL_MEASURES, 0)))
    assert any(
        "not recordings" in note for note in evaluate(predicted, predictions=predicted).notes
    )


def test_a_model_without_the_tables_measures_is_refused(gold):
    with pytest.raises(CogsigError, match=r"predicts nFix.* has pupil"):
        evaluate(gold[["sentence_id", "word"]].assign(pupil=np.arange(len(gold))))


def test_the_shared_tasks_metric_on_its_corpus(corpus):
    table = pd.read_csv(corpus("cmcl2021"), keep_default_na=False)
    means = table.assign(**table[list(CMCL_MEASURES)].mean())
    evaluation = evaluate("cmcl2021", predictions=means, units="cmcl")
    expected = (table[list(CMCL_MEASURES)] - means[list(CMCL_MEASURES)]).abs().to_numpy().mean()
    assert scores_of(evaluation, "The DataFrame", "all")["mae"].value == pytest.approx(expected)
    assert evaluate("cmcl2021", "cmcl", measures=["TRT"]).trained_on["cmcl"] >= 600


def test_german_under_an_english_model_is_pointed_out(corpus):
    corpus("meco-de")
    assert "German, and this model knows only English" in evaluate("meco-de", "cmcl").notes[0]


def test_readers_are_pooled_and_their_reliability_stands_beside(cogsig, gold, predicted, tmp_path):
    random = np.random.default_rng(0)
    words = gold[["sentence_id", "word_id", "word"]]
    readers = pd.concat(
        words.assign(reader=f"r{n}", TRT=(gold.TRT * random.lognormal(0, 0.8, len(gold))).round())
        for n in range(12)
    )
    readers.to_csv(tmp_path / "readers.csv", index=False)
    evaluation = evaluate(tmp_path / "readers.csv", units="ms", measures=["TRT"])
    by_reader = readers.TRT.to_numpy().reshape(12, -1)
    name = next(iter(evaluation.trained_on))
    assert_scores(scores_of(evaluation, name), by_reader.mean(axis=0), predicted.TRT)
    halves = stats.pearsonr(by_reader[:6].mean(axis=0), by_reader[6:].mean(axis=0)).statistic
    assert evaluation.reliability["TRT"] == pytest.approx(2 * halves / (1 + halves), abs=0.05)
    printed = cogsig("evaluate", tmp_path / "readers.csv", "--measures", "TRT").out
    line = next(line for line in printed.splitlines() if "readers' reliability" in line)
    assert line.endswith(f"{evaluation.reliability['TRT']:.3f}")
