"""The smooth error on rows, as a function of the Gaussians themselves and of their axes."""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.sample_loss import LossRows, exponentials, loss_of_odds
from bayesproj.criteria.score_gradients import point_gradients, symmetric_terms
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.inverses import invert_triangular
from bayesproj.gaussians.scoring import Scorer, expand, monomials
from bayesproj.runtime.arrays import Floats


class Moves(NamedTuple):
    """Departures from the starting model, each in a unit that suits it.

    A Gaussian that whitened a point to u now whitens it to `stretches @ u − shifts`.
    """

    stretches: Floats  # (g, k, k), lower triangular, with the logs of the diagonal
    shifts: Floats  # (g, k)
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
        scorer = Scorer(start)
        self.dtype = dtype = scorer.working_type
        self._start, self._power = start, power
        self._whiteners, self._white_means, self._peaks, self._shares, self._membership = (
            values.astype(dtype)
            for values in (
                scorer.whiteners,
                scorer.white_means,
                scorer.peaks,
                start.shares,
                scorer.membership,
            )
        )
        self._axes, self._axis_units = axes, axis_units
        g, k = start.means.shape
        self._shapes = (g, k, k), (g, k), (g,), axes.shape
        self._ends = np.cumsum([np.prod(shape) for shape in self._shapes]).tolist()
        self._lower = np.tri(k, dtype=dtype)

    @property
    def size(self) -> int:
        return int(self._ends[-1])

    def moves(self, parameters: Floats) -> Moves:
        """Views of the parts of the vector."""
        bounds = zip([0, *self._ends], self._ends, self._shapes, strict=False)
        return Moves(*(parameters[start:end].reshape(shape) for start, end, shape in bounds))

    def model(self, parameters: Floats) -> tuple[Floats, GaussianClasses]:
        """The axes, and the classes on them."""
        moves, start = self.moves(parameters.astype(np.float64)), self._start
        whiteners, white_means, shares = self._moved(moves)
        factors = invert_triangular(whiteners)
        means = (factors @ white_means[:, :, None])[:, :, 0]
        shares /= np.bincount(start.owners, shares)[start.owners]  # now in double precision
        return self._axes + moves.axes * self._axis_units, GaussianClasses.unchecked(
            means, factors @ factors.mT, start.priors, start.owners, shares
        )

    def gradient(self, parameters: Floats, rows: LossRows) -> Floats:
        """The gradient of the rows' loss, over `power`."""
        moves, owners, k = self.moves(parameters), self._start.owners, len(self._axes)
        whiteners, white_means, shares = self._moved(moves)
        log_diagonals = moves.stretches.diagonal(axis1=1, axis2=2)
        peaks = self._peaks + np.log(shares / self._shares) + log_diagonals.sum(axis=1)
        coefficients = expand(whiteners, white_means, peaks)
        axes = (self._axes + moves.axes * self._axis_units).astype(np.float32)
        terms = monomials((axes @ rows.columns).astype(self.dtype, copy=False))
        by_score = exponentials(coefficients @ terms)
        by_score *= loss_of_odds(self._membership @ by_score, rows, self._power)[1][owners]
        by_score *= abs(by_score) > 1e-20  # smaller products would be subnormal, which is slow

        # Σ by_score (1, z)(1, z)ᵀ for each Gaussian, then Σ by_score u (1, z)ᵀ for its whitened u.
        sums = (by_score @ terms.T)[:, symmetric_terms(k)]
        white_sums = whiteners @ sums[:, 1:] - white_means[:, :, None] * sums[:, None, 0]
        totals, firsts = sums[:, 0, 0], white_sums[:, :, 0]
        gradient = np.empty_like(parameters)
        by = self.moves(gradient)
        np.multiply(firsts[:, :, None], self._white_means[:, None, :], out=by.stretches)
        by.stretches[...] -= white_sums[:, :, 1:] @ self._whiteners.mT
        diagonals = np.einsum("gii->gi", by.stretches)
        diagonals *= np.exp(log_diagonals)
        diagonals += totals[:, None]
        by.stretches[...] *= self._lower
        by.shifts[...] = firsts
        by.log_shares[...] = totals - shares * (self._membership @ totals)[owners]
        by_point = point_gradients(coefficients, by_score, terms[: k + 1])
        by.axes[...] = by_point @ rows.columns.T * self._axis_units
        return gradient

    def _moved(self, moves: Moves) -> tuple[Floats, Floats, Floats]:
        """Each Gaussian's whitener, whitened mean and share."""
        stretches = moves.stretches.copy()
        np.exp(diagonals := np.einsum("gii->gi", stretches), out=diagonals)
        white_means = (stretches @ self._white_means[:, :, None])[:, :, 0] + moves.shifts
        shares = self._shares * np.exp(moves.log_shares)
        shares /= (self._membership @ shares)[self._start.owners]
        return stretches @ self._whiteners, white_means, shares
