"""Markdown, as GitHub would show it."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyromark
from pyromark import Options

from cogsig_infer.text.markers import SECTION_TAG
from cogsig_infer.text.markup.html import RAW_TEXT, HtmlReader
from cogsig_infer.text.markup.tags import Element
from cogsig_infer.text.markup.visible import CODE_BLOCK, FORMULA, PARAGRAPH, Block, Page

_GITHUB = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
)
_ELEMENTS = {
    **{
        name: Element(name, PARAGRAPH) for name in ("Paragraph", "BlockQuote", "FootnoteDefinition")
    },
    **{f"H{level}": Element("Heading", PARAGRAPH, Block(level)) for level in range(1, 7)},
    "Item": Element("Item", PARAGRAPH, Block.LIST_ITEM),
    "TableCell": Element("TableCell", PARAGRAPH, Block.TABLE_CELL),
    "CodeBlock": Element("CodeBlock", PARAGRAPH, content=CODE_BLOCK),
    "Image": Element("Image", content="image"),
}
_BLOCKS = {element.name for element in _ELEMENTS.values() if element.gap}
# The parser's own option would also take any text between two rules, further down, for this.
FRONT_MATTER = re.compile(
    r"\ufeff?(?:---[ \t]*\r?\n(?=[\w\"'-][^\n]*:|#|---)(?:.*\n)*?(?:---|\.\.\.)"
    r"|\+\+\+[ \t]*\r?\n(?:.*\n)*?\+\+\+)[ \t]*(?:\r?\n|\Z)|\ufeff"
)
_LABEL = re.compile(r"\[([^\[\]]{1,999})\]")
_DEFINITION = re.compile(
    r"^[ \t>]*\[(\^[^\[\]\n]+(?=\]:)|[^\[\]\n]+(?=\]:\s*\S+[ \t\r]*(?:[\"'(].*)?$))", re.MULTILINE
)
_CODE_WORD = re.compile(r"[^\s|]+|\|")
_START_TAG = re.compile(r"<([a-z][^\s/<>]*)")
_END_TAG = re.compile(r"</([a-zA-Z][^\s/<>]*)")
_END_TAG_LINE = re.compile(r"\n[ \t]*(</[a-zA-Z][^\s/<>]*)")
_UNTIL_END_TAG = re.compile(r"(?i)(</?)(pre|script|style|textarea)\b")
"""A line that opens with one of these starts HTML that lasts until its end tag, however far."""
_OPENING_SECTION_TAG = re.compile(f"^{SECTION_TAG.pattern}", re.MULTILINE)
"""It becomes a blank line, or the Markdown after it would pass for HTML."""
_DOLLARS = re.compile(
    r"""\\. | \$\$ (?![$)\],.]) [^$]++ \$\$
    | \$ (?<![\w$]\$) (?![\s$)\],.;:"'*] | [\d,.]++\ [a-z]{2})    # Not as in "($)" or "$5 each".
        [^$]{1,1000}+ (?<=\S) \$ (?![\w{])
    | \$\$* ()""",
    re.ASCII | re.VERBOSE,
)
"""A formula or else, where the empty group matches, dollar signs that are just that."""
_PLAIN_DOLLAR = "\ufdd0"
"""Hides such a sign from the parser, to which `$5-$10` is a formula. Unicode keeps it for this."""

_Event = tuple[Any, Any]
"""What the parser found, and its extent in bytes."""


def read_markdown(source: str, page: Page) -> None:
    MarkdownReader(page, far_reaching(source) if "<" in source else ()).read_part(source, False)


def far_reaching(lines: str) -> set[str]:
    """What in some whole lines bears on other blocks: the labels of the links and footnotes that
    they define, and end tags that may close an earlier block's element, as in `</div`."""
    labels = _DEFINITION.findall(lines) if "]:" in lines else []
    ends = [f"</{name}" for opener, name in _UNTIL_END_TAG.findall(lines) if opener == "</"]
    return set(map(_plain_label, labels + ends + _END_TAG_LINE.findall("\n" + lines)))


class MarkdownReader:
    """Reads a document part by part. `anywhere` is what `far_reaching` finds in all of it."""

    def __init__(self, page: Page, anywhere: Collection[str] = ()) -> None:
        self._page, self._anywhere, self._begun = page, anywhere, False
        self._html = HtmlReader(page)
        self._table_head = ""

    def read_part(self, source: str, more: bool) -> int:
        """How much was read: if `more` follows, all but the last block, item or row."""
        front = None if self._begun else FRONT_MATTER.match(source)
        start, stop = front.end() if front else 0, source.rfind("\n") + 1 if more else len(source)
        is_whole = not (more or self._begun)
        stand_ins = "" if is_whole else self._definitions(source) + self._table_head
        body = stand_ins + source[start:stop]
        if "<" in body:
            body = _UNTIL_END_TAG.sub(self._disarmed, body)
            body = _OPENING_SECTION_TAG.sub(lambda tag: "\n".rjust(len(tag[0])), body)
        if "$" in body:
            body = _DOLLARS.sub(lambda m: _PLAIN_DOLLAR * len(m[0]) if m.lastindex else m[0], body)
        place = _places(body, start - len(stand_ins))
        events: list[_Event] = list(pyromark.events_with_range(body, options=_GITHUB))
        if more:
            last = place[_last_block(events)] if events else 0
            if (stop := source.rfind("\n", 0, max(last, 0)) + 1) <= start:
                return 0
            # The empty cells that fill a short row are placed at the start of the next one.
            cut = next(
                number
                for number, (_, extent) in enumerate(events)
                if place[extent["start"]] >= stop and extent["end"] > extent["start"]
            )
            self._table_head = _table_head([event for event, _ in events[cut:]])
            del events[cut:]
        self._begun = True
        self._write_events(events, source, place)
        return stop

    def _definitions(self, source: str) -> str:
        """Stand-ins for the ones that `source` uses, and a rule to end them. They show nothing."""
        used = set(map(_plain_label, _LABEL.findall(source))) if self._anywhere else ()
        lines = [f"[{label}]: <!---->\n\n" for label in used if label in self._anywhere]
        return "".join([*lines, "***\n\n"]) if lines else ""

    def _disarmed(self, tag: re.Match[str]) -> str:
        """Renamed if it opens a line and never closes, or all that follows would pass for HTML."""
        opens_line = tag.string[tag.start() - 1 : tag.start()] in ("", "\n")
        is_closed = f"</{tag[2].lower()}" in self._anywhere
        return tag[0] if is_closed or not opens_line else f"<x{tag[0][2:]}"

    def _write_events(self, events: Sequence[_Event], source: str, place: Sequence[int]) -> None:
        page, elements = self._page, self._html.elements
        lines: list[tuple[str, int]] = []
        last_ends: dict[str, int] | None = None
        for number, (event, extent) in enumerate(events):
            if isinstance(event, str):
                if event == "SoftBreak":
                    page.wrap("\n")
                else:
                    page.space(PARAGRAPH if event == "Rule" else "\n")
                continue
            [(kind, content)] = event.items()
            if kind == "Text":
                text = " " if content == "\r" else content.replace(_PLAIN_DOLLAR, "$")
                page.write(text, place[extent["start"]], place[extent["end"]])
            elif kind == "Start":
                if (name := _name(content)) == "Heading":
                    name = content[name]["level"]
                if name in _ELEMENTS:
                    elements.enter(_ELEMENTS[name])
            elif kind == "End":
                if (name := _name(content)) in _BLOCKS:
                    elements.leave(name)
                    last_ends = None
                elif name == "Image":
                    elements.leave(name)
                elif name == "HtmlBlock":
                    self._write_html_block(_in_place(lines), lines[0][1])
                    lines.clear()
            elif kind == "Code":
                _write_code(_with_dollars(content), source, place[extent["start"]], page)
            elif kind == "Html":
                lines.append((_with_dollars(content), place[extent["start"]]))
            elif kind == "InlineHtml" and SECTION_TAG.fullmatch(content):
                page.space(PARAGRAPH)
            elif kind == "InlineHtml":
                if last_ends is None:
                    last_ends = _inline_ends(events, number, place)
                self._html.read_part(content, False, place[extent["start"]], last_ends)
            elif kind in ("InlineMath", "DisplayMath"):
                page.left_out[FORMULA] += not page.hidden

    def _write_html_block(self, html: str, origin: int) -> None:
        """Its elements may close within it or, around some Markdown, on a line of their own."""
        last_ends = {tag[1].lower(): origin + tag.start() for tag in _END_TAG.finditer(html)}
        for name in _START_TAG.findall(html.lower()):
            if f"</{name}" in self._anywhere and name not in RAW_TEXT:
                last_ends[name] = origin + len(html)
        self._page.space(PARAGRAPH)
        self._html.read_part(html, False, origin, last_ends)
        self._page.space(PARAGRAPH)


def _last_block(events: Sequence[_Event]) -> int:
    """Where it starts or, in a list or a table, where the last item or row does."""
    has_rows = len(events) > 1 and events[-2][0] in ({"End": "Item"}, {"End": "TableRow"})
    return int(events[-2 if has_rows else -1][1]["start"])


def _table_head(held: list[Any]) -> str:
    """An empty one that fits the events that are `held` for the next part, if they are a row."""
    columns = held.count({"End": "TableCell"}) if held[0] == {"Start": "TableRow"} else 0
    return f"|{' |' * columns}\n|{'-|' * columns}\n" if columns else ""


def _inline_ends(events: Sequence[_Event], first: int, place: Sequence[int]) -> dict[str, int]:
    """Where the last end tag of each name is, in the rest of a paragraph."""
    ends = {}
    for number in range(first, len(events)):
        event, extent = events[number]
        if isinstance(event, str):
            continue
        if tag := _END_TAG.match(event.get("InlineHtml", "")):
            ends[tag[1].lower()] = place[extent["start"]]
        elif _name(event.get("End", "")) in _BLOCKS:
            break
    return ends


def _with_dollars(text: str) -> str:
    return text.replace(_PLAIN_DOLLAR, "$")


def _plain_label(label: str) -> str:
    return " ".join(label.split()).casefold()


def _places(text: str, origin: int) -> Sequence[int]:
    """The parser counts bytes: for each, the character that starts there."""
    if text.isascii():
        return range(origin, origin + len(text) + 1)
    starts = np.frombuffer(text.encode() + b" ", np.uint8) >> 6 != 0b10
    return (np.cumsum(starts, dtype=np.int32) + np.int32(origin - 1)).data


def _name(element: Any) -> str:
    """An element comes as its name, or as its details under its name."""
    return element if isinstance(element, str) else str(next(iter(element)))


def _write_code(code: str, source: str, at: int, page: Page) -> None:
    """Code within a line is read. It comes without its ticks, line breaks and escaped bars."""
    while source[at] == "`":
        at += 1
    if source.startswith(code, at):
        page.write(code, at, at + len(code))
        return
    done = 0
    for word in _CODE_WORD.finditer(code):
        if word.start() > done:
            page.space()
        at, done = max(source.find(word[0], at), at), word.end()
        page.write(word[0], at, at := at + len(word[0]))


def _in_place(lines: list[tuple[str, int]]) -> str:
    """Lines of HTML at their own offsets, with spaces for the `>` of a quotation around them."""
    ends = [start for _, start in lines[1:]]
    padded = (line.ljust(end - start) for (line, start), end in zip(lines, ends, strict=False))
    return "".join(padded) + lines[-1][0]
