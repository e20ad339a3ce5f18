"""The Bayes error of many classes on several axes, by randomised quasi-Monte Carlo.

Every Gaussian must have a positive weight, and the Gaussians must come in order of class.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesproj.criteria.chain import Gradients, moment_gradients, quadratic_forms
from bayesproj.criteria.lattice import Lattices, stratified_lattices
from bayesproj.criteria.proposals import BetweenPairs, InClasses, PointDensities, Proposal
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats, slices
from bayesproj.runtime.threads import thread_map

#: The tolerance is met when this many standard errors lie within it.
MARGIN = 3.0
_REPLICATES = 16
#: The scatter of few replicates understates the error: by Student's t, 9% at two standard errors,
#: and by a little more because sampling stops when the scatter looks small.
_WIDENING = 1.15
_PILOT_POINTS = 2**12
#: From this error up, points between pairs do no better than points from the classes.
_COMMON_ERROR = 0.25
#: The default limit on one estimate, in the units of `point_cost`: some seconds.
MOST_WORK = 1e10


class SampledError(NamedTuple):
    """An estimate of the error, and the proposal on which other integrals can then be taken."""

    value: float
    standard_error: float
    n_points: int
    proposal: Proposal


class _WeightedPoints(NamedTuple):
    """One block of points. In each replicate, Σ weights × densities.lost estimates the error."""

    lattices: Lattices
    points: Floats
    densities: PointDensities
    weights: Floats
    controls: Floats


def point_cost(classes: GaussianClasses) -> float:
    """The work of drawing and scoring one point, very roughly in nanoseconds."""
    n_gaussians, k = classes.means.shape
    return float(30 + k * (8 + k / 8) + n_gaussians * (5 + k**2 / 25))


def sampled_error(
    classes: GaussianClasses, rtol: float, max_points: int | None, rng: np.random.Generator
) -> SampledError:
    """Add points until `MARGIN` standard errors are within `rtol`, or the points run out."""
    most = max_points or max(int(MOST_WORK / point_cost(classes)), _PILOT_POINTS)
    spent, proposal = min(_PILOT_POINTS, most), InClasses(Scorer(classes))
    found = _estimate(sums := _replicate_sums(proposal, spent, rng), spent, proposal)
    accurate = MARGIN * found.standard_error < rtol * found.value and found.value * spent > 100
    if found.value < _COMMON_ERROR and not accurate:
        pairs = BetweenPairs(proposal.scorer)
        found = _estimate(sums := _replicate_sums(pairs, spent, rng), spent, pairs)
    # The variance of a lattice rule falls about as n^−1.5, which sets the weight of each round.
    total_weight = spent**1.5
    while MARGIN * found.standard_error > rtol * found.value > 0 and spent * 1.25 <= most:
        excess = min(MARGIN * (found.standard_error / found.value) / rtol, 100)
        growth = np.clip(excess**1.7 - 1, 0.5, 32)
        n_points = min(2 ** round(np.log2(spent * growth) + 0.25), most - spent)
        spent, total_weight = spent + n_points, total_weight + n_points**1.5
        new_sums = _replicate_sums(found.proposal, n_points, rng)
        sums += (new_sums - sums) * (n_points**1.5 / total_weight)
        found = _estimate(sums, spent, found.proposal)
    return found


def sampled_gradients(proposal: Proposal, n_points: int, rng: np.random.Generator) -> Gradients:
    """Peters' equations 2 and 3: each density's derivative, integrated where its class loses."""
    classes = proposal.scorer.classes

    def moments(block: _WeightedPoints) -> Floats:
        masses = np.exp(block.densities.scores) * block.weights
        masses *= classes.owners[:, None] != block.densities.winners
        affine = np.vstack([np.ones(len(block.weights)), block.points])
        return np.array([(masses * row) @ affine.T for row in affine]).swapaxes(0, 1)

    sums = _integrate(moments, proposal, 1, n_points, rng)
    return Gradients(float(sums[:, 0, 0].sum()), *moment_gradients(quadratic_forms(classes), sums))


def sampled_mistakes(proposal: Proposal, n_points: int, rng: np.random.Generator) -> Floats:
    """The probability that a point is of class i and is given to another class j, (m, m)."""
    m = proposal.scorer.classes.n_classes

    def counts(block: _WeightedPoints) -> Floats:
        cells = np.arange(m)[:, None] * m + block.densities.winners
        masses = block.densities.losers * block.weights
        return np.bincount(cells.ravel(), masses.ravel(), m**2).astype(np.float64)

    return _integrate(counts, proposal, 1, n_points, rng).reshape(m, m)


def _estimate(sums: Floats, n_points: int, proposal: Proposal) -> SampledError:
    """From each replicate's sum of the integrand and of the control variate, (2, replicates)."""
    scale, (values, controls) = sums.max(), sums
    if not scale:
        return SampledError(0.0, 0.0, n_points, proposal)
    unseen = 1e-14 * scale
    if proposal.control_total and controls.any():
        share = min(values.mean() / controls.mean(), 1)
        values = values - share * (controls - proposal.control_total)
        # The noise that is left comes from few points, perhaps none so far: allow for one more.
        unseen = proposal.control_total * share / n_points
    # The values are scaled because the squares of very rare errors would underflow.
    scatter = (values / scale).std(ddof=1) * scale / np.sqrt(_REPLICATES)
    error = np.hypot(_WIDENING * scatter, unseen)
    return SampledError(float(values.mean()), float(error), n_points, proposal)


def _replicate_sums(proposal: Proposal, n_points: int, rng: np.random.Generator) -> Floats:
    def sums(block: _WeightedPoints) -> Floats:
        replicates = block.lattices.replicates
        terms = block.weights * block.densities.lost, block.controls
        by_lattice = np.reshape(terms, (2, len(replicates), -1)).sum(axis=2)
        return np.array([np.bincount(replicates, part, _REPLICATES) for part in by_lattice])

    return _integrate(sums, proposal, _REPLICATES, n_points // _REPLICATES, rng)


def _integrate(
    function: Callable[[_WeightedPoints], Floats],
    proposal: Proposal,
    n_replicates: int,
    n_points: int,
    rng: np.random.Generator,
) -> Floats:
    """The sum of `function` over blocks of points, about `n_points` in each replicate."""
    scorer, k = proposal.scorer, proposal.scorer.classes.n_features
    shape = n_replicates, n_points, k
    blocks = list(stratified_lattices(proposal.log_masses, shape, scorer.width, rng))

    def of_block(lattices: Lattices) -> Floats:
        (means, factors), normal = proposal.gaussians(lattices.strata), lattices.normal_points(k)
        size = normal.shape[2]
        points = (factors @ normal + means[:, :, None]).swapaxes(0, 1).reshape(k, -1)
        densities, weights = PointDensities.at(points, scorer), lattices.weights.repeat(size)
        ratios, controls = proposal.ratios(lattices.strata.repeat(size), densities)
        block = _WeightedPoints(lattices, points, densities, ratios * weights, controls * weights)
        return function(block)

    # The tasks do not depend on the number of cores, and so neither does the rounding.
    tasks = slices(len(blocks), max(len(blocks) // 8, 4))
    return np.asarray(sum(thread_map(lambda task: sum(map(of_block, blocks[task])), tasks)))
