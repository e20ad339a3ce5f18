"""Training rows and their moments in a frame: what every stage of a fit works on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.frame import Frame
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.gaussians.subclasses import subclass_gaussians
from bayesproj.model.priors import among_present
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import thinned
from bayesproj.statistics.summary import Summary

#: Differences in covariance are sought in this many directions, or more if rows allow.
_LEAST_WIDTH = 256
_ROWS_PER_DIRECTION = 20
_SCORES = 2**21


@dataclass(frozen=True, eq=False)
class Workspace:
    """Unshrunk classes in a frame. Axes, (k, d), are always given in the frame's coordinates.

    Attributes
    ----------
    classes : their covariances may be singular until they are shrunk
    sizes : how many observations each Gaussian is worth
    rows : the training rows in the frame; None when there are only statistics
    """

    frame: Frame
    classes: GaussianClasses
    sizes: Floats
    rows: Rows | None

    @staticmethod
    def of(summary: Summary, priors: Floats, least_width: int = 0) -> "Workspace":
        if summary.totals is not None:
            space = Workspace.of_statistics(summary.totals, priors, least_width)
            return replace(space, rows=space.frame.place(summary.sample))
        low, high = summary.feature_range
        most = _width(summary.sample.class_sizes(), least_width)
        frame = Frame.of_rows(summary.sample, high - low, most)
        rows = frame.place(summary.sample)
        statistics = ClassStatistics.from_rows(rows)
        classes = _one_each(statistics.means, statistics.covariances, priors, statistics.counts)
        return Workspace(frame, classes, statistics.sizes, rows)

    @staticmethod
    def of_statistics(
        statistics: ClassStatistics, priors: Floats, least_width: int = 0
    ) -> "Workspace":
        frame = Frame.of_statistics(statistics, _width(statistics.sizes, least_width))
        means = (statistics.means - frame.centre) @ frame.basis.T
        covariances = frame.basis @ statistics.covariances @ frame.basis.T
        classes = _one_each(means, covariances, priors, statistics.counts)
        return Workspace(frame, classes, statistics.sizes, None)

    @property
    def width(self) -> int:
        return self.classes.n_features

    @cached_property
    def loss_rows(self) -> tuple[Floats, Indices, Floats]:
        """What refinement descends on: rows as float32 columns, their classes and weights."""
        assert self.rows is not None
        rows = self.rows
        kept = thinned(rows.codes, affordable_rows(len(self.sizes)))
        if len(kept) < len(rows):
            rows = rows.take(kept)
        columns = np.ascontiguousarray(rows.X.T, np.float32)
        return columns, rows.codes, rows.balanced_weights(self.classes.priors)

    def divided(self, guide: Floats, most: int) -> "Workspace":
        """Up to `most` Gaussians to a class, found by clustering the rows on the `guide` axes.

        The frame stays: it still conditions a descent well, and axes carry over unchanged.
        """
        assert self.rows is not None
        rows, priors = self.rows, self.classes.priors
        classes, sizes = subclass_gaussians(rows, rows.X @ guide.T, priors, most)
        return Workspace(self.frame, classes, sizes, rows)

    def whitening(self, shrinkage: Shrinkage) -> Floats:
        """The factor on each coordinate that makes the shrunk pooled covariance I."""
        return np.asarray((self.frame.variances + shrinkage.safe_ridge) ** -0.5)

    def white(self, shrinkage: Shrinkage) -> GaussianClasses:
        """The shrunk classes, whitened. Axes B found for them are `B * whitening` in the frame."""
        scales = self.whitening(shrinkage)
        covariances = self.classes.covariances * np.outer(scales, scales)
        return self.classes.with_moments(
            self.classes.means * scales, shrinkage.apply(covariances, self.sizes, scales**2)
        )

    def projected(self, axes: Floats, shrinkage: Shrinkage) -> GaussianClasses:
        """The shrunk classes on the given axes."""
        raw = self.classes.project(axes)
        shrunk = shrinkage.apply(raw.covariances, self.sizes, axes @ axes.T)
        return raw.with_moments(raw.means, (shrunk + shrunk.mT) / 2)


def affordable_rows(n_gaussians: int) -> int:
    """How many rows to score again and again; only hundreds of Gaussians make it bite."""
    return max(_SCORES // n_gaussians, 2_000)


def _one_each(
    means: Floats, covariances: Floats, priors: Floats, counts: Floats
) -> GaussianClasses:
    means = np.where(counts[:, None] > 0, means, 0)
    m = len(means)
    return GaussianClasses.unchecked(
        means, covariances, among_present(priors, counts), np.arange(m), np.ones(m)
    )


def _width(sizes: Floats, least: int) -> int:
    return max(_LEAST_WIDTH, least, int(sizes.sum()) // _ROWS_PER_DIRECTION)
