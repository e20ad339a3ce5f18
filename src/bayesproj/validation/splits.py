"""The one splitter: seeded folds that keep groups together and every class in training."""

from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Labels
from bayesproj.statistics.labels import encode
from bayesproj.statistics.sampling import random_keys, rank_within_class
from bayesproj.statistics.summary import Summary

N_FOLDS = 5
_ENOUGH_ROWS, _ENOUGH_GROUPS = 3_200, 200
_COSTLY_VALUES = 2**19  # in the class covariances
_ALWAYS_TRAINS = -1


class Split(NamedTuple):
    """Rows of a summary's sample, by number."""

    train: Indices
    test: Indices


def make_splits(summary: Summary, n_folds: int = N_FOLDS, salt: int = 1) -> list[Split]:
    """Up to `n_folds` splits, stratified by class, with no group on both sides of any.

    A class that lies within one fold (it has one row, or one group) can't be both learnt and
    tested. Its rows always train, so the list is empty if that is so of every class. Nested
    splits, and repeats, differ in `salt`.
    """
    sample = summary.sample
    seed = summary.seed + 7919 * salt
    if sample.groups is None:
        ranks = rank_within_class(sample.codes, random_keys(summary.positions, seed))
        counts = np.bincount(sample.codes)
        # Each class deals on from where the last one stopped, which keeps the folds level.
        folds = (ranks + (counts.cumsum() - counts)[sample.codes]) % n_folds
    else:
        folds = _deal_groups(sample.codes, encode(sample.groups, "groups")[1], n_folds, seed)
    present = np.zeros((len(sample.labels), n_folds), bool)
    present[sample.codes, folds] = True
    folds[present.sum(axis=1)[sample.codes] == 1] = _ALWAYS_TRAINS
    return [
        Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in range(n_folds)
        if (folds == fold).any()
    ]


def tuning_splits(summary: Summary, covariance_values: int) -> list[Split]:
    """As many of the folds as it takes to tell settings apart: of a large sample, only one."""
    splits, groups = make_splits(summary), summary.sample.groups
    if groups is not None and len(encode(groups, "groups")[0]) < _ENOUGH_GROUPS:
        return splits
    enough = _ENOUGH_ROWS if covariance_values < _COSTLY_VALUES else _ENOUGH_ROWS // 2
    held = np.cumsum([len(split.test) for split in splits])
    return splits[: 1 + int(np.searchsorted(held, enough))]


def usable(split: Split, summary: Summary, priors: Floats) -> bool:
    """Whether there are two classes to tell apart in training, and a row of one to test."""
    sample = summary.sample
    learnt = np.bincount(sample.codes[split.train], minlength=len(priors)) * priors
    if np.count_nonzero(learnt) < 2 or not learnt[sample.codes[split.test]].any():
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
    # The jitter lets the seed matter, while large groups still go before small ones.
    jitter = 1 + random_keys(np.arange(n_groups), seed) / 2.0**64
    filled, totals = np.zeros((n_classes, n_folds)), np.zeros(n_folds)
    fold_of = np.empty(n_groups, np.intp)
    for group in np.argsort(-largest * jitter):
        own = slice(bounds[group], bounds[group + 1])
        fold = fold_of[group] = (shares[own] @ filled[cell_classes[own]] + 1e-12 * totals).argmin()
        filled[cell_classes[own], fold] += shares[own]
        totals[fold] += shares[own].sum()
    return fold_of[groups]
