"""A trial is one network on one split. Any number of them are fitted together, in stacks."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (The kernels' BLAS must be loaded before it can be limited.)
import torch
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from cogsig_infer.bridge.model import Scaling
from cogsig_infer.devices import Device, thread_count
from cogsig_infer.progress import Progress, silent
from cogsig_infer.words import offsets_of
from cogsig_kernels.jit import Doubles, Flags, Floats
from cogsig_kernels.viterbi import decode
from cogsig_train.bridging.fitting import Fit, Outputs, Sentences, Settings, fit_stack, run_stack
from cogsig_train.bridging.folds import FOLDS, Split, class_names
from cogsig_train.bridging.network import CRF, NetworkShape, Weights
from cogsig_train.bridging.statistics import score
from cogsig_train.hardware import repeatable, torch_device

MAX_WINDOW = 128
"""Attention has weights for at most this many places. A longer sentence is read in windows."""
# To bound its memory, a stack is limited in its models, in the words that they learn from, and in
# the padded words of one step. No limit depends on the thread count, so neither do the results.
_STACK_MODELS = {"cpu": 16, "cuda": 512}
_STACK_WORDS = {"cpu": 2_000_000, "cuda": 20_000_000}
_STACK_PADDED_WORDS = 2_000_000

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Trial:
    split: Split
    signals: Floats
    """The table's words × signals, as read."""
    encoder: bool = True
    selected: Flags | None = None
    """A fixed choice of signals, in place of attention."""

    @property
    def shape(self) -> NetworkShape:
        examples = self.split.examples
        return NetworkShape(
            signals=self.signals.shape[1],
            classes=len(class_names(examples)),
            window=min(int(examples.lengths.max()), MAX_WINDOW),
            per_word=examples.per_word,
            focal=examples.focal,
            encoder=self.encoder,
            attention=self.selected is None,
        )

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.signals[self.split.rows(self.split.train)])

    def sentences(self, chosen: Flags) -> Sentences:
        values = self.scaling.apply(self.signals, self.split.rows(chosen))
        if self.selected is not None:
            values *= self.selected
        return Sentences(values, self.split.examples.lengths[chosen])

    def steps(self, settings: Settings) -> int:
        """The same for each fold of one task, so that they can share a stack."""
        in_use = int((self.split.train | self.split.test).sum())
        return settings.steps(in_use * (FOLDS - 1) / FOLDS if self.split.test.any() else in_use)


@dataclass(frozen=True)
class FittedTrial:
    trial: Trial
    weights: Weights

    def score(self, outputs: Outputs) -> Doubles:
        """`statistics.METRICS` of its outputs for the test examples."""
        split = self.trial.split
        if split.examples.per_word:
            offsets = offsets_of(split.examples.lengths[split.test])
            start, moves, end = (self.weights[name] for name in CRF)
            predicted, chances = decode(outputs.scores, offsets, start, moves, end)
        else:
            predicted, chances = outputs.scores.argmax(1), softmax(outputs.scores, 1)
        return score(split.labels(split.test), predicted, chances)


@dataclass
class _Meter:
    """Counts training steps, summed over networks, from any thread."""

    progress: Progress
    stage: str
    done: int = 0
    total: int = 0
    failure: BaseException | None = None
    lock: Lock = field(default_factory=Lock)

    def add(self, steps: int) -> None:
        with self.lock:
            if self.failure:
                raise self.failure
            self.done += steps
            self.progress(self.stage, self.done, self.total or None)


@dataclass(frozen=True)
class Trainer:
    settings: Settings
    device: torch.device
    threads: int
    meter: _Meter

    def expect(self, trials: Sequence[Trial]) -> None:
        """Count these towards the total that progress is reported against."""
        self.meter.total += sum(trial.steps(self.settings) for trial in trials)

    def skip(self, trials: Sequence[Trial]) -> None:
        """Count these as done."""
        self.meter.add(sum(trial.steps(self.settings) for trial in trials))

    def map(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """`function` of each item, on threads that each hold torch to one thread of its own."""
        if min(self.threads, len(items)) <= 1:
            return list(map(function, items))
        pool = ThreadPoolExecutor(self.threads, initializer=torch.set_num_threads, initargs=(1,))
        try:
            return list(pool.map(function, items))
        except BaseException as failure:
            # Such as Ctrl-C. The other threads see it in the meter, and stop at their next step.
            self.meter.failure = failure
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def fit(self, trials: Sequence[Trial]) -> list[FittedTrial]:
        """Fit every trial, in stacks of those that are alike. They come back in the given order."""

        def fit_one_stack(places: list[int]) -> list[Weights]:
            members = [trials[place] for place in places]
            fits = [
                Fit(t.sentences(t.split.train), t.split.labels(t.split.train), t.split.seed)
                for t in members
            ]
            shape, steps = members[0].shape, members[0].steps(self.settings)
            return fit_stack(
                shape, fits, steps, self.settings, self.device, lambda: self.meter.add(len(fits))
            )

        stacks = self._stacks(trials)
        # Only one CUDA graph can be recorded at a time.
        runner = replace(self, threads=1) if self.device.type == "cuda" else self
        weights = {
            place: model
            for places, models in zip(stacks, runner.map(fit_one_stack, stacks), strict=True)
            for place, model in zip(places, models, strict=True)
        }
        return [FittedTrial(trial, weights[place]) for place, trial in enumerate(trials)]

    def run(
        self, fitted: Sequence[FittedTrial], inputs: Sequence[Sentences] | None = None
    ) -> list[Outputs]:
        """Each network's outputs for its `inputs`; by default, for its test examples."""
        outputs: dict[int, Outputs] = {}
        for places in self._stacks([one.trial for one in fitted]):
            trials = [fitted[place].trial for place in places]
            parts = [
                inputs[place] if inputs else trial.sentences(trial.split.test)
                for place, trial in zip(places, trials, strict=True)
            ]
            models = [fitted[place].weights for place in places]
            found = run_stack(trials[0].shape, models, parts, self.device)
            outputs.update(zip(places, found, strict=True))
        return [outputs[place] for place in range(len(fitted))]

    def _stacks(self, trials: Sequence[Trial]) -> list[list[int]]:
        """Places of trials that are alike, in even stacks, the slowest first."""
        alike: dict[tuple[NetworkShape, int], list[int]] = {}
        for place, trial in enumerate(trials):
            alike.setdefault((trial.shape, trial.steps(self.settings)), []).append(place)
        stacks = []
        for places in alike.values():
            lengths = trials[places[0]].split.examples.lengths
            most = min(
                _STACK_MODELS[self.device.type],
                _STACK_WORDS[self.device.type] // lengths.sum(),
                _STACK_PADDED_WORDS // (lengths.max() * self.settings.batch),
            )
            count = math.ceil(len(places) / max(most, 1))
            stacks += [part.tolist() for part in np.array_split(places, count)]
        return sorted(stacks, key=lambda places: not trials[places[0]].encoder)


@contextmanager
def training(
    settings: Settings,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress = silent,
    stage: str = "Training",
) -> Iterator[Trainer]:
    """A trainer whose threads each take a stack, the libraries being held to one thread each."""
    meter = _Meter(progress, stage)
    trainer = Trainer(settings, torch_device(device), thread_count(threads), meter)
    with repeatable(0, threads=1), threadpool_limits(1):
        yield trainer
