"""Score with a head graph that is fed by any of the feature groups."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cogsig_infer.bundle import Bundle
from cogsig_infer.devices import Device, Session, for_small_network, runs_on_cuda
from cogsig_infer.errors import CogsigError
from cogsig_infer.features.groups import GROUPS, Inputs
from cogsig_infer.features.transformer import ENCODER, LANGUAGE_MODEL
from cogsig_infer.prediction.graphs import GRAPH, open_graph
from cogsig_infer.words import Words, neighbour_rows
from cogsig_kernels.jit import Floats, Ints

NEIGHBOURS = "neighbours"
"""A head that declares this input, as words × (2 × reach + 1), is given `neighbours`."""
BATCH_WORDS = 8192
"""Enough to sort sentences into batches with little padding, and to bound memory."""
_ROWS = 1024


def neighbours(offsets: Ints, reach: int) -> Ints:
    """For each word, the rows from `reach` before it to `reach` after; -1 off its sentence."""
    return neighbour_rows(offsets, range(-reach, reach + 1))


def open_head(bundle: Bundle, device: Device, threads: int) -> Callable[[Words], Floats]:
    if unknown := [name for name in bundle.manifest.features if str(name) not in GROUPS]:
        raise CogsigError(
            f"The model in {bundle.folder} uses {unknown[0]} features, which this cogsig does not "
            "know. Upgrade cogsig."
        )
    extractors = [GROUPS[name](bundle, device, threads) for name in bundle.manifest.features]
    device, measures = head_device(bundle.manifest.features, device), len(bundle.manifest.measures)
    session = open_graph(bundle, GRAPH, device, threads, measures)
    needed = {wanted.name for wanted in session.get_inputs()} - {NEIGHBOURS}
    rows = head_rows(bundle.manifest.settings, session)

    def score(words: Words) -> Floats:
        if not len(words):
            return np.empty((0, measures), np.float32)
        inputs = {name: array for extract in extractors for name, array in extract(words).items()}
        if missing := needed - set(inputs):
            raise bundle.damaged(f"none of its features gives {GRAPH} its input {min(missing)}")
        return run_head(session, inputs, words.offsets, rows)

    return score


def head_device(features: list[str], device: Device) -> Device:
    """A head goes where its transformer does, if it has one."""
    return device if {ENCODER, LANGUAGE_MODEL} & set(features) else for_small_network(device)


def head_rows(settings: dict[str, Any], session: Session) -> int:
    """Words per call. A head with large layers asks for fewer, in its manifest's settings."""
    return int(settings.get("head_rows", _ROWS)) * (8 if runs_on_cuda(session) else 1)


def run_head(session: Session, inputs: Inputs, offsets: Ints, rows: int = _ROWS) -> Floats:
    """Run a head on `rows` words at a time.

    A head with `NEIGHBOURS` has as many outputs as that input has rows. Its other inputs then
    hold some more words on either side, for it to gather from.
    """
    shapes = {wanted.name: wanted.shape for wanted in session.get_inputs()}
    reach = shapes[NEIGHBOURS][1] // 2 if NEIGHBOURS in shapes else 0
    around = neighbours(offsets, reach)
    pieces = []
    for first in range(0, len(around), rows):
        start = max(first - reach, 0)
        given = {name: array[start : first + rows + reach] for name, array in inputs.items()}
        given[NEIGHBOURS] = np.maximum(around[first : first + rows] - start, -1)
        pieces.append(session.run(None, {name: given[name] for name in shapes})[0])
    return np.concatenate(pieces)
