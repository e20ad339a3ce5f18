"""Classes of several Gaussians each: dividing them, and training them with their axes."""

from dataclasses import replace
from itertools import islice

import numpy as np

from bayesproj.criteria.sample_loss import LossRows, MixtureLoss, sample_loss
from bayesproj.gaussians.classes import GaussianClasses, subclass_gaussians, whiten
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.record import MemberParameters
from bayesproj.projection.axes import SOFT, SOFT_STEPS, WARM_UP_STEPS, AxisSearch
from bayesproj.projection.workspace import Workspace
from bayesproj.runtime.arrays import Floats
from bayesproj.search.descent import adam, best_basins, orthonormal
from bayesproj.search.starts import spectral_starts
from bayesproj.statistics.rows import Rows, thinned
from bayesproj.validation.splits import affordable_rows

#: Rows are clustered on at least so many axes: fewer would hide modes that others could part.
_GUIDE_AXES, _GUIDE_SUBCLASSES = 16, 8
#: Each subclass borrows so many rows' worth of the covariance pooled within subclasses.
SUBCLASS_SHRINKAGE = Shrinkage(8.0, 0.005)
#: Training begins from wider Gaussians, whose softer boundaries give more rows a say.
_WIDENING = 3.0
_BATCH_ROWS, _POWER = 256, 0.2
_RATE, _NOISE = 0.01, 1e-3
#: The ridge under which moves of the axes are measured: in directions of less variance than that,
#: a gain is seldom more than noise.
_MOVE_RIDGE = 0.3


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


class Training:
    """Descends the rows' loss in one set's means, covariances, shares and axes together."""

    def __init__(
        self, space: Workspace, fold: int, axes: Floats, start: GaussianClasses, seed: int
    ) -> None:
        rows, priors = space.sets[fold].rows, space.search_priors[fold]
        assert rows is not None
        self._priors, self._n_steps = start.priors, 0
        wide = start.with_moments(start.means, _WIDENING * start.covariances).with_priors(priors)
        axis_units = (space.variances[fold] + _MOVE_RIDGE) ** -0.5
        self._loss = loss = MixtureLoss(wide, axes, axis_units, _POWER)
        points = np.zeros((len(rows), space.width), np.float32)
        points[:, : rows.X.shape[1]] = rows.X
        thresholds, rng = rows.balanced_weights(priors).cumsum(), np.random.default_rng(seed)
        ones, strata = np.ones(_BATCH_ROWS, np.float32), np.arange(_BATCH_ROWS)

        def gradient() -> Floats:
            draws = (strata + rng.random(_BATCH_ROWS)) * (thresholds[-1] / _BATCH_ROWS)
            batch = thresholds.searchsorted(draws)
            return loss.gradient(
                self._point, space.labelled(points[batch].T, rows.codes[batch], ones)
            )

        rates = np.full(loss.size, _RATE, loss.dtype)
        loss.moves(rates).axes[...] = _RATE / len(axes) ** 0.5
        self._point, self._mean = np.zeros((2, loss.size), loss.dtype)
        self._steps = adam(gradient, rates, _NOISE)

    def after(self, n_steps: int) -> tuple[Floats, GaussianClasses]:
        """The axes and the classes after this many steps in all, more than last time."""
        for step in islice(self._steps, n_steps - self._n_steps):
            self._point -= step
            self._mean += (self._point - self._mean) / 10  # steadier than the last point
        self._n_steps = n_steps
        axes, classes = self._loss.model(self._mean)
        return axes, classes.with_priors(self._priors)
