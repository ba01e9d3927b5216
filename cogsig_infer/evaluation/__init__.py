"""Score predictions against recorded gaze, in a way that cannot flatter them."""

from cogsig_infer.evaluation.evaluating import evaluate
from cogsig_infer.evaluation.scores import Estimate, Evaluation, Part

__all__ = ["Estimate", "Evaluation", "Part", "evaluate"]
