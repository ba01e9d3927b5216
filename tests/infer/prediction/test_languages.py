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

from cogsig_infer import CogsigError, Predictor, evaluate, show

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
    assert "German (2 texts)" in together.attrs["notes"][-1]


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


def test_later_parts_in_another_language_are_pointed_out(cogsig, tmp_path):
    text = f"{TEXTS['en']} " * 1000 + f"{TEXTS['ru']} " * 30
    (tmp_path / "two.txt").write_text(text, "utf-8")
    word_table(text).to_csv(tmp_path / "two.csv", index=False)
    for name in ("two.txt", "two.csv"):
        run = cogsig("predict", tmp_path / name, "--level", "text")
        assert "read as English, but parts are in Russian" in run.err


def test_a_long_table_is_still_watched_near_its_end(predictor):
    def notes(opening, ending):
        words = opening.split() * (400_000 // len(opening.split())) + ending
        table = pd.DataFrame({"sentence_id": np.arange(len(words)) // 20, "word": words})
        return " ".join(predictor.predict(table, level="text").attrs["notes"])

    assert "parts are in Russian" in notes(TEXTS["en"], (TEXTS["ru"].split() * 9000)[:9000])
    # Late batches that are not judged must still count: here, for three words in five.
    share = re.search(r"Only about (\d+)%", notes(TEXTS["en"], ["#$%", "&@"] * 300_000))
    assert 33 <= int(share[1]) <= 42


def test_a_model_says_which_languages_it_does_not_know():
    notes = Predictor("cmcl").predict([TEXTS["en"], TEXTS["ru"]]).attrs["notes"]
    assert "Russian (1 text), and this model knows only English" in notes[0]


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
