"""A view as text for a terminal."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells

from cogsig_infer.arrays import to_list
from cogsig_infer.showing.document import Document, Paragraph
from cogsig_infer.showing.layers import SHADES, Layer, Scale, Side
from cogsig_infer.showing.lists import Ranking
from cogsig_infer.showing.view import View, agreement
from cogsig_infer.text.markup.visible import Block

_RESET, _FAINT = "\x1b[0m", "\x1b[2m"
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_GUTTER = " │ "
_NARROWEST = 24
_MARKERS = {Block.LIST_ITEM: "• ", Block.TABLE_CELL: "| "}


@dataclass(frozen=True)
class _Palette:
    backgrounds: tuple[int, ...]
    """The page's shades among the 256 colours that all terminals have."""
    bars: str
    signs: str
    """What begins each bar."""

    def coloured(self, text: str, shade: int) -> str:
        style = _FAINT if shade == SHADES else f"\x1b[38;5;16;48;5;{self.backgrounds[shade]}m"
        return style + text + _RESET

    def bar(self, size: int, shade: int) -> str:
        return (
            " " * size if shade == SHADES else (self.signs[shade] + self.bars[shade] * size)[:size]
        )


_AMOUNTS = _Palette((231, 230, 229, 222, 221, 215, 214, 208, 202), "·▁▂▃▄▅▆▇█", "·▁▂▃▄▅▆▇█")
_DIFFERENCES = _Palette((33, 75, 117, 195, 231, 230, 222, 214, 202), "█▆▄▂·▂▄▆█", "----·++++")


def terminal_text(view: View, width: int, colour: bool) -> str:
    width, layer = max(width, _NARROWEST), view.layers[view.measure]
    palette, legends = _AMOUNTS, layer.legends
    sides = [layer.predicted, layer.recorded] if layer.recorded else [layer.predicted]
    if view.difference and layer.difference:
        palette, sides = _DIFFERENCES, [layer.difference]
        legends = [("predicted minus recorded", layer.difference.scale)]

    lines = _folded(f"{view.title}: gaze predicted by the model {view.model}", width)
    for owner, scale in legends:
        caption = ", ".join(filter(None, [layer.title, owner, scale.unit_name]))
        lines += [*_folded(caption, width), _legend(scale, palette, colour)]
    if view.has_recordings:
        lines += _folded(_unrecorded(list(view.layers.values())), width)
    lines.append("")

    room = width if len(sides) == 1 else (width - len(_GUTTER)) // 2
    if len(sides) > 1:
        lines += [f"{'Predicted':{room}}{_GUTTER}Recorded  {agreement(layer)}".rstrip(), ""]
    lines += _body(view.document, sides, room, palette, colour)
    lines += _folded(", ".join(f"{value} {name}" for value, name in view.figures), width)
    for ranking in (view.errors(layer), view.slowest):
        lines += _listed(ranking, width)
    return "\n".join(lines) + "\n"


def _unrecorded(layers: list[Layer]) -> str:
    names = ", ".join(layer.measure for layer in layers if not layer.recorded)
    return names and f"Not recorded: {names}"


def _legend(scale: Scale, palette: _Palette, colour: bool) -> str:
    """Each edge stands between the two shades that it parts."""
    swatches = [palette.coloured("   ", n) if colour else palette.bar(2, n) for n in scale.shades]
    pairs = zip(swatches, [*scale.labels, ""], strict=True)
    return " ".join(part for pair in pairs for part in pair).rstrip()


def _body(
    document: Document, sides: list[Side], room: int, palette: _Palette, colour: bool
) -> list[str]:
    words = list(map(_harmless, to_list(document.words.text)))
    sizes = [len(word) if word.isascii() else cell_len(word) for word in words]
    gaps = ["" if unspaced else " " for unspaced in document.unspaced.tolist()]

    def painted(line: range, shades: list[int]) -> list[str]:
        """One line in colour, or the words and a line of bars."""
        if colour:
            rows = [[gaps[at] + palette.coloured(words[at], shades[at]) for at in line]]
        else:
            rows = [
                [gaps[at] + words[at] for at in line],
                [gaps[at] + palette.bar(sizes[at], shades[at]) for at in line],
            ]
        return ["".join(row)[len(gaps[line.start]) :] for row in rows]

    columns, lines, before = [side.shades.tolist() for side in sides], [""], None
    for paragraph in document.paragraphs:
        if paragraph.block == before and before in _MARKERS:
            lines.pop()  # The items of a list stand together.
        marker, before = _marker(paragraph), paragraph.block
        for line, used in _wrapped(paragraph, sizes, gaps, room - len(marker)):
            for cells in zip(*(painted(line, shades) for shades in columns), strict=True):
                lines.append(marker + (" " * (room - used) + _GUTTER).join(cells))
                marker = " " * len(marker)
        lines.append("")
    return lines[1:]


def _marker(paragraph: Paragraph) -> str:
    level = paragraph.heading_level
    return "#" * level + " " if level else _MARKERS.get(paragraph.block, "")


def _wrapped(
    paragraph: Paragraph, sizes: list[int], gaps: list[str], room: int
) -> Iterator[tuple[range, int]]:
    """Each line's words, and the cells that they take."""
    first = paragraph.first
    used = sizes[first]
    for word in range(first + 1, paragraph.stop):
        if used + (needed := len(gaps[word]) + sizes[word]) > room:
            yield range(first, word), used
            first, used = word, sizes[word]
        else:
            used += needed
    yield range(first, paragraph.stop), used


def _listed(ranking: Ranking, width: int) -> list[str]:
    if not ranking.entries:
        return []
    lines = ["", *_folded(ranking.title, width), *_folded(ranking.caption, width)]
    for entry in ranking.entries:
        excerpt = "".join(
            f"[{piece}]" if stressed and not entry.causes else piece
            for piece, stressed in entry.pieces
        )
        causes = "; ".join(" ".join(cause) for cause in entry.causes)
        lines += _folded(f"{entry.figure}: {entry.comparison}", width, 2)
        lines += _folded(excerpt, width, 4) + _folded(causes and f"Most of all: {causes}", width, 4)
    return lines + _folded(ranking.caution, width)


def _folded(text: str, width: int, indent: int = 0) -> list[str]:
    """Unlike `textwrap`, this knows that a Chinese character takes two cells."""
    lines: list[str] = []
    room = width - indent
    for word in _harmless(text).split():
        for piece in chop_cells(word, room):
            if lines and cell_len(longer := f"{lines[-1]} {piece}") <= room:
                lines[-1] = longer
            else:
                lines.append(piece)
    return [" " * indent + line for line in lines]


def _harmless(text: str) -> str:
    """Users' text must not drive the terminal. Joiners stay, as some scripts need them."""
    return text if text.isprintable() else _CONTROLS.sub("\ufffd", text)
