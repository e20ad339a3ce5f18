"""The open files of one run, which its threads read on a common grid."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Self

import numpy as np

from bayesproj.runtime.arrays import Mask
from bayesproj.scenes.reading.bands import Band, BandSource, Planes
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.resampling import Lookup, Resampling

_MOST_IDLE = 200  # macOS lets a process open 256 files


class OpenFiles:
    """No two threads use a GDAL handle at once, since it would silently return wrong tiles.

    GDAL keeps decoded blocks with the handle that read them. With `take_turns`, threads share one
    handle to each file, and find there the blocks that the others have decoded.
    """

    def __init__(
        self, resampling: Mapping[BandSource, Resampling], take_turns: bool = False
    ) -> None:
        self._resampling, self._take_turns = resampling, take_turns
        self._lock, self._thread = threading.Lock(), threading.local()
        self._turns: defaultdict[BandSource, threading.Lock] = defaultdict(threading.Lock)
        self._idle: list[tuple[BandSource, Any]] = []

    def values(
        self, source: BandSource, indices: Sequence[int], window: Window, out: Planes | None = None
    ) -> Planes:
        """The stored values of some bands, and 0 where the source does not reach."""
        if self._resampling[source].same:
            with self._handle(source) as handle:
                return source.read(handle, indices, window, out)
        if out is None:
            dtype = next(band.dtype for band in source.bands if band.index == indices[0])
            out = np.empty((len(indices), *window.shape), dtype)
        return self._resampled(source, source.read, indices, window, out)

    def hidden(self, source: BandSource, indices: Sequence[int], window: Window) -> Mask | None:
        """What the source's own masks hide in those bands."""
        if not source.has_masks:
            return None
        if self._resampling[source].same:
            with self._handle(source) as handle:
                return source.hidden(handle, indices, window)
        out = np.empty((len(indices), *window.shape), bool)
        return self._resampled(source, source.hidden, indices, window, out)

    def uncovered(self, source: BandSource, window: Window) -> Mask | None:
        """The pixels that the source does not reach, or None if it reaches all."""
        if self._resampling[source].same:
            return None
        covered = np.zeros(window.shape, bool)
        for lookup in self._lookups(source, window):
            covered[lookup.target.within(window)] = lookup.covered
        return None if covered.all() else ~covered

    def read_band(self, band: Band, window: Window) -> tuple[Planes, Mask]:
        """One band's stored values (rows, columns), and where it has any."""
        (values,) = self.values(band.source, [band.index], window)
        known = np.ones(window.shape, bool)
        hidden = self.hidden(band.source, [band.index], window)
        for absent in (hidden, self.uncovered(band.source, window)):
            if absent is not None:
                known &= ~absent.reshape(window.shape)
        return values, known

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    def _resampled(
        self,
        source: BandSource,
        read: Callable[[Any, Sequence[int], Window], Planes],
        indices: Sequence[int],
        window: Window,
        out: Planes,
    ) -> Planes:
        for lookup in self._lookups(source, window):
            with self._handle(source) as handle:
                planes = read(handle, indices, lookup.needed)
            out[:, *lookup.target.within(window)] = lookup.take(planes)
        if (uncovered := self.uncovered(source, window)) is not None:
            np.copyto(out, 0, where=uncovered, casting="unsafe")
        return out

    def _lookups(self, source: BandSource, window: Window) -> list[Lookup]:
        """Each thread keeps those of its latest window, since many files may share one grid."""
        resampling, thread = self._resampling[source], self._thread
        if getattr(thread, "window", None) != window:
            thread.window, thread.lookups = window, {}
        if resampling not in thread.lookups:
            thread.lookups[resampling] = list(resampling.lookups(window))
        return list(thread.lookups[resampling])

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
