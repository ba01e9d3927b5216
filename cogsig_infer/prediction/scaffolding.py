"""Find the messages in a printed conversation, by learning what its template prints around them.

The template prints some sample conversations whose texts are placeholders. What stands between two
placeholders is a *joint*, such as `<|im_end|>\\n<|im_start|>assistant\\n`. A real conversation may
put the roles in another order, so each joint's *parts*, from one tag to the next, are sought too.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import numpy as np

from cogsig_infer.prediction.gaze import Spans
from cogsig_infer.prediction.tokenizing import Options
from cogsig_kernels.jit import Ints

_CONTENT, _REASONING, _ANYTHING = "\ue000", "\ue001", "qqzz"
"""The placeholders. The last is for a tool's name and arguments, which JSON must not escape."""
_PLACEHOLDER = re.compile(f"([{_CONTENT}{_REASONING}])")
_TAG = re.compile(rf"<(?![^<>]*{_ANYTHING})[^<>\s\"]{{1,40}}>|\[/?[A-Z_]{{3,30}}\]")
_LETTERS = re.compile(r"\w\w|<s>|</s>")
"""A joint without these, such as a line break, may just as well be a message's own."""
_DATE = r"\d\d? \w{3,9} \d{4}|\w{3,9} \d\d?, \d{4}|\d{4}-\d\d-\d\d"
"""Some templates print today's, and the ids may be older."""

_SYSTEM, _USER, _ASSISTANT = (
    {"role": role, "content": _CONTENT} for role in ("system", "user", "assistant")
)
_THINKER = _ASSISTANT | {"reasoning_content": _REASONING, "thinking": _REASONING}
_SECOND_ARGUMENT = _ANYTHING * 2
_FUNCTION = {"name": _ANYTHING, "arguments": {_ANYTHING: _ANYTHING, _SECOND_ARGUMENT: _ANYTHING}}
_CALL = {"type": "function", "id": _ANYTHING.ljust(9, "0"), "function": _FUNCTION}
_RESULT = {"role": "tool", "content": _CONTENT, "name": _ANYTHING, "tool_call_id": _CALL["id"]}
_SAMPLES: list[list[dict[str, Any]]] = [
    [_USER],
    [_USER, _ASSISTANT, _USER, _ASSISTANT],
    [_SYSTEM, _USER],
    [_SYSTEM, _USER, _ASSISTANT],
    [_USER, _THINKER],
    [_USER, _ASSISTANT | {"content": "", "tool_calls": [_CALL]}, _RESULT, _ASSISTANT],
    [_USER, _ASSISTANT | {"tool_calls": [_CALL]}],
]


@dataclass(frozen=True)
class Template:
    """A tokenizer's chat template, if it has one. Equal templates print the same."""

    source: str | None
    special_tokens: frozenset[str]
    settings: str
    """Whatever else it may print, such as its options."""
    tokenizer: Any = field(compare=False)
    options: Options = field(compare=False)


@dataclass(frozen=True)
class _Joint:
    begins: int = 0
    """How many messages begin in it."""
    opens_reasoning: bool = False
    ends_reasoning: bool = False
    is_call: bool = False
    """Whether it is a part of a tool's call, which the sample's whole joint did not fit."""


@dataclass(frozen=True)
class Scaffolding:
    pattern: re.Pattern[str]
    """Finds a joint, a part of one, or a special token. Each ends in an empty group of its own."""
    joints: list[_Joint]
    """One for each group."""
    calls: re.Pattern[str]
    """Finds a part of a tool's call. It may start within a joint, as a message's header is one."""
    printed: list[str]
    """The joints as they were printed."""
    between_messages: str
    """Those of them that a message follows, as one."""

    def messages(self, rows: list[str]) -> tuple[list[str], Ints, Ints, Spans]:
        """The texts in some printed rows, each one's row and start, and the messages' spans.

        Offsets run on through the rows. A message's span is without white space at its ends.
        """
        texts, places, origin = list[str](), list[tuple[int, ...]](), 0
        for row, printed in enumerate(rows):
            for start, end, number in self._texts(printed):
                texts.append(text := printed[start:end])
                span = origin + end - len(text.lstrip()), origin + start + len(text.rstrip())
                places.append((row, origin + start, *span, number))
            origin += len(printed)
        row_of_text, starts, *spans = np.array(places, np.int64).reshape(-1, 5).T
        return texts, row_of_text, starts, Spans(*spans)

    def _texts(self, row: str) -> list[tuple[int, int, int]]:
        """Each text's start, end and message. A text that stands alone is no message: -1."""
        matches = [*self.pattern.finditer(row), *self.calls.finditer(row)]
        matches.sort(key=lambda match: (match.start(), -match.end()))
        start, stop = self._uncut(row, matches) if matches else (0, len(row))
        found, number, reached = list[tuple[int, int, int]](), -1, 0
        begun, called, last, before_text = 0, False, _Joint(), _Joint()
        for match in [*matches, None]:
            if match and match.end() <= reached:
                continue
            end = match.start() if match else stop
            # A closing quote is the template's only if the opening one was, as for a tool's result.
            end += bool(match) and row[end] == '"' and not row.endswith('"', 0, start)
            if row[start:end].strip():
                # Some templates print the same after reasoning as they do between two messages.
                is_answer = last.ends_reasoning and (before_text.opens_reasoning or not begun)
                begun += called  # A tool's result is a message, though no whole joint began it.
                if not found:
                    number += begun
                elif not is_answer:
                    number = max(number, 0) + max(begun, 1)
                found.append((start, end, number))
                begun, called, before_text = 0, False, last
            if match:
                start, reached = max(start, match.end()), match.end()
                last = self.joints[match.lastindex - 1] if match.lastindex else _Joint(is_call=True)
                begun += last.begins
                called = last.is_call or (called and not last.begins)
        return [(a, b, max(n, 0)) for a, b, n in found] if len(found) > 1 else found

    def _uncut(self, row: str, matches: list[re.Match[str]]) -> tuple[int, int]:
        """Where a row starts and ends, without the rest of a joint that truncation has cut."""
        first, last = matches[0], matches[-1]
        opening = row[: min(first.start(), max(map(len, self.printed), default=0))]
        lines = (opening[: end.end()] for end in re.finditer("\n", opening))
        start = max((len(s) for s in lines if any(j.endswith(s) for j in self.printed)), default=0)
        head, tail = row[: first.end()], row[last.start() :]
        start = first.end() if any(head in joint for joint in self.printed) else start
        return start, 0 if any(tail in joint for joint in self.printed) else len(row)


@lru_cache(16)
def scaffolding_of(template: Template) -> Scaffolding:
    """Without a chat template, that is only the special tokens."""
    joints = _joints(template)
    tags = sorted({re.escape(tag) for printed in joints for tag in _TAG.findall(printed)})
    anything = f"(?:(?!{'|'.join(tags)}).)*?" if tags else ".{0,1000}?"
    openers = [_parts(printed)[-1] for printed, joint in joints.items() if joint != _Joint()]

    # Each pattern has the length of what it was made from, so that the longest are tried first.
    found = {re.escape(token): (len(token), _Joint()) for token in template.special_tokens}
    calls: dict[str, int] = {}
    for printed, joint in joints.items():
        parts = _parts(printed)
        patterns = [_pattern(part, anything, part is parts[-1]) for part in parts]
        safe = [not _could_hide_a_message(part, openers) for part in parts]
        # A part counts only before the tag that followed it, so that a system message which goes
        # on after the default prompt is read.
        for part, pattern, following, is_safe in zip_longest(parts, patterns, parts[1:], safe):
            tag = _TAG.match(following or "")
            if is_safe and (_LETTERS.search(part) or (tag and part.strip())):
                ahead = rf"(?={re.escape(tag[0])}|\Z)" if tag else ""
                if _ANYTHING in part:
                    calls[pattern + ahead] = len(part)
                else:
                    found.setdefault(pattern + ahead, (len(part), _Joint()))
        if joint != _Joint() and all(safe) and _LETTERS.search(printed):
            found["".join(patterns)] = len(printed), joint
    ordered = sorted(found, key=lambda pattern: -found[pattern][0])
    return Scaffolding(
        _either(f"{pattern}()" for pattern in ordered),
        [found[pattern][1] for pattern in ordered],
        _either(sorted(calls, key=calls.__getitem__, reverse=True)),
        list(joints),
        "".join(printed for printed, joint in joints.items() if joint.begins),
    )


def _either(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns) or "(?!)", re.DOTALL)


def _could_hide_a_message(part: str, openers: list[str]) -> bool:
    """Whether a tool's call starts just as a message does. Its wildcard would then match both."""
    known, wildcard, _ = _squeezed(part).partition(_ANYTHING)
    plain = (_squeezed(opener) for opener in openers if _ANYTHING not in opener)
    is_vague = not _LETTERS.search(known) or any(opener.startswith(known) for opener in plain)
    return bool(wildcard) and is_vague


def _joints(template: Template) -> dict[str, _Joint]:
    """All that the template prints between the samples' texts, and before and after them."""
    joints: dict[str, _Joint] = {}
    for sample in _SAMPLES if template.source else ():
        pieces = ["", *_PLACEHOLDER.split(_printed(sample, template)), ""]
        for before, joint, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
            if joint := joint.lstrip() if _TAG.match(joint.lstrip()) else joint:
                # A message that only calls a tool lies wholly within a joint.
                has_call = _SECOND_ARGUMENT in joint
                begins = 1 + has_call if after and before != _REASONING else 0
                known = joints.get(joint, _Joint())
                joints[joint] = _Joint(
                    max(known.begins, begins),
                    known.opens_reasoning or after == _REASONING,
                    known.ends_reasoning or before == _REASONING,
                )
    return joints


def _printed(sample: list[dict[str, Any]], template: Template) -> str:
    """Empty if the template does not take the sample, with its texts as strings or as parts."""
    prompts = {"add_generation_prompt": sample[-1] is _USER, "continue_final_message": False}
    options = {**template.options, **prompts, "tokenize": False}
    in_parts = [one | {"content": [{"type": "text", "text": one["content"]}]} for one in sample]
    for conversation in (sample, in_parts):
        with suppress(Exception):  # A template may raise anything at a role that it does not know.
            printed: str = template.tokenizer.apply_chat_template(conversation, **options)
            if _CONTENT in printed:
                return printed
    return ""


def _parts(joint: str) -> list[str]:
    return [part for part in re.split(f"(?={_TAG.pattern})", joint) if part]


def _pattern(part: str, anything: str, is_last: bool) -> str:
    """A tool's name and arguments may be `anything`. Decoding may add white space or lose it."""
    if _ANYTHING in part:
        tail = _pattern(part.rpartition(_ANYTHING)[2], anything, True) if is_last else ""
        head, after_name, *_ = part.split(_ANYTHING)
        # The key of the arguments tells a call from an answer that is JSON with a name.
        key = "".join(f"{key}{anything}" for key in re.findall(r'"\w+":', after_name)[:1])
        return _pattern(head, anything, False) + anything + key + tail
    patterns: list[str] = []
    for piece in filter(None, re.split(rf"({_TAG.pattern}|{_DATE}|(?<=\S)\s+)", part)):
        if piece.isspace() and patterns:
            patterns.append(rf"\s{{0,{len(piece)}}}")
        elif re.fullmatch(_DATE, piece):
            patterns.append(f"(?:{_DATE})")
        else:
            patterns.append(re.escape(piece) + " ?" * bool(_TAG.fullmatch(piece)))
    return "".join(patterns)


def _squeezed(text: str) -> str:
    return "".join(text.split())
