"""Reading a scene's windows from any thread, and telling why any pixel is left out."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.scenes.reading.acquisitions import Acquisition, read_mosaic
from bayesproj.scenes.reading.bands import Band, Planes
from bayesproj.scenes.reading.fill import BANDS_FOR_FILL
from bayesproj.scenes.reading.gdal import CACHE_BYTES, bounded_cache, gdal_settings
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import PARTLY, Cause, Losses, worst
from bayesproj.scenes.reading.naming import is_terrain
from bayesproj.scenes.reading.open_files import OpenFiles
from bayesproj.scenes.reading.scene import Scene
from bayesproj.scenes.reading.series import combined

#: How much of a scene is read at once, unless one row of its blocks is more.
PIECE_BYTES = 4 * 2**20
_LARGEST_PIECE_BYTES = 64 * 2**20
_LARGEST_CACHE_BYTES = 200 * 2**20


class Pixels(NamedTuple):
    """Stored values (rows, columns, bands), and why each pixel is left out: 0 if it is not.

    With `gaps`, a missing value is NaN, and a pixel is left out only if all of its values are.
    """

    values: NDArray[Any]
    lost: Losses | None


class Reader:
    """Made by `reading`. What it gives for a pixel does not depend on the window."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        floats = [np.float32] * bool(scene.gaps or scene.converts_on_reading)
        types = {tile.dtype for band in scene.observed for tile in band.tiles}
        self.dtype: np.dtype[Any] = np.result_type(*types, *floats)
        self._keeps_type = not floats
        self.pixel_bytes = max(len(scene.bands), len(scene.observed)) * self.dtype.itemsize
        cached = scene.blocking.row_bytes
        self.cache_bytes = min(CACHE_BYTES + cached, _LARGEST_CACHE_BYTES)
        take_turns = cached > 0 and len({band.source for band in scene.observed}) > 1
        self.files = OpenFiles(scene.resampling, take_turns)
        self._mosaics = [*self._acquisitions()]
        self._read = tuple(band for tiles in self._mosaics for band in tiles[0].bands)

    def pieces(self, window: Window) -> list[Window]:
        """Split a window into parts small enough to read, along the edges of blocks if it can."""
        (height, width), (block_height, block_width) = window.shape, self.scene.block
        if block_width == 1 and block_height > 1:
            return window.split(height, max(PIECE_BYTES // (height * self.pixel_bytes), 1))
        row_bytes = width * self.pixel_bytes
        rows = max(PIECE_BYTES // (row_bytes * block_height), 1) * block_height
        return window.split(max(min(rows, _LARGEST_PIECE_BYTES // row_bytes), 1), width)

    def read(self, window: Window) -> Pixels:
        scene = self.scene
        masked = reduce(worst, (each.losses(window) for each in scene.outlines), None)
        if masked is not None and (masked == Cause.REGION).all():
            nothing = np.zeros(len(scene.bands), self.dtype)
            return Pixels(np.broadcast_to(nothing, (*window.shape, len(nothing))), masked)
        with gdal_settings():  # once for all the files, since it costs as much as a small read
            for layer in scene.masks:
                if layer.acquisitions is None:
                    masked = worst(masked, layer.read(self.files, window))
            planes, causes = self._stack(window)
        lost = _pixel_losses(causes, masked, bool(scene.gaps))
        return Pixels(planes.transpose(1, 2, 0), lost if lost is not None and lost.any() else None)

    def _stack(self, window: Window) -> tuple[Planes, list[Losses | None]]:
        """The values of every band, and the causes of those missing in each acquisition."""
        scene, ((first, *other_tiles), *others) = self.scene, self._mosaics
        if self._keeps_type and not (other_tiles or others):
            planes, own = first.read(window)
            return planes, [own]
        planes = np.empty((len(self._read), *window.shape), self.dtype)
        start, causes, combines = 0, [], scene.observed != scene.bands
        for tiles in self._mosaics:
            part = planes[start : (start := start + len(tiles[0].bands))]
            causes.append(own := read_mosaic(tiles, window, part, by_band=bool(scene.gaps)))
            if (scene.gaps or combines) and own is not None:
                np.copyto(part, np.nan, where=own != 0)
        if self._read == scene.bands:
            return planes, causes
        read = dict(zip(self._read, planes, strict=True))
        planes = np.empty((len(scene.bands), *window.shape), self.dtype)
        for plane, band in zip(planes, scene.bands, strict=True):
            plane[...] = combined(band, read)
        if combines and (found := [each.max(axis=0) for each in causes if each is not None]):
            # A date that the whole scene lacks leaves no pixel out.
            missing = np.isnan(planes)[[band.parts != () for band in scene.bands]]
            causes = [missing * reduce(np.maximum, found)]
        return planes, causes

    def _acquisitions(self) -> Iterator[list[Acquisition]]:
        """For each group of bands that were taken together, its acquisition in every tile."""
        scene, in_use = self.scene, set(self.scene.observed)
        measured = (band for band in scene.stack if not (band.aside or scene.is_mask(band)))
        groups = _taken_together(scene, list(dict.fromkeys([*scene.observed, *measured])))
        fewest = max(min(BANDS_FOR_FILL, max(map(len, groups))), 2)
        for group in groups:
            if not (count := len(used := [band for band in group if band in in_use])):
                continue
            unused = group[count:]
            unused = unused[:: len(unused) // BANDS_FOR_FILL or 1][:BANDS_FOR_FILL]
            # At sea, height, slope and aspect are all 0.
            is_image = len(group) >= fewest and not is_terrain(used[0].name)
            yield [
                Acquisition(scene, self.files, tile[:count], tile[count:], is_image)
                for tile in zip(*(band.tiles for band in used + unused), strict=True)
            ]


def _taken_together(scene: Scene, bands: Sequence[Band]) -> list[list[Band]]:
    """Bands by acquisition and type. Dates of one band each, as of an index, form one group."""
    sizes = Counter(band.acquisition for band in scene.stack)
    masked = {name for layer in scene.masks for name in layer.acquisitions or ()}
    groups: defaultdict[Hashable, list[Band]] = defaultdict(list)
    for band in bands:
        alone = sizes[band.acquisition] == 1 and band.acquisition not in masked
        types = (tile.dtype for tile in band.tiles)
        groups[None if alone else band.acquisition, is_terrain(band.name), *types].append(band)
    return list(groups.values())


def _pixel_losses(
    causes: Sequence[Losses | None], masked: Losses | None, gaps: bool
) -> Losses | None:
    """Why each pixel is left out, from the causes of its missing values and what masks them all."""
    found = [each for each in causes if each is not None]
    masked = None if masked is None else masked.reshape(masked.shape[-2:])
    if not found or (gaps and masked is None and len(found) < len(causes)):
        return masked
    highest = reduce(np.maximum, (each.max(axis=0) for each in found))
    partly = highest != 0
    if len(found) == len(causes):
        partly &= reduce(np.minimum, (each.min(axis=0) for each in found)) == 0
    if masked is not None:
        partly &= masked == 0
        highest = np.maximum(highest, masked)
    return np.asarray(highest * ~partly if gaps else highest + partly * np.uint8(PARTLY))


@contextmanager
def reading(scene: Scene) -> Iterator[Reader]:
    reader = Reader(scene)
    with bounded_cache(reader.cache_bytes), reader.files:
        yield reader
