"""Interruptions leave nothing that looks whole, and earlier results intact."""

import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import cogsig_models
from cogsig_infer.atomic import new_folder

PREDICT = [sys.executable, "-m", "cogsig_cli", "predict"]
TEXT = b"The old man the boat.\n\n" * 200_000
PIPES = dict(stdin=subprocess.PIPE, stderr=subprocess.PIPE)


def as_on_a_terminal():
    """A background job, or one under nohup, inherits these signals as ignored."""
    for stop in (signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, signal.SIG_DFL)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_keeps_the_earlier_output(tmp_path, stop):
    (tmp_path / "out.csv").write_text("earlier")
    command = [*PREDICT, "-", "-o", tmp_path / "out.csv", "--threads", "1"]
    with subprocess.Popen(command, preexec_fn=as_on_a_terminal, **PIPES) as run:
        run.stdin.write(TEXT)
        while not any(path.stat().st_size for path in tmp_path.glob(".*.partial")):
            assert run.poll() is None
            time.sleep(0.02)
        run.send_signal(stop)
        assert b"Traceback" not in run.communicate()[1]
    assert run.returncode != 0
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert stop == signal.SIGKILL or len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_full_disk_is_one_line(tmp_path, name):
    def nearly_full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    (tmp_path / name).write_text("earlier")
    command = [*PREDICT, "-", "-o", tmp_path / name]
    done = subprocess.run(command, input=TEXT[:50_000], capture_output=True, preexec_fn=nearly_full)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1), done.stderr
    assert name.encode() in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_closed_pipe_ends_quietly(tmp_path):
    (tmp_path / "in.txt").write_bytes(TEXT)
    with subprocess.Popen([*PREDICT, tmp_path / "in.txt"], stdout=subprocess.PIPE, **PIPES) as run:
        assert run.stdout.readline().startswith(b"text_id,")
        run.stdout.close()
        assert run.stderr.read() == b""


def test_a_short_report_to_a_full_disk_is_one_line():
    buffered = {**os.environ, "PYTHONUNBUFFERED": ""}
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*PREDICT[:-1], "info"], stdout=full, env=buffered, **PIPES)
    assert (done.returncode, done.stderr) == (1, b"Error: No space left on device.\n")


@pytest.mark.parametrize(
    ("words", "output", "message"),
    [(4_000_000, "out.csv", b"limit of 16 MB"), (1_050_000, "out.xlsx", b"A sheet holds")],
)
def test_a_limit_is_met_within_two_gigabytes(tmp_path, words, output, message):
    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # Threads take addresses.

    table = b"text\n" + b"Stop. " * words
    command = [*PREDICT, "-", "-o", tmp_path / output]
    done = subprocess.run(command, input=table, capture_output=True, preexec_fn=capped)
    assert message in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_file_behind_standard_input_is_not_overwritten(tmp_path):
    (table := tmp_path / "in.csv").write_text("text\nGo.\n")
    with table.open() as stdin:
        done = subprocess.run([*PREDICT, "-", "-o", table], stdin=stdin, capture_output=True)
    assert b"is also an input" in done.stderr
    assert table.read_text() == "text\nGo.\n"


def test_a_folder_is_replaced_only_by_a_whole_one(tmp_path):
    def write(content, interrupted):
        with new_folder(tmp_path / "model") as draft:
            (draft / "file").write_text(content)
            if interrupted:
                raise KeyboardInterrupt

    write("first", False)
    write("second", False)
    with pytest.raises(KeyboardInterrupt):
        write("third", True)
    assert [path.read_text() for path in tmp_path.glob("*/*")] == ["second"]


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("- <&-", 1, "Error: Standard input is closed. Pipe the input in, or name a file.\n"),
        ("in.txt >&-", 1, "Error: standard output is closed.\n"),
        ("in.txt -o out.csv <&- >&- 2>&- && grep -q Go out.csv", 0, ""),
        ("in.txt -o /dev/stdout >> in.log && grep -q earlier in.log && grep -q Go in.log", 0, ""),
    ],
)
def test_closed_and_redirected_streams(tmp_path, line, status, said):
    (tmp_path / "in.txt").write_text("Go.")
    (tmp_path / "in.log").write_text("earlier\n")
    command = f"{shlex.join(PREDICT)} {line}"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (status, said)


@pytest.mark.parametrize("module", ["typer", "onnxruntime"])
@pytest.mark.parametrize("how", ["interrupt()", "as_import_error()", "InFinaliser()"])
def test_ctrl_c_during_an_import_ends_quietly(module, how):
    code = f"""
import signal, sys, time
def interrupt():
    signal.raise_signal(signal.SIGINT)
def as_import_error():
    try:
        interrupt()
    except BaseException:
        raise ImportError("initialization failed") from None
class InFinaliser:
    def __del__(self):
        interrupt()
def on_import(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        {how}
        for _ in range(3000):
            time.sleep(0.01)
        print("went on", file=sys.stderr)
sys.addaudithook(on_import)
from cogsig_cli.main import main
main()
"""
    command = [sys.executable, "-c", code, "predict", "-"]
    done = subprocess.run(command, input=b"Go.", capture_output=True, preexec_fn=as_on_a_terminal)
    assert (done.returncode, done.stderr) == (130, b"")


def test_any_name_prints_on_a_narrow_console(tmp_path):
    shutil.copytree(Path(cogsig_models.__file__).with_name("general"), tmp_path / "实验")
    command, narrow = [*PREDICT[:-1], "info", tmp_path / "实验"], {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, env=os.environ | narrow, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"\u5b9e\u9a8c" in done.stdout
