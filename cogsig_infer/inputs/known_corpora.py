"""The known corpora as ordinary tables, whatever layout their authors published them in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cogsig_infer.arrays import from_list, to_arrow, to_list
from cogsig_infer.corpora import CORPORA, corpus_files
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.roles import header_names
from cogsig_infer.measures import BANDS, CONTEXT
from cogsig_infer.tables import Chunk, PlainText, Source, Table, open_table, open_table_or_text
from cogsig_infer.tables.decoding import text_blocks
from cogsig_infer.tables.table import in_memory
from cogsig_kernels.jit import Doubles, Ints

WordColumns = dict[str, Any]
"""A word table's columns: NumPy's numbers, or Arrow's strings."""
_DECIMALS = 4
"""Published factors are rounded, and would leave a proportion a hair above 1."""
_MECO_COLUMNS = {"FFD": "firstfix_rt", "GD": "gaze_rt", "TRT": "total_rt"}
_CONJUNCTIONS = ("and", "or", "und", "oder", "ja", "että", "en", "als")
"""After these the hyphen is suspended, as in `pre- and post-war`, and the words stay apart."""
_COPCO_IDS = ("speechId", "paragraphId", "wordId")
# CopCo's `word_go_past_time` is left out, since it is wrong for words that were fixated once.
_COPCO_COLUMNS = {
    "nFix": "number_of_fixations",
    "FFD": "word_first_fix_dur",
    "GD": "word_first_pass_dur",
    "TRT": "word_total_fix_dur",
}
_HINDI_EXPERIMENTS = ("hnd1", "hnd2")
"""Each numbers its items from 1. The rest is practice."""
# The Hindi corpus's `FFD` is 0 for a word that was skipped at first, unlike its other times.
_HINDI_COLUMNS = {"GD": "FPRT", "GPT": "RPD", "TRT": "TFT", "FFD_firstpass": "FFD"}
# ZuCo's own loader calls the first three TFD, NFIX and FFD; the recordings say otherwise.
_ZUCO_GAZE = ("NFIX", "FFD", "TFD", "FPD", "FP", "NR", "RRP", "MFD", "TRD")
_ZUCO_COLUMNS = ("word", *_ZUCO_GAZE, *CONTEXT, *BANDS, "ner")


def open_corpus(name: str) -> Table | PlainText:
    """A known corpus by its name. It is downloaded if need be."""
    if (corpus := CORPORA[name]).layout == "fixations":
        from cogsig_infer.inputs.fixation_corpora import fixations_and_words  # It loads pandas.

        return fixations_and_words(name)[0]
    files = corpus_files(name)
    readers = {"meco": _meco_means, "copco": _copco_means, "hindi": _hindi_means}
    if corpus.layout in readers:
        return _means_table(name, readers[corpus.layout](files))
    if corpus.rescaled:
        return _in_own_units(open_table(files[0], header_names()), corpus.rescaled)
    return open_headerless(files[0]) or open_table_or_text(files[0], header_names())


def _meco_means(files: Sequence[Path]) -> WordColumns:
    """MECO L1 is published as means over all readers, and over those who fixated each word.

    MECO gave each half of a hyphenated word its own area. Their total times add up; the whole
    word's other measures cannot be told from means, and are left unknown.
    """
    (areas, places, means), (_, _, fixated) = map(_meco_areas, files)
    means["fixProp"] = np.where(means["TRT"] > 0, means["TRT"] / fixated["TRT"], 0).clip(max=1)
    starts = [
        at
        for at, area in enumerate(areas)
        if not (at and len(areas[at - 1]) > 1 and areas[at - 1].endswith("-"))
        or area in _CONJUNCTIONS
    ]
    stops = [*starts[1:], len(areas)]
    whole = np.subtract(stops, starts) == 1
    return {
        "text_id": places[starts, 0],
        "word_id": places[starts, 1],
        "word": from_list(["".join(areas[a:b]) for a, b in zip(starts, stops, strict=True)]),
        **{
            measure: np.where(whole | (measure == "TRT"), np.add.reduceat(values, starts), np.nan)
            for measure, values in means.items()
        },
    }


def _meco_areas(path: Path) -> tuple[list[str], Ints, dict[str, Doubles]]:
    """Each area once: its text, its passage and number, and its measures."""
    names = ["trialid", "ianum", "ia", *_MECO_COLUMNS.values()]
    chunk = open_table(path, names).whole(names)
    places, rows, _ = _distinct_places(chunk.numbers("trialid"), chunk.numbers("ianum"))
    areas = chunk.strings("ia").to_pylist()
    is_word = [bool(areas[row]) for row in rows]  # A doubled space got an area too.
    rows = rows[is_word]
    values = {measure: chunk.numbers(column)[rows] for measure, column in _MECO_COLUMNS.items()}
    return [areas[row] for row in rows], places[is_word], values


def _copco_means(files: Sequence[Path]) -> WordColumns:
    """CopCo has a file for each reader, who saw only some of the speeches.

    A text is a paragraph of a speech. `trialId` is only the order of showing.
    """
    names = [*_COPCO_IDS, "sentenceId", "word", *_COPCO_COLUMNS.values()]
    chunk = Chunk.join([open_table(path, names).whole(names) for path in files])
    ids, firsts, places = _distinct_places(*map(chunk.numbers, _COPCO_IDS))
    return {
        "text_id": _distinct_places(*ids.T[:-1])[2],
        "sentence_id": chunk.numbers("sentenceId")[firsts].astype(np.int64),
        "word_id": ids[:, -1],
        "word": chunk.strings("word").take(to_arrow(firsts)),
        **_reader_means(chunk, _COPCO_COLUMNS, places),
    }


def _hindi_means(files: Sequence[Path]) -> WordColumns:
    """The Potsdam-Allahabad Hindi corpus is an R data frame, with a row for each reader and word.

    A sentence's full stop was shown as a word of its own, and stays one.
    """
    names = ["expt", "item", "roi", "word_lex", *_HINDI_COLUMNS.values()]
    chunk = open_table(files[0], names).whole(names)
    experiments = np.array(chunk.strings("expt").to_pylist())
    counts = np.isin(experiments, _HINDI_EXPERIMENTS)
    chunk, experiment = (
        chunk.filter(counts),
        np.searchsorted(_HINDI_EXPERIMENTS, experiments[counts]),
    )
    ids, firsts, places = _distinct_places(experiment, chunk.numbers("item"), chunk.numbers("roi"))
    # In three cells a quote swallowed the source's next rows, whose words have no recordings.
    cells = to_list(chunk.strings("word_lex").take(to_arrow(firsts)))
    return {
        "sentence_id": _distinct_places(*ids.T[:-1])[2],
        "word_id": ids[:, -1],
        "word": from_list([cell.partition("\t")[0] for cell in cells]),
        **_reader_means(chunk, _HINDI_COLUMNS, places),
    }


def _means_table(name: str, columns: WordColumns) -> Table:
    arrays = [to_arrow(one) if isinstance(one, np.ndarray) else one for one in columns.values()]
    return in_memory(name, pa.RecordBatch.from_arrays(arrays, list(columns)))


def _in_own_units(table: Table, rescaled: Mapping[str, tuple[float, float]]) -> Table:
    """Undo a publisher's rescaling, given each measure's factor and offset."""
    chunk = table.whole()
    columns: WordColumns = {name: chunk.batch[name] for name in table.names}
    for measure, (factor, offset) in rescaled.items():
        columns[measure] = (chunk.numbers(measure) * factor + offset).round(_DECIMALS)
    return _means_table(table.source, columns)


def _distinct_places(*ids: NDArray[Any]) -> tuple[Ints, Ints, Ints]:
    """The distinct rows of `ids` in order, the first row that has each, and each row's place."""
    rows = np.column_stack(ids).astype(np.int64)
    return np.unique(rows, axis=0, return_index=True, return_inverse=True)


def _reader_means(chunk: Chunk, columns: Mapping[str, str], places: Ints) -> dict[str, Doubles]:
    """Each measure, and `fixProp`, over the readers who saw each word. An empty cell is a skip."""
    single = {measure: np.nan_to_num(chunk.numbers(name)) for measure, name in columns.items()}
    single["fixProp"] = np.sign(single["TRT"])
    readers = np.bincount(places)
    return {measure: np.bincount(places, values) / readers for measure, values in single.items()}


def open_headerless(source: Source) -> Table | None:
    """The layout that ZuCo's authors published: no header, and a blank line between sentences."""
    if not isinstance(source, str | Path) or not (path := Path(source)).is_file():
        return None
    with path.open("rb") as file:
        cells = file.readline(1000).split(b"\t")
    if len(cells) != len(_ZUCO_COLUMNS) or not all(map(bytes.isdigit, cells[1:-1])):
        return None
    lines = "".join(text_blocks(path, str(path), None)).replace("\r\n", "\n").split("\n")
    numbers = np.flatnonzero([bool(line.strip()) for line in lines]) + 1
    rows = [lines[number - 1].split("\t") for number in numbers]
    for number, row in zip(numbers, rows, strict=True):
        if len(row) != len(_ZUCO_COLUMNS):
            raise CogsigError(f"{path}, row {number}: expected {len(_ZUCO_COLUMNS)} cells.")
    opens = np.diff(numbers, prepend=-1) > 1
    sentence_ids = np.cumsum(opens) - 1
    word_ids = np.arange(len(rows)) - np.flatnonzero(opens)[sentence_ids]
    arrays = [to_arrow(sentence_ids), to_arrow(word_ids), *map(from_list, zip(*rows, strict=True))]
    batch = pa.RecordBatch.from_arrays(arrays, ["sentence_id", "word_id", *_ZUCO_COLUMNS])
    return in_memory(str(path), batch, numbers)
