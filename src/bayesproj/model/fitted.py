"""A projection and the Gaussian classifier behind it. Applying it needs NumPy alone."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.model.priors import priors_for
from bayesproj.model.record import Features, FitRecord
from bayesproj.runtime.arrays import (
    Array,
    Floats,
    Labels,
    as_matrix,
    column_names,
    is_dask,
    namespace,
    require_finite,
    to_device,
    to_host,
)
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.products import WIDEST, times_columns, unbuffered
from bayesproj.runtime.threads import slices, thread_map

_BLOCK_VALUES = 2**20  # what scoring one block holds at once
_READ_VALUES = 2**21  # of X in one block, so that wide rows are shared out too
_PIECE_VALUES = 2**18  # of X in one product, few enough to stay in cache once cast
_DEVICE_BLOCK_VALUES = 2**26


@dataclass(frozen=True, eq=False)
class FittedModel:
    """What `load` returns and the estimators hold: plain data that labels and projects rows.

    Attributes
    ----------
    classes_ : (m,) the labels, sorted
    components_ : (k, n) the axes; a row x becomes `components_ @ (x - centre_)`
    centre_ : (n,)
    gaussians : the classes on the k axes
    features, record : what is known of the features and of the fit
    temperature : what log probabilities are divided by, to calibrate them
    """

    classes_: Labels
    components_: Floats
    centre_: Floats
    gaussians: GaussianClasses
    features: Features
    record: FitRecord = field(default_factory=FitRecord)
    temperature: float = 1.0

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    @property
    def n_features_in_(self) -> int:
        return len(self.centre_)

    @property
    def priors_(self) -> Floats:
        return self.gaussians.priors

    @cached_property
    def bayes_error_(self) -> float:
        """The model's own error: what it would be if the classes were exactly these Gaussians."""
        from bayesproj.criteria.error import bayes_error

        return bayes_error(self.gaussians, rtol=1e-2, max_points=2**17).value

    @property
    def held_out_error_(self) -> float | None:
        return self.record.held_out_error

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.gaussians, self.temperature)

    def transform(self, X: Any) -> Array:
        """The rows on the model's axes, (rows, k)."""
        if is_dask(X):
            names = [f"axis{axis + 1}" for axis in range(self.n_components_)]
            return _lazily(self.transform, X, names)
        return self.apply(X, lambda points: points.T, self.n_components_)

    def predict(self, X: Any) -> Array:
        """The most probable label of each row. Numeric labels stay on X's device."""
        if is_dask(X):
            return _lazily(self.predict, X)
        codes = self.predict_codes(X)
        if isinstance(codes, np.ndarray) or self.classes_.dtype.kind not in "biuf":
            return self.classes_.take(to_host(codes))
        return namespace(codes).take(to_device(self.classes_, codes), codes)

    def predict_codes(self, X: Any) -> Array:
        """As `predict`, but each label's position in `classes_`."""
        return self.apply(X, self.scorer.decide, self.scorer.width)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, (rows, m), in the order of `classes_`."""
        if is_dask(X):
            return _lazily(self.predict_proba, X, self.classes_.tolist())
        return self.apply(X, lambda points: self.scorer.posteriors(points).T, self.scorer.width)

    def predict_log_proba(self, X: Any) -> Array:
        """The log of `predict_proba`, finite even where that is 0."""
        if is_dask(X):
            return _lazily(self.predict_log_proba, X, self.classes_.tolist())
        return self.apply(X, lambda points: self.scorer.log_posteriors(points).T, self.scorer.width)

    def decision_function(self, X: Any) -> Array:
        """`predict_log_proba`; or for two classes, the log odds of the second, (rows,)."""
        if len(self.classes_) > 2:
            return self.predict_log_proba(X)
        if is_dask(X):
            return _lazily(self.decision_function, X)
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0]

    def apply(self, X: Any, function: Callable[[Array], Array], width: int) -> Array:
        """Project X block by block, on every core, and stack what `function` makes of each.

        `function` takes points (k, rows) and returns an array with one entry or row for each.
        It holds about `width` values for each point meanwhile.
        """
        X = self.matched(X)
        xp, n_rows = namespace(X), X.shape[0]
        size = max(64, (_BLOCK_VALUES if xp is np else _DEVICE_BLOCK_VALUES) // (width + 8))
        if xp is np:
            size = min(size, max(64, _READ_VALUES // X.shape[1]))
        size = size // WIDEST * WIDEST or size

        def applied(block: slice) -> Array:
            with unbuffered():
                return function(self._points(X[block, :]))

        if n_rows <= 2 * size:  # threads would take longer to start
            return applied(slice(0, n_rows))
        first = applied(slice(0, 1))
        result = xp.empty((n_rows, *first.shape[1:]), dtype=first.dtype, device=X.device)

        def fill(block: slice) -> None:
            result[block, ...] = applied(block)

        thread_map(fill, slices(n_rows, size))
        return result

    def matched(self, X: Any) -> Array:
        """X as a matrix with the model's columns, matched by name where both have names."""
        given, wanted = column_names(X), self.features.names
        if given and wanted and given != wanted:
            missing = [name for name in wanted if name not in set(given)]
            if missing:
                raise ValueError(f"the model needs the column {missing[0]!r}, which X lacks.")
            X = X[list(wanted)]
        X = as_matrix(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but the model has {self.n_features_in_}."
            )
        return X

    def with_priors(self, priors: Any) -> "PriorChange":
        """The same axes and Gaussians under other priors, given in order or by label."""
        gaussians = self.gaussians.with_priors(priors_for(self.classes_, priors))
        record = replace(self.record, held_out_error=None, error_by_dimension=())
        bound = float(np.abs(gaussians.priors - self.priors_).sum())
        return PriorChange(replace(self, gaussians=gaussians, record=record), bound)

    def narrowed(self) -> "FittedModel":
        """A selection as a model of its own columns alone, so that only they need be read."""
        columns = self.features.selected
        if columns is None:
            return self

        def pick(values: Any) -> Any:
            return values and tuple(values[column] for column in columns)

        old = self.features
        return replace(
            self,
            components_=self.components_[:, columns],
            centre_=self.centre_[list(columns)],
            features=Features(*map(pick, (old.minimum, old.maximum, old.names, old.wavelengths))),
        )

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, atomically. `bayesproj.load` reads it back."""
        from bayesproj.model.file import save

        save(self, path)

    @cached_property
    def _origin(self) -> Floats:
        return (self.components_ @ self.centre_)[:, None]

    def _points(self, X: Array) -> Array:
        xp = namespace(X)
        n_rows, n_features = X.shape
        axes = to_device(self.components_, X)
        size = max(8, _PIECE_VALUES // n_features) if xp is np else max(n_rows, 1)
        with np.errstate(invalid="ignore", over="ignore"):
            parts = [
                times_columns(axes, xp.astype(X[piece, :], xp.float64, copy=False).T)
                for piece in slices(n_rows, size) or [slice(0, 0)]
            ]
            points = parts[0] if len(parts) == 1 else xp.concat(parts, axis=1)
            if xp is np:
                points = np.ascontiguousarray(points)
            points -= to_device(self._origin, X)
            # NaN, infinity and absurd values all reach this sum, which saves a pass over X.
            flat = xp.reshape(points, (-1,))
            sound = not xp.isdtype(X.dtype, "real floating") or xp.isfinite(flat @ flat)
        if not sound:
            require_finite(X, self.features.names)
            raise ValueError("X holds values too large to square. Are they a fill for nodata?")
        return points


def _lazily(method: Callable[[Any], Array], X: Any, columns: list[Any] | None = None) -> Any:
    from bayesproj.model.lazy import map_rows

    return map_rows(method, X, columns)


class PriorChange(NamedTuple):
    """A model under new priors, and how far the best error can have moved.

    `bound` is ‖new − old‖₁ (Peters' theorem). It holds for fixed Gaussians and globally best
    axes; it says nothing about held-out error.
    """

    model: FittedModel
    bound: float
