"""Shapes on a scene's grid: placed, repaired and burnt into pixels."""

import json
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import features
from rasterio.transform import Affine

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.scenes.reading.gdal import quietly
from bayesproj.scenes.reading.grid import (
    Grid,
    Window,
    lattice,
    locate,
    locate_unrectified,
    no_overlap,
    reprojected,
    show_crs,
    window_around,
)
from bayesproj.scenes.reading.missing import Cause, Losses
from bayesproj.scenes.reading.vector_files import Geometries, open_vectors

_SEGMENTS = 100  # to a scene's side, or to an outline


class Outlines:
    """Polygons that leave out the pixels outside them, as a region, or else those inside."""

    def __init__(self, given: Any, grid: Grid, is_region: bool) -> None:
        vectors = open_vectors(given)
        self.files, self.is_region = vectors.files, is_region
        if len(vectors.layers) > 1 and not vectors.has_folders:
            raise ValueError(f"{vectors.path} has several layers. Save the one meant by itself.")
        layers = [vectors.read(layer) for layer in vectors.layers]
        drawn, crs = single_parts(np.concatenate([own.shapes for own in layers]))[0], layers[0].crs
        drawn = drawn[shapely.get_dimensions(drawn) == 2]
        if is_region and not len(drawn):
            raise ValueError(f"{vectors.path} holds no polygon, so it encloses no region.")
        shapes, self.notes = in_pixels(drawn, crs, grid, vectors.path)
        shapes = shapes[on_grid(shapes, grid)]
        if is_region and not len(shapes):
            raise no_overlap(vectors.path, shapely.total_bounds(drawn), crs, grid)
        self._shapes, _ = repaired(shapes)
        self._bounds, self.extent = shapely.bounds(self._shapes), grid.whole
        if is_region:
            bounds = np.reshape(shapely.total_bounds(shapes), (2, 2))
            self.extent = window_around(bounds, 1).clipped_to(grid.whole)

    def losses(self, window: Window) -> Losses | None:
        (top, bottom), (left, right) = window.ranges
        west, north, east, south = self._bounds.T
        near = self._shapes[(east >= left) & (west <= right) & (south >= top) & (north <= bottom)]
        near = shapely.clip_by_rect(near, left - 2, top - 2, right + 2, bottom + 2)
        inside = burn([(outline(shape), 1) for shape in near if not shape.is_empty], window) != 0
        lost = Cause.REGION.at(~inside) if self.is_region else Cause.MASKED.at(inside)
        return lost if lost.any() else None


def in_pixels(
    shapes: Geometries, crs: Any, grid: Grid, name: str
) -> tuple[Geometries, tuple[str, ...]]:
    """The shapes in (column, row), None for those beyond the reach of the grid's CRS, and notes."""
    notes: tuple[str, ...] = ()
    if not len(shapes):
        return shapes, notes
    name = PurePath(name).name  # notes go into reports, which are shared
    if crs and grid.crs and crs != grid.crs:
        shapes = _ready_to_reproject(shapes, reprojected(lattice(grid), grid.crs, crs), grid)
    points = shapely.get_coordinates(shapes)
    if grid.is_placed:
        pixels = locate(points, crs, grid)
        if bool(crs) != bool(grid.crs):
            lacking = "The scene" if crs else name
            notes = (f"{lacking} has no CRS, and was taken as {show_crs(crs or grid.crs)}.",)
        elif not np.array_equal(pixels, grid.to_pixels(points)):
            notes = (f"{name} was reprojected from {show_crs(crs)}.",)
    elif crs and grid.control is not None:
        pixels = locate_unrectified(points, crs, grid, name)
        notes = (f"{name} was placed by the scene's ground control points.",)
    else:  # QGIS hangs an image without coordinates below the x axis
        pixels = points * (1, -1) if points[:, 1].mean() < 0 else points
    beyond = np.asarray(~np.isfinite(pixels).all(axis=1))
    result = shapely.set_coordinates(shapes.copy(), np.where(beyond[:, None], 0, pixels))
    result[np.repeat(np.arange(len(shapes)), shapely.get_num_coordinates(shapes))[beyond]] = None
    return result, notes


def _ready_to_reproject(shapes: Geometries, scene: Floats, grid: Grid) -> Geometries:
    """Shapes cut down to near the scene, whose points are given in their CRS, with short edges.

    A projection may not reach the far side of a country, and a long edge bends in another CRS.
    """
    if np.isnan(scene).any():
        return shapes
    shapes, sides = shapes.copy(), np.ptp(scene, axis=0)
    if grid.crs.is_projected:
        box = *(scene.min(axis=0) - sides), *(scene.max(axis=0) + sides)
        bounds = shapely.bounds(shapes)
        far = ((bounds[:, :2] < box[:2]) | (bounds[:, 2:] > box[2:])).any(axis=1)
        shapes[far] = shapely.clip_by_rect(repaired(shapes[far])[0], *box)
    longest = np.maximum(shapely.length(shapes), sides.min()) / _SEGMENTS
    long = shapely.length(shapes) > 2 * longest
    shapes[long] = shapely.segmentize(shapes[long], longest[long])
    return shapes


def on_grid(shapes: Geometries, grid: Grid) -> Mask:
    west, north, east, south = shapely.bounds(shapes).T
    return np.asarray((east >= 0) & (west < grid.width) & (south >= 0) & (north < grid.height))


def repaired(shapes: Geometries) -> tuple[Geometries, int]:
    """Valid shapes, and how many were not."""
    invalid, shapes = ~shapely.is_valid(shapes), shapes.copy()
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    return shapes, int(invalid.sum())


def single_parts(shapes: Geometries) -> tuple[Geometries, Indices]:
    """Single points, lines and polygons, and the shape that each came from."""
    owners = np.arange(len(shapes))
    while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
        shapes, index = shapely.get_parts(shapes, return_index=True)
        owners = owners[index]
    kept = ~(shapely.is_empty(shapes) | shapely.is_missing(shapes))
    return shapes[kept], owners[kept]


def outline(shape: Any) -> Any:
    """A shape as GeoJSON. `__geo_interface__` goes vertex by vertex, which is slow."""
    return json.loads(shapely.to_geojson(shape))


def burn(
    numbered: Sequence[tuple[Any, int]], window: Window, all_touched: bool = False
) -> NDArray[np.int32]:
    """The number of the last outline that holds each pixel's centre, or 0."""
    numbers = np.zeros(window.shape, np.int32)
    if numbered:
        corner = Affine.translation(window.columns.start, window.rows.start)
        with quietly():
            features.rasterize(numbered, out=numbers, transform=corner, all_touched=all_touched)
    return numbers
