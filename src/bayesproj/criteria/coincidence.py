"""Peters' section 3: the error has a kink where two classes coincide and win somewhere."""

import numpy as np

from bayesproj.criteria.boundaries import decision_rule
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer

_TOLERANCE = 1e-12  # between log densities: what rounding leaves of an exact tie
_N_PROBES = 4096


def coinciding_classes(white: GaussianClasses) -> list[tuple[int, ...]]:
    """Groups of classes with the same weighted density, where that density wins somewhere.

    Every prior must be positive. Classes count as the same if their log densities agree at the
    means of all the Gaussians and at a random point beside each.
    """
    scorer, rng = Scorer(white), np.random.default_rng(0)
    points = np.vstack([white.means, white.means + rng.normal(size=white.means.shape)])
    scores = scorer.scores(points.T)
    totals = np.array(
        [np.logaddexp.reduce(scores[white.owners == own]).mean() for own in range(white.n_classes)]
    )
    same = np.isclose(totals[:, None], totals, rtol=_TOLERANCE, atol=_TOLERANCE)
    groups = {tuple(np.flatnonzero(row).tolist()) for row in same if row.sum() > 1}
    return sorted(group for group in groups if _wins_somewhere(scorer, group, rng))


def _wins_somewhere(scorer: Scorer, group: tuple[int, ...], rng: np.random.Generator) -> bool:
    """Exact on one axis. On more, it is tested at random points near and far from the group."""
    white = scorer.classes
    if white.n_features == 1:
        return bool(np.isin(decision_rule(white).winners, group).any())
    own = white.owners == group[0]
    normal = rng.normal(size=(white.n_features, _N_PROBES)) * np.linspace(0, 8, _N_PROBES)
    probes = white.means[own, :, None] + np.linalg.cholesky(white.covariances[own]) @ normal
    return bool(np.isin(scorer.decide(np.hstack(list(probes))), group).any())
