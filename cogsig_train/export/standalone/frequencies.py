"""How common each word is: the kernel `frequencies.py`.

The kernel reads a word's parts one after another. Here every part is read at once, both joined
to those after it and alone, and `reached` then picks the readings that the kernel would make.
"""

import math

import numpy as np

from cogsig_kernels import characters as kind
from cogsig_kernels.frequencies import INNER_MARKS, LONGEST_JOINED, RARITIES, Table, share_of_number
from cogsig_train.export.standalone.characters import kinds_of
from cogsig_train.export.standalone.hashing import extend, levels_of, scrambled
from cogsig_train.export.vector import Vector, reached

_LOG_STEPS = 2**24
"""Shares are multiplied by summing their logs. In whole steps, such sums are exact."""
_MOST_DIGITS, _LEAST_SHARE = 40, 1e-30


def rate_words(points: Vector, table: Table) -> tuple[Vector, Vector]:
    """Each word's Zipf, and the key of its rarest part."""
    kinds, is_end = kinds_of(points), points == 0
    keys, rarities, firsts = _read_parts(points, kinds, table)
    word, ends = is_end.sums_before()[firsts], is_end.flagged()
    rarity, rarest = (ends.filled(0.0).put(word, rarities, how) for how in ("add", "max"))
    zipfs = ((rarity > 0.0) & (rarity < 1.0)).where(rarity.op("Log") / -math.log(10), 0.0)
    # Of parts that are equally rare, the first counts. A word without parts gets the key 0.
    tied = (rarities == rarest[word]).flagged()
    return zipfs, keys.op("Pad", [0, 1])[ends.filled(keys.size()).put(word[tied], tied, "min")]


def _read_parts(points: Vector, kinds: Vector, table: Table) -> tuple[Vector, Vector, Vector]:
    """For each run of letters and digits: its key, its rarity and its first place.

    A run that was read together with an earlier one, as the `t` of `don't` is, has rarity 0.
    """
    digit, visible = kinds == kind.DIGIT, ~(kinds == kind.INVISIBLE)
    in_part = (kinds >= kind.DIGIT)[visible.last_flagged()]
    begins = in_part & ~in_part.shifted(1)
    firsts = begins.flagged()
    stops, parts = (~in_part).next_flagged()[firsts], firsts.places()

    separates = (kinds == kind.PERIOD) | (kinds == kind.COMMA)
    in_number = separates & digit.shifted(1) & digit.shifted(-1)
    inner = (kinds == kind.APOSTROPHE) | (kinds == kind.PERIOD)
    for mark in INNER_MARKS:
        inner |= points == mark
    joins_next = (in_number | (inner & (kinds > kind.DIGIT).shifted(-1)))[stops]
    too_far = (firsts + LONGEST_JOINED + 1).at_most(points.size() - 1)
    last_joined = (~joins_next).next_flagged().at_most(begins.sums_before()[too_far] - 1)

    units = (kinds == kind.APOSTROPHE).where(ord("'"), points)
    typed, zeroed = units[visible.flagged()], digit.where(ord("0"), units)[visible.flagged()]
    unit_at, log_rarities = visible.sums_before(), _rarities_of_numbers(points, digit)

    def read(firsts: Vector, stops: Vector, continued: Vector) -> tuple[Vector, Vector, Vector]:
        """From the first digit that is `continued`, a span's digits all count as zeros."""
        number = (digit & continued.shifted(-1)).next_flagged()[firsts].at_most(stops)
        states = extend(None, typed, unit_at[firsts], unit_at[number])
        keys = scrambled(extend(states, zeroed, unit_at[number], unit_at[stops]))
        return keys, levels_of(keys, table), log_rarities.sums_between(number, stops)

    joined = read(firsts, stops[last_joined], digit | in_number)
    unlisted = ((joined[1] == 0) & (last_joined > parts)).flagged()
    alone = read(firsts[unlisted], stops[unlisted], digit)
    keys, levels, logs = (
        one.put(unlisted, other) for one, other in zip(joined, alone, strict=True)
    )
    is_read = reached(~joins_next.shifted(1), last_joined.put(unlisted, unlisted) + 1)
    factors = (logs.floats() / float(_LOG_STEPS)).at_most(-math.log(_LEAST_SHARE)).op("Exp")
    rarities = levels.constant(RARITIES.astype(np.float32))[levels] * factors
    return keys, is_read.where(rarities, 0.0), firsts


def _rarities_of_numbers(points: Vector, digit: Vector) -> Vector:
    """At the first of each run of digits, minus the log of its `share_of_number`; elsewhere 0."""
    by_lead = [share_of_number(size, 0, lead) for size in range(_MOST_DIGITS) for lead in range(10)]
    years = [share_of_number(4, year, year // 1000) for year in range(10_000)]
    table = (-np.log(by_lead + years) * _LOG_STEPS).round().astype(np.int32)

    firsts = (digit & ~digit.shifted(1)).flagged()
    sizes = ((~digit).next_flagged()[firsts] - firsts).at_most(_MOST_DIGITS - 1)
    digits = []
    for place in range(4):
        point = points.shifted(-place)[firsts] if place else points[firsts]
        indic = (point >= 0x966) & (point < 0xE00)  # Their zeros end in 6.
        digits.append((point - indic.ints() * 6).masked(15).at_most(9))
    year = digits[0] * 1000 + digits[1] * 100 + digits[2] * 10 + digits[3]
    rows = (sizes == 4).where(year + len(by_lead), sizes * 10 + digits[0])
    return points.filled(0).put(firsts, rows.look_up(table))
