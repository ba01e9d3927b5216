"""A study's figures, at the width of a journal's page, as PDF and SVG."""

import math
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from cogsig_infer.atomic import new_file
from cogsig_infer.progress import Progress
from cogsig_train.bridging import results
from cogsig_train.bridging.conclusions import number
from cogsig_train.bridging.findings import Finding
from cogsig_train.bridging.results import CLASSIFIERS, MODELS, NETWORK, NO_ENCODER, SELECTORS

Tables = dict[str, pd.DataFrame]
WIDTH = 7.0
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "0.55"
_MARKS = {
    NETWORK: (BLUE, "o"),
    results.SHUFFLED: (GREY, "x"),
    results.MAJORITY: ("black", "_"),
    results.LOGISTIC: (ORANGE, "s"),
    results.TEXT: (GREEN, "^"),
    results.FIXATION: (PINK, "D"),
    NO_ENCODER: (SKY, "v"),
}
_LINES = {BLUE: "o-", ORANGE: "s--", GREEN: "^-.", PINK: "D:", GREY: "x:"}
"""So that they differ on paper without colour too."""
_STYLE: Any = {
    "font.size": 7,
    "axes.titlesize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1,
    "lines.markersize": 3,
    "legend.frameon": False,
    "text.parse_math": False,  # A column may have dollar signs in its name.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "cogsig",
}


def write_figures(
    folder: Path, findings: Sequence[Finding], tables: Tables, progress: Progress
) -> dict[tuple[str, str], bytes]:
    """Draw each kind of figure for each signal set. Returns the SVGs by kind and set."""
    kinds: dict[str, Callable[[list[Finding], Tables], Figure | None]] = {
        "effects": _effects,
        "attention": _attention,
        "scores": _scores,
        "masking": _masking,
        "ablation": _ablation,
        "selection": _selection,
    }
    sets = list(dict.fromkeys(finding.result.signal_set for finding in findings))
    pictures = {}
    folder.mkdir(exist_ok=True)
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A browser has other fonts.
        for place, name in enumerate(sets):
            own = [finding for finding in findings if finding.result.signal_set == name]
            rows = {key: table[table["signal_set"] == name] for key, table in tables.items()}
            for done, (kind, draw) in enumerate(kinds.items(), place * len(kinds)):
                progress("Drawing figures", done, len(sets) * len(kinds))
                shown = [one for one in own if one.has_attention or kind in ("effects", "scores")]
                if figure := shown and draw(shown, rows):
                    stem = f"{kind}-{name if name in ('eye', 'eeg', 'erp') else f'set{place + 1}'}"
                    with new_file(folder / f"{stem}.svg") as draft:
                        figure.savefig(draft, format="svg", metadata={"Date": None})
                        pictures[kind, name] = draft.read_bytes()
                    figure.set_layout_engine("none")  # Laying out takes longer than drawing.
                    with new_file(folder / f"{stem}.pdf") as draft:
                        figure.savefig(draft, format="pdf", metadata={"CreationDate": None})
    return pictures


def _short(name: str) -> str:
    return name if len(name) <= 18 else name[:17] + "…"


def _title(finding: Finding) -> str:
    verdict = finding.attention_verdict
    return _short(finding.result.task) + f" ({verdict})" * (verdict != "finding")


def _effects(findings: list[Finding], tables: Tables) -> Figure | None:
    rows = tables.get("effects")
    if rows is None or rows["partial_r"].isna().all():
        return None
    top = rows["partial_r"].abs().max()
    rows = rows.assign(value=rows["partial_r"], stands=rows["carries"])
    return _heat_map(rows, "Partial correlation", "RdBu", -top, top)


def _attention(findings: list[Finding], tables: Tables) -> Figure:
    rows = tables["attention"]
    rows = rows.assign(value=rows["attention"], stands=rows["verdict"] == "finding")
    return _heat_map(rows, "Attention, unadjusted", "Blues", 0, rows["value"].max())


def _heat_map(rows: pd.DataFrame, label: str, colours: str, least: float, most: float) -> Figure:
    """Each row's `value` by signal and task. One that `stands` is shaded, and else in brackets."""
    signals, tasks = rows["signal"].unique().tolist(), rows["task"].unique().tolist()
    size = (min(WIDTH, 2.6 + 0.5 * len(tasks)), max(1.0 + 0.19 * len(signals), 1.8))
    figure = Figure(size, layout="constrained")
    axes = figure.subplots()
    shaded = np.full((len(signals), len(tasks)), np.nan)
    for row in rows.dropna(subset="value").to_dict("records"):
        y, x, value = signals.index(row["signal"]), tasks.index(row["task"]), row["value"]
        text = number(value).replace("0.", ".")
        if row["stands"]:
            shaded[y, x], colour = value, "white" if abs(value) > 0.6 * most else "black"
        else:
            text, colour = f"({text})", "0.35"
        axes.text(x + 0.5, y + 0.5, text, color=colour, ha="center", va="center_baseline")
    scale = mpl.colormaps[colours].with_extremes(bad="0.96")
    mesh = axes.pcolormesh(shaded, cmap=scale, vmin=least, vmax=most)
    figure.colorbar(mesh, label=label, pad=0.02, aspect=30)
    axes.set_xticks(np.arange(len(tasks)) + 0.5, map(_short, tasks))
    axes.set_yticks(np.arange(len(signals)) + 0.5, map(_short, signals))
    axes.tick_params(length=0)
    if len(tasks) > 1 and max(map(len, tasks)) > len("WordLen"):
        axes.tick_params("x", labelrotation=90)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    if not rows["stands"].all():
        axes.set_xlabel("In brackets: no finding")
    return figure


def _scores(findings: list[Finding], tables: Tables) -> Figure:
    figure = Figure((WIDTH, 4.6), layout="constrained")
    panels = figure.subplots(3, sharex=True)
    tasks = [finding.result.task for finding in findings]
    models = [model for model in MODELS if model in set(tables["scores"]["model"])]
    names = {"accuracy": "Accuracy", "macro_f1": "Macro-F1", "auc": "AUC"}
    for axes, (metric, name) in zip(panels, names.items(), strict=True):
        for shift, model in zip(np.linspace(-0.3, 0.3, len(models)), models, strict=True):
            rows = _where(tables["scores"], model=model, metric=metric)
            places, (colour, marker) = rows["task"].map(tasks.index) + shift, _MARKS[model]
            axes.vlines(places, rows["low"], rows["high"], colour, linewidth=0.7)
            axes.plot(places, rows["score"], marker, color=colour, label=MODELS[model])
        for place in range(1, len(findings), 2):
            axes.axvspan(place - 0.5, place + 0.5, color="0.96", zorder=0)
        axes.set(ylabel=name, xlim=(-0.5, len(findings) - 0.5))
    panels[-1].set_xticks(range(len(findings)), map(_short, tasks))
    _legend(figure, panels[0])
    return figure


def _masking(findings: list[Finding], tables: Tables) -> Figure:
    figure, panels = _panels(len(findings), 3, "Change in AUC")
    for axes, finding in zip(panels, findings, strict=True):
        rows = _where(tables["masking"], task=finding.result.task, metric="auc")
        alone, together = (_where(rows, masked=way) for way in ("alone", "cumulative"))
        axes.axhline(0, color="black", linewidth=0.5)
        _band(axes, alone["rank"], alone, "change", BLUE, "This signal masked")
        _band(axes, together["rank"], together, "change", ORANGE, "That many masked, from the top")
        _signal_axis(axes, finding, alone["rank"], alone["signal"])
    _legend(figure, panels[0])
    return figure


def _ablation(findings: list[Finding], tables: Tables) -> Figure:
    figure, panels = _panels(len(findings), 3, "Attention")
    for axes, finding in zip(panels, findings, strict=True):
        places = np.arange(len(finding.result.signals))
        for model, colour in ((NETWORK, BLUE), (NO_ENCODER, ORANGE), (results.SHUFFLED, GREY)):
            rows = _where(tables["ablation"], task=finding.result.task, model=model)
            _band(axes, places, rows, "attention", colour, MODELS[model])
        _signal_axis(axes, finding, places, finding.result.signals)
    _legend(figure, panels[0])
    return figure


def _selection(findings: list[Finding], tables: Tables) -> Figure | None:
    compared = [finding for finding in findings if finding.result.selection]
    if not compared:
        return None
    figure, panels = _panels(len(compared) * len(CLASSIFIERS), len(CLASSIFIERS), "Macro-F1")
    pairs = [(finding, classifier) for finding in compared for classifier in CLASSIFIERS]
    for axes, (finding, classifier) in zip(panels, pairs, strict=True):
        wanted = {"task": finding.result.task, "classifier": classifier, "metric": "macro_f1"}
        for selector, colour in zip(SELECTORS, (BLUE, ORANGE, GREEN, PINK), strict=True):
            rows = _where(tables["selection"], selector=selector, **wanted)
            _band(axes, rows["k"], rows, "score", colour, SELECTORS[selector], opacity=0.07)
        axes.set(title=f"{_title(finding)}: {CLASSIFIERS[classifier]}", xlabel="Signals kept")
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    _legend(figure, panels[0])
    return figure


def _where(table: pd.DataFrame, **wanted: str) -> pd.DataFrame:
    return table[np.all([table[name] == value for name, value in wanted.items()], 0)]


def _panels(count: int, columns: int, label: str) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((WIDTH if columns > 1 else 0.7 * WIDTH, 0.6 + 1.7 * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for axes in panels[1:]:  # One scale, so that noise is not magnified.
        axes.sharey(panels[0])
    for place, axes in enumerate(panels):
        axes.tick_params(labelleft=place % columns == 0)
    for axes in panels[::columns]:
        axes.set_ylabel(label)
    return figure, panels


def _band(
    axes: Axes,
    places: ArrayLike,
    rows: pd.DataFrame,
    value: str,
    colour: str,
    label: str,
    opacity: float = 0.15,
) -> None:
    axes.fill_between(places, rows["low"], rows["high"], color=colour, alpha=opacity, linewidth=0)
    axes.plot(places, rows[value], _LINES[colour], color=colour, markersize=2.5, label=label)


def _signal_axis(
    axes: Axes, finding: Finding, places: Iterable[int], signals: Collection[str]
) -> None:
    every = math.ceil(len(signals) / 18)
    names = list(map(_short, signals))
    axes.set_xticks(list(places)[::every], names[::every], rotation=90, fontsize=6.5)
    axes.set_title(_title(finding), y=1)


def _legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
