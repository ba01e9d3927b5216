"""Detecting the languages of documents, paragraphs and sentences."""

import pickle
import unicodedata
from itertools import combinations, groupby
from operator import itemgetter

import numpy as np
import pytest
import wordfreq
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer import CogsigError
from cogsig_infer.arrays import from_list
from cogsig_infer.errors import BadTexts
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.languages import LANGUAGES, UNLISTED, language_code
from cogsig_infer.text.splitting import split_texts
from cogsig_infer.words import Words
from cogsig_train.data.unlabelled import WIKITEXT, wikitext_paragraphs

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
    """The language of each text's document."""
    split = split_texts(from_list(texts), in_words=True)
    edges = split.text_of_word.searchsorted(np.arange(len(texts) + 1))
    found = LanguageDetector(**choices).of_paragraphs(split.words.text, edges)
    return [(*LANGUAGES, UNLISTED)[number] for number in found.languages[:, 0]]


def of_sentences(text, **choices):
    return split_texts(from_list([text]), LanguageDetector(**choices)).words.languages.tolist()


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


@given(
    st.lists(
        st.sampled_from([text for _, text in SAMPLES if text]) | st.text().map("{}.".format),
        max_size=6,
    )
)
def test_a_documents_language_does_not_depend_on_its_batch(texts):
    assert detect(*texts) == [detect(text)[0] for text in texts]


def test_a_short_sentence_falls_back_on_its_paragraph_and_then_on_its_document():
    text = (
        f"{ENGLISH} Super! {ENGLISH}\n\n{GERMAN} Super!\n\nSuper!\n\n{ENGLISH} {GERMAN} {ENGLISH}"
    )
    assert of_sentences(text) == ["en", "en", "en", "de", "de", "en", "en", "de", "en"]


def test_latin_letters_fall_back_on_the_nearest_language_that_has_them():
    russian = "Каждый вечер он поднимался по лестнице и зажигал лампу."
    assert of_sentences(f"{GERMAN} {GERMAN}\n\n{russian} Hotel Astoria.")[-2:] == ["ru", "de"]
    assert of_sentences(f"{russian} Hotel Astoria. 12. https://a.b/c") == ["ru", "en", "ru", "ru"]


def test_the_user_may_narrow_the_choice():
    rows = ["Prima Hotel!", "Très bon accueil", ENGLISH, "Спасибо!"]
    assert detect(*rows[:2], rows[3], given="de,fr") == ["de", "fr", "de"]
    assert detect(*rows, given="de,en,uk") == ["de", "de", "en", "uk"]


@pytest.fixture(scope="module")
def real_sentences(corpus):
    """MECO's passages in eleven languages, each split by its own rules."""
    sentences = {}
    for code in ["de", "el", "en", "es", "fi", "he", "it", "ko", "nl", "ru", "tr"]:
        corpus(f"meco-{code}")
        text = " ".join(read_recorded(f"meco-{code}").words.text.to_pylist())
        sentences[code] = split_texts(from_list([text]), LanguageDetector(code)).words.sentences()
    return sentences


def test_real_sentences_keep_their_languages_when_two_alternate(real_sentences):
    for pair in combinations(real_sentences, 2):
        turns = zip(*(real_sentences[code] for code in pair), strict=False)
        words = Words.from_sentences(sentence for turn in turns for sentence in turn)
        is_right = LanguageDetector().of_words(words).languages.reshape(-1, 2) == pair
        assert is_right.ravel()[words.lengths >= 10].mean() >= 0.98, pair


def test_real_sentences_of_one_language_stay_in_it(real_sentences, corpus):
    corpus(WIKITEXT)
    left = [
        LanguageDetector().of_words(Words.from_sentences(sentences)).languages != code
        for code, sentences in real_sentences.items()
    ]
    assert np.concatenate(left).mean() < 0.002
    assert np.mean(np.array(of_sentences("\n\n".join(wikitext_paragraphs()))) != "en") < 0.002


def test_two_words_of_russian_are_seldom_taken_for_a_neighbour(real_sentences):
    words = [word for sentence in real_sentences["ru"] for word in sentence]
    found = detect(*(" ".join(words[at : at + 2]) for at in range(0, len(words), 2)))
    assert found.count("ru") / len(found) > 0.98


def test_a_refusal_crosses_processes():
    assert str(pickle.loads(pickle.dumps(BadTexts([3], "Thai.")))) == "In text 3: Thai."


def test_a_language_may_be_named_in_the_usual_ways():
    names = ["DE", "pt-BR", "zh_Hant", "no", "hr", "Serbo-Croatian", "und", "deu_Latn", " Czech"]
    assert list(map(language_code, names)) == [
        "de",
        "pt",
        "zh",
        "nb",
        "sh",
        "sh",
        "und",
        "de",
        "cs",
    ]
    with pytest.raises(CogsigError, match="no language 'th'"):
        language_code("th")


@pytest.mark.parametrize(
    "marked",
    [
        "en:Can you tell me what|zh:今天早上我们到了小岛上，然后去看灯塔|en:means in English?",
        "de:Was bedeutet der Satz|zh:今天早上我们到了小岛|de:auf Deutsch, und wie sagt man das?",
        "zh:我们今天用 Python 和 NumPy 写了一个很简单的程序。",
        "zh:请看这个网站的说明 https://example.org/a/very/long/address/that/goes/on/and/on",
        "ru:Он прочитал книгу|en:The Old Man and the Sea|ru:за два вечера и сразу начал другую.",
        "en:What does|ru:мы уже дома|en:mean?",
        "en:Translate this:|zh:今天早上我们坐船到了小岛。",
        "en:The word is|ru:здравствуйте дорогие уважаемые товарищи коллеги",
        "ru:Он купил|en:Apple iPhone Pro|ru:и Samsung.",
        "ru:Steve Jobs основал компанию в гараже.",
        "zh:Python 和 java 哪个 better 呢",
        "en:猫 means cat and 犬 means dog.",
        "en:Then take α + β = γ for 5 μm.",
        "en:They call it|ru:около 5 часов утра|en:in 1920, or Доброе утро when they are awake.",
    ],
)
def test_three_words_in_another_script_have_a_language_of_their_own(marked):
    parts = [part.split(":", 1) for part in marked.split("|")]
    words = split_texts(from_list(["Go.", " ".join(text for _, text in parts)])).words
    assert words.sentence_count == 2
    pairs = zip(words.languages_at()[1:], words.text[1:].to_pylist(), strict=True)
    found = [[code, "".join(w for _, w in run)] for code, run in groupby(pairs, itemgetter(0))]
    assert found == [[code, text.replace(" ", "")] for code, text in parts]
