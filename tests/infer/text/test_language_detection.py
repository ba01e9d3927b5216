"""Telling a document's language."""

import pickle
import unicodedata

import numpy as np
import pandas as pd
import pytest
import wordfreq
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer import CogsigError
from cogsig_infer.arrays import from_list
from cogsig_infer.errors import BadTexts
from cogsig_infer.tables import table
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.languages import language_code

ENGLISH = "The keeper climbed the stairs every evening and lit the lamp for the ships."
GERMAN = "Der Wärter stieg jeden Abend die Treppe hinauf und zündete die große Lampe an."
SAMPLES = [
    ("en", ENGLISH),
    ("de", GERMAN),
    ("de", GERMAN.upper()),
    ("de", "Der Film The Lord of the Rings hat mir gestern Abend gut gefallen."),
    ("sh", "Чувар се сваке вечери пењао уз степенице и палио светло за бродове који су пролазили."),
    ("zh", "這個國家的經濟發展很快。"),
    ("zh", "谢谢"),
    ("ru", "Спасибо!"),
    ("ja", "私は昨日東京で本を買いました。"),
    ("ko", unicodedata.normalize("NFD", "나는 어제 학교에서 친구를 만났다.")),
    ("vi", unicodedata.normalize("NFD", "Người giữ đèn leo lên cầu thang mỗi buổi tối.")),
    ("he", "בְּרֵאשִׁית בָּרָא אֱלֹהִים אֵת הַשָּׁמַיִם וְאֵת הָאָרֶץ"),
    ("el", "Ἐν ἀρχῇ ἦν ὁ λόγος, καὶ ὁ λόγος ἦν πρὸς τὸν θεόν, οὗτος ἦν ἐν ἀρχῇ πρὸς τὸν θεόν."),
    ("und", "გამარჯობა მეგობარო"),
    ("und", "Mlinzi alipanda ngazi kila jioni kuwasha taa ili meli zote zione njia ya kufika "
            "bandarini salama kabla giza halijaingia kisiwani kwetu."),
    ("en", "abscond belfry cudgel dirge effigy fjord gossamer haunch inkling jostle knoll lintel "
           "mottled nettle oblong parapet quaff rivulet sinew tallow"),
    *(("en", short) for short in ("", "OK", "Hotel", "12 345", "Maria Kowalski", "😀")),
]  # fmt: skip


def detect(*texts, **choices):
    return LanguageDetector(**choices).of_texts(from_list(texts), in_words=True).tolist()


@pytest.mark.parametrize(("language", "text"), SAMPLES, ids=range(len(SAMPLES)))
def test_the_language_is_told(language, text):
    assert detect(text) == [language]


@pytest.mark.parametrize("language", sorted(wordfreq.available_languages()))
def test_twenty_words_drawn_by_their_frequency_are_enough(language):
    listed = wordfreq.get_frequency_dict(language, "small")
    shares = np.fromiter(listed.values(), float)
    drawn = np.random.default_rng(0).choice(list(listed), (100, 20), p=shares / shares.sum())
    right = {"id", "ms"} if language in ("id", "ms") else {language}
    assert np.mean([one in right for one in detect(*map(" ".join, drawn))]) >= 0.97


def test_english_web_sentences_stay_english(corpus):
    lines = corpus("ud-ewt").read_text(encoding="utf-8").splitlines()
    found = detect(*(line[9:] for line in lines if line.startswith("# text = ")))
    assert found.count("en") / len(found) > 0.995


def test_a_short_document_is_in_the_first_language_and_the_users_choice_wins():
    assert detect("Hotel", ENGLISH, first="de") == ["de", "en"]
    assert detect("Hotel", ENGLISH, given="fi") == ["fi", "fi"]


def test_a_long_document_is_not_told_by_its_opening():
    assert detect(" ".join([ENGLISH] * 3 + [GERMAN] * 40)) == ["de"]


@given(st.lists(st.sampled_from([text for _, text in SAMPLES]) | st.text(), max_size=6))
def test_a_documents_language_does_not_depend_on_its_batch(texts):
    assert detect(*texts) == [detect(text)[0] for text in texts]


@pytest.mark.parametrize("size", [200, 3333, 50_000])
def test_one_document_has_one_language_however_it_is_cut_and_others_are_noticed(
    predictor, monkeypatch, size
):
    monkeypatch.setattr(table, "CHUNK_ROWS", size)
    words = pd.Series([GERMAN.split()] * 800 + [ENGLISH.split()] * 1000).explode()
    found = predictor.predict(
        words.rename_axis("sentence_id").reset_index(name="word"), add="language"
    )
    assert set(found.language) == {"de"}
    assert "all of it was read as German, but parts are in English" in found.attrs["notes"][0]


def test_a_refusal_crosses_processes():
    assert str(pickle.loads(pickle.dumps(BadTexts([3], "Thai.")))) == "In text 3: Thai."


def test_a_language_may_be_named_in_the_usual_ways():
    names = ["DE", "pt-BR", "zh_Hant", "no", "hr", "Serbo-Croatian", "und"]
    assert list(map(language_code, names)) == ["de", "pt", "zh", "nb", "sh", "sh", "und"]
    with pytest.raises(CogsigError, match="no language 'th'"):
        language_code("th")


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Can you tell me what 今天早上我们到了小岛上，然后去看灯塔 means in plain English?", "en"),
        ("Was bedeutet der Satz 今天早上我们到了小岛 auf Deutsch, und wie sagt man das?", "de"),
        ("我们今天用 Python 和 NumPy 写了一个很简单的程序。", "zh"),
        ("请看这个网站的说明 https://example.org/a/very/long/address/that/goes/on/and/on", "zh"),
    ],
)
def test_a_quotation_does_not_outvote_the_words_around_it(language, text):
    assert LanguageDetector().of_texts(from_list(["Go.", text])).tolist() == ["en", language]
