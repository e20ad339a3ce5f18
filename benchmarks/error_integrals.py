"""The Bayes error and its gradient: accuracy, honesty and time."""

import subprocess
import sys
from functools import partial

import numpy as np
from gaussian_problems import overlapping, recorded
from harness import Figure, peak_megabytes, race, seconds, show
from scipy.integrate import quad
from scipy.special import softmax
from scipy.stats import multivariate_normal

from bayesproj import bayes_error, bayes_error_gradient
from bayesproj.criteria.bhattacharyya import rival_pairs
from bayesproj.criteria.pair_error import pair_errors

TITLE = "The Bayes error"
METHOD = (
    "Reference values are those of tests/fixtures/gaussian_problems.json. Coverage is on problems "
    "in a plane with noise features added, whose true error comes from quadrature. No library "
    "computes this error, so the peers are what a user would write with SciPy: `quad` on a line, "
    "and elsewhere Monte Carlo on the posterior, run to the same tolerance."
)
COLD = """
import time, numpy as np
from bayesproj import GaussianClasses
classes = GaussianClasses(np.random.default_rng(0).normal(size=(26, 8)), [np.eye(8)] * 26)
start = time.perf_counter()
from bayesproj import bayes_error
bayes_error(classes, rtol=1e-2)
print(time.perf_counter() - start)
"""


def accuracy():
    values, gradients = [], []
    for classes, entry in recorded("errors"):
        axes = entry["projection"]
        sampled = classes.n_classes > 2 and len(axes) > 2
        found = bayes_error(classes, axes, entry["rtol"] if sampled else 1e-3)
        values.append(abs(found.value / entry["error"] - 1) / entry["rtol"])
        if "gradient" in entry:
            miss = np.linalg.norm(bayes_error_gradient(classes, axes) - entry["gradient"])
            gradients.append(miss / np.linalg.norm(entry["gradient"]) / entry["gradient_rtol"])
    for name, misses in ("errors", values), ("gradients", gradients):
        met = f"{sum(miss <= 1 for miss in misses)} of {len(misses)} met"
        yield Figure(
            f"Reference {name}", met, "", f"worst is {max(misses):.2f} of its tolerance", "all"
        )


def coverage():
    for gap in (1.5, 8, 20, 50):
        plane = overlapping(5, 2, gap, seed=1)
        truth = bayes_error(plane, rtol=1e-6).value
        covariances = np.tile(np.eye(8), (5, 1, 1))
        covariances[:, :2, :2] = plane.covariances
        classes = plane.with_moments(np.pad(plane.means, ((0, 0), (0, 6))), covariances)
        classes = classes.project(np.random.default_rng(0).normal(size=(8, 8)))
        found = [bayes_error(classes, rtol=1e-2, random_state=seed) for seed in range(200)]
        covered = np.mean([abs(each.value - truth) <= 2 * each.standard_error for each in found])
        job = f"Two standard errors cover an error of {truth:.0e}; 5 classes, k = 8"
        yield Figure(job, f"{covered:.1%} of 200 seeds", target="90%")


def by_quad(classes):
    means, variances = classes.means[:, 0], classes.covariances[:, 0, 0]
    heights = classes.priors / np.sqrt(2 * np.pi * variances)

    def lost(y):
        densities = heights * np.exp(-((y - means) ** 2) / (2 * variances))
        return densities.sum() - densities.max()

    return quad(lost, -np.inf, np.inf, limit=1000)[0]


def by_monte_carlo(classes, rtol):
    rng, lost = np.random.default_rng(0), np.empty(0)
    normals = list(map(multivariate_normal, classes.means, classes.covariances))
    while not len(lost) or 3 * lost.std() > rtol * lost.mean() * np.sqrt(len(lost)):
        counts = rng.multinomial(2**14, classes.priors)
        points = np.vstack(
            [each.rvs(count, rng) for each, count in zip(normals, counts, strict=True)]
        )
        scores = np.array([each.logpdf(points) for each in normals])
        posteriors = softmax(scores + np.log(classes.priors)[:, None], axis=0)
        lost = np.append(lost, 1 - posteriors.max(axis=0))
    return lost.mean()


def speed():
    line = overlapping(6, 1, 2)
    yield race(
        "Error, 6 classes, k = 1", partial(bayes_error, line), {"quad": partial(by_quad, line)}
    )
    for n_classes, k, gap, rtol in [
        (2, 8, 1.0, 1e-2),
        (6, 2, 2.0, 3e-3),
        (6, 5, 2.0, 3e-3),
        (26, 8, 2.5, 1e-2),
        (26, 8, 5.0, 1e-2),
    ]:
        classes = overlapping(n_classes, k, gap)
        ours, peer = (
            partial(bayes_error, classes, None, rtol),
            partial(by_monte_carlo, classes, rtol),
        )
        job = f"Error of {ours().value:.2g} to {rtol:.1%}, {n_classes} classes, k = {k}"
        yield race(job, ours, {"Monte Carlo": peer})
    runs = (subprocess.check_output([sys.executable, "-c", COLD]) for _ in range(5))
    cold = np.median([float(output) for output in runs])
    yield Figure("First call with its imports, to 1%, 26 classes, k = 8", show(cold))
    for n_classes, n in (16, 200), (200, 10):
        classes = overlapping(n_classes, n, 2)
        pairs = rival_pairs(classes)
        time = seconds(partial(pair_errors, classes, pairs), budget=1.0)
        yield Figure(f"Exact errors of {len(pairs[0]):,} pairs, {n} features", show(time))


def many_classes():
    for n_classes, gap in (200, 3), (200, 8), (1000, 3), (1000, 10):
        call = partial(bayes_error, overlapping(n_classes, 16, gap), rtol=1e-2)
        found = call()
        reached = f"standard error {found.standard_error / found.value:.2%}"
        ours = f"{show(seconds(call, budget=0.5))}, {peak_megabytes(call):.0f} MB"
        yield Figure(
            f"Error of {found.value:.2g} to 1%, {n_classes:,} classes, k = 16", ours, "", reached
        )


def run():
    for part in accuracy, coverage, speed, many_classes:
        yield from part()
