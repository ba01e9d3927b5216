"""Which experiments a study runs, and what its folder says about them."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from importlib import metadata
from itertools import product
from pathlib import Path

from cogsig_infer.bridge.signals import EEG
from cogsig_infer.errors import CogsigError
from cogsig_infer.measures import is_erp
from cogsig_infer.text.languages import UNLISTED
from cogsig_infer.text.parses import SPACY_MODEL
from cogsig_train.bridging.baselines import text_features
from cogsig_train.bridging.conclusions import in_words
from cogsig_train.bridging.confounds import (
    adjustment_for,
    column_confound,
    frequency_notes,
    text_confounds,
)
from cogsig_train.bridging.experiment import Experiment
from cogsig_train.bridging.folder import Plan, Run, fingerprint
from cogsig_train.bridging.folds import FOLDS, why_unlearnable
from cogsig_train.bridging.labels.examples import Examples, Labeller, UnavailableTaskError
from cogsig_train.bridging.labels.tasks import CONFOUNDS, TASKS, task_named
from cogsig_train.bridging.labels.word_lists import COMMON_WORDS
from cogsig_train.bridging.signal_sets import SignalSet
from cogsig_train.bridging.trainer import Trainer

SELECTOR_TASKS = ("LD", "CNC", "Tense")
"""Those of the paper's Table 3."""
_LIBRARIES = ("cogsig", "torch", "numba", "numpy", "scipy", "scikit-learn", "wordfreq", "spacy")


def plan_experiments(
    labeller: Labeller,
    tasks: Sequence[str],
    labels: Mapping[str, str],
    sets: Sequence[SignalSet],
    adjust: Sequence[str],
    compare_selectors: bool,
    seed: int,
    seeds: int,
) -> tuple[list[Experiment], dict[str, str]]:
    """Each task on each signal set, and the reason for each that cannot run."""
    table = labeller.table
    labelled, left_out = _label(labeller, tasks, labels, seed)
    text = text_features(table.words, labeller.language) if table.has_words else None
    of_text = text_confounds(table.words, text)
    of_columns = [
        column_confound(labeller.column(name), len(table.words))
        for name in dict.fromkeys(map(table.require, adjust))
    ]
    fixation = table.values(["FP"]) if table.find("FP") else None
    experiments = []
    for chosen, examples in product(sets, labelled):
        try:
            inputs = chosen.for_task(examples)
        except UnavailableTaskError as error:
            left_out[f"{examples.name} from {chosen.name}"] = str(error)
            continue
        is_eeg = all(signal in EEG or is_erp(signal) for signal in inputs.signals)
        is_compared = bool(tasks or labels) or examples.name in SELECTOR_TASKS
        experiment = Experiment(
            examples,
            inputs,
            adjustment_for(examples, inputs.values, of_text, of_columns),
            text,
            fixation if is_eeg else None,
            seed,
            seeds,
            selectors=compare_selectors and is_compared and len(inputs.signals) > 1,
        )
        experiments.append(experiment)
    if not experiments:
        name, reason = next(iter(left_out.items()))
        if len(left_out) > 1 and set(left_out.values()) == {reason}:
            name = "any task"
        raise CogsigError(f"Cannot run {name}. {reason}")
    return experiments, left_out


def describe(
    labeller: Labeller,
    sets: Sequence[SignalSet],
    experiments: Sequence[Experiment],
    left_out: dict[str, str],
    trainer: Trainer,
) -> Plan:
    """The plan that `study.json` holds: the data, the settings, and notes for the reader."""
    table, first, versions = labeller.table, experiments[0], _versions()
    notes = [*table.notes, *(note for inputs in sets for note in inputs.notes)]
    known = [confound.name for confound in text_confounds(table.words, first.text)]
    unknown = [name for name in CONFOUNDS.values() if name not in known]
    if first.text is not None:
        notes += frequency_notes(first.text, labeller.language)
    else:
        notes.append(
            f"The table has no column of words, so {in_words(unknown)} could not be worked out "
            "and adjusted for, and a signal that only follows them may be named. "
            "--adjust COLUMN takes your own measures of them."
        )
    content = (
        table.words.sentences()
        if table.items is None
        else table.items[table.words.sentence_of_word]
    )
    notes += [note for experiment in experiments for note in experiment.adjustment.notes]
    if not table.find("FP") and any(set(inputs.signals) <= set(EEG) for inputs in sets):
        notes.append("The table has no FP column, so EEG is not set beside fixation probability.")
    return Plan(
        data={
            "name": table.name,
            "sentences": table.words.sentence_count,
            "words": len(table.words),
            "fingerprint": fingerprint(content),
            "unknown_confounds": unknown,
        },
        settings={
            "seed": first.seed,
            "seeds": first.seeds,
            "folds": FOLDS,
            **asdict(trainer.settings),
            "device": trainer.device.type,
            "cogsig": versions["cogsig"],
        },
        runs=list(map(_run_of, experiments)),
        left_out=left_out,
        notes=list(dict.fromkeys(notes)),
        sources=_sources(labeller) if table.has_words else {},
        versions=versions,
    )


def _label(
    labeller: Labeller, tasks: Sequence[str], labels: Mapping[str, str], seed: int
) -> tuple[list[Examples], dict[str, str]]:
    """The tasks that can run, and the reason for each that cannot."""
    chosen = {task_named(name).name for name in tasks} if tasks or labels else TASKS
    labelled, left_out = [], {}
    for name in filter(chosen.__contains__, TASKS):
        try:
            labelled.append(labeller.task(TASKS[name], seed))
        except UnavailableTaskError as error:
            left_out[name] = str(error)
    for column, confound in labels.items():
        if column in chosen:
            raise CogsigError(f"{column} is both a task and a column. Rename the column.")
        labelled.append(replace(labeller.column(column), defined_by=confound))
    for examples in labelled:
        if reason := why_unlearnable(examples):
            left_out[examples.name] = f"The data are too few to tell: {reason}."
    return [examples for examples in labelled if examples.name not in left_out], left_out


def _run_of(experiment: Experiment) -> Run:
    examples, inputs = experiment.examples, experiment.inputs
    labels = (examples.rows, examples.values, list(examples.classes))
    content = fingerprint(*labels, inputs.signals, inputs.values, experiment.fixation)
    return Run(examples.name, inputs.name, content, experiment.selectors)


def _sources(labeller: Labeller) -> dict[str, str]:
    def named(files: Sequence[str | Path | None], otherwise: str) -> str:
        return ", ".join(Path(file).name for file in files if file) or otherwise

    language = labeller.language
    return {
        "Frequencies": "the table's own" if language == UNLISTED else f"wordfreq's, {language}",
        "Parses": named([labeller.parses], f"spaCy's {SPACY_MODEL}"),
        "Senses": "WordNet 3.0",
        "Common words": named(labeller.lists.common_words, f"wordfreq's top {COMMON_WORDS:,}"),
        "Connectives": named(labeller.lists.connectives, "cogsig's list"),
    }


def _versions() -> dict[str, str]:
    return {"Python": platform.python_version()} | {
        name: found.version
        for name in (*_LIBRARIES, SPACY_MODEL)
        for found in metadata.distributions(name=name)
    }
