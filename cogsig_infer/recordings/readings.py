"""All files' trials as one grid: a row for each word of each text that a reader read."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import Strings
from cogsig_infer.errors import CogsigError
from cogsig_infer.recordings.features import BANDS, GAZE, Measures, derived
from cogsig_infer.recordings.matching import Version, match_texts
from cogsig_infer.recordings.sentences import sentence_offsets
from cogsig_infer.recordings.trials import Findings, Trials, rows_of, run_offsets
from cogsig_infer.tables.columns import listed
from cogsig_infer.words import MAX_SENTENCE_WORDS, TOO_LONG, Words, offsets_of
from cogsig_kernels.jit import Flags, Ints

_MOST_SKIPPED = 5
"""A longer trial without any fixation was not read: the tracker lost the eye."""
MAX_ROWS = 50_000_000


@dataclass(frozen=True)
class Readings:
    words: Words
    """Each text's words, once."""
    text_offsets: Ints
    text_names: list[str]
    reader_names: list[str]
    readers: Ints
    texts: Ints
    """Reading `r` is of text `texts[r]` by reader `readers[r]`, and has a row for each word."""
    measures: Measures
    kept: dict[str, Strings]
    """For each row, the user's columns of text."""

    @property
    def present(self) -> Flags:
        """The rows that were in the files."""
        return ~np.isnan(self.measures["fixProp"])

    @property
    def lengths(self) -> Ints:
        return np.diff(self.text_offsets)[self.texts]

    @property
    def word_of_row(self) -> Ints:
        return rows_of(self.text_offsets[self.texts], self.lengths)

    @property
    def text_of_sentence(self) -> Ints:
        return np.searchsorted(self.text_offsets, self.words.offsets[:-1], "right") - 1


class _Trial(NamedTuple):
    file: int
    number: int
    text: int
    positions: Ints
    """Where each of its rows lies in the text."""


def gather(files: Sequence[Trials], findings: Findings) -> Readings:
    usable = [_read_trials(file, findings) for file in files]
    if not any(usable):
        reasons = "; ".join(dict.fromkeys(f"{o.what}s {o.reason}" for o in findings.left_out))
        raise CogsigError(f"{files[0].source}: no trial can be used. Left out: {reasons}.")
    texts = match_texts(files, usable, findings)
    names = _text_names(texts, files, findings)
    if all(re.search(r"\d", name) for name in names):  # The first reader may lack some.
        order = sorted(range(len(names)), key=lambda text: _natural(names[text]))
        names, texts = [names[text] for text in order], [texts[text] for text in order]
    text_offsets = offsets_of(np.array([len(versions[0].words) for versions in texts]))
    trials = _first_readings(_located(texts), files, findings)

    reader_names = sorted({files[t.file].readers[t.number] for t in trials}, key=_natural)
    numbers = {name: number for number, name in enumerate(reader_names)}
    pairs = [numbers[files[t.file].readers[t.number]] * len(texts) + t.text for t in trials]
    distinct, reading_of_trial = np.unique(pairs, return_inverse=True)
    readers, text_of_reading = np.divmod(distinct, len(texts))
    starts = offsets_of(np.diff(text_offsets)[text_of_reading])
    if starts[-1] > MAX_ROWS:
        raise CogsigError(
            f"Readers × words is over the limit of {MAX_ROWS:,}. Prepare it in parts."
        )
    measures, kept = _grid(files, trials, starts[reading_of_trial], int(starts[-1]), findings)
    words = _words(files, texts, text_offsets)
    return Readings(
        words, text_offsets, names, reader_names, readers, text_of_reading, measures, kept
    )


def _natural(name: str) -> tuple[str, str]:
    """Sorts `p2` before `p10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name), name


def _read_trials(file: Trials, findings: Findings) -> list[int]:
    if not len(file):
        return []
    fixated = np.add.reduceat(np.nan_to_num(file.measures["fixProp"]), file.offsets[:-1])
    unread = (fixated == 0) & (np.diff(file.offsets) > _MOST_SKIPPED)
    for trial in np.flatnonzero(unread).tolist():
        findings.omit("trial", "without a single fixation", file.where(trial))
    return list(np.flatnonzero(~unread).tolist())


def _text_names(
    texts: list[list[Version]], files: Sequence[Trials], findings: Findings
) -> list[str]:
    """The files' own ids if each text has just one and no other text has it; else 0, 1, 2…"""
    own = [{name for v in versions for c in v.copies for name in c.names} for versions in texts]
    names = [min(names) for names in own]
    if all(len(found) == 1 for found in own) and len(set(names) - {""}) == len(names):
        return names
    uses = Counter(name for found in own for name in found if name)
    shared = [name for name, count in uses.items() if count > 1]
    if shared and all(file.named_texts for file in files):
        findings.cautions.append(
            f"Trials with the same id ({listed(shared, 3)}) differ in wording, so they are "
            "separate texts, and text_id numbers the texts anew."
        )
    return list(map(str, range(len(texts))))


def _located(texts: list[list[Version]]) -> list[_Trial]:
    trials = []
    for text, versions in enumerate(texts):
        for version in versions:
            places = np.sort(np.fromiter(version.words, np.int64))
            for copy in version.copies:
                positions = places.searchsorted(np.fromiter(copy.words, np.int64))
                trials += [_Trial(file, number, text, positions) for file, number in copy.trials]
    return sorted(trials, key=lambda trial: (trial.file, trial.number))


def _first_readings(
    trials: list[_Trial], files: Sequence[Trials], findings: Findings
) -> list[_Trial]:
    """Leave out rereadings, but let one file give a reading's gaze and another its EEG."""
    signals = [
        {name in BANDS for name in file.measures if name in (*GAZE, *BANDS) and name != "fixProp"}
        or {False}
        for file in files
    ]
    seen: set[tuple[str, int, bool]] = set()
    firsts = []
    for trial in trials:
        file = files[trial.file]
        given = [(file.readers[trial.number], trial.text, is_eeg) for is_eeg in signals[trial.file]]
        if not seen.isdisjoint(given):
            findings.omit("trial", "of a text that the reader had read", file.where(trial.number))
        else:
            seen.update(given)
            firsts.append(trial)
    return firsts


def _grid(
    files: Sequence[Trials], trials: list[_Trial], starts: Ints, size: int, findings: Findings
) -> tuple[Measures, dict[str, Strings]]:
    """Put each trial's values in its reading's rows, which begin at `starts`."""
    measures: Measures = {}
    kept: dict[str, Strings] = {}
    filled = np.zeros(size, bool)
    for first, stop in zip(*_runs([trial.file for trial in trials]), strict=True):
        own, file = trials[first:stop], files[trials[first].file]
        lengths = np.array([len(trial.positions) for trial in own])
        rows = rows_of(file.offsets[[trial.number for trial in own]], lengths)
        targets = np.concatenate([t.positions for t in own]) + np.repeat(
            starts[first:stop], lengths
        )
        filled[targets] = True
        recorded = {name: values[rows] for name, values in file.measures.items()}
        for name, values in (recorded | derived(recorded)).items():
            if name not in measures:
                measures[name] = np.full(size, np.nan)
            # With gaze and EEG in two files, a word counts as fixated if either says so.
            measures[name][targets] = np.fmax(measures[name][targets], values)
        for name, cells in file.kept.items():
            sources = np.arange(size)
            sources[targets] = size + rows
            earlier = kept.get(name, pa.nulls(size, pa.string()))
            kept[name] = pa.concat_arrays([earlier, cells]).take(sources)
    reason = "that have no row, which are not counted as skips"
    where = ", ".join(dict.fromkeys(file.source for file in files[:3]))
    findings.omit("word reading", reason, where, size - int(filled.sum()))
    return measures, kept


def _runs(numbers: list[int]) -> tuple[list[int], list[int]]:
    offsets = run_offsets(np.array(numbers)).tolist()
    return offsets[:-1], offsets[1:]


def _words(files: Sequence[Trials], texts: list[list[Version]], text_offsets: Ints) -> Words:
    """Each text as its fullest trial has it, in the file's sentences if it marks any."""
    file_starts = offsets_of(np.array([len(file.words) for file in files]))
    rows = np.empty(text_offsets[-1], np.int64)
    marked = np.empty(len(texts), bool)
    for text, (version, *_) in enumerate(texts):
        places = np.sort(np.fromiter(version.words, np.int64))
        for copy in reversed(version.copies):
            file, trial = copy.trials[0]
            positions = places.searchsorted(np.fromiter(copy.words, np.int64))
            first = file_starts[file] + files[file].offsets[trial]
            rows[text_offsets[text] + positions] = np.arange(first, first + len(positions))
        marked[text] = all(files[c.trials[0][0]].sentences is not None for c in version.copies)
    words = pa.concat_arrays([file.words for file in files]).take(rows)
    ids = np.concatenate([0 * f.places if f.sentences is None else f.sentences for f in files])
    is_marked = np.append(np.repeat(marked, np.diff(text_offsets)), True)
    own = run_offsets(ids[rows])
    offsets = np.union1d(own[is_marked[own]], text_offsets)
    if not marked.all():
        split = sentence_offsets(words, text_offsets)
        offsets = np.union1d(offsets, split[~is_marked[split]])
    if np.diff(offsets).max() > MAX_SENTENCE_WORDS:
        raise CogsigError(f"{files[0].source}: {TOO_LONG}")
    return Words(words, offsets)
