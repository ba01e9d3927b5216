"""Detect a document's language from its words: naive Bayes over each language's commonest ones.

Scores are in levels (`LEVELS_PER_ZIPF`), above what an unlisted word would score. Only a sample of
each document is read, straight from its UTF-8.
"""

import numpy as np
from numpy.typing import NDArray

from cogsig_kernels.frequencies import LEVELS_PER_ZIPF, Table, level_of
from cogsig_kernels.hashing import EMPTY_HASH, bucket_of, extend, scrambled
from cogsig_kernels.jit import Bytes, Floats, Hashes, Ints, Ints32, inlined, kernel

Units = NDArray[np.uint32]
Evidence = tuple[Units, Units, Units, Floats]
"""What each character is read as; where each bucket's entries start; the entries, each a key's low
16 bits, a language and a score; and the mean score of each language's own words."""
BREAK, SILENT, SPOILS, DECOMPOSED = range(4)
"""Readings that are no letter. A word with a character that `SPOILS` it says nothing."""
ALONE = 1 << 16
"""Added to the reading of a character that counts as a word by itself."""
NO_LEXICON, NEEDS_COMPOSING = 0, 255

_HEAD_START = 5 * LEVELS_PER_ZIPF
"""Added to the first language's score, so that it wins documents too short for detection."""
_PLAIN_LEAD = 6 * LEVELS_PER_ZIPF
"""If the first language leads by this much after a glance, no more words are read."""
_LEAST_FIT, _DOUBT = 0.6, 13 * LEVELS_PER_ZIPF
"""A document fits a language if it scores this share of the usual score, less `_DOUBT`."""
_LEAST_LISTED = 0.8
"""One that fits none is still in the first language, if its lexicon has this share of the words."""
_GLANCE, _LOOK = 2, 40
"""Words from each stretch of a document. A glance is enough for most in the first language."""
_FEWEST_STRETCHES, _MOST_STRETCHES, _STRETCH_BYTES = 4, 32, 2000
"""A document is sampled in stretches, one more for each so many bytes."""
_LONGEST_WORD = 40
_A, _Z = b"az"


@kernel
def detect_languages(
    offsets: Ints32, data: Bytes, evidence: Evidence, first: int, first_lexicon: Table
) -> tuple[Bytes, Ints]:
    """For the documents at `offsets`, each one's language and its lead over the `first`."""
    usual = evidence[3]
    languages, leads = np.empty(len(offsets) - 1, np.uint8), np.zeros(len(offsets) - 1, np.int64)
    scores = np.empty(len(usual), np.int64)
    keys = np.empty(_MOST_STRETCHES * _LOOK, np.uint64)
    for document in range(len(languages)):
        text = data[offsets[document] : offsets[document + 1]]
        best = words = 0
        fits = True
        for per_stretch in (_GLANCE, _LOOK):
            words = _sample(text, evidence[0], per_stretch, keys)
            _score(keys[: max(words, 0)], evidence, scores)
            best, rival = first, 0
            for language in range(len(scores)):
                if language != first and scores[language] > rival:
                    best, rival = language, scores[language]
            # `谢谢` is short, but surely not English.
            if scores[first] + _HEAD_START >= rival and (scores[first] or _has_latin(text)):
                best = first
            fits = scores[best] >= _LEAST_FIT * float(usual[best]) * words - _DOUBT
            if fits and scores[first] >= rival + _PLAIN_LEAD:
                break
        if not fits:  # A list of the first language's rare words fits badly too.
            listed = 0
            for key in keys[:words]:
                listed += level_of(key, first_lexicon) > 0
            best = first if listed >= _LEAST_LISTED * words else NO_LEXICON
        languages[document] = NEEDS_COMPOSING if words < 0 else best
        leads[document] = scores[best] - scores[first]
    return languages, leads


@inlined
def _sample(text: Bytes, readings: Units, per_stretch: int, keys: Hashes) -> int:
    """Hash the first words of each stretch into `keys`, and count them; -1 if `DECOMPOSED`."""
    stretches = min(_FEWEST_STRETCHES + len(text) // _STRETCH_BYTES, _MOST_STRETCHES)
    count = at = 0
    for stretch in range(stretches):
        start, stop = len(text) * stretch // stretches, len(text) * (stretch + 1) // stretches
        spoilt = at < start  # The stretch may start inside a word.
        at, most = max(at, start), count + per_stretch
        key, letters = EMPTY_HASH, 0
        while count < most and (at < stop or letters > 0):
            point, at = _decode(text, at)
            reading = int(readings[point])
            if reading == DECOMPOSED:
                return -1
            if reading == BREAK or reading >= ALONE or letters > _LONGEST_WORD:
                if letters > 0 and not spoilt:
                    keys[count] = scrambled(key)
                    count += 1
                if reading >= ALONE and count < most:
                    keys[count] = scrambled(extend(EMPTY_HASH, reading - ALONE))
                    count += 1
                key, letters, spoilt = EMPTY_HASH, 0, letters > _LONGEST_WORD
            elif reading != SILENT:
                key, letters = extend(key, reading), letters + 1
                spoilt = spoilt or reading == SPOILS
    return count


@inlined
def _has_latin(text: Bytes) -> bool:
    at = 0
    while at < len(text) and not _A <= text[at] | 32 <= _Z:
        at += 1
    return at < len(text)


@inlined
def _decode(text: Bytes, at: int) -> tuple[int, int]:
    """The character at `at`, and where the next starts. Past the end or U+FFFF, a space."""
    lead = int(text[at]) if at < len(text) else 32
    if lead < 0x80:
        return lead, at + 1
    if lead < 0xC0:  # Inside a character: a soft hyphen, which is silent.
        return 0xAD, at + 1
    if lead < 0xE0 and at + 1 < len(text):
        return (lead & 0x1F) << 6 | int(text[at + 1]) & 0x3F, at + 2
    if lead < 0xF0 and at + 2 < len(text):
        high = (lead & 0x0F) << 12 | (int(text[at + 1]) & 0x3F) << 6
        return high | int(text[at + 2]) & 0x3F, at + 3
    return 32, at + 1


@inlined
def _score(keys: Hashes, evidence: Evidence, scores: Ints) -> None:
    _, starts, entries, _ = evidence
    for language in range(len(scores)):
        scores[language] = 0
    for key in keys:
        bucket, fingerprint = bucket_of(key, len(starts) - 1), np.int64(key & np.uint64(0xFFFF))
        for row in range(starts[bucket], starts[bucket + 1]):
            entry = int(entries[row])
            if entry >> 16 == fingerprint:
                scores[entry >> 8 & 0xFF] += entry & 0xFF
