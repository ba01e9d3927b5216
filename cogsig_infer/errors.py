"""The one error that means "the user can mend this"."""

from collections.abc import Iterator
from contextlib import contextmanager


class CogsigError(ValueError):
    """Bad input or set-up. The message names the file, the row and the mend."""


@contextmanager
def needs_training_extra(job: str) -> Iterator[None]:
    """Around imports that the bare install lacks: fail with the install line."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise CogsigError(
            f"{job} needs {error.name}, which comes with the training extra. "
            'In a clone of cogsig, run: pip install ".[train]"'
        ) from error
