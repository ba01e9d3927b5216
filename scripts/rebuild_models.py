"""Rebuild bundled models: python scripts/rebuild_models.py general cmcl

It needs the `train` extra, and rewrites the tests' reference predictions. Afterwards, put the new
scores on each model's card.
"""

import argparse
import json
import unicodedata
from dataclasses import replace
from pathlib import Path

from cogsig_infer import Predictor
from cogsig_infer.bundle import write_bundle
from cogsig_infer.corpora import CORPORA
from cogsig_infer.measures import CMCL_MEASURES
from cogsig_infer.prediction.scorers import USUAL_MEASURES
from cogsig_infer.text.lexicons import LEXICON
from cogsig_models import BUNDLED
from cogsig_train import train

ENGLISH = ("meco-en", "cmcl2021", "provo")
"""In the order in which they lend a measure their scale."""
OTHERS = tuple(name for name, one in CORPORA.items() if one.units and one.language != "en")
DATA = {"general": [*ENGLISH, *OTHERS], "cmcl": ["cmcl2021"]}
OPTIONS = {"recipe": "distilled", "text": ["wikitext2"], "device": "cpu"}
REFERENCE = Path(__file__).parents[1] / "tests" / "reference"


def rebuild(name, threads):
    folder = BUNDLED[name]
    bundle = train(DATA[name], output=folder, threads=threads, **OPTIONS)
    # The wheel has every lexicon already.
    files = {file: bundle.read(file) for file in bundle.manifest.files if file != LEXICON}
    settings = bundle.manifest.settings | {USUAL_MEASURES: list(CMCL_MEASURES)}
    write_bundle(folder, replace(bundle.manifest, settings=settings), files)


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
    parser.add_argument("models", nargs="+", choices=DATA)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    for model in arguments.models:
        rebuild(model, arguments.threads)
        write_reference(model)
    write_examples_reference()
