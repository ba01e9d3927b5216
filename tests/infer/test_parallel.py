"""Workers give what the built-in `map` would, however many there are."""

import threading
from itertools import count, islice

import pytest

from cogsig_infer.parallel import Workers, in_background


@pytest.mark.parametrize("threads", [1, 2, 8])
@pytest.mark.parametrize("size", [0, 1, 2, 100])
def test_one_step_may_feed_another(threads, size):
    with Workers(threads) as workers:
        found = list(workers.map(str, workers.map(abs, range(-size, 0), ahead=0.5)))
    assert found == [str(number) for number in range(size, 0, -1)]


def test_results_keep_their_order_when_a_later_item_ends_first():
    second_is_done = threading.Event()

    def work(item):
        assert second_is_done.wait(10) if item == 0 else second_is_done.set() is None
        return item

    with Workers(2) as workers:
        assert list(workers.map(work, range(4))) == [0, 1, 2, 3]


@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize(("items", "error"), [([1, 0, 1], ZeroDivisionError), ([1], KeyError)])
def test_the_first_fault_wins_over_one_met_while_reading_ahead(threads, items, error):
    def reading():
        yield from items
        raise KeyError

    found = []
    with Workers(threads) as workers, pytest.raises(error):
        found.extend(workers.map(lambda item: 1 // item, reading()))
    assert found == [1]


def test_it_reads_a_few_items_ahead_and_leaves_no_thread():
    before, items = threading.active_count(), count()
    with Workers(3) as workers:
        assert list(islice(workers.map(abs, items), 10)) == list(range(10))
    assert (next(items), threading.active_count()) == (13, before)


@pytest.mark.parametrize(("items", "done"), [([1, -1, 0], [1, -1]), ([1, 0, -1, 1], [1])])
def test_background_calls_keep_their_order_and_stop_at_an_error(items, done):
    found = []
    with pytest.raises(ZeroDivisionError), in_background(lambda n: found.append(1 // n)) as call:
        list(map(call, items))
    assert found == done
