"""Every option that an error offers gets the user past that error."""

import re
import runpy
import shlex

import numpy as np
import pandas as pd
import pytest

READER, LABEL = "RECORDING_SESSION_LABEL", "CURRENT_FIX_INTEREST_AREA_LABEL"
_VALUE = r"""(?:"[^"]*"|'[^']*'|[^\s;]*[^\s;.,])"""
_OPTION = (
    rf"--(?:(?:column|where|by|units|max-left-out|level) {_VALUE}"
    r"|readers-by-file|as-recorded|per-reader)"
)


def offers(message):
    """The runs of options in a message, less those that leave a name for the user to fill in."""
    runs = re.findall(rf"{_OPTION}(?: {_OPTION})*", message)
    return [shlex.split(run) for run in runs if not re.search("NAME|ROLE|COLUMN|RATE", run)]


def test_what_counts_as_an_offer():
    message = 'Give --column a=b --by c; or --where "x!=?", or --column d=. Else --column e=NAME.'
    assert offers(message) == [
        ["--column", "a=b", "--by", "c"],
        ["--where", "x!=?"],
        ["--column", "d="],
    ]


@pytest.fixture(scope="module")
def clean(examples):
    """Reports of fixations, of words and of target words, a word table, and the items' words."""
    script = runpy.run_path(str(examples / "experiment.py"))
    fixations, items = script["fixations"](readers=6, items=6), script["stimuli"]()
    times = fixations.groupby([READER, "item", "CURRENT_FIX_INTEREST_AREA_ID"]).CURRENT_FIX_DURATION
    words = fixations.iloc[:, :4].drop_duplicates().merge(items.drop(columns="region"))
    keys = pd.MultiIndex.from_frame(words[[READER, "item", "word_id"]])
    for name, own in {"nFix": times.size(), "FFD": times.first(), "TRT": times.sum()}.items():
        words[name] = own.reindex(keys, fill_value=0).to_numpy()
    words = words.rename(columns={READER: "subject", "TRIAL_INDEX": "trial"})
    return {
        "fixations": fixations,
        "words": words,
        "targets": words[words.word_id == 4].drop(columns=["word_id", "word"]),
        "plain": words[["subject", "item", "word_id", "word"]],
        "items": items.drop(columns="region"),
    }


def renamed(**names):
    return lambda rows: rows.rename(columns=names)


def without(*names):
    return lambda rows: rows.drop(columns=list(names))


def twice(name, values):
    return lambda rows: pd.concat([rows.assign(**{name: value}) for value in values])


def with_cells(name, value, where=lambda rows: rows.index == rows.index[8]):
    return lambda rows: rows.assign(**{name: rows[name].astype(object).mask(where(rows), value)})


def scaled(factor):
    return lambda rows: rows.assign(FFD=rows.FFD * factor, TRT=rows.TRT * factor)


def shuffled_in_trials(rows):
    return rows.sample(frac=1, random_state=0).sort_values(["subject", "item"], kind="stable")


def with_a_question(rows):
    answers = rows[rows.word_id == 1].assign(word_id="?", word="Y")
    return pd.concat([rows, answers]).sort_values(["subject", "item"], kind="stable")


ODD_TABLES = {
    "unknown reader": ("words", without("trial"), renamed(subject="vp")),
    "unknown item": ("words", without("trial", "condition"), renamed(item="stim")),
    "unknown reader and item": ("words", without("trial"), renamed(subject="vp", item="stim")),
    "a topic called subject": ("words", renamed(subject="vp"), lambda r: r.assign(subject="news")),
    "readers numbered in each group": ("words", twice("L1", ["de", "nl"])),
    "two eyes": ("words", twice("eye", "LR")),
    "an id with spaces and quotes": ("words", twice("Eye used", ['left "1"', "right $2"])),
    "unused numbering": ("words", shuffled_in_trials, renamed(word_id="position")),
    "questions among words": ("words", with_a_question),
    "questions and unused numbering": ("words", with_a_question, renamed(word_id="roi")),
    "word is a number": ("words", renamed(word="form", word_id="word")),
    "word and number swapped": ("words", renamed(word="wordID", word_id="word")),
    "the number holds the word": ("words", without("word_id"), renamed(word="word.id")),
    "no reader in a row": ("words", with_cells("subject", "")),
    "a count of 0": ("words", with_cells("nFix", 0, lambda rows: rows.TRT > 400)),
    "a part above the whole": ("words", with_cells("FFD", 2000, lambda rows: rows.TRT > 400)),
    "FP is a time": ("words", lambda rows: rows.assign(FP=rows.FFD)),
    "a count out of range": ("words", lambda rows: rows.assign(nFix=-rows.nFix)),
    "a code for missing": ("words", with_cells("TRT", 99999, lambda rows: rows.TRT > 400)),
    "seconds": ("words", scaled(0.001)),
    "samples": ("words", scaled(0.5)),
    "microseconds": ("words", scaled(1000)),
    "rereadings": ("words", lambda rows: pd.concat([rows, rows.assign(trial=rows.trial + 10)])),
    "named areas": ("words", lambda rows: rows.assign(word="area_" + rows.word_id.astype(str))),
    "unknown condition": ("targets", renamed(condition="version")),
    "no item": ("targets", renamed(item="frame")),
    "unknown region": ("targets", twice("zone", [1, 2])),
    "targets in two eyes": ("targets", twice("eye", "LR")),
    "fixations of nobody": ("fixations", renamed(**{READER: "vp"})),
    "one reader's fixations": ("fixations", lambda r: r[r[READER] == "p01"], without(READER)),
    "fixations in two eyes": ("fixations", twice("eye", "LR")),
    "unknown fixation number": (
        "fixations",
        lambda rows: rows.sort_values([READER, "item", "CURRENT_FIX_DURATION"]),
        renamed(CURRENT_FIX_INDEX="n"),
    ),
    "unknown text": ("fixations", without(LABEL), renamed(item="stim")),
    "a misspelt text": ("fixations", with_cells(LABEL, "x", lambda rows: rows["item"] == 2)),
    "plain, unknown reader": ("plain", without("word_id"), renamed(subject="vp")),
    "plain, no ids": ("plain", without("word_id"), renamed(subject="vp", item="stim")),
    "plain, tokens in text": ("plain", renamed(word="text", item="sentence_id")),
    "plain, mingled readers": (
        "plain",
        lambda rows: rows.assign(word=rows.word.str.rstrip(",")).sort_values(["item", "word_id"]),
        without("word_id"),
        renamed(subject="vp"),
    ),
}


@pytest.mark.parametrize("name", ODD_TABLES)
def test_each_offer_gets_past_its_error(cogsig, clean, tmp_path, name):
    kind, *changes = ODD_TABLES[name]
    rows = clean[kind]
    for change in changes:
        rows = change(rows)
    rows.to_csv(tmp_path / "odd.csv", index=False)
    clean["items"].to_csv(tmp_path / "items.csv", index=False)
    words = ["--words", tmp_path / "items.csv"] * (kind == "fixations")
    command = ["predict" if kind == "plain" else "prepare", tmp_path / "odd.csv", *words]

    def endings(given, earlier):
        """Follow every offer, and those of the errors that come next: the exit code of each end."""
        run = cogsig(*command, *given)
        assert run.err not in earlier, f"{shlex.join(given)} leads back to {run.err}"
        if not run.code or len(earlier) == 3 or not offers(run.err):
            return [run.code]
        return [c for more in offers(run.err) for c in endings(given + more, [*earlier, run.err])]

    assert cogsig(*command).code == 1
    assert 0 in endings([], [])


def test_no_measure_or_label_is_offered_as_an_id_or_as_the_word(cogsig, clean, tmp_path):
    rows = pd.concat([clean["targets"]] * 2)
    random = np.random.default_rng(0)
    rows = rows.assign(pupil=random.normal(size=len(rows)), RT=random.permutation(len(rows)))
    rows.assign(lab=np.where(rows.subject < "p04", "north", "south")).to_csv(tmp_path / "t.csv")
    run = cogsig("prepare", tmp_path / "t.csv")
    assert "Drop repeated rows" in run.err
    assert offers(run.err) == []
