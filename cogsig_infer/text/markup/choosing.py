"""Which markup a text is in, and the parser for it."""

import re
from collections.abc import Callable
from typing import Literal, get_args

from cogsig_infer.errors import CogsigError
from cogsig_infer.text.markup.visible import Page

Markup = Literal["auto", "markdown", "html", "none"]
MARKDOWN, MDX, HTML, SUBTITLES = "Markdown", "MDX", "HTML", "subtitles"

_CHOSEN = {"markdown": MARKDOWN, "html": HTML}
MARKUP_SUFFIXES = {
    **dict.fromkeys((".md", ".markdown", ".rmd", ".qmd"), MARKDOWN),
    ".mdx": MDX,
    **dict.fromkeys((".html", ".htm", ".xhtml"), HTML),
    **dict.fromkeys((".srt", ".vtt"), SUBTITLES),
}
_PAGE_OPENING = re.compile(
    r"\ufeff?\s*+(?:<\?xml[^<>]*>\s*)?<(?:!doctype\s+html|html)(?:\s[^<>]*)?>"
    r"(?:\s*+<|.*</html>\s*+\Z)",
    re.IGNORECASE | re.DOTALL,
)
"""Prose about HTML may open with such a tag too, but goes on with words and ends with them."""
_SUBTITLE_OPENING = re.compile(
    r"\ufeff?\s*(?:WEBVTT\s|(?:\d+\s+)?\d+:\d\d:\d\d[,.]\d+[ \t]*-->[ \t]*\d)"
)
_SIGNS = {
    "html": re.compile(r"<br ?/?>|</(?:p|div|span|a|li|b|i|em|strong|h[1-6]|td)>|&(?:amp|nbsp);"),
    "markdown": re.compile(r"\]\(https?://|```|\*\*\w[^*\n]{0,80}\*\*"),
}


def checked_markup(markup: Markup) -> Markup:
    if markup not in get_args(Markup):
        raise CogsigError(f"There is no markup {markup!r}. Choose auto, markdown, html or none.")
    return markup


def markup_of(text: str, chosen: Markup, suffix: str = "") -> str | None:
    """The user's choice, or else what the file's name says, or else the text's first line."""
    if chosen != "auto" and (chosen, suffix) != ("markdown", ".mdx"):
        return _CHOSEN.get(chosen)
    if suffix in MARKUP_SUFFIXES:
        return MARKUP_SUFFIXES[suffix]
    if _PAGE_OPENING.match(text):
        return HTML
    return SUBTITLES if _SUBTITLE_OPENING.match(text) else None


def likely_markup(text: str) -> str | None:
    """The `--markup` that a text seems to need, though nothing declares it."""
    counts = {name: len(signs.findall(text)) for name, signs in _SIGNS.items()}
    likeliest = max(counts, key=counts.__getitem__)
    return likeliest if counts[likeliest] else None


def reader_of(markup: str | None) -> Callable[[str, Page], None]:
    """The parsers are loaded on use, so that plain text does not wait for them."""
    if markup == MARKDOWN:
        from cogsig_infer.text.markup.markdown import read_markdown

        return read_markdown
    if markup == HTML:
        from cogsig_infer.text.markup.html import read_html

        return read_html
    if markup == SUBTITLES:
        from cogsig_infer.text.markup.subtitles import read_subtitles

        return read_subtitles
    return lambda source, page: page.write(source, 0, len(source))
