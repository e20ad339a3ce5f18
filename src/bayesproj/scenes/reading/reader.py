"""Reading a scene's windows from any thread, and telling why any pixel is left out."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.scenes.reading.bands import Band, Planes
from bayesproj.scenes.reading.fill import BANDS_FOR_FILL, MissingValueFinder
from bayesproj.scenes.reading.gdal import CACHE_BYTES, bounded_cache, gdal_settings
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import PARTLY, Cause, Losses, worst
from bayesproj.scenes.reading.naming import is_terrain
from bayesproj.scenes.reading.resampling import OpenFiles
from bayesproj.scenes.reading.scene import Scene
from bayesproj.scenes.reading.series import combined

#: How much of a scene is read at once, unless one row of its blocks is more.
PIECE_BYTES = 4 * 2**20
LARGEST_PIECE_BYTES = 64 * 2**20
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
        self._needs_floats = bool(scene.gaps or scene.converts_on_reading)
        types = {tile.dtype for band in scene.observed for tile in band.tiles}
        self.dtype: np.dtype[Any] = np.result_type(*types, *[np.float32] * self._needs_floats)
        self.pixel_bytes = max(len(scene.bands), len(scene.observed)) * self.dtype.itemsize
        cached = scene.blocking[1]
        self.cache_bytes = min(CACHE_BYTES + cached, _LARGEST_CACHE_BYTES)
        take_turns = cached > 0 and len({band.source for band in scene.observed}) > 1
        self.files = OpenFiles(scene.resampling, take_turns)
        self._mosaics = [*self._acquisitions()]
        self._read = tuple(band for tiles in self._mosaics for band in tiles[0].bands)

    def pieces(self, window: Window) -> list[Window]:
        """Split a window into parts small enough to read, along the edges of blocks if it can."""
        width, block_height = window.shape[1], self.scene.block[0]
        row_bytes = width * self.pixel_bytes
        rows = max(PIECE_BYTES // (row_bytes * block_height), 1) * block_height
        return window.split(max(min(rows, LARGEST_PIECE_BYTES // row_bytes), 1), width)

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
        lost = None if masked is None else masked.reshape(window.shape)
        if causes is not None:
            highest, whole = causes.max(axis=0), np.uint8(0) if lost is None else lost
            partly = (highest != 0) & (causes.min(axis=0) == 0) & (whole == 0)
            lost = np.maximum(highest, whole)
            lost = lost * ~partly if scene.gaps else lost + partly * np.uint8(PARTLY)
        return Pixels(planes.transpose(1, 2, 0), lost if lost is not None and lost.any() else None)

    def _stack(self, window: Window) -> tuple[Planes, Losses | None]:
        """The values of every band, and why any is missing. Only the values are in order."""
        scene, ((first, *other_tiles), *others) = self.scene, self._mosaics
        if not (other_tiles or others or self._needs_floats):
            return self._read_tile(first, window, None)
        planes, causes = np.empty((len(self._read), *window.shape), self.dtype), None
        start, combines = 0, scene.observed != scene.bands
        for tiles in self._mosaics:
            at = slice(start, start := start + len(tiles[0].bands))
            if (own := self._read_mosaic(tiles, window, planes[at])) is not None:
                causes = np.zeros(planes.shape, np.uint8) if causes is None else causes
                causes[at] = own
                if scene.gaps or combines:
                    np.copyto(planes[at], np.nan, where=own != 0)
        if self._read != scene.bands:
            read = dict(zip(self._read, planes, strict=True))
            planes = np.empty((len(scene.bands), *window.shape), self.dtype)
            for plane, band in zip(planes, scene.bands, strict=True):
                plane[...] = combined(band, read)
        if combines and causes is not None:  # a date that the whole scene lacks loses no pixel
            causes = np.isnan(planes)[[b.parts != () for b in scene.bands]] * causes.max(axis=0)
        return planes, causes

    def _read_mosaic(
        self, tiles: Sequence[MissingValueFinder], window: Window, out: Planes
    ) -> Losses | None:
        """Fill `out` from the first tile in which a pixel is usable or, with `gaps`, a value."""
        laid = self.scene.resampling
        near = [t for t in tiles if any(laid[band.source].extent.meets(window) for band in t.bands)]
        causes = self._read_tile((near or tiles)[0], window, out)[1]
        for tile in near[1:]:
            if causes is None or not causes.any():
                break
            planes, theirs = self._read_tile(tile, window, np.empty_like(out))
            theirs = np.zeros_like(causes[:1]) if theirs is None else theirs
            better = theirs < causes if self.scene.gaps else theirs.max(axis=0) < causes.max(axis=0)
            np.copyto(out, planes, where=better)
            causes = np.where(better, theirs, causes)
        return causes

    def _read_tile(
        self, tile: MissingValueFinder, window: Window, out: Planes | None
    ) -> tuple[Planes, Losses | None]:
        """One acquisition's values, and their causes as a plane for each band or one for all."""
        scene, bands = self.scene, tile.bands
        planes = self.files.read(bands, window, out)
        causes = self.files.absent(bands, window, masks=scene.nodata != ())
        causes = worst(causes, tile.causes(planes, window))
        for layer in scene.masks:
            if bands[0].acquisition in (layer.acquisitions or ()):
                causes = worst(causes, layer.read(self.files, window))
        for plane, band in zip(planes, bands, strict=True) if scene.converts_on_reading else ():
            scale, offset = scene.conversion_of(band)
            with np.errstate(over="ignore", invalid="ignore"):  # in missing values
                plane[...] = plane * scale + offset
        return planes, causes

    def _acquisitions(self) -> Iterator[list[MissingValueFinder]]:
        """For each group of bands that were taken together, its finder in every tile."""
        scene, in_use = self.scene, set(self.scene.observed)
        groups = _taken_together(scene)
        fewest = max(min(BANDS_FOR_FILL, max(map(len, groups))), 2)
        for group in groups:
            if count := len(in_use.intersection(group)):
                # At sea, height, slope and aspect are all 0.
                is_image = len(group) >= fewest and not is_terrain(group[0].name)
                tiles = zip(*(band.tiles for band in group[: count + BANDS_FOR_FILL]), strict=True)
                yield [
                    MissingValueFinder(scene, self.files, tile[:count], tile[count:], is_image)
                    for tile in tiles
                ]


def _taken_together(scene: Scene) -> list[list[Band]]:
    """Bands by acquisition and type, those in use first. A series of one index is one group."""
    measured = (band for band in scene.stack if not (band.aside or scene.is_mask(band)))
    sizes = Counter(band.acquisition for band in scene.stack)
    masked = {name for layer in scene.masks for name in layer.acquisitions or ()}
    groups: defaultdict[Hashable, list[Band]] = defaultdict(list)
    for band in dict.fromkeys([*scene.observed, *measured]):
        alone = sizes[band.acquisition] == 1 and band.acquisition not in masked
        types = (tile.dtype for tile in band.tiles)
        groups[None if alone else band.acquisition, is_terrain(band.name), *types].append(band)
    return list(groups.values())


@contextmanager
def reading(scene: Scene) -> Iterator[Reader]:
    reader = Reader(scene)
    with bounded_cache(reader.cache_bytes), reader.files:
        yield reader
