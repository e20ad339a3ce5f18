"""The search for the best axes: how near the optimum each method ends, and how soon."""

import time
from functools import partial

import numpy as np
from baselines import chernoff_axes, fisher_axes, fukunaga_axes
from gaussian_problems import overlapping, recorded
from harness import Figure, seconds, show
from scipy.linalg import eigh
from scipy.special import ndtr

from bayesproj import bayes_error, best_projection, bhattacharyya_bound, perturbation_projection
from bayesproj.search.transition import transition

TITLE = "The best axes"
METHOD = (
    "The restarts use a BFGS and formulas of their own, which share no code with the library. "
    "Across the transition, two classes have 500 features and k = 1; the figures are the share of "
    "the best Bhattacharyya distance that a method loses, with the gap between the means at ¼, ½, "
    "0.9, 1.1, 2 and 4 times the gap at which the best axis leaves Fisher's regime."
)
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
    excess = [
        best_projection(classes, entry["n_components"], entry["criterion"]).value / entry["value"]
        - 1
        for classes, entry in recorded("optima")
    ]
    met = f"{sum(each <= 1e-4 for each in excess)} of {len(excess)} met"
    yield Figure("Reference optima", met, "", f"worst is {max(excess):.0e} above", "within 1e-4")
    for criterion in "bayes", "bhattacharyya":
        rng, gains = np.random.default_rng(1), []
        for seed in range(500):
            prior, gap = rng.uniform(0.02, 0.98), 10 ** rng.uniform(-1, 0.6)
            classes = overlapping(2, rng.integers(2, 31), gap, seed, [prior, 1 - prior])
            gains.append(
                1 - restarts(classes, criterion, rng) / best_projection(classes, 1, criterion).value
            )
        best = np.max(gains, axis=1)
        yield Figure(
            f"30 restarts against the curve, 500 problems, {criterion}",
            f"beaten on {(best > 1e-6).sum()}, by at most {max(best.max(), 0):.0e}",
            f"the best restart ties on {(abs(best) <= 1e-6).sum()}",
            f"{np.mean(np.array(gains) < -1e-4):.0%} of restarts fall short",
            "never by 1e-6",
        )


def across_the_transition():
    classes = overlapping(2, 500, 1)
    scale = transition(classes).scale
    problems = [
        classes.with_moments(classes.means * scale * m, classes.covariances) for m in MULTIPLES
    ]
    methods = {
        "Fisher": lambda c: fisher_axes(c, 1),
        "Fukunaga": lambda c: fukunaga_axes(c, 1),
        "Loog and Duin": lambda c: chernoff_axes(c, 1),
        "Perturbation around Fisher": lambda c: perturbation_projection(c, 1, "fisher").components,
        "Perturbation around Fukunaga": lambda c: (
            perturbation_projection(c, 1, "fukunaga").components
        ),
        "Perturbation, auto": lambda c: perturbation_projection(c, 1).components,
        "Global curve": lambda c: best_projection(c, 1, "bhattacharyya").components,
    }

    def distances(method):
        return -np.log([2 * bhattacharyya_bound(each, method(each)) for each in problems])

    def timed(name, method, result):
        floor = seconds(partial(eigh, *classes.covariances), budget=0.5)
        ours = seconds(partial(method, problems[2]), budget=0.7)
        target = "at most 2× eigh" if name.startswith(("Perturbation", "Global")) else ""
        return Figure(
            name, f"{show(ours)}, {ours / floor:.2f}× eigh", f"{show(floor)} (eigh)", result, target
        )

    best = distances(methods["Global curve"])
    for name, method in methods.items():
        losses = np.maximum(1 - distances(method) / best, 0)
        yield timed(name, method, "loses " + ", ".join(f"{loss:.1%}" for loss in losses))
    yield timed("Global curve, Bayes error", lambda c: best_projection(c, 1), "")


def many_classes():
    for n_classes, n, k, gap in (6, 36, 1, 2), (6, 36, 2, 2), (26, 16, 8, 3), (200, 256, 16, 6):
        classes = overlapping(n_classes, n, gap)
        error = partial(bayes_error, classes, rtol=1e-2)
        peers = f"Fisher {error(fisher_axes(classes, k)).value:.3f}"
        if n_classes < 100:
            peers += f", Loog and Duin {error(chernoff_axes(classes, k)).value:.3f}"
        for criterion in "bhattacharyya", "bayes":
            start = time.perf_counter()
            found = best_projection(classes, k, criterion)
            took = time.perf_counter() - start
            job = f"`best_projection`, {criterion}, {n_classes} classes, {n} features, k = {k}"
            yield Figure(job, show(took), peers, f"error {error(found.components).value:.3f}")


def run():
    for part in global_optima, across_the_transition, many_classes:
        yield from part()
