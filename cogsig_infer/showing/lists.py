"""The places worth a look: the slowest sentences per word, and the largest errors."""

from dataclasses import dataclass

import numpy as np

from cogsig_infer.measures import MILLISECONDS
from cogsig_infer.showing.document import Document, Paragraph
from cogsig_infer.showing.layers import Layer
from cogsig_infer.text.markup.visible import Block
from cogsig_kernels.jit import Flags, Ints

_SENTENCES, _CAUSES, _ERRORS = 5, 3, 8
"""How many slow sentences are listed, the words blamed for each, and the errors listed."""
_FEWEST_WORDS = 4
"""A lone long word would otherwise top every list of slow sentences."""
_CANDIDATES = 500
"""How far down to look for sentences that are not copies of a slower one."""
_SENTENCE_WORDS, _ERROR_WORDS, _LONGEST_WORD = 24, 7, 40
"""The words quoted of a slow sentence and around an error, and the letters quoted of a word."""
_BLIND_SPOT = (
    "Long and rare words drive this. Grammar and meaning are not seen, "
    "so a tangled sentence of short words can rank as quick."
)


@dataclass(frozen=True)
class Entry:
    first: int
    stop: int
    """It leads to the words from `first` up to `stop`."""
    paragraph: Paragraph
    figure: str
    comparison: str
    pieces: list[tuple[str, bool]]
    """The excerpt, each piece with whether it stands out."""
    causes: list[tuple[str, str]]
    """Words, and their values."""


@dataclass(frozen=True)
class Ranking:
    title: str
    caption: str
    entries: list[Entry]
    caution: str = ""


def slowest_sentences(document: Document, prose: Flags, layer: Layer) -> Ranking:
    """The sentences of prose whose mean over words is furthest above the text's."""
    words, values, scale = document.words, layer.predicted.values, layer.predicted.scale
    lengths, firsts, average = words.lengths, words.offsets[:-1], float(values.mean())
    means = np.add.reduceat(values, firsts) / lengths
    fit = np.flatnonzero(
        np.isin(document.blocks, (Block.PLAIN, Block.LIST_ITEM))
        & (lengths >= _FEWEST_WORDS)
        & (np.add.reduceat(prose * 1.0, firsts) >= lengths / 2)
        & (means - average > abs(average) / 200)  # Any less would be shown as 0% above it.
    )
    entries = []
    for at in _distinct(document, fit[np.argsort(-means[fit], kind="stable")][:_CANDIDATES]):
        first, stop = words.offsets[at : at + 2].tolist()
        slowest = first + np.argsort(-values[first:stop], kind="stable")[:_CAUSES]
        causes = slowest[values[slowest] > means[at]].tolist() or [int(slowest[0])]
        above = f"{means[at] / average - 1:.0%} above" if average > 0 else "above"
        entries.append(
            Entry(
                *(first, stop, document.paragraph_of(first)),
                f"{scale.written(means[at])} a word",
                f"{above} average",
                _excerpt(document, range(first, stop), causes, _SENTENCE_WORDS),
                [(_bare(_word(document, word)), scale.written(values[word])) for word in causes],
            )
        )
    return Ranking(
        f"{'Slowest' if scale.unit == MILLISECONDS else 'Highest'} sentences per word",
        f"{layer.title}, as predicted. The text's average is {scale.written(average)} a word.",
        entries,
        _BLIND_SPOT,
    )


def largest_errors(document: Document, layer: Layer) -> Ranking:
    """The words whose prediction is furthest from their recording, if the two share a unit."""
    entries = []
    if layer.difference and layer.recorded:
        errors, written = layer.difference.values, layer.predicted.scale.written
        sizes = np.nan_to_num(np.abs(errors))
        worst = np.argsort(-sizes, kind="stable")[:_ERRORS]
        for word in worst[sizes[worst] > 0].tolist():
            paragraph = document.paragraph_of(word)
            predicted, recorded = layer.predicted.values[word], layer.recorded.values[word]
            entries.append(
                Entry(
                    *(word, word + 1, paragraph),
                    f"{written(sizes[word])} too {'high' if errors[word] > 0 else 'low'}",
                    f"{written(predicted)} predicted, {written(recorded)} recorded",
                    _excerpt(
                        document, range(paragraph.first, paragraph.stop), [word], _ERROR_WORDS
                    ),
                    [],
                )
            )
    return Ranking("Largest errors", f"{layer.title}, word by word.", entries)


def _distinct(document: Document, sentences: Ints) -> list[int]:
    """The first few that differ in their words."""
    chosen: dict[str, int] = {}
    for at, text in zip(sentences, document.words.take(sentences).joined(), strict=True):
        chosen.setdefault(text.as_py(), int(at))
        if len(chosen) == _SENTENCES:
            break
    return list(chosen.values())


def _excerpt(
    document: Document, words: range, stressed: list[int], most: int
) -> list[tuple[str, bool]]:
    """At most so many of `words`, around the first that is stressed."""
    first = max(words.start, min(stressed[0] - most // 2, words.stop - most))
    stop = min(first + most, words.stop)
    pieces = [("… ", False)] * (first > words.start)
    for word in range(first, stop):
        if word > first and not document.unspaced[word]:
            pieces.append((" ", False))
        pieces.append((_word(document, word), word in stressed))
    return pieces + [(" …", False)] * (stop < words.stop)


def _bare(word: str) -> str:
    return word.rstrip(",.;:!?，。、；：！？") or word


def _word(document: Document, place: int) -> str:
    word: str = document.words.text[place].as_py()
    return word if len(word) <= _LONGEST_WORD else word[:_LONGEST_WORD] + "…"
