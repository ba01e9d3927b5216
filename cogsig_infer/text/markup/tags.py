"""How a browser without a style sheet shows each HTML element."""

import re
from functools import lru_cache
from typing import NamedTuple

from cogsig_infer.text.markup.visible import CODE_BLOCK, FORMULA, HIDDEN, PARAGRAPH, RUBY, Block


def names(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


HEADINGS = names("h1 h2 h3 h4 h5 h6")
BLOCKS = HEADINGS | names(
    "address article aside blockquote caption center dd details dialog dir div dl dt fieldset "
    "figcaption figure footer form header hgroup hr legend li listing main menu nav ol p pre "
    "search section summary table tbody td tfoot th thead tr ul xmp"
)
_KINDS = {
    **{name: Block(int(name[1])) for name in HEADINGS},
    **dict.fromkeys(("li", "dt", "dd"), Block.LIST_ITEM),
    **dict.fromkeys(("td", "th"), Block.TABLE_CELL),
}
_GAPS = {
    **dict.fromkeys(BLOCKS, PARAGRAPH),
    **dict.fromkeys(names("button img input label select svg textarea"), " "),
    "br": "\n",
}
_CONTENTS = {
    **dict.fromkeys(
        names("datalist noembed noframes noscript script style template title"), HIDDEN
    ),
    **dict.fromkeys(names("audio canvas iframe meter object progress svg video"), HIDDEN),
    **dict.fromkeys(("select", "textarea", "details"), HIDDEN),
    **dict.fromkeys(("pre", "listing", "xmp"), CODE_BLOCK),
    **dict.fromkeys(("rt", "rp", "rtc"), RUBY),
    "math": FORMULA,
}
_MAY_MATTER = re.compile("hidden|display|visibility|open|popover")
_ATTRIBUTE = re.compile(r"""([^\s/=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_DECLARATION = re.compile(r"(?:^|;)\s*(display|visibility)\s*:\s*([a-z-]+)")
_INVISIBLE = {"hidden": True, "collapse": True, "visible": False}


class Element(NamedTuple):
    name: str
    gap: str = ""
    """The white space that sets it apart from the text around it."""
    block: Block = Block.PLAIN
    """If plain, its text is of the kind around it."""
    content: str = ""
    """If what it holds is not read, what that is counted as."""
    is_absent: bool = False
    """As with `display: none`."""
    invisible: bool | None = None
    """Its own `visibility`, if it has one."""
    is_foreign: bool = False

    @property
    def hides(self) -> bool:
        return bool(self.content or self.is_absent or self.invisible)


def element_of(name: str, attributes: str = "") -> Element:
    """`attributes` are as they stand in the start tag."""
    if not attributes or not _MAY_MATTER.search(attributes := attributes.lower()):
        return _plain_element(name)
    # Of two attributes with one name the first holds, but of two declarations the last.
    given = {key: "".join(values) for key, *values in _ATTRIBUTE.findall(attributes)[::-1]}
    style = dict(_DECLARATION.findall(given.get("style", "")))
    element = _plain_element(name)._replace(invisible=_INVISIBLE.get(style.get("visibility", "")))
    if "open" in given and name in ("details", "dialog"):
        element = element._replace(content="", is_absent=False)
    display = style.get("display", "none" if "hidden" in given or "popover" in given else "")
    if not display:
        return element
    gap = "" if display in ("inline", "contents") else " " if "inline" in display else PARAGRAPH
    return element._replace(gap=gap or "\n" * (name == "br"), is_absent=display == "none")


@lru_cache(maxsize=512)
def _plain_element(name: str) -> Element:
    return Element(
        name,
        _GAPS.get(name, ""),
        _KINDS.get(name, Block.PLAIN),
        _CONTENTS.get(name, ""),
        is_absent=name == "dialog",
        is_foreign=name in ("svg", "math"),
    )
