import numpy as np
import pandas as pd
import pytest

from cogsig_infer import predict_files
from cogsig_infer.text.joining import join_tokens
from cogsig_infer.words import Words

CONLL_2003 = """-DOCSTART- -X- -X- O

Mira NNP B-NP B-PER
sold VBD B-VP O
" " O O
boats NNS B-NP O
" " O O
. . O O

# # O O
1 CD B-NP O

-DOCSTART- -X- -X- O

Fine JJ B-ADJP O
. . O O"""


def conllu(*rows):
    def line(number, form, misc="_"):
        return "\t".join([number, form, *"_______", misc])

    return "".join((row if isinstance(row, str) else line(*row)) + "\n" for row in rows)


def rows_of(*sentences):
    rows = [(n, word) for n, sentence in enumerate(sentences) for word in sentence.split()]
    return pd.DataFrame(rows, columns=["sentence_id", "word"])


@pytest.mark.parametrize(
    ("language", "tokens", "printed"),
    [
        ("en", "She did n't go , sadly .", "She didn't go, sadly."),
        ("en", "`` It 's $ 5 -LRB- 10 % -RRB- ! ''", "\"It's $5 (10%)!\""),
        ("en", 'He said " no " twice', 'He said "no" twice'),
        ("en", "the boys ' two - week trip", "the boys' two-week trip"),
        ("en", "' Well , ' - Anne -- 1 @,@ 000", "'Well,' - Anne -- 1,000"),
        ("de", "Er sagte : „ Nein “ .", "Er sagte: „Nein“."),
        ("fr", "« Qu' a -t -il vu ? » , dit l' homme .", "« Qu'a-t-il vu ? », dit l'homme."),
        ("es", "¿ Qué pasa ?", "¿Qué pasa?"),
    ],
)  # fmt: skip
def test_tokens_are_joined_as_printed(language, tokens, printed):
    words, _ = join_tokens(Words.from_sentences([tokens.split()] * 2).in_language(language))
    assert words.sentences() == [printed.split()] * 2


def test_a_words_values_are_shared_among_its_tokens(cogsig, predictor, tmp_path):
    frame, raw = rows_of("She did n't go , sadly ."), predictor.predict("She didn't go, sadly.")
    found = predictor.predict(frame, add=["length"])
    assert found.word.tolist() == frame.word.tolist()
    assert found.length[:4].tolist() == [3, 3, 3, 2]
    shares = [1, 1 / 2, 1 / 2, 2 / 3, 1 / 3, 5 / 6, 1 / 6]
    np.testing.assert_allclose(found.TRT, raw.TRT[[0, 1, 1, 2, 2, 3, 3]] * shares, rtol=1e-6)
    assert "split tokens" in found.attrs["notes"][0]
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    assert cogsig("predict", path).table().TRT.sum() == pytest.approx(raw.TRT.sum(), rel=1e-4)
    [row] = cogsig("predict", path, "--level", "sentence").table().itertuples()
    assert (row.sentence, row.words) == ("She didn't go, sadly.", 4)
    assert row.reading_seconds == pytest.approx(raw.TRT.sum() / 1000, rel=1e-4)


def test_each_list_in_a_column_is_a_document(cogsig, predictor, tmp_path):
    raw = ["She didn't go. Why?", "Well, a stray . stays.", "Das Boot ist nicht mehr hier, leider."]
    tokens = ["She did n't go . Why ?", raw[1], "Das Boot ist nicht mehr hier , leider ."]
    pd.DataFrame({"tokens": [one.split() for one in tokens]}).to_parquet(
        path := tmp_path / "a.parquet"
    )
    run = cogsig("predict", path)
    found, expected = (
        f.groupby("text_id").TRT.sum() for f in (run.table(), predictor.predict(raw))
    )
    np.testing.assert_allclose(found, expected, rtol=1e-4)
    assert "split tokens" in run.err


def test_sentences_are_found_after_joining(predictor):
    frame = rows_of('He said " go . " She did n\'t .').rename(columns={"sentence_id": "text_id"})
    found = predictor.predict(frame, level="sentence")
    assert found.sentence.tolist() == ['He said "go."', "She didn't."]
    assert predictor.predict(frame, level="text").sentences.tolist() == [2]


@pytest.mark.parametrize(
    "sentences",
    [
        ["It left, sadly - at noon ...", "A stray . here & there, ( too )."],
        ["वह घर गया ।", "लेकिन, वह नहीं आया ।"],
        ["Pourquoi est-ce que le bateau est parti sans nous ?", "Je ne sais pas ce que tu veux !"],
    ],
)
def test_words_that_were_shown_apart_stay_apart(predictor, sentences):
    found = predictor.predict(rows_of(*sentences))
    expected = predictor.score([sentence.split() for sentence in sentences])
    np.testing.assert_array_equal(found[predictor.measures], expected)
    assert "tokens" not in " ".join(found.attrs["notes"])


@pytest.mark.parametrize("file", ["cmcl2021_train.csv", "provo_rescaled.csv", "meco/he.csv"])
def test_real_word_tables_are_unaffected(predictor, corpus, file):
    frame = pd.read_csv(corpus(file), keep_default_na=False)
    frame = frame.rename(columns={"trialid": "sentence_id", "ia": "word"})
    frame = frame[["sentence_id", "word"]].sort_values("sentence_id", kind="stable")
    sentences = frame.groupby("sentence_id").word.agg(list)
    np.testing.assert_array_equal(
        predictor.predict(frame)[predictor.measures], predictor.score(sentences)
    )


@pytest.mark.parametrize(("marks_spaces", "within"), [(True, 0.002), (False, 0.02)])
def test_a_treebanks_times_add_up_to_its_raw_texts(
    predictor, corpus, tmp_path, marks_spaces, within
):
    content = corpus("ud_ewt_dev.conllu").read_text("utf-8")
    raw = [line[9:] for line in content.split("\n") if line.startswith("# text = ")]
    content = content if marks_spaces else content.replace("SpaceAfter=No", "_")
    (path := tmp_path / "a.conllu").write_text(content, "utf-8")
    predict_files(path, output := tmp_path / "out.parquet", predictor)
    found, expected = pd.read_parquet(output), predictor.predict(raw).TRT.sum()
    assert len(found) == sum(line.split("\t")[0].isdecimal() for line in content.split("\n"))
    assert found.TRT.sum() == pytest.approx(expected, rel=within)
    bare = predictor.predict(found[["sentence_id", "word"]])
    assert bare.TRT.sum() == pytest.approx(expected, rel=0.02)


def test_values_do_not_depend_on_the_chunks(predictor, monkeypatch):
    frame = rows_of(
        *["She did n't go , sadly ."] * 300, *['" Go , " he said.', "Fine, then ."] * 400
    )
    whole = predictor.predict(frame)
    monkeypatch.setattr("cogsig_infer.tables.table.CHUNK_ROWS", 101)
    pd.testing.assert_frame_equal(predictor.predict(frame), whole)


def test_a_batch_is_cut_between_the_same_tokens(predictor):
    found = predictor.predict(rows_of(*["I do n't ."] * 70_000))
    assert (found.TRT.to_numpy().reshape(-1, 4) == found.TRT[:4].to_numpy()).all()


def test_conllu_is_scored_as_printed(cogsig, predictor, tmp_path):
    content = conllu(
        *("# newdoc id = a", "# sent_id = a-1", ("1", "Il"), ("2", "parle"), ("2.1", "rien")),
        *(("3-4", "du"), ("3", "de"), ("4", "le"), ("5", "bateau", "SpaceAfter=No"), ("6", ".")),
        *("", "", "# newdoc", ("1", "#"), ("2", "10 000", "Gloss=x|SpaceAfter=No"), ("3", "€")),
    )
    (path := tmp_path / "a.txt").write_bytes(content.replace("\n", "\r\n").encode())
    run = cogsig("predict", path)
    found = run.table()
    assert found.word.tolist() == ["Il", "parle", "de", "le", "bateau", ".", "#", "10 000", "€"]
    assert found.text_id.tolist() == found.sentence_id.tolist() == [0] * 6 + [1] * 3
    assert found.sent_id.tolist() == ["a-1"] * 6 + [""] * 3
    assert "Left out 1 empty node" in run.err
    sentences = cogsig("predict", path, "--level", "sentence").table().sentence
    assert sentences.tolist() == ["Il parle du bateau.", "# 10 000€"]


def test_chinese_words_stay_apart_though_no_space_follows_them(cogsig):
    tokens = ["我们", "喜欢", "Python", "，", "他们", "不", "喜欢", "。"]
    content = conllu(*((str(n), token, "SpaceAfter=No") for n, token in enumerate(tokens, 1)))
    found = cogsig("predict", "-", "--level", "sentence", stdin=content.encode()).table()
    assert found.sentence.tolist() == ["我们 喜欢 Python， 他们 不 喜欢。"]


@pytest.mark.parametrize("block_bytes", [1 << 20, 16])
def test_conll_2003_keeps_its_tags_and_documents(cogsig, tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr("cogsig_infer.tables.decoding.BLOCK_BYTES", block_bytes)
    (path := tmp_path / "eng.train").write_text(CONLL_2003)
    found = cogsig("predict", path).table()
    assert found.ner.tolist() == ["B-PER", *"O" * 9]
    assert found.text_id.tolist() == [0] * 8 + [1] * 2
    sentences = cogsig("predict", path, "--level", "sentence").table().sentence
    assert sentences.tolist() == ['Mira sold "boats".', "#1", "Fine."]


def test_two_columns_of_tokens_and_tags_are_known_by_their_shape(cogsig):
    found = cogsig("predict", "-", stdin=b"word\tO\nof\tO\nMira\tB-PER\n\nGo\tO\n").table()
    assert found.word.tolist() == ["word", "of", "Mira", "Go"]
    assert found.sentence_id.tolist() == [0, 0, 0, 1]
    assert found.word_id.tolist() == [1, 2, 3, 1]


@pytest.mark.parametrize(
    "content",
    [
        "Gulls NNS\ncry VBP\n. .\n\nGo VB\n",
        "Gulls\tNOUN\ncry\tVERB\n.\tPUNCT\n\nGo\tVERB\n",
        "Gulls\tNN\tgull\ncry\tVVFIN\tcry\n.\t$.\t.\nGo\tVVIMP\tgo\n",
        "1 Gulls NNS\n2 cry VBP\n3 . .\n\n1 Go VB\n",
        "sent_id\tword\tPOS\n1\tGulls\tNNS\n1\tcry\tVBP\n1\t.\t.\n2\tGo\tVB\n",
    ],
)
def test_parts_of_speech_are_no_words(cogsig, content):
    found = cogsig("predict", "-", stdin=content.encode()).table()
    assert found.word.tolist() == ["Gulls", "cry", ".", "Go"]


@pytest.mark.parametrize(
    "content",
    [
        "# sent_id = 1\n# text = Go on.\n1\tGo\tO\t-\n2\ton\tO\t-\n3\t.\tO\t-\n",
        "# id 7f3\tdomain=en\nGo _ _ O\non _ _ O\n. _ _ O\n",
        "#begin document (a)\na/b 0 0 Go VB\na/b 0 1 on RP\na/b 0 2 . .\n\n#end document\n",
        "# global.columns = ID UPOS FORM\n1\tVERB\tGo\n2\tADP\ton\n3\tPUNCT\t.\n",
        "1 Go\n2 on\n3 .\n",
        "Go\non\n.\n",
    ],
)
def test_the_token_is_found_in_other_shared_tasks_files(cogsig, tmp_path, content):
    (path := tmp_path / "a.conll").write_text(content)
    assert cogsig("predict", path, "--level", "sentence").table().sentence.tolist() == ["Go on."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (conllu(("1", "a"), "2\tb\t_"), "line 2: expected 10 cells"),
        (conllu(("1", "a"), ("x", "b")), "line 2: 'x' numbers no word"),
        (CONLL_2003 + "\ncut NN", "line 17: expected 4 cells"),
    ],
)
def test_a_broken_line_is_named(cogsig, tmp_path, content, message):
    (path := tmp_path / "a.conll").write_text(content)
    run = cogsig("predict", path)
    assert run.code
    assert message in run.err


@pytest.mark.parametrize("marker", ["<EOS>", "</s>"])
@pytest.mark.parametrize("ids", [{"sentence_id": [*"0000111122"]}, {"text_id": 0}])
@pytest.mark.parametrize(
    "spaces", [{}, {"space_after": [True, False, False, False] * 2 + [False] * 2}]
)
def test_a_token_that_only_marks_an_end_gets_no_time(predictor, marker, ids, spaces):
    tokens = ["We", "sail", ".", marker, "They", "row", ".", marker, marker, marker]
    frame, raw = pd.DataFrame({**ids, "word": tokens, **spaces}), "We sail. They row."
    found = predictor.predict(frame)
    assert found.word.tolist() == tokens
    assert found.TRT[found.word == marker].tolist() == [0] * 4
    assert found.TRT.sum() == pytest.approx(predictor.predict(raw).TRT.sum(), rel=1e-5)
    sentences = predictor.predict(frame[:8], level="sentence").sentence
    assert sentences.tolist() == ["We sail.", "They row."]
