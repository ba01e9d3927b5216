"""`for_tokens` in CPU time: `python benchmarks/for_tokens.py`.

Texts are timed against the tokenizer's own call, and rows of ids against `for_tokens` on the texts
or chats that they came from. Then come the figures of the guide to training loops.
"""

import argparse
import random
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import text_shapes
from transformers import AutoTokenizer

from cogsig_infer import Predictor
from cogsig_kernels.jit import always_compile
from cogsig_train.data.unlabelled import wikitext_paragraphs

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS = ("google-bert/bert-base-uncased", "google-t5/t5-small", CHAT_MODEL)
PADDED = {"padding": True, "return_tensors": "np"}


def seconds(function: Callable[[Any], object], inputs: list[Any], size: int) -> float:
    """The best of three passes."""
    times = []
    for _ in range(3):
        start = time.process_time()
        for at in range(0, len(inputs), size):
            function(inputs[at : at + size])
        times.append(time.process_time() - start)
    return min(times)


def speeds(predictor: Predictor, model: str, texts: list[str], sizes: list[int]) -> None:
    tokenizer = AutoTokenizer.from_pretrained(model)
    own, ours = partial(tokenizer, **PADDED), partial(predictor.for_tokens, tokenizer=tokenizer)
    tokens = text_shapes.tokens(texts)
    kinds = {
        "texts": (texts, own, texts),
        "lists of tokens": (tokens, partial(own, is_split_into_words=True), tokens),
        "ids, against texts": (tokenizer(texts)["input_ids"], ours, texts),
    }
    if model == CHAT_MODEL:
        chats = text_shapes.chats(texts)
        kinds["chats"] = chats, partial(tokenizer.apply_chat_template, **PADDED), chats
        kinds["ids, against chats"] = tokenizer.apply_chat_template(chats)["input_ids"], ours, chats
    for kind, (inputs, peer, its_inputs) in kinds.items():
        ratios = (seconds(ours, inputs, size) / seconds(peer, its_inputs, size) for size in sizes)
        print(f"| {model} | {kind} |", *(f"{ratio:.2f}× |" for ratio in ratios))


def losses(predictor: Predictor, model: str, texts: list[str]) -> None:
    """How far the ids of a tokenizer that loses case or spaces are from their texts."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    given = predictor.for_tokens(texts, tokenizer, divide=True)
    ids = predictor.for_tokens(given.encoding, tokenizer, divide=True)
    off = np.abs(ids.values - given.values)[..., 0].sum() / given.values[..., 0].sum()
    print(f"{model}: a token's TRT from ids differs by {off:.1%} on average.")


def shuffling(predictor: Predictor, texts: list[str]) -> None:
    """Sentences of 10 words or more, with all but their first and last word shuffled."""
    words = predictor.predict(texts).groupby(["text_id", "sentence_id"]).word.agg(list)
    sentences, chance = [one for one in words if len(one) >= 10], random.Random(0)
    shuffled = [[s[0], *chance.sample(s[1:-1], len(s) - 2), s[-1]] for s in sentences]
    own, mixed = (
        np.array([predictor.score([s]).sum() for s in one]) for one in (sentences, shuffled)
    )
    print(
        f"{predictor.name}: shuffling {len(own)} sentences changes their total TRT by "
        f"{mixed.sum() / own.sum() - 1:+.1%}, and one's by {np.abs(mixed / own - 1).mean():.1%} on "
        f"average; {(mixed < own).mean():.0%} get quicker."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8, 32])
    sizes = parser.parse_args().batches
    always_compile()
    predictor, texts = Predictor().warm_up(), wikitext_paragraphs()[:256]
    print("| Tokenizer | Inputs |", *(f"Batch of {size} |" for size in sizes))
    print("|---" * (2 + len(sizes)) + "|")
    for model in MODELS:
        speeds(predictor, model, texts, sizes)
    for model in MODELS:
        losses(Predictor(measures="TRT"), model, texts)
    for name in ("general", "cmcl"):
        shuffling(Predictor(name, measures="TRT"), texts)
