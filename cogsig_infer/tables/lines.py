"""Record batches as lines of delimited text or JSON."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, from_list, string_buffers, to_numpy
from cogsig_kernels import rows
from cogsig_kernels.copying import SLACK
from cogsig_kernels.jit import Bytes

_PADDING = " " * SLACK


def delimited_header(names: list[str], delimiter: str) -> bytes:
    header = pa.RecordBatch.from_arrays([from_list([name]) for name in names], names)
    return text_lines(header, delimiter, range(0)).tobytes()


def text_lines(batch: Any, delimiter: str | None, predicted: range) -> Bytes:
    """JSON Lines, if there is no `delimiter`.

    The `predicted` columns are rounded to `rows.DIGITS` digits; the rest are exact.
    """
    exact = [column for place, column in enumerate(batch.columns) if place not in predicted]
    if delimiter:
        cells = [(_as_text(column, ""), rows.DELIMITED) for column in exact]
        glue = ["", *[delimiter] * (batch.num_columns - 1), "\n"]
    else:
        cells = list(map(_as_json, exact))
        keys = [json.dumps(name, ensure_ascii=False) + ":" for name in batch.schema.names]
        glue = ["{" + keys[0], *("," + key for key in keys[1:]), "}\n"]
    numbers = np.empty((len(predicted), batch.num_rows), np.float32)
    for values, place in zip(numbers, predicted, strict=True):
        values[:] = to_numpy(batch.column(place))
    return rows.join_rows(
        *string_buffers(pa.concat_arrays([*(text for text, _ in cells), from_list([_PADDING])])),
        np.array([style for _, style in cells], np.int64),
        numbers,
        predicted.start,
        *string_buffers(from_list([*glue, _PADDING])),
        ord(delimiter or ","),
    )


def _as_text(column: Any, missing: str) -> Strings:
    try:
        text = column.cast(pa.string())
    except pa.ArrowException:  # Lists, objects and raw bytes.
        return _dumped(column, missing)
    return text.fill_null(missing) if text.null_count else text


def _as_json(column: Any) -> tuple[Strings, int]:
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return _as_text(column, "null"), rows.VERBATIM
    if column.null_count or pa.types.is_nested(column.type) or column.type == pa.bool_():
        return _dumped(column, "null"), rows.VERBATIM
    return _as_text(column, ""), rows.JSON_STRING


def _dumped(column: Any, missing: str) -> Strings:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    return from_list([missing if cell is None else encode(cell) for cell in column.to_pylist()])
