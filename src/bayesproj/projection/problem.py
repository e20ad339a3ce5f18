"""The search for axes in one workspace under one shrinkage: starts, then refinement on the rows."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from bayesproj.criteria.bhattacharyya import closest_pairs, log_bound
from bayesproj.criteria.chain import objective
from bayesproj.criteria.sample_loss import LossShape, SampleLoss
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.projection.workspace import Workspace
from bayesproj.runtime.arrays import Floats
from bayesproj.search.descent import descend
from bayesproj.search.pair_starts import pair_starts
from bayesproj.search.perturbation import perturbation_projection
from bayesproj.search.starts import SPREAD_WEIGHTS, leading_axes, separation_matrices

#: Where axes come from. A number is a spectral start with that weight on the covariances,
#: followed by a descent of the Bhattacharyya bound; "given" is axes found earlier.
Origin: TypeAlias = float | Literal["fisher", "perturbation", "given"]
ORIGINS: tuple[Origin, ...] = ("fisher", *SPREAD_WEIGHTS)
#: The one origin to try where there is time for no more.
BALANCED = SPREAD_WEIGHTS[1]

#: Refinement is one schedule: starts race for its first steps, the winner goes on under a soft
#: loss, and from `SOFT_STEPS` on the loss is nearly a count of errors.
RACE_STEPS, SOFT_STEPS = 6, 24
_SOFT, _SHARP = LossShape(1.0, 0.3), LossShape(2.5, 0.16)
_LOSS_TOLERANCE = 2e-4
_BOUND_STEPS, _BOUND_TOLERANCE = 12, 1e-3
_GUIDE_AXES = 12
_PAIR_VALUES = 2**18


class Candidate(NamedTuple):
    value: float  # of the last thing that was descended
    axes: Floats
    origin: Origin


class Problem:
    """Axes go in and come out in the workspace's frame; each descent runs in white coordinates."""

    def __init__(self, space: Workspace, shrinkage: Shrinkage) -> None:
        self.space = space
        self.shrinkage = shrinkage
        self.scales = space.whitening(shrinkage)
        # With few rows, small gains in their loss are gains on noise.
        self._tolerance = max(_LOSS_TOLERANCE, 0.4 / float(space.sizes.sum()))

    @cached_property
    def white(self) -> GaussianClasses:
        return self.space.white(self.shrinkage)

    def whitened(self, axes: Floats) -> Floats:
        """Orthonormal axes for the white classes; multiplying by `scales` takes them back."""
        return np.asarray(np.linalg.qr((axes / self.scales).T)[0].T)

    def starts(self, k: int, origins: Iterable[Origin]) -> list[Candidate]:
        """A start from each origin, less those that end where an earlier one did."""
        found: list[Candidate] = []
        for origin in origins:
            start = self.start(k, origin)
            if all(abs(start.value - other.value) > 2 * _BOUND_TOLERANCE for other in found):
                found.append(start)
        return found

    def start(self, k: int, origin: Origin) -> Candidate:
        """At most k axes, since a fold may span fewer. The value is the log of the bound."""
        k = min(k, self.space.width)
        if origin == "perturbation":
            found = perturbation_projection(self.white, k)
            return Candidate(-np.inf, found.components * self.scales, origin)
        weight = origin if isinstance(origin, float) else SPREAD_WEIGHTS[0]
        between, spread = self._separation
        axes = leading_axes(between + weight * spread, k) * self.scales
        n_steps = 0 if origin == "fisher" else _BOUND_STEPS
        return self.descend_bound(Candidate(np.inf, axes, origin), n_steps)

    def two_class_starts(self, k: int) -> list[Candidate]:
        """For two Gaussians, the best start from their curve: at k = 1, the global optimum."""
        if len(self.space.sizes) > 2:
            return []
        found = pair_starts(self.white, np.eye(k, self.space.width), most=1)
        return [self.descend_bound(Candidate(np.inf, a * self.scales, "given")) for a in found]

    def grown(self, axes: Floats, k: int) -> Candidate:
        """The given axes, and up to k in all from the most promising of the other directions."""
        white = self.whitened(axes[:k])
        if (missing := min(k, self.space.width) - len(white)) > 0:
            between, spread = self._separation
            others = np.linalg.qr(white.T, mode="complete")[0].T[len(white) :]
            promise = others @ (between + BALANCED * spread) @ others.T
            white = np.concatenate([white, leading_axes(promise, missing) @ others])
        return Candidate(np.inf, white * self.scales, "given")

    def guide(self, axes: Floats) -> Floats:
        """Where to cluster rows. Few axes would hide the modes that other axes could part."""
        wider = self.grown(axes, max(len(axes), _GUIDE_AXES)).axes
        return self.whitened(wider) * self.scales

    def descend_bound(self, start: Candidate, n_steps: int = _BOUND_STEPS) -> Candidate:
        """Descend the Bhattacharyya bound of the pairs that lie closest on the start's axes."""
        axes = self.whitened(start.axes)
        most = max(_PAIR_VALUES // (len(axes) ** 2 + 32), 4 * len(self.space.sizes))
        pairs = closest_pairs(self.white.project(axes), most)
        bound = objective(self.white, log_bound(self.white, pairs))
        found = descend(bound, axes, _BOUND_TOLERANCE, n_steps)
        return Candidate(found.value, found.point * self.scales, start.origin)

    def refine(self, start: Candidate, first: int, last: int) -> Candidate:
        """Take the refinement from step `first` of its schedule to step `last`."""
        if len(start.axes) == self.space.width:
            return start
        for begin, end, shape in ((0, SOFT_STEPS, _SOFT), (SOFT_STEPS, last, _SHARP)):
            if (n_steps := min(last, end) - max(first, begin)) > 0:
                loss = self._loss.objective(shape)
                found = descend(loss, self.whitened(start.axes), self._tolerance, n_steps)
                start = Candidate(found.value, found.point * self.scales, start.origin)
        return start

    def race(self, starts: list[Candidate], n_steps: int) -> Candidate:
        """The best of the starts after `n_steps` of refinement; with none, the lowest bound."""
        heat = min(n_steps, RACE_STEPS) if len(starts) > 1 else 0
        winner = min((self.refine(start, 0, heat) for start in starts), key=lambda c: c.value)
        return self.refine(winner, heat, n_steps)

    @cached_property
    def _separation(self) -> tuple[Floats, Floats]:
        return separation_matrices(self.white)

    @cached_property
    def _loss(self) -> SampleLoss:
        columns, codes, weights = self.space.loss_rows
        white_columns = columns * self.scales[:, None].astype(np.float32)
        return SampleLoss(self.white, white_columns, codes, weights)
