"""Words with their recorded gaze: what training learns from and evaluation scores against."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cogsig_infer.corpora import CORPORA, Corpus
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.ids import grouped, key_hashes
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.roles import READER_COUNT, Roles, described, measure_named
from cogsig_infer.inputs.sources import Input, Sources, listed_sources
from cogsig_infer.inputs.values import Recording, checked_values
from cogsig_infer.inputs.word_tables import WordRows, holds_regions, whole_word_table
from cogsig_infer.measures import CMCL_MEASURES, MEASURES, UNKNOWN, declared_units
from cogsig_infer.recordings.preparing import open_pooled
from cogsig_infer.tables import Chunk, Source, Table, find_column
from cogsig_infer.tables.columns import listed
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Ints

_FEWEST_ITEMS = 5
"""With fewer, a fifth of the items cannot be held out. Each is then a long text in versions."""


@dataclass(frozen=True)
class GazeTable:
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
    rows: WordRows | None = None
    """The table as it was read, which tells how any split tokens were printed."""
    items: Ints | None = None
    """For each sentence, a number that it shares with the other conditions of its item."""

    @property
    def measures(self) -> list[str]:
        return list(self.units)

    def take(self, sentences: Ints) -> "GazeTable":
        rows = self.words.rows_of(sentences)
        words, values = self.words.take(sentences), self.values[rows]
        texts, items = (None if ids is None else ids[sentences] for ids in (self.texts, self.items))
        return replace(self, words=words, values=values, texts=texts, rows=None, items=items)

    def credit(self) -> dict[str, Any]:
        """This data's entry in a manifest."""
        size = {"sentences": self.words.sentence_count, "words": len(self.words)}
        terms = self.corpus and {"licence": self.corpus.licence, "citation": self.corpus.citation}
        return {"name": self.name, **size, **(terms or {})}


def read_recorded(
    sources: Sources,
    options: ReadOptions | None = None,
    *,
    measures: Sequence[str] = (),
    preferred: Sequence[str] = (),
) -> GazeTable:
    """Read a word table with numeric columns, per-reader recordings, or a known corpus by name.

    Without `measures`, it takes the `preferred` ones as far as the source has them; failing
    that the usual five; and failing that every numeric column that is not an id.
    """
    opened, prepared = open_pooled(sources, options or ReadOptions(), measures or preferred)
    corpus = opened.corpus
    if corpus and not (corpus.units or prepared):
        gaze = (name for name, one in CORPORA.items() if one.units and not one.only_for_testing)
        raise CogsigError(f"{opened.source} is not a corpus of gaze, such as {', '.join(gaze)}.")
    rows = whole_word_table(opened)
    if not len(rows.words):
        raise CogsigError(f"{opened.source} has a header but no rows.")
    if prepared or opened.table.find(READER_COUNT):
        _refuse_regions(opened, rows)
    usual = list(corpus.units) if corpus and corpus.units else CMCL_MEASURES
    columns = measure_columns(opened.roles, measures or preferred, required=bool(measures))
    columns = columns or measure_columns(opened.roles, usual) or _numeric_columns(rows)
    units = units_of(opened, list(columns))
    values = checked_values(means_of(rows, opened.options), columns, units)
    for measure, column in columns.items():
        if np.isnan(values[measure]).all():
            raise CogsigError(f"{opened.source}: {column} is empty. Choose others with --measures.")
    opened.options.notes.understand(opened.source, described(columns))
    reliability = {m: r for m, r in prepared.reliability.items() if m in units} if prepared else {}
    name = listed([_name(source) for source in listed_sources(sources)], 3)
    matrix = np.column_stack(list(values.values()))
    texts, items = _texts(rows), _items(rows)
    return GazeTable(name, rows.words, matrix, units, corpus, texts, reliability, rows, items)


def measure_columns(roles: Roles, wanted: Sequence[str], required: bool = False) -> dict[str, str]:
    """The column for each wanted measure, under any of its names.

    A measure that was asked for by its column's own name keeps that name.
    """
    found, table = {}, roles.table
    for name in wanted:
        measure, own = measure_named(name), table.find(name)
        if own and measure not in roles.named and (own not in roles.ignored or not measure):
            found[find_column(list(MEASURES), own) or own] = own
        elif measure and (column := roles.get(measure)):
            found[measure] = column
        elif required:
            raise CogsigError(
                f"{table.source} has no column {name}. It has: {listed(table.names, 20)}."
            )
    return found


def means_of(rows: WordRows, options: ReadOptions) -> Recording:
    """A word table's rows, for the check of values."""
    return Recording(rows.chunk, rows.words.sentence_of_word, as_recorded=options.as_recorded)


def units_of(opened: Input, measures: Sequence[str]) -> dict[str, str]:
    """What a known corpus declares, else what the user says, else what `prepare` writes."""
    known = {name: measure_named(name) or name for name in measures}
    if opened.corpus and opened.corpus.units:
        units = opened.corpus.units
    elif opened.options.units is None and opened.table.find(READER_COUNT):
        units = {name: measure.unit for name, measure in MEASURES.items()}
    else:
        units = declared_units(known.values(), opened.options.units)
    return {name: units.get(measure, UNKNOWN) for name, measure in known.items()}


def _refuse_regions(opened: Input, rows: WordRows) -> None:
    region = opened.table.find("region")
    # An earlier release wrote a region's name where a table had no words.
    if holds_regions(rows) or (region and rows.words.text.equals(rows.chunk.strings(region))):
        raise CogsigError(
            f"{opened.source} has a row for each region, and models are of single words. "
            "Give a row for each word, as cogsig prepare --level word makes from fixations."
        )


def _name(source: "Source | Input") -> str:
    if isinstance(source, Table | Input):
        return Path(source.source).name
    return Path(source).name if isinstance(source, str | Path) else "DataFrame"


def _texts(rows: WordRows) -> Ints | None:
    roles = rows.roles
    if "sentence_id" not in roles:
        return np.cumsum(rows.opens_run) - 1
    if not (names := roles.all("text_id") or roles.all("trial")):
        return None
    texts = key_hashes(rows.heads, [*names, *roles.groups.values()])
    return np.unique(texts, return_inverse=True)[1]


def _items(rows: WordRows) -> Ints | None:
    """None unless a text comes in several conditions. Of long texts, each sentence is an item."""
    roles, heads = rows.roles, rows.heads
    conditions = [name for name in roles.groups.values() if name not in roles.by_word]
    if not (conditions and roles.text_ids):
        return None
    items = grouped(key_hashes(heads, roles.text_ids))
    versions = grouped(items, key_hashes(heads, conditions))
    if versions.max() == items.max():
        return None
    if items.max() + 1 >= _FEWEST_ITEMS:
        return items
    places = np.empty_like(items)
    for version in range(versions.max() + 1):
        own = np.flatnonzero(versions == version)
        places[own] = np.arange(len(own))
    return grouped(items, places)


def _numeric_columns(rows: WordRows) -> dict[str, str]:
    chunk, ids = rows.chunk, (*rows.roles.key, *rows.roles.all("word_id", "word"), READER_COUNT)
    others = (name for name in chunk.batch.schema.names if name and name not in ids)
    if not (found := {name: name for name in others if _is_numeric(chunk, name)}):
        raise CogsigError(f"{chunk.source} has no column of numbers. Name one with --measures.")
    return found


def _is_numeric(chunk: Chunk, name: str) -> bool:
    try:
        return not np.isnan(chunk.numbers(name)).all()
    except CogsigError:
        return False
