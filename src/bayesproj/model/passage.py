"""One block of rows on its way through the stages."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesproj.model.columns.fills import Fills
from bayesproj.model.columns.stage import Completed
from bayesproj.model.decision import Decisions, Rejection
from bayesproj.model.stages import Stages
from bayesproj.model.typicality.gauge import Gauge
from bayesproj.runtime.arrays import Array, Floats, namespace, require_finite, to_device, to_host
from bayesproj.runtime.products import times_columns
from bayesproj.runtime.threads import slices

_PIECE_VALUES = 2**18  # of X in one product, few enough to stay in cache once cast


class Passage:
    """What a model makes of a block of its input columns. Results have a row for each row."""

    def __init__(self, model: Stages) -> None:
        self._selected = model.features.selected
        model = model.narrowed()
        self._model = replace(model, columns=model.columns.with_priors(model.priors_))
        self._scorer, self._decision = model.scorer, model.decision
        self._origin = (model.components_ @ model.centre_)[:, None]

    @cached_property
    def gauge(self) -> Gauge:
        return Gauge(self._model)

    def narrowed(self, X: Array) -> Array:
        """The columns that the model reads."""
        if self._selected is None:
            return X
        if isinstance(X, np.ndarray):
            return X[:, self._selected]
        return namespace(X).take(X, to_device(np.array(self._selected), X), axis=1)

    def axes(self, X: Array) -> Array:
        return self._whole(X)[0].T

    def codes(self, X: Array) -> Array:
        return self._codes(*self._whole(X))

    def probabilities(self, X: Array) -> Array:
        return self._probabilities(*self._whole(X)).T

    def log_probabilities(self, X: Array) -> Array:
        points, completed = self._whole(X)
        logs = self._scorer.log_posteriors(points)
        return _patched(logs, completed, lambda: self._averaged_logs(completed)).T

    def decide(
        self, X: Floats, reject: Rejection, confidence: bool, probabilities: bool, typicality: bool
    ) -> Decisions:
        X, m = self.narrowed(X), len(self._model.classes_)
        points, completed = self._read(X)
        best = np.empty(len(X), np.float32) if reject == "gross" else None
        shares: Array = None
        if confidence or probabilities:
            shares = self._probabilities(points, completed, best)
            codes = self._decision.choose(shares)
        else:
            codes = self._codes(points, completed, best)
        own = shares[codes, np.arange(len(X))] if confidence else None
        codes = codes.astype(np.min_scalar_type(m + 1), copy=False)
        # A row that is mostly wild has nothing left either, but it is known to be unlike the rest.
        wild = completed.incomplete[completed.lacking & (completed.wild > 0)]
        empty = completed.incomplete[completed.lacking & (completed.wild == 0)]
        p_values: Array = None
        if typicality or reject not in ("gross", None):
            p_values = self.gauge.p_values(X, completed)
            p_values[wild], p_values[empty] = 0, np.nan
        if best is not None:
            codes[self.gauge.gross(completed, best)] = codes[wild] = m
        elif reject is not None:
            codes[p_values < reject] = m
        codes[empty] = m + 1
        return Decisions(
            codes, own, shares.T if probabilities else None, p_values if typicality else None
        )

    def _whole(self, X: Array) -> tuple[Array, Completed]:
        """`_read`, for callers that must answer for every row."""
        X = self.narrowed(X)
        points, completed = self._read(X)
        if len(completed.incomplete) and self._model.columns.imputer is None:
            require_finite(X, self._model.features.names)
            raise ValueError("X holds values too large to square. Are they a fill for nodata?")
        return points, completed

    def _read(self, X: Array) -> tuple[Array, Completed]:
        """The rows as points (k, rows) on X's device, and as features."""
        xp, (n_rows, n_columns) = namespace(X), X.shape
        size = max(8, _PIECE_VALUES // n_columns) if xp is np else n_rows
        pieces = slices(n_rows, max(size, 1)) or [slice(0, 0)]
        parts, points, untouched = [], [], True
        for piece in pieces:
            cells = X[piece, :]
            parts.append(part := self._model.columns.complete(cells))
            if part.features is cells:
                points.append(self._points(cells))
                continue
            untouched = False
            if self._model.columns.imputer is None:  # its gaps are still NaN
                part.features[part.incomplete] = self._model.centre_
            points.append(to_device(self._points(part.features), X))
        if len(parts) == 1:
            return points[0], parts[0]
        if untouched:
            return xp.concat(points, axis=1), parts[0]._replace(features=X)
        return xp.concat(points, axis=1), Completed(
            np.concatenate([to_host(part.features) for part in parts]),
            np.concatenate([p.incomplete + at.start for p, at in zip(parts, pieces, strict=True)]),
            Fills.joined([part.fills for part in parts]),
            np.concatenate([part.wild for part in parts]),
            np.concatenate([part.lacking for part in parts]),
        )

    def _points(self, features: Array) -> Array:
        xp, model = namespace(features), self._model
        features = model.warp(features) if model.warp else features
        columns = xp.astype(features, xp.float64, copy=False).T
        points = times_columns(to_device(model.components_, features), columns)
        if xp is np:
            points = np.ascontiguousarray(points)
        points -= to_device(self._origin, features)
        return points

    def _codes(self, points: Array, completed: Completed, best: Floats | None = None) -> Array:
        choose = self._decision.choose
        if self._decision.costs is not None:
            return choose(self._probabilities(points, completed, best))
        codes = self._scorer.decide(points, best)
        return _patched(codes, completed, lambda: choose(self._averaged(completed)))

    def _probabilities(
        self, points: Array, completed: Completed, best: Floats | None = None
    ) -> Array:
        shares = self._scorer.posteriors(points, best)
        return _patched(shares, completed, lambda: self._averaged(completed))

    def _averaged(self, completed: Completed) -> Floats:
        """The incomplete rows' probabilities (m, rows), over what their gaps may have held."""
        return np.exp(self._averaged_logs(completed))

    def _averaged_logs(self, completed: Completed) -> Floats:
        rows = completed.features[completed.incomplete]
        if not len(completed.fills.values):
            return np.asarray(self._scorer.log_posteriors(self._points(rows)))
        return completed.fills.log_average(
            rows, lambda X: self._scorer.log_posteriors(self._points(X))
        )


def _patched(values: Array, completed: Completed, replacements: Callable[[], Array]) -> Array:
    """`values`, whose last axis is of rows, with `replacements()` for the incomplete ones."""
    if not len(completed.incomplete):
        return values
    patched = np.require(to_host(values), requirements="W")
    patched[..., completed.incomplete] = replacements()
    return to_device(patched, values)
