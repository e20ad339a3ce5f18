"""Working through a scene's windows on every core, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

from bayesproj.runtime.threads import mark_worker, single_threaded_blas

Task = TypeVar("Task")
Result = TypeVar("Result")
#: Called with the pixels done and the pixels in all.
Progress: TypeAlias = Callable[[int, int], None]

_MOST_WORKERS = 12  # each holds a window, and one thread writes for them all


@contextmanager
def in_order(
    function: Callable[[Task], Result], windows: Sequence[Task]
) -> Iterator[Iterator[Result]]:
    """The function's result for each window, worked out only a little ahead of its use.

    Leaving the block, for whatever reason, drops the windows not begun and waits for the rest.
    """
    with single_threaded_blas() as cores:
        workers = min(cores, len(windows), _MOST_WORKERS)
        if workers <= 1:
            yield map(function, windows)
            return
        pool = ThreadPoolExecutor(workers, initializer=mark_worker)

        def results() -> Iterator[Result]:
            ahead: deque[Future[Result]] = deque()
            for window in windows:
                ahead.append(pool.submit(function, window))
                if len(ahead) > 2 * workers:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

        try:
            yield results()
        finally:
            pool.shutdown(cancel_futures=True)
