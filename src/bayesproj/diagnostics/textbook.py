"""The classic measures of separability, from unshrunk covariances, as other tools print them."""

from typing import NamedTuple

import numpy as np

from bayesproj.criteria.diagonal_pairs import diagonalise
from bayesproj.criteria.pair_error import integrate, pair_blocks
from bayesproj.gaussians.classes import GaussianClasses, whiten
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import thread_map


class TextbookMeasures(NamedTuple):
    """Each measure for classes i < j at [i, j] of an (m, m) matrix; NaN where one is singular."""

    bhattacharyya: Floats
    mean_part: Floats
    covariance_part: Floats
    jeffries_matusita: Floats
    transformed_divergence: Floats
    bayes_error: Floats


def textbook_measures(
    means: Floats, covariances: Floats, codes: Indices, n_classes: int
) -> TextbookMeasures:
    """From the moments of the classes that are not singular, whose increasing numbers are `codes`.

    Every measure is a sum over the axes on which both covariances of a pair are diagonal.
    """
    table = np.full((len(TextbookMeasures._fields), n_classes, n_classes), np.nan)
    if (g := len(codes)) < 2:
        return TextbookMeasures(*table)
    white, _ = whiten(GaussianClasses.single(means, covariances, np.full(g, 1 / g)))
    ones, others = np.triu_indices(g, 1)

    def fill(block: slice) -> None:
        pairs, _ = diagonalise(white, (ones[block], others[block]))
        first, second, differences, log_weights = pairs
        errors = np.exp(integrate(pairs._replace(log_weights=0 * log_weights - np.log(2)))[0])
        mean_part = (differences**2).sum(axis=1) / 8
        covariance_part = np.maximum(-np.log(first * second).sum(axis=1) / 4, 0)
        divergence = (((first - second) ** 2 / 2 + differences**2) / (first * second)).sum(axis=1)
        table[:, codes[ones[block]], codes[others[block]]] = (
            distance := mean_part + covariance_part,
            mean_part,
            covariance_part,
            -2 * np.expm1(-distance),
            -2 * np.expm1(-divergence / 8),
            np.minimum(errors, 0.5),
        )

    thread_map(fill, pair_blocks(len(ones), white.n_features))
    return TextbookMeasures(*table)
