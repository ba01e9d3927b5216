"""Open a gaze bundle's graphs, and run the small ones."""

from typing import Any

from numpy.typing import NDArray

from cogsig_infer.bundle import Bundle
from cogsig_infer.devices import Device, GraphError, Session, open_session
from cogsig_kernels.jit import Floats

GRAPH = "model.onnx"
"""The graph that gives the measures."""
SCANPATH_GRAPH = "scanpaths.onnx"


def open_graph(bundle: Bundle, name: str, device: Device, threads: int, outputs: int) -> Session:
    """A session for the graph `name`, which must give `outputs` values for each word."""
    try:
        session = open_session(bundle.read(name), device, threads)
    except GraphError as error:
        raise bundle.damaged(f"ONNX Runtime cannot load {name}") from error
    if session.get_outputs()[0].shape[1:] != [outputs]:
        raise bundle.damaged(f"{name} does not give {outputs} values a word")
    return session


def input_shapes(session: Session) -> dict[str, list[int]]:
    """Of one row of each input."""
    return {one.name: one.shape[1:] for one in session.get_inputs()}


def run_rows(session: Session, output: str, inputs: dict[str, NDArray[Any]], count: int) -> Floats:
    """Run a graph on `count` rows, so that no row's values depend on how many there are."""
    if count == 1:  # A lone row takes another matrix routine, which rounds differently.
        doubled = {name: values.repeat(2, axis=0) for name, values in inputs.items()}
        return run_rows(session, output, doubled, 2)[:1]
    found: Floats = session.run([output], inputs)[0]
    return found
