"""Timing, memory and data for the benchmark suites.

A suite is a module in this folder with a `TITLE`, a `METHOD` of two or three sentences, and a
function `run()` that yields `Figure`s.
"""

import json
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
TABLES = REAL_DATA / "tables"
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
    duration = float(f"{duration:.3g}")
    unit, size = ("s", 1) if duration >= 1 else ("ms", 1e-3) if duration >= 1e-3 else ("µs", 1e-6)
    return f"{duration / size:g} {unit}"


def speed(our_time, their_time):
    """Such as "3.5× as fast", or "25× slower" for 25 times the time."""
    ratio = max(our_time, their_time) / min(our_time, their_time)
    digits = 2 if ratio < 2 else 1 if ratio < 10 else 0
    return f"{ratio:,.{digits}f}× {'slower' if our_time > their_time else 'as fast'}"


def compared(job, our_time, their_time, peer, megabytes=None):
    """The row for two times, and perhaps our memory."""
    ours = show(our_time) + ("" if megabytes is None else f", {megabytes:,.0f} MB")
    return Figure(job, ours, f"{show(their_time)} ({peer})", speed(our_time, their_time))


def race(job, ours, peer, theirs, budget=1.0):
    """Time two functions."""
    return compared(job, seconds(ours, budget), seconds(theirs, budget), peer)


def compared_over(job, names, our_times, their_times, peer):
    """The row for the geometric means of two lists of times, with our worst case."""
    figure = compared(job, geometric_mean(our_times), geometric_mean(their_times), peer)
    worst = np.divide(our_times, their_times).argmax()
    at_worst = f"{speed(our_times[worst], their_times[worst])} ({names[worst]})"
    return figure._replace(result=f"{figure.result}; at worst {at_worst}")


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))


def error_ratios(ours, theirs):
    """Half a point is added to each error, so that those near zero don't decide a mean."""
    return np.add(ours, 0.005) / np.add(theirs, 0.005)


def errors_beside(job, ours, theirs, peer):
    """The row for two lists of errors: the geometric mean of their ratios, and the worst."""
    ratios = error_ratios(ours, theirs)
    result = f"ratio {geometric_mean(ratios):.3f}; at worst {ratios.max():.2f}"
    return Figure(job, f"{np.mean(ours):.1%}", f"{np.mean(theirs):.1%} ({peer})", result)


def table_names():
    return sorted(json.loads((TABLES / "classifiers.json").read_text()))


def public_table(name):
    """Training rows and labels, then test rows and labels."""
    saved = np.load(TABLES / f"{name}.npz")
    X, y, test = saved["X"].astype(float), saved["y"], saved["test"]
    return X[~test], y[~test], X[test], y[test]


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
