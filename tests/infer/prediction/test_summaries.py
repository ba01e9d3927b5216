import io
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogsig_infer import CogsigError, Predictor, predict_files
from cogsig_infer.bundle import open_bundle
from cogsig_infer.features.prose import ProseRule
from cogsig_infer.measures import natural_factor
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.tables import decoding, table
from cogsig_infer.words import Words

GERMAN = "Der alte Wärter stieg jeden Abend langsam die Treppe hinauf und putzte die Linse."
SENTENCES = ["Go.", "The old man the boat.", "See https://example.org/a for more.", GERMAN]


def expected_from_words(predictor, words, keys):
    """A summary by its definition, from the word-level rows."""
    words = words.assign(prose=predictor.prose.flags(Words.from_sentences([words["word"]])))
    groups = words.astype(dict.fromkeys(predictor.measures, float)).groupby(keys, sort=False)
    seconds = groups["TRT"].sum() * natural_factor("TRT", predictor.units["TRT"]) / 1000
    figures = {
        "words": groups.size(),
        "reading_seconds": seconds,
        "words_per_minute": groups.size() / (seconds / 60),
        **{f"mean_{measure}": groups[measure].mean() for measure in predictor.measures},
        "prose_share": groups["prose"].mean(),
    }
    return pd.DataFrame(figures).reset_index()


def assert_summarises(summary, predictor, words, keys):
    expected = expected_from_words(predictor, words, keys)
    pd.testing.assert_frame_equal(summary[list(expected)], expected, check_dtype=False, rtol=2e-5)


def in_small_batches(predictor, size):
    small = Predictor(predictor.name, "en", threads=2)
    scorer = replace(small.pipeline.scorer(), batch_words=size)
    small.pipeline.scorer = lambda: scorer
    return small


@pytest.fixture(scope="module")
def predictor():
    """In one language, since a text, a file and a word table are different documents."""
    return Predictor(language="en")


@pytest.fixture(scope="module")
def piecemeal(predictor):
    return in_small_batches(predictor, 3)


texts = st.lists(st.lists(st.sampled_from(SENTENCES), max_size=5).map(" ".join), max_size=5)


@settings(max_examples=25)
@given(texts.filter(any), st.sampled_from(["sentence", "text"]))
def test_summaries_add_up_the_words_however_texts_are_cut(predictor, piecemeal, texts, level):
    words = predictor.predict(texts)
    keys = ["text_id", "sentence_id"] if level == "sentence" else ["text_id"]
    word_table = words[["text_id", "sentence_id", "word_id", "word"]]
    for data in (texts, pd.DataFrame({"text": texts}), word_table):
        assert_summarises(piecemeal.predict(data, level=level), predictor, words, keys)


@pytest.mark.parametrize("level", ["sentence", "text"])
def test_a_file_is_summarised_across_its_blocks(cogsig, predictor, monkeypatch, level):
    paragraphs = [" ".join(SENTENCES * 6), "Go.", " ".join(SENTENCES)]
    words = predictor.predict(paragraphs)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 100)
    text = "\n\n".join(paragraphs).encode()
    run = cogsig("predict", "-", "--level", level, "--language", "en", stdin=text)
    keys = ["text_id", "sentence_id"] if level == "sentence" else ["text_id"]
    assert_summarises(pd.read_csv(io.StringIO(run.out)), predictor, words, keys)


def test_a_word_tables_texts_span_its_chunks(predictor, monkeypatch):
    words = predictor.predict([" ".join(SENTENCES * 3)] * 3)
    monkeypatch.setattr(table, "CHUNK_ROWS", 7)
    for columns in (["text_id", "sentence_id", "word"], ["sentence_id", "word_id", "word"]):
        summary = predictor.predict(words[columns], level="text")
        assert_summarises(summary, predictor, words, ["text_id"])
        assert summary["sentences"].tolist() == [12] * 3


def test_sentences_come_with_their_place_and_wording(predictor):
    text = "Café  au\nlait, please. Go."
    summary = predictor.predict(text, level="sentence")
    assert summary["sentence"].tolist() == ["Café au lait, please.", "Go."]
    places = zip(summary["start"], summary["end"], strict=True)
    assert [text[start:end] for start, end in places] == ["Café  au\nlait, please.", "Go."]


def test_ids_and_kept_columns_come_back_and_equal_ids_stay_apart(piecemeal):
    rows = {"id": ["007", "007", "x", "y"], "text": [*SENTENCES[:2], "", "Go. Go."], "words": "w"}
    summary = piecemeal.predict(pd.DataFrame(rows), level="text", keep=["text", "words"])
    assert summary["text_id"].tolist() == ["007", "007", "y"]
    assert summary["text"].tolist() == [*SENTENCES[:2], "Go. Go."]
    assert (summary["words_input"].tolist(), summary["words"].tolist()) == (["w"] * 3, [1, 5, 2])


def test_each_reader_of_a_text_gets_a_row(predictor):
    rows = pd.DataFrame({"reader": [*"aabb"], "doc": "d", "sentence_id": [0, 1] * 2, "word": "Go"})
    summary = predictor.predict(rows, level="text")
    assert summary[["doc", "reader", "words"]].to_numpy().tolist() == [["d", "a", 2], ["d", "b", 2]]


def test_a_text_whose_rows_are_apart_is_refused(predictor):
    rows = pd.DataFrame({"text_id": [*"aba"], "sentence_id": [0, 0, 1], "word": "Go."})
    with pytest.raises(CogsigError, match="row 2: text_id a is out of reading order"):
        predictor.predict(rows, level="text")


def test_a_stream_gives_whole_texts(piecemeal):
    frames = list(piecemeal.stream(iter([" ".join(SENTENCES)] * 3), level="sentence"))
    assert [len(frame) for frame in frames] == [12]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_several_files_in_every_format(cogsig, examples, predictor, tmp_path, suffix):
    source, output = examples / "reviews.csv", tmp_path / f"out.{suffix}"
    assert cogsig("predict", source, source, "--level", "text", "-o", output).code == 0
    readers = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}
    summary = readers.get(suffix, lambda path: pd.read_json(path, lines=True))(output)
    assert summary["source"].tolist() == [str(source)] * 6
    assert_summarises(summary[:3], predictor, predictor.predict(pd.read_csv(source)), ["text_id"])


@pytest.mark.parametrize("content", [b"", b"sentence_id,word\n", b"id,text\n"])
def test_an_empty_input_gives_a_header(cogsig, content):
    run = cogsig("predict", "-", "--level", "text", stdin=content)
    assert run.out.startswith("text_id,sentences,words,reading_seconds,")
    assert run.out.count("\n") == 1


def test_without_known_units_there_is_no_reading_time(cogsig, examples, relabelled, predictor):
    model = relabelled("mine", dict.fromkeys(predictor.bundle.manifest.measures, "unknown"))
    run = cogsig("predict", examples / "lighthouse.txt", "--level", "text", "--model", model)
    assert run.out.startswith("text_id,sentences,words,mean_nFix,")
    assert "no reading time" in run.err


def test_an_unknown_level_is_refused(predictor):
    with pytest.raises(CogsigError, match="no level 'paragraph'"):
        predictor.predict("Go.", level="paragraph")


def test_memory_does_not_grow_with_one_endless_text(predictor, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 20_000)
    single = Predictor(predictor.name, threads=1)

    def peak(sentences):
        (tmp_path / "in.txt").write_text("The old man the boat. " * sentences)
        tracemalloc.start()
        predict_files(tmp_path / "in.txt", tmp_path / "out.csv", single, level="text")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert pd.read_csv(tmp_path / "out.csv")["words"].tolist() == [5 * sentences]
        return most

    peak(10)
    assert peak(50_000) < 1.2 * peak(5_000)


PROSE = ["the", "A", "don’t", '"Hello,', "two-week", "U.S.", "café", "18th", "photovoltaic."]
NOT_PROSE = ["https://example.org/a", "|---|---|", "漢" * 44, "a" * 2000, "x_y", "1984", "😀", "--"]
OTHER_LANGUAGES = ["der", "und", "que", "Wärter", "www.example.org"]


def test_which_words_are_prose(predictor):
    words = PROSE + NOT_PROSE + OTHER_LANGUAGES
    flags = predictor.prose.flags(Words.from_sentences([words]))
    assert [word for word, flag in zip(words, flags, strict=True) if flag] == PROSE


def test_a_model_without_a_lexicon_goes_by_spelling(format_1):
    bare = open_bundle(format_1 / "encoder")
    flags = ProseRule(bare).flags(Words.from_sentences([[*NOT_PROSE, *PROSE, "der"]]))
    assert flags.tolist() == [False] * len(NOT_PROSE) + [True] * (len(PROSE) + 1)


@pytest.mark.parametrize(
    ("name", "low", "high"), [("cmcl2021", 0.9, 1), ("meco-en", 0.95, 1), ("meco-de", 0, 0.25)]
)
def test_the_share_of_prose_in_real_corpora(corpus, predictor, name, low, high):
    corpus(name)
    assert low < np.mean(predictor.prose.flags(read_recorded(name).words)) <= high


@pytest.mark.parametrize("level", ["word", "sentence", "text"])
def test_only_the_file_that_is_mostly_not_prose_is_pointed_out(cogsig, tmp_path, level):
    english, code = "She wound the old clock until it shone. ", "x = a[1] + b[2] * 3 / 4; "
    (tmp_path / "mostly_english.txt").write_text((code + english * 4) * 100, "utf-8")
    (tmp_path / "mostly_code.txt").write_text((english + code * 4) * 100, "utf-8")
    run = cogsig("predict", *sorted(tmp_path.iterdir()), "--level", level)
    assert (run.code, run.err.count("\n")) == (0, 1)
    assert "mostly_code.txt are prose in a language that the model knows" in run.err


def test_the_command_does_not_load_pandas(examples, tmp_path):
    program = """
import sys
from cogsig_infer import predict_files
for level in ("word", "sentence", "text"):
    for source in sys.argv[2:]:
        predict_files(source, sys.argv[1], level=level, on_note=print)
assert "pandas" not in sys.modules
"""
    (tmp_path / "long.txt").write_text("The old man the boat. " * 100)
    sources = [tmp_path / "long.txt", examples / "reviews.csv", examples / "garden_paths.csv"]
    subprocess.run([sys.executable, "-c", program, tmp_path / "out.csv", *sources], check=True)


def test_medians_are_not_added_up_to_a_reading_time(cogsig, examples):
    run = cogsig("predict", examples / "lighthouse.txt", "--model", "cmcl", "--level", "text")
    columns = set(pd.read_csv(io.StringIO(run.out)))
    assert "mean_TRT" in columns
    assert not columns & {"reading_seconds", "words_per_minute"}
    assert "no reading time: this model predicts medians" in run.err
    assert "words per minute" not in cogsig("show", examples / "lighthouse.txt", "--model=cmcl").out
    assert "words per minute" in cogsig("show", examples / "lighthouse.txt").out
