"""The search for the best axes: how near the optimum each method ends, and how soon."""

from functools import partial

import numpy as np
from baselines import chernoff_axes, fisher_axes, fukunaga_axes
from gaussian_problems import overlapping
from harness import Figure, race
from scipy.linalg import eigh
from scipy.special import ndtr

from bayesproj import best_projection, bhattacharyya_bound, perturbation_projection
from bayesproj.search.perturbation import transition

TITLE = "The best axes"
METHOD = (
    "The restarts use a BFGS and formulas of their own. Across the transition, two classes have "
    "500 features, k is 1, and the gap between the means runs from ¼ to 4 times that at which the "
    "best axis leaves Fisher's regime."
)
N_PROBLEMS = 250
MULTIPLES = (0.25, 0.5, 0.9, 1.1, 2, 4)


def log_criterion(gap, first, second, priors, criterion):
    """Of N(0, first) against N(gap, second), elementwise."""
    if criterion == "bhattacharyya":
        total = first + second
        distance = gap**2 / (4 * total) + np.log(total / (2 * np.sqrt(first * second))) / 2
        return np.log(priors.prod()) / 2 - distance
    # The first class wins where a y² + b y + c > 0.
    a, b = 1 / second - 1 / first, -2 * gap / second
    c = gap**2 / second + np.log(second / first) + 2 * np.log(priors[0] / priors[1])
    root = np.sqrt(np.maximum(b**2 - 4 * a * c, 0))
    ends = np.sort([(-b - root) / (2 * a), (-b + root) / (2 * a)], axis=0)
    own, other = ends / np.sqrt(first), (ends - gap) / np.sqrt(second)
    inside = [ndtr(z[1]) - ndtr(z[0]) for z in (own, other)]
    outside = [ndtr(z[0]) + ndtr(-z[1]) for z in (own, other)]
    return np.log(priors @ np.where(a < 0, [outside[0], inside[1]], [inside[0], outside[1]]))


def restarts(classes, criterion, rng, count=30, n_steps=120):
    """The value that each of several BFGS descents reaches, run side by side."""
    gap, n = classes.means[1] - classes.means[0], classes.n_features
    moves = 1e-6 * np.hstack([np.zeros((3, 1)), np.eye(3), -np.eye(3)])[:, :, None]

    def evaluate(axes):
        halves = axes @ classes.covariances
        moments = np.array([axes @ gap, *(halves * axes).sum(axis=2)])
        trials = (moments[:, None] * (1 + moves)).reshape(3, -1)
        logs = log_criterion(*trials, classes.priors, criterion).reshape(7, count)
        slopes = ((logs[1:4] - logs[4:]) / (2e-6 * moments))[:, :, None]
        return logs[0], slopes[0] * gap + 2 * (slopes[1:] * halves).sum(axis=0)

    axes, lengths = rng.normal(size=(count, n)) / np.sqrt(n), np.ones((count, 1))
    inverses, (values, gradients) = np.tile(np.eye(n), (count, 1, 1)), evaluate(axes)
    for _ in range(n_steps):
        steps = -lengths * (inverses @ gradients[:, :, None])[:, :, 0]
        steps /= np.maximum(np.linalg.norm(steps, axis=1) / np.linalg.norm(axes, axis=1), 1)[
            :, None
        ]
        new_values, new_gradients = evaluate(axes + steps)
        better, changes = new_values < values, new_gradients - gradients
        curvatures = (steps * changes).sum(axis=1)
        use = better & (curvatures > 1e-30)
        s, y, rho = steps[use, :, None], changes[use, :, None], 1 / curvatures[use, None, None]
        pulled = inverses[use] @ y
        inverses[use] += rho * (s * ((1 + rho * (y.mT @ pulled)) * s - pulled).mT - pulled * s.mT)
        axes[better] += steps[better]
        values[better], gradients[better] = new_values[better], new_gradients[better]
        lengths = np.where(use[:, None], 1, lengths * np.where(better[:, None], 3, 0.25))
    return np.exp(values)


def global_optima():
    rng, gains = np.random.default_rng(1), []
    for criterion in "bayes", "bhattacharyya":
        for seed in range(N_PROBLEMS):
            prior, gap = rng.uniform(0.02, 0.98), 10 ** rng.uniform(-1, 0.6)
            classes = overlapping(2, rng.integers(2, 31), gap, seed, [prior, 1 - prior])
            ours = best_projection(classes, 1, criterion).value
            gains.append(1 - restarts(classes, criterion, rng).min() / ours)
    beaten = f"beaten on {np.sum(np.array(gains) > 1e-6)}"
    return Figure(f"{len(gains)} problems of two classes on one axis", beaten, "30 restarts")


def across_the_transition():
    classes = overlapping(2, 500, 1)
    scale = transition(classes).scale
    problems = [
        classes.with_moments(classes.means * scale * m, classes.covariances) for m in MULTIPLES
    ]

    def distances(method):
        return -np.log([2 * bhattacharyya_bound(each, method(each, 1)) for each in problems])

    best = distances(lambda *problem: best_projection(*problem, "bhattacharyya").components)

    def lost(method):
        return f"{(1 - distances(method) / best).max():.1%}"

    peers = {"Fisher": fisher_axes, "Fukunaga": fukunaga_axes, "Loog and Duin": chernoff_axes}
    yield Figure(
        "Most Bhattacharyya distance lost by `perturbation_projection`",
        lost(lambda *problem: perturbation_projection(*problem).components),
        ", ".join(f"{lost(method)} ({name})" for name, method in peers.items()),
    )
    optimum, floor = partial(best_projection, problems[2], 1), partial(eigh, *classes.covariances)
    yield race("The global optimum", optimum, "one `eigh`", floor)


def run():
    yield global_optima()
    yield from across_the_transition()
