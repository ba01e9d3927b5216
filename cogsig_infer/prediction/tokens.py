"""`Predictor.for_tokens`: gaze that lines up with a language model's tokens."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import from_list, to_arrow, to_numpy
from cogsig_infer.errors import CogsigError
from cogsig_infer.prediction.chats import message_texts, printed_chats
from cogsig_infer.prediction.gaze import first_overlapped, spread
from cogsig_infer.text.joining import join_lists
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.splitting import split_texts
from cogsig_infer.words import Words, offsets_of
from cogsig_kernels.jit import Flags, Floats, Ints

_TOKENIZER_OPTIONS = {
    *("add_special_tokens", "truncation", "max_length", "padding", "padding_side"),
    *("pad_to_multiple_of", "return_tensors", "return_overflowing_tokens"),
}
"""For a conversation, any other option goes to the template."""
_PAD_TOKENS = ("[PAD]", "<pad>", "<|pad|>", "<|endoftext|>", "</s>")


@dataclass(frozen=True)
class TokenGaze:
    """Predictions for a batch of tokenized inputs."""

    input_ids: Ints
    """Batch × tokens, as the tokenizer gives them, padded."""
    attention_mask: Ints
    values: Floats
    """Batch × tokens × measures."""
    scored: Flags
    """Batch × tokens: whether a token is part of a word, and so has values of its own."""


@dataclass(frozen=True)
class Encoded:
    """The arrays are batch × tokens. The methods give a value for each place in `filled`."""

    input_ids: Ints
    attention_mask: Ints
    filled: Flags
    """The places that the tokenizer's own `encodings` cover: all, unless it does not pad."""
    encodings: list[Any]

    @property
    def rows(self) -> Ints:
        return np.repeat(np.arange(len(self.filled)), self.filled.sum(axis=1))

    def offsets(self) -> Ints:
        """Tokens × (start, end), in characters."""
        pairs = chain.from_iterable(encoding.offsets for encoding in self.encodings)
        return _flat(pairs).reshape(-1, 2)

    def numbers(self, name: str) -> Ints:
        """`word_ids` or `sequence_ids`, with -1 for a token that the tokenizer has added."""
        found = [*chain.from_iterable(getattr(encoding, name) for encoding in self.encodings)]
        numbers: Ints = np.nan_to_num(np.array(found, float), nan=-1).astype(np.int64)
        return numbers


@dataclass(frozen=True)
class TokenJob:
    score: Callable[[Words], Floats]
    measures: Sequence[str]
    detector: LanguageDetector
    tokenizer: Any
    options: Mapping[str, Any]


_Aligned = tuple[Encoded, Floats, Ints]
"""The tokens, the words' values, and each token's word or -1."""


def token_gaze(inputs: Iterable[Any], job: TokenJob, fill: float, divide: bool) -> TokenGaze:
    _check_tokenizer(job.tokenizer)
    if isinstance(inputs, bytes | Mapping) or hasattr(inputs, "columns"):
        raise CogsigError(f"Expected a list of inputs, not {type(inputs).__name__}.")
    batch = [inputs] if isinstance(inputs, str) else list(inputs)
    if batch and isinstance(batch[0], Mapping):
        batch = [batch]
    align = _aligner(batch, bool(job.options.get("is_split_into_words")))
    encoded, values, words = align(batch, job)
    of_token = np.full(encoded.filled.shape, -1)
    of_token[encoded.filled] = words
    on_tokens = spread(values, of_token.ravel(), fill, divide)
    shape = (*of_token.shape, len(job.measures))
    return TokenGaze(
        encoded.input_ids, encoded.attention_mask, on_tokens.reshape(shape), of_token >= 0
    )


def _aligner(batch: list[Any], in_words: bool) -> Callable[[list[Any], TokenJob], _Aligned]:
    if all(isinstance(one, str) for one in batch):
        if in_words and batch:
            raise CogsigError("Expected lists of words. For one list, give [words].")
        return _of_texts
    if any(isinstance(one, str | bytes | Mapping) or not hasattr(one, "__len__") for one in batch):
        odd = next(one for one in batch if not isinstance(one, str))
        raise CogsigError(
            "Expected a batch of texts, of pairs, of lists of words or of conversations, all of "
            f"one kind. It holds {str(odd)[:60]}."
        )
    if any(isinstance(next(iter(one), None), Mapping) for one in batch):
        return _of_chats
    if not in_words and all(len(one) == 2 for one in batch):
        spaced = any(" " in str(text).strip() for one in batch for text in one)
        if spaced or all(isinstance(one, tuple) for one in batch):
            return _of_pairs
    return _of_word_lists


def _of_texts(texts: list[str], job: TokenJob) -> _Aligned:
    values, starts, ends, origins = _scored(texts, job)
    encoded = _encode(job.tokenizer, texts, False, job.options)
    return encoded, values, _words_at(starts, ends, encoded, origins[encoded.rows])


def _of_pairs(pairs: list[Any], job: TokenJob) -> _Aligned:
    values, starts, ends, origins = _scored([*chain.from_iterable(pairs)], job)
    encoded = _encode(job.tokenizer, [*map(tuple, pairs)], False, job.options)
    texts = 2 * encoded.rows + (encoded.numbers("sequence_ids") == 1)
    return encoded, values, _words_at(starts, ends, encoded, origins[texts])


def _of_chats(conversations: list[Any], job: TokenJob) -> _Aligned:
    if (empty := next((row for row, one in enumerate(conversations) if not len(one)), -1)) >= 0:
        raise CogsigError(f"Conversation {empty} has no message. Leave it out.")
    contents = [list(message_texts(conversation)) for conversation in conversations]
    texts, counts = [*chain.from_iterable(contents)], np.array([*map(len, contents)])
    split = split_texts(from_list(texts), job.detector)
    for_template = {k: v for k, v in job.options.items() if k not in _TOKENIZER_OPTIONS}
    printed, starts, ends, words = printed_chats(
        conversations, texts, counts, split, job.tokenizer, for_template
    )
    options = {k: v for k, v in job.options.items() if k in _TOKENIZER_OPTIONS}
    encoded = _encode(job.tokenizer, printed, False, {"add_special_tokens": False, **options})
    origins = offsets_of(np.array([*map(len, printed)]))
    spans = _words_at(starts, ends, encoded, origins[encoded.rows])
    return encoded, job.score(split.words), np.append(words, -1)[spans]


def _of_word_lists(lists: list[Any], job: TokenJob) -> _Aligned:
    tokens = from_list([*chain.from_iterable(lists)])
    edges = offsets_of(np.array([*map(len, lists)]))
    bare = pc.utf8_trim_whitespace(tokens)
    filled = to_numpy(pc.binary_length(bare)) > 0
    before = offsets_of(filled.astype(np.int64))
    words, shares, _ = join_lists(bare.filter(to_arrow(filled)), before[edges], job.detector)
    encoded = _encode(job.tokenizer, [*map(list, lists)], True, job.options)
    places = encoded.numbers("word_ids")
    given = np.where(places >= 0, edges[encoded.rows] + places, -1)
    read = np.full(len(tokens) + 1, -1)
    read[np.flatnonzero(filled)[shares.fractions > 0]] = np.flatnonzero(shares.fractions)
    values = job.score(words)
    return encoded, shares.of(values, job.measures), read[given]


def _scored(texts: list[str], job: TokenJob) -> tuple[Floats, Ints, Ints, Ints]:
    """The words' values, starts and ends, then the texts' origins. Offsets run on through them."""
    strings = from_list(texts)
    split, origins = (
        split_texts(strings, job.detector),
        offsets_of(to_numpy(pc.utf8_length(strings))),
    )
    shift = origins[split.text_of_word]
    return job.score(split.words), split.starts + shift, split.ends + shift, origins


def _words_at(starts: Ints, ends: Ints, encoded: Encoded, origins: Ints) -> Ints:
    return first_overlapped(starts, ends, *(encoded.offsets().T + origins))


def _check_tokenizer(tokenizer: Any) -> None:
    if not (_is_bare(tokenizer) or getattr(tokenizer, "is_fast", False)):
        raise CogsigError(
            "Expected a fast tokenizer from transformers, or a tokenizers.Tokenizer, since only "
            f"those give offsets. This is a {type(tokenizer).__name__}."
        )


def _encode(
    tokenizer: Any, inputs: list[Any], in_words: bool, options: Mapping[str, Any]
) -> Encoded:
    """Pads to the longest input, unless the tokenizer or `options` ask for more."""
    if not inputs:
        encodings, pad_id, pads_left = [], 0, False
    elif _is_bare(tokenizer):
        if odd := [name for name in options if name != "add_special_tokens"]:
            raise CogsigError(
                f"A tokenizers.Tokenizer takes no {odd[0]}. Call its enable_truncation or "
                "enable_padding first."
            )
        encodings = tokenizer.encode_batch(inputs, is_pretokenized=in_words, **options)
        known = (found for pad in _PAD_TOKENS if (found := tokenizer.token_to_id(pad)) is not None)
        pad_id, pads_left = next(known, 0), (tokenizer.padding or {}).get("direction") == "left"
    else:
        if options.get("return_overflowing_tokens"):
            raise CogsigError("for_tokens gives one row an input. Drop return_overflowing_tokens.")
        own = {"return_tensors": None, "return_token_type_ids": False}
        if options.get("padding") in (True, "longest") and not options.get("pad_to_multiple_of"):
            own["padding"] = False  # Faster here, and GPT-2 has no token for it.
        elif options.get("pad_to_multiple_of") and not options.get("padding"):
            own["padding"] = True
        own |= {"is_split_into_words": in_words, "return_attention_mask": False}
        encodings = tokenizer(inputs, **{**options, **own}).encodings
        pads = (tokenizer.pad_token_id, tokenizer.eos_token_id, 0)
        pad_id = next(pad for pad in pads if pad is not None)
        pads_left = (options.get("padding_side") or tokenizer.padding_side) == "left"
    lengths = np.fromiter(map(len, encodings), np.int64, len(encodings))
    filled = np.arange(lengths.max(initial=0)) < lengths[:, None]
    filled = filled[:, ::-1] if pads_left else filled
    ids, mask = np.full(filled.shape, pad_id, np.int64), np.zeros(filled.shape, np.int64)
    ids[filled] = _flat(encoding.ids for encoding in encodings)
    mask[filled] = _flat(encoding.attention_mask for encoding in encodings)
    return Encoded(ids, mask, filled, encodings)


def _is_bare(tokenizer: Any) -> bool:
    return hasattr(tokenizer, "encode_batch") and hasattr(tokenizer, "token_to_id")


def _flat(lists: Iterable[Iterable[int]]) -> Ints:
    return np.fromiter(chain.from_iterable(lists), np.int64)
