"""The Bayes error of many classes on several axes, by randomised quasi-Monte Carlo.

Every Gaussian must have a positive weight, and the Gaussians must come in order of class.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesproj.criteria.cells import REPLICATES, Cells, allot
from bayesproj.criteria.chain import Gradients
from bayesproj.criteria.contest import Contest, contest, gaussian_densities
from bayesproj.criteria.lattice import normal_points
from bayesproj.criteria.proposals import BetweenPairs, InClasses, Proposal
from bayesproj.criteria.score_gradients import ScoredPoints
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import thread_map

#: The tolerance is met when this many standard errors lie within it.
MARGIN = 3.0
#: The scatter of few replicates understates the error: by Student's t, 9% at two standard errors,
#: and by a little more because sampling stops when the scatter looks small.
_WIDENING = 1.15
_PILOT_POINTS = 2**12
#: Points drawn in the classes can miss errors rarer than this, and then misjudge their accuracy.
_RARE = 0.01
#: Where errors are more common than this, points between pairs do no better.
_COMMON = 0.35
#: Gradients and confusions have jumps in their integrands, and need more points than the value.
_LEAST_FOR_JUMPS = 2**17
_WORK = 1e10  # in the units of `point_cost`: some seconds
_BLOCK_VALUES = 2**17


class Estimate(NamedTuple):
    """An estimate, and the design that gave it, on which other integrals can then be taken."""

    value: float
    standard_error: float
    n_points: int
    proposal: Proposal

    @staticmethod
    def of(sums: Floats, n_points: int, proposal: Proposal) -> "Estimate":
        """From each replicate's sum of the integrand and of the control, (2, replicates)."""
        scale, (values, controls) = sums.max(), sums
        if not scale:
            return Estimate(0.0, 0.0, n_points, proposal)
        unseen = 1e-14 * scale
        if proposal.control_total and controls.any():
            share = min(values.mean() / controls.mean(), 1)
            values = values - share * (controls - proposal.control_total)
            # What is left comes from few points, perhaps none so far: allow for one more.
            unseen = proposal.control_total * share / n_points
        # Scaled, because the squares of very rare errors would underflow.
        scatter = (values / scale).std(ddof=1) * scale / np.sqrt(REPLICATES)
        error = np.hypot(_WIDENING * scatter, unseen)
        return Estimate(float(values.mean()), float(error), n_points, proposal)

    def excess(self, rtol: float) -> float:
        """How many times too large the standard error is."""
        return MARGIN * (self.standard_error / self.value) / rtol if self.value else 0.0


class _Draw(NamedTuple):
    points: ScoredPoints
    contest: Contest
    weights: Floats  # the error is the mean over replicates of Σ weights × contest.lost


def point_cost(classes: GaussianClasses) -> float:
    """The work of drawing and scoring one point, very roughly in nanoseconds."""
    n_gaussians, k = classes.means.shape
    return float(30 + k * (8 + k / 8) + n_gaussians * (5 + k**2 / 25))


class Sampler:
    """Integrals over the region where each class loses. Each call uses fresh points."""

    def __init__(self, projected: GaussianClasses, rng: np.random.Generator) -> None:
        self._classes, self._scorer, self._rng = projected, Scorer(projected), rng

    def error(self, rtol: float, max_points: int | None = None) -> Estimate:
        """Add points until `MARGIN` standard errors are within `rtol`, or the points run out."""
        most = max_points or max(int(_WORK / point_cost(self._classes)), _PILOT_POINTS)
        found, sums = self._pilot(min(_PILOT_POINTS, most), rtol, most)
        trust = found.n_points**1.5
        while (excess := found.excess(rtol)) > 1 and (spent := found.n_points) * 1.25 <= most:
            # Lattices gain a little faster than 1 / √n; in few dimensions much faster, so look
            # again after a limited step.
            growth = np.clip(min(excess, 100) ** 1.7 - 1, 0.5, 32)
            n_points = min(2 ** round(np.log2(spent * growth) + 0.25), most - spent)
            trust += n_points**1.5
            sums += (self._sums(found.proposal, n_points) - sums) * (n_points**1.5 / trust)
            found = Estimate.of(sums, spent + n_points, found.proposal)
        return found

    def gradients(self, rtol: float, max_points: int | None) -> Gradients:
        """Peters' equations 2 and 3: each density's derivative, integrated where it loses."""

        def of_block(_: Cells, draw: _Draw) -> Floats:
            by_score = gaussian_densities(draw.contest, self._classes) * draw.weights
            means, covariances = draw.points.by_moments(by_score)
            return np.concatenate([[by_score.sum()], means.ravel(), covariances.ravel()])

        sums = self._integral(of_block, rtol, max_points)
        means, covariances = np.split(sums[1:], [self._classes.means.size])
        return Gradients(
            float(sums[0]),
            means.reshape(self._classes.means.shape),
            covariances.reshape(self._classes.covariances.shape),
        )

    def mistakes(self, rtol: float, max_points: int | None) -> Floats:
        """The probability that a point is of class i and is given to another class j, (m, m)."""
        n_classes = self._classes.n_classes

        def of_block(_: Cells, draw: _Draw) -> Floats:
            cells = np.arange(n_classes)[:, None] * n_classes + draw.contest.winners
            masses = draw.contest.losers * draw.weights
            return np.bincount(cells.ravel(), masses.ravel(), n_classes**2).astype(np.float64)

        return self._integral(of_block, rtol, max_points).reshape(n_classes, -1)

    def _integral(
        self, function: Callable[[Cells, _Draw], Floats], rtol: float, max_points: int | None
    ) -> Floats:
        """On the design that gives the error to `rtol`."""
        _, _, n_points, proposal = self.error(rtol, max_points)
        n_points = max(n_points, min(_LEAST_FOR_JUMPS, max_points or _LEAST_FOR_JUMPS))
        return self._sum(function, proposal, n_points) / REPLICATES

    def _pilot(self, n_points: int, rtol: float, most: int) -> tuple[Estimate, Floats]:
        """The estimate and the sums of the proposal that does better on a few points."""

        def trial(proposal: Proposal) -> tuple[Estimate, Floats]:
            sums = self._sums(proposal, n_points)
            return Estimate.of(sums, n_points, proposal), sums

        plain, sums = trial(InClasses(self._scorer))
        if plain.value < _RARE:
            return trial(BetweenPairs(self._scorer))
        n_gaussians, k = self._classes.means.shape
        setup = 3e6 + n_gaussians**2 * (300 + 8 * k**2) + min(n_gaussians**2, 2000) * 2000 * k
        rest = min(n_points * min(plain.excess(rtol), 1e6) ** 2, most) * point_cost(self._classes)
        if plain.value > _COMMON or rest < 2 * setup:
            return plain, sums
        trials = (plain, sums), trial(BetweenPairs(self._scorer))
        return min(trials, key=lambda tried: tried[0].standard_error)

    def _sums(self, proposal: Proposal, n_points: int) -> Floats:
        def of_block(block: Cells, draw: _Draw) -> Floats:
            size = len(draw.weights) // len(block.strata)
            controls = proposal.controls(np.repeat(block.strata, size), draw.contest)
            terms = draw.weights * draw.contest.lost, np.repeat(block.weights, size) * controls
            cells = np.reshape(terms, (2, -1, size)).sum(axis=2)
            return np.array([np.bincount(block.replicates, part, REPLICATES) for part in cells])

        return self._sum(of_block, proposal, n_points)

    def _sum(
        self, function: Callable[[Cells, _Draw], Floats], proposal: Proposal, n_points: int
    ) -> Floats:
        k, size = self._classes.n_features, max(256, _BLOCK_VALUES // self._scorer.width)
        blocks = list(allot(proposal.log_masses, n_points, k, size, self._rng))

        def of_lane(lane: list[Cells]) -> Floats:
            return np.asarray(sum(function(block, self._draw(proposal, block)) for block in lane))

        # The lanes do not depend on the number of cores, and so neither does the rounding.
        n_lanes = min(8, 1 + n_points * self._scorer.width // (8 * _BLOCK_VALUES), len(blocks))
        return np.asarray(sum(thread_map(of_lane, (blocks[i::n_lanes] for i in range(n_lanes)))))

    def _draw(self, proposal: Proposal, block: Cells) -> _Draw:
        k = self._classes.n_features
        means, factors = proposal.gaussians(block.strata)
        normal = normal_points(block.size, block.shifts, k, block.part)
        points = np.empty((k, len(means), normal.shape[2]))
        np.add(factors @ normal, means[:, :, None], out=points.transpose(1, 0, 2))
        scored = ScoredPoints(self._scorer, points.reshape(k, -1))
        found = contest(scored.scores, self._classes)
        ratios = proposal.density_ratios(np.repeat(block.strata, normal.shape[2]), found)
        return _Draw(scored, found, ratios * np.repeat(block.weights, normal.shape[2]))
