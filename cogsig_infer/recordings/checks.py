"""What the user should know about their recordings, once they are gathered."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.ids import grouped
from cogsig_infer.inputs.roles import READER_COUNT
from cogsig_infer.measures import BANDS, ERPS, GAZE, MEASURES
from cogsig_infer.notes import Notes
from cogsig_infer.recordings.deriving import available
from cogsig_infer.recordings.grid import ReaderGrid
from cogsig_infer.recordings.trials import Trials
from cogsig_infer.tables.columns import listed

_LONGEST_FIXATION = 5000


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
    if not any(f.named_texts for f, _ in grid.files) and len(np.unique(hashes)) < 0.7 * len(hashes):
        raise CogsigError(
            f"{grid.files[0][0].source}: readers share sentences but no text, so each trial seems "
            "to hold several. Name what tells them apart with --column text_id=NAME."
        )
