"""`Predictor`: gaze for text, from Python."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import from_list
from cogsig_infer.bundle import open_bundle
from cogsig_infer.devices import Device, check_device
from cogsig_infer.features.exports import DEFAULT_LANGUAGE_MODEL
from cogsig_infer.features.prose import ProseRule
from cogsig_infer.inputs.batches import ROW, Context, Level, Request
from cogsig_infer.inputs.kinds import Kind
from cogsig_infer.inputs.options import (
    TableOptions,
)
from cogsig_infer.inputs.sources import GIVEN_TEXT, Input, open_source, open_texts
from cogsig_infer.inputs.word_tables import OutOfOrder
from cogsig_infer.notes import Notes
from cogsig_infer.prediction.extras import checked_request
from cogsig_infer.prediction.gaze import Gaze
from cogsig_infer.prediction.graphs import GRAPH
from cogsig_infer.prediction.pipeline import Pipeline, PredictorSettings
from cogsig_infer.prediction.scorers import ALL, chosen_measures
from cogsig_infer.prediction.tokens import TokenGaze, TokenJob, token_gaze
from cogsig_infer.tables.columnar import ArrowFrame, from_arrow, is_frame
from cogsig_infer.tables.columns import rename_collisions
from cogsig_infer.tables.table import CHUNK_ROWS
from cogsig_infer.text.languages import AUTO, language_choice
from cogsig_infer.text.markup.choosing import Markup, checked_markup
from cogsig_infer.text.markup.reading import split_cells, split_visible, visible_cells
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats, always_compile
from cogsig_models import DEFAULT

if TYPE_CHECKING:
    import pandas as pd

_SHORT_TEXT = 10_000
"""In characters. A longer text gains nothing by going round the pipeline."""


class Predictor:
    """Predicts gaze with a bundled model, by name, or with the bundle in a folder.

    One predictor may be shared by threads, inherited through `fork`, and pickled.

    Args:
        model: A bundled model's name, or a bundle's folder.
        language: The text's, such as `de`, or several to choose among, such as `de,fr`. By
            default, each sentence's is detected from the words.
        measures: The measures to give, in this order, or `all`. By default the model's usual ones.
        language_model: For surprisal: a causal model's name on the Hugging Face hub, its folder,
            or its export. The first use of any but the last needs the `train` extra.
        device: `auto`, `cpu` or `cuda`.
        threads: How many to use; by default one a core.
    """

    def __init__(
        self,
        model: str | Path = DEFAULT,
        language: str = AUTO,
        measures: str | Sequence[str] | None = None,
        *,
        language_model: str | Path = DEFAULT_LANGUAGE_MODEL,
        device: Device = "auto",
        threads: int | None = None,
    ) -> None:
        check_device(device)
        self.bundle = open_bundle(model, "gaze")
        bundled = isinstance(model, str) and self.bundle.folder != Path(model).resolve()
        given = language_choice(language)
        place = model if bundled else self.bundle.folder
        chosen = chosen_measures(self.bundle.manifest, measures)
        if Path(language_model).is_dir():
            language_model = Path(language_model).resolve()
        settings = PredictorSettings(place, given, chosen, device, threads, str(language_model))
        self.pipeline = Pipeline(self.bundle, settings)
        self.pipeline.scorer()  # A damaged bundle fails now.

    def __getstate__(self) -> tuple[PredictorSettings, str | None]:
        # With the checksum, a cache that is keyed by this pickle notices a retrained model.
        return self.pipeline.settings, self.bundle.manifest.files.get(GRAPH)

    def __setstate__(self, state: tuple[PredictorSettings, str | None]) -> None:
        self.bundle = open_bundle(state[0].model, "gaze")
        self.pipeline = Pipeline(self.bundle, state[0])

    def __repr__(self) -> str:
        return f"Predictor({str(self.pipeline.settings.model)!r})"

    @property
    def name(self) -> str:
        """A bundled model's name, or else its folder's."""
        return Path(self.pipeline.settings.model).name

    @property
    def language_model(self) -> str:
        """The model that surprisal comes from."""
        return self.pipeline.settings.language_model

    @property
    def prose(self) -> ProseRule:
        """Tells which words are prose in the model's language."""
        return self.pipeline.prose

    @property
    def languages(self) -> list[str]:
        """The codes of the languages that the model knows."""
        return list(self.prose.languages)

    @property
    def measures(self) -> list[str]:
        """The names of the measures, in column order."""
        return list(self.pipeline.settings.measures)

    @property
    def units(self) -> dict[str, str]:
        """Each measure's unit."""
        return dict(self.pipeline.outputs.units)

    def warm_up(self) -> "Predictor":
        """Load or compile the kernels now, so that the first real call is as fast as the rest."""
        always_compile()
        self.score_text("Ready—set. 准备好了。")
        self.predict("Ready when you are.")
        return self

    def score(self, sentences: Iterable[Sequence[str]] | Words) -> Floats:
        """A float32 array of words × measures. The words are taken as given.

        Args:
            sentences: Those of one document, each a list of words.
        """
        words = sentences if isinstance(sentences, Words) else Words.from_sentences(sentences)
        return self.pipeline.score(words)

    def score_text(self, text: str, *, markup: Markup = "auto") -> Gaze:
        """Raw text to arrays with character offsets, without a DataFrame.

        Args:
            text: One document.
            markup: `markdown`, `html` or `none`. By default, the first line tells.
        """
        texts = from_list([text])
        visible = visible_cells(texts, checked_markup(markup), Notes(), GIVEN_TEXT)
        split = split_visible(texts, visible, self.pipeline.detector())
        spans = split.starts, split.ends, split.sentence_ids
        return Gaze(self.score(split.words), *spans, len(text), visible.shown if visible else None)

    def for_tokens(
        self,
        inputs: Iterable[Any],
        tokenizer: Any,
        *,
        fill: float = 0.0,
        divide: bool = False,
        markup: Markup = "auto",
        **options: Any,
    ) -> TokenGaze:
        """Give each token of a batch the values of its word, in padded arrays.

        Args:
            inputs: Texts, pairs of texts, lists of words, or conversations: lists of messages. Or
                rows of token ids, as lists, an array, a tensor or the tokenizer's own output.
            tokenizer: A fast tokenizer from `transformers`, or a `tokenizers.Tokenizer`.
            fill: For a token that is part of no word, such as padding or a marker.
            divide: Share each word's values equally among its tokens, so that sums hold. A token
                that covers several words adds up its shares of them.
            markup: `markdown`, `html` or `none`. By default, each text's first line tells.
            **options: For the tokenizer or its chat template, such as `truncation=True`. One that
                would have no effect is refused.
        """
        detector, markup = self.pipeline.detector(), checked_markup(markup)
        job = TokenJob(self.score, self.measures, detector, markup, tokenizer, options)
        return token_gaze(inputs, job, fill, divide)

    def predict(
        self,
        data: "str | Iterable[str] | pd.DataFrame | ArrowFrame",
        *,
        level: Level = "word",
        keep: Sequence[str] = (),
        add: Sequence[str] = (),
        regions: str | None = None,
        context: Context = "sentence",
        **reading: Unpack[TableOptions],
    ) -> "pd.DataFrame":
        """A DataFrame with a row for each word, or as `level` says. Notes are in `attrs["notes"]`.

        Args:
            data: A text, several texts, a text table or a word table. A table may be a
                frame of pandas or Polars, or any other with Arrow's stream protocol.
            level: What gets a row: `word`, `region`, `sentence` or `text`.
            keep: Columns of a table to carry into the output.
            add: More columns, after the measures: `length`, `zipf`, `surprisal` or `language`.
            regions: The separator that marks regions in the texts, such as `/`.
            context: Surprisal is given the earlier words of the `sentence`, or of the `text`.
            **reading: How to read the tables, such as `layout`, `columns`, `where` and `markup`.
        """
        request = checked_request(level, add, regions, context)
        is_plain = level == "word" and not (keep or add or reading)
        if (
            is_plain
            and isinstance(data, str)
            and len(data) < _SHORT_TEXT
            and (names := _word_columns(self.pipeline.settings.measures)) is not None
        ):
            return self._predicted_at_once(data, names)
        options = self.pipeline.options(keep, **reading)
        if not is_frame(given := from_arrow(data)):
            return self._predicted(open_texts(given, options), request)
        try:
            return self._predicted(open_source(given, options), request, given)
        except OutOfOrder:  # Unlike a file's rows, a frame's can be gone through again.
            opened = open_source(given, replace(options, notes=Notes()))
            return self._predicted(replace(opened, in_memory=True), request, given)

    def _predicted_at_once(self, text: str, names: "pd.Index[str]") -> "pd.DataFrame":
        """What `_predicted` would give for one short text, in half of the time.

        For a sentence, setting up streams and converting Arrow's columns takes as long as the work.
        """
        import pandas as pd
        from pandas.api.internals import create_dataframe_from_blocks

        notes, watch = Notes(), self.pipeline.watch()
        split = split_cells(from_list([text]), "auto", watch.detector, notes, GIVEN_TEXT)
        words = split.words
        watch.add(words)
        watch.report(GIVEN_TEXT, notes)
        ids = [split.text_of_word, split.sentence_ids, words.positions, split.starts, split.ends]
        blocks = [
            (np.array(ids), np.array([0, 1, 2, 4, 5])),
            (cast(Any, pd.arrays.ArrowStringArray)(words.text, dtype=names.dtype), np.array([3])),
            (self.pipeline.score(words).T, np.arange(6, len(names))),
        ]
        frame: pd.DataFrame = create_dataframe_from_blocks(
            blocks, pd.RangeIndex(len(words)), names.view()
        )
        frame.attrs["notes"] = notes.lines
        return frame

    def _predicted(
        self, opened: Input, request: Request, given: "pd.DataFrame | pa.Table | None" = None
    ) -> "pd.DataFrame":
        """A word table that was `given` comes back itself, with columns added."""
        if request.level == "word" and opened.kind == Kind.WORD_TABLE and not opened.from_lists:
            request = replace(request, bare=True)
        parts = self.pipeline.run([opened], opened.options, request, lambda rows: rows)
        frame = as_frame(pa.Table.from_batches([rows for _, rows in parts]))
        if given is not None and request.bare:
            frame = _beside(as_frame(given) if isinstance(given, pa.Table) else given, frame)
        frame.attrs["notes"] = opened.options.notes.lines
        return frame

    def stream(
        self,
        texts: Iterable[str],
        *,
        level: Level = "word",
        add: Sequence[str] = (),
        regions: str | None = None,
        context: Context = "sentence",
        markup: Markup = "auto",
    ) -> "Iterator[pd.DataFrame]":
        """Predict any number of texts lazily. Each frame holds whole texts, numbered in order.

        Args:
            texts: Any iterable of texts.
            level: What gets a row: `word`, `region`, `sentence` or `text`.
            add: As for `predict`.
            regions: As for `predict`.
            context: As for `predict`.
            markup: `markdown`, `html` or `none`. By default, the first line tells.
        """
        request = replace(checked_request(level, add, regions, context), whole_texts=True)
        opened = open_texts(texts, self.pipeline.options(markup=markup))
        parts = self.pipeline.run([opened], opened.options, request, lambda rows: rows)
        return (as_frame(pa.table(rows)) for _, rows in parts if len(rows))


def as_frame(table: pa.Table) -> "pd.DataFrame":
    # pandas makes floats of whole numbers that have gaps, which would round long ids.
    with_gaps = (one for one in table.columns if one.null_count and pa.types.is_integer(one.type))
    extremes = (end or 0 for one in with_gaps for end in pc.min_max(one).as_py().values())
    frame: pd.DataFrame = table.to_pandas(
        # For a few rows, waking Arrow's threads takes longer than the work.
        use_threads=table.num_rows > CHUNK_ROWS,
        integer_object_nulls=any(abs(number) > 2**53 for number in extremes),
    )
    return frame


@cache
def _word_columns(measures: tuple[str, ...]) -> "pd.Index[str] | None":
    """The columns for the words of a text, if pandas can take them as ready-made blocks."""
    import pandas as pd

    names = pd.Index(["text_id", "sentence_id", "word_id", "word", "start", "end", *measures])
    has_blocks = int(pd.__version__.partition(".")[0]) >= 3
    return names if has_blocks and names.is_unique and names.dtype == "str" else None


def _beside(frame: "pd.DataFrame", added: "pd.DataFrame") -> "pd.DataFrame":
    """A word table's own columns and index, untouched, with the `added` ones after them."""
    rows = added.pop(ROW)
    frame = frame if len(rows) == len(frame) else frame.iloc[rows.to_numpy()]
    renamed = frame.set_axis(rename_collisions(list(frame.columns), list(added.columns)), axis=1)
    for name, column in added.items():
        renamed[name] = column.array
    return renamed


def as_predictor(
    model: str | Path | Predictor,
    language: str = AUTO,
    device: Device = "auto",
    threads: int | None = None,
) -> Predictor:
    """For calls that take either. A predictor keeps its own settings, but for a named language.

    A model that is only named gives all of its measures.
    """
    if not isinstance(model, Predictor):
        return Predictor(model, language, ALL, device=device, threads=threads)
    if language == AUTO:
        return model
    twin = copy(model)
    twin.pipeline = Pipeline(
        twin.bundle, replace(twin.pipeline.settings, language=language_choice(language))
    )
    return twin
