"""The search for axes under one shrinkage: starts, then refinement on the rows.

Axes come in and go out in the workspace's bases. White coordinates, in which the shrunk pooled
covariance is I and descent is well conditioned, never leave this file.
"""

from functools import cached_property

import numpy as np

from bayesproj.criteria.bhattacharyya import log_bound, sampled_pairs
from bayesproj.criteria.chain import Objective, objective
from bayesproj.criteria.sample_loss import sample_loss
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.record import MemberParameters
from bayesproj.projection.workspace import Workspace
from bayesproj.runtime.arrays import BLOCK_VALUES, Floats
from bayesproj.search.best import QUICK, best_projection, descend_error
from bayesproj.search.curve import CriterionName
from bayesproj.search.descent import Descent, best_basins, orthonormal
from bayesproj.search.perturbation import perturbation_projection
from bayesproj.search.starts import SPREAD_WEIGHTS, canonical, leading_axes, separation_matrices

#: Refinement is one schedule: every start takes the warm-up steps, the best goes on under a soft
#: loss, and from `SOFT_STEPS` on the loss is nearly a count of errors.
WARM_UP_STEPS, SOFT_STEPS = 6, 24
#: The sharpness and the power of each loss.
SOFT, _SHARP = (1.0, 0.3), (2.5, 0.16)
_FISHER, _BALANCED, _ = SPREAD_WEIGHTS


class AxisSearch:
    """Finds axes for the classes of a workspace under one shrinkage."""

    def __init__(self, space: Workspace, shrinkage: Shrinkage) -> None:
        self._space, self._shrinkage = space, shrinkage
        self._eigenvectors: dict[float, Floats] = {}
        self._found_starts: dict[int, list[Floats]] = {}
        #: (f, 1, d). White axes times these are axes in the bases.
        self.scales: Floats = (space.variances[:, None, :] + shrinkage.safe_ridge) ** -0.5

    def find(
        self,
        parameters: MemberParameters,
        given: Floats | None = None,
        criterion: CriterionName | None = None,
    ) -> Floats:
        """The axes that the parameters describe.

        A search goes on from the `given` axes, or else from fresh starts. With a `criterion`,
        those are sought thoroughly.
        """
        k, d = min(parameters.n_axes, self._space.width), self._space.width
        if parameters.start == "perturbation":
            white = [perturbation_projection(one, k).components for one in self._white]
            starts = [orthonormal(np.array(white))]
        elif k == d:
            return np.eye(d) * self.scales
        elif parameters.start == "features":
            starts = [self._features(k)]
        elif parameters.start == "spectral":
            starts = [self._spectral(k)]
        elif given is None:
            starts = self._starts(k, criterion)
        else:
            starts = [orthonormal(self._least_bound([self._whitened(given)])[0].point)]
        return self._refined(starts, 0, parameters.refinement_steps) * self.scales

    def refine(self, axes: Floats, first: int, last: int) -> Floats:
        """Take the refinement from step `first` of its schedule to step `last`."""
        if axes.shape[1] == self._space.width:
            return axes
        return self._refined([self._whitened(axes)], first, last) * self.scales

    def grow(self, axes: Floats, k: int) -> Floats:
        """The axes and the most promising others, k in all."""
        return self._grown(self._whitened(axes), k) * self.scales

    def optimum(self, k: int, criterion: CriterionName) -> Floats:
        """The papers' method in full: the best axes for the Gaussians themselves."""
        white = [best_projection(one, k, criterion).components for one in self._white]
        return np.array(white) * self.scales

    def guide(self, axes: Floats, k: int) -> Floats:
        """At least k axes on which to cluster rows, weighted by how much each separates.

        None counts for less than half of the best: modes can hide where moments don't differ.
        """
        white = self._grown(self._whitened(axes), max(min(k, self._space.width), axes.shape[1]))
        between, spread = self._separation
        values, vectors = np.linalg.eigh(white @ (between + _BALANCED * spread) @ white.mT)
        shares = 1 - 1 / (1 + np.maximum(values, 0)[:, :, None])
        weights = np.sqrt(shares + shares[:, -1:] + 1e-12)
        return np.asarray(weights * (vectors.mT @ white) * self.scales)

    def _starts(self, k: int, criterion: CriterionName | None) -> list[Floats]:
        """The best axes for the Gaussians, then other optima of the bound, then Fisher's axes."""
        if k in self._found_starts:
            return self._found_starts[k]
        spectral = [self._spectral(k, weight) for weight in SPREAD_WEIGHTS]
        optima = self._least_bound(spectral, len(spectral) if criterion else 1)
        starts = [orthonormal(found.point) for found in optima]
        if criterion == "bayes":
            # Sampled points turn with the basis; a canonical one gives the same path in any units.
            pairs = zip(self._white, starts[0], strict=True)
            least = [descend_error(one, canonical(one, axes)).point for one, axes in pairs]
            starts[0] = orthonormal(np.array(least))
        return self._found_starts.setdefault(k, [*starts, spectral[0]])

    def _spectral(self, k: int, spread_weight: float = _BALANCED) -> Floats:
        if spread_weight not in self._eigenvectors:
            between, spread = self._separation
            matrix = between + spread_weight * spread
            self._eigenvectors[spread_weight] = leading_axes(matrix, self._space.width)
        return self._eigenvectors[spread_weight][:, :k].copy()

    def _features(self, k: int) -> Floats:
        """The single features whose variances differ, then Fisher's axes.

        Among hundreds no eigenvector finds those: the noise in a whole covariance hides them.
        """
        space, starts = self._space, []
        fisher = self._spectral(k, _FISHER)
        features = [
            one.basis.feature_axes(one.basis.unequal[: k - min(one.n_fisher_axes, k // 2)])
            for one in space.sets
        ]
        for own, rest, scales in zip(features, fisher, self.scales, strict=True):
            padded = np.pad(own, ((0, 0), (0, space.width - own.shape[1])))
            starts.append(np.concatenate([padded / scales, rest])[:k])
        return np.asarray(np.linalg.qr(np.array(starts).mT)[0].mT)

    def _grown(self, white: Floats, k: int) -> Floats:
        """The given axes, and up to k in all from the most promising of the other directions."""
        if (missing := k - white.shape[1]) <= 0:
            return white[:, :k]
        between, spread = self._separation
        others = np.linalg.qr(white.mT, mode="complete")[0].mT[:, white.shape[1] :]
        separation = others @ (between + _BALANCED * spread) @ others.mT
        return np.concatenate([white, leading_axes(separation, missing) @ others], axis=1)

    def _least_bound(self, starts: list[Floats], finalists: int = 1) -> list[Descent]:
        """Descend the Bhattacharyya bound. Of many pairs, a sample is taken at the first start."""
        m, k = len(self._space.priors), starts[0].shape[1]
        most = max(2 * BLOCK_VALUES // (k**2 + 32), 4 * m)
        folds = zip(self._white, starts[0], strict=True)
        samples = [sampled_pairs(one.project(axes), most) for one, axes in folds]
        pairs, log_counts = zip(*samples, strict=True)
        first, second = np.hstack([np.add(own, fold * m) for fold, own in enumerate(pairs)])
        criterion = log_bound(self._shrunk, (first, second), np.hstack(log_counts))
        bound = self._of_white(objective(self._shrunk, criterion))
        return best_basins(bound, starts, finalists, WARM_UP_STEPS, WARM_UP_STEPS, QUICK.tolerance)

    def _refined(self, starts: list[Floats], first: int, last: int) -> Floats:
        # With few rows, small gains in their loss are gains on noise.
        tolerance = max(2e-4, 0.4 / float(self._space.sizes[0].sum()))
        for begin, end, shape in ((0, SOFT_STEPS, SOFT), (SOFT_STEPS, last, _SHARP)):
            if (n_steps := min(last, end) - max(first, begin)) > 0:
                warm_up = min(n_steps, WARM_UP_STEPS)
                loss = self._of_white(sample_loss(self._shrunk, self._space.loss_rows, shape))
                found = best_basins(loss, starts, 1, n_steps - warm_up, warm_up, tolerance)
                starts = [orthonormal(found[0].point)]
        return starts[0]

    def _of_white(self, function: Objective) -> Objective:
        """A function of axes in the bases, as a function of white axes."""

        def value_and_gradient(white: Floats) -> tuple[float, Floats]:
            value, gradient = function(white * self.scales)
            return value, gradient * self.scales

        return value_and_gradient

    def _whitened(self, axes: Floats) -> Floats:
        return np.asarray(np.linalg.qr((axes / self.scales).mT)[0].mT)

    @cached_property
    def _shrunk(self) -> GaussianClasses:
        """The classes of all sets in a row; large ones in single precision, if well pooled."""
        space = self._space
        covariances = self._shrinkage.apply(space.covariances, space.sizes, np.ones(space.width))
        if space.width >= 64 and self._shrinkage.borrowed(space.sizes).min() >= 1e-4:
            covariances = covariances.astype(np.float32)
        moments = np.concatenate(space.means), covariances.reshape(-1, space.width, space.width)
        return GaussianClasses.single(*moments, space.search_priors.ravel())

    @cached_property
    def _white(self) -> list[GaussianClasses]:
        """The shrunk classes of each set, in white coordinates."""
        space, covariances = self._space, self._shrunk.covariances
        products = (self.scales.mT * self.scales)[:, None].astype(covariances.dtype)
        moments = space.means * self.scales, covariances.reshape(space.covariances.shape) * products
        return list(map(GaussianClasses.single, *moments, space.search_priors))

    @cached_property
    def _separation(self) -> tuple[Floats, Floats]:
        """The `separation_matrices` of each set, both (f, d, d)."""
        between, spread = np.stack(list(map(separation_matrices, self._white)), axis=1)
        return between, spread
