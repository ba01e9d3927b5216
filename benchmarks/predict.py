"""The headline figures: `python benchmarks/predict.py`. Needs the dev extra and 8 GB of disk."""

import argparse
import compileall
import json
import os
import subprocess
import sys
import warnings
from functools import partial
from importlib import import_module
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
from growing_text import sampled_paragraphs, write_tables
from timing import COGSIG, Run, call, process

from cogsig_infer import Predictor, predict_files
from cogsig_infer.arrays import from_list
from cogsig_infer.devices import installed_wheels, open_session, thread_count
from cogsig_infer.text.languages import LANGUAGES, UNLISTED
from cogsig_infer.text.splitting import split_texts
from cogsig_kernels.jit import always_compile
from cogsig_train.data.unlabelled import wikitext_paragraphs

RELEASE = "05787c8"
MIXED = ("en", "de", "fr", "es", "ru", "tr", "ar", "hi", "ko", "zh")
SHARE_FORMATS = ("csv csv", "jsonl parquet", "parquet parquet")
SENTENCE = "The keeper climbed the lighthouse stairs at dusk, as she had for nineteen years."

# The floor: read the table as strings, and write it back with five float32 columns.
POLARS_COPY = """
import sys, polars as pl
size = pl.col("word").str.len_bytes().cast(pl.Float32)
numbers = {name: size * (7.31 + at) / 3 for at, name in enumerate("abcde")}
pl.scan_csv(sys.argv[1], infer_schema=False).with_columns(**numbers).sink_csv(sys.argv[2])
"""

ONE_SENTENCE = """
import json, sys
from timing import call
from cogsig_infer import Predictor
predictor, sentences = Predictor().warm_up(), json.load(sys.stdin)
words, texts = iter(sentences[:2000]), map(" ".join, sentences[2000:])
print(call(lambda: predictor.score([next(words)]), repeats=2000))
print(call(lambda: predictor.score_text(next(texts)), repeats=1000))
print(call(lambda: predictor.predict(next(texts)), repeats=300))
"""

# A thread's clock ends with the thread, so each report of progress reads them all.
THREAD_SHARES = """
import sys, threading, time
from cogsig_cli.heap import trimming
from cogsig_infer import Predictor, predict_files
predictor, spent = Predictor(threads=8).warm_up(), {}
def read_clocks(*_):
    for thread in threading.enumerate():
        spent[thread] = time.clock_gettime(time.pthread_getcpuclockid(thread.ident))
small, source, output = sys.argv[1:]
predict_files(small, output, predictor)  # Loads this route's libraries and kernels.
total, own = time.process_time(), time.thread_time()
predict_files(source, output, predictor, progress=trimming(read_clocks))
total, own = time.process_time() - total, time.thread_time() - own
del spent[threading.main_thread()]
[writing] = (seconds for thread, seconds in spent.items() if "background" in thread.name)
print(own / total, writing / total, max(spent.values()) / total)
"""


def roberta_words_per_second(folder: Path) -> float:
    """RoBERTa-base with a five-measure head, as int8 ONNX, on batches sorted by length."""
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    name = "FacebookAI/roberta-base"
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForTokenClassification.from_pretrained(
        name, num_labels=5, attn_implementation="eager"
    )
    example = dict(tokenizer(["A short one.", SENTENCE], padding=True, return_tensors="pt"))
    axes = {key: {0: "batch", 1: "tokens"} for key in example}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.eval(),
            tuple(example.values()),
            folder / "roberta.onnx",
            input_names=list(example),
            dynamic_axes=axes,
            dynamo=False,
        )
    quantize_dynamic(folder / "roberta.onnx", folder / "int8.onnx")
    session = open_session(folder / "int8.onnx", "cpu")
    words = split_texts(from_list(wikitext_paragraphs()[:100])).words
    sentences = sorted(map(" ".join, words.sentences()), key=len)

    def score() -> None:
        for first in range(0, len(sentences), 16):
            batch = tokenizer(sentences[first : first + 16], padding=True, return_tensors="np")
            session.run(None, {key: batch[key].astype(np.int64) for key in example})

    return len(words) / call(score)


def report(what: str, figure: str, ratio: str = "") -> None:
    print(f"| {what} | {figure} | {ratio} |", flush=True)


def large_table(folder: Path, words: int) -> float:
    """Returns the command's words per second."""
    word_table, text_table = write_tables(folder, words)
    out, frame = folder / "out.csv", pd.read_csv(word_table, keep_default_na=False)

    def speed(seconds: float) -> str:
        return f"{seconds:.2f} s, {words / seconds / 1e6:.2f}M words/s"

    def run(*command: object) -> Run:
        taken = process(*command)
        out.unlink()  # Or the next run would pay for deleting it.
        return taken

    commands = [
        (sys.executable, "-c", POLARS_COPY, word_table, out),
        *((COGSIG, "predict", table, "-o", out) for table in (word_table, text_table)),
    ]
    # In turns, so that a slow spell of the machine falls on all alike.
    turns = [[run(*command) for command in commands] for _ in range(3)]
    floor, ours, of_texts = map(median_low, zip(*turns, strict=True))
    report("Words", f"{words:,}, {frame.word.nunique():,} distinct")
    report("Polars, only reading and writing", speed(floor.seconds))
    ratio = f"{ours.seconds / floor.seconds:.2f}× Polars ({ours.cpu / floor.cpu:.2f}× its CPU time)"
    report("Word table, CSV to CSV", speed(ours.seconds), ratio)
    predictor = Predictor().warm_up()
    for what, seconds in {
        "Text table, CSV to CSV": of_texts.seconds,
        "DataFrame, `Predictor.predict`": call(lambda: predictor.predict(frame), repeats=3),
    }.items():
        report(what, speed(seconds), f"{seconds / ours.seconds:.2f}× the word table")
    report(f"Peak memory, {words:,} words", f"{ours.megabytes:.0f} MB")
    return words / ours.seconds


def memory(folder: Path, words: int) -> None:
    table, _ = write_tables(folder, words, texts=False)
    two, eight = (
        process(COGSIG, "predict", table, "-o", os.devnull, "--threads", n).megabytes
        for n in (2, 8)
    )
    further = f"{(eight - two) / 6:.0f} MB for each further thread"
    report(f"Peak memory on two threads, {words:,} words", f"{two:.0f} MB", further)


def thread_shares(folder: Path, words: int) -> None:
    """What one thread must do alone bounds how much faster more cores can be."""
    for size in (1000, words):
        for table in write_tables(folder, size):
            frame = pl.read_csv(table)
            frame.write_parquet(table.with_suffix(".parquet"), compression="snappy")
            frame.write_ndjson(table.with_suffix(".jsonl"))
        paragraphs = frame["text"].str.join("\n\n").item()
        table.with_suffix(".txt").write_text(paragraphs, "utf-8")
    routes = [f"{kind} {pair}" for kind in ("texts", "words") for pair in SHARE_FORMATS]
    variables = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}  # As the command sets it.
    for kind, source, target in map(str.split, [*routes, "texts txt csv"]):
        inputs = (folder / f"{kind}_{size}.{source}" for size in (1000, words))
        command = [sys.executable, "-c", THREAD_SHARES, *inputs, out := folder / f"out.{target}"]
        own, writing, busiest = map(float, subprocess.check_output(command, env=variables).split())
        out.unlink()
        shares = f"reading {own:.0%}, writing {writing:.0%}, the busiest {max(own, busiest):.0%}"
        ceiling = f"these two allow {1 / max(own, writing):.0f}× one core"
        report(f"CPU time of each of 8 threads: {kind}, {source} to {target}", shares, ceiling)


def languages(folder: Path, words: int) -> None:
    """Text tables in one process, each language's drawn from its word frequencies."""
    table = folder / "language.csv"
    texts = {code: sampled_paragraphs(code, words) for code in LANGUAGES if code != UNLISTED}
    shares = (texts[code][: len(texts[code]) // len(MIXED)] for code in MIXED)
    texts["mixed"] = list(chain.from_iterable(zip(*shares, strict=True)))
    per_word = {}
    for code, paragraphs in texts.items():
        pd.DataFrame({"text": paragraphs}).to_csv(table, index=False)
        job = partial(predict_files, table, os.devnull)
        scored = job(Predictor())
        per_word[code] = median_low(call(partial(job, Predictor())) for _ in range(3)) / scored
    english, mixed = per_word.pop("en"), per_word.pop("mixed")
    ranked = sorted(per_word, key=per_word.__getitem__)
    for what, seconds in {
        "English, drawn at random": english,
        f"The median of {len(ranked)} other languages": per_word[ranked[len(ranked) // 2]],
        f"The slowest, `{ranked[-1]}`": per_word[ranked[-1]],
        f"{len(MIXED)} languages, row by row": mixed,
    }.items():
        report(what, f"{1e-6 / seconds:.2f}M words/s", f"{seconds / english:.2f}× English")


def start_up(folder: Path) -> None:
    page = folder / "page.txt"
    page.write_text(" ".join(" ".join(wikitext_paragraphs()[:20]).split()[:500]), "utf-8")
    imports = process(sys.executable, "-c", "import numba, onnxruntime, pyarrow", repeats=5).seconds
    first = sorted(
        process("env", f"NUMBA_CACHE_DIR={folder / str(turn)}", COGSIG, "predict", page)
        for turn in range(3)
    )[1]
    later = process(COGSIG, "predict", page, repeats=5)
    for what, run in {"A page of 500 words, the first run": first, "Later runs": later}.items():
        ratio = f"{run.seconds / imports:.2f}× importing numba, onnxruntime and pyarrow"
        report(what, f"{run.seconds:.2f} s", ratio)


def one_sentence(folder: Path) -> None:
    """Against release 0.2.0, taken from the repository's history."""
    here, release = Path(__file__).resolve().parent, folder / "release"
    release.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=here.parent)
    subprocess.run(["tar", "-x"], input=archive, cwd=release, check=True)

    sentences = json.dumps(split_texts(from_list(wikitext_paragraphs())).words.sentences()[:3300])

    def seconds(root: Path) -> list[float]:
        paths = [here, root, root / "cli", root / "kernels", root / "models"]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        command = [sys.executable, "-P", "-c", ONE_SENTENCE]
        printed = subprocess.check_output(command, env=variables, input=sentences, text=True)
        return list(map(float, printed.split()))

    before, after = np.median([(seconds(release), seconds(here.parent)) for _ in range(3)], axis=0)
    new = [f"A new sentence, `{name}`" for name in ("score", "score_text", "predict")]
    for what, then, now in zip(new, before, after, strict=True):
        report(what, f"{now * 1e3:.3f} ms", f"{now / then:.2f}× 0.2.0")


def main(folder: Path, words: int, parts: list[str]) -> None:
    fill_caches(folder)
    libraries = {name: version(name) for name in ("numba", "polars")} | installed_wheels()
    print(f"{thread_count(None)} cores; {libraries}\n\n| What | Measured | Ratio |\n|---|---|---|")
    if "table" in parts:
        ours = large_table(folder, words)
        if "roberta" in parts:
            rival = roberta_words_per_second(folder)
            lead = f"cogsig is {ours / rival:,.0f}× as fast"
            report("RoBERTa-base, int8 ONNX", f"{rival:,.0f} words/s", lead)
    if "threads" in parts:
        thread_shares(folder, words)
    if "memory" in parts:
        memory(folder, 10 * words)
    if "languages" in parts:
        languages(folder, words // 20)
    if "start" in parts:
        start_up(folder)
    if "sentence" in parts:
        one_sentence(folder)
    if "train" in parts:
        seconds = process(COGSIG, "train", "-o", folder / "model").seconds
        report("`cogsig train`", f"{seconds:.0f} s")


def fill_caches(folder: Path) -> None:
    """Python's, as installing does; and Numba's, as any earlier large job does."""
    for package in ("cogsig_cli", "cogsig_infer", "cogsig_kernels"):
        compileall.compile_dir(import_module(package).__path__[0], quiet=1)
    always_compile()
    for table in write_tables(folder, 1000):
        predict_files(table, os.devnull, on_note=len)


if __name__ == "__main__":
    usual, slow = (
        ["table", "threads", "start", "sentence"],
        ["languages", "memory", "roberta", "train"],
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=10_000_000)
    parser.add_argument("--parts", nargs="+", default=usual, choices=[*usual, *slow, "all"])
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        parts = [*usual, *slow] if "all" in arguments.parts else arguments.parts
        main(Path(scratch), arguments.words, parts)
