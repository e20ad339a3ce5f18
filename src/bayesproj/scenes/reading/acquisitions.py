"""Reading bands that were taken together, from one tile or from a mosaic of several."""

from collections.abc import Sequence
from itertools import accumulate, groupby

import numpy as np

from bayesproj.scenes.reading.bands import Band, Planes
from bayesproj.scenes.reading.fill import MissingValueFinder
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import Losses, worst
from bayesproj.scenes.reading.open_files import OpenFiles
from bayesproj.scenes.reading.scene import Scene


class Acquisition:
    """Bands of one type, from one date and one tile. They share their fill and their clouds.

    `unused` and `is_image` are as for `MissingValueFinder`.
    """

    def __init__(
        self,
        scene: Scene,
        files: OpenFiles,
        bands: Sequence[Band],
        unused: Sequence[Band],
        is_image: bool,
    ) -> None:
        self.bands, self._scene, self._files = bands, scene, files
        self._masks = [m for m in scene.masks if bands[0].acquisition in (m.acquisitions or ())]
        extent = scene.resampling[bands[0].source].extent.clipped_to(scene.grid.whole)
        is_raw = bands[0].source.is_raw
        declared, find_fill = (
            [scene.nodata_of(b) * is_raw for b in bands],
            scene.nodata != () and is_raw,
        )
        self._finder = MissingValueFinder(
            self._stored, extent, bands, declared, unused, find_fill, is_image
        )
        self.extents = [scene.resampling[band.source].extent for band in bands]

    def read(self, window: Window, out: Planes | None = None) -> tuple[Planes, Losses | None]:
        """The values, which without `out` may be a view of an array, and why any is missing.

        The causes have a plane for each band, or one for them all.
        """
        planes = self._stored(self.bands, window, out)
        causes = self._finder.causes(planes, window)
        for at, run in _runs(self.bands):
            if (absent := self._files.absent(run, window, self._scene.nodata != ())) is not None:
                own = np.zeros(planes.shape, np.uint8)
                own[at] = absent
                causes = worst(causes, own)
        for layer in self._masks:
            causes = worst(causes, layer.read(self._files, window))
        if self._scene.converts_on_reading:
            for plane, band in zip(planes, self.bands, strict=True):
                if (conversion := self._scene.conversion_of(band)) != (1, 0):
                    with np.errstate(over="ignore", invalid="ignore"):  # in missing values
                        plane[...] = plane * conversion[0] + conversion[1]
        return planes, causes

    def _stored(self, bands: Sequence[Band], window: Window, out: Planes | None = None) -> Planes:
        runs = _runs(bands)
        if out is None and len(runs) == 1:
            return self._files.read(bands, window)
        out = np.empty((len(bands), *window.shape), bands[0].dtype) if out is None else out
        for at, run in runs:
            self._files.read(run, window, out[at])
        return out


def _runs(bands: Sequence[Band]) -> list[tuple[slice, list[Band]]]:
    """Consecutive bands of one source, and their place among all."""
    runs = [list(run) for _, run in groupby(bands, lambda band: band.source)]
    stops = accumulate(map(len, runs))
    return [(slice(stop - len(run), stop), run) for stop, run in zip(stops, runs, strict=True)]


def read_mosaic(
    tiles: Sequence[Acquisition], window: Window, out: Planes, by_band: bool
) -> Losses | None:
    """Fill `out` from the first tile in which each pixel is usable, or else each value."""
    first, *others = [tile for tile in tiles if any(map(window.meets, tile.extents))] or tiles[:1]
    causes = first.read(window, out)[1]
    for tile in others:
        if causes is None or not causes.any():
            break
        planes, theirs = tile.read(window, np.empty_like(out))
        theirs = np.zeros_like(causes[:1]) if theirs is None else theirs
        better = theirs < causes if by_band else theirs.max(axis=0) < causes.max(axis=0)
        np.copyto(out, planes, where=better)
        causes = np.where(better, theirs, causes)
    return causes
