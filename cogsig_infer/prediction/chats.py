"""Chat conversations through a tokenizer's template, and where their words come out.

Searching the printed text for a message would find it in a role's name or a system prompt, and
miss it once trimmed or rewritten. So the template also prints a copy with tags around each word.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.prediction.gaze import Spans, origins_of
from cogsig_kernels.jit import CodePoints, Flags, Ints

Message = Mapping[str, Any]
Conversation = Sequence[Message]

# Halves of surrogate pairs are in no valid text. Two of them spell a span's number.
_OPEN, _CLOSE, _DIGITS = 0xD800, 0xDC00, 1024
MAX_WORDS = _DIGITS**2
_REASONING = ("reasoning_content", "thinking", "reasoning")
"""The keys under which a message, or a part of one, holds a model's reasoning."""
_CHANGED = (
    "the chat template changes the messages' words, so they cannot be found in what it prints. "
    "Apply it yourself, and give for_tokens the texts or their ids."
)


@dataclass(frozen=True)
class Located:
    """Where things stand in the printed conversations. Offsets run on through those."""

    words: Spans
    messages: Spans
    unread: dict[int, str]


class Chats:
    """A batch of conversations, and the texts in them that the template may show."""

    def __init__(
        self, conversations: Sequence[Conversation], tokenizer: Any, options: Mapping[str, Any]
    ) -> None:
        _check(conversations)
        self._conversations, self._tokenizer, self._options = conversations, tokenizer, options
        has_parts = any(not isinstance(m.get("content"), str) for c in conversations for m in c)
        self._joins_parts = has_parts and not self._prints_parts()
        self._given: list[str] = []
        places, reasoning = list[tuple[int, int]](), list[int]()

        def collect(text: str, is_reasoning: bool) -> str:
            if is_reasoning:
                reasoning.append(len(places))
            self._given.append(text)
            places.append((row, number))
            return text

        for row, chat in enumerate(conversations):  # noqa: B007 (`collect` reads these.)
            for number, message in enumerate(chat):  # noqa: B007
                _with_texts(message, collect, self._joins_parts)
        self.rows, self._message_of_text = np.array(places, np.int64).reshape(-1, 2).T
        """Each text's conversation."""
        self.printed = self._print(self._given)
        self.texts = self._without_hidden(reasoning)
        """What is to be read."""

    def filled(self, texts: list[str] | None = None) -> list[list[Message]]:
        """The conversations as the template gets them, with their own texts or with others."""
        each = iter(self._given if texts is None else texts)
        return [
            [_with_texts(message, lambda *_: next(each), self._joins_parts) for message in chat]
            for chat in self._conversations
        ]

    def locate(self, words: Spans) -> Located:
        """Find `words`, whose offsets run on through the `texts`, and the messages around them."""
        origins = origins_of(self.texts)
        spans = _with_anchors(words, self.texts, origins)
        text_of_span = np.searchsorted(origins, spans.starts, "right") - 1
        first_spans = np.searchsorted(self.rows[text_of_span], np.arange(len(self.printed) + 1))
        if np.diff(first_spans).max() > MAX_WORDS:
            raise CogsigError(f"A conversation is over the limit of {MAX_WORDS:,} words.")
        numbers = np.arange(len(spans.starts)) - first_spans[self.rows[text_of_span]]
        tagged = _tagged(self.texts, spans, numbers)
        # Hidden reasoning goes back in, as a template may print something else in its absence.
        tagged = self._print([own or given for own, given in zip(tagged, self._given, strict=True)])

        unread, points = dict[int, str](), _points(tagged)
        if not np.array_equal(points[~_is_tag(points)], _points(self.printed)):
            unread = self._changed(tagged)
            for row in unread:
                tagged[row] = self.printed[row]
            points = _points(tagged)
        at = np.flatnonzero(_is_tag(points))
        tags, places = points[at].astype(np.int64), at - np.arange(len(at))
        whole = np.flatnonzero((tags[:-1] < _CLOSE) & (tags[1:] >= _CLOSE) & (np.diff(places) > 0))
        starts, ends = places[whole], places[whole + 1]
        found = first_spans[np.searchsorted(origins_of(self.printed), starts, "right") - 1]
        found += (tags[whole] - _OPEN) * _DIGITS + tags[whole + 1] - _CLOSE

        messages = self._messages(Spans(starts, ends, found), spans, text_of_span, origins)
        is_word = spans.numbers[found] >= 0
        words = Spans(starts[is_word], ends[is_word], spans.numbers[found[is_word]])
        return Located(words, messages, unread)

    def _messages(self, found: Spans, spans: Spans, text_of_span: Ints, origins: Ints) -> Spans:
        """Each text reaches from its first word to its last, and on over any markup around them.

        `found` are the printed places of `spans`, and numbered by those.
        """
        edges = np.flatnonzero(np.diff(text_of_span[found.numbers], prepend=-1, append=-1))
        firsts, lasts = found.numbers[edges[:-1]], found.numbers[edges[1:] - 1]
        starts, ends = found.starts[edges[:-1]], found.ends[edges[1:] - 1]
        texts = text_of_span[firsts]
        leads, trails = spans.starts[firsts] - origins[texts], spans.ends[lasts] - origins[texts]
        printed = "".join(self.printed)
        for at in np.flatnonzero((leads > 0) | (trails < np.diff(origins)[texts])).tolist():
            text = self.texts[texts[at]]
            lead, trail = text[: leads[at]].lstrip(), text[trails[at] :].rstrip()
            starts[at] -= len(lead) * printed.endswith(lead, 0, starts[at])
            ends[at] += len(trail) * printed.startswith(trail, ends[at])
        return Spans(starts, ends, self._message_of_text[texts])

    def _print(self, texts: list[str]) -> list[str]:
        conversations = self.filled(texts)
        try:
            return list(self._apply(conversations))
        except Exception:  # A template may raise anything, and does not say for which row.
            for row, conversation in enumerate(conversations):
                try:
                    self._apply([conversation])
                except Exception as error:
                    raise CogsigError(f"The chat template refuses row {row}: {error}") from error
            raise

    def _apply(self, conversations: Sequence[Conversation]) -> Any:
        return self._tokenizer.apply_chat_template(conversations, tokenize=False, **self._options)

    def _without_hidden(self, reasoning: list[int]) -> list[str]:
        """Reasoning that the template leaves out must not bear on the others' language."""
        texts = self._given.copy()
        if reasoning := [at for at in reasoning if texts[at].strip()]:
            for at in reasoning:
                texts[at] = f"{chr(_OPEN)}{at}{chr(_CLOSE)}"
            printed = self._print(texts)
            for at in reasoning:
                texts[at] = self._given[at] if texts[at] in printed[self.rows[at]] else ""
        return texts

    def _changed(self, tagged: list[str]) -> dict[int, str]:
        """The conversations whose words the template changes. One that always does is refused."""
        probe = f"{chr(_OPEN)}Has the ferry left?{chr(_CLOSE)}"
        if probe not in self._apply([[{"role": "user", "content": probe}]])[0]:
            raise CogsigError(_CHANGED[0].upper() + _CHANGED[1:])
        no_tags = dict.fromkeys(range(_OPEN, _CLOSE + _DIGITS))
        pairs = enumerate(zip(tagged, self.printed, strict=True))
        return {row: _CHANGED for row, (one, plain) in pairs if one.translate(no_tags) != plain}

    def _prints_parts(self) -> bool:
        """A template for text alone fails on a list of parts, or prints brackets or nothing."""
        probe = [{"role": "user", "content": [{"type": "text", "text": chr(_OPEN)}]}]
        try:
            [printed] = self._apply([probe])
        except Exception:  # A template may raise anything.
            return False
        return chr(_OPEN) in printed and '"type": "text"' not in printed


def _check(conversations: Sequence[Conversation]) -> None:
    for row, conversation in enumerate(conversations):
        if not len(conversation):
            raise CogsigError(f"Conversation {row} has no message. Leave it out.")
        for message in conversation:
            if not isinstance(message, Mapping) or "role" not in message:
                raise CogsigError(
                    f"Expected a message such as {{'role': 'user', 'content': 'Hi'}}, not "
                    f"{str(message)[:60]}."
                )


_Change = Callable[[str, bool], str]
"""Takes a text and whether it is reasoning, and gives the text to put in its place."""


def _with_texts(message: Message, change: _Change, joins_parts: bool) -> Message:
    """The message with each of its texts changed: its reasoning, then its content or parts."""
    changed, content = _with_reasoning(message, change), message.get("content")
    if isinstance(content, str):
        changed["content"] = change(content, False)
    elif isinstance(content, list | tuple) and joins_parts:
        texts = [text for part in content if (text := _text_of(part)) is not None]
        changed["content"] = "\n".join([change(text, False) for text in texts])
    elif isinstance(content, list | tuple):
        changed["content"] = [_with_text(part, change) for part in content]
    elif content is None and joins_parts:
        changed["content"] = ""
    return changed


def _with_reasoning(holder: Message, change: _Change) -> dict[str, Any]:
    keys = [key for key in _REASONING if key in holder and isinstance(holder[key], str)]
    return {**holder, **{key: change(holder[key], True) for key in keys}}


def _text_of(part: object) -> str | None:
    text = part.get("text") if isinstance(part, Mapping) else part
    return text if isinstance(text, str) else None


def _with_text(part: Any, change: _Change) -> Any:
    if not isinstance(part, Mapping):
        return change(part, False) if isinstance(part, str) else part
    changed, text = _with_reasoning(part, change), _text_of(part)
    return changed if text is None else changed | {"text": change(text, False)}


def _with_anchors(words: Spans, texts: list[str], origins: Ints) -> Spans:
    """A text without words, such as a block of code, is found by its first letter or digit."""
    places = np.searchsorted(words.starts, origins)
    anchors = {}
    for text in np.flatnonzero(np.diff(places) == 0).tolist():
        if letter := re.search(r"(?<![<|/\w])\w", texts[text]):  # Not in a marker, such as <think>.
            anchors[text] = origins[text] + letter.start()
    if not anchors:
        return words
    at, starts = places[list(anchors)], np.array(list(anchors.values()))
    return Spans(
        np.insert(words.starts, at, starts),
        np.insert(words.ends, at, starts + 1),
        np.insert(words.numbers, at, -1),
    )


def _tagged(texts: list[str], spans: Spans, numbers: Ints) -> list[str]:
    origins = origins_of(texts)
    edges = np.stack([spans.starts, spans.ends], axis=1)
    tags = np.stack([_OPEN + numbers // _DIGITS, _CLOSE + numbers % _DIGITS], axis=1)
    points = np.insert(_points(texts), edges.ravel(), tags.ravel().astype(np.uint32))
    tagged = points.view(f"U{len(points)}").item()
    origins += 2 * np.searchsorted(spans.starts, origins)
    return [tagged[first:stop] for first, stop in pairwise(origins.tolist())]


def _is_tag(points: CodePoints) -> Flags:
    return (points >= _OPEN) & (points < _CLOSE + _DIGITS)


def _points(texts: list[str]) -> CodePoints:
    """Through NumPy, as codecs refuse the tags. It would drop final NULs, hence the full stop."""
    return np.array(["".join(texts) + "."]).view(np.uint32)
