"""The rows of an export, sorted into trials whatever order they were saved in."""

from dataclasses import dataclass

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.recordings.exports import Export
from cogsig_infer.recordings.trials import encoded, run_offsets
from cogsig_infer.tables import Chunk
from cogsig_kernels.jit import Doubles, Flags, Ints

LARGEST_VALUE = 1e12
LARGEST_ID = (1 << 31) - 2
SENTENCE_STEP = 1 << 32
"""Where word ids start again in each sentence, a place is `sentence * SENTENCE_STEP + id`."""


@dataclass(frozen=True)
class TrialKeys:
    of_row: Ints
    """Each row's trial. A reader's trials are numbered in the order of showing, if it is known."""
    readers: list[str]
    names: list[str]
    values: dict[str, list[str]]
    """Each key column's value in each trial."""


def trial_keys(chunk: Chunk, export: Export, file_reader: str) -> TrialKeys:
    """`file_reader` is who read a table that has no reader column."""
    reader = export.roles.get("reader")
    coded = {name: encoded(chunk.strings(name)) for name in filter(None, [reader, *export.keys])}
    for name in filter(None, [reader, *export.keys[:1]]):
        codes, distinct = coded[name]
        if "" in distinct and (name == reader or len(distinct) > 1):
            row = int(np.argmax(codes == distinct.index("")))
            raise chunk.error(row, f"{name} is empty. Fill it in on every row.")
    of_row = np.zeros(len(chunk), np.int64)
    for codes, distinct in coded.values():
        if len(distinct) > 1:
            of_row = _renumbered(of_row * len(distinct) + codes)
    firsts = np.unique(of_row, return_index=True)[1]
    shown = ordinals(chunk, export.roles["trial"])[firsts] if "trial" in export.roles else firsts
    order = np.lexsort([firsts, shown, *([coded[reader][0][firsts]] if reader else [])])
    of_row, firsts = np.argsort(order)[of_row], firsts[order]
    values = {
        name: [distinct[code] for code in codes[firsts].tolist()]
        for name, (codes, distinct) in coded.items()
    }
    names = values[export.keys[0]] if export.keys else [""] * len(firsts)
    if export.text_keys and "condition" in export.roles:
        codes, distinct = encoded(chunk.strings(export.roles["condition"]))
        conditions = [distinct[code] for code in codes[firsts].tolist()]
        crossed = len(set(zip(names, conditions, strict=True))) > len(set(names))
        if crossed and (codes == codes[firsts][of_row]).all():
            names = [f"{name}_{within}" for name, within in zip(names, conditions, strict=True)]
    readers = values.pop(reader) if reader else [file_reader] * len(firsts)
    return TrialKeys(of_row, readers, names, values)


def _renumbered(keys: Ints) -> Ints:
    runs = run_offsets(keys)  # A trial's rows are mostly together, so few keys need sorting.
    return np.repeat(np.unique(keys[runs[:-1]], return_inverse=True)[1], np.diff(runs))


def ordinals(chunk: Chunk, name: str) -> Ints:
    """Ids that are whole numbers as they are, and any others in order of first appearance."""
    codes, distinct = encoded(chunk.strings(name))
    digits = [cell.removesuffix(".0") for cell in distinct]
    if all(cell.isdecimal() and len(cell) < 10 for cell in digits):
        return np.array(list(map(int, digits)), np.int64)[codes]
    return codes


def word_ids(chunk: Chunk, name: str) -> tuple[Ints, Flags]:
    """The whole numbers in a column, and which rows have one."""
    ids = chunk.numbers(name)
    known = ~np.isnan(ids)
    if (odd := known & ((ids != np.floor(ids)) | (np.abs(ids) > LARGEST_ID))).any():
        row = int(odd.argmax())
        raise chunk.error(row, f"{name} is {ids[row]:g}. Number the words 1, 2, 3 and so on.")
    return np.where(known, ids, 0).astype(np.int64), known


def bounded(chunk: Chunk, name: str, signed: bool = False) -> Doubles:
    values = chunk.numbers(name)
    if (odd := (np.abs(values) > LARGEST_VALUE) | ((values < 0) & (not signed))).any():
        row = int(odd.argmax())
        raise chunk.error(row, f"{name} is {values[row]:g}. Mend the cell, or leave it empty.")
    return values


def refuse_empty(chunk: Chunk) -> None:
    if not len(chunk):
        raise CogsigError(f"{chunk.source} has a header but no rows.")
