"""`show` and `show_file`: read what is to be painted, predict it, and set recordings beside it."""

import html
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np

from cogsig_infer.atomic import new_file, refuse_overwriting
from cogsig_infer.errors import CogsigError
from cogsig_infer.evaluation.systems import (
    System,
    Wordings,
    from_model,
    in_recorded_units,
    is_own_output,
    model_values,
    reading_beside,
    recorded_values,
)
from cogsig_infer.inputs.options import RecordingOptions
from cogsig_infer.inputs.roles import Roles, find_measure
from cogsig_infer.inputs.sources import Input, open_source, open_texts
from cogsig_infer.measures import UNKNOWN
from cogsig_infer.notes import Notes
from cogsig_infer.prediction.predictor import Predictor, as_predictor
from cogsig_infer.prediction.summaries import READING_TIME
from cogsig_infer.progress import Progress, silent
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.showing.content import read_content
from cogsig_infer.showing.layers import Layer, on_one_scale, side
from cogsig_infer.showing.page import page
from cogsig_infer.showing.terminal import terminal_text
from cogsig_infer.showing.view import View
from cogsig_infer.tables import PlainText, find_column
from cogsig_infer.tables.columnar import ArrowFrame, from_arrow, is_frame
from cogsig_infer.tables.columns import listed
from cogsig_infer.tables.decoding import BLOCK_BYTES
from cogsig_infer.text.languages import AUTO
from cogsig_models import DEFAULT

_FRAME_PIXELS = 600

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Painting:
    """As the last value of a notebook's cell, it displays as the page."""

    view: View
    _notes: Notes
    source: Path | None = None
    """The file that it was read from, which `save` will not replace."""

    @property
    def notes(self) -> list[str]:
        """How the input was read, and what the viewer should know, which the page shows too."""
        return self._notes.lines

    def html(self) -> str:
        """One page that needs no other file and no network."""
        return page(self.view)

    def text(self, width: int = 80, colour: bool = False) -> str:
        """For a terminal: in colour, or else with a bar under each word.

        Args:
            width: Of a line, in columns.
            colour: Whether to use the terminal's 256 colours.
        """
        return terminal_text(self.view, width, colour)

    def save(self, target: str | Path) -> None:
        """Write the page.

        Args:
            target: An `.html` file.
        """
        check_page_name(target)
        refuse_overwriting(target, [self.source])
        with new_file(target) as draft:
            draft.write_bytes(self.html().encode(errors="replace"))

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Painting of {len(self.view.words):,} words by {self.view.measure}>"

    def _repr_html_(self) -> str:
        # In a frame of its own, neither the notebook's styles nor another painting's reach it.
        return (
            f'<iframe title="Predicted gaze" sandbox="allow-scripts" width="100%" '
            f'height="{_FRAME_PIXELS}" style="border:0" srcdoc="{html.escape(self.html())}">'
            "</iframe>"
        )


def check_page_name(target: str | Path) -> None:
    if Path(target).suffix.lower() not in (".html", ".htm"):
        raise CogsigError(f"{target} is to be a page, so end its name in .html.")


def show(
    data: "str | Iterable[str] | pd.DataFrame | ArrowFrame",
    model: str | Path | Predictor = DEFAULT,
    *,
    language: str = AUTO,
    measure: str | None = None,
    difference: bool = False,
    title: str = "Text",
    **reading: Unpack[RecordingOptions],
) -> Painting:
    """Paint a text, several texts, a text table or a word table by predicted gaze.

    A word table's own columns for the model's measures are shown beside, as recordings.

    Args:
        data: A text, several texts, or a DataFrame.
        model: A bundled model's name, a bundle's folder, or a `Predictor`.
        language: The text's, such as `de`; by default it is detected from the words.
        measure: What to paint by first. By default `TRT`, or else a measure that has recordings.
        difference: Paint predicted minus recorded first, and not the two side by side.
        title: The heading.
        **reading: How to read the files, such as `layout`, `columns`, `where` and `words`.
            `units` may also be `same`, if predictions and recordings share one.
    """
    predictor = as_predictor(model, language)
    chosen = _chosen(predictor, measure)
    options, units = reading_beside([predictor], reading)
    if isinstance(data, Path):
        raise CogsigError("show takes the text itself. For a file, use show_file.")
    if isinstance(data, str):
        blocks = (data[at : at + BLOCK_BYTES] for at in range(0, len(data), BLOCK_BYTES))
        opened = replace(open_texts(data, options), content=PlainText("The text", blocks))
    elif is_frame(given := from_arrow(data)):
        opened = open_source(given, options)
    else:
        opened = open_texts(given, options)
    view = _view(opened, predictor, chosen, difference, title, units, silent)
    return Painting(view, options.notes)


def show_file(
    source: str | Path,
    model: str | Path | Predictor = DEFAULT,
    *,
    language: str = AUTO,
    measure: str | None = None,
    difference: bool = False,
    title: str | None = None,
    progress: Progress = silent,
    **reading: Unpack[RecordingOptions],
) -> Painting:
    """As `show`, for a file, `-` for standard input, or the name of a known corpus of gaze.

    Args:
        source: The file, `-`, or the name.
        model: A bundled model's name, a bundle's folder, or a `Predictor`.
        language: The text's, such as `de`; by default it is detected from the words.
        measure: What to paint by first. By default `TRT`, or else a measure that has recordings.
        difference: Paint predicted minus recorded first, and not the two side by side.
        title: The heading; by default the file's name, without its folder.
        progress: Called with the stage, the steps done and their total.
        **reading: How to read the files, such as `layout`, `columns`, `where` and `words`.
            `units` may also be `same`, if predictions and recordings share one.
    """
    predictor = as_predictor(model, language)
    chosen = _chosen(predictor, measure)
    options, units = reading_beside([predictor], reading)
    title = title or ("Standard input" if source == "-" else Path(source).name)
    opened = open_source(source, options)
    view = _view(opened, predictor, chosen, difference, title, units, progress)
    return Painting(view, options.notes, Path(source))


def _chosen(predictor: Predictor, measure: str | None) -> str | None:
    """The model's own name for the measure that was asked for, if any."""
    found = find_measure(predictor.measures, measure) if measure else None
    if measure and not found:
        choices = listed(predictor.measures, 30)
        raise CogsigError(f"{predictor.name} does not predict {measure}. Choose: {choices}.")
    return found


def _view(
    opened: Input,
    predictor: Predictor,
    measure: str | None,
    difference: bool,
    title: str,
    units: str | None,
    progress: Progress,
) -> View:
    watch, notes = predictor.pipeline.watch(), opened.options.notes
    document, gold, printed = read_content(opened, predictor, watch)
    watch.report(opened.source, notes)
    words, shares = (printed.words, printed.shares) if printed else (document.words, None)
    predicted = model_values(predictor, words, shares, progress)
    layers = {m: Layer(m, side(m, predicted[m], unit)) for m, unit in predictor.units.items()}
    notes.add(*predictor.pipeline.outputs.time_notes)
    if gold:
        system = from_model(predictor, predicted, gold, Wordings.of(gold))
        notes.add(*_add_recordings(layers, system, gold, units))
    first = layers[measure or _default_measure(layers)]
    if difference and not first.difference:
        raise CogsigError(f"There is no difference to show. {first.why_no_difference}")
    [(language, _)] = watch.sentences.most_common(1)
    return View(
        title,
        predictor.name,
        language,
        document,
        predictor.prose.flags(document.words),
        layers,
        first.measure,
        [_without_folders(note, opened) for note in notes.warnings],
        predictor.pipeline.outputs.medians,
        difference,
    )


def _default_measure(layers: dict[str, Layer]) -> str:
    measures = [name for name, layer in layers.items() if layer.recorded] or list(layers)
    return find_column(measures, READING_TIME) or measures[0]


def _without_folders(note: str, opened: Input) -> str:
    """`note`, with each input's path cut down to its file name.

    A page gets passed on, and a path can give away its maker's name. A known corpus has two paths:
    its name, and the file in the cache.
    """
    table = [opened.table.source] if isinstance(opened.content, Roles) else []
    for source in [*table, opened.source]:
        note = note.replace(source, Path(source).name)
    return note


def _add_recordings(
    layers: dict[str, Layer], predicted: System, gold: GazeTable, units: str | None
) -> list[str]:
    """Set recordings beside the predictions in `layers`. Returns the notes that go with them."""
    if is_own_output(predicted, gold) or not np.nan_to_num(gold.values).any():
        return []
    system, notes = in_recorded_units(predicted, gold, units)
    for measure, values in system.values.items():
        own, unit = str(find_measure(list(layers), measure)), gold.units[measure]
        recorded = recorded_values(gold, measure)
        if np.isnan(recorded).all():
            continue
        if measure in system.comparable:
            unit = system.units[measure] if unit == UNKNOWN else unit
            layers[own] = on_one_scale(own, values, recorded, unit)
        else:
            layers[own] = replace(layers[own], recorded=side(own, recorded, unit))
    if system.seen is not None and (seen := int(system.seen.sum())):
        notes.append(
            f"{system.name} trained on {seen:,} of these {len(system.seen):,} sentences, so it "
            "agrees with them better than it would with new text."
        )
    return notes
