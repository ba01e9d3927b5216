"""A first run executes the kernels as Python. It must be quick, and give the compiled bytes."""

import json
import os
import subprocess
import sys

import numba
import numpy as np
import pandas as pd
import pytest
import wordfreq

from cogsig_infer.text.languages import LANGUAGES, UNLISTED, UNSPACED
from cogsig_kernels import jit

ODD_TEXTS = [
    "Dr. Ames didn’t buy the well-known 1,250 kg “bell”—he rang it. See a.b/c?d=1 <EOS> Why?",
    "Der Wärter stieg am 3. Mai 1987 die Treppe hinauf, wie er es immer getan hatte.",
    "L'ornithorynque nage dans la rivie\u0300re, et personne ne sait d'où il est venu.",
    f'- {"9" * 400} {"x" * 300} "quoted, \\ and\ttabbed" 🙂\n\n## २०२४ 灯塔看守人',
]
RUN_COMMANDS = """
import json, sys
from cogsig_cli.main import main
from cogsig_kernels import jit
jit._items_left = int(sys.argv[2])
for command in json.loads(sys.argv[1]):
    sys.argv = ["cogsig", *command]
    try:
        main()
    except SystemExit as stop:
        assert not stop.code, command
print("numba" in sys.modules)
"""


def run_commands(commands, folder, python_items, **variables):
    """Run them in a new process with an empty cache, and say whether it loaded Numba."""
    folder.mkdir()
    arguments = json.dumps([list(map(str, command)) for command in commands]), str(python_items)
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", RUN_COMMANDS, *arguments],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), **variables},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert not list(folder.rglob("*.nbi"))
    return done.stdout.split()[-1] == "True"


def in_every_language():
    for code in sorted(LANGUAGES.keys() - {UNLISTED}):
        words = wordfreq.top_n_list(code, 1000, "small")[::50]
        yield ("" if code in UNSPACED else " ").join(words).capitalize() + "."


@pytest.fixture(scope="module")
def commands(tmp_path_factory, examples, format_1):
    texts = tmp_path_factory.mktemp("kernels") / "texts.json"
    pd.DataFrame({"text": [*ODD_TEXTS, *in_every_language()]}).to_json(texts, orient="records")
    page, fixations = examples / "lighthouse.txt", examples / "fixations.tsv"
    areas = examples / "interest_areas.tsv"
    return [
        ["predict", page, "-o", "page.parquet"],
        ["predict", page, "-m", "cmcl", "-o", "screen.parquet"],
        ["predict", page, "-m", format_1 / "student", "-o", "format_1.parquet"],
        ["predict", page, "-m", format_1 / "encoder", "-o", "encoder.parquet"],
        ["predict", examples / "garden_paths.csv", "-o", "words.csv"],
        ["predict", texts, "--add", "zipf,language", "-o", "texts.parquet"],
        ["predict", texts, "--level", "sentence", "-o", "sentences.jsonl"],
        ["prepare", areas, "-o", "areas.csv"],
        ["prepare", fixations, "--words", areas, "-o", "fixations.csv"],
    ]


@pytest.fixture
def assert_compiled_code_agrees(cogsig, tmp_path, monkeypatch):
    """Run commands with every kernel compiled, and compare their outputs with a folder's."""

    def check(commands, folder):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(jit, "PYTHON_ITEMS", 0)
        for command in commands:
            assert cogsig(*command).code == 0
            output = command[-1]
            assert (folder / output).read_bytes() == (tmp_path / output).read_bytes()

    return check


def test_python_gives_the_bytes_of_compiled_code(commands, assert_compiled_code_agrees, tmp_path):
    assert not run_commands(commands, tmp_path / "python", python_items=10**12)
    assert_compiled_code_agrees(commands, tmp_path / "python")


@pytest.mark.parametrize("name", ["lighthouse.txt", "garden_paths.csv", "reviews.csv"])
def test_a_first_run_on_a_small_file_does_not_load_numba(examples, tmp_path, name):
    command = ["predict", examples / name, "-o", "out.csv"]
    assert not run_commands([command], tmp_path / "first", jit.PYTHON_ITEMS)


def test_numba_may_be_disabled(examples, format_2, assert_compiled_code_agrees, tmp_path):
    signals = tmp_path / "signals.csv"
    pd.read_csv(examples / "signals-synthetic.csv").head(100).to_csv(signals, index=False)
    commands = [
        ["predict", examples / "lighthouse.txt", "-o", "page.csv"],
        ["predict", signals, "-m", format_2 / "bridge", "-o", "tags.csv"],
    ]
    assert run_commands(commands, tmp_path / "disabled", 0, NUMBA_DISABLE_JIT="1")
    assert_compiled_code_agrees(commands, tmp_path / "disabled")


def sum_of_two(pair):
    """Two bytes add up to a byte in Python, but not in Numba, which shows how this ran."""
    return pair[0] + pair[1]


PAIR, IN_PYTHON, COMPILED = np.array([200, 100], np.uint8), 44, 300


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def test_kernels_are_compiled_once_their_input_adds_up(cache, monkeypatch):
    monkeypatch.setattr(jit, "_items_left", 5)
    add = jit.kernel(sum_of_two)
    found = [add(PAIR) for _ in range(4)]
    assert found == [IN_PYTHON, IN_PYTHON, COMPILED, COMPILED]
    assert set(map(type, found)) == {int}


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", ["emptied", "unwritable"])
def test_a_damaged_cache_means_compiling_again(cache, pattern, damage):
    assert jit.kernel(sum_of_two)(PAIR) == COMPILED
    (file,) = cache.rglob(pattern)
    if damage == "emptied":
        file.write_bytes(b"")
    else:  # Even for root.
        file.unlink()
        file.mkdir()
    for _ in range(2):
        assert jit.kernel(sum_of_two)(PAIR) == COMPILED
    assert damage == "unwritable" or file.stat().st_size


def test_kernels_run_where_numba_finds_no_place_for_a_cache(cache):
    without_a_file = eval("lambda pair: pair[0] + pair[1]")
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(without_a_file, cache=True)
    assert jit.kernel(without_a_file)(PAIR) == COMPILED


FORK_WHILE_NUMBA_LOADS = """
import os, signal, sys, threading, time
from cogsig_kernels import jit

jit.always_compile()
successor = jit.kernel(lambda number: number + 1)
threading.Thread(target=successor, args=[1]).start()
while "numba" not in sys.modules:
    time.sleep(0.001)
if not (child := os.fork()):
    signal.alarm(20)
    os._exit(successor(2))
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_a_child_that_is_forked_while_numba_loads_does_not_hang():
    assert subprocess.check_output([sys.executable, "-c", FORK_WHILE_NUMBA_LOADS]) == b"3\n"
