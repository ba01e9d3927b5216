"""Numbers as people type them: `212,5`, `1,234.5`, and `.` or `NA` for missing."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Column, Strings, from_list, to_arrow, to_flags, to_numpy
from cogsig_kernels.jit import Doubles, Flags

MISSING = ("", ".", "NA")
"""How a cell is left empty by a spreadsheet, by Data Viewer and by R. A number has more ways."""
_NO_NUMBER = [*map(str.lower, MISSING), "-", "n/a", "#n/a", "nan", "<na>", "null", "none"]


class NumberError(ValueError):
    def __init__(self, index: int, message: str) -> None:
        super().__init__(message)
        self.index = index


def parse_numbers(column: Column) -> Doubles:
    """A column of numbers, or of strings without nulls, as doubles. A missing cell is NaN."""
    try:
        numbers = column.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        distinct = column.dictionary_encode()
        try:
            return _parse_typed(distinct.dictionary).take(to_numpy(distinct.indices))
        except NumberError as error:
            error.index = int(np.argmax(to_numpy(distinct.indices) == error.index))
            raise
    return to_numpy(numbers.fill_null(np.nan) if numbers.null_count else numbers)


def numbers_among(column: Column) -> Doubles:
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


def _parse_typed(cells: Strings) -> Doubles:
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    missing = to_flags(pc.is_in(text, from_list(_NO_NUMBER)))
    text = pc.replace_substring(pc.replace_substring_regex(text, r"[\s\p{Zs}]", " "), "−", "-")
    with_point, with_comma = missing | _fits(text, ".", ","), missing | _fits(text, ",", ".")
    has_comma = to_flags(pc.match_substring(text, ","))

    def refuse(faulty: Flags, why: str) -> NumberError:
        index = int(np.argmax(faulty))
        return NumberError(index, f"is {cells[index].as_py()[:40]!r}, {why}")

    if not (with_point | with_comma).all():
        raise refuse(~(with_point | with_comma), "which is not a number.")
    if not with_point.all() and not with_comma.all():
        raise refuse(~with_point, "but other rows have a decimal point. Use one decimal mark.")
    if with_point.all() and with_comma.all() and has_comma.any():
        raise refuse(has_comma, "where the comma may mark decimals or thousands. Use a point.")
    text = pc.replace_substring_regex(text, "[, +]" if with_point.all() else "[. +]", "")
    text, numbers = pc.replace_substring(text, ",", "."), np.full(len(cells), np.nan)
    numbers[~missing] = to_numpy(text.filter(to_arrow(~missing)).cast(pa.float64()))
    return numbers


def _fits(text: Strings, decimal: str, thousands: str) -> Flags:
    whole = rf"([1-9]\d{{0,2}}([{thousands} ]\d{{3}})+|\d+)"
    pattern = rf"^[+-]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf)$"
    return to_flags(pc.match_substring_regex(text, pattern))
