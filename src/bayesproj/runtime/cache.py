"""Dividing array work into blocks that fit in the processor's cache."""

from bayesproj.runtime.threads import slices

#: The number of array entries that one block should hold.
BLOCK_VALUES = 2**17


def cache_blocks(count: int, values_each: int, least: int = 1) -> list[slice]:
    """Slices that cover `count` items, each item needing `values_each` array entries."""
    return slices(count, max(BLOCK_VALUES // max(values_each, 1), least))
