"""Peters' section 3: the error has a kink where two classes coincide and win somewhere."""

import numpy as np

from bayesproj.criteria.line import PROBES
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer


def coinciding_classes(white: GaussianClasses) -> list[tuple[int, ...]]:
    """Groups of classes with the same weighted density, where that density wins somewhere.

    Every prior must be positive. Classes count as the same if their log densities have the same
    average, to rounding, over random points. Whether they win is tested at points near and far.
    """
    scorer, rng, groups = Scorer(white), np.random.default_rng(0), set()
    scores = scorer.scores((white.means + rng.normal(size=white.means.shape)).T)
    members = white.owners == np.arange(white.n_classes)[:, None]
    averages = np.array([np.logaddexp.reduce(scores[own]).mean() for own in members])
    same = np.isclose(averages[:, None], averages, rtol=1e-12, atol=1e-12)
    for number in np.flatnonzero(same.sum(axis=1) > 1):
        normal = rng.normal(size=(white.n_features, PROBES)) * np.linspace(0, 8, PROBES)
        own, group = members[number], np.flatnonzero(same[number]).tolist()
        probes = white.means[own, :, None] + np.linalg.cholesky(white.covariances[own]) @ normal
        if np.isin(scorer.decide(np.hstack(list(probes))), group).any():
            groups.add(tuple(group))
    return sorted(groups)
