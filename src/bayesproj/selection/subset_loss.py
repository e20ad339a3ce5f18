"""The objective of a selection: the cross-validated smooth error on subsets of the columns.

A row's loss is 1 − √(posterior of its class), under the Gaussians of a fold that never saw it.
Many subsets are scored at once. The axes of arrays are f folds, m classes, b subsets of k columns,
c candidates for the next column, and r held-out rows.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.costs import regrets_of
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.threads import slices
from bayesproj.selection.fold_classes import FoldClasses, Regression
from bayesproj.statistics.rows import Rows
from bayesproj.validation.splits import Split

#: Candidates are screened on so many rows. Until they are few, the best quarter go on to four
#: times as many.
SCREENING_ROWS = 256
_CUT, _FEW = 4, 32
_BLOCK_VALUES = 2**17
#: Log odds are held within this, since float32 is slow below exp(−87).
_REACH = 60.0
_NEVER = -1e30
#: However rare, a class counts for this much of an equal share, so that its band is found.
_LEAST_SHARE = 0.1
#: Under the worst-pair objective, the weight of the mean pair, which settles near-ties.
_TIE_BREAK = 0.02


class Fitted(NamedTuple):
    """Subsets, with every fold's classifier on each and what it makes of the held-out rows."""

    subsets: Indices  # (b, k), in the order of their addition
    whiteners: Floats  # (f, m, b, k, k + 1)
    log_odds: Floats  # (f, m, b, r), of each rival against the row's own class

    def take(self, places: Indices | slice) -> "Fitted":
        return Fitted(self.subsets[places], *(part[:, :, places] for part in self[1:]))


class _Tested(NamedTuple):
    """Held-out rows. Shorter folds are padded with rows of no weight."""

    rows: Indices  # (f, r)
    weights: Floats  # (f, r)
    own: Floats  # (f, m, r), 1 in the row's class


class SubsetLoss:
    """The loss of subsets of the columns of `rows`, which have been scaled to a span near 1.

    With `worst_pair`, it is that of the pair of classes that is hardest to tell apart, each pair
    taken alone and at equal priors. With `costs`, a class counts by what its mistakes cost, and a
    row's loss by the cost of the rivals that threaten it.
    """

    def __init__(
        self,
        rows: Rows,
        splits: list[Split],
        priors: Floats,
        ridge_shape: Floats,
        costs: Floats | None = None,
        worst_pair: bool = False,
        n_cached: int = 64,
    ) -> None:
        order, m = np.argsort(rows.codes, kind="stable"), len(priors)
        training, testing = np.zeros((2, len(splits), len(rows)))
        for fold, (train, test) in enumerate(splits):
            training[fold, train], testing[fold, test] = 1, 1
        training, testing = ((part * rows.frequencies)[:, order] for part in (training, testing))
        rows = replace(rows, groups=None).take(order)
        self._codes, self._classes = rows.codes, FoldClasses(rows, training, ridge_shape, n_cached)
        self._columns = np.ones((rows.X.shape[1] + 1, len(rows)), np.float32)  # the last stays 1
        self._columns[:-1] = rows.X.T

        self._stakes = None
        if worst_pair:
            priors = np.sign(priors)
        elif costs is not None:
            regrets = regrets_of(costs)
            dearness = regrets.sum(axis=1) / (m - 1)
            self._stakes = (regrets.T / np.where(dearness > 0, dearness, 1)).astype(np.float32)
            priors = priors * dearness
        learnt = (self._classes.sizes > 0) & (priors > 0)
        testing *= learnt[:, rows.codes]
        totals = np.bincount(rows.codes, testing.sum(axis=0), m)
        shares = np.maximum(priors, _LEAST_SHARE * priors.mean())
        testing *= (shares / np.where(totals > 0, totals, 1))[rows.codes]
        self._pairs = np.triu(np.outer(totals > 0, totals > 0), 1) if worst_pair else None
        tested = _gathered(testing > 0)
        self._all = self._tested(tested, np.take_along_axis(testing, tested, axis=1))
        self.n_rows = tested.size
        #: The weight of the lightest held-out row, and so the least that one mistake adds.
        self.one_row = float(testing.min(where=testing > 0, initial=1))

        logs = np.log(np.where(priors > 0, priors, 1))
        odds = logs[:, None] - logs[rows.codes[tested]][:, None]
        odds[~learnt], odds[self._all.own > 0] = _NEVER, _NEVER
        whiteners = np.empty((len(splits), m, 1, 0, 1))
        self._empty = Fitted(np.empty((1, 0), np.intp), whiteners, odds[:, :, None].astype("f4"))

    def fit(self, subsets: Indices, shrinkage: Shrinkage) -> Fitted:
        fitted = self._empty.take(np.zeros(len(subsets), np.intp))
        for columns in subsets.T:
            fitted = self.extend(fitted, columns, shrinkage)
        return fitted

    def extend(self, fitted: Fitted, columns: Indices, shrinkage: Shrinkage) -> Fitted:
        """Each subset with one more column: a rank-one update."""
        subsets, old, log_odds = fitted
        regression = self._classes.regression(subsets, old, columns[:, None], shrinkage)
        whiteners = np.zeros(np.add(old.shape, (0, 0, 0, 1, 1)))
        whiteners[..., :-1, :-1] = old
        whiteners[..., -1:, :-1], whiteners[..., -1, -1] = regression.coefficients, 1
        whiteners[..., -1:, :] /= np.sqrt(regression.variances)
        log_odds = self._updated(subsets, log_odds, columns[:, None], regression, self._all)
        return Fitted(np.column_stack([subsets, columns]), whiteners, log_odds[:, :, :, 0])

    def values(self, fitted: Fitted) -> Floats:
        """The loss of each subset, (b,)."""
        return self._losses(fitted.log_odds[:, :, :, None].copy(), self._all)[:, 0]

    def samples(self, n_rows: float) -> bool:
        """Whether so many rows are few enough to be worth drawing, in place of using all."""
        return 2 * n_rows < self.n_rows

    def screen(self, fitted: Fitted, shrinkage: Shrinkage) -> Floats:
        """About the loss of each subset with each column added, (b, n); infinite if dropped.

        Columns are dropped by successive halving, on rows drawn mostly from those in doubt.
        """
        alive, n_rows = np.arange(len(self._columns) - 1), SCREENING_ROWS
        result = np.full((len(fitted.subsets), len(alive)), np.inf)
        while True:
            losses = self.additions(fitted, alive, shrinkage, n_rows)
            if len(alive) <= _FEW * len(losses) ** 0.5 or not self.samples(n_rows):
                result[:, alive] = losses
                return result
            ranks = losses.argsort(axis=1, kind="stable").argsort(axis=1).min(axis=0)
            best = np.argsort(ranks, kind="stable")[: len(alive) // _CUT]
            alive, n_rows = np.sort(alive[best]), n_rows * _CUT

    def additions(
        self, fitted: Fitted, columns: Indices, shrinkage: Shrinkage, n_rows: float = np.inf
    ) -> Floats:
        """The loss of each subset with each of `columns` added, (b, c), on about `n_rows`."""
        tested = self._all
        if self.samples(n_rows):
            fitted, tested = self._in_doubt(fitted, n_rows)
        f, m, b, r = fitted.log_odds.shape
        room = max(1, _BLOCK_VALUES // (f * m * (r if self._pairs is None else r + m)))
        losses = np.empty((b, len(columns)))
        for some in slices(b, max(1, room // len(columns))):
            subsets, whiteners, log_odds = fitted.take(some)
            candidates = np.broadcast_to(columns, (len(subsets), len(columns)))
            whole = self._classes.regression(subsets, whiteners, candidates, shrinkage)
            for block in slices(len(columns), room):
                regression = Regression(*(part[:, :, :, block] for part in whole))
                updated = self._updated(subsets, log_odds, candidates[:, block], regression, tested)
                losses[some, block] = self._losses(updated, tested)
        losses[(fitted.subsets[:, :, None] == columns).any(axis=1)] = np.inf
        return losses

    def _tested(self, rows: Indices, weights: Floats) -> _Tested:
        own = self._codes[rows][:, None] == np.arange(self._classes.sizes.shape[1])[:, None]
        return _Tested(rows, weights.astype(np.float32), own.astype(np.float32))

    def _in_doubt(self, fitted: Fitted, n_rows: float) -> tuple[Fitted, _Tested]:
        """A systematic sample, mostly of rows whose loss may vary, weighted to stand for all."""
        losses = _loss(_odds(fitted.log_odds[:, :, 0].copy()).sum(axis=1))
        masses = self._all.weights * (np.sqrt(losses * (1.1 - losses)) + 0.03).astype(np.float64)
        chances = np.clip(masses * (n_rows / masses.sum()), 1e-30, 1)
        taken = np.diff(np.floor(chances.cumsum() + 0.5), prepend=0).reshape(chances.shape) > 0
        at = np.arange(len(taken))[:, None], _gathered(taken)
        log_odds = np.stack([own.take(at[1][f], axis=2) for f, own in enumerate(fitted.log_odds)])
        tested = self._tested(self._all.rows[at], (taken * self._all.weights / chances)[at])
        return fitted._replace(log_odds=log_odds), tested

    def _updated(
        self,
        subsets: Indices,
        log_odds: Floats,
        candidates: Indices,
        regression: Regression,
        tested: _Tested,
    ) -> Floats:
        """The log odds with each candidate's density given the subset, (f, m, b, c, r)."""
        (b, k), variances = subsets.shape, regression.variances.astype(np.float32)
        wanted = np.concatenate([np.full((b, 1), -1), subsets, candidates], axis=1)
        flat = wanted[:, :, None] * self._columns.shape[1] + tested.rows[:, None, None, None]
        points = self._columns.take(flat)
        scores = regression.coefficients.astype(np.float32) @ points[..., : k + 1, :]
        scores += points[..., k + 1 :, :]
        scores *= scores
        scores *= -0.5 / variances
        scores -= 0.5 * np.log(variances)
        scores -= np.einsum("fmbcr,fmr->fbcr", scores, tested.own)[:, None]
        scores += log_odds[:, :, :, None]
        return np.asarray(scores)

    def _losses(self, log_odds: Floats, tested: _Tested) -> Floats:
        """From (f, m, b, c, r), which is overwritten, to (b, c)."""
        odds = _odds(log_odds)
        if self._pairs is None:
            total = odds.sum(axis=1)
            by_row = _loss(total)
            if self._stakes is not None:
                by_row *= np.einsum("fmbcr,fmr->fbcr", odds, self._stakes @ tested.own) / total
            losses = np.vecdot(by_row, tested.weights[:, None, None]).sum(axis=0)
        else:
            weights = (tested.own * tested.weights[:, None]).mT[:, None, None]
            rates = np.moveaxis((_loss(odds) @ weights).sum(axis=0), 0, 2)
            pairs = (rates + rates.mT)[..., self._pairs] / 2
            mean = pairs.sum(axis=2) / max(pairs.shape[2], 1)
            losses = pairs.max(axis=2, initial=0) + _TIE_BREAK * mean
        # Rounding lets copies of a column tie, whatever their units; the first then wins.
        fractions, exponents = np.frexp(losses.astype(np.float64))
        return np.asarray(np.ldexp(np.round(fractions * 2**15), exponents - 15))


def _odds(log_odds: Floats) -> Floats:
    return np.exp(log_odds.clip(-_REACH, _REACH, out=log_odds), out=log_odds)


def _loss(odds: Floats) -> Floats:
    """1 − 1/√(1 + odds), in a form that keeps its digits when the odds are tiny."""
    root = np.sqrt(odds + 1)
    return np.asarray(odds / (root * (root + 1)))


def _gathered(marked: Mask) -> Indices:
    """The places of each row's marks, padded to one length with places that have none."""
    return np.argsort(~marked, axis=1, kind="stable")[:, : max(marked.sum(axis=1).max(), 1)]
