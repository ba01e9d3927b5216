"""The tables on the card of `scanpaths`, and the speed of `simulate`.

python benchmarks/scanpaths.py texts            # a fifth of each corpus held out: 3 CPU-minutes
python benchmarks/scanpaths.py corpora          # each corpus left out in turn: 8 CPU-minutes
python benchmarks/scanpaths.py agreement UDHR2  # with `predict`; the folder of NLTK's corpus udhr2
python benchmarks/scanpaths.py speed

`general` has learnt the words' means in all three corpora. So the first two tables build on a gaze
model that is trained here, without the scored texts: `general`'s student for all languages.
"""

import sys
from dataclasses import replace
from pathlib import Path
from runpy import run_path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
from languages import UDHR
from timing import COGSIG, call, process

from cogsig_infer import Predictor, Simulator
from cogsig_infer.bundle import open_bundle, write_bundle
from cogsig_infer.inputs.options import ReadOptions
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.recordings.preparing import open_report
from cogsig_infer.simulation.model import GAZE_INPUTS
from cogsig_infer.text.languages import UNLISTED
from cogsig_infer.words import wording
from cogsig_train.data.merging import as_running_text
from cogsig_train.data.unlabelled import read_text, wikitext_paragraphs
from cogsig_train.learners.other_languages import shared_student
from cogsig_train.scanpaths.fitting import fit
from cogsig_train.scanpaths.recorded import Texts, read_scanpaths
from cogsig_train.scanpaths.scores import compare, offsets_alone
from cogsig_train.scanpaths.training import MOST_TEXT
from cogsig_train.settings import RecipeSettings

REBUILD = run_path(Path(__file__).parents[1] / "scripts" / "rebuild_models.py")
SETTINGS = RecipeSettings(device="cpu", threads=1)
MEANS_OF = {"zuco1-fixations": "cmcl2021", "copco-fixations": "copco", "hindi-fixations": "hindi"}
MANY_READERS = 1000


def read(name, gaze):
    options = ReadOptions()
    return read_scanpaths([open_report(name, options)], options, gaze)


def gaze_model(folder, without_corpus=None, without_wording=""):
    general, corpora = open_bundle("general"), []
    for name in REBUILD["DATA"]["general"]:
        corpus = as_running_text(read_recorded(name), "en")
        new = [wording(words) not in without_wording for words in corpus.words.sentences()]
        corpora += [corpus.take(np.flatnonzero(new))] if name != without_corpus else []
    files = {name: general.read(name) for name in general.manifest.files}
    files |= shared_student(corpora, general.manifest.measures, SETTINGS).files
    # A model's first language has a student of its own, so English must not be the first.
    write_bundle(folder / "gaze", replace(general.manifest, language=UNLISTED), files)
    return Predictor(folder / "gaze", measures=GAZE_INPUTS).pipeline


def fitted(corpora, gaze, folder):
    text = [*REBUILD["TEXT"], REBUILD["random_sentences"](folder)]
    parts = read_text(text, MOST_TEXT, ReadOptions.of(columns=REBUILD["TEXT_COLUMNS"]))
    return fit(corpora, Texts.cut_from(parts, gaze, seed=0), SETTINGS)


def gap_closed(scores):
    ours, alone, people = scores["edit distance"].values()
    return (alone - ours) / (alone - people)


def report(data, network, baseline):
    scores = compare(data, network, baseline)
    print(f"{data.name}: {gap_closed(scores):.0%} of the gap closed")
    for score, values in scores.items():
        print(f"  {score}: " + ", ".join(f"{name} {value:.3f}" for name, value in values.items()))


def texts(folder):
    general = Predictor(measures=GAZE_INPUTS).pipeline
    scored = [read(name, general).split(0)[1].texts.words.text.to_pylist() for name in MEANS_OF]
    gaze = gaze_model(folder, without_wording=" ".join(map(wording, scored)))
    splits = [read(name, gaze).split(0) for name in MEANS_OF]
    network = fitted([seen for seen, _ in splits], gaze, folder)
    for seen, unseen in splits:
        report(unseen, network, offsets_alone(seen))


def corpora(folder):
    for left_out, means in MEANS_OF.items():
        gaze = gaze_model(folder, without_corpus=means)
        seen, unseen = [read(n, gaze) for n in MEANS_OF if n != left_out], read(left_out, gaze)
        network = fitted(seen, gaze, folder)
        report(unseen, network, offsets_alone(*seen))
        harder = compare(unseen, network, offsets_alone(unseen))
        print(f"  against offsets from the corpus itself: {gap_closed(harder):.0%}")


def agreement(_):
    place, rows = ["text_id", "sentence_id", "word_id"], []
    for code, name in UDHR.items():
        lines = (Path(sys.argv[-1]) / f"{name}.txt").read_text("utf-8").splitlines()
        predicted = Predictor(language=code).predict(lines).set_index(place)
        words = Simulator(language=code).simulate(lines, readers=MANY_READERS).groupby(place)
        total, share = (
            own.reindex(predicted.index, fill_value=0) / MANY_READERS
            for own in (words.duration.sum(), words.reader.nunique())
        )
        ratio = total.sum() / predicted.TRT.sum()
        rows.append((ratio, total.corr(predicted.TRT), share.corr(predicted.fixProp)))
        print("{}: total time {:.3f}, r of TRT {:.3f}, of fixProp {:.3f}".format(code, *rows[-1]))
    for summary in (np.min, np.median, np.max):
        print(summary.__name__, summary(rows, axis=0).round(3))


def speed(folder):
    """The peer is pyarrow, which only writes the same table."""
    text, output = "\n\n".join(wikitext_paragraphs()) + "\n\n", folder / "fixations.parquet"
    for copies, readers in [(1, 50), (10, 50), (1, 500), (10, 1)]:
        (source := folder / "text.txt").write_text(text * copies, "utf-8")
        run = process(COGSIG, "simulate", source, "--readers", readers, "-o", output, repeats=3)
        file = pq.ParquetFile(output)
        some = file.read_row_groups(range(min(file.num_row_groups, 100)))
        writing = call(lambda some=some: pq.write_table(some, folder / "copy.parquet"), 3)
        ours, peer = file.metadata.num_rows / run.seconds, len(some) / writing
        print(
            f"{copies} × WikiText-2, {readers} readers: {file.metadata.num_rows / 1e6:.1f} M "
            f"fixations, {ours / 1e6:.1f} M a second, {ours / peer:.2f} of pyarrow's, "
            f"{run.megabytes:.0f} MB"
        )
    sentence, simulator = "The old ferryman waited by the river until the last light.", Simulator()
    (source := folder / "sentence.txt").write_text(sentence, "utf-8")
    seconds = process(COGSIG, "simulate", source, repeats=5).seconds
    print(f"A sentence, by the command: {seconds:.2f} s")
    print(f"A sentence, by a call: {call(lambda: simulator.simulate(sentence), 200) * 1e3:.1f} ms")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (texts, corpora, agreement, speed)}
    with TemporaryDirectory() as scratch:
        tables[sys.argv[1]](Path(scratch))
