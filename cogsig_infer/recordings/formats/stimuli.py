"""The file of words that goes with a report of fixations, in which skipped words leave no row."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import joined
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.ids import Coded, id_columns, id_labels, key_hashes, labels, run_offsets
from cogsig_infer.inputs.kinds import Kind
from cogsig_infer.inputs.numbering import IDS, numbered_words
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.roles import Roles
from cogsig_infer.inputs.sources import Input, open_source
from cogsig_infer.inputs.text_tables import text_cells
from cogsig_infer.inputs.texts import FIELD, TEXT_ID
from cogsig_infer.notes import Notes
from cogsig_infer.recordings.formats.reports import read_rows, word_ids
from cogsig_infer.recordings.formats.word_reports import sorted_words
from cogsig_infer.recordings.trials import Trials
from cogsig_infer.tables import Chunk, PlainText, Source
from cogsig_infer.tables.table import in_memory, join_batches
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.markup.reading import split_cells, split_document
from cogsig_infer.text.splitting import SplitText
from cogsig_kernels.jit import Ints

TEXT_NUMBER = "place among the texts"
"""The key of texts that come as strings. It counts from 1."""
_INDEX = "CURRENT_FIX_INTEREST_AREA_INDEX"
_SIMULATED = {"reader", *IDS, "fixation_id", "duration"}
"""The columns that `simulate` always writes."""


@dataclass(frozen=True)
class Texts:
    trials: Trials
    """One for each text, or for each reader's copy of it."""
    roles: Roles
    keys: dict[str, Coded]
    """For each of them, the columns that could name it."""
    as_simulated: bool = False
    """Whether the report has the columns of `simulate`, and numbers the words as that does."""


@dataclass
class Stimuli:
    """A word table, an interest-area report, a text table or plain text, for all the reports."""

    source: "Source | Input"
    options: ReadOptions
    used: bool = False
    _texts: dict[tuple[bool, ...], Texts] = field(default_factory=dict)

    def has(self, column: str) -> bool:
        """Whether it has such a column, for all readers alike."""
        if self._plain is not None or "reader" in self._opened.roles:
            return False
        return self._opened.table.find(column) not in (None, self._opened.roles.get("text"))

    def require_columns(self, report: Input) -> None:
        """A column that the user named must be in the report of fixations, or else in this file."""
        for name in report.lacking:
            if name in self._opened.lacking:
                report.table.require(name)

    def in_the_same_terms(self, report: Roles) -> Roles:
        """popEye numbers both words and areas: a report is read by the one that this file has."""
        if report.program == "popEye" and self._opened.kind == Kind.WORD_TABLE:
            for role in {"word_id", "word"} - report.named.keys():
                own = self._opened.roles.get(role)
                if own and (same := report.table.find(own)) and same not in report.in_use:
                    report = report.naming(role, same)
        return report

    def for_report(self, chunk: Chunk, report: Roles) -> tuple[Roles, Texts]:
        """The texts, divided and numbered as a report of fixations has them.

        If either file has no other name for a text than its sentence, both go by sentences.
        """
        self.used = True
        if {*report.table.names} >= _SIMULATED and (numbered := self._numbered):
            # A laboratory's own report may have these names too, but count its words otherwise.
            fitting = np.isin(key_hashes(chunk, IDS), key_hashes(numbered._rows[0], IDS))
            if fitting.mean() > 0.5:
                if FIELD in numbered._opened.roles.all(TEXT_ID):
                    report = _with_fields(report)
                report, texts = numbered._divided(chunk, report)
                return report, replace(texts, as_simulated=True)
        return self._divided(chunk, report)

    def _divided(self, chunk: Chunk, report: Roles) -> tuple[Roles, Texts]:
        sentence_id = report.get("sentence_id")
        by_index = report.require("word_id").upper() == _INDEX
        way = sentence_id in report.key, by_index, self._has_a_text_a_line(chunk, report)
        if way not in self._texts:
            self._texts[way] = self._read(*way)
        texts = self._texts[way]
        if sentence_id and texts.roles.get("sentence_id") in texts.roles.text_ids:
            report = report.by_sentence()
        return report, texts

    @property
    def _kept(self) -> list[str]:
        return [self._opened.table.require(name) for name in self.options.keep if self.has(name)]

    @cached_property
    def _opened(self) -> Input:
        return open_source(self.source, replace(self.options, keep=()), shared=True)

    @cached_property
    def _numbered(self) -> "Stimuli | None":
        """These texts as a word table, split and numbered as `simulate` does it, if it could."""
        options = replace(self.options, keep=self._kept, notes=Notes())
        opened = replace(self._opened, options=replace(self._opened.options, notes=options.notes))
        is_named = isinstance(self.source, str | Path) and not opened.corpus
        if self._plain is not None:
            opened = replace(opened, content=PlainText(opened.source, iter([self._plain])))
        elif is_named and not Path(str(self.source)).is_file():  # A pipe cannot be read twice.
            return None
        else:
            opened = replace(open_source(self.source, options, shared=True), in_memory=True)
        try:
            words = join_batches([one.labels for one in numbered_words(opened, LanguageDetector())])
        except CogsigError:
            return None
        table, groups = in_memory(opened.source, words), opened.options.by
        roles = Roles(table, by=tuple(map(table.require, groups)))
        # Our own `field` follows `text_id`. A kept column of that name comes after the word.
        if words.schema.names[1] == FIELD:
            roles = _with_fields(roles)
        # `text_id` may only count the rows, so the output needs the other columns, such as `item`.
        carried = [name for name in table.names if name not in (*IDS, *roles.groups.values())]
        source = Input(Kind.WORD_TABLE, opened.source, roles, self.options, self.options)
        return Stimuli(source, replace(self.options, keep=carried))

    @cached_property
    def _plain(self) -> str | None:
        content = self._opened.content
        return "".join(content.blocks) if isinstance(content, PlainText) else None

    @cached_property
    def _rows(self) -> tuple[Chunk, Roles]:
        opened = self._opened
        if self._plain is not None:
            return self._paragraphs(self._plain)
        if opened.kind == Kind.TEXT_TABLE:
            return _rows_of_texts(opened, _split_text_table(opened))
        roles = replace(opened.roles, has_words_file=False, single_readers=False, may_repeat=False)
        if roles.duration:
            raise CogsigError(
                f"{opened.source} holds fixations. --words needs a row for each word."
            )
        for measure in roles.measures:  # An interest-area report's own are not needed.
            roles = roles.naming(measure, "")
        return read_rows(roles, self._kept), roles

    def _paragraphs(self, text: str) -> tuple[Chunk, Roles]:
        source, options = self._opened.source, self._opened.options
        plain = PlainText(source, iter([text]))
        splits = split_document(
            plain, options.markup, LanguageDetector(), options.notes, in_words=True
        )
        batches = [_spread(split, split.text_of_word + 1, {}) for split in splits]
        return _rows_of_texts(self._opened, batches)

    def _has_a_text_a_line(self, chunk: Chunk, report: Roles) -> bool:
        """Lines are texts, and not a paragraph's, if the eyes never go past the longest of them."""
        if not (lines := (self._plain or "").splitlines()):
            return False
        longest = max(len(line.split()) for line in lines)
        paragraphs = np.bincount(labels(self._rows[0], TEXT_NUMBER).codes)
        ids = [*report.text_ids, *report.all("trial")]
        named = len(id_labels(chunk, ids[0]).values) if ids else 1
        furthest = np.quantile(word_ids(chunk, report.require("word_id"))[0], 0.99)
        several = named > len(paragraphs) or paragraphs.max() >= 1.5 * longest
        return bool(furthest <= longest + 1 and paragraphs.max() > longest and several)

    def _read(self, by_sentence: bool, by_index: bool, by_line: bool) -> Texts:
        chunk, roles = self._rows
        if by_line:
            chunk, roles = self._paragraphs("\n\n".join((self._plain or "").splitlines()))
            self.options.notes.understand(self._opened.source, "a text to a line")
        if by_sentence and "sentence_id" in roles:
            roles = roles.by_sentence()
        words = sorted_words(chunk, roles, "", self.options.notes, {})
        if by_index or "word_id" not in words.roles:  # Areas are usually numbered from 1.
            words = replace(words, trials=replace(words.trials, places=words.ranks))
        kept = {name: labels(chunk, name).take(words.rows) for name in self._kept}
        trials = replace(words.trials, kept=words.trials.kept | kept)
        return Texts(trials, words.roles, words.keys.values)


def _with_fields(roles: Roles) -> Roles:
    """Where a row holds several texts, such as a conversation's messages, each is a trial."""
    return roles.naming(TEXT_ID, TEXT_ID).naming(TEXT_ID, FIELD)


def in_regions(words: Trials) -> tuple[Trials, Ints]:
    """Each run of words with the same `region` as one row, and each word's row."""
    if "region" not in words.kept:
        raise CogsigError(
            f"{words.source} has no region column. Name it with --column region=NAME."
        )
    bounds = np.union1d(run_offsets(words.kept["region"].codes), words.offsets)
    for name, own in words.kept.items():
        if name not in words.groups and not np.isin(run_offsets(own.codes), bounds).all():
            raise CogsigError(f"{words.source}: {name} changes inside a region. Use --level word.")
    firsts, offsets = bounds[:-1], np.searchsorted(bounds, words.offsets)
    regions = replace(
        words,
        offsets=offsets,
        words=Coded.of(joined(words.words.strings(), bounds, " ")),
        places=np.arange(len(firsts)) - np.repeat(offsets[:-1], np.diff(offsets)),
        sentences=None if words.sentences is None else words.sentences[firsts],
        kept={name: own.take(firsts) for name, own in words.kept.items()},
    )
    return regions, np.repeat(np.arange(len(firsts)), np.diff(bounds))


def _split_text_table(opened: Input) -> list[Any]:
    """A row for each word, with the other cells of its text's row."""
    table, text = opened.table, opened.roles.get("text")
    others = [name for name in dict.fromkeys(table.names) if name and name != text]
    options, batches, before = replace(opened.options, keep=others), [], 1
    for cells in text_cells(replace(opened, options=options)):
        assert cells.chunk is not None
        split = split_cells(
            cells.texts,
            options.markup,
            LanguageDetector(),
            options.notes,
            table.source,
            in_words=True,
        )
        rows = cells.rows[split.text_of_word]
        names = id_columns(cells.chunk, [text, *opened.roles.all("word", "word_id", "region")])
        own = {name: cells.chunk.strings(name).take(rows) for name in names}
        batches.append(_spread(split, rows + before, own))
        before += len(cells.chunk)
    return batches


def _spread(split: SplitText, numbers: Ints, cells: dict[str, Any]) -> Any:
    return pa.RecordBatch.from_pydict({**cells, TEXT_NUMBER: numbers, "word": split.words.text})


def _rows_of_texts(opened: Input, batches: list[Any]) -> tuple[Chunk, Roles]:
    """Split texts as a word table. Each is a trial of its own, whatever its ids."""
    batch = pa.concat_batches(batches)
    numbers = batch[TEXT_NUMBER].to_numpy()
    places = np.arange(len(numbers)) - np.searchsorted(numbers, numbers) + 1
    table = in_memory(opened.source, batch.append_column("word_id", pa.array(places)))
    own = opened.content if isinstance(opened.content, Roles) else Roles(table)
    names = own.all("text_id") or own.all("id") or own.all("sentence_id") or [TEXT_NUMBER]
    named = {role: tuple(own.all(role)) or ("",) for role in ("reader", "condition", "session")}
    named |= {"word": ("word",), "word_id": ("word_id",), "sentence_id": ("",), "text": ("",)}
    named |= {"text_id": ("", *names), "trial": ("", *own.all("trial"), TEXT_NUMBER)}
    roles = Roles(table, named | {"duration": ("",)}, by=own.by)
    return read_rows(roles), roles
