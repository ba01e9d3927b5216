"""Predict from files to a file, in flat memory: what `cogsig predict` does."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cogsig_infer.arrays import from_list, to_arrow
from cogsig_infer.atomic import refuse_overwriting
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import Reading, Rows, input_rows, open_input, out_of_the_way
from cogsig_infer.predictor import Predictor
from cogsig_infer.progress import Progress, silent
from cogsig_infer.roles import Columns
from cogsig_infer.tables import table_writer
from cogsig_infer.tables.writing import Writer
from cogsig_kernels.jit import Floats

SOURCE = "source"


def predict_files(
    inputs: str | Path | Sequence[str | Path],
    output: str | Path | Writer | None = None,
    predictor: Predictor | None = None,
    *,
    columns: Columns | None = None,
    keep: Sequence[str] = (),
    encoding: str | None = None,
    progress: Progress = silent,
) -> int:
    """Write predictions to `output`, or as CSV to standard output. Returns the words scored."""
    paths = [inputs] if isinstance(inputs, str | Path) else list(inputs)
    predictor = predictor or Predictor()
    rows = rows_of_files(paths, Reading(columns or {}, keep, encoding))
    if isinstance(output, Writer):
        return _write(predictor, rows, output, progress)
    if output is not None:
        refuse_overwriting(output, paths)
    with table_writer(output, predicted=len(predictor.measures)) as writer:
        return _write(predictor, rows, writer, progress)


def _write(predictor: Predictor, rows: Iterator[Rows], writer: Writer, progress: Progress) -> int:
    def encode(rows: Rows, values: Floats) -> tuple[int, Any]:
        return len(values), writer.encode(rows.with_values(predictor.measures, values))

    words = 0
    for count, encoded in predictor.map_scored(encode, rows):
        writer.write(encoded)
        words += count
        progress("Scoring words", words, None)
    return words


def rows_of_files(paths: Sequence[str | Path], reading: Reading) -> Iterator[Rows]:
    """The rows of each file in turn. Several files get a first column that names them."""
    if not paths:
        raise CogsigError("There is no input. Name a file, or - for standard input.")
    for path in paths[1:]:  # Now, rather than after an hour on the files before it.
        if path != "-" and not Path(path).exists():
            raise CogsigError(f"There is no file {path}.")
    schema = None
    for path in paths:
        for rows in input_rows(open_input(path, reading), reading):
            if len(paths) == 1:
                yield rows
                continue
            batch = rows.batch.rename_columns(out_of_the_way(rows.batch.schema.names, [SOURCE]))
            source = from_list([str(path)]).take(to_arrow(np.zeros(batch.num_rows, np.int32)))
            batch = batch.add_column(0, SOURCE, source)
            schema = schema or batch.schema
            if batch.schema != schema:
                raise CogsigError(
                    f"{path} has other columns, or columns of other types, than {paths[0]}. "
                    "Predict them one at a time."
                )
            yield Rows(rows.words, batch)
