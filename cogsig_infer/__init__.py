"""The cogsig runtime: predict gaze for text. It needs no training library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cogsig_infer.errors import CogsigError
from cogsig_infer.prediction.files import predict_files
from cogsig_infer.prediction.predictor import Predictor

if TYPE_CHECKING:
    from cogsig_infer.bridge.model import Bridge
    from cogsig_infer.evaluation import evaluate
    from cogsig_infer.layouts import describe_layout
    from cogsig_infer.recordings import prepare
    from cogsig_infer.showing import show_file
    from cogsig_infer.showing import showing as show
    from cogsig_infer.simulation.simulator import Simulator

_LOADED_ON_USE = {
    "Bridge": "bridge.model",
    "Simulator": "simulation.simulator",
    "describe_layout": "layouts",
    "evaluate": "evaluation",
    "prepare": "recordings",
    "show": "showing",
    "show_file": "showing",
}
"""Calls and their modules, which scoring text should not have to wait for."""


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LOADED_ON_USE[name]}"), name)


__all__ = [
    "Bridge",
    "CogsigError",
    "Predictor",
    "Simulator",
    "describe_layout",
    "evaluate",
    "predict_files",
    "prepare",
    "show",
    "show_file",
]
