"""Where torch trains."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from cogsig_infer.devices import Device, check_device, thread_count
from cogsig_infer.errors import CogsigError


def torch_device(device: Device) -> torch.device:
    """CUDA when it is asked for, or when it is present under `auto`."""
    check_device(device)
    if device != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if device == "cuda":
        raise CogsigError(
            "Cannot train on CUDA: torch sees no GPU. Install a CUDA build of torch, "
            "or use --device cpu."
        )
    return torch.device("cpu")


@contextmanager
def repeatable(seed: int, threads: int | None) -> Iterator[None]:
    """Seed torch and set its threads for a block, then give the caller's state back."""
    before = torch.get_num_threads()
    torch.set_num_threads(thread_count(threads))
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(devices=gpus):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)
