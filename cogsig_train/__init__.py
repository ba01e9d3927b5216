"""Fit models and export them as bundles. Fitting needs the `train` extra."""

from cogsig_train.training import train

__all__ = ["train"]
