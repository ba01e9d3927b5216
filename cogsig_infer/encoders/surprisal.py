"""How predictable each word is to a causal language model."""

import numpy as np

from cogsig_infer.encoders.transformer import Transformer
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats

COLUMNS = (
    "surprisal",  # of the whole word, given the words before it in its sentence
    "entropy",  # of the model's guess at the word's first subword
    "first_surprisal",  # of its first subword
    "peak_surprisal",  # of its least expected subword
    "letters_surprisal",  # of its subwords that are not just punctuation
    "best_surprisal",  # of the model's best guess at its first subword
    "last_entropy",  # of the model's guess at its last subword
    "subwords",
)
"""All but the last are in bits."""


def word_surprisals(model: Transformer, words: Words) -> Floats:
    """Words × `COLUMNS`. Each sentence is scored on its own; a word with no subword gets zeros."""
    subwords = model.split(words)
    count = len(subwords.ids)
    surprisal, entropy, best = model.pool(
        subwords, np.arange(count), np.ones(count, np.float32), count
    ).T
    seen, firsts, counts = np.unique(subwords.word, return_index=True, return_counts=True)
    values = np.zeros((len(words), len(COLUMNS)), np.float32)
    values[seen] = np.column_stack(
        [
            np.add.reduceat(surprisal, firsts),
            entropy[firsts],
            surprisal[firsts],
            np.maximum.reduceat(surprisal, firsts),
            np.add.reduceat(surprisal * subwords.has_letters, firsts),
            best[firsts],
            entropy[firsts + counts - 1],
            counts,
        ]
    )
    return values
