"""The held-out error at each size, with the whole forward search repeated inside each split.

The search's own loss would be too low: among thousands of columns of noise, some always fit.
"""

from typing import NamedTuple

import numpy as np

from bayesproj.model.record import CurvePoint
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.selection.settings import SelectionSettings
from bayesproj.selection.subset_search import SubsetSearch
from bayesproj.validation.held_out import HeldOut
from bayesproj.validation.splits import standard_error

#: "auto" stops when so many further columns have not gained a standard error.
_PATIENCE = 6


class ErrorCurve(NamedTuple):
    """The error by size, and the size that was asked for or chosen from it.

    Attributes
    ----------
    points : for one Gaussian to a class; under the worst-pair objective, that pair's error
    size : the number of columns to select
    bias : how much choosing the size on these rows has lowered their error
    """

    points: tuple[CurvePoint, ...]
    size: int
    bias: float = 0.0


def follow_curve(
    search: SubsetSearch,
    held_out: HeldOut,
    priors: Floats,
    settings: SelectionSettings,
    sizes: range,
) -> ErrorCurve:
    """Grow the search through the `sizes`, or for "auto" until the error levels off."""
    points, errors, losses, best = [], {}, {}, sizes[-1]
    for size in sizes:
        if search.size < size:
            search.grow()
        scores = np.maximum(search.loss.held_out_log_densities(search.leaders), -1e30)
        if settings.objective == "error":
            log_priors = np.log(np.maximum(priors, 1e-300))[:, None]
            losses[size] = held_out.losses(scores + log_priors)
            errors[size] = losses[size].error
            points.append(held_out.point(size, errors[size]))
        else:
            wrong, weights = _worst_pair(scores, held_out.codes, held_out.weights)
            spread = standard_error(wrong, weights, held_out.groups)
            errors[size] = wrong * weights / np.where(weights > 0, held_out.weights, 1)
            points.append(CurvePoint(size, float(wrong @ weights), spread))
        if settings.size == "auto":
            best = held_out.fewest(errors)
            if size >= best + _PATIENCE or not errors[best].any():
                break
    if settings.size != "auto" or not losses:
        return ErrorCurve(tuple(points), best)
    bias = held_out.corrected_error(losses[best]) - held_out.mean(errors[best])
    return ErrorCurve(tuple(points), best, bias)


def _worst_pair(scores: Floats, codes: Indices, weights: Floats) -> tuple[Floats, Floats]:
    """Which rows are on the wrong side in the worst pair, and weights that count only its rows."""
    totals = np.bincount(codes, weights)
    shares = weights / np.where(totals > 0, totals, 1)[codes]
    beaten = scores > scores[codes, np.arange(len(codes))]
    rates = np.array([np.bincount(codes, shares * row, len(scores)) for row in beaten])
    if not rates.any():
        return np.zeros(len(codes)), weights
    first, second = np.unravel_index((rates + rates.T).argmax(), rates.shape)
    shares *= np.isin(codes, (first, second))
    return 1.0 * np.where(codes == first, beaten[second], beaten[first]), shares / shares.sum()
