"""Detect a passage's language from its words: naive Bayes over each language's commonest ones.

A passage is a document, a paragraph or a sentence. Its script narrows the choice, and its words are
read only until they settle it. Scores are in levels (`LEVELS_PER_ZIPF`), above what an unlisted
word would score.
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
Text = tuple[Ints32, Bytes, Bytes]
"""The words' offsets, their UTF-8, and the script of each."""
BREAK, SILENT, SPOILS, DECOMPOSED = range(4)
"""Readings that are no letter. A word with a character that `SPOILS` it says nothing."""
ALONE = 1 << 16
"""Added to the reading of a character that counts as a word by itself."""
NO_SCRIPT, NO_LEXICON = 0, 0
"""The script of a word without letters, and the number of `und` among the languages."""
FITS_NONE, NEEDS_COMPOSING = 254, 255
"""What is found in place of a language, where the caller must look further."""
FEWEST_IN_RUN = 3

_PLAIN_LEAD = 3 * LEVELS_PER_ZIPF
"""Once the language around a passage leads by this much, no more of its words are read."""
_LEAST_FIT = 0.6
"""A passage fits a language if it scores this share of the usual score, less some doubt."""
_GLANCE, _WORDS_PER_EXTRA, _MOST_READ = 4, 64, 400
"""Words are read a few at a time, and more at a time from a long passage, up to the last number."""
_LONGEST_WORD = 40


@kernel
def scripts_of(offsets: Ints32, data: Bytes, script_of_point: Bytes) -> Bytes:
    """The script of each word's first letter."""
    scripts = np.empty(len(offsets) - 1, np.uint8)
    for word in range(len(scripts)):
        at, script = int(offsets[word]), NO_SCRIPT
        while script == NO_SCRIPT and at < offsets[word + 1]:
            point, at = _decode(data, at)
            script = script_of_point[point]
        scripts[word] = script
    return scripts


@kernel
def find_runs(scripts: Bytes, sentences: Ints) -> Ints:
    """The first word, the stop and the sentence of each run in another script than its sentence's.

    A word without letters, such as a number, neither ends a run nor counts towards one.
    """
    runs, count = np.empty((len(scripts) // FEWEST_IN_RUN, 3), np.int64), 0
    for sentence in range(len(sentences) - 1):
        at, stop = sentences[sentence], sentences[sentence + 1]
        own, is_mixed = _main_script(scripts[at:stop])
        while is_mixed and at < stop:
            first, last, script, size = at, at, scripts[at], 0
            while at < stop and (scripts[at] == script or scripts[at] == NO_SCRIPT):
                if scripts[at] == script:
                    last, size = at, size + 1
                at += 1
            if size >= FEWEST_IN_RUN and script != own and script != NO_SCRIPT:
                runs[count, 0], runs[count, 1], runs[count, 2] = first, last + 1, sentence
                count += 1
    return runs[:count]


@kernel
def detect_languages(
    firsts: Ints,
    stops: Ints,
    around: Bytes,
    margins: tuple[int, int],
    text: Text,
    evidence: Evidence,
    candidates: Bytes,
) -> Bytes:
    """The language of each passage, which holds the words from its first up to its stop.

    A passage's row of `around` has the languages that it falls back on, the nearest first. It gets
    the first of them that is written in its script, unless another has a clear lead over that.
    `margins` are that lead, and the doubt that its fit is given.
    `candidates` has, for each script, the score that each language starts with; 0 rules it out.
    """
    (clear_lead, doubt), scripts, usual = margins, text[2], evidence[3]
    found, scores = np.empty(len(firsts), np.uint8), np.empty(len(usual), np.int64)
    keys = np.empty(_LONGEST_WORD, np.uint64)
    for passage in range(len(firsts)):
        first, stop = firsts[passage], stops[passage]
        script, _ = _main_script(scripts[first:stop])
        allowed, assumed = candidates[script], -1
        for language in around[passage, ::-1]:
            assumed = int(language) if allowed[language] else assumed
        scores[:] = allowed
        best, units, read = assumed, 0, 0
        # Each round takes words from all over the passage, so its opening cannot decide alone.
        step = max((stop - first) // (_GLANCE + (stop - first) // _WORDS_PER_EXTRA), 1)
        for start in range(first, min(first + step, stop)):
            for word in range(start, stop, step):
                count = _keys(text, word, evidence[0], keys) if scripts[word] == script else 0
                if count < 0:
                    found[:] = NEEDS_COMPOSING
                    return found
                _score(keys[:count], evidence, scores)
                units, read = units + count, read + 1
            best, lead = _leader(scores, allowed, assumed, usual, units)
            best = best if lead >= clear_lead or assumed < 0 else assumed
            fits = best < 0 or scores[best] >= _LEAST_FIT * float(usual[best]) * units - doubt
            if (lead <= -_PLAIN_LEAD and fits) or read >= _MOST_READ:
                break
        if best < 0 or not units:
            found[passage] = around[passage, 0]
        elif fits or not allowed[NO_LEXICON]:
            found[passage] = best
        else:
            found[passage] = FITS_NONE
    return found


@kernel
def listed_share(first: int, stop: int, text: Text, evidence: Evidence, lexicon: Table) -> float:
    """The share of a passage's words, or of a sample of them, that a lexicon lists."""
    keys, listed, units = np.empty(_LONGEST_WORD, np.uint64), 0, 0
    for word in range(first, stop, (stop - first) // _MOST_READ + 1):
        for key in keys[: max(_keys(text, word, evidence[0], keys), 0)]:
            listed, units = listed + (level_of(key, lexicon) > 0), units + 1
    return listed / max(units, 1)


@inlined
def _main_script(scripts: Bytes) -> tuple[int, bool]:
    """The script of the most words, or in a tie of the first of them; and if there are others."""
    seen = 0
    for script in scripts:
        seen |= 1 << int(script)
    seen &= ~(1 << NO_SCRIPT)
    main, most, is_mixed = NO_SCRIPT, 0, seen & (seen - 1) != 0
    for script in scripts:
        if seen >> int(script) & 1:
            seen ^= 1 << int(script)
            count = int((scripts == script).sum()) if is_mixed else 1
            if count > most:
                main, most = int(script), count
        if not seen:
            break
    return main, is_mixed


@inlined
def _leader(
    scores: Ints, allowed: Bytes, assumed: int, usual: Floats, units: int
) -> tuple[int, int]:
    """The best language other than the `assumed` one, or -1 if there is none; and its lead."""
    best, most = -1, -1
    for language in range(len(scores)):
        if allowed[language] and language != assumed and scores[language] > most:
            best, most = language, scores[language]
    if best < 0:
        return assumed, -_PLAIN_LEAD
    if assumed == NO_LEXICON:  # It has no scores, so the best must fit better than by chance.
        return best, most - int(_LEAST_FIT * float(usual[best]) * units)
    return best, most - (scores[assumed] if assumed >= 0 else 0)


@inlined
def _keys(text: Text, word: int, readings: Units, keys: Hashes) -> int:
    """Hash a word's runs of letters into `keys`, and count them; -1 if it is `DECOMPOSED`."""
    offsets, data, _ = text
    at, stop = int(offsets[word]), int(offsets[word + 1])
    count, key, letters = 0, EMPTY_HASH, 0
    while at < stop and count < len(keys) - 2:
        point, at = _decode(data, at)
        reading = int(readings[point])
        if reading == DECOMPOSED:
            return -1
        if reading == SPOILS or letters > _LONGEST_WORD:
            return 0
        if reading == BREAK or reading >= ALONE:
            keys[count] = scrambled(key)
            count, key, letters = count + (letters > 0), EMPTY_HASH, 0
            if reading >= ALONE:
                keys[count] = scrambled(extend(EMPTY_HASH, reading - ALONE))
                count += 1
        elif reading != SILENT:
            key, letters = extend(key, reading), letters + 1
    keys[count] = scrambled(key)
    return count + (letters > 0)


@inlined
def _decode(data: Bytes, at: int) -> tuple[int, int]:
    """The character at `at`, and where the next starts. Past U+FFFF, a space."""
    lead = int(data[at])
    if lead < 0x80:
        return lead, at + 1
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | int(data[at + 1]) & 0x3F, at + 2
    if lead < 0xF0:
        high = (lead & 0x0F) << 12 | (int(data[at + 1]) & 0x3F) << 6
        return high | int(data[at + 2]) & 0x3F, at + 3
    return 32, at + 4


@inlined
def _score(keys: Hashes, evidence: Evidence, scores: Ints) -> None:
    _, starts, entries, _ = evidence
    for key in keys:
        bucket, fingerprint = bucket_of(key, len(starts) - 1), np.int64(key & np.uint64(0xFFFF))
        for row in range(starts[bucket], starts[bucket + 1]):
            entry = int(entries[row])
            if entry >> 16 == fingerprint:
                scores[entry >> 8 & 0xFF] += entry & 0xFF
