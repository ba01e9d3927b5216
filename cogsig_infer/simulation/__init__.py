"""Simulate readers: whole scanpaths, fixation by fixation."""
