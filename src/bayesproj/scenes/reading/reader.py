"""Reading a scene's windows from any thread, and telling which pixels are missing."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Mask
from bayesproj.scenes.reading.bands import Band
from bayesproj.scenes.reading.gdal import bounded_cache
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.dataset import Skipped

#: How much of a scene is read at once, unless one row of its blocks is more.
PIECE_BYTES = 4 * 2**20
_LARGEST_PIECE_BYTES = 64 * 2**20


class Pixels(NamedTuple):
    """Stored values (rows, columns, bands), and why each pixel is lost: 0 if it is not."""

    values: NDArray[Any]
    lost: NDArray[np.uint8] | None


class Reader:
    """Lends each read its own handles: one that threads share silently returns wrong tiles."""

    n_causes = 2

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._idle: list[dict[int, Any]] = []
        self._runs = [
            (source, [band.index for band in run])
            for (source, _), run in groupby(scene.bands, lambda band: (band.source, band.dtype))
        ]
        self.sources = sorted({source for source, _ in self._runs})
        self.dtype = np.result_type(*{band.dtype for band in scene.bands})
        self.pixel_bytes = len(scene.bands) * self.dtype.itemsize
        self._block = scene.block
        markers = [_marker(band) for band in scene.bands]
        self._marked = np.array([marker is not None for marker in markers])
        self._markers = np.array([marker or 0 for marker in markers], self.dtype)

    def pieces(self, window: Window) -> list[Window]:
        """Split a window into parts small enough to read, along the edges of blocks if it can."""
        (height, width), (block_height, block_width) = window.shape, self._block
        if block_width == 1 and block_height > 1:
            return window.split(height, max(PIECE_BYTES // (height * self.pixel_bytes), 1))
        row_bytes = width * self.pixel_bytes
        rows = max(PIECE_BYTES // (row_bytes * block_height), 1) * block_height
        return window.split(max(min(rows, _LARGEST_PIECE_BYTES // row_bytes), 1), width)

    def read(self, window: Window) -> Pixels:
        sources = self.scene.sources
        with self._borrowed() as handles:
            parts = [sources[at].read(handles[at], run, window) for at, run in self._runs]
            masked = self.sources if self.scene.masked else ()
            masks = [sources[at].hidden(handles[at], window) for at in masked]
        values = parts[0]
        if len(parts) > 1:
            planes = np.concatenate([np.moveaxis(part, 2, 0) for part in parts], dtype=self.dtype)
            values = np.moveaxis(planes, 0, 2)
        hidden = [mask for mask in masks if mask is not None]
        if self._may_have_gaps(values):
            hidden.append(np.asarray(self.gaps(values).any(axis=2)))
        lost = np.logical_or.reduce(hidden).view(np.uint8) if hidden else None
        return Pixels(values, lost if lost is not None and lost.any() else None)

    def account(self, counts: NDArray[Any]) -> tuple[tuple[Skipped, ...], tuple[str, ...]]:
        """The losses and notes of a run, from how many pixels had each value of `lost`."""
        return (Skipped(int(counts[1]), "pixel", "nodata"),) if counts[1] else (), ()

    def gaps(self, X: NDArray[Any]) -> Mask:
        """Which of the values X (pixels, bands) are nodata, NaN or infinite."""
        gaps: Mask = self._marked & np.equal(X, self._markers)
        return gaps | ~np.isfinite(X) if X.dtype.kind == "f" else gaps

    def missing(self, X: NDArray[Any], lost: NDArray[Any] | None) -> Mask | None:
        return lost != 0 if lost is not None and lost.any() else None

    def close(self) -> None:
        for handle in (handle for handles in self._idle for handle in handles.values()):
            if handle is not None:
                handle.close()

    def _may_have_gaps(self, X: NDArray[Any]) -> bool:
        """Nodata nearly always lies beyond the data, and the range is far quicker to find."""
        markers = self._markers[self._marked]
        if not X.size or not (markers.size or X.dtype.kind == "f"):
            return False
        if not markers.size:  # one pass, which any NaN or infinity spoils
            with np.errstate(over="ignore", invalid="ignore"):
                return not np.isfinite((values := X.ravel("K")) @ values)
        low = X.min()
        if X.dtype.kind != "f" and low > markers.max():
            return False
        high = X.max()
        finite = np.isfinite(low) and np.isfinite(high)
        return not finite or bool(((low <= markers) & (markers <= high)).any())

    @contextmanager
    def _borrowed(self) -> Iterator[dict[int, Any]]:
        try:
            handles = self._idle.pop()
        except IndexError:
            handles = {}
        try:
            for at in self.sources:
                if at not in handles:
                    handles[at] = self.scene.sources[at].open()
            yield handles
        finally:
            self._idle.append(handles)


@contextmanager
def reading(scene: Scene) -> Iterator[Reader]:
    reader = Reader(scene)
    with bounded_cache():
        try:
            yield reader
        finally:
            reader.close()


def _marker(band: Band) -> Any:
    """The nodata value as the band stores it, or None if it can't hold that value."""
    if band.nodata is None or not np.isfinite(band.nodata):
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        stored = np.array(band.nodata).astype(band.dtype)[()]
    return stored if band.dtype.kind == "f" or float(stored) == band.nodata else None
