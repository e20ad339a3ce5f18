"""Reading a scene's windows from any thread, and telling why any pixel is lost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.scenes.reading.acquisitions import (
    BANDS_FOR_FILL,
    Acquisition,
    Reading,
    Visit,
    read_mosaic,
)
from bayesproj.scenes.reading.bands import Band
from bayesproj.scenes.reading.gdal import CACHE_BYTES, bounded_cache
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.handles import Handles
from bayesproj.scenes.reading.masks import worst
from bayesproj.scenes.reading.missing import PARTLY, Cause, Losses
from bayesproj.scenes.reading.naming import is_terrain
from bayesproj.scenes.reading.scene import Scene

#: How much of a scene is read at once, unless one row of its blocks is more.
PIECE_BYTES = 4 * 2**20
_LARGEST_PIECE_BYTES = 64 * 2**20
_LARGEST_CACHE_BYTES = 200 * 2**20


class Pixels(NamedTuple):
    """Stored values (rows, columns, bands), and why each pixel is lost: 0 if it is not.

    If the scene allows gaps, a missing band is NaN and a pixel is lost only if all are.
    """

    values: NDArray[Any]
    lost: Losses | None


class Reader:
    """Made by `reading`. What it gives for a pixel does not depend on the window."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self._block = scene, scene.block
        self.dtype = _common_type(scene)
        self.pixel_bytes = len(scene.bands) * self.dtype.itemsize
        kept = scene.blocking.row_bytes
        self.cache_bytes = min(CACHE_BYTES + kept, _LARGEST_CACHE_BYTES)
        self.handles = Handles(one_each=kept > 0 and len({b.source for b in scene.bands}) > 1)
        self._masks = [layer for layer in scene.masks if layer.acquisitions is None]
        self._mosaics = self._acquisitions()
        read = {band: at for at, band in enumerate(b for m in self._mosaics for b in m[0].bands)}
        self._order = [read[band] for band in scene.bands]
        self._reordered = self._order != sorted(self._order)

    def pieces(self, window: Window) -> list[Window]:
        """Split a window into parts small enough to read, along the edges of blocks if it can."""
        (height, width), (block_height, block_width) = window.shape, self._block
        if block_width == 1 and block_height > 1:
            return window.split(height, max(PIECE_BYTES // (height * self.pixel_bytes), 1))
        row_bytes = width * self.pixel_bytes
        rows = max(PIECE_BYTES // (row_bytes * block_height), 1) * block_height
        return window.split(max(min(rows, _LARGEST_PIECE_BYTES // row_bytes), 1), width)

    def read(self, window: Window) -> Pixels:
        visit, masked = Visit(self.scene, self.handles, window), None
        for outlines in self.scene.outlines:
            masked = worst(masked, outlines.losses(window))
        if masked is not None and (masked == Cause.REGION).all():
            nothing = np.zeros(len(self.scene.bands), self.dtype)
            return Pixels(np.broadcast_to(nothing, (*window.shape, len(nothing))), masked)
        for layer in self._masks:
            masked = worst(masked, visit.masked(layer))
        planes, lost, blank = self._stack(visit)
        if lost is not None:
            partly = lost != 0 if blank is None else (lost != 0) & ~blank
            if masked is not None:
                partly &= masked == 0
                lost = np.maximum(lost, masked)
            lost = lost * ~partly if self.scene.gaps else lost + partly * np.uint8(PARTLY)
        lost = masked if lost is None else lost
        return Pixels(planes.transpose(1, 2, 0), lost if lost is not None and lost.any() else None)

    def _stack(self, visit: Visit) -> Reading:
        scene, ((first, *others), *rest) = self.scene, self._mosaics
        if not (others or rest or scene.gaps) and first.is_one_read:
            return first.read(visit, None)
        planes = np.empty((len(scene.bands), *visit.window.shape), self.dtype)
        start, lost, blanks = 0, None, []
        for tiles in self._mosaics:
            stop = start + len(tiles[0].bands)
            _, own, blank = read_mosaic(tiles, visit, planes[start:stop], scene.gaps)
            start, lost = stop, worst(lost, own)
            blanks.append(blank)
        known = [blank for blank in blanks if blank is not None]
        blank = np.logical_and.reduce(known) if len(known) == len(blanks) else None
        return Reading(planes[self._order] if self._reordered else planes, lost, blank)

    def _acquisitions(self) -> list[list[Acquisition]]:
        """The bands in use, by acquisition, and each acquisition by tile."""
        scene, key = self.scene, _acquisition_key(self.scene)
        used: defaultdict[Hashable, list[Band]] = defaultdict(list)
        spare: defaultdict[Hashable, list[Band]] = defaultdict(list)
        for band in scene.bands:
            used[key(band)].append(band)
        for band in scene.measurements:
            spare[key(band)].append(band)
        largest = max(map(len, [*spare.values(), *used.values()]))
        mosaics, in_use = [], set(scene.bands)
        for name, bands in used.items():
            others = [band for band in spare[name] if band not in in_use]
            witnesses = others[:: len(others) // BANDS_FOR_FILL or 1][:BANDS_FOR_FILL]
            shared = len(bands) + len(witnesses) >= max(min(BANDS_FOR_FILL, largest), 2)
            shared &= not is_terrain(bands[0])  # at sea, height, slope and aspect are all 0
            tiles = zip(*(band.tiles for band in bands + witnesses), strict=True)
            count = len(bands)
            mosaics.append(
                [
                    Acquisition(scene, self.handles, own[:count], self.dtype, own[count:], shared)
                    for own in tiles
                ]
            )
        return mosaics


def _acquisition_key(scene: Scene) -> Callable[[Band], Hashable]:
    """Acquisitions of one band each, as in a series of one index, are taken together."""
    sizes = Counter(band.acquisition for band in scene.stack)
    masked = {name for layer in scene.masks for name in layer.acquisitions or ()}

    def key(band: Band) -> Hashable:
        alone = sizes[band.acquisition] == 1 and band.acquisition not in masked
        return (
            None if alone else band.acquisition,
            is_terrain(band),
            band.dtype,
            *(tile.dtype for tile in band.other_tiles),
        )

    return key


def _common_type(scene: Scene) -> np.dtype[Any]:
    tiles = [(band, tile) for band in scene.bands for tile in band.other_tiles]
    rescaled = any((band.scale, band.offset) != (tile.scale, tile.offset) for band, tile in tiles)
    floats = [np.float32] * (scene.gaps or rescaled)
    return np.result_type(
        *{band.dtype for band in scene.bands}, *{t.dtype for _, t in tiles}, *floats
    )


@contextmanager
def reading(scene: Scene) -> Iterator[Reader]:
    reader = Reader(scene)
    with bounded_cache(reader.cache_bytes), reader.handles:
        yield reader
