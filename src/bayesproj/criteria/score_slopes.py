"""The derivatives of a sum Σ pulls × scores, in the Gaussians' moments and in the points."""

import numpy as np

from bayesproj.gaussians.scoring import Scorer, monomials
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

    def by_moments(self, pulls: Floats) -> tuple[Floats, Floats]:
        """In the means (g, k) and covariances (g, k, k), with the points held still."""
        scorer, k = self._scorer, len(self._points)
        whiteners, centres = scorer.whiteners, scorer.white_means[:, :, None]
        if scorer.expands:
            sums = pulls @ self._terms.T
            totals = sums[:, 0, None, None]
            raw = whiteners @ sums[:, 1 : k + 1, None]
            first = raw - totals * centres
            second = whiteners @ sums[:, _square_terms(k)] @ whiteners.mT
            second -= raw * centres.mT + centres * first.mT
        else:
            totals = pulls.sum(axis=1)[:, None, None]
            first = self._terms @ pulls[:, :, None]
            second = (self._terms * pulls[:, None, :]) @ self._terms.mT
        second -= totals * np.eye(k)
        return (whiteners.mT @ first)[:, :, 0], whiteners.mT @ second @ whiteners / 2

    def by_points(self, pulls: Floats) -> Floats:
        """In the points, (k, rows)."""
        scorer, (k, n_rows) = self._scorer, self._points.shape
        if not scorer.expands:
            weighted = (self._terms * pulls[:, None, :]).reshape(-1, n_rows)
            return -scorer.whiteners.reshape(-1, k).T @ weighted
        mixed = scorer.coefficients.T @ pulls
        slopes, start = mixed[1 : k + 1], k + 1
        for i in range(k):
            row = mixed[start : start + k - i]
            slopes[i] += np.einsum("jp,jp->p", row, self._points[i:])
            slopes[i:] += row * self._points[i]
            start += k - i
        return np.asarray(slopes)


def _square_terms(k: int) -> np.ndarray:
    """Which of the `monomials` is z_i z_j, (k, k)."""
    low, high = np.minimum.outer(range(k), range(k)), np.maximum.outer(range(k), range(k))
    return np.asarray(k + 1 + low * k - low * (low + 1) // 2 + high)
