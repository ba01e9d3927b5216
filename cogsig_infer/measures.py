"""The one table of measures: what each is called, its unit, its range, and how it is derived."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from cogsig_infer.errors import CogsigError
from cogsig_kernels.jit import Doubles

MILLISECONDS, FIXATIONS, PROPORTION, Z_SCORES = "ms", "fixations", "proportion", "z"
MICROVOLTS, CMCL, UNKNOWN = "µV", "cmcl", "unknown"

Measures = dict[str, Doubles]
"""Each measure's value for each word, NaN where it is unknown."""

_RANGES = {
    MILLISECONDS: (0.0, 3_600_000.0),
    FIXATIONS: (0.0, 10_000.0),
    PROPORTION: (0.0, 1.0),
    Z_SCORES: (-np.inf, np.inf),
    MICROVOLTS: (-np.inf, np.inf),
}
# The task's overview gives half this many milliseconds, but ZuCo counts samples at 500 Hz.
_CMCL_FACTORS = {FIXATIONS: 0.0725, PROPORTION: 0.01, MILLISECONDS: 48.498}


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    unit: str
    aliases: tuple[str, ...] = ()
    """Other programs' names for it: Data Viewer's in capitals, popEye's with dots."""
    paper_name: str | None = None
    """Its name in Ren and Xiong's Table 1, where that differs."""
    at_least: tuple[str, ...] = ()
    """The measures that, by its definition, it is never below."""
    if_skipped: float = 0.0
    """What a word without any fixation counts as."""
    first_pass: bool = False
    """Whether a word that was skipped at first, and fixated later, counts as skipped too."""
    adds_up: bool = False
    """Whether a region's value is the sum of its words'."""
    sources: tuple[str, ...] = ()
    derive: Callable[..., Doubles] | None = None
    """Works it out from one reader's values of `sources`."""
    neighbour: int = 0
    """For a context feature, how far away the word is whose one source it repeats."""

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *filter(None, [self.paper_name]), *self.aliases)

    @property
    def range(self) -> tuple[float, float]:
        return _RANGES[self.unit]


def _mean_duration(total: Doubles, count: Doubles) -> Doubles:
    return total / np.maximum(count, 1)


def _refixations(count: Doubles) -> Doubles:
    return np.maximum(count - 1, 0)


def _refixated(count: Doubles) -> Doubles:
    return np.clip(count - 1, 0, 1)


def _regression_time(go_past: Doubles, first_run: Doubles) -> Doubles:
    return np.maximum(go_past - first_run, 0)


def _unless_skipped(duration: Doubles, skip: Doubles) -> Doubles:
    return np.where(skip == 1, 0, duration + 0 * skip)


def _single_fixation(first: Doubles, first_run: Doubles) -> Doubles:
    return np.where((first > 0) & (first == first_run), first, np.nan)


def _first_pass(twin: str, title: str, aliases: tuple[str, ...] = ()) -> Measure:
    return Measure(
        f"{twin}_firstpass",
        title,
        MILLISECONDS,
        aliases,
        first_pass=True,
        sources=(twin, "skip"),
        derive=_unless_skipped,
    )


_GAZE = [
    Measure(
        "nFix",
        "Number of fixations",
        FIXATIONS,
        (
            *("IA_FIXATION_COUNT", "nFixations", "fixation_count", "WORD_FIXATION_COUNT"),
            "Number_of_fixations",
        ),
        paper_name="NFIX",
        at_least=("fixProp",),
        adds_up=True,
    ),
    Measure(
        "FFD",
        "First fixation duration",
        MILLISECONDS,
        (
            *("IA_FIRST_FIXATION_DURATION", "firstfix.dur"),
            *("first_fixation_duration", "WORD_FIRST_FIXATION_DURATION"),
        ),
    ),
    Measure(
        "GD",
        "Gaze duration",
        MILLISECONDS,
        (
            *("IA_FIRST_RUN_DWELL_TIME", "firstrun.dur"),
            *("gaze_duration", "first_pass_duration", "FPRT", "WORD_GAZE_DURATION"),
        ),
        paper_name="FPD",
        at_least=("FFD",),
    ),
    Measure(
        "GPT",
        "Go-past time",
        MILLISECONDS,
        (
            *("IA_REGRESSION_PATH_DURATION", "RPD", "RPD_inc"),
            *("go_past_time", "regression_path_duration", "WORD_GO_PAST_TIME"),
        ),
        at_least=("FFD", "GD"),
    ),
    Measure(
        "TRT",
        "Total reading time",
        MILLISECONDS,
        (
            *("IA_DWELL_TIME", "total_reading_time", "total_fixation_duration"),
            *("dwell_time", "WORD_TOTAL_READING_TIME", "TFT", "TVT", "dur"),
            *("total_time", "Total_duration_of_fixations"),
        ),
        paper_name="TFD",
        at_least=("FFD", "GD"),
        adds_up=True,
    ),
    Measure("fixProp", "Share of readers who fixate", PROPORTION, ("fixated",), paper_name="FP"),
    Measure(
        "MFD",
        "Mean fixation duration",
        MILLISECONDS,
        sources=("TRT", "nFix"),
        derive=_mean_duration,
    ),
    Measure("NR", "Number of refixations", FIXATIONS, sources=("nFix",), derive=_refixations),
    Measure(
        "RRP", "Share of readers who refixate", PROPORTION, sources=("nFix",), derive=_refixated
    ),
    Measure(
        "TRD", "Time in regressions", MILLISECONDS, sources=("GPT", "GD"), derive=_regression_time
    ),
    Measure(
        "skip",
        "Share of readers who skip at first",
        PROPORTION,
        ("WORD_SKIP", "IA_SKIP", "firstrun.skip"),
        if_skipped=1.0,
    ),
    _first_pass(
        "FFD", "First-pass first fixation duration", ("First-pass_first_fixation_duration",)
    ),
    _first_pass("GD", "First-pass gaze duration"),
    _first_pass("GPT", "First-pass go-past time", ("firstrun.gopast", "gopast")),
    Measure(
        "SFD",
        "Single fixation duration",
        MILLISECONDS,
        ("singlefix.dur", "single_fixation_duration"),
        if_skipped=np.nan,
        first_pass=True,
        sources=("FFD_firstpass", "GD_firstpass"),
        derive=_single_fixation,
    ),
    Measure(
        "regOut",
        "Share of readers who regress out",
        PROPORTION,
        ("IA_REGRESSION_OUT", "firstrun.reg.out", "FPReg"),
        first_pass=True,
    ),
    Measure("regIn", "Share of readers who regress in", PROPORTION, ("IA_REGRESSION_IN",)),
]
# Table 1 does not say which duration; in ZuCo's published features it follows the first.
_CONTEXT = [
    Measure(f"w{shift:+}_{kind}", f"{title} {place}", unit, sources=(source,), neighbour=shift)
    for kind, title, unit, source in (
        ("FP", "Share who fixate", PROPORTION, "fixProp"),
        ("FD", "First fixation on", MILLISECONDS, "FFD"),
    )
    for shift, place in (
        (-2, "the word two before"),
        (-1, "the word before"),
        (1, "the next word"),
        (2, "the word after next"),
    )
]
_BANDS = [
    Measure(f"{band[0]}{half}", f"{level} {band} power", Z_SCORES, if_skipped=np.nan)
    for band in ("theta", "alpha", "beta", "gamma")
    for half, level in ((1, "Lower"), (2, "Upper"))
]
ERPS = (
    *("N100", "P100", "N170", "N200", "P200", "N250", "N280", "P300", "P3a", "P3b", "N400", "P600"),
    *("ELAN", "LAN", "EPNP", "PNP", "LPC"),
)
"""Event-related potentials. Unlike bands, they are not tied to fixations, nor standardised."""
_ERPS = [Measure(name, f"{name} amplitude", MICROVOLTS, if_skipped=np.nan) for name in ERPS]

MEASURES = {measure.name: measure for measure in (*_GAZE, *_CONTEXT, *_BANDS, *_ERPS)}
"""In the order of a word table's columns."""
GAZE, CONTEXT, BANDS = (tuple(m.name for m in group) for group in (_GAZE, _CONTEXT, _BANDS))
NATURAL_UNITS = {measure.name: measure.unit for measure in _GAZE}
CMCL_MEASURES = ("nFix", "FFD", "GPT", "TRT", "fixProp")
"""The five of the CMCL 2021 shared task, which the bundled models give by default."""
WINDOWS = ("TRT", "FFD", "GD", "GPT")
"""The fixations during which EEG may be taken, the default first."""


def is_erp(name: str) -> bool:
    return name.casefold() in map(str.casefold, ERPS)


def declared_units(measures: Iterable[str], units: str | None) -> dict[str, str]:
    """Each measure's unit, given `--units ms|samples:RATE|cmcl` for the table."""
    if units not in (None, MILLISECONDS, CMCL):
        _sample_rate(str(units))

    def unit_of(measure: str) -> str:
        natural = NATURAL_UNITS.get(measure)
        if units is None or natural is None:
            return UNKNOWN
        return units if units == CMCL or natural == MILLISECONDS else natural

    return {measure: unit_of(measure) for measure in measures}


def natural_factor(measure: str, unit: str) -> float | None:
    """What turns a value into milliseconds, fixations or a proportion; None if nothing does."""
    if unit in _CMCL_FACTORS:
        return 1.0
    if unit == CMCL and measure in NATURAL_UNITS:
        return _CMCL_FACTORS[NATURAL_UNITS[measure]]
    return 1000 / _sample_rate(unit) if unit.startswith("samples:") else None


def _sample_rate(units: str) -> float:
    kind, _, rate = units.partition(":")
    if kind != "samples" or not rate.replace(".", "", 1).isdecimal() or not float(rate):
        raise CogsigError(f"Units are ms, cmcl or samples:RATE (say samples:500), not {units!r}.")
    return float(rate)
