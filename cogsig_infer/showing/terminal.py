"""A view as text for a terminal."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rich.cells import cell_len

from cogsig_infer.showing.layers import Scale
from cogsig_infer.showing.view import View, agreement

_BACKGROUNDS = (231, 230, 229, 222, 221, 215, 214, 208, 202)
"""The page's shades among the 256 colours that all terminals have, each darker than the last."""
_COLOURS = [*(f"\x1b[38;5;16;48;5;{background}m" for background in _BACKGROUNDS), "\x1b[2m"]
_RESET = "\x1b[0m"
_BARS = "·▁▂▃▄▅▆▇█ "
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_GUTTER = " │ "
_NARROWEST = 24


def terminal_text(view: View, width: int, colour: bool) -> str:
    width, layer = max(width, _NARROWEST), view.layers[view.measure]
    lines = [_harmless(f"{view.title}: gaze predicted by the model {view.model}")]
    for owner, scale in layer.legends:
        caption = ", ".join(filter(None, [layer.title, owner, scale.unit_name]))
        lines += [_harmless(caption), _legend(scale, colour)]
    lines.append("")

    columns = [layer.predicted.shades.tolist()]
    room = width
    if layer.recorded:
        columns.append(layer.recorded.shades.tolist())
        room = (width - len(_GUTTER)) // 2
        lines += [f"{'Predicted':{room}}{_GUTTER}Recorded  {agreement(layer)}".rstrip(), ""]
    words = list(map(_harmless, view.words.text.to_pylist()))
    sizes = [len(word) if word.isascii() else cell_len(word) for word in words]
    for first, stop in pairwise(view.paragraphs.tolist()):
        for line, used in _wrapped(sizes, first, stop, room):
            cells = [_painted(words[line], sizes[line], shades[line], colour) for shades in columns]
            lines += map((" " * (room - used) + _GUTTER).join, zip(*cells, strict=True))
        lines.append("")

    figures = ", ".join(f"{value} {name}" for value, name in view.figures)
    lines += textwrap.wrap(figures, width)
    if hardest := view.hardest:
        lines += ["", _harmless(f"Hardest sentences, by mean predicted {view.ranking.measure}")]
    for sentence in hardest:
        entry = _harmless(f"{sentence.cost}: {sentence.excerpt}")
        lines += textwrap.wrap(entry, width, initial_indent="  ", subsequent_indent="    ")
    return "\n".join(lines) + "\n"


def _harmless(text: str) -> str:
    """Users' text must not drive the terminal. Joiners stay, as some scripts need them."""
    return text if text.isprintable() else _CONTROLS.sub("\ufffd", text)


def _legend(scale: Scale, colour: bool) -> str:
    """Each edge stands between the two shades that it parts."""
    swatches = [f"{_COLOURS[n]}   {_RESET}" if colour else _BARS[n] * 2 for n in scale.shades]
    pairs = zip(swatches, [*scale.labels, ""], strict=True)
    return " ".join(part for pair in pairs for part in pair).rstrip()


def _wrapped(sizes: Sequence[int], first: int, stop: int, room: int) -> Iterator[tuple[slice, int]]:
    """Each line's words, and the cells that they take."""
    used = -1
    for word in range(first, stop):
        if used + 1 + sizes[word] > room and word > first:
            yield slice(first, word), used
            first, used = word, -1
        used += 1 + sizes[word]
    yield slice(first, stop), used


def _painted(words: list[str], sizes: list[int], shades: list[int], colour: bool) -> list[str]:
    """One line in colour, or the words and a line of bars."""
    if colour:
        return [
            " ".join(_COLOURS[n] + word + _RESET for word, n in zip(words, shades, strict=True))
        ]
    bars = (_BARS[n] * size for size, n in zip(sizes, shades, strict=True))
    return [" ".join(words), " ".join(bars)]
