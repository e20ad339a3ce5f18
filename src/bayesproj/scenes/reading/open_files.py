"""The open files of one run, which its threads read on a common grid."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Self

import numpy as np

from bayesproj.scenes.reading.bands import Band, BandSource, Planes
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import Cause, Losses, worst
from bayesproj.scenes.reading.resampling import Resampling

_MOST_IDLE = 200  # macOS lets a process open 256 files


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

    def read(
        self, bands: Sequence[Band], window: Window, out: Planes | None = None, hidden: bool = False
    ) -> Planes:
        """The stored values of some bands of one source, and 0 where the source does not reach.

        With `hidden`, they are whether the source's own masks hide each value.
        """
        source, indices = bands[0].source, [band.index for band in bands]
        resampling = self.resampling[source]
        with self._handle(source) as handle:
            place = handle, indices
            if resampling.same:
                return source.hidden(*place, window) if hidden else source.read(*place, window, out)
            if out is None:
                out = np.empty((len(bands), *window.shape), bool if hidden else bands[0].dtype)
            for lookup in resampling.lookups(window.ranges):
                planes = (source.hidden if hidden else source.read)(*place, lookup.needed)
                out[:, *lookup.target.within(window)] = lookup.take(planes)
        if (uncovered := resampling.uncovered(window)) is not None:
            out[:, uncovered] = 0
        return out

    def absent(self, bands: Sequence[Band], window: Window, masks: bool = True) -> Losses | None:
        """Where bands of one source are beyond its edge or, with `masks`, hidden by its masks."""
        source, causes = bands[0].source, None
        if masks and source.has_masks:
            causes = Cause.HIDDEN.at(self.read(bands, window, hidden=True))
        if (uncovered := self.resampling[source].uncovered(window)) is not None:
            causes = worst(causes, Cause.UNCOVERED.at(uncovered[None]))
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
