"""ZuCo 1.0 and 2.0: one MATLAB file for each reader and task."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.ids import Coded
from cogsig_infer.inputs.values import LARGEST
from cogsig_infer.measures import BANDS, Measures
from cogsig_infer.notes import Notes
from cogsig_infer.recordings.deriving import with_skips
from cogsig_infer.recordings.formats.matlab import Cell, MatlabSentence, read_sentences
from cogsig_infer.recordings.trials import Trials, place_of
from cogsig_infer.words import offsets_of
from cogsig_kernels.jit import Doubles

SAMPLE_MS = 2.0
"""ZuCo counts durations in samples, at 500 Hz."""
_GAZE_FIELDS = {"nFix": "nFixations", "FFD": "FFD", "GD": "GD", "GPT": "GPT", "TRT": "TRT"}
_FILE_NAME = re.compile(r"results(\w+?)_(SR|NR|TSR)", re.IGNORECASE)


@dataclass(frozen=True)
class _Read:
    words: list[str]
    values: Doubles
    """Words × the gaze fields and then the bands."""
    blanks: int


def read_zuco(path: Path, file_reader: str, window: str, notes: Notes) -> Trials:
    name = _FILE_NAME.match(path.name)
    reader = name[1] if name else file_reader
    if name and name[2].upper() == "TSR":
        notes.add(f"{path} is task-specific reading, not normal reading.")
    fields = [*_GAZE_FIELDS.values(), *(f"{window}_{band}" for band in BANDS)]
    container, sentences = read_sentences(path, ["content", *fields], partial(_read, fields))
    read = {}
    for number, sentence in enumerate(sentences):
        text = f"{name[2].upper()}_{number}" if name else str(number)
        where = place_of(str(path), reader, text)
        if sentence is None:
            notes.omit("sentence", "without a recording", where)
        else:
            notes.omit("area", "without a word", where, sentence.blanks)
            read[text] = sentence
    if not read:
        raise CogsigError(f"{path} has no sentence with words and their fixations.")
    values = np.concatenate([sentence.values for sentence in read.values()])
    if (np.abs(values) > LARGEST).any() or (values[:, : len(_GAZE_FIELDS)] < 0).any():
        raise CogsigError(f"{path} is damaged: it has negative or endless values.")
    values[:, 1 : len(_GAZE_FIELDS)] *= SAMPLE_MS
    columns = zip([*_GAZE_FIELDS, *BANDS], values.T, strict=True)
    recorded: Measures = {name: column for name, column in columns if not np.isnan(column).all()}
    if not recorded:
        raise CogsigError(f"{path} has no fixation on any word.")
    lengths = np.array([len(sentence.words) for sentence in read.values()])
    offsets = offsets_of(lengths)
    return Trials(
        str(path),
        f"ZuCo file (MATLAB {container})",
        readers=[reader] * len(read),
        names=list(read),
        offsets=offsets,
        words=Coded.of(pa.array([word for sentence in read.values() for word in sentence.words])),
        places=np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths),
        sentences=np.zeros(offsets[-1], np.int64),
        measures=with_skips(recorded),
        window=window if recorded.keys() & BANDS else None,
    )


def _read(fields: list[str], sentence: MatlabSentence) -> _Read | None:
    """None if the sentence has no words, or nothing to tell which were fixated."""
    cells, gaze = sentence.fields, fields[: len(_GAZE_FIELDS)]
    if "content" not in cells or not cells.keys() & gaze:
        return None
    # Punctuation alone has an entry like any word. Only an entry without text is no word.
    texts = {word: _text(cells["content"](word)) for word in range(sentence.length)}
    words = [word for word, text in texts.items() if text]
    values = np.full((len(words), len(fields)), np.nan)
    vectors = {}
    for row, word in enumerate(words):
        for column, field in enumerate(fields):
            if column == len(gaze) and not (values[row] > 0).any():  # Skipped, so without EEG.
                break
            cell = cells[field](word) if field in cells else np.empty(0)
            if len(cell) and field in gaze:
                values[row, column] = cell[0]
            elif len(cell):
                vectors[row, column - len(gaze)] = cell
    power = np.full((len(words), len(BANDS), max(map(len, vectors.values()), default=0)), np.nan)
    for (row, band), vector in vectors.items():
        power[row, band, : len(vector)] = vector
    electrodes = np.count_nonzero(~np.isnan(power), axis=2)
    values[:, len(gaze) :] = np.nansum(power, axis=2) / np.where(electrodes, electrodes, np.nan)
    blanks = sentence.length - len(words)
    return _Read([texts[word] for word in words], values, blanks) if words else None


def _text(cell: Cell) -> str:
    units = cell[cell > 0].clip(max=0xFFFD).astype("<u2")
    return units.tobytes().decode("utf-16-le", "replace").strip()
