"""Where a scene's pixels lie, and the windows in which they are read."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from rasterio.transform import IDENTITY

from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import slices

Bounds: TypeAlias = tuple[float, float, float, float]  # least x, least y, most x, most y

_SAME_PLACE = 0.01  # of a pixel; formats round their coordinates differently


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

    def grown(self, margin: int, grid: "Grid") -> "Window":
        """This window with a margin on every side, as far as the grid reaches."""
        return Window(
            slice(max(self.rows.start - margin, 0), min(self.rows.stop + margin, grid.height)),
            slice(max(self.columns.start - margin, 0), min(self.columns.stop + margin, grid.width)),
        )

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
    keywords that pass them on to an output.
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

    @property
    def bounds(self) -> Bounds:
        corners = self._corners()
        (west, south), (east, north) = corners.min(axis=0), corners.max(axis=0)
        return west, south, east, north

    def to_pixels(self, points: Floats) -> Floats:
        """(x, y) in each row to (column, row), in which a pixel's centre is at a half."""
        a, b, x, d, e, y = self.transform[:6]
        across, down = points[:, 0] - x, points[:, 1] - y
        if b == d == 0:  # one division, so that a point on a pixel's edge stays exactly on it
            return np.stack([across / a, down / e], axis=1)
        return np.asarray(np.linalg.solve([[a, b], [d, e]], np.stack([across, down])).T)

    def difference(self, other: "Grid") -> str | None:
        """How the other grid differs from this one, in words, or None if it doesn't."""
        if (other.height, other.width) != (self.height, self.width):
            return f"{other.height} × {other.width} pixels against {self.height} × {self.width}"
        if self.crs and other.crs and not same_crs(self.crs, other.crs):
            return f"the CRS {show_crs(other.crs)} against {show_crs(self.crs)}"
        moved = self.to_pixels(other._corners()) - self.to_pixels(self._corners())
        if np.abs(moved).max() > _SAME_PLACE:
            return f"{show_bounds(other.bounds)} against {show_bounds(self.bounds)}"
        return None

    def _corners(self) -> Floats:
        corners = np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]], np.float64)
        corners *= self.width, self.height, 1
        return corners @ np.reshape(self.transform[:6], (2, 3)).T


def same_crs(first: Any, second: Any) -> bool:
    """Equal, or two spellings of one EPSG code, as in an ENVI header and a GeoTIFF."""
    return bool(first == second or (first.to_epsg() or -1) == second.to_epsg())


def show_crs(crs: Any) -> str:
    if not crs:
        return "no CRS"
    return f"EPSG:{code}" if (code := crs.to_epsg()) else str(crs.to_proj4())


def show_bounds(bounds: Bounds) -> str:
    west, south, east, north = bounds
    return f"x {west:.10g} to {east:.10g}, y {south:.10g} to {north:.10g}"


def no_overlap(name: str, bounds: Bounds, crs: Any, grid: Grid) -> ValueError:
    return ValueError(
        f"nothing in {name} overlaps the scene. It spans {show_bounds(bounds)} ({show_crs(crs)}), "
        f"and the scene {show_bounds(grid.bounds)} ({show_crs(grid.crs)}). Check that they show "
        "the same place, and that each declares its true CRS."
    )
