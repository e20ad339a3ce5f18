"""Where a scene's pixels lie, and the windows in which they are read."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from rasterio.transform import IDENTITY, Affine

from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import slices

Bounds: TypeAlias = tuple[float, float, float, float]  # least x, least y, most x, most y

SAME_PLACE = 0.01  # of a pixel; formats round their coordinates differently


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
        across, down = points[:, 0] - x, points[:, 1] - y
        if b == d == 0:  # one division, so that a point on a pixel's edge stays exactly on it
            return np.stack([across / a, down / e], axis=1)
        return np.asarray(np.linalg.solve([[a, b], [d, e]], np.stack([across, down])).T)


def golden_steps(count: int) -> Floats:
    """Places between 0 and 1, of which the first few are as evenly spread as they all are."""
    return np.asarray((0.5 + np.arange(count) * (5**0.5 - 1) / 2) % 1)


def show_crs(crs: Any) -> str:
    """By default, a CRS on another datum would pass for the code that it resembles."""
    if not crs:
        return "no CRS"
    return f"EPSG:{code}" if (code := crs.to_epsg(90)) else str(crs.to_proj4() or crs.to_wkt())


def show_bounds(bounds: Bounds) -> str:
    west, south, east, north = bounds
    return f"x {west:.10g} to {east:.10g}, y {south:.10g} to {north:.10g}"


class NoOverlap(ValueError):
    """A raster or some shapes lie wholly outside the scene."""


def no_overlap(name: str, bounds: Bounds, crs: Any, grid: Grid) -> NoOverlap:
    return NoOverlap(
        f"nothing in {name} overlaps the scene. It spans {show_bounds(bounds)} ({show_crs(crs)}), "
        f"and the scene {show_bounds(grid.bounds)} ({show_crs(grid.crs)}). Check that they show "
        "the same place, and that each declares its true CRS."
    )
