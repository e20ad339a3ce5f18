"""Windows that overlap, although no pixel is read twice.

Reading a margin around each window would decode nine blocks of a file for every one. Instead each
window hands its last rows and columns on to the next, and finishes a rectangle that lies a halo
higher and further left than the one that it read.
"""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.reader import Pixels, Reader


class Seams:
    """For windows in reading order. One waits only for those that were begun before it."""

    def __init__(self, reader: Reader, windows: Sequence[Window], halo: int) -> None:
        self._reader, self._halo = reader, halo
        self._sides = reader.scene.grid.height, reader.scene.grid.width
        #: By the axis and the corner of the window that they will be joined to.
        self._strips: dict[tuple[int, int, int], Future[list[NDArray[Any]]]] = {
            (axis, window.rows.start, window.columns.start): Future()
            for window in windows
            for axis in (0, 1)
            if halo and window[axis].start
        }

    def read(self, window: Window) -> tuple[Pixels, Window, Window]:
        """Pixels, the rectangle that they fill, and the part of it that is theirs to finish."""
        if not self._halo:
            return self._reader.read(window), window, window
        (top, bottom), (left, right) = window.ranges
        owed = [self._strips.get(key) for key in ((0, bottom, left), (1, top, right))]
        try:
            values, lost = self._reader.read(window)
            arrays = [values, np.zeros(window.shape, np.uint8) if lost is None else lost]
            for axis, promise in enumerate(owed):
                if window[axis].start:
                    before = self._strips[axis, top, left].result()
                    del self._strips[axis, top, left]
                    arrays = [
                        np.concatenate(pair, axis) for pair in zip(before, arrays, strict=True)
                    ]
                if promise:
                    last = (slice(None),) * axis + (slice(-2 * self._halo, None),)
                    promise.set_result([array[last].copy("K") for array in arrays])
        except BaseException as error:
            for promise in owed:
                if promise and not promise.done():
                    promise.set_exception(error)
            raise
        held = (slice(max(span.start - 2 * self._halo, 0), span.stop) for span in window)
        done = (self._shifted(span, side) for span, side in zip(window, self._sides, strict=True))
        return (
            Pixels(arrays[0], arrays[1] if arrays[1].any() else None),
            Window(*held),
            Window(*done),
        )

    def _shifted(self, span: slice, side: int) -> slice:
        stop = side if span.stop == side else max(span.stop - self._halo, 0)
        return slice(max(span.start - self._halo, 0), stop)
