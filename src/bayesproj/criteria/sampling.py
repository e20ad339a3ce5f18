"""The Bayes error of many classes on several axes, by randomised quasi-Monte Carlo.

The integrand is e(y), the summed density of the classes that lose at y. A proposal splits it into
strata, each drawn from one Gaussian, so that `Σ mass × mean(density_ratio × e)` is the error.
Every Gaussian must have a positive weight, and the Gaussians must come in order of class.

The points are a Korobov lattice under the Box–Muller map. A uniform random shift of the lattice
makes every point exactly normal, so averages are unbiased, and independent shifts give a standard
error.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from bayesproj.criteria.bhattacharyya import log_pair_bounds, rival_pairs
from bayesproj.criteria.chain import Gradients, moment_gradients, quadratic_forms
from bayesproj.criteria.pair_error import diagonalise, integrate, pair_blocks
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats, Indices, cache_blocks, slices
from bayesproj.runtime.threads import thread_map

#: Pairs whose bound is this far below the total keep the midpoint s = ½, and get no control.
_MINOR_SHARE = 1e-3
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
#: Its powers generate the lattice, whatever power of two the number of points is.
_MULTIPLIER = 17797


class PointDensities(NamedTuple):
    """The classes at some points, on a scale where the likeliest Gaussian at each has density 1."""

    scores: Floats  # (g, points), the log densities of the Gaussians
    losers: Floats  # (m, points), the densities of the classes, with 0 for the winner
    lost: Floats  # (points,), their sum, which is e(y)
    won: Floats  # (points,), the winner's density
    winners: Indices  # (points,)

    @staticmethod
    def at(points: Floats, scorer: Scorer) -> "PointDensities":
        """For points (k, count). The Gaussians must come in order of class."""
        scores, classes = scorer.scores(points), scorer.classes
        scores -= scores.max(axis=0)
        # The floor keeps products of two densities from becoming subnormal numbers.
        losers = np.exp(np.maximum(scores, -300, out=scores))
        if len(scores) > classes.n_classes:
            losers = np.add.reduceat(losers, np.unique(classes.owners, return_index=True)[1])
        winners, each = losers.argmax(axis=0), np.arange(scores.shape[1])
        won = losers[winners, each]
        losers[winners, each] = 0
        return PointDensities(scores, losers, losers.sum(axis=0), won, winners)


class InClasses:
    """Draws from the classes themselves, and averages 1 − max posterior. Best for common errors.

    Attributes
    ----------
    log_masses : for each stratum, the log of a bound on its share of the error
    control_total : the exact integral of the control variate, of which this proposal has none
    """

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.control_total = scorer, 0.0
        self.log_masses = np.log(scorer.classes.weights)
        self._factors = np.linalg.cholesky(scorer.classes.covariances)

    def gaussians(self, strata: Indices) -> tuple[Floats, Floats]:
        """Means (s, k), and factors (s, k, k) that map standard normal points to the strata."""
        return self.scorer.classes.means[strata], self._factors[strata]

    def ratios(self, strata: Indices, densities: PointDensities) -> tuple[Floats, Floats]:
        """The density ratio and the control variate at each point, given its stratum."""
        return 1 / (densities.won + densities.lost), np.zeros(len(strata))


class BetweenPairs:
    """Draws from f_a^s f_b^(1−s) for each pair of rivals, which straddles their boundary.

    A pair takes the share f_a f_b / Σ f_i f_j of the integrand, which leaves it at most
    min(f_a, f_b). So every term is bounded, and relative accuracy holds however rare errors are.
    That minimum, which integrates to the pair's exact error, is the control variate. Noise is
    then left only where three classes meet. Attributes and methods are as for `InClasses`.
    """

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, classes = scorer, scorer.classes
        self._first, self._second = rival_pairs(classes)
        self.log_masses = log_pair_bounds(classes, (self._first, self._second))
        self._s = np.full(len(self.log_masses), 0.5)
        self._controlled, self.control_total = np.zeros(len(self._s), bool), 0.0
        order, total = np.argsort(-self.log_masses, kind="stable"), -np.inf
        for block in pair_blocks(len(order), classes.n_features):
            which = order[block]
            if self.log_masses[which[0]] < total + np.log(_MINOR_SHARE):
                break
            found = integrate(diagonalise(classes, (self._first[which], self._second[which]))[0])
            self.control_total += float(np.exp(found.log_errors).sum())
            self._controlled[which] = True
            self._s[which], self.log_masses[which] = found.s, found.log_bounds
            total = np.logaddexp(total, np.logaddexp.reduce(found.log_bounds))

    def gaussians(self, strata: Indices) -> tuple[Floats, Floats]:
        distinct, back = np.unique(strata, return_inverse=True)
        first, second = self._first[distinct], self._second[distinct]
        s, precisions = self._s[distinct, None, None], self.scorer.precisions
        own, other = s * precisions[first], (1 - s) * precisions[second]
        factors = np.linalg.inv(np.linalg.cholesky(own + other)).mT
        means = self.scorer.classes.means
        offsets = np.matvec(factors @ factors.mT @ own, means[first] - means[second])
        return (means[second] + offsets)[back], factors[back]

    def ratios(self, strata: Indices, densities: PointDensities) -> tuple[Floats, Floats]:
        scores, losers, lost, won, _ = densities
        s, each = self._s[strata], np.arange(len(strata))
        first, second = scores[self._first[strata], each], scores[self._second[strata], each]
        all_products = lost * won + (lost**2 - np.einsum("mp,mp->p", losers, losers)) / 2
        lead = first - second
        controls = np.exp(np.minimum((1 - s) * lead, -s * lead)) * self._controlled[strata]
        return np.exp((1 - s) * first + s * second) / all_products, controls


Proposal: TypeAlias = InClasses | BetweenPairs


class SampledError(NamedTuple):
    """An estimate of the error, and the proposal on which other integrals can then be taken."""

    value: float
    standard_error: float
    n_points: int
    proposal: Proposal


class _WeightedPoints(NamedTuple):
    """One block of points. In each replicate, Σ weights × densities.lost estimates the error."""

    lattices: "Lattices"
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


class Lattices(NamedTuple):
    """A block of shifted copies of one lattice. Each copy serves one stratum in one replicate."""

    strata: Indices
    replicates: Indices
    weights: Floats  # of each point in the copy
    shifts: Floats  # (copies, k rounded up to an even number)
    size: int  # of the whole lattice, a power of two
    part: slice  # the points that belong to this block

    def normal_points(self, k: int) -> Floats:
        """Standard normal points in k dimensions, (copies, k, points)."""
        size, shifts = self.size, self.shifts[:, :, None]
        generator = np.array([pow(_MULTIPLIER, axis, size) for axis in range(shifts.shape[1])])
        lattice = (generator[:, None] * np.arange(size)[self.part] & (size - 1)) / size
        # Folding makes the integrand periodic in the radius, as it already is in the angle.
        folded = lattice[0::2] + shifts[:, 0::2]
        folded -= np.rint(folded)
        radii = np.sqrt(-2 * np.log(2 * np.abs(folded) + 1e-300))
        # Single precision is several times as fast here, and its rounding averages out.
        angles = ((lattice[1::2] + shifts[:, 1::2]) * (2 * np.pi)).astype(np.float32)
        points = np.empty((len(shifts), k, lattice.shape[1]))
        np.multiply(radii, np.cos(angles), out=points[:, 0::2])
        np.multiply(radii[:, : k // 2], np.sin(angles[:, : k // 2]), out=points[:, 1::2])
        return points


def stratified_lattices(
    log_masses: Floats,
    shape: tuple[int, int, int],
    values_each: int,
    rng: np.random.Generator,
) -> Iterator[Lattices]:
    """Blocks of points, given to the strata in proportion to their masses.

    `shape` is the number of replicates, about the number of points in each, and their dimension.
    Scoring a point takes `values_each` array entries. Strata that are due less than one point get
    one or none, by systematic sampling.
    """
    n_replicates, n_points, k = shape
    due = np.exp(log_masses - np.logaddexp.reduce(log_masses)) * n_points
    sizes = 2 ** np.rint(np.log2(np.maximum(due, 1))).astype(np.intp)
    chances = np.minimum(due, 1)
    marks = np.floor(np.append(0, chances.cumsum()) + rng.random((n_replicates, 1)))
    strata, replicates = np.nonzero(np.diff(marks).T)
    weights = np.exp(log_masses[strata]) / (sizes * chances)[strata]
    copies = strata, replicates, weights, rng.random((len(strata), k + k % 2))
    for size in np.unique(sizes[strata]).tolist():
        own = np.flatnonzero(sizes[strata] == size)
        for some in cache_blocks(len(own), size * values_each + k**2 // 8):
            for part in cache_blocks(size, values_each, least=256):
                yield Lattices._make([*(values[own[some]] for values in copies), size, part])
