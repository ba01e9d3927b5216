"""The one error that means "the user can fix this"."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral


class CogsigError(ValueError):
    """Bad input or set-up. The message names the file, the row and the fix."""


class BadRow(CogsigError):
    """A fault in one row, which the rows below do not depend on."""


class BadTexts(CogsigError):
    """Some of a batch's texts. A caller that knows where they come from names the places."""

    def __init__(self, rows: Sequence[int], reason: str) -> None:
        super().__init__(f"In text {rows[0]}: {reason}")
        self.rows, self.reason = list(rows), reason

    def __reduce__(self) -> tuple[type, tuple[list[int], str]]:
        return BadTexts, (self.rows, self.reason)


class EmptyInput(CogsigError):
    """A file without rows, or even columns."""


def check_range(option: str, value: object, lowest: int, highest: int) -> None:
    if not (isinstance(value, Integral) and lowest <= int(value) <= highest):
        raise CogsigError(f"--{option} must be from {lowest} to {highest:,}, not {value!r}.")


def half_a_character(error: UnicodeEncodeError) -> str:
    around = error.object[max(error.start - 30, 0) : error.end]
    return f"{around!a} ends in half a surrogate pair, such as a cut emoji. Remove it."


@contextmanager
def needs_training_extra(job: str, extra: str = "train") -> Iterator[None]:
    """Around imports that the bare install lacks: fail with the install line."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise CogsigError(
            f'{job} needs {error.name}. In a clone of cogsig, run: pip install ".[{extra}]"'
        ) from error
    except OSError as error:
        if "libomp" not in str(error):  # LightGBM's wheel for macOS comes without it.
            raise
        raise CogsigError(f"{job} needs OpenMP. Run: brew install libomp") from error
