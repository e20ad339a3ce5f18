"""Which columns a search considers and which rows it scores, so that its cost stays bounded."""

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import class_quota, lowest_keys, random_keys
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import Split

#: Covariances that a search may hold: folds × classes × candidates × size.
_HELD_VALUES = 2**23
_FEWEST_CANDIDATES, MOST_CANDIDATES = 256, 2_500
#: Scores that one subset may cost: held-out rows × classes.
_MOST_SCORES = 2**19
_FEWEST_PER_CLASS = 10
#: Keeps a small class's chance variance from passing for a difference.
_STEADYING = Shrinkage(pooling=4.0)


def one_at_a_time(rows: Rows, priors: Floats) -> tuple[Floats, Floats]:
    """Each column's pooled variance, and how well it separates alone.

    The second is log(total variance) − mean log(class variance), which bounds twice the
    information that the column has about the class, in its means and its variances alike.
    """
    counts, frequencies = rows.class_counts(), rows.frequencies
    means, variances = np.zeros((2, len(counts), rows.X.shape[1]))
    for code in np.flatnonzero(counts):
        members = np.flatnonzero(rows.codes == code)
        own, shares = rows.X[members], frequencies[members] / counts[code]
        means[code] = shares @ own
        own -= means[code]
        variances[code] = shares @ np.square(own, out=own)
    within = counts @ variances / counts.sum()
    borrowed = _STEADYING.borrowed(rows.class_sizes())[:, None]
    variances += borrowed * (within - variances) + 1e-12
    total = priors @ (variances + (means - priors @ means) ** 2)
    return within, np.maximum(np.log(total) - priors @ np.log(variances), 0)


def shortlist(merit: Floats, needed: int, n_gaussians: int) -> Indices:
    """The columns to search. Those of negative merit serve only to make up the `needed`.

    Where there are too many, a third of the room goes to columns spread evenly over the rest:
    in a spectrum, the best alone are all neighbours, and say the same thing.
    """
    room = min(_HELD_VALUES // (n_gaussians * needed), MOST_CANDIDATES)
    room = max(room, _FEWEST_CANDIDATES, needed)
    order = np.argsort(-merit.round(9), kind="stable")[: max(np.count_nonzero(merit >= 0), needed)]
    if len(order) > room:
        n_best = max(room - room // 3, needed)
        rest = np.sort(order[n_best:])
        spread = np.linspace(0, len(rest), room - n_best, endpoint=False).astype(np.intp)
        order = np.concatenate([order[:n_best], rest[spread]])
    return np.sort(order)


def scored_splits(splits: list[Split], summary: Summary) -> list[Split]:
    """The splits on which subsets are compared."""
    return _thinned(_testing_every_class(splits, summary.sample.codes), summary)


def _testing_every_class(splits: list[Split], codes: Indices) -> list[Split]:
    """A class that can't be held out still has to be recognised: score it on its training rows."""
    if not splits:
        return [Split(np.arange(len(codes)), np.arange(len(codes)))]
    tested = np.zeros(codes.max() + 1, bool)
    for train, test in splits:
        tested[np.intersect1d(codes[train], codes[test])] = True
    return [Split(train, np.append(test, train[~tested[codes[train]]])) for train, test in splits]


def _thinned(splits: list[Split], summary: Summary) -> list[Split]:
    """With very many classes, test on some of each one's rows. All of them still train."""
    codes = summary.sample.codes
    counts = np.bincount(codes)
    quota = max(class_quota(counts, _MOST_SCORES // len(counts)), _FEWEST_PER_CLASS)
    if quota >= counts.max():
        return splits
    kept = lowest_keys(codes, random_keys(summary.positions, summary.seed + 1), quota)
    return [Split(train, np.intersect1d(test, kept)) for train, test in splits]
