"""The Bayes error: its time, and the honesty of its standard error."""

from functools import partial

import numpy as np
from gaussian_problems import overlapping
from harness import Figure, race
from scipy.integrate import quad
from scipy.special import softmax
from scipy.stats import multivariate_normal

from bayesproj import bayes_error

TITLE = "The Bayes error"
METHOD = (
    "No library computes this error, so the peers are what a user would write with SciPy, run to "
    "the same tolerance. Coverage is on problems whose true error, from 0.3 down to 1e-49, is "
    "known by quadrature."
)
N_SEEDS = 200


def coverage():
    shares = []
    for gap in (1.5, 8, 20, 50):
        plane = overlapping(5, 2, gap, seed=1)
        truth = bayes_error(plane, rtol=1e-6).value
        covariances = np.tile(np.eye(8), (5, 1, 1))
        covariances[:, :2, :2] = plane.covariances
        classes = plane.with_moments(np.pad(plane.means, ((0, 0), (0, 6))), covariances)
        classes = classes.project(np.random.default_rng(0).normal(size=(8, 8)))
        found = [bayes_error(classes, rtol=1e-2, random_state=seed) for seed in range(N_SEEDS)]
        shares.append(np.mean([abs(e.value - truth) <= 2 * e.standard_error for e in found]))
    return Figure("Two standard errors cover the truth", f"at least {min(shares):.1%}")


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


def run():
    line = overlapping(6, 1, 2)
    yield race("6 classes, k = 1", partial(bayes_error, line), "`quad`", partial(by_quad, line))
    for n_classes, k, gap, rtol in (6, 2, 2.0, 3e-3), (26, 8, 2.5, 1e-2):
        classes = overlapping(n_classes, k, gap)
        yield race(
            f"{n_classes} classes, k = {k}, to {rtol:.1%}",
            partial(bayes_error, classes, None, rtol),
            "Monte Carlo",
            partial(by_monte_carlo, classes, rtol),
        )
    yield coverage()
