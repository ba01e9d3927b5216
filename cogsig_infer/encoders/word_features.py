"""What Choudhary et al. read off a word's spelling and place."""

import re
import unicodedata

import numpy as np

from cogsig_infer.arrays import to_numpy
from cogsig_infer.encoders.subwords import plain
from cogsig_infer.words import Words
from cogsig_kernels.jit import Floats

COLUMNS = ("word_id", "length", "syllables", "hyphen", "punctuation")

_LETTERS = re.compile(r"[^\W\d_]+")
_VOWEL_GROUP = re.compile(r"[aeiou]+y?|y(?![aeiou])|(?<=[^aeiou])y")
_SILENT_E = re.compile(
    r"""[aeiouy].*? (?: (?:[^aeiouyl]|[aeiouylr]l|[gq]u) e (?:$|ly$|ments?$|ful|less|ness)  # lately
                      | (?:[^aeiouycgsxzhl]|[aeiouylr]l|[^cs]h|[gq]u) es$                # makes
                      | (?:[^aeiouytdl]|[aeiouylr]l|[gq]u) ed$ )                         # walked
    """,
    re.VERBOSE,
)
_EXTRA_BEAT = re.compile(
    r"[^cgst]i[ao](?!n)|[^cgst]ian|[cgst]iat|[^qg]u[ao]|iu|eo(?!p)|[aeiou]y?ing|[^aeiou]ying"
    r"|iet|[^aeiou]ier|sms?$"
)


def syllables(word: str) -> int:
    """An estimate from English spelling, summed over the word's parts; 1 for a number."""
    bare = "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
    parts = _LETTERS.findall(bare.lower().replace("'", ""))
    return sum(map(_beats, parts)) or int(any(map(str.isdigit, word)))


def _beats(letters: str) -> int:
    groups = len(_VOWEL_GROUP.findall(letters)) + len(_EXTRA_BEAT.findall(letters))
    return max(groups - bool(_SILENT_E.search(letters[-24:])), 1)


def word_features(words: Words) -> Floats:
    """Words × `COLUMNS`. `word_id` is the word's place in its sentence, from 0."""
    distinct = words.text.dictionary_encode()
    spelling = np.array([_spelling(plain(word)) for word in distinct.dictionary.to_pylist()])
    of_words = spelling.reshape(-1, len(COLUMNS) - 1)[to_numpy(distinct.indices)]
    return np.column_stack([words.positions, of_words]).astype(np.float32)


def _spelling(word: str) -> tuple[int, int, bool, int]:
    marks = sum(unicodedata.category(character).startswith("P") for character in word)
    return len(word), syllables(word), any(dash in word for dash in "-\u2010\u2011"), marks
