"""Scores of candidates on rows that they were not fitted to, and the choices that follow."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from bayesproj.model.record import CurvePoint
from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.labels import encode
from bayesproj.statistics.rows import Rows
from bayesproj.validation.splits import standard_error

#: Standard errors by which a difference is slight, likely, and not to be put down to chance.
SLIGHT, LIKELY, CLEAR = 0.5, 1.0, 2.0
_BLOCKS = 10
_FEW_GROUPS = 15
_RARE = 0.04
_TINY = 1e-30
#: A temperature is doubled only while that leaves less than this share of the Brier score.
_GAIN = 0.995
#: Before any rows are seen, the two members are credited with this many. The first has fewer,
#: since its held-out probabilities are flattered by the many choices that were made on them.
_PRIOR_ROWS = 2.0, 5.0


class Losses(NamedTuple):
    """Three losses of each held-out row, from the smoothest to the error, or its cost, itself."""

    smooth: Floats
    sharp: Floats
    error: Floats


class HeldOut:
    """The rows held out of each fold, end to end. It remembers every candidate that it scores.

    A candidate comes as `scores`, (m, rows): the log of prior × density of each class, up to a
    constant for each row.

    Parameters
    ----------
    folds : the rows; their features are not read
    priors : (m,) how much each class counts
    costs : (m, m), rows being true classes, or None if every mistake costs the same
    """

    def __init__(self, folds: list[Rows], priors: Floats, costs: Floats | None = None) -> None:
        bare = [replace(rows, X=rows.X[:, :0], levels={}) for rows in folds]
        self.n_folds, self._first, self._priors = len(folds), bare[:1], priors
        rows = sum(bare[1:], bare[0])
        self.codes, self.weights = rows.codes, rows.balanced_weights(priors)
        self.groups = None if rows.groups is None else encode(rows.groups, "groups")[1]
        self._class_weights = rows.balanced_weights(1.0 * (priors > 0))
        self._own = self.codes, np.arange(len(rows))
        self._costs = costs
        self._scored: list[Losses] = []
        #: How many independent rows or groups these are worth, and of how many classes.
        shares = self.weights if self.groups is None else np.bincount(self.groups, self.weights)
        self.n_sources, self.n_classes = 1 / max(float(shares @ shares), _TINY), len(priors)
        #: With only a few groups to a class, chance decides most comparisons.
        self.few_groups = self.groups is not None and self.n_sources < _FEW_GROUPS * len(priors)

    def first_fold(self) -> "HeldOut":
        return HeldOut(self._first, self._priors, self._costs)

    def losses(
        self, scores: Floats, temperature: float | None = None, compete: bool = True
    ) -> Losses:
        """Score a candidate. Those that `compete` count toward the selection bias.

        Without a `temperature`, a rough one is found. Otherwise a candidate could win merely by
        being less confident, which calibration gives to any.
        """
        scores = scores - scores.max(axis=0)
        scores /= temperature or self._rough_temperature(scores)
        if self._costs is not None:  # the less a verdict is expected to cost, the higher it scores
            scores = -np.log(self._costs.T @ _softmax(scores) + _TINY)
        verdicts, brier, own = scores.argmax(axis=0), self._brier(scores), scores[self._own]
        scores[self._own] = -np.inf
        margins = own - scores.max(axis=0)
        # The Brier score alone punishes a confident model that errs no more often, and a
        # softened count alone rewards confidence; their mean does neither.
        smooth, sharp = (brier + (1 - np.tanh(margins)) / 2) / 2, (1 - np.tanh(2.5 * margins)) / 2
        if self._costs is None:
            losses = Losses(smooth, sharp, 1.0 * (verdicts != self.codes))
        else:
            stakes = self._costs[self.codes, scores.argmax(axis=0)]
            losses = Losses(stakes * smooth, stakes * sharp, self._costs[self.codes, verdicts])
        if compete:
            self._scored.append(losses)
        return losses

    def mean(self, losses: Floats) -> float:
        return float(self.weights @ losses)

    def error(self, log_probabilities: Floats) -> float:
        """The error, or the mean cost, of a calibrated candidate."""
        return self.mean(self.losses(log_probabilities, 1.0, compete=False).error)

    def point(self, size: int, errors: Floats) -> CurvePoint:
        return CurvePoint(
            size, self.mean(errors), standard_error(errors, self.weights, self.groups)
        )

    def evidence(self, gains: Floats, by_class: bool = False) -> float:
        """By how many standard errors a paired difference is above 0.

        `by_class`, every class counts the same, so that a rare one is seen.
        """
        weights = self._class_weights if by_class else self.weights
        gain = float(weights @ gains)
        return gain and gain / max(standard_error(gains, weights, self.groups), _TINY)

    def beats(
        self,
        challenger: Losses,
        holder: Losses,
        margin: float = 0.0,
        loss: Literal["smooth", "sharp"] = "smooth",
    ) -> bool:
        """Whether the loss is lower, by more than `margin` standard errors of the difference.

        With few groups the win must be likely in any case, and a challenger that clearly gives up
        small classes must win clearly.
        """
        held = getattr(holder, loss)
        gains = held - getattr(challenger, loss)
        if self.mean(gains) <= 1e-3 * self.mean(held) + 1e-5:
            return False
        if self.few_groups:
            margin = max(margin, LIKELY)
        if self.evidence(challenger.error - holder.error, by_class=True) > CLEAR:
            margin = max(margin, CLEAR)
        return not margin or self.evidence(gains) > margin

    def unbeatable(self, losses: Losses) -> bool:
        """Whether mistakes are so rare, in every class, that making none would be no clear gain."""
        wrong = losses.error > 0
        return bool(wrong.sum() <= CLEAR**2 and self._class_weights @ wrong < _RARE)

    def fewest(self, errors: Mapping[int, Floats]) -> int:
        """The least size whose error is within a standard error of the lowest.

        That is the standard error of the difference, since all sizes are scored on the same rows.
        It must hold with the classes counted equally too: the whole of a rare class can be less
        than a standard error.
        """
        fairest = min(errors.values(), key=lambda found: float(self._class_weights @ found))
        fair = [k for k in sorted(errors) if self.evidence(errors[k] - fairest, True) <= CLEAR]
        best = errors[min(fair, key=lambda k: self.mean(errors[k]))]
        return next(
            k
            for k in fair
            if max(self.evidence(errors[k] - best, by_class) for by_class in (False, True)) <= 1
        )

    def corrected_error(self, chosen: Losses) -> float:
        """The chosen candidate's error, plus the selection bias of choosing among all.

        The bias is measured by choosing again without each tenth of the rows, and scoring that.
        """
        numbers = np.arange(len(self.codes)) if self.groups is None else self.groups
        blocks = (numbers % _BLOCKS == np.arange(_BLOCKS)[:, None]) * self.weights
        scored = self._scored or [chosen]
        smooth = np.array([blocks @ losses.smooth for losses in scored])
        errors = np.array([blocks @ losses.error for losses in scored])
        totals = smooth.sum(axis=1)
        blind = errors[(totals[:, None] - smooth).argmin(axis=0), np.arange(_BLOCKS)].sum()
        bias = max(float(blind - errors[totals.argmin()].sum()), 0.0)
        most = 1.0 if self._costs is None else float(self._costs.max())
        return min(self.mean(chosen.error) + bias, most)

    def own(self, scores: Floats) -> Floats:
        """The probability that the scores give each row's own class, plus a small allowance.

        So many sources can't show odds longer than one to their number, so no row counts as
        less likely than that. A few wrong labels then can't decide a log loss.
        """
        return np.asarray(_softmax(scores)[self._own] + 1 / (self.n_sources * self.n_classes))

    def log_loss(self, scores: Floats) -> float:
        return -self.mean(np.log(self.own(scores)))

    def temperature(self, scores: Floats) -> float:
        """The temperature with the least log loss, drawn toward 1 where rows are few."""
        scores = (scores - scores.max(axis=0)).astype(np.float32)
        prior_weight = 2 * float(self.weights @ self.weights)

        @cache
        def loss(power: float) -> float:
            # Rows that are all right would otherwise argue for ever more confidence.
            penalty = prior_weight * min(power * float(np.log(2)), 0) ** 2
            return penalty + self.log_loss(scores / 2**power)

        power: float = min(range(-1, 6), key=loss)
        for step in 0.5, 0.25, 0.125:
            power = min(power, power - step, power + step, key=loss)
        return float(2**power)

    def _rough_temperature(self, scores: Floats) -> float:
        """The power of two with about the least Brier score."""
        scores, temperature = scores.astype(np.float32), 1.0
        least = self.mean(self._brier(scores))
        while (loss := self.mean(self._brier(scores / (2 * temperature)))) < _GAIN * least:
            least, temperature = loss, 2 * temperature
        return temperature

    def _brier(self, scores: Floats) -> Floats:
        odds = _softmax(scores)
        return np.asarray(0.5 - odds[self._own] + np.einsum("cr,cr->r", odds, odds) / 2)


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(np.maximum(scores - scores.max(axis=0), -80))  # lower is slow in float32
    odds /= odds.sum(axis=0)
    return np.asarray(odds)


class Average(NamedTuple):
    """How to average two members, and the resulting log probabilities (m, rows), unnormalised."""

    weights: tuple[float, float]
    temperature: float
    scores: Floats


def best_average(held_out: HeldOut, first: Floats, second: Floats, prices: Floats) -> Average:
    """The average with the least log loss, given each member's calibrated log probabilities.

    A member is dropped if, even by an estimate one standard error too high, it saves less than the
    share of that loss that is its price. Where the loss is near 0, the share is of 0.1.
    """
    own = np.array([held_out.own(first), held_out.own(second)])
    weights, evidence = np.full(2, 0.5), held_out.n_sources * held_out.weights
    for _ in range(50):  # expectation-maximisation
        weights = weights * (own @ (evidence / (weights @ own))) + _PRIOR_ROWS
        weights /= weights.sum()
    both = average_of(held_out, first, second, float(weights[0]))
    losses = -np.log(held_out.own(both.scores))
    without = Average((1.0, 0.0), 1.0, first), Average((0.0, 1.0), 1.0, second)
    for alone, price in zip(without, prices[::-1], strict=True):
        gains = -np.log(held_out.own(alone.scores)) - losses
        doubt = standard_error(gains, held_out.weights, held_out.groups)
        if held_out.mean(gains) + doubt < price * (held_out.mean(losses) + 0.1):
            return alone
    return both


def average_of(held_out: HeldOut, first: Floats, second: Floats, weight: float) -> Average:
    """The calibrated average in which the first member has this weight."""
    scores = np.logaddexp(first + np.log(weight), second + np.log1p(-weight))
    temperature = held_out.temperature(scores)
    return Average((weight, 1 - weight), temperature, scores / temperature)


def probability_floor(n_rows: int, n_classes: int) -> float:
    """The least probability that so many rows can justify.

    A kind of row that the model gets wholly wrong may well be absent from n rows, if it is rarer
    than one in 4n.
    """
    return 1 / (4 * n_rows * n_classes)
