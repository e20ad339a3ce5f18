"""The open files of one run, lent to its threads."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Self

from bayesproj.scenes.reading.bands import Source

_MOST_IDLE = 200  # macOS lets a process open 256 files


class Handles:
    """No two threads use a handle at once, since it would silently return wrong tiles.

    GDAL keeps decoded blocks with the handle that read them. With `one_each`, threads take turns
    with a single handle to each file, and find there the blocks that the others have decoded.
    """

    def __init__(self, one_each: bool = False) -> None:
        self._lock, self._one_each = threading.Lock(), one_each
        self._turns: defaultdict[Source, threading.Lock] = defaultdict(threading.Lock)
        self._idle: list[tuple[Source, Any]] = []

    @contextmanager
    def lent(self, source: Source) -> Iterator[Any]:
        with self._lock:
            turn = self._turns[source] if self._one_each else nullcontext()
        with turn:
            handle = self._take(source) or source.open()
            try:
                yield handle
            finally:
                if handle is not None:
                    self._keep(source, handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    def _take(self, source: Source) -> Any:
        with self._lock:
            for at in reversed(range(len(self._idle))):
                if self._idle[at][0] is source:
                    return self._idle.pop(at)[1]
        return None

    def _keep(self, source: Source, handle: Any) -> None:
        with self._lock:
            self._idle.append((source, handle))
            if len(self._idle) > _MOST_IDLE:
                self._idle.pop(0)[1].close()
