"""Bundles and study folders that release 0.2.0 wrote open whole, and give the values that it gave.

Those in `format-2` were trained on made-up data, with fewer trees, narrower layers and a shorter
lexicon than usual, so that they stay small.
"""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from cogsig_infer import Bridge, Predictor
from cogsig_infer.bundle import open_bundle
from cogsig_train.bridging.study import open_study

GAZE_BUNDLES = {
    "student": ["student"],
    "languages": ["student"],
    "ensemble": ["neighbourhood", "language_model"],
    "trees": ["word", "encoder"],
    "cnn": ["word"],
}
"""Each one's groups of features. `languages` has a second student, for all but English."""


@pytest.mark.parametrize("name", GAZE_BUNDLES)
def test_a_gaze_bundle_gives_the_values_that_it_gave_when_written(format_2, name):
    recorded = json.loads((format_2 / f"{name}.json").read_text("utf-8"))
    predictor = Predictor(format_2 / name, device="cpu")
    assert predictor.bundle.manifest.features == GAZE_BUNDLES[name]
    found = predictor.score(recorded["sentences"])
    np.testing.assert_allclose(found, recorded["values"], rtol=1e-4)


@pytest.mark.parametrize("name", [*GAZE_BUNDLES, "bridge"])
def test_a_bundle_opens_whole(format_2, cogsig, name):
    bundle = open_bundle(format_2 / name)
    for file in bundle.manifest.files:
        assert bundle.read(file) == (bundle.folder / file).read_bytes()
    written = json.loads((bundle.folder / "manifest.json").read_text("utf-8"))
    (shown,) = json.loads(cogsig("info", bundle.folder, "--json").out)["models"].values()
    for field in ("format_version", "recipe", "corpora", "scores", "settings"):
        assert shown[field] == written[field]


def test_a_bridge_gives_the_values_that_it_gave_when_written(format_2, examples):
    signals = pd.read_csv(examples / "signals-synthetic.csv").head(12)
    found = Bridge(format_2 / "bridge").predict(signals)
    expected = pd.read_csv(format_2 / "rows.csv")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-4)


def test_a_study_gives_the_tables_that_it_gave_when_written(format_2, tmp_path):
    folder = shutil.copytree(
        format_2 / "study", tmp_path / "study", ignore=shutil.ignore_patterns("*.csv")
    )
    study = open_study(folder)
    study.write_tables()
    tables = sorted((format_2 / "study").glob("*.csv"))
    assert len(tables) == 9
    for table in tables:
        pd.testing.assert_frame_equal(pd.read_csv(folder / table.name), pd.read_csv(table))
    study.write_report()
    assert "FPD leads (partial r +0.80, +0.74 to +0.84)" in study.report.read_text("utf-8")
