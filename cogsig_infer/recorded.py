"""Words with their recorded gaze: what training learns from and evaluation scores against."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cogsig_infer.corpora import CORPORA, Corpus, corpus_file
from cogsig_infer.errors import CogsigError
from cogsig_infer.recordings.meco import read_meco_means
from cogsig_infer.roles import Columns
from cogsig_infer.tables import Chunk, Source, find_column
from cogsig_infer.tables.columns import listed
from cogsig_infer.units import MEASURES, declared_units
from cogsig_infer.word_tables import WordRows, read_word_table
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Ints


@dataclass(frozen=True)
class Recorded:
    name: str
    words: Words
    values: Doubles
    """Words × measures, NaN where there is no recording."""
    units: dict[str, str]
    """Each measure's unit, in column order."""
    corpus: Corpus | None = None
    texts: Ints | None = None
    """For each sentence, the number of the text that it belongs to, where that is known."""
    reliability: dict[str, float] = field(default_factory=dict)
    """Each measure's split-half reliability, where there are enough readers."""
    notes: Sequence[str] = ()
    """What was left out of per-reader recordings, and why."""

    @property
    def measures(self) -> list[str]:
        return list(self.units)

    def take(self, sentences: Ints) -> "Recorded":
        rows = self.words.rows_of(sentences)
        words, texts = self.words.take(sentences), self.texts
        texts = None if texts is None else texts[sentences]
        return replace(self, words=words, values=self.values[rows], texts=texts)

    def credit(self) -> dict[str, Any]:
        """This data's entry in a manifest."""
        size = {"sentences": self.words.sentence_count, "words": len(self.words)}
        terms = self.corpus and {"licence": self.corpus.licence, "citation": self.corpus.citation}
        return {"name": self.name, **size, **(terms or {})}


def read_recorded(
    source: Source,
    *,
    measures: Sequence[str] = (),
    columns: Columns | None = None,
    encoding: str | None = None,
    units: str | None = None,
) -> Recorded:
    """Read a word table with numeric columns, or a known corpus by name.

    Without `measures`, it takes the usual five as far as the table has them, and failing that
    every numeric column that is not an id.
    """
    corpus = CORPORA.get(source) if isinstance(source, str) else None
    if corpus and not corpus.units:
        gaze = ", ".join(name for name, known in CORPORA.items() if known.units)
        raise CogsigError(f"{source} is not a corpus of gaze. These are: {gaze}.")
    if corpus and corpus.columns:
        words, means, texts = read_meco_means(corpus_file(str(source)), corpus)
        chosen = {m: corpus.units[m] for m in _chosen(str(source), list(means), measures)}
        values = np.column_stack([means[measure] for measure in chosen])
        return Recorded(str(source), words, values, chosen, corpus, texts)
    rows = read_word_table(corpus_file(str(source)) if corpus else source, columns, encoding)
    if not len(rows.words):
        raise CogsigError(f"{rows.chunk.source} has a header but no rows.")
    found = _measure_columns(rows, measures)
    declared = {m: corpus.units[m] for m in found} if corpus else declared_units(found, units)
    values = np.column_stack([_finite(rows.chunk, column) for column in found.values()])
    name = Path(source).name if isinstance(source, str | Path) else "DataFrame"
    return Recorded(name, rows.words, values, declared, corpus)


def _chosen(source: str, held: list[str], asked: Sequence[str]) -> list[str]:
    for measure in asked:
        if not find_column(held, measure):
            raise CogsigError(f"{source} has no measure {measure}. It has: {listed(held, 30)}.")
    return [str(find_column(held, measure)) for measure in asked] or held


def _measure_columns(rows: WordRows, asked: Sequence[str]) -> dict[str, str]:
    """The table's column for each measure. A usual measure goes by its usual spelling."""
    names, source = rows.chunk.batch.schema.names, rows.chunk.source
    found = {}
    for measure in asked or MEASURES:
        if column := find_column(names, measure, source=source):
            found[find_column(MEASURES, measure) or column] = column
        elif asked:
            raise CogsigError(f"{source} has no column {measure}. It has: {listed(names)}.")
    others = (name for name in names if name and name not in rows.layout.names)
    found = found or {name: name for name in others if _is_numeric(rows.chunk, name)}
    if not found:
        raise CogsigError(f"{source} has no column of numbers. Name one with --measures.")
    return found


def _is_numeric(chunk: Chunk, name: str) -> bool:
    try:
        return not np.isnan(chunk.numbers(name)).all()
    except CogsigError:
        return False


def _finite(chunk: Chunk, name: str) -> Doubles:
    values = chunk.numbers(name)
    if (endless := np.abs(values) > 1e30).any():
        raise chunk.error(int(endless.argmax()), f"{name} is too large. Leave such a cell empty.")
    if np.isnan(values).all():
        raise CogsigError(f"{chunk.source}: {name} is empty. Choose others with --measures.")
    return values
