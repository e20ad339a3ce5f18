"""The Gaussian classes of each training fold on any few columns, and their rank-one extensions.

Covariances are formed one column at a time, as a search meets them, so no n × n matrix is needed.
"""

from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats, Indices


class Factors(NamedTuple):
    """A class scores `peak − ‖whitener @ (chosen, 1)‖² / 2` on k chosen columns."""

    whiteners: Floats  # (f, m, k, k + 1)
    peaks: Floats  # (f, m, 1)


class Extension(NamedTuple):
    """Each candidate column given the chosen ones: a regression within each fold and class.

    Adding the column x adds `levels − (x + slopes · (chosen, 1))² × rates` to a class's score.
    """

    slopes: Floats  # (candidates, f, m, k + 1)
    rates: Floats  # (candidates, f, m, 1)
    levels: Floats  # (candidates, f, m, 1)


class FoldClasses:
    """Moments of m classes in each of f folds.

    Parameters
    ----------
    X : (rows, n) sorted by class; it is overwritten
    codes : (rows,) ascending class numbers
    weights : (f, rows), each row's weight in each fold; zero where it is held out
    priors : (m,)
    ridge_shape : (n,), what a ridge of 1 adds to each variance
    n_cached : how many columns of covariances to keep

    Attributes
    ----------
    sizes : (f, m) how many observations each class is worth, as in `ClassStatistics.sizes`
    """

    def __init__(
        self,
        X: Floats,
        codes: Indices,
        weights: Floats,
        priors: Floats,
        ridge_shape: Floats,
        n_cached: int,
    ) -> None:
        m = len(priors)
        bounds = np.searchsorted(codes, np.arange(m + 1)).tolist()
        self._spans = list(map(slice, bounds, bounds[1:]))
        ones = np.ones((len(X), 1))
        counts = self._sums(weights, ones)[:, :, 0]
        divisors = np.where(counts > 0, counts, np.inf)
        self._shares = weights / divisors[:, codes]
        squares = self._sums(self._shares**2, ones)[:, :, 0]
        self.sizes = np.maximum(counts, 1 / np.where(counts > 0, squares, np.inf))
        freedom = np.where(self.sizes > 1 + 1e-9, self.sizes - 1, 0)
        self._unbias = (self.sizes / np.where(freedom > 0, freedom, np.inf))[:, :, None]
        self._pool = (freedom / np.maximum(freedom.sum(axis=1, keepdims=True), 1e-300))[:, None, :]
        self._priors = np.where(counts > 0, priors, 0)
        self._ridge_shape = ridge_shape

        centres = np.zeros((m, X.shape[1]))
        for centre, span in zip(centres, self._spans, strict=True):
            if span.start < span.stop:
                centre[:] = X[span].mean(axis=0)
                X[span] -= centre
        self._centred = X
        self._offsets = self._sums(self._shares, X)
        self._means = centres + self._offsets
        squared = np.stack([self._shares[:, span] @ X[span] ** 2 for span in self._spans], axis=1)
        self._variances = np.maximum(squared - self._offsets**2, 0) * self._unbias
        self._cached: dict[int, Floats] = {}
        self._n_cached = n_cached

    def factors(self, chosen: Indices, shrinkage: Shrinkage) -> Factors:
        """Every fold's classifier on the chosen columns."""
        covariances = self._shrunk(self._covariances(chosen, chosen), shrinkage)
        covariances += np.diag(shrinkage.safe_ridge * self._ridge_shape[chosen])
        g, k = self.sizes.size, len(chosen)
        means, covariances = self._means[:, :, chosen].reshape(g, k), covariances.reshape(g, k, k)
        scorer = Scorer(
            GaussianClasses.unchecked(
                means, covariances, self._priors.ravel(), np.arange(g), np.ones(g)
            )
        )
        affine = np.concatenate([scorer.whiteners, -scorer.white_means[:, :, None]], axis=2)
        shape = self.sizes.shape
        return Factors(affine.reshape(*shape, k, k + 1), scorer.peaks.reshape(*shape, 1))

    def extension(
        self, chosen: Indices, factors: Factors, candidates: Indices, shrinkage: Shrinkage
    ) -> Extension:
        """The row that each candidate would add to each Cholesky factor: a rank-one update."""
        crosses = self._shrunk(self._covariances(chosen, candidates), shrinkage)
        rows = factors.whiteners[..., :-1] @ crosses
        ridge = shrinkage.safe_ridge * self._ridge_shape[candidates]
        unexplained = self._shrunk(self._variances[:, :, candidates], shrinkage)
        unexplained -= np.einsum("fmkc,fmkc->fmc", rows, rows)
        unexplained = (np.maximum(unexplained, 0) + ridge)[:, :, None]
        slopes = -factors.whiteners.mT @ rows
        slopes[:, :, -1] -= self._means[:, :, candidates]
        parts = slopes, 0.5 / unexplained, -0.5 * np.log(unexplained)
        return Extension(*(part.transpose(3, 0, 1, 2).astype(np.float32, "C") for part in parts))

    def _shrunk(self, entries: Floats, shrinkage: Shrinkage) -> Floats:
        """`Shrinkage.apply` without the ridge, on any entries (f, m, ...) of the covariances."""
        flat = entries.reshape(*self.sizes.shape, -1)
        borrowed = shrinkage.borrowed(self.sizes)[:, :, None]
        return np.reshape((1 - borrowed) * flat + borrowed * (self._pool @ flat), entries.shape)

    def _covariances(self, chosen: Indices, others: Indices) -> Floats:
        """(f, m, chosen, others)"""
        result = np.empty((*self.sizes.shape, len(chosen), len(others)))
        for place, column in enumerate(chosen.tolist()):
            result[:, :, place] = self._covariances_with(column)[:, :, others]
        return result

    def _covariances_with(self, column: int) -> Floats:
        result = self._cached.pop(column, None)
        if result is None:
            result = self._sums(self._shares * self._centred[:, column], self._centred)
            result -= self._offsets * self._offsets[:, :, column, None]
            result *= self._unbias
        self._cached[column] = result
        if len(self._cached) > self._n_cached:
            del self._cached[next(iter(self._cached))]
        return result

    def _sums(self, weights: Floats, X: Floats) -> Floats:
        return np.stack([weights[:, span] @ X[span] for span in self._spans], axis=1)
