"""The groups of features that a manifest can name. Each gives named inputs to the head graph."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogsig_infer.bundle import Bundle
from cogsig_infer.devices import Device
from cogsig_infer.features.format_1 import CHEAP, RankedLexicon
from cogsig_infer.features.neighbourhood import NEIGHBOURHOOD, Vocabulary, neighbourhood_inputs
from cogsig_infer.features.surface import word_features
from cogsig_infer.features.surprisal import word_surprisals
from cogsig_infer.features.syntax import parser_features
from cogsig_infer.features.transformer import ENCODER, LANGUAGE_MODEL, Transformer, word_states
from cogsig_infer.text.lexicons import lexicon_of
from cogsig_infer.words import Words

WORD, PARSER = "word", "parser"

Inputs = dict[str, NDArray[Any]]
"""Arrays with a row for each word."""
Extractor = Callable[[Words], Inputs]
Opener = Callable[[Bundle, Device, int | None], Extractor]


def _cheap(bundle: Bundle, device: Device, threads: int | None) -> Extractor:
    return RankedLexicon.of(bundle).inputs


def _neighbourhood(bundle: Bundle, device: Device, threads: int | None) -> Extractor:
    return partial(neighbourhood_inputs, lexicon_of(bundle, None), Vocabulary.of(bundle))


def _word(bundle: Bundle, device: Device, threads: int | None) -> Extractor:
    return lambda words: {WORD: word_features(words)}


def _parser(bundle: Bundle, device: Device, threads: int | None) -> Extractor:
    parser_features(Words.from_sentences([["Ready."]]))  # Without spaCy, fail before any output.
    return partial(_once_per_sentence, lambda words: {PARSER: parser_features(words)})


def _transformer(role: str, bundle: Bundle, device: Device, threads: int | None) -> Extractor:
    model = Transformer(bundle, role, device, threads)
    read = word_states if role == ENCODER else word_surprisals
    return partial(_once_per_sentence, partial(read, model))


def _once_per_sentence(read: Extractor, words: Words) -> Inputs:
    """A table with a row for each reader repeats its sentences, and these readers are slow."""
    seen: dict[tuple[str, ...], int] = {}
    originals = [seen.setdefault(tuple(text), at) for at, text in enumerate(words.sentences())]
    if len(seen) == words.sentence_count:
        return read(words)
    kept, copies = np.unique(originals, return_inverse=True)
    distinct = words.take(kept)
    rows = distinct.rows_of(copies)
    return {name: values[rows] for name, values in read(distinct).items()}


GROUPS: dict[str, Opener] = {
    CHEAP: _cheap,
    NEIGHBOURHOOD: _neighbourhood,
    WORD: _word,
    PARSER: _parser,
    ENCODER: partial(_transformer, ENCODER),
    LANGUAGE_MODEL: partial(_transformer, LANGUAGE_MODEL),
}
