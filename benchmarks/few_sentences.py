"""What `fast` makes of few sentences, with a base model and without, beside a regression.

python benchmarks/few_sentences.py meco-l2
python benchmarks/few_sentences.py meco-de meco-fi --sentences 20 40 --loss mae

Each fifth of a corpus is scored in turn, after training on sentences drawn from the rest. The base
is `general`, but for corpora in other languages than English its shared student is trained again
without those languages. Cells are the bundle's MAE over that of a regression on the base's value,
length, frequency, and first and last word.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from left_out import ENGLISH, OTHERS
from sklearn.linear_model import LinearRegression, QuantileRegressor

from cogsig_infer import Predictor
from cogsig_infer.bundle import SENTENCES, array_bytes, open_bundle, write_bundle
from cogsig_infer.features.neighbourhood import FEATURES
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.words import Words
from cogsig_kernels.jit import always_compile
from cogsig_train.data.merging import as_running_text, features_of
from cogsig_train.data.splits import sentence_folds
from cogsig_train.learners.other_languages import shared_student
from cogsig_train.recipes import choose_recipe
from cogsig_train.settings import RecipeSettings
from cogsig_train.training import predict_with

FOLDS = 5
TERMS = [FEATURES.index(name) for name in ("length", "zipf", "first", "last")]


def write_base_without(languages, folder, threads):
    """`general`, with a shared student that has seen no recordings of these `languages`."""
    general = open_bundle("general")
    corpora = [as_running_text(read_recorded(name), "en") for name in (*ENGLISH, *OTHERS)]
    corpora = [corpus for corpus in corpora if corpus.words.language not in languages]
    settings = RecipeSettings(device="cpu", threads=threads)
    files = {name: general.read(name) for name in general.manifest.files}
    files |= shared_student(corpora, general.manifest.measures, settings).files
    learnt = Words.join([corpus.words for corpus in corpora]).sentence_hashes()
    write_bundle(folder, general.manifest, files | {SENTENCES: array_bytes(np.unique(learnt))})


def regression(seen, unseen, settings):
    """The rival. For a measure that the base lacks, it takes the base's total time."""
    base = Predictor(settings.base, settings.language, "all", threads=1)
    columns = []
    for measure, recorded in zip(seen.measures, seen.values.T, strict=True):
        own = base.measures.index(measure if measure in base.measures else "TRT")
        learn, scored = (
            np.c_[base.score(words)[:, own], features_of(words, settings.language)[:, TERMS]]
            for words in (seen.words, unseen.words)
        )
        known = ~np.isnan(recorded)
        model = QuantileRegressor(alpha=0) if settings.loss == "mae" else LinearRegression()
        columns.append(model.fit(learn[known].astype(float), recorded[known]).predict(scored))
    return np.column_stack(columns)


def draws(data, sentences, folds):
    """Training and scored sentences, for the first `folds` of the five."""
    fold_of = sentence_folds(data, FOLDS, seed=0)
    for fold in range(folds):
        rest = np.random.default_rng(fold).permutation(np.flatnonzero(fold_of != fold))
        yield data.take(np.sort(rest[:sentences])), data.take(np.flatnonzero(fold_of == fold))


def ratios(data, sentences, recipe, folds):
    """For `fast` with its base and without, each measure's MAE over the regression's."""
    alone = replace(recipe, settings=replace(recipe.settings, base=None))
    errors = []
    for seen, unseen in draws(data, sentences, folds):
        predicted = [predict_with(r.fit(seen), seen, r, unseen.words) for r in (recipe, alone)]
        predicted.append(regression(seen, unseen, recipe.settings))
        errors.append(np.abs(np.array(predicted) - unseen.values))
    *ours, rival = np.nanmean(np.concatenate(errors, axis=1), axis=1)
    return np.array(ours) / rival


def report(data, base, arguments):
    recipe = choose_recipe("fast", [data], loss=arguments.loss, threads=arguments.threads)
    recipe = replace(recipe, settings=replace(recipe.settings, base=base))
    most = data.words.sentence_count * (FOLDS - 1) // FOLDS
    for sentences in sorted({min(count, most) for count in arguments.sentences}):
        built, alone = ratios(data, sentences, recipe, arguments.folds)
        worst = f"{built.max():.3f} ({data.measures[built.argmax()]})"
        cells = [
            f"`{data.name}`",
            str(sentences),
            f"{built.mean():.3f}",
            worst,
            f"{alone.mean():.3f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", choices=["meco-l2", "onestop", *OTHERS])
    parser.add_argument("--sentences", nargs="+", type=int, default=[20, 40, 80])
    parser.add_argument("--folds", type=int, default=FOLDS, choices=range(1, FOLDS + 1))
    parser.add_argument("--loss", choices=["squared", "mae"])
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    always_compile()
    every = [read_recorded(name) for name in given.corpora]
    with TemporaryDirectory() as scratch:
        model = "general"
        if others := {corpus.corpus.language for corpus in every} - {"en"}:
            write_base_without(others, model := Path(scratch) / "base", given.threads)
        print("| Corpus | Sentences | With the base | Its worst measure | Without |")
        for corpus in every:
            report(corpus, model, given)
