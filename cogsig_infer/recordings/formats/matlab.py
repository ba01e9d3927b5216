"""ZuCo's `sentenceData`, from either of MATLAB's containers, as plain arrays."""

import math
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogsig_infer.errors import CogsigError, needs_training_extra
from cogsig_infer.isolation import isolated
from cogsig_infer.tables.opening import matlab_container

_VARIABLE = "sentenceData"
_MAX_CELL_VALUES = 100_000
_EMPTY = np.empty(0)

Cell = NDArray[Any]
"""A field's numbers, flat, or its text as UTF-16 code units. Empty if it holds nothing."""


@dataclass(frozen=True)
class MatlabSentence:
    """The `word` struct array of a sentence. Cells are read only when they are asked for."""

    length: int
    fields: Mapping[str, Callable[[int], Cell]]
    """For each wanted field that the sentence has, what gives a word's cell."""


def read_sentences(
    path: Path, fields: Sequence[str], convert: Callable[[MatlabSentence], Any]
) -> tuple[str, list[Any]]:
    """The container's version, and `convert` of each sentence, or None where it is missing.

    SciPy and HDF5 can crash on a damaged file, so they run apart, and `convert` must pickle.
    """
    with needs_training_extra("Reading MATLAB files", extra="matlab"):
        for library in ("h5py", "scipy"):
            import_module(library)
    return isolated(
        _read_sentences, path, fields, convert, crash=_damaged(path, "its reader crashed")
    )


def _read_sentences(
    path: Path, fields: Sequence[str], convert: Callable[[MatlabSentence], Any]
) -> tuple[str, list[Any]]:
    import h5py
    import scipy.io

    container = matlab_container(path) or "v5"
    try:
        if container == "v5":
            found = _v5_sentences(path, fields)
            return container, [sentence and convert(sentence) for sentence in found]
        with h5py.File(path, "r") as file:
            found = _v73_sentences(path, file, fields)
            return container, [sentence and convert(sentence) for sentence in found]
    except CogsigError:
        raise
    except (
        *(OSError, ValueError, TypeError, LookupError, RuntimeError, ArithmeticError),
        *(MemoryError, UnboundLocalError, zlib.error, scipy.io.matlab.MatReadError),
    ) as error:
        raise CogsigError(_damaged(path, str(error)[:80])) from error


def _damaged(path: Path, cause: str) -> str:
    return f"{path} is damaged, or not laid out as ZuCo's files are ({cause}). Download it again."


def _not_zuco(path: Path) -> CogsigError:
    return CogsigError(
        f"{path} has no struct {_VARIABLE} with a field word. Of MATLAB files, cogsig reads "
        "ZuCo's results<READER>_<TASK>.mat; save others as a table."
    )


def _v5_sentences(path: Path, fields: Sequence[str]) -> Iterator[MatlabSentence | None]:
    import scipy.io

    # A v5 variable is one compressed stream, so its raw EEG cannot be stepped over.
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        data = scipy.io.loadmat(file, variable_names=[_VARIABLE]).get(_VARIABLE)
    if not isinstance(data, np.ndarray) or "word" not in (data.dtype.names or ()):
        raise _not_zuco(path)
    for words in data["word"].ravel():
        held = words.dtype.names or () if isinstance(words, np.ndarray) else ()
        cells = {name: partial(_v5_cell, words[name].ravel()) for name in fields if name in held}
        yield MatlabSentence(words.size, cells) if held else None


def _v5_cell(cells: Cell, word: int) -> Cell:
    cell = np.ravel(cells[word])
    if cell.dtype.kind == "U":
        return np.frombuffer("".join(cell).encode("utf-16-le", "surrogatepass"), "<u2")
    return cell


def _v73_sentences(path: Path, file: Any, fields: Sequence[str]) -> Iterator[MatlabSentence | None]:
    import h5py

    data = file.get(_VARIABLE)
    if not isinstance(data, h5py.Group) or "word" not in data:
        raise _not_zuco(path)
    for target in _v73_elements(file, data["word"]):
        words = file[target] if isinstance(target, h5py.Reference) else target
        if not isinstance(words, h5py.Group):
            yield None
            continue
        held = {name: _v73_elements(file, words[name]) for name in fields if name in words}
        length = max(map(len, held.values()), default=0)
        yield MatlabSentence(
            length, {n: partial(_v73_cell, file, cells) for n, cells in held.items()}
        )


def _v73_elements(file: Any, field: Any) -> Sequence[Any]:
    """A struct array holds references to its elements' fields; a lone struct, the fields."""
    import h5py

    if not isinstance(field, h5py.Dataset) or h5py.check_ref_dtype(field.dtype) is None:
        return [field]
    if field.size > _MAX_CELL_VALUES:
        raise ValueError(f"a struct has over {_MAX_CELL_VALUES:,} elements")
    return list(field[()].ravel())


def _v73_cell(file: Any, cells: Sequence[Any], word: int) -> Cell:
    from h5py import Reference, h5a, h5d, h5r, h5s, h5t

    # A file has some 200,000 such cells, and h5py's low-level calls read them far faster.
    target = cells[word]
    dataset = h5r.dereference(target, file.id) if isinstance(target, Reference) else target.id
    if not isinstance(dataset, h5d.DatasetID):
        return _EMPTY
    shape = dataset.shape
    if len(shape) == 1 and h5a.exists(dataset, b"MATLAB_empty"):  # It holds dimensions, not data.
        return _EMPTY
    if math.prod(shape) > _MAX_CELL_VALUES:
        raise ValueError(f"a word's field has over {_MAX_CELL_VALUES:,} values")
    cell = np.empty(shape)
    dataset.read(h5s.ALL, h5s.ALL, cell, h5t.NATIVE_DOUBLE)
    return cell.ravel()
