"""Overlapping the stages of a stream: Arrow and NumPy both work without the interpreter's lock."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeAlias, TypeVar

Item = TypeVar("Item")
#: Told how much is done, of how much.
Progress: TypeAlias = Callable[[float, float], None]


def ahead(items: Generator[Item]) -> Generator[Item]:
    """The same items, each made on another thread while the one before it is in use."""
    with closing(items), ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
