"""What every member is fitted to: the rows, their splits, the priors and the costs."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesproj.model.columns.fit import Prepared, fit_columns
from bayesproj.model.columns.step import Columns
from bayesproj.model.decision import costs_for, resolve_priors
from bayesproj.model.step import Warp
from bayesproj.projection.workspace import TrainingSet
from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.copies import merged
from bayesproj.statistics.rows import Rows, thinned
from bayesproj.statistics.summary import Summary
from bayesproj.validation.held_out import HeldOut
from bayesproj.validation.splits import Split, carried, enough_splits, make_splits, usable

_ROWS = 1_000
#: The log likelihood for each row that a warp must gain, beyond what chance gives.
_LEAST_GAIN = 0.05
#: A scale is one of these quantiles of the distances from the origin.
_SCALES = (0.02, 0.15, 0.6)


def fit_warp(rows: Rows) -> Warp | None:
    """Logarithms from either end of a feature, or from its middle; None if none is of use.

    They are compared as Box and Cox (1964) do: by the likelihood of one variance within classes,
    Jacobian included.
    """
    rows = rows.take(thinned(rows.codes, _ROWS))
    X = np.asarray(rows.X.T, np.float64, order="C")
    low, middle, high = np.sort(X)[:, [0, len(rows) // 2, -1]].T
    columns = np.flatnonzero(high > low)
    X, spans = X[columns], (high - low)[columns]
    members = (rows.codes == np.unique(rows.codes)[:, None]).astype(np.float32)
    members /= np.sqrt(members.sum(axis=1, keepdims=True))

    def log_spread(values: Floats) -> Floats:
        values -= values @ members.T @ members
        return np.asarray(np.log(np.einsum("ij,ij->i", values, values) + 1e-12) / 2)

    plain = ((X - middle[columns, None]) / spans[:, None]).astype(np.float32)
    best = log_spread(plain) - _LEAST_GAIN - 4 / len(rows)
    origins, scales = np.zeros((2, len(columns)))
    for origin in (low[columns], high[columns], middle[columns]):
        offsets = ((X - origin[:, None]) / spans[:, None]).astype(np.float32)
        distances = np.abs(offsets)
        ordered, n_zeros = np.sort(distances), np.count_nonzero(distances < 1e-12, axis=1)
        for level in _SCALES:
            places = n_zeros + (level * (len(rows) - n_zeros)).astype(np.intp)
            scale = ordered[np.arange(len(columns)), places]
            logs = np.log(1 + distances / scale[:, None])
            loss = logs.mean(axis=1) + np.log(scale) + log_spread(np.copysign(logs, offsets))
            better = loss < best - 1e-4
            best[better], origins[better] = loss[better], origin[better]
            scales[better] = (scale * spans)[better]
    warped = scales > 0
    return Warp(columns[warped], origins[warped], scales[warped]) if warped.any() else None


def warped(summary: Summary, warp: Warp) -> Summary:
    return summary.mapped(lambda rows: replace(rows, X=warp(rows.X)))


@dataclass(eq=False)
class TrainingPart:
    """Training rows, and the steps of a Gaussian member as fitted to them alone.

    Attributes
    ----------
    columns : the step that turns columns into finite features
    features : the rows after that step
    """

    columns: Columns
    features: Summary
    _sets: dict[tuple[bool, int], TrainingSet] = field(default_factory=dict)

    @staticmethod
    def of(summary: Summary, prepared: Prepared) -> "TrainingPart":
        """From rows and what `fit_columns` made of their sample. The others are read again."""
        columns = prepared.columns

        def completed(rows: Rows) -> Rows:
            cells, names = columns.limits.for_training(rows.X), prepared.summary.sample.names
            X, kept = columns.impute(columns.encode(cells)), ~columns.lacking(cells)
            return replace(rows, X=X, weights=rows.frequencies * kept, names=names, levels={})

        # Without totals, the rows outside the sample may have missing values.
        if prepared.summary is summary and (summary.totals or not summary.remainder):
            return TrainingPart(columns, summary)
        features = summary.mapped(completed, prepared.summary.sample)
        return TrainingPart(columns, features.with_totals())

    @cached_property
    def warp(self) -> Warp | None:
        """None if no feature would gain from one."""
        return fit_warp(self.features.sample)

    def training_set(self, warp: bool, least_width: int) -> TrainingSet:
        """The rows in their own basis, with the moments of all of them."""
        if (key := (warp, least_width)) not in self._sets:
            rows = warped(self.features, self.warp) if warp and self.warp else self.features
            self._sets[key] = TrainingSet.of(rows.with_totals(), least_width)
        return self._sets[key]


class Fold(NamedTuple):
    """A split, its training part, and the rows held out as that part's features (rows, d)."""

    split: Split
    training: TrainingPart
    test: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows to learn from, and what a good classifier of them is. Each part is made when first used.

    Attributes
    ----------
    summary : the rows as the members take them, with repeated rows merged
    priors : (m,)
    costs : (m, m), a row for each true class, or None
    given_splits : the caller's splits of the sample, or None for seeded folds
    """

    summary: Summary
    priors: Floats
    costs: Floats | None = None
    given_splits: list[Split] | None = None

    @staticmethod
    def of(
        summary: Summary, priors: Any, costs: Any, splits: list[Split] | None = None
    ) -> "Problem":
        """From priors and costs as users give them, and splits of the unmerged sample."""
        distinct = merged(summary)
        return Problem(
            distinct,
            resolve_priors(distinct.labels, distinct.priors, priors),
            costs_for(distinct.labels, costs),
            None if splits is None else carried(splits, summary, distinct),
        )

    @property
    def seed(self) -> int:
        return self.summary.seed

    @property
    def splits(self) -> list[Split]:
        """Every split with two classes to learn and a row to test; none if rows are too few."""
        return self._dealt[1]

    @property
    def groups_ignored(self) -> bool:
        """Whether the splits cut through groups, because every class lies within a single one."""
        return self._dealt[0] is not self.summary

    @cached_property
    def prepared(self) -> Prepared:
        """The step that turns columns into features, as fitted to the whole sample."""
        return fit_columns(self.summary)

    @cached_property
    def whole(self) -> TrainingPart:
        """All the rows, for the final fit."""
        return TrainingPart.of(self.summary, self.prepared)

    @cached_property
    def folds(self) -> list[Fold]:
        """Those of the splits that it takes to hold out enough rows, each with its own steps."""
        splits = self.splits
        if self.given_splits is None:
            splits = enough_splits(splits, self._dealt[0], pairs=True)
        folds = map(self._fold, splits)
        return [fold for fold in folds if np.ptp(fold.training.features.feature_range, 0).any()]

    def held_out(self) -> HeldOut:
        """A fresh judge of candidates, on the rows held out of the `folds`."""
        rows = self.prepared.summary.sample
        rows = replace(rows, X=rows.X[:, :0], groups=self._dealt[0].sample.groups)
        return HeldOut([rows.take(fold.split.test) for fold in self.folds], self.priors, self.costs)

    @cached_property
    def _dealt(self) -> tuple[Summary, list[Split]]:
        """The splits, after the summary whose groups they keep together."""

        def dealt(summary: Summary) -> tuple[Summary, list[Split]]:
            splits = make_splits(summary) if self.given_splits is None else self.given_splits
            return summary, [split for split in splits if usable(split, summary, self.priors)]

        grouped = dealt(self.summary)
        if grouped[1] or self.given_splits is not None or self.summary.sample.groups is None:
            return grouped
        return dealt(self.summary.ungrouped())

    def _fold(self, split: Split) -> Fold:
        summary, features = self.summary, self.whole.features
        if self.given_splits is not None:
            summary, features = summary.sample_alone(), features.sample_alone()
        # Complete numbers need no imputer. Folds that keep the moments of a large input must share
        # its features, and rows so many are too many for the step to flatter them.
        keeps_moments = features.totals is not None and features.sample.groups is None
        complete = self.prepared.imputed is None and not summary.sample.levels
        if complete or keeps_moments:
            training = TrainingPart(self.whole.columns, features.subset(split.train))
            return Fold(split, training, features.sample.X[split.test])
        prepared = fit_columns(summary.subset(split.train))
        test = prepared.columns(summary.sample.X[split.test])
        return Fold(split, TrainingPart(prepared.columns, prepared.summary), test)
