"""Timing, memory and data for the benchmark suites.

A suite is a module in this folder with a `TITLE`, a `METHOD` sentence or two, and a function
`run()` that yields `Figure`s.
"""

import statistics
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from typing import NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
REAL_DATA = ROOT.parent / "shared" / "data"
#: For `process`: the command line, with the arguments that follow.
COMMAND = "from bayesproj.cli import main; assert not main()"
# The process reads its own peak: the figure that a parent gets includes the parent's.
_PEAK = "print(*[line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line])"


class Figure(NamedTuple):
    """One row of a table in docs/benchmarks.md."""

    job: str
    ours: str
    peer: str = ""
    result: str = ""
    target: str = ""


def seconds(function, budget=2.0, most=200):
    """The median time of as many calls as fit the budget; the first counts only if alone."""
    times = []
    while sum(times) < budget and len(times) < most:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def peak_megabytes(function):
    """The most memory that a call allocates through Python and NumPy, less what it returns."""
    tracemalloc.start()
    result = function()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del result
    return (peak - kept) / 1e6


def process(code, *arguments, runs=1):
    """The least seconds that a new Python takes over `code`, and its peak megabytes."""
    results = []
    for _ in range(runs):
        start = time.perf_counter()
        command = [sys.executable, "-c", f"{code}\n{_PEAK}", *map(str, arguments)]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        results.append((time.perf_counter() - start, int(printed.split()[-1]) * 1024 / 1e6))
    return min(results)


def show(duration):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if duration >= size or unit == "µs":
            return f"{duration / size:.3g} {unit}"
    raise AssertionError


def race(job, ours, peers, target=""):
    """Time `ours` beside the fastest of `peers`, a mapping from name to function."""
    our_time = seconds(ours)
    their_time, name = min((seconds(peer), name) for name, peer in peers.items())
    speed = f"{their_time / our_time:.3g}× as fast"
    return Figure(job, show(our_time), f"{show(their_time)} ({name})", speed, target)


def gaussian_rows(n_rows, n_features, n_classes, seed=0):
    """Overlapping classes with their own means and scales, and correlated features."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    means = rng.normal(size=(n_classes, n_features)) * 2 / np.sqrt(n_features)
    scales = np.exp(rng.normal(size=(n_classes, n_features)) * 0.2)
    X = rng.standard_normal((n_rows, n_features))
    for start in range(0, n_rows, 4096):
        block, labels = X[start : start + 4096], y[start : start + 4096]
        block *= scales[labels]
        block += means[labels]
        block += 0.5 * np.roll(block, 1, axis=1)
    return X, y
