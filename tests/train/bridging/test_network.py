"""The stack against the plain module, which is built from nn.LSTM and pytorch-crf."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax

from cogsig_kernels.viterbi import decode
from cogsig_train.bridging import layers
from cogsig_train.bridging.fitting import Fit, Sentences, Settings, fit_stack, run_stack
from cogsig_train.bridging.layers import word_mask
from cogsig_train.bridging.network import (
    NetworkShape,
    Stack,
    feature_attention,
    initial_weights,
    sentence_losses,
)

PLAIN = NetworkShape(signals=5, classes=3, window=4)
SHAPES = [
    PLAIN,
    replace(PLAIN, focal=True),
    replace(PLAIN, per_word=True),
    replace(PLAIN, encoder=False),
    replace(PLAIN, encoder=False, per_word=True),
    replace(PLAIN, attention=False),
]
CPU = torch.device("cpu")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def random_weights(shape, seed):
    random = np.random.default_rng(seed)
    shapes = {name: w.shape for name, w in initial_weights(shape, 0, random).items()}
    return {name: random.normal(0, 0.5, shape).astype("f4") for name, shape in shapes.items()}


def random_fit(shape, seed, sentences=40):
    random = np.random.default_rng(seed)
    lengths = random.integers(1, 10, sentences)
    signals = random.normal(size=(lengths.sum(), shape.signals)).astype("f4")
    labels = random.integers(shape.classes, size=len(signals) if shape.per_word else sentences)
    return Fit(Sentences(signals, lengths), labels, (seed,))


def test_attention_is_equation_1_averaged_over_windows():
    random = np.random.default_rng(0)
    weight, bias, vector = (random.normal(size=shape) for shape in [(3, 4), 3, 3])
    signals = np.zeros((2, 8, 3))
    signals[0, :6], signals[1, :2] = random.normal(size=(6, 3)), random.normal(size=(2, 3))

    def logits(window):
        return np.tanh(weight @ window + bias[:, None]) @ vector

    expected = [(logits(signals[0, :4]) + logits(signals[0, 4:])) / 2, logits(signals[1, :4])]
    found = feature_attention(*map(torch.tensor, (signals[:, :6], [6, 2], weight, bias, vector)))
    np.testing.assert_allclose(found, softmax(expected, 1))


def test_focal_loss_discounts_by_the_squared_doubt():
    scores, labels = torch.tensor([[0.9, 0.1], [0.9, 0.1]]).log(), torch.tensor([0, 1])
    expected = [-(0.1**2) * np.log(0.9), -(0.9**2) * np.log(0.1)]
    np.testing.assert_allclose(sentence_losses(scores, labels, focal=True), expected, rtol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("path", [*DEVICES, "the GPU's code on the CPU"])
def test_stack_has_the_plain_networks_losses_and_gradients(shape, path, as_network, monkeypatch):
    device = "cuda" if path == "cuda" else "cpu"
    if path not in ("cpu", "cuda"):
        in_torch = layers.encode_in_torch
        monkeypatch.setattr("cogsig_train.bridging.network.encode", lambda *a: in_torch(*a[:-1]))
        monkeypatch.setattr(layers._AllPaths, "apply", layers.all_paths_in_torch)
    random = torch.Generator().manual_seed(0)
    lengths = torch.tensor([[9, 4, 4, 1], [5, 5, 2, 2], [1, 1, 1, 1]])
    signals = torch.randn(3, 4, 9, 5, generator=random) * word_mask(lengths, 9)[..., None]
    labels = torch.randint(3, (3, 4, 9) if shape.per_word else (3, 4), generator=random)
    models = [random_weights(shape, seed) for seed in range(3)]
    weights = {
        name: torch.tensor(
            np.stack([model[name] for model in models]), device=device
        ).requires_grad_()
        for name in models[0]
    }
    losses = Stack(shape, weights).losses(*(t.to(device) for t in (signals, lengths, labels)))
    slopes = torch.autograd.grad(losses.sum(), [*weights.values()], materialize_grads=True)
    gradients = dict(zip(weights, slopes, strict=True))

    for place, model in enumerate(models):
        network = as_network(shape, model)
        loss = network.loss(signals[place], lengths[place], labels[place])
        loss.backward()
        assert losses[place].item() == pytest.approx(loss.item(), rel=1e-4)
        found = as_network(shape, {name: g[place].cpu().numpy() for name, g in gradients.items()})
        for (name, expected), own in zip(
            network.named_parameters(), found.parameters(), strict=True
        ):
            if expected.grad is not None and "bias_hh" not in name:
                torch.testing.assert_close(own, expected.grad, atol=2e-5, rtol=1e-3)


def test_a_tied_maximum_passes_its_gradient_once():
    weights = torch.zeros(1, 2, 22, 80)
    weights[..., 20:40] = -30.0 * (torch.arange(22) == 21)[:, None]  # Forget everything.
    weights[:, :, 20, 40:60] = 1.0
    found = []
    for length in (1, 6):
        gains = torch.ones(1, 1, 1, requires_grad=True)
        states = layers.encode(
            torch.ones(1, 1, length, 1), gains, torch.tensor([[length]]), weights, True, None
        )
        found += torch.autograd.grad(states.sum(), gains)
    torch.testing.assert_close(*found)


def test_training_is_torchs_adamw_on_the_plain_network(as_network):
    shape = replace(PLAIN, encoder=False)
    fit, settings = random_fit(shape, 0, sentences=8), Settings(batch=8, rate=0.05, decay=0.3)
    (found,) = fit_stack(shape, [fit], 6, settings, CPU)

    network = as_network(shape, initial_weights(shape, 0, np.random.default_rng(fit.seed)))
    slow = settings.position_rate
    groups = [
        {"params": [network.attention_weight], "lr": 0.05 * slow, "weight_decay": 0.3 / slow},
        {"params": [network.head.weight], "weight_decay": 0.3},
        {"params": [network.attention_bias, network.attention_vector, network.head.bias]},
    ]
    optimiser = torch.optim.AdamW(groups, 0.05, betas=(0.9, 0.99), weight_decay=0, eps=1e-7)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 6)
    lengths = torch.tensor(fit.sentences.lengths)
    parts = torch.tensor(fit.sentences.signals).split(lengths.tolist())
    padded = torch.nn.utils.rnn.pad_sequence(parts, batch_first=True)
    for _ in range(6):
        optimiser.zero_grad()
        network.loss(padded, lengths, torch.tensor(fit.labels)).backward()
        optimiser.step()
        schedule.step()
    for name, expected in network.state_dict().items():
        np.testing.assert_allclose(found[name], expected, atol=2e-3)


@pytest.mark.parametrize("shape", SHAPES[:3])
@pytest.mark.parametrize("device", DEVICES)
def test_a_fit_is_the_same_alone_on_the_cpu_and_in_a_stack(shape, device):
    fits, settings = [random_fit(shape, seed, 30 + seed) for seed in range(3)], Settings()
    together = fit_stack(shape, fits, 8, settings, torch.device(device))
    again = fit_stack(shape, fits, 8, settings, torch.device(device))
    (alone,) = fit_stack(shape, fits[1:2], 8, settings, CPU)
    outputs = run_stack(shape, together, [fit.sentences for fit in fits], torch.device(device))
    (expected,) = run_stack(shape, [alone], [fits[1].sentences], CPU)
    np.testing.assert_allclose(outputs[1].scores, expected.scores, atol=1e-3)
    np.testing.assert_allclose(outputs[1].attention, expected.attention, atol=1e-4)
    np.testing.assert_equal(together, again)


def test_viterbi_and_marginals_equal_a_search_of_every_path():
    random = np.random.default_rng(0)
    offsets = np.array([0, 1, 6, 8])
    scores, start, moves, end = (
        random.normal(0, 2, s).astype("f4") for s in [(8, 3), 3, (3, 3), 3]
    )
    best, chances = decode(scores, offsets, start, moves, end)
    for first, stop in itertools.pairwise(offsets):
        paths = np.array(list(itertools.product(range(3), repeat=stop - first)))
        totals = start[paths[:, 0]] + end[paths[:, -1]] + moves[paths[:, :-1], paths[:, 1:]].sum(1)
        totals += scores[np.arange(first, stop), paths].sum(1)
        assert best[first:stop].tolist() == paths[totals.argmax()].tolist()
        expected = np.einsum("p,pwl->wl", softmax(totals), np.eye(3)[paths])
        np.testing.assert_allclose(chances[first:stop], expected, atol=1e-5)
