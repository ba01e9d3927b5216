"""`Predictor.for_tokens`: gaze that lines up with a language model's tokens.

Each kind of input has a function here that says where its tokens and its words stand.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, character_counts, from_list, to_arrow, to_numpy
from cogsig_infer.errors import BadTexts, CogsigError
from cogsig_infer.inputs.sources import GIVEN_TEXT
from cogsig_infer.notes import Notes
from cogsig_infer.prediction.chats import Chats
from cogsig_infer.prediction.gaze import ScoredWords, Spans, origins_of
from cogsig_infer.prediction.scaffolding import Template, scaffolding_of
from cogsig_infer.prediction.token_ids import Speller, are_ids, decode, given_ids, sequence_starts
from cogsig_infer.prediction.tokenizing import (
    ASSISTANT_MASK,
    Encoded,
    Options,
    check_tokenizer,
    divided,
    effective,
    encode,
    is_bare,
    masking_call,
    refuse_unused,
    template_of,
)
from cogsig_infer.tables.columnar import from_arrow
from cogsig_infer.text.joining import join_lists
from cogsig_infer.text.language_detection import LanguageDetector
from cogsig_infer.text.markup.choosing import Markup
from cogsig_infer.text.markup.reading import split_visible, visible_cells
from cogsig_infer.words import Words, offsets_of
from cogsig_kernels.jit import Flags, Floats, Ints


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
    messages: Ints
    """Batch × tokens: the index of a token's message, or of its text in a pair, or -1."""
    encoding: Mapping[str, Any]
    """All that the tokenizer gave, padded. Each is an attribute too, such as `token_type_ids`."""
    unread: dict[int, str]
    """The rows that could not be read, and so have `fill` throughout, each with the reason."""

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["encoding"][name]
        except KeyError:
            raise AttributeError(f"The tokenizer gave no {name}.") from None


@dataclass(frozen=True)
class TokenJob:
    score: Callable[[Words], Floats]
    measures: Sequence[str]
    detector: LanguageDetector
    markup: Markup
    tokenizer: Any
    options: Options


@dataclass(frozen=True)
class _Read:
    words: ScoredWords
    rows: Ints
    """Each text's row of the batch."""
    unread: dict[int, str]


@dataclass(frozen=True)
class _Aligned:
    """The arrays have an item for each of the `filled` places of `encoded`."""

    encoded: Encoded
    starts: Ints
    """On the same scale as the spans of the words."""
    ends: Ints
    read: _Read
    messages: Ints | int = -1


def token_gaze(inputs: Iterable[Any], job: TokenJob, fill: float, divide: bool) -> TokenGaze:
    check_tokenizer(job.tokenizer)
    aligned = _aligned(inputs, replace(job, options=effective(job.options)) if job.options else job)
    encoded, read, filled = aligned.encoded, aligned.read, aligned.encoded.filled
    truncated = np.zeros(len(filled), bool)
    if divide and encoded.encodings:
        truncated[:] = [bool(encoding.overflowing) for encoding in encoded.encodings]
    values = np.full((*filled.shape, len(job.measures)), fill, np.float32)
    scored, messages = np.zeros(filled.shape, bool), np.full(filled.shape, -1)
    values[filled], scored[filled] = read.words.on_tokens(
        aligned.starts, aligned.ends, fill, divide, truncated[read.rows]
    )
    messages[filled] = aligned.messages
    ids, mask = encoded.arrays["input_ids"], encoded.arrays["attention_mask"]
    unread = dict(sorted(read.unread.items()))
    return TokenGaze(ids, mask, values, scored, messages, encoded.tensors or encoded.arrays, unread)


def _aligned(inputs: Any, job: TokenJob) -> _Aligned:
    if isinstance(inputs, Mapping) and "input_ids" in inputs:
        return _of_ids(inputs, job)
    if isinstance(inputs, bytes | Mapping) or hasattr(type(inputs), "columns"):
        raise CogsigError(f"Expected a list of inputs, not {type(inputs).__name__}.")
    inputs = inputs.tolist() if hasattr(inputs, "tolist") else from_arrow(inputs)
    batch = [inputs] if isinstance(inputs, str) else list(inputs)
    in_words = "is_split_into_words" in job.options
    if all(isinstance(one, str) for one in batch):
        if in_words and batch:
            raise CogsigError("Expected lists of words. For one list, give [words].")
        return _of_texts(batch, job)
    if are_ids(batch):
        return _of_ids(batch, job)
    batch = [batch] if isinstance(batch[0], Mapping) else batch
    if any(isinstance(one, str | bytes | Mapping) or not hasattr(one, "__len__") for one in batch):
        row, odd = next((row, one) for row, one in enumerate(batch) if not isinstance(one, str))
        raise CogsigError(
            "Expected a batch of texts, of pairs, of lists of words, of conversations or of rows "
            f"of ids, all of one kind. Row {row} is {str(odd)[:60]}."
        )
    if any(isinstance(next(iter(one), None), Mapping) for one in batch):
        return _of_chats(batch, job)
    if not in_words and all(len(one) == 2 for one in batch):
        spaced = any(" " in str(text).strip() for one in batch for text in one)
        if spaced or all(isinstance(one, tuple) for one in batch):
            return _of_pairs(batch, job)
    return _of_word_lists(batch, job)


def _of_texts(texts: list[str], job: TokenJob) -> _Aligned:
    origins = origins_of(texts)
    read = _read(texts, np.arange(len(texts)), origins, job)
    encoded = encode(job.tokenizer, texts, job.options if texts else {})
    return _Aligned(encoded, *encoded.spans(origins[encoded.rows]), read)


def _of_pairs(pairs: list[Any], job: TokenJob) -> _Aligned:
    texts = [*chain.from_iterable(pairs)]
    rows = np.arange(len(texts)) // 2
    origins = offsets_of(character_counts(_as_strings(texts, rows)))
    read = _read(texts, rows, origins, job)
    encoded = encode(job.tokenizer, [*map(tuple, pairs)], job.options)
    sides = encoded.numbers("sequence_ids")
    return _Aligned(encoded, *encoded.spans(origins[2 * encoded.rows + (sides == 1)]), read, sides)


def _of_word_lists(lists: list[Any], job: TokenJob) -> _Aligned:
    """Here a span counts the items of the lists, not characters."""
    if job.markup not in ("auto", "none"):
        refuse_unused(["markup"], "lists of words are read as they stand")
    items = from_list([*chain.from_iterable(lists)])
    edges = offsets_of(np.array([*map(len, lists)]))
    bare = pc.utf8_trim_whitespace(items)
    filled = to_numpy(pc.binary_length(bare)) > 0
    before = offsets_of(filled.astype(np.int64))
    words, shares, _ = join_lists(bare.filter(to_arrow(filled)), before[edges], job.detector)
    values = shares.of(job.score(words), job.measures)
    places, is_read = np.flatnonzero(filled), np.flatnonzero(shares.fractions)
    spans = Spans(places[is_read], places[is_read] + 1, is_read)
    scored = ScoredWords(values, spans, np.searchsorted(edges, places, "right") - 1)

    options = {**job.options, "is_split_into_words": True}
    encoded = encode(job.tokenizer, [*map(list, lists)], options)
    numbers = encoded.numbers("word_ids")
    starts = edges[encoded.rows] + numbers
    return _Aligned(
        encoded, starts, starts + (numbers >= 0), _Read(scored, np.arange(len(lists)), {})
    )


def _of_chats(conversations: list[Any], job: TokenJob) -> _Aligned:
    options, for_template = divided(job.options)
    if (template := template_of(job.tokenizer, for_template)) is None:
        raise CogsigError(
            "This tokenizer has no chat template. Take a chat model's, from transformers' "
            "AutoTokenizer, or give one as chat_template=."
        )
    refuse_unused(options.keys() & {"is_split_into_words"}, "these inputs are conversations")
    chats = Chats(conversations, job.tokenizer, for_template)
    read = _read(chats.texts, chats.rows, origins_of(chats.texts), job)
    found = chats.locate(read.words.spans)
    read = _Read(replace(read.words, spans=found.words), read.rows, found.unread | read.unread)
    if options.pop(ASSISTANT_MASK, False):
        call = masking_call(job.tokenizer, template, for_template)
        encoded = encode(job.tokenizer, chats.filled(), options, call)
    else:
        encoded = encode(job.tokenizer, chats.printed, {"add_special_tokens": False, **options})
    starts, ends = encoded.spans(origins_of(chats.printed)[encoded.rows])
    return _Aligned(encoded, starts, ends, read, found.messages.first_under(starts, ends))


def _of_ids(inputs: Any, job: TokenJob) -> _Aligned:
    options, for_template = divided(job.options)
    side, mask = options.pop("padding_side", None), for_template.pop("attention_mask", None)
    tensor_type = None if is_bare(job.tokenizer) else options.pop("return_tensors", None)
    refuse_unused(options, "these inputs are ids already")
    if (source := template_of(job.tokenizer, for_template)) is None:
        refuse_unused(for_template, "this tokenizer has no chat template")
    encoded = given_ids(inputs, job.tokenizer, side, mask, tensor_type)
    speller = Speller(job.tokenizer)
    # A template prints its options and tokens such as `eos_token`, which may have been changed.
    settings = repr((for_template, source and job.tokenizer.special_tokens_map))
    scaffolding = scaffolding_of(
        Template(source, speller.special_tokens, settings, job.tokenizer, for_template)
    )
    ends = (token for token in speller.ends_of_text if token not in scaffolding.between_messages)
    starts = sequence_starts(encoded, [*map(speller.backend.token_to_id, ends)])
    decoded = decode(encoded, starts, speller)
    texts, sequences, origins, messages = scaffolding.messages(decoded.texts)
    read = _read(texts, sequences, origins, job)
    unread = {int(decoded.rows[at]): why for at, why in (read.unread | decoded.unread).items()}
    read = _Read(read.words, decoded.rows[sequences], unread)
    spans = decoded.starts, decoded.ends
    return _Aligned(encoded, *spans, read, messages.first_under(*spans))


def _read(texts: list[str], rows: Ints, origins: Ints, job: TokenJob) -> _Read:
    """Score texts that stand at `origins`. Those of one row are a document, read whole or not."""
    detector, unread = job.detector, dict[int, str]()
    if len(set(rows.tolist())) < len(texts):
        detector = replace(detector, document_of_text=rows)
    while True:
        strings = _as_strings(texts, rows)
        try:
            visible = visible_cells(strings, job.markup, Notes(), GIVEN_TEXT)
            split = split_visible(strings, visible, detector)
            break
        except BadTexts as error:
            unread |= dict.fromkeys(rows[error.rows].tolist(), error.reason)
            pairs = zip(texts, rows.tolist(), strict=True)
            texts = ["" if row in unread else text for text, row in pairs]
    shift = origins[split.text_of_word]
    spans = Spans(split.starts + shift, split.ends + shift, np.arange(len(shift)))
    if visible:  # A word may hold markup, such as the address of a link before its full stop.
        pieces = visible.edges[:-1][visible.ends > visible.starts]
        shift = origins[np.searchsorted(origins_of(visible.texts)[:-1], pieces, "right") - 1]
        spans = spans.within(*(edges + shift for edges in visible.shown))
    return _Read(ScoredWords(job.score(split.words), spans, split.text_of_word), rows, unread)


def _as_strings(texts: list[str], rows: Ints) -> Strings:
    """What is not text ends the batch, since no tokenizer would give ids for it either."""
    try:
        return from_list(texts)
    except CogsigError:
        for text, row in zip(texts, rows.tolist(), strict=True):
            try:
                from_list([text])
            except CogsigError as error:
                raise CogsigError(f"Row {row}: {error}") from None
        raise
