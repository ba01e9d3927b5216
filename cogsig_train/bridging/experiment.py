"""An experiment is one task on one set of signals: correlations, the network and its controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsig_kernels.jit import Doubles, Flags, Floats
from cogsig_train.bridging.baselines import (
    compare_selectors,
    logistic_score,
    majority_score,
    selector_trial_count,
    unit_features,
)
from cogsig_train.bridging.confounds import Adjustment, label_unevenness
from cogsig_train.bridging.effects import Effects, measure_effects
from cogsig_train.bridging.fitting import Sentences
from cogsig_train.bridging.folds import Split, class_names, cross_validation, whole
from cogsig_train.bridging.labels.examples import Examples
from cogsig_train.bridging.results import (
    FIXATION,
    LOGISTIC,
    MAJORITY,
    NETWORK,
    NO_ENCODER,
    SHUFFLED,
    TEXT,
    Result,
)
from cogsig_train.bridging.signal_sets import SignalSet
from cogsig_train.bridging.trainer import FittedTrial, Trainer, Trial


@dataclass(frozen=True)
class Experiment:
    examples: Examples
    inputs: SignalSet
    adjustment: Adjustment
    text: Floats | None
    """Each word's length and frequency, if the table has words."""
    fixation: Floats | None
    """For EEG, each word's fixation probability."""
    seed: int
    seeds: int
    selectors: bool

    def effects(self) -> Effects:
        if self.examples.reorders:  # A sentence and its swapped copy have the same means.
            return Effects([], [], [], 0)
        return measure_effects(self.examples, self.inputs, self.adjustment, self.seed)

    @cached_property
    def _repeats(self) -> list[list[Split]]:
        """Each seed has folds of its own."""
        wholes = (whole(self.examples, (self.seed, repeat + 1)) for repeat in range(self.seeds))
        return list(map(cross_validation, wholes))

    @cached_property
    def trials(self) -> dict[str, list[Trial]]:
        values, splits = self.inputs.values, [s for folds in self._repeats for s in folds]
        trials = {NETWORK: [Trial(split, values) for split in splits], SHUFFLED: []}
        for folds in self._repeats:
            # Rows move across the whole table, so only the sentences' lengths are left.
            shuffled = self.inputs.shuffled(folds[0].seed)
            trials[SHUFFLED] += [Trial(split, shuffled) for split in folds]
        if self.fixation is not None:
            trials[FIXATION] = [Trial(split, self.fixation) for split in splits]
        return trials | {NO_ENCODER: [Trial(split, values, encoder=False) for split in splits]}

    @property
    def workload(self) -> list[Trial]:
        """Trials that take as many steps as this experiment does."""
        extra = self.selectors * selector_trial_count(len(self.inputs.signals))
        planned = [trial for trials in self.trials.values() for trial in trials]
        return planned + planned[:1] * extra


def run_experiments(experiments: Sequence[Experiment], trainer: Trainer) -> list[Result]:
    """All their networks are fitted together, which is what keeps a GPU busy."""
    planned = [trial for one in experiments for group in one.trials.values() for trial in group]
    fitted = iter(trainer.fit(planned))
    networks = [
        {model: [next(fitted) for _ in trials] for model, trials in one.trials.items()}
        for one in experiments
    ]
    return [_measure(*pair, trainer) for pair in zip(experiments, networks, strict=True)]


def _measure(
    experiment: Experiment, networks: dict[str, list[FittedTrial]], trainer: Trainer
) -> Result:
    """Score an experiment's fitted networks, and its baselines on the same folds."""
    examples, inputs = experiment.examples, experiment.inputs
    scores, attention = {}, {}
    for model, fitted in networks.items():
        outputs = trainer.run(fitted)
        scores[model] = np.array([f.score(out) for f, out in zip(fitted, outputs, strict=True)])
        attention[model] = np.array([out.attention.mean(0, np.float64) for out in outputs])
    attention.pop(FIXATION, None)

    fitted = networks[NETWORK]
    splits = [one.trial.split for one in fitted]
    scores[MAJORITY] = np.array([majority_score(split) for split in splits])
    for model, values in ((LOGISTIC, inputs.values), (TEXT, experiment.text)):
        if values is not None:
            scores[model] = np.array([logistic_score(s, unit_features(s, values)) for s in splits])

    # Signals are ranked on the training sentences, so that the test ones choose nothing.
    seen = trainer.run(fitted, [one.trial.sentences(one.trial.split.train) for one in fitted])
    learnt = np.array([out.attention.mean(0, np.float64) for out in seen])
    ranks = np.argsort(np.argsort(-learnt, 1, kind="stable"), 1)
    places = np.arange(len(inputs.signals))
    masking = {
        "alone": _masked(
            fitted, [np.tile(places == at, (len(fitted), 1)) for at in places], trainer
        ),
        "cumulative": _masked(fitted, [ranks <= at for at in places], trainer),
    }
    first_seed = len(splits) // experiment.seeds
    importance, selection = (
        compare_selectors(splits[:first_seed], inputs.values, learnt[:first_seed], trainer)
        if experiment.selectors
        else ({}, {})
    )
    everything = whole(examples, ())
    labels = everything.labels(everything.train)
    sizes = np.bincount(labels, minlength=len(class_names(examples)))
    return Result(
        task=examples.name,
        meaning=examples.meaning,
        caveat=examples.caveat,
        signal_set=inputs.name,
        signals=inputs.signals,
        duplicates=inputs.duplicates,
        sentences=examples.wordings,
        classes=dict(zip(class_names(examples), sizes.tolist(), strict=True)),
        seeds=experiment.seeds,
        scores=scores,
        attention=attention,
        masking=masking,
        unevenness=label_unevenness(examples),
        importance=importance,
        selection=selection,
    )


def _masked(fitted: list[FittedTrial], masks: list[Flags], trainer: Trainer) -> Doubles:
    """Fits × masks × metrics. A mask is fits × signals, and sets those to their training mean."""
    tests = [one.trial.sentences(one.trial.split.test) for one in fitted]
    scores = []
    for mask in masks:
        inputs = [
            Sentences(test.signals * ~hidden, test.lengths)
            for test, hidden in zip(tests, mask, strict=True)
        ]
        outputs = trainer.run(fitted, inputs)
        scores.append([one.score(out) for one, out in zip(fitted, outputs, strict=True)])
    return np.array(scores).swapaxes(0, 1)
