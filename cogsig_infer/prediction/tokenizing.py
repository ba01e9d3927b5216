"""Call a tokenizer with the user's options, and pad all that it gives into arrays."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_kernels.jit import Flags, Ints

Options = Mapping[str, Any]

_TOKENIZER_OPTIONS = {
    *("add_special_tokens", "split_special_tokens", "is_split_into_words", "verbose"),
    *("truncation", "max_length", "padding", "padding_side", "pad_to_multiple_of"),
    *("return_tensors", "return_token_type_ids", "return_attention_mask", "return_length"),
    *("return_special_tokens_mask", "return_offsets_mapping"),
}
ASSISTANT_MASK = "return_assistant_tokens_mask"
_TEMPLATE_OPTIONS = {"chat_template", "add_generation_prompt", "continue_final_message"}
_ALWAYS = {"tokenize": True, "return_dict": True, "return_overflowing_tokens": False}
"""What `for_tokens` does anyway. The opposite cannot be had."""
_PAD_TOKENS = ("[PAD]", "<pad>", "<|pad|>", "<|endoftext|>", "</s>")
_FILLERS = {"special_tokens_mask": 1, "labels": -100}
"""What pads these. The ids and the token types have the tokenizer's own, and the rest 0."""


@dataclass(frozen=True)
class Encoded:
    """A padded batch. The methods give a value for each place in `filled`, row by row."""

    arrays: dict[str, Any]
    """All that the tokenizer gave, or the user, with `input_ids` and `attention_mask`."""
    filled: Flags
    """Batch × tokens: the places that were given, and not added here as padding."""
    encodings: Sequence[Any] = ()
    """The tokenizer's own record of each row."""
    tensors: Mapping[str, Any] | None = None
    """The arrays as `return_tensors` asks for them."""

    @property
    def rows(self) -> Ints:
        return self.filled.nonzero()[0]

    def spans(self, origins: Ints) -> tuple[Ints, Ints]:
        """Each token's start and end in characters, if its text starts at its one of `origins`."""
        pairs = chain.from_iterable(encoding.offsets for encoding in self.encodings)
        starts, ends = _flat(pairs).reshape(-1, 2).T + origins
        return starts, ends

    def numbers(self, name: str) -> Ints:
        """`word_ids` or `sequence_ids`, with -1 for a token that the tokenizer has added."""
        found = [*chain.from_iterable(getattr(encoding, name) for encoding in self.encodings)]
        numbers: Ints = np.nan_to_num(np.array(found, float), nan=-1).astype(np.int64)
        return numbers


def is_bare(tokenizer: Any) -> bool:
    """Whether it is a `tokenizers.Tokenizer`, and not `transformers`' wrapper of one."""
    return hasattr(type(tokenizer), "encode_batch") and hasattr(tokenizer, "token_to_id")


def check_tokenizer(tokenizer: Any) -> None:
    if not (is_bare(tokenizer) or getattr(tokenizer, "is_fast", False)):
        raise CogsigError(
            "Expected a fast tokenizer from transformers, or a tokenizers.Tokenizer, since only "
            f"those give offsets. This is a {type(tokenizer).__name__}."
        )


def effective(options: Options) -> dict[str, Any]:
    """Without the options that ask for nothing, or for what is done anyway."""
    for name, value in _ALWAYS.items():
        if options.get(name) not in (None, value):
            raise CogsigError(f"for_tokens gives one row of ids for each input. Drop {name}.")
    if options.get("padding") in (False, "do_not_pad"):
        raise CogsigError("for_tokens always pads its arrays. Drop padding.")
    # A template's own variable may well mean something by None or False.
    known = {*_TOKENIZER_OPTIONS, *_TEMPLATE_OPTIONS, "tools", "documents", "attention_mask"}
    idle = {name for name in known & options.keys() if options[name] is None} | _ALWAYS.keys()
    idle |= {name for name in (ASSISTANT_MASK, "is_split_into_words") if not options.get(name)}
    return {name: value for name, value in options.items() if name not in idle}


def divided(options: Options) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those for the tokenizer, and those for its chat template."""
    own = {k: v for k, v in options.items() if k in _TOKENIZER_OPTIONS or k == ASSISTANT_MASK}
    return own, {k: v for k, v in options.items() if k not in own}


def refuse_unused(names: Iterable[str], why: str) -> None:
    for name in names:
        raise CogsigError(f"The option {name} would have no effect: {why}.")


def template_of(tokenizer: Any, options: Options) -> str | None:
    """The chat template, if there is one. `options` must all be for it."""
    if is_bare(tokenizer) or not (tokenizer.chat_template or "chat_template" in options):
        return None
    template: str = tokenizer.get_chat_template(options.get("chat_template"), options.get("tools"))
    unused = options.keys() - _TEMPLATE_OPTIONS
    if unused:
        unused -= set(re.findall(r"\w+", template))
    refuse_unused(sorted(unused), "neither the tokenizer nor its chat template takes it")
    return template


def encode(
    tokenizer: Any, inputs: list[Any], options: Options, call: Callable[..., Any] | None = None
) -> Encoded:
    """Pads to the longest input, unless the tokenizer or `options` ask for more.

    `call` stands in for the tokenizer's own call.
    """
    unknown = (name for name in options if name not in _TOKENIZER_OPTIONS)
    refuse_unused(unknown, "for_tokens does not take it with these inputs")
    if not inputs:
        return padded({"input_ids": [], "attention_mask": []}, tokenizer)
    if is_bare(tokenizer):
        return _encode_bare(tokenizer, inputs, options)
    pads_to_length = options.get("padding") == "max_length"
    if "max_length" in options and not (options.get("truncation", True) or pads_to_length):
        refuse_unused(["max_length"], "truncation is off")
    if options.get("return_attention_mask") is False:
        raise CogsigError("for_tokens always gives the mask. Drop return_attention_mask.")
    # Padding is faster here than in the tokenizer, and GPT-2 has no token for it.
    padding = "max_length" if pads_to_length else "pad_to_multiple_of" in options
    own = {"padding": padding, "return_tensors": None, "return_attention_mask": bool(padding)}
    given = (call or tokenizer)(inputs, **{**options, **own})
    encoded = padded(given, tokenizer, options.get("padding_side"))
    kind = options.get("return_tensors")
    tensors = type(given)(encoded.arrays, tensor_type=kind) if kind else None
    return Encoded(encoded.arrays, encoded.filled, given.encodings, tensors)


def masking_call(tokenizer: Any, template: str, for_template: Options) -> Callable[..., Any]:
    """For `encode`, to tokenize conversations through the one call that gives assistant masks."""
    if "endgeneration" not in template:
        why = "this chat template has no {% generation %} tag. Use the batch's messages instead"
        refuse_unused([ASSISTANT_MASK], why)

    def call(conversations: list[Any], **options: Any) -> Any:
        if options.pop("add_special_tokens", False):
            refuse_unused(["add_special_tokens"], "with an assistant mask, the template adds them")
        names = ("padding", "truncation", "max_length", "return_tensors")
        own = {name: options.pop(name, None) for name in names} | {ASSISTANT_MASK: True}
        return tokenizer.apply_chat_template(
            conversations, return_dict=True, tokenizer_kwargs=options, **own, **for_template
        )

    return call


def _encode_bare(tokenizer: Any, inputs: list[Any], options: Options) -> Encoded:
    if odd := [n for n in options if n not in ("add_special_tokens", "is_split_into_words")]:
        raise CogsigError(
            f"A tokenizers.Tokenizer takes no {odd[0]}. Call its enable_truncation or "
            "enable_padding first."
        )
    encodings = tokenizer.encode_batch(
        inputs,
        is_pretokenized="is_split_into_words" in options,
        add_special_tokens=options.get("add_special_tokens", True),
    )
    given = {"input_ids": [encoding.ids for encoding in encodings]}
    given["token_type_ids"] = [encoding.type_ids for encoding in encodings]
    if tokenizer.padding:
        given["attention_mask"] = [encoding.attention_mask for encoding in encodings]
    encoded = padded(given, tokenizer)
    return Encoded(encoded.arrays, encoded.filled, encodings)


def pad_id(tokenizer: Any) -> int | None:
    """The id that the tokenizer pads with, or else the one that people pad with in its place."""
    if not is_bare(tokenizer):
        own: int | None = tokenizer.pad_token_id
        return tokenizer.eos_token_id if own is None else own
    ids = [(tokenizer.padding or {}).get("pad_id"), *map(tokenizer.token_to_id, _PAD_TOKENS)]
    return next((found for found in ids if found is not None), None)


def padded(given: Mapping[str, Any], tokenizer: Any, side: str | None = None) -> Encoded:
    """Whatever has an item for each token is padded like the `input_ids`."""
    lengths = [*map(len, given["input_ids"])]
    filled = np.arange(max(lengths, default=0)) < np.array(lengths, np.int64)[:, None]
    fillers = dict(_FILLERS)
    if len(set(lengths)) > 1:
        fillers["input_ids"] = pad_id(tokenizer) or 0
        if is_bare(tokenizer):
            side = side or (tokenizer.padding or {}).get("direction")
        else:
            side = side or tokenizer.padding_side
            fillers["token_type_ids"] = tokenizer.pad_token_type_id
        filled = filled[:, ::-1] if side == "left" else filled
    arrays: dict[str, Any] = {}
    for name, rows in given.items():
        if name == "offset_mapping":
            arrays[name] = np.zeros((*filled.shape, 2), np.int64)
            arrays[name][filled] = _flat(chain.from_iterable(rows)).reshape(-1, 2)
        elif name == "length":
            arrays[name] = np.array(rows)
        else:
            arrays[name] = np.full(filled.shape, fillers.get(name, 0), np.int64)
            arrays[name][filled] = _flat(rows)
    if "attention_mask" not in arrays:
        arrays["attention_mask"] = filled.astype(np.int64)
    return Encoded(arrays, filled)


def _flat(lists: Iterable[Iterable[int]]) -> Ints:
    return np.fromiter(chain.from_iterable(lists), np.int64)
