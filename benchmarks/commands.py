"""Summaries, `evaluate` and `show`, each against `predict`: `python benchmarks/commands.py`."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from growing_text import wikitext_paragraphs, write_tables
from timing import COGSIG, Run, call, process

from cogsig_infer import Predictor, evaluate, show
from cogsig_infer.arrays import from_list
from cogsig_infer.corpora import corpus_file
from cogsig_infer.evaluation.scores import RESAMPLES
from cogsig_infer.features.prose import ProseCount
from cogsig_infer.text.splitting import split_texts


def report(what: str, run: Run, peer: Run) -> None:
    ratio = run.seconds / peer.seconds
    print(f"| {what} | {run.seconds:.2f} s | {ratio:.2f}× | {run.megabytes:.0f} MB |", flush=True)


def summaries(folder: Path, words: int) -> None:
    out = folder / "out.csv"
    word_table, text_table = write_tables(folder, words)
    for kind, table in {"word table": word_table, "text table": text_table}.items():
        runs = {
            level: process(COGSIG, "predict", table, "--level", level, "-o", out)
            for level in ("word", "sentence", "text")
        }
        for level, run in runs.items():
            report(f"{words:,} words, {kind}, `--level {level}`", run, runs["word"])


def prose_check() -> None:
    """What word-level `predict` spends on it, which is too little to see in a whole run."""
    predictor = Predictor().warm_up()
    words = split_texts(from_list(wikitext_paragraphs())).words
    batch, count = words.between(*words.cuts(65_536)[0]), ProseCount(predictor.prose)
    checking, scoring = (
        call(lambda: count.sample(batch), 9),
        call(lambda: predictor.score(batch), 9),
    )
    share = f"{checking / scoring:.1%} of scoring it"
    print(f"| The check for prose, one batch | {checking * 1e3:.2f} ms | {share} | |")


def with_scipy(gold: pd.DataFrame, predicted: pd.DataFrame, resamples: int) -> None:
    """The usual script: resample sentences, and score each resample of one measure anew."""
    from scipy import stats

    random, sentences = np.random.default_rng(0), list(gold.groupby("sentence_id").indices.values())
    recorded, guess = gold["TRT"].to_numpy(), predicted["TRT"].to_numpy()
    for _ in range(resamples):
        rows = np.concatenate([sentences[s] for s in random.choice(len(sentences), len(sentences))])
        np.abs(recorded[rows] - guess[rows]).mean()
        stats.pearsonr(recorded[rows], guess[rows])
        stats.spearmanr(recorded[rows], guess[rows])


def evaluation(folder: Path) -> None:
    out, large, cmcl = folder / "out.csv", folder / "gold.csv", corpus_file("cmcl2021")
    predictor = Predictor()
    gold = predictor.predict(pd.read_csv(write_tables(folder, 300_000)[0], keep_default_na=False))
    gold[predictor.measures] *= np.random.default_rng(0).lognormal(0, 0.3, (len(gold), 1))
    gold["fixProp"] = gold["fixProp"].clip(upper=1)
    gold.to_csv(large, index=False)
    for name, table, repeats in (("CMCL", cmcl, 3), ("300,000 words", large, 1)):
        peer = process(COGSIG, "predict", table, "-o", out, repeats=repeats)
        run = process(COGSIG, "evaluate", table, "--units", "same", repeats=repeats)
        report(f"`evaluate`, {name}", run, peer)
    gold = pd.read_csv(cmcl, keep_default_na=False)
    predicted = predictor.predict(gold)
    ours = call(lambda: evaluate(gold, predictions=predicted, measures=["TRT"], units="same"), 3)
    peer = 10 * call(lambda: with_scipy(gold, predicted, RESAMPLES // 10))
    print(f"| Intervals for CMCL's TRT | {ours:.2f} s | {peer / ours:.0f}× as fast as SciPy | |")


def showing(folder: Path) -> None:
    source, paragraphs = folder / "text.txt", wikitext_paragraphs()
    sizes = np.cumsum([len(paragraph.split()) for paragraph in paragraphs])
    for words in (10_000, 200_000):
        source.write_text("\n\n".join(paragraphs[: np.searchsorted(sizes, words)]), "utf-8")
        peer = process(COGSIG, "predict", source, "-o", folder / "out.csv")
        for form, options in {"terminal": ["--color"], "page": ["-o", folder / "p.html"]}.items():
            report(
                f"`show`, {words:,} words, {form}", process(COGSIG, "show", source, *options), peer
            )
    predictor = Predictor().warm_up()
    seconds = call(lambda: show(paragraphs[0], predictor).html(), 50)
    print(f"| `show(...).html()`, one paragraph | {seconds * 1e3:.1f} ms | | |")


if __name__ == "__main__":
    parts = ["summaries", "prose", "evaluate", "show"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=3_000_000)
    parser.add_argument("--only", nargs="*", default=parts, choices=parts)
    arguments = parser.parse_args()
    print("| What | Time | Against word-level `predict` | Peak memory |\n|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        if "summaries" in arguments.only:
            summaries(Path(scratch), arguments.words)
        if "prose" in arguments.only:
            prose_check()
        if "evaluate" in arguments.only:
            evaluation(Path(scratch))
        if "show" in arguments.only:
            showing(Path(scratch))
