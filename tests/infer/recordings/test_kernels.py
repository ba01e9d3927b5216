from itertools import pairwise, takewhile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer.words import neighbour_rows, offsets_of
from cogsig_kernels.fixations import OUTSIDE, word_measures
from cogsig_kernels.means import group_means

WORDS = 5
FIXATION = st.tuples(st.integers(OUTSIDE, WORDS - 1), st.integers(1, 900))


def by_definition(fixations, word):
    own = [time for on, time in fixations if on == word]
    if not own:
        return [0, 0, 0, 0, 0, 1, 0, 0]
    words = [on for on, _ in fixations]
    first = words.index(word)
    onwards = fixations[first:]
    run = list(takewhile(lambda fixation: fixation[0] == word, onwards))
    skip = any(on > word for on in words[:first])
    out = not skip and OUTSIDE < [*words, OUTSIDE][first + len(run)] < word
    into = any(before > word == on for before, on in pairwise(words))
    path = takewhile(lambda fixation: fixation[0] <= word, onwards)
    go_past = sum(time for on, time in path if on != OUTSIDE)
    return [own[0], sum(time for _, time in run), go_past, sum(own), len(own), skip, out, into]


@given(st.lists(st.lists(FIXATION, max_size=15), min_size=1, max_size=3))
def test_measures_follow_their_definitions(trials):
    flat = [
        (on if on == OUTSIDE else on + WORDS * number, time)
        for number, trial in enumerate(trials)
        for on, time in trial
    ]
    found = word_measures(
        np.array([on for on, _ in flat], np.int64),
        np.array([time for _, time in flat], float),
        offsets_of(np.array(list(map(len, trials)))),
        WORDS * len(trials),
    )
    assert np.vstack(found).T.tolist() == [
        by_definition(t, word) for t in trials for word in range(WORDS)
    ]


def test_group_means_equal_pandas():
    random = np.random.default_rng(1)
    values, groups = random.normal(size=(60, 3)), random.integers(0, 30, 60)
    values[values > 0.8] = np.nan
    expected = pd.DataFrame(values).groupby(groups).mean().reindex(range(30))
    np.testing.assert_allclose(group_means(values, groups, 30), expected)


@pytest.mark.parametrize("lengths", [[1], [1, 4, 2, 7, 1], [250, 3, 300, 2]])
def test_neighbours_equal_shifts_within_sentences(lengths):
    sentences = pd.Series(range(sum(lengths))).groupby(np.repeat(range(len(lengths)), lengths))
    shifts = [-5, -2, -1, 0, 1, 2, 5]
    expected = np.stack([sentences.shift(-by, fill_value=-1) for by in shifts], axis=1)
    np.testing.assert_array_equal(neighbour_rows(offsets_of(np.array(lengths)), shifts), expected)
