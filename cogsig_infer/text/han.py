"""Divide Chinese and Japanese into words, in a text of any language."""

from dataclasses import dataclass

import numpy as np

from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_kernels import characters as kind
from cogsig_kernels.jit import Bytes, CodePoints, Flags, Ints

_KANA_SHARE = 0.2
"""Japanese has more kana than this among its characters, and Chinese that quotes some has fewer."""


@dataclass(frozen=True)
class HanRuns:
    """The unbroken runs of Han characters and kana in some texts."""

    points: CodePoints
    scripts: Bytes
    """These two are of all characters."""
    at: Ints
    """Where the runs' characters are. The other arrays are offsets into this one."""
    runs: Ints
    texts: Ints
    kana: Ints

    @staticmethod
    def of(points: CodePoints, scripts: Bytes, origins: Ints) -> "HanRuns | None":
        """None if the texts, which start at `origins`, have no such characters."""
        if not scripts.any():
            return None
        at = np.flatnonzero((scripts != kind.SPACED) & (scripts != kind.UNDIVIDED))
        opens, texts = np.append(np.diff(at, prepend=-2) > 1, True), at.searchsorted(origins)
        opens[texts] = True
        kana = np.flatnonzero(scripts[at] != kind.HAN)
        return HanRuns(points, scripts, at, np.flatnonzero(opens), texts, kana) if len(at) else None

    @property
    def firsts(self) -> Ints:
        """Each run's first character."""
        return self.at[self.runs[:-1]]

    @property
    def has_kana(self) -> Flags:
        """For each run."""
        return np.diff(self.kana.searchsorted(self.runs)) > 0

    def likely_japanese(self) -> Flags:
        """For each run, whether it has kana or its text has many."""
        has_many = np.diff(self.kana.searchsorted(self.texts)) > _KANA_SHARE * np.diff(self.texts)
        likely: Flags = has_many[self.texts.searchsorted(self.runs[:-1], "right") - 1]
        return likely | self.has_kana

    def word_starts(self, japanese: Flags) -> Flags:
        """For all characters, whether one of the runs' words starts there.

        The runs that are not `japanese` are divided as Chinese.
        """
        points, scripts = self.points[self.at], self.scripts[self.at]
        starts, is_japanese = np.zeros(len(points), np.bool_), japanese.repeat(np.diff(self.runs))
        starts[self.runs[:-1]] = True
        for code, own in (("ja", is_japanese), ("zh", ~is_japanese)):
            if own.any():
                shipped_lexicon(code).divide(points, scripts * own, starts)
        everywhere = np.zeros(len(self.points), np.bool_)
        everywhere[self.at] = starts
        return everywhere
