"""An odd table, with the options that explain it, is the clean table in every command."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from cogsig_infer import prepare


@pytest.fixture(scope="module")
def means(examples):
    table = prepare(examples / "interest_areas.tsv").table
    return table[["text_id", "sentence_id", "word_id", "word", "nFix", "FFD", "TRT"]]


def with_practice(rows):
    practice = rows[rows.sentence_id == 0].assign(text_id="practice", TRT=rows.TRT + 500)
    return pd.concat([practice, rows])


def in_two_eyes(rows):
    return pd.concat([rows.assign(eye="L", TRT=rows.TRT + 50), rows.assign(eye="R")]).sort_index()


OWN_NAMES = {"sentence_id": "satz", "word_id": "nr", "word": "wort", "TRT": "zeit"}
ODD_TABLES = {
    "shuffled": (lambda rows: rows.sample(frac=1, random_state=0), {}),
    "usual names": (lambda r: r.rename(columns={"word": "Token", "TRT": "total_time"}), {}),
    "numbers as floats": (lambda rows: rows.astype({"sentence_id": float, "word_id": float}), {}),
    "a false id": (lambda rows: rows.assign(source=np.arange(len(rows)) % 2), {}),
    "an unrelated column": (lambda rows: rows.assign(part=rows.word_id // 3), {}),
    "own names": (
        lambda rows: rows.rename(columns=OWN_NAMES),
        {"column": [f"{role}={name}" for role, name in OWN_NAMES.items()]},
    ),
    "a role taken away": (lambda rows: rows.assign(page=rows.word_id // 3), {"column": ["trial="]}),
    "practice": (with_practice, {"where": ["text_id!=practice"]}),
    "two eyes": (in_two_eyes, {"where": ["eye=R"]}),
}


def predicted(cogsig, level, *arguments):
    run = cogsig("predict", *arguments, "--level", level)
    assert run.code == 0, run.err
    # A row for each word stays in the file's order, and has the file's columns before its own.
    return sorted(line.split(",")[-5:] for line in run.out.splitlines())


def evaluated(cogsig, *arguments):
    return json.loads(cogsig("evaluate", *arguments, "--units", "ms", "--json").out)["unseen"]


def shown(cogsig, *arguments):
    run = cogsig("show", *arguments, "--units", "ms")
    assert run.code == 0, run.err
    return run.out


COMMANDS = {
    "predict words": lambda cogsig, *given: predicted(cogsig, "word", *given),
    "predict sentences": lambda cogsig, *given: predicted(cogsig, "sentence", *given),
    "predict texts": lambda cogsig, *given: predicted(cogsig, "text", *given),
    "evaluate": evaluated,
    "show": shown,
}


@pytest.mark.parametrize("as_layout", [False, True])
@pytest.mark.parametrize("name", ODD_TABLES)
def test_each_command_reads_an_odd_table_as_the_clean_one(cogsig, means, tmp_path, name, as_layout):
    change, options = ODD_TABLES[name]
    paths = [tmp_path / folder / "means.csv" for folder in ("clean", "odd")]
    for path, rows in zip(paths, (means, change(means)), strict=True):
        path.parent.mkdir()
        rows.to_csv(path, index=False)
    given = [part for key, own in options.items() for one in own for part in (f"--{key}", one)]
    if as_layout:
        assert cogsig("layout", paths[1], *given, "-o", tmp_path / "study.toml").code == 0
        given = ["--layout", tmp_path / "study.toml"]
    for command, run in COMMANDS.items():
        assert run(cogsig, paths[1], *given) == run(cogsig, paths[0]), command


@pytest.mark.parametrize("command", ["predict", "evaluate", "show", "train", "bridge"])
def test_each_command_refuses_what_is_unclear_in_the_same_words(cogsig, means, tmp_path, command):
    in_two_eyes(means).to_csv(path := tmp_path / "eyes.csv", index=False)
    more = {"train": ["-o", tmp_path / "out"], "bridge": ["-o", tmp_path / "out"]}.get(command, [])
    run = cogsig(command, path, *more)
    assert (run.code, run.out) == (1, "")
    assert run.err.endswith(
        "row 3: this row has the same text_id, sentence_id, word_id as row 2. Such rows differ in "
        "eye.\nIf that is the reader, give --column reader=eye; to keep its values apart, --by "
        "eye; to keep one, --where eye=L.\n"
    )


def test_a_report_is_read_alike_by_predict_and_by_prepare(cogsig, examples):
    report = examples / "interest_areas.tsv"
    sentences = prepare(report).table.groupby("sentence_id")["word"].agg(" ".join)
    run = cogsig("predict", report, "--level", "sentence")
    assert set(pd.read_csv(io.StringIO(run.out))["sentence"]) == set(sentences)


@pytest.mark.parametrize("name", ["cmcl2021", "meco-en", "zuco1-binned"])
def test_a_known_corpus_is_an_input_to_predict(cogsig, corpus, name):
    corpus(name)
    run = cogsig("predict", name)
    assert (run.code, run.out.count("\n") > 2000) == (0, True)
