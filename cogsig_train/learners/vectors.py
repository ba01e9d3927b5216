"""Static word vectors: what a language model knows of a word before it reads any context."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import wordfreq
from numpy.typing import NDArray
from onnx import TensorProto

from cogsig_infer.arrays import from_list
from cogsig_infer.features.exports import cache_folder
from cogsig_infer.features.neighbourhood import Vocabulary
from cogsig_infer.features.spelling import spell
from cogsig_infer.features.transformer import LANGUAGE_MODEL
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_infer.words import Words
from cogsig_kernels.jit import Doubles, Floats
from cogsig_train.checkpoints import digest, remembered
from cogsig_train.export.graph import Graph, as_array
from cogsig_train.pretrained.cache import Exported

COMMONEST = 512
"""This many of the commonest words are met often enough for a student to learn a vector each."""
_WORDS, _AXES = 50_000, 16
"""How many of a language's words get a static vector, and how many axes of the embeddings it
has."""
_STEPS_PER_SPREAD = 24
"""Vectors are stored as int8, with this many steps to a standard deviation. They then reach five
standard deviations either way."""


@dataclass(frozen=True)
class WordVectors:
    vocabulary: Vocabulary
    table: NDArray[np.int8]
    """A row for each rank, the last being for any other word. It may have no columns."""


def standardised(table: NDArray[np.int8]) -> Floats:
    return np.divide(table, _STEPS_PER_SPREAD, dtype=np.float32)


def add_vectors(graph: Graph, table: NDArray[np.int8], rows: str) -> str:
    """Add the given rows of the `standardised` table to `graph`."""
    stored = graph.op("Cast", graph.op("Gather", table, rows), to=TensorProto.FLOAT)
    return graph.op("Div", stored, float(_STEPS_PER_SPREAD))


def as_bytes(values: Doubles) -> NDArray[np.int8]:
    """Standardise each column, for a table of vectors."""
    standard = (values - values.mean(0)) / np.maximum(values.std(0), 1e-6)
    table: NDArray[np.int8] = (standard * _STEPS_PER_SPREAD).round().clip(-127, 127).astype(np.int8)
    return table


def word_vectors(words: Words, language_model: Exported | None, language: str) -> WordVectors:
    """Of the language's commonest words; or with no model, just the commonest of `words`."""
    lexicon = shipped_lexicon(language)
    if language_model is None or not len(lexicon):
        spelt = spell(words.text, lexicon)
        keys, counts = np.unique(spelt.keys[spelt.of_word], return_counts=True)
        keys = keys[np.argsort(-counts, kind="stable")[:COMMONEST]]
        return WordVectors(Vocabulary(keys), np.zeros((len(keys) + 1, 0), np.int8))
    listed = wordfreq.top_n_list(language, _WORDS)
    spelt = spell(from_list(listed), lexicon)
    keys = spelt.keys[spelt.of_word]
    firsts = np.sort(np.unique(keys, return_index=True)[1])

    def compute() -> bytes:
        return _table([listed[at] for at in firsts], language_model.name).tobytes()

    name = digest(language_model.bundle.manifest.files, keys)
    table = np.frombuffer(remembered(cache_folder() / "vectors", name, compute), np.int8)
    return WordVectors(Vocabulary(keys[firsts]), table.reshape(len(firsts) + 1, -1))


def _table(words: list[str], model_name: str) -> NDArray[np.int8]:
    """The main axes of the mean of each word's input embeddings, and how it is tokenised."""
    from sklearn.decomposition import PCA
    from tokenizers import Tokenizer

    from cogsig_train.pretrained.loading import load_pretrained

    model = load_pretrained(model_name, LANGUAGE_MODEL)
    network: Any = model.network.model
    embeddings = as_array(network.get_input_embeddings().weight)
    tokenizer = Tokenizer.from_buffer(model.tokenizer)

    def tokenised(forms: list[str]) -> list[list[int]]:
        spaced = [f" {form}" for form in forms]
        return [one.ids or [0] for one in tokenizer.encode_batch(spaced, add_special_tokens=False)]

    def rarity(tokens: list[int]) -> tuple[int, float]:
        """Tokenizers number their commonest subwords first."""
        return len(tokens), np.log1p(max(tokens))

    # The lexicon has no capitals. A name is a word that takes fewer subwords with one.
    plain, capital = tokenised(words), tokenised([word.capitalize() for word in words])
    usual = [min(pair, key=rarity) for pair in zip(plain, capital, strict=True)]
    rarities = [np.array(list(map(rarity, forms))) for forms in (usual, plain, capital)]
    means = np.array([embeddings[tokens].mean(0) for tokens in usual])
    # Drawn by rank, so that the axes are neither all of function words nor all of rare ones.
    chances = (np.arange(len(words)) + 20.0) ** -0.5
    drawn = np.random.default_rng(0).choice(len(words), 15_000, p=chances / chances.sum())
    axes = PCA(min(_AXES, means.shape[1]), random_state=0).fit(means[drawn]).transform(means)
    table = as_bytes(np.hstack([rarities[0], rarities[1] - rarities[2], axes]))
    is_listed = np.full((len(words), 1), _STEPS_PER_SPREAD, np.int8)
    return np.pad(np.hstack([table, is_listed]), ((0, 1), (0, 0)))
