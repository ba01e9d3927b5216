"""What the user asked of the readers of files, checked before any is read."""

from dataclasses import dataclass, field

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.measures import WINDOWS

NO_LIMITS = (0.0, np.inf)


@dataclass(frozen=True)
class PrepareOptions:
    window: str | None = None
    limits: tuple[float, float] = NO_LIMITS
    """The shortest and the longest fixation to count, in milliseconds."""
    level: str | None = "word"
    """None measures fixations by region if the words have regions."""
    region_numbers: dict[str, int] = field(default_factory=dict)
    """The place of each region's name in tables without words. It grows as they are read."""

    def __post_init__(self) -> None:
        shortest, longest = self.limits
        if not 0 <= shortest <= longest:
            raise CogsigError(f"No fixation lasts from {shortest:g} to {longest:g} ms.")
        if self.level not in (None, "word", "region"):
            raise CogsigError(f"The level is word or region, not {self.level!r}.")


def checked_window(window: str | None) -> str | None:
    if window and window.upper() not in WINDOWS:
        raise CogsigError(f"There is no window {window!r}. Choose: {', '.join(WINDOWS)}.")
    return window.upper() if window else None
