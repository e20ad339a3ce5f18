"""Priors as users give them, as one number for each class."""

from typing import Any

import numpy as np

from bayesproj.gaussians.classes import checked_priors
from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.statistics.labels import show


def priors_for(labels: Labels, priors: Any) -> Floats:
    """Priors in the order of `labels`, from a sequence, a mapping by label, or "balanced"."""
    if isinstance(priors, str):
        if priors not in ("balanced", "equal"):
            raise ValueError(f'priors must be "balanced" or one number for each class: {priors!r}.')
        return np.full(len(labels), 1 / len(labels))
    if hasattr(priors, "keys"):  # a mapping, or a pandas Series such as `value_counts` gives
        priors = dict(priors)
        if odd := set(priors) ^ set(labels.tolist()):
            raise ValueError(
                f"priors must name exactly the classes, but differ at {min(map(show, odd))}."
            )
        priors = [priors[label] for label in labels.tolist()]
    return checked_priors(priors, len(labels))


def resolve_priors(labels: Labels, proportions: Floats, priors: Any) -> Floats:
    """The user's priors, or else the proportions. A class with no rows gets none."""
    return proportions if priors is None else among_present(priors_for(labels, priors), proportions)


def among_present(priors: Floats, counts: Floats) -> Floats:
    kept = np.where(counts > 0, priors, 0)
    if not kept.any():
        raise ValueError("the priors are 0 for every class that has rows.")
    return priors if counts.all() else kept / kept.sum()
