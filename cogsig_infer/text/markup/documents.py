"""A file with markup, parsed part by part so that memory stays flat."""

import io
import re
from collections.abc import Callable, Iterator
from itertools import chain
from tempfile import TemporaryFile

from cogsig_infer.errors import CogsigError
from cogsig_infer.text.markup.choosing import HTML, MARKDOWN, MDX, reader_of
from cogsig_infer.text.markup.visible import Page

MAX_CHARACTERS = 64_000_000
"""For what must be parsed whole: a cell, subtitles, MDX, or one paragraph, comment or script."""
PART_CHARACTERS = 1 << 16
"""With more, the parser's events live long enough to set off full garbage collections."""
_LONE_RETURN = re.compile(r"\r(?!\n)")

_PartReader = Callable[[str, bool], int]
"""Takes some source and whether more follows, and says how much of it was read."""


def shown_parts(blocks: Iterator[str], markup: str, page: Page, source: str) -> Iterator[str]:
    """Write a document on `page`, and give its visible text as that grows."""
    parts = _parts(blocks)
    if markup == MDX:
        from cogsig_infer.text.markup.mdx import as_markdown

        whole = ""
        for part in parts:
            whole += part
            check_size(len(whole), source)
        parts, markup = _parts(iter([as_markdown(whole, page)])), MARKDOWN
    opening = [part for part in (next(parts, ""), next(parts, "")) if part]
    if len(opening) < 2 or markup not in (HTML, MARKDOWN):
        yield from _read(chain(opening, parts), _when_whole(markup, page), page, source)
    elif markup == HTML:
        from cogsig_infer.text.markup.html import HtmlReader

        yield from _read(chain(opening, parts), HtmlReader(page).read_part, page, source)
    else:
        yield from _read_twice(chain(opening, parts), page, source)


def check_size(characters: int, source: str) -> None:
    if characters > MAX_CHARACTERS:
        raise CogsigError(
            f"{source} is over the limit of {MAX_CHARACTERS:,} characters for one piece of "
            "markup. Split it, give a table with a document a row, or use --markup none."
        )


def _parts(blocks: Iterator[str]) -> Iterator[str]:
    """Each character keeps its offset: only the line end of old Macs becomes a newline."""
    whole_ends = io.IncrementalNewlineDecoder(None, translate=False)
    for block in map(whole_ends.decode, blocks):
        block = _LONE_RETURN.sub("\n", block)
        yield from (
            block[at : at + PART_CHARACTERS] for at in range(0, len(block), PART_CHARACTERS)
        )


def _when_whole(markup: str, page: Page) -> _PartReader:
    def read(text: str, more: bool) -> int:
        if not more:
            reader_of(markup)(text, page)
        return 0

    return read


def _read_twice(parts: Iterator[str], page: Page, source: str) -> Iterator[str]:
    """Markdown may define a link after its use, and standard input cannot be wound back."""
    from cogsig_infer.text.markup.markdown import MarkdownReader, far_reaching

    with TemporaryFile("w+", encoding="utf-8", newline="\n") as copy:
        for part in parts:
            copy.write(part)
        copy.seek(0)
        anywhere: set[str] = set()
        while lines := "".join(copy.readlines(1 << 20)):
            anywhere |= far_reaching(lines)
        copy.seek(0)
        again = iter(lambda: copy.read(PART_CHARACTERS), "")
        yield from _read(again, MarkdownReader(page, anywhere).read_part, page, source)


def _read(parts: Iterator[str], read: _PartReader, page: Page, source: str) -> Iterator[str]:
    held, origin, due = "", 0, 0
    for part in chain(parts, [None]):
        held += part or ""
        check_size(len(held), source)
        if part is None or len(held) >= due:
            done = read(held, part is not None)
            yield page.new_text(origin)
            held, origin = held[done:], origin + done
            due = 2 * len(held)  # Or a long quotation would be parsed again with every part.
