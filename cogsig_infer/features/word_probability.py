"""A word's surprisal: that of its subwords, and that it ends there.

GPT-2 and its like put the space at the front of a word's first subword. So they pay for ending one
word only with the next, and the probabilities of `mat` and `matron` overlap. As in Pimentel and
Meister (2024) and Oh and Schuler (2024), that cost is moved back to the word that ends.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cogsig_infer.bundle import Bundle
from cogsig_infer.devices import Device
from cogsig_infer.features.exports import SURPRISAL
from cogsig_infer.features.transformer import Transformer
from cogsig_infer.progress import Progress, silent
from cogsig_infer.words import offsets_of
from cogsig_kernels.jit import Doubles, Floats, Ints

Printed = tuple[str, ...]
"""A context: words that are read together, each with the space after it if it has one."""

_SUBWORD, _BOUNDARY, _OPENING = range(3)
"""The graph's columns, in bits: for the subword; for any space or the end of text in its place;
and for any subword that, like it, does or does not begin with a space."""
_REMEMBERED_WORDS = 1_000_000


@dataclass(frozen=True)
class _Encoded:
    ids: list[int]
    ends: Ints
    """Where each subword ends, in characters."""


class LanguageModel:
    """An exported causal model. It reads a context once, however often that comes again."""

    def __init__(self, bundle: Bundle, device: Device, threads: int | None) -> None:
        self.language = bundle.manifest.language
        self._model = Transformer(bundle, SURPRISAL, device, threads)
        self._known: dict[Printed, Doubles] = {}
        self._known_words = 0

    def surprisals(self, contexts: Sequence[Printed], progress: Progress = silent) -> Doubles:
        """In bits, for each word of each context."""
        if self._known_words > _REMEMBERED_WORDS:
            self._known, self._known_words = {}, 0
        known = self._known  # Another thread may replace it.
        if new := [context for context in dict.fromkeys(contexts) if context not in known]:
            encoded = [self._encoded(context) for context in new]
            for context, own, bits in zip(new, encoded, self._bits(encoded, progress), strict=True):
                known[context] = _by_word(context, own.ends, bits.astype(float))
            self._known_words += sum(map(len, new))
        return np.concatenate([np.zeros(0), *(known[context] for context in contexts)])

    def _encoded(self, context: Printed) -> _Encoded:
        text = "".join(context).removesuffix(" ")
        found = self._model.tokenizer.encode(text, add_special_tokens=False)
        return _Encoded(found.ids, np.array([end for _, end in found.offsets], np.int64))

    def _bits(self, encoded: list[_Encoded], progress: Progress) -> list[Floats]:
        """For each context, a row for each subword and one for whatever comes after the last."""
        ids = np.array([id_ for own in encoded for id_ in (*own.ids, 0)], np.int64)
        offsets = offsets_of(np.array([len(own.ids) + 1 for own in encoded]))
        bits, done = np.zeros((len(ids), self._model.width), np.float32), 0
        for places, outputs in self._model.outputs(ids, offsets):
            bits[places] = outputs
            progress("Computing surprisal", done := done + len(places), len(ids))
        return np.split(bits, offsets[1:-1])


def _by_word(context: Printed, subword_ends: Ints, bits: Doubles) -> Doubles:
    if not len(subword_ends):
        return np.zeros(len(context))
    lengths = np.array([len(word) for word in context])
    spaced = np.array([word.endswith(" ") for word in context])
    word_ends = np.cumsum(lengths) - spaced
    # The surprisal of the text up to each word's end. Where no space divides two words, a subword
    # may lie in both, and is shared by its characters.
    so_far = np.cumsum(bits[:-1, _SUBWORD]) - bits[0, _OPENING]
    ends_character = np.diff(subword_ends, append=subword_ends[-1] + 1) > 0
    places, totals = np.append(0, subword_ends[ends_character]), so_far[ends_character]
    to_word = np.interp(word_ends, places, np.append(0, totals))
    following = np.searchsorted(subword_ends, word_ends, "right")
    to_word += np.where(spaced, bits[following, _BOUNDARY], 0)
    own = np.zeros(len(context))  # It stays 0 for a word of invisible characters.
    own[lengths > 0] = np.diff(to_word[lengths > 0], prepend=0)
    return np.maximum(own, 0)
