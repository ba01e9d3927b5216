"""Arrow arrays as NumPy arrays for the kernels, and back, without copies.

These go through buffers because `pyarrow.array` and `to_numpy` import pandas, which would
double the start-up time of a command.
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cogsig_infer.errors import CogsigError, half_a_character
from cogsig_kernels.jit import Bytes, Ints, Ints32

if TYPE_CHECKING:  # Only pyarrow's stubs say what an array holds.
    Column = pa.Array[Any]
    """An Arrow array of any type."""
    Strings = pa.Array[pa.Scalar[pa.lib.StringType]]
    """Without nulls."""
else:
    Column = Strings = pa.Array
_arrow_type = cache(pa.from_numpy_dtype)


def string_buffers(strings: Strings) -> tuple[Ints32, Bytes]:
    """Offsets and UTF-8 data: string `i` is `data[offsets[i]:offsets[i + 1]]`."""
    _, offsets, data = strings.buffers()
    starts = np.frombuffer(_bytes_of(offsets), np.int32, len(strings) + 1, 4 * strings.offset)
    return starts, np.frombuffer(_bytes_of(data), np.uint8)


def _bytes_of(buffer: pa.Buffer | None) -> memoryview:
    return memoryview(cast(bytes, buffer or b"")).toreadonly()


def to_list(strings: Strings) -> list[str]:
    return cast(list[str], strings.to_pylist())


def character_counts(strings: Strings) -> Ints32:
    offsets, data = string_buffers(strings)
    if data[offsets[0] : offsets[-1]].tobytes().isascii():
        return offsets[1:] - offsets[:-1]
    return to_numpy(pc.utf8_length(strings))


def all_digits(strings: Strings) -> bool:
    """Whether there are strings, and each is one or more of 0 to 9."""
    offsets, data = string_buffers(strings)
    data = data[offsets[0] : offsets[-1]]
    within = len(data) and data.min() >= ord("0") and data.max() <= ord("9")
    return bool(within and (offsets[1:] > offsets[:-1]).all())


def from_buffers(offsets: Ints32, data: Bytes | bytes) -> Strings:
    buffers = [None, pa.py_buffer(offsets.data), pa.py_buffer(cast(bytes, data))]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def from_list(strings: Sequence[str]) -> Strings:
    try:
        encoded = list(map(str.encode, strings))
    except TypeError as error:
        odd = next(item for item in strings if not isinstance(item, str))
        raise CogsigError(f"Expected a str, not {odd!r}.") from error
    except UnicodeEncodeError as error:
        raise CogsigError(half_a_character(error)) from error
    if len(data := b"".join(encoded)) >= 2**31:
        raise CogsigError("One call takes at most 2 GB of text. Use stream, or several calls.")
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int32, len(encoded) + 1)
    return from_buffers(offsets, data)


def joined(strings: Strings, offsets: Ints, between: str) -> Strings:
    """For each two neighbouring `offsets`, the strings from one up to the other, as one."""
    lists = pa.ListArray.from_arrays(cast(Any, to_arrow(offsets.astype(np.int32))), strings)
    return cast(Strings, pc.binary_join(lists, from_list([between])[0]))


def to_arrow(numbers: NDArray[Any]) -> Column:
    """A one-dimensional array of numbers or flags as an Arrow array."""
    flags = numbers.dtype == np.bool_
    data = np.packbits(numbers, bitorder="little") if flags else np.ascontiguousarray(numbers)
    return pa.Array.from_buffers(
        _arrow_type(numbers.dtype), len(numbers), [None, pa.py_buffer(data.data)]
    )


def to_numpy(numbers: Column) -> NDArray[Any]:
    """An Arrow array of numbers without nulls as a NumPy array."""
    return np.from_dlpack(numbers)


def to_flags(flags: Column) -> NDArray[np.bool_]:
    """An Arrow array of flags without nulls as a NumPy array."""
    if flags.type != pa.bool_() or flags.null_count:
        raise TypeError("Only flags without nulls can be unpacked.")
    bits = np.frombuffer(_bytes_of(flags.buffers()[1]), np.uint8)
    first, skipped = divmod(flags.offset, 8)
    unpacked = np.unpackbits(bits[first:], count=skipped + len(flags), bitorder="little")
    return unpacked[skipped:].view(np.bool_)
