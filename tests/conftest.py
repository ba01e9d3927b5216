import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from cogsig_cli.main import main
from cogsig_infer import Predictor
from cogsig_infer.corpora import CORPORA

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI everything but a GPU is at hand, so any other skip hides a fault."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def corpus():
    """The path of a known corpus or of another file in COGSIG_DATA; skips where it is missing."""

    def find(name):
        file = CORPORA[name].file if name in CORPORA else name
        path = Path(os.environ.get("COGSIG_DATA", "missing")) / file
        if not path.is_file():
            pytest.skip(f"needs {file} in the folder that COGSIG_DATA names")
        return path.resolve()

    return find


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def predictor():
    return Predictor()


@pytest.fixture
def cogsig(monkeypatch):
    """Run the command in this process: `cogsig("info")` has `code`, `out` and `err`."""

    def run(*arguments, stdin=b""):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        monkeypatch.setattr(sys, "argv", ["cogsig", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
            main()
        printed = out.buffer.getvalue().decode()
        return SimpleNamespace(code=stop.value.code or 0, out=printed, err=err.getvalue())

    return run
