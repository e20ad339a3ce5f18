import threading
import weakref

import numpy
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bayesproj.runtime import threads
from bayesproj.runtime.files import atomic_output
from bayesproj.runtime.threads import single_threaded_blas, thread_map


def blas_threads():
    return [found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"]


def test_blas_is_restored_when_the_first_holder_leaves_first():
    before = blas_threads()
    entered, released = threading.Event(), threading.Event()

    def hold():
        with single_threaded_blas():
            entered.set()
            released.wait()

    other = threading.Thread(target=hold, daemon=True)
    with single_threaded_blas():
        other.start()
        entered.wait()
    assert set(blas_threads()) == {1}
    released.set()
    other.join()
    assert blas_threads() == before


class PerThreadBlas(threading.local):
    """As MKL is: each thread starts with the default, and changes only its own limit."""

    internal_api, num_threads = "mkl", 4

    def set_num_threads(self, count):
        self.num_threads = count


@pytest.fixture
def per_thread_blas(monkeypatch):
    blas = PerThreadBlas()
    monkeypatch.setattr(threads, "_blas_libraries", lambda _: [blas])
    return blas


def test_a_limit_for_each_thread_is_set_in_every_worker(per_thread_blas):
    together = threading.Barrier(4, timeout=30)

    def task(_):
        together.wait()
        return threading.get_ident(), per_thread_blas.num_threads

    idents, counts = zip(*thread_map(task, range(8)), strict=True)
    assert len(set(idents)) == 4
    assert set(counts) == {1}
    assert per_thread_blas.num_threads == 4


def test_nested_maps_keep_their_order_and_a_failure_reaches_the_caller(per_thread_blas):
    table = thread_map(lambda i: thread_map(lambda j: (i, j), range(5)), range(6))
    assert table == [[(i, j) for j in range(5)] for i in range(6)]
    with pytest.raises(ZeroDivisionError):
        thread_map(lambda i: 1 / (i - 3), range(50))


def test_overlapping_callers_each_get_their_own_limit_back(per_thread_blas):
    entered, released, seen = threading.Event(), threading.Event(), []

    def hold():
        with single_threaded_blas() as cores:
            entered.set()
            released.wait()
            seen.append((cores, per_thread_blas.num_threads))
        seen.append(per_thread_blas.num_threads)

    other = threading.Thread(target=hold, daemon=True)
    with single_threaded_blas():
        other.start()
        entered.wait()
    restored = per_thread_blas.num_threads
    released.set()
    other.join()
    assert (restored, seen) == (4, [(4, 1), 4])


def test_a_blas_that_cannot_be_seen_leaves_us_the_cores_allowed(monkeypatch):
    monkeypatch.setattr(threads, "_blas_libraries", lambda _: [])
    monkeypatch.setattr(threads.os, "sched_getaffinity", lambda _: range(6), raising=False)
    monkeypatch.setattr(threads.os, "cpu_count", lambda: 6)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    for variable, expected in ("", 6), ("3", 3):
        monkeypatch.setenv("OMP_NUM_THREADS", variable)
        with single_threaded_blas() as cores:
            assert cores == expected


def test_a_limit_on_blas_limits_our_threads_too():
    with threadpool_limits(1):
        used = thread_map(lambda _: threading.get_ident(), range(8))
    assert set(used) == {threading.get_ident()}


def test_a_worker_starts_no_pool_of_its_own():
    def inner(_):
        return set(thread_map(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}

    assert all(thread_map(inner, range(4)))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "model.json"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_output(target) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    (tmp_path / "rows.csv").write_text("rows")
    (tmp_path / "link.csv").symlink_to(tmp_path / "rows.csv")
    output = atomic_output(tmp_path / "link.csv", [tmp_path / "rows.csv"])
    with pytest.raises(ValueError, match="also an input"), output:
        pass


def test_a_busy_pool_keeps_nothing_of_a_finished_map_alive(per_thread_blas):
    together = threading.Barrier(4, timeout=30)

    def outer(_):
        together.wait()  # every helper is now busy, so the inner map's offers stay queued
        batch = numpy.zeros(1)
        alive = weakref.ref(batch)
        thread_map(batch.__add__, [batch, batch])
        del batch
        freed = alive() is None
        together.wait()
        return freed

    assert all(thread_map(outer, range(4)))
