import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cogsig_infer import CogsigError
from cogsig_infer.bridge.signals import read_signals
from cogsig_infer.text import parses as parsing
from cogsig_infer.text.parses import SPACY_MODEL, parse_sentences, read_conllu
from cogsig_train.bridging.labels import grammar
from cogsig_train.bridging.labels.examples import Labeller, UnavailableTaskError
from cogsig_train.bridging.labels.tasks import TASKS, Sentence, task_named
from cogsig_train.bridging.labels.word_lists import WordLists, lookup_form, senses

# Text; its Universal Dependencies tree; tense, subject, object, complex nominals, clauses.
KNOWN = [
    (
        "The old dog chased two cats.",
        "DET/DT/3/det ADJ/JJ/3/amod NOUN/NN/4/nsubj VERB/VBD/0/root NUM/CD/6/nummod NOUN/NNS/4/obj",
        ("past", "singular", "plural", 1, 1),
    ),
    (
        "Tom and Mary will buy a house.",
        "PROPN/NNP/5/nsubj CCONJ/CC/3/cc PROPN/NNP/1/conj AUX/MD/5/aux VERB/VB/0/root "
        "DET/DT/7/det NOUN/NN/5/obj",
        ("future", "plural", "singular", 0, 1),
    ),
    (
        "The men who left are tired.",
        "DET/DT/2/det NOUN/NNS/6/nsubj PRON/WP/4/nsubj VERB/VBD/2/acl:relcl AUX/VBP/6/cop "
        "ADJ/JJ/0/root",
        ("present", "plural", None, 1, 2),
    ),
    (
        "The roof of his house has been painted.",
        "DET/DT/2/det NOUN/NN/8/nsubj:pass ADP/IN/5/case PRON/PRP$/5/nmod:poss NOUN/NN/2/nmod "
        "AUX/VBZ/8/aux AUX/VBN/8/aux:pass VERB/VBN/0/root",
        ("present", "singular", None, 2, 1),
    ),
    (
        "Doctors said that he died.",
        "NOUN/NNS/2/nsubj VERB/VBD/0/root SCONJ/IN/5/mark PRON/PRP/5/nsubj VERB/VBD/2/ccomp",
        ("past", "plural", None, 1, 2),
    ),
    (
        "There were problems.",
        "PRON/EX/2/expl VERB/VBD/0/root NOUN/NNS/2/nsubj",
        ("past", "plural", None, 0, 1),
    ),
    (
        "Reading books helps children.",
        "VERB/VBG/3/csubj NOUN/NNS/1/obj VERB/VBZ/0/root NOUN/NNS/3/obj",
        ("present", None, "plural", 1, 1),
    ),
    ("A fine film.", "DET/DT/3/det ADJ/JJ/3/amod NOUN/NN/0/root", (None, None, None, 1, 1)),
    (
        "Birds could fly.",
        "NOUN/NNS/3/nsubj AUX/MD/3/aux VERB/VB/0/root",
        (None, "plural", None, 0, 1),
    ),
]
RULES = (
    grammar.tense,
    grammar.subject_number,
    grammar.object_number,
    grammar.complex_nominals,
    grammar.clauses,
)


@pytest.fixture(scope="module")
def spacy_parse():
    pytest.importorskip(SPACY_MODEL)
    return lambda text: parse_sentences([text.split()])[0]


def conllu(text, tree):
    rows = [
        (form, *cells.split("/")) for form, cells in zip(text.split(), tree.split(), strict=True)
    ]
    return "".join(
        f"{at}\t{form}\t_\t{upos}\t{xpos}\t_\t{head}\t{relation}\t_\t_\n"
        for at, (form, upos, xpos, head, relation) in enumerate(rows, 1)
    )


def table_of(*sentences, **columns):
    rows = [(at, word) for at, text in enumerate(sentences) for word in text.split()]
    return read_signals(pd.DataFrame(rows, columns=["sentence_id", "word"]).assign(**columns))


def label(task, text, parse=None):
    return TASKS[task].label(Sentence(text.split(), WordLists(), parse))


@pytest.mark.parametrize(("text", "tree", "expected"), KNOWN)
def test_rules_on_universal_dependencies(text, tree, expected, tmp_path):
    (tmp_path / "a.conllu").write_text(conllu(text, tree))
    (parse,) = parse_sentences([text.upper().split()], tmp_path / "a.conllu")
    assert tuple(rule(parse) for rule in RULES) == expected


@pytest.mark.parametrize(("text", "tree", "expected"), KNOWN)
def test_rules_on_spacys_parses(text, tree, expected, spacy_parse):
    assert tuple(rule(spacy_parse(text)) for rule in RULES) == expected


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("“They don't like two-week holidays.”", "PRON AUX VERB NOUN NOUN"),
        (
            "They do n't like Tom 's dog , sadly .",
            "PRON AUX PART VERB PROPN PART NOUN PUNCT ADV PUNCT",
        ),
        ("He saw cats & dogs. \u200d They ran.", "PRON VERB NOUN CCONJ NOUN - PRON VERB"),
    ],
)
def test_tags_follow_the_tables_own_words(text, tags, spacy_parse):
    found = label("POS", text, spacy_parse(text))
    assert [
        tag if wanted != "-" else "-" for tag, wanted in zip(found, tags.split(), strict=True)
    ] == tags.split()


def test_parts_and_entities(spacy_parse):
    words = ["Anna's", "from", "Paris."]
    parts = parse_sentences([words], entities=True)[0].parts(words)
    assert [[token.form for token in part] for part in parts] == [
        ["Anna", "'s"],
        ["from"],
        ["Paris"],
    ]
    assert (parts[1][0].is_stop, parts[2][0].entity) == (True, "GPE")


def test_lexical_labels(spacy_parse):
    text = "The old dog , however , slept ."
    assert label("WordLen", text) == (3 + 3 + 3 + 7 + 5) / 5
    assert label("SenLen", text) == 5
    assert label("LD", text, spacy_parse(text)) == 4 / 5
    assert label("WordLen", "* * *") is None
    # WordNet 3.0 has 7 nouns and a verb for dog, 10 nouns and 8 verbs for bank, and no `the`.
    assert [senses(word) for word in ("dog", "“Dogs,", "bank", "the", "dog-bank")] == [
        8,
        8,
        18,
        0,
        26,
    ]
    assert label("DP", "The dog's bank.") == 26
    assert label("OOV", "The aardvarks didn't walk 1,984 well-known quasi-orbital miles .") == 2


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("However, he left because it rained.", 2),
        ("As a result of that, we won.", 1),
        ("Either tea or coffee.", 1),
        ("It is not only cheap but also good, and so on.", 3),
        ("The handy sandbox.", 0),
    ],
)
def test_connectives(text, count):
    assert label("DCC", text) == count


def test_own_lists(tmp_path):
    (tmp_path / "common.txt").write_text("# headwords\nbe\nHe\ngoose\n", encoding="utf-16")
    (tmp_path / "links.csv").write_text("#;Connector\n1;weder … noch\n2;weil\n")
    lists = WordLists([tmp_path / "common.txt"], [tmp_path / "links.csv"])
    assert [lists.is_rare(word) for word in ["His", "geese", "were", "the"]] == [0, 0, 0, 1]
    assert lists.count_connectives(["weder", "er", "noch", "sie,", "weil", "and", "connector"]) == 2
    with pytest.raises(CogsigError, match="no word list"):
        WordLists([tmp_path / "absent.txt"]).is_rare("a")


def test_the_papers_lists(corpus):
    lists = WordLists([corpus("gsl"), corpus("awl")], [corpus("dcl")])
    words = ["analyse", "unapproachable", "houses", "GSL", "sublist_1", "aardvark"]
    assert [lists.is_rare(word) for word in words] == [0, 0, 0, 1, 1, 1]
    assert lists.count_connectives(["Neither", "cats", "nor", "dogs,", "for", "example."]) == 2


def test_lookup_ignores_typography():
    assert lookup_form("“Don’t") == lookup_form("do") == "do"
    assert lookup_form("cafe\u0301,") == "café"


def test_spacy_agrees_with_gold_parses_on_most_web_sentences(corpus, spacy_parse):
    gold = [pair for pair in read_conllu(corpus("ud-ewt")) if len(pair[0]) >= 5][::8]
    parsed = parse_sentences([words for words, _ in gold])
    for rule in RULES[:3]:
        assert np.mean([rule(a) == rule(b) for (_, a), b in zip(gold, parsed, strict=True)]) > 0.75
    same = [
        np.equal(a.tags(words), b.tags(words)) for (words, a), b in zip(gold, parsed, strict=True)
    ]
    assert np.concatenate(same).mean() > 0.88


def test_contractions_that_are_not_spelt_out(tmp_path):
    rows = conllu("zu dem Haus", "ADP/_/3/case DET/_/3/det NOUN/_/0/root")
    (tmp_path / "a.conllu").write_text("1-2\tzum" + "\t_" * 8 + "\n" + rows)
    assert parse_sentences([["Zum", "Haus!"]], tmp_path / "a.conllu")[0].tags(["Zum", "Haus!"]) == [
        "ADP",
        "NOUN",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 Go _ VERB", "line 1: expected 10 cells between tabs"),
        (conllu("Go", "VERB/VB/7/root"), "line 1: .* HEAD"),
        (conllu("Go", "VERB/VB/1/root"), "no root"),
        (conllu("Go", "VERB/VB/0/root") * 2, "line 2: expected word 2"),
        (conllu("Stop", "VERB/VB/0/root"), "has no parse of 'Go.'"),
    ],
)
def test_bad_parses_are_refused(content, message, tmp_path):
    (tmp_path / "a.conllu").write_text(content)
    with pytest.raises(CogsigError, match=message):
        parse_sentences([["Go."]], tmp_path / "a.conllu")


@pytest.mark.parametrize(("ending", "packing"), [("gz", "gzip"), ("zst", "zstd")])
def test_parses_may_be_packed(tmp_path, ending, packing):
    content = conllu("Go", "VERB/VB/0/root").replace("\n", "\r\n").encode()
    (path := tmp_path / f"a.conllu.{ending}").write_bytes(pa.compress(content, packing, True))
    assert parse_sentences([["Go."]], path)[0].tags(["Go."]) == ["VERB"]


def test_without_a_parser_the_message_has_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    monkeypatch.setattr(parsing, "_spacy_pipeline", parsing._spacy_pipeline.__wrapped__)
    labeller = Labeller(table_of("The dog ran."))
    with pytest.raises(UnavailableTaskError, match="python -m spacy download en_core_web_sm"):
        labeller.task(TASKS["Tense"])
    assert labeller.task(TASKS["WordLen"]).values.tolist() == [3]


def test_english_labels_are_not_given_to_german():
    labeller = Labeller(table_of("Der Hund schläft heute nicht, weil er Hunger hat."))
    for name in ("LD", "DP", "OOV", "DCC"):
        with pytest.raises(UnavailableTaskError, match="English"):
            labeller.task(TASKS[name])
    assert labeller.task(TASKS["SenLen"]).values.tolist() == [9]


def test_bshift_swaps_two_inner_words_and_keeps_the_pair_together():
    table = table_of("Go home now .", "A very very big dog 's bone")
    examples = Labeller(table).task(task_named("bshift"))
    assert examples.rows.tolist() == [4, 5, 6, 7, 8, 9, 10, 4, 5, 7, 6, 8, 9, 10]
    assert examples.values.tolist() == [0, 1]
    assert examples.wordings == 1


@pytest.mark.parametrize(
    ("cells", "per_word", "classes", "values"),
    [
        (["x", "x", "y", "y", "", ""], False, ["x", "y"], [0, 1]),
        (["x", "", "y", "", "x", ""], False, ["x", "y"], [0, 1, 0]),
        ([1, 1, 0, 0, 1, 1], False, ["0", "1"], [1, 0, 1]),
        (["0,5", "0,5", "2,5", "2,5", "NA", "NA"], False, [], [0.5, 2.5]),
        (["x", "", "", "y", "", ""], True, ["(none)", "x", "y"], [1, 0, 0, 2, 0, 0]),
        ([0.5, 1, 2, None, 4, 5], True, [], [0.5, 1, 2, np.nan, 4, 5]),
        (["None", "None", "NA", "NA", "x", "x"], False, ["None", "x"], [0, 1]),
    ],
)
def test_a_column_labels_sentences_or_words(cells, per_word, classes, values):
    examples = Labeller(table_of("a b", "c d", "e f", mine=cells)).column("Mine")
    assert (examples.per_word, list(examples.classes)) == (per_word, classes)
    np.testing.assert_array_equal(examples.values, values)


def test_limits_are_stated():
    with pytest.raises(CogsigError, match="1,001 words"):
        Labeller(table_of("a " * 1001))
    with pytest.raises(CogsigError, match="101 different values"):
        Labeller(table_of("a " * 101, tag=[f"t{n}" for n in range(101)])).column("tag")
    with pytest.raises(CogsigError, match="row 1: tag is over 100 letters"):
        Labeller(table_of("a b", tag=["x", "x" * 101])).column("tag")
    with pytest.raises(CogsigError, match="Choose from LD, WordLen"):
        task_named("Length")
