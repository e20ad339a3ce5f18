"""Log densities of projected rows: the one routine behind labels, probabilities and losses."""

from functools import cache, cached_property
from typing import Any

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Array, Floats, Indices, namespace, to_device, to_host
from bayesproj.runtime.products import times_columns
from bayesproj.statistics.rows import class_spans

#: The log weight of a Gaussian with no prior. Finite, so that it can pass through a product.
NEVER = -1e30
#: A squared distance from the origin at which expanding the square would cost eight digits.
_FAR = 1e8
#: Beyond this one, single precision would leave too many points undecided to be worth trying.
_FAR_IN_SINGLE = 1e4
_MANY = 512
_TINY = 1e-300
#: Scores further below the best count as this far: single precision is slow below exp(−87).
FLOOR = -50.0
#: Triangles up to this size are inverted row by row, all at once, if there are more than as many.
_SMALL = 32


def monomials(points: Array, single: bool = False) -> Array:
    """For points (..., k, rows): 1, each z_i, and each z_i z_j with i ≤ j; (..., terms, rows)."""
    xp = namespace(points)
    *lead, k, n_rows = points.shape
    dtype = xp.float32 if single else points.dtype
    terms = xp.empty((*lead, (k + 1) * (k + 2) // 2, n_rows), dtype=dtype, device=points.device)
    terms[..., 0, :] = 1
    terms[..., 1 : k + 1, :] = points
    start = k + 1
    for i in range(1, k + 1):
        stop = start + k + 1 - i
        factors = terms[..., i : k + 1, :], terms[..., i : i + 1, :]
        if xp is np:  # the array API has no `out`, which here saves a pass over the block
            np.multiply(*factors, out=terms[..., start:stop, :])
        else:
            terms[..., start:stop, :] = factors[0] * factors[1]
        start = stop
    return terms


def expand(whiteners: Floats, white_means: Floats, peaks: Floats) -> Floats:
    """Each score `peak − ‖whitener z − white_mean‖² / 2` as a combination of the `monomials`."""
    first, second, factors = upper_triangle(whiteners.shape[-1])
    quadratic = (whiteners.mT @ whiteners)[:, first, second] * factors.astype(whiteners.dtype)
    linear = (white_means[:, None, :] @ whiteners)[:, 0]
    constant = peaks - np.einsum("gk,gk->g", white_means, white_means) / 2
    return np.concatenate([constant[:, None], linear, quadratic], axis=1)


def softmax(scores: Array) -> Array:
    """Probabilities (m, rows) from their logarithms, each row's known only up to a constant."""
    xp = namespace(scores)
    odds = xp.exp(scores - xp.max(scores, axis=0))
    odds /= xp.sum(odds, axis=0)
    return odds


def log_softmax(scores: Array) -> Array:
    """The log of `softmax`, finite even where that is 0."""
    xp = namespace(scores)
    logs = scores - xp.max(scores, axis=0)
    return logs - xp.log(xp.sum(xp.exp(logs), axis=0))


@cache
def upper_triangle(k: int) -> tuple[Indices, Indices, Floats]:
    """i and j of each z_i z_j among the monomials, and its factor on P_ij in −zᵀPz / 2."""
    first, second = np.triu_indices(k)
    return first, second, np.where(first == second, -0.5, -1.0)


class Scorer:
    """Scores points against Gaussian classes. Points are columns: arrays of shape (k, rows)."""

    def __init__(self, classes: GaussianClasses) -> None:
        self.classes = classes
        n_gaussians, k = classes.means.shape
        factors = np.linalg.cholesky(classes.covariances)
        self.whiteners = invert_triangular(factors)
        self.white_means = (self.whiteners @ classes.means[:, :, None])[:, :, 0]
        weights = classes.weights
        log_weights = np.log(weights, out=np.full(n_gaussians, NEVER), where=weights > 0)
        self.peaks = log_weights - np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        #: The largest squared distance from a Gaussian to the origin, in that Gaussian's terms.
        self.reach = float((self.white_means**2).sum(axis=1).max())
        # Expanding each square gives one matrix product for all Gaussians. It pays unless they
        # are few, and it is accurate unless a tight one lies far from the origin.
        self.expands = k < 4 * n_gaussians and self.reach < _FAR
        #: Values held for each point while it is scored, from which callers size their blocks.
        self.width = n_gaussians + ((k + 1) * (k + 2) // 2 if self.expands else n_gaussians * k)

    @property
    def working_type(self) -> type[np.floating[Any]]:
        """The least precision in which expanded scores are smooth enough to descend on."""
        return np.float32 if self.reach < _FAR_IN_SINGLE / 10 else np.float64

    @cached_property
    def precisions(self) -> Floats:
        return self.whiteners.mT @ self.whiteners

    @cached_property
    def coefficients(self) -> Floats:
        """Each Gaussian's score as a combination of the `monomials`, (g, terms)."""
        return expand(self.whiteners, self.white_means, self.peaks)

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

    def class_scores(self, points: Array, best: Floats | None = None) -> Array:
        """The log of each class's summed Gaussians, up to a constant for each point; (m, rows).

        `best`, if given, is filled with the highest of each point's `scores`.
        """
        xp, scores = namespace(points), self.scores(points)
        if best is not None:
            best[:] = to_host(xp.max(scores, axis=0))
        if self._one_each:
            return scores
        scores -= xp.max(scores, axis=0)
        odds = to_device(self.membership, scores) @ xp.exp(scores)
        return xp.where(odds > 0, xp.log(xp.clip(odds, _TINY, None)), odds + NEVER)

    def rough_class_scores(self, points: Floats, best: Floats | None = None) -> Floats:
        """`class_scores` in single precision, where that is good to a few hundredths."""
        if not self._screens:
            return np.asarray(self.class_scores(points, best), np.float32)
        scores = times_columns(self._rough[:-1], monomials(points, single=True))
        tops = self._class_tops(scores)
        if best is not None:
            tops.max(axis=0, out=best)
        return tops if self._one_each else self._summed(scores, tops)

    def decide(self, points: Array, best: Floats | None = None) -> Array:
        """The number of the most probable class, (rows,). `best` is as for `class_scores`."""
        if isinstance(points, np.ndarray) and points.shape[1] >= _MANY and self._screens:
            return self._screened(points, best)
        return first_largest(self.class_scores(points, best))

    @np.errstate(over="ignore", invalid="ignore")  # such points end up in doubt
    def _screened(self, points: Floats, best: Floats | None) -> Array:
        """Settle each point by the cheapest test that can, all but the last in single precision.

        A mixture's sum lies within the log of its count above its best Gaussian, so most points
        need no exponential. Only where rounding could matter are they scored in double.
        """
        scores = times_columns(self._rough, monomials(points, single=True))
        scores, slack = scores[:-1], scores[-1]
        tops = self._class_tops(scores)
        highest = tops.max(axis=0, out=best)
        codes, doubtful = _clear_winners(tops, highest - slack - self._log_most_gaussians)
        if doubtful.size and not self._one_each:
            sums = self._summed(scores.take(doubtful, axis=1), tops[:, doubtful])
            codes[doubtful], still = _clear_winners(sums, sums.max(axis=0) - slack[doubtful])
            doubtful = doubtful[still]
        if not slack.max() <= _FAR:
            doubtful = np.append(doubtful, np.flatnonzero(slack > _FAR))
        if doubtful.size:
            codes[doubtful] = first_largest(self.class_scores(points[:, doubtful]))
        return codes

    def _class_tops(self, scores: Floats) -> Floats:
        """Each class's best score, given rough scores."""
        if self._one_each:
            return scores
        tops = np.empty((len(self._spans), scores.shape[1]), scores.dtype)
        for top, span in zip(tops, self._spans, strict=True):
            np.maximum.reduce(scores[span], axis=0, out=top)
        return tops

    def _summed(self, scores: Floats, tops: Floats) -> Floats:
        """The log of each class's sum, given rough scores, which are overwritten."""
        for top, span in zip(tops, self._spans, strict=True):
            scores[span] -= top
        np.exp(np.maximum(scores, FLOOR, out=scores), out=scores)
        return np.asarray(tops + np.log(self._sorted_membership @ scores))

    @cached_property
    def _screens(self) -> bool:
        return self.expands and self.classes.n_classes < 256 and self.reach < _FAR_IN_SINGLE

    @cached_property
    def _rough(self) -> Floats:
        """The coefficients by class in single precision, then a row for twice their worst error.

        A sum of t terms errs by at most (t + 5) 2⁻²⁴ Σ|terms|, its factors' rounding included,
        and |z_i z_j| ≤ (z_i² + z_j²) / 2 makes that a combination of squares.
        """
        first, second = np.triu_indices(self.classes.n_features + 1)  # of (1, z) in each monomial
        sizes = np.abs(self.coefficients[self.classes.weights > 0]).max(axis=0)
        slack = np.zeros(len(sizes))
        slack[first == second] = np.bincount(first, sizes) + np.bincount(second, sizes)
        slack *= (len(sizes) + 5) * 2.0**-24
        by_class = self.coefficients[np.argsort(self.classes.owners, kind="stable")]
        return np.vstack([by_class, slack]).astype(np.float32)

    @cached_property
    def _spans(self) -> list[slice]:
        return class_spans(self.classes.owners)

    @cached_property
    def _sorted_membership(self) -> Floats:
        return np.eye(self.classes.n_classes, dtype=np.float32)[:, np.sort(self.classes.owners)]

    @cached_property
    def _log_most_gaussians(self) -> float:
        return float(np.log(np.bincount(self.classes.owners).max()))

    @cached_property
    def _one_each(self) -> bool:
        return np.array_equal(self.classes.owners, np.arange(self.classes.n_classes))


def _clear_winners(scores: Floats, bar: Floats) -> tuple[Array, Indices]:
    """The class that alone reaches the bar at each point, and the points that have no such one."""
    close = (scores >= bar).view(np.uint8)
    doubtful = np.flatnonzero(np.add.reduce(close, axis=0, dtype=np.uint8) != 1)
    close *= np.arange(len(close), dtype=np.uint8)[:, None]
    return close.max(axis=0), doubtful


def first_largest(scores: Array) -> Array:
    """`argmax(scores, axis=0)`, by whole-row operations, which are several times as fast."""
    xp = namespace(scores)
    count = scores.shape[0]
    if xp is not np or count > 255 or scores.shape[1] < 256:
        return xp.argmax(scores, axis=0)
    marks = (scores == scores.max(axis=0)).view(np.uint8)
    marks *= np.arange(count, 0, -1, dtype=np.uint8)[:, None]
    return count - np.maximum(marks.max(axis=0), 1)


def invert(matrices: Floats) -> tuple[Floats, Floats]:
    """½ log |S| and S⁻¹ of each positive definite S in (p, k, k)."""
    whiteners = invert_triangular(factors := np.linalg.cholesky(matrices))
    return np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1), whiteners.mT.copy() @ whiteners


def invert_triangular(lower: Floats) -> Floats:
    """Of each lower triangle in (p, n, n): `inv` would spend far longer on an LU of each."""
    count, n, _ = lower.shape
    if max(count, n) <= _SMALL:
        return np.linalg.inv(lower)
    inverse = np.zeros_like(lower)
    if n <= _SMALL:  # forward substitution, on all the triangles at once
        pivots = 1 / lower.diagonal(axis1=1, axis2=2)
        inverse[:, range(n), range(n)] = pivots
        for i in range(1, n):
            row = lower[:, i, None, :i] @ inverse[:, :i, :i]
            inverse[:, i, :i] = row[:, 0] * -pivots[:, i, None]
        return inverse
    half = n // 2
    inverse[:, :half, :half] = top = invert_triangular(lower[:, :half, :half])
    inverse[:, half:, half:] = bottom = invert_triangular(lower[:, half:, half:])
    inverse[:, half:, :half] = -bottom @ lower[:, half:, :half] @ top
    return inverse
