"""The paper's design matrix: the features that `--features` picks, side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from cogsig_infer.devices import open_session
from cogsig_infer.errors import CogsigError, check_range
from cogsig_infer.features import surface, syntax
from cogsig_infer.features.groups import PARSER, WORD, Inputs
from cogsig_infer.features.transformer import ENCODER
from cogsig_infer.prediction.graphs import GRAPH
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_infer.text.languages import UNLISTED
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats
from cogsig_train.export.graph import Graph, bounded
from cogsig_train.pretrained.cache import DEFAULT_ENCODER, Exported, exported
from cogsig_train.settings import BundleParts, RecipeSettings

FEATURES = {
    **dict.fromkeys(surface.COLUMNS, WORD),
    **dict.fromkeys(syntax.COLUMNS, PARSER),
    ENCODER: ENCODER,
}
"""Each feature's group, in the order of the matrix's columns."""
DEFAULT_FEATURES = ("word_id", "length", "syllables", ENCODER)


@dataclass(frozen=True)
class PaperOptions:
    """The options that the paper's three recipes share. The defaults are the paper's."""

    encoder: str | Path | None = None
    """A Hugging Face encoder's name or folder; by default BERT."""
    features: str | Sequence[str] = DEFAULT_FEATURES
    tune: int = 0
    """How many sets of parameters to try for each measure."""

    def __post_init__(self) -> None:
        check_range("tune", self.tune, 0, 10_000)
        if ENCODER not in self.chosen_features and self.encoder:
            raise CogsigError(f"--encoder would go unused. Add {ENCODER} to --features.")

    @property
    def chosen_features(self) -> list[str]:
        """In the order of the matrix's columns."""
        asked = self.features.split(",") if isinstance(self.features, str) else self.features
        names = [name.strip().lower() for name in asked or DEFAULT_FEATURES]
        if unknown := [name for name in names if name not in FEATURES]:
            raise CogsigError(
                f"There is no feature {unknown[0]!r}. Choose from: {', '.join(FEATURES)}."
            )
        return [name for name in FEATURES if name in names]


def group_inputs(words: Words, settings: RecipeSettings, options: PaperOptions) -> Inputs:
    """What the runtime gives the head graph, with the encoder's states from the cache."""
    parsed = [name for name in options.chosen_features if FEATURES[name] == PARSER]
    if parsed and settings.language not in ("en", UNLISTED):
        raise CogsigError(
            f"The feature {parsed[0]} is for English only. Leave it out of --features."
        )
    readers: dict[str, Callable[[Words], NDArray[np.generic]]] = {
        WORD: surface.word_features,
        PARSER: syntax.parser_features,
        ENCODER: lambda words: _encoder(settings, options).inputs(words, settings)[ENCODER],
    }
    groups = dict.fromkeys(FEATURES[name] for name in options.chosen_features)
    return {group: readers[group](words) for group in groups}


def _encoder(settings: RecipeSettings, options: PaperOptions) -> Exported:
    return exported(options.encoder or DEFAULT_ENCODER, ENCODER, settings)


@dataclass(frozen=True)
class FeatureMatrix:
    """The training data's features, and the start and end of any head graph on them."""

    data: GazeTable
    settings: RecipeSettings
    options: PaperOptions
    inputs: Inputs

    @staticmethod
    def of(data: GazeTable, settings: RecipeSettings, options: PaperOptions) -> "FeatureMatrix":
        for measure, values in zip(data.measures, data.values.T, strict=True):
            if np.isnan(values).all():
                raise CogsigError(
                    f"{data.name}: {measure} is empty in the sentences left for training. "
                    "Choose others with --measures."
                )
        return FeatureMatrix(data, settings, options, group_inputs(data.words, settings, options))

    def start(self) -> tuple[Graph, str]:
        """A new graph, and the name of the design matrix in it."""
        graph = Graph()
        for group, values in self.inputs.items():
            graph.input(group, ["words", values.shape[1]], values.dtype.type)
        columns = [self._columns(graph, name) for name in self.options.chosen_features]
        return graph, graph.op("Concat", *columns, axis=1)

    def _columns(self, graph: Graph, name: str) -> str:
        if name == ENCODER:
            return ENCODER
        if FEATURES[name] == WORD:
            return graph.op("Gather", WORD, [surface.COLUMNS.index(name)], axis=1)
        place = syntax.COLUMNS.index(name)
        # A column for each label met in training; one that was not sets none of them.
        labels = graph.op("Gather", PARSER, [place], axis=1)
        matches = graph.op("Equal", labels, np.unique(self.inputs[PARSER][:, place]))
        return graph.op("Cast", matches, to=TensorProto.FLOAT)

    def evaluate(self, graph: Graph, value: str) -> Floats:
        """A matrix in a graph from `start`, for the training words."""
        graph.output("matrix", value, ["words", "columns"])
        matrix: Floats = open_session(graph.serialize(), "cpu", 1).run(None, self.inputs)[0]
        return matrix

    def finish(self, graph: Graph, gaze: str) -> bytes:
        """The head graph, its predictions held to values that a recording could have."""
        graph.output("gaze", bounded(graph, gaze, self.data), ["rows", len(self.data.measures)])
        return graph.serialize()

    def fitted(self, head: bytes, choices: dict[str, object]) -> BundleParts:
        choices = {"features": self.options.chosen_features, **choices}
        if PARSER in self.inputs:
            choices["needs"] = syntax.NEEDS
        if ENCODER not in self.inputs:
            return BundleParts({GRAPH: head}, list(self.inputs), choices)
        encoder = _encoder(self.settings, self.options)
        files = {GRAPH: head, **encoder.files()}
        return BundleParts(files, list(self.inputs), choices, [encoder.credit()])
