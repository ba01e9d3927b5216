import io
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from cogsig_infer import CogsigError, Predictor
from cogsig_infer.bundle import open_bundle, write_bundle
from cogsig_infer.features.exports import export_folder
from cogsig_infer.features.transformer import Transformer
from cogsig_infer.inputs import grouping
from cogsig_train import export_language_model

WINDOW = 24
SENTENCES = ["the man, a-b.", "boat.", "a the old man.", "the man, a-b."]
GERMAN = "Der alte Mann fuhr mit dem Boot über den See, und die Kinder sahen ihm nach."


@pytest.fixture(scope="module")
def reading(tiny, tmp_path_factory):
    """A predictor whose language model is a tiny one's export."""

    @cache
    def predictor(kind="gpt2"):
        export = export_language_model(tiny(kind), tmp_path_factory.mktemp("export"))
        return Predictor(language_model=export.folder, threads=2)

    return predictor


@cache
def loaded(folder):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    return model, transformers.AutoTokenizer.from_pretrained(folder)


@torch.no_grad()
def next_token(model, tokens):
    """A full window gives up its older half, and again begins with the first token."""
    start, *before = tokens
    while len(before) >= WINDOW - 1:
        before = before[(WINDOW - 1) // 2 :]
    return model(torch.tensor([[start, *before]])).logits[0, -1].double().softmax(0)


def bits_of_opening(folder, text, ended=True):
    """Of the event that a text begins with these whole words, whatever follows them."""
    model, tokenizer = loaded(folder)
    pieces = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    spaced = torch.tensor([piece[0] in "Ġ▁" for piece in pieces])
    stops = spaced | (torch.arange(len(pieces)) == tokenizer.eos_token_id)
    tokens = [tokenizer.bos_token_id, *tokenizer.encode(text, add_special_tokens=False)]
    chances = [next_token(model, tokens[:at])[tokens[at]] for at in range(1, len(tokens))]
    chances.append(next_token(model, tokens)[stops].sum() if ended else 1)
    possible = next_token(model, tokens[:1])[stops if spaced[tokens[1]] else ~spaced].sum()
    return float(np.log2(float(possible)) - np.log2([*map(float, chances)]).sum())


def in_torch(folder, text):
    words = text.split()
    openings = [" ".join(words[: at + 1]) for at in range(len(words))]
    return np.diff([bits_of_opening(folder, opening) for opening in openings], prepend=0)


def word_table(sentences, **columns):
    rows = [(s, w, word) for s, one in enumerate(sentences) for w, word in enumerate(one.split())]
    return pd.DataFrame(rows, columns=["sentence_id", "word_id", "word"]).assign(**columns)


def surprisal(predictor, data, **options):
    return predictor.predict(data, add=["surprisal"], **options).surprisal.to_numpy()


@pytest.mark.parametrize("kind", ["gpt2", "gpt_neox"])
def test_surprisal_is_the_words_probability(reading, tiny, kind):
    expected = np.concatenate([in_torch(tiny(kind), sentence) for sentence in SENTENCES])
    np.testing.assert_allclose(surprisal(reading(kind), word_table(SENTENCES)), expected, atol=1e-3)
    np.testing.assert_allclose(surprisal(reading(kind), SENTENCES), expected, atol=1e-3)


def test_a_text_as_context_is_read_in_overlapping_windows(reading, tiny):
    sentences = ["the man. ", "the the man the. ", "a man. "] * 3
    expected = in_torch(tiny("gpt2"), "".join(sentences))
    table = pd.concat([word_table(sentences, reader=name) for name in "ab"])
    found = surprisal(reading(), table, context="text")
    np.testing.assert_allclose(found, np.tile(expected, 2), atol=1e-3)
    found = surprisal(reading(), ["".join(sentences)] * 2, context="text")
    np.testing.assert_allclose(found, np.tile(expected, 2), atol=1e-3)


@pytest.mark.parametrize("context", ["sentence", "text"])
def test_a_text_may_straddle_batches_and_is_read_once(reading, tiny, monkeypatch, context):
    table = pd.concat([word_table(SENTENCES * 3, reader=name) for name in "abc"])
    expected = surprisal(reading(), table, context=context)
    whole, run, shown = grouping._of_word_table, Transformer._padded, []

    def in_pieces(*given):
        return (piece for batch in whole(*given) for piece in batch.pieces(4))

    def padded(self, ids, windows):
        shown.extend(windows.stops - windows.firsts)
        return run(self, ids, windows)

    monkeypatch.setattr(grouping, "_of_word_table", in_pieces)
    monkeypatch.setattr(Transformer, "_padded", padded)
    found = surprisal(pickle.loads(pickle.dumps(reading())), table, context=context)
    np.testing.assert_allclose(found, expected, atol=2e-4)
    distinct = set(SENTENCES) if context == "sentence" else [" ".join(SENTENCES * 3)]
    tokenizer = loaded(tiny("gpt2"))[1]
    assert sum(shown) == sum(
        len(tokenizer.encode(t, add_special_tokens=False)) + 1 for t in distinct
    )


def test_no_space_is_made_up(reading, tiny):
    def upto(text, ended=False):
        return bits_of_opening(tiny("gpt2"), text, ended)

    dashed = np.diff([0, upto("the—"), upto("the—man", True)])
    np.testing.assert_allclose(surprisal(reading(), "the—man"), dashed, atol=1e-3)
    tokens = word_table(["the man , the man ."])
    places = [upto("the", True), upto("the man"), upto("the man,", True)]
    np.testing.assert_allclose(surprisal(reading(), tokens)[:3].cumsum(), places, atol=1e-3)
    chinese = reading().predict("我们喜欢。", add=["surprisal"])
    places = [upto("".join(chinese.word[: at + 1])) for at in range(len(chinese))]
    assert len(places) > 1
    np.testing.assert_allclose(chinese.surprisal.cumsum(), places, atol=1e-3)


def test_a_subword_in_two_words_is_shared(reading, tiny):
    table = word_table(["t he"], space_after=[False, True])
    first, _ = found = surprisal(reading(), table)
    np.testing.assert_allclose(found.sum(), in_torch(tiny("gpt2"), "the"), atol=1e-3)
    np.testing.assert_allclose(first, bits_of_opening(tiny("gpt2"), "the", False) / 3, atol=1e-3)


def test_missing_words_are_pointed_out(reading):
    def says_so(table, add):
        return "skips numbers" in str(reading().predict(table, add=add).attrs["notes"])

    whole = word_table(SENTENCES)
    assert says_so(whole.drop(1), ["surprisal"])
    assert not says_so(whole, ["surprisal"])
    assert not says_so(whole.drop(1), ["length"])


def test_invisible_words_and_empty_texts_change_nothing(reading):
    plain = surprisal(reading(), word_table(["the man"]))
    found = surprisal(reading(), word_table(["\u200b the \u00ad man \u200b", "\u200b"]))
    np.testing.assert_allclose(found, [0, plain[0], 0, plain[1], 0, 0], atol=2e-4)
    for context in ("sentence", "text"):
        assert len(surprisal(reading(), [""], context=context)) == 0
        [frame] = reading().stream(["", "the man"], add=["surprisal"], context=context)
        np.testing.assert_allclose(frame.surprisal, plain, atol=2e-4)


@pytest.mark.parametrize("context", ["sentence", "text"])
def test_a_region_has_the_sum_of_its_words(reading, context):
    words = surprisal(reading(), "the man, a boat. the old man.", context=context)
    expected = [words[:2].sum(), words[2:5].sum(), words[5:].sum()]
    regions = ["the man,", "a boat. the", "old man."]
    rows = pd.DataFrame({"item": 1, "region": [1, 2, 3], "text": regions})
    for data, separator in (("/".join(regions), "/"), (rows, None)):
        found = surprisal(reading(), data, level="region", regions=separator, context=context)
        np.testing.assert_allclose(found, expected, atol=2e-4)


def test_the_first_run_exports_and_later_ones_need_no_torch(cogsig, tiny, tmp_path):
    (text := tmp_path / "text.txt").write_text("the man. the boat.")
    asked = ["predict", text, "--add", "length,zipf,surprisal", "--language-model", tiny("llama")]
    first = cogsig(*asked, "--context", "text")
    table = pd.read_csv(io.StringIO(first.out))
    assert list(table)[-3:] == ["length", "zipf", "surprisal"]
    np.testing.assert_allclose(
        table.surprisal, in_torch(tiny("llama"), text.read_text()), atol=1e-3
    )

    export_folder(str(tiny("llama"))).rename(moved := tmp_path / "moved")
    bare = "import sys; sys.modules.update(torch=None, transformers=None, cogsig_train=None); "
    call = "from cogsig_cli.main import main; main()"
    later = [
        sys.executable,
        "-c",
        bare + call,
        *map(str, [*asked[:-1], moved, "--context", "text"]),
    ]
    assert subprocess.check_output(later, text=True) == first.out


def test_without_the_extra_the_first_run_names_it(cogsig, tiny, tmp_path, monkeypatch):
    (tmp_path / "onnx.py").write_text("raise ModuleNotFoundError(name='onnx')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    done = cogsig("predict", "-", "--add=surprisal", "--language-model", tiny("gpt2"), stdin=b"Go.")
    assert (done.code, done.out) == (1, "")
    assert 'pip install ".[train]"' in done.err


def test_an_english_model_refuses_other_languages(reading, tmp_path):
    with pytest.raises(CogsigError, match=r"German .*gpt2 knows only English.\n.*--language-model"):
        surprisal(Predictor(), GERMAN)
    export = open_bundle(reading().language_model)
    files = {name: export.read(name) for name in export.manifest.files}
    english = write_bundle(tmp_path / "english", replace(export.manifest, language="en"), files)
    with pytest.raises(CogsigError, match="near 'Der alte Mann"):
        surprisal(Predictor(language_model=english.folder), ["The old man sailed away.", GERMAN])
    insisting = Predictor(language="en", language_model=english.folder)
    np.testing.assert_allclose(surprisal(insisting, GERMAN), surprisal(reading(), GERMAN))


def test_a_folder_of_outputs_is_redone_for_another_model(cogsig, reading, tmp_path):
    (text := tmp_path / "text.txt").write_text("the man.")
    for kind in ("gpt2", "gpt_neox"):
        model = ["--language-model", reading(kind).language_model]
        assert (
            cogsig("predict", text, "-o", f"{tmp_path}/out/", "--add=surprisal", *model).code == 0
        )
        found = pd.read_csv(tmp_path / "out/text.csv").surprisal
        np.testing.assert_allclose(found, surprisal(reading(kind), "the man."))


def test_options_that_would_do_nothing_are_refused(cogsig, predictor):
    assert "are for --add surprisal" in cogsig("predict", "-", "--context", "text").err
    with pytest.raises(CogsigError, match="no context 'page'"):
        surprisal(predictor, "Go.", context="page")
    with pytest.raises(CogsigError, match="for --level word or region"):
        surprisal(predictor, "Go.", level="text")
    with pytest.raises(CogsigError, match="is a gaze model"):
        surprisal(Predictor(language_model=predictor.bundle.folder), "Go.")
