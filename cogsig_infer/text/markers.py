"""The control tokens of language models, such as `<|im_end|>`, which nobody reads."""

import re

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, from_list, string_buffers, to_list, to_numpy
from cogsig_infer.words import offsets_of
from cogsig_kernels.jit import Ints

_ROLE = "(?:system|developer|user|human|assistant|model|tool|ipython|function)"
SECTION_TAG = re.compile("</?(?:think|tool_call|tool_response)>")
"""The markers that set parts of a message apart, and look like HTML."""
_IN_ANGLES = re.compile(
    # Some markers are followed by the name of a role, which is no more read than they are.
    rf"<(?:\|im_start\||start_of_turn|\|start\||\|turn)>{_ROLE}(?=[\r\n<]|\Z)"
    r"|<\|(?:start_header_id|start_of_role|header_start|channel)\|>\w{1,20}(?=<\|)"
    r"|<[|｜][\w▁/.:-]{1,40}[|｜]>|<\|turn>|<turn\|>|<</?SYS>>"
    rf"|</?s>|{SECTION_TAG.pattern}|<(?:bos|eos|pad|sep|cls|(?:start|end)_of_turn)>"
    r"|<(?:image|video|audio)>"
)
_IN_SQUARES = re.compile(
    r"\[(?:CLS|SEP|PAD|gMASK|/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS))\]"
)
_MARKER = re.compile(f"{_IN_ANGLES.pattern}|{_IN_SQUARES.pattern}")
"""Not `<unk>` or `[MASK]`, which stand for a word."""
_STRUCK = re.compile(
    r"(?:(?<=[\w,])|(?<=[\w,] )|(?=<s>[^<\n]{1,500}</s>(?:[.,]| [a-z])))"
    r"<s>([^\s<](?:[^<\n]{0,500}[^\s<])?)</s>"
)
"""Within a sentence, these two are HTML's tags for struck text, and end nothing."""
NO_MARKERS = np.zeros(0, np.int64)


def without_markers(texts: Strings) -> tuple[Strings, Ints]:
    """The texts with spaces for their markers, and where each of those ends.

    Offsets are in characters, and run on through the texts.
    """
    offsets, data = string_buffers(texts)
    content = str(data[offsets[0] : offsets[-1]].data, "utf-8")
    # A pattern with one first character is searched for ten times as fast as `_MARKER` is.
    if not (_IN_ANGLES.search(content) or _IN_SQUARES.search(content)):
        return texts, NO_MARKERS
    blanked, ends = to_list(texts), []
    origins = offsets_of(to_numpy(pc.utf8_length(texts))).tolist()
    for row, text in enumerate(blanked):
        if "</s>" in text:
            blanked[row] = text = _STRUCK.sub(r"   \1    ", text)
        if found := [origins[row] + marker.end() for marker in _MARKER.finditer(text)]:
            blanked[row] = _MARKER.sub(lambda marker: " " * len(marker[0]), text)
            ends += found
    return from_list(blanked), np.array(ends, np.int64)
