"""Reading a run's open files on one grid, by nearest-neighbour resampling where theirs differ.

No value is interpolated, so nodata values and class codes keep their meaning. GDAL's warper finds
the pixels, unless the two grids have parallel axes. Their rows and columns are then indexed
separately, which is faster than either a VRT or a warp.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache, partial
from itertools import groupby
from typing import Any, Self, TypeAlias

import numpy as np
from rasterio import warp

from bayesproj.runtime.arrays import Floats, Indices, Mask, slices
from bayesproj.scenes.reading.bands import Band, BandSource, Planes
from bayesproj.scenes.reading.gdal import failures, quietly
from bayesproj.scenes.reading.grid import (
    SAME_PLACE,
    Grid,
    Window,
    footprint,
    locate,
    no_overlap,
    window_around,
)
from bayesproj.scenes.reading.missing import Cause, Losses

_MOST_PIXELS = 2**22  # of a finer source that are held at once
#: GDAL interpolates coordinates along each row that it warps. It is always given the same spans of
#: this many columns, so that a pixel's value does not depend on how the scene is split.
_SPAN = 1024


#: A window of the grid, the window of the source that holds its pixels, their index into that (as
#: row numbers and column numbers, or as one flat index), and which of them the source has.
_Lookup: TypeAlias = tuple[Window, Window, tuple[Indices, ...], Mask]
_MOST_IDLE = 200  # macOS lets a process open 256 files


class Resampling:
    """How a source's grid lies on a scene's.

    Attributes
    ----------
    extent : the window of the scene's grid that the source covers, which may reach beyond it
    steps : the rows and columns of the scene to one of the source
    same : whether the two grids are one
    """

    def __init__(self, source: BandSource, grid: Grid) -> None:
        own = source.grid
        self._own, self._grid = own, grid
        # Many files may share a grid, and threads read one window after another.
        self._lookups = lru_cache(maxsize=4)(self._look_up)
        if not (own.is_placed and grid.is_placed):
            _check_pixel_for_pixel(source, grid)
            self.extent, self.steps, self.same = grid.whole, (1.0, 1.0), True
            return
        extent = footprint(own, grid)
        if np.isnan(extent).any() or not window_around(extent).meets(grid.whole):
            raise no_overlap(source.path, own.bounds, own.crs, grid)
        self.extent = window_around(extent)
        across, down = (np.ptp(extent, axis=0) / (own.width, own.height)).tolist()
        self.steps = down, across
        corners = grid.to_pixels(own.corners)
        skew = np.abs(corners[[0, 1, 0, 2], [0, 0, 1, 1]] - corners[[2, 3, 1, 3], [0, 0, 1, 1]])
        has_same_crs = np.array_equal(locate(own.corners, own.crs, grid), corners)
        self._parallel = has_same_crs and skew.max() <= SAME_PLACE
        shift = np.abs(corners - grid.to_pixels(grid.corners)).max()
        self.same = bool(self._parallel and shift <= SAME_PLACE and own.whole == grid.whole)

    def read(self, fetch: Callable[[Window], Planes], window: Window, out: Planes) -> None:
        """Fill `out` from `fetch`, which reads on the source's own grid, and with 0 beyond that."""
        if self.same:
            out[...] = fetch(window)
            return
        for target, needed, picks, _ in self._lookups(window.ranges):
            planes = fetch(needed)
            if len(picks) == 1:
                planes = planes.reshape(len(planes), -1)
            for axis, pick in reversed([*enumerate(picks, 1)]):
                planes = planes.take(pick, axis=axis, mode="clip")
            out[:, *target.within(window)] = planes
        if (uncovered := self.uncovered(window)) is not None:
            out[:, uncovered] = 0

    def uncovered(self, window: Window) -> Mask | None:
        """The pixels that the source does not reach, or None if it reaches all."""
        if self.same:
            return None
        covered = np.zeros(window.shape, bool)
        for target, _, _, own in self._lookups(window.ranges):
            covered[target.within(window)] = own
        return None if covered.all() else ~covered

    def _look_up(self, ranges: tuple[tuple[int, int], ...]) -> list[_Lookup]:
        """One for each part of a window that the source reaches."""
        window = Window(*(slice(*span) for span in ranges))
        rows = max(int(_MOST_PIXELS * self.steps[0] * self.steps[1] / window.shape[1]), 1)
        parts = filter(self.extent.meets, window.split(rows, window.shape[1]))
        return [*filter(None, map(self._by_axes if self._parallel else self._by_warping, parts))]

    def _by_axes(self, window: Window) -> _Lookup:
        origin, far = self._own.to_pixels(self._grid.corners)[[0, 3], ::-1]
        scales = (far - origin) / self._grid.whole.shape
        needed, index, inside = [], [], []
        for axis, size in enumerate(self._own.whole.shape):
            centres = np.arange(window[axis].start, window[axis].stop) + 0.5
            numbers = np.floor((origin[axis] + scales[axis] * centres).round(6)).astype(np.intp)
            clipped = numbers.clip(0, size - 1)
            needed.append(slice(int(clipped.min()), int(clipped.max()) + 1))
            index.append(clipped - clipped.min())
            inside.append(numbers == clipped)
        return window, Window(*needed), tuple(index), np.logical_and.outer(*inside)

    def _by_warping(self, window: Window) -> _Lookup | None:
        """GDAL warps the pixels' numbers, which then serve every band and mask of the source."""
        own, grid = self._own, self._grid
        extent = footprint(grid.part(window), own)
        if np.isnan(extent).any() or not window_around(extent, 2).meets(own.whole):
            return None
        needed = window_around(extent, 2).clipped_to(own.whole)
        numbers = np.arange(np.prod(needed.shape), dtype=np.int32).reshape(needed.shape)
        first = window.columns.start // _SPAN * _SPAN
        spans = slices(-(-window.columns.stop // _SPAN) * _SPAN, _SPAN, first)
        warped = np.full((len(spans), window.shape[0], _SPAN), -1, np.int32)
        crs = grid.crs or own.crs or "EPSG:3857"  # if neither has a CRS, any one will do for both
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
        index = np.hstack(list(warped))[:, window.columns.start - first :][:, : window.shape[1]]
        return window, needed, (index,), index >= 0


def _check_pixel_for_pixel(source: BandSource, grid: Grid) -> None:
    """Without a transform on both sides, pixels can only be paired one to one."""
    own = source.grid
    if own.whole != grid.whole:
        raise ValueError(
            f"{source.path} has {own.height} × {own.width} pixels, and the scene "
            f"{grid.height} × {grid.width}. Unless both have coordinates, these must agree."
        )
    unplaced = grid if own.is_placed else own
    if (own.is_placed or grid.is_placed) and unplaced.control is not None:
        raise ValueError(
            f"of {source.path} and the scene, only one is rectified, so their pixels can't be "
            "paired. Rectify the other, as with gdalwarp."
        )


def best_block(
    bands: Iterable[Band], resampling: Mapping[BandSource, Resampling], grid: Grid
) -> tuple[tuple[int, int], int]:
    """The rows and columns to read together, and the bytes of blocks that GDAL must then cache.

    Windows hold whole blocks of every file if they can, and then nothing need be cached. Else they
    follow the blocks that hold most of the data.
    """
    pixel_bytes: Counter[BandSource] = Counter()
    for tile in (tile for band in bands for tile in band.tiles):
        pixel_bytes[tile.source] += tile.dtype.itemsize
    sources, whole = list(pixel_bytes), np.array(grid.whole.shape)
    own = np.array([source.block for source in sources])
    blocks = (own * [resampling[source].steps for source in sources]).round().clip(1, whole)
    corners = np.array([[span.start for span in resampling[each].extent] for each in sources])

    def cut_by(window: Floats) -> Mask:
        return np.asarray(((window % blocks != 0) | (corners % blocks != 0)) & (window < whole))

    line_bytes = np.array([pixel_bytes[source] * source.grid.width for source in sources])
    if cut_by(window := blocks.max(axis=0)).any():
        sizes = line_bytes * [source.grid.height for source in sources]
        bulk = max(blocks, key=lambda one: sizes[(blocks == one).all(axis=1)].sum())
        window = bulk if bulk[1] < grid.width else window  # strips would cut every tile many times
    # Each read has a fixed cost, so a scene of many files needs taller windows.
    window = window * (np.ceil(1000 * (len(sources) - 1) / window.prod()).clip(1), 1)
    rows = (np.ceil(window[0] / blocks[:, 0]) + cut_by(window)[:, 0]) * own[:, 0]
    cached = int(rows @ line_bytes) if cut_by(window).any() else 0
    return (int(min(window[0], grid.height)), int(window[1])), cached


class OpenFiles:
    """No two threads use a GDAL handle at once, since it would silently return wrong tiles.

    GDAL keeps decoded blocks with the handle that read them. With `take_turns`, threads share one
    handle to each file, and find there the blocks that the others have decoded.
    """

    def __init__(
        self, resampling: Mapping[BandSource, Resampling], take_turns: bool = False
    ) -> None:
        self.resampling, self._take_turns = resampling, take_turns
        self._lock = threading.Lock()
        self._turns: defaultdict[BandSource, threading.Lock] = defaultdict(threading.Lock)
        self._idle: list[tuple[BandSource, Any]] = []

    def read(self, bands: Sequence[Band], window: Window, out: Planes | None = None) -> Planes:
        """The stored values of some bands, and 0 where their sources do not reach.

        Without `out`, the result may be a view of an array.
        """
        runs = list(_runs(bands))
        if out is None and (len(runs) > 1 or not self.resampling[bands[0].source].same):
            out = np.empty((len(bands), *window.shape), bands[0].dtype)
        for at, source, indices in runs:
            with self._handle(source) as handle:
                read, resampling = partial(source.read, handle, indices), self.resampling[source]
                if out is None:
                    return read(window)
                if resampling.same:
                    read(window, out[at])
                else:
                    resampling.read(read, window, out[at])
        return np.asarray(out)

    def absent(self, bands: Sequence[Band], window: Window, masks: bool = True) -> Losses | None:
        """Where bands are beyond their source's edge or, with `masks`, hidden by its own masks."""
        causes = None
        for at, source, indices in _runs(bands):
            resampling, hides = self.resampling[source], masks and source.has_masks
            if (uncovered := resampling.uncovered(window)) is None and not hides:
                continue
            causes = np.zeros((len(bands), *window.shape), np.uint8) if causes is None else causes
            if hides:
                with self._handle(source) as handle:
                    resampling.read(partial(source.hidden, handle, indices), window, causes[at])
                causes[at] *= np.uint8(Cause.HIDDEN)
            if uncovered is not None:
                causes[at, uncovered] = Cause.UNCOVERED
        return causes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    @contextmanager
    def _handle(self, source: BandSource) -> Iterator[Any]:
        with self._lock:
            turn = self._turns[source] if self._take_turns else nullcontext()
        with turn:
            with self._lock:
                at = next((at for at, idle in enumerate(self._idle) if idle[0] is source), None)
                handle = None if at is None else self._idle.pop(at)[1]
            handle = handle or source.open()
            try:
                yield handle
            finally:
                with self._lock:
                    self._idle += [(source, handle)] * (handle is not None)
                    if len(self._idle) > _MOST_IDLE:
                        self._idle.pop(0)[1].close()


def _runs(bands: Sequence[Band]) -> Iterator[tuple[slice, BandSource, list[int]]]:
    """Consecutive bands of one source: their place among all, the source, and their indices."""
    start = 0
    for source, run in groupby(bands, lambda band: band.source):
        indices = [band.index for band in run]
        yield slice(start, start := start + len(indices)), source, indices
