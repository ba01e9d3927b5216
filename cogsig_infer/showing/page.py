"""A view as one self-contained HTML page."""

import base64
import hashlib
from dataclasses import replace
from functools import cache
from importlib import resources
from itertools import groupby

import jinja2
import numpy as np
import pyarrow.compute as pc
from markupsafe import Markup

from cogsig_infer.arrays import Strings, from_list, to_arrow
from cogsig_infer.showing.document import Document, Paragraph
from cogsig_infer.showing.layers import SHADES, Side
from cogsig_infer.showing.view import View, agreement
from cogsig_infer.text.markup.visible import Block
from cogsig_infer.words import Words

_SECTION_WORDS = 500
"""A browser lays out only the sections that are near the screen."""
_PARAGRAPH_WORDS = 2_000
"""A longer paragraph is broken between sentences, so that it need not be laid out whole."""

Row = tuple[Paragraph, tuple[Markup, ...]]
"""A paragraph, and its painted words for each column."""


def page(view: View) -> str:
    script = _asset("page.js")
    return _template().render(
        view=view,
        sections=_sections(_rows(view)),
        Block=Block,
        agreement=agreement,
        data=_data(view),
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _rows(view: View) -> list[Row]:
    """The first measure is painted into the HTML, so that it shows where scripts do not run."""
    document, layer = _in_short_paragraphs(view.document), view.layers[view.measure]
    words = pc.replace_substring(pc.replace_substring(view.words.text, "&", "&amp;"), "<", "&lt;")
    sides = [layer.difference if view.difference else layer.predicted, layer.recorded]
    columns = [_painted(document, words, side) for side in sides[: 1 + view.has_recordings]]
    return list(zip(document.paragraphs, zip(*columns, strict=True), strict=True))


def _in_short_paragraphs(document: Document) -> Document:
    if np.diff(document.edges).max() <= _PARAGRAPH_WORDS:
        return document
    words_before = document.words.offsets[:-1] - document.edges[np.cumsum(document.opens) - 1]
    breaks = np.diff(words_before // _PARAGRAPH_WORDS, prepend=0) > 0
    return replace(document, opens=document.opens | breaks)


def _painted(document: Document, words: Strings, side: Side | None) -> list[Markup]:
    shades = side.shades if side else np.full(len(words), SHADES)
    tags = from_list([f"<span class=s{n}>" for n in range(SHADES + 1)]).take(to_arrow(shades))
    spans = pc.binary_join_element_wise(tags, words, *from_list(["</span>", ""]))
    return list(map(Markup, Words(spans, document.edges).joined(document.unspaced).to_pylist()))


def _sections(rows: list[Row]) -> list[list[tuple[bool, list[Row]]]]:
    """Each section as runs of rows, with whether the run is a list."""
    sections = groupby(rows, lambda row: row[0].first // _SECTION_WORDS)
    return [
        [
            (is_list, list(run))
            for is_list, run in groupby(section, lambda row: row[0].block == Block.LIST_ITEM)
        ]
        for _, section in sections
    ]


def _data(view: View) -> dict[str, object]:
    """What the script needs. A layer is its predicted and recorded values, and their difference."""
    layers = [
        [_side(layer.predicted), _side(layer.recorded), _side(layer.difference)]
        for layer in view.layers.values()
    ]
    return {"layers": layers, "sentences": view.words.offsets.tolist(), "noValue": SHADES}


def _side(side: Side | None) -> dict[str, object] | None:
    """One side for the script: a digit for each word's shade, and values as whole numbers."""
    if side is None:
        return None
    # JavaScript's numbers hold whole values exactly only up to about 9e15.
    scaled = np.nan_to_num(side.values * 10.0**side.scale.digits).clip(-1e15, 1e15).round()
    return {
        "shades": (side.shades + ord("0")).astype(np.uint8).tobytes().decode(),
        "scaled": scaled.astype(np.int64).tolist(),
        "digits": side.scale.digits,
        "suffix": side.scale.suffix,
    }


@cache
def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(_asset("page.html"))
