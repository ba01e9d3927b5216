"""Open the scorer that a bundle needs, and choose among its measures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import string_buffers, to_numpy
from cogsig_infer.bundle import Bundle, Manifest
from cogsig_infer.devices import Device
from cogsig_infer.errors import CogsigError
from cogsig_infer.features.format_1 import CHEAP
from cogsig_infer.inputs.roles import find_measure
from cogsig_infer.prediction.student import STUDENT, open_format_1_student, open_student
from cogsig_infer.tables.columns import listed
from cogsig_infer.words import Words, offsets_of
from cogsig_kernels.jit import Floats

ALL = "all"
USUAL_MEASURES = "usual_measures"
"""A manifest's setting: the measures to give unless others are asked for. By default, all."""
_FORMAT_1_BATCH_WORDS = 16_384
"""Its features are built for a whole batch at once, and take 300 bytes a word."""


@dataclass(frozen=True)
class Scorer:
    score: Callable[[Words], Floats]
    """Words × measures. Any thread may call it."""
    workers: int
    """How many batches to score at once, to use the threads that were asked for."""
    batch_words: int = 65_536

    def narrowed(self, manifest: Manifest, measures: Sequence[str]) -> "Scorer":
        """A scorer that gives just these `measures`."""
        if (every := list(manifest.measures)) == list(measures):
            return self
        columns = np.array([every.index(measure) for measure in measures])
        return replace(self, score=lambda words: self.score(words).take(columns, axis=1))


def open_scorer(bundle: Bundle, device: Device, threads: int) -> Scorer:
    scorer = _of_single_words(bundle, device, threads)
    return replace(scorer, score=partial(_in_parts, scorer.score, list(bundle.manifest.measures)))


def _of_single_words(bundle: Bundle, device: Device, threads: int) -> Scorer:
    if bundle.manifest.features == [STUDENT]:
        return Scorer(_by_language(open_student(bundle, device)), workers=threads)
    if bundle.manifest.features == [CHEAP]:
        return Scorer(open_format_1_student(bundle, device), threads, _FORMAT_1_BATCH_WORDS)
    # Imported here, so that the bundled models' start-up does not pay for it.
    from cogsig_infer.prediction.head import BATCH_WORDS, open_head

    return Scorer(_by_language(open_head(bundle, device, threads)), 1, BATCH_WORDS)


def _by_language(score: Callable[[Words], Floats]) -> Callable[[Words], Floats]:
    """A model scores one language at a time."""
    return lambda words: words.map_languages(score)


def _in_parts(score: Callable[[Words], Floats], measures: list[str], words: Words) -> Floats:
    """A word with spaces in it, as treebanks have for Vietnamese, is read as several."""
    offsets, data = string_buffers(words.text)
    if b" " not in data[offsets[0] : offsets[-1]].tobytes():
        return score(words)
    lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(words.text))
    edges = offsets_of(to_numpy(pc.list_value_length(lists)))
    values = score(words.recut(lists.flatten(), edges.take))
    columns = zip(measures, values.T, strict=True)
    return np.stack([_combining(name).reduceat(own, edges[:-1]) for name, own in columns], axis=1)


def _combining(measure: str) -> np.ufunc:
    """Times and counts add up. A first fixation, or the chance of any, is the likeliest part's."""
    if measure.removesuffix("_firstpass") in ("nFix", "NR", "GD", "GPT", "TRT", "TRD"):
        return np.add
    return np.minimum if measure == "skip" else np.maximum


def chosen_measures(manifest: Manifest, asked: str | Sequence[str] | None) -> tuple[str, ...]:
    """The measures as the model spells them, each once."""
    every = list(manifest.measures)
    names = [asked] if isinstance(asked, str) else list(asked or ())
    if not names:
        usual = manifest.settings.get(USUAL_MEASURES, ())
        return tuple([name for name in every if name in usual] or every)
    chosen = []
    for name in names:
        if own := find_measure(every, name):
            chosen.append(own)
        elif name == ALL:
            chosen += every
        else:
            raise CogsigError(
                f"The model does not predict {name}. Choose from {listed(every, 30)}, or {ALL}."
            )
    return tuple(dict.fromkeys(chosen))
