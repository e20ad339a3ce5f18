"""The objective of a selection: the cross-validated smooth error on a subset of the columns.

A row's loss is 1 − √(posterior of its class), under the Gaussians of a fold that never saw it.
"""

from typing import NamedTuple

import numpy as np

from bayesproj.analysis.fold_classes import Extension, FoldClasses
from bayesproj.analysis.subset_search import Subset
from bayesproj.gaussians.scoring import Scorer
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import slices
from bayesproj.statistics.rows import Rows
from bayesproj.tuning.splits import Split

#: Candidates are screened on so many rows, and the best quarter go on to four times as many.
_SCREENING_ROWS = 256
_CUT = 4
_FINALISTS = 8
#: A scan of fewer values than this is not worth screening for.
_SMALL_SCAN = 2**19
_BLOCK_VALUES = 2**17
#: Log odds are held within this, since float32 is slow below exp(−87).
_REACH = 60.0
#: Under the worst-pair objective, the weight of the mean pair, which settles near-ties.
_TIE_BREAK = 0.02
#: What the calls for one fold cost, in values of a scan.
_OVERHEAD = 40_000


class _Tested(NamedTuple):
    """Held-out rows of one fold, sorted by class, and the classifier's view of them so far."""

    rows: Indices
    weights: Floats
    scores: Floats  # (m, rows)


class SubsetLoss:
    """The loss of subsets of the columns of `rows`, which have been scaled to a span near 1.

    With `worst_pair`, it is that of the pair of classes that is hardest to tell apart, each pair
    taken alone and at equal priors. Set `shrinkage` at any time.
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
        X, self._codes, frequencies = rows.X[order], rows.codes[order], rows.frequencies[order]
        self._columns = np.ones((X.shape[1] + 1, len(X)), np.float32)  # the last stays 1
        self._columns[:-1] = X.T
        training = np.zeros((len(splits), len(X)))
        for weights, split in zip(training, splits, strict=True):
            weights[places[split.train]] = frequencies[places[split.train]]
        priors = (priors > 0) / np.count_nonzero(priors) if worst_pair else priors
        self._classes = FoldClasses(X, self._codes, training, priors, ridge_shape, n_cached)

        tests = [np.sort(places[split.test]) for split in splits]
        learnt = (self._classes.sizes > 0) & (priors > 0)
        tests = [test[known[self._codes[test]]] for test, known in zip(tests, learnt, strict=True)]
        tested = np.concatenate(tests)
        totals = np.bincount(self._codes[tested], frequencies[tested], len(priors))
        shares = (1 if worst_pair else priors) / np.where(totals > 0, totals, np.inf)
        self._tests = [(test, frequencies[test] * shares[self._codes[test]]) for test in tests]
        self._n_tested = len(tested)
        self._pairs = np.triu(np.outer(totals > 0, totals > 0), 1) if worst_pair else None
        self._n_classes = len(priors)
        self.shrinkage = shrinkage
        self.work = 0.0

    def value(self, subset: Subset) -> float:
        chosen = np.array(subset, np.intp)
        folds = self._tested(chosen, self._classes.scorers(chosen, self.shrinkage))
        sums = sum(self._sums(fold.scores[None], fold.rows, fold.weights) for fold in folds)
        return self._finish(sums)[0]

    def additions(self, subset: Subset) -> dict[int, float]:
        """The loss after adding each column that survives the screening."""
        chosen = np.array(subset, np.intp)
        scorers = self._classes.scorers(chosen, self.shrinkage)
        folds = self._tested(chosen, scorers)
        candidates = np.delete(np.arange(len(self._columns) - 1), chosen)
        extensions = self._classes.extensions(chosen, scorers, candidates, self.shrinkage)
        self.work += extensions[0].slopes.size * len(folds) * 4
        alive, n_rows, doubt = np.arange(len(candidates)), _SCREENING_ROWS, None
        while (
            len(alive) > _FINALISTS
            and 2 * n_rows < self._n_tested
            and len(alive) * self._n_classes * self._n_tested > _SMALL_SCAN
        ):
            doubt = doubt or [self._doubt(fold) for fold in folds]
            few = _importance_sample(folds, doubt, n_rows)
            losses = self._scan(chosen, candidates, alive, extensions, few)
            kept = max(_FINALISTS, len(alive) // _CUT)
            alive, n_rows = alive[np.argsort(losses, kind="stable")[:kept]], n_rows * _CUT
        losses = self._scan(chosen, candidates, alive, extensions, folds)
        return dict(zip(candidates[alive].tolist(), losses, strict=True))

    def _tested(self, chosen: Indices, scorers: list[Scorer]) -> list[_Tested]:
        points = self._columns[chosen].astype(np.float64)
        folds = []
        for (rows, weights), scorer in zip(self._tests, scorers, strict=True):
            scores = scorer.scores(points[:, rows])
            scores -= scores.max(axis=0)
            folds.append(_Tested(rows, weights, scores.astype(np.float32)))
            self.work += _OVERHEAD + scores.size * (2 + len(chosen) ** 2 / 100)
        return folds

    def _scan(
        self,
        chosen: Indices,
        candidates: Indices,
        alive: Indices,
        extensions: list[Extension],
        folds: list[_Tested],
    ) -> list[float]:
        """The loss with each living candidate added, by a rank-one update of every score."""
        m = self._n_classes
        given = self._columns[np.append(chosen, -1)]
        points = [given[:, fold.rows] for fold in folds]
        widest = max(m, *(len(fold.rows) for fold in folds))
        losses = []
        for block in slices(len(alive), max(1, _BLOCK_VALUES // (m * widest))):
            which = alive[block]
            columns = self._columns[candidates[which]]
            sums: Floats | int = 0
            for fold, extension, known in zip(folds, extensions, points, strict=True):
                scores = extension.slopes[which].reshape(-1, len(known)) @ known
                scores = scores.reshape(len(which), m, len(fold.rows))
                scores += columns.take(fold.rows, axis=1)[:, None]
                scores *= scores
                scores *= extension.rates[which]
                np.subtract(extension.levels[which], scores, out=scores)
                scores += fold.scores
                sums = sums + self._sums(scores, fold.rows, fold.weights)
                self.work += scores.size + _OVERHEAD / 4
            losses += self._finish(sums)
        return losses

    def _odds(self, scores: Floats, rows: Indices) -> Floats:
        """Scores (candidates, m, rows) become the odds of each rival against the row's class."""
        own = np.s_[:, self._codes[rows], np.arange(len(rows))]
        scores -= np.ascontiguousarray(scores[own])[:, None]
        np.exp(scores.clip(-_REACH, _REACH, out=scores), out=scores)
        scores[own] = 0
        return scores

    def _sums(self, scores: Floats, rows: Indices, weights: Floats) -> Floats:
        """Weighted losses: in all, (candidates,), or by rival and class, (candidates, m, m)."""
        odds = self._odds(scores, rows)
        if self._pairs is None:
            return _loss(odds.sum(axis=1)) @ weights
        sums = np.zeros((len(odds), *self._pairs.shape))
        if len(rows):
            present, starts = np.unique(self._codes[rows], return_index=True)
            sums[:, :, present] = np.add.reduceat(_loss(odds) * weights, starts, axis=2)
        return sums

    def _finish(self, sums: Floats | int) -> list[float]:
        losses = np.asarray(sums)
        if self._pairs is not None:
            pairs = (losses + losses.mT)[:, self._pairs] / 2
            losses = pairs.max(axis=1, initial=0) + _TIE_BREAK * pairs.sum(axis=1) / max(
                pairs.shape[1], 1
            )
        # Rounding lets copies of a column tie, whatever their units; the first then wins.
        fractions, exponents = np.frexp(losses)
        return list(np.ldexp(np.round(fractions * 2**16), exponents - 16).tolist())

    def _doubt(self, fold: _Tested) -> Floats:
        """How much each row's loss is likely to vary between candidates."""
        losses = _loss(self._odds(fold.scores[None].copy(), fold.rows)[0].sum(axis=0))
        return np.asarray(np.sqrt(losses * np.maximum(1.1 - losses, 0)) + 0.03)


def _loss(odds: Floats) -> Floats:
    """1 − 1/√(1 + odds), in a form that keeps its digits when the odds are tiny."""
    root = np.sqrt(odds + 1)
    return np.asarray(odds / (root * (root + 1)))


def _importance_sample(folds: list[_Tested], doubt: list[Floats], n_rows: int) -> list[_Tested]:
    """A systematic sample of about `n_rows`, mostly rows in doubt, weighted to stand for all."""
    masses = [fold.weights * doubts for fold, doubts in zip(folds, doubt, strict=True)]
    step = sum(mass.sum() for mass in masses) / n_rows
    sample, passed = [], 0.5
    for fold, mass in zip(folds, masses, strict=True):
        chances = np.minimum(mass / step, 1)
        marks = passed + np.concatenate([[0], chances.cumsum()])
        taken, passed = np.flatnonzero(np.diff(np.floor(marks))), marks[-1]
        weights = fold.weights[taken] / chances[taken]
        sample.append(_Tested(fold.rows[taken], weights, fold.scores.take(taken, axis=1)))
    return sample
