"""The classifier on chosen columns: one Gaussian to a class, or several where that helps."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.gaussians.subclasses import subclass_gaussians
from bayesproj.gaussians.whitening import whiten
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.options import Auto
from bayesproj.selection.subset_search import Subset
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.scores import Validation

_SUBCLASS_COUNTS = (2, 4, 8)
#: "auto" leaves the average subclass so many rows. Smaller ones tend to be single sources, such
#: as one speaker, which validation can't know unless it is given the groups.
_ROWS_PER_SUBCLASS = 30
#: Standard errors by which mixtures must beat single Gaussians.
_EVIDENCE = 1.0


class SubsetClassifier(NamedTuple):
    """What it takes to fit classes to some columns of a summary."""

    summary: Summary
    subset: Subset
    priors: Floats
    shrinkage: Shrinkage
    ridge_shape: Floats  # (k,)

    @property
    def projection(self) -> Floats:
        """The matrix whose rows pick the columns."""
        picked = np.array(self.subset)[:, None] == np.arange(self.summary.n_features)
        return np.asarray(picked, np.float64)

    def gaussians(self, n_subclasses: int = 1) -> GaussianClasses:
        """The shrunk classes, in the columns' own units. Subclasses see only the sample."""
        columns, totals = list(self.subset), self.summary.totals
        if totals is None:
            narrow = ClassStatistics.from_rows(self._rows())
        else:
            scatters = totals.scatters[:, columns][:, :, columns]
            narrow = replace(totals, means=totals.means[:, columns], scatters=scatters)
        shrunk = self.shrinkage.apply(narrow.covariances, narrow.sizes, self.ridge_shape)
        classes = GaussianClasses(narrow.means, shrunk, self.priors)
        return classes if n_subclasses == 1 else self._divided(classes, n_subclasses)

    def _divided(self, classes: GaussianClasses, most: int) -> GaussianClasses:
        rows = self._rows()
        points = (rows.X - classes.centre) @ whiten(classes)[1].T
        raw, sizes = subclass_gaussians(rows, points, self.priors, most)
        shrunk = self.shrinkage.apply(raw.covariances, sizes, self.ridge_shape)
        return raw.with_moments(raw.means, shrunk)

    def _rows(self) -> Rows:
        sample = self.summary.sample
        return replace(sample, X=sample.X[:, list(self.subset)], names=None)


class Finish(NamedTuple):
    """What validation says of the classifier at the chosen size."""

    n_subclasses: int
    temperature: float = 1.0
    held_out_error: float | None = None


def finish(folds: list[SubsetClassifier], validation: Validation, asked: int | Auto) -> Finish:
    """Settle the subclasses and the temperature, given each fold's own choice of columns."""
    counts = [1 if asked == "auto" else asked]
    if asked == "auto" and not validation.is_thin:
        rows = folds[0].summary.class_rows
        counts += [n for n in _SUBCLASS_COUNTS if n * _ROWS_PER_SUBCLASS <= rows[rows > 0].mean()]
    fitted = {n: [(fold.projection, fold.gaussians(n)) for fold in folds] for n in counts}
    scores = {n: validation.score(classifier) for n, classifier in fitted.items()}
    best = min(counts, key=lambda n: validation.mean(scores[n].smooth))
    if not validation.beats(scores[best].smooth, scores[counts[0]].smooth, _EVIDENCE):
        best = counts[0]
    return Finish(best, validation.temperature(fitted[best]), validation.honest_error(scores[best]))
