"""Labels from polygons, lines or points: reprojected, repaired and burnt into pixels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely

from bayesproj.runtime.arrays import Indices, Labels
from bayesproj.runtime.wording import counted
from bayesproj.scenes.labels.pixels import stripe_rows
from bayesproj.scenes.labels.placed import PlacedLabels
from bayesproj.scenes.labels.runs import Runs
from bayesproj.scenes.labels.vectors import Vectors
from bayesproj.scenes.reading import outlines
from bayesproj.scenes.reading.grid import Grid, Window, no_overlap
from bayesproj.scenes.reading.vector_files import Geometries
from bayesproj.statistics.dataset import Skipped


def place_shapes(
    vectors: Vectors, grids: Sequence[Grid], all_touched: bool = False, join_points: bool = True
) -> list[PlacedLabels]:
    """The shapes on each grid. Each part of a multipolygon is a polygon of its own.

    With `join_points`, points of one class in touching pixels are one group. The first result
    counts the shapes that are skipped on every grid.
    """
    parts, owners = outlines.single_parts(vectors.shapes)
    order = np.argsort(vectors.y[owners], kind="stable")
    parts, y, ids = parts[order], vectors.y[owners[order]], vectors.ids[owners[order]]
    has_polygons = bool(shapely.get_dimensions(parts).any())
    placed, (on_a_grid, has_pixels) = [], np.zeros((2, len(parts)), bool)
    for grid in grids:
        shapes, notes = outlines.in_pixels(parts, vectors.crs, grid, vectors.path)
        own = np.flatnonzero(outlines.on_grid(shapes, grid))
        shapes, n_invalid = outlines.repaired(shapes[own])
        notes += (f"Repaired {counted(n_invalid, 'invalid polygon')}.",) * (n_invalid > 0)
        pixels = (
            _burnt(shapes, y[own], grid, all_touched)
            if has_polygons
            else _hit(shapes, y[own], grid)
        )
        runs = Runs.of(pixels, grid.width)
        contested = Skipped(
            int(runs.lengths[runs.groups < 0].sum()), "pixel", "claimed by more than one class"
        )
        runs = runs.take(np.flatnonzero(runs.groups >= 0))
        on_a_grid[own], has_pixels[own[runs.groups]] = True, True
        if join_points and not has_polygons:
            runs = runs._replace(groups=runs.groups[runs.patches(y[own][runs.groups], grid.width)])
        labels = PlacedLabels(
            vectors.path, vectors.files, grid, runs, y[own], ids[own], has_polygons
        )
        placed.append(
            replace(
                labels,
                label=vectors.label,
                colours=vectors.colours,
                skipped=(contested,),
                notes=notes,
            )
        )
    if not on_a_grid.any():
        raise no_overlap(vectors.path, shapely.total_bounds(vectors.shapes), vectors.crs, grids[0])
    unit = "polygon" if has_polygons else "point"
    causes = {"outside the scene": ~on_a_grid, "no pixel of its own": on_a_grid & ~has_pixels}
    skipped = [
        Skipped(count, unit, cause, label)
        for cause, lost in causes.items()
        for label, count in Counter(y[lost].tolist()).items()
    ]
    placed[0] = replace(placed[0], skipped=(*vectors.skipped, *skipped, *placed[0].skipped))
    return placed


def _burnt(
    shapes: Geometries, y: Labels, grid: Grid, all_touched: bool
) -> Iterator[tuple[Indices, Indices]]:
    """The pixels in shapes that are sorted by class, and each one's shape, or -1 if contested."""
    west, north, east, south = shapely.bounds(shapes).T
    numbered = [(outlines.outline(shape), at + 1) for at, shape in enumerate(shapes)]
    for rows in stripe_rows(grid):
        if not (near := np.flatnonzero((south >= rows.start) & (north <= rows.stop))).size:
            continue
        left, right = max(int(west[near].min()) - 1, 0), min(int(east[near].max()) + 2, grid.width)
        # The last shape burnt wins, so the two orders give a pixel's highest and lowest class.
        last, first = (
            outlines.burn(
                [numbered[at] for at in order], Window(rows, slice(left, right)), all_touched
            )
            for order in (near, near[::-1])
        )
        down, across = np.nonzero(last)
        last, first = last[down, across] - 1, first[down, across] - 1
        overlaps = np.flatnonzero(last != first)
        last[overlaps[y[last[overlaps]] != y[first[overlaps]]]] = -1
        yield (down + rows.start) * grid.width + across + left, last


def _hit(points: Geometries, y: Labels, grid: Grid) -> Iterator[tuple[Indices, Indices]]:
    """The pixels that hold points, and each one's first point, or -1 if it is contested."""
    across, down = np.floor(shapely.get_coordinates(points)).astype(np.intp).T
    positions, first, pixel = np.unique(down * grid.width + across, True, True)
    first[pixel[y != y[first][pixel]]] = -1
    yield positions, first
