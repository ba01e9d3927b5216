"""Work on several blocks at once, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain, islice
from typing import NoReturn, Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
LIGHT = 0.5
"""How far `ahead` to run a step that is under half of a job's work. More only takes memory."""


class Workers:
    """The threads that all steps of one job share. They start when needed, and `with` ends them."""

    def __init__(self, threads: int) -> None:
        self.threads = threads

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if pool := vars(self).pop("_pool", None):
            pool.shutdown(cancel_futures=True)

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], ahead: float = 1
    ) -> Iterator[Result]:
        """As the built-in `map`: the same results and the same first error, in the same order.

        Only the calling thread goes through `items`, and it stays at most `ahead` items a thread
        in front of the results. So one `map` may feed another, but `function` must not call it.
        """
        calls = _calls(function, items)
        first = list(islice(calls, 2 if self.threads > 1 else 0))
        if len(first) < 2:  # A lone item is done sooner than a thread starts.
            yield from (call() for call in chain(first, calls))
            return
        running = deque([self._pool.submit(first.pop(0))])
        for call in chain([first.pop()], calls):
            running.append(self._pool.submit(call))
            if len(running) > ahead * self.threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


NO_WORKERS = Workers(1)
"""Does everything on the calling thread."""


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`Workers.map`, for a job of one step."""
    with Workers(threads) as workers:
        yield from workers.map(function, items)


@contextmanager
def in_background(function: Callable[[Item], object]) -> Iterator[Callable[[Item], None]]:
    """`function` on one thread of its own. Each call waits for the last, and raises its error."""
    last: list[Future[object]] = []

    def call(item: Item) -> None:
        if last:
            last.pop().result()
        last.append(thread.submit(function, item))

    with ThreadPoolExecutor(1, "background") as thread:
        yield call
    if last:
        last.pop().result()


def _calls(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Callable[[], Result]]:
    """A fault met while reading ahead must wait its turn, as an earlier item may have one too."""
    try:
        for item in items:
            yield partial(function, item)
    except Exception as error:
        yield partial(_raise, error)


def _raise(error: Exception) -> NoReturn:
    raise error
