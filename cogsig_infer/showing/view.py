"""What both the page and the terminal show: the words, their layers, and figures about them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsig_infer.measures import MILLISECONDS
from cogsig_infer.metrics import pearson
from cogsig_infer.prediction.summaries import READING_TIME
from cogsig_infer.showing.document import Document
from cogsig_infer.showing.layers import Layer, Side
from cogsig_infer.showing.lists import Ranking, largest_errors, slowest_sentences
from cogsig_infer.words import Words
from cogsig_kernels.jit import Flags


@dataclass(frozen=True)
class View:
    title: str
    model: str
    language: str
    document: Document
    prose: Flags
    """For each word."""
    layers: dict[str, Layer]
    measure: str
    """The layer that is shown first."""
    notes: list[str]
    medians: bool = False
    """Whether the predictions are medians, which add up to no reading time."""
    difference: bool = False
    """Whether predicted minus recorded is shown first, and not the two side by side."""

    @property
    def words(self) -> Words:
        return self.document.words

    @property
    def has_recordings(self) -> bool:
        return any(layer.recorded for layer in self.layers.values())

    @property
    def figures(self) -> list[tuple[str, str]]:
        """Each as a value and what it is."""
        figures = []
        layer = self.layers.get(READING_TIME)
        if layer and not self.medians and (seconds := _seconds(layer.predicted)):
            figures.append((_duration(seconds), "predicted reading time"))
            if layer.recorded and (recorded := _seconds(layer.recorded)):
                figures.append((_duration(recorded), "recorded reading time"))
            figures.append((f"{60 * len(self.words) / seconds:,.0f}", "words per minute"))
        counts = {"word": len(self.words), "sentence": self.words.sentence_count}
        return figures + [(f"{n:,}", noun + "s" * (n != 1)) for noun, n in counts.items()]

    @cached_property
    def slowest(self) -> Ranking:
        layer = self.layers.get(READING_TIME, self.layers[self.measure])
        return slowest_sentences(self.document, self.prose, layer)

    def errors(self, layer: Layer) -> Ranking:
        return largest_errors(self.document, layer)


def agreement(layer: Layer) -> str:
    """How the two sides correlate, or nothing where that is undefined."""
    if layer.recorded is None:
        return ""
    known = ~np.isnan(layer.recorded.values)
    r = pearson(layer.recorded.values[known], layer.predicted.values[known])
    return "" if np.isnan(r) else f"r = {r:.2f}"


def _seconds(side: Side) -> float | None:
    """The total reading time; None if any word lacks one, as a part would pass for the whole."""
    total = float(side.values.sum()) / 1000
    return total if side.scale.unit == MILLISECONDS and total > 0 else None


def _duration(seconds: float) -> str:
    if seconds < 59.95:  # Any more would be rounded to 60.0 s.
        return f"{seconds:.1f} s"
    if round(seconds) < 3600:
        return "{} min {} s".format(*divmod(round(seconds), 60))
    return "{} h {} min".format(*divmod(round(seconds / 60), 60))
