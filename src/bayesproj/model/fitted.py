"""A fitted model applied to rows. That needs NumPy alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesproj.model.blocks import map_blocks
from bayesproj.model.decision import Decisions, Rejection, check_rejection
from bayesproj.model.file import read_model, write_model
from bayesproj.model.stages import Stages
from bayesproj.runtime.arrays import (
    Array,
    Floats,
    as_matrix,
    column_names,
    is_dask,
    namespace,
    require_finite,
    to_device,
    to_host,
)
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.products import times_columns
from bayesproj.runtime.threads import slices

_PIECE_VALUES = 2**18  # of X in one product, few enough to stay in cache once cast


@dataclass(frozen=True, eq=False)
class FittedModel(Stages):
    """What `load` returns and the estimators hold: plain data that labels and projects rows.

    Attributes
    ----------
    classes_ : (m,) the labels, sorted
    warp : a monotone map of each feature, applied first, or None
    components_ : (k, n) the axes; a row x becomes `components_ @ (x - centre_)`
    centre_ : (n,)
    gaussians : the classes on the k axes, with their priors
    decision : the temperature that calibrates the probabilities, and the costs
    context, colours : for maps, how neighbours count and each class's "#rrggbb"; or None
    features, record : what is known of the features and of the fit
    """

    def transform(self, X: Any) -> Array:
        """The rows on the model's axes, (rows, k)."""
        if is_dask(X):
            names = [f"axis{axis + 1}" for axis in range(self.n_components_)]
            return _lazily(self.transform, X, names)
        return self.apply(X, lambda points: points.T, self.n_components_)

    def predict(self, X: Any) -> Array:
        """The label of least expected cost for each row. Numeric labels stay on X's device."""
        if is_dask(X):
            return _lazily(self.predict, X)
        codes = self.predict_codes(X)
        if isinstance(codes, np.ndarray) or self.classes_.dtype.kind not in "biuf":
            return self.classes_.take(to_host(codes))
        return namespace(codes).take(to_device(self.classes_, codes), codes)

    def predict_codes(self, X: Any) -> Array:
        """As `predict`, but each label's position in `classes_`."""
        return self.apply(X, self._choose, self.scorer.width)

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

    def decide(
        self,
        X: Any,
        *,
        reject: Rejection = "gross",
        confidence: bool = False,
        probabilities: bool = False,
        typicality: bool = False,
    ) -> Decisions:
        """Label rows as the commands do, leaving out those that belong to no class."""
        check_rejection(reject)
        n_classes, by_level = len(self.classes_), reject not in (None, "gross")

        def decided(block: Array) -> Decisions:
            points = self._points(block)
            shares: Array = None
            p_values: Array = None
            if confidence or probabilities:
                shares = self.scorer.posteriors(points)
            codes = self._choose(points) if shares is None else self.decision.choose(shares)
            codes = codes.astype(np.min_scalar_type(n_classes + 1), copy=False)
            own = shares[codes, np.arange(len(codes))] if confidence else None
            if typicality or by_level:
                from scipy.special import chdtrc

                distances = self.scorer.squared_distances(points)[self.gaussians.weights > 0]
                p_values = chdtrc(len(points), distances.min(axis=0))
            if by_level:
                codes[p_values < reject] = n_classes
            return Decisions(
                codes, own, shares.T if probabilities else None, p_values if typicality else None
            )

        return Decisions(*map_blocks(decided, to_host(self.matched(X)), self.scorer.width))

    def apply(self, X: Any, function: Callable[[Array], Array], width: int) -> Array:
        """Project X block by block, on every core, and stack what `function` makes of each.

        `function` takes points (k, rows) and returns an array with one entry or row for each.
        It holds about `width` values for each point meanwhile.
        """
        return map_blocks(lambda block: [function(self._points(block))], self.matched(X), width)[0]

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

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, atomically. `bayesproj.load` reads it back."""
        write_model(self, path)

    def _choose(self, points: Array) -> Array:
        if self.costs_ is None:
            return self.scorer.decide(points)
        return self.decision.choose(self.scorer.posteriors(points))

    @cached_property
    def _origin(self) -> Floats:
        return (self.components_ @ self.centre_)[:, None]

    def _points(self, X: Array) -> Array:
        xp = namespace(X)
        n_rows, n_features = X.shape
        warp: Callable[[Array], Array] = self.warp or (lambda piece: piece)
        axes = to_device(self.components_, X)
        size = max(8, _PIECE_VALUES // n_features) if xp is np else max(n_rows, 1)
        with np.errstate(invalid="ignore", over="ignore"):
            parts = [
                times_columns(axes, xp.astype(warp(X[piece, :]), xp.float64, copy=False).T)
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


def load(path: PathLike) -> FittedModel:
    """Read a saved model. The file is JSON, and nothing in it is executed.

    Raises `ValueError`, naming the field, if the file is not a whole and sound model.
    """
    return read_model(FittedModel, path)
