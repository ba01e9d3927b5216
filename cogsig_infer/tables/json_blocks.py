"""JSON in any layout, cut into blocks with one object to a line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.notes import Notes
from cogsig_infer.tables.decoding import count_lines
from cogsig_infer.tables.table import MAX_ROW_BYTES
from cogsig_kernels import json_values
from cogsig_kernels.jit import Flags, Ints

MAX_DEPTH = 64
TOO_DEEP = f"lists and objects nest deeper than {MAX_DEPTH}, the limit."
TOO_LARGE = (
    f"this record is over the limit of {MAX_ROW_BYTES >> 20} MB. If it is an object around a list "
    "of records, save that list alone."
)
OVERSIZED = b"<oversized>"
"""Takes the place of the start of a line that is too large to hold."""
_CUT_SHORT = "the file is cut short here."
_ARRAY_OF_OBJECTS = re.compile(r'\s*\[\s*\{\s*"[^"\n]*"\s*:')
_SPREAD_OBJECT = re.compile(r'\s*\{\s*\n\s*"[^"\n]*"\s*:')
_WHOLE_LINE = re.compile(r"^\{.*\}\s*$", re.MULTILINE)


@dataclass(frozen=True)
class JsonBlock:
    data: bytes
    """Each line ends in a line feed."""
    lines: Ints
    """Where each began in the file."""

    def too_deep(self) -> Flags:
        data = np.frombuffer(self.data, np.uint8)
        return json_values.line_depths(data, len(self.lines)) > MAX_DEPTH


def nests_too_deep(value: bytes) -> bool:
    return bool(JsonBlock(value.replace(b"\n", b" ") + b"\n", np.arange(1)).too_deep()[0])


def is_json(sample: str) -> bool:
    """Prose may open with an object too, but its lines do not go on that way."""
    if _ARRAY_OF_OBJECTS.match(sample) or _SPREAD_OBJECT.match(sample):
        return _is_all_objects(sample)
    if not sample.lstrip().startswith('{"'):
        return False
    lines = [line.strip() for line in sample.lstrip().split("\n", 10)[:10] if line.strip()]
    if len(lines) == 1:  # A very long one may go on beyond the sample.
        return lines[0].endswith("}") or len(lines[0]) > 100_000
    return 2 * sum(line.startswith("{") for line in lines) > len(lines)


def _is_all_objects(sample: str) -> bool:
    data = np.frombuffer(sample.encode() + b"\n", np.uint8)
    values = json_values.split_values(data, False, 1)[0].tobytes().split(b"\n")[:-1]
    return all(value.startswith(b"{") for value in values)


def json_blocks(source: str, blocks: Iterator[bytes], notes: Notes) -> Iterator[JsonBlock]:
    """Of JSON Lines, of an array, or of objects that take several lines each."""
    first = next(blocks)
    sample = first.decode()
    opening = sample.lstrip().partition("\n")[0].rstrip()
    # A first line that is open may be a cut one, if whole lines follow.
    is_spread = opening.endswith(("{", "[", ",")) and not _WHOLE_LINE.search(sample)
    blocks = _ended(first, blocks)
    if opening.startswith("[") or opening.endswith("},") or "}\r{" in opening or is_spread:
        return _of_values(source, blocks, notes)
    return _of_lines(source, blocks, notes)


def _ended(block: bytes, blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The last block ends in a line feed, so that its last object is not left for later."""
    for following in blocks:
        yield block
        block = following
    yield block.removesuffix(b"\n") + b"\n"  # Arrow's fast parser is of no use with a blank line.


def _of_lines(source: str, blocks: Iterator[bytes], notes: Notes) -> Iterator[JsonBlock]:
    pending, line = b"", 1
    for block in blocks:
        if stop := block.rfind(b"\n") + 1:
            whole, pending = b"".join([pending, memoryview(block)[:stop]]), b""
            lines = np.arange(line, line := line + count_lines(whole))
            if not whole.isspace():
                yield JsonBlock(whole, lines)
        pending += block[stop:]
        if len(pending) > MAX_ROW_BYTES or pending.startswith(OVERSIZED):
            if not notes.on_reject:
                notes.reject(source, line, TOO_LARGE)
            pending = OVERSIZED


def _of_values(source: str, blocks: Iterator[bytes], notes: Notes) -> Iterator[JsonBlock]:
    """Where objects share a line, their numbers stand in for it."""
    pending, in_array, line, before = b"", False, 1, 0
    share_lines = None
    for block in blocks:
        pending += block
        data, lines, used, in_array, line = json_values.split_values(
            np.frombuffer(pending, np.uint8), in_array, line
        )
        if len(lines):
            if share_lines is None:
                share_lines = lines[0] == (lines[1] if len(lines) > 1 else line)
            numbers = np.arange(len(lines)) + before + 1
            yield JsonBlock(data.tobytes(), numbers if share_lines else lines)
            before += len(lines)
        # The indentation stays, as it tells where a damaged object ends.
        pending = pending[len(pending[:used].rstrip(b" \t")) :]
        if nests_too_deep(pending):
            raise CogsigError(f"{source}, line {line}: {TOO_DEEP}")
        if len(pending) > MAX_ROW_BYTES:
            raise CogsigError(f"{source}, line {line}: {TOO_LARGE} Or a quote never closes.")
    line = before + 1 if share_lines else line
    if pending.strip() and not _is_beginning(pending.rstrip()):
        raise CogsigError(
            f"{source}, line {line}: this record never closes, so the later ones cannot be told "
            "apart. Look for a missing quote or bracket."
        )
    if pending.strip() or in_array:
        notes.reject(source, line, _CUT_SHORT)


def _is_beginning(data: bytes) -> bool:
    """Whether nothing is wrong with a value but that its end is missing."""
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except msgspec.DecodeError as error:
        return "truncated" in str(error)
    return False
