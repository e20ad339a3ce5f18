"""Scoring a classifier on rows that it was not fitted to, and what follows from such scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import slices
from bayesproj.statistics.labels import encode
from bayesproj.statistics.rows import Rows
from bayesproj.validation.splits import standard_error

_BLOCK_VALUES = 2**20
_N_BLOCKS = 10
_GROUPS_PER_CLASS = 5
_TEMPERATURES = 2 ** np.arange(-2, 5.1, 0.5)
_WORST_LOG_LOSS = 35.0


class Score(NamedTuple):
    """Three losses of each validation row, from the smoothest to the plain count of errors."""

    smooth: Floats
    sharp: Floats
    wrong: Floats


class Validation:
    """The rows held out of each fold, and a ledger of every score that they have given.

    A classifier is one pair for each fold: axes in that fold's frame, and the classes on them.
    """

    def __init__(self, folds: list[Rows], priors: Floats) -> None:
        self._folds = folds
        labelled = [replace(rows, X=rows.X[:, :0]) for rows in folds]
        rows = sum(labelled[1:], labelled[0])
        self._codes, self._weights = rows.codes, rows.balanced_weights(priors)
        self._groups = None if rows.groups is None else encode(rows.groups, "groups")[1]
        self._ledger: list[Score] = []
        #: With only a few groups to a class, chance decides most comparisons.
        self.is_thin = self._groups is not None and (
            len(np.unique(self._groups * len(priors) + self._codes))
            < _GROUPS_PER_CLASS * len(priors)
        )

    def score(self, classifier: list[tuple[Floats, GaussianClasses]]) -> Score:
        scores = self._class_scores(classifier)
        true = self._codes, np.arange(len(self._codes))
        wrong = scores.argmax(axis=0) != self._codes
        odds = np.exp(scores)
        odds /= odds.sum(axis=0)
        brier = 0.5 - odds[true] + np.einsum("cr,cr->r", odds, odds) / 2
        own = scores[true]
        scores[true] = -np.inf
        margins = own - scores.max(axis=0)
        # The Brier score alone punishes a confident model that errs no more often, and a
        # softened count alone rewards confidence; their mean does neither.
        smooth = (brier + (1 - np.tanh(margins)) / 2) / 2
        self._ledger.append(Score(smooth, (1 - np.tanh(2.5 * margins)) / 2, wrong.astype(float)))
        return self._ledger[-1]

    def mean(self, losses: Floats) -> float:
        return float(self._weights @ losses)

    def row_error(self, losses: Floats) -> float:
        """The standard error of the mean, were the rows independent.

        A hard group is hard for every candidate, so it says little about how they compare.
        """
        return standard_error(losses, self._weights, None)

    def beats(self, challenger: Floats, holder: Floats, margin: float = 0.0) -> bool:
        """Whether the losses are lower, by more than `margin` standard errors of the difference."""
        gains = holder - challenger
        gain = self.mean(gains)
        if gain <= 1e-3 * self.mean(holder) + 1e-5:
            return False
        return not margin or gain > margin * standard_error(gains, self._weights, self._groups)

    def honest_error(self, chosen: Score) -> float:
        """The chosen score's error, plus what choosing among all in the ledger flatters it by.

        That is measured by choosing again without each tenth of the rows, and scoring that tenth.
        """
        numbers = np.arange(len(self._codes)) if self._groups is None else self._groups
        blocks = (numbers % _N_BLOCKS == np.arange(_N_BLOCKS)[:, None]) * self._weights
        losses = np.array([blocks @ score.smooth for score in self._ledger])
        errors = np.array([blocks @ score.wrong for score in self._ledger])
        totals = losses.sum(axis=1)
        blind = errors[(totals[:, None] - losses).argmin(axis=0), np.arange(_N_BLOCKS)].sum()
        flattery = max(float(blind - errors[totals.argmin()].sum()), 0.0)
        return min(self.mean(chosen.wrong) + flattery, 1.0)

    def temperature(self, classifier: list[tuple[Floats, GaussianClasses]]) -> float:
        """The temperature with the least log loss, drawn toward 1 where rows are few."""
        scores = self._class_scores(classifier).astype(np.float32)
        own = scores[self._codes, np.arange(len(self._codes))]
        pull = 2 * (self._weights @ self._weights)

        def cost(temperature: float) -> float:
            totals = np.exp(np.maximum(scores / temperature, -50)).sum(axis=0)
            losses = np.minimum(np.log(totals) - own / temperature, _WORST_LOG_LOSS)
            # Rows that are all right would otherwise argue for ever more confidence.
            return self.mean(losses) + float(pull * min(np.log(temperature), 0) ** 2)

        return float(min(_TEMPERATURES.tolist(), key=cost))

    def _class_scores(self, classifier: list[tuple[Floats, GaussianClasses]]) -> Floats:
        parts = []
        for (axes, classes), rows in zip(classifier, self._folds, strict=True):
            scorer, points = Scorer(classes), axes @ rows.X.T
            blocks = slices(len(rows), max(64, _BLOCK_VALUES // scorer.width))
            parts += [scorer.class_scores(points[:, block]) for block in blocks]
        scores = np.concatenate(parts, axis=1)
        scores -= scores.max(axis=0)
        return scores
