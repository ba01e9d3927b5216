"""Languages and `--add`, through the commands and the calls."""

import io
import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import wordfreq

from cogsig_infer import CogsigError, Predictor, evaluate, predict_files, show
from cogsig_infer.tables import decoding, table
from cogsig_infer.words import stream_safe

TEXTS = {
    "en": "The keeper climbed the stairs every evening, and lit the lamp for the ships.",
    "de": "Der Wärter stieg am 5. Juni die Treppe hinauf. Dann zündete er die Lampe an.",
    "zh": "今天早上我们到了小岛。那里的灯塔很高。",
    "ru": "Каждый вечер он поднимался по лестнице и зажигал лампу.",
    "und": "მცველი ყოველ საღამოს კიბეზე ადიოდა.",
}
THAI = "มนุษย์ทั้งหลายเกิดมามีอิสระและเสมอภาคกัน"


def frame_of(run):
    assert run.code == 0, run.err
    return pd.read_csv(io.StringIO(run.out))


def word_table(text):
    words = text.split()
    return pd.DataFrame({"sentence_id": np.arange(len(words)) // 8, "word": words})


def test_each_text_of_a_table_has_its_own_language_and_the_values_it_has_alone(predictor):
    texts = [*TEXTS.values()] * 2
    together = predictor.predict(pd.DataFrame({"text": texts}), add=["language"])
    assert together.groupby("text_id").language.first().tolist() == [*TEXTS] * 2
    alone = np.vstack([predictor.score_text(text).values for text in texts])
    np.testing.assert_array_equal(together[predictor.measures], alone)
    assert "German (4 sentences)" in together.attrs["notes"][-1]


@pytest.mark.parametrize("level", ["word", "sentence", "text"])
def test_a_file_is_one_document(cogsig, tmp_path, level):
    (path := tmp_path / "story.txt").write_text(f"Hotel\n\n{TEXTS['de']}\n\nOK", "utf-8")
    detected = frame_of(cogsig("predict", path, "--add", "language", "--level", level))
    assert (detected.columns[-1], set(detected.language)) == ("language", {"de"})
    named = cogsig("predict", path, "--add", "language", "--level", level, "--language", "nl")
    assert set(frame_of(named).language) == {"nl"}


def test_a_lone_text_in_another_language_has_the_values_it_has_alone(predictor):
    texts = [*[TEXTS["en"]] * 30, TEXTS["ru"], TEXTS["en"]]
    together = predictor.predict(texts, add="zipf").set_index("text_id")
    for row in (0, 30, 31):
        alone = predictor.predict(texts[row], add="zipf")
        np.testing.assert_array_equal(together.loc[row].iloc[:, -6:], alone.iloc[:, -6:])


def test_a_summary_puts_no_space_where_none_was_typed(predictor):
    texts = [TEXTS["zh"], "It was—I  think—the\nend. Go."]
    expected = ["今天早上我们到了小岛。", "那里的灯塔很高。", "It was—I think—the end.", "Go."]
    assert predictor.predict(texts, level="sentence").sentence.tolist() == expected


def test_a_word_table_is_one_document_and_keeps_its_own_columns(predictor):
    table = word_table(TEXTS["de"] + " OK").assign(language="mine").rename(index=str)
    frame = predictor.predict(table, add="language")
    assert (set(frame.language), set(frame.language_input)) == ({"de"}, {"mine"})
    sentences = table.groupby("sentence_id").word.agg(list)
    np.testing.assert_array_equal(frame[predictor.measures], predictor.score(sentences))


def mixed_paragraphs(count):
    """Each is mostly in one language, with short sentences, strays and quotations among its own."""
    random = np.random.default_rng(0)
    own = [TEXTS["en"], "Der Wärter stieg jeden Abend die Treppe hinauf.", TEXTS["ru"]]
    odd = ["Super!", "Hotel Astoria.", "He wrote мы уже дома on the back of the card.", *own]
    for _ in range(count):
        usual = [random.choice(own)] * 6
        yield " ".join(random.choice(usual + odd, random.choice([1, 2, 5, 40])))


@pytest.mark.parametrize("size", [150, 3333])
def test_every_route_follows_one_rule_however_it_is_cut(predictor, monkeypatch, tmp_path, size):
    text = "\n\n".join(mixed_paragraphs(200))
    whole, columns = predictor.predict(text, add="language"), ["word", "language", "TRT"]
    assert len(whole) > 20_000
    assert set(whole.language[whole.word == "Super!"]) == {"en", "de"}
    monkeypatch.setattr(table, "CHUNK_ROWS", size)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", size * 5)
    (tmp_path / "text.txt").write_text(text, "utf-8")
    predict_files(tmp_path / "text.txt", tmp_path / "out.parquet", predictor, add=["language"])
    of_file = pd.read_parquet(tmp_path / "out.parquet")
    words = of_file[["text_id", "sentence_id", "word"]]
    for found in (
        of_file,
        predictor.predict(words, add="language"),
        predictor.predict(words.drop(columns="sentence_id"), add="language"),
    ):
        assert found[columns].to_numpy().tolist() == whole[columns].to_numpy().tolist()


def test_a_quotation_in_another_script_has_the_values_that_it_has_alone(predictor):
    found = predictor.predict(f"Put this into plain English for me: {TEXTS['ru']}", add="language")
    assert set(found.sentence_id) == {0}
    for code, text in (("en", "Put this into plain English for me:"), ("ru", TEXTS["ru"])):
        assert found.TRT[found.language == code].tolist() == predictor.predict(text).TRT.tolist()


def test_a_field_has_its_own_language_and_a_short_one_takes_its_rows(predictor):
    rows = pd.DataFrame(
        [
            [TEXTS["zh"], TEXTS["en"]],
            [TEXTS["de"], "Super!"],
            [" ".join([TEXTS["en"]] * 9), f"{TEXTS['de']}\n\nSuper!"],
            ["Hotel", "Super!"],
        ],
        columns=["ask", "answer"],
    )
    found = predictor.predict(rows, columns={"text": ["ask", "answer"]}, add="language")
    assert found.groupby(["text_id", "field"], sort=False).language.agg("".join).str[
        -2:
    ].tolist() == [*("zh", "en", "de", "de", "en", "de", "en", "en")]


def test_a_summary_is_in_the_language_of_most_of_its_words(predictor):
    text = f"{TEXTS['ru']} {TEXTS['en']} {TEXTS['en']}"
    for level, expected in (("text", ["en"]), ("sentence", ["ru", "en", "en"])):
        assert predictor.predict(text, level=level, add="language").language.tolist() == expected


def test_a_column_may_name_each_rows_language(cogsig, predictor, tmp_path):
    names, texts = ["de", "French", "", "sw", "eng_Latn"], ["Prima Hotel"] * 2 + [TEXTS["de"]] * 3
    rows, expected = pd.DataFrame({"lang": names, "text": texts}), ["de", "fr", "de", "de", "en"]
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    run = cogsig("predict", path, "--column", "language=lang", "--add=language", "--level=text")
    assert frame_of(run).language.tolist() == expected
    assert "no language 'sw'" in run.err
    lists = rows.assign(text=rows.text.str.split())
    words = lists.explode("text").rename(columns={"text": "word"}).reset_index(names="text_id")
    nested = pd.DataFrame({"text": texts, "meta": [{"lang": name} for name in names]})
    for data, column in ((lists, "lang"), (words, "lang"), (nested, "meta.lang")):
        found = predictor.predict(data, columns={"language": column}, add="language")
        assert found.groupby("text_id").language.agg(set).tolist() == [{one} for one in expected]


def test_a_column_called_language_plays_no_role_unasked(predictor):
    rows = pd.DataFrame({"language": ["fi"], "text": [TEXTS["de"]]})
    assert set(predictor.predict(rows, add="language").language) == {"de"}


def test_a_word_table_may_name_the_language_of_each_word(predictor):
    table = pd.DataFrame({"word": ["I", "like", "das", "Haus"], "lang": ["en", "en", "de", "de"]})
    found = predictor.predict(table.assign(sentence_id=0), columns={"language": "lang"}, add="zipf")
    expected = map(wordfreq.zipf_frequency, table.word, table.lang)
    np.testing.assert_allclose(found.zipf, list(expected), atol=0.03)


def test_a_token_with_spaces_takes_as_long_as_its_words(predictor):
    tokens = predictor.predict(
        pd.DataFrame({"sentence_id": 0, "word": ["Sinh viên", "đi", "học."]})
    )
    words = predictor.predict("Sinh viên đi học.")
    np.testing.assert_allclose(tokens.TRT, [words.TRT[:2].sum(), *words.TRT[2:]], rtol=1e-6)
    assert tokens.fixProp[0] == words.fixProp[:2].max()


def test_a_long_run_of_accents_is_broken_up_before_it_is_sorted(predictor):
    word = "e" + "\u0301\u0323" * 25_000
    assert max(map(len, stream_safe(word).split("\u034f"))) <= 201
    assert predictor.predict(word).word.tolist() == [word]


def test_a_long_table_is_still_watched_near_its_end(predictor):
    def notes(opening, ending):
        words = opening.split() * (400_000 // len(opening.split())) + ending
        table = pd.DataFrame({"sentence_id": np.arange(len(words)) // 20, "word": words})
        return " ".join(predictor.predict(table, level="text").attrs["notes"])

    assert "Russian (451 sentences)" in notes(TEXTS["en"], (TEXTS["ru"].split() * 9000)[:9000])
    # Late batches that are not judged must still count: here, for three words in five.
    share = re.search(r"Only about (\d+)%", notes(TEXTS["en"], ["#$%", "&@"] * 300_000))
    assert 33 <= int(share[1]) <= 42


def test_a_model_says_which_languages_it_does_not_know():
    notes = Predictor("cmcl").predict([TEXTS["en"], TEXTS["ru"]]).attrs["notes"]
    assert "Russian (1 sentence), and this model knows only English" in notes[0]


def test_a_model_may_be_of_a_language_that_has_no_lexicon(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "format-1/student", tmp_path / "m")
    manifest = json.loads((path := tmp_path / "m/manifest.json").read_text())
    path.write_text(json.dumps(manifest | {"language": "ka"}))
    frame = Predictor(tmp_path / "m").predict(["OK", TEXTS["und"]], add="language")
    assert set(frame.language) == {"und"}


def test_a_script_without_spaces_or_lexicon_is_refused_by_its_row(cogsig, predictor, tmp_path):
    pd.DataFrame({"text": [TEXTS["en"], THAI]}).to_csv(tmp_path / "t.csv", index=False)
    run = cogsig("predict", tmp_path / "t.csv", "-o", tmp_path / "out.csv")
    assert (run.code > 0, (tmp_path / "out.csv").exists()) == (True, False)
    assert re.search(r"t\.csv, row 3: .* Thai", run.err)
    with pytest.raises(CogsigError, match="text 20000:"):
        predictor.predict(["Go."] * 20_000 + [THAI])
    advised = predictor.predict(word_table("มนุษย์ ทั้งหลาย เกิด มา มี อิสระ"), add="language")
    assert advised.language.tolist() == ["und"] * 6


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_added_columns_come_last_and_change_no_other(cogsig, tmp_path, suffix):
    texts = ['"Don\'t," the two-week guest said.', TEXTS["und"]]
    pd.DataFrame({"text": texts}).to_csv(source := tmp_path / "t.csv", index=False)
    read = {
        "csv": pd.read_csv,
        "jsonl": lambda path: pd.read_json(path, lines=True),
        "parquet": pd.read_parquet,
        "xlsx": pd.read_excel,
    }[suffix]
    cogsig("predict", source, "-o", plain := tmp_path / f"plain.{suffix}")
    cogsig(
        "predict", source, "-o", more := tmp_path / f"a.{suffix}", "--add", "zipf,language,length"
    )
    plain, more = read(plain), read(more)
    assert list(more) == [*plain, "zipf", "language", "length"]
    pd.testing.assert_frame_equal(more[list(plain)], plain, rtol=1e-9)
    assert more.length[:5].tolist() == [5, 3, 8, 5, 4]
    expected = [wordfreq.zipf_frequency(word, "en") for word in texts[0].split()]
    np.testing.assert_allclose(more.zipf[:5], expected, atol=0.03)
    assert more.zipf[5:].isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--add size", "Choose: length, zipf, surprisal"),
        ("--add zipf --level text", "is for --level word"),
        ("--language klingon", "no language 'klingon'"),
    ],
)
def test_mistakes(cogsig, examples, options, message):
    run = cogsig("predict", examples / "lighthouse.txt", *options.split())
    assert (run.code > 0, run.out, message in run.err) == (True, "", True)


def test_a_named_language_survives_pickling():
    copy = pickle.loads(pickle.dumps(Predictor(language="fi")))
    assert set(next(copy.stream([TEXTS["en"]], add=["language"])).language) == {"fi"}


def test_show_marks_the_language(cogsig, tmp_path):
    assert 'id="text" lang="zh"' in show(TEXTS["zh"]).html()
    assert 'id="text" lang="ja"' in show(TEXTS["zh"], Predictor(), language="ja").html()
    (path := tmp_path / "story.txt").write_text(TEXTS["de"], "utf-8")
    assert 'id="text" lang="nl"' in cogsig("show", path, "-o", "-", "--language", "nl").out


def test_evaluate_tells_the_language_or_takes_it(cogsig, tmp_path):
    gold = word_table(TEXTS["de"]).assign(TRT=lambda table: 100 + 20 * table.word.str.len())
    assert evaluate(gold, units="ms").notes[-1].endswith("in German.")
    gold.to_csv(path := tmp_path / "gold.csv", index=False)
    run = cogsig("evaluate", path, "--units", "ms", "--language", "nl", "--json")
    assert json.loads(run.out)["notes"][-1].endswith("in Dutch.")
