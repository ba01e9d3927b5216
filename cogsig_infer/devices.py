"""ONNX Runtime sessions, on the device that the user asked for or with the reason why not."""

import ctypes
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from cogsig_infer.errors import CogsigError

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read once, as the library loads.

import onnxruntime

Device = Literal["auto", "cpu", "cuda"]
Session = Any
"""An `onnxruntime.InferenceSession`."""

CUDA = "CUDAExecutionProvider"
CPU = "CPUExecutionProvider"
REPAIR = 'pip uninstall -y onnxruntime onnxruntime-gpu && pip install "onnxruntime-gpu[cuda,cudnn]"'
_WARNINGS, _ONLY_FATAL_LOGS = 2, 4
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"
_TRIAL_SIZE = 3
_TOLERANCE = 0.02
"""As a share of an output's largest value. fp16 rounds by less, and a broken kernel gives noise."""


class GraphError(CogsigError):
    """The fault is in the graph, not in the device."""


class CudaError(CogsigError):
    """CUDA is absent, or cannot run this graph."""


def check_device(device: str) -> None:
    if device not in get_args(Device):
        raise CogsigError(f"There is no device {device!r}. Choose auto, cpu or cuda.")


def for_small_network(device: Device) -> Device:
    """`auto` means the CPU: it is only part of the work, and a CUDA session cannot be forked."""
    return "cpu" if device == "auto" else device


def thread_count(threads: int | None) -> int:
    """`threads`, or by default the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if threads < 1:
        raise CogsigError(f"threads must be 1 or more, not {threads}.")
    return threads


def installed_wheels() -> dict[str, str]:
    """The ONNX Runtime distributions in this environment, with their versions."""
    return {
        name: found.version
        for name in ("onnxruntime", "onnxruntime-gpu")
        for found in metadata.distributions(name=name)
    }


@cache
def _has_nvidia_gpu() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)


def require_cuda() -> None:
    """Refuse what cannot work, with the fix. Only `open_session` can tell what does."""
    if len(installed_wheels()) > 1:
        raise _no_cuda(f"onnxruntime and onnxruntime-gpu overwrote each other. Run: {REPAIR}")
    if not _has_nvidia_gpu():
        raise _no_cuda("no NVIDIA GPU with a working driver was found. Use --device cpu.")
    if CUDA not in onnxruntime.get_available_providers():
        raise _no_cuda(f"the installed ONNX Runtime is the CPU build. Run: {REPAIR}")


def open_session(
    graph: bytes | Path, device: Device = "auto", threads: int | None = None
) -> Session:
    """A session on `device`. `auto` takes a GPU that works, and notes one that does not."""
    check_device(device)
    if device == "cuda":
        require_cuda()
    threads = thread_count(threads)
    try:
        on_cpu = _session(graph, [CPU], threads)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise GraphError(f"ONNX Runtime cannot load the model's graph: {error}") from error
    if device == "cpu" or not _has_nvidia_gpu():
        return on_cpu
    try:
        return _checked_cuda_session(graph, threads, on_cpu)
    except CudaError as error:
        if device == "cuda":
            raise
        _note_once(f"Scoring on the CPU. {error}")
        return on_cpu


def runs_on_cuda(session: Session) -> bool:
    return CUDA in session.get_providers()


def _session(graph: bytes | Path, providers: list[Any], threads: int) -> Session:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _ONLY_FATAL_LOGS
    # Spinning workers would take the cores from the kernels that run between two calls.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if isinstance(graph, bytes):  # Otherwise a graph could name files in the working folder.
        options.add_session_config_entry(_WEIGHTS_FOLDER, os.devnull)
    session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=False)
    session.disable_fallback()  # Version 1.22 ignores the argument.
    return session


def _checked_cuda_session(graph: bytes | Path, threads: int, on_cpu: Session) -> Session:
    """A session counts once it has given the CPU's values: missing kernels show only at `run`."""
    require_cuda()
    inputs = {wanted.name: _trial_input(wanted) for wanted in on_cpu.get_inputs()}
    try:
        with _quietly():
            onnxruntime.preload_dlls()
            # TF32 would cost three decimal digits against the CPU's results.
            session = _session(graph, [(CUDA, {"use_tf32": "0"}), CPU], threads)
        if not runs_on_cuda(session):  # It falls back to the CPU even when told not to.
            raise RuntimeError("NVIDIA's libraries did not load")
        found = session.run(None, inputs)
    except Exception as error:
        cause = " ".join(str(error).split())[-200:]
        raise _no_cuda(f"ONNX Runtime failed ({cause}). {_fix_for(str(error))}") from error
    for ours, expected in zip(found, on_cpu.run(None, inputs), strict=True):
        if not np.allclose(ours, expected, rtol=0, atol=_TOLERANCE * np.abs(expected).max()):
            raise _no_cuda("its values are not the CPU's. Update the driver, or use --device cpu.")
    return session


def _trial_input(wanted: Any) -> NDArray[Any]:
    """Whole numbers in cogsig's graphs are indices, lengths or masks, so 1 is valid."""
    shape = [size if isinstance(size, int) else _TRIAL_SIZE for size in wanted.shape]
    kind = wanted.type.removeprefix("tensor(").removesuffix(")")
    if kind == "float":
        return np.random.default_rng(0).random(shape, np.float32)
    return np.ones(shape, kind)


def _fix_for(failure: str) -> str:
    if "no kernel image" in failure:
        return (
            f"Version {onnxruntime.__version__} has no code for this GPU: install an "
            "onnxruntime-gpu that has, or use --device cpu."
        )
    cudnns = [f"nvidia-cudnn-cu{major}" for major in (12, 13)]
    if all(any(metadata.distributions(name=name)) for name in cudnns):
        return (
            f"Two versions of cuDNN overwrote each other. Run: pip uninstall -y {' '.join(cudnns)}"
            ' && pip install "torch>=2.11" "onnxruntime-gpu[cuda,cudnn]>=1.28"'
        )
    return 'In a clone of cogsig, run: pip install ".[cuda]"'


@contextmanager
def _quietly() -> Iterator[None]:
    """ONNX Runtime reports missing libraries on standard output, where the results go."""
    onnxruntime.set_default_logger_severity(_ONLY_FATAL_LOGS)
    try:
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        onnxruntime.set_default_logger_severity(_WARNINGS)


def _no_cuda(cause: str) -> CudaError:
    return CudaError(f"Cannot use CUDA: {cause}")


@cache
def _note_once(note: str) -> None:
    """Sessions open outside any call that returns notes. Unless configured, this goes to stderr."""
    logging.getLogger("cogsig").warning(note)
