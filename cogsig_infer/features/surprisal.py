"""The ensemble's inputs from a causal language model, which reads each sentence alone.

These are sums over subwords. `word_probability` has the surprisal that users are given.
"""

import numpy as np

from cogsig_infer.features.transformer import LANGUAGE_MODEL, Transformer
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats
from cogsig_kernels.means import add_rows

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
STATES = "language_model_states"
"""The middle layer, averaged over each word's subwords."""
_BITS = 3
"""The graph gives each subword's surprisal, entropy and best guess first, and then its state."""


def word_surprisals(model: Transformer, words: Words) -> dict[str, Floats]:
    """Words × `COLUMNS`, and `STATES`. A word with no subword gets zeros."""
    subwords = model.split(words)
    bits, shares = np.zeros((len(subwords.ids), _BITS), np.float32), subwords.shares
    states = np.zeros((len(words), model.width - _BITS), np.float32)
    for places, outputs in model.outputs(subwords.ids, subwords.offsets):
        bits[places] = outputs[:, :_BITS]
        add_rows(outputs[:, _BITS:], subwords.word[places], shares[places], states)
    surprisal, entropy, best = bits.T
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
    return {LANGUAGE_MODEL: values, STATES: states}
