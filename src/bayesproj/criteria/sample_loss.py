"""The smooth error of the Gaussian classifier on actual rows, which need not be Gaussian."""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.chain import Gradients, Objective, objective
from bayesproj.criteria.score_gradients import moment_gradients
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer, monomials
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import slices, thread_map

_BLOCK_VALUES = 2**18
#: Above this many multiplications, blocks are dealt to lanes: the same lanes on any machine.
_THREADED_WORK, _LANES = 2**24, 4
#: Scores further below the best count as this far: float32 is slow below exp(−87).
_FLOOR = -50.0
#: Beyond this squared distance of a Gaussian from the origin, float32 scores are too rough.
_FLOAT32_REACH = 1e3
#: Added before the log is taken, so that a descent ends once the rows are all but separated.
_NEGLIGIBLE = 1e-4


class LossShape(NamedTuple):
    """A row's loss is 1 − p^power, with p its class's posterior once scores are × `sharpness`.

    A low power keeps pulling on rows that are well on the wrong side; a high sharpness makes the
    loss more nearly a count of errors.
    """

    sharpness: float
    power: float


class SampleLoss:
    """The log of the rows' mean loss, as a function of the projection.

    The rows move with the projection, and so do the Gaussians that classify them. `columns` holds
    the rows as columns, (n, rows), in float32 for speed; `weights` sum to 1.
    """

    def __init__(
        self, classes: GaussianClasses, columns: Floats, codes: Indices, weights: Floats
    ) -> None:
        self._classes, self._columns = classes, columns
        self._own = (classes.owners[:, None] == codes).astype(np.float32)
        self._weights = weights.astype(np.float32)

    def objective(self, shape: LossShape) -> Objective:
        def value_and_gradient(projection: Floats) -> tuple[float, Floats]:
            points = projection.astype(np.float32) @ self._columns
            value, gradient = objective(
                self._classes, lambda projected: self._gradients(projected, points, shape)
            )(projection)
            gradient += points @ self._columns.T
            value += _NEGLIGIBLE
            return float(np.log(value)), gradient * (shape.sharpness * shape.power / value)

        return value_and_gradient

    def _gradients(self, projected: GaussianClasses, points: Floats, shape: LossShape) -> Gradients:
        """The loss and its gradients, over sharpness × power. `points` becomes their gradient."""
        scorer = Scorer(projected)
        n_gaussians, k = projected.means.shape
        dtype = np.float32 if scorer.reach < _FLOAT32_REACH else np.float64
        coefficients = (shape.sharpness * scorer.coefficients).astype(dtype)
        # A score's slope in the point z is P (m − z): a matrix for each Gaussian, times (1, z).
        matrices = np.concatenate(
            [scorer.coefficients[:, 1 : k + 1, None], -scorer.whiteners.mT @ scorer.whiteners],
            axis=2,
        )
        matrices = matrices.reshape(n_gaussians, -1).astype(coefficients.dtype)

        def add_up(blocks: list[slice]) -> tuple[float, Floats]:
            value, sums = 0.0, np.zeros(coefficients.shape)
            for block in blocks:
                terms = monomials(points[:, block].astype(dtype, copy=False))
                loss, by_score = self._loss_and_gradient(coefficients @ terms, block, shape.power)
                value += loss
                sums += by_score @ terms.T
                mixed = (matrices.T @ by_score).reshape(k, k + 1, -1)
                points[:, block] = np.einsum("ijr,jr->ir", mixed, terms[: k + 1])
            return value, sums

        n_rows = points.shape[1]
        blocks = slices(n_rows, max(512, _BLOCK_VALUES // (2 * n_gaussians + k * (k + 1))))
        n_lanes = _LANES if n_rows * coefficients.size > _THREADED_WORK else 1
        values, sums = zip(
            *thread_map(add_up, [blocks[lane::n_lanes] for lane in range(n_lanes)]), strict=True
        )
        return Gradients(max(sum(values), 0.0), *moment_gradients(scorer, sum(sums[1:], sums[0])))

    def _loss_and_gradient(
        self, scores: Floats, block: slice, power: float
    ) -> tuple[float, Floats]:
        """A block's loss, and its slope in each score, which overwrites the scores."""
        scores -= scores.max(axis=0)
        odds = np.exp(np.maximum(scores, _FLOOR, out=scores), out=scores)
        right = odds * self._own[:, block]
        true, total, weights = right.sum(axis=0), odds.sum(axis=0), self._weights[block]
        gains = weights * (true / total) ** power
        odds *= gains / total
        right *= gains / true
        odds -= right
        return float((weights - gains).sum(dtype=np.float64)), odds
