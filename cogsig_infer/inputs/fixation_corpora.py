"""The known corpora of fixations, each as two ordinary tables: its fixations, and its words."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import pandas as pd
import pyarrow as pa

from cogsig_infer.corpora import corpus_files
from cogsig_infer.tables import Table, open_table
from cogsig_infer.tables.table import in_memory, one_batch

Frames = tuple[pd.DataFrame, pd.DataFrame]
_ZUCO_SAMPLE = 2
"""ZuCo counts time in samples, of this many milliseconds."""
_COPCO_PRACTICE = 1327
"""The speech on which readers practised. Paragraph -1 of any speech is no text either."""
_HINDI_PRACTICE = "prac"


@lru_cache(maxsize=1)  # A corpus's words are asked for right after its fixations.
def fixations_and_words(name: str) -> tuple[Table, Table]:
    """Each trial's fixations are in order."""
    read = {"zuco1-fixations": _zuco, "copco-fixations": _copco, "hindi-fixations": _hindi}[name]
    frames = read(corpus_files(name))
    fixations, words = (one_batch(pa.Table.from_pandas(f, preserve_index=False)) for f in frames)
    return in_memory(name, fixations), in_memory(f"the words of {name}", words)


def _frame(path: Path, texts: Sequence[str] = (), **columns: str) -> pd.DataFrame:
    """These columns under our own names. All but the `texts` hold numbers."""
    chunk = open_table(path, list(columns.values())).whole(list(columns.values()))
    return pd.DataFrame(
        {
            ours: chunk.strings(name).to_pylist() if ours in texts else chunk.numbers_or_nan(name)
            for ours, name in columns.items()
        }
    )


def _zuco(files: Sequence[Path]) -> Frames:
    fixations = _frame(files[0], ["reader"], reader="id", text_id="sn", word_id="wn", fix_dur="dur")
    fixations["fix_dur"] *= _ZUCO_SAMPLE
    fixations["fixation_id"] = fixations.groupby(["reader", "text_id"]).cumcount()
    return fixations, _frame(files[1], ["word"], text_id="SN", word_id="NW", word="WORD")


def _copco(files: Sequence[Path]) -> Frames:
    """Its interest areas are characters, and the first file lists those of each word."""
    columns = {"doc_id": "speechId", "paragraph_id": "paragraphId", "word_id": "wordId"}
    words = _frame(files[0], ["word", "area"], **columns, word="word", area="char_IA_ids")
    areas = words.assign(area=words.pop("area").map(json.loads)).explode("area")
    columns = {"doc_id": "speechid", "paragraph_id": "paragraphid"}
    columns |= {"area": "CURRENT_FIX_INTEREST_AREA_ID", "fix_dur": "CURRENT_FIX_DURATION"}
    fixations = pd.concat(
        _frame(path, [], **columns).assign(reader=path.stem) for path in files[1:]
    )
    fixations = fixations[(fixations.doc_id != _COPCO_PRACTICE) & (fixations.paragraph_id >= 0)]
    return fixations.merge(areas.astype({"area": float}), "left").drop(columns="area"), words


def _hindi(files: Sequence[Path]) -> Frames:
    """A sentence is an experiment's item. Three lack some words, and are left out."""
    ids = {"doc_id": "expt", "item": "item"}
    words = _frame(files[1], ["doc_id", "word"], **ids, word_id="roi", word="word_lex")
    words = words[words.doc_id != _HINDI_PRACTICE].drop_duplicates([*ids, "word_id"])
    words = words.groupby(list(ids)).filter(lambda rows: len(rows) == rows.word_id.max())
    columns = {"reader": "subj", "word_id": "word_id", "onset": "fix_start", "fix_dur": "dur"}
    fixations = _frame(files[0], ["doc_id", "reader"], **ids, **columns).sort_values("onset")
    return fixations.merge(words[list(ids)].drop_duplicates()), words
