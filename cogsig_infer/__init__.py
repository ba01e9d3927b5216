"""The cogsig runtime: predict gaze for text. It needs no training library."""

from cogsig_infer.bridge import Bridge
from cogsig_infer.errors import CogsigError
from cogsig_infer.files import predict_files
from cogsig_infer.predictor import Predictor

__all__ = ["Bridge", "CogsigError", "Predictor", "predict_files"]
