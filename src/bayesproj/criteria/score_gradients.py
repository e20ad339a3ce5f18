"""The derivatives of a sum Σ by_score × scores, in the Gaussians' moments and in the points."""

import numpy as np

from bayesproj.gaussians.scoring import Scorer, monomials, upper_triangle
from bayesproj.runtime.arrays import Floats


class ScoredPoints:
    """Points (k, rows) with their scores (g, rows), and what differentiating them needs."""

    def __init__(self, scorer: Scorer, points: Floats) -> None:
        self._scorer, self._points = scorer, points
        if scorer.expands:
            self._terms = monomials(points)
            self.scores: Floats = scorer.coefficients @ self._terms
        else:
            self._terms = scorer.whiteners @ points - scorer.white_means[:, :, None]
            squares = np.einsum("gkp,gkp->gp", self._terms, self._terms)
            self.scores = scorer.peaks[:, None] - squares / 2

    def by_moments(self, by_score: Floats) -> tuple[Floats, Floats]:
        """In the means (g, k) and covariances (g, k, k), with the points held still."""
        if self._scorer.expands:
            return moment_gradients(self._scorer, by_score @ self._terms.T)
        first = self._terms @ by_score[:, :, None]
        second = (self._terms * by_score[:, None, :]) @ self._terms.mT
        return _from_white_sums(self._scorer, by_score.sum(axis=1)[:, None, None], first, second)

    def by_points(self, by_score: Floats) -> Floats:
        """In the points, (k, rows)."""
        scorer, (k, n_rows) = self._scorer, self._points.shape
        if not scorer.expands:
            weighted = (self._terms * by_score[:, None, :]).reshape(-1, n_rows)
            return np.asarray(-scorer.whiteners.reshape(-1, k).T @ weighted)
        mixed = scorer.coefficients.T @ by_score
        gradients, start = mixed[1 : k + 1], k + 1
        for i in range(k):
            row = mixed[start : start + k - i]
            gradients[i] += np.einsum("jp,jp->p", row, self._points[i:])
            gradients[i:] += row * self._points[i]
            start += k - i
        return np.asarray(gradients)


def moment_gradients(scorer: Scorer, sums: Floats) -> tuple[Floats, Floats]:
    """Gradients in the moments, from `by_score @ monomials(points).T`, (g, terms)."""
    whiteners, centres = scorer.whiteners, scorer.white_means[:, :, None]
    k = centres.shape[1]
    (i, j, _), squares = upper_triangle(k), np.empty_like(whiteners)
    squares[:, i, j] = squares[:, j, i] = sums[:, k + 1 :]
    totals, raw = sums[:, 0, None, None], whiteners @ sums[:, 1 : k + 1, None]
    first = raw - totals * centres
    second = whiteners @ squares @ whiteners.mT - raw * centres.mT - centres * first.mT
    return _from_white_sums(scorer, totals, first, second)


def _from_white_sums(
    scorer: Scorer, totals: Floats, first: Floats, second: Floats
) -> tuple[Floats, Floats]:
    """From the pulled sums of 1, u and u uᵀ, where u is a point in a Gaussian's white frame."""
    whiteners = scorer.whiteners
    excess = second - totals * np.eye(second.shape[1])
    return (whiteners.mT @ first)[:, :, 0], whiteners.mT @ excess @ whiteners / 2
