"""The tables on `general`'s card: train as it is trained, less some data, and score on that data.

python benchmarks/left_out.py languages   # each language left out in turn: 8 CPU-minutes
python benchmarks/left_out.py english     # each English corpus: 4 CPU-minutes
python benchmarks/left_out.py texts       # every fourth text of every corpus: 2 CPU-minutes
"""

import argparse
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.corpora import CORPORA
from cogsig_infer.devices import open_session
from cogsig_infer.features.spelling import spell
from cogsig_infer.measures import NATURAL_UNITS
from cogsig_infer.metrics import pearson
from cogsig_infer.prediction.student import Student
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_kernels.jit import always_compile
from cogsig_kernels.spelling import LENGTH
from cogsig_train.data.merging import as_running_text, in_natural_units, pool
from cogsig_train.learners.other_languages import shared_student
from cogsig_train.recipes import choose_recipe
from cogsig_train.training import predict_with

ENGLISH = ("meco-en", "cmcl2021", "provo")
OTHERS = tuple(name for name, one in CORPORA.items() if one.units and one.language != "en")
UNITS = {name: NATURAL_UNITS[name] for name in ("nFix", "FFD", "GD", "GPT", "TRT", "fixProp")}


def report(corpus, predicted, measures):
    """Print a row of the table. Length is in characters or columns, whichever does better."""
    corpus, cells, scores = in_natural_units(corpus), [], {}
    spelt = spell(corpus.words.text, shipped_lexicon(corpus.corpus.language))
    lengths = np.array(pc.utf8_length(corpus.words.text)), spelt.values[spelt.of_word, LENGTH]
    for measure in UNITS:
        if measure in corpus.units and measure in measures:
            recorded = corpus.values[:, corpus.measures.index(measure)]
            known = ~np.isnan(recorded)
            guesses = predicted[:, measures.index(measure)], *lengths
            ours, *by_length = (pearson(recorded[known], guess[known] * 1.0) for guess in guesses)
            scores[measure] = ours, max(by_length)
        cells.append("{:.3f} ({:.3f})".format(*scores[measure]) if measure in scores else "")
    total = predicted[:, measures.index("TRT")].sum()
    total /= corpus.values[:, corpus.measures.index("TRT")].sum()
    print(f"| `{corpus.name}` | {' | '.join(cells)} | {total:.2f} |", flush=True)
    return scores


def languages(corpora, recipe):
    """Only the shared student can predict a language without recordings."""
    running = [as_running_text(corpus, "en") for corpus in corpora]
    meco = []
    for language in dict.fromkeys(corpus.corpus.language for corpus in corpora):
        others = [corpus for corpus in running if corpus.words.language != language]
        parts = shared_student(others, UNITS, recipe.settings)
        sessions = (open_session(graph, "cpu", 1) for graph in parts.files.values())
        student, row = Student(*sessions, False, 2048), parts.settings["languages"].index(language)
        for corpus in (one for one in corpora if one.corpus.language == language):
            spelt = spell(corpus.words.text, shipped_lexicon(language))
            entries = np.full(len(spelt.keys), row, np.int32)
            predicted = student.score(corpus.words, spelt, entries)
            scores = report(corpus, predicted, list(UNITS))
            if corpus.corpus.layout == "meco":
                meco.append(scores)
    for measure in meco[0]:
        ours, by_length = np.mean([scores[measure] for scores in meco], axis=0)
        print(f"Mean over MECO's {len(meco)}: {measure} {ours:.4f} ({by_length:.4f})")


def english(corpora, recipe):
    """Borrowing the other languages gives the same English student, without training theirs."""
    recipe = replace(recipe, options=replace(recipe.options, borrow=OTHERS))
    own = corpora[: len(ENGLISH)]
    for unseen in own:
        score([corpus for corpus in own if corpus is not unseen], [unseen], recipe)


def texts(corpora, recipe):
    """A corpus of single sentences has as many texts."""
    seen, unseen = [], []
    for corpus in corpora:
        text = np.arange(corpus.words.sentence_count) if corpus.texts is None else corpus.texts
        seen.append(corpus.take(np.flatnonzero(text % 4 != 3)))
        unseen.append(corpus.take(np.flatnonzero(text % 4 == 3)))
    score(seen, unseen, recipe)


def score(seen, unseen, recipe):
    data = pool(seen, "en")
    fitted = recipe.fit(data)
    for corpus in unseen:
        words = corpus.words.in_language(corpus.corpus.language)
        report(corpus, predict_with(fitted, data, recipe, words), data.measures)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (languages, english, texts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    always_compile()
    every = [read_recorded(name) for name in (*ENGLISH, *OTHERS)]
    chosen = choose_recipe("distilled", text="wikitext2", device="cpu", threads=arguments.threads)
    for name in arguments.tables:
        print(f"| Left out | {' | '.join(UNITS)} | Sum of TRT |")
        tables[name](every, chosen)
