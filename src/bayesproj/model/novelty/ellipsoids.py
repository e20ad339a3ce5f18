"""The classes' extent in all of the features, not only on the axes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesproj.gaussians.low_rank import LEAST_VARIANCE, LowRankGaussian
from bayesproj.runtime.arrays import Floats, Indices, cache_blocks
from bayesproj.runtime.documents import Fields


@dataclass(frozen=True, eq=False)
class Ellipsoids:
    """g ellipsoids, each of one class, and each placed at one or several centres.

    Let u be a row's r coordinates along the directions of `gaussian`. Its squared distance from an
    ellipsoid is the least ‖whitener (u − centre)‖², plus the squared length that u leaves out times
    the residual precision.

    Attributes
    ----------
    gaussian : that of all the rows, whatever their class
    classes : (g,) the class of each ellipsoid
    whiteners : (g, r, r)
    centres, owners : (c, r), and (c,) the ellipsoid of each, in rising order
    residual_precisions : (g,) 1 / the variance of any other direction; 0 if those don't count
    """

    gaussian: LowRankGaussian
    classes: Indices
    whiteners: Floats
    centres: Floats
    owners: Indices
    residual_precisions: Floats

    @classmethod
    def from_fields(cls, fields: Fields, n_features: int, n_classes: int) -> Self:
        gaussian = LowRankGaussian.from_fields(fields, n_features)
        classes, owners = (np.array(fields.items(x, int), np.intp) for x in ("classes", "owners"))
        g, r = len(classes), len(gaussian.directions)
        precisions = fields.array("residual_precisions", (g,))
        if not (g and np.isin(classes, range(n_classes)).all()):
            raise ValueError(f'"classes" must hold class numbers from 0 to {n_classes - 1}.')
        if (np.diff(owners) < 0).any() or np.unique(owners).tolist() != list(range(g)):
            raise ValueError('"owners" must give every ellipsoid its centres, in order.')
        if (precisions < 0).any():
            raise ValueError('"residual_precisions" must not be below 0.')
        whiteners = fields.array("whiteners", (g, r, r))
        centres = fields.array("centres", (len(owners), r))
        return cls(gaussian, classes, whiteners, centres, owners, precisions)

    def fields(self) -> dict[str, Any]:
        names = "classes", "whiteners", "centres", "owners", "residual_precisions"
        return self.gaussian.fields() | {name: getattr(self, name) for name in names}

    def distances(self, X: Floats) -> Floats:
        """The squared distance of each complete row from each ellipsoid, (g, rows)."""
        (g, r, _), centres = self.whiteners.shape, self.white_centres
        offsets = centres - centres[:, :1]  # measured from the first, so that no digits are lost
        distances = np.empty((g, len(X)))
        for rows in cache_blocks(len(X), X.shape[1] + g * r, least=64):
            inside, outside = self.gaussian.coordinates(X[rows])
            white = (self.whiteners.reshape(-1, r) @ inside).reshape(g, r, -1)
            white -= centres[:, 0, :, None]
            nearer = (np.vecdot(offsets, offsets)[..., None] - 2 * offsets @ white).min(axis=1)
            distances[:, rows] = np.einsum("gri,gri->gi", white, white) + nearer
            distances[:, rows] += self.residual_precisions[:, None] * outside
        return distances

    def total_covariance(self, features: Indices) -> Floats:
        """That of some standardised features, over all of the ellipsoids and their centres."""
        inside = np.linalg.inv(self.whiteners.mT @ self.whiteners).mean(axis=0)
        inside += self.centres.T @ self.centres / len(self.centres)
        directions, precision = (
            self.gaussian.directions[:, features],
            self.residual_precisions.mean(),
        )
        outside = 1 / precision if precision else LEAST_VARIANCE
        return np.asarray(directions.T @ inside @ directions + outside * np.eye(len(features)))

    @cached_property
    def white_centres(self) -> Floats:
        """Each ellipsoid's centres, whitened; (g, most, r). One with fewer repeats its last."""
        counts = np.bincount(self.owners)[:, None]
        places = counts.cumsum()[:, None] - counts + np.minimum(np.arange(counts.max()), counts - 1)
        return np.asarray(self.centres[places] @ self.whiteners.mT)
