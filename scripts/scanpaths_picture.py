"""Remake docs/images/scanpaths.svg: `python scripts/scanpaths_picture.py`. It needs matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from cogsig_infer import Simulator

SENTENCE = "The keeper climbed the narrow staircase and lit the extraordinary lamp."
READERS = 3


def main() -> None:
    words, fixations = SENTENCE.split(), Simulator().simulate(SENTENCE, readers=READERS)
    widths = np.array([len(word) + 1.5 for word in words])
    middles = widths.cumsum() - widths / 2
    figure, axes = plt.subplots(figsize=(9, 4.5), layout="constrained")
    for left in (middles - widths / 2)[::2]:
        axes.axvspan(left, left + widths[np.searchsorted(middles, left)], color="0.95", lw=0)
    for reader, path in fixations.groupby("reader"):
        # Readers stand a little apart, so that their paths do not hide one another.
        across = middles[path.word_id] + 0.6 * (reader - (READERS - 1) / 2)
        onsets = path.duration.cumsum() - path.duration
        (line,) = axes.plot(across, onsets, lw=1.2, label=f"reader {reader}")
        axes.scatter(across, onsets, path.duration * 0.4, color=line.get_color(), alpha=0.7)
    axes.set_xticks(middles, words, fontsize=12)
    axes.tick_params("x", length=0, labeltop=True, labelbottom=False)
    axes.set(xlim=(0, widths.sum()), ylabel="time since the first fixation (ms)")
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=READERS, frameon=False)
    with plt.rc_context({"svg.hashsalt": "scanpaths"}):  # So the file is the same each time.
        target = Path(__file__).parents[1] / "docs/images/scanpaths.svg"
        figure.savefig(target, metadata={"Date": None})


if __name__ == "__main__":
    main()
