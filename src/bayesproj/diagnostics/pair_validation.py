"""The cross-validated error of every pair of classes, each taken alone and at equal priors.

Several classifiers, linear and quadratic, are fitted in each fold. For each pair, a fold is scored
by those that did best in the other folds, so that the choice does not flatter the result.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.diagnostics.pair_classifiers import panel_scores
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import thread_map
from bayesproj.statistics.labels import encode
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.intervals import fold_inflation
from bayesproj.validation.splits import N_FOLDS, Split, make_splits

#: Classifiers within so many standard errors of the best share a pair; picking one adds noise.
_AS_GOOD = 1.5


class HeldOutPairs(NamedTuple):
    """Each (m, m) and symmetric; NaN where a class has one row or one group.

    `chance_spread` is the standard error that two identical classes of these sizes would show.
    """

    error: Floats
    standard_error: Floats
    chance_spread: Floats


def held_out_pairs(summary: Summary) -> HeldOutPairs:
    """Cross-validate the panel of classifiers on the summary's sample."""
    sample, splits = summary.sample, make_splits(summary)
    folds = thread_map(lambda split: _mistakes(summary, split), splits)
    by_fold = [
        _by_class(marks, sample.codes[test], sample.frequencies[test])
        for marks, (_, test) in zip(folds, splits, strict=True)
    ]
    wrong, weights = np.zeros((len(summary.labels), len(sample)), np.float32), np.zeros(len(sample))
    for marks, own, (_, test) in zip(folds, by_fold, splits, strict=True):
        shares = _shares_of_the_best((sum(by_fold) - own) / 2, sample)
        for share, mark in zip(shares, marks, strict=True):
            wrong[:, test] += share[:, sample.codes[test]] * mark / 2
        weights[test] = sample.frequencies[test]
    return _summarised(wrong, sample, weights)


def _shares_of_the_best(mistakes: Floats, sample: Rows) -> Floats:
    """Equal shares, (classifiers, m, m), for those that are as good as the best on each pair."""
    totals, sizes = sample.class_counts(), np.maximum(sample.class_sizes(), 1)
    rates = mistakes / np.where(totals > 0, totals, 1)
    errors = (rates + rates.mT) / 2
    least = errors.min(axis=0)
    spread = np.sqrt(np.abs(least * (1 - least)) * (1 / sizes + 1 / sizes[:, None])) / 2
    good = errors <= least + _AS_GOOD * spread + 1e-9
    return np.asarray(good / good.sum(axis=0))


def _mistakes(summary: Summary, split: Split) -> NDArray[np.uint8]:
    """(classifiers, m, test rows): 2 where a class beats the row's own, and 1 where it ties."""
    training, test = summary.sample.take(split.train), summary.sample.take(split.test)
    marks = []
    for scores in panel_scores(training, summary.feature_spans, test.X):
        own = scores[test.codes, np.arange(len(test))]
        margin = 1e-9 * (1 + np.abs(own))
        marks.append((scores > own + margin).astype(np.uint8) + (scores >= own - margin))
    return np.array(marks)


def _by_class(values: NDArray[np.uint8], codes: Indices, weights: Floats) -> Floats:
    """From (classifiers, m, rows) to (classifiers, m, m), by summing each class's rows."""
    sums = np.zeros((*values.shape[:-1], values.shape[-2]))
    for code in np.unique(codes):
        members = np.flatnonzero(codes == code)
        sums[..., code] = values[..., members] @ weights[members]
    return sums


def _summarised(wrong: Floats, sample: Rows, weights: Floats) -> HeldOutPairs:
    """From each row's mistakes against each class, (m, rows), to figures for each pair."""
    m = len(wrong)
    rates, variances, chance = np.full((3, m, m), np.nan)
    for code in np.unique(sample.codes[weights > 0]):
        members = np.flatnonzero((sample.codes == code) & (weights > 0))
        shares = weights[members] / weights[members].sum()
        rates[code], chance[code] = wrong[:, members] @ shares, (shares @ shares) / 4
        units = encode(members if sample.groups is None else sample.groups[members], "groups")[1]
        totals = np.zeros((n := units.max() + 1, m))
        np.add.at(totals, units, (wrong[:, members].T - rates[code]) * shares[:, None])
        # A class with no mistakes is still uncertain: allow for half of one more row or group.
        variances[code] = (totals**2).sum(axis=0) * n / max(n - 1, 1) + 0.5 / (n + 1) ** 2
    inflation = fold_inflation(N_FOLDS, N_FOLDS - 1)
    spreads = (np.sqrt(inflation * (each + each.T)) / 2 for each in (variances, chance))
    return HeldOutPairs((rates + rates.T) / 2, *spreads)
