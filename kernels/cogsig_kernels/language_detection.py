"""Detect a passage's language from its words: naive Bayes over each language's commonest ones.

A passage is a document, a paragraph or a sentence. Its script narrows the choice, and its words are
scored only until they settle it. Most passages need no scores: their telltale words, which are
common in one language alone, show that they are in the language around them. Scores are in levels
(`LEVELS_PER_ZIPF`), above what an unlisted word would score.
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
Text = tuple[Ints32, Bytes, Bytes, Bytes]
"""The words' offsets and UTF-8, and what `glance` gives."""
Telltales = NDArray[np.uint16]
"""By a word's `outline`: its fingerprint in the high byte, and its language in the low."""
BREAK, SILENT, SPOILS, DECOMPOSED = range(4)
"""Readings that are no letter. A word with a character that `SPOILS` it says nothing."""
ALONE = 1 << 16
"""Added to the reading of a character that counts as a word by itself."""
NO_SCRIPT, LATIN = 0, 1
"""The first two scripts. A word without letters has none."""
NO_LEXICON = 0
"""The number of `und` among the languages."""
FITS_NONE, NEEDS_COMPOSING = 254, 255
"""What is found in place of a language, where the caller must look further."""
FEWEST_IN_RUN = 3
TELLTALE_BITS = 18

_WORDS_PER_TELLTALE, _TELLTALE_ODDS = 16, 3
"""A passage needs a telltale for each so many words, and this many for each of another language."""
_PLAIN_LEAD = 3 * LEVELS_PER_ZIPF
"""Once the language around a passage leads by this much, no more of its words are read."""
_LEAST_FIT = 0.6
"""A passage fits a language if it scores this share of the usual score, less some doubt."""
_ROUND, _WORDS_PER_EXTRA, _MOST_READ = 4, 64, 400
"""Words are read a few at a time, and more at a time from a long passage, up to the last number."""
_LONGEST_WORD = 40
_FIRST_GREEK, _LAST_GREEK, _CAPITAL_A, _CAPITAL_Z = 0x370, 0x3FF, ord("A"), ord("Z")


@kernel
def glance(offsets: Ints32, data: Bytes, tables: tuple[Bytes, Telltales]) -> tuple[Bytes, Bytes]:
    """For each word, the script of its first letter, and the language that it tells of or 0."""
    script_of_point, telltales = tables
    scripts, told = np.zeros(len(offsets) - 1, np.uint8), np.zeros(len(offsets) - 1, np.uint8)
    for word in range(len(scripts)):
        at, stop, script = int(offsets[word]), int(offsets[word + 1]), NO_SCRIPT
        if at < stop:
            slot, fingerprint = outline(data, at, stop)
            told[word] = (telltales[slot] & 0xFF) * (telltales[slot] >> 8 == fingerprint)
        while script == NO_SCRIPT and at < stop:
            point, at = _decode(data, at)
            script = script_of_point[point]
            # A lone Greek letter, as in `α + β` or `5 μm`, is a symbol in any language.
            is_greek = _FIRST_GREEK <= point <= _LAST_GREEK
            if is_greek and (at == stop or script_of_point[_decode(data, at)[0]] != script):
                script = NO_SCRIPT
        scripts[word] = script
    return scripts, told


@inlined
def outline(data: Bytes, first: int, stop: int) -> tuple[np.uint64, np.uint64]:
    """A slot and a fingerprint, from a word's length and six of its bytes.

    A loop over all of them would take several times as long, as its end cannot be predicted.
    """
    last, middle, key = stop - 1, (first + stop - 1) >> 1, extend(EMPTY_HASH, stop - first)
    for at in (np.int64(first), middle, max(last - 1, first)):
        key = extend(key, int(data[np.uint64(at)]) << 8 | int(data[np.uint64(min(at + 1, last))]))
    key = scrambled(key)
    return key >> np.uint64(64 - TELLTALE_BITS), key & np.uint64(0xFF)


@kernel
def find_runs(text: Text, sentences: Ints) -> Ints:
    """The first word and the stop of each run in another script than its sentence's.

    A sentence is in the script of most of its words, unless it opens in another and only quotes
    the rest, as `Translate this: мы уже дома` does.
    """
    scripts = text[2]
    runs, count = np.empty((len(scripts) // FEWEST_IN_RUN, 2), np.int64), 0
    for sentence in range(len(sentences) - 1):
        first, stop = sentences[sentence], sentences[sentence + 1]
        main, is_mixed = _main_script(scripts, first, stop)
        if is_mixed:
            own = _opening_script(text, first, stop)
            found, leaves_words = _list_runs(scripts, first, stop, own or main, runs[count:])
            if own and own != main and leaves_words:
                found, _ = _list_runs(scripts, first, stop, main, runs[count:])
            count += found
    return runs[:count]


@kernel
def detect_languages(
    firsts: Ints,
    stops: Ints,
    outer: Ints,
    around: Bytes,
    limits: tuple[int, int, int, int],
    text: Text,
    evidence: Evidence,
    candidates: Bytes,
) -> Bytes:
    """For each passage, its language, and then the languages around it, the nearest first.

    Args:
        firsts: Each passage's first word, in rising order.
        stops: Where its words stop.
        outer: The offsets of the passages that hold these.
        around: A row of languages for each of those. A passage gets the first that is written in
            its script, unless another has a clear lead over that.
        limits: How many of a passage's first words count; how many of the outer one's did, or 0 if
            it was not judged by these words; the clear lead; and the doubt that a fit is given.
        text: All words.
        evidence: What they are scored by.
        candidates: For each script, the score that each language starts with; 0 rules it out.
    """
    (opening, outer_opening, clear_lead, doubt), (_, _, scripts, told) = limits, text
    found, owner = np.empty((len(firsts), around.shape[1] + 1), np.uint8), 0
    scores, keys = np.empty(candidates.shape[1], np.int64), np.empty(_LONGEST_WORD, np.uint64)
    for passage in range(len(firsts)):
        first, stop = firsts[passage], stops[passage]
        while owner < len(around) - 1 and outer[owner + 1] <= first:
            owner += 1
        for level in range(found.shape[1]):
            found[passage, level] = around[owner, max(level - 1, 0)]
        is_outer = first == outer[owner] and stop >= min(outer[owner + 1], first + outer_opening)
        stop = min(stop, first + opening)
        if (is_outer and outer_opening) or _is_told(told, first, stop, around[owner, 0]):
            continue
        script, _ = _main_script(scripts, first, stop)
        assumed = -1
        for level in range(around.shape[1] - 1, -1, -1):
            if candidates[script, around[owner, level]]:
                assumed = int(around[owner, level])
        choice = assumed, script, clear_lead, doubt
        best = _judge(first, stop, choice, text, evidence, candidates[script], scores, keys)
        found[passage, 0] = best if best >= 0 else around[owner, 0]
    return found


@kernel
def listed_share(first: int, stop: int, text: Text, evidence: Evidence, lexicon: Table) -> float:
    """The share of a passage's words, or of a sample of them, that a lexicon lists."""
    keys, listed, units = np.empty(_LONGEST_WORD, np.uint64), 0, 0
    for word in range(first, stop, (stop - first) // _MOST_READ + 1):
        count = _keys(text[1], int(text[0][word]), int(text[0][word + 1]), evidence[0], keys)
        for key in keys[: max(count, 0)]:
            listed, units = listed + (level_of(key, lexicon) > 0), units + 1
    return listed / max(units, 1)


@inlined
def _is_told(told: Bytes, first: int, stop: int, language: int) -> bool:
    own = others = 0
    for word in range(np.uint64(first), np.uint64(stop)):
        own, others = own + int(told[word] == language), others + int(told[word] != 0)
    enough = 1 + (stop - first) // _WORDS_PER_TELLTALE + _TELLTALE_ODDS * (others - own)
    return bool(language != NO_LEXICON and own >= enough)


@inlined
def _judge(
    first: int,
    stop: int,
    choice: tuple[int, int, int, int],
    text: Text,
    evidence: Evidence,
    allowed: Bytes,
    scores: Ints,
    keys: Hashes,
) -> int:
    """A passage's language by the scores of its words in one script; -1 if they tell nothing."""
    (assumed, script, clear_lead, doubt), (offsets, data, scripts, _) = choice, text
    readings, buckets, entries, usual = evidence
    for language in range(len(scores)):
        scores[language] = allowed[language]
    best, fits, units, read = assumed, True, 0, 0
    # Each round takes words from all over the passage, so its opening cannot decide alone.
    step = max((stop - first) // (_ROUND + (stop - first) // _WORDS_PER_EXTRA), 1)
    for start in range(first, min(first + step, stop)):
        for word in range(start, stop, step):
            end = offsets[word + 1] if scripts[word] == script else offsets[word]
            count = _keys(data, int(offsets[word]), int(end), readings, keys)
            if count < 0:
                return NEEDS_COMPOSING
            for unit in range(count):
                _score(keys[unit], buckets, entries, scores)
            units, read = units + count, read + 1
        best, lead = _leader(scores, allowed, assumed, usual, units)
        best = best if lead >= clear_lead or assumed < 0 else assumed
        fits = best < 0 or scores[best] >= _LEAST_FIT * float(usual[best]) * units - doubt
        if (lead <= -_PLAIN_LEAD and fits and units) or read >= _MOST_READ:
            break
    if not units:
        return -1
    return best if fits or not allowed[NO_LEXICON] else FITS_NONE


@inlined
def _main_script(scripts: Bytes, first: int, stop: int) -> tuple[int, bool]:
    """The script of the most words, and whether there are others. Latin loses a tie."""
    main, is_mixed = NO_SCRIPT, False
    for word in range(first, stop):
        script = int(scripts[word])
        is_mixed |= (script != main) & (script != NO_SCRIPT) & (main != NO_SCRIPT)
        main = max(main, script)
    most = 0
    for script in range(main if is_mixed else NO_SCRIPT, NO_SCRIPT, -1):
        count = 0
        for word in range(first, stop):
            count += int(scripts[word]) == script
        if count > most:
            main, most = script, count
    return main, is_mixed


@inlined
def _opening_script(text: Text, first: int, stop: int) -> int:
    """That of a sentence's first two words, if they share one and are not just a Latin name."""
    offsets, data, scripts, _ = text
    opening, count = NO_SCRIPT, 0
    for word in range(first, stop):
        if scripts[word] == NO_SCRIPT:
            continue
        opening, count = opening or int(scripts[word]), count + 1
        if scripts[word] != opening:
            if count == 2:
                break
        elif count > 1 and not _CAPITAL_A <= data[offsets[word]] <= _CAPITAL_Z:
            return opening
    return NO_SCRIPT


@inlined
def _list_runs(scripts: Bytes, at: int, stop: int, own: int, runs: Ints) -> tuple[int, bool]:
    """How many runs were written to `runs`, and whether any foreign word is left outside them.

    A word without letters, such as a number, neither ends a run nor counts towards one. A Latin
    word is foreign nowhere, as every language borrows them.
    """
    count, leaves_words = 0, False
    while at < stop:
        first, last, script, size = at, at, scripts[at], 0
        while at < stop and (scripts[at] == script or scripts[at] == NO_SCRIPT):
            if scripts[at] == script:
                last, size = at, size + 1
            at += 1
        if script != own and script != NO_SCRIPT:
            if size >= FEWEST_IN_RUN:
                runs[count, 0], runs[count, 1] = first, last + 1
                count += 1
            else:
                leaves_words |= script != LATIN
    return count, leaves_words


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
def _keys(data: Bytes, at: int, stop: int, readings: Units, keys: Hashes) -> int:
    """Hash a word's runs of letters into `keys`, and count them; -1 if it is `DECOMPOSED`."""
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
def _score(key: np.uint64, buckets: Units, entries: Units, scores: Ints) -> None:
    bucket, fingerprint = bucket_of(key, len(buckets) - 1), np.int64(key & np.uint64(0xFFFF))
    for row in range(buckets[bucket], buckets[bucket + 1]):
        entry = int(entries[row])
        # Without a branch, which the processor would often mispredict.
        scores[entry >> 8 & 0xFF] += (entry & 0xFF) * (entry >> 16 == fingerprint)
