"""Numbers as people type them: `212,5`, `1,234.5`, and `.` or `NA` for missing."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import to_arrow, to_flags, to_numpy
from cogsig_kernels.jit import Doubles

_MISSING = ["", ".", "-", "na", "n/a", "#n/a", "nan", "<na>", "null", "none"]


class NumberError(ValueError):
    def __init__(self, index: int, message: str) -> None:
        super().__init__(message)
        self.index = index


def parse_numbers(column: Any) -> Doubles:
    """An Arrow column of numbers or strings as doubles, NaN where a cell is missing."""
    try:
        numbers = column.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        distinct = column.dictionary_encode()
        try:
            numbers = _parse_typed(distinct.dictionary).take(distinct.indices)
        except NumberError as error:
            error.index = int(np.argmax(to_numpy(distinct.indices) == error.index))
            raise
    return to_numpy(numbers.fill_null(np.nan) if numbers.null_count else numbers)


def numbers_among(column: Any) -> Doubles:
    """As `parse_numbers`, but a cell that is no number is NaN too."""
    if column.type != pa.string():
        return parse_numbers(column)
    with suppress(pa.ArrowInvalid):
        return to_numpy(column.cast(pa.float64()))
    numeric = to_flags(pc.match_substring_regex(column, r"^\s*[-+−]?\d[\d.,]*(e[-+]?\d+)?\s*$"))
    numbers = np.full(len(column), np.nan)
    with suppress(NumberError):  # Such as `1.5.12`.
        numbers[numeric] = parse_numbers(column.filter(to_arrow(numeric)))
    return numbers


def _parse_typed(cells: Any) -> Any:
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    text = pc.if_else(pc.is_in(text, pa.array(_MISSING)), None, text)
    text = pc.replace_substring(pc.replace_substring_regex(text, r"[\s\p{Zs}]", " "), "−", "-")
    with_point, with_comma = _fits(text, ".", ","), _fits(text, ",", ".")
    has_comma = pc.match_substring(text, ",").fill_null(False).to_numpy(zero_copy_only=False)

    def refuse(faulty: Any, why: str) -> NumberError:
        index = int(np.argmax(faulty))
        return NumberError(index, f"is {cells[index].as_py()[:40]!r}, {why}")

    if not (with_point | with_comma).all():
        raise refuse(~(with_point | with_comma), "which is not a number.")
    if not with_point.all() and not with_comma.all():
        raise refuse(~with_point, "but other rows have a decimal point. Use one decimal mark.")
    if with_point.all() and with_comma.all() and has_comma.any():
        raise refuse(has_comma, "where the comma may mark decimals or thousands. Use a point.")
    text = pc.replace_substring_regex(text, "[, +]" if with_point.all() else "[. +]", "")
    return pc.replace_substring(text, ",", ".").cast(pa.float64())


def _fits(text: Any, decimal: str, thousands: str) -> Any:
    whole = rf"([1-9]\d{{0,2}}([{thousands} ]\d{{3}})+|\d+)"
    pattern = rf"^[+-]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf)$"
    return pc.match_substring_regex(text, pattern).fill_null(True).to_numpy(zero_copy_only=False)
