"""The models that ship with cogsig, each a bundle with its model card."""

from pathlib import Path

DEFAULT = "general"
BUNDLED = {name: Path(__file__).parent / name for name in ("general", "cmcl", "scanpaths")}
LEXICONS = Path(__file__).parent / "lexicons"
"""Word frequencies for each language, and the table for language detection."""
