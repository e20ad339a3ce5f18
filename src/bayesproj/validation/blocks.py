"""Rows that resemble their neighbours, as in a time series or among unmarked replicates.

Random folds then test each row on a model that has seen its near-copies. Holding out whole
stretches of the input gives the error to expect on new sources.
"""

from dataclasses import replace

import numpy as np

from bayesproj.runtime.arrays import BLOCK_VALUES
from bayesproj.statistics.sampling import rank_within_class
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import N_FOLDS, Split

#: How often the next row must be nearer than a random one. Chance gives 1/2, and duplicates 3/4.
_FAR_MORE_ALIKE = 2 / 3


def neighbour_blocks(summary: Summary) -> tuple[Summary, list[Split]] | None:
    """The sample with its blocks as groups, and folds that hold out a stretch of every class.

    A class has about the cube root of its rows in blocks, as in the method of batch means. Rows
    outside the sample are left out, since they are neighbours of those that are held out. The
    result is None if the rows have groups, or are no more like their neighbours than like others.
    """
    if summary.sample.groups is not None or not _neighbours_are_alike(summary):
        return None
    codes = summary.sample.codes
    sizes = np.bincount(codes)[codes]
    ranks = rank_within_class(codes, summary.positions.astype(np.uint64))
    folds = np.where(sizes > 1, ranks * N_FOLDS // sizes, -1)  # a lone row always trains
    splits = [
        Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in np.unique(folds[folds >= 0])
    ]
    n_blocks = N_FOLDS * np.ceil(np.cbrt(sizes) / N_FOLDS).astype(np.intp)
    numbers = codes * n_blocks.max() + ranks * n_blocks // sizes
    return summary.with_sample(replace(summary.sample, groups=numbers)), splits


def _neighbours_are_alike(summary: Summary) -> bool:
    """Whether a row is, as a rule, nearer to the next of its class than to a random one."""
    sample, rng = summary.sample, np.random.default_rng(summary.seed)
    order = np.lexsort((summary.positions, sample.codes))
    codes, counts = sample.codes[order], np.bincount(sample.codes)
    firsts = np.flatnonzero(codes[:-1] == codes[1:])
    firsts = rng.permutation(firsts)[: max(BLOCK_VALUES // summary.n_features, 256)]
    others = (counts.cumsum() - counts)[codes[firsts]] + rng.integers(counts[codes[firsts]] - 1)
    others += others >= firsts
    own, following, random = (sample.X[order[at]] for at in (firsts, firsts + 1, others))
    near, far = (
        np.nan_to_num(np.abs(np.subtract(own, X, dtype=float))) for X in (following, random)
    )
    # Each feature has an equal vote, whatever its unit and however far out its values lie.
    votes = ((far - near) / np.where(far + near > 0, far + near, 1)).sum(axis=1)
    excess, n_pairs = np.sign(votes).sum(), np.count_nonzero(votes)
    return bool(excess > max((2 * _FAR_MORE_ALIKE - 1) * n_pairs, 3 * n_pairs**0.5))
