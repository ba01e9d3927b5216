"""ONNX Runtime, on machines that are not as one would wish."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

from cogsig_infer import CogsigError, Predictor, devices
from cogsig_infer.bridge.model import Bridge
from cogsig_infer.overview import describe
from cogsig_infer.prediction.head import head_device

SENTENCE = [["The", "old", "man", "the", "boat."]]


def python(code, *arguments, **environment):
    inherited = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, env=inherited | environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_predicting_is_offline_and_light(examples, tmp_path):
    code = """
import os, sys
def watch(event, arguments):
    assert not event.startswith("socket."), event
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
from cogsig_infer import predict_files
for name in ("lighthouse.txt", "reviews.csv", "garden_paths.csv"):
    predict_files(f"{sys.argv[1]}/{name}", sys.argv[2])
print(*{"numba", "pandas", "torch", "lightgbm", "requests"} & sys.modules.keys())
"""
    assert python(code, examples, tmp_path / "out.csv") == ["1"]


class PretendCuda:
    """A session that claims CUDA, computes on the CPU, and passes its results through `fault`."""

    def __init__(self, real, machine):
        self.real, self.machine, self.falls_back = real, machine, True

    def __getattr__(self, name):
        return getattr(self.real, name)

    def get_providers(self):
        return [devices.CUDA, devices.CPU] if self.machine.libraries_load else [devices.CPU]

    def disable_fallback(self):
        self.falls_back = False

    def run(self, names, inputs):
        assert not self.falls_back, "as in ONNX Runtime 1.22, the argument alone does nothing"
        return [self.machine.fault(values) for values in self.real.run(names, inputs)]


@pytest.fixture
def machine(monkeypatch):
    """A machine with a working GPU, until a test changes something."""
    real = onnxruntime.InferenceSession
    machine = SimpleNamespace(gpu=True, wheels=["onnxruntime-gpu"], providers=[devices.CUDA])
    machine.libraries_load, machine.fault, machine.sessions = True, lambda values: values, []

    def session(graph, options, providers, **others):
        on_cpu = real(graph, options, [devices.CPU], **others)
        if providers == [devices.CPU]:
            return on_cpu
        machine.sessions.append(PretendCuda(on_cpu, machine))
        return machine.sessions[-1]

    monkeypatch.setattr(devices, "_has_nvidia_gpu", lambda: machine.gpu)
    monkeypatch.setattr(devices, "installed_wheels", lambda: dict.fromkeys(machine.wheels, "1"))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: machine.providers)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load libcublas"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    devices._note_once.cache_clear()
    return machine


def fails_with(message):
    def fault(values):
        raise RuntimeError(message)

    return fault


@pytest.mark.parametrize(
    ("change", "fix"),
    [
        ({"wheels": ["onnxruntime", "onnxruntime-gpu"]}, "overwrote each other. Run: pip uninst"),
        ({"providers": []}, "the CPU build. Run: pip uninstall"),
        ({"libraries_load": False}, r'did not load.*pip install ".\[cuda\]"'),
        ({"fault": fails_with("libcudnn.so.9: no such file")}, r'libcudnn.*install ".\[cuda\]"'),
        ({"fault": fails_with("no kernel image is available")}, "no code for this GPU"),
        ({"fault": lambda values: values * 0}, "not the CPU's"),
        ({"fault": lambda values: values * np.nan}, "not the CPU's"),
    ],
)
def test_with_a_broken_gpu_cuda_fails_with_the_fix_and_auto_notes_it(
    machine, format_1, cogsig, caplog, change, fix
):
    vars(machine).update(change)
    model = format_1 / "encoder"
    with pytest.raises(CogsigError, match=fix) as refusal:
        Predictor(model, device="cuda")
    assert json.loads(cogsig("info", model, "--json").out)["devices"]["cuda"] == str(refusal.value)
    assert not caplog.messages
    found = Predictor(model).score(SENTENCE)
    assert found.tolist() == Predictor(model, device="cpu").score(SENTENCE).tolist()
    assert caplog.messages == [f"Scoring on the CPU. {refusal.value}"]


def test_without_a_gpu_cuda_fails_and_auto_is_silent(machine, format_1, caplog, capfd):
    machine.gpu = False
    with pytest.raises(CogsigError, match=r"no NVIDIA GPU .* --device cpu"):
        Predictor(device="cuda")
    Predictor(format_1 / "encoder").score(SENTENCE)
    assert (machine.sessions, caplog.messages, capfd.readouterr()) == ([], [], ("", ""))


def test_two_cudnns_are_named_as_the_cause(machine, tmp_path, monkeypatch):
    for major in (12, 13):
        (tmp_path / f"nvidia_cudnn_cu{major}-9.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    machine.fault = fails_with("CUDNN_STATUS_NOT_INITIALIZED")
    with pytest.raises(CogsigError, match="pip uninstall -y nvidia-cudnn-cu12 nvidia-cudnn-cu13"):
        Predictor(device="cuda")


@pytest.mark.parametrize("kind", ["student", "encoder", "bridge", None])
def test_every_kind_of_graph_can_be_checked_and_rounding_is_allowed(machine, format_1, kind):
    machine.fault = lambda values: values.astype(np.float16).astype(values.dtype)
    assert describe(kind and format_1 / kind)["devices"]["cuda"] == "ready"
    assert machine.sessions


def test_auto_takes_cuda_for_transformers_only(machine, format_1):
    Predictor().score(SENTENCE)
    Bridge(format_1 / "bridge")
    assert not machine.sessions
    assert head_device(["word", "parser"], "auto") == "cpu"
    Predictor(format_1 / "encoder").score(SENTENCE)
    assert len(machine.sessions) == 3  # The encoder, the language model and the head.


def test_the_real_library_says_nothing_before_the_results(format_1):
    """Told that there is a GPU where there is none, it fails to load NVIDIA's libraries."""
    code = """
import logging, sys
from cogsig_infer import Predictor, devices
logging.getLogger("cogsig").addHandler(logging.NullHandler())
devices._has_nvidia_gpu = lambda: True
print(len(Predictor(sys.argv[1]).score([["Go", "on."]])))
"""
    assert python(code, format_1 / "encoder") == ["2"]


@pytest.mark.gpu
def test_cuda_gives_the_cpus_values(predictor):
    on_cuda = Predictor(device="cuda").score(SENTENCE)
    np.testing.assert_allclose(on_cuda, predictor.score(SENTENCE), rtol=1e-4)
