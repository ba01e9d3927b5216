"""Rows of token ids back as text, with each token's place in it.

Decoding a row and tokenizing it again would not do, since a model may generate ids that the
tokenizer would have cut otherwise. So each id is spelt by itself, in bytes, and those are joined.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_infer.prediction.tokenizing import Encoded, is_bare, pad_id, padded
from cogsig_infer.words import offsets_of
from cogsig_kernels.jit import Flags, Ints

_PER_TOKEN = (
    *("input_ids", "attention_mask", "token_type_ids", "assistant_masks"),
    *("position_ids", "seq_idx", "offset_mapping", "labels"),
)
"""These are padded like the ids, and so is any other `…_mask` of whole numbers."""
_ENDS_OF_TEXT = ("<|endoftext|>", "<|end_of_text|>")
_UNKNOWN, _MASK = ("<unk>", "[UNK]"), ("<mask>", "[MASK]")
"""The special tokens that stand for something to read."""
_REPLACEMENT = "\ufffd"
_SPACE_MARK = "▁"
"""SentencePiece's."""
_FALLBACK_BYTE = re.compile(r"<0x([0-9A-Fa-f]{2})>")
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF_LETTER = dict(enumerate((b for b in range(256) if b not in _PRINTABLE), 256))
"""A byte-level vocabulary spells a printable byte as in Latin-1, and the others from U+0100 on."""
_WIDE = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_NOT_PRINTED = re.compile(
    rf"""[ ](?:
        (?=[.,:;!?%)\]}}”’…/{_WIDE}]) | (?<=[(\[{{“‘„¿¡$£#/{_WIDE}][ ])
        | (?<=\w[ ])(?=['-][ ]\w) | (?<=\w[ ]['’-][ ])(?=\w)  # didn't, well-known
        | (?<=\d[.,:][ ])(?=\d) | (?<=\d[ ][.,:][ ])(?=\d)  # 3.14
        | (?=—) | (?<=—[ ])
    )""",
    re.VERBOSE,
)
"""WordPiece puts a space around every mark. These are the ones that print usually lacks."""
_QUOTED = re.compile(r'"( )[^"]*( )"')


@dataclass(frozen=True)
class Decoded:
    texts: list[str]
    """One for each sequence, with its special tokens. A packed row holds several."""
    rows: Ints
    """Each sequence's row of the batch."""
    starts: Ints
    """For each of the batch's `filled` places, in characters that run on through the texts."""
    ends: Ints
    unread: dict[int, str]
    """By the number of the sequence."""


def are_ids(inputs: Any) -> bool:
    """Whether the first item that is not empty is an id, a row of ids, or a mapping with some."""
    if isinstance(inputs, Mapping):
        return "input_ids" in inputs
    if isinstance(inputs, list | tuple):
        filled = (one for one in inputs if not isinstance(one, list | tuple) or one)
        return are_ids(next(filled, None))
    if hasattr(inputs, "tolist"):
        return are_ids(inputs.tolist() or 0)  # An empty array is a row of no ids.
    return isinstance(inputs, Real)


def given_ids(
    inputs: Any, tokenizer: Any, side: str | None, mask: Any, tensor_type: str | None
) -> Encoded:
    """Rows of ids, a mapping with `input_ids`, or a list of such mappings, as a padded batch."""
    if isinstance(inputs, list) and isinstance(inputs[0], Mapping):
        inputs = {name: [row.get(name) for row in inputs] for name in inputs[0]}
    given = dict(inputs) if isinstance(inputs, Mapping) else {"input_ids": inputs}
    given |= {} if mask is None else {"attention_mask": mask}
    names = (name for name in given if name in _PER_TOKEN or name.endswith("_mask"))
    lists = {name: _as_lists(given[name]) for name in names}
    if lists["input_ids"] and isinstance(lists["input_ids"][0], Real):
        lists = {name: [row] for name, row in lists.items()}
    if (lengths := _lengths(lists["input_ids"])) is None or not _are_whole(lists["input_ids"]):
        raise CogsigError("Expected rows of token ids, batch × tokens, all of them whole numbers.")
    if _lengths(lists.get("attention_mask", lists["input_ids"])) != lengths:
        raise CogsigError("The attention_mask must have the shape of the input_ids.")
    # The labels of a classifier, or of a decoder, are not the ids' and stay as they are.
    lists = {name: rows for name, rows in lists.items() if _lengths(rows) == lengths}
    lists = {name: rows for name, rows in lists.items() if name in _PER_TOKEN or _are_whole(rows)}
    encoded = padded(lists, tokenizer, side)
    arrays = given | encoded.arrays
    if "attention_mask" not in given and encoded.filled.all():  # Rows of one length may be padded.
        is_real = arrays["input_ids"] != pad_id(tokenizer)
        begun = np.logical_or.accumulate(is_real, axis=1)
        goes_on = np.logical_or.accumulate(is_real[:, ::-1], axis=1)[:, ::-1]
        arrays["attention_mask"] = (begun & goes_on).astype(np.int64)
    if (negative := (arrays["input_ids"] < 0) & (arrays["attention_mask"] != 0)).any():
        raise CogsigError(
            f"Row {negative.any(axis=1).argmax()} holds {arrays['input_ids'][negative][0]}, as "
            "labels do. Give the input_ids: a word's values depend on the words around it."
        )
    if not tensor_type:
        return replace(encoded, arrays=arrays)
    own = type(tokenizer(""))(
        {name: arrays[name] for name in encoded.arrays}, tensor_type=tensor_type
    )
    return replace(encoded, arrays=arrays, tensors=arrays | dict(own))


def _as_lists(rows: Any) -> Any:
    """Arrays and tensors, on any device, all have `tolist`."""
    rows = rows.tolist() if hasattr(rows, "tolist") else rows
    if not isinstance(rows, list | tuple):
        return [rows]
    return [row.tolist() if hasattr(row, "tolist") else row for row in rows]


def _lengths(rows: list[Any]) -> list[int] | None:
    return [*map(len, rows)] if all(isinstance(row, list | tuple) for row in rows) else None


def _are_whole(rows: list[Any]) -> bool:
    return all(issubclass(kind, Integral) for row in rows for kind in set(map(type, row)))


def sequence_starts(encoded: Encoded, separators: list[int]) -> Flags:
    """Batch × tokens: where a row starts, or a further sequence that was packed into it."""
    arrays, is_real = encoded.arrays, encoded.arrays["attention_mask"] != 0
    is_separator = (arrays["input_ids"][..., None] == separators).any(axis=-1)
    packed = is_separator[:, :-1] & ~is_separator[:, 1:]
    for name in ("position_ids", "seq_idx", "attention_mask"):
        if isinstance(numbers := arrays.get(name), np.ndarray) and numbers.shape == is_real.shape:
            steps = numbers[:, 1:] - numbers[:, :-1]
            packed |= steps <= 0 if name == "position_ids" else steps != 0
    starts = encoded.filled.copy()
    starts[:, 1:] &= ~encoded.filled[:, :-1] | (packed & is_real[:, :-1] & is_real[:, 1:])
    return starts


def decode(encoded: Encoded, starts: Flags, speller: "Speller") -> Decoded:
    """A token that the attention mask hides is spelt as nothing."""
    backend = speller.backend
    ids = np.where(encoded.arrays["attention_mask"], encoded.arrays["input_ids"], -1)
    distinct, places = np.unique(ids[encoded.filled], return_inverse=True)
    tokens = [backend.id_to_token(n) if 0 <= n < 2**32 else None for n in distinct.tolist()]
    pieces = np.array([b"" if token is None else speller.spell(token) for token in tokens], object)
    sizes = np.fromiter(map(len, pieces), np.int64, len(pieces))
    is_foreign = np.array([token is None for token in tokens], bool) & (distinct >= 0)
    is_mark = np.array([token == _SPACE_MARK for token in tokens], bool)
    is_special = np.array([token in speller.special_tokens for token in tokens], bool)

    texts, spans, unread, origin = list[str](), [np.zeros((2, 0), np.int64)], dict[int, str](), 0
    for number, own in enumerate(np.split(places, np.flatnonzero(starts[encoded.filled]))[1:]):
        if len(foreign := distinct[own[is_foreign[own]]]):
            unread[number] = f"the id {foreign[0]} is not in this tokenizer's vocabulary."
        text, own_spans = _as_text(b"".join(pieces[own]), offsets_of(sizes[own]))
        if speller.splits_off_marks:
            text, own_spans = _respaced(text, own_spans)
        # Where the tokenizer itself puts `▁` before a word, its offsets count that to the word.
        opens_text = np.append(True, (is_special | (sizes == 0))[own])[:-1]
        is_added = is_mark[own] & (speller.marks_every_word | opens_text)
        own_spans[1] += is_added & (own_spans[1] < len(text))
        texts.append("" if number in unread else text)
        spans.append(np.minimum(own_spans, len(texts[-1])) + origin)
        origin += len(texts[-1])
    token_starts, token_ends = np.concatenate(spans, axis=1)
    return Decoded(texts, starts.nonzero()[0], token_starts, token_ends, unread)


class Speller:
    """Asks a tokenizer's own decoder what each token is in the middle of a text."""

    def __init__(self, tokenizer: Any) -> None:
        self.backend = backend = tokenizer if is_bare(tokenizer) else tokenizer.backend_tokenizer
        self._decode = backend.decoder.decode if backend.decoder else " ".join
        self._after = len(self._decode(["a", "a"])) - 1
        """The length of a following `a`: 2 where the decoder puts a space between tokens."""
        self._word_end = getattr(backend.model, "end_of_word_suffix", None)
        self._added = {one.content: one for one in backend.get_added_tokens_decoder().values()}
        special = (name for name, one in self._added.items() if one.special)
        self.special_tokens = frozenset(special) - {*_UNKNOWN, *_MASK}
        """Those that nobody reads."""
        ends = self.special_tokens & {*_ENDS_OF_TEXT, getattr(tokenizer, "eos_token", None)}
        self.ends_of_text = ends - _in_a_pair(backend) if ends else ends
        """The tokens that end a whole document."""
        cut: Any = backend.pre_tokenizer.pre_tokenize_str if backend.pre_tokenizer else lambda _: []
        spaced, tight = cut("a , b"), cut("a,b")
        self.splits_off_marks = bool(tight) and [*dict(spaced)] == [*dict(tight)]
        """Whether the tokens are the same with spaces around a comma and without."""
        self.marks_every_word = spaced[-1:] == [(f"{_SPACE_MARK}b", (4, 5))]
        """Whether it drops the spaces, and then puts its own mark before each word."""

    def spell(self, token: str) -> bytes:
        if added := self._added.get(token):
            before = " " * (added.lstrip or self._after > 1)
            return (before + (_REPLACEMENT if token in _UNKNOWN else token)).encode()
        piece: str = self._decode(["a", token, "a"])[1 : -self._after]
        if _REPLACEMENT not in piece or _REPLACEMENT in token:
            spelt = piece.encode()
        elif byte := _FALLBACK_BYTE.fullmatch(token):  # The token is only part of a character.
            spelt = bytes.fromhex(byte[1])
        else:
            spelt = token.translate(_BYTE_OF_LETTER).encode("latin-1")
        return spelt.replace(self._word_end.encode(), b" ") if self._word_end else spelt


def _in_a_pair(backend: Any) -> set[str]:
    """The tokens of two texts that belong together, without any padding."""
    pair = backend.encode("a", "b")
    return set(compress(pair.tokens, pair.attention_mask))


def _as_text(data: bytes, edges: Ints) -> tuple[str, Ints]:
    """The text, and the starts and ends in it of the tokens that lie between `edges` of the bytes.

    Tokens that share a character all cover it. Bytes that are no UTF-8 become U+FFFD.
    """
    text = data.decode(errors="replace")
    if len(text) == len(data):
        return text, np.stack([edges[:-1], edges[1:]])
    opens = np.frombuffer(data, np.uint8) & 0xC0 != 0x80
    if opens.sum() != len(text):  # Some bytes that should continue a character are strays.
        for at in np.flatnonzero(~opens).tolist():
            part, whole = (data[max(at - 3, 0) : stop] for stop in (at, at + 1))
            opens[at] = len(whole.decode(errors="replace")) > len(part.decode(errors="replace"))
    before = offsets_of(opens.astype(np.int64))[edges]
    goes_on = ~np.append(opens, True)[edges[:-1]] & (np.diff(edges) > 0)
    return text, np.stack([before[:-1] - goes_on, before[1:]])


def _respaced(text: str, spans: Ints) -> tuple[str, Ints]:
    """Without the spaces that print would probably lack."""
    spaces = {space.start() for space in _NOT_PRINTED.finditer(text)}
    spaces |= {quoted.start(side) for quoted in _QUOTED.finditer(text) for side in (1, 2)}
    dropped = sorted(spaces)
    kept = (text[last + 1 : stop] for last, stop in pairwise([-1, *dropped, len(text)]))
    return "".join(kept), spans - np.searchsorted(dropped, spans)
