"""The one pass over the rows: sums about a nearby point, block by block and thread by thread."""

from functools import reduce
from operator import iadd

import numpy as np

from bayesproj.runtime.arrays import Array, Floats, namespace, slices, take_rows, to_device, to_host
from bayesproj.runtime.products import unbuffered
from bayesproj.runtime.threads import thread_map
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import class_spans

#: Values in one batch of rows: as a rule, at most, and on a device such as a GPU.
BATCH_VALUES, _MOST_VALUES, _DEVICE_BLOCK_VALUES = 2**19, 2**23, 2**25
_ROWS_PER_CLASS = 512  # fewer, and adding up n × n results costs more than forming them
#: Blocks are summed in at most this many independent runs, or lanes, which threads share out.
_MAX_LANES = 16
_NARROW = 16  # with fewer features than this, rows are centred column by column


class UnsummableError(ValueError):
    """The rows have no moments: they hold missing values, or values too large to square."""


@np.errstate(over="ignore", invalid="ignore")
def class_moments(rows: Rows, counts: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each class's mean and scatter matrix, and each feature's minimum and maximum."""
    shifts = _one_row_per_class(rows)
    n_classes, n_features = shifts.shape
    values = BATCH_VALUES if isinstance(rows.X, np.ndarray) else _DEVICE_BLOCK_VALUES
    values = max(values, min(_ROWS_PER_CLASS * n_classes * n_features, _MOST_VALUES))
    n_blocks = -(-len(rows) * n_features // values)
    n_blocks += n_blocks > 1 and n_blocks % 2  # an even number keeps two cores busy
    blocks = slices(len(rows), -(-len(rows) // n_blocks))
    # Lanes depend on the shape alone, so the result is the same on any number of cores.
    n_lanes = min(len(blocks), _MAX_LANES, max(2, _MOST_VALUES // (n_classes * n_features**2)))
    lanes = thread_map(
        lambda lane: _sum_blocks(rows, shifts, blocks[lane::n_lanes]), range(n_lanes)
    )
    firsts, seconds, minima, maxima = zip(*lanes, strict=True)
    first, scatters = sum(firsts), reduce(iadd, seconds)
    offsets = first / np.where(counts > 0, counts, 1)[:, None]
    for scatter, count, offset in zip(scatters, counts, offsets, strict=True):
        scatter -= count * np.outer(offset, offset)
    if not np.isfinite(np.einsum("cii->", scatters)):
        raise UnsummableError("the features are too large to square in float64. Rescale them.")
    return shifts + offsets, scatters, np.min(minima, axis=0), np.max(maxima, axis=0)


def _one_row_per_class(rows: Rows) -> Floats:
    """Sums about one of a class's own rows lose no digits to a large offset."""
    chosen = np.full(len(rows.labels), -1)
    for stop in (_ROWS_PER_CLASS * len(chosen), len(rows)):  # the first rows usually suffice
        numbers = np.arange(min(stop, len(rows)))
        numbers = numbers if rows.weights is None else numbers[rows.weights[:stop] > 0]
        chosen[rows.codes[numbers]] = numbers
        if chosen.min() >= 0:
            break
    shifts = to_host(take_rows(rows.X, np.maximum(chosen, 0))).astype(np.float64, order="C")
    return np.where(np.isfinite(shifts), shifts, 0)  # such rows are refused with their block


@np.errstate(over="ignore", invalid="ignore")
@unbuffered()
def _sum_blocks(rows: Rows, shifts: Floats, blocks: list[slice]) -> tuple[Floats, ...]:
    """Each class's Σ w d and Σ w d dᵀ, where d = x − shift, and each feature's extremes."""
    xp, device = namespace(rows.X), rows.X.device
    n_classes, n_features = shifts.shape
    dot = np.dot if xp is np else xp.matmul  # `@` holds the interpreter's lock for a small result
    centres = to_device(shifts, rows.X)
    first = xp.zeros((n_classes, n_features), dtype=xp.float64, device=device)
    second = xp.zeros((n_classes, n_features, n_features), dtype=xp.float64, device=device)
    minimum, maximum = np.full(n_features, np.inf), np.full(n_features, -np.inf)
    for block in blocks:
        X, codes = rows.X[block, :], rows.codes[block].astype(np.min_scalar_type(n_classes))
        if xp is not np:  # other libraries can't take the minimum of every type
            X = xp.astype(X, xp.float64, copy=False)
        roots = np.ones(len(codes)) if rows.weights is None else np.sqrt(rows.weights[block])
        if rows.weights is not None and not roots.all():
            if not len(kept := np.flatnonzero(roots)):
                continue
            X, codes, roots = take_rows(X, kept), codes[kept], roots[kept]
        low, high = feature_range(X, rows.names)
        minimum, maximum = np.minimum(minimum, low), np.maximum(maximum, high)

        order = np.argsort(codes, kind="stable")
        X = take_rows(X, order)
        scales = to_device(roots if rows.weights is None else roots[order], X)
        for code, span in enumerate(class_spans(codes)):
            if span.start < span.stop:
                centred = _centred(X[span, :], centres[code, :])
                if rows.weights is not None:
                    centred *= scales[span, None]
                first[code, :] += dot(scales[span], centred)
                second[code, ...] += dot(centred.T, centred)
    return to_host(first), to_host(second), minimum, maximum


def _centred(X: Array, centre: Array) -> Array:
    """X less the centre, in float64. X may be overwritten."""
    if isinstance(X, np.ndarray):
        # In Fortran order, NumPy's inner loops run along the long side.
        by_column = X.shape[1] < _NARROW or not X.flags.c_contiguous
        X = X.astype(np.float64, order="F" if by_column else "C", copy=False)
    X -= centre
    return X


def feature_range(X: Array, names: tuple[str, ...] | None) -> tuple[Floats, Floats]:
    """Each column's minimum and maximum. Refuses NaN and infinity."""
    low, high = extremes(X)
    for column in np.flatnonzero(~np.isfinite(low) | ~np.isfinite(high)).tolist():
        raise UnsummableError(
            f"column {names[column] if names else column!r} holds NaN or infinity, which "
            "statistics can't. Fit to the rows themselves, or leave those rows out."
        )
    return low, high


def extremes(X: Array) -> tuple[Floats, Floats]:
    """Each column's minimum and maximum, which are NaN if it holds any."""
    xp = namespace(X)
    n_rows, n_features = X.shape
    fold = 1024 // n_features
    if xp is np and X.flags.c_contiguous and 1 < fold < n_rows // 4:
        # Many rows side by side make each of NumPy's inner loops long enough to pay.
        whole = n_rows // fold * fold
        folded = X[:whole].reshape(-1, fold, n_features)
        X = np.concatenate([folded.min(axis=0), folded.max(axis=0), X[whole:]]).copy("F")
    low, high = to_host(xp.min(X, axis=0)), to_host(xp.max(X, axis=0))
    return low.astype(np.float64), high.astype(np.float64)
