"""Checks of gathered recordings: who read what, and how much was left out or is missing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import from_list, to_arrow
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs import doubts, repairs
from cogsig_infer.inputs.ids import Coded, distinct_rows, grouped
from cogsig_infer.inputs.roles import CONDITION, READER_COUNT, ROLES, Roles, column_option, option
from cogsig_infer.measures import BANDS, ERPS, GAZE, MEASURES
from cogsig_infer.notes import Notes, Omission
from cogsig_infer.recordings.deriving import available
from cogsig_infer.recordings.grid import ReaderGrid
from cogsig_infer.recordings.trials import Trials
from cogsig_infer.tables import find_column
from cogsig_infer.tables.columns import listed
from cogsig_infer.tables.table import in_memory
from cogsig_kernels.jit import Ints

MAX_LEFT_OUT, _MAX_OF_ONE_TEXT = 0.2, 0.5
"""The shares of all trials, and of one text's, that may be left out unless the user allows more."""
_ALLOW = "allow it with --max-left-out 1"
_ORDERS = (*ROLES["session"], "block", "part", "half", "day")
"""When a text was shown is counterbalanced too, and is no condition."""
_LONGEST_FIXATION = 5000
"""A longer one, in milliseconds, is more likely a lost eye than a reader's pause."""


def check_readers(file: Trials, texts: Ints, allowed: float | None) -> None:
    """Where readers seem to read texts again, a spare column may tell those readings apart.

    `texts` has each trial's text, or -1. The search runs on a table with a row for each trial.
    """
    used = np.flatnonzero(texts >= 0)
    readers = Coded.of(from_list(file.readers)).take(used)
    again = len(used) - distinct_rows(readers.codes, texts[used]) if len(used) else 0
    usual = MAX_LEFT_OUT if "reader" in file.columns else 0
    if again <= (usual if allowed is None else allowed) * len(used):
        return
    text = to_arrow(texts[used])
    reader = file.columns.get("reader", "reader")
    own = {reader: readers.strings(), "text_id": text, "word_id": text, "word": text}
    spare = {name: cells.take(used).strings() for name, cells in file.spare.items()}
    table = in_memory(file.source, pa.RecordBatch.from_pydict(spare | own))
    roles, chunk = (
        Roles(table, {"reader": (reader,)}, tuple(spare.keys() - own.keys())),
        table.whole(),
    )
    if names := repairs.telling_apart(chunk, roles, 0):
        raise CogsigError(
            f"{file.source}: {again:,} of {len(used):,} trials would be left out as rereadings. "
            f"They differ in {listed(names)}.\n{repairs.choices(chunk, roles, names)} If they are "
            f"rereadings, {_ALLOW}."
        )


def check_conditions(files: Sequence[Trials], texts: Sequence[Ints], notes: Notes) -> None:
    """Name the columns that differ between a text's trials, and refuse what must be a condition."""
    used = np.concatenate(texts) >= 0
    text = np.concatenate(texts)[used]
    readers = Coded.of(from_list([name for file in files for name in file.readers])).codes[used]
    mixed, rotating = [], []
    for name in (name for name in files[0].spare if all(name in file.spare for file in files)):
        cells = Coded.of(from_list([cell for file in files for cell in file.spare[name].cells()]))
        levels = cells.codes[used]
        if distinct_rows(text, levels) == distinct_rows(text):
            continue
        is_factor = len(cells.values) <= doubts.MOST_LEVELS
        mixed += [name] * is_factor
        # As many numbers as a reader has trials, and none twice, give the order of showing.
        is_order = doubts.MOST_LEVELS < len(cells.values) <= 1.25 * np.bincount(readers).max()
        is_order &= distinct_rows(readers, levels) == len(levels)
        is_order &= all(map(str.isdecimal, cells.values))
        if not (is_order or find_column(_ORDERS, name)) and doubts.rotates(levels, readers, text):
            rotating.append(name)
    if rotating:
        apart = " ".join(option("by", name) for name in rotating)
        if len(rotating) == 1 and CONDITION not in files[0].columns:
            apart = column_option(CONDITION, rotating[0])
        pooled = " ".join(column_option("session", name) for name in rotating)
        raise CogsigError(
            f"{files[0].source}: the values of {listed(rotating)} rotate through texts and readers "
            f"as conditions do.\nTo keep them apart, give {apart}; to pool them, {pooled}."
        )
    if mixed:
        notes.add(
            f"Trials that differ in {listed(mixed)} count as readings of one text. "
            "If that is a condition, keep it apart with --by NAME."
        )


def check_same_people(repeated: dict[tuple[str, str], float], allowed: float | None) -> None:
    """`repeated` has, for each file and reader, the share of trials that an earlier file gave."""
    for (source, reader), share in repeated.items():
        if share > 0.5 and allowed is None:
            raise CogsigError(
                f"{source}: reader {reader} has read these texts in an earlier file.\nIf they are "
                f"two people, give --readers-by-file. If not, {_ALLOW}."
            )


def check_left_out(omissions: Sequence[Omission], kept: list[str], allowed: float | None) -> None:
    """Refuse to leave out many of all trials, or most of one text's.

    `kept` has the text's id for each trial that was not left out.
    """
    trials = [omission for omission in omissions if omission.what == "trial"]
    lost, left = Counter[str](), Counter(kept)
    for trial in trials:
        lost[trial.text] += trial.count
    count, whose, total = lost.total(), "", len(kept)
    if count <= (MAX_LEFT_OUT if allowed is None else allowed) * (count + total):
        most = max(_MAX_OF_ONE_TEXT, allowed or 0)
        spoilt = (text for text in lost if text and lost[text] > most * (lost[text] + left[text]))
        if (text := next(spoilt, None)) is None:
            return
        trials = [trial for trial in trials if trial.text == text]
        count, whose, total = lost[text], f" of the text {text}", left[text]
    reason = Counter(trial.reason for trial in trials).most_common(1)[0][0]
    first = next(trial for trial in trials if trial.reason == reason)
    raise CogsigError(
        f"{count:,} of {count + total:,} trials{whose} would be left out, most as trials {reason} "
        f"({first.where}).\nMend the files or their roles, leave those trials out yourself with "
        f"--where COLUMN!=VALUE, or {_ALLOW}."
    )


def missing_measures(written: Collection[str]) -> dict[str, str]:
    """The measures that a table lacks, each with what it would take."""
    return {
        name: "EEG" if name in BANDS else " and ".join(measure.sources) or "a column or fixations"
        for name, measure in MEASURES.items()
        if name not in written and name not in ERPS
    }


def check_file(file: Trials, notes: Notes) -> None:
    if count := int(np.sum(file.measures.get("FFD", np.empty(0)) > _LONGEST_FIXATION)):
        notes.add(
            f"{file.source}: {count:,} first fixations last over {_LONGEST_FIXATION:,} ms. "
            "The tracker may have lost the eye."
        )
    for name in (*GAZE, *BANDS) if "fixProp" in file.measures else ():
        if name in file.measures and name != "SFD":
            count = int(np.sum((file.measures["fixProp"] > 0) & np.isnan(file.measures[name])))
            notes.omit("value", "missing for a fixated word", f"{file.source}, {name}", count)


def check_together(grid: ReaderGrid, notes: Notes) -> None:
    where = listed([file.source for file, _ in grid.files], 3)
    reason = "that have no row, which are not counted as skips"
    notes.omit("word reading", reason, where, int((~grid.present).sum()))
    given: dict[str, set[int]] = defaultdict(set)
    for file, rows in grid.files if len(grid.files) > 1 else ():
        firsts = rows[file.offsets[:-1]]
        readings = np.searchsorted(grid.offsets, firsts[firsts >= 0], "right").tolist()
        for name in available(file.measures):
            given[name].update(readings)
    lacking = defaultdict(list)
    for name, held in given.items():
        lacking[len(grid.texts) - len(held)].append(name)
    for count in filter(None, lacking):
        notes.add(
            f"{count:,} of {len(grid.texts):,} readings lack {', '.join(lacking[count])}, where "
            f"means are over fewer readers than {READER_COUNT}."
        )
    readers, texts = len(grid.reader_names), len(grid.text_names)
    unshared = readers > 1 and np.bincount(grid.texts).max() == 1
    nameless = readers > 1 and not any(any(file.names) for file, _ in grid.files)
    if grid.worded and (unshared or nameless):
        _refuse_merged_texts(grid)
    if unshared and not grid.groups:
        notes.add("No two readers share a text, so nothing is pooled.")
    elif (absent := readers * texts - len(grid.texts)) and not grid.groups:
        notes.add(
            f"Not every reader has every text: {absent:,} of {readers * texts:,} readings are "
            "absent, and count in no mean."
        )


def _refuse_merged_texts(grid: ReaderGrid) -> None:
    """Readers who share sentences but no text have had several texts taken for one."""
    groups = (np.array(cells)[grid.text_of_sentence] for cells in grid.groups.values())
    hashes = grouped(grid.words.sentence_hashes().view(np.int64), *groups)
    # Two readers of the same sentences halve this share, and real texts repeat very few.
    are_shared = len(np.unique(hashes)) < 0.7 * len(hashes)
    if are_shared and not any(file.named_texts for file, _ in grid.files):
        raise CogsigError(
            f"{grid.files[0][0].source}: readers share sentences but no text, so each trial seems "
            "to hold several. Name what tells them apart with --column text_id=NAME."
        )
