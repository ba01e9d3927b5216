import math
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
import transformers

from cogsig_infer import CogsigError
from cogsig_infer.devices import open_session
from cogsig_infer.features import transformer
from cogsig_infer.features.groups import GROUPS
from cogsig_infer.features.surprisal import COLUMNS, STATES
from cogsig_infer.features.transformer import ENCODER, LANGUAGE_MODEL, Transformer, word_states
from cogsig_infer.words import Words
from cogsig_train.pretrained import cache, to_onnx
from cogsig_train.pretrained.cache import exported
from cogsig_train.settings import RecipeSettings

ROLES = {"bert": ENCODER, "roberta": ENCODER, "gpt2": LANGUAGE_MODEL, "llama": LANGUAGE_MODEL}
SETTINGS = RecipeSettings(device="cpu", threads=1)
SENTENCES = [["the", "man,", "a-b"], ["boat."], ["a", "the", "old", "man"], ["the", "man"]]


@pytest.fixture(scope="module")
def extract(tiny):
    opened = {}

    def run(kind, sentences):
        if kind not in opened:
            bundle = exported(tiny(kind), ROLES[kind], SETTINGS).bundle
            opened[kind] = GROUPS[ROLES[kind]](bundle, "cpu", 1)
        return opened[kind](Words.from_sentences(sentences))

    return run


def subwords_by_word(folder, sentence):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    typed = [sentence[0], *(f" {word}" for word in sentence[1:])]
    pieces = [tokenizer.encode(word, add_special_tokens=False) for word in typed]
    return tokenizer, [piece for word in pieces for piece in word], list(map(len, pieces))


@torch.no_grad()
def states_in_torch(folder, sentence):
    tokenizer, _, counts = subwords_by_word(folder, sentence)
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
    tokens = torch.tensor([tokenizer.encode(" ".join(sentence))])
    layers = model(tokens, output_hidden_states=True).hidden_states[1:]
    states = torch.stack(layers[-4:]).mean(0)[0, 1:-1]
    return torch.stack([word.mean(0) for word in states.split(counts)]).numpy()


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_states_are_the_last_four_layers_averaged_over_subwords(extract, tiny, kind):
    expected = np.concatenate([states_in_torch(tiny(kind), sentence) for sentence in SENTENCES])
    np.testing.assert_allclose(extract(kind, SENTENCES)[ENCODER], expected, atol=1e-4)


def test_a_real_pretrained_encoder_agrees_with_torch():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        transformers.AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip(f"needs {name} from the Hugging Face hub")
    sentence = [
        "The",
        "seventh-grade",
        "pupils",
        "didn't",
        "reach",
        "Brandenburg-Kulmbach,",
        "alas.",
    ]
    found = exported(name, ENCODER, SETTINGS).inputs(Words.from_sentences([sentence]), SETTINGS)[
        ENCODER
    ]
    np.testing.assert_allclose(found, states_in_torch(name, sentence), atol=5e-3)


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_surprisals_follow_their_definitions(extract, tiny, kind):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny(kind), dtype=torch.float32)
    expected, states = [], []
    for sentence in SENTENCES:
        tokenizer, ids, counts = subwords_by_word(tiny(kind), sentence)
        with torch.no_grad():
            found = model(torch.tensor([[tokenizer.bos_token_id, *ids]]), output_hidden_states=True)
        guesses = torch.distributions.Categorical(logits=found.logits[0, :-1])
        surprisal = -guesses.log_prob(torch.tensor(ids)) / math.log(2)
        entropy, best = guesses.entropy() / math.log(2), -guesses.probs.amax(1).log2()
        names = tokenizer.convert_ids_to_tokens(ids)
        letters = torch.tensor([name.lstrip("Ġ").isalpha() for name in names])
        for at in torch.arange(len(ids)).split(counts):
            states.append(found.hidden_states[1][0, at + 1].mean(0))
            expected.append(
                {
                    "surprisal": surprisal[at].sum(),
                    "entropy": entropy[at[0]],
                    "first_surprisal": surprisal[at[0]],
                    "peak_surprisal": surprisal[at].max(),
                    "letters_surprisal": surprisal[at][letters[at]].sum(),
                    "best_surprisal": best[at[0]],
                    "last_entropy": entropy[at[-1]],
                    "subwords": len(at),
                }
            )
    inputs = extract(kind, SENTENCES)
    table = [[float(word[name]) for name in COLUMNS] for word in expected]
    np.testing.assert_allclose(inputs[LANGUAGE_MODEL], table, atol=1e-3)
    np.testing.assert_allclose(inputs[STATES], torch.stack(states), atol=1e-3)


@pytest.mark.parametrize("kind", ROLES)
def test_a_sentence_does_not_depend_on_its_batch(extract, kind):
    sentences = [
        *SENTENCES,
        ["the"] * 70,
        ["\u200d"],
        [""],
        SENTENCES[0],
        ["x" * 2000, "", "🙂", "中文"],
    ]
    for name, together in extract(kind, sentences).items():
        alone = np.concatenate([extract(kind, [sentence])[name] for sentence in sentences])
        assert np.isfinite(together).all()
        np.testing.assert_allclose(together, alone, rtol=1e-4, atol=1e-4)


def test_the_thread_count_changes_nothing(extract, tiny):
    sentences = [["the"] * length for length in range(1, 60)]
    threaded = GROUPS[ENCODER](exported(tiny("bert"), ENCODER, SETTINGS).bundle, "cpu", 3)
    found = threaded(Words.from_sentences(sentences))[ENCODER]
    np.testing.assert_allclose(found, extract("bert", sentences)[ENCODER], atol=1e-5)


@pytest.mark.parametrize(("kind", "seen"), [("bert", slice(66, 88)), ("gpt2", slice(55, 78))])
def test_a_word_far_past_the_window_is_read_among_its_neighbours(extract, kind, seen):
    words = ["the", *np.random.default_rng(0).choice(["the", "man"], 99).tolist()]
    whole = extract(kind, [words])[ROLES[kind]]
    # For GPT-2, an empty first word leaves the space that the next one has mid-sentence.
    window = extract(kind, [["", *words[seen]]])[ROLES[kind]][1:]
    np.testing.assert_allclose(whole[75], window[75 - seen.start], atol=1e-4)
    assert np.abs(whole).sum(1).all()


@pytest.mark.parametrize("kind", ["bert", "roberta", "gpt2"])
def test_typesetting_does_not_change_the_features(extract, kind):
    plain = extract(kind, [["café", "don't", "boating"]])[ROLES[kind]]
    typeset = extract(kind, [["cafe\u0301", "don’t", "boat\u00ading"]])[ROLES[kind]]
    assert (plain == typeset).all()


def test_a_word_that_the_tokenizer_drops_keeps_its_row(extract):
    with_joiner = extract("bert", [["the", "\u200d", "man"]])[ENCODER]
    assert not with_joiner[1].any()
    assert (with_joiner[[0, 2]] == extract("bert", [["the", "man"]])[ENCODER]).all()


def test_a_huge_word_costs_no_more_than_a_long_one(extract):
    found = extract("gpt2", [["x" * 5_000_000, "a"]])[LANGUAGE_MODEL]
    assert found[:, COLUMNS.index("subwords")].tolist() == [2000, 2]


def test_a_typed_special_token_is_only_text(extract):
    assert extract("gpt2", [["</s>"]])[LANGUAGE_MODEL][0, COLUMNS.index("subwords")] == 4


def test_bert_is_fused_and_its_products_are_halved_for_cuda(tiny):
    folder = exported(tiny("bert"), ENCODER, SETTINGS).bundle.folder
    graph = onnx.load(folder / "encoder.fp16.onnx", load_external_data=False).graph
    halved = {w.name for w in graph.initializer if w.data_type == onnx.TensorProto.FLOAT16}
    products = [node for node in graph.node if node.op_type in ("Attention", "MatMul")]
    assert [node.op_type for node in products] == ["Attention", *["MatMul"] * 3] * 5
    assert all(node.input[1] in halved for node in products)


@pytest.fixture
def as_on_cuda(tiny, monkeypatch):
    """An encoder that takes the CUDA path, though its sessions are the CPU's."""
    monkeypatch.setattr(transformer, "open_session", lambda graph, *_: open_session(graph, "cpu"))
    return Transformer(exported(tiny("bert"), ENCODER, SETTINGS).bundle, ENCODER, "auto", 1)


def test_the_fp16_graph_agrees_with_the_fp32_one(extract, as_on_cuda):
    found = word_states(as_on_cuda, Words.from_sentences(SENTENCES))[ENCODER]
    assert "_full" not in vars(as_on_cuda)
    np.testing.assert_allclose(found, extract("bert", SENTENCES)[ENCODER], atol=0.02)


def test_a_batch_that_overflows_fp16_is_done_again_in_fp32(extract, as_on_cuda):
    as_on_cuda._half.run = lambda *_: [np.full((1, 1, 1), np.inf, np.float32)]
    found = word_states(as_on_cuda, Words.from_sentences(SENTENCES))[ENCODER]
    np.testing.assert_allclose(found, extract("bert", SENTENCES)[ENCODER], atol=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ROLES)
def test_cuda_agrees_with_the_cpu(extract, tiny, kind):
    role = ROLES[kind]
    on_cuda = GROUPS[role](exported(tiny(kind), role, SETTINGS).bundle, "cuda", 1)
    found = on_cuda(Words.from_sentences(SENTENCES))[role]
    np.testing.assert_allclose(found, extract(kind, SENTENCES)[role], rtol=0.02, atol=0.05)


def test_an_export_that_disagrees_with_torch_is_refused(tiny, monkeypatch):
    move = to_onnx.move_weights
    monkeypatch.setattr(to_onnx, "move_weights", lambda *given: move(*given)[::-1])
    with pytest.raises(CogsigError, match="other values in ONNX than in torch"):
        to_onnx.export_transformer(str(tiny("roberta")), ENCODER)


@pytest.mark.parametrize(
    ("removed", "role", "cause"),
    [
        ("*", ENCODER, "config.json"),
        ("model.safetensors", ENCODER, "model.safetensors"),
        ("tokenizer*", ENCODER, "tokenizer is missing"),
        ("nothing", LANGUAGE_MODEL, "no weights for cls"),
    ],
)
def test_a_folder_that_is_no_such_model_is_refused(tiny, tmp_path, removed, role, cause):
    folder = shutil.copytree(tiny("bert"), tmp_path / "model")
    for file in folder.glob(removed):
        file.unlink()
    with pytest.raises(CogsigError, match=f"Cannot use .*{cause}"):
        exported(folder, role, SETTINGS)


def test_a_masked_model_is_no_language_model(tiny, tmp_path):
    folder = shutil.copytree(tiny("roberta"), tmp_path / "model")
    transformers.AutoModelForMaskedLM.from_pretrained(folder).save_pretrained(folder)
    with pytest.raises(CogsigError, match="looks ahead"):
        exported(folder, LANGUAGE_MODEL, SETTINGS)


def test_only_new_sentences_are_computed_even_after_an_interruption(extract, tiny, monkeypatch):
    monkeypatch.setattr(cache, "_WORDS_PER_SAVE", 1)
    sentences = [["new"] * length for length in (3, 1, 2, 4, 1)]
    model, words = exported(tiny("gpt2"), LANGUAGE_MODEL, SETTINGS), Words.from_sentences(sentences)

    def interrupt(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.inputs(words, replace(SETTINGS, progress=interrupt))
    steps = []
    watched = replace(SETTINGS, progress=lambda stage, *step: steps.append(step))
    for _ in range(2):
        cached = exported(tiny("gpt2"), LANGUAGE_MODEL, watched).inputs(words, watched)
    assert steps == [(0, 7), (3, 7)]
    for name, expected in extract("gpt2", sentences).items():
        np.testing.assert_allclose(cached[name], expected, rtol=1e-3, atol=1e-4)


def test_a_model_saved_again_in_its_folder_is_not_served_from_the_cache(tiny, tmp_path):
    folder, words = (
        shutil.copytree(tiny("roberta"), tmp_path / "model"),
        Words.from_sentences([["a"]]),
    )
    before = exported(folder, ENCODER, SETTINGS).inputs(words, SETTINGS)[ENCODER]
    config = transformers.AutoConfig.from_pretrained(folder)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    assert (
        np.abs(exported(folder, ENCODER, SETTINGS).inputs(words, SETTINGS)[ENCODER] - before).max()
        > 0.1
    )
