"""Classes of several Gaussians each, and the axes that suit them."""

from dataclasses import replace

import numpy as np

from bayesproj.criteria.sample_loss import LossRows, sample_loss
from bayesproj.gaussians.classes import GaussianClasses, whiten
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.gaussians.subclasses import subclass_gaussians
from bayesproj.model.record import MemberParameters
from bayesproj.projection.axes import SOFT, SOFT_STEPS, WARM_UP_STEPS, AxisSearch
from bayesproj.projection.workspace import Workspace
from bayesproj.runtime.arrays import Floats
from bayesproj.search.descent import best_basins, orthonormal
from bayesproj.search.starts import spectral_starts
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import thinned
from bayesproj.validation.splits import affordable_rows

#: Rows are clustered on at least so many axes: fewer would hide modes that others could part.
_GUIDE_AXES, _GUIDE_SUBCLASSES = 16, 8
#: Each subclass borrows so many rows' worth of the covariance pooled within subclasses.
SUBCLASS_SHRINKAGE = Shrinkage(8.0, 0.005)


class Mixtures:
    """Subclasses of one training set of a workspace.

    Parameters
    ----------
    axes : (k, d) those that suit one Gaussian to a class
    guide : at least as many, on which rows are clustered
    refine : whether to move the axes, within the span of the guide, to suit subclasses
    """

    def __init__(
        self, space: Workspace, fold: int, axes: Floats, guide: Floats, refine: bool
    ) -> None:
        rows = space.sets[fold].rows
        assert rows is not None
        self._space, self._fold, self._rows, self._guide = space, fold, rows, guide
        self._points = self._on(guide).X
        self.axes = self._refined(axes) if refine and len(axes) < len(guide) else axes

    def classes(
        self, most: int, shrinkage: Shrinkage, axes: Floats | None = None
    ) -> GaussianClasses:
        """The shrunk classes on the axes, with up to `most` Gaussians in each."""
        axes, priors = self.axes if axes is None else axes, self._space.own_priors[self._fold]
        raw, sizes = subclass_gaussians(self._on(axes), self._points, priors, most)
        return raw.with_moments(raw.means, shrinkage.apply(raw.covariances, sizes, axes @ axes.T))

    def _refined(self, axes: Floats) -> Floats:
        """Refinement again, under a middling number of subclasses, from fresh starts too."""
        priors = self._space.search_priors[self._fold]
        classes = self.classes(_GUIDE_SUBCLASSES, SUBCLASS_SHRINKAGE, self._guide).with_priors(
            priors
        )
        white, whitener = whiten(classes)
        kept = thinned(self._rows.codes, affordable_rows(len(white.means)) // 2)
        columns = (whitener @ (self._points[kept] - classes.centre).T).astype(np.float32)
        weights = self._rows.take(kept).balanced_weights(priors).astype(np.float32)
        _, own, _, stakes = self._space.labelled(columns, self._rows.codes[kept], weights)
        stakes = None if stakes is None else stakes[white.owners]
        loss = sample_loss(white, LossRows(columns, own[white.owners], weights, stakes), SOFT)
        to_basis = whitener @ self._guide
        starts = [
            orthonormal(axes @ np.linalg.pinv(to_basis)),
            *spectral_starts(white, len(axes))[:2],
        ]
        found = best_basins(loss, starts, 1, SOFT_STEPS, WARM_UP_STEPS, 1e-4)
        return np.asarray(orthonormal(found[0].point) @ to_basis)

    def _on(self, axes: Floats) -> Rows:
        return replace(self._rows, X=self._rows.X @ axes[:, : self._rows.X.shape[1]].T)


def mixtures_of(
    space: Workspace, parameters: MemberParameters, axes: Floats, refine: bool
) -> list[Mixtures]:
    """Those of each training set, given the axes (f, k, d) that were found for single Gaussians."""
    guides = AxisSearch(space, parameters.shrinkage).guide(axes, _GUIDE_AXES)
    return [Mixtures(space, fold, axes[fold], guides[fold], refine) for fold in range(len(axes))]
