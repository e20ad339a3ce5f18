"""Training labels from polygons, lines or points: reprojected, repaired and burnt into pixels."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices, Mask
from bayesproj.runtime.wording import counted
from bayesproj.scenes.labels.source import NONE, Labelled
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
from bayesproj.statistics.dataset import Skipped


class Shapes:
    """A `LabelSource`. Each part of a multipolygon is a polygon of its own.

    Shapes are kept in pixel coordinates and sorted by class.
    """

    def __init__(self, vectors: Vectors, grid: Grid, all_touched: bool) -> None:
        self.path, self.files, self.colours = vectors.path, vectors.files, vectors.colours
        self.losses = vectors.losses
        self._labels, self._width, self._all_touched = vectors.labels, grid.width, all_touched
        shapes, owners = single_parts(vectors.shapes)
        order = np.argsort(vectors.codes[owners], kind="stable")
        self._codes, self._ids = vectors.codes[owners[order]], vectors.ids[owners[order]]
        self.has_polygons = bool(shapely.get_dimensions(shapes).any())
        shapes, notes = in_pixels(shapes[order], vectors.crs, grid, self.path)
        self.notes = vectors.notes + notes

        on_scene = on_grid(shapes, grid)
        if not on_scene.any():
            raise no_overlap(self.path, shapely.total_bounds(vectors.shapes), vectors.crs, grid)
        self._lose(~on_scene, "outside the scene")
        self._keep(on_scene)
        self._shapes, n_invalid = repaired(shapes[on_scene])
        if n_invalid:
            verb = "were" if n_invalid > 1 else "was"
            self.notes += (f"{counted(n_invalid, 'invalid polygon')} {verb} repaired.",)
        self._bounds = shapely.bounds(self._shapes)
        counts = np.bincount(self._codes, minlength=len(self._labels)).tolist()
        self.in_scene: dict[Any, int] = dict(zip(self._labels.tolist(), counts, strict=True))
        if not self.has_polygons:
            self._place_points()

    def ids(self, areas: Indices, positions: Indices) -> NDArray[Any]:
        return self._ids[areas if self.has_polygons else self._positions.searchsorted(positions)]

    def stripe(self, rows: slice) -> Labelled:
        if not self.has_polygons:
            span = np.array([rows.start, rows.stop]) * self._width
            part = slice(*np.searchsorted(self._positions, span))
            return Labelled(self._positions[part], self._labels, self._codes[part])
        west, north, east, south = self._bounds.T
        near = np.flatnonzero((south >= rows.start) & (north <= rows.stop))
        if not near.size:
            return Labelled(NONE, self._labels, NONE, NONE)
        left = max(int(west[near].min()) - 1, 0)
        right = min(int(east[near].max()) + 2, self._width)
        # A long outline is cut down to the stripe, so that its cost is not paid in every one.
        shapes = self._shapes[near]
        long = south[near] - north[near] > 2 * (rows.stop - rows.start)
        shapes[long] = shapely.clip_by_rect(
            shapes[long], left - 2, rows.start - 2, right + 2, rows.stop + 2
        )
        outlines = [
            (outline(shape), at + 1)
            for shape, at in zip(shapes, near.tolist(), strict=True)
            if not shape.is_empty
        ]
        if not outlines:
            return Labelled(NONE, self._labels, NONE, NONE)

        # The last shape burnt wins, so the two orders give a pixel's highest and lowest class.
        window = Window(rows, slice(left, right))
        last = burn(outlines, window, self._all_touched).ravel()
        inside = np.flatnonzero(last)
        polygons = last[inside] - 1
        first = burn(outlines[::-1], window, self._all_touched).ravel()[inside] - 1
        agreed = self._codes[polygons] == self._codes[first]
        down, across = np.divmod(inside[agreed], right - left)
        positions = (down + rows.start) * self._width + across + left
        polygons, contested = polygons[agreed], len(inside) - len(positions)
        return Labelled(positions, self._labels, self._codes[polygons], polygons, contested)

    def _place_points(self) -> None:
        """Keep one point in each pixel, and none where classes disagree."""
        across, down = np.floor(self._bounds[:, :2]).astype(np.intp).T
        positions = down * self._width + across
        order = np.argsort(positions, kind="stable")
        positions = positions[order]
        self._keep(order)
        _, first, sizes = np.unique(positions, return_index=True, return_counts=True)
        contested = np.repeat(self._codes[first] != self._codes[first + sizes - 1], sizes)
        repeated = np.diff(positions, prepend=-1) == 0
        self._lose(contested, "in a pixel that another class claims too")
        self._lose(repeated & ~contested, "in the same pixel as another")
        kept = ~(contested | repeated)
        self._positions = positions[kept]
        self._keep(kept)

    def _keep(self, shapes: Mask | Indices) -> None:
        self._codes, self._ids = self._codes[shapes], self._ids[shapes]

    def _lose(self, lost: Mask, cause: str) -> None:
        unit = "polygon" if self.has_polygons else "point"
        codes, counts = np.unique(self._codes[lost], return_counts=True)
        for label, count in zip(self._labels[codes].tolist(), counts.tolist(), strict=True):
            self.losses += (Skipped(count, unit, cause, label),)
