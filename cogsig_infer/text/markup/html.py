"""HTML, cut into tags and text as the standard says.

Libraries that do so either give no offsets for text or, like Python's own, differ from browsers.
"""

import re
from collections.abc import Mapping
from html import unescape

from cogsig_infer.text.markup.elements import OpenElements
from cogsig_infer.text.markup.tags import Element, element_of
from cogsig_infer.text.markup.visible import RUBY, UNSPACED, Page

_FLAGS = re.ASCII | re.DOTALL
_MARKUP = re.compile(
    r"""<(?:
        (?P<slash>/?) (?P<name>[a-zA-Z][^\s/>]*+)
        (?P<attributes>(?: [^>=]++ | =\s*+(?:"[^"]*+"? | '[^']*+'? | [^\s>]*+) )*+) >
        | !--(?: -?> | .*?--!?> )
        | (?!!--|/[a-zA-Z]) [!?/][^>]*+>    # A doctype, or Word's <![if …]>, is a comment too.
        | (?P<unfinished>[a-zA-Z!?/])
    )""",
    _FLAGS | re.VERBOSE,
)
RAW_TEXT = {
    name: re.compile(rf"(?:[^<]++|<(?!/{name}[\s/>]))*+", _FLAGS | re.IGNORECASE)
    for name in ("iframe", "noembed", "noframes", "noscript", "style", "textarea", "title", "xmp")
}
"""What such an element holds is not markup, and lasts until its end tag."""
# Within a script's `<!--`, a script that it writes may have an end tag of its own.
RAW_TEXT["script"] = re.compile(
    r"(?:[^<]++|<!(?=--)(?:<script[\s/>].*?(?:</script|(?=-->)|\Z)|(?!-->|</script[\s/>]).)*+"
    r"|<(?!/script[\s/>]))*+",
    _FLAGS | re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:#[0-9]{1,1000}|#[xX][0-9a-fA-F]{1,1000}|[a-zA-Z][a-zA-Z0-9]{1,31});?")
_SPACES = str.maketrans("\n\r\x85\u2028\u2029", "     ")
_UNFINISHED = "unfinished tag"


def read_html(source: str, page: Page) -> None:
    HtmlReader(page).read_part(source, more=False)


class HtmlReader:
    def __init__(self, page: Page) -> None:
        self._page, self.elements = page, OpenElements(page)

    def read_part(
        self, html: str, more: bool, origin: int = 0, last_ends: Mapping[str, int] | None = None
    ) -> int:
        """How much was read: if `more` follows, all up to a word, tag or script that may go on.

        A snippet in Markdown starts at `origin`, and `last_ends` say where each name's last end tag
        within reach is. There, a tag that never closes is a placeholder, and hides nothing.
        """
        page, elements, done = self._page, self.elements, 0
        while found := _MARKUP.search(html, done):
            start, end = found.span()
            if start > done:
                self._write(html[done:start], origin + done)
            slash, name, attributes, unfinished = found.groups()
            if unfinished:
                page.left_out[_UNFINISHED] += not more
                return start
            done = end
            if slash:
                elements.end_tag(name.lower())
            elif name:
                element = element_of(name := name.lower(), attributes)
                closes_itself = attributes[-2:] in ("/", " /", '"/', "'/")
                if element.hides:
                    # In XHTML, as in e-books, `<title/>` is empty. It must not hide the book.
                    if closes_itself or not _may_hide(element, origin + end, last_ends):
                        element = Element(name, element.gap)
                    elif name in RAW_TEXT and not elements.in_foreign:
                        done = raw.end() if (raw := RAW_TEXT[name].match(html, end)) else end
                        if done == len(html) and more:
                            return start
                elements.start_tag(element, closes_itself)
                if done > end:
                    page.write(html[end:done], origin + end, origin + done)
        rest = html[done:].rpartition(" ")[0].rstrip() if more else html[done:]
        if rest:
            self._write(rest, origin + done)
        return done + len(rest)

    def _write(self, text: str, start: int) -> None:
        page = self._page
        self.elements.reopen_formatting()
        if "\n" in text and (page.ends_unspaced or (not text.isascii() and UNSPACED.search(text))):
            _write_wrapped(text, start, page)
        else:
            write_text(text, start, page)


def _may_hide(element: Element, place: int, last_ends: Mapping[str, int] | None) -> bool:
    """Whether an element that hides its content is meant to, as it always is on a web page."""
    if last_ends is None:
        return True
    if element.name == "details":  # A README's author folds a section for it to be opened.
        return False
    return last_ends.get("ruby" if element.content == RUBY else element.name, -1) >= place


def _write_wrapped(text: str, start: int, page: Page) -> None:
    """Line by line, without the white space on either side of each line break."""
    lines = text.split("\n")
    for number, line in enumerate(lines):
        shown = line.lstrip(" \t") if number else line
        at, start = start + len(line) - len(shown), start + len(line) + 1
        if number < len(lines) - 1:
            write_text(shown.rstrip(" \t\r"), at, page)
            page.wrap(" ")
        else:
            write_text(shown, at, page)


def write_text(text: str, start: int, page: Page) -> None:
    """Write what stands between tags, from `start` in the source: entities and all."""
    text, done = text.replace("\n", " ").replace("\r", " "), 0
    if "&" in text and not page.hidden:
        for entity in _ENTITY.finditer(text):
            if (meant := unescape(entity[0])) != entity[0]:
                page.write(text[done : entity.start()], start + done, start + entity.start())
                done = entity.end()
                page.write(meant.translate(_SPACES), start + entity.start(), start + done)
    page.write(text[done:], start + done, start + len(text))
