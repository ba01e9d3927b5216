"""The `bridge` recipe: signals in, one linguistic property out."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Unpack

import numpy as np

from cogsig_infer.bridge.model import GRAPH, TRANSITIONS, Scaling
from cogsig_infer.bridge.signals import ZUCO, SignalTable
from cogsig_infer.bundle import SENTENCES, Bundle, Manifest, array_bytes, check_target, write_bundle
from cogsig_infer.corpora import CORPORA
from cogsig_infer.devices import Device
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.options import ReadOptions, RecordingOptions
from cogsig_infer.inputs.sources import Sources
from cogsig_infer.progress import Progress, silent
from cogsig_infer.text.languages import AUTO
from cogsig_train.bridging.baselines import majority_score
from cogsig_train.bridging.fitting import Settings
from cogsig_train.bridging.folds import (
    FOLDS,
    check_seed,
    class_names,
    cross_validation,
    whole,
    why_unlearnable,
)
from cogsig_train.bridging.labels.examples import Examples, Labeller
from cogsig_train.bridging.labels.tasks import TASKS, task_named
from cogsig_train.bridging.labels.word_lists import ListSources, WordLists
from cogsig_train.bridging.network import CRF
from cogsig_train.bridging.signal_sets import labels_and_signals, read_table
from cogsig_train.bridging.statistics import METRICS, mean_over_fits
from cogsig_train.bridging.to_onnx import export_graph
from cogsig_train.bridging.trainer import Trial, training


def train_bridge(
    data: Sources = ZUCO,
    *,
    output: str | Path,
    task: str | None = None,
    label: str | None = None,
    signals: str | Sequence[str] | None = None,
    encoder: bool = True,
    parses: str | Path | None = None,
    common_words: ListSources = (),
    connectives: ListSources = (),
    language: str = AUTO,
    window: str | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress = silent,
    **reading: Unpack[RecordingOptions],
) -> Bundle:
    """Train a bridge for one of the twelve tasks, or for a `label` column, and write its bundle.

    The bundle's network has seen every sentence; its manifest's scores are cross-validated.

    Args:
        data: A word table, a known corpus or recordings, as files or a DataFrame.
        output: The bundle's folder.
        task: The name of one of the twelve tasks.
        label: A column to predict, in place of a task.
        signals: `eye`, `eeg`, `erp` or columns. By default, the first of those that the table has.
        encoder: Whether the network has its Bi-LSTM.
        parses: Your parses in CoNLL-U, in place of spaCy's.
        common_words: Files, or `gsl` and `awl`, that list OOV's common words.
        connectives: Files, or `dcl`, that list DCC's connectives.
        language: The text's, such as `de`; by default it is detected from the words.
        window: The fixations to take recorded EEG from: `FFD`, `GD`, `GPT` or `TRT`.
        settings: How networks are trained.
        seed: The same seed gives the same result.
        device: `auto`, `cpu` or `cuda`.
        threads: How many to use; by default one a core.
        progress: Called with the stage, the steps done and their total.
        **reading: How to read the files, such as `layout`, `columns`, `where` and `words`.
    """
    if (task is None) == (label is None):
        raise CogsigError(
            f"A bridge learns one label. Give --task (one of {', '.join(TASKS)}) or --label COLUMN."
        )
    chosen_task, settings = task and task_named(task), settings or Settings()
    check_seed(seed)
    check_target(output)
    choice = [signals if isinstance(signals, str) else ",".join(signals)] if signals else []
    labels = [label] if label else []
    table = read_table(data, ReadOptions.of(**reading), window, choice, labels)
    labeller = Labeller(table, parses, WordLists.of(common_words, connectives), language)
    columns, sets = labels_and_signals(table, labels, choice)
    examples = labeller.task(chosen_task, seed) if chosen_task else labeller.column(*columns)
    inputs = sets[0].for_task(examples)
    if reason := why_unlearnable(examples):
        raise CogsigError(f"{table.source}: cannot learn {examples.name}, since {reason}.")

    everything = whole(examples, (seed,))
    folds = cross_validation(everything)
    trials = [Trial(split, inputs.values, encoder) for split in (everything, *folds)]
    with training(settings, device, threads, progress, f"Training {examples.name}") as trainer:
        trainer.expect(trials)
        final, *tested = trainer.fit(trials)
        found = [one.score(out) for one, out in zip(tested, trainer.run(tested), strict=True)]
    majority = mean_over_fits([majority_score(split) for split in folds])
    size = len(examples.lengths) if table.has_words else examples.wordings
    scores = {
        "split": f"{FOLDS}-fold cross-validation on {size:,} {examples.noun}",
        **dict(zip(METRICS, mean_over_fits(found).tolist(), strict=True)),
        **{f"majority_{name}": float(majority[at]) for at, name in enumerate(METRICS[:2])},
    }

    shape = final.trial.shape
    seen = table.words.sentence_of_word[examples.rows]
    files = {GRAPH: export_graph(shape, final.weights)}
    if table.has_words:
        files[SENTENCES] = array_bytes(np.unique(table.words.sentence_hashes()[seen]))
    if shape.per_word:
        files[TRANSITIONS] = array_bytes(np.vstack([final.weights[name] for name in CRF]))
    manifest = Manifest(
        kind="bridge",
        recipe="bridge",
        language=labeller.language,
        measures={signal: table.unit(signal) for signal in inputs.signals},
        features=[inputs.name],
        corpora=[_credit(table, examples)],
        seed=seed,
        scores=scores,
        settings={
            "task": examples.name,
            "classes": list(class_names(examples)),
            "cuts": None if examples.classes else everything.cuts.tolist(),
            "per_word": shape.per_word,
            "encoder": encoder,
            "attention_window": shape.window,
            "eeg_window": table.window,
            "scaling": final.trial.scaling.as_json(),
            "magnitudes": Scaling.of(inputs.values[examples.rows], magnitudes=True).as_json(),
            "training": asdict(settings),
            "notes": [*table.notes, *inputs.notes, *filter(None, [examples.caveat])],
        },
    )
    return write_bundle(output, manifest, files)


def _credit(table: SignalTable, examples: Examples) -> dict[str, str | int]:
    size = {"sentences": examples.wordings, "words": len(np.unique(examples.rows))}
    if corpus := CORPORA.get(table.name):
        return {"name": table.name, **size, "licence": corpus.licence, "citation": corpus.citation}
    return {"name": table.name, **size}
