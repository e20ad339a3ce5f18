"""A thread per core with BLAS held to one thread, and everything put back afterwards."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, ClassVar, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

#: What limits a BLAS that threadpoolctl can't see. joblib sets both in its workers.
_THREAD_VARIABLES = "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"

#: Libraries, each with the number of threads that it was allowed.
Limits = list[tuple[Any, int]]


@cache
def _blas_libraries(_scipy_loaded: bool) -> list[Any]:
    """Finding the libraries is slow, so look again only once SciPy has brought its own."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@cache
def blas_architectures() -> frozenset[str]:
    """The processors whose kernels OpenBLAS has chosen, such as "Haswell"."""
    return frozenset(getattr(library, "architecture", "") for library in _blas_libraries(False))


class _Shared:
    """Limits on the whole process: the first holder changes them and the last restores them."""

    lock = threading.Lock()
    holders = 0
    limits: ClassVar[Limits] = []


class _Own(threading.local):
    """How many threads this one may use; 0 while it does not hold BLAS."""

    cores = 0


_own = _Own()


@contextmanager
def single_threaded_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many threads the caller may use in its place.

    That is the number BLAS was allowed, so `OMP_NUM_THREADS`, `threadpool_limits` and joblib's
    workers all limit this library too. Inside one of our own workers it is 1.
    """
    if _own.cores:
        yield _own.cores
        return
    with _Shared.lock:
        if _Shared.holders == 0:
            _Shared.limits = _limit(per_thread=False)
        _Shared.holders += 1
    limits = _limit(per_thread=True)
    _own.cores = min((count for _, count in limits + _Shared.limits), default=0) or _usable_cores()
    try:
        yield _own.cores
    finally:
        _own.cores = 0
        _apply(limits)
        with _Shared.lock:
            _Shared.holders -= 1
            if _Shared.holders == 0:
                _apply(_Shared.limits)


def mark_worker() -> None:
    """Initialiser for the threads of a pool that is made within `single_threaded_blas`."""
    _own.cores = 1
    _limit(per_thread=True)


@contextmanager
def as_worker() -> Iterator[None]:
    """For a task that another scheduler already runs in parallel: one thread, BLAS included."""
    with single_threaded_blas() as cores:
        _own.cores = 1
        try:
            yield
        finally:
            _own.cores = cores


def _limit(per_thread: bool) -> Limits:
    """Hold one kind of library to a thread. MKL and OpenMP keep a limit for each calling thread."""
    limits = [
        (library, library.num_threads)
        for library in _blas_libraries("scipy" in sys.modules)
        if _limits_each_thread(library) == per_thread
    ]
    _apply([(library, 1) for library, _ in limits])
    return limits


def _limits_each_thread(library: Any) -> bool:
    kind = library.internal_api
    return bool(kind == "mkl" or (kind == "openblas" and library.threading_layer == "openmp"))


def _apply(limits: Limits) -> None:
    if not limits:
        return
    for library, count in limits:
        library.set_num_threads(count)
    # threadpoolctl ignores every thread but the first that limited OpenBLAS, until that one lets
    # go. Our last holder need not be our first, and must still be able to restore.
    OpenBLASController.clear_controlling_thread()


def _usable_cores() -> int:
    for name in _THREAD_VARIABLES:
        if (count := os.environ.get(name, "")).isdecimal() and int(count):
            return int(count)
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _helpers(count: int, _process: int) -> ThreadPoolExecutor:
    """Threads that outlive a call, since starting them costs as much as a small task."""
    return ThreadPoolExecutor(count, "bayesproj")


def thread_map(function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """`[function(task) for task in tasks]`, on every core that the caller may use.

    The caller works too, beginning with the first task, and idle helpers join in. So a nested call
    takes up a core that the outer one has finished with, and never one more.
    """
    jobs = [partial(function, task) for task in tasks]
    if len(jobs) < 2:
        return [job() for job in jobs]
    waiting, results = deque(enumerate(jobs)), dict[int, Result]()

    def work(first: tuple[int, Callable[[], Result]] | None = None) -> None:
        try:
            while job := first or _next(waiting):
                first, results[job[0]] = None, job[1]()
        finally:
            waiting.clear()  # after a failure, nobody starts on another

    def help_out() -> None:
        mark_worker()
        work()

    with single_threaded_blas() as cores:
        first, count = waiting.popleft(), min(cores - 1, len(waiting))
        offers = [_helpers(cores - 1, os.getpid()).submit(help_out) for _ in range(count)]
        try:
            work(first)
        finally:
            wait(taken := [offer for offer in offers if not offer.cancel()])
        for offer in taken:
            offer.result()
    # A cancelled offer waits in the pool's queue, and must not keep the results alive.
    return [results.pop(number) for number in range(len(results))]


def _next(waiting: deque[Task]) -> Task | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
