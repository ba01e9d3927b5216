"""Rebuild the table for language detection from wordfreq. It takes no arguments."""

import math
import re
import unicodedata
from collections import Counter

import numpy as np
import wordfreq
from build_lexicons import bucketed, respelling_of

from cogsig_infer.text.characters import SCRIPTS
from cogsig_infer.text.language_evidence import CODES, DECOMPOSED, EVIDENCE, UNDIVIDED
from cogsig_infer.text.languages import LANGUAGES, UNLISTED
from cogsig_kernels import characters as kind
from cogsig_kernels import language_detection as kernel
from cogsig_kernels.frequencies import LEVELS_PER_ZIPF
from cogsig_kernels.hashing import EMPTY_HASH, extend, scrambled

LOWEST_ZIPF, UNLISTED_ZIPF = 3.4, 2.4
WRITTEN = {
    "LATIN": "en ca cs da de es fi fil fr hu id is it lt lv ms nb nl pl pt ro sh sk sl sv tr vi "
    "und",
    "CYRILLIC": "ru bg mk sh uk und",
    "ARABIC": "ar fa ur und",
    "HEBREW": "he und",
    "DEVANAGARI": "hi und",
    "BENGALI": "bn und",
    "GREEK": "el",
    "TAMIL": "ta",
    "HANGUL": "ko",
    "HAN": "zh ja",
    "UNDIVIDED": UNDIVIDED,
    "OTHER": UNLISTED,
}
"""The languages of each script, the commonest first, which wins where the words tell nothing. Only
with `und` among them can a text fit none of the others."""
HEAD_STARTS = {"CYRILLIC": 1}
"""In Zipf, for a script's commonest language. Far more is written in Russian than in the others."""
SCRIPT_NAMES = [None, *WRITTEN]
UNSPACED_SCRIPTS = {kind.HANGUL: "HANGUL", kind.UNDIVIDED: "UNDIVIDED"}
LIKE_LATIN = ("FULLWIDTH", "HALFWIDTH", "MODIFIER", "FEMININE", "MASCULINE", "MICRO")
TELLTALE_RANKS, TELLTALE_LEAD = 2000, 0.9
WORDS_PER_CHARACTER = {"zh": 0.7, "ja": 0.7, "ko": 0.5}
ALIKE = {"İ": "i", "ı": "i", "ș": "ş", "ț": "ţ", "ẞ": "ß", "ي": "ی", "ك": "ک"}


def script_of(character):
    if (script := SCRIPTS[ord(character)]) != kind.SPACED:
        return UNSPACED_SCRIPTS.get(script, "HAN")
    name = unicodedata.name(character, "OTHER").split()[0]
    if unicodedata.category(character)[0] != "L" or name in LIKE_LATIN:
        return None
    return name if name in WRITTEN else "OTHER"


def reading_of(character):
    category, script = unicodedata.category(character), SCRIPTS[ord(character)]
    if DECOMPOSED.match(character):
        return kernel.DECOMPOSED
    if script != kind.SPACED:
        return kernel.ALONE + ord(character)
    if category == "Cf" or LANGUAGES["ar"].respelling.get(character) == "":
        return kernel.SILENT
    if category == "Nd" or character in "_@/\\=#":  # As in addresses and code.
        return kernel.SPOILS
    if category[0] not in "LM" or character == "ʼ":
        return kernel.BREAK
    lower = character.lower()
    folded = ALIKE.get(character) or ALIKE.get(lower) or character.casefold()
    return ord(folded if len(folded) == 1 else lower[0])


READINGS = [reading_of(chr(point)) for point in range(1 << 16)]


def units_of(word):
    """What the kernel counts as the words in this one, each as a tuple of readings."""
    units = [[]]
    for point in map(ord, unicodedata.normalize("NFC", word)):
        reading = READINGS[point] if point < len(READINGS) else kernel.BREAK
        if reading >= kernel.ALONE:
            units += [[reading - kernel.ALONE], []]
        elif reading == kernel.BREAK:
            units.append([])
        elif reading != kernel.SILENT:
            units[-1].append(reading)
    return [tuple(unit) for unit in units if unit and min(unit) > kernel.DECOMPOSED]


def other_spellings(code, frequencies):
    """Text in spellings that wordfreq's lists have normalised away."""
    if code == "de":
        return {w.replace("ss", "ß"): f for w, f in frequencies.items() if "ss" in w}
    if code == "sh":
        cyrillic = {latin: letter for letter, latin in LANGUAGES[code].respelling.items()}
        letters = re.compile("|".join(sorted(cyrillic, key=len, reverse=True)))
        return {letters.sub(lambda m: cyrillic[m[0]], w): f for w, f in frequencies.items()}
    return {}


def scores_of(code):
    """Each unit's score, and the mean score of the language's running text."""
    if code in (UNLISTED, UNDIVIDED):
        return {}, 0
    frequencies = wordfreq.get_frequency_dict(code, "small")
    own, other = Counter(), Counter()
    for counts, words in ((own, frequencies), (other, other_spellings(code, frequencies))):
        for word, frequency in words.items():
            for unit in units_of(word):
                counts[unit] += frequency
    if code == "zh":
        for traditional, simplified in respelling_of(code).items():
            other.update(dict.fromkeys(units_of(traditional), own[ord(simplified),]))
    scores = {}
    for unit, frequency in (own | other).items():
        is_own_script = code in WRITTEN.get(script_of(chr(unit[0])), "").split()
        if is_own_script and (zipf := math.log10(frequency) + 9) >= LOWEST_ZIPF:
            alone = READINGS[unit[0]] >= kernel.ALONE
            scores[unit] = (zipf - UNLISTED_ZIPF) * (
                WORDS_PER_CHARACTER.get(code, 0) if alone else 1
            )
    total = own.total() + 1 - sum(frequencies.values())  # With the words that are too rare to list.
    return scores, sum(scores.get(unit, 0) * own[unit] for unit in own) / total


def opening_scores(script):
    codes = WRITTEN.get(script, "").split()
    head_start = int(LEVELS_PER_ZIPF * HEAD_STARTS.get(script, 0.25))
    return np.isin(CODES, codes) + np.isin(CODES, codes[:1]) * head_start


def telltales(scores):
    """Each language's commonest words that are far rarer in every other. `scores` are by code."""
    table, found = np.zeros(1 << kernel.TELLTALE_BITS, np.uint16), []
    for code in CODES[1:-1]:
        frequencies = wordfreq.get_frequency_dict(code, "small")
        for word in wordfreq.top_n_list(code, TELLTALE_RANKS, "small"):
            units = units_of(word)
            totals = {its: sum(own.get(unit, 0) for unit in units) for its, own in scores.items()}
            if totals.pop(code) >= max(totals.values()) + TELLTALE_LEAD:
                found.append((frequencies[word], word, CODES.index(code)))
    for _, word, language in sorted(found):  # Of two words with one slot, the commoner keeps it.
        for typed in (word.capitalize(), word):
            data = np.frombuffer(typed.encode(), np.uint8)
            slot, fingerprint = kernel.outline(data, 0, len(data))
            table[slot] = int(fingerprint) << 8 | language
    return table


def key_of(unit):
    key = EMPTY_HASH
    for reading in unit:
        key = extend(key, reading)
    return scrambled(key)


if __name__ == "__main__":
    np.seterr(over="ignore")  # Hashes wrap around.
    keys, entries, usual, by_code = [], [], [], {}
    for language, code in enumerate(CODES):
        scores, mean = scores_of(code)
        by_code[code] = scores
        keys += map(key_of, scores)
        entries += [language << 8 | round(score * LEVELS_PER_ZIPF) for score in scores.values()]
        usual.append(mean * LEVELS_PER_ZIPF)
    keys = np.array(keys, np.uint64)
    order, starts = bucketed(keys)
    np.savez(
        EVIDENCE,
        readings=np.array(READINGS, np.uint32),
        starts=starts,
        entries=(keys.astype(np.uint32) << 16 | np.array(entries, np.uint32))[order],
        usual=np.array(usual, np.float32),
        telltales=telltales(by_code),
        scripts=np.array([SCRIPT_NAMES.index(script_of(chr(at))) for at in range(1 << 16)], "u1"),
        written=np.array(list(map(opening_scores, SCRIPT_NAMES)), "u1"),
    )
    print(f"{len(keys):,} entries")
