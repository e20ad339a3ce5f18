"""Importance sampling for the Bayes error: points from the classes, or from between pairs of them.

The integrand is e(y), the summed density of the classes that lose at y. A proposal splits it into
strata, each drawn from one Gaussian, so that `Σ mass × mean(density_ratio × e)` is the error.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from bayesproj.criteria.bhattacharyya import log_pair_bounds, rival_pairs
from bayesproj.criteria.diagonal_pairs import diagonalise
from bayesproj.criteria.pair_error import integrate, pair_blocks
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats, Indices

#: Pairs whose bound is this far below the total keep the midpoint s = ½, and get no control.
_MINOR_SHARE = 1e-3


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
