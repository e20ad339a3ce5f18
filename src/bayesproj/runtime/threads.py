"""A thread per core with BLAS held to one thread, and everything put back afterwards."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")


@cache
def _blas_libraries(_scipy_loaded: bool) -> Any:
    """Finding the libraries is slow, so look again only once SciPy has brought its own."""
    return ThreadpoolController().select(user_api="blas")


class _Hold:
    """BLAS settings are process-wide: the first holder changes them and the last restores them."""

    lock = threading.Lock()
    holders = 0
    cores = 1
    limiter: Any = None


_worker = threading.local()


@contextmanager
def single_threaded_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many threads the caller may use in its place.

    That is the number BLAS was allowed, so `OMP_NUM_THREADS`, `threadpool_limits` and joblib's
    workers all limit this library too. Inside one of our own workers it is 1.
    """
    with _Hold.lock:
        if _Hold.holders == 0:
            blas = _blas_libraries("scipy" in sys.modules)
            _Hold.cores = min((found.num_threads for found in blas.lib_controllers), default=1)
            _Hold.limiter = blas.limit(limits=1)
            _give_up_control()
        _Hold.holders += 1
    try:
        yield 1 if getattr(_worker, "active", False) else _Hold.cores
    finally:
        with _Hold.lock:
            _Hold.holders -= 1
            if _Hold.holders == 0:
                _Hold.limiter.restore_original_limits()
                _give_up_control()


def _give_up_control() -> None:
    """Let another thread set the next limit.

    Recent threadpoolctl ignores every thread but the first that limited OpenBLAS, until that one
    lets go. Our last holder need not be our first, and must still be able to restore.
    """
    getattr(OpenBLASController, "clear_controlling_thread", lambda: None)()


def mark_worker() -> None:
    """Initialiser for a pool's threads, so that what they call starts no pool of its own."""
    _worker.active = True


@contextmanager
def as_worker() -> Iterator[None]:
    """For a task that another scheduler already runs in parallel: one thread, BLAS included."""
    before = getattr(_worker, "active", False)
    _worker.active = True
    try:
        with single_threaded_blas():
            yield
    finally:
        _worker.active = before


def thread_map(function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """`[function(task) for task in tasks]`, on every core that the caller may use."""
    tasks = list(tasks)
    if len(tasks) < 2:
        return [function(task) for task in tasks]
    with single_threaded_blas() as cores:
        if cores == 1:
            return [function(task) for task in tasks]
        with ThreadPoolExecutor(min(cores, len(tasks)), initializer=mark_worker) as pool:
            return list(pool.map(function, tasks))


def slices(stop: int, size: int, start: int = 0) -> list[slice]:
    """Consecutive slices of at most `size` that cover `range(start, stop)`."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
