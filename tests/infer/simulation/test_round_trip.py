"""`prepare` measures simulated fixations, given the input that they were simulated on."""

import json

import pandas as pd
import pytest

from cogsig_infer import Simulator, prepare

CHATS = [
    {"id": "a", "turns": [{"say": "Where is the station?"}, {"say": "Turn left. It is close."}]},
    {"id": "b", "turns": [{"say": "Thank you so much."}]},
]
INPUTS = {
    "story.txt": "The fox—unperturbed—jumped the gate. It was fun.\n\nDer Hund schläft tief.\n\n"
    "今天天气很好，我们去公园散步。\n\nDer Hund schläft tief.\n",
    "page.md": "# A title\n\nSome *stressed* text, with a [link](x.html).\n\n- one thing\n- more\n",
    "items.csv": "item,condition,sentence\n1,a,The horse raced past the barn fell.\n"
    "1,b,The horse that was raced past the barn fell.\n2,a,Anna dressed.\n2,b,Anna dressed.\n",
    "chats.jsonl": "\n".join(map(json.dumps, CHATS)),
    "areas.csv": "item,cond,ianum,ia\n7,x,1,The\n7,x,2,old\n7,x,3,man.\n7,y,1,The\n7,y,2,man.\n",
    "sentences.csv": "sent_id,word\ns1,Hello\ns1,big\ns1,world.\ns2,Good\ns2,bye\ns2,now.\n",
    "pages.csv": "doc,page,word\nA,1,It\nA,1,rains.\nA,1,Stay\nA,1,in.\nA,2,It\nA,2,stops.\n",
    "tokens.csv": "sentence_id,word\n"
    + "".join(
        f'{n},"{w}"\n' for n in range(3) for w in ["Well", ",", "he", "did", "n't", "come", "."]
    ),
}


@pytest.mark.parametrize("name", INPUTS)
def test_each_words_time_is_the_sum_of_its_fixations(name, tmp_path, cogsig):
    (source := tmp_path / name).write_text(INPUTS[name], "utf-8")
    options = ["--column", "text=turns[].say"] if name == "chats.jsonl" else []
    output, readers = tmp_path / "fixations.csv", 40
    assert cogsig("simulate", source, "--readers", readers, "-o", output, *options).code == 0
    found = cogsig("prepare", output, "--words", source, *options).table()
    predicted = cogsig("predict", source, *options).table().rename(columns={"ia": "word"})
    assert list(found.word) == list(predicted.word)
    assert set(found.n_readers) == {readers}
    fixations = pd.read_csv(output, keep_default_na=False)
    expected = fixations.groupby("word").duration.sum() / readers
    assert found.groupby("word").TRT.sum()[expected.index].tolist() == pytest.approx(list(expected))
    assert {"skip", "regOut", "regIn", "TRD", "w+2_FD"} <= set(found)


def test_a_word_tables_own_ids_come_back():
    words = ["The", "old", "man", "sleeps.", "He", "snores."]
    table = pd.DataFrame({"item": "x7", "cond": "b", "ianum": range(11, 17), "ia": words})
    table["region"] = [1, 1, 2, 2, 3, 3]
    rows = Simulator().simulate(table, readers=100)
    seen = rows[["text_id", "cond", "word_id", "word", "region"]].drop_duplicates()
    assert seen.sort_values("word_id").to_numpy().tolist() == table.to_numpy().tolist()
    assert list(rows.groupby("word_id").sentence_id.max()) == [0, 0, 0, 0, 1, 1]
    assert list(prepare(rows, words=table).table.word) == ["The old", "man sleeps.", "He snores."]


def test_the_item_and_the_kept_columns_reach_the_measures():
    items = pd.DataFrame({"item": [7, 7, 9], "condition": ["a", "b", "a"]})
    items["sentence"] = ["Anna dressed.", "Anna washed.", "It rained."]
    table = prepare(Simulator().simulate(items), words=items).table
    assert list(zip(table.item, table.condition, table.word, strict=True))[1::2] == [
        (7, "a", "dressed."),
        (7, "b", "washed."),
        (9, "a", "rained."),
    ]
    words = pd.DataFrame({"sent_id": 1, "word": ["Big", "dogs", "bark."], "field": [*"xyz"]})
    rows = Simulator().simulate(words, readers=99, keep=["field"])
    table = prepare(rows, words=words, keep=["field"]).table
    assert (list(table.field), table.text_id.nunique()) == ([*"xyz"], 1)
    assert table.regIn.sum() > 0


def test_a_fast_reader_is_not_taken_for_one_timed_in_samples(tmp_path):
    texts = [
        f"{who} is {how}." for who in ("It", "He") for how in ("big", "hot", "old", "far", "sad")
    ]
    (source := tmp_path / "short.txt").write_text("\n\n".join(texts))
    rows = Simulator().simulate(texts, readers=50)
    rows.loc[rows.reader == 3, "duration"] = 110
    assert len(prepare(rows, words=source).table) == 30


def test_a_laboratorys_report_with_the_same_columns_keeps_its_own_numbering(tmp_path):
    (source := tmp_path / "text.txt").write_text("The fox—unperturbed—jumped. It was fun.")
    rows = pd.DataFrame({"word_id": [1, 2, 4], "word": ["The", "fox—unperturbed—jumped.", "was"]})
    rows = rows.assign(reader="ann", text_id=1, sentence_id=[1, 1, 2], fixation_id=[1, 2, 3])
    table = prepare(rows.assign(duration=[200, 300, 400]), words=source).table
    assert list(table.TRT) == [200, 300, 0, 400, 0]
