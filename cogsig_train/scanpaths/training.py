"""Train a model of scanpaths: fit, score on held-out texts, fit on everything, write the bundle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from cogsig_infer.bundle import Bundle, check_target, write_bundle
from cogsig_infer.devices import Device
from cogsig_infer.inputs.options import ReadOptions, RecordingOptions
from cogsig_infer.inputs.sources import Sources, listed_sources
from cogsig_infer.notes import OnNote
from cogsig_infer.prediction.predictor import Predictor
from cogsig_infer.progress import Progress, silent
from cogsig_infer.recordings.preparing import open_report
from cogsig_infer.simulation.model import GAZE_INPUTS, SCANPATHS
from cogsig_infer.text.languages import AUTO
from cogsig_train.data.official_tests import refuse_test_sets
from cogsig_train.data.unlabelled import read_text, text_credits
from cogsig_train.scanpaths.fitting import fit
from cogsig_train.scanpaths.recorded import Texts, read_scanpaths
from cogsig_train.scanpaths.scores import compare, offsets_alone
from cogsig_train.settings import RecipeSettings

MOST_TEXT = 1_000_000
"""So many words of `text` are used, at most."""


def train_scanpaths(
    data: Sources,
    *,
    output: str | Path,
    text: Sequence[str | Path] = (),
    language: str = AUTO,
    refit: bool = True,
    seed: int = 0,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress = silent,
    on_note: OnNote = lambda note: None,
    **reading: Unpack[RecordingOptions],
) -> Bundle:
    """Fit a model of scanpaths to fixations, score it on held-out texts, and write its bundle.

    Args:
        data: Reports with a row for each fixation, or known corpora. All files are one experiment.
        output: The bundle's folder. A bundle that is already there is replaced.
        text: Text without recordings. With it, the mean of the simulated readers is brought to
            `general`'s predictions. Without it, they keep the recorded readers' pace.
        language: That of your texts, if it is not to be detected.
        refit: Whether to train again on every text.
        seed: The same seed gives the same model.
        device: `auto`, `cpu` or `cuda`.
        threads: For reading the texts. The network trains on one.
        progress: Called with the stage, the steps done and their total.
        on_note: Called with each line that you should know of, such as trials left out.
        **reading: How to read the files. `words` gives every word of their texts.
    """
    check_target(output)
    settings = RecipeSettings(seed=seed, device=device, progress=progress)
    gaze = Predictor(language=language, measures=GAZE_INPUTS, threads=threads).pipeline
    options, text = ReadOptions.of(**reading), [text] if isinstance(text, str | Path) else text
    refuse_test_sets([*listed_sources(data), *text])
    opened = [open_report(source, options) for source in listed_sources(data)]
    groups = [[one for one in opened if not one.corpus], *([one] for one in opened if one.corpus)]
    corpora = [read_scanpaths(files, options, gaze) for files in groups if files]
    parts = read_text(text, MOST_TEXT, replace(options, words=None))
    more = Texts.cut_from(parts, gaze, seed) if parts else None
    splits = [corpus.split(seed) for corpus in corpora]
    options.notes.deliver(on_note)

    network = fit([seen for seen, _ in splits], more, settings)
    scores = {seen.name: compare(unseen, network, offsets_alone(seen)) for seen, unseen in splits}
    if refit:
        network = fit(corpora, more, settings)
    base = gaze.bundle.manifest
    credits = [*(corpus.credit for corpus in corpora), *text_credits(text), *base.corpora]
    each_once = list({one["name"]: dict(one) for one in credits}.values())
    manifest = replace(base, kind=SCANPATHS, recipe=SCANPATHS, corpora=each_once, seed=seed)
    files = {name: gaze.bundle.read(name) for name in base.files}
    files |= network.files(corpora[0].texts.features[:1000])
    return write_bundle(output, replace(manifest, scores={SCANPATHS: scores}), files, on_note)
