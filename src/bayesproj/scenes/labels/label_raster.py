"""Training labels from a raster or an array of class ids."""

import os
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_bounds

from bayesproj.runtime.arrays import Mask
from bayesproj.runtime.limits import check_class_count
from bayesproj.scenes.labels.source import NONE, Labelled, whole_numbers
from bayesproj.scenes.reading.cubes import Cube
from bayesproj.scenes.reading.grid import Grid, Window, no_overlap
from bayesproj.scenes.reading.rasters import RasterFile
from bayesproj.scenes.reading.scene import open_source
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import encode_classes


class LabelRaster:
    """A `LabelSource`. One on another grid is read at the centres of the scene's pixels."""

    has_polygons = False
    losses: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()

    def __init__(self, given: Any, grid: Grid, unlabelled: float | Literal["auto"] | None) -> None:
        is_path = isinstance(given, str | os.PathLike)
        self._source = open_source(os.fspath(given), dimensions=2) if is_path else Cube(given)
        self.path, self.files, self._grid = self._source.path, self._source.files, grid
        self.in_scene: dict[object, int] = {}
        if len(self._source.bands) != 1:
            raise ValueError(
                f"{self.path} has {len(self._source.bands)} bands, but a label raster has one, "
                "which holds a class id for each pixel."
            )
        declared = self._source.bands[0].nodata
        self._unlabelled = (declared or 0) if unlabelled == "auto" else unlabelled
        self._resampled = self._needs_resampling(self._source.grid)

    def stripe(self, rows: slice) -> Labelled:
        values, labelled = self._read(Window(rows, slice(0, self._grid.width)))
        if self._unlabelled is not None:
            labelled &= values != self._unlabelled
        if values.dtype.kind == "f":
            labelled &= np.isfinite(values)
        if not labelled.any():
            return Labelled(NONE, NONE, NONE)
        labels, codes = encode_classes(values[labelled])
        check_class_count(len(labels))
        positions = np.flatnonzero(labelled) + rows.start * self._grid.width
        return Labelled(positions, whole_numbers(labels), codes)

    def _read(self, window: Window) -> tuple[NDArray[Any], Mask]:
        """The values in a window of the scene, and where the raster covers it."""
        source, grid = self._source, self._grid
        if isinstance(source, Cube):
            values, hidden = source.read(None, [0], window), source.hidden(None, window)
        elif not self._resampled:
            with source.open() as handle:
                values, hidden = source.read(handle, [0], window), source.hidden(handle, window)
        else:
            place = {"transform": grid.transform, "height": grid.height, "width": grid.width}
            # Without a CRS on both sides, the two share one coordinate system, whichever it is.
            crs = grid.crs or source.grid.crs or "EPSG:3857"
            place |= {"crs": crs, "src_crs": source.grid.crs or crs, "tolerance": 1e-3}
            with (
                source.reading(),
                source.open() as handle,
                WarpedVRT(handle, src_nodata=None, nodata=None, add_alpha=True, **place) as warped,
            ):
                ids, covered = warped.read(window=window.ranges)
            return ids, covered > 0
        return values[:, :, 0], np.ones(window.shape, bool) if hidden is None else ~hidden

    def _needs_resampling(self, own: Grid) -> bool:
        grid = self._grid
        if not (isinstance(self._source, RasterFile) and own.is_placed and grid.is_placed):
            if (own.height, own.width) != (grid.height, grid.width):
                raise ValueError(
                    f"{self.path} has {own.height} × {own.width} pixels, and the scene "
                    f"{grid.height} × {grid.width}. Unless both have coordinates, these must agree."
                )
            return False
        if grid.difference(own) is None:
            return False
        bounds = own.bounds
        if own.crs and grid.crs:
            bounds = transform_bounds(own.crs, grid.crs, *bounds)
        lows, highs = (
            np.maximum(bounds[:2], grid.bounds[:2]),
            np.minimum(bounds[2:], grid.bounds[2:]),
        )
        if not (lows < highs).all():
            raise no_overlap(self.path, own.bounds, own.crs, grid)
        self.notes = (f"{self.path} is on another grid, and was read at each pixel's centre.",)
        return True
