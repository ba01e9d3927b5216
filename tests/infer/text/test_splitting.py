"""Words and sentences from raw text."""

import re
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogsig_infer import CogsigError, Predictor
from cogsig_infer.arrays import from_list
from cogsig_infer.tables import PlainText
from cogsig_infer.text import splitting
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.splitting import split_paragraphs, split_texts

PIECES = [
    *("The", "old", "man.", "Dr.", "é", "😀!", '"Go."', "-", "1.", "#", "U.S.", "etc.", "\u200d"),
    *(" ", " ", " ", "\n", "\n\n", "\r\n", "\t", "\xa0", "\0"),
]
UNSPACED = [
    "小岛",
    "。",
    "我们坐船",
    "の",
    "テレビ",
    "—",
    "-",
    "”",
    "“",
    "«",
    "»",
    "[2]",
    "ภาษา",
    "\u0301",
]
MIXED_TEXT = st.lists(st.sampled_from(PIECES + UNSPACED), max_size=60).map("".join)
TEXT = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


def rows(split):
    columns = (split.text_of_word, split.sentence_ids, split.starts, split.ends)
    return list(zip(split.words.text.to_pylist(), *(c.tolist() for c in columns), strict=True))


@pytest.mark.parametrize(
    "marked",
    [
        "It rained. | We left! | Why? | Nobody knows",
        "Dr. Lee met J. K. Rowling in the U.S. Senate. | She wrote.",
        '"Why?" she asked. | "No idea." | He left.',
        'A stray " opens. | It never closes. | Still we split.',
        "See Fig. 3, No. 5 etc. and stop. | 4 came.",
        "lower case is typed too. | it still splits.",
        "Wait... what? | Wait... | Then it came.",
        "A title\n\n| A line that is\nwrapped",
        "Buy:\n| - eggs\n| * milk\n| 2. Bread and\nbutter",
        "## Heading\n| The text",
        "Am 5. Juni des 19. Jahrhunderts kam er. | Dann ging er.",
        "Es war sein 12. Sieg. | Otto III. war doch der 4. Kaiser. | Es steht 3. | Gut.",
        "La torre es del año 90 d. C. o así. | Cayó en el 300 d. C. | El mar la cubrió.",
        'So did she and I. | "Stay." | It fell.(12) | John F. "Jack" Smith came.',
        "We read the letter to him twice. | Sie kam am 5. Juni bzw. etwas später nach Hause. | "
        "He did not answer it, and we left the house with the others.",
        "He was born in 1921. | He died at 85. | Then came peace.",
        "Он ушёл. | Она осталась.",
        "The ferry sank.[2][14] | Nobody was hurt.¹ | **Mind the gap.** | Then board.",
        "So do I. | Then we left the U.S. | It was Henry I. Smith who stayed.",
        "Проф. Иванов жил на ул. Ленина в 1990 г. и позже. | Там было тихо.",
        "Han kom den 5. juni og blev der i to uger. | Så rejste han.",
        "Τι ώρα είναι; | Δεν ξέρω τι ώρα είναι.",
        "He asked; Nobody knew.",
        "Il a dit : « Je pars. » | Puis il est parti. | « Pourquoi ? » dit-elle.",
        "وہ گھر گیا۔ | پھر وہ سو گیا۔",
        "वह घर गया । | फिर वह सो गया।",
    ],
)
def test_sentences_end_where_a_reader_would_end_them(marked):
    found = split_texts(from_list([marked.replace("| ", "")])).words.sentences()
    assert found == [sentence.split() for sentence in marked.split("| ")]


def test_an_end_mark_ends_a_sentence_and_is_no_part_of_a_word():
    split = split_texts(from_list(["go on<EOS> and <EOS> so"]))
    assert rows(split) == [
        ("go", 0, 0, 0, 2),
        ("on", 0, 0, 3, 5),
        ("and", 0, 1, 11, 14),
        ("so", 0, 2, 21, 23),
    ]


@pytest.mark.parametrize(
    "marked",
    [
        "It was—/I think—/the end of it.",
        'He said--/"Go"—/(twice) and left— at 3–5 — for --help, a well-known flag.',
        "今天/早上/我们/到/了/小岛。|他/说：/“你好！”|我们/用/GPU，/CPU/和/3.5/米/的/绳子。",
        "這個/國家/的/經濟/發展/很快。",
        "私/は/昨日/東京/で/コンピューター/を/買い/まし/た。|「高い。」/と/彼/は/言っ/た。",
        "The sign over the door of the shop said 我们/喜欢/音乐 in red.",
        "나는 어제 학교에서 친구를 만났다.",
    ],
)
def test_words_that_no_space_sets_apart(marked):
    found = split_texts(from_list([re.sub("[/|]", "", marked)])).words.sentences()
    assert found == [re.split("[ /]", sentence) for sentence in marked.split("|")]


def test_japanese_paragraphs_are_indented_or_spoken_and_a_wrapped_line_gains_no_space(predictor):
    text = "序章\n\u3000海は広く、\n船は小さい。風が吹く。\n「行こう」\n\u3000二人は歩いた。\n"
    found = list(split_paragraphs(PlainText("t", iter([text]))))
    firsts = [split.text_of_word[split.words.offsets[:-1]] for split in found]
    assert np.concatenate(firsts).tolist() == [0, 1, 1, 2, 3]
    assert predictor.predict(text, level="sentence").sentence[1] == "海は広く、船は小さい。"


def test_han_characters_are_divided_as_their_sentences_language_is():
    japanese, chinese = "彼は昨日の夜に友達と映画を見ました。", "我们今天早上坐船到了那个小岛。"
    alone = [
        split_texts(from_list([text]), LanguageDetector(code)).words.sentences()[0]
        for text, code in ((japanese, "ja"), (chinese, "zh"))
    ]
    assert split_texts(from_list([(japanese + chinese) * 3])).words.sentences() == alone * 3


def test_thai_is_refused_but_a_quoted_phrase_is_cut_short():
    thai = "มนุษย์ทั้งหลายเกิดมามีอิสระและเสมอภาคกัน"
    english = f"The first article of the declaration opens with {thai} in the version that we read."
    with pytest.raises(CogsigError, match=r"text 1: .* without spaces"):
        split_texts(from_list([english, thai]))
    assert max(map(len, split_texts(from_list([english])).words.text.to_pylist())) <= 11
    for text in (thai, "It is what it is. " * 5000 + thai * 30):
        with pytest.raises(CogsigError, match=r"story\.txt.* without spaces"):
            list(split_paragraphs(PlainText("story.txt", iter([text]))))


@given(st.lists(MIXED_TEXT, max_size=5), st.sampled_from(["en", "zh", "ja"]))
def test_words_hold_every_character_once_whatever_the_batch(texts, language):
    together = rows(split_texts(from_list(texts), LanguageDetector(language)))
    for number, text in enumerate(texts):
        own = [(word, 0, *rest) for word, owner, *rest in together if owner == number]
        assert own == rows(split_texts(from_list([text]), LanguageDetector(language)))
        assert "".join(word for word, *_ in own) == "".join(text.split())
        assert all(text[start:end] == word for word, _, _, start, end in own)


@given(st.lists(MIXED_TEXT | st.text(), max_size=5))
def test_given_words_are_what_stands_between_white_space(texts):
    expected = [
        (word.group(), number, *word.span())
        for number, text in enumerate(texts)
        for word in re.finditer(r"\S+", text)
    ]
    found = rows(split_texts(from_list(texts), in_words=True))
    assert [(w, t, *span) for w, t, _, *span in found] == expected


@settings(max_examples=300)
@given(TEXT | MIXED_TEXT, st.integers(1, 40))
def test_plain_text_gives_its_paragraphs_whatever_the_blocks(text, size):
    """Offsets count a CR too, so that they fit the file as it is stored."""
    blocks = iter([text[at : at + size] for at in range(0, len(text), size)])
    with patch.multiple(splitting, _OPENING_CHARACTERS=0, OPENING_WORDS=0, PARAGRAPH_WORDS=0):
        splits = split_paragraphs(PlainText("t", blocks), LanguageDetector("en"))
        found = [row for split in splits for row in rows(split)]
    paragraphs = re.findall(r"(?m)(?:^.*\S.*\n?)+", text)
    assert found == rows(split_texts(from_list(paragraphs), LanguageDetector("en")))


def test_a_sentence_past_the_limit_is_refused():
    with pytest.raises(CogsigError, match="limit of 250,000 words"):
        split_texts(from_list(["on " * 250_001]))


def test_most_breaks_are_those_of_a_treebank(corpus):
    """Web text: many of its sentences end with no mark at all, and those cannot be found."""
    lines = corpus("ud-ewt").read_text(encoding="utf-8").splitlines()
    sentences = [line[9:].split() for line in lines if line.startswith("# text = ")]
    marked, unmarked, place = set(), set(), 0
    for sentence in sentences:
        place += len(sentence)
        (marked if sentence[-1].rstrip("\"')")[-1:] in ".!?" else unmarked).add(place)
    text = " ".join(word for sentence in sentences for word in sentence)
    found = set(split_texts(from_list([text])).words.offsets[1:].tolist())
    assert len(found & (marked | unmarked)) / len(found) > 0.98
    assert len(found & marked) / len(marked) > 0.92


def test_german_abbreviations_in_two_parts_end_no_sentence():
    text = "Das gilt z. B. für Kinder, d. h. für alle, die u. a. noch zur Schule gehen. So ist es."
    assert Predictor(language="de").predict(text, level="sentence")["words"].tolist() == [17, 3]
