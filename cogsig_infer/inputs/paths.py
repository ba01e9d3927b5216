"""Paths into nested cells, such as `messages[].content`: the texts that they lead to, and which
paths to suggest to a user who has named none."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cogsig_infer.errors import CogsigError
from cogsig_infer.tables import Table
from cogsig_infer.tables.cells import is_void, parsed, values_of
from cogsig_infer.tables.json_blocks import MAX_DEPTH, TOO_DEEP, nests_too_deep
from cogsig_infer.tables.opening import has_table_ending

Step = str | int | None
"""A key, a place in a list, or None for each of its items."""

_STEP = re.compile(r"\.([^.\[\]]+)|\[(-?\d{0,9})\]")
_STEPS = re.compile(r"(\.[^.\[\]]+|\[(-?\d{1,9})?\])*")
_HOLDS_JSON = re.compile(r'[{\[][\[\s]*[{"]|\[\]$|\{\}$')
_PRINTED = re.compile(r"""[{\[][{\[(\s]*'(?:[^'\\]|\\.)*+'(?:[:,\]]|\s+['"])""")
"""The start of a list or a dict as Python prints it, with single quotes."""
PRINTED_ADVICE = (
    "holds a list or object as Python prints it, which is not JSON. Save the table as JSON Lines "
    'or Parquet; in pandas, with to_json(orient="records", lines=True).'
)
_TEXT_KEYS = ("text", "content", "value")
_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking", "reasoning_details")
"""Where a message may hold a model's reasoning, beside its content. Several are copies of one."""
_PROSE_PART = re.compile("reasoning|thinking|thought|refusal")
"""A part whose type starts so holds prose, under its type's name or one of `_PART_KEYS`."""
_PART_KEYS = (*_TEXT_KEYS, "summary")
_ROWS, _DEEPEST, _MOST_PATHS = 500, 8, 8
"""Advice looks through so many rows, so far into their cells, and suggests so many paths."""
_USUAL_KEYS = {
    *("text", "content", "value", "chosen", "rejected", "instruction", "input", "output"),
    *("prompt", "completion", "response", "question", "answer", "system"),
}
"""These hold texts however short. Other keys do if their values look like prose."""
_FOR_MACHINES = ("tools", "tool_calls", "functions", "function_call")
"""These keys of a chat hold calls of tools, which nobody reads."""
_PROSE = re.compile(r"\w\S*\s+\S+\s+\S*\w|\w \w.*[.!?]|[^\x00-\u2fff]{6}")
"""Three words, two and a full stop, or six characters of a script such as Chinese."""


@dataclass(frozen=True)
class CellPath:
    name: str
    """As the user wrote it."""
    column: str
    steps: tuple[Step, ...] = ()

    @property
    def branches(self) -> bool:
        return None in self.steps


def possible_columns(name: str) -> list[str]:
    """Where the path `name` may start, the longest first, since a column's name may hold a dot."""
    cuts = [mark.start() for mark in re.finditer(r"[.\[]", name)][:MAX_DEPTH]
    return [name, *(name[:cut] for cut in cuts[::-1] if cut and _STEPS.fullmatch(name, cut))]


def find_path(table: Table, name: str) -> CellPath | None:
    starts = possible_columns(name)
    for start in sorted(starts, key=lambda start: start not in table.names):
        if column := table.find(start):
            steps = _STEP.findall(name, len(start))
            if len(steps) > MAX_DEPTH:
                raise CogsigError(f"In the path {name[:40]}…, {TOO_DEEP}")
            return CellPath(
                name, column, tuple(key or (int(at) if at else None) for key, at in steps)
            )
    return None


def require_path(table: Table, name: str) -> CellPath:
    return find_path(table, name) or CellPath(name, table.require(possible_columns(name)[-1]))


def looks_like_json(text: str) -> bool:
    return text.startswith(("[", "{")) and _HOLDS_JSON.match(text) is not None


def is_printed(value: Any) -> bool:
    """Whether it is a string such as `[{'role': 'user'}]`, which pandas puts in CSV and xlsx."""
    return isinstance(value, str) and value.endswith(("]", "}")) and bool(_PRINTED.match(value))


def unpacked(value: Any) -> Any:
    """A string that is a JSON object, or a list of strings or objects, as what it stands for."""
    if isinstance(value, str) and looks_like_json(value):
        inner = parsed(value)
        if inner is None and nests_too_deep(value.encode(errors="replace")):
            raise NoText(TOO_DEEP)
        return value if inner is None else inner
    return value


def value_at(cell: Any, steps: tuple[Step, ...], places: list[int]) -> Any:
    """One value, or None. `places` stand in turn for each `[]`."""
    unused = iter(places)
    for step in steps:
        cell, step = unpacked(cell), next(unused, None) if step is None else step
        cell = cell[step] if _has(cell, step) else None
    return cell


def _has(value: Any, step: Step) -> bool:
    if isinstance(step, int):
        return isinstance(value, list) and -len(value) <= step < len(value)
    return isinstance(value, dict) and step in value


class NoText(CogsigError):
    """Why a row is bad."""


@dataclass
class TextFinder:
    """Gathers what a reader would see at the ends of paths."""

    texts: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    """For each text, the path to it alone, such as `messages[2].content`."""
    lacking: list[str] = field(default_factory=list)
    """The paths that led nowhere."""
    unread: int = 0
    """Images, tool calls and JSON."""
    passed_reasoning: list[str] = field(default_factory=list)
    """The paths to reasoning that stands beside a key that a path led to."""
    _in_json: bool = False
    """Within a text that turned out to be JSON, whose shape is no fault of the user's path."""

    def follow(self, value: Any, steps: tuple[Step, ...], path: str, depth: int = 0) -> None:
        for done, step in enumerate(steps, 1):
            if (value := unpacked(value)) is None:
                return
            if step is None:
                if isinstance(value, list):  # Anything else is its own only item.
                    self._follow_each(value, steps[done:], path, depth + done)
                    return
            elif _has(value, step):
                if step in _TEXT_KEYS and (key := _reasoning_key(value)):
                    self.passed_reasoning.append(f"{path}.{key}")
                path += f".{step}" if isinstance(step, str) else f"[{step % len(value)}]"
                value = value[step]
            else:
                self.lacking.append(path + (f".{step}" if isinstance(step, str) else f"[{step}]"))
                return
        self._take(value, path, depth + len(steps))

    def _follow_each(
        self, items: list[Any], steps: tuple[Step, ...], path: str, depth: int
    ) -> None:
        for place, item in enumerate(items):
            self.follow(item, steps, f"{path}[{place}]", depth)

    def _take(self, given: Any, path: str, depth: int) -> None:
        value = unpacked(given)
        if isinstance(value, bytes) or is_printed(value):
            self.unread += 1
        elif isinstance(value, str):
            if value:
                self.texts.append(value)
                self.fields.append(path)
        elif depth > MAX_DEPTH:
            raise NoText(TOO_DEEP)
        elif value is not given:
            self._take_json(value, path, depth)
        elif isinstance(value, list):
            self._take_list(value, path, depth)
        elif isinstance(value, dict):
            self._take_object(value, path, depth)
        elif not is_void(value):
            self._take(str(value), path, depth)

    def _take_list(self, items: list[Any], path: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise NoText(TOO_DEEP)
        if len(items) < 2 or set(map(type, items)) != {str}:
            self._follow_each(items, (), path, depth + 1)
        elif self._in_json:
            self.unread += 1
        else:
            raise NoText(list_advice(path))

    def _take_json(self, value: Any, path: str, depth: int) -> None:
        """A whole cell may be messages in JSON. A message that is JSON is a tool's."""
        found, lacking, unread = len(self.texts), len(self.lacking), self.unread
        was_in_json = self._in_json
        if depth == 0 or are_parts(value):
            self._in_json = True
            try:
                self._take(value, path, depth + 1)
            finally:
                self._in_json = was_in_json
        if value and (found, unread) == (len(self.texts), self.unread):
            del self.lacking[lacking:]
            self.unread += 1

    def _take_object(self, value: dict[Any, Any], path: str, depth: int) -> None:
        """A message, or a part of one."""
        kind = value.get("type")
        is_other_part = isinstance(kind, str) and "text" not in kind and "role" not in value
        keys = [key for key in _TEXT_KEYS[: 1 if is_other_part else None] if key in value]
        if is_other_part and _PROSE_PART.match(str(kind)):
            keys = [key for key in (str(kind), *_PART_KEYS) if _holds_prose(value.get(key))]
        elif (keys or "role" in value) and (reasoning := _reasoning_key(value)):
            self._take(value[reasoning], f"{path}.{reasoning}", depth + 1)
        if filled := [key for key in keys if value[key] is not None]:
            self._take(value[filled[0]], f"{path}.{filled[0]}", depth + 1)
        elif is_other_part:
            self.unread += 1
        elif not keys:
            self.lacking.append(f"{path}.{'content' if 'role' in value else 'text'}")


def _reasoning_key(message: dict[Any, Any]) -> str | None:
    if message.keys().isdisjoint(_REASONING_KEYS):
        return None
    return next((key for key in _REASONING_KEYS if _holds_prose(message.get(key))), None)


def _holds_prose(value: Any) -> bool:
    return (isinstance(value, str) or are_parts(value)) and bool(value)


def list_advice(path: str) -> str:
    every = re.sub(r"\[\d+\]", "[]", path)
    return (
        f"{path} is a list of strings. Tokens must be a column of their own, and the only one "
        f"named. If each string is a text, give --column text={every}[]"
    )


def are_parts(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(part, dict) and "type" in part for part in value
    )


def column_advice(table: Table) -> str:
    """The `--column` options that would read the first rows' texts. This uses up the table."""
    if (
        table.encoding
        and len(table.names) == 1
        and " " in table.names[0]
        and not has_table_ending(table.source)
    ):
        return "If it is running text, give --markup none, markdown or html."
    found: defaultdict[str, list[str]] = defaultdict(list)
    batch = next(table.chunks()).batch[:_ROWS]
    for name, column in zip(table.names, batch.columns, strict=True):
        for cell in values_of(column) if name not in _FOR_MACHINES else ():
            for path, text in _strings(cell, name, 0):
                found[path].append(text)
    paths = [path for path, texts in found.items() if _are_texts(path, texts)]
    printed = [path for path in paths if 2 * sum(map(is_printed, found[path])) > len(found[path])]
    paths = [path for path in paths if path not in printed]
    if printed and not paths:
        return f"{printed[0]} {PRINTED_ADVICE}"
    largest = sorted(paths, key=lambda path: -sum(map(len, found[path])))[:_MOST_PATHS]
    # A key with a string in one row and a list in the next is read either way by the longer path.
    paths = [path for path in paths if path in largest and path + "[]" not in largest]
    options = [f"text={path}" for path in paths] or [f"word={n}" for n in table.token_lists[:1]]
    if not options:
        return "Name yours with --column word=NAME or --column text=NAME."
    shell = " (in zsh, with quotes around brackets)" * any("[" in path for path in paths)
    lead = f"Name yours. To read what looks like text{shell}:"
    return f"{lead}\n" + " ".join(f"--column {_quoted(option)}" for option in options)


def _strings(value: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    given, value = value, unpacked(value)
    if isinstance(value, str):
        yield path, value
    elif depth and are_parts(value) and path.endswith(".content"):
        yield from ((path, part["text"]) for part in value if isinstance(part.get("text"), str))
    elif depth == _DEEPEST or (depth and value is not given):
        return
    elif isinstance(value, list):
        for item in value[:_ROWS]:
            yield from _strings(item, path + "[]", depth + 1)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in _FOR_MACHINES and re.fullmatch(r"[^.\[\]]+", str(key)):
                yield from _strings(item, f"{path}.{key}", depth + 1)


def _are_texts(path: str, texts: list[str]) -> bool:
    prose = sum(bool(_PROSE.search(text[:200])) for text in texts)
    return path.rpartition(".")[2] in _USUAL_KEYS or 2 * prose > sum(map(bool, texts))


def _quoted(option: str) -> str:
    return option if re.fullmatch(r"[\w=.\[\]-]+", option) else shlex.quote(option)
