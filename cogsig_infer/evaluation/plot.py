"""Draw predicted against recorded gaze: a panel for each system and measure."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cogsig_infer.atomic import new_file
from cogsig_infer.errors import CogsigError, needs_training_extra
from cogsig_infer.evaluation.systems import System, recorded_values
from cogsig_infer.measures import UNKNOWN
from cogsig_infer.metrics import pearson
from cogsig_infer.recordings.gaze_table import GazeTable
from cogsig_kernels.jit import Doubles, Flags

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = (".png", ".svg", ".pdf")
_MOST_PANELS, _MOST_POINTS = 60, 5000
"""More panels could not be read, and more points in one would only hide each other."""
_NEW, _TRAINED = ("new", "#0072b2", "o"), ("trained on", "#e69f00", "x")
"""Label, colour and marker. Blue and orange stay apart in every common colour blindness."""


def check_plot(target: str | Path) -> None:
    """Refuse now what would fail after the scoring."""
    if Path(target).suffix.lower() not in _FORMATS:
        raise CogsigError(
            f"The name {target} does not tell a format. End it in .png, .svg or .pdf."
        )
    with needs_training_extra("A plot"):
        import matplotlib  # noqa: F401


def plot_agreement(
    target: str | Path, gold: GazeTable, systems: Sequence[System], seen: Flags
) -> None:
    """`seen` marks the words of sentences that any of the systems trained on."""
    from matplotlib.figure import Figure

    measures = [m for m in gold.measures if any(m in system.values for system in systems)]
    if len(measures) * len(systems) > _MOST_PANELS:
        raise CogsigError(f"A plot has at most {_MOST_PANELS} panels. Choose some with --measures.")
    figure = Figure((3.2 * len(measures), 3.2 * len(systems) + 0.3), layout="constrained")
    figure.suptitle(f"Predicted against recorded in {gold.name}", parse_math=False)
    panels = figure.subplots(len(systems), len(measures), squeeze=False)
    for system, row in zip(systems, panels, strict=True):
        for measure, axes in zip(measures, row, strict=True):
            if measure not in system.values:
                axes.set_axis_off()
                continue
            comparable, unit = measure in system.comparable, gold.units[measure]
            recorded = recorded_values(gold, measure)
            _draw(axes, recorded, system.values[measure], seen, comparable)
            own_unit = unit if comparable else system.units[measure]
            axes.set_title(f"{measure}: {system.name[-30:]}", fontsize=10, parse_math=False)
            axes.set_xlabel(_label("recorded", unit))
            axes.set_ylabel(_label("predicted", own_unit))
    with new_file(target) as draft:
        figure.savefig(draft, format=Path(target).suffix[1:].lower(), dpi=130)


def _label(side: str, unit: str) -> str:
    return f"{side} ({'units unknown' if unit == UNKNOWN else unit})"


def _draw(
    axes: "Axes", recorded: Doubles, predicted: Doubles, seen: Flags, comparable: bool
) -> None:
    for (label, colour, marker), part in ((_TRAINED, seen), (_NEW, ~seen)):
        rows = np.flatnonzero(part & ~np.isnan(recorded))
        if not len(rows):
            continue
        label = f"{label}, r = {pearson(recorded[rows], predicted[rows]):.2f}"
        rows = np.random.default_rng(0).permutation(rows)[:_MOST_POINTS]
        # The more points there are, the fainter each, so that their density shows.
        alpha = max(0.2, 0.8 - len(rows) / 2000)
        style = {"color": colour, "marker": marker, "alpha": alpha, "label": label}
        axes.plot(recorded[rows], predicted[rows], ls="", ms=2.5, rasterized=True, **style)  # type: ignore[arg-type]
    if comparable:  # On one scale, perfect predictions lie on the diagonal.
        ends = [*axes.get_xlim(), *axes.get_ylim()]
        axes.set(xlim=(min(ends), max(ends)), ylim=(min(ends), max(ends)))
        axes.axline((min(ends), min(ends)), slope=1, color="0.3", linewidth=0.8)
    axes.set_box_aspect(1)
    axes.spines[["top", "right"]].set_visible(False)
    for handle in axes.legend(loc="upper left", fontsize=8, markerscale=2).legend_handles:
        if handle:
            handle.set_alpha(1)
