"""The columns that `--add` puts after the measures, and the check of all that a user asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Column, Strings, from_list, to_arrow, to_numpy
from cogsig_infer.errors import CogsigError
from cogsig_infer.features.spelling import spell
from cogsig_infer.inputs.batches import Batch, Context, Level, Request
from cogsig_infer.text.languages import LANGUAGES, UNLISTED
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Floats, Ints
from cogsig_kernels.spelling import ZIPF

SURPRISAL = "surprisal"
_CODES = from_list([*LANGUAGES])
_UNCOUNTED = r"^[^\pL\pN]+|[^\pL\pN\pM]+$|[\p{Mn}\p{Cf}]"


def _sums(column: Column, group: Ints, groups: int) -> Doubles:
    return np.bincount(group, to_numpy(column), groups)[:, None].astype(float)


@dataclass(frozen=True)
class Extra:
    column: Callable[[Batch], Column]
    """A value for each token. Any thread may call it."""
    total: Callable[[Doubles], Column] = lambda sums: to_arrow(sums[:, 0])
    """For the `levels` above the word, what makes a column of each group's `sums`."""
    sums: Callable[[Column, Ints, int], Doubles] = _sums
    """Of the tokens' column, each token's group and the number of groups: groups × sums."""
    levels: tuple[Level, ...] = ("word", "region")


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
    edges, languages = batch.tokens.by_language
    codes, of_stretch = np.unique(languages, return_inverse=True)
    return from_list(codes.tolist()).take(to_arrow(of_stretch.repeat(np.diff(edges))))


def _language_counts(column: Column, group: Ints, groups: int) -> Doubles:
    cells = group * len(_CODES) + to_numpy(pc.index_in(column, _CODES))
    return np.bincount(cells, minlength=groups * len(_CODES)).reshape(groups, -1).astype(float)


EXTRAS = {
    "length": Extra(_length, lambda sums: to_arrow(sums[:, 0].astype(np.int64))),
    "zipf": Extra(_zipf, levels=("word",)),
    SURPRISAL: Extra(_surprisal, lambda sums: to_arrow(_rounded(sums[:, 0]))),
    # A group is in the language of most of its words.
    "language": Extra(
        _language,
        lambda counts: _CODES.take(to_arrow(counts.argmax(axis=1))),
        _language_counts,
        get_args(Level),
    ),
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
        if level not in (levels := EXTRAS[name].levels):
            raise CogsigError(
                f"--add {name} is for --level {' or '.join(levels)}: each word has its own."
            )
    return Request(level, tuple(names), regions, context if SURPRISAL in names else None)
