"""Reading a source on another grid: each pixel takes the value that lies under its centre.

No value is made up between others, so nodata and class codes keep their meaning.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio import warp

from bayesproj.runtime.arrays import Indices, Mask
from bayesproj.runtime.threads import slices
from bayesproj.scenes.reading.bands import Planes, Source
from bayesproj.scenes.reading.coordinates import footprint, locate, window_around
from bayesproj.scenes.reading.gdal import failures, quietly
from bayesproj.scenes.reading.grid import SAME_PLACE, Grid, Window, no_overlap

_MOST_PIXELS = 2**22  # of a finer source that are held at once
#: GDAL interpolates along the rows of what it warps. Whatever the window, it is given whole spans
#: of this many columns, so that a pixel's value does not depend on how the scene is split.
_SPAN = 1024


class Resampling:
    """How a source's grid lies on a scene's.

    Attributes
    ----------
    extent : the window of the scene's grid that the source covers, which may reach beyond it
    steps : the rows and columns of the scene to one of the source
    same : whether the two grids are one
    """

    def __init__(self, source: Source, grid: Grid) -> None:
        own = source.grid
        self._own, self._grid = own, grid
        if not (own.is_placed and grid.is_placed):
            check_unplaced(source, grid)
            self.extent, self.steps, self.same = grid.whole, (1.0, 1.0), True
            return
        extent = footprint(own, grid)
        if np.isnan(extent).any() or not window_around(extent).meets(grid.whole):
            raise no_overlap(source.path, own.bounds, own.crs, grid)
        self.extent = window_around(extent)
        across, down = (np.ptp(extent, axis=0) / (own.width, own.height)).tolist()
        self.steps = down, across
        corners = grid.to_pixels(own.corners)
        self._aligned = np.array_equal(locate(own.corners, own.crs, grid), corners) and _near(
            corners[[0, 1, 0, 2], [0, 0, 1, 1]], corners[[2, 3, 1, 3], [0, 0, 1, 1]]
        )
        self.same = self._aligned and _near(corners, grid.to_pixels(grid.corners))
        self.same &= own.whole == grid.whole

    def onto(self, window: Window) -> "Lookup":
        """Where in the source the pixels of a window of the scene lie."""
        if self.same:
            return Lookup(window)
        if not self.extent.meets(window):
            return Lookup(window, [], np.ones(window.shape, bool))
        height, width = window.shape
        rows = max(int(_MOST_PIXELS * self.steps[0] * self.steps[1] / width), 1)
        outside, parts = np.ones(window.shape, bool), []
        for part in window.split(rows if min(self.steps) < 1 else height, width):
            at = part.within(window)
            if found := (self._by_axes if self._aligned else self._by_warping)(part, outside[at]):
                parts.append((at, *found))
        return Lookup(window, parts, outside if outside.any() else None)

    def _by_axes(self, window: Window, outside: Mask) -> tuple[Window, "Take"] | None:
        """Rows and columns can be looked up apart, many times faster than a warp would."""
        own = self._own
        origin, far = own.to_pixels(self._grid.corners)[[0, 3]]
        scales = (far - origin) / self._grid.whole.shape[::-1]

        def numbers(span: slice, axis: int) -> Indices:
            centres = origin[axis] + scales[axis] * (np.arange(span.start, span.stop) + 0.5)
            return np.asarray(np.floor(centres.round(6)).astype(np.intp))

        rows, columns = numbers(window.rows, 1), numbers(window.columns, 0)
        inside = rows.clip(0, own.height - 1), columns.clip(0, own.width - 1)
        np.logical_or((rows != inside[0])[:, None], columns != inside[1], out=outside)
        needed = Window(*(slice(int(each.min()), int(each.max()) + 1) for each in inside))
        rows, columns = inside[0] - needed.rows.start, inside[1] - needed.columns.start

        def take(planes: Planes, out: Planes) -> None:
            for plane, target in zip(planes, out, strict=True):
                widened = plane.take(columns, axis=1, mode="clip").astype(out.dtype, copy=False)
                widened.take(rows, axis=0, out=target, mode="clip")

        return needed, take

    def _by_warping(self, window: Window, outside: Mask) -> tuple[Window, "Take"] | None:
        """GDAL warps the pixels' numbers, which then serve every band and mask of the source."""
        own, grid = self._own, self._grid
        extent = footprint(grid.part(window), own)
        if np.isnan(extent).any() or not window_around(extent, 2).meets(own.whole):
            return None
        needed = window_around(extent, 2).grown(0, own)
        height, width = needed.shape
        numbers = np.arange(height * width, dtype=np.int32).reshape(height, width)
        first = window.columns.start // _SPAN * _SPAN
        spans = slices(-(-window.columns.stop // _SPAN) * _SPAN, _SPAN, first)
        warped = np.full((len(spans), window.shape[0], _SPAN), -1, np.int32)
        crs = grid.crs or own.crs or "EPSG:3857"  # without two, they share one, whichever it is
        with failures("can't resample", "Does each file declare its true CRS?"), quietly():
            for span, target in zip(spans, warped, strict=True):
                warp.reproject(
                    numbers,
                    target,
                    src_transform=own.part(needed).transform,
                    src_crs=own.crs or crs,
                    dst_transform=grid.part(Window(window.rows, span)).transform,
                    dst_crs=crs,
                    dst_nodata=-1,
                )
        taken = np.hstack(list(warped))[:, window.columns.start - first :][:, : window.shape[1]]
        np.less(taken, 0, out=outside)

        def take(planes: Planes, out: Planes) -> None:
            out[...] = planes.reshape(len(planes), -1).take(taken, axis=1, mode="clip")

        return needed, take


Take = Callable[[Planes, Planes], None]


class Lookup:
    """The parts of a source that fill a window. `outside` marks the pixels that it lacks."""

    def __init__(
        self,
        window: Window,
        parts: list[tuple[Window, Window, Take]] | None = None,
        outside: Mask | None = None,
    ) -> None:
        self._window, self._parts, self.outside = window, parts, outside

    def read(self, fetch: Callable[[Window, Planes | None], Planes], out: Planes) -> None:
        """Fill `out` by `fetch(window, out)`, which reads on the source's own grid."""
        if self._parts is None:
            fetch(self._window, out)
            return
        for at, needed, take in self._parts:
            take(fetch(needed, None), out[:, *at])
        if self.outside is not None:
            np.copyto(out, 0, where=self.outside, casting="unsafe")

    def flags(self, fetch: Callable[[Window], NDArray[Any] | None]) -> NDArray[Any] | None:
        """The same for planes that `fetch` gives as None where they would be all zero."""
        if self._parts is None:
            return fetch(self._window)
        out = None
        for at, needed, take in self._parts:
            if (planes := fetch(needed)) is not None:
                if out is None:
                    out = np.zeros((len(planes), *self._window.shape), planes.dtype)
                take(planes, out[:, *at])
        if out is not None and self.outside is not None:
            out[:, self.outside] = 0
        return out


def check_unplaced(source: Source, grid: Grid) -> None:
    """Without a transform on both sides, pixels can only be paired one to one."""
    own = source.grid
    if own.whole != grid.whole:
        raise ValueError(
            f"{source.path} has {own.height} × {own.width} pixels, and the scene "
            f"{grid.height} × {grid.width}. Unless both have coordinates, these must agree."
        )
    on_ground = [each.is_placed or each.control is not None for each in (own, grid)]
    if all(on_ground) and _control(own) != _control(grid):
        raise ValueError(
            f"{source.path} and the scene are not rectified alike, so their pixels can't be "
            "paired. Rectify them first, as with gdalwarp."
        )


def _control(grid: Grid) -> Any:
    control = {} if grid.is_placed else grid.control or {}
    points = [(point.row, point.col, point.x, point.y) for point in control.get("gcps", ())]
    return grid.is_placed, points, control["rpcs"].to_dict() if "rpcs" in control else None


def _near(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return bool(np.allclose(first, second, rtol=0, atol=SAME_PLACE))
