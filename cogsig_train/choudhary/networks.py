"""Fit a network for each measure on the paper's features, and export them as one head graph."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from cogsig_infer.devices import open_session
from cogsig_infer.errors import CogsigError, check_range
from cogsig_infer.prediction.head import NEIGHBOURS, neighbours
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_kernels.jit import Floats
from cogsig_train.checkpoints import digest, forget, remembered
from cogsig_train.choudhary.early_stopping import TrainingTensors, as_bytes, train_until_best
from cogsig_train.choudhary.layers import add_network, initialise, round_large_weights
from cogsig_train.choudhary.matrix import FeatureMatrix, PaperOptions
from cogsig_train.choudhary.tuning import Parameters, Space, tuned
from cogsig_train.data.splits import validation_split
from cogsig_train.export.graph import Graph, check_parity
from cogsig_train.hardware import repeatable, torch_device
from cogsig_train.settings import BundleParts, RecipeSettings

MOST_WEIGHTS = 1_000_000_000
"""An ONNX file holds at most 2 GB, which is this many weights in fp16."""
_WIDEST_SPREAD = 4
"""A feature whose standard deviation is larger than this is scaled down to it."""


@dataclass(frozen=True)
class NetworkOptions(PaperOptions):
    epochs: int = 100
    """The most epochs; training stops sooner once it makes no progress."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("epochs", self.epochs, 1, 10_000)


@dataclass(frozen=True)
class Architecture:
    build: Callable[[int, Parameters], nn.Module]
    """Given the number of features, a network from words × (2 × reach + 1) × features."""
    defaults: Parameters
    space: Space
    reach: int = 0
    """How many words it sees on either side."""
    rows: int = 1024
    """How many words to score at once on the CPU."""


@dataclass(frozen=True)
class _Trained:
    network: nn.Module
    centre: float
    spread: float
    """The network predicts `(value - centre) / spread`, so that any unit trains alike."""
    choices: Parameters


def fit_networks(
    data: GazeTable, settings: RecipeSettings, options: NetworkOptions, architecture: Architecture
) -> BundleParts:
    device = torch_device(settings.device)
    design = FeatureMatrix.of(data, settings, options)
    raw = design.evaluate(*design.start())
    _refuse_too_large(architecture, raw.shape[1], len(data.measures))
    matrix = design.evaluate(*_scaled(design, raw))
    steady = torch.backends.cudnn.flags(enabled=True, deterministic=True)
    with repeatable(settings.seed, settings.threads), steady:
        trained = [
            _fit_measure(data, measure, matrix, architecture, settings, options, device)
            for measure in range(len(data.measures))
        ]
        graph, scaled = _scaled(design, raw)
        gaze = _add_networks(graph, scaled, trained, architecture.reach, matrix.shape[1])
        head = design.finish(graph, gaze)
        _check(head, design, matrix, trained, architecture.reach)
    chosen = {name: one.choices for name, one in zip(data.measures, trained, strict=True)}
    return design.fitted(head, {"head_rows": architecture.rows, "networks": chosen})


def _refuse_too_large(architecture: Architecture, columns: int, measures: int) -> None:
    widest = architecture.defaults
    with torch.device("meta"):
        weights = measures * sum(map(torch.numel, architecture.build(columns, widest).parameters()))
    if weights > MOST_WEIGHTS:
        raise CogsigError(
            f"These networks would have {weights:,} weights, and a model holds {MOST_WEIGHTS:,}. "
            "Use fewer --measures or --filters, or a smaller --context."
        )


def _scaled(design: FeatureMatrix, raw: Floats) -> tuple[Graph, str]:
    """A graph that ends in the matrix as the networks get it, and that value's name.

    Each column is centred, and clipped to its training range, so that a URL counts as no longer
    than the longest word in training.
    """
    graph, matrix = design.start()
    held = graph.op("Min", graph.op("Max", matrix, raw.min(0)), raw.max(0))
    # Standardising would drown word length among the encoder's hundreds of columns.
    shrink = np.maximum(raw.std(0) / _WIDEST_SPREAD, 1)
    return graph, graph.op("Div", graph.op("Sub", held, raw.mean(0)), shrink)


def _contexts(
    matrix: Floats, data: GazeTable, reach: int, device: torch.device
) -> Callable[[torch.Tensor], torch.Tensor]:
    """A function from rows to their words' windows of features, with zeros off the sentence."""
    padded = nn.functional.pad(torch.from_numpy(matrix), (0, 0, 0, 1)).to(device)
    around = torch.from_numpy(neighbours(data.words.offsets, reach)).to(device)
    return lambda rows: padded[around[rows]]


def _fit_measure(
    data: GazeTable,
    measure: int,
    matrix: Floats,
    architecture: Architecture,
    settings: RecipeSettings,
    options: NetworkOptions,
    device: torch.device,
) -> _Trained:
    name, values = data.measures[measure], data.values[:, measure]
    learn, validate = validation_split(data, measure, settings.seed)
    centre, spread = float(values[learn].mean()), float(values[learn].std()) or 1.0
    arrays = (((values - centre) / spread).astype(np.float32), learn, validate)
    examples = TrainingTensors(
        _contexts(matrix, data, architecture.reach, device),
        *(torch.from_numpy(array).to(device) for array in arrays),
    )
    job = digest(matrix, data.words.offsets, *arrays, settings.loss, settings.seed, options.epochs)

    def train(parameters: Parameters) -> dict[str, Any]:
        torch.manual_seed(settings.seed)
        with device:
            network = architecture.build(matrix.shape[1], parameters)
        initialise(network)
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        key = digest("epoch", job, parameters)
        schedule = train_until_best(
            network, examples, parameters, options.epochs, key, settings, f"Training {name}"
        )
        forget(settings.checkpoints, key)
        error = min(schedule.errors) * spread ** (1 if settings.loss == "mae" else 2)
        choices = {**parameters, "epochs": schedule.best_epoch + 1, "validation_loss": error}
        return {"weights": network.state_dict(), "choices": choices}

    def error(parameters: Parameters) -> float:
        return float(train(parameters)["choices"]["validation_loss"])

    best = tuned(
        architecture.defaults, architecture.space, error, options.tune, job, settings, name
    )
    saved = remembered(settings.checkpoints, digest(job, best), lambda: as_bytes(train(best)))
    state = torch.load(io.BytesIO(saved), "cpu", weights_only=True)
    with torch.device("meta"):
        network = architecture.build(matrix.shape[1], best)
    network.load_state_dict(state["weights"], assign=True)
    round_large_weights(network)
    return _Trained(network.eval(), centre, spread, state["choices"])


def _add_networks(
    graph: Graph, matrix: str, trained: list[_Trained], reach: int, columns: int
) -> str:
    around = graph.input(NEIGHBOURS, ["rows", 2 * reach + 1], np.int64)
    # Row -1, which stands for a place off the sentence, is this last row of zeros.
    contexts = graph.op("Gather", graph.op("Pad", matrix, [0, 0, 1, 0]), around)
    example = torch.zeros(2, 2 * reach + 1, columns)
    each = [add_network(graph, one.network, contexts, example) for one in trained]
    outputs = graph.op("Concat", *each, axis=1)
    spreads, centres = np.array([(t.spread, t.centre) for t in trained], np.float32).T
    return graph.op("Add", graph.op("Mul", outputs, spreads), centres)


def _check(
    head: bytes, design: FeatureMatrix, matrix: Floats, trained: list[_Trained], reach: int
) -> None:
    contexts = _contexts(matrix, design.data, reach, torch.device("cpu"))
    around, cases = neighbours(design.data.words.offsets, reach), []
    graph = Graph()
    unbounded = graph.input("unbounded", ["rows", len(trained)])
    bounds = open_session(design.finish(graph, unbounded), "cpu", threads=1)
    for count in (1, 7):
        rows = np.linspace(0, len(matrix) - 1, count).astype(np.int64)
        with torch.no_grad():
            given = contexts(torch.from_numpy(rows))
            outputs = torch.cat([t.network(given) * t.spread + t.centre for t in trained], 1)
        expected = bounds.run(None, {unbounded: outputs.numpy()})
        cases.append(({**design.inputs, NEIGHBOURS: around[rows]}, expected))
    check_parity(head, cases)
