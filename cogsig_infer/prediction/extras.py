"""The columns that `--add` puts after the measures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, from_list, to_arrow
from cogsig_infer.errors import CogsigError
from cogsig_infer.features.spelling import spell
from cogsig_infer.inputs.batches import NO_COLUMNS, WordBatch, with_columns
from cogsig_infer.inputs.options import Context
from cogsig_infer.inputs.passages import Passages
from cogsig_infer.text.languages import UNLISTED
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats
from cogsig_kernels.spelling import ZIPF

SURPRISAL, SURPRISAL_DECIMALS = "surprisal", 4
_UNCOUNTED = r"^[^\pL\pN]+|[^\pL\pN\pM]+$|[\p{Mn}\p{Cf}]"


@dataclass(frozen=True)
class Extra:
    column: Callable[[WordBatch], Any]
    """An Arrow array with a value for each row. Any thread may call it."""
    adds_up: bool = False
    """Whether a region has the sum of its words' values."""
    holds_for_text: bool = False
    """Whether all words of a text share the value, so that a summary can show it."""


def _length(batch: WordBatch) -> Any:
    """Characters, as reading research counts them: without punctuation at either end."""
    distinct = batch.words_of_rows.text.dictionary_encode()
    bare = pc.replace_substring_regex(distinct.dictionary, _UNCOUNTED, "")
    return pc.utf8_length(bare).take(distinct.indices)


def _zipf(batch: WordBatch) -> Any:
    def in_one_language(own: Words) -> Floats:
        if own.language in (None, UNLISTED):
            return np.full(len(own), np.nan, np.float32)
        spelt = spell(own.text, shipped_lexicon(own.language))
        return spelt.values[:, ZIPF].take(spelt.of_word)

    zipfs = to_arrow(batch.words_of_rows.map_languages(in_one_language).astype(float).round(2))
    return pc.if_else(pc.is_nan(zipfs), pa.nulls(len(zipfs), zipfs.type), zipfs)


def _surprisal(batch: WordBatch) -> Any:
    """`with_surprisal` has computed it, since a word's context may begin in an earlier batch."""
    assert batch.surprisal is not None
    return to_arrow(batch.surprisal.round(SURPRISAL_DECIMALS))


def _language(batch: WordBatch) -> Strings:
    words = batch.words_of_rows
    assert words.languages is not None
    codes, of_sentence = np.unique(words.languages, return_inverse=True)
    return from_list(codes.tolist()).take(to_arrow(np.repeat(of_sentence, words.lengths)))


EXTRAS = {
    "length": Extra(_length, adds_up=True),
    "zipf": Extra(_zipf),
    SURPRISAL: Extra(_surprisal, adds_up=True),
    "language": Extra(_language, holds_for_text=True),
}


Extras = Mapping[str, Extra]


def chosen_extras(add: Sequence[str], level: str) -> Extras:
    chosen = {}
    for given in [add] if isinstance(add, str) else add:
        if (name := str(given).casefold()) not in EXTRAS:
            raise CogsigError(f"There is no column {given!r} to add. Choose: {', '.join(EXTRAS)}.")
        extra = chosen[name] = EXTRAS[name]
        levels = ["word", "region"] if extra.adds_up else ["word"]
        if level not in levels and not extra.holds_for_text:
            raise CogsigError(
                f"--add {name} is for --level {' or '.join(levels)}: each word has its own."
            )
    return chosen


def context_for(extras: Extras, context: Context) -> Context | None:
    """None, unless a language model is to read the input."""
    if context not in get_args(Context):
        raise CogsigError(f"There is no context {context!r}. Choose sentence or text.")
    return context if SURPRISAL in extras else None


def labelled_with(extras: Extras, passages: Passages) -> Passages:
    """Give each passage the values of its first word."""
    if not extras:
        return passages
    firsts = to_arrow(passages.words.offsets[:-1][passages.opens])
    batch = WordBatch(passages.words, NO_COLUMNS)
    columns = {name: extra.column(batch).take(firsts) for name, extra in extras.items()}
    return replace(passages, labels=with_columns(passages.labels, columns))
