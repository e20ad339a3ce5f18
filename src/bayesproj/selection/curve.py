"""The held-out error at each size, with the whole forward search repeated inside each split.

The search's own loss would not do: among thousands of columns of noise, some always fit.
"""

from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.scoring import Scorer
from bayesproj.model.record import CurvePoint
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.selection.settings import SelectionSettings
from bayesproj.selection.subset_classifier import Finish, SubsetClassifier, finish
from bayesproj.selection.subset_fit import SubsetFit
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.scores import Validation
from bayesproj.validation.splits import Split, standard_error

#: Without groups, splits stop once so many rows are held out: to report, and to choose a size.
_ROWS_TO_REPORT, _ROWS_TO_CHOOSE = 1_000, 3_000
_MOST_SPLITS = 30
#: "auto" stops when so many further columns have not gained a standard error.
_PATIENCE = 6


class Curve(NamedTuple):
    """`points` follow the objective, which may be the worst pair's error, for single Gaussians."""

    points: tuple[CurvePoint, ...]
    size: int  # as asked for, or chosen
    finish: Finish


def selection_curve(
    summary: Summary, splits: list[Split], settings: SelectionSettings, sizes: range
) -> Curve | None:
    """The curve over `sizes`, or for "auto" until it levels off. None if nothing is held out."""
    automatic = settings.size == "auto"
    outer = _enough(summary, splits, _ROWS_TO_CHOOSE if automatic else _ROWS_TO_REPORT)
    if not outer:
        return None
    fits = [
        SubsetFit(summary.subset(split.train), _within(split, splits), settings, sizes[-1])
        for split in outer
    ]
    parts = [summary.sample.take(split.test) for split in outer]
    rows = summary.sample.take(np.concatenate([split.test for split in outer]))
    priors = np.mean([fit.priors for fit in fits], axis=0)
    weights, balanced = rows.balanced_weights(priors), rows.balanced_weights(1.0 * (priors > 0))
    if not weights.any():
        return None
    validation = Validation(parts, priors)
    points, influences, classifiers = [], [], {}
    for size in sizes:
        classifiers[size] = [fit.classifier(fit.forward(size)) for fit in fits]
        if settings.objective == "error":
            # Sizes that compete go on the validation's ledger, by which it corrects for the choice.
            judge = validation if automatic else Validation(parts, priors)
            fitted = [(fold.projection, fold.gaussians()) for fold in classifiers[size]]
            wrong, counted = judge.score(fitted).wrong, weights
        else:
            scores = np.hstack(list(map(_scores, classifiers[size], parts)))
            scores -= np.log(np.where(priors > 0, priors, 1))[:, None]
            wrong, counted = _worst_pair(scores, rows, balanced)
        error = float(np.average(wrong, weights=counted))
        spread = standard_error(wrong, counted, rows.groups)
        points.append(CurvePoint(size, error, spread))
        influences.append((wrong - error) * counted / counted.mean())
        best = _fewest_as_good(points, influences, rows) if automatic else size
        if automatic and (error == 0 or size >= best + _PATIENCE):
            break
    return Curve(tuple(points), best, finish(classifiers[best], validation, settings.n_subclasses))


def _fewest_as_good(points: list[CurvePoint], influences: list[Floats], rows: Rows) -> int:
    """The smallest size whose error is within a standard error of the least.

    That is the standard error of the difference: all sizes are scored on the same rows, so most
    of the uncertainty of each is shared.
    """
    best = min(range(len(points)), key=lambda place: points[place].error)
    for point, influence in zip(points[:best], influences, strict=False):
        spread = standard_error(influence - influences[best], np.ones(len(rows)), rows.groups)
        if point.error <= points[best].error + spread:
            return point.size
    return points[best].size


def _scores(classifier: SubsetClassifier, rows: Rows) -> Floats:
    points = rows.X[:, classifier.subset].T.astype(np.float64)
    return np.asarray(Scorer(classifier.gaussians()).scores(points))


def _worst_pair(scores: Floats, rows: Rows, weights: Floats) -> tuple[Floats, Floats]:
    """Which rows are on the wrong side in the worst pair, and weights that count only its rows."""
    beaten = scores > scores[rows.codes, np.arange(len(rows))]
    rates = np.array([np.bincount(rows.codes, weights * row, len(scores)) for row in beaten])
    rates += rates.T
    if not rates.any():
        return np.zeros(len(rows)), weights
    first, second = np.unravel_index(rates.argmax(), rates.shape)
    wrong = np.where(rows.codes == first, beaten[second], beaten[first])
    return 1.0 * wrong, weights * np.isin(rows.codes, (first, second))


def _enough(summary: Summary, splits: list[Split], n_rows: int) -> list[Split]:
    """The splits to repeat the search in. Of very many, they are spread evenly."""
    outer: list[Split] = []
    for split in splits[:: -(-len(splits) // _MOST_SPLITS) or 1]:
        if summary.sample.groups is None and sum(len(kept.test) for kept in outer) >= n_rows:
            break
        outer.append(split)
    return outer


def _within(outer: Split, splits: list[Split]) -> list[Split]:
    """The other splits, cut down to the training rows of one, and numbered as its subset is."""

    def cut(rows: Indices) -> Indices:
        return np.flatnonzero(np.isin(outer.train, rows))

    inner = (Split(cut(train), cut(test)) for train, test in splits)
    return [split for split in inner if len(split.train) and len(split.test)]
