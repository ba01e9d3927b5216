"""A guess from a column's name is checked against the rows."""

import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogsig_infer import CogsigError
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.sources import open_source
from cogsig_infer.inputs.word_tables import whole_word_table

TEXTS = [
    ["The otter met Anna there.", "It dived."],
    ["Herons stalk small fish."],
    ["Nobody saw them go."],
    ["Rain fell on the river.", "The banks gave way.", "Then it froze."],
]
SENTENCES = [sentence.split() for text in TEXTS for sentence in text]
CLEAN = pd.DataFrame(
    [
        (reader, f"t{text}", sentence, place, word)
        for reader in ("ann", "bob")
        for text, sentences in enumerate(TEXTS)
        for sentence, words in enumerate(sentences)
        for place, word in enumerate(words.split())
    ],
    columns=["reader", "text_id", "sentence_id", "word_id", "word"],
)
IDS = list(CLEAN.columns[:-1])
OTHER_NAMES = {
    "reader": ["Subject", "RECORDING_SESSION_LABEL", "a"],
    "text_id": ["item", "TRIAL_INDEX", "b"],
    "sentence_id": ["sentnum", "Sent ID", "c"],
    "word_id": ["IA_ID", "wordnum", "d"],
    "word": ["token", "IA_LABEL"],
}


def sentences(table, columns=None):
    return whole_word_table(open_source(table, ReadOptions.of(columns=columns))).words.sentences()


def advised(error):
    """The columns that an error says to name."""
    pairs = re.findall(r'--column ("[^"]+"|\w+=\w+)', str(error))
    return dict(shlex.split(pair)[0].split("=") for pair in pairs)


@st.composite
def disguised(draw):
    """The clean table as another lab might have saved it. Its words stay in reading order."""
    table, random = CLEAN.copy(), np.random.default_rng(draw(st.integers(0, 99)))
    for name in draw(st.sets(st.sampled_from(IDS))):  # Retype, cell by cell.
        if table[name].dtype.kind == "i":
            table[name] = [f"{n}.0" if random.random() < 0.5 else str(n) for n in table[name]]
        else:
            table[name] = [f" {c}" if random.random() < 0.5 else c for c in table[name]]
    extras = {
        "source": random.choice(["lexA", "lexB"], len(table)),
        "doc": np.arange(len(table)),
        "participant": (CLEAN["word_id"] < 2).astype(int),
        "page": 1,
        "copy": table[draw(st.sampled_from(IDS))],
    }
    for name in draw(st.sets(st.sampled_from(sorted(extras)))):
        table[name] = extras[name]
    table = table.drop(columns=list(draw(st.sets(st.sampled_from(IDS), max_size=2))))
    renamed = draw(st.sets(st.sampled_from(sorted(OTHER_NAMES))))
    table = table.rename(
        columns={n: draw(st.sampled_from(OTHER_NAMES[n])) for n in sorted(renamed)}
    )
    return table[draw(st.permutations(list(table.columns)))]


@settings(max_examples=200)
@given(disguised())
def test_a_disguised_table_is_read_rightly_or_refused(table):
    try:
        found = sentences(table)
    except CogsigError as error:
        if "NAME" in (columns := advised(error)).values() or not columns:
            return
        if not {"reader", *OTHER_NAMES["reader"]} & set(table):
            table = table.assign(reader=CLEAN["reader"])  # No advice can stand in for it.
        found = sentences(table, columns)
    assert found == SENTENCES * 2


@settings(max_examples=100)
@given(st.data(), st.booleans())
def test_shuffled_or_repeated_rows_never_make_other_sentences(data, numbered):
    table = CLEAN.assign(item=range(len(CLEAN))) if numbered else CLEAN
    rows = list(range(len(table)))
    at, to = (data.draw(st.sampled_from(rows)) for _ in range(2))
    change = data.draw(st.sampled_from(["shuffle", "move", "repeat"]))
    if change == "shuffle":
        rows = data.draw(st.permutations(rows))
    else:
        rows.insert(to, rows.pop(at) if change == "move" else at)
    try:
        found = sentences(table.iloc[rows])
    except CogsigError:
        return
    assert sorted(found) == sorted(SENTENCES * 2)


def test_unknown_ids_are_refused_with_the_columns_that_work():
    table = CLEAN.rename(columns=dict(zip(IDS, "abcd", strict=True)))
    with pytest.raises(CogsigError, match="--column word_id=d") as refusal:
        sentences(table)
    assert sentences(table, advised(refusal.value)) == SENTENCES * 2


def test_an_id_of_several_sentences_is_not_advised_as_theirs():
    table = CLEAN[["reader", "text_id", "word"]].set_axis(["a", "b", "word"], axis=1)
    with pytest.raises(CogsigError, match="--column text_id=b") as refusal:
        sentences(table)
    assert sentences(table, advised(refusal.value)) == SENTENCES * 2


@pytest.mark.parametrize("name", ["item", "subject", "source"])
def test_a_column_that_changes_inside_sentences_is_no_id(predictor, name):
    table = CLEAN.assign(**{name: np.arange(len(CLEAN)) // 2})
    found = predictor.predict(table)
    assert found["TRT"].equals(predictor.predict(CLEAN)["TRT"])
    assert f"{name} changes inside sentences" in found.attrs["notes"][0]


def test_what_the_user_names_wins_and_frees_the_column():
    table = pd.DataFrame({"sentence_id": 0, "word": [1, 2, 3], "form": ["We", "are", "off."]})
    with pytest.raises(CogsigError, match="word counts the words"):
        sentences(table)
    assert sentences(table, {"word": "form"}) == [["We", "are", "off."]]
    assert sentences(table, {"word": "form", "text_id": "word"}) == [["We"], ["are"], ["off."]]


def test_an_unknown_column_that_parts_readers_is_used_and_named(predictor):
    table = pd.DataFrame({"who": [*"aaabbb"], "sentence_id": 0, "word": ["we", "are", "off"] * 2})
    found = predictor.predict(table, level="sentence")
    assert found[["who", "sentence"]].to_numpy().tolist() == [[who, "we are off"] for who in "ab"]
    assert "who tells sentences apart" in found.attrs["notes"][0]


def test_texts_without_sentence_ids_are_split_as_running_text_is(predictor):
    table = CLEAN.query("reader == 'ann'")[["text_id", "word"]]
    expected = predictor.predict([" ".join(text) for text in TEXTS], level="text")
    found = predictor.predict(table, level="text")
    assert found["text_id"].tolist() == ["t0", "t1", "t2", "t3"]
    pd.testing.assert_frame_equal(found.iloc[:, 1:], expected.iloc[:, 1:])


def test_a_token_beside_a_text_is_a_word_only_if_the_text_repeats(predictor):
    texts = pd.DataFrame({"sentence_id": [0, 1], "text": ["Go on.", "Stop now."], "token": "x"})
    assert predictor.predict(texts)["word"].tolist() == ["Go", "on.", "Stop", "now."]
    words = texts.loc[[0, 0, 1, 1]].assign(token=["Go", "on.", "Stop", "now."])
    assert "word=token" in predictor.predict(words).attrs["notes"][-1]


def test_a_terminal_is_told_what_was_understood(cogsig, tmp_path, monkeypatch):
    CLEAN.rename(columns={"word": "token"}).to_csv(tmp_path / "t.csv", index=False)
    assert cogsig("predict", tmp_path / "t.csv").err == ""

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(io, "StringIO", Terminal)
    (line,) = cogsig("predict", tmp_path / "t.csv").err.splitlines()
    assert "word table (text_id, reader, sentence_id, word_id, word=token)" in line


def test_every_command_reads_a_report_alike(cogsig, examples, tmp_path):
    report = examples / "interest_areas.tsv"
    for command in ("predict", "show", "evaluate", "prepare"):
        assert cogsig(command, report).code == 0
    predicted, prepared = (
        pd.read_csv(io.StringIO(cogsig(*call).out))
        for call in (("predict", report, "--level", "sentence"), ("prepare", report))
    )
    assert set(predicted["sentence"]) == set(prepared.groupby("sentence_id")["word"].agg(" ".join))


@pytest.mark.parametrize("name", ["cmcl2021", "meco-en", "zuco1-binned"])
def test_a_known_corpus_is_an_input_to_predict(cogsig, corpus, name):
    corpus(name)
    words = pd.read_csv(io.StringIO(cogsig("predict", name).out))
    assert len(words) > 2000
    assert words["TRT"].notna().all()
