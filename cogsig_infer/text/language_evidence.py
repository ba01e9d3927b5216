"""What its own words show of the language of a document, a paragraph or a sentence."""

import re
from functools import cache
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, from_list, string_buffers, to_list
from cogsig_infer.text.languages import LANGUAGES
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import composed, offsets_of
from cogsig_kernels import language_detection as kernels
from cogsig_kernels.frequencies import LEVELS_PER_ZIPF
from cogsig_kernels.jit import Bytes, Ints
from cogsig_models import LEXICONS

UNDIVIDED = "---"
"""Stands for any language with neither spaces between its words nor a lexicon."""
CODES = (*LANGUAGES, UNDIVIDED)
"""Kernels number the languages in this order, which is that of the shipped evidence."""
EVIDENCE = LEXICONS / "language_detection.npz"
DECOMPOSED = re.compile("[\u0300-\u036f\u1100-\u11ff\u3099\u309a]")
"""Accents, Korean letters and Japanese voicing marks that belong in one character with another."""

_LEAD_AMONG_CHOSEN = 3
"""Among the few languages that a user has chosen, one seldom leads by chance."""
_PIECE_WORDS, _LEAST_FITTING = 12, 0.5
"""Where languages mix, this share of the pieces of so many words still fit one of them."""
_LEAST_LISTED = 0.8
"""A list of a language's rare words fits it badly, yet its lexicon holds this share of them."""


class Proof(NamedTuple):
    """What it takes for a passage to leave the language around it. Margins are in Zipf."""

    opening: int
    """How many of its first words count."""
    lead: int
    """With a lead of 5, its words must be 10^5 times as likely in another language."""
    outer_opening: int = 0
    """How many words the passage around it was judged by. One that has them all stays."""
    doubt: int = 13
    """By how much it may fall short of fitting a language, as a short passage does by chance."""


class Evidence:
    """Some words, ready to be judged among the languages that are `given`, or among all."""

    def __init__(self, words: Strings, given: str | None) -> None:
        self._words, self.given = words, given
        self._text: kernels.Text | None = None
        if not given or "," in given:
            buffers = string_buffers(words)
            self._text = *buffers, *kernels.glance(*buffers, _tables().glance)

    def runs(self, sentences: Ints) -> Ints:
        """As `find_runs`. There are none if the user has given the one language."""
        if self._text is None:
            return np.zeros((0, 2), np.int64)
        return kernels.find_runs(self._text, sentences)

    def judge(self, firsts: Ints, stops: Ints, outer: Ints, around: Bytes, proof: Proof) -> Bytes:
        """As `detect_languages`, but with a language for each passage that it leaves open."""
        if self._text is None:
            return np.full(
                (len(firsts), around.shape[1] + 1), CODES.index(str(self.given)), np.uint8
            )
        lead = LEVELS_PER_ZIPF * (_LEAD_AMONG_CHOSEN if self.given else proof.lead)
        limits = proof.opening, proof.outer_opening, lead, LEVELS_PER_ZIPF * proof.doubt
        tables = _tables().scores, _candidates(self.given)
        found = kernels.detect_languages(firsts, stops, outer, around, limits, self._text, *tables)
        if kernels.NEEDS_COMPOSING in (listed := found.tobytes()) or kernels.FITS_NONE in listed:
            spans = np.stack([firsts, np.minimum(stops, firsts + proof.opening)], axis=1)
            for row in np.flatnonzero(found[:, 0] == kernels.FITS_NONE) if proof.doubt else ():
                found[row, 0] = self._of_misfit(
                    int(spans[row, 0]), int(spans[row, 1]), found[row, 1:]
                )
            if len(rows := np.flatnonzero(found[:, 0] == kernels.NEEDS_COMPOSING)):
                found[rows] = self._once_composed(spans[rows], found[rows, 1:].copy(), proof)
        return found

    def _once_composed(self, spans: Ints, around: Bytes, proof: Proof) -> Bytes:
        """With accents in one character with their letter, and without those that cannot be."""
        words = pa.concat_arrays([self._words[first:stop] for first, stop in spans.tolist()])
        is_marked = pc.match_substring_regex(words, DECOMPOSED.pattern)
        cleaned = [DECOMPOSED.sub("", composed(word)) for word in to_list(words.filter(is_marked))]
        words = cast(Strings, pc.replace_with_mask(words, is_marked, from_list(cleaned)))
        edges, proof = offsets_of(spans[:, 1] - spans[:, 0]), proof._replace(outer_opening=0)
        return Evidence(words, self.given).judge(edges[:-1], edges[1:], edges, around, proof)

    def _of_misfit(self, first: int, stop: int, around: Bytes) -> int:
        """A passage that fits no language may mix several, list rare words, or be in `und`."""
        assert self._text is not None
        if len(edges := np.arange(first, stop + 1, _PIECE_WORDS)) > 2:
            strictly = Proof(_PIECE_WORDS, lead=0, doubt=0)
            found = self.judge(edges[:-1], edges[1:], edges, around[None], strictly)[:, 0]
            fitting = found[(found != kernels.FITS_NONE) & (found != kernels.NO_LEXICON)]
            if len(fitting) > _LEAST_FITTING * len(found):
                return int(np.bincount(fitting).argmax())
        lexicon = shipped_lexicon(CODES[around[0]]).table
        share = kernels.listed_share(first, stop, self._text, _tables().scores, lexicon)
        return int(around[0]) if share >= _LEAST_LISTED else kernels.NO_LEXICON


class _Tables(NamedTuple):
    scores: kernels.Evidence
    glance: tuple[Bytes, kernels.Telltales]
    written: Bytes


@cache
def _tables() -> _Tables:
    with np.load(EVIDENCE) as arrays:
        scores = arrays["readings"], arrays["starts"], arrays["entries"], arrays["usual"]
        return _Tables(scores, (arrays["scripts"], arrays["telltales"]), arrays["written"])


@cache
def _candidates(given: str | None) -> Bytes:
    """Scripts × languages, as `detect_languages` takes them."""
    return _tables().written * np.isin(CODES, given.split(",") if given else CODES)
