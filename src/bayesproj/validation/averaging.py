"""Weighing the members of a model by their probabilities of rows that they were not fitted to."""

from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats
from bayesproj.validation.held_out import HeldOut
from bayesproj.validation.splits import standard_error

#: Before any rows are seen, the two members are credited with this many. The first has fewer,
#: since its held-out probabilities are flattered by the many choices that were made on them.
_PRIOR_ROWS = 2.0, 5.0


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
