"""Random samples of rows, and what chance alone can make of a test statistic.

A seeded choice depends on a row's number alone, never on how the rows were batched.
"""

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices

Keys = NDArray[np.uint64]


def random_keys(positions: Indices, seed: int) -> Keys:
    """A uniform 64-bit key for each row number: that draw of the SplitMix64 generator."""
    keys = positions.astype(np.uint64)
    keys += np.uint64((seed * 0xD1342543DE82EF95 + 1) % 2**64)
    keys *= np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys


def rank_within_class(codes: Indices, keys: Keys) -> Indices:
    """Each row's place, from 0, among the rows of its class in order of key."""
    order = np.argsort(keys)
    order = order[np.argsort(codes[order].astype(np.int16), kind="stable")]
    counts = np.bincount(codes)
    ranks = np.empty(len(codes), np.intp)
    ranks[order] = np.arange(len(codes)) - np.repeat(counts.cumsum() - counts, counts)
    return ranks


def class_quota(class_rows: Indices, budget: int) -> int:
    """The most rows that each class may keep, small classes whole, within `budget` in all."""
    ascending = np.sort(class_rows)
    smaller = ascending.cumsum() - ascending
    return int(((budget - smaller) // np.arange(len(ascending), 0, -1)).max())


def lowest_keys(codes: Indices, keys: Keys, quota: int) -> Indices:
    """The numbers, ascending, of the `quota` rows with the lowest keys in each class."""
    counts = np.bincount(codes)
    # Keys are uniform, so a cut at a little over the quota saves sorting nearly all of the rows.
    share = np.minimum((quota + 6 * quota**0.5 + 6) / np.maximum(counts, 1), 1)
    cuts = (share * (2**32 - 1)).astype(np.uint64) << np.uint64(32) | np.uint64(2**32 - 1)
    near = np.flatnonzero(keys <= cuts[codes])
    if (np.bincount(codes[near], minlength=len(counts)) < np.minimum(counts, quota)).any():
        near = np.arange(len(codes))
    return near[rank_within_class(codes[near], keys[near]) < quota]


def thinned(codes: Indices, budget: int) -> Indices:
    """The numbers of about `budget` rows, or all if there are no more: small classes go whole."""
    if len(codes) <= budget:
        return np.arange(len(codes))
    quota = max(class_quota(np.bincount(codes), budget), 1)
    return lowest_keys(codes, random_keys(np.arange(len(codes)), 0), quota)


def class_spans(codes: Indices, n_classes: int = 0) -> list[slice]:
    """Where each class lies once the rows are sorted by class."""
    ends = np.bincount(codes, minlength=n_classes).cumsum().tolist()
    return list(map(slice, [0, *ends], ends))


def chi_square_bound(freedom: float, surprise: float) -> float:
    """What χ² exceeds with a chance of at most exp(−surprise): Laurent and Massart (2000)."""
    return float(freedom + 2 * np.sqrt(freedom * surprise) + 2 * surprise)
