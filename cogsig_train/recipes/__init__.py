"""Gaze recipes. Each is a module with `fit(data, settings) -> Fitted`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from cogsig_infer.devices import Device
from cogsig_infer.errors import CogsigError, needs_training_extra
from cogsig_infer.progress import Progress, silent
from cogsig_infer.recorded import Recorded

RECIPES = ("fast",)

Loss = Literal["squared", "mae"]


@dataclass(frozen=True)
class Settings:
    """What a recipe is told."""

    loss: Loss = "squared"
    """Squared loss predicts means, which add up; `mae` predicts medians."""
    language: str = "en"
    seed: int = 0
    device: Device = "auto"
    threads: int | None = None
    progress: Progress = silent
    text: Sequence[str | Path] = ()
    """More text, without gaze, for the teachers to label."""


@dataclass(frozen=True)
class Fitted:
    """A recipe's part of a bundle."""

    files: dict[str, bytes]
    features: list[str]
    settings: dict[str, Any] = field(default_factory=dict)
    credits: list[dict[str, Any]] = field(default_factory=list)
    """Data and pretrained models that it drew on, besides the training data."""


Recipe = Callable[[Recorded, Settings], Fitted]


def load_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise CogsigError(f"There is no recipe {name!r}. Choose from: {', '.join(RECIPES)}.")
    with needs_training_extra("Training"):
        fit: Recipe = import_module(f"{__name__}.{name}").fit
    return fit
