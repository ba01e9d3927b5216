"""`cogsig export`, and the files that it writes."""

import json
import random
import re
from dataclasses import replace

import numpy as np
import onnx
import pytest
import wordfreq

from cogsig_infer import CogsigError, Predictor
from cogsig_infer.bundle import open_bundle, write_bundle
from cogsig_infer.devices import open_session
from cogsig_infer.text.lexicons import LEXICON, shipped_lexicon
from cogsig_train import export_model
from cogsig_train.export.standalone import frequencies, neighbourhood


def scorer(path):
    session = open_session(path.read_bytes(), "cpu", threads=1)
    return lambda data: session.run(["gaze"], {"text": np.frombuffer(data, np.uint8)})[0]


def check_agreement(path, predictor, language):
    rng, listed = random.Random(0), wordfreq.top_n_list(language, 5000, "small")
    forms = ["{}"] * 8 + ["{},", "({})", "{}-{}", "{}{}", "{}'{}", "1{}", "“{}.”"]
    words = [rng.choice(forms).format(*rng.choices(listed, k=2)) for _ in range(3000)]
    sentences = [[w.title() for w in rng.choices(words, k=size)] for size in range(1, 70)]
    found = scorer(path)("\n".join(map(" ".join, sentences)).encode())
    np.testing.assert_allclose(found, predictor.score(sentences), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("model", "language"), [("general", "ko"), ("cmcl", "en")])
def test_a_file_gives_the_runtimes_values(cogsig, tmp_path, model, language):
    path = tmp_path / "gaze.onnx"
    assert cogsig("export", model, "--language", language, "-o", path).code == 0
    assert path.stat().st_size < 8e6
    check_agreement(path, Predictor(model, language), language)


def test_a_users_model_keeps_its_own_lexicon_and_credits(format_2, tmp_path):
    bundle = open_bundle(format_2 / "student")
    files = {name: bundle.read(name) for name in bundle.manifest.files}
    files[LEXICON] = shipped_lexicon("da").files()[LEXICON]  # Not that of the manifest's language.
    manifest = replace(bundle.manifest, corpora=[{"name": "our-lab.csv"}])
    folder = write_bundle(tmp_path / "model", manifest, files).folder
    export_model(folder, output=tmp_path / "gaze.onnx")
    check_agreement(tmp_path / "gaze.onnx", Predictor(folder, "en"), "da")
    licence = onnx.load(tmp_path / "gaze.onnx").metadata_props[-1].value
    assert "wordfreq: Speer 2022" in licence
    assert "our-lab.csv: no licence stated" in licence


def test_a_file_says_what_it_gives_and_uses_only_standard_operators(cogsig, tmp_path):
    path = tmp_path / "gaze.onnx"
    done = cogsig("export", "--language", "German", "--measures", "TFD,fixProp", "-o", path)
    assert done.err == f"Wrote {path}. Its columns: TRT (ms), fixProp (proportion).\n"
    check_agreement(path, Predictor(language="de", measures=["TRT", "fixProp"]), "de")
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    assert [(one.domain, one.version) for one in model.opset_import] == [("", 18)]
    about = {one.key: one.value for one in model.metadata_props}
    assert json.loads(about["measures"]) == ["TRT", "fixProp"]
    assert json.loads(about["units"]) == ["ms", "proportion"]
    assert about["language"] == "de"
    assert "only under CC BY-SA 4.0" in about["licence"]
    for corpus in open_bundle("general").manifest.corpora:
        assert all(corpus.get(key, "") in about["licence"] for key in ("citation", "licence"))


@pytest.fixture(scope="module", params=[("cmcl", "en"), ("general", "ja")], ids="-".join)
def score(request, tmp_path_factory):
    """Between them, these two files have every step."""
    path = tmp_path_factory.mktemp("export") / "gaze.onnx"
    export_model(request.param[0], language=request.param[1], output=path)
    return scorer(path)


def test_odd_input_gives_a_finite_row_for_each_word(score):
    noise = random.Random(0).randbytes(20_000)
    texts = [
        b"",
        b" ",
        b"\n\r\n\n",
        b"\0",
        b"\x80",
        b"\xf0\x9f \xe2",
        "😀 👩‍👩‍👧 …".encode(),
        noise,
    ]
    texts += [unit.encode() * 500 for unit in ("9", "a.", "1,", "\u0301", "ﷺ", "カ", "語", "a ")]
    for data in [*texts, b"a" * 10**6]:
        gaze = score(data)
        assert gaze.shape == (len(data.decode(errors="replace").split()), 5), data[:20]
        assert np.isfinite(gaze).all(), data[:20]


def test_a_sentences_values_do_not_depend_on_the_others(score):
    sentences = [b"The old man the boat.", b"Boat", "カタカナの 本 is the old one, then.".encode()]
    together = score(b"\n\n".join(sentences * 3))
    np.testing.assert_array_equal(together, np.vstack([score(one) for one in sentences] * 3))


@pytest.mark.parametrize(
    ("module", "name", "wrong"),
    [(frequencies, "LONGEST_JOINED", 2), (neighbourhood, "_repeated", lambda keys: keys == 0)],
)
def test_a_file_that_disagrees_is_not_written(monkeypatch, tmp_path, module, name, wrong):
    monkeypatch.setattr(module, name, wrong)
    (path := tmp_path / "gaze.onnx").write_text("earlier")
    with pytest.raises(CogsigError, match="does not give the values that cogsig predicts"):
        export_model(language="fi", output=path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        ("format-1/student", "has format 1.* Train it again with --recipe fast or distilled"),
        ("format-2/trees", "the recipe lgbm.* --recipe fast or distilled"),
        ("format-2/bridge", "is a bridge model"),
        ("cmcl --language de", "does not know the language de. Choose --language en, or export"),
        ("--language de,fr", "has one language"),
        ("--language auto", "There is no language 'auto'"),
        ("--measures IQ", "does not predict IQ"),
    ],
)
def test_what_cannot_be_exported_is_refused(
    cogsig, format_1, monkeypatch, tmp_path, arguments, refusal
):
    monkeypatch.chdir(format_1.parent)
    done = cogsig("export", *arguments.split(), "-o", tmp_path / "gaze.onnx")
    assert done.code == 1
    assert re.search(refusal, done.err)
    assert list(tmp_path.iterdir()) == []


def test_an_export_replaces_neither_its_model_nor_another_kind_of_file(relabelled, tmp_path):
    folder = relabelled("mine")
    with pytest.raises(CogsigError, match="is also an input"):
        export_model(folder, output=folder / "model.onnx")
    with pytest.raises(CogsigError, match="no name for an ONNX file"):
        export_model(output=tmp_path / "notes.txt")
