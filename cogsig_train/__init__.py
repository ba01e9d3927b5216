"""Fit models and export them as bundles."""
