"""The open files of one run, which its threads read on a common grid."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import groupby
from typing import Any, Self

import numpy as np

from bayesproj.scenes.reading.bands import Band, BandSource, Planes
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import Cause, Losses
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
