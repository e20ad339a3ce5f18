"""The objective of a selection: the cross-validated smooth error on a subset of the columns.

A row's loss is 1 − √(posterior of its class), under the Gaussians of a fold that never saw it.
The sharp loss, 1 − that posterior once scores are multiplied by 5, is nearly a count of errors.
"""

from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.threads import slices
from bayesproj.selection.fold_classes import Extension, Factors, FoldClasses
from bayesproj.selection.subset_search import Subset
from bayesproj.statistics.rows import Rows
from bayesproj.validation.splits import Split, standard_error

#: Candidates are screened on so many rows, and the best quarter go on to four times as many.
_SCREENING_ROWS = 256
_CUT = 4
_FINALISTS, _MOST_RETURNED = 8, 16
#: A scan of fewer values than this is not worth screening for.
_SMALL_SCAN = 2**19
_BLOCK_VALUES = 2**17
#: Log odds are held within this, since float32 is slow below exp(−87).
_REACH = 60.0
_SHARPNESS = 5.0
#: Under the worst-pair objective, the weight of the mean pair, which settles near-ties.
_TIE_BREAK = 0.02
#: What the calls of one evaluation cost, in values of a scan.
_OVERHEAD = 100_000


class _Tested(NamedTuple):
    """The held-out rows of all f folds. Shorter folds are padded with rows of no weight."""

    rows: Indices  # (f, r)
    weights: Floats  # (f, r); for the worst pair (f, r, m), zero but in the row's class
    own: Indices  # (f × r,) where each row's own class lies in an (f, m, r) array


class SubsetLoss:
    """The loss of subsets of the columns of `rows`, which have been scaled to a span near 1.

    With `worst_pair`, it is that of the pair of classes that is hardest to tell apart, each pair
    taken alone and at equal priors. Set `shrinkage` and `sharp` at any time.
    """

    def __init__(
        self,
        rows: Rows,
        splits: list[Split],
        priors: Floats,
        ridge_shape: Floats,
        shrinkage: Shrinkage,
        worst_pair: bool = False,
        n_cached: int = 64,
    ) -> None:
        order = np.argsort(rows.codes, kind="stable")
        places = np.argsort(order)
        X, self._codes = rows.X[order], rows.codes[order]
        self._columns = np.ones((X.shape[1] + 1, len(X)), np.float32)  # the last stays 1
        self._columns[:-1] = X.T
        training, testing = np.zeros((2, len(splits), len(X)))
        for fold, (train, test) in enumerate(splits):
            training[fold, places[train]] = rows.frequencies[train]
            testing[fold, places[test]] = rows.frequencies[test]
        priors = (priors > 0) / np.count_nonzero(priors) if worst_pair else priors
        self._classes = FoldClasses(X, self._codes, training, priors, ridge_shape, n_cached)

        testing *= ((self._classes.sizes > 0) & (priors > 0))[:, self._codes]
        totals = np.bincount(self._codes, testing.sum(axis=0), len(priors))
        testing *= ((1 if worst_pair else priors) / np.where(totals > 0, totals, np.inf))[
            self._codes
        ]
        self._pairs = np.triu(np.outer(totals > 0, totals > 0), 1) if worst_pair else None
        self._n_classes = len(priors)
        tested = _gathered(testing > 0)
        self._weights = np.take_along_axis(testing, tested, axis=1)
        self._all = self._tested(tested, self._weights)
        self._groups = None if rows.groups is None else rows.groups[order][tested].ravel()
        self.shrinkage, self.sharp = shrinkage, False
        self.work = 0.0

    def value(self, subset: Subset) -> float:
        return float(self._losses(self._scores_of(subset)[None], self._all)[0])

    def by_row(self, subset: Subset) -> Floats:
        """The loss of each held-out row against all other classes."""
        return self._by_row(self._scores_of(subset)[None], self._all).ravel()

    def evidence(self, gains: Floats) -> float:
        """By how many standard errors a difference of two `by_row` losses is above 0."""
        weights = self._weights.ravel()
        if not weights.any():
            return 0.0
        spread = standard_error(gains, weights, self._groups)
        return float(np.average(gains, weights=weights)) / max(spread, 1e-9)

    def additions(self, subset: Subset) -> dict[int, float]:
        """The loss after adding each of the columns that come best through the screening."""
        chosen = np.array(subset, np.intp)
        factors = self._classes.factors(chosen, self.shrinkage)
        scores = self._scores(chosen, factors)
        alive = np.delete(np.arange(len(self._columns) - 1), chosen)
        extension = self._classes.extension(chosen, factors, alive, self.shrinkage)
        self.work += _OVERHEAD + 4 * extension.slopes.size
        n_rows, doubt = _SCREENING_ROWS, None
        while (
            len(alive) > _FINALISTS
            and 2 * n_rows < self._weights.size
            and len(alive) * scores.size > _SMALL_SCAN
        ):
            doubt = self._doubt(scores) if doubt is None else doubt
            places, weights = _importance_sample(self._weights, doubt, n_rows)
            few = self._tested(np.take_along_axis(self._all.rows, places, axis=1), weights)
            their_scores = np.take_along_axis(scores, places[:, None], axis=2)
            losses = self._scan(chosen, alive, extension, few, their_scores)
            kept = np.argsort(losses, kind="stable")[: max(_FINALISTS, len(alive) // _CUT)]
            alive, extension = alive[kept], Extension(*(part[kept] for part in extension))
            n_rows *= _CUT
        losses = self._scan(chosen, alive, extension, self._all, scores)
        best = np.argsort(losses, kind="stable")[:_MOST_RETURNED]
        return dict(zip(alive[best].tolist(), losses[best].tolist(), strict=True))

    def _tested(self, rows: Indices, weights: Floats) -> _Tested:
        (f, r), m, codes = rows.shape, self._n_classes, self._codes[rows]
        if self._pairs is not None:
            weights = weights[:, :, None] * (codes[:, :, None] == np.arange(m))
        own = (np.arange(f)[:, None] * m + codes) * r + np.arange(r)
        return _Tested(rows, weights.astype(np.float32), own.ravel())

    def _points(self, chosen: Indices, rows: Indices) -> Floats:
        """The chosen columns and a 1, (f, k + 1, r)."""
        columns: Floats = self._columns[np.append(chosen, -1)]
        return columns.take(rows, axis=1).swapaxes(0, 1)

    def _scores_of(self, subset: Subset) -> Floats:
        chosen = np.array(subset, np.intp)
        return self._scores(chosen, self._classes.factors(chosen, self.shrinkage))

    def _scores(self, chosen: Indices, factors: Factors) -> Floats:
        """(f, m, r) for all held-out rows, the best of each being 0."""
        f, m, k, _ = factors.whiteners.shape
        whiteners = factors.whiteners.reshape(f, m * k, k + 1).astype(np.float32)
        points = self._points(chosen, self._all.rows)
        scores = np.empty((f, m, points.shape[2]), np.float32)
        for block in slices(scores.shape[2], max(64, _BLOCK_VALUES // (f * m * (k + 1)))):
            white = (whiteners @ points[:, :, block]).reshape(f, m, k, block.stop - block.start)
            np.einsum("fmkr,fmkr->fmr", white, white, out=scores[:, :, block])
        scores *= -0.5
        scores += factors.peaks.astype(np.float32)
        scores -= scores.max(axis=1, keepdims=True)
        self.work += _OVERHEAD + scores.size * (1 + k / 4 + k**2 / 100)
        return scores

    def _scan(
        self, chosen: Indices, alive: Indices, extension: Extension, tested: _Tested, base: Floats
    ) -> Floats:
        """The loss with each living candidate added, by one more term in each score of `base`."""
        points = self._points(chosen, tested.rows)
        held = base.size if self._pairs is None else base.size + len(base) * self._pairs.size
        losses = []
        for block in slices(len(alive), max(1, _BLOCK_VALUES // held)):
            scores = extension.slopes[block] @ points
            scores += self._columns[alive[block]].take(tested.rows, axis=1)[:, :, None]
            scores *= scores
            scores *= extension.rates[block]
            np.subtract(extension.levels[block], scores, out=scores)
            scores += base
            losses.append(self._losses(scores, tested))
        self.work += len(alive) * base.size
        return np.concatenate(losses)

    def _losses(self, scores: Floats, tested: _Tested) -> Floats:
        """One loss for each candidate's (f, m, r) scores, which are overwritten."""
        if self._pairs is None:
            losses = np.vecdot(self._by_row(scores, tested), tested.weights).sum(axis=1)
        else:
            rates = (_loss(_odds(scores, tested.own)) @ tested.weights).sum(axis=1)
            pairs = (rates + rates.mT)[:, self._pairs] / 2
            mean = pairs.sum(axis=1) / max(pairs.shape[1], 1)
            losses = pairs.max(axis=1, initial=0) + _TIE_BREAK * mean
        # Rounding lets copies of a column tie, whatever their units; the first then wins.
        fractions, exponents = np.frexp(losses)
        return np.asarray(np.ldexp(np.round(fractions * 2**15), exponents - 15))

    def _by_row(self, scores: Floats, tested: _Tested) -> Floats:
        if not self.sharp:
            return _loss(_odds(scores, tested.own).sum(axis=2))
        scores *= _SHARPNESS
        odds = _odds(scores, tested.own).sum(axis=2)
        return np.asarray(odds / (1 + odds))

    def _doubt(self, scores: Floats) -> Floats:
        """How much each row's loss is likely to vary between candidates, (f, r)."""
        losses = _loss(_odds(scores[None].copy(), self._all.own)[0].sum(axis=1))
        return np.asarray(np.sqrt(losses * (1.1 - losses)) + 0.03)


def _odds(scores: Floats, own: Indices) -> Floats:
    """Scores (candidates, f, m, r) become the odds of each rival against the row's own class."""
    flat = scores.reshape(len(scores), -1)
    scores -= flat.take(own, axis=1).reshape(*scores.shape[:2], 1, -1)
    np.exp(scores.clip(-_REACH, _REACH, out=scores), out=scores)
    flat[:, own] = 0
    return scores


def _loss(odds: Floats) -> Floats:
    """1 − 1/√(1 + odds), in a form that keeps its digits when the odds are tiny."""
    root = np.sqrt(odds + 1)
    return np.asarray(odds / (root * (root + 1)))


def _importance_sample(weights: Floats, doubt: Floats, n_rows: int) -> tuple[Indices, Floats]:
    """A systematic sample of about `n_rows`, mostly rows in doubt, weighted to stand for all."""
    masses = weights * doubt
    chances = np.clip(masses * (n_rows / masses.sum()), 1e-30, 1)
    taken = np.diff(np.floor(chances.cumsum() + 0.5), prepend=0).reshape(chances.shape) > 0
    places = _gathered(taken)
    return places, np.take_along_axis(taken * weights / chances, places, axis=1)


def _gathered(marked: Mask) -> Indices:
    """The places of each row's marks, padded to one length with places that have none."""
    return np.argsort(~marked, axis=1, kind="stable")[:, : max(marked.sum(axis=1).max(), 1)]
