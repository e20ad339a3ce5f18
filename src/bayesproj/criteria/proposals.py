"""Where to put the points of an error integral: in the classes, or between pairs of them.

The integrand is e(y), the summed density of the classes that lose at y. A proposal splits it into
strata, each drawn from one Gaussian, so that `Σ mass × mean(density_ratio × e)` is the error.
"""

from typing import Protocol

import numpy as np

from bayesproj.criteria.bhattacharyya import log_pair_bounds, rival_pairs
from bayesproj.criteria.contest import Contest
from bayesproj.criteria.pair_error import integrate, pair_blocks
from bayesproj.criteria.pair_frames import diagonalise, saddles
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats, Indices

#: Pairs whose bound is this far below the total keep the midpoint s = ½, and get no control.
_MINOR_SHARE = 1e-3


class Proposal(Protocol):
    log_masses: Floats  # (strata,) bounds on their shares of the error
    control_total: float  # what `controls` integrates to, exactly

    def gaussians(self, strata: Indices) -> tuple[Floats, Floats]:
        """Means (s, k), and factors (s, k, k) that map standard normal points to the strata."""

    def density_ratios(self, strata: Indices, contest: Contest) -> Floats:
        """For each point, given its stratum; at most 1 / lost."""

    def controls(self, strata: Indices, contest: Contest) -> Floats:
        """For each point, a term that moves with `density_ratio × e`, to cancel its noise."""


class InClasses:
    """Draws from the classes themselves, and averages 1 − max posterior. Best for common errors."""

    def __init__(self, scorer: Scorer) -> None:
        self.log_masses = np.log(scorer.classes.weights)
        self.control_total = 0.0
        self._means = scorer.classes.means
        self._factors = np.linalg.cholesky(scorer.classes.covariances)

    def gaussians(self, strata: Indices) -> tuple[Floats, Floats]:
        return self._means[strata], self._factors[strata]

    def density_ratios(self, strata: Indices, contest: Contest) -> Floats:
        return 1 / (contest.won + contest.lost)

    def controls(self, strata: Indices, contest: Contest) -> Floats:
        return np.zeros(len(strata))


class BetweenPairs:
    """Draws from f_a^s f_b^(1−s) for each pair of rivals, which straddles their boundary.

    A pair takes the share f_a f_b / Σ f_i f_j of the integrand, which leaves it at most
    min(f_a, f_b). So every term is bounded, and relative accuracy holds however rare errors are.
    That minimum integrates to the pair's exact error, so only where three classes meet is there
    any noise left.
    """

    def __init__(self, scorer: Scorer) -> None:
        self._scorer, classes = scorer, scorer.classes
        self._first, self._second = rival_pairs(classes)
        self.log_masses = log_pair_bounds(classes, (self._first, self._second))
        self._s = np.full(len(self.log_masses), 0.5)
        self._exact, self.control_total = np.zeros(len(self._s), bool), 0.0
        order, total = np.argsort(-self.log_masses, kind="stable"), -np.inf
        for block in pair_blocks(len(order), classes.n_features):
            which = order[block]
            if self.log_masses[which[0]] < total + np.log(_MINOR_SHARE):
                break
            frames = diagonalise(classes, (self._first[which], self._second[which]))[0]
            found, self._exact[which] = saddles(frames), True
            self.control_total += float(np.exp(integrate(frames).log_errors).sum())
            self._s[which], self.log_masses[which] = found.s, found.log_bound
            total = np.logaddexp(total, np.logaddexp.reduce(found.log_bound))

    def gaussians(self, strata: Indices) -> tuple[Floats, Floats]:
        distinct, back = np.unique(strata, return_inverse=True)
        first, second, s = self._first[distinct], self._second[distinct], self._s[distinct]
        precisions, means = self._scorer.precisions, self._scorer.classes.means
        own, other = (
            s[:, None, None] * precisions[first],
            (1 - s[:, None, None]) * precisions[second],
        )
        factors = np.linalg.inv(np.linalg.cholesky(own + other)).mT
        gaps = (means[first] - means[second])[:, :, None]
        offsets = factors @ (factors.mT @ (own @ gaps))
        # Lattices are most even in their first coordinate, so turn that across the boundary.
        normals = (factors.mT @ (other @ offsets))[:, :, 0]
        normals[:, 0] += np.copysign(np.linalg.norm(normals, axis=1) + 1e-100, normals[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        factors = factors - 2 * (factors @ normals[:, :, None]) * normals[:, None, :]
        return (means[second] + offsets[:, :, 0])[back], factors[back]

    def density_ratios(self, strata: Indices, contest: Contest) -> Floats:
        _, losers, lost, won, _ = contest
        s, first, second = self._own(strata, contest)
        all_products = lost * won + (lost**2 - np.einsum("mp,mp->p", losers, losers)) / 2
        return np.asarray(np.exp((1 - s) * first + s * second) / all_products)

    def controls(self, strata: Indices, contest: Contest) -> Floats:
        s, first, second = self._own(strata, contest)
        lead = first - second
        return np.asarray(np.exp(np.minimum((1 - s) * lead, -s * lead)) * self._exact[strata])

    def _own(self, strata: Indices, contest: Contest) -> tuple[Floats, Floats, Floats]:
        """At each point, its pair's s and the scores of the two Gaussians."""
        points = np.arange(len(strata))
        first, second = (
            contest.scores[side[strata], points] for side in (self._first, self._second)
        )
        return self._s[strata], first, second
