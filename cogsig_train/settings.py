"""What a gaze recipe is told, and what it hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from cogsig_infer.bundle import Loss
from cogsig_infer.devices import Device
from cogsig_infer.errors import CogsigError, check_range
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.progress import Progress, silent
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.languages import language_code

NONE = "none"
"""Turns off an option that is on by default."""
Credit = Mapping[str, str | int]
"""A manifest's entry for a corpus or a pretrained model: its name, size, licence and citation."""


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise CogsigError(f"There is no {option} {value!r}. Choose {' or '.join(choices)}.")


@dataclass(frozen=True)
class RecipeSettings:
    """What every recipe is told. A recipe's own options are the `Options` in its module."""

    loss: Loss = "squared"
    """Squared loss predicts means, which add up; `mae` predicts medians."""
    language: str = "en"
    seed: int = 0
    device: Device = "auto"
    threads: int | None = None
    progress: Progress = silent
    reading: ReadOptions = field(default_factory=ReadOptions)
    """How to read the files that a recipe's options name. `train` sets it."""
    checkpoints: Path | None = None
    """Where to keep finished parts, so that an interrupted run resumes. `train` sets it."""
    base: str | Path | None = None
    """A model that a recipe may build on. `train` sets it, unless it would flatter the scores."""

    def __post_init__(self) -> None:
        check_choice("loss", self.loss, get_args(Loss))
        object.__setattr__(self, "language", language_code(self.language))
        check_range("seed", self.seed, 0, 2**31 - 1)


@dataclass(frozen=True)
class BundleParts:
    """A recipe's part of a bundle."""

    files: dict[str, bytes]
    features: list[str]
    settings: dict[str, object] = field(default_factory=dict)
    credits: list[Credit] = field(default_factory=list)
    """Data and pretrained models that it drew on, besides the training data."""
    borrowed: Sequence[GazeTable] = ()
    """Corpora that it learnt from, besides the training data."""
    base: str | Path | None = None
    """The model that it built on, whose training sentences then count as its own."""
