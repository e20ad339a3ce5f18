"""Where a scene's pixels lie, the windows in which they are read, and points from any CRS.

Whether two systems are the same is never asked, since two datums can share a name and one datum
has many spellings. Points are transformed, and what counts is whether they have moved.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.transform import IDENTITY, Affine, GCPTransformer

from bayesproj.runtime.arrays import Floats, slices

Bounds: TypeAlias = tuple[float, float, float, float]  # least x, least y, most x, most y

SAME_PLACE = 0.01  # of a pixel; formats round their coordinates differently
_LATTICE = np.indices((17, 17)).reshape(2, -1).T / 16


class Window(NamedTuple):
    """A rectangle of pixels. It indexes an array whose first axes are rows and columns."""

    rows: slice
    columns: slice

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.stop - self.rows.start, self.columns.stop - self.columns.start

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The window as rasterio takes it."""
        return (self.rows.start, self.rows.stop), (self.columns.start, self.columns.stop)

    def split(self, height: int, width: int) -> list["Window"]:
        """Windows of at most this size that cover this one, row by row."""
        return [
            Window(rows, columns)
            for rows in slices(self.rows.stop, height, self.rows.start)
            for columns in slices(self.columns.stop, width, self.columns.start)
        ]

    def clipped_to(self, other: "Window") -> "Window":
        pairs = zip(self, other, strict=True)
        return Window(*(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs))

    def meets(self, other: "Window") -> bool:
        return all(a.start < b.stop and b.start < a.stop for a, b in zip(self, other, strict=True))

    def within(self, outer: "Window") -> "Window":
        """This window as an index into an array that holds `outer`."""
        top, left = outer.rows.start, outer.columns.start
        return Window(
            slice(self.rows.start - top, self.rows.stop - top),
            slice(self.columns.start - left, self.columns.stop - left),
        )


@dataclass(frozen=True, eq=False)
class Grid:
    """A size in pixels, the affine map from (column, row) to (x, y), and the CRS of x and y.

    `control` holds the ground control points or RPCs of a scene that is not rectified, as the
    keywords that pass them on to an output. It is empty if such a scene has arrays of longitude
    and latitude instead, and None for any other.
    """

    height: int
    width: int
    transform: Any = IDENTITY
    crs: Any = None
    control: dict[str, Any] | None = None

    @property
    def whole(self) -> Window:
        return Window(slice(0, self.height), slice(0, self.width))

    @property
    def is_placed(self) -> bool:
        """Whether coordinates are on the ground rather than counted in pixels."""
        return bool(self.transform != IDENTITY)

    @cached_property
    def key(self) -> Hashable:
        """Equal for grids that are known to be the same."""
        place = self.whole.shape, self.transform[:6], self.crs and self.crs.to_wkt()
        return place if self.is_placed else self

    @property
    def corners(self) -> Floats:
        return self.to_ground(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * self.whole.shape[::-1])

    @property
    def bounds(self) -> Bounds:
        (west, south), (east, north) = self.corners.min(axis=0), self.corners.max(axis=0)
        return float(west), float(south), float(east), float(north)

    @property
    def pixel_size(self) -> tuple[float, float]:
        """The width and height of a pixel, in the units of the CRS."""
        a, b, _, d, e, _ = self.transform[:6]
        return math.hypot(a, d), math.hypot(b, e)

    def part(self, window: Window) -> "Grid":
        """The grid of a window, which may reach beyond this one."""
        ((x, y),) = self.to_ground(np.array([[window.columns.start, window.rows.start]])).tolist()
        a, b, _, d, e, _ = self.transform[:6]
        return Grid(*window.shape, Affine(a, b, x, d, e, y), self.crs)

    def to_ground(self, pixels: NDArray[Any]) -> Floats:
        """(column, row) in each row to (x, y)."""
        a, b, x, d, e, y = self.transform[:6]
        return np.asarray(pixels @ np.array([[a, d], [b, e]], np.float64) + (x, y))

    def to_pixels(self, points: Floats) -> Floats:
        """(x, y) in each row to (column, row), in which a pixel's centre is at a half."""
        a, b, x, d, e, y = self.transform[:6]
        if b == d == 0:  # one division, so that a point on a pixel's edge stays exactly on it
            return np.asarray((points - (x, y)) / (a, e))
        return np.asarray(np.linalg.solve([[a, b], [d, e]], (points - (x, y)).T).T)


def golden_steps(count: int) -> Floats:
    """Places between 0 and 1, of which the first few are as evenly spread as they all are."""
    return np.asarray((0.5 + np.arange(count) * (5**0.5 - 1) / 2) % 1)


def show_crs(crs: Any) -> str:
    """By default, a CRS on another datum would pass for the code that it resembles."""
    if not crs:
        return "no CRS"
    return f"EPSG:{code}" if (code := crs.to_epsg(90)) else str(crs.to_proj4() or crs.to_wkt())


def show_place(bounds: Bounds, crs: Any) -> str:
    west, south, east, north = bounds
    return f"x {west:.10g} to {east:.10g}, y {south:.10g} to {north:.10g} ({show_crs(crs)})"


class NoOverlap(ValueError):
    """A raster or some shapes lie wholly outside the scene."""


def no_overlap(name: str, bounds: Bounds, crs: Any, grid: Grid) -> NoOverlap:
    return NoOverlap(
        f"nothing in {name} overlaps the scene. It spans {show_place(bounds, crs)}, and the scene "
        f"{show_place(grid.bounds, grid.crs)}. Check that each declares its true CRS."
    )


def locate(points: Floats, crs: Any, grid: Grid) -> Floats:
    """(x, y) in each row to (column, row); NaN beyond the reach of the grid's projection.

    If either side has no CRS, the two are taken as one coordinate system.
    """
    as_given = grid.to_pixels(points)
    if not (crs and grid.crs):
        return as_given
    points = reprojected(points, crs, grid.crs)
    if grid.crs.is_geographic and grid.bounds[2] > 180:  # longitudes that count on to 360
        points[points[:, 0] < sum(grid.bounds[::2]) / 2 - 180, 0] += 360
    pixels = grid.to_pixels(points)
    return as_given if np.allclose(pixels, as_given, rtol=0, atol=SAME_PLACE) else pixels


def reprojected(points: Floats, crs: Any, to_crs: Any) -> Floats:
    if not len(points) or crs.to_wkt() == to_crs.to_wkt():
        return points.copy()
    moved = np.full_like(points, np.nan)
    valid = np.abs(points[:, 1]) <= (90 if crs.is_geographic else np.inf)
    try:
        moved[valid] = np.transpose(warp.transform(crs, to_crs, *points[valid].T))
    except CPLE_BaseError:  # one point beyond a projection's reach fails them all
        if len(points) > 1:
            return np.vstack([reprojected(half, crs, to_crs) for half in np.array_split(points, 2)])
    return np.where(np.isfinite(moved), moved, np.nan)


def lattice(grid: Grid) -> Floats:
    """(x, y) of points all over a grid, since its corners do not bound it in another CRS."""
    return grid.to_ground(_LATTICE * (grid.width, grid.height))


def footprint(own: Grid, grid: Grid) -> Floats:
    """The least and the most (column, row) of `grid` that `own` covers; NaN if out of reach."""
    pixels = locate(lattice(own), own.crs, grid)
    return np.stack([np.fmin.reduce(pixels), np.fmax.reduce(pixels)])


def window_around(extent: Floats, margin: float = -SAME_PLACE) -> Window:
    """The whole pixels that hold a footprint, on or off the grid."""
    (left, top), (right, bottom) = np.floor(extent[0] - margin), np.ceil(extent[1] + margin)
    return Window(slice(int(top), int(bottom)), slice(int(left), int(right)))


def locate_unrectified(points: Floats, crs: Any, grid: Grid, name: str) -> Floats:
    """`locate` for a scene with ground control points, by the polynomial that GDAL warps with."""
    control = grid.control or {}
    remedy = "Rectify it first, as with gdalwarp, or give labels in pixels, with no CRS."
    if len(control.get("gcps", ())) < 3 or not control["crs"]:
        given = "RPCs, which need the terrain's height" if "rpcs" in control else "no transform"
        raise ValueError(f"can't place {name} on the scene, which has {given}. {remedy}")
    known = np.array([(point.x, point.y, point.col, point.row) for point in control["gcps"]])
    points = np.concatenate([known[:, :2], reprojected(points, crs, control["crs"])])
    # Far from its points, a polynomial may bend back onto the scene.
    spread = np.ptp(known[:, :2], axis=0).max() * max(grid.whole.shape) / np.ptp(known[:, 2:]).max()
    near = (np.abs(points - known[:, :2].mean(axis=0)) <= 1.5 * spread).all(axis=1)
    pixels = np.full_like(points, np.nan)
    try:
        with GCPTransformer(control["gcps"]) as transformer:
            pixels[near, 1], pixels[near, 0] = transformer.rowcol(*points[near].T, op=np.positive)
    except (CPLE_BaseError, ValueError):
        raise ValueError(f"the scene's ground control points lie on a line. {remedy}") from None
    misfit = np.linalg.norm(pixels[: len(known)] - known[:, 2:]) / len(known) ** 0.5
    if not misfit <= 1:
        raise ValueError(
            f"can't place {name} on the scene: its ground control points disagree by "
            f"{misfit:.1f} pixels. {remedy}"
        )
    return pixels[len(known) :]
