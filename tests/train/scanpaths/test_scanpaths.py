"""The model of scanpaths: its likelihood, its scores, and what it learns from a laboratory."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from cogsig_infer import CogsigError, Predictor, Simulator, prepare
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.simulation.model import GAZE_INPUTS, Paths
from cogsig_infer.words import Words, offsets_of
from cogsig_kernels import scanpaths as model
from cogsig_train import train_scanpaths
from cogsig_train.scanpaths.fitting import fit
from cogsig_train.scanpaths.network import Saccades, ScanpathNetwork
from cogsig_train.scanpaths.recorded import Recorded, Texts
from cogsig_train.scanpaths.scores import compare, offsets_alone, word_means
from cogsig_train.settings import RecipeSettings


def texts_of(*sentences):
    words = Words.from_sentences([sentence.split() for sentence in sentences])
    return Texts(words, Predictor(language="en", measures=GAZE_INPUTS).score(words))


def recorded(texts, *trials):
    """Each trial is another reader's, of the first text."""
    words, offsets = np.concatenate(trials), offsets_of(np.array([*map(len, trials)]))
    readers = np.arange(len(trials))
    paths = Paths(0 * readers, readers, offsets, words, np.full(len(words), 200))
    return Recorded("lab", texts, paths, np.zeros(1, int), {})


@pytest.fixture(scope="module")
def sentences(examples):
    words, random = (
        (examples / "lighthouse.txt").read_text("utf-8").split(),
        np.random.default_rng(0),
    )
    return [" ".join(random.choice(words, 12)) for _ in range(30)]


def test_paths_are_drawn_as_often_as_their_likelihood_says():
    """The kernel multiplies weights and torch adds scores. They must be one model."""
    texts = texts_of("Left before.", "The extraordinary cat slept.", "Right after it.")
    torch.manual_seed(0)
    network, readers = ScanpathNetwork(texts.features), 100_000
    with torch.no_grad():
        for weights in (network.layers[-1].weight, network.corrections[-1].weight):
            weights.normal_(0, 0.7)
        network.by_offset.normal_(0, 0.5)[:, : model.BACK + 1] -= 1.5
    data = replace(recorded(texts, [0]), paths=network.simulate(texts, readers, seed=1))
    data = replace(data, items=np.arange(3)).take(np.array([1]))
    drawn = pd.Series(map(tuple, np.split(data.paths.words, data.paths.offsets[1:-1])))
    commonest = drawn.value_counts()[:25]
    assert any((np.diff(path) < 0).any() for path in commonest.index)
    for path, count in commonest.items():
        surprise = network.fit_to(Saccades.of(recorded(data.texts, path)))[0].sum().item()
        expected = readers * np.exp(-surprise)
        assert abs(count - expected) < 4 * np.sqrt(expected), path


def test_a_stray_fixation_is_passed_over():
    texts = texts_of("word " * 40)
    clean = [*range(0, 40, 2), 39]
    strayed = Saccades.of(recorded(texts, [25, *clean[:3], 30, *clean[3:]]))
    assert torch.equal(strayed.steps, Saccades.of(recorded(texts, clean)).steps)
    assert len(strayed.steps) == len(clean) + 1


@pytest.mark.parametrize("before", [[], [0, 1], [35, 36, 37, 38, 39]])
def test_reading_goes_on_from_where_the_eyes_stay(before):
    """After a late start, a jump ahead or a jump back, the words from 20 on are read as new."""
    texts = texts_of("word " * 40)
    whole = Saccades.of(recorded(texts, range(40))).steps
    assert torch.equal(
        Saccades.of(recorded(texts, [*before, *range(20, 40)])).steps[-18:], whole[-18:]
    )


def test_saccades_that_the_model_cannot_make_are_counted(sentences, tmp_path):
    words = pd.DataFrame({"item": range(1, 11), "text": [f"{s} {s} {s}" for s in sentences[:10]]})

    def trained(path, **options):
        rows = [("ann", item, n, at, 230) for item in words.item for n, at in enumerate(path)]
        report = pd.DataFrame(rows, columns=["subject", "item", "fixid", "word_id", "fix_dur"])
        train_scanpaths(report, words=words, output=tmp_path / "m", refit=False, **options)

    trained([20, *range(1, 37)], on_note=(notes := []).append)
    assert any(note.startswith("Left out 10 saccades going over 12 words back") for note in notes)
    with pytest.raises(CogsigError, match="mostly has saccades going over"):
        trained([36, 10, 22] * 5)


def test_scores_worked_out_by_hand():
    data = recorded(texts_of("One two three four."), [0, 1, 1, 3], [0, 2, 1, 3], [0, 3])
    baseline = offsets_alone(data)
    scores = {name: own.get("recorded") for name, own in compare(data, baseline, baseline).items()}
    assert scores["edit distance"] == pytest.approx((1 / 4 + 2 / 4 + 2 / 4) / 3)
    shares = [scores[f"share of {move}"] for move in ("refixations", "skips", "regressions")]
    assert shares == pytest.approx([1 / 7, 4 / 7, 1 / 7])
    means = word_means(data.paths, data.texts.words)
    assert means["skip"] * 3 == pytest.approx([0, 2, 2, 0])
    assert means["regOut"] * 3 == pytest.approx([0, 0, 1, 0])


def test_it_learns_a_laboratorys_own_habits(cogsig, sentences, tmp_path):
    """These readers skip every short word and no other, never go back, and differ in pace."""
    paces, rows = dict(enumerate(range(270, 431, 10), 1)), []
    for item, sentence in enumerate(sentences, 1):
        fixated = [at for at, word in enumerate(sentence.split(), 1) if len(word) > 3]
        rows += [(who, item, at, pace) for who, pace in paces.items() for at in fixated]
    report, words = tmp_path / "fixations.csv", tmp_path / "sentences.csv"
    fixations = pd.DataFrame(rows, columns=["subject", "item", "word_id", "fix_dur"])
    fixations.assign(fixid=range(len(rows))).to_csv(report, index=False)
    pd.DataFrame({"item": range(1, 31), "text": sentences}).to_csv(words, index=False)
    run = cogsig("train", report, "--words", words, "--recipe", "scanpaths", "-o", tmp_path / "m")
    assert "cogsig simulate INPUT --model" in run.err
    assert "edit distance" in run.out
    scores = json.loads((tmp_path / "m/manifest.json").read_text())["scores"]["scanpaths"]
    ours, alone = scores["fixations.csv"]["saccade NLL"].values()
    assert ours < alone / 2

    text = "Sailors and an old cook watched it from the deck of their boat"
    found = Simulator(tmp_path / "m").simulate(text, readers=200)
    assert (found.word.str.len() > 3).mean() > 0.9
    assert (found.groupby("reader").word_id.diff() < 0).mean() < 0.06  # The bundled model: 0.18.
    assert found.duration.mean() == pytest.approx(350, rel=0.05)
    assert found.groupby("reader").duration.mean().std() == pytest.approx(50, rel=0.4)


def test_text_brings_the_means_to_the_gaze_models(sentences):
    texts = texts_of(*sentences)
    every_word = recorded(texts, range(12), [0, 1, 3, 4, 5, 7, 8, 9, 11], [0, 2, 3, 4, 6, 8, 9, 11])
    network = fit([every_word.take(np.array([0]))], texts, RecipeSettings(device="cpu"))
    means = word_means(network.simulate(texts, 300, seed=1000), texts.words)
    wanted = texts.gaze[:, GAZE_INPUTS.index("TRT")]
    assert means["TRT"].sum() == pytest.approx(wanted.sum(), rel=0.05)
    assert np.corrcoef(means["TRT"], wanted)[0, 1] > 0.9


def test_measures_by_word_are_refused(examples, tmp_path):
    with pytest.raises(CogsigError, match="scanpaths are learnt from a row for each fixation"):
        train_scanpaths(examples / "interest_areas.tsv", output=tmp_path / "model")


def test_a_data_viewer_report_gives_a_model_that_beats_offsets_alone(corpus, tmp_path):
    report, areas = corpus("onestop_fixation_report.csv"), corpus("onestop")
    bundle = train_scanpaths(report, words=areas, output=tmp_path / "model", refit=False)
    ours, alone = bundle.manifest.scores["scanpaths"][report.name]["saccade NLL"].values()
    assert ours < alone


@pytest.mark.parametrize(
    ("name", "means"), [("hindi-fixations", "hindi"), ("copco-fixations", "copco")]
)
def test_known_fixations_add_up_to_the_published_times(corpus, name, means):
    corpus(name)
    ours, theirs = prepare(name).table, read_recorded(means, measures=["TRT"])
    published = pd.Series(theirs.values[:, 0]).groupby(theirs.words.text.to_pylist()).mean()
    assert ours.groupby("word").TRT.mean().corr(published) > 0.97
