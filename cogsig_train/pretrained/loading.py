"""Hugging Face models, wrapped so that each gives just what the runtime reads."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers import PretrainedConfig, PreTrainedModel, PreTrainedTokenizerFast

from cogsig_infer.errors import CogsigError
from cogsig_infer.features.transformer import ENCODER, LANGUAGE_MODEL, Layout

LAST_LAYERS = 4
LONGEST_WINDOW = 1024
"""Attention's memory grows with the square of the window, whatever a model allows."""
_SPACE_MARKERS = ("Ġ", "▁")
"""How byte-level BPE and SentencePiece write a space."""
_LEAST_MASS = 1e-37
"""A floor on sums of probabilities, near the smallest float32, so that their logarithm is
finite."""


class States(nn.Module):
    """Each token's state, averaged over the last layers."""

    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        found = self.model(input_ids=tokens, attention_mask=mask, output_hidden_states=True)
        first, *others = layers = found.hidden_states[1:][-LAST_LAYERS:]
        mean: Tensor = sum(others, first) / len(layers)
        return mean


class Surprisals(nn.Module):
    """For each token but the first: surprisal, entropy and the best guess's surprisal, in bits,
    then its state in the middle layer."""

    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        found = self.model(
            input_ids=tokens, attention_mask=mask, use_cache=False, output_hidden_states=True
        )
        logs = found.logits.log_softmax(-1)
        following = logs.gather(2, torch.cat([tokens[:, 1:], tokens[:, :1]], 1)[:, :, None])
        # As a product of matrices, the sum needs no third array of the vocabulary's size.
        expected = (logs.exp().unsqueeze(2) @ logs.unsqueeze(3)).flatten(2)
        bits = torch.cat([following, expected, logs.amax(2, keepdim=True)], 2) / -math.log(2)
        middle = found.hidden_states[len(found.hidden_states) // 2]
        return torch.cat([bits[:, :-1], middle[:, 1:]], 2)


class WordBoundaries(nn.Module):
    """For each token but the first, the three columns that `word_probability` reads."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerFast) -> None:
        super().__init__()
        self.model = model
        marker = "".join(tokenizer.tokenize("a a"))[-2:-1]
        if marker not in _SPACE_MARKERS:
            raise ValueError("its tokenizer does not mark the spaces before words")
        size = model.get_output_embeddings().out_features
        # A last layer may have rows to spare, which stand for nothing.
        spaced, unspaced = torch.zeros(2, size)
        for piece, number in tokenizer.get_vocab().items():
            if number < size:
                (spaced if piece.startswith(marker) else unspaced)[number] = 1
        self.spaced = spaced.clone()
        if tokenizer.eos_token_id is not None:
            spaced[tokenizer.eos_token_id] = 1
        self.kinds = torch.stack([spaced, unspaced], 1)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        found = self.model(input_ids=tokens[:, :-1], attention_mask=mask[:, :-1], use_cache=False)
        logs, following = found.logits.log_softmax(-1), tokens[:, 1:, None]
        boundary, other = (logs.exp() @ self.kinds).clamp(min=_LEAST_MASS).log().split(1, 2)
        alike = torch.where(self.spaced[following] > 0, boundary, other)
        return torch.cat([logs.gather(2, following), boundary, alike], 2) / -math.log(2)


@dataclass(frozen=True)
class Pretrained:
    network: nn.Module
    config: PretrainedConfig
    tokenizer: bytes
    layout: Layout


def load_pretrained(name: str, role: str) -> Pretrained:
    """A model from the Hugging Face hub or a folder. Code that comes with a model is never run."""
    kind: Any = transformers.AutoModel if role == ENCODER else transformers.AutoModelForCausalLM
    try:
        with _quiet():
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if config.is_encoder_decoder:
                raise ValueError("it is an encoder and a decoder in one")
            tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                name, trust_remote_code=False
            )
            # ONNX Runtime recognises attention in its spelt-out form only.
            model, report = kind.from_pretrained(
                name,
                attn_implementation="eager",
                dtype=torch.float32,
                trust_remote_code=False,
                output_loading_info=True,
            )
        _check_whole(model, tokenizer, report["missing_keys"])
        layout = _layout(model, tokenizer, role)
        network = _network(model, tokenizer, role).eval().requires_grad_(False)
        if role != ENCODER and not _is_causal(model):
            raise ValueError("it looks ahead, so it is not a causal model such as GPT-2")
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")[:200]
        raise CogsigError(
            f"Cannot use {name} as the {role if role == ENCODER else 'language model'}: {cause}.\n"
            "Give a model's name on the Hugging Face hub, or a folder from save_pretrained."
        ) from error
    return Pretrained(network, config, tokenizer.backend_tokenizer.to_str().encode(), layout)


def _network(model: PreTrainedModel, tokenizer: PreTrainedTokenizerFast, role: str) -> nn.Module:
    if role == ENCODER:
        return States(model)
    return Surprisals(model) if role == LANGUAGE_MODEL else WordBoundaries(model, tokenizer)


def _check_whole(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerFast, missing: list[str]
) -> None:
    """transformers makes up whatever a folder lacks: random weights, or an empty vocabulary."""
    if lacking := sorted(key for key in missing if not key.startswith("pooler.")):
        raise ValueError(f"it has no weights for {lacking[0]}")
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ValueError("its tokenizer cannot be saved as a tokenizer.json")
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ValueError("its tokenizer is missing")
    if tokenizer.vocab_size > _vocabulary_size(model):
        raise ValueError("its tokenizer has more tokens than the model")


def _vocabulary_size(model: PreTrainedModel) -> int:
    return len(model.get_input_embeddings().get_parameter("weight"))


def _is_causal(model: PreTrainedModel) -> bool:
    """Whether changing the last of three tokens leaves the first two predictions as they were."""
    with torch.no_grad():
        one, other = model(input_ids=torch.tensor([[5, 6, 7], [5, 6, 8]])).logits[:, :2]
    return bool((one - other).abs().max() <= 1e-5 * one.abs().max())


def _layout(model: PreTrainedModel, tokenizer: PreTrainedTokenizerFast, role: str) -> Layout:
    positions = getattr(model.config, "max_position_embeddings", None) or LONGEST_WINDOW
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    if (reserved := getattr(table, "padding_idx", None)) is not None:
        positions -= reserved + 1  # RoBERTa numbers its places from after the padding's.
    window = min(positions if positions > 0 else math.inf, tokenizer.model_max_length)
    if role == ENCODER:
        probe = tokenizer("a", return_special_tokens_mask=True)
        own = [place for place, mark in enumerate(probe["special_tokens_mask"]) if not mark]
        before, after = probe["input_ids"][: own[0]], probe["input_ids"][own[-1] + 1 :]
    else:
        marks = (tokenizer.bos_token_id, tokenizer.eos_token_id, model.config.bos_token_id)
        before, after = [mark for mark in marks if mark is not None][:1], []
        if not before:
            raise ValueError("it has no token that starts or ends a text")
    padding = tokenizer.pad_token_id
    if padding is None or padding >= _vocabulary_size(model):
        padding = 0
    return Layout(before, after, padding, int(min(window, LONGEST_WINDOW)))


@contextmanager
def _quiet() -> Iterator[None]:
    logs = transformers.utils.logging
    verbosity, bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(verbosity)
        if bars:
            logs.enable_progress_bar()
