"""Reading bands that were taken together, and finding which of their pixels are missing."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Mask
from bayesproj.scenes.reading.bands import Band, Planes, Source
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.handles import Handles
from bayesproj.scenes.reading.masks import MaskLayer, worst
from bayesproj.scenes.reading.missing import Cause, Losses, Nodata, fill_values, in_every_band
from bayesproj.scenes.reading.resampling import Lookup, Resampling
from bayesproj.scenes.reading.scene import Scene

BANDS_FOR_FILL = 3  # two bands can truly be 0 together
_WHITE = 255


class Reading(NamedTuple):
    """Stored values, why any band of a pixel is missing, and the pixels that lack every band."""

    planes: Planes
    lost: Losses | None
    blank: Mask | None


class Visit:
    """One window of a scene, with what its acquisitions can share."""

    def __init__(self, scene: Scene, handles: Handles, window: Window) -> None:
        self.window, self._scene, self._handles = window, scene, handles
        self._lookups: dict[Resampling, Lookup] = {}
        self._masked: dict[MaskLayer, Losses | None] = {}

    def lookup(self, source: Source) -> Lookup:
        resampling = self._scene.resampling[source]
        if resampling not in self._lookups:
            self._lookups[resampling] = resampling.onto(self.window)
        return self._lookups[resampling]

    def values(self, source: Source, indices: Sequence[int], out: Planes | None) -> Planes:
        """Without `out`, the source must be on the scene's grid."""
        if out is None:
            return self._stored(source, indices, self.window)
        self.lookup(source).read(partial(self._stored, source, indices), out)
        return out

    def hidden(self, source: Source, indices: Sequence[int]) -> Mask | None:
        def fetch(window: Window) -> Mask | None:
            with self._handles.lent(source) as handle:
                return source.hidden(handle, indices, window)

        return self.lookup(source).flags(fetch) if source.has_masks else None

    def masked(self, layer: MaskLayer) -> Losses | None:
        """The codes are decoded on the layer's own grid, which is often the coarser."""
        source, indices = layer.band.source, [layer.band.index]
        if layer not in self._masked:
            lost = self.lookup(source).flags(
                lambda window: layer.losses(self._stored(source, indices, window))
            )
            self._masked[layer] = None if lost is None else lost[0]
        return self._masked[layer]

    def _stored(
        self, source: Source, indices: Sequence[int], window: Window, out: Planes | None = None
    ) -> Planes:
        with self._handles.lent(source) as handle:
            return source.read(handle, indices, window, out)


class Acquisition:
    """Bands of one type, from one date and one tile. They share their fill and their clouds.

    Parameters
    ----------
    witnesses : others of its bands, read only to tell fill from a true 0 in those that are used
    fill_is_shared : whether there are bands enough for 0 in all of them to be fill
    """

    def __init__(
        self,
        scene: Scene,
        handles: Handles,
        bands: Sequence[Band],
        dtype: np.dtype[Any],
        witnesses: Sequence[Band],
        fill_is_shared: bool,
    ) -> None:
        self.bands, self._scene, self._handles, self._dtype = bands, scene, handles, dtype
        self._runs, self._witnesses = _runs(bands), witnesses
        self._masks = [
            layer for layer in scene.masks if bands[0].acquisition in (layer.acquisitions or ())
        ]
        declared = [*map(scene.nodata_of, bands)]
        self._nodata = Nodata(declared, bands[0].dtype, dtype)
        fill = fill_values(bands[0].dtype, fill_is_shared).tolist()
        fill += [_WHITE] * (fill_is_shared and bands[0].dtype == np.uint8)
        self._fill = np.array([] if scene.nodata is None else fill, dtype)
        self._declared = declared[0] if len(set(declared)) == 1 else None
        self._negatives = fill_is_shared and len(bands) + len(witnesses) >= BANDS_FOR_FILL

    @property
    def is_one_read(self) -> bool:
        """Whether `read` can do without `out`, and may then give a view of an array."""
        return len(self._runs) == 1 and self._scene.resampling[self._runs[0][1]].same

    def reaches(self, window: Window) -> bool:
        return any(self._scene.resampling[run[1]].extent.meets(window) for run in self._runs)

    def read(self, visit: Visit, out: Planes | None) -> Reading:
        planes = self._values(visit, self._runs, out)
        gaps = self._nodata.find(planes)
        lost = None if gaps is None else Cause.NODATA.at(gaps.any(axis=0))
        for at, source, indices in self._runs:
            outside = visit.lookup(source).outside
            hidden = None if self._scene.nodata is None else visit.hidden(source, indices)
            for found, cause in ((hidden, Cause.HIDDEN), (outside, Cause.UNCOVERED)):
                if found is not None and found.any():
                    gaps = np.zeros(planes.shape, bool) if gaps is None else gaps
                    gaps[at] |= found
                    pixels = found if found.ndim == 2 else found.any(axis=0)
                    lost = worst(lost, cause.at(pixels))
        blank = None if gaps is None else np.asarray(gaps.all(axis=0))
        whole = self._filled(visit, planes)
        for layer in self._masks:
            whole = worst(whole, visit.masked(layer))
        if whole is not None:
            blank = whole != 0 if blank is None else blank | (whole != 0)
        if self._scene.gaps:
            for missing in (gaps, blank):
                if missing is not None:
                    np.copyto(planes, np.nan, where=missing)
        return Reading(planes, worst(lost, whole), blank)

    def _values(self, visit: Visit, runs: "Runs", out: Planes | None) -> Planes:
        if out is None:
            return visit.values(*runs[0][1:], None)
        for at, source, indices in runs:
            visit.values(source, indices, out[at])
        return out

    def _filled(self, visit: Visit, planes: Planes) -> Losses | None:
        """The pixels that hold a fill value which no file declares."""
        if not self._fill.size or (found := in_every_band(planes, self._is_fill)) is None:
            return None
        if self._witnesses:
            # Water is 0 in the infrared alone. But one band of a stack may be a mask or a height.
            agreeing = (self._fresh(visit, self._witnesses) == planes[0]).sum(axis=0)
            count = len(self._witnesses)
            needed = max(count - 1, min(BANDS_FOR_FILL - len(planes), count))
            sure = np.isin(planes[0], fill_values(self.bands[0].dtype, shared=False))
            found &= sure | (agreeing >= needed)
        if (white := found & (planes[0] == _WHITE)).any() and not self._has_white_corner:
            found &= ~white
        return Cause.FILL.at(found)

    def _is_fill(self, values: NDArray[Any]) -> Mask:
        """Besides the usual values, any negative one that enough bands share."""
        fill = (self._fill[:, None] == values).any(axis=0) | (self._negatives & (values < 0))
        return np.asarray(fill if self._declared is None else fill & (values != self._declared))

    @cached_property
    def _has_white_corner(self) -> bool:
        """White is fill round an orthophoto, but elsewhere it is a roof, a cloud or snow."""
        scene = self._scene
        rows, columns = scene.resampling[self.bands[0].source].extent.grown(0, scene.grid)
        corners = [
            Visit(scene, self._handles, Window(slice(row, row + 1), slice(column, column + 1)))
            for row in (rows.start, rows.stop - 1)
            for column in (columns.start, columns.stop - 1)
        ]
        bands = [*self.bands, *self._witnesses]
        return any((self._fresh(corner, bands) == _WHITE).all() for corner in corners)

    def _fresh(self, visit: Visit, bands: Sequence[Band]) -> Planes:
        out = np.empty((len(bands), *visit.window.shape), self._dtype)
        return self._values(visit, _runs(bands), out)


#: Consecutive bands of one source: their place among the others, the source, and their indices.
Runs = list[tuple[slice, Source, list[int]]]


def _runs(bands: Sequence[Band]) -> Runs:
    runs: Runs = []
    for source, run in groupby(bands, lambda band: band.source):
        start, indices = runs[-1][0].stop if runs else 0, [band.index for band in run]
        runs.append((slice(start, start + len(indices)), source, indices))
    return runs


def read_mosaic(tiles: Sequence[Acquisition], visit: Visit, out: Planes, gaps: bool) -> Reading:
    """Each pixel from the first tile in which it is usable, in the first tile's stored units."""
    reaching = [tile for tile in tiles if tile.reaches(visit.window)] or tiles[:1]
    _, lost, blank = _in_units_of(tiles[0], reaching[0], visit, out)
    for tile in reaching[1:]:
        if lost is None or not lost.any():
            break
        other = _in_units_of(tiles[0], tile, visit, np.empty_like(out))
        better = lost != 0 if other.lost is None else other.lost < lost
        np.copyto(out, other.planes, where=np.isnan(out) if gaps else better)
        lost = None if other.lost is None else np.minimum(lost, other.lost)
        blank = None if blank is None or other.blank is None else blank & other.blank
    return Reading(out, lost, blank)


def _in_units_of(first: Acquisition, tile: Acquisition, visit: Visit, out: Planes) -> Reading:
    """Tiles may differ in scale and offset, as Sentinel-2's do across a change of processing."""
    reading = tile.read(visit, out)
    for plane, ours, theirs in zip(out, tile.bands, first.bands, strict=True):
        if (ours.scale, ours.offset) != (theirs.scale, theirs.offset):
            with np.errstate(over="ignore", invalid="ignore"):  # in what is lost already
                plane *= ours.scale / theirs.scale
                plane += (ours.offset - theirs.offset) / theirs.scale
    return reading
