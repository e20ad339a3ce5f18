"""Log densities of projected rows: the one routine behind labels, probabilities and losses."""

from functools import cache, cached_property

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Array, Floats, Indices, namespace, to_device
from bayesproj.runtime.products import times_columns

#: The log weight of a Gaussian with no prior. Finite, so that it can pass through a product.
_NEVER = -1e30
#: A squared distance from the origin at which expanding the square would cost eight digits.
_FAR = 1e8
#: Beyond this one, single precision would leave too many points undecided to be worth trying.
_FAR_IN_SINGLE = 1e4
_MANY = 512
_TINY = 1e-300


def monomials(points: Array, single: bool = False) -> Array:
    """For points (k, rows): 1, each z_i, and each z_i z_j with i ≤ j, as (terms, rows)."""
    xp = namespace(points)
    k, n_rows = points.shape
    dtype = xp.float32 if single else points.dtype
    terms = xp.empty(((k + 1) * (k + 2) // 2, n_rows), dtype=dtype, device=points.device)
    terms[0, :] = 1
    terms[1 : k + 1, :] = points
    start = k + 1
    for i in range(k):
        stop = start + k - i
        if xp is np:  # the array API has no `out`, which here saves a pass over the block
            np.multiply(terms[i + 1 : k + 1], terms[i + 1], out=terms[start:stop])
        else:
            terms[start:stop, :] = points[i:, :] * points[i, :]
        start = stop
    return terms


@cache
def upper_triangle(k: int) -> tuple[Indices, Indices, Floats]:
    """i and j of each z_i z_j among the monomials, and its factor on P_ij in −zᵀPz / 2."""
    first, second = np.triu_indices(k)
    return first, second, np.where(first == second, -0.5, -1.0)


class Scorer:
    """Scores points against Gaussian classes. Points are columns: arrays of shape (k, rows).

    A temperature above 1 softens the probabilities and one below sharpens them. No label changes.
    """

    def __init__(self, classes: GaussianClasses, temperature: float = 1.0) -> None:
        self.classes = classes
        self.temperature = temperature
        n_gaussians, k = classes.means.shape
        factors = np.linalg.cholesky(classes.covariances)
        self.whiteners = np.linalg.inv(factors)
        self.white_means = (self.whiteners @ classes.means[:, :, None])[:, :, 0]
        weights = classes.weights
        log_weights = np.log(weights, out=np.full(n_gaussians, _NEVER), where=weights > 0)
        self.peaks = log_weights - np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        self._origin_distances = (self.white_means**2).sum(axis=1)
        #: The largest squared distance from a Gaussian to the origin, in that Gaussian's terms.
        self.reach = float(self._origin_distances.max())
        # Expanding each square gives one matrix product for all Gaussians. It pays unless they
        # are few, and it is accurate unless a tight one lies far from the origin.
        self.expands = k < 4 * n_gaussians and self.reach < _FAR
        #: Values held for each point while it is scored, from which callers size their blocks.
        self.width = n_gaussians + ((k + 1) * (k + 2) // 2 if self.expands else n_gaussians * k)

    @cached_property
    def precisions(self) -> Floats:
        return self.whiteners.mT @ self.whiteners

    @cached_property
    def coefficients(self) -> Floats:
        """Each Gaussian's score as a combination of the `monomials`, (g, terms)."""
        k = self.classes.n_features
        first, second, factors = upper_triangle(k)
        quadratic = self.precisions[:, first, second] * factors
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
            return times_columns(to_device(self.coefficients, points), monomials(points))
        return to_device(self.peaks[:, None], points) - self.squared_distances(points) / 2

    def squared_distances(self, points: Array) -> Array:
        """Squared Mahalanobis distances to each Gaussian, (g, rows)."""
        xp = namespace(points)
        n_gaussians, k = self.white_means.shape
        white = to_device(self.whiteners.reshape(-1, k), points) @ points
        white -= to_device(self.white_means.reshape(-1, 1), points)
        white *= white
        return xp.sum(xp.reshape(white, (n_gaussians, k, -1)), axis=1)

    def posteriors(self, points: Array) -> Array:
        """The probability of each class, (m, rows)."""
        xp = namespace(points)
        odds = xp.exp(self._log_odds(points))
        odds /= xp.sum(odds, axis=0)
        return odds

    def log_posteriors(self, points: Array) -> Array:
        xp, logs = namespace(points), self._log_odds(points)
        return logs - xp.log(xp.sum(xp.exp(logs), axis=0))

    def _log_odds(self, points: Array) -> Array:
        scores = self.class_scores(points)
        scores -= namespace(points).max(scores, axis=0)
        if self.temperature != 1:
            scores /= self.temperature
        return scores

    def class_scores(self, points: Array) -> Array:
        """The log of each class's summed Gaussians, up to a constant for each point; (m, rows)."""
        scores = self.scores(points)
        if self._one_each:
            return scores
        xp = namespace(points)
        odds = self._summed_odds(scores)
        return xp.where(odds > 0, xp.log(xp.clip(odds, _TINY, None)), odds + _NEVER)

    def decide(self, points: Array) -> Array:
        """The number of the most probable class, (rows,)."""
        if isinstance(points, np.ndarray) and points.shape[1] >= _MANY and self._screens:
            return self._screened(points)
        return self._decided(points)

    def _decided(self, points: Array) -> Array:
        scores = self.scores(points)
        return _first_largest(scores if self._one_each else self._summed_odds(scores))

    def _screened(self, points: Floats) -> Array:
        """Score in single precision, and again in double wherever rounding could matter."""
        with np.errstate(over="ignore", invalid="ignore"):  # such points end up undecided
            scores = times_columns(self._rough, monomials(points, single=True))
            scores, slack = scores[:-1], scores[-1]
            close = (scores >= scores.max(axis=0) - slack).view(np.uint8)
        rivals = np.add.reduce(close, axis=0, dtype=np.uint8)
        undecided = np.flatnonzero((rivals != 1) | (slack > _FAR))
        close *= np.arange(len(close), dtype=np.uint8)[:, None]
        codes = close.max(axis=0)
        if undecided.size:
            codes[undecided] = self._decided(points[:, undecided])
        return codes

    @cached_property
    def _screens(self) -> bool:
        few = self.classes.n_classes < 256
        return self.expands and self._one_each and few and self.reach < _FAR_IN_SINGLE

    @cached_property
    def _rough(self) -> Floats:
        """The coefficients in single precision, then a row that gives twice their worst error.

        A sum of t terms errs by at most (t + 5) 2⁻²⁴ Σ|terms|, its factors' rounding included,
        and |z_i z_j| ≤ (z_i² + z_j²) / 2 makes that a combination of squares.
        """
        first, second = np.triu_indices(self.classes.n_features + 1)  # of (1, z) in each monomial
        sizes = np.abs(self.coefficients[self.classes.weights > 0]).max(axis=0)
        slack = np.zeros(len(sizes))
        slack[first == second] = np.bincount(first, sizes) + np.bincount(second, sizes)
        slack *= (len(sizes) + 5) * 2.0**-24
        return np.vstack([self.coefficients, slack]).astype(np.float32)

    @cached_property
    def _one_each(self) -> bool:
        return np.array_equal(self.classes.owners, np.arange(self.classes.n_classes))

    def _summed_odds(self, scores: Array) -> Array:
        xp = namespace(scores)
        scores -= xp.max(scores, axis=0)
        return to_device(self.membership, scores) @ xp.exp(scores)


def _first_largest(scores: Array) -> Array:
    """`argmax(scores, axis=0)`, by whole-row operations, which are several times as fast."""
    xp = namespace(scores)
    count = scores.shape[0]
    if xp is not np or count > 255 or scores.shape[1] < 256:
        return xp.argmax(scores, axis=0)
    marks = (scores == scores.max(axis=0)).view(np.uint8)
    marks *= np.arange(count, 0, -1, dtype=np.uint8)[:, None]
    return count - np.maximum(marks.max(axis=0), 1)
