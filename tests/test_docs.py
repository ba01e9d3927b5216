"""The manual's examples run, its links lead somewhere, and its reference is current."""

import csv
import io
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from huggingface_hub.constants import HF_HOME
from typer.main import get_command

import cogsig_infer
import cogsig_train
from cogsig_cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("models/**/*.md")])
COMMANDS = get_command(app).commands


def program(page):
    blocks = re.findall(r"(<!-- not run.*\n+)?```python\n((?s:.*?))```", page.read_text("utf-8"))
    return "\n".join(code for excused, code in blocks if not excused)


def commands(page):
    """The arguments of each `cogsig` in the page's shell blocks."""
    script = "".join(re.findall(r"```sh\n((?s:.*?))```", page.read_text("utf-8")))
    return [shlex.split(line, comments=True) for line in re.findall(r"\bcogsig (.*)", script)]


def on_loopback(home):
    """An environment in which a local Ray cluster talks to this machine alone."""
    # Without this file Ray asks the cloud metadata addresses, even with its reporting off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return os.environ | {
        "HOME": str(home),
        "HF_HOME": HF_HOME,
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", list(filter(program, PAGES)), ids=name)
def test_the_python_examples_run(page, examples, tmp_path, corpus):
    corpus("cmcl2021")
    (tmp_path / "examples").symlink_to(examples)
    (tmp_path / "page.py").write_text(program(page), "utf-8")
    command, environment = [sys.executable, "page.py"], on_loopback(tmp_path)
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=name)
def test_the_commands_have_the_options_shown(page):
    for command, *arguments in commands(page):
        COMMANDS[command].make_context(command, arguments)
        assert all((ROOT / path).exists() for path in arguments if path.startswith("examples/"))


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in ROOT.glob("docs/**/*.md") if f"({name(page)})" not in readme] == []


def test_the_readme_shows_what_the_command_prints(cogsig, monkeypatch):
    example = r"```sh\ncogsig (.*)\n```\n\n```text\n((?s:.*?))```"
    command, shown = re.search(example, (ROOT / "README.md").read_text("utf-8")).groups()
    monkeypatch.chdir(ROOT)
    printed = list(csv.DictReader(cogsig(*shlex.split(command)).out.splitlines()))
    header, *lines = map(str.split, shown.splitlines())
    for line, row in zip(lines, printed, strict=True):
        cells = dict(zip(header, line, strict=True))
        assert float(cells.pop("TRT")) == pytest.approx(float(row.pop("TRT")), abs=0.011)
        assert cells == row
    assert {row["language"] for row in printed} == {"en", "de"}


@pytest.fixture(scope="module")
def reference():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/write_reference.py")))


def test_the_reference_is_current(reference):
    for path, text in reference.pages().items():
        assert path.read_text("utf-8") == text, "Run python scripts/write_reference.py"


def test_every_public_call_explains_each_of_its_parameters(reference):
    calls = [call for calls in reference.CALLS.values() for call in calls]
    exported = {getattr(own, name) for own in (cogsig_infer, cogsig_train) for name in own.__all__}
    assert exported - set(calls) == {cogsig_infer.CogsigError}
    for call in calls:
        _, explained, _ = reference.read_docstring(call)
        assert set(explained) == {each.name for each in reference.parameters_of(call)}, call


def blocks(page, kind):
    return re.findall(
        rf"```{kind}\n((?s:.*?))```", (ROOT / "docs/guides" / page).read_text("utf-8")
    )


def test_the_guide_to_layouts_shows_real_output(cogsig, monkeypatch):
    monkeypatch.chdir(ROOT)
    (table, means, error), (columns, edited) = (blocks("layouts.md", k) for k in ("text", "toml"))
    layout, prepare, refused, _ = commands(ROOT / "docs/guides/layouts.md")
    assert Path(layout[1]).read_text().startswith(table)
    assert cogsig(*layout[:2]).out.endswith(columns)
    assert Path(prepare[-1]).read_text() == edited
    printed = [",".join(line.split(",")[:7]) for line in cogsig(*prepare).out.splitlines()]
    assert printed[:6] == means.splitlines()
    assert cogsig(*refused).err == error


def test_the_guide_to_recordings_shows_real_output(cogsig):
    table, means = blocks("recordings.md", "text")
    assert cogsig("prepare", "-", stdin=table.encode()).out == means


def test_the_guide_to_scanpaths_shows_real_output(cogsig, examples, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(examples)
    for command, shown in zip(
        commands(ROOT / "docs/guides/scanpaths.md"), blocks("scanpaths.md", "text"), strict=False
    ):
        assert cogsig(*command).code == 0
        expected = pd.read_csv(io.StringIO(shown))
        found = pd.read_csv(command[-1])[list(expected)][: len(expected)]
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=0.01)


def test_the_guide_to_embedding_shows_real_output(cogsig, examples, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (script, _), (shown,) = blocks("embedding.md", "sh"), blocks("embedding.md", "text")
    assert cogsig(*commands(ROOT / "docs/guides/embedding.md")[0]).code == 0
    text = re.search("printf '(.*)'", script)[1].replace("\\n", "\n")
    example = [sys.executable, examples / "exported/gaze.py", "gaze.onnx"]
    printed = subprocess.check_output(example, input=text, encoding="utf-8")
    for found, cell in zip(printed.split(), shown.split(), strict=True):
        assert found == cell or float(found) == pytest.approx(float(cell), abs=0.011)
