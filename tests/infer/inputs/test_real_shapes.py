"""Word tables in the shapes that other projects publish them in."""

import io
import re
import shlex

import pandas as pd
import pytest

from cogsig_infer import CogsigError, evaluate, show

SENTENCES = [
    "The otter met Anna there.",
    "Herons stalk small fish at dawn.",
    "Nobody saw them go.",
    "Rain fell on the river.",
]
TOKENS = ["Anna did n't see it , though .", "It 's gone , she said ."]


def rows(sentences=SENTENCES):
    cells = [
        (n // 2, n, place, word)
        for n, sentence in enumerate(sentences)
        for place, word in enumerate(sentence.split())
    ]
    return pd.DataFrame(cells, columns=["text_id", "sentence_id", "word_id", "word"])


def first_only(column):
    return column.where(column != column.shift())


def sentences(predictor, table, **options):
    return predictor.predict(table, level="sentence", **options)["sentence"].tolist()


@pytest.mark.parametrize("name", ["Sentence #", "sentence_id", "item"])
def test_an_id_may_stand_on_its_first_row_only(cogsig, tmp_path, monkeypatch, name):
    monkeypatch.setattr("cogsig_infer.tables.decoding.BLOCK_BYTES", 5000)
    table = rows(SENTENCES * 200)
    table = pd.DataFrame(
        {name: first_only("S" + table["sentence_id"].map(str)), "Word": table["word"]}
    )
    table.to_csv(tmp_path / "ner.csv", index=False)
    run = cogsig("predict", tmp_path / "ner.csv", "--level", "sentence")
    found = pd.read_csv(io.StringIO(run.out))
    assert found["sentence"].tolist() == SENTENCES * 200
    assert found[name].tolist() == [f"S{n}" for n in range(800)]
    assert "filled from above" in run.err


def test_merged_cells_of_a_text_id_keep_texts_apart(predictor):
    table = rows().assign(text_id=lambda table: first_only(table["text_id"]))
    assert predictor.predict(table, level="text")["words"].tolist() == [11, 9]


def test_an_id_that_is_merely_missing_is_not_filled(predictor):
    table = rows().assign(sentence_id=lambda table: table["sentence_id"].where(table.index != 5))
    with pytest.raises(CogsigError, match="row 5: sentence_id is empty"):
        predictor.predict(table)


@pytest.mark.parametrize("key", ["text_id", "sentence_id"])
def test_a_row_for_each_reader_of_each_word_needs_its_reader_named(predictor, key):
    table = rows()[[key, "word"]].merge(pd.DataFrame({"worker": ["a", "b"]}), how="cross")
    with pytest.raises(CogsigError, match=r"(?s)row 1: .* over and over.*--column reader=worker"):
        predictor.predict(table)
    assert sentences(predictor, table, columns={"reader": "worker"}) == SENTENCES * 2


@pytest.mark.parametrize("names", [("item", "version"), ("sentence_id", "condition")])
def test_unpunctuated_conditions_of_an_item_stay_apart(predictor, names):
    bare = [sentence.lower().rstrip(".") for sentence in SENTENCES]
    table = rows(bare).assign(sentence_id=lambda table: table["sentence_id"] % 2)
    table = table.set_axis([*names, "word_id", "word"], axis=1)
    assert sentences(predictor, table, columns={"condition": names[1]}) == bare


def test_tokens_may_be_in_a_column_named_text(predictor):
    table = rows().rename(columns={"word": "text", "word_id": "token_id"})
    with pytest.raises(CogsigError, match="--column word=text"):
        predictor.predict(table)
    assert sentences(predictor, table, columns={"word": "text"}) == SENTENCES
    for texts in (SENTENCES, ["Yes.", "No.", "Sure."], ["水獭在河边遇见了安娜。"] * 4):
        assert sentences(predictor, pd.DataFrame({"sentence_id": 1, "text": texts})) == texts


def test_a_code_for_each_word_is_no_number(predictor):
    table = rows().assign(word_id=lambda table: "1-5-" + table["word_id"].map(str))
    assert sentences(predictor, table) == SENTENCES


@pytest.mark.parametrize("kept", [["text_id"], ["sentence_id"], ["text_id", "sentence_id"]])
def test_the_advice_for_a_text_that_is_an_id_gives_the_sentences(predictor, kept):
    table = rows()[[*kept, "word"]].rename(columns={"text_id": "text", "sentence_id": "sentence"})
    with pytest.raises(CogsigError) as error:
        predictor.predict(table)
    options = shlex.split(re.search(r"give (.*?);", str(error.value))[1])[1::2]
    columns = dict(option.split("=") for option in options)
    assert sentences(predictor, table, columns=columns) == SENTENCES


def test_a_table_may_have_spaces_between_its_cells(cogsig, tmp_path):
    table = rows()[["word", "sentence_id", "word_id"]]
    table.to_csv(tmp_path / "a.txt", sep=" ", header=["word", "sentid", "sentpos"], index=False)
    run = cogsig("predict", tmp_path / "a.txt", "--level", "sentence")
    assert pd.read_csv(io.StringIO(run.out))["sentence"].tolist() == SENTENCES


@pytest.mark.parametrize("plain", [SENTENCES, TOKENS])
@pytest.mark.parametrize("key", ["sentence_id", "text_id"])
def test_markers_keep_their_rows_and_are_not_read(predictor, plain, key):
    table = rows([f"<s> {sentence} <|im_end|>" for sentence in plain])[[key, "word"]]
    found, is_marker = predictor.predict(table), table["word"].str.startswith("<")
    assert (found["TRT"][is_marker] == 0).all()
    assert found["TRT"][~is_marker].tolist() == predictor.predict(rows(plain))["TRT"].tolist()
    assert sentences(predictor, table) == sentences(predictor, rows(plain))


def test_a_marker_ends_a_sentence_in_a_list_of_tokens(predictor):
    lists = pd.DataFrame({"tokens": [["[CLS]", "it", "left", "[SEP]", "it", "has", "[SEP]"]]})
    assert sentences(predictor, lists) == ["it left", "it has"]
    assert predictor.predict(pd.DataFrame({"tokens": [["</s>"]]}))["TRT"].tolist() == [0]


def test_evaluate_and_show_join_tokens_as_predict_does(predictor):
    own = predictor.predict(rows(TOKENS))
    notes = evaluate(own, predictor, units="ms").notes
    assert any("the very values" in note for note in notes)
    layer = show(own, predictor, units="ms").view.layers["TRT"]
    assert layer.predicted.values.tolist() == own["TRT"].tolist()


def test_keep_says_when_a_sentence_has_no_one_value(predictor):
    found = predictor.predict(rows(), level="sentence", keep=["word", "text_id"])
    assert [note for note in found.attrs["notes"] if "--keep" in note] == [
        "The DataFrame: word changes within a sentence; --keep gives its first cell."
    ]


@pytest.mark.parametrize("name", ["page.php", "notes.rst", "notes"])
def test_markup_makes_a_document_of_any_ending(cogsig, tmp_path, name):
    (tmp_path / name).write_text("# A title\n\nSee [the map](https://a.org/b) now.\n")
    run = cogsig("predict", tmp_path / name, "--markup", "markdown", "--level", "sentence")
    assert pd.read_csv(io.StringIO(run.out))["sentence"].tolist() == ["A title", "See the map now."]
    assert "--markup" in cogsig("predict", tmp_path / name).err


@pytest.mark.parametrize(("key", "columns"), [("item", {"text_id": "item"}), ("sentence_id", {})])
def test_a_target_word_beside_its_text_makes_no_word_table(predictor, key, columns):
    table = pd.DataFrame({key: range(4), "word": "the", "text": SENTENCES})
    with pytest.raises(CogsigError, match="has both word and text"):
        predictor.predict(table, columns=columns)
    assert sentences(predictor, table, columns={"text": "text"}) == SENTENCES
    assert sentences(predictor, table, columns=columns | {"word": "word"}) == ["the"] * 4


@pytest.mark.parametrize("units", ["ms", None])
def test_means_that_turn_to_seconds_down_the_table_are_refused(predictor, units):
    table = rows(SENTENCES * 10).assign(TRT=lambda table: 200.0 + table["word_id"])
    table.loc[120:, "TRT"] /= 1000
    with pytest.raises(CogsigError, match=r"row 120: TRT is 0.2, .* one unit"):
        evaluate(table, predictor, units=units)


def test_positions_that_were_sorted_as_text_are_refused(predictor):
    sentence = "One two three four five six seven eight nine ten eleven twelve."
    table = rows([sentence] * 2)
    table["position"] = table.pop("word_id").map(str)
    table = table.sort_values(["sentence_id", "position"])
    with pytest.raises(CogsigError, match="--column word_id=position"):
        predictor.predict(table)
    assert sentences(predictor, table, columns={"word_id": "position"}) == [sentence] * 2
