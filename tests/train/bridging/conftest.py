import runpy
from types import SimpleNamespace

import pandas as pd
import pytest

from cogsig_train.bridging.fitting import Settings
from cogsig_train.bridging.study import run_study


@pytest.fixture(scope="session")
def synthetic(examples):
    return examples / "signals-synthetic.csv"


@pytest.fixture(scope="session")
def parses(examples):
    return examples / "signals-synthetic.conllu"


@pytest.fixture(scope="session")
def planted(synthetic, parses, tmp_path_factory):
    return run_study(
        synthetic,
        output=tmp_path_factory.mktemp("study"),
        tasks=["LD", "WordLen", "ObjNum"],
        parses=parses,
        quick=True,
    )


@pytest.fixture(scope="session")
def simulation(examples):
    """The benchmark's tables of six ERPs."""
    return SimpleNamespace(**runpy.run_path(examples.parent / "benchmarks" / "bridging_effects.py"))


@pytest.fixture(scope="session")
def as_network(examples):
    """Puts a network's weights into the plain torch module, which is the independent answer."""
    return runpy.run_path(examples.parent / "benchmarks" / "plain_bridge.py")["as_network"]


@pytest.fixture
def frame(synthetic):
    return pd.read_csv(synthetic)


@pytest.fixture(scope="session")
def brief():
    """Enough training to find the planted effects."""
    return Settings(epochs=1, min_steps=40, rate=0.02)


@pytest.fixture(scope="session")
def barely():
    """For tests that do not care what is learnt."""
    return Settings(epochs=0, min_steps=2)
