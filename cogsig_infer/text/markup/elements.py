"""Which elements are open at each point of a document, and so whether its text can be seen.

This follows the HTML standard's tree construction, but keeps only the path to the newest node,
so that a page of any length streams. Text that is written is therefore never moved: what a
browser would lift out of a table stays where it was typed.
https://html.spec.whatwg.org/multipage/parsing.html#tree-construction
"""

from collections.abc import Collection
from typing import NamedTuple

from cogsig_infer.text.markup.tags import BLOCKS, HEADINGS, Element, element_of, names
from cogsig_infer.text.markup.visible import HIDDEN, PARAGRAPH, Block, Page

MAX_DEPTH = 500
TOO_DEEP = f"the markup is nested over {MAX_DEPTH} deep, the limit. Fix it, or use --markup none."
_MOST_INLINE, _MOST_REOPENED = 200, 12
"""Old pages leave thousands of `<font>` tags open. Beyond so many, they are not tracked."""

# The standard's groups of elements.
_VOID = names("area base br col embed frame hr image img input link meta param source track wbr")
_FORMATTING = names("a b big code em font i nobr s small strike strong tt u")
_TABLE_PARENTS = {
    **dict.fromkeys(("caption", "col", "colgroup", "tbody", "tfoot", "thead"), ("table",)),
    "tr": ("tbody", "tfoot", "thead"),
    **dict.fromkeys(("td", "th"), ("tr",)),
}
_TABLE_FRAME = names("table tbody tfoot thead tr colgroup")
_MARKERS = names("applet caption marquee object td template th")
"""Formatting that was left open does not reach into these, nor out of them."""
_HOLD_HTML = {f"foreign {name}" for name in names("foreignobject desc title mi mo mn ms mtext")}
_TABLE_SCOPE = names("table template")
_SCOPE = _MARKERS | _HOLD_HTML | {"table", "select"}
_SPECIAL = _SCOPE | BLOCKS - {"dialog"} | {"button"}
_ITEM_SCOPE = _SPECIAL - {"address", "div", "p"}
_END_SCOPES: dict[str, Collection[str]] = {
    **dict.fromkeys(_SPECIAL | BLOCKS, _SCOPE),
    **dict.fromkeys((*_TABLE_PARENTS, "table"), _TABLE_SCOPE),
    "p": _SCOPE | {"button"},
    "li": _SCOPE | {"ol", "ul"},
    "template": (),
}
"""An end tag looks for its element no further out than these. Any other stops at `_SPECIAL`."""
_ITEMS = {"li": ("li",), "dd": ("dd", "dt"), "dt": ("dd", "dt")}
_RUBY_PARTS = names("rb rp rt rtc")
_END_IMPLIED = _RUBY_PARTS | names("dd dt li optgroup option p")
_ENDED_BY = {"button": "button", "select": "select", "input": "select"}
_LEAVE_FOREIGN = HEADINGS | names(
    "b big blockquote br center code dd div dl dt em embed hr i img li listing menu meta nobr ol "
    "p pre ruby s small span strong strike sub sup table tt u ul var"
)
_FRAME = names("html head body")


class NestedTooDeep(Exception):
    """The caller knows where the text comes from, and names the place."""


class _Look(NamedTuple):
    """What an element's content inherits."""

    block: Block = Block.PLAIN
    left_out_as: str = ""
    invisible: bool = False
    """Unlike what is left out, this keeps its room, and an element within may show again."""


_Open = tuple[Element, _Look, _Look]
"""An element, the look that it gives its own parts (a table's rows, or the summary of folded
details), and the look that it gives anything else."""
_ROOT: _Open = (Element(""), _Look(), _Look())


class OpenElements:
    """Takes tags, and tells a `Page` of the gaps that they make and of what they hide."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._open, self._names = [_ROOT], [""]
        self._to_reopen: list[Element] = []
        """Formatting that ended without its end tag, and so goes on in the next block."""
        self._waiting_outside: list[list[Element]] = []

    @property
    def in_foreign(self) -> bool:
        """Whether SVG or MathML is being read, where HTML's names mean nothing."""
        return self._open[-1][0].is_foreign

    def start_tag(self, element: Element, closes_itself: bool = False) -> None:
        """An element that `closes_itself`, as `<p/>` does, is empty: so its author meant it."""
        name = element.name
        while self.in_foreign and name in _LEAVE_FOREIGN:
            self._pop()
        if self.in_foreign:
            name = f"foreign {name}"
            element = Element(name, is_foreign=name not in _HOLD_HTML)
        elif name in _FRAME or (name in _TABLE_PARENTS and "table" not in self._names):
            # A browser ignores these. But cells that were cut from a page must not run together.
            self._gap(PARAGRAPH, self._open[-1][2])
            return
        elif name in _TABLE_PARENTS:
            self._return_to(_TABLE_PARENTS[name])
        elif name in BLOCKS:
            self._end_before_block(name)
        elif name == "select" and self._close((name,), _SCOPE):
            return
        else:
            self._end_before_inline(name)
        if len(self._open) < _MOST_INLINE or self._page.hidden or element != Element(name):
            self.enter(element)
            if name in _VOID or closes_itself:
                self._pop()

    def end_tag(self, name: str) -> None:
        if name == self._names[-1] and not self._to_reopen:
            self._pop()
        elif f"foreign {name}" in self._names:
            self.leave(f"foreign {name}")
        elif name in _FORMATTING:
            self._end_formatting(name)
        elif not self._close(
            HEADINGS if name in HEADINGS else (name,), _END_SCOPES.get(name, _SPECIAL)
        ) and name in ("p", "br"):
            self.start_tag(element_of(name))  # A stray end tag stands for an empty element.
            if name == "p":
                self._pop()

    def reopen_formatting(self) -> None:
        """Comes before any text or inline element."""
        while self._to_reopen:
            self.enter(self._to_reopen.pop())

    def enter(self, element: Element) -> None:
        """Open an element just here, whatever HTML's rules say."""
        if len(self._open) > MAX_DEPTH:
            raise NestedTooDeep
        name, (parent, for_parts, outer) = element.name, self._open[-1]
        is_part = name in _TABLE_PARENTS or (name == "summary" and parent.name == "details")
        own = for_parts if is_part else outer
        if element.block or element.is_absent or element.invisible is not None:
            own = _Look(
                element.block or own.block,
                own.left_out_as or HIDDEN * element.is_absent,
                own.invisible if element.invisible is None else element.invisible,
            )
        inner = own
        if name in _TABLE_FRAME:  # Text between cells is shown outside of the table.
            inner = outer
        elif element.content and not own.left_out_as:
            inner = own._replace(left_out_as=element.content)
        if name in _MARKERS:
            self._waiting_outside.append(self._to_reopen)
            self._to_reopen = []
        if element.gap:
            self._gap(element.gap, own)
        self._open.append((element, own, inner))
        self._names.append(name)
        if inner is not outer:
            self._show(inner)

    def leave(self, name: str) -> None:
        """Close the innermost element of this name, if any, and all that is open within it."""
        if name == self._names[-1]:
            self._pop()
        else:
            self._close((name,), ())

    def _end_before_block(self, name: str) -> None:
        if name in _ITEMS:
            self._close(_ITEMS[name], _ITEM_SCOPE)
        elif name == "table":
            self._close((name,), _MARKERS)
        if "p" in self._names and name != "legend":
            self._close(("p",), _END_SCOPES["p"])
        if name in HEADINGS and self._names[-1] in HEADINGS:
            self._pop()

    def _end_before_inline(self, name: str) -> None:
        if name in _RUBY_PARTS:
            while self._names[-1] in _END_IMPLIED and self._find(("ruby",), _SCOPE):
                self._pop()
            return
        if name in ("a", "nobr"):
            self._end_formatting(name)
        elif name in _ENDED_BY:
            self._close((_ENDED_BY[name],), _SCOPE)
        self.reopen_formatting()

    def _return_to(self, parents: tuple[str, ...]) -> None:
        """Close all within the nearest of a table part's `parents`, or else open one."""
        if place := self._find(parents, _TABLE_SCOPE):
            self._close_from(place + 1)
        elif parents[0] != "table":
            self.start_tag(element_of(parents[0]))

    def _end_formatting(self, name: str) -> None:
        """The standard's "adoption agency": blocks that were opened within it stay open."""
        for place, element in enumerate(self._to_reopen):
            if element.name == name:
                del self._to_reopen[place]
                return
        if not (place := self._find((name,), _SCOPE)):
            return
        self._close_from(max(self._find(_SPECIAL, ()), place) + 1)
        within = self._open[place + 1 :]
        if not within:
            self._pop()
            return
        del self._open[place:], self._names[place:]
        for element, own, _ in within:
            if element.name in _SPECIAL or element.name in _FORMATTING:
                # Its gap has been made already, unless it was hidden until now.
                self.enter(element if own.left_out_as else element._replace(gap=""))
                self._open[-1] = (element, *self._open[-1][1:])
        self._show(self._open[-1][2])

    def _find(self, wanted: Collection[str], scope: Collection[str]) -> int:
        """The place of the innermost of the `wanted`, or 0 if one of `scope` comes first."""
        place = len(self._names) - 1
        while place and (name := self._names[place]) not in wanted:
            place = 0 if name in scope else place - 1
        return place

    def _close(self, wanted: Collection[str], scope: Collection[str]) -> bool:
        if place := self._find(wanted, scope):
            self._close_from(place)
        return place > 0

    def _close_from(self, place: int) -> None:
        while len(self._open) > place:
            element = self._pop()
            if element.name in _FORMATTING and len(self._to_reopen) < _MOST_REOPENED:
                self._to_reopen.append(element)

    def _pop(self) -> Element:
        element, own, inner = self._open.pop()
        if self._names.pop() in _MARKERS:
            self._to_reopen = self._waiting_outside.pop()
        if (outer := self._open[-1][2]) is not inner:
            self._show(outer)
        if element.gap and element.name not in _VOID:
            self._gap(element.gap, own)
        return element

    def _show(self, look: _Look) -> None:
        self._page.set_look(look.block, look.left_out_as or HIDDEN * look.invisible)

    def _gap(self, gap: str, look: _Look) -> None:
        if not look.left_out_as:
            self._page.space(gap)
