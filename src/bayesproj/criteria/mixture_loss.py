"""The smooth error on rows, as a function of the Gaussians themselves and of their axes."""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.sample_loss import LossRows, row_gradients
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer, invert_triangular
from bayesproj.runtime.arrays import Floats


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
