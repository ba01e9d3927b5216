"""Each distinct word's `SPELLING`: `features/spelling.py`, and the kernel `spelling.py`."""

import numpy as np

from cogsig_infer.features import spelling as runtime
from cogsig_infer.text.characters import widths_of
from cogsig_infer.text.lexicons import Lexicon
from cogsig_kernels import characters as kind
from cogsig_kernels.spelling import IS_VOWEL, LONGEST
from cogsig_train.export.standalone.characters import all_characters, by_character, normalise
from cogsig_train.export.standalone.dividing import divide
from cogsig_train.export.standalone.frequencies import rate_words
from cogsig_train.export.vector import Vector


def spell(points: Vector, lexicon: Lexicon) -> tuple[dict[str, Vector], Vector]:
    """The values by their names in `SPELLING`, and each word's key."""
    values, normalised = count_shapes(points, lexicon.stops), normalise(points, lexicon)
    if lexicon.divided:
        dashed, divisions = divide(normalised, lexicon)
        zipfs, keys = rate_words(dashed, lexicon.table)
        zipfs = (zipfs - divisions.floats() * float(lexicon.cost_of_division)).at_least(0.0)
    else:
        zipfs, keys = rate_words(normalised, lexicon.table)
    if not len(lexicon):
        guess = values["letters"].floats() * -runtime.ZIPF_PER_LETTER + runtime.ZIPF_OF_NO_LETTERS
        zipfs = (values["letters"] > 0).where(guess.at_least(runtime.LOWEST_GUESS), 0.0)
    return values | {"zipf": zipfs}, keys


def count_shapes(points: Vector, stops: str) -> dict[str, Vector]:
    """Every value but `zipf`. Each is a count of the characters in the word that meet a test."""
    every_point, every_kind = runtime.classified_for_shapes(all_characters(), stops)
    kinds, is_end = by_character(points, every_kind), points == 0
    ends, word = is_end.flagged(), is_end.sums_before()
    firsts = (ends + 1).shifted(1)

    letter = (kinds >= kind.DIGIT) & ~(kinds == kind.MARK)
    letters_before = letter.sums_before()
    begun = letters_before > letters_before[firsts][word]
    finished = letters_before == letters_before[ends][word]
    inner = (kinds == kind.APOSTROPHE) & begun & (kinds >= kind.DIGIT).shifted(-1)
    bracket = (kinds >= kind.APOSTROPHE) & (kinds <= kind.CLOSER) & ~inner
    vowel = points.at_most(len(IS_VOWEL)).look_up(np.append(IS_VOWEL, False)) > 0
    # An accent or an invisible character does not break a group of vowels.
    seen = ((kinds > kind.INVISIBLE) & ~(kinds == kind.MARK)) | is_end
    counted = {
        "length": by_character(points, widths_of(every_point)),
        "letters": letter,
        "capitals": kinds == kind.UPPER,
        "digits": kinds == kind.DIGIT,
        "dashes": kinds == kind.DASH,
        "symbols": kinds == kind.SYMBOL,
        "apostrophes": inner,
        "vowel_groups": vowel & ~vowel[seen.last_flagged()].shifted(1),
    }
    present = {
        "capitalised": (kinds == kind.UPPER) & ~begun,
        "opens": bracket & ~begun,
        "closes": bracket & begun & finished,
        "pause_after": (kinds >= kind.COMMA) & (kinds <= kind.PAUSE) & finished,
        "stop_after": (kinds >= kind.PERIOD) & (kinds <= kind.STOP) & finished,
    }
    return {
        name: each.sums_between(firsts, ends).at_most(1 if name in present else LONGEST)
        for name, each in (counted | present).items()
    }
