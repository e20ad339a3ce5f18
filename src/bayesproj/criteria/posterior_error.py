"""The Bayes error on fixed points that move with the classes: a criterion that descends smoothly.

Each Gaussian carries its points along, y = m + L z, and the error is the weighted mean of
1 − max posterior. A descent can overfit the points, so judge its result on others.
"""

import numpy as np

from bayesproj.criteria.chain import Gradients
from bayesproj.criteria.contest import contest, gaussian_densities
from bayesproj.criteria.lattice import normal_points, random_shifts
from bayesproj.criteria.score_gradients import ScoredPoints
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.threads import slices, thread_map

_BLOCK_VALUES = 2**17
_LEAST_EACH = 4


class PosteriorError:
    """The log of the error on about `n_points` points, for `present` classes on k axes."""

    def __init__(self, n_gaussians: int, k: int, n_points: int, rng: np.random.Generator) -> None:
        each = 2 ** round(np.log2(max(n_points / n_gaussians, _LEAST_EACH)))
        self._normal = normal_points(each, random_shifts(rng, n_gaussians, k), k)

    def __call__(self, projected: GaussianClasses) -> Gradients:
        return self._evaluate(projected, derivatives=True)

    def value(self, projected: GaussianClasses) -> float:
        """The value alone, at about half the cost."""
        return self._evaluate(projected, derivatives=False).value

    def _evaluate(self, projected: GaussianClasses, derivatives: bool) -> Gradients:
        scorer, factors = Scorer(projected), np.linalg.cholesky(projected.covariances)
        (n_gaussians, k, each), weights = self._normal.shape, projected.weights
        size = max(256, _BLOCK_VALUES // scorer.width)
        blocks = [
            (owners, part)
            for owners in slices(n_gaussians, max(1, size // each))
            for part in slices(each, size)
        ]

        def of_lane(lane: list[tuple[slice, slice]]) -> tuple[Floats, Floats, Floats, Floats]:
            total, means = np.zeros(()), np.zeros((n_gaussians, k))
            covariances, by_factor = np.zeros((2, n_gaussians, k, k))
            for owners, part in lane:
                normal = self._normal[owners, :, part]
                points = factors[owners] @ normal + projected.means[owners, :, None]
                scored = ScoredPoints(scorer, points.transpose(1, 0, 2).reshape(k, -1))
                found = contest(scored.scores, projected)
                shares = np.repeat(weights[owners] / each, normal.shape[2])
                totals = found.won + found.lost
                total += shares @ (found.lost / totals)
                if not derivatives:
                    continue
                # lost / (won + lost) rises with each loser's score and falls with the winner's.
                by_score = gaussian_densities(found, projected, winners_by=-found.lost / found.won)
                by_score *= shares * found.won / totals**2
                by_mean, by_covariance = scored.by_moments(by_score)
                by_point = scored.by_points(by_score).reshape(k, len(normal), -1).transpose(1, 0, 2)
                means += by_mean
                covariances += by_covariance
                means[owners] += by_point.sum(axis=2)
                by_factor[owners] += by_point @ normal.mT
            return total, means, covariances, by_factor

        n_lanes = min(4, 1 + len(blocks) // 4)
        lanes = thread_map(of_lane, (blocks[i::n_lanes] for i in range(n_lanes)))
        total, means, covariances, by_factor = (sum(parts) for parts in zip(*lanes, strict=True))
        # Back through the Cholesky factorisation.
        inner = (factors.mT @ by_factor) * (np.tri(k) - np.eye(k) / 2)
        covariances = covariances + scorer.whiteners.mT @ (inner + inner.mT) @ scorer.whiteners / 2
        return Gradients(float(np.log(total)), np.asarray(means / total), covariances / total)
