"""Peters' section 3: the error has a kink where two classes coincide and win somewhere."""

import numpy as np

from bayesproj.criteria.lattice import normal_points
from bayesproj.criteria.partition import partition
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats, Mask

_TOLERANCE = 1e-12  # in white coordinates: what rounding leaves of an exact tie
_PROBES = 1024
_PROBE_SCALES = np.array([0.0, 1.0, 2.0, 4.0, 8.0])


def coinciding_classes(white: GaussianClasses) -> list[tuple[int, ...]]:
    """Groups of classes with the same weighted density, where that density wins somewhere.

    `white` has no zero priors. On one axis "somewhere" is exact. On more it means at one of some
    thousands of probes, out to where the group's mass is far below rounding.
    """
    return [group for group in _equal_classes(white) if _wins(white, group)]


def _equal_classes(white: GaussianClasses) -> list[tuple[int, ...]]:
    # Equal classes have equal sums of any function of their Gaussians, so sort by one such sum,
    # and compare in full only neighbours.
    features = np.column_stack(
        [np.log(white.weights), white.means, white.covariances.reshape(len(white.means), -1)]
    )
    tolerance = _TOLERANCE * (1 + np.abs(features).max(axis=1))
    keys = features @ np.random.default_rng(0).dirichlet(np.ones(features.shape[1]))
    class_keys = np.bincount(white.owners, keys)
    order = np.argsort(class_keys, kind="stable")
    groups = [[int(order[0])]]
    near = np.diff(class_keys[order]) <= np.bincount(white.owners, tolerance)[order[1:]]
    for last, number, is_near in zip(order[:-1], order[1:], near, strict=True):
        if is_near and _same(
            features, keys, tolerance, white.owners == last, white.owners == number
        ):
            groups[-1].append(int(number))
        else:
            groups.append([int(number)])
    return sorted(tuple(sorted(group)) for group in groups if len(group) > 1)


def _same(features: Floats, keys: Floats, tolerance: Floats, first: Mask, second: Mask) -> bool:
    ours, theirs = (features[which][np.argsort(keys[which])] for which in (first, second))
    return ours.shape == theirs.shape and bool(abs(ours - theirs).max() <= tolerance[first].max())


def _wins(white: GaussianClasses, group: tuple[int, ...]) -> bool:
    if white.n_features == 1:
        return bool(np.isin(partition(white).winners, group).any())
    k, scorer = white.n_features, Scorer(white)
    normal = normal_points(_PROBES, np.full((1, k + k % 2), 0.3), k)[0]
    for index in np.flatnonzero(white.owners == group[0]):
        spread = np.linalg.cholesky(white.covariances[index]) @ normal
        for scale in _PROBE_SCALES:
            if np.isin(scorer.decide(white.means[index, :, None] + scale * spread), group).any():
                return True
    return False
