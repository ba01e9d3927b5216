"""What Choudhary et al. read off a word's spelling and place."""

import re
import unicodedata

import numpy as np

from cogsig_infer.arrays import to_numpy
from cogsig_infer.features.subwords import plain
from cogsig_infer.words import Words, stream_safe
from cogsig_kernels.jit import Floats

COLUMNS = ("word_id", "length", "syllables", "hyphen", "punctuation")

_LETTERS = re.compile(r"[^\W\d_]+")
_BEAT = re.compile(
    r"""[aeiouy]+
      | (?<=[aeiouy]i)(?=ngs?$)                                         # be-ing
      | (?<=[^cgstln]i[ao]) | (?<=[cgstln]ia)(?=t) | (?<=[^qg]u[ao])    # radi-o, negoti-ate, du-al
      | (?<=iu) | (?<=eo)(?!p) | (?<=ie)(?=t|r$|st$) | (?<=s)(?=ms?$)   # medi-um, happi-er, pris-m
      | (?<=[aeo]y[aeou])(?![ds]?$)                                     # play-er
    """,
    re.VERBOSE,
)
_SILENT_E = re.compile(
    r"""(?: [^aeiouyl] | [aeiouylr]l | [gq]u ) e (?: ly | ments? | ful | less | ness )? $   # lately
      | (?: [^aeiouycgsxzhl] | [aeiouylr]l | [^cs]h | [gq]u ) es $                         # makes
      | (?: [^aeiouytdl] | [aeiouylr]l | [gq]u ) ed $                                      # walked
    """,
    re.VERBOSE,
)


def syllables(word: str) -> int:
    """An estimate from English spelling, summed over the word's parts; 1 for a number."""
    sounded = stream_safe(word).lower().replace("'", "").replace("é", "a")  # An é is never silent.
    bare = "".join(c for c in unicodedata.normalize("NFD", sounded) if not unicodedata.combining(c))
    beats = (
        len(_BEAT.findall(part)) - bool(_SILENT_E.search(part)) for part in _LETTERS.findall(bare)
    )
    return sum(max(count, 1) for count in beats) or int(any(map(str.isdigit, word)))


def word_features(words: Words) -> Floats:
    """Words × `COLUMNS`. `word_id` is the word's place in its sentence, from 0."""
    distinct = words.text.dictionary_encode()
    spelling = np.array([_spelling(plain(word)) for word in distinct.dictionary.to_pylist()])
    of_words = spelling.reshape(-1, len(COLUMNS) - 1)[to_numpy(distinct.indices)]
    return np.column_stack([words.positions, of_words]).astype(np.float32)


def _spelling(word: str) -> tuple[int, int, bool, int]:
    marks = sum(unicodedata.category(character).startswith("P") for character in word)
    return len(word), syllables(word), any(dash in word for dash in "-\u2010\u2011"), marks
