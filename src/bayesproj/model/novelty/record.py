"""What a model holds in order to measure novelty."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.low_rank import LowRankGaussian
from bayesproj.model.novelty.ellipsoids import Ellipsoids
from bayesproj.model.novelty.survival import SurvivalFunction
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.documents import Fields

#: A row is atypical if its p-value is below this.
ATYPICAL = 0.01
#: It is grossly unlike every class if it lies so many times as far as the nearest atypical row.
GROSS = 3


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
