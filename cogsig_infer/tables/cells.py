"""Python's values as Arrow columns, and back. A column that no other type holds is JSON text."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeGuard, cast

import msgspec
import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Column, from_buffers, to_arrow

TOKENS = pa.list_(pa.string())
MISFITS = (pa.ArrowException, OverflowError, UnicodeEncodeError, RecursionError)
"""What `array_of` raises."""
_NESTED = {list, tuple, dict, np.ndarray}


def parsed(text: str | bytes) -> Any:
    """None for what is no JSON. `NaN`, which Python writes, is a missing value."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text)
    with suppress(ValueError, RecursionError):  # Slower, but it forgives more.
        return json.loads(text, parse_constant=lambda name: None if name == "NaN" else float(name))
    return None


def type_of(values: Sequence[Any]) -> pa.DataType:
    """The Arrow type that holds `values` exactly. Text holds whatever nothing else does."""
    kinds = set(map(type, values)) - {type(None)}
    if not kinds or str in kinds:
        return pa.string()
    if kinds == {int} and all(value is None or abs(value) < 2**63 for value in values):
        return pa.int64()  # Without `pa.array`, which imports pandas.
    try:
        return cast(pa.DataType, pa.array(values).type)
    except MISFITS:
        return pa.string()


def loose_type(values: Sequence[Any]) -> pa.DataType:
    """For a column with texts somewhere in it, whose cells may each have another shape."""
    kinds = set(map(type, values)) - {type(None)}
    if _NESTED.isdisjoint(kinds):
        return pa.string() if bool in kinds else type_of(values)
    if kinds <= _NESTED - {dict}:
        items = {type(item) for cell in values[:1000] if cell is not None for item in cell}
        if items <= {str, np.str_} and items:
            return TOKENS
    return pa.string()


def array_of(values: Sequence[Any], kind: pa.DataType, loose: bool = False) -> Column:
    """`values` as an array of that `kind`. In a `loose` column, `true` and NaN are no text."""
    if kind == pa.string():
        encoded = [v.encode() if isinstance(v, str) else _as_json(v, loose) for v in values]
        offsets = np.cumsum([0, *(len(cell or b"") for cell in encoded)]).astype(np.int32)
        array = from_buffers(offsets, b"".join(filter(None, encoded)))
        return _with_nulls(array, encoded)
    if kind == pa.int64():
        return _with_nulls(to_arrow(np.array([value or 0 for value in values], np.int64)), values)
    if kind == TOKENS and str in map(type, values):  # Arrow would make a token of each letter.
        raise pa.ArrowInvalid("a string among lists")
    return pa.array(values, kind)


def _with_nulls(array: Column, values: Sequence[Any]) -> Column:
    valid = to_arrow(np.array([value is not None for value in values], bool)).buffers()[1]
    return pa.Array.from_buffers(array.type, len(array), [valid, *array.buffers()[1:]])


def is_void(value: Any) -> bool:
    """Whether it stands for no text: `null`, `true`, `NaN` and the like."""
    is_odd_number = isinstance(value, float) and not math.isfinite(value)
    return value is None or isinstance(value, bool) or is_odd_number


def _as_json(value: Any, loose: bool) -> bytes | None:
    if value is None or (loose and is_void(value)):
        return None
    if loose:
        return msgspec.json.encode(value, enc_hook=_plain)
    return json.dumps(value).encode()


def _plain(value: Any) -> Any:
    """NumPy's values, as pandas reads from Parquet. Anything else holds no text."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else None


def values_of(column: Column) -> list[Any]:
    """A column as Python's values, with Arrow's JSON type parsed wherever it occurs."""
    cells: list[Any] = column.to_pylist()
    return list(map(parse, cells)) if (parse := _parser(column.type)) else cells


def is_list(kind: object) -> TypeGuard["pa.ListType[Any]"]:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def holds_tokens(kind: object) -> bool:
    return is_list(kind) and kind.value_type in (pa.string(), pa.large_string(), pa.string_view())


def _parser(kind: pa.DataType) -> Callable[[Any], Any] | None:
    if isinstance(kind, pa.JsonType):
        return lambda cell: cell and parsed(cell)
    if is_list(kind) and (parse := _parser(kind.value_type)):
        return lambda cell: cell and list(map(parse, cell))
    if pa.types.is_struct(kind):
        parsers = {one.name: own for one in kind if (own := _parser(one.type))}
        if parsers:
            return lambda cell: (
                cell and cell | {key: own(cell[key]) for key, own in parsers.items()}
            )
    if pa.types.is_map(kind):
        return lambda cell: cell and dict(cell)
    return None
