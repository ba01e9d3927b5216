"""Every format and call of `predict`, against the word-table CSV: `python benchmarks/routes.py`.

Each route runs in this process, at a usual size and at ten times that, to show how it grows.
"""

import argparse
import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import record_shapes
import text_shapes
from growing_text import passes
from timing import call

from cogsig_infer import Predictor, predict_files
from cogsig_infer.tables import write_table

FORMATS = ("csv", "tsv", "jsonl", "csv.gz", "jsonl.gz", "parquet", "xlsx")
BASELINE = "word table, csv to csv"
XLSX_SHARE = 20
"""Workbooks get a twentieth of the words, as a sheet holds only a million rows."""
CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")


def frames(words: int, respelt: float | None = None) -> list[pd.DataFrame]:
    return [
        pa.concat_tables(parts).to_pandas() for parts in zip(*passes(words, respelt), strict=True)
    ]


def routes(folder: Path, size: int, predictor: Predictor) -> dict[str, Callable[[], object]]:
    words, texts = frames(size)

    def files(frame: pd.DataFrame, source: str, target: str = "csv") -> Callable[[], object]:
        path = folder / f"{len(list(folder.iterdir()))}.{source}"
        small = "xlsx" in (source, target)
        write_table(frame[: len(frame) // XLSX_SHARE] if small else frame, path)
        return partial(predict_files, path, folder / f"out.{target}", predictor)

    def plain(name: str, content: bytes) -> Callable[[], object]:
        (folder / name).write_bytes(content)
        return partial(predict_files, folder / name, folder / "out.csv", predictor)

    def sentences_of(length: int) -> pd.DataFrame:
        return words.assign(sentence_id=words.index // length, word_id=words.index % length)

    def cells(marked: Callable[[list[str]], str]) -> pd.DataFrame:
        starts = range(0, len(paragraphs), 3)
        return pd.DataFrame({"text": [marked(paragraphs[at : at + 3]) for at in starts]})

    paragraphs = texts.text.tolist()
    tokens = pd.Series(text_shapes.tokens(paragraphs)).explode()
    prose = "\n\n".join(paragraphs)
    return {
        **{f"word table, {kind} to csv": files(words, kind) for kind in FORMATS},
        **{f"word table, csv to {kind}": files(words, "csv", kind) for kind in FORMATS[1:]},
        **{f"text table, {kind} to {kind}": files(texts, kind, kind) for kind in FORMATS[:-1]},
        "plain text": plain("a.txt", prose.encode()),
        "plain text, gzipped": plain("a.txt.gz", gzip.compress(prose.encode(), 1)),
        "plain text, UTF-16": plain("b.txt", prose.encode("utf-16")),
        "plain text, Cyrillic": plain("c.txt", prose.translate(CYRILLIC).encode()),
        "plain text, one paragraph": plain("d.txt", " ".join(paragraphs).encode()),
        "plain text, a word a paragraph": plain("e.txt", "\n\n".join(prose.split()).encode()),
        "Markdown": plain("a.md", text_shapes.markdown(paragraphs).encode()),
        "Markdown cells": partial(files(cells(text_shapes.markdown), "csv"), markup="markdown"),
        "HTML": plain("a.html", text_shapes.html(paragraphs).encode()),
        "HTML cells": partial(files(cells(text_shapes.html), "csv"), markup="html"),
        "subtitles": plain("a.srt", text_shapes.subtitles(paragraphs).encode()),
        "text with chat markers": files("<|im_start|>user\n" + texts + "<|im_end|>", "csv"),
        "split tokens": files(tokens.rename_axis("sentence_id").reset_index(name="word"), "csv"),
        "CoNLL-U": plain("a.conllu", text_shapes.conllu(paragraphs).encode()),
        "CoNLL-2003": plain("a.conll", text_shapes.conll_2003(paragraphs).encode()),
        **record_shapes.routes(folder, paragraphs, predictor),
        "nearly all words distinct": files(frames(size, respelt=1)[0], "csv"),
        "sentences of 1 word": files(sentences_of(1), "csv"),
        "sentences of 100,000 words": files(sentences_of(100_000), "csv"),
        "`predict`, word table": partial(predictor.predict, words),
        "`predict`, text table": partial(predictor.predict, texts),
        "`predict`, list of str": partial(predictor.predict, paragraphs),
        "`predict`, one str": partial(predictor.predict, prose),
        "`stream`": lambda: sum(map(len, predictor.stream(paragraphs))),
        "`score`": partial(predictor.score, [text.split() for text in paragraphs]),
        "`score_text`, one str": partial(predictor.score_text, prose),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=300_000)
    usual = parser.parse_args().words
    predictor, pace = Predictor().warm_up(), {}
    for size, repeats in ((usual, 3), (10 * usual, 1)):
        with TemporaryDirectory() as scratch:
            every = routes(Path(scratch), size, predictor)
            call(every[BASELINE], 2 * repeats)  # The first runs of a process are slow.
            for name, route in every.items():
                scored = size / XLSX_SHARE if "xlsx" in name else size
                pace.setdefault(name, []).append(call(route, repeats) / scored)
    print(f"| Route | {usual:,} words | {10 * usual:,} words | M words/s |\n|---|---|---|---|")
    for name, (small, large) in pace.items():
        ratios = f"{small / pace[BASELINE][0]:.2f}× | {large / pace[BASELINE][1]:.2f}×"
        print(f"| {name} | {ratios} | {1e-6 / large:.2f} |")
