"""A view as one self-contained HTML page."""

import base64
import hashlib
from functools import cache
from importlib import resources
from typing import Any

import jinja2
import numpy as np
import pyarrow.compute as pc
from markupsafe import Markup

from cogsig_infer.arrays import Strings, from_list, to_arrow
from cogsig_infer.showing.layers import SHADES, Side
from cogsig_infer.showing.view import View, agreement
from cogsig_infer.words import Words


def page(view: View) -> str:
    words = pc.replace_substring(pc.replace_substring(view.words.text, "&", "&amp;"), "<", "&lt;")
    layer, script = view.layers[view.measure], _asset("page.js")
    sides = [layer.predicted, layer.recorded][: 1 + view.has_recordings]
    columns = [_paragraphs(view, words, side) for side in sides]
    return _template().render(
        view=view,
        rows=zip(*columns, strict=True),
        agreement=agreement,
        data=_data(view),
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _paragraphs(view: View, words: Strings, side: Side | None) -> list[Markup]:
    """Painted already, so that the page shows its colours where scripts do not run."""
    shades = side.shades if side else np.full(len(words), SHADES)
    tags = from_list([f"<span class=s{n}>" for n in range(SHADES + 1)]).take(to_arrow(shades))
    spans = pc.binary_join_element_wise(tags, words, *from_list(["</span>", ""]))
    return list(map(Markup, Words(spans, view.paragraphs).joined().to_pylist()))


def _data(view: View) -> dict[str, Any]:
    """What the script needs. A layer's sides are its predicted and recorded values."""
    layers = [
        {"measure": layer.measure, "sides": [_side(layer.predicted), _side(layer.recorded)]}
        for layer in view.layers.values()
    ]
    return {"layers": layers, "sentences": view.words.offsets.tolist(), "noValue": SHADES}


def _side(side: Side | None) -> dict[str, Any] | None:
    if side is None:
        return None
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
