"""The smooth error of the Gaussian classifier on actual rows, which need not be Gaussian."""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.chain import Gradients, Objective, objective
from bayesproj.criteria.score_gradients import moment_gradients, point_gradients, symmetric_terms
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import FLOOR, Scorer, monomials
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import slices, thread_map

_BLOCK_VALUES = 2**18
#: From this many multiplications, blocks are dealt to lanes: the same lanes on any machine.
_THREADED_WORK, _LANES = 2**22, 2
#: Added before the log is taken, so that a descent ends once the rows are all but separated.
_NEGLIGIBLE = 1e-4


class LossShape(NamedTuple):
    """A row's loss is 1 − p^power, with p its class's posterior once scores are × `sharpness`.

    A low power keeps a gradient on rows that are well on the wrong side; a high sharpness makes
    the loss more nearly a count of errors.
    """

    sharpness: float
    power: float


class LossRows(NamedTuple):
    """Rows in single precision, with their classes. Leading axes are folds.

    Attributes
    ----------
    columns : (..., n, rows)
    own : (..., m, rows), 1 for the row's class
    weights : (..., rows), summing to 1
    stakes : (..., m, rows), how much it matters to lose to each class; None if the same for all
    """

    columns: Floats
    own: Floats
    weights: Floats
    stakes: Floats | None = None

    def part(self, rows: slice) -> "LossRows":
        columns, own, weights, stakes = self
        stakes = None if stakes is None else stakes[..., rows]
        return LossRows(columns[..., rows], own[..., rows], weights[..., rows], stakes)


def sample_loss(classes: GaussianClasses, rows: LossRows, shape: LossShape) -> Objective:
    """The log of the rows' mean loss, as a function of the projection, or of one for each fold.

    The rows move with the projection, and so do the Gaussians, one to a class, that classify them.
    """
    *lead, _, n_rows = rows.columns.shape

    def value_and_gradient(projection: Floats) -> tuple[float, Floats]:
        k, single = projection.shape[-2], projection.astype(np.float32)
        through_rows = np.zeros(projection.shape)

        def criterion(projected: GaussianClasses) -> Gradients:
            scorer = Scorer(projected)
            coefficients = (shape.sharpness * scorer.coefficients).astype(scorer.working_type)
            coefficients = coefficients.reshape(*lead, -1, coefficients.shape[1])

            def add_up(blocks: list[slice]) -> tuple[float, Floats, Floats]:
                value, sums, by_axes = 0.0, np.zeros(coefficients.shape), np.zeros(single.shape)
                for block in map(rows.part, blocks):
                    terms = monomials(
                        (single @ block.columns).astype(scorer.working_type, copy=False)
                    )
                    odds = exponentials(coefficients @ terms)
                    loss, by_odds = loss_of_odds(odds, block, shape.power)
                    odds *= by_odds
                    value += loss
                    sums += odds @ terms.mT
                    by_point = point_gradients(coefficients, odds, terms[..., : k + 1, :])
                    by_axes += by_point.astype(np.float32, copy=False) @ block.columns.mT
                return value, sums, by_axes

            work = n_rows * (coefficients.size + single.size)
            n_lanes = _LANES if work >= _THREADED_WORK else 1
            held = rows.weights.size * (2 * coefficients.shape[-2] + (k + 1) ** 2)
            n_blocks = n_lanes * -(-held // (n_lanes * _BLOCK_VALUES))
            blocks = slices(n_rows, max(-(-n_rows // n_blocks), 256))
            lanes = thread_map(add_up, [blocks[lane::n_lanes] for lane in range(n_lanes)])
            value, sums, by_axes = map(sum, zip(*lanes, strict=True))
            through_rows[:] = by_axes / shape.sharpness
            matrices = np.reshape(sums, scorer.coefficients.shape)[:, symmetric_terms(k)]
            by_moments = moment_gradients(scorer, matrices)
            return Gradients(max(value, 0.0) + _NEGLIGIBLE, *by_moments)

        value, gradient = objective(classes, criterion)(projection)
        gradient += through_rows
        return float(np.log(value)), gradient * (shape.sharpness * shape.power / value)

    return value_and_gradient


def exponentials(scores: Floats) -> Floats:
    """Scores (..., g, rows) become odds against each row's best."""
    scores -= scores.max(axis=-2, keepdims=True)
    return np.exp(np.maximum(scores, FLOOR, out=scores), out=scores)


def loss_of_odds(odds: Floats, rows: LossRows, power: float) -> tuple[float, Floats]:
    """The rows' loss given each class's odds, and its gradient in those odds, over `power`."""
    true = np.einsum("...cr,...cr->...r", odds, rows.own)
    total = (odds if rows.stakes is None else odds * rows.stakes).sum(axis=-2)
    gains = rows.weights * (true / total) ** power
    by_odds = rows.own * (-gains / true)[..., None, :]
    by_total = (gains / total)[..., None, :]
    by_odds += by_total if rows.stakes is None else by_total * rows.stakes
    return float((rows.weights - gains).sum(dtype=np.float64)), by_odds
