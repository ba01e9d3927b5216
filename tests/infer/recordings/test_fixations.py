import pandas as pd
import pytest

from cogsig_infer import CogsigError, prepare

MEASURES = ["nFix", "FFD", "GD", "GPT", "TRT", "TRD"]
TEXT = "The old man the boat."
LANDINGS = [(1, 200), (3, 150), (3, 50), (2, 220), (3, 1000), (5, 240)]
EXPECTED = [
    [1, 200, 200, 200, 200, 0],
    [1, 220, 220, 220, 220, 0],
    [3, 150, 200, 1420, 1200, 1220],
    [0, 0, 0, 0, 0, 0],
    [1, 240, 240, 240, 240, 0],
]


@pytest.fixture
def fixations():
    rows = pd.DataFrame(LANDINGS, columns=["word_id", "duration"])
    return rows.assign(reader="ann", item=4, word=[TEXT.split()[at - 1] for at in rows.word_id])


@pytest.fixture
def words():
    return pd.DataFrame({"item": 4, "word_id": range(1, 6), "word": TEXT.split()})


def measured(fixations, words, **options):
    return prepare(fixations, words=words, **options).table[MEASURES].to_numpy().tolist()


def test_a_worked_example_with_and_without_labels(fixations, words):
    assert measured(fixations, words) == EXPECTED
    assert measured(fixations.drop(columns="word"), words) == EXPECTED


def test_fixations_are_put_in_order_by_their_number(fixations, words):
    numbered = fixations.assign(fixid=range(6)).rename(columns={"duration": "dur"})
    assert measured(numbered.iloc[::-1], words) == EXPECTED
    with pytest.raises(
        CogsigError, match="row 6: this row has the same reader, item, fixid as row 0"
    ):
        measured(pd.concat([numbered, numbered]), words)


def test_short_and_long_fixations_are_dropped_before_anything_is_measured(fixations, words):
    prepared = prepare(fixations, words=words, min_fixation=80, max_fixation=800)
    assert prepared.table[MEASURES].iloc[2].tolist() == [1, 150, 150, 370, 150, 220]
    assert [omission.reason for omission in prepared.left_out] == [
        "shorter than 80 ms",
        "longer than 800 ms",
    ]
    in_samples = fixations.assign(duration=fixations.duration / 2)
    same = prepare(in_samples, words=words, min_fixation=80, max_fixation=800, units="samples:500")
    pd.testing.assert_frame_equal(same.table, prepared.table)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("texts.txt", f"Quite another text.\n\n{TEXT}"),
        ("texts.csv", f"id,text\n3,Quite another text.\n4,{TEXT}"),
        ("words.csv", "word\n" + TEXT.replace(" ", "\n")),
    ],
)
def test_words_may_come_as_text(fixations, saved, name, content):
    assert measured(fixations, saved(content, name)) == EXPECTED


def test_ids_that_are_off_by_one_are_mended_by_labels_or_else_refused(fixations, words):
    from_zero = words.assign(word_id=range(5))
    assert measured(fixations, from_zero) == EXPECTED
    with pytest.raises(CogsigError, match="seems to count from 1"):
        measured(fixations.drop(columns="word"), from_zero)
    with pytest.raises(CogsigError, match="seems to count from 0"):
        measured(fixations.drop(columns="word").assign(word_id=fixations.word_id - 1), words)


@pytest.mark.parametrize("nowhere", [None, 0, -1])
def test_a_fixation_on_no_word_ends_a_run_and_adds_to_nothing(words, nowhere):
    rows = pd.DataFrame({"word_id": [1, nowhere, 1, 5], "duration": [200, 900, 210, 220]})
    assert measured(rows.assign(reader=1), words)[0] == [2, 200, 200, 410, 410, 210]


def test_words_numbered_within_sentences():
    words = pd.DataFrame({"sentence_id": [1, 1, 2, 2], "word_id": [1, 2, 1, 2]})
    words = words.assign(text_id="t", word=["Go", "on.", "Sit", "down."])
    rows = words.iloc[[0, 2, 1, 3]].drop(columns="word").assign(duration=[200, 210, 220, 230])
    rows = rows.assign(reader="ann", fixation_id=range(4))
    assert prepare(rows, words=words).table.GPT.tolist() == [200, 220, 430, 230]
    by_sentence = prepare(rows.drop(columns="text_id"), words=words).table
    assert by_sentence.TRT.tolist() == [200, 220, 210, 230]


def test_a_trial_on_other_words_is_left_out(fixations, words):
    other = fixations.assign(reader="bob", word=fixations.word.replace("man", "woman"))
    prepared = prepare(pd.concat([fixations, other]), words=words, max_left_out=0.5)
    assert prepared.table[MEASURES].to_numpy().tolist() == EXPECTED
    assert "reader bob, 4, row 7" in prepared.notes[0]
    with pytest.raises(CogsigError, match=r"No trial .* fits a text"):
        prepare(other, words=words)


def test_fixations_need_their_words(fixations):
    with pytest.raises(CogsigError, match="--words FILE"):
        prepare(fixations.assign(fixation_index=range(6)))


def test_the_two_example_reports_agree(examples):
    areas = examples / "interest_areas.tsv"
    from_fixations = prepare(examples / "fixations.tsv", words=areas)
    expected = prepare(areas).table
    pd.testing.assert_frame_equal(from_fixations.table[expected.columns], expected)


def test_a_text_to_a_line_is_told_from_a_wrapped_paragraph(saved):
    lines = saved("Owls hunt mice.\nCats chase rats.", "lines.txt")
    rows = pd.DataFrame({"item": [1] * 3 + [2] * 3, "duration": [200] * 3 + [300] * 3})
    for own, ids in [(rows, [1, 2, 3] * 2), (rows.assign(item=1), range(1, 7))]:
        table = prepare(own.assign(word_id=ids), words=lines, readers_by_file=True).table
        assert table.TRT.tolist() == rows.duration.tolist()


@pytest.mark.parametrize(("title", "shift"), [(1, 1), (3, 3), (99, 0)])
def test_a_fixation_on_a_heading_is_on_no_word(fixations, words, title, shift):
    heading = fixations.iloc[:1].assign(word_id=title, word="TITLE")
    rows = pd.concat([heading, fixations.assign(word_id=fixations.word_id + shift)])
    assert measured(rows, words) == EXPECTED


def test_popeyes_runs_go_on_across_fixations_off_the_text(words):
    rows = pd.DataFrame({"wordnum": [1, None, 1, 5], "dur": [200, 900, 210, 220]})
    rows = rows.assign(subid="s", itemid=4, fixid=range(4), trial=["The", "NA", "The", "The"])
    assert measured(rows, words)[0] == [2, 200, 410, 410, 410, 0]


def test_an_areas_index_is_not_its_id(fixations, words):
    rows = fixations.rename(columns={"word_id": "CURRENT_FIX_INTEREST_AREA_INDEX"})
    assert measured(rows.drop(columns="word"), words.assign(word_id=[1, 2, 4, 5, 6])) == EXPECTED


def test_trials_that_begin_off_the_text_keep_their_item_under_a_running_clock(fixations, words):
    """Without the item, the clock would still order the rows, as if all were one long trial."""
    off = pd.DataFrame({"reader": ["ann"], "duration": [100]})
    trial = pd.concat([off, fixations.drop(columns="word")])
    rows = pd.concat([trial.assign(item=item) for item in (4, 5, 6)])
    rows["onset"] = range(0, 300 * len(rows), 300)
    texts = pd.concat([words.assign(item=n, word=words.word + "s" * n) for n in (4, 5, 6)])
    assert measured(rows, texts) == EXPECTED * 3
