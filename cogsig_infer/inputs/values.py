"""The one check of values: what no recording could have is refused, in every command alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import to_arrow, to_flags
from cogsig_infer.errors import CogsigError
from cogsig_infer.inputs.ids import Codes, first_row, run_offsets
from cogsig_infer.inputs.roles import column_option, measure_named
from cogsig_infer.measures import (
    ERPS,
    FIXATIONS,
    MEASURES,
    MILLISECONDS,
    PROPORTION,
    UNKNOWN,
    Measure,
    Measures,
    natural_factor,
)
from cogsig_infer.tables import Chunk
from cogsig_kernels.jit import Doubles, Flags

LARGEST = 1e18
"""The square of any value must fit a float32."""
_AS_RECORDED = "To keep the values as they are, give --as-recorded."
_FIX_THE_CELL = "Fix the cell, or leave it empty."
_CODES_FOR_MISSING = (999, 9999, 32767, 65535, 99999, 999999)
_FEWEST_VALUES, _SAMPLED = 10, 100_000
"""Fewer values have no typical size, and more are not needed to find it."""
_FAR_APART = 200
"""Trials never differ by this factor, and seconds and milliseconds differ by five times as much."""
_USUAL_SIZES = {MILLISECONDS: (50, 5000), PROPORTION: (0, 1), FIXATIONS: (0, 6)}
"""Where the median of a measure's means lies, skips aside, when they are in its natural unit."""
_SHORTEST, _SHORTEST_UNDECLARED, _LONGEST_FIXATION, _LONGEST_STAY = 25, 135, 5000, 60_000
"""Bounds on a typical time in milliseconds. Samples at 500 Hz come below the second."""


@dataclass(frozen=True)
class Recording:
    """A table's rows, with what is known of how they were recorded."""

    chunk: Chunk
    trials: Codes
    """Each row's trial or sentence, from 0."""
    readers: Sequence[str] | None = None
    """Each trial's reader. Without them, the values are means over readers."""
    as_recorded: bool = False
    """Whether to keep values that are possible, though they look like mistakes."""

    def refuse(self, column: str, odd: Flags, why: str) -> None:
        if (row := first_row(odd)) is not None:
            raise self.chunk.error(row, f"{column} is {self.chunk.numbers(column)[row]:g}, {why}")


def checked_values(
    rows: Recording, columns: Mapping[str, str], units: Mapping[str, str], leeway: float = 0.0
) -> Measures:
    """Each measure's values as they stand in its column.

    Single readers' times are in milliseconds unless `units` say otherwise. Means in an unknown unit
    may be on any scale. Predictions get a `leeway`, as a share of their median, and need not agree
    with one another.
    """
    values: Measures = {}
    natural: dict[str, tuple[str, Doubles]] = {}
    for name, column in columns.items():
        own = rows.chunk.numbers(column)
        rows.refuse(column, np.abs(own) > LARGEST, f"which is too large. {_FIX_THE_CELL}")
        if measure := MEASURES.get(measure_named(name) or ""):
            unit = units.get(name, UNKNOWN)
            factor = _to_natural_unit(rows, measure, own, unit)
            if not (rows.as_recorded or leeway):
                _refuse_mistakes(rows, column, measure, own, factor)
                _check_typical_time(rows, column, measure, own, unit)
            if factor:
                scaled = own if factor == 1 else own * factor
                _check_range(rows, column, measure, scaled, leeway)
                if rows.readers is not None and measure.unit in (FIXATIONS, PROPORTION):
                    _check_whole(rows, column, measure, own)
                    own = scaled = own.astype(np.float32)  # That halves the memory, and is exact.
                natural[measure.name] = column, scaled
        values[name] = own
    if not (rows.as_recorded or leeway):
        _refuse_contradictions(rows, natural, UNKNOWN in map(units.get, columns))
    return values


def _to_natural_unit(rows: Recording, measure: Measure, values: Doubles, unit: str) -> float | None:
    """What turns `values` into the measure's natural unit; None if they are on another scale."""
    if measure.unit not in _USUAL_SIZES:
        return None
    if unit != UNKNOWN or rows.readers is not None:
        return 1.0 if unit == UNKNOWN else natural_factor(measure.name, unit)
    low, high = _USUAL_SIZES[measure.unit]
    centred = len(np.unique(values[values < 0])) > max(0.05 * len(values), 2)
    fits = low <= _median_size(values) <= high
    if measure.unit != MILLISECONDS:  # Small numbers may be anything; most must be in range.
        fits &= measure.unit == PROPORTION and bool(np.sum(values > 1) < np.sum(values > 0) / 3)
    return 1.0 if fits and not centred else None


def _check_range(
    rows: Recording, column: str, measure: Measure, values: Doubles, leeway: float
) -> None:
    (lowest, highest), slack = measure.range, 1e-6 + leeway * _median_size(values)
    odd = (values < lowest - slack) | (values > highest + slack)
    if not odd.any():
        return
    if odd.mean() <= 0.2:  # With more, the fault is in the column and not in some cells.
        fix = _FIX_THE_CELL
    elif rows.readers is None:
        fix = "Check --units."
    elif measure.name == "fixProp":  # Some labs call first-pass time `FP`.
        fix = f"If it is first-pass time, give {column_option('GD', column)}."
    else:
        fix = f"If it is something else, give {column_option(measure.name, '')}."
    why = f"but {measure.name} lies between {lowest:g} and {highest:,.0f} ({measure.unit})"
    rows.refuse(column, odd, f"{why}. {fix}")


def _check_whole(rows: Recording, column: str, measure: Measure, values: Doubles) -> None:
    why = f"but one reader's {measure.name} is a whole number. If these are means over readers"
    rows.refuse(column, values % 1 > 0, f"{why} already, use the table as it is.")


def _refuse_mistakes(
    rows: Recording, column: str, measure: Measure, values: Doubles, factor: float | None
) -> None:
    """Cells that stand out from their column: codes for missing, and trials in another unit."""
    is_time, is_erp = measure.unit == MILLISECONDS, measure.name in ERPS
    if is_erp:
        coded = np.isin(np.abs(values), _CODES_FOR_MISSING) | _negative_codes(values, measure)
    elif factor is None:
        coded = _negative_codes(values, measure)
    else:
        coded = _positive_codes(values) if is_time else np.zeros(0, bool)
    rows.refuse(column, coded, f"a code for missing. Empty such cells. {_AS_RECORDED}")
    if is_time and not measure.derive and not (values < 0).any():
        _refuse_thousands_marks(rows, column, values)
        _refuse_other_scales(rows, column, values, rows.trials)
    elif is_erp and rows.readers is not None:  # A single voltage may be near 0, but not a reader's.
        readers = np.unique(rows.readers, return_inverse=True)[1]
        _refuse_other_scales(rows, column, np.abs(values), readers[rows.trials])


def _positive_codes(times: Doubles) -> Flags:
    """A time such as 9999, if it comes far more often than the times around it."""
    long = times[times > _CODES_FOR_MISSING[0] / 2]
    for code in _CODES_FOR_MISSING:
        if count := np.count_nonzero(long == code):
            # How often it would come by chance, from a tracker that samples every 4 ms.
            chance = 4 * (np.count_nonzero(np.abs(long - code) < code / 2) - count + 1) / code
            if count > 20 * chance and (count > 2 or chance < 1e-3):
                return np.asarray(times == code)
    return np.zeros(0, bool)


def _negative_codes(values: Doubles, measure: Measure) -> Flags:
    """On a scale of its own, a measure may be negative. -1 or -999 then stands out all the same."""
    negative = values < 0
    if not negative.any():
        return negative
    low, high = np.nanquantile(np.unique(values), [0.1, 0.9], method="nearest")
    far = values < min(low - 10 * (high - low), -9)
    if measure.range[0] < 0:
        return np.asarray(far & (values % 1 == 0))
    lonely = len(np.unique(values[negative])) <= 2 and np.sum(values > 0) >= _FEWEST_VALUES
    return np.asarray(far | (lonely & negative & (values % 1 == 0)))


def _refuse_thousands_marks(rows: Recording, column: str, times: Doubles) -> None:
    """Among whole milliseconds, `1.690` is how a German spreadsheet writes 1690."""
    small = np.flatnonzero((times >= 1) & (times < 100) & (times % 1 > 0))
    if 0 < len(small) < len(times) / 2 and not (times[times >= 100] % 1).any():
        cells = rows.chunk.strings(column).take(to_arrow(small))
        marked = to_flags(pc.match_substring_regex(cells, r"^\s*\d\d?\.\d{3}\s*$"))
        if marked.all() and (times >= 100).any():
            message = f"{column} is {cells[0]}, where the point seems to mark thousands."
            raise rows.chunk.error(small[0], f"{message} Save numbers without that mark.")


def _refuse_other_scales(rows: Recording, column: str, sizes: Doubles, groups: Codes) -> None:
    """Tables that were put together may have seconds in one part, and milliseconds in another."""
    usual = _median_size(sizes)
    odd = (sizes > 0) & ((sizes < usual / _FAR_APART) | (sizes > usual * _FAR_APART))
    if odd.any():
        odd &= (2 * np.bincount(groups, odd) > np.bincount(groups, sizes > 0))[groups]
        why = f"on another scale than the usual {usual:,.4g}. Give all rows one unit."
        rows.refuse(column, odd, f"{why} {_AS_RECORDED}")


def _check_typical_time(
    rows: Recording, column: str, measure: Measure, values: Doubles, unit: str
) -> None:
    """Each reader's typical time, or that of the means, must be one in milliseconds."""
    factor = 1.0 if unit == UNKNOWN and rows.readers else natural_factor(measure.name, unit)
    # Regressions are rare, so their times may be of any size.
    if not factor or measure.unit != MILLISECONDS or measure.name == "TRD":
        return
    lowest = _SHORTEST_UNDECLARED if unit == UNKNOWN else _SHORTEST
    highest = _LONGEST_FIXATION if measure.name in ("FFD", "SFD") else _LONGEST_STAY
    names, of_trial = np.unique(rows.readers or [""] * (rows.trials.max() + 1), return_inverse=True)
    some = np.arange(0, len(values), len(values) // _SAMPLED + 1)
    some = some[values[some] > 0]
    some = some[np.argsort(of_trial[rows.trials[some]], stable=True)]
    readers, odd = of_trial[rows.trials[some]], {}
    for own in np.split(np.arange(len(some)), run_offsets(readers)[1:-1]) if len(some) else ():
        typical = float(np.median(values[some[own]])) * factor
        if not lowest / (1 if len(own) >= _FEWEST_VALUES else 10) <= typical <= highest:
            odd[str(names[readers[own[0]]])] = typical
    if not odd:
        return
    reader, typical = next(iter(odd.items()))
    if len(odd) < len(names):
        advice = "Convert those rows to the other readers' unit."
    elif unit != UNKNOWN:
        advice = "Give the --units that the table is in: ms, samples:RATE or cmcl."
    elif typical < 5:
        advice = "If the file counts seconds, give --units samples:1."
    elif typical > highest:
        advice = "If the file counts microseconds, give --units samples:1000000."
    else:
        advice = "If the file counts samples, give their rate, as in --units samples:500."
    whose = f" for reader {reader}" * bool(reader) + f" and {len(odd) - 1} more" * (len(odd) > 1)
    raise CogsigError(
        f"{rows.chunk.source}: {column} is typically {typical:,.4g} ms{whose}, which is no reading "
        f"time.\n{advice} {_AS_RECORDED}"
    )


def _refuse_contradictions(
    rows: Recording, natural: Mapping[str, tuple[str, Doubles]], any_unit_unknown: bool
) -> None:
    """`natural` has each measure's column, and its values in their natural unit."""

    def refuse(measure: str, other: str, odd: Flags, relation: str) -> None:
        if (row := first_row(odd)) is not None:
            (column, values), (other_column, others) = natural[measure], natural[other]
            raise rows.chunk.error(
                row,
                f"{column} is {values[row]:g}, {relation} {other_column}, which is {others[row]:g}."
                f"\nFix the cells, or leave that measure out with {column_option(measure, '')}. "
                + _AS_RECORDED,
            )

    # Two means may be over different readers, since missing values are left out of each. In an
    # unknown unit, each may also have been adjusted.
    leeway = 0.0 if rows.readers else 0.5 if any_unit_unknown else 0.25
    for part in MEASURES["TRT"].at_least if "TRT" in natural else ():
        if part in natural:
            above = natural["TRT"][1] < natural[part][1] * (1 - leeway) - 1
            refuse(part, "TRT", above, "and so cannot be a part of")
    if rows.readers is None:
        return
    times = [name for name in natural if MEASURES[name].unit == MILLISECONDS]
    for name in (name for name in ("nFix", "fixProp") if name in natural):
        counts = natural[name][1]
        for time in times:
            refuse(name, time, (counts == 0) & (natural[time][1] > 0), "and so cannot go with")
        # Other times may be of the first pass. If a count never changes, it is the whole trial's.
        within = np.diff(rows.trials) == 0
        is_the_trials = within.sum() > _FEWEST_VALUES and not np.diff(counts)[within].any()
        for time in (time for time in times if time == "TRT" or is_the_trials):
            refuse(name, time, (counts > 0) & (natural[time][1] == 0), "and so cannot go with")
    if "skip" in natural and times:
        # A word may be skipped at first and fixated later, but readers do not treat most words so.
        fixated, skipped = natural[times[0]][1] > 0, natural["skip"][1] == 1
        if fixated.sum() >= _FEWEST_VALUES and skipped[fixated].mean() > 0.9:
            refuse("skip", times[0], fixated & skipped, "as on most fixated words, despite")


def _median_size(values: Doubles) -> float:
    sizes = values[:: len(values) // _SAMPLED + 1]
    return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 0.0
