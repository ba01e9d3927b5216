"""The whole bridging study in one call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Unpack

import pandas as pd

from cogsig_infer.bridge.signals import ZUCO
from cogsig_infer.devices import Device
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.options import ReadOptions, RecordingOptions
from cogsig_infer.inputs.sources import Sources
from cogsig_infer.progress import Progress, silent
from cogsig_infer.tables import write_table
from cogsig_infer.text.languages import AUTO
from cogsig_train.bridging import folder as folders
from cogsig_train.bridging.conclusions import judge
from cogsig_train.bridging.experiment import Experiment, run_experiments
from cogsig_train.bridging.findings import Finding
from cogsig_train.bridging.fitting import Settings
from cogsig_train.bridging.folder import Plan, Run
from cogsig_train.bridging.folds import check_seed
from cogsig_train.bridging.labels.examples import Labeller
from cogsig_train.bridging.labels.word_lists import ListSources, WordLists
from cogsig_train.bridging.planning import describe, plan_experiments
from cogsig_train.bridging.report.figures import write_figures
from cogsig_train.bridging.report.page import render_report
from cogsig_train.bridging.report.tables import study_tables
from cogsig_train.bridging.signal_sets import labels_and_signals, read_table
from cogsig_train.bridging.trainer import Trainer, training

SEEDS, QUICK_SEEDS, MAX_SEEDS = 3, 2, 100


@dataclass(frozen=True)
class Study:
    folder: Path
    plan: Plan
    findings: list[Finding]

    @property
    def report(self) -> Path:
        """The page's path."""
        return self.folder / "report.html"

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each CSV file of the folder, by its name without the suffix."""
        return study_tables(self.findings)

    def write_tables(self) -> None:
        for name, table in self.tables.items():
            write_table(table, self.folder / f"{name}.csv")

    def write_report(self, progress: Progress = silent) -> None:
        """Draw the figures, and write the page."""
        figures = write_figures(self.folder / "figures", self.findings, self.tables, progress)
        folders.write_text(self.report, render_report(self.plan, self.findings, figures))


def open_study(folder: str | Path) -> Study:
    """A finished study, without its data.

    Args:
        folder: Where `run_study` wrote it.
    """
    folder = Path(folder)
    plan = folders.read_plan(folder)
    results = [folders.read_result(folder, run) for run in plan.runs]
    noun = "items" if plan.data.get("unknown_confounds") else "sentences"
    return Study(folder, plan, judge(results, folders.read_effects(folder, plan), noun))


def run_study(
    data: Sources = ZUCO,
    *,
    output: str | Path,
    tasks: Sequence[str] = (),
    labels: Sequence[str] = (),
    signals: Sequence[str] = (),
    adjust: Sequence[str] = (),
    compare_selectors: bool = False,
    quick: bool = False,
    seeds: int | None = None,
    report: bool = True,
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
) -> Study:
    """Run the study in the folder `output`, or resume it there.

    Args:
        data: A word table, a known corpus or recordings, as files or a DataFrame.
        output: The study's folder.
        tasks: Which of the twelve to run. Without these or `labels`, all do.
        labels: Columns to make tasks of. `COLUMN=length`, `=frequency` or `=place` says that the
            column is itself that confound, so that it is not adjusted for it.
        signals: Each is a set: `eye`, `eeg`, `erp`, or columns between commas. By default, those
            of the three that the table has.
        adjust: Columns to adjust for, besides word length, frequency and place in the sentence.
        compare_selectors: Set attention against other selectors, on the tasks that you name, or
            else on LD, CNC and Tense.
        quick: Two seeds and half the training.
        seeds: How many times to repeat cross-validation; by default 3.
        report: Whether to draw figures and write the page, besides the tables.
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
    folder, settings = Path(output), settings or Settings()
    seeds = (QUICK_SEEDS if quick else SEEDS) if seeds is None else seeds
    if not 1 <= seeds <= MAX_SEEDS:
        raise CogsigError(f"A study takes 1 to {MAX_SEEDS} seeds, not {seeds}.")
    if quick:
        settings = replace(settings, epochs=settings.epochs // 2, min_steps=settings.min_steps // 2)
    tasks, labels, signals, adjust = (
        [names] if isinstance(names, str) else names for names in (tasks, labels, signals, adjust)
    )
    check_seed(seed)
    folders.check_folder(folder)

    progress("Labelling", 0, None)
    table = read_table(data, ReadOptions.of(**reading), window, signals, [*labels, *adjust])
    labeller = Labeller(table, parses, WordLists.of(common_words, connectives), language)
    columns, sets = labels_and_signals(table, labels, signals, adjust)
    experiments, left_out = plan_experiments(
        labeller, tasks, columns, sets, adjust, compare_selectors, seed, seeds
    )
    with training(settings, device, threads, progress, "Fitting networks") as trainer:
        plan = describe(labeller, sets, experiments, left_out, trainer)
        folders.claim(folder, plan, trainer.map(Experiment.effects, experiments))
        _run(list(zip(plan.runs, experiments, strict=True)), folder, trainer)
    study = open_study(folder)
    study.write_tables()
    if report:
        study.write_report(progress)
    return study


def _run(planned: list[tuple[Run, Experiment]], folder: Path, trainer: Trainer) -> None:
    """A CPU takes an experiment for each thread; a GPU takes a whole signal set at once."""
    rounds: dict[object, list[tuple[Run, Experiment]]] = {}
    for run, experiment in planned:
        key = run.signal_set if trainer.device.type == "cuda" else run
        rounds.setdefault(key, []).append((run, experiment))
    pending = []
    for members in rounds.values():
        workload = [trial for _, experiment in members for trial in experiment.workload]
        trainer.expect(workload)
        if all((folder / run.file).is_file() for run, _ in members):
            trainer.skip(workload)
        else:
            pending.append((sum(trial.steps(trainer.settings) for trial in workload), members))
    at_once = 1 if trainer.device.type == "cuda" else max(min(trainer.threads, len(pending)), 1)
    each = replace(trainer, threads=-(-trainer.threads // at_once))

    def finish(members: list[tuple[Run, Experiment]]) -> None:
        results = run_experiments([experiment for _, experiment in members], each)
        for (run, _), result in zip(members, results, strict=True):
            folders.write_json(folder / run.file, result)

    longest_first = [members for _, members in sorted(pending, key=lambda item: -item[0])]
    replace(trainer, threads=at_once).map(finish, longest_first)
