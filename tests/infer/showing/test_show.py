import os
import pty
import re
import resource
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.color import Color

from cogsig_infer import CogsigError, show, show_file
from cogsig_infer.showing import content as reading
from cogsig_infer.showing.layers import SHADES, side

PAINTED = re.compile(r"\x1b\[38;5;16;48;5;(\d+)m(\S+?)\x1b\[0m")


def excerpt_of(entry):
    return "".join(piece for piece, _ in entry.pieces)


def test_on_a_terminal_a_slower_word_is_never_lighter(story, natural, predictor):
    painted = PAINTED.findall(show(story, predictor).text(colour=True))
    assert [word for _, word in painted] == story.split()
    colours = [Color.from_ansi(int(number)).get_truecolor() for number, _ in painted]
    lightness = np.array(colours) @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(lightness[np.argsort(natural.TRT)]) <= 0).all()
    assert len(set(colours)) >= 5


def test_without_colour_bars_stand_under_the_words(predictor):
    text = show("A 漢字 photovoltaic panel. " * 9, predictor).text(width=40)
    lines = text.split("\n\n")[1].splitlines()
    assert "\x1b" not in text
    assert max(map(cell_len, lines)) <= 40
    for words, bars in zip(lines[::2], lines[1::2], strict=True):
        assert list(map(cell_len, words.split())) == list(map(len, bars.split()))


def test_the_command_colours_a_terminal_but_not_a_pipe(cogsig, examples):
    source = examples / "lighthouse.txt"
    assert "\x1b" not in cogsig("show", source).out
    assert PAINTED.search(cogsig("show", source, "--color").out)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "cogsig_cli", "show", "-"]
    settings = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run(command, input=b"Go home.", stdout=theirs, env=settings, check=True)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as screen:
        assert [word for _, word in PAINTED.findall(screen.read(4096).decode())] == ["Go", "home."]


def test_text_cannot_drive_the_terminal(predictor):
    text = show("Now \x1b[2Jall \x9b0m is \u202egone.", predictor, title="\x1b]0;x\x07").text()
    assert not set(text) & set("\x1b\x9b\u202e\x07")


@given(st.lists(st.floats(-1e9, 1e9, width=32), min_size=1, max_size=30))
def test_any_values_get_a_scale_that_keeps_their_order(values):
    painted = side("x", np.sort(values), "unknown")
    assert len(set(painted.scale.labels)) == len(painted.scale.edges) < SHADES
    assert (np.diff(painted.shades) >= 0).all()


def test_the_slowest_sentences_agree_with_the_summaries(story, natural, predictor):
    painting = show(story, predictor)
    view, sentences = painting.view, predictor.predict(story, level="sentence")
    assert view.figures[0] == (f"{sentences.reading_seconds.sum():.1f} s", "predicted reading time")
    average = natural.TRT.mean()
    slow = sentences[sentences.mean_TRT > 1.005 * average].nlargest(5, "mean_TRT")
    assert [excerpt_of(entry) for entry in view.slowest.entries] == slow["sentence"].tolist()
    first = view.slowest.entries[0]
    cause = natural.loc[natural.TRT[first.first : first.stop].idxmax()]
    text = painting.text(200)
    assert f"average is {average:.0f} ms a word" in text
    assert f"{slow.mean_TRT.max() / average - 1:.0%} above average" in text
    assert f"Most of all: {cause.word.rstrip(',.')} {cause.TRT:.0f} ms" in text
    assert "Grammar and meaning are not seen" in text


def test_headings_addresses_and_copies_are_not_slow_sentences(story, predictor):
    noise = "Incomprehensibilities.\n\n# " + "Incomprehensibilities " * 5
    noise += "\n\n" + "https://example.org/incomprehensibilities " * 5
    view = show(noise + f"\n\n{story}" * 30, predictor, markup="markdown").view
    excerpts = [excerpt_of(entry) for entry in view.slowest.entries]
    assert len(set(excerpts)) == len(excerpts) > 1
    assert "ncomprehensibilities" not in "".join(excerpts)


def test_the_terminal_keeps_headings_lists_and_unspaced_words(predictor):
    source = "## The plan\n\n- Go—now, and take the lamp with you\n- 她给发条上弦。"
    lines = show(source, predictor, markup="markdown").text(24).splitlines()
    lines = lines[lines.index("") + 1 :]
    assert lines[0] == "## The plan"
    assert lines[3:8:2] == ["• Go—now, and take the", "  lamp with you", "• 她给发条上弦。"]


def test_the_terminal_shows_the_difference_and_the_largest_errors(cogsig, recordings):
    recordings.loc[4, "TRT"] = 1753
    table = recordings.to_csv(index=False).encode()
    text = cogsig("show", "-", "--units", "ms", "--difference", stdin=table).out
    assert "predicted minus recorded" in text
    assert "Not recorded: nFix, FFD, GPT, fixProp" in text
    words, bars = text.split("\n\n")[1].splitlines()[:2]
    assert bars[words.index("lighthouse") :].startswith("-█████████ ")
    assert re.search(r"Largest errors\n.*\n.* too low: .* 1,753 ms recorded\n.*\[lighthouse]", text)


def test_no_folder_gets_onto_a_page(recordings, relabelled, tmp_path):
    (folder := tmp_path / "private").mkdir()
    (folder / "a.md").write_text("Go home.\n\n```\ncode\n```\n")
    (folder / "b.txt").write_text("Le café était très animé près de l'église. " * 9, "cp1252")
    recordings.to_csv(folder / "c.csv", index=False)
    model = relabelled("mine", trained_on=[["She", "did", "not", "mind."]])
    for path in folder.iterdir():
        painting = show_file(path, model)
        assert path.name in " ".join(painting.view.notes)
        assert "private" not in painting.html()
        assert tmp_path.name not in painting.html()


def test_every_kind_of_input_paints_the_same(story, natural, predictor):
    paragraphs = story.split("\n\n")
    words = natural[["text_id", "sentence_id", "word"]]
    inputs = (story, paragraphs, pd.DataFrame({"text": paragraphs}), words)
    assert len({show(data, predictor).html() for data in inputs}) == 1


def test_recordings_in_other_units_share_the_predictions_scale(recordings, predictor):
    in_samples = recordings.assign(TRT=recordings.TRT / 2)
    painting = show(in_samples, predictor, units="samples:500")
    layer = painting.view.layers["TRT"]
    np.testing.assert_array_equal(layer.recorded.values, recordings.TRT)
    assert [scale.unit for _, scale in layer.legends] == ["ms"]
    assert re.search(r"Predicted +│ Recorded  r = 0\.\d\d", painting.text())
    assert "recorded reading time" not in painting.text()  # One word's is missing.


def test_recordings_in_unknown_units_get_a_scale_of_their_own(cogsig, recordings):
    run = cogsig("show", "-", stdin=recordings.to_csv(index=False, sep=";", decimal=",").encode())
    assert "predicted, ms" in run.out
    assert "recorded, units unknown" in run.out
    assert "--units" in run.err


def test_predictions_and_zeros_are_not_shown_as_recordings(story, recordings, predictor):
    for table in (predictor.predict(story), recordings.assign(TRT=0)):
        assert not show(table, predictor).view.has_recordings


def test_training_sentences_are_owned_up_to(recordings, relabelled):
    model = relabelled("mine", trained_on=[["She", "did", "not", "mind."]])
    assert "trained on 1 of these 7" in show(recordings, model, units="ms").notes[0]


def test_a_model_of_other_measures_paints_by_its_first(story, relabelled):
    painting = show(story, relabelled("mine", dict.fromkeys("abcdef", "unknown")))
    assert "a, units unknown" in painting.text()
    assert "per minute" not in painting.html()


@pytest.mark.parametrize(("given", "own"), [("TFD", "TRT"), ("first_fixation_duration", "FFD")])
def test_a_measure_may_go_by_another_programs_name(predictor, given, own):
    assert show("It left.", predictor, measure=given).view.measure == own


def test_a_known_corpus_by_name(corpus):
    corpus("meco-en")
    view = show_file("meco-en").view
    assert len(view.document.paragraphs) == 12
    assert "recorded reading time" in dict(map(reversed, view.figures))


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ([], b" \n", "no words"),
        (["--measure", "pupil"], b"Go.", "Choose: nFix"),
        (["--difference"], b"Go.", "no recordings of TRT"),
        (["-o", "page.csv"], b"Go.", "end its name in .html"),
        (["--units", "seconds"], b"sentence_id,word,TRT\n0,Go,1\n", "Units are"),
        ([], b"Go. " * 11, "over the limit"),
        ([], b"sentence_id,word,TRT\n" + b"0,Go,1\n" * 11, "over the limit"),
    ],
)
def test_mistakes_get_one_line(cogsig, monkeypatch, arguments, content, message):
    monkeypatch.setattr(reading, "MOST_WORDS", 10)
    run = cogsig("show", "-", *arguments, stdin=content)
    assert (run.code, run.out, run.err.count("\n")) == (1, "", 1)
    assert message in run.err


def test_the_page_never_replaces_its_input(predictor, tmp_path):
    (source := tmp_path / "story.html").write_text("text\nGo home.\n")
    with pytest.raises(CogsigError, match="also an input"):
        show_file(source, predictor).save(source)
    assert source.read_text() == "text\nGo home.\n"


def test_a_trackers_export_is_pooled_from_a_file_or_a_pipe(cogsig, corpus):
    report = corpus("onestop")
    from_file, piped = cogsig("show", report), cogsig("show", "-", stdin=report.read_bytes())
    assert "│ Recorded  r = 0." in from_file.out
    assert from_file.out.splitlines()[1:] == piped.out.splitlines()[1:]


def test_fixations_are_shown_with_their_words(cogsig, examples):
    fixations, words = examples / "fixations.tsv", examples / "interest_areas.tsv"
    run = cogsig("show", fixations, "--words", words, "--max-left-out", "0")
    assert "│ Recorded  r = 0." in run.out


def test_a_full_disk_leaves_the_earlier_page(cogsig, examples, tmp_path):
    (page := tmp_path / "page.html").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    cogsig("show", examples / "lighthouse.txt", "-o", "-")  # Fills any caches before the limit.
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        run = cogsig("show", examples / "lighthouse.txt", "-o", page)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (run.code, run.err) == (1, f"Error: {page}: File too large.\n")
    assert (page.read_text(), list(tmp_path.iterdir())) == ("earlier", [page])
