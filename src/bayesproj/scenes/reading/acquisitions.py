"""Reading bands that were taken together, from one tile or from a mosaic of several."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bayesproj.scenes.reading.bands import Band, BandSource, Planes
from bayesproj.scenes.reading.fill import MissingValueFinder
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import Cause, Losses, worst
from bayesproj.scenes.reading.open_files import OpenFiles
from bayesproj.scenes.reading.scene import Scene


class BandValues(NamedTuple):
    """Values (bands, rows, columns), and why each is missing.

    `causes` has a plane for each band, or one for them all. It is None if nothing is missing.
    """

    planes: Planes
    causes: Losses | None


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
        self._runs = _runs(bands)
        self._masks = [m for m in scene.masks if bands[0].acquisition in (m.acquisitions or ())]
        extent = scene.resampling[bands[0].source].extent.grown(0, scene.grid)
        declared, find_fill = [*map(scene.nodata_of, bands)], scene.nodata is not None
        self._finder = MissingValueFinder(
            self._stored, extent, bands, declared, unused, find_fill, is_image
        )

    def reaches(self, window: Window) -> bool:
        return any(self._scene.resampling[run[1]].extent.meets(window) for run in self._runs)

    def read(self, window: Window, out: Planes | None = None) -> BandValues:
        """Without `out`, the values may be a view of the user's array."""
        planes = self._stored(self.bands, window, out)
        causes = worst(self._finder.causes(planes), self._finder.shared_fill(planes, window))
        for at, source, indices in self._runs:
            uses_masks = self._scene.nodata is not None
            hidden = self._files.hidden(source, indices, window) if uses_masks else None
            uncovered = self._files.uncovered(source, window)
            for found, cause in ((hidden, Cause.HIDDEN), (uncovered, Cause.UNCOVERED)):
                if found is not None and found.any():
                    own = np.zeros(planes.shape, np.uint8)
                    own[at] = cause.at(found)
                    causes = worst(causes, own)
        for layer in self._masks:
            causes = worst(causes, layer.read(self._files, window))
        if self._scene.converts_on_reading:
            for plane, band in zip(planes, self.bands, strict=True):
                if (conversion := self._scene.conversion_of(band)) != (1, 0):
                    with np.errstate(over="ignore", invalid="ignore"):  # in missing values
                        plane[...] = plane * conversion[0] + conversion[1]
        return BandValues(planes, causes)

    def _stored(self, bands: Sequence[Band], window: Window, out: Planes | None = None) -> Planes:
        runs = self._runs if bands is self.bands else _runs(bands)
        if out is None and len(runs) == 1:
            return self._files.values(*runs[0][1:], window)
        out = np.empty((len(bands), *window.shape), bands[0].dtype) if out is None else out
        for at, source, indices in runs:
            self._files.values(source, indices, window, out[at])
        return out


def _runs(bands: Sequence[Band]) -> list[tuple[slice, BandSource, list[int]]]:
    """Consecutive bands of one source: their place in `bands`, the source, and their indices."""
    runs, start = [], 0
    for source, run in groupby(bands, lambda band: band.source):
        indices = [band.index for band in run]
        runs.append((slice(start, start := start + len(indices)), source, indices))
    return runs


def read_mosaic(
    tiles: Sequence[Acquisition], window: Window, out: Planes, by_band: bool
) -> Losses | None:
    """Fill `out` from the first tile in which each pixel is usable, or else each value."""
    first, *others = [tile for tile in tiles if tile.reaches(window)] or tiles[:1]
    causes = first.read(window, out).causes
    for tile in others:
        if causes is None or not causes.any():
            break
        planes, theirs = tile.read(window, np.empty_like(out))
        theirs = np.zeros_like(causes[:1]) if theirs is None else theirs
        better = theirs < causes if by_band else theirs.max(axis=0) < causes.max(axis=0)
        np.copyto(out, planes, where=better)
        causes = np.where(better, theirs, causes)
    return causes
