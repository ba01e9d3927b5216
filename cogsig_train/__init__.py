"""Fit models and export them as bundles. Fitting needs the `train` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cogsig_infer.errors import needs_training_extra
from cogsig_train.export.exporting import export_model
from cogsig_train.pretrained.cache import export_language_model
from cogsig_train.training import train

if TYPE_CHECKING:
    from cogsig_train.bridging.study import open_study, run_study
    from cogsig_train.bridging.training import train_bridge
    from cogsig_train.comparison import compare_features
    from cogsig_train.scanpaths.training import train_scanpaths

_LOADED_ON_USE = {
    "compare_features": "comparison",
    "open_study": "bridging.study",
    "run_study": "bridging.study",
    "train_bridge": "bridging.training",
    "train_scanpaths": "scanpaths.training",
}


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_training_extra("Bridging" if "bridging" in _LOADED_ON_USE[name] else "Training"):
        return getattr(import_module(f"{__name__}.{_LOADED_ON_USE[name]}"), name)


__all__ = [
    "compare_features",
    "export_language_model",
    "export_model",
    "open_study",
    "run_study",
    "train",
    "train_bridge",
    "train_scanpaths",
]
