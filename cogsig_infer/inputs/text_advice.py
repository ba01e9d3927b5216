"""Where a table's texts seem to be, for the user who has named none."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from cogsig_infer.inputs.paths import PRINTED_ADVICE, are_parts, is_printed, unpacked
from cogsig_infer.tables import Table
from cogsig_infer.tables.cells import values_of
from cogsig_infer.tables.opening import has_table_ending

_ROWS, _DEEPEST, _MOST_PATHS = 500, 8, 8
_USUAL_KEYS = {
    *("text", "content", "value", "chosen", "rejected", "instruction", "input", "output"),
    *("prompt", "completion", "response", "question", "answer", "system"),
}
"""These hold texts however short. Other keys do if their values look like prose."""
_FOR_MACHINES = ("tools", "tool_calls", "functions", "function_call")
_PROSE = re.compile(r"\w\S*\s+\S+\s+\S*\w|\w \w.*[.!?]|[^\x00-\u2fff]{6}")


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
