"""Labels from polygons, lines or points: reprojected, repaired and burnt into pixels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from bayesproj.runtime.arrays import Labels
from bayesproj.runtime.wording import counted
from bayesproj.scenes.labels.groups import find_patches
from bayesproj.scenes.labels.placed import (
    OUTSIDE,
    PlacedLabels,
    Stripe,
    first_claims,
    listed_stripe,
)
from bayesproj.scenes.labels.vectors import Vectors
from bayesproj.scenes.reading.grid import Grid, Window, no_overlap
from bayesproj.scenes.reading.outlines import (
    burn,
    in_pixels,
    on_grid,
    outline,
    repaired,
    single_parts,
)
from bayesproj.scenes.reading.vector_files import Geometries
from bayesproj.statistics.dataset import Skipped, skipped_by_class


def place_shapes(
    vectors: Vectors, grids: Sequence[Grid], all_touched: bool = False, join_points: bool = True
) -> list[PlacedLabels]:
    """The shapes on each grid. Each part of a multipolygon is a polygon of its own.

    With `join_points`, points of one class in touching pixels are one group. The first result
    counts the shapes that lie on no grid.
    """
    parts, owners = single_parts(vectors.shapes)
    order = np.argsort(vectors.y[owners], kind="stable")
    parts, y, ids = parts[order], vectors.y[owners[order]], vectors.ids[owners[order]]
    has_polygons = bool(shapely.get_dimensions(parts).any())
    placed, outside = [], np.ones(len(parts), bool)
    for grid in grids:
        shapes, notes = in_pixels(parts, vectors.crs, grid, vectors.path)
        inside = on_grid(shapes, grid)
        outside &= ~inside
        shapes, n_invalid = repaired(shapes[inside])
        if n_invalid:
            verb = "were" if n_invalid > 1 else "was"
            notes += (f"{counted(n_invalid, 'invalid polygon')} {verb} repaired.",)
        skipped: tuple[Skipped, ...] = ()
        if has_polygons:
            stripe = partial(_burnt, shapes, y[inside], grid.width, all_touched)
        else:
            pixels, skipped = _pixels_of_points(shapes, y[inside], grid.width, join_points)
            stripe = partial(listed_stripe, pixels, grid.width)
        groups = y[inside], ids[inside], np.full(len(shapes), has_polygons)
        about = vectors.colours, skipped, vectors.notes + notes
        placed.append(PlacedLabels(vectors.path, vectors.files, stripe, *groups, *about))
    if outside.all():
        raise no_overlap(vectors.path, shapely.total_bounds(vectors.shapes), vectors.crs, grids[0])
    missed = skipped_by_class(y[outside], "polygon" if has_polygons else "point", OUTSIDE)
    return [replace(placed[0], skipped=vectors.skipped + missed + placed[0].skipped), *placed[1:]]


def _burnt(shapes: Geometries, y: Labels, width: int, all_touched: bool, rows: slice) -> Stripe:
    """The pixels of some rows that lie in shapes, which are in pixel units and sorted by class."""
    west, north, east, south = shapely.bounds(shapes).T
    near = np.flatnonzero((south >= rows.start) & (north <= rows.stop))
    if not near.size:
        return Stripe()
    left, right = max(int(west[near].min()) - 1, 0), min(int(east[near].max()) + 2, width)
    # A tall outline is clipped to the stripe, so that its whole cost is not paid in every stripe.
    shapes, tall = shapes[near], south[near] - north[near] > 2 * (rows.stop - rows.start)
    margins = left - 2, rows.start - 2, right + 2, rows.stop + 2
    shapes[tall] = shapely.clip_by_rect(shapes[tall], *margins)
    numbered = zip(shapes, near.tolist(), strict=True)
    outlines = [(outline(shape), at + 1) for shape, at in numbered if not shape.is_empty]

    # The last shape burnt wins, so the two orders give a pixel's highest and lowest class.
    window = Window(rows, slice(left, right))
    last = burn(outlines, window, all_touched).ravel()
    inside = np.flatnonzero(last)
    polygons = last[inside].astype(np.intp) - 1
    first = burn(outlines[::-1], window, all_touched).ravel()[inside] - 1
    agreed = polygons == first
    agreed[~agreed] = y[polygons[~agreed]] == y[first[~agreed]]
    down, across = np.divmod(inside[agreed], right - left)
    positions = (down + rows.start) * width + across + left
    return Stripe(positions, polygons[agreed], len(inside) - len(positions))


def _pixels_of_points(
    points: Geometries, y: Labels, width: int, join: bool
) -> tuple[Stripe, tuple[Skipped, ...]]:
    """Keep one point in each pixel, and none where classes disagree."""
    across, down = np.floor(shapely.get_coordinates(points)).astype(np.intp).T
    positions = down * width + across
    kept, contested = first_claims(positions, y)
    repeated = ~contested
    repeated[kept] = False
    skipped = skipped_by_class(y[contested], "point", "in a pixel that another class claims too")
    skipped += skipped_by_class(y[repeated], "point", "in the same pixel as another")
    patches, firsts = find_patches(positions[kept], y[kept], width)
    return Stripe(positions[kept], kept[firsts][patches] if join else kept), skipped
