"""The models that ship with cogsig, each a bundle with its model card."""

from pathlib import Path

DEFAULT = "general"
BUNDLED = {name: Path(__file__).parent / name for name in ("general", "cmcl")}
