"""Fitting the warp: for each feature, the one of a few that makes its classes most Gaussian."""

from dataclasses import replace

import numpy as np

from bayesproj.model.step import Warp
from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import thinned
from bayesproj.statistics.summary import Summary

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
