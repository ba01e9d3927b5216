"""Divide Chinese, Japanese and Korean words into the pieces that a lexicon lists: `divide_runs`."""

import numpy as np

from cogsig_infer.text.characters import SCRIPTS
from cogsig_infer.text.lexicons import Lexicon
from cogsig_kernels import characters as kind
from cogsig_kernels import dividing as runtime
from cogsig_train.export.standalone.characters import by_character, kinds_of
from cogsig_train.export.standalone.hashing import LONGEST_HASHED, extend, levels_of, scrambled
from cogsig_train.export.vector import Vector, loop, reached

_NEVER = 2**24
"""The cost of a piece that may not be chosen."""


def divide(points: Vector, lexicon: Lexicon) -> tuple[Vector, Vector]:
    """The words with a dash between their pieces, and how many dashes each word gained."""
    # Dividing takes a turn of a loop for each character, so a very long word's end is left whole.
    in_reach = points.places() - (points == 0).last_flagged() <= LONGEST_HASHED
    scripts = in_reach.where(by_character(points, SCRIPTS), kind.SPACED)
    spaced, lettered = scripts == kind.SPACED, kinds_of(points) >= kind.DIGIT
    within_run = ~spaced & (~spaced).shifted(1)
    starts = reached(~within_run, _ends(points, scripts, lexicon))
    cuts = starts & ~(spaced & spaced.shifted(1)) & lettered & lettered.shifted(1)
    source, place = (cuts.ints() + 1).repeats()
    ends = (points == 0).flagged()
    dashed = (cuts[source] & (place == 0)).where(ord("-"), points[source])
    return dashed, cuts.sums_between((ends + 1).shifted(1), ends)


def _ends(points: Vector, scripts: Vector, lexicon: Lexicon) -> Vector:
    """For each place, the end of the first piece in the best division from there on."""
    places, spaced = points.places(), scripts == kind.SPACED
    katakana = (~(scripts == kind.KATAKANA)).next_flagged() - places
    longest = (spaced.next_flagged() - places).at_most(runtime.LONGEST_WORD)
    # Every piece that the kernel tries: its first place, and how many more characters it has.
    firsts, more = longest.at_least(katakana.at_most(runtime.LONGEST_KATAKANA)).repeats()
    stops, every = firsts + more + 1, np.arange(len(SCRIPTS), dtype=np.uint32)
    units = points + by_character(points, (lexicon.respelt(every) - every).view(np.int32))
    levels = levels_of(scrambled(extend(None, units, firsts, stops)), lexicon.table)
    unlisted = more * runtime.PER_UNLISTED_KATAKANA + runtime.PER_UNLISTED
    unlisted = ((more == 0) | (more < katakana[firsts])).where(unlisted, _NEVER)
    prices = (levels > 0).where(levels * -1 + runtime.PER_WORD, unlisted)
    unknown = spaced.where(0, _NEVER)

    def improve(costs: Vector) -> tuple[Vector, list[Vector]]:
        """After n turns, the costs are right for the last n characters of each run."""
        better = unknown.put(firsts, prices + costs[stops], "min")
        return (better > costs).flagged().size() > 0, [better]

    [costs] = loop(LONGEST_HASHED + 1, [points.filled(0)], improve)
    totals = prices + costs[stops]
    best = (totals == unknown.put(firsts, totals, "min")[firsts]).flagged()
    return (places + 1).put(firsts[best], stops[best], "max")  # In a tie, the longer piece wins.
