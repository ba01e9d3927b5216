"""Predict from files to a file or a folder: what `cogsig predict` does."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from cogsig_infer.atomic import refuse_overwriting
from cogsig_infer.errors import CogsigError, EmptyInput
from cogsig_infer.inputs.options import (
    Context,
    ReadOptions,
    TableOptions,
)
from cogsig_infer.notes import OnNote
from cogsig_infer.prediction.extras import chosen_extras, context_for
from cogsig_infer.prediction.folders import listed_files
from cogsig_infer.prediction.job import Job, Paths
from cogsig_infer.prediction.predictor import Predictor
from cogsig_infer.prediction.rejects import listing_rejects
from cogsig_infer.prediction.shards import Format, names_folder, planned_shards, write_shards
from cogsig_infer.prediction.summaries import Level, check_level
from cogsig_infer.progress import Progress, silent
from cogsig_infer.tables.writing import Writer


def predict_files(
    inputs: str | Path | Sequence[str | Path],
    output: str | Path | Writer | None = None,
    predictor: Predictor | None = None,
    *,
    level: Level = "word",
    keep: Sequence[str] = (),
    add: Sequence[str] = (),
    regions: str | None = None,
    context: Context = "sentence",
    rejects: str | Path | None = None,
    format: Format | None = None,
    progress: Progress = silent,
    on_note: OnNote | None = None,
    **reading: Unpack[TableOptions],
) -> int:
    """Write predictions to `output`, or as CSV to standard output. Returns the words scored.

    Args:
        inputs: Files, folders, `-` for standard input, or known corpora.
        output: A file, whose name tells the format. A folder that exists, or a `str` that ends in
            `/`, gets an output for each input; those that are finished are skipped.
        predictor: By default, one with the default model.
        level: What gets a row: `word`, `region`, `sentence` or `text`.
        keep: Columns of a table to carry into the output.
        add: More columns, after the measures: `length`, `zipf`, `surprisal` or `language`.
        regions: The separator that marks regions in the texts, such as `/`.
        context: Surprisal is given the earlier words of the `sentence`, or of the `text`.
        rejects: A file in which to list bad rows. Without it, the first is an error.
        format: Of the outputs in a folder. By default each input's own, or else the nearest.
        progress: Called with the stage, the steps done and their total.
        on_note: Called with each line that you should know of, such as rows left out.
        **reading: How to read the tables, such as `layout`, `columns`, `where` and `markup`.
    """
    check_level(level, regions)
    extras = chosen_extras(add, level)
    predictor = predictor or Predictor()
    options = replace(
        ReadOptions.of(**reading),
        keep=keep,
        separator=regions,
        context=context_for(extras, context),
        language=predictor.pipeline.settings.language,
    )
    job = Job(predictor, level, extras, options)
    given = [inputs] if isinstance(inputs, str | Path) else list(inputs)
    files, notes = listed_files(given, options.notes, rejects), options.notes
    if names_folder(output):
        folder = Path(str(output))
        shards = planned_shards(given, files, folder, format, notes)
        _check_rejects([shard.source for shard in shards], [s.output for s in shards], rejects)
        folder.mkdir(parents=True, exist_ok=True)
        with listing_rejects(rejects, notes) as on_reject:
            words = write_shards(job.rejecting(on_reject), shards, folder, progress)
    else:
        if format:
            raise CogsigError("--format is for a folder of outputs. A file's name tells its own.")
        outputs = [Path(output)] if isinstance(output, str | Path) else []
        for path in outputs:
            refuse_overwriting(path, files)
        _check_rejects(files, outputs, rejects)
        with listing_rejects(rejects, notes) as on_reject:
            try:
                words = job.rejecting(on_reject).write(files, output, progress)
            except EmptyInput:
                if on_reject is None:
                    raise
                words = job.write([], output)  # All of its rows may have been bad.
    notes.deliver(on_note)
    return words


def _check_rejects(files: Paths, outputs: list[Path], rejects: str | Path | None) -> None:
    if rejects is not None:
        refuse_overwriting(rejects, files)
        if Path(rejects).resolve() in map(Path.resolve, outputs or [Path("-")]):
            raise CogsigError(f"{rejects} is also an output. Choose another name for --rejects.")
