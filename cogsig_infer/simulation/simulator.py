"""`Simulator`: from texts to rows of fixations. Start at `Simulator._rows`."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import pyarrow as pa

from cogsig_infer.atomic import refuse_overwriting
from cogsig_infer.bundle import open_bundle
from cogsig_infer.errors import check_range
from cogsig_infer.inputs.batches import Request
from cogsig_infer.inputs.options import ReadOptions, TableOptions
from cogsig_infer.inputs.sources import Input, open_source, open_texts
from cogsig_infer.notes import OnNote
from cogsig_infer.parallel import LIGHT, Result
from cogsig_infer.prediction.folders import listed_files
from cogsig_infer.prediction.graphs import SCANPATH_GRAPH, open_graph, run_rows
from cogsig_infer.prediction.pipeline import Pipeline, PredictorSettings
from cogsig_infer.prediction.predictor import as_frame
from cogsig_infer.progress import Progress, silent
from cogsig_infer.simulation.model import GAZE_INPUTS, SCANPATHS, Habits, Sampler, word_features
from cogsig_infer.simulation.texts import Block, whole_texts
from cogsig_infer.tables import table_writer
from cogsig_infer.tables.columnar import ArrowFrame, from_arrow, is_frame
from cogsig_infer.text.languages import AUTO, language_choice
from cogsig_kernels.scanpaths import SCORES

if TYPE_CHECKING:
    import pandas as pd


class Simulator:
    """Draws how readers' eyes would move over text, fixation by fixation.

    Args:
        model: The bundled model's name, or the folder of one that `--recipe scanpaths` made.
        language: The text's, such as `de`, or several to choose among. By default it is detected.
        threads: How many to use; by default one a core.
    """

    def __init__(
        self, model: str | Path = SCANPATHS, language: str = AUTO, *, threads: int | None = None
    ) -> None:
        bundle, given = open_bundle(model, SCANPATHS), language_choice(language)
        settings = PredictorSettings(model, given, GAZE_INPUTS, "cpu", threads, language_model="")
        self._gaze, self._habits = Pipeline(bundle, settings), Habits.of(bundle)
        self._network = open_graph(bundle, SCANPATH_GRAPH, "cpu", 1, SCORES)

    def simulate(
        self,
        data: "str | Iterable[str] | pd.DataFrame | ArrowFrame",
        *,
        readers: int = 20,
        seed: int = 0,
        keep: Sequence[str] = (),
        **reading: Unpack[TableOptions],
    ) -> "pd.DataFrame":
        """A DataFrame with a row for each fixation. Notes are in `attrs["notes"]`.

        Args:
            data: A text, several texts, a text table or a word table.
            readers: How many readers go through each text.
            seed: The same seed gives the same readers, and the same paths.
            keep: Columns of a table to carry into the output.
            **reading: How to read the tables, such as `layout`, `columns`, `where` and `markup`.
        """
        options, given = self._gaze.options(keep, **reading), from_arrow(data)
        opened = open_source(given, options) if is_frame(given) else open_texts(given, options)
        parts = self._rows([replace(opened, in_memory=True)], options, readers, seed, pa.table)
        frame = as_frame(pa.concat_tables(rows for _, rows in parts))
        frame.attrs["notes"] = options.notes.lines
        return frame

    def write(
        self,
        inputs: str | Path | Sequence[str | Path],
        output: str | Path = "-",
        *,
        readers: int = 20,
        seed: int = 0,
        keep: Sequence[str] = (),
        progress: Progress = silent,
        on_note: OnNote | None = None,
        **reading: Unpack[TableOptions],
    ) -> int:
        """As `simulate`, but from files to a file, in flat memory. Returns the fixations written.

        Args:
            inputs: Files, folders, `-` for standard input, or known corpora.
            output: A file, whose name tells the format. By default, CSV to standard output.
            readers: As for `simulate`.
            seed: As for `simulate`.
            keep: As for `simulate`.
            progress: Called with the stage, the steps done and their total.
            on_note: Called with each line that you should know of, such as rows left out.
            **reading: As for `simulate`.
        """
        options, written = self._gaze.options(keep, **reading), 0
        given = [inputs] if isinstance(inputs, str | Path) else inputs
        files = listed_files(given, options.notes, None)
        refuse_overwriting(output, [*files, reading.get("layout")])
        job = files, options, readers, seed
        with table_writer(output) as writer, closing(self._rows(*job, writer.encode)) as parts:
            for fixations, encoded in parts:
                writer.write(encoded)
                progress("Drawing fixations", written := written + fixations, None)
        options.notes.deliver(on_note)
        return written

    def _rows(
        self,
        sources: Sequence[str | Path | Input],
        options: ReadOptions,
        readers: int,
        seed: int,
        encode: Callable[[pa.RecordBatch], Result],
    ) -> Generator[tuple[int, Result]]:
        """The output, a batch at a time. Words are scored once, however many readers there are."""
        check_range("readers", readers, 1, 1_000_000)
        check_range("seed", seed, 0, 2**31 - 1)

        def scored(block: Block) -> list[tuple[Block, Sampler, range]]:
            features = word_features(block.texts, self._gaze.score(block.words))
            scores = run_rows(self._network, "scores", {"features": features}, len(features))
            sampler = Sampler(self._habits, block.texts, scores, readers, seed)
            return [(block, sampler, trials) for trials in block.trials(readers)]

        def fixations(part: tuple[Block, Sampler, range]) -> tuple[int, Result]:
            block, sampler, trials = part
            return len(rows := block.rows(sampler.draw(trials))), encode(rows)

        with options.workers as workers:
            blocks = whole_texts(self._gaze.batches(sources, options, Request(numbered=True)))
            parts = chain.from_iterable(workers.map(scored, blocks, LIGHT))
            yield from workers.map(fixations, parts)
