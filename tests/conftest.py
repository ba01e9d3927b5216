import io
import os
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from cogsig_cli.main import main
from cogsig_infer import Predictor
from cogsig_infer.bundle import SENTENCES, array_bytes, write_bundle
from cogsig_infer.corpora import CORPORA
from cogsig_infer.words import Words
from cogsig_kernels import jit

# Library calls run compiled, as in any long job. The `cogsig` fixture starts as a new process does.
jit.always_compile()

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


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Training keeps checkpoints and exported models in a cache, which must not be the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COGSIG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def format_1():
    """What the release with format 1 wrote, and the values that it gave. Never regenerate these."""
    return Path(__file__).with_name("format-1")


@pytest.fixture(scope="session")
def format_2():
    """The same for format 2, from release 0.2.0. Never regenerate these either."""
    return Path(__file__).with_name("format-2")


@pytest.fixture(scope="session")
def predictor():
    return Predictor()


@dataclass
class Run:
    code: int
    out: str
    err: str

    def table(self):
        """The CSV that the command printed. It must have succeeded."""
        assert self.code == 0, self.err
        return pd.read_csv(io.StringIO(self.out), keep_default_na=False)


@pytest.fixture
def cogsig(monkeypatch):
    """Run the command in this process: `cogsig("info")` gives a `Run`.

    As for a user, its kernels start as Python. To keep the tests quick, they are compiled sooner,
    after about a page of text.
    """

    def run(*arguments, stdin=b""):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        monkeypatch.setattr(sys, "argv", ["cogsig", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        monkeypatch.setattr(jit, "_items_left", jit.PYTHON_ITEMS // 4)
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
            main()
        jit.always_compile()
        printed = out.buffer.getvalue().decode()
        return Run(code=stop.value.code or 0, out=printed, err=err.getvalue())

    return run


@pytest.fixture
def relabelled(predictor, tmp_path):
    """The default model's network in a new folder, with other measures or training sentences."""

    def make(name, measures=None, trained_on=()):
        bundle = predictor.bundle
        files = {file: bundle.read(file) for file in bundle.manifest.files}
        files[SENTENCES] = array_bytes(Words.from_sentences(trained_on).sentence_hashes())
        manifest = replace(bundle.manifest, measures=measures or bundle.manifest.measures)
        return write_bundle(tmp_path / name, manifest, files).folder

    return make


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def browser_page(browser):
    """A Playwright page without a network. An error in its script or console fails the test."""
    context, errors = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("pageerror", errors.append)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield page
    context.close()
    assert not errors


@pytest.fixture
def streaming_at_once(monkeypatch):
    """Running text is passed on block by block, without waiting until its language is certain."""
    for name in ("_OPENING_CHARACTERS", "OPENING_WORDS", "PARAGRAPH_WORDS"):
        monkeypatch.setattr(f"cogsig_infer.text.splitting.{name}", 0)
