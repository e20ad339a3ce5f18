"""The log loss of several additive models at once, and its gradient."""

from typing import NamedTuple

import numpy as np

from bayesproj.additive.curves import Basis
from bayesproj.model.additive_member import relative_odds
from bayesproj.runtime.arrays import Array, Floats


class Weights(NamedTuple):
    """Views of one vector, which holds the weights of s models.

    Attributes
    ----------
    axes : (s, k, d) before the gates and the units of the features
    gates : (s, cells) the log of a factor on all features of a cell, by which training can quickly
        silence or stress a column as a whole
    means, offsets : (s, Gaussians, k) and (s, Gaussians, 1), with each class's Gaussians together
    """

    axes: Floats
    gates: Floats
    means: Floats
    offsets: Floats

    def of(self, models: slice) -> "Weights":
        return Weights(*(part[models] for part in self))


class AdditiveLoss:
    """Models that see the same minibatches, each with its own weight for every row.

    That is how the folds of a validation and the final model train together, in shared products.
    """

    def __init__(self, basis: Basis, n_models: int, n_classes: int, k: int, n_subclasses: int):
        self._units, self._sources = basis.units, basis.curves.sources
        self._starts = np.unique(self._sources, return_index=True)[1]
        self._classes = np.arange(n_classes)[:, None]
        n_gaussians, n_cells = n_classes * n_subclasses, len(basis.curves.columns)
        self._shapes = (k, len(self._units)), (n_cells,), (n_gaussians, k), (n_gaussians, 1)
        self._ends = (n_models * np.cumsum([0, *map(np.prod, self._shapes)])).tolist()
        #: The length of the vector of weights.
        self.size: int = self._ends[-1]

    def split(self, vector: Floats) -> Weights:
        parts = zip(self._ends, self._ends[1:], self._shapes, strict=False)
        return Weights(*(vector[start:end].reshape(-1, *shape) for start, end, shape in parts))

    def gains(self, weights: Weights) -> Floats:
        """What the `axes` are multiplied by to act on the features, (s, 1, d)."""
        gates = np.exp(weights.gates).take(self._sources, axis=1)
        return np.asarray((gates * self._units)[:, None])

    def gradient(
        self, weights: Weights, features: Floats, codes: Array, row_weights: Floats, out: Weights
    ) -> None:
        """Fill `out` with the gradient of the weighted sum of the rows' log losses.

        `features` is (d, rows), `codes` (rows,) and `row_weights` (s, rows).
        """
        (s, k, d), gains = weights.axes.shape, self.gains(weights)
        axes = weights.axes * gains
        points = (axes.reshape(-1, d) @ features).reshape(s, k, -1)
        scores = weights.means @ points
        scores += weights.offsets
        by_class = relative_odds(scores).reshape(s, len(self._classes), -1, len(codes))
        class_odds = by_class.sum(axis=2)
        # A score's slope is its Gaussian's share of all odds, less its share of the true class's.
        factors = 1 / class_odds.sum(axis=1, keepdims=True) - (codes == self._classes) / class_odds
        by_class *= (factors * row_weights[:, None])[:, :, None]
        slopes = scores
        np.matmul(slopes, points.mT, out=out.means)
        slopes.sum(axis=2, keepdims=True, out=out.offsets)
        pulls = (weights.means.mT @ slopes).reshape(s * k, -1)
        np.matmul(pulls, features.T, out=out.axes.reshape(-1, d))
        by_feature = np.einsum("skd,skd->sd", out.axes, axes)
        np.add.reduceat(by_feature, self._starts, axis=1, out=out.gates)
        np.multiply(out.axes, gains, out=out.axes)
