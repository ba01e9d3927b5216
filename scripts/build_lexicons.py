"""Rebuild models/cogsig_models/lexicons from wordfreq: python scripts/build_lexicons.py [CODE]...

The bundled models were trained on these files, so retrain them if the files change.
"""

import gzip
import sys
from dataclasses import replace

import msgpack
import numpy as np
import wordfreq
from wordfreq.util import data_path

from cogsig_infer.arrays import from_list
from cogsig_infer.features.spelling import spell
from cogsig_infer.text.characters import classified
from cogsig_infer.text.languages import LANGUAGES, UNLISTED
from cogsig_infer.text.lexicons import LEXICON, Lexicon
from cogsig_kernels import characters as kind
from cogsig_kernels.frequencies import LEVELS_PER_ZIPF, read_part
from cogsig_kernels.hashing import bucket_of
from cogsig_kernels.jit import kernel
from cogsig_kernels.spelling import LENGTH, ZIPF
from cogsig_models import LEXICONS

MOST_WORDS = 330_000
"""All of wordfreq's English. In no language does it leave out a word above Zipf 1.8."""
ROWS_PER_BUCKET = 5
MEANS = {UNLISTED: (5.5, 5.1), "ko": (5.7, 5.1)}
"""Length and Zipf where no list gives them. Korean's lists morphemes; these are from the UDHR."""


def respelling_of(code):
    """The declared one, for capitals too; and for Chinese, wordfreq's simplified characters."""
    if code == "zh":
        with gzip.open(data_path("_chinese_mapping.msgpack.gz")) as file:
            simplified = msgpack.load(file, strict_map_key=False)
        return {chr(point): character for point, character in simplified.items()}
    declared = dict(LANGUAGES[code].respelling)
    return {old.upper(): new for old, new in declared.items()} | declared


@kernel
def whole_keys(points, kinds, keys):
    """Fill in the key that each word is found by. One that is not a single part keeps its 0."""
    at = 0
    for word in range(len(keys)):
        if kinds[at] >= kind.DIGIT:
            key, at, _, _ = read_part(points, kinds, at, True)
            if kinds[at] == kind.END:
                keys[word] = key
        while kinds[at] != kind.END:
            at += 1
        at += 1


def bucketed(keys):
    """The order of a table's rows, which is stable, and where each of its buckets starts."""
    count = len(keys) // ROWS_PER_BUCKET + 1
    buckets = bucket_of(keys, count)
    order = np.argsort(buckets, kind="stable")
    return order, np.searchsorted(buckets[order], np.arange(count + 1)).astype(np.uint32)


def is_reached(word, code):
    """wordfreq lists `l'eau` as a rarity, but never looks that up: it cuts the word in two."""
    return word.isalnum() or LANGUAGES[code].divided or len(wordfreq.tokenize(word, code)) == 1


def build_lexicon(code):
    language = LANGUAGES[code]
    listed = {} if code == UNLISTED else wordfreq.get_frequency_dict(code)
    words = [word for word in listed if "\0" not in word and is_reached(word, code)]
    frequencies = np.array([listed[word] for word in words])
    mean_length, mean_zipf = MEANS.get(code, (0, 0))
    lexicon = Lexicon(
        language=code,
        mean_length=mean_length,
        mean_zipf=mean_zipf,
        stops=language.stops,
        normal_form=language.normal_form,
        respelling=respelling_of(code),
        divided=language.divided,
        cost_of_division=language.cost_of_division,
        table=(),
    )
    keys = np.zeros(len(words), np.uint64)
    whole_keys(*classified(lexicon.normalised("\0".join([*words, ""]))), keys)
    # Words come commonest first, and of those that share a key, the first stands for all.
    kept = np.sort(np.unique(keys, return_index=True)[1])
    kept = kept[keys[kept] != 0][:MOST_WORDS]
    order, starts = bucketed(keys[kept])
    rows = kept[order]
    levels = np.rint((np.log10(frequencies[rows]) + 9) * LEVELS_PER_ZIPF).clip(max=255)
    lexicon = replace(
        lexicon, table=(starts, keys[rows].astype(np.uint16), levels.astype(np.uint8))
    )
    if code in MEANS:
        return lexicon
    spelt = spell(from_list([words[row] for row in kept]), lexicon)
    means = np.average(spelt.values[spelt.of_word], axis=0, weights=frequencies[kept])
    return replace(lexicon, mean_length=round(means[LENGTH], 2), mean_zipf=round(means[ZIPF], 2))


if __name__ == "__main__":
    for code in sys.argv[1:] or LANGUAGES:
        lexicon = build_lexicon(code)
        (LEXICONS / f"{code}.npz").write_bytes(lexicon.files()[LEXICON])
        lowest = lexicon.table[2].min(initial=255) / LEVELS_PER_ZIPF
        print(
            code, len(lexicon), f"{lowest:.1f}", lexicon.mean_length, lexicon.mean_zipf, flush=True
        )
        wordfreq.get_frequency_dict.cache_clear()
        wordfreq.get_frequency_list.cache_clear()
