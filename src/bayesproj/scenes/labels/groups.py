"""Which pixels are held out together: patches, spatial blocks, and ground that scenes share."""

from collections.abc import Sequence

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Labels
from bayesproj.scenes.labels.placed import (
    PlacedLabels,
    Stripe,
    concatenated,
    groups_at,
    stripe_rows,
)
from bayesproj.scenes.reading.coordinates import locate
from bayesproj.scenes.reading.grid import Grid
from bayesproj.validation.splits import N_FOLDS


def find_patches(positions: Indices, y: Labels, width: int) -> tuple[Indices, Indices]:
    """Each pixel's patch, and each patch's first pixel. The pixels are in reading order.

    A patch is pixels of one class that touch at sides or corners. It is found by joining each run
    of pixels in a row to the runs that it touches in the row above.
    """
    if not len(positions):
        return positions, positions
    keys = positions + positions // width  # one extra column keeps the ends of rows apart
    firsts = np.flatnonzero(np.append(True, (np.diff(keys) != 1) | (y[1:] != y[:-1])))
    starts, stops = keys[firsts], keys[np.append(firsts[1:], len(keys)) - 1]
    low = np.searchsorted(stops, starts - width - 2)
    touched = np.searchsorted(starts, stops - width, side="right") - low
    below = np.repeat(np.arange(len(starts)), touched)
    above = np.arange(len(below)) + np.repeat(low - touched.cumsum() + touched, touched)
    alike = y[firsts[below]] == y[firsts[above]]
    patches, first_runs = connected_components(len(starts), below[alike], above[alike])
    return np.repeat(patches, np.diff(firsts, append=len(keys))), firsts[first_runs]


def connected_components(count: int, first: Indices, second: Indices) -> tuple[Indices, Indices]:
    """Each node's component, and each component's lowest node, given the ends of the edges."""
    roots = np.arange(count)
    while (apart := roots[first] != roots[second]).any():
        first, second = roots[first[apart]], roots[second[apart]]
        np.minimum.at(roots, np.maximum(first, second), np.minimum(first, second))
        while ((jumped := roots[roots]) != roots).any():
            roots = jumped
    is_lowest = roots == np.arange(count)
    return is_lowest.cumsum()[roots] - 1, np.flatnonzero(is_lowest)


def spatial_blocks(points: Floats) -> Indices:
    """Cut points into equal slabs across their longest direction, one slab for each fold."""
    points = points - points.mean(axis=0)
    direction = np.linalg.eigh(points.T @ points)[1][:, -1]
    direction *= np.sign(direction[np.abs(direction).argmax()])
    ranks = np.argsort(np.argsort((points @ direction).round(6), kind="stable"))
    return ranks * N_FOLDS // len(ranks)


def join_shared_ground(parts: Sequence[tuple[PlacedLabels, Grid]]) -> Indices:
    """For the groups of several scenes in turn, the first group that lies on the same ground.

    Two groups overlap if and only if a run of pixels in one starts inside the other, so only the
    starts of runs are looked up.
    """
    offsets = np.cumsum([0, *(len(labels.y) for labels, _ in parts)])
    edges = [np.empty((2, 0), np.intp)]
    for at, (labels, grid) in enumerate(parts if len(parts) > 1 else ()):
        starts = concatenated([_run_starts(labels.stripe(rows)) for rows in stripe_rows(grid)])
        for other, (their_labels, their_grid) in enumerate(parts):
            if other != at:
                found = groups_at(
                    their_labels, their_grid, _positions_on(their_grid, starts.positions, grid)
                )
                pairs = np.stack([starts.groups + offsets[at], found + offsets[other]])
                edges.append(pairs[:, found >= 0])
    components, lowest = connected_components(offsets[-1], *np.hstack(edges))
    return lowest[components]


def centres_on(grid: Grid, positions: Indices, own_grid: Grid) -> Floats:
    """Where the centres of some pixels of `own_grid` lie on another grid, as (column, row)."""
    centres = np.stack(np.divmod(positions, own_grid.width)[::-1], axis=1) + 0.5
    return centres if grid is own_grid else locate(own_grid.to_ground(centres), own_grid.crs, grid)


def _positions_on(grid: Grid, positions: Indices, own_grid: Grid) -> Indices:
    """The pixel of another grid that holds the centre of each of some pixels, or -1."""
    across, down = np.floor(centres_on(grid, positions, own_grid)).T
    inside = (across >= 0) & (across < grid.width) & (down >= 0) & (down < grid.height)
    return np.where(inside, down * grid.width + across, -1).astype(np.intp)


def _run_starts(stripe: Stripe) -> Stripe:
    positions, groups, _ = stripe
    starts = (np.diff(positions, prepend=-2) != 1) | (np.diff(groups, prepend=-1) != 0)
    return Stripe(positions[starts], groups[starts])
