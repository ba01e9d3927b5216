"""`cogsig prepare` against pandas, on simulated recordings.

python benchmarks/recordings.py [reports] [large] [matlab]
"""

import runpy
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import COGSIG, process

from cogsig_infer.measures import BANDS, WINDOWS

ZUCO_WORDS, ZUCO_SENTENCES, ELECTRODES = 15_237, 689, 105
RANDOM = np.random.default_rng(0)

# What a researcher would write. It trusts the ids, and gives five means and nothing else.
PANDAS_SCRIPT = """
import sys, pandas as pd
rows = pd.read_csv(sys.argv[1], sep="\\t", na_values=["."], keep_default_na=False)
measures = [name for name in rows if name.startswith("IA_")][2:]
rows[measures] = rows[measures].fillna(0)
rows.groupby(["passage_id", "IA_ID", "IA_LABEL"])[measures].mean().to_csv(sys.argv[2])
"""


def simulated_areas(readers, texts, length):
    """An interest-area report, in which each reader sees the texts in an order of their own."""
    words = RANDOM.zipf(1.3, (texts, length)) % 50_000
    labels = np.char.add(np.char.add("word", words.astype(str)), np.where(words % 17, "", "."))
    shown = np.concatenate([RANDOM.permutation(texts) for _ in range(readers)])
    counts = RANDOM.poisson(1.0, readers * texts * length)
    first = pd.array(np.where(counts, RANDOM.gamma(9, 24, len(counts)).round(), np.nan), "Int64")
    return pd.DataFrame(
        {
            "RECORDING_SESSION_LABEL": np.repeat(np.arange(readers), texts * length),
            "TRIAL_INDEX": np.tile(np.repeat(np.arange(texts) + 1, length), readers),
            "passage_id": np.repeat(shown, length),
            "IA_ID": np.tile(np.arange(length) + 1, readers * texts),
            "IA_LABEL": labels[shown].ravel(),
            "IA_FIXATION_COUNT": counts,
            "IA_FIRST_FIXATION_DURATION": first,
            "IA_FIRST_RUN_DWELL_TIME": first * np.minimum(counts, 2),
            "IA_REGRESSION_PATH_DURATION": first * counts,
            "IA_DWELL_TIME": (first * counts).fillna(0),
        }
    )


def fixations_of(areas):
    rows = areas.loc[areas.index.repeat(areas.IA_FIXATION_COUNT)]
    return rows.loc[:, :"passage_id"].assign(
        CURRENT_FIX_INDEX=rows.groupby(["RECORDING_SESSION_LABEL", "TRIAL_INDEX"]).cumcount() + 1,
        CURRENT_FIX_DURATION=rows.IA_FIRST_FIXATION_DURATION,
        CURRENT_FIX_INTEREST_AREA_ID=rows.IA_ID,
        CURRENT_FIX_INTEREST_AREA_LABEL=rows.IA_LABEL,
    )


def reports(folder, shapes=((5, 10, 100), (100, 100, 100), (100, 1000, 10), (2, 5000, 100))):
    areas, fixations, output = folder / "areas.tsv", folder / "fixations.tsv", folder / "out.csv"
    prepare = [COGSIG, "prepare", "--json", "-o", output]
    for shape in shapes:
        rows = simulated_areas(*shape)
        rows.to_csv(areas, sep="\t", index=False, na_rep=".")
        fixations_of(rows).to_csv(fixations, sep="\t", index=False)
        print("{:,} rows: {} readers × {} texts × {} words".format(len(rows), *shape))
        commands = {
            "interest areas": [*prepare, areas],
            "--per-reader": [*prepare, areas, "--per-reader"],
            "fixations": [*prepare, fixations, "--words", areas],
            "pandas, five means": [sys.executable, "-c", PANDAS_SCRIPT, areas, output],
        }
        for name, command in commands.items():
            run = process(*command, repeats=3 if len(rows) < 10_000 else 1)
            print(f"  {name}: {run.seconds:.1f} s, {run.megabytes:.0f} MB")


def large(folder):
    reports(folder, [(300, 100, 100)])


def simulated_word(number):
    fixated = number % 3 or None
    word = {"content": f"word{number}", "nFixations": fixated}
    for window in WINDOWS:
        word[window] = fixated and 110.0 * fixated
    word |= {f"TRT_{band}": fixated and RANDOM.gamma(2, size=ELECTRODES) for band in BANDS}
    return word | {"rawEEG": fixated and np.zeros((ELECTRODES, 110))}


def matlab(folder):
    writers = runpy.run_path(
        str(Path(__file__).parents[1] / "tests/infer/recordings/zuco_files.py")
    )
    sentences = [[simulated_word(20 * s + w) for w in range(20)] for s in range(100)]
    for container in ("v5", "v73"):
        files = [folder / f"resultsR{reader}_NR.mat" for reader in range(12)]
        writers[f"write_{container}"](files[0], sentences)
        for file in files[1:]:
            shutil.copy(files[0], file)
        for count in (1, 12):
            run = process(COGSIG, "prepare", "--json", "-o", folder / "out.csv", *files[:count])
            print(
                f"{container}, {count} × 2,000 words: {run.seconds:.1f} s, {run.megabytes:.0f} MB"
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reports, large, matlab)}
    for name in sys.argv[1:] or ["reports", "matlab"]:
        with TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
