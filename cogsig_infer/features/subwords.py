"""Cut sentences into a transformer's subwords, and remember the word that each came from."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from cogsig_infer.words import Words, composed, offsets_of
from cogsig_kernels.jit import Flags, Floats, Ints

LONGEST_WORD = 2000
"""Of a longer run without a space, such as an embedded image, a model reads this much."""
# A model should see the same word however it was typeset.
_PLAIN = str.maketrans("’ʼ‘“”", "'''\"\"", "\u00ad\u200b\u2060\ufeff")


@dataclass(frozen=True)
class Subwords:
    ids: Ints
    word: Ints
    """Each subword's word, in ascending order. A word that the tokenizer drops has none."""
    has_letters: Flags
    """Whether each holds a letter or a digit."""
    offsets: Ints
    """Sentence `s` is subwords `offsets[s]` up to `offsets[s + 1]`."""

    @property
    def shares(self) -> Floats:
        """Each subword's weight in the mean over its word."""
        return (1 / np.bincount(self.word)[self.word]).astype(np.float32)


def plain(word: str) -> str:
    """A word with accents composed, quotes straightened and invisible characters removed."""
    word = word if word.isascii() else composed(word.translate(_PLAIN))
    return word.strip()[:LONGEST_WORD]


def read_tokenizer(definition: bytes) -> Tokenizer:
    tokenizer = Tokenizer.from_buffer(definition)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # A typed `[SEP]` is text like any other.
    return tokenizer


def split_subwords(tokenizer: Tokenizer, words: Words) -> Subwords:
    """Sentences are tokenized whole, as in the model's training, and mapped back by offset."""
    sentences = [list(map(plain, sentence)) for sentence in words.sentences()]
    texts = [" ".join(sentence) for sentence in sentences]
    # Not `encode_batch`, whose own thread pool would ignore `threads` and warn after `fork`.
    encodings = [tokenizer.encode(text, add_special_tokens=False) for text in texts]
    counts = np.fromiter(map(len, encodings), np.int64, len(encodings))
    ids = np.fromiter(chain.from_iterable(found.ids for found in encodings), np.int64)
    spans = chain.from_iterable(chain.from_iterable(found.offsets for found in encodings))

    word_starts = offsets_of(np.fromiter(map(len, chain.from_iterable(sentences)), np.int64) + 1)
    sentence_starts = np.repeat(word_starts[words.offsets[:-1]], counts)
    starts, stops = np.fromiter(spans, np.int64).reshape(-1, 2).T + sentence_starts
    # A subword that begins on a space belongs to the word after it.
    word = np.searchsorted(word_starts[1:] - 1, starts, "right")
    word = np.minimum(word, np.repeat(words.offsets[1:] - 1, counts))
    characters = np.frombuffer(" ".join(texts).encode("utf-32-le"), "<U1")
    letters_before = offsets_of(np.strings.isalnum(characters).astype(np.int64))
    return Subwords(ids, word, letters_before[stops] > letters_before[starts], offsets_of(counts))
