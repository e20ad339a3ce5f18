"""The smooth error of the Gaussian classifier on rows, by its axes or by all of its parameters."""

from functools import cache
from typing import NamedTuple

import numpy as np

from bayesproj.criteria import chain
from bayesproj.criteria.chain import Gradients, Objective
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import FLOOR, Scorer, invert_triangular, monomials
from bayesproj.runtime.arrays import Floats, Indices, cache_blocks
from bayesproj.runtime.threads import thread_map

#: Added before the log is taken, so that a descent ends once the rows are all but separated.
_NEGLIGIBLE = 1e-4


class LossRows(NamedTuple):
    """Rows in single precision, with their classes. Leading axes are folds.

    Attributes
    ----------
    columns : (..., n, rows)
    own : (..., m, rows), 1 for the row's class
    weights : (..., rows), summing to 1
    stakes : (..., m, rows), how much it matters to lose to each class; None if the same for all
    """

    columns: Floats
    own: Floats
    weights: Floats
    stakes: Floats | None = None


def sample_loss(classes: GaussianClasses, rows: LossRows, shape: tuple[float, float]) -> Objective:
    """The log of the rows' mean loss, as a function of the projection, or of one for each fold.

    The rows move with the projection, and so do the Gaussians, one to a class, that classify them.
    With `shape` = (sharpness, power), a row's loss is 1 − p^power, where p is its class's posterior
    once the log densities are multiplied by the sharpness. A low power keeps a gradient on rows
    that are well on the wrong side; a high sharpness makes the loss more nearly a count of errors.
    """
    (sharpness, power), (*lead, _, n_rows) = shape, rows.columns.shape

    def value_and_gradient(projection: Floats) -> tuple[float, Floats]:
        size, through_rows = projection.shape[-2] + 1, np.zeros(projection.shape)
        values_each = len(classes.means) + projection[..., 0].size * size // 2
        blocks = [
            LossRows._make(None if part is None else part[..., block] for part in rows)
            for block in cache_blocks(n_rows, values_each, least=256)
        ]

        def criterion(projected: GaussianClasses) -> Gradients:
            forms = chain.quadratic_forms(projected)
            # Single precision is too rough if a narrow Gaussian lies far from the origin.
            near = np.vecdot(forms[:, 0, 1:], projected.means).min() > -1e3
            sharp = np.multiply(sharpness, forms, dtype=np.float32 if near else np.float64)
            sharp = sharp.reshape(*lead, -1, size, size)
            parts = thread_map(lambda part: row_gradients(sharp, projection, part, power), blocks)
            value, sums, through_rows[:] = map(sum, zip(*parts, strict=True))
            by_moments = chain.moment_gradients(forms, np.reshape(sums, forms.shape))
            return Gradients(max(value, 0.0) + _NEGLIGIBLE, *by_moments)

        value, gradient = chain.objective(classes, criterion)(projection)
        return float(np.log(value)), (sharpness * gradient + through_rows) * (power / value)

    return value_and_gradient


def row_gradients(
    forms: Floats, axes: Floats, rows: LossRows, power: float, membership: Floats | None = None
) -> tuple[float, Floats, Floats]:
    """The rows' loss Σ weight (1 − p^power), and its derivatives divided by `power`.

    `forms` are the Gaussians' `quadratic_forms` on the `axes`. If a class has several Gaussians,
    `membership` (m, g) is 1 where it owns one. The derivatives are Σ w x xᵀ for each Gaussian,
    with w the derivative in its log density at the row, and the gradient in the axes through the
    rows.
    """
    *lead, size, _ = forms.shape
    flat, (upper, factors, places) = forms.reshape(*lead, -1), _monomial_places(size)
    terms = monomials((axes.astype(np.float32) @ rows.columns).astype(forms.dtype, copy=False))
    odds = (flat.take(upper, axis=-1) * factors) @ terms
    odds -= odds.max(axis=-2, keepdims=True)
    np.exp(np.maximum(odds, FLOOR, out=odds), out=odds)
    by_class = odds if membership is None else membership @ odds
    true = np.einsum("...cr,...cr->...r", by_class, rows.own)
    total = (by_class if rows.stakes is None else by_class * rows.stakes).sum(axis=-2)
    gains = rows.weights * (true / total) ** power
    by_odds, by_total = rows.own * (-gains / true)[..., None, :], (gains / total)[..., None, :]
    by_odds += by_total if rows.stakes is None else by_total * rows.stakes
    odds *= by_odds if membership is None else membership.mT @ by_odds
    odds *= abs(odds) > 1e-20  # smaller products would be subnormal numbers, which are slow
    sums = (odds @ terms.mT).take(places, axis=-1)
    mixed = (flat[..., size:].mT @ odds).reshape(*lead[:-1], size - 1, size, -1)
    by_point = np.einsum("...ijr,...jr->...ir", mixed, terms[..., :size, :])
    by_axes = -(by_point.astype(np.float32, copy=False) @ rows.columns.mT)
    return float((rows.weights - gains).sum(dtype=np.float64)), sums, by_axes


@cache
def _monomial_places(size: int) -> tuple[Indices, Floats, Indices]:
    """Each monomial's entry in a flattened Q and its factor in −xᵀQx / 2; each entry's monomial."""
    first, second = np.triu_indices(size)
    places = np.empty((size, size), np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return first * size + second, np.where(first == second, -0.5, -1).astype(np.float32), places


class Moves(NamedTuple):
    """Departures from the starting model, each in a unit that suits it.

    A Gaussian that whitened a point to u now whitens it to `gaussians @ (1, u)`.
    """

    gaussians: Floats  # (g, k, k + 1): a shift, then a lower triangle with the logs of its diagonal
    log_shares: Floats  # (g,), before each class's shares are made to sum to 1
    axes: Floats  # (k, n)


class MixtureLoss:
    """A row's loss is 1 − p^power, with p its class's posterior.

    The parameters are one vector that holds the `Moves`, so 0 is the start. The priors stay.

    Parameters
    ----------
    start : the classes on the `axes`, (k, n)
    axis_units : (n,), how far a move of 1 takes each coefficient of an axis
    """

    def __init__(
        self, start: GaussianClasses, axes: Floats, axis_units: Floats, power: float
    ) -> None:
        scorer, (g, k) = Scorer(start), start.means.shape
        self.dtype, self.size = scorer.working_type, g * k * (k + 1) + g + axes.size
        self._start, self._axes, self._axis_units, self._power = start, axes, axis_units, power
        # These matrices take (1, z) to (1, u).
        self._whiteners = np.zeros((g, k + 1, k + 1), self.dtype)
        self._whiteners[:, 0, 0], self._whiteners[:, 1:, 0] = 1, -scorer.white_means
        self._whiteners[:, 1:, 1:] = scorer.whiteners
        self._peaks = scorer.peaks - np.log(start.shares)
        self._membership = scorer.membership.astype(self.dtype)
        self._minus_transposes = -self._whiteners.mT.copy()
        self._free = np.tri(k, k + 1, 1, self.dtype)

    def moves(self, parameters: Floats) -> Moves:
        """Views of the parts of the vector."""
        (g, k), end = self._start.means.shape, -self._axes.size
        gaussians, axes = parameters[: end - g].reshape(g, k, -1), parameters[end:].reshape(k, -1)
        return Moves(gaussians, parameters[end - g : end], axes)

    def model(self, parameters: Floats) -> tuple[Floats, GaussianClasses]:
        """The axes, and the classes on them."""
        whiteners, _, shares, axes = self._moved(self.moves(parameters.astype(np.float64)))
        factors, start = invert_triangular(whiteners[:, :, 1:]), self._start
        moments = -np.matvec(factors, whiteners[:, :, 0]), factors @ factors.mT
        return axes, GaussianClasses.unchecked(*moments, start.priors, start.owners, shares)

    def gradient(self, parameters: Floats, rows: LossRows) -> Floats:
        """The gradient of the rows' loss, over `power`."""
        moves, owners = self.moves(parameters), self._start.owners
        whiteners, diagonals, shares, axes = self._moved(moves)
        forms = whiteners.mT.copy() @ whiteners
        forms[:, 0, 0] -= 2 * (self._peaks + np.log(shares) + np.log(diagonals).sum(axis=1))
        _, sums, by_axes = row_gradients(forms, axes, rows, self._power, self._membership)
        by_gaussians, totals = whiteners @ sums @ self._minus_transposes, sums[:, 0, 0]
        by_gaussians *= self._free
        by_diagonals = np.einsum("gii->gi", by_gaussians[:, :, 1:])
        by_diagonals[:] = by_diagonals * diagonals + totals[:, None]
        by_shares = totals - shares * np.bincount(owners, totals)[owners]
        parts = by_gaussians, by_shares, by_axes * self._axis_units
        return np.concatenate(parts, axis=None, dtype=self.dtype)

    def _moved(self, moves: Moves) -> tuple[Floats, Floats, Floats, Floats]:
        """The maps from (1, z) to u, the diagonals of their moves, the shares and the axes."""
        changes, owners = moves.gaussians.copy(), self._start.owners
        np.exp(diagonals := np.einsum("gii->gi", changes[:, :, 1:]), out=diagonals)
        shares = self._start.shares * np.exp(moves.log_shares)
        shares /= np.bincount(owners, shares)[owners]
        return (
            changes @ self._whiteners,
            diagonals,
            shares,
            self._axes + moves.axes * self._axis_units,
        )
