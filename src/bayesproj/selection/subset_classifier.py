"""The classifier on chosen columns: one Gaussian to a class, or several where that helps."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.residuals import class_moments
from bayesproj.gaussians.scoring import Scorer
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.gaussians.subclasses import subclass_gaussians
from bayesproj.gaussians.whitening import whiten
from bayesproj.model.columns.imputation import Imputer
from bayesproj.runtime.arrays import Floats, Mask
from bayesproj.selection.settings import Subset
from bayesproj.statistics.summary import Summary


class Gaps(NamedTuple):
    """The cells of a sample, (rows, n), that were filled in from the rest of their rows."""

    cells: Mask
    imputer: Imputer


class SubsetClassifier(NamedTuple):
    """What it takes to fit classes to some columns of a summary."""

    summary: Summary
    subset: Subset
    priors: Floats
    shrinkage: Shrinkage
    ridge_shape: Floats  # (k,)
    gaps: Gaps | None = None

    def leading(self, size: int) -> "SubsetClassifier":
        return self._replace(subset=self.subset[:size], ridge_shape=self.ridge_shape[:size])

    def gaussians(self, n_subclasses: int = 1) -> GaussianClasses:
        """The shrunk classes, in the columns' own units. Subclasses see only the sample."""
        columns, sample, totals = list(self.subset), self.summary.sample, self.summary.totals
        rows = replace(sample, X=sample.X[:, columns], names=None)
        if totals is None:
            means, covariances, sizes = class_moments(rows)
        else:
            narrow = replace(totals, scatters=totals.scatters[:, columns][:, :, columns])
            means, covariances, sizes = totals.means[:, columns], narrow.covariances, totals.sizes
        shrunk = self.shrinkage.apply(covariances, sizes, self.ridge_shape)
        classes = GaussianClasses.single(means, shrunk, self.priors)
        if n_subclasses == 1:
            return classes
        points = (rows.X - classes.centre) @ whiten(classes)[1].T
        raw, sizes = subclass_gaussians(rows, points, self.priors, n_subclasses)
        shrunk = self.shrinkage.apply(raw.covariances, sizes, self.ridge_shape)
        return raw.with_moments(raw.means, shrunk)

    def scores(self, X: Floats, n_subclasses: int = 1) -> Floats:
        """Log of prior × density, (m, rows), for rows that have all the summary's columns.

        Gaps are filled from the chosen columns alone, since a selection reads no others.
        """
        scorer, X = Scorer(self.gaussians(n_subclasses)), X[:, self.subset].astype(np.float64)
        if self.gaps is None or not np.isnan(X).any():
            return np.asarray(scorer.class_scores(X.T))
        fills = self.gaps.imputer.narrowed(list(self.subset)).fills(X)
        return fills.log_average(X, lambda rows: scorer.log_posteriors(rows.T))

    def scores_by_size(self, X: Floats) -> Iterator[Floats]:
        """`scores` of single Gaussians on the first column, the first two, and so on.

        Row j of an inverse Cholesky factor gives column j's density given those before it.
        """
        if self.gaps is not None:
            yield from (self.leading(size + 1).scores(X) for size in range(len(self.subset)))
            return
        scorer, points = Scorer(self.gaussians()), X[:, self.subset].T.astype(np.float64)
        logs = np.log(scorer.whiteners.diagonal(axis1=1, axis2=2))
        scores = (scorer.peaks - logs.sum(axis=1))[:, None]
        for j in range(len(points)):
            white = scorer.whiteners[:, j] @ points - scorer.white_means[:, j, None]
            scores = scores + logs[:, j, None] - white**2 / 2
            yield scores
