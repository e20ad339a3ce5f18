"""A model's typicality at work, whether it was fitted with that stage or has only its axes."""

from functools import cached_property

import numpy as np

from bayesproj.model.columns.stage import Columns, Completed
from bayesproj.model.stages import Stages
from bayesproj.model.typicality.calibration import Calibration, allowance_for
from bayesproj.model.typicality.shapes import Shapes
from bayesproj.model.typicality.stage import ATYPICAL, GROSS
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.threads import slices

_PIECE_VALUES = 2**17  # few enough to stay in cache
#: An allowance for real rows beyond a chi-square's limit for `ATYPICAL`, as their tails are longer.
_UNCALIBRATED = 0.05
#: Rows huddle if both their size and their variance are so many times smaller than usual.
_HUDDLED = 30


class Gauge:
    """Measures rows against those classes of a narrowed model that can be predicted.

    X is a block of the model's input columns, and `features` such a block as finite features.

    Attributes
    ----------
    atypical_limit, gross_limit : the squared distances beyond which a row is so
    usual_shares : of atypical and of gross rows in the training input
    """

    def __init__(self, model: Stages) -> None:
        self._model, self._stage, self.names = model, model.typicality_stage, model.features.names
        if stage := self._stage:
            self.shapes, self.calibration = stage.shapes, stage.calibration
            self.usual_shares = stage.usual_atypical, stage.usual_gross
        else:
            self.shapes = Shapes.on_axes(model.components_, model.centre_, model.gaussians)
            self.calibration = Calibration.chi_square(model.n_components_)
            self.usual_shares = _UNCALIBRATED, 0.0
        possible = model.priors_[self.shapes.classes] > 0
        self._possible = possible if possible.any() else ~possible
        self.atypical_limit = self.calibration.distance_at(ATYPICAL)
        # Rare but genuine rows, such as those with a rare flag set, can lie farther still.
        rare_limit = self.calibration.distance_at(ATYPICAL / 4)
        self.gross_limit = max(GROSS**2 * self.atypical_limit, 2 * rare_limit)

    def distances(self, completed: Completed, rows: Indices | None = None) -> Floats:
        """The squared distance of these rows, or of all, from the nearest class."""
        features, incomplete = completed.features, completed.incomplete
        distances = self._nearest(features if rows is None else features[rows])
        if not len(incomplete):
            return distances
        allowances = self.allowances(completed)[slice(None) if rows is None else rows]
        # A gap's mean may lie between classes, where none of its values would.
        far = np.flatnonzero(distances * allowances > self.atypical_limit)
        _, ours, theirs = np.intersect1d(far if rows is None else rows[far], incomplete, True, True)
        if len(far := far[ours]):
            drawn = features[incomplete]
            for _ in completed.fills.alternatives(drawn):
                distances[far] = np.minimum(distances[far], self._nearest(drawn[theirs]))
        return distances * allowances

    @staticmethod
    def allowances(completed: Completed) -> Floats:
        """Each row's factor for its gaps."""
        allowances = np.ones(len(completed.features))
        allowances[completed.incomplete] = allowance_for(completed.fills.gaps)
        return allowances

    def p_values(self, X: Floats, completed: Completed) -> Floats:
        """A wild value is a gap to the classifier, but it does make its row atypical."""
        distances = self.distances(completed)
        if len(wild := completed.incomplete[completed.wild > 0]):
            distances[wild] = self.raw_distances(self._model.columns.blanked(X[wild])[0])
        return self.calibration.p_values(distances)

    def gross(self, completed: Completed, best: Floats) -> Indices:
        """The numbers of the rows that are grossly unlike every class.

        Only those are measured whose `best` score on the axes is low, or that leave the envelope.
        """
        features, doubtful = completed.features, ~(best >= self._least_score)
        if self._stage and not self._axes_see_all:
            doubtful |= self._stage.envelope.excludes(features)
        if not len(rows := np.flatnonzero(doubtful)):
            return rows
        far = self.distances(completed, rows) > self.gross_limit
        return rows[far if self._stage else far & self.may_be_gross(features[rows])]

    def may_be_gross(self, X: Floats) -> Mask | bool:
        """Real tails outrun a chi-square's: uncalibrated, the training range must agree."""
        if self._stage or not self._plain:
            return True
        low, high = self.training_range
        return np.asarray(((low > X) | (high < X)).any(axis=1))

    def plainly_near(self, X: Floats) -> bool:
        """Whether a glance shows that at most half of the rows are gross."""
        if not self._plain:
            return False
        doubtful = self._stage.envelope.excludes(X) if self._stage else self.may_be_gross(X)
        return 2 * int(np.count_nonzero(doubtful)) <= len(X)

    def judgeable(self, X: Floats) -> Floats:
        """The rows that have enough left, with NaN for every code for "missing"."""
        X = self._model.columns.blanked(X)[0]
        return X[~self._model.columns.lacking(np.isnan(X))]

    def raw_distances(self, X: Floats) -> Floats:
        """`distances`, with wild values taken as they stand, not as gaps."""
        return self.distances(self._unfenced.complete(X))

    def collapsed(self, X: Floats) -> bool:
        """Whether the rows huddle near 0, as in a far larger unit. That may lie within a class."""
        numeric, (low, high) = self.numeric_columns, self.training_range
        sizes = np.nan_to_num(np.abs(X[:, numeric])).max(axis=0)
        small = (_HUDDLED * sizes < np.maximum(-low, high)[numeric])[sizes > 0]
        if 2 * small.sum() <= len(small):
            return False
        features = self.as_shapes_take(self._unfenced.complete(X).features)
        nearest = self.shapes.distances(features).mean(axis=1).argmin()
        white = self.shapes.whiteners[nearest] @ self.shapes.frame.coordinates(features)[0]
        return bool(_HUDDLED * white.var(axis=1).mean() < 1)

    @cached_property
    def training_range(self) -> tuple[Floats, Floats]:
        return np.array(self._model.features.minimum), np.array(self._model.features.maximum)

    @cached_property
    def numeric_columns(self) -> Indices:
        columns = self._model.columns
        return np.delete(np.arange(columns.n_columns), columns.category_columns)

    @cached_property
    def usual_values(self) -> Floats:
        """The mean of each column of numbers, or for want of that the middle of its range."""
        if not self._stage:
            return np.asarray(np.mean(self.training_range, axis=0))
        return self.shapes.frame.origin[
            np.unique(self._model.columns.sources, return_index=True)[1]
        ]

    def as_shapes_take(self, features: Floats) -> Floats:
        warp = None if self._stage else self._model.warp
        return np.asarray(warp(features)) if warp else features

    def _nearest(self, features: Floats) -> Floats:
        features = self.as_shapes_take(features)
        size = max(64, _PIECE_VALUES // (features.shape[1] + len(self._possible)))
        distances = np.empty(len(features))
        with np.errstate(over="ignore", invalid="ignore"):
            for piece in slices(len(features), size):
                by_shape = self.shapes.distances(features[piece])
                distances[piece] = by_shape[self._possible].min(axis=0)
        return np.where(np.isnan(distances), np.inf, distances)

    @cached_property
    def _unfenced(self) -> Columns:
        return self._model.columns.unfenced()

    @cached_property
    def _plain(self) -> bool:
        """Whether the columns are the features."""
        return not (self._model.columns.categories or self._model.columns.flagged)

    @cached_property
    def _axes_see_all(self) -> bool:
        return self._model.n_components_ >= len(self.shapes.frame.origin) and not self._model.warp

    @cached_property
    def _least_score(self) -> float:
        """A row that scores more lies, on the axes, less than two thirds as far as a gross one."""
        model = self._model
        limit = Calibration.chi_square(model.n_components_).distance_at(ATYPICAL)
        peak = np.median(model.scorer.peaks[model.gaussians.weights > 0])
        return float(peak - (GROSS - 1) ** 2 * limit / 2)
