"""Rows that resemble their neighbours, as in a time series or among unmarked replicates.

Random folds then test each row on a model that has seen its near-copies. Holding out whole
stretches of the input gives the error to expect on new sources.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Indices
from bayesproj.statistics.sampling import rank_within_class
from bayesproj.statistics.summary import Summary
from bayesproj.validation.confusion import Confusion
from bayesproj.validation.evaluation import Evaluation
from bayesproj.validation.splits import N_FOLDS, Split

#: How often the next row must be nearer than a random one. Chance gives 1/2, and duplicates 3/4.
_FAR_MORE_ALIKE = 2 / 3
_COMPARED_VALUES = 2**18


class Blocks(NamedTuple):
    """Folds that each hold out one stretch of every class, in the order of the input.

    Attributes
    ----------
    summary : whose subsets to fit to. It has no statistics of rows outside the sample, which are
        neighbours of those held out, and no groups, as the saved model had none.
    splits : of its sample
    numbers : the block of each sampled row; intervals take the blocks for groups
    """

    summary: Summary
    splits: list[Split]
    numbers: Indices

    def evaluation(self, models: Sequence[FittedModel]) -> Evaluation:
        """Score the model of each split."""
        grouped = replace(self.summary.sample, groups=self.numbers)
        return Evaluation.of(replace(self.summary, sample=grouped), self.splits, models)


def neighbour_blocks(summary: Summary, n_folds: int = N_FOLDS) -> Blocks | None:
    """None if the rows have groups, or are no more like their neighbours than like others.

    A class has about the cube root of its rows in blocks, as in the method of batch means.
    """
    if summary.sample.groups is not None or not _neighbours_are_alike(summary):
        return None
    codes = summary.sample.codes
    sizes = np.bincount(codes)[codes]
    ranks = rank_within_class(codes, summary.positions.astype(np.uint64))
    folds = np.where(sizes > 1, ranks * n_folds // sizes, -1)  # a lone row always trains
    splits = [
        Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in np.unique(folds[folds >= 0])
    ]
    n_blocks = n_folds * np.ceil(np.cbrt(sizes) / n_folds).astype(np.intp)
    numbers = codes * n_blocks.max() + ranks * n_blocks // sizes
    return Blocks(summary.sample_alone(), splits, numbers)


def blocks_differ(blocked: Confusion, shuffled: Confusion) -> bool:
    """Whether the error in blocks lies beyond the interval that random folds claim."""
    return blocked.risk.value > shuffled.risk.high


def _neighbours_are_alike(summary: Summary) -> bool:
    """Whether a row is, as a rule, nearer to the next of its class than to a random one."""
    sample, rng = summary.sample, np.random.default_rng(summary.seed)
    order = np.lexsort((summary.positions, sample.codes))
    codes, counts = sample.codes[order], np.bincount(sample.codes)
    firsts = np.flatnonzero(codes[:-1] == codes[1:])
    firsts = rng.permutation(firsts)[: max(_COMPARED_VALUES // summary.n_features, 256)]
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
