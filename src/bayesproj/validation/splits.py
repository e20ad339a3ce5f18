"""The one splitter: seeded folds that keep groups together and every class in training.

Where rows resemble their neighbours, as in a time series or among unmarked replicates, such folds
test each row on a model that has seen its near-copies. `neighbour_blocks` then holds out whole
stretches of the input, which gives the error to expect on new sources.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import BLOCK_VALUES, Floats, Indices, Labels
from bayesproj.statistics.labels import encode
from bayesproj.statistics.rows import random_keys, rank_within_class, thinned
from bayesproj.statistics.summary import Summary

N_FOLDS = 5
#: With so many rows held out, an error is good to a point, and a paired difference to much less.
ENOUGH_ROWS = 2_000
_ROWS_PER_GROUP = 10
_MOST_SPLITS = 30
_SCORES = 2**21
#: How often the next row must be nearer than a random one. Chance gives 1/2, and duplicates 3/4.
_FAR_MORE_ALIKE = 2 / 3


class Split(NamedTuple):
    """Rows of a summary's sample, by number."""

    train: Indices
    test: Indices


def make_splits(summary: Summary, n_folds: int = N_FOLDS, salt: int = 1) -> list[Split]:
    """Up to `n_folds` splits, stratified by class, with no group on both sides of any.

    A class that lies within one fold (it has one row, or one group) can't be both learnt and
    tested. Its rows always train, so the list is empty if that is so of every class. Nested
    splits, and repeats, differ in `salt`. Groups are dealt by that alone, never by the seed: where
    they are few, another deal would make another model.
    """
    sample = summary.sample
    seed = summary.seed + 7919 * salt
    if sample.groups is None:
        ranks = rank_within_class(sample.codes, random_keys(np.arange(len(sample)), seed))
        counts = np.bincount(sample.codes)
        # Each class deals on from where the last one stopped, which keeps the folds level.
        folds = (ranks + (counts.cumsum() - counts)[sample.codes]) % n_folds
    else:
        folds = _deal_groups(sample.codes, encode(sample.groups, "groups")[1], n_folds, salt)
    present = np.zeros((len(sample.labels), n_folds), bool)
    present[sample.codes, folds] = True
    folds[present.sum(axis=1)[sample.codes] == 1] = n_folds  # in no fold, so never tested
    return [
        Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in range(n_folds)
        if (folds == fold).any()
    ]


def enough_splits(
    splits: list[Split],
    summary: Summary,
    n_rows: int = ENOUGH_ROWS,
    most_scores: int = _SCORES,
    pairs: bool = False,
) -> list[Split]:
    """As many of the splits as it takes to hold out `n_rows` independent rows or groups.

    With `pairs` their number is rounded to an even one, which keeps two cores busy.

    Of very many splits, those taken are spread evenly. With hundreds of classes, each split
    tests only some rows of every class, so that a candidate costs at most `most_scores` scores.
    """
    sample, taken, n_held = summary.sample, list[Split](), 0
    wanted = np.minimum(np.bincount(sample.codes) // 2, _ROWS_PER_GROUP)  # to see a rare class
    for split in splits[:: -(-len(splits) // _MOST_SPLITS) or 1]:
        enough = len(taken) % 2 == 0 and n_held >= 0.75 * n_rows if pairs else n_held >= n_rows
        if enough and (wanted <= 0).all():
            break
        taken.append(split)
        wanted -= np.bincount(sample.codes[split.test], minlength=len(wanted))
        n_held += len(split.test)
        if sample.groups is not None:  # the rows of a large group are worth only a few
            n_groups = len(encode(sample.groups[split.test], "groups")[0])
            n_held -= max(len(split.test) - _ROWS_PER_GROUP * n_groups, 0)
    budget = affordable_rows(len(summary.labels), most_scores) // max(len(taken), 1)
    return [Split(train, test[thinned(sample.codes[test], budget)]) for train, test in taken]


def affordable_rows(n_gaussians: int, most_scores: int = _SCORES) -> int:
    """How many rows to score again and again; only hundreds of Gaussians make it bite."""
    return max(most_scores // n_gaussians, ENOUGH_ROWS)


def carried(splits: list[Split], old: Summary, new: Summary) -> list[Split]:
    """A caller's splits of one summary, for another whose rows have been merged or reordered."""
    return [
        Split(*(np.flatnonzero(np.isin(new.positions, old.positions[side])) for side in split))
        for split in splits
    ]


def usable(split: Split, summary: Summary, priors: Floats) -> bool:
    """Whether there are two classes to tell apart in training, and a row of one to test."""
    sample = summary.sample
    learnt = np.bincount(sample.codes[split.train], minlength=len(priors)) * priors
    if np.count_nonzero(learnt) < min(len(priors), 2) or not learnt[sample.codes[split.test]].any():
        return False
    first = sample.X[split.train[0]]
    return any((sample.X[row] != first).any() for row in split.train)


def standard_error(losses: Floats, weights: Floats, groups: Labels | None) -> float:
    """The standard error of a weighted mean, where the rows of one group may err together."""
    residuals = (losses - np.average(losses, weights=weights)) * (weights / weights.sum())
    variance = residuals @ residuals
    if groups is not None:
        totals = np.bincount(encode(groups, "groups")[1], residuals)
        variance = max(variance, totals @ totals * len(totals) / max(len(totals) - 1, 1))
    return float(np.sqrt(variance))


def _deal_groups(codes: Indices, groups: Indices, n_folds: int, seed: int) -> Indices:
    """Give each group, the weightiest first, to the fold that holds least of its classes."""
    n_groups, n_classes = int(groups.max()) + 1, int(codes.max()) + 1
    cells, counts = np.unique(groups * n_classes + codes, return_counts=True)
    cell_groups, cell_classes = np.divmod(cells, n_classes)
    shares = counts / np.bincount(codes)[cell_classes]
    bounds = np.searchsorted(cell_groups, np.arange(n_groups + 1))
    largest = np.maximum.reduceat(shares, bounds[:-1])
    # The jitter lets the salt matter, while large groups still go before small ones.
    jitter = 1 + random_keys(np.arange(n_groups), seed) / 2.0**64
    filled, totals = np.zeros((n_classes, n_folds)), np.zeros(n_folds)
    fold_of = np.empty(n_groups, np.intp)
    for group in np.argsort(-largest * jitter):
        own = slice(bounds[group], bounds[group + 1])
        fold = fold_of[group] = (shares[own] @ filled[cell_classes[own]] + 1e-12 * totals).argmin()
        filled[cell_classes[own], fold] += shares[own]
        totals[fold] += shares[own].sum()
    return fold_of[groups]


def outer_splits(summary: Summary, n_rows: int = ENOUGH_ROWS) -> list[Split]:
    """The folds of a held-out figure, which no tuning shares; none if nothing can be held out."""
    return enough_splits(make_splits(summary, salt=0), summary, n_rows)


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
