"""Training rows and their moments, in the basis in which every stage of a fit works."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.criteria.sample_loss import LossRows
from bayesproj.gaussians.basis import Basis
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.decision import among_present, costs_or_plain, regrets_of
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.limits import MAX_FEATURES
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows, thinned
from bayesproj.statistics.summary import SAMPLE_ROWS, Summary
from bayesproj.validation.splits import affordable_rows

#: Differences in covariance are sought in this many directions, or more if rows allow.
_LEAST_WIDTH = 256
_ROWS_PER_DIRECTION = 20


def least_width(n_axes: int, ridge: object) -> int:
    """How many directions a basis must keep. Dropping any is shrinkage, so with no ridge, all."""
    return MAX_FEATURES if ridge == 0 else n_axes


class TrainingSet(NamedTuple):
    """One set of training rows in its own basis. `rows` is None if there are only statistics."""

    basis: Basis
    means: Floats
    covariances: Floats
    sizes: Floats
    rows: Rows | None

    @property
    def n_fisher_axes(self) -> int:
        """Classes − 1; or none, if the means lie no further apart than sampling would put them."""
        scatter, variances = self.sizes @ (self.means**2).sum(axis=1), self.basis.variances
        freedom = np.count_nonzero(self.sizes) - 1
        by_chance = freedom * variances.sum() + 3 * np.sqrt(2 * freedom * variances @ variances)
        return int(freedom) if scatter > by_chance else 0

    @staticmethod
    def of(source: Summary | ClassStatistics, least_width: int) -> "TrainingSet":
        most = max(_LEAST_WIDTH, least_width, int(source.sizes.sum()) // _ROWS_PER_DIRECTION)
        totals = source.totals if isinstance(source, Summary) else source
        if totals is None:
            assert isinstance(source, Summary)
            basis = Basis.of_rows(source.sample, source.feature_spans, most)
            rows = basis.place(source.sample)
            moments = ClassStatistics.from_rows(rows)
            return TrainingSet(basis, moments.means, moments.covariances, moments.sizes, rows)
        spans = source.feature_spans if isinstance(source, Summary) else None
        basis = Basis.of_statistics(totals, most, spans)
        means = (
            np.where(totals.counts[:, None] > 0, totals.means - basis.centre, 0) @ basis.vectors.T
        )
        covariances = basis.vectors @ totals.covariances @ basis.vectors.T
        placed = basis.place(source.sample) if isinstance(source, Summary) else None
        return TrainingSet(basis, means, covariances, totals.sizes, placed)


@dataclass(frozen=True, eq=False)
class Workspace:
    """The f training sets of a validation, or the one of the final fit, worked on together.

    Axes are always (f, k, d), each in the basis of its own set. Narrower bases are padded to d
    with coordinates in which nothing varies.

    Attributes
    ----------
    priors : (m,) the model's
    costs : (m, m), rows being true classes, or None
    width : d
    most_rows : of each set, for refinement to descend on
    """

    sets: list[TrainingSet]
    priors: Floats
    costs: Floats | None
    width: int
    most_rows: int

    @staticmethod
    def of(
        sets: list[TrainingSet], priors: Floats, costs: Floats | None, most_rows: int = SAMPLE_ROWS
    ) -> "Workspace":
        width = max(len(one.basis.variances) for one in sets)
        return Workspace(sets, priors, costs, width, min(most_rows, affordable_rows(len(priors))))

    def part(self, sets: slice) -> "Workspace":
        return replace(self, sets=self.sets[sets])

    @cached_property
    def sizes(self) -> Floats:
        """(f, m) how many observations each class is worth."""
        return np.array([one.sizes for one in self.sets])

    @cached_property
    def variances(self) -> Floats:
        """(f, d) pooled within classes."""
        return _padded([one.basis.variances for one in self.sets], self.width)

    @cached_property
    def means(self) -> Floats:
        """(f, m, d)"""
        return _padded([one.means for one in self.sets], (0, self.width))

    @cached_property
    def covariances(self) -> Floats:
        """(f, m, d, d) unshrunk."""
        return _padded([one.covariances for one in self.sets], (0, self.width, self.width))

    @cached_property
    def search_priors(self) -> Floats:
        """(f, m) each prior times the mean cost of missing that class, which a search weighs."""
        weights = self.priors * self._regrets.sum(axis=1)
        if np.count_nonzero(weights) < 2:  # one decision is always right, so any axes will do
            weights = np.ones(len(weights))
        return np.array([among_present(weights / weights.sum(), sizes) for sizes in self.sizes])

    def classifiers(
        self, axes: Floats, own_variances: bool = False
    ) -> Callable[[Shrinkage], list[GaussianClasses]]:
        """From a shrinkage to each set's classes on its axes, under the model's priors.

        With `own_variances`, pooling draws only the correlations together: where the axes were
        chosen for their unequal variances, it would otherwise remove what they have to say.
        """
        means, each = self.means @ axes.mT, axes[:, None]
        covariances = each @ self.covariances @ each.mT
        covariances, ridge_shape = (covariances + covariances.mT) / 2, each @ each.mT

        def under(shrinkage: Shrinkage) -> list[GaussianClasses]:
            shrunk = shrinkage.apply(covariances, self.sizes, ridge_shape)
            if own_variances:
                light = shrinkage._replace(pooling=1.0).apply(covariances, self.sizes, ridge_shape)
                ratios = np.sqrt(np.einsum("fcii->fci", light) / np.einsum("fcii->fci", shrunk))
                shrunk *= ratios[..., None] * ratios[..., None, :]
            return list(map(GaussianClasses.single, means, shrunk, self.own_priors))

        return under

    @cached_property
    def own_priors(self) -> list[Floats]:
        """Each set's priors: a class that it lacks gets none."""
        return [
            among_present(self.priors, sizes) if self.priors @ sizes else search
            for sizes, search in zip(self.sizes, self.search_priors, strict=True)
        ]

    @cached_property
    def loss_rows(self) -> LossRows:
        """What refinement descends on. Shorter sets are padded with rows of no weight."""
        kept = [
            one.rows.take(thinned(one.rows.codes, self.most_rows)) for one in self.sets if one.rows
        ]
        weights = [
            rows.balanced_weights(priors).astype(np.float32) / len(kept)
            for rows, priors in zip(kept, self.search_priors, strict=True)
        ]
        columns = _padded([rows.X.T.astype(np.float32) for rows in kept], (self.width, 0))
        return self.labelled(columns, _padded([rows.codes for rows in kept]), _padded(weights))

    def labelled(self, columns: Floats, codes: Indices, weights: Floats) -> LossRows:
        """Rows as a loss takes them, with what it costs to lose to each class."""
        own = (codes[..., None, :] == np.arange(len(self.priors))[:, None]).astype(np.float32)
        if self.costs is None:
            return LossRows(columns, own, weights)
        regrets = self._regrets
        mean = regrets.sum(axis=1, keepdims=True) / (len(regrets) - 1)
        stakes = regrets / np.where(mean > 0, mean, 1) + np.eye(len(regrets))
        return LossRows(columns, own, weights, stakes.astype(np.float32)[codes].mT)

    @cached_property
    def _regrets(self) -> Floats:
        """What each decision costs beyond the right one."""
        return regrets_of(costs_or_plain(self.costs, len(self.priors)))


def _padded(arrays: list[NDArray[Any]], least: int | tuple[int, ...] = 0) -> NDArray[Any]:
    """The arrays stacked, each padded with zeros to the shape of the largest, or to `least`."""
    shape = np.maximum(np.max([array.shape for array in arrays], axis=0), least)
    stack = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for padded, array in zip(stack, arrays, strict=True):
        padded[tuple(map(slice, array.shape))] = array
    return stack
