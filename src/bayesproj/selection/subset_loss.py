"""The objective of a selection: the cross-validated smooth error on subsets of the columns.

A row's loss is 1 − √p, where p is the posterior of its class, sharpened a little, under the
Gaussians of a fold that never saw it. Several searches run side by side. Search i never sees the
rows that split i holds out, which then test its choices. The last search sees every row.

The axes of arrays are f folds, m classes, b subsets of k columns, c candidates for the next
column, and r scored rows.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.scoring import FLOOR
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.decision import regrets_of
from bayesproj.runtime.arrays import Floats, Indices, Mask, cache_blocks
from bayesproj.selection.candidates import Candidates, FoldMoments, Regression
from bayesproj.validation.splits import Split

#: Log odds are multiplied by this, which makes the loss more nearly a count of errors.
_SHARPNESS = 1.5
#: Candidates are screened on this many rows. While more than `_FEW_CANDIDATES` are left, the best
#: quarter go on to four times as many rows.
SCREENING_ROWS, _FEW_CANDIDATES = 256, 32
#: However rare, a class counts for this much of an equal share, so that its band is found.
_LEAST_SHARE = 0.1
#: Under the worst-pair objective, the weight of the mean pair, which settles near-ties.
_TIE_BREAK = 0.02


class SubsetFits(NamedTuple):
    """Subsets, with every fold's classifier on each and what it makes of the scored rows."""

    searches: Indices  # (b,), the search that each belongs to
    subsets: Indices  # (b, k), in the order of their addition
    whiteners: Floats  # (f, m, b, k, k + 1)
    log_odds: Floats  # (f, m, b, r), of each rival against the row's own class, for which it is −∞

    def take(self, places: Indices | list[int] | slice) -> "SubsetFits":
        searches, subsets, *by_fold = self
        return SubsetFits(searches[places], subsets[places], *(x[:, :, places] for x in by_fold))


class _ScoredRows(NamedTuple):
    """The rows that each fold scores. Shorter folds are padded with rows of no weight."""

    columns: Floats  # (f, n + 1, r); the last column is all ones
    own: Floats  # (f, m, r), 1 in the row's class
    weights: Floats  # (f, s, r), in each search


class SubsetLoss:
    """The loss of subsets of the candidates; infinite if their runs overlap.

    With `worst_pair`, it is that of the pair of classes that is hardest to tell apart, each pair
    taken alone and at equal priors. With `costs`, a class counts by what its mistakes cost, and a
    row's loss by the cost of the rivals that threaten it.
    """

    def __init__(
        self,
        candidates: Candidates,
        splits: list[Split],
        priors: Floats,
        costs: Floats | None = None,
        worst_pair: bool = False,
    ) -> None:
        self._starts, self._width, rows, ridge_shape, _ = candidates
        order, m = np.argsort(rows.codes, kind="stable"), len(priors)
        rows, ranks = replace(rows, groups=None).take(order), np.argsort(order)
        splits = [Split(ranks[train], ranks[test]) for train, test in splits]
        training, testing = _nested_folds(rows.codes, splits)
        self._moments = FoldMoments(rows, training * rows.frequencies, ridge_shape)

        self._stakes = None
        if worst_pair:
            priors = np.sign(priors)
        elif costs is not None:
            regrets = regrets_of(costs)
            mean_regrets = regrets.sum(axis=1) / (m - 1)
            self._stakes = (regrets.T / np.where(mean_regrets > 0, mean_regrets, 1)).astype("f4")
            priors = priors * mean_regrets
        self._pairs = np.triu(np.outer(priors > 0, priors > 0), 1) if worst_pair else None

        listed = testing.max(axis=0)
        for fold, split in enumerate(splits):
            listed[fold, split.test] = True
        self._held_out = [listed[f].cumsum()[test] - 1 for f, (_, test) in enumerate(splits)]
        scored = _marked_first(listed)
        own = rows.codes[scored][:, None] == np.arange(m)[:, None]
        learnt = (self._moments.sizes > 0).transpose(1, 0, 2) & (priors > 0)
        weights = np.take_along_axis(testing.transpose(1, 0, 2), scored[:, None], axis=2)
        weights = weights * rows.frequencies[scored][:, None] * (1.0 * learnt @ own)
        totals = (weights @ own.mT).sum(axis=0)
        shares = np.maximum(priors, _LEAST_SHARE * priors.mean())
        weights *= shares / np.where(totals > 0, totals, 1) @ own
        columns = np.column_stack([rows.X, np.ones(len(rows))]).astype("f4")[scored].mT.copy()
        self._all = _ScoredRows(columns, own.astype("f4"), weights.astype("f4"))
        self.n_rows = scored.size

        self._log_priors = np.log(np.where(priors > 0, priors, 1))
        odds = self._log_priors[:, None] - self._log_priors[rows.codes[scored]][:, None]
        rivals = learnt.mT[..., None] & ~own[:, :, None]
        self._prior_odds = np.where(rivals, _SHARPNESS * odds[:, :, None], -np.inf).astype("f4")

    def fit(self, searches: Indices, subsets: Indices, shrinkage: Shrinkage) -> SubsetFits:
        """The classifiers of these searches, (b,), on these subsets, (b, k)."""
        odds = self._prior_odds[:, :, searches]
        fits = SubsetFits(searches, subsets[:, :0], np.empty((*odds.shape[:3], 0, 1)), odds)
        for columns in subsets.T:
            fits = self.extend(fits, columns, shrinkage)
        return fits

    def extend(self, fits: SubsetFits, columns: Indices, shrinkage: Shrinkage) -> SubsetFits:
        """Each subset with one more column, which adds a row to each inverse Cholesky factor."""
        searches, subsets, old, _ = fits
        regression = self._moments.regression(searches, subsets, old, columns[:, None], shrinkage)
        whiteners = np.zeros(np.add(old.shape, (0, 0, 0, 1, 1)))
        whiteners[..., :-1, :-1] = old
        whiteners[..., -1:, :-1], whiteners[..., -1, -1] = regression.coefficients, 1
        whiteners[..., -1:, :] /= np.sqrt(regression.variances)
        log_odds = _log_odds_with(fits, columns[:, None], regression, self._all)[:, :, :, 0]
        return SubsetFits(searches, np.column_stack([subsets, columns]), whiteners, log_odds)

    def values(self, fits: SubsetFits) -> Floats:
        """The loss of each subset, (b,)."""
        return self._losses(fits.log_odds[:, :, :, None].copy(), fits.searches, self._all)[:, 0]

    def held_out_log_densities(self, fits: SubsetFits) -> Floats:
        """Of each class at the rows held out of each split, up to a constant for each row.

        Subset i of `fits` must belong to search i. The result is (m, rows).
        """
        parts = []
        for fold, places in enumerate(self._held_out):
            odds = np.maximum(fits.log_odds[fold, :, fold][:, places] / _SHARPNESS, -1e30)
            parts.append(np.where(self._all.own[fold][:, places], 0, odds))
        return np.asarray(np.hstack(parts) - self._log_priors[:, None])

    def samples(self, n_rows: float) -> bool:
        """Whether so many rows are few enough to be worth drawing, in place of using all."""
        return 2 * n_rows < self.n_rows

    def screen(
        self, fits: SubsetFits, candidates: Indices, shrinkage: Shrinkage
    ) -> tuple[Indices, Floats]:
        """Each subset's best candidates, (b, c), and about its loss with each of them added.

        Candidates are dropped by successive halving, on rows drawn mostly from those in doubt.
        """
        n_rows = SCREENING_ROWS
        while True:
            losses = self.additions(fits, candidates, shrinkage, n_rows)
            if candidates.shape[1] <= _FEW_CANDIDATES or not self.samples(n_rows):
                return candidates, losses
            best = losses.argsort(axis=1, kind="stable")[:, : candidates.shape[1] // 4]
            candidates, n_rows = np.take_along_axis(candidates, np.sort(best), axis=1), n_rows * 4

    def additions(
        self, fits: SubsetFits, candidates: Indices, shrinkage: Shrinkage, n_rows: float = np.inf
    ) -> Floats:
        """The loss of each subset with each of its candidates added, (b, c), on about `n_rows`."""
        fits, scored = self._sample(fits, n_rows) if self.samples(n_rows) else (fits, self._all)
        f, m, b, r = fits.log_odds.shape
        values_each = f * m * (r if self._pairs is None else r + m)
        losses = np.empty(candidates.shape)
        for some in cache_blocks(b, values_each * candidates.shape[1] // 2):
            part = fits.take(some)
            whole = self._moments.regression(*part[:3], candidates[some], shrinkage)
            for block in cache_blocks(candidates.shape[1], values_each * len(part.subsets) // 2):
                regression = Regression(*(each[:, :, :, block] for each in whole))
                log_odds = _log_odds_with(part, candidates[some, block], regression, scored)
                losses[some, block] = self._losses(log_odds, part.searches, scored)
        offsets = self._starts[fits.subsets][:, :, None] - self._starts[candidates][:, None]
        losses[(abs(offsets) < self._width).any(axis=1)] = np.inf
        return losses

    def _sample(self, fits: SubsetFits, n_rows: float) -> tuple[SubsetFits, _ScoredRows]:
        """A systematic sample, mostly of rows whose loss may vary, weighted to stand for all."""
        columns, own, weights = self._all
        losses = _row_losses(_odds(fits.log_odds[:, :, -1].copy()).sum(axis=1))
        masses = weights.max(axis=1) * (np.sqrt(losses * (1.1 - losses)) + 0.03).astype(np.float64)
        chances = np.clip(masses * (n_rows / masses.sum()), 1e-30, 1)
        taken = np.diff(np.floor(chances.cumsum() + 0.5), prepend=0).reshape(chances.shape) > 0
        places, weights = _marked_first(taken), weights * (taken / chances).astype("f4")[:, None]
        log_odds, *scored = (
            np.stack([fold.take(rows, axis=-1) for fold, rows in zip(array, places, strict=True)])
            for array in (fits.log_odds, columns, own, weights)
        )
        return fits._replace(log_odds=log_odds), _ScoredRows(*scored)

    def _losses(self, log_odds: Floats, searches: Indices, scored: _ScoredRows) -> Floats:
        """From log odds (f, m, b, c, r), which are overwritten, to the losses, (b, c)."""
        odds, weights = _odds(log_odds), scored.weights[:, searches]
        if self._pairs is None:
            total = odds.sum(axis=1)
            by_row = _row_losses(total)
            if self._stakes is not None:
                by_row *= np.einsum("fmbcr,fmr->fbcr", odds, self._stakes @ scored.own) / total
            losses = (by_row @ weights[..., None]).sum(axis=0)[..., 0]
        else:
            by_class = (scored.own[:, None] * weights[:, :, None]).mT[:, None]
            rates = np.moveaxis((_row_losses(odds) @ by_class).sum(axis=0), 0, 2)
            pairs = (rates + rates.mT)[..., self._pairs] / 2
            losses = pairs.max(axis=2) + _TIE_BREAK * pairs.mean(axis=2)
        # Rounding lets copies of a column tie, whatever their units; the first then wins.
        fractions, exponents = np.frexp(losses.astype(np.float64))
        return np.asarray(np.ldexp(np.round(fractions * 2**15), exponents - 15))


def _nested_folds(codes: Indices, splits: list[Split]) -> tuple[Mask, Mask]:
    """Which rows train, and which are scored, in each fold of each search; both (s, f, rows).

    A class that a search can't both learn and test must still be recognised, so that search
    scores it on its training rows.
    """
    sides = np.zeros((2, max(len(splits), 1), len(codes)), bool)
    for fold, (train, test) in enumerate(splits):
        sides[0, fold, train] = sides[1, fold, test] = True
    seen = np.vstack([sides[0, : len(splits)], np.ones(len(codes), bool)])
    masks = sides[:, None] & seen[:, None]
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    tested = np.logical_or.reduceat(masks, firsts, axis=3).min(axis=0).max(axis=1)
    training, testing = masks | (seen & ~tested.repeat(counts, axis=1))[:, None]
    return training, testing


def _log_odds_with(
    fits: SubsetFits, candidates: Indices, regression: Regression, scored: _ScoredRows
) -> Floats:
    """The log odds with each candidate's density given the subset, (f, m, b, c, r)."""
    given = np.column_stack([np.full(len(candidates), -1), fits.subsets])
    variances = regression.variances.astype(np.float32)
    scores = regression.coefficients.astype(np.float32) @ scored.columns[:, None, given]
    scores += scored.columns[:, None, candidates]
    scores *= scores
    scores *= -_SHARPNESS / 2 / variances
    scores -= _SHARPNESS / 2 * np.log(variances)
    scores -= np.einsum("fmbcr,fmr->fbcr", scores, scored.own)[:, None]
    scores += fits.log_odds[:, :, :, None]
    return np.asarray(scores)


def _odds(log_odds: Floats) -> Floats:
    return np.exp(log_odds.clip(FLOOR, -FLOOR, out=log_odds), out=log_odds)


def _row_losses(odds: Floats) -> Floats:
    """1 − 1/√(1 + odds), in a form that keeps its digits when the odds are tiny."""
    total = odds + 1
    total += np.sqrt(total)
    return np.divide(odds, total, out=total)


def _marked_first(marked: Mask) -> Indices:
    """The places of each row's marks, padded to one length with places that have none."""
    return np.argsort(~marked, axis=1, kind="stable")[:, : max(marked.sum(axis=1).max(), 1)]
