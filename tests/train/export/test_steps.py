"""Each step of an exported graph against the runtime's own, so that neither changes alone."""

import random
import unicodedata

import numpy as np
import pytest
import wordfreq

from cogsig_infer.arrays import from_list
from cogsig_infer.devices import open_session
from cogsig_infer.features import spelling as runtime
from cogsig_infer.features.neighbourhood import FEATURES, SPELLINGS, Vocabulary
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.spelling import SPELLING
from cogsig_train.export.graph import Graph
from cogsig_train.export.standalone.characters import all_characters, decode, normalise
from cogsig_train.export.standalone.hashing import LONGEST_HASHED, rows_of
from cogsig_train.export.standalone.model import OPSET, read_words
from cogsig_train.export.standalone.neighbourhood import context_rows
from cogsig_train.export.standalone.spelling import spell
from cogsig_train.export.vector import Vector, as_columns

PIECES = [
    *".,.,'’:\"·-–()«»¿;：；!…。؟॥/_$😀\0\xad\u200c\u0301\u05b7",
    *"0123456789७٣AÉIİßŞﬁ½ЉΣ",
    *("1999", "2050", "u.s", "don't", "1,000", "7" * 45, "a." * 21, "カタカナ", "ー", "樓", "ไทย"),
]


def run(graph, outputs, **inputs):
    """`outputs` are vectors of int64, or pairs of a matrix of floats and its width."""
    for number, output in enumerate(outputs):
        if isinstance(output, tuple):
            graph.output(f"output_{number}", output[0].name, [None, output[1]])
        else:
            graph.output(f"output_{number}", output.name, [None], np.int64)
    return open_session(graph.serialize(OPSET), "cpu", threads=1).run(None, inputs)


def utf_8(text):
    return np.frombuffer(text.encode(), np.uint8)


def as_text(points):
    return points.astype("<u4").tobytes().decode("utf-32-le")


def odd_words(language, count):
    """Listed words, run together with each other and with digits and marks of every kind."""
    rng, lexicon = random.Random(0), shipped_lexicon(language)
    listed = wordfreq.top_n_list(language if len(lexicon) else "en", 3000, "small")
    words = []
    while len(words) < count:
        pieces = [rng.choice(rng.choice([listed, PIECES])) for _ in range(rng.randint(1, 6))]
        word = unicodedata.normalize("NFC", "".join(pieces))
        # The manual lists these two kinds of word as ones that differ.
        composes = lexicon.normalised(word) != "".join(map(lexicon.normalised, word))
        if len(word) <= LONGEST_HASHED and not composes and word.split() == [word]:
            words.append(word)
    return words


def test_every_character_is_decoded():
    graph = Graph()
    points = decode(Vector(graph, graph.input("text", [None], np.uint8)))
    assert as_text(*run(graph, [points], text=utf_8(all_characters()))) == all_characters()


def test_bytes_that_are_not_utf_8_leave_the_characters_that_python_finds():
    edges = b"a \x7f\x80\x85\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe2\xef\xf0\xf4\xf5\xff"
    data = bytes(random.Random(0).choices(edges, k=100_000))
    graph = Graph()
    points = decode(Vector(graph, graph.input("text", [None], np.uint8)))
    found = as_text(*run(graph, [points], text=np.frombuffer(data, np.uint8)))

    def known(text):
        """Decoders differ in how many replacement characters they write in a row."""
        return [piece for piece in text.split("\ufffd") if piece]

    assert known(found) == known(data.decode(errors="replace"))


def test_words_are_split_as_python_splits_them_and_lines_as_the_manual_says():
    spaces = [character for character in all_characters() if character.isspace()]
    rng = random.Random(0)
    text = "".join(rng.choices([*spaces, *"ab\u200b\ufeffé語" * 10], k=20_000))
    graph = Graph()
    words = read_words(graph)
    distinct, of_word, lines = run(
        graph, [words.distinct, words.of_word, words.lines], text=utf_8(text)
    )
    distinct = as_text(distinct).split("\0")
    assert [distinct[row] for row in of_word[:-1]] == text.split()
    assert len(distinct) < 1.2 * len(set(text.split()))
    for line_break in "\r\x85\u2028\u2029":
        text = text.replace(line_break, "\n")
    expected = [number for number, line in enumerate(text.split("\n"), 1) for _ in line.split()]
    assert lines[:-1].tolist() == expected


@pytest.mark.parametrize("language", ["tr", "fa"])
def test_every_character_is_normalised_as_the_lexicon_spells_it(language):
    text, lexicon, graph = "\0".join(all_characters()), shipped_lexicon(language), Graph()
    points = normalise(Vector(graph, graph.input("points", [None], np.int64)), lexicon)
    given = np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.int64)
    assert as_text(*run(graph, [points], points=given)) == lexicon.normalised(text)


@pytest.mark.parametrize("language", ["en", "und", "el", "he", "sh", "hi", "ko", "ja", "zh"])
def test_words_are_spelt_as_the_kernels_spell_them(language):
    words, lexicon, graph = odd_words(language, 4000), shipped_lexicon(language), Graph()
    split = read_words(graph)
    spelling, keys = spell(split.distinct, lexicon)
    matrix = as_columns([spelling[name] for name in SPELLING]), len(SPELLING)
    values, keys, rows = run(graph, [matrix, keys, split.of_word], text=utf_8(" ".join(words)))
    spelt = runtime.spell(from_list(words), lexicon)
    for name, found, expected in zip(
        SPELLING, values[rows[:-1]].T, spelt.values[spelt.of_word].T, strict=True
    ):
        assert np.array(words)[np.abs(found - expected) > 1e-4].tolist() == [], name
    other_key = keys[rows[:-1]].view(np.uint64) != spelt.keys[spelt.of_word]
    assert np.array(words)[other_key].tolist() == []


def test_keys_get_their_ranks_in_a_vocabulary(predictor):
    vocabulary, graph = Vocabulary.of(predictor.bundle), Graph()
    keys = np.concatenate([vocabulary.keys, vocabulary.keys + 1, np.array([0, 2**64 - 1], "u8")])
    rows = rows_of(Vector(graph, graph.input("keys", [None], np.int64)), vocabulary.keys)
    [found] = run(graph, [rows], keys=keys.view(np.int64))
    np.testing.assert_array_equal(found, vocabulary.ranks(keys))


def test_a_word_gets_its_neighbours_its_place_and_its_place_on_a_screen():
    rng, lexicon, graph = random.Random(0), shipped_lexicon("en"), Graph()
    pool = [*odd_words("en", 30), *wordfreq.top_n_list("en", 60, "small"), "\xad"]
    sentences = [rng.choices(pool, k=size) for size in [*range(1, 80), 1, 1, 2000]]
    split = read_words(graph)
    spelling, keys = spell(split.distinct, lexicon)
    values = as_columns([spelling[name] for name in SPELLING])
    rows = context_rows(SPELLINGS, values, spelling, keys, split, screen=True)
    [found] = run(graph, [(rows, len(FEATURES))], text=utf_8("\n".join(map(" ".join, sentences))))
    words = Words.from_sentences(sentences)
    spelt = runtime.spell(words.text, lexicon)
    expected = SPELLINGS.rows(spelt.values, spelt, words.offsets, screen=True)
    for name, ours, theirs in zip(FEATURES, found[:-1].T, expected.T, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4, err_msg=name)
