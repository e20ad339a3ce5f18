"""Training labels from polygons, lines or points: reprojected, repaired and burnt into pixels."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import features, warp
from rasterio._err import CPLE_BaseError
from rasterio.transform import Affine

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.scenes.labels.source import NONE, Labelled
from bayesproj.scenes.labels.vectors import Vectors
from bayesproj.scenes.reading.grid import Grid, no_overlap, same_crs, show_crs
from bayesproj.statistics.dataset import Skipped

Geometries = NDArray[np.object_]


class Shapes:
    """A `LabelSource`. Each part of a multipolygon is a polygon of its own.

    Shapes are kept in pixel coordinates and sorted by class.
    """

    def __init__(self, vectors: Vectors, grid: Grid, all_touched: bool) -> None:
        self.path, self.files, self.losses = vectors.path, vectors.files, vectors.losses
        self.notes: tuple[str, ...] = ()
        self._labels, self._width, self._all_touched = vectors.labels, grid.width, all_touched
        shapes, owners = _parts(vectors.shapes)
        order = np.argsort(vectors.codes[owners], kind="stable")
        shapes, self._codes = shapes[order], vectors.codes[owners[order]]
        self.has_polygons = bool(shapely.get_dimensions(shapes).any())
        shapes = self._in_pixels(shapes, vectors.crs, grid)

        west, north, east, south = shapely.bounds(shapes).T
        on_scene = (east >= 0) & (west < grid.width) & (south >= 0) & (north < grid.height)
        if not on_scene.any():
            raise no_overlap(self.path, shapely.total_bounds(vectors.shapes), vectors.crs, grid)
        self._lose(~on_scene, "outside the scene")
        self._shapes, self._codes = self._repaired(shapes[on_scene]), self._codes[on_scene]
        self._bounds = shapely.bounds(self._shapes)
        counts = np.bincount(self._codes, minlength=len(self._labels)).tolist()
        self.in_scene: dict[object, int] = dict(zip(self._labels.tolist(), counts, strict=True))
        if not self.has_polygons:
            self._place_points()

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
            (_outline(shape), at + 1)
            for shape, at in zip(shapes, near.tolist(), strict=True)
            if not shape.is_empty
        ]
        if not outlines:
            return Labelled(NONE, self._labels, NONE, NONE)

        def burn(numbered: list[tuple[Any, int]]) -> Any:
            return features.rasterize(
                numbered,
                (rows.stop - rows.start, right - left),
                transform=Affine.translation(left, rows.start),
                all_touched=self._all_touched,
                dtype="int32",
            ).ravel()

        # The last shape burnt wins, so the two orders give a pixel's highest and lowest class.
        last = burn(outlines)
        inside = np.flatnonzero(last)
        polygons = last[inside] - 1
        agreed = self._codes[polygons] == self._codes[burn(outlines[::-1])[inside] - 1]
        down, across = np.divmod(inside[agreed], right - left)
        positions = (down + rows.start) * self._width + across + left
        polygons, contested = polygons[agreed], len(inside) - len(positions)
        return Labelled(positions, self._labels, self._codes[polygons], polygons, contested)

    def _in_pixels(self, shapes: Geometries, crs: Any, grid: Grid) -> Geometries:
        points = shapely.get_coordinates(shapes)
        if crs and grid.crs and not same_crs(crs, grid.crs):
            points = _reprojected(points, crs, grid)
            self.notes += (f"{self.path} was reprojected from {show_crs(crs)}.",)
        elif bool(crs) != bool(grid.crs) and grid.is_placed:
            lacking = "The scene" if crs else self.path
            self.notes += (f"{lacking} has no CRS, and was taken as {show_crs(crs or grid.crs)}.",)
        elif not grid.is_placed and points[:, 1].mean() < 0:
            points[:, 1] *= -1  # QGIS hangs an image without coordinates below the x axis
        placed = np.isfinite(points).all(axis=1)
        points[placed] = grid.to_pixels(points[placed])
        result = np.array(shapes)
        owners = np.repeat(np.arange(len(shapes)), shapely.get_num_coordinates(shapes))
        points[~placed] = 0
        result = shapely.set_coordinates(result, points)
        result[owners[~placed]] = None
        return np.asarray(result)

    def _repaired(self, shapes: Geometries) -> Geometries:
        invalid = ~shapely.is_valid(shapes)
        if count := int(invalid.sum()):
            shapes[invalid] = shapely.make_valid(
                shapes[invalid], method="structure", keep_collapsed=False
            )
            self.notes += (
                f"{count:,} invalid polygon{'s were' if count > 1 else ' was'} repaired.",
            )
        return shapes

    def _place_points(self) -> None:
        """Keep one point in each pixel, and none where classes disagree."""
        across, down = np.floor(self._bounds[:, :2]).astype(np.intp).T
        positions = down * self._width + across
        order = np.argsort(positions, kind="stable")
        positions, self._codes = positions[order], self._codes[order]
        _, first, sizes = np.unique(positions, return_index=True, return_counts=True)
        contested = np.repeat(self._codes[first] != self._codes[first + sizes - 1], sizes)
        repeated = np.diff(positions, prepend=-1) == 0
        self._lose(contested, "in a pixel that another class claims too")
        self._lose(repeated & ~contested, "in the same pixel as another")
        kept = ~(contested | repeated)
        self._positions, self._codes = positions[kept], self._codes[kept]

    def _lose(self, lost: Mask, cause: str) -> None:
        unit = "polygon" if self.has_polygons else "point"
        codes, counts = np.unique(self._codes[lost], return_counts=True)
        for label, count in zip(self._labels[codes].tolist(), counts.tolist(), strict=True):
            self.losses += (Skipped(count, unit, cause, label),)


def _parts(shapes: Geometries) -> tuple[Geometries, Indices]:
    """Single points, lines and polygons, and the shape that each came from."""
    owners = np.arange(len(shapes))
    while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
        shapes, index = shapely.get_parts(shapes, return_index=True)
        owners = owners[index]
    kept = ~shapely.is_empty(shapes)
    return shapes[kept], owners[kept]


def _outline(shape: Any) -> Any:
    """A shape as GeoJSON. Shapely's own conversion goes vertex by vertex, which is slow."""
    if shape.geom_type != "Polygon" or shapely.get_num_interior_rings(shape):
        return shape.__geo_interface__
    return {"type": "Polygon", "coordinates": [shapely.get_coordinates(shape).tolist()]}


def _reprojected(points: Floats, crs: Any, grid: Grid) -> Floats:
    """Points in the scene's CRS; NaN for those far from the scene, which it may not cover."""
    moved = np.full_like(points, np.nan)
    try:
        return np.transpose(warp.transform(crs, grid.crs, *points.T))
    except CPLE_BaseError:  # one point beyond a projection's reach fails them all
        bounds = np.reshape(warp.transform_bounds(grid.crs, crs, *grid.bounds), (2, 2))
        margin = np.ptp(bounds, axis=0)
        near = ((points >= bounds[0] - margin) & (points <= bounds[1] + margin)).all(axis=1)
    if near.any():
        moved[near] = np.transpose(warp.transform(crs, grid.crs, *points[near].T))
    return moved
