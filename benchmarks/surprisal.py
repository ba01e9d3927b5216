"""`--add surprisal` against GPT-2 in plain torch: the same values, and the time on one thread.

python benchmarks/surprisal.py [SENTENCES]
"""

import sys
import time
from itertools import accumulate, pairwise

import numpy as np
import torch
import transformers

from cogsig_infer import Predictor
from cogsig_infer.features.exports import DEFAULT_LANGUAGE_MODEL
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.inputs.sources import open_source
from cogsig_infer.inputs.word_tables import whole_word_table
from cogsig_kernels.jit import always_compile

SENTENCES_PER_TEXT = 15

tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT_LANGUAGE_MODEL)
model = transformers.AutoModelForCausalLM.from_pretrained(DEFAULT_LANGUAGE_MODEL).eval()
pieces = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
SPACED = torch.tensor([piece.startswith("Ġ") for piece in pieces]).float()
END = tokenizer.eos_token_id


@torch.inference_mode()
def in_torch(contexts: list[list[str]], batch_size: int) -> np.ndarray:
    """Batches are of like length, so that little is padding."""
    subwords = [
        tokenizer([words[0], *(f" {word}" for word in words[1:])]).input_ids for words in contexts
    ]
    tokens = [torch.tensor([END, *(id_ for word in own for id_ in word)]) for own in subwords]
    order, found = np.argsort([len(own) for own in tokens]), {}
    for first in range(0, len(order), batch_size):
        rows = order[first : first + batch_size]
        batch = torch.nn.utils.rnn.pad_sequence([tokens[row] for row in rows], batch_first=True)
        for row, chances in zip(
            rows, model(batch, use_cache=False).logits.softmax(-1), strict=True
        ):
            own = -chances[range(len(tokens[row]) - 1), tokens[row][1:]].log2()
            spaced = chances @ SPACED
            ending = -(spaced + chances[:, END]).log2()
            ending[0] = -(1 - spaced[0]).log2()
            edges = pairwise(accumulate(map(len, subwords[row]), initial=0))
            found[row] = [float(own[a:b].sum() + ending[b] - ending[a]) for a, b in edges]
    return np.concatenate([found[row] for row in range(len(contexts))])


def in_cogsig(predictor: Predictor, texts: list[list[list[str]]], context: str) -> np.ndarray:
    import pandas as pd

    rows = [(t, s, w) for t, text in enumerate(texts) for s, one in enumerate(text) for w in one]
    table = pd.DataFrame(rows, columns=["text_id", "sentence_id", "word"])
    return predictor.predict(table, add=["surprisal"], context=context).surprisal.to_numpy()


def timed(function, *given) -> tuple[np.ndarray, float]:
    start = time.process_time()
    return function(*given), time.process_time() - start


def main(count: int) -> None:
    always_compile()
    torch.set_num_threads(1)
    sentences = whole_word_table(open_source("cmcl2021", ReadOptions())).words.sentences()[:count]
    texts = [sentences[at : at + SENTENCES_PER_TEXT] for at in range(0, count, SENTENCES_PER_TEXT)]
    predictor = Predictor(device="cpu", threads=1)
    in_cogsig(predictor, [[["Ready."]]], "sentence")
    in_torch([["Ready."]], 1)
    whole = [[word for sentence in text for word in sentence] for text in texts]
    print("| Context | cogsig | Torch's batch | Against torch | Largest difference |")
    print("|---|---|---|---|---|")
    for context, contexts, sizes in (("sentence", sentences, (1, 8)), ("text", whole, (1,))):
        ours, seconds = timed(in_cogsig, predictor, texts, context)
        for size in sizes:
            theirs, torch_seconds = timed(in_torch, contexts, size)
            print(
                f"| {context} | {len(ours) / seconds:,.0f} words/s | {size} | "
                f"{torch_seconds / seconds:.1f}× | {np.abs(ours - theirs).max():.4f} bits |",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 60)
