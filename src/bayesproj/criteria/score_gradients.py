"""The derivatives of a sum Σ by_score × scores, in the Gaussians' moments and in the points."""

from functools import cache

import numpy as np

from bayesproj.gaussians.scoring import Scorer, monomials
from bayesproj.runtime.arrays import Floats, Indices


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
        return point_gradients(scorer.coefficients, by_score, self._terms[: k + 1])


@cache
def symmetric_terms(k: int) -> Indices:
    """The place among the monomials of each entry of (1, z)(1, z)ᵀ, (k + 1, k + 1)."""
    first, second = np.triu_indices(k + 1)
    places = np.empty((k + 1, k + 1), np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return places


def point_gradients(coefficients: Floats, by_score: Floats, affine: Floats) -> Floats:
    """The gradient in the points z, (..., k, rows), given `affine`, which holds (1, z)."""
    *lead, size, n_rows = affine.shape
    places, squares = symmetric_terms(size - 1)[1:], symmetric_terms(size - 1).diagonal()[1:]
    if by_score.shape[-2] < n_rows / 8:  # spread whichever is smaller into whole matrices
        doubled = coefficients.copy()
        doubled[..., squares] *= 2
        mixed = doubled.take(places.ravel(), axis=-1).mT @ by_score
    else:
        by_term = coefficients.mT @ by_score
        by_term[..., squares, :] *= 2
        mixed = by_term.take(places.ravel(), axis=-2)
    mixed = mixed.reshape(*lead, size - 1, size, n_rows)
    return np.asarray(np.einsum("...ijr,...jr->...ir", mixed, affine))


def moment_gradients(scorer: Scorer, sums: Floats) -> tuple[Floats, Floats]:
    """Gradients in the moments, from `by_score @ monomials(points).T`, (g, terms)."""
    whiteners, centres = scorer.whiteners, scorer.white_means[:, :, None]
    k = centres.shape[1]
    squares = sums[:, symmetric_terms(k)[1:, 1:]]
    totals, raw = sums[:, 0, None, None], whiteners @ sums[:, 1 : k + 1, None]
    first = raw - totals * centres
    second = whiteners @ squares @ whiteners.mT - raw * centres.mT - centres * first.mT
    return _from_white_sums(scorer, totals, first, second)


def _from_white_sums(
    scorer: Scorer, totals: Floats, first: Floats, second: Floats
) -> tuple[Floats, Floats]:
    """From the weighted sums of 1, u and u uᵀ, where u is a point in a Gaussian's white frame."""
    whiteners = scorer.whiteners
    excess = second - totals * np.eye(second.shape[1])
    return (whiteners.mT @ first)[:, :, 0], whiteners.mT @ excess @ whiteners / 2
