import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer.features.transformer import batches, plan_windows
from cogsig_infer.prediction.head import neighbours
from cogsig_infer.words import offsets_of


@given(st.lists(st.integers(0, 90), max_size=6), st.integers(2, 25), st.booleans())
def test_each_subword_is_answered_for_once_and_in_context(lengths, capacity, causal):
    offsets = offsets_of(np.array(lengths, np.int64))
    windows = plan_windows(offsets, capacity, causal)
    before, after = (capacity // 2, 0) if causal else (capacity // 4, capacity // 4)
    answered = []
    for start, end, first, stop in zip(*vars(windows).values(), strict=True):
        sentence = np.searchsorted(offsets, start, "right") - 1
        opening, closing = offsets[sentence : sentence + 2]
        assert opening <= start <= first < stop <= end <= min(closing, start + capacity)
        assert start == opening or first - start >= before
        assert end == closing or end - stop >= after
        assert closing - opening > capacity or (start, end) == (opening, closing)
        answered += range(first, stop)
    assert answered == list(range(sum(lengths)))


@given(st.lists(st.integers(1, 150), max_size=60), st.integers(1, 200))
def test_batches_hold_every_row_within_the_budget_and_with_little_padding(lengths, budget):
    lengths = np.array(lengths, np.int64)
    planned = list(batches(lengths, budget, call_cost=10))
    assert sorted(row for rows in planned for row in rows) == list(range(len(lengths)))
    for rows in planned:
        padded = len(rows) * lengths[rows].max()
        assert len(rows) == 1 or padded <= budget
        assert padded - lengths[rows].sum() <= 10


def test_sentences_of_one_length_fill_their_batches():
    assert [len(rows) for rows in batches(np.array([10, 50] * 7), 100)] == [2, 2, 2, 1, 7]


def test_neighbours_stop_at_a_sentences_edge():
    found = neighbours(np.array([0, 3, 4]), reach=1)
    assert found.tolist() == [[-1, 0, 1], [0, 1, 2], [1, 2, -1], [-1, 3, -1]]
