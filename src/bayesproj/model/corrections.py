"""Why an input is unlike the training data: a unit, a scale, an offset, or another order."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from bayesproj.model.typicality.gauge import Gauge
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.quoting import listing, quote

_MOST_ROWS, _MOST_VALUES = 100, 2**16  # that each trial measures
_MOST_SWAPPED = 16

Loss = Callable[[Floats], float]


def likely_cause(gauge: Gauge, X: Floats, unit: str, names: Sequence[str] | None) -> str | None:
    """A sentence on the simplest change that makes the rows typical, if there is one.

    It must also double their density in each column, which merely shrinking them into one class
    does not.
    """
    alone = farthest_column(gauge, X, names)
    X = X[:: -(-len(X) // max(min(_MOST_ROWS, _MOST_VALUES // X.shape[1]), 8))]
    numeric = gauge.numeric_columns
    cells, trained = X[:, numeric], gauge.usual_values[numeric]
    seen = np.isfinite(cells).any(axis=0)
    if not seen.any():
        return None
    middles = np.nanmean(np.where(seen, cells, trained), axis=0)

    def distances(changed: Floats) -> Floats:
        X[:, numeric] = changed
        return gauge.raw_distances(X)

    def loss(changed: Floats) -> float:
        """Minus the log density per column, for a Student's t of as many degrees as columns."""
        return float(np.log(distances(changed) + len(trained)).mean())

    def candidates() -> Iterator[tuple[Floats, float, str]]:
        """Changed cells, the mean log of the factors by which they shrank, and the cause."""
        if (at := _farthest(gauge, cells)) is not None and trained[at] * middles[at] > 0:
            scales = np.where(np.arange(len(trained)) == at, middles[at] / trained[at], 1)
            yield cells / scales, np.log(scales).mean(), alone
        for scale, offset in _affine_maps(cells, middles, trained, loss):
            yield (cells - offset) / scale, np.log(scale), _describe_affine(scale, offset, unit)
        order = _best_order(cells, middles, trained, loss)
        yield cells[:, order], 0, _describe_order(order, _titles(gauge, names, numeric), unit)

    X = X.copy()
    before, cures = loss(cells), []
    with np.errstate(all="ignore"):
        for changed, shrinkage, text in candidates():
            after = loss(changed) + float(shrinkage)
            if after < before - np.log(2) and np.median(distances(changed)) < gauge.atypical_limit:
                cures.append((after, text))
    by_chance = 0.5 / len(trained) ** 0.5  # what a freer change may gain without being right
    return next((text for after, text in cures if after < min(cures)[0] + by_chance), None)


def farthest_column(gauge: Gauge, X: Floats, names: Sequence[str] | None) -> str:
    """A sentence on the column that lies farthest outside its training range, if any does."""
    numeric = gauge.numeric_columns
    cells, (low, high) = X[:, numeric], (ends[numeric] for ends in gauge.training_range)
    if (at := _farthest(gauge, cells)) is None:
        return "No one column is to blame."
    return (
        f"{quote(_titles(gauge, names, numeric)[at])} runs from {np.nanmin(cells[:, at]):.4g} to "
        f"{np.nanmax(cells[:, at]):.4g}, but ran from {low[at]:.4g} to {high[at]:.4g} in "
        "training. Is it in another unit?"
    )


def _farthest(gauge: Gauge, cells: Floats) -> int | None:
    """Which of the columns of numbers mostly lies farthest outside its training range."""
    low, high = (ends[gauge.numeric_columns] for ends in gauge.training_range)
    beyond = np.nan_to_num(np.maximum(low - cells, cells - high), nan=0)
    excess = np.median(beyond, axis=0) / np.where(high > low, high - low, np.inf)
    return int(excess.argmax()) if (excess > 0).any() else None


def _affine_maps(
    cells: Floats, middles: Floats, trained: Floats, loss: Loss
) -> Iterator[tuple[float, float]]:
    """The likeliest offset alone, scale alone, and both, by which training values became these."""
    size = float(np.linalg.norm(trained) + np.ptp(trained)) / len(trained) ** 0.5 or 1.0

    def refined(scale: float, offset: float, free: list[int]) -> tuple[float, float]:
        from scipy.optimize import fmin

        def moved(steps: Floats) -> tuple[float, float]:
            stretch, shift = np.eye(2)[:, free] @ steps
            return scale * np.exp(stretch), offset + scale * size * shift

        def objective(steps: Floats) -> float:
            scale, offset = moved(steps)
            return loss((cells - offset) / scale) + float(np.log(scale))

        simplex = 0.1 * np.tri(len(free) + 1, len(free), -1)
        return moved(fmin(objective, simplex[0], maxfun=80, disp=False, initial_simplex=simplex))

    yield refined(1.0, float(np.mean(middles - trained)), [1])
    if 0 < (ratio := float(np.linalg.norm(middles) / np.linalg.norm(trained))) < np.inf:
        yield refined(ratio, 0.0, [0])
    if 0 < (slope := float(middles.std() / trained.std())) < np.inf:
        yield refined(slope, float(middles.mean() - slope * trained.mean()), [0, 1])


def _best_order(cells: Floats, middles: Floats, trained: Floats, loss: Loss) -> Indices:
    """The input's column for each of the model's: by rank or reversed, then bettered by swaps."""
    n = len(trained)
    by_rank = np.argsort(middles)[np.argsort(np.argsort(trained))]
    order = min(np.arange(n), np.arange(n)[::-1], by_rank, key=lambda order: loss(cells[:, order]))
    least, improved = loss(cells[:, order]), n <= _MOST_SWAPPED
    while improved:
        improved = False
        for pair in map(list, combinations(range(n), 2)):
            swapped = order.copy()
            swapped[pair] = order[pair[::-1]]
            if (value := loss(cells[:, swapped])) < least:
                order, least, improved = swapped, value, True
    return order


def _describe_affine(scale: float, offset: float, unit: str) -> str:
    parts = [f"a scale of about {_round(scale)}"] * int(scale != 1)
    parts += [f"an offset of about {_round(offset)}"] * int(offset != 0)
    return f"The {unit}s look like the training data with {' and '.join(parts)}."


def _describe_order(order: Indices, titles: list[str], unit: str) -> str:
    things = "bands" if unit == "pixel" else "columns"
    if (np.diff(order) < 0).all():
        return f"The {things} seem to be in reverse order."
    return (
        f"The {things} seem to be in another order: they would fit as "
        f"{listing([titles[at] for at in order])}."
    )


def _round(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _titles(gauge: Gauge, names: Sequence[str] | None, columns: Indices) -> list[str]:
    names = names or gauge.names
    return [names[at] if names else f"column {at}" for at in columns.tolist()]
