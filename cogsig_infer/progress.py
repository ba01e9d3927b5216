"""How long work reports on itself. The library prints nothing; callers may."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much of it is done, and the total if it is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """Report to nobody."""
