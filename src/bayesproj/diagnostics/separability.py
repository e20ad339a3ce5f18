"""Which classes can be told apart: the classic measures, and a cross-validated error."""

from typing import Any, NamedTuple

import numpy as np

from bayesproj.criteria.pair_error import diagonalise, integrate, pair_blocks
from bayesproj.diagnostics.inspection import large_classes, redundant_columns
from bayesproj.diagnostics.pair_validation import held_out_pairs, simulated_rows
from bayesproj.gaussians.classes import GaussianClasses, whiten
from bayesproj.model.columns.fit import fit_columns
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.threads import single_threaded_blas, thread_map
from bayesproj.runtime.wording import warn_of
from bayesproj.statistics.copies import merged
from bayesproj.statistics.labels import check_learnable
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.held_out import CLEAR

MAX_COMPARED_CLASSES = 500
#: The verdict on errors below each bound.
_GRADES = ((0.05, "well separable"), (0.15, "moderately separable"), (0.4, "poorly separable"))
#: An error that luck could explain is "not separable" from here up, and inconclusive below.
_NEAR_CHANCE = 0.3


class ClassPair(NamedTuple):
    """How well two classes separate. A value that does not exist is NaN.

    Attributes
    ----------
    class_a, class_b : their labels
    held_out_error : the cross-validated error of the two alone, at equal priors, so that 0.5 is
        guessing. NaN if one has a single row or a single group.
    standard_error : of that error, allowing for groups and for what cross-validation adds
    verdict : "well separable" (under 5%), "moderately separable" (under 15%), "poorly separable"
        (under 40%), "not separable", "too few samples to tell" or "untested"
    bhattacharyya : B, the sum of `mean_part` and `covariance_part`. This and the rest take the
        sample covariances for the truth, and are NaN if one is singular.
    jeffries_matusita : 2 (1 − exp(−B)), on the scale from 0 to 2
    transformed_divergence : 2 (1 − exp(−D / 8)), from 0 to 2, with D the symmetric KL divergence
    bayes_error : the exact error of the two Gaussians, at equal priors
    """

    class_a: Any
    class_b: Any
    held_out_error: float
    standard_error: float
    verdict: str
    bhattacharyya: float
    mean_part: float
    covariance_part: float
    jeffries_matusita: float
    transformed_divergence: float
    bayes_error: float


def separability(
    X: Any, y: Any = None, *, sample_weight: Any = None, groups: Any = None, random_state: int = 0
) -> list[ClassPair]:
    """One record for each pair of classes, the worst first; `pandas.DataFrame` accepts the list.

    Parameters
    ----------
    X : array or data frame of shape (rows, n), ClassStatistics or GaussianClasses
        Rows may have missing values and categories. Statistics are validated on Gaussian rows
        drawn to match them. For Gaussian classes, `held_out_error` is their `bayes_error`.
    y, sample_weight, groups : arrays of shape (rows,); only with rows
        Labels, frequencies, and the field, speaker or patient, which is held out whole.
    random_state : int
        Seeds the folds.

    Returns
    -------
    list of ClassPair

    References
    ----------
    Kailath (1967), "The divergence and Bhattacharyya distance measures in signal selection".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> worst = separability(*load_iris(return_X_y=True))[0]
    >>> worst.class_a, worst.class_b, round(worst.jeffries_matusita, 2)
    (1, 2, 1.72)
    """
    if not isinstance(X, ClassStatistics | GaussianClasses):
        if y is None:
            raise ValueError("rows need their labels: call separability(X, y).")
        rows = Rows.checked(X, y, sample_weight, groups)
        return class_pairs(Summary.of(rows, seed=random_state))
    if not (y is None and sample_weight is None and groups is None):
        raise ValueError(f"y, sample_weight and groups go with rows, not with {type(X).__name__}.")
    if isinstance(X, GaussianClasses) and len(X.means) > X.n_classes:
        raise ValueError("separability needs one Gaussian for each class, but some have several.")
    return class_pairs(X, random_state)


@single_threaded_blas()
def class_pairs(
    source: Summary | ClassStatistics | GaussianClasses, seed: int = 0
) -> list[ClassPair]:
    """The table of `separability`. A summary brings its own seed."""
    labels = np.arange(source.n_classes) if isinstance(source, GaussianClasses) else source.labels
    if not isinstance(source, GaussianClasses):
        check_learnable(labels, source.sizes)
    if (m := len(labels)) > MAX_COMPARED_CLASSES:
        raise ValueError(
            f"there are {m:,} classes, and the limit for a table of every pair is "
            f"{MAX_COMPARED_CLASSES}. Compare some of them at a time."
        )
    held_out: tuple[Floats, Floats, Floats]
    if isinstance(source, GaussianClasses):
        present, order = np.arange(m), np.argsort(source.owners)
        textbook = _textbook_measures(source.means[order], source.covariances[order], present, m)
        held_out = textbook[-1], np.zeros((m, m)), np.zeros((m, m))
    else:
        if isinstance(source, Summary):
            warn_of((prepared := fit_columns(source)).notes)
            source, rows = prepared.summary, merged(prepared.summary)
        else:
            rows = Summary.of(simulated_rows(source, seed), seed=seed)
        present, held_out = np.flatnonzero(source.counts), held_out_pairs(rows)
        # Redundant columns are left out, since they would make every class singular.
        codes, means, covariances, flat, _ = large_classes(source, list(redundant_columns(source)))
        textbook = _textbook_measures(means[~flat], covariances[~flat], codes[~flat], m)
    first, second = (present[side] for side in np.triu_indices(len(present), 1))
    distances = textbook[0, first, second]
    order = np.lexsort((distances, -held_out[0][first, second].round(9)))  # NaN sorts last
    first, second = first[order], second[order]
    errors, spreads, chance = (values[first, second].tolist() for values in held_out)
    verdicts = map(_verdict, errors, spreads, chance)
    names = labels[first].tolist(), labels[second].tolist()
    measures = (values[first, second].tolist() for values in textbook)
    return list(map(ClassPair, *names, errors, spreads, verdicts, *measures))


def _verdict(error: float, standard_error: float, chance_spread: float) -> str:
    if np.isnan(error):
        return "untested"
    if error + CLEAR * max(standard_error, chance_spread) >= 0.5:
        return "not separable" if error >= _NEAR_CHANCE else "too few samples to tell"
    return next((words for bound, words in _GRADES if error < bound), "not separable")


def _textbook_measures(means: Floats, covariances: Floats, codes: Indices, m: int) -> Floats:
    """The last six fields of `ClassPair`, (6, m, m), for i < j; NaN where a class is singular.

    The moments are those of the other classes, whose increasing numbers are `codes`. Every measure
    is a sum over the axes on which both covariances of a pair are diagonal.
    """
    table = np.full((6, m, m), np.nan)
    if (g := len(codes)) < 2:
        return table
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
    return table
