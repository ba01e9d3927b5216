"""Divide Chinese and Japanese into words, in a text of any language."""

import numpy as np

from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import offsets_of
from cogsig_kernels import characters as kind
from cogsig_kernels.jit import Bytes, CodePoints, Flags, Ints

_KANA_SHARE = 0.2
"""A Japanese text has more kana than this among its characters, and one that quotes some fewer."""


class HanRuns:
    """The unbroken runs of Han characters and kana in some texts, which start at `origins`.

    A run with kana is Japanese. So, at first guess, is any other in a text with many kana.
    """

    def __init__(
        self, points: CodePoints, scripts: Bytes, origins: Ints, are_japanese: bool
    ) -> None:
        self.word_starts = np.zeros(len(points), np.bool_)
        """For each character of the texts, whether one of the runs' words starts there."""
        self._points, self._scripts = points, scripts
        self._at = np.flatnonzero((scripts != kind.SPACED) & (scripts != kind.UNDIVIDED))
        # The following are offsets into `_at`.
        opens = np.append(np.diff(self._at, prepend=-2) > 1, True)
        opens[texts := self._at.searchsorted(origins)] = True
        self._runs, kana = np.flatnonzero(opens), np.flatnonzero(scripts[self._at] != kind.HAN)

        self._has_kana = np.diff(kana.searchsorted(self._runs)) > 0
        has_many = np.diff(kana.searchsorted(texts)) > _KANA_SHARE * np.diff(origins)
        text_of_run = texts.searchsorted(self._runs[:-1], "right") - 1
        self._are_japanese = self._has_kana | has_many[text_of_run] | are_japanese
        self._divide(np.ones(len(text_of_run), np.bool_))

    def mend(self, sentences: Ints, are_japanese: Flags) -> bool:
        """Go by the languages of the sentences that start there. Returns whether words changed."""
        sentence_of_run = sentences.searchsorted(self._at[self._runs[:-1]], "right") - 1
        guessed, self._are_japanese = (
            self._are_japanese,
            self._has_kana | are_japanese[sentence_of_run],
        )
        return self._divide(guessed != self._are_japanese)

    def _divide(self, runs: Flags) -> bool:
        changed, lengths = False, np.diff(self._runs)
        for code, own in (("ja", runs & self._are_japanese), ("zh", runs & ~self._are_japanese)):
            if own.any():
                at, starts = self._at[own.repeat(lengths)], np.zeros(lengths[own].sum(), np.bool_)
                starts[offsets_of(lengths[own])[:-1]] = True
                shipped_lexicon(code).divide(self._points[at], self._scripts[at], starts)
                changed |= bool((self.word_starts[at] != starts).any())
                self.word_starts[at] = starts
        return changed
