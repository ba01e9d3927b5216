"""The columns that `--add` puts after the measures, and the check of all that a user asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cogsig_infer.arrays import Column, Strings, from_list, to_arrow
from cogsig_infer.errors import CogsigError
from cogsig_infer.features.spelling import spell
from cogsig_infer.inputs.batches import Batch, Context, Level, Request
from cogsig_infer.text.languages import UNLISTED
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Floats
from cogsig_kernels.spelling import ZIPF

SURPRISAL = "surprisal"
_UNCOUNTED = r"^[^\pL\pN]+|[^\pL\pN\pM]+$|[\p{Mn}\p{Cf}]"


@dataclass(frozen=True)
class Extra:
    column: Callable[[Batch], Column]
    """A value for each token. Any thread may call it."""
    total: Callable[[Doubles], NDArray[Any]] | None = None
    """If a region has the sum of its words' values, what makes a column of those sums."""
    holds_for_text: bool = False
    """Whether all words of a text share the value, so that a summary can show it."""


def _length(batch: Batch) -> Column:
    """Characters, as reading research counts them: without punctuation at either end."""
    distinct = batch.tokens.text.dictionary_encode()
    bare = pc.replace_substring_regex(distinct.dictionary, _UNCOUNTED, "")
    return cast(Column, pc.utf8_length(bare).take(distinct.indices))


def _zipf(batch: Batch) -> Column:
    def in_one_language(own: Words) -> Floats:
        if own.language in (None, UNLISTED):
            return np.full(len(own), np.nan, np.float32)
        spelt = spell(own.text, shipped_lexicon(own.language))
        return spelt.values[:, ZIPF].take(spelt.of_word)

    zipfs = to_arrow(batch.tokens.map_languages(in_one_language).astype(float).round(2))
    return cast(Column, pc.if_else(pc.is_nan(zipfs), pa.nulls(len(zipfs), zipfs.type), zipfs))


def _surprisal(batch: Batch) -> Column:
    """`Surprisal.added_to` has computed it, as a word's context may begin in an earlier batch."""
    assert batch.surprisal is not None
    return to_arrow(_rounded(batch.surprisal))


def _rounded(bits: Doubles) -> Doubles:
    return bits.round(4)


def _language(batch: Batch) -> Strings:
    words = batch.tokens
    assert words.languages is not None
    codes, of_sentence = np.unique(words.languages, return_inverse=True)
    return from_list(codes.tolist()).take(to_arrow(np.repeat(of_sentence, words.lengths)))


EXTRAS = {
    "length": Extra(_length, lambda sums: sums.astype(np.int64)),
    "zipf": Extra(_zipf),
    SURPRISAL: Extra(_surprisal, _rounded),
    "language": Extra(_language, holds_for_text=True),
}


def checked_request(
    level: Level, add: Sequence[str], regions: str | None, context: Context
) -> Request:
    if level not in get_args(Level):
        raise CogsigError(f"There is no level {level!r}. Choose word, region, sentence or text.")
    if regions is not None and level != "region":
        raise CogsigError("--regions is for --level region.")
    if regions is not None and not regions.strip(" "):
        raise CogsigError("--regions needs a separator other than a space, such as / or |.")
    if context not in get_args(Context):
        raise CogsigError(f"There is no context {context!r}. Choose sentence or text.")
    names = {str(given).casefold(): given for given in ([add] if isinstance(add, str) else add)}
    for name, given in names.items():
        if name not in EXTRAS:
            raise CogsigError(f"There is no column {given!r} to add. Choose: {', '.join(EXTRAS)}.")
        levels = ["word", "region"] if EXTRAS[name].total else ["word"]
        if level not in levels and not EXTRAS[name].holds_for_text:
            raise CogsigError(
                f"--add {name} is for --level {' or '.join(levels)}: each word has its own."
            )
    return Request(level, tuple(names), regions, context if SURPRISAL in names else None)
