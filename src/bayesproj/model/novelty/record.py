"""What a model holds in order to measure novelty."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.low_rank import LEAST_VARIANCE, LowRankGaussian
from bayesproj.model.novelty.survival import SurvivalFunction
from bayesproj.runtime.arrays import Floats, Indices, cache_blocks
from bayesproj.runtime.documents import Fields

#: A row is atypical if its p-value is below this.
ATYPICAL = 0.01
#: It is grossly unlike every class if it lies so many times as far as the nearest atypical row.
GROSS = 3
#: The ellipsoids span every feature if there are no more than this.
MOST_DIRECTIONS = 64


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
        directions = self.gaussian.directions[:, features]
        precision = self.residual_precisions.mean()
        outside = 1 / precision if precision else LEAST_VARIANCE
        return np.asarray(directions.T @ inside @ directions + outside * np.eye(len(features)))

    @cached_property
    def white_centres(self) -> Floats:
        """Each ellipsoid's centres, whitened; (g, most, r). One with fewer repeats its last."""
        counts = np.bincount(self.owners)[:, None]
        places = counts.cumsum()[:, None] - counts + np.minimum(np.arange(counts.max()), counts - 1)
        return np.asarray(self.centres[places] @ self.whiteners.mT)


@dataclass(frozen=True, eq=False)
class Novelty:
    """Where genuine rows lie, in the features that the model reads, before any warp.

    Attributes
    ----------
    ellipsoids : the classes, from which distances are measured
    nearest_class, own_class : how far held-out rows lay from the nearest class, and from their own
    usual_atypical, usual_gross : the shares of such rows in the training input. A scene has more
        than its labelled pixels do.
    calibrated : whether held-out rows gave the p-values. If a chi-square did, real tails may be
        longer, so a row is gross only if it also leaves the training range.
    """

    ellipsoids: Ellipsoids
    nearest_class: SurvivalFunction
    own_class: SurvivalFunction
    usual_atypical: float = ATYPICAL
    usual_gross: float = 0.0
    calibrated: bool = True

    @classmethod
    def uncalibrated(cls, ellipsoids: Ellipsoids, n_dimensions: int) -> Self:
        """For want of held-out rows, the distances are taken for those of true Gaussians."""
        chi_square = SurvivalFunction.chi_square(n_dimensions)
        return cls(ellipsoids, chi_square, chi_square, 5 * ATYPICAL, 0, False)

    @classmethod
    def on_axes(cls, axes: Floats, centre: Floats, classes: GaussianClasses, spans: Floats) -> Self:
        """For a model that had no rows: its own Gaussians, on its axes (k, d) alone.

        `spans` (d,) are the features' ranges, of which a quarter stands for a standard deviation.
        """
        scales, each = np.where(spans > 0, spans / 4, 1), np.arange(len(classes.means))
        overall = LowRankGaussian(centre, scales, axes * scales, np.zeros(len(axes)), 1)
        whiteners = np.linalg.inv(np.linalg.cholesky(classes.covariances))
        ellipsoids = Ellipsoids(overall, classes.owners, whiteners, classes.means, each, 0.0 * each)
        return cls.uncalibrated(ellipsoids, len(axes))

    @classmethod
    def from_fields(cls, fields: Fields, n_features: int, n_classes: int) -> Self:
        return cls(
            Ellipsoids.from_fields(fields, n_features, n_classes),
            SurvivalFunction.from_fields(fields.section("nearest_class")),
            SurvivalFunction.from_fields(fields.section("own_class")),
            fields.number("usual_atypical"),
            fields.number("usual_gross"),
            fields.scalar("calibrated", bool),
        )

    def fields(self) -> dict[str, Any]:
        parts = {x: asdict(getattr(self, x)) for x in ("nearest_class", "own_class")}
        others = {x: getattr(self, x) for x in ("usual_atypical", "usual_gross", "calibrated")}
        return self.ellipsoids.fields() | parts | others
