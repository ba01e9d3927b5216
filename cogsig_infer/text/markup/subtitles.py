"""SubRip and WebVTT: the cues' text, with sentences running on from cue to cue."""

import re
from collections.abc import Iterator
from itertools import accumulate

from cogsig_infer.text.markup.html import write_text
from cogsig_infer.text.markup.visible import PARAGRAPH, RUBY, Page
from cogsig_infer.words import STOPS

_TIME = r"(\d{1,9}:\d[\d:,.]{0,16})"
_TIMING = rf"[ \t]*{_TIME}[ \t]*-[ -]*>[ \t]*{_TIME}.*"
# A cue opens with its times, after its number or, in WebVTT, any name.
_SUBRIP_OPENING = re.compile(rf"(\n(?:[ \t\ufeff]*\d+[ \t\r]*\n)?{_TIMING})")
_WEBVTT_OPENING = re.compile(rf"(\n(?:\r?\n(?!.*-->).+\n|\d+\r?\n)?{_TIMING})")
_COMMENT = re.compile(r"\n\r?\n(?:NOTE|STYLE|REGION)\s")
_TAG = re.compile(
    r"(<br ?/?>|<v[ .][^<>]*>|\\[Nh])|(<rt[.>].*?(?:</rt>|</ruby>|$))"
    r"|</?[a-zA-Z][^<>]*>|<\d[\d:.]*>|\{\\[^{}]*\}",
    re.MULTILINE,
)
"""A gap or voice, a ruby annotation, a style, a word's time, or a position such as `{\\an8}`."""
_SPEAKER = re.compile(r"(?:<[^<>]*>|\{\\[^{}]*\})*(?:[-–—]+(?![\d–—-])|>>+|(?:&gt;){2,})[ \t]*")
_MAY_OPEN_SPEECH = re.compile(r"\n[ \t]*[-–—>&]")
_LINE = re.compile(r"\S(?:.*\S)?")
_ENDINGS, _QUOTES = tuple(STOPS + "])♪♫"), "\"'”’»」"
"""Beside a sentence, a cue may end a caption such as `[door slams]`, or a line of a song."""
_PAUSE_SECONDS = 2
"""A cue that follows so long a silence starts a paragraph, even without a stop before it."""
_GLIMPSE_SECONDS = 0.2
"""Nobody says a line in less. Rolling captions use such cues to move their lines up."""
_MOST_LINES = 8
"""Of those that rolling captions keep on the screen."""


def read_subtitles(source: str, page: Page) -> None:
    """A cue starts a paragraph, unless its first sentence has begun in the cue before."""
    before, came, gone, repeated = "", "", "0:00", 0
    for text, start, appears, goes in _cues(source):
        has_tags = "<" in text or "\\" in text
        shown = (_TAG.sub("", text) if has_tags else text).strip()
        new, has_rolled, repeated = shown, repeated, 0
        if shown.partition("\n")[0].rstrip() in before and _seconds(appears) <= _seconds(gone):
            # Rolling captions repeat a line for as long as it stays on the screen. But a cue with
            # nothing new is said again, unless its times or the cues before show otherwise.
            lines, old = _LINE.findall(shown), _LINE.findall(before)
            repeated = _overlap(old, lines)
            if repeated == len(lines) and not (
                appears == came
                or _seconds(goes) - _seconds(appears) < _GLIMPSE_SECONDS
                or (has_rolled and len(lines) < len(old))
            ):
                repeated = 0
        if repeated:
            page.left_out["repeated line"] += repeated
            skipped = _end_of_lines(text, repeated)
            text, start = text[skipped:], start + skipped
            new = _TAG.sub("", text).strip()
        if not new[:1].islower() and (
            before.rstrip(_QUOTES).endswith(_ENDINGS)
            or (appears != gone and _seconds(appears) - _seconds(gone) >= _PAUSE_SECONDS)
        ):
            page.space(PARAGRAPH)
        if has_tags or _MAY_OPEN_SPEECH.search(text):
            _write_lines(text, start, page)
        else:  # As one piece, which is quicker.
            write_text(text, start, page)
        before, came, gone = shown, appears, goes


def _cues(source: str) -> Iterator[tuple[str, int, str, str]]:
    """Each cue's text, from the line break before it, with its offset and its two times."""
    is_webvtt = source.lstrip("\ufeff \r\n").startswith("WEBVTT")
    parts = (_WEBVTT_OPENING if is_webvtt else _SUBRIP_OPENING).split("\n" + source)
    openings, texts = parts[1::4], parts[4::4]
    sizes = map(int.__add__, map(len, openings), map(len, parts[::4]))
    starts = (end - 1 for end in accumulate(sizes))
    if is_webvtt:
        texts = [_COMMENT.split(text, maxsplit=1)[0] for text in texts]
    return zip(texts, starts, parts[2::4], parts[3::4], strict=True)


def _overlap(old: list[str], new: list[str]) -> int:
    """How many of the last `old` lines are the first `new` ones."""
    counts = range(min(len(old), len(new), _MOST_LINES), 0, -1)
    return next((count for count in counts if old[-count:] == new[:count]), 0)


def _end_of_lines(text: str, count: int) -> int:
    """Where so many lines that show something end."""
    ends = [line.end() for line in _LINE.finditer(text) if _TAG.sub("", line[0]).strip()]
    return ends[:count][-1]


def _write_lines(text: str, origin: int, page: Page) -> None:
    for line in _LINE.finditer(text):
        done, stop = line.span()
        if speaker := _SPEAKER.match(text, done, stop):
            page.space(PARAGRAPH)
            done = speaker.end()
        else:
            page.space()
        for tag in _TAG.finditer(text, done, stop):
            write_text(text[done : tag.start()], origin + done, page)
            done = tag.end()
            if tag[1]:
                page.space()
            elif tag[2]:
                page.left_out[RUBY] += 1
        write_text(text[done:stop], origin + done, page)


def _seconds(time: str) -> float:
    clock, _, fraction = time.replace(",", ".").partition(".")
    seconds = 0
    for part in clock.split(":")[:3]:
        seconds = 60 * seconds + int(part or 0)
    return seconds + float(f"0.{fraction}" if fraction.isdecimal() else 0)
