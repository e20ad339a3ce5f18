"""Log densities of projected rows: the one routine behind labels, probabilities and losses."""

from functools import cached_property

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Array, Floats, beside, namespace

#: The log weight of a Gaussian with no prior. Finite, so that it can pass through a product.
_NEVER = -1e30
#: A squared distance from the origin at which expanding the square would cost eight digits.
_FAR = 1e8


def monomials(points: Array) -> Array:
    """For points (k, rows): 1, each z_i, and each z_i z_j with i ≤ j, as (terms, rows)."""
    xp = namespace(points)
    k, n_rows = points.shape
    terms = xp.empty(((k + 1) * (k + 2) // 2, n_rows), dtype=points.dtype, device=points.device)
    terms[0, :] = 1
    terms[1 : k + 1, :] = points
    start = k + 1
    for i in range(k):
        stop = start + k - i
        if xp is np:  # the array API has no `out`, which here saves a pass over the block
            np.multiply(points[i:], points[i], out=terms[start:stop])
        else:
            terms[start:stop, :] = points[i:, :] * points[i, :]
        start = stop
    return terms


class Scorer:
    """Scores points against Gaussian classes. Points are columns: arrays of shape (k, rows)."""

    def __init__(self, classes: GaussianClasses) -> None:
        self.classes = classes
        n_gaussians, k = classes.means.shape
        factors = np.linalg.cholesky(classes.covariances)
        self.whiteners = np.linalg.inv(factors)
        self.white_means = (self.whiteners @ classes.means[:, :, None])[:, :, 0]
        weights = classes.weights
        log_weights = np.log(weights, out=np.full(n_gaussians, _NEVER), where=weights > 0)
        self.peaks = log_weights - np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        self._origin_distances = (self.white_means**2).sum(axis=1)
        # Expanding each square gives one matrix product for all Gaussians. It pays unless they
        # are few, and it is accurate unless a tight one lies far from the origin.
        self.expands = k < 4 * n_gaussians and self._origin_distances.max() < _FAR
        #: Values held for each point while it is scored, from which callers size their blocks.
        self.width = n_gaussians + ((k + 1) * (k + 2) // 2 if self.expands else n_gaussians * k)

    @cached_property
    def precisions(self) -> Floats:
        return self.whiteners.mT @ self.whiteners

    @cached_property
    def coefficients(self) -> Floats:
        """Each Gaussian's score as a combination of the `monomials`, (g, terms)."""
        k = self.classes.n_features
        quadratic = (self.precisions * (np.eye(k) / 2 - 1))[:, ~np.tri(k, k, -1, dtype=bool)]
        linear = (self.white_means[:, None, :] @ self.whiteners)[:, 0]
        constant = self.peaks - self._origin_distances / 2
        return np.concatenate([constant[:, None], linear, quadratic], axis=1)

    @cached_property
    def membership(self) -> Floats:
        """1 where a class (row) owns a Gaussian (column)."""
        return np.eye(self.classes.n_classes)[:, self.classes.owners]

    def scores(self, points: Array) -> Array:
        """log(weight × density) of each Gaussian, less the constant (k/2) log 2π; (g, rows)."""
        if self.expands:
            return beside(self.coefficients, points) @ monomials(points)
        return beside(self.peaks[:, None], points) - self.squared_distances(points) / 2

    def squared_distances(self, points: Array) -> Array:
        """Squared Mahalanobis distances to each Gaussian, (g, rows)."""
        xp = namespace(points)
        n_gaussians, k = self.white_means.shape
        white = beside(self.whiteners.reshape(-1, k), points) @ points
        white -= beside(self.white_means.reshape(-1, 1), points)
        white *= white
        return xp.sum(xp.reshape(white, (n_gaussians, k, -1)), axis=1)

    def posteriors(self, points: Array) -> Array:
        """The probability of each class, (m, rows)."""
        odds = self._odds(self.scores(points))
        odds /= namespace(points).sum(odds, axis=0)
        return odds

    def decide(self, points: Array) -> Array:
        """The number of the most probable class, (rows,)."""
        scores = self.scores(points)
        return _first_largest(scores if self._one_each else self._odds(scores))

    @cached_property
    def _one_each(self) -> bool:
        return np.array_equal(self.classes.owners, np.arange(self.classes.n_classes))

    def _odds(self, scores: Array) -> Array:
        xp = namespace(scores)
        scores -= xp.max(scores, axis=0)
        odds = xp.exp(scores)
        return odds if self._one_each else beside(self.membership, odds) @ odds


def _first_largest(scores: Array) -> Array:
    """`argmax(scores, axis=0)`, by whole-row operations, which are several times as fast."""
    xp = namespace(scores)
    count = scores.shape[0]
    if xp is not np or count > 255 or scores.shape[1] < 256:
        return xp.argmax(scores, axis=0)
    marks = (scores == scores.max(axis=0)).view(np.uint8)
    marks *= np.arange(count, 0, -1, dtype=np.uint8)[:, None]
    return count - np.maximum(marks.max(axis=0), 1)
