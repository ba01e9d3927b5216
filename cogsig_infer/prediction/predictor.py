"""`Predictor`: gaze for text, from Python."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pyarrow as pa

from cogsig_infer.arrays import from_list
from cogsig_infer.bundle import open_bundle
from cogsig_infer.devices import Device, check_device
from cogsig_infer.features.exports import DEFAULT_LANGUAGE_MODEL
from cogsig_infer.features.prose import ProseRule
from cogsig_infer.inputs.batches import ROW
from cogsig_infer.inputs.options import (
    Context,
    ReadOptions,
    TableOptions,
)
from cogsig_infer.inputs.sources import Input, open_source, open_texts
from cogsig_infer.inputs.texts import TEXT_KINDS
from cogsig_infer.inputs.word_tables import OutOfOrder
from cogsig_infer.notes import Notes
from cogsig_infer.prediction.extras import Extras, chosen_extras, context_for
from cogsig_infer.prediction.gaze import Gaze
from cogsig_infer.prediction.graphs import GRAPH
from cogsig_infer.prediction.pipeline import Pipeline, PredictorSettings
from cogsig_infer.prediction.scorers import ALL, chosen_measures
from cogsig_infer.prediction.summaries import Level, check_level
from cogsig_infer.prediction.tokens import TokenGaze, TokenJob, token_gaze
from cogsig_infer.tables.columns import rename_collisions
from cogsig_infer.tables.table import CHUNK_ROWS
from cogsig_infer.text.languages import AUTO, language_code
from cogsig_infer.text.markup.choosing import Markup, checked_markup
from cogsig_infer.text.markup.reading import split_visible, visible_cells
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats, always_compile
from cogsig_models import DEFAULT

if TYPE_CHECKING:
    import pandas as pd


class Predictor:
    """Predicts gaze with a bundled model, by name, or with the bundle in a folder.

    One predictor may be shared by threads, inherited through `fork`, and pickled.

    Args:
        model: A bundled model's name, or a bundle's folder.
        language: The text's, such as `de`; by default it is detected from the words.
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
        given = None if language == AUTO else language_code(language)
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
        visible = visible_cells(texts, checked_markup(markup), Notes(), "The text")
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
        **options: Any,
    ) -> TokenGaze:
        """Tokenize a batch, and give each token the values of its word, in padded arrays.

        Args:
            inputs: Texts, pairs of texts, lists of words, or conversations: lists of messages.
            tokenizer: A fast tokenizer from `transformers`, or a `tokenizers.Tokenizer`.
            fill: For a token that is part of no word, such as padding or a marker.
            divide: Share a word's values equally among its tokens, so that sums hold.
            **options: For the tokenizer or its chat template, such as `truncation=True`.
        """
        job = TokenJob(self.score, self.measures, self.pipeline.detector(), tokenizer, options)
        return token_gaze(inputs, job, fill, divide)

    def predict(
        self,
        data: "str | Iterable[str] | pd.DataFrame",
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
            data: A text, several texts, a text table or a word table.
            level: What gets a row: `word`, `region`, `sentence` or `text`.
            keep: Columns of a table to carry into the output.
            add: More columns, after the measures: `length`, `zipf`, `surprisal` or `language`.
            regions: The separator that marks regions in the texts, such as `/`.
            context: Surprisal is given the earlier words of the `sentence`, or of the `text`.
            **reading: How to read the tables, such as `layout`, `columns`, `where` and `markup`.
        """
        import pandas as pd

        check_level(level, regions)
        extras = chosen_extras(add, level)
        options = replace(
            ReadOptions.of(**reading),
            keep=keep,
            separator=regions,
            context=context_for(extras, context),
            language=self.pipeline.settings.language,
        )
        opened = (
            open_source(data, options)
            if isinstance(data, pd.DataFrame)
            else open_texts(data, options)
        )
        try:
            frame = self._predicted(opened, data, level, extras)
        except OutOfOrder:  # Unlike a file's rows, a frame's can be gone through again.
            options = replace(options, notes=Notes())
            opened = replace(open_source(data, options), in_memory=True)  # type: ignore[arg-type]
            frame = self._predicted(opened, data, level, extras)
        frame.attrs["notes"] = options.notes.lines
        return frame

    def _predicted(self, opened: Input, data: Any, level: Level, extras: Extras) -> "pd.DataFrame":
        if level != "word":
            return _frame(part.batch for part in self.pipeline.summaries(opened, level, extras))
        if opened.kind in TEXT_KINDS or opened.from_lists:
            return _frame(self.pipeline.word_rows(opened, extras))
        return _beside(data, _frame(self.pipeline.word_rows(opened, extras, bare=True)))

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
        check_level(level, regions)
        extras = chosen_extras(add, level)
        options = replace(
            ReadOptions.of(markup=markup), separator=regions, context=context_for(extras, context)
        )
        opened = open_texts(texts, options)
        if level == "word":
            scored = self.pipeline.whole_texts(opened, extras)
        else:
            parts = self.pipeline.summaries(opened, level, extras, whole=True)
            scored = (part.batch for part in parts)
        return (_frame([batch]) for batch in scored if batch.num_rows)


def _frame(batches: Iterable[Any]) -> "pd.DataFrame":
    table = pa.Table.from_batches(batches)
    # For a few rows, waking Arrow's threads takes longer than the work.
    frame: pd.DataFrame = table.to_pandas(use_threads=table.num_rows > CHUNK_ROWS)
    return frame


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
    own = model.pipeline.settings
    return Predictor(
        own.model,
        language,
        own.measures,
        language_model=own.language_model,
        device=own.device,
        threads=own.threads,
    )
