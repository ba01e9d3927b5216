"""The measures that follow from those that were recorded."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from cogsig_infer.measures import BANDS, CONTEXT, GAZE, MEASURES, PROPORTION, Measures
from cogsig_infer.notes import Notes
from cogsig_infer.recordings.trials import Trials
from cogsig_kernels.jit import Doubles, Flags, Ints
from cogsig_kernels.means import group_means

_TWINS = {name: f"{name}_firstpass" for name in ("FFD", "GD", "GPT")}
_RARE = 0.01
_SURELY_SOME_SKIPPED = 200
"""Of this many fixated words, some were skipped at first."""


def unrecorded(recorded: Measures) -> Ints:
    """The rows whose times and counts are all empty, where that does not stand for a skip.

    Most programs leave a skipped word's cells empty. But a table that writes 0 for skips, or whose
    flag denies the skip, has lost those values. So has a table of nothing but total times, which
    is how self-paced reading is saved once its outliers are trimmed.
    """
    evidence = _evidence_of_fixation(recorded)
    empty = np.all([np.isnan(recorded[name]) for name in evidence], axis=0)
    if not evidence or not empty.any():
        return np.zeros(0, np.int64)
    fixated = np.any([recorded[name] > 0 for name in evidence], axis=0)
    are_lost = evidence == ["TRT"] or bool((~fixated & ~empty).any())
    skip = recorded.get("skip", np.nan)
    return np.flatnonzero(empty & (skip != 1) & (are_lost | (skip == 0)))


def _evidence_of_fixation(recorded: Measures) -> list[str]:
    gaze = (name for name in recorded if name in GAZE)
    return [name for name in gaze if MEASURES[name].unit != PROPORTION or name == "fixProp"]


def with_skips(recorded: Measures) -> Measures:
    """Add `fixProp`, and give a word without a fixation each measure's value for that, in place.

    A word was fixated if any count or duration is above 0. Skip flags are not asked, since they
    also mark words that were skipped at first and fixated later.
    """
    gaze = [name for name in recorded if name in GAZE]
    evidence = _evidence_of_fixation(recorded)
    bands = [name for name in recorded if name in BANDS]
    if not evidence and not bands:  # ERPs are recorded for every word, wherever the eyes were.
        return recorded
    # Some exports fill in zeros for a skipped word, but no band of a living brain is 0.
    has_eeg = np.any([np.abs(recorded[name]) > 0 for name in bands], axis=0)
    fixated = np.any([recorded[name] > 0 for name in evidence], axis=0) if evidence else has_eeg
    for name in gaze:
        recorded[name][~fixated] = MEASURES[name].if_skipped
    for name in bands:
        recorded[name][~(fixated & has_eeg)] = np.nan
    return recorded | {"fixProp": fixated.astype(np.float32)}


def sort_out_first_passes(files: Sequence[Trials], notes: Notes) -> None:
    """Tell from its zeros whether a column is of first passes, and rename it, in place.

    Files with the same columns are judged together: one reader may never have gone back.
    """
    alike = defaultdict(list)
    for file in files:
        if "fixProp" in file.measures and "duration" not in file.columns:
            alike[frozenset(file.columns.items())].append(file)
    for group in alike.values():
        _sort_out(group, notes)


def _sort_out(files: list[Trials], notes: Notes) -> None:
    def of_fixated(name: str) -> Doubles:
        held = [file.measures for file in files if name in file.measures]
        return np.concatenate([np.empty(0), *(own[name][own["fixProp"] > 0] for own in held)])

    source, columns, late = files[0].source, files[0].columns, of_fixated("skip") > 0
    unread = []
    for name, twin in _TWINS.items():
        values = of_fixated(name)
        zeros = np.count_nonzero(values == 0)
        blank = len(late) == len(values) and late.any() and np.array_equal(late, ~(values > 0))
        if blank or zeros > _RARE * len(values):
            column = columns.get(name, name)
            notes.add(f"{source}: {column} leaves out words skipped at first, so it is {twin}.")
        for own in (file.measures for file in files if name in file.measures):
            if blank or zeros > _RARE * len(values):
                own.setdefault(twin, own.pop(name))
            elif zeros:
                own[name][(own[name] == 0) & (own["fixProp"] > 0)] = np.nan
        unread.append((of_fixated(twin) == 0).any())
    bare = columns.get("skip", "").casefold() == "skip"
    if bare and not late.any() and (any(unread) or len(late) >= _SURELY_SOME_SKIPPED):
        notes.add(f"{source}: skip marks only words that were never fixated, so it is not used.")
        for file in files:
            file.measures.pop("skip", None)
    for own in (file.measures for file in files):
        if "skip" not in own and (twin := next((t for t in _TWINS.values() if t in own), "")):
            own["skip"] = np.where(np.isnan(own[twin]), np.nan, own[twin] == 0)
        for name in (name for name in own if name in GAZE and MEASURES[name].first_pass):
            if "skip" in own:
                own[name][own["skip"] > 0] = MEASURES[name].if_skipped
        if "SFD" in own:
            own["SFD"][own["SFD"] == 0] = np.nan


def available(recorded: Collection[str]) -> list[str]:
    """The recorded measures, and those that follow from them for a single reader."""
    names = dict.fromkeys(recorded)
    for name, measure in MEASURES.items():
        if measure.derive and names.keys() >= set(measure.sources):
            names[name] = None
    return list(names)


def values_of(recorded: Measures, name: str) -> Doubles:
    """One of the `available` measures."""
    if name in recorded or not (derive := MEASURES[name].derive):
        return recorded[name]
    sources = (values_of(recorded, source) for source in MEASURES[name].sources)
    return derive(*(np.asarray(values, np.float64) for values in sources))


def measured(recorded: Measures, name: str) -> Flags:
    """The words that a measure of gaze is about: those with a first pass, or with any fixation."""
    if MEASURES[name].first_pass and "skip" in recorded:
        return np.asarray(recorded["skip"] != 1)
    return recorded["fixProp"] > 0


def standardised(power: Doubles, readers: Ints) -> Doubles:
    """Band power as z-scores within each reader, whose skulls and caps scale it."""
    count, power = int(readers.max()) + 1, power[:, None]
    centred = power - group_means(power, readers, count)[readers]
    spread = np.sqrt(group_means(centred**2, readers, count))[readers]
    return np.ravel(centred / np.where(spread > 1e-12 * np.abs(power), spread, np.inf))


def context_features(measures: Measures, sentence_offsets: Ints) -> Measures:
    """The neighbours' fixation probability and first fixation duration; 0 beyond the sentence."""
    found: Measures = {}
    for feature in (MEASURES[name] for name in CONTEXT):
        if (values := measures.get(feature.sources[0])) is not None:
            # Shifting the column and blanking the sentences' edges takes no array of row numbers,
            # which for single readers' rows would add a tenth to the memory. Where a sentence is
            # shorter than the shift, blanking spills onto the next edge, which is blank anyway.
            found[feature.name] = shifted = np.roll(values, -(shift := feature.neighbour))
            edges = range(-shift, 0) if shift > 0 else range(-shift)
            np.put(shifted, sentence_offsets[:, None] + edges, 0, mode="wrap")
    return found
