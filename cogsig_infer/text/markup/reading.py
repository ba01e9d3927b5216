"""Split text that may have markup: the words are what a reader sees, the offsets the source's."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from cogsig_infer.arrays import Strings, from_list, string_buffers, to_list
from cogsig_infer.errors import BadTexts, CogsigError
from cogsig_infer.notes import Notes
from cogsig_infer.tables import PlainText
from cogsig_infer.tables.opening import format_suffix
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.markup.choosing import Markup, likely_markup, markup_of, reader_of
from cogsig_infer.text.markup.documents import PART_CHARACTERS, check_size, shown_parts
from cogsig_infer.text.markup.elements import TOO_DEEP, NestedTooDeep
from cogsig_infer.text.markup.visible import Page, Visible
from cogsig_infer.text.splitting import SplitText, split_paragraphs, split_texts
from cogsig_infer.words import offsets_of

_SAMPLE = 1 << 12


def split_cells(
    texts: Strings,
    markup: Markup,
    detector: LanguageDetector,
    notes: Notes,
    source: str,
    in_words: bool = False,
) -> SplitText:
    """As `split_texts`, for texts that are a document each."""
    visible = visible_cells(texts, markup, notes, source)
    if visible is None and markup == "auto":
        offsets, data = string_buffers(texts)
        _advise(
            str(data[offsets[0] : offsets[-1]][:_SAMPLE].data, "utf-8", "ignore"), notes, source
        )
    return split_visible(texts, visible, detector, in_words)


def visible_cells(texts: Strings, markup: Markup, notes: Notes, source: str) -> Visible | None:
    """None if the texts are to be read as they stand."""
    if markup == "none":
        return None
    if markup == "auto":
        offsets, data = string_buffers(texts)
        content = data[offsets[0] : offsets[-1]].tobytes()
        if b">" not in content:  # Both a page and subtitles open with one.
            return None
    cells = to_list(texts)
    markups = [markup_of(cell, markup) for cell in cells]
    if not any(markups):
        return None
    page, readers = Page(), {name: reader_of(name) for name in set(markups)}
    too_deep = []
    for row, cell in enumerate(cells):
        check_size(len(cell), source)
        taken, name = "", markups[row]
        try:
            if name and (len(cell) > PART_CHARACTERS or "\r" in cell):
                taken = "".join(shown_parts(iter([cell]), name, page, source))
            else:
                readers[name](cell, page)
        except NestedTooDeep:
            too_deep.append(row)
        page.end_source(taken)
    if too_deep:
        raise BadTexts(too_deep, TOO_DEEP)
    _note_markup(page, ", ".join(sorted(filter(None, readers))), notes, source)
    return page.visible()


def split_visible(
    texts: Strings, visible: Visible | None, detector: LanguageDetector, in_words: bool = False
) -> SplitText:
    if visible is None:
        return split_texts(texts, detector, in_words)
    split = split_texts(from_list(visible.texts), detector, in_words)
    shift = offsets_of(np.array([*map(len, visible.texts)]))[split.text_of_word]
    starts, ends, blocks = visible.locate(split.starts + shift, split.ends + shift)
    return replace(split, starts=starts, ends=ends, blocks=blocks)


def split_document(
    text: PlainText,
    markup: Markup,
    detector: LanguageDetector,
    notes: Notes,
    in_words: bool = False,
) -> Iterator[SplitText]:
    """As `split_paragraphs`. With markup, offsets count from the start of the document."""
    opening = next(text.blocks, "")
    blocks = chain([opening], text.blocks)
    if (found := markup_of(opening, markup, format_suffix(Path(text.source)))) is None:
        if markup == "auto":
            _advise(opening[:_SAMPLE], notes, text.source)
        yield from split_paragraphs(replace(text, blocks=blocks), detector, in_words)
        return
    page, words = Page(), 0
    parts = _naming_source(shown_parts(blocks, found, page, text.source), text.source)
    for split in split_paragraphs(replace(text, blocks=parts), detector, in_words, from_start=True):
        visible, words = page.visible(), words + len(split.words)
        starts, ends, kinds = visible.locate(split.starts, split.ends)
        page.forget(int(np.searchsorted(visible.edges[1:], split.ends.max(initial=0))))
        yield replace(split, starts=starts, ends=ends, blocks=kinds)
    if opening.strip() and not words:
        notes.add(
            f"{text.source} shows no text as {found}. To score all of it, give --markup none."
        )
    _note_markup(page, found, notes, text.source)


def _naming_source(parts: Iterator[str], source: str) -> Iterator[str]:
    try:
        yield from parts
    except NestedTooDeep:
        raise CogsigError(f"{source}: {TOO_DEEP}") from None


def _advise(sample: str, notes: Notes, source: str) -> None:
    """Warn if text that is read as it stands looks like markup."""
    if likely := likely_markup(sample):
        notes.add(
            f"{source} seems to hold markup, which was scored as words. To score what a reader "
            f"sees, give --markup {likely}."
        )


def _note_markup(page: Page, markup: str, notes: Notes, source: str) -> None:
    notes.understand(source, markup)
    for what, count in sorted(page.left_out.items()):
        notes.omit(what, f"of the {markup}", source, count)
