"""Fit the model of scanpaths to recorded fixations."""
