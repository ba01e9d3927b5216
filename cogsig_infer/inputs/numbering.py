"""Any input's words under the same few ids, by which simulated fixations name them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import to_arrow
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.batches import Batch, Request
from cogsig_infer.inputs.grouping import TextStarts, input_batches
from cogsig_infer.inputs.kinds import Kind
from cogsig_infer.inputs.roles import column_option
from cogsig_infer.inputs.sources import Input
from cogsig_infer.inputs.texts import TEXT_ID, TEXT_KINDS
from cogsig_infer.inputs.tokens import printed_rows
from cogsig_infer.tables.columns import rename_collisions
from cogsig_infer.text.language_detection import LanguageDetector

IDS = (TEXT_ID, "sentence_id", "word_id", "word")


def numbered_words(opened: Input, detector: LanguageDetector) -> Iterator[Batch]:
    """One batch or more, with `opens_text`. Each word's labels are `IDS`, and any columns that
    tell texts apart or that the user keeps. Running text has the ids that `predict` gives it.
    """
    if opened.kind not in TEXT_KINDS:
        yield from _of_word_table(opened, detector)
        return
    if opened.kind == Kind.TEXT_TABLE and (groups := opened.roles.groups.values()):
        keep = [*opened.roles.all(TEXT_ID), *groups, *opened.options.keep]
        keep = [name for name in dict.fromkeys(keep) if name != TEXT_ID]
        opened = replace(opened, options=replace(opened.options, keep=keep))
    for batch in input_batches(opened, detector, Request(context="text")):
        yield replace(batch, labels=batch.labels.drop_columns(["start", "end"]))


def _of_word_table(opened: Input, detector: LanguageDetector) -> Iterator[Batch]:
    """Ids that the table lacks are counted. If it names no texts, each sentence is one."""
    if opened.holds_recordings or "reader" in opened.roles:
        raise CogsigError(
            f"{opened.source} has readers of its own. Make a word table of it with cogsig prepare "
            f"or, if it names no readers, give {column_option('reader', '')}."
        )
    kept = [*opened.roles.groups.values(), *opened.roles.all("region")]
    kept += map(opened.table.require, opened.options.keep)
    notes, starts, text, sentence = opened.options.notes.apart(), TextStarts(), -1, -1
    for part in printed_rows(opened, detector, kept, notes):
        roles, rows = part.roles, part.chunk.batch
        by_sentence = "sentence_id" in roles and not roles.all(TEXT_ID, "trial")
        opens = part.opens_run if by_sentence else starts.among(part)
        texts, sentences = text + opens.cumsum(), np.arange(len(opens))
        sentences -= np.maximum.accumulate(np.where(opens, sentences, -1 - sentence))
        text, sentence = (texts[-1], sentences[-1]) if len(opens) else (text, sentence)
        counted = texts.repeat(part.tokens.lengths), sentences.repeat(part.tokens.lengths)
        columns = dict(zip(IDS, map(to_arrow, (*counted, part.tokens.positions)), strict=False))
        own = {role: name for role in IDS if (name := roles.get(role))}
        if len(roles.all(TEXT_ID)) > 1 and own[TEXT_ID] != TEXT_ID:  # None names a text alone.
            del own[TEXT_ID]
        elif by_sentence:
            own[TEXT_ID] = own["sentence_id"]
        columns |= {role: rows[name] for role, name in own.items()}
        others = dict.fromkeys([*roles.passage_key, *kept])
        names = [name for name in others if name not in own.values()]
        columns |= zip(rename_collisions(names, IDS), rows.select(names).columns, strict=True)
        yield Batch(part.words, pa.record_batch(columns), shares=part.shares, opens_text=opens)
    opened.options.notes.absorb(notes)
