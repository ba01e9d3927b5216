"""Rebuild bundled models: python scripts/rebuild_models.py general cmcl scanpaths

It needs the `train` extra, and rewrites the tests' reference predictions. Afterwards, put the new
scores on each model's card. `scanpaths` holds a copy of `general`, so rebuild it after that.
"""

import argparse
import json
import unicodedata
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from wordfreq import get_frequency_dict

from cogsig_infer import Predictor, Simulator
from cogsig_infer.bundle import write_bundle
from cogsig_infer.corpora import CORPORA
from cogsig_infer.measures import CMCL_MEASURES
from cogsig_infer.prediction.scorers import USUAL_MEASURES
from cogsig_infer.simulation.model import SCANPATHS
from cogsig_infer.text.languages import LANGUAGES, UNLISTED
from cogsig_infer.text.lexicons import LEXICON
from cogsig_models import BUNDLED
from cogsig_train import train, train_scanpaths

ENGLISH = ("meco-en", "cmcl2021", "provo")
"""In the order in which they lend a measure their scale."""
OTHERS = tuple(name for name, one in CORPORA.items() if one.units and one.language != "en")
DATA = {"general": [*ENGLISH, *OTHERS], "cmcl": ["cmcl2021"]}
FIXATIONS = [name for name, one in CORPORA.items() if one.layout == "fixations"]
TEXT, TEXT_COLUMNS = ["wikitext2", "meco-en", *OTHERS], {"language": "code"}
"""Where simulated readers are brought to agree with `general`, besides `random_sentences`."""
OPTIONS = {"recipe": "distilled", "text": ["wikitext2"], "device": "cpu"}
REFERENCE = Path(__file__).parents[1] / "tests" / "reference"


def rebuild(name, threads):
    folder = BUNDLED[name]
    bundle = train(DATA[name], output=folder, threads=threads, **OPTIONS)
    # The wheel has every lexicon already.
    files = {file: bundle.read(file) for file in bundle.manifest.files if file != LEXICON}
    settings = bundle.manifest.settings | {USUAL_MEASURES: list(CMCL_MEASURES)}
    write_bundle(folder, replace(bundle.manifest, settings=settings), files)


def random_sentences(folder, seed=0):
    """A table of sentences in every language, whose words are drawn by their frequency.

    Most languages have no declared corpus. These show the network what their words are like.
    Real texts also have commas and long words that no list holds, some texts far more than others.
    """
    random, rows = np.random.default_rng(seed), []
    for code in sorted(LANGUAGES.keys() - {UNLISTED}):
        words, counts = zip(*islice(get_frequency_dict(code).items(), 30_000), strict=True)
        chances = np.divide(counts, sum(counts))
        for length in np.exp(random.uniform(0, 4.2, 150)).astype(int):
            drawn = [words[at] for at in random.choice(len(words), length, p=chances)]
            gaps = random.choice([" ", ", ", ""], length - 1, p=random.dirichlet([6, 0.5, 0.7]))
            rows.append((code, "".join(map(str.__add__, drawn, [*gaps, "."]))))
    path = Path(folder, "wordfreq.csv")
    # Only the opening of a long text is read, so that must hold every language.
    pd.DataFrame(random.permutation(rows), columns=["code", "text"]).to_csv(path, index=False)
    return path


def rebuild_scanpaths(threads):
    options = {"columns": TEXT_COLUMNS, "device": "cpu", "threads": threads}
    with TemporaryDirectory() as scratch:
        text = [*TEXT, random_sentences(scratch)]
        train_scanpaths(FIXATIONS, output=BUNDLED[SCANPATHS], text=text, **options)
    texts = (REFERENCE / "texts.txt").read_text("utf-8").splitlines()
    paths = Simulator().simulate(texts, readers=2)
    paths.drop(columns="word").to_csv(REFERENCE / f"{SCANPATHS}.csv", index=False)


def write_reference(name):
    texts = (REFERENCE / "texts.txt").read_text("utf-8").splitlines()
    predictor = Predictor(name, measures="all")
    rows = predictor.predict(texts)[["word", *predictor.measures]]
    rows.to_csv(REFERENCE / f"{name}.csv", index=False, float_format="%.5g")


def write_examples_reference():
    """What the examples in `examples/exported` must give, by the runtime, for the stored text."""
    path = REFERENCE / "exported.json"
    text = json.loads(path.read_text("utf-8"))["text"]
    sentences = [line.split() for line in unicodedata.normalize("NFC", text).splitlines()]
    values = Predictor(language="en", measures=["FFD", "TRT"]).score(sentences)
    first, total = values.astype(float).round(2).T.tolist()
    path.write_text(json.dumps({"text": text, "FFD": first, "TRT": total}) + "\n", "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=BUNDLED)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    for model in arguments.models:
        if model == SCANPATHS:
            rebuild_scanpaths(arguments.threads)
        else:
            rebuild(model, arguments.threads)
            write_reference(model)
            write_examples_reference()
