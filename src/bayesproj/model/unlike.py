"""Whether a whole input is unlike the training data, and the facts that show it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesproj.model.columns.association import SURPRISING
from bayesproj.model.columns.imputation import column_ranges
from bayesproj.model.novelty.record import ATYPICAL
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.quoting import quote
from bayesproj.runtime.wording import percent

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel

#: Fewer rows than this are no evidence against their file.
_FEWEST_ROWS = 20
#: `predict` looks at about so many rows, if a first few of them give it cause to.
_CHECKED_ROWS, _FIRST_ROWS = 64, 8
#: A shift of every row may leave none atypical, where training rows were few, but most below this.
_UNUSUAL = 0.1
#: A column's level has moved if it has done so by this many standard deviations.
_FAR_SHIFT = 1.5


class UnlikeWarning(UserWarning):
    """The rows given to `predict` or `predict_proba` are unlike the training data."""


def check_alike(
    model: "FittedModel",
    X: Floats,
    *,
    unit: str = "row",
    names: Sequence[str] | None = None,
    insist: bool = False,
) -> list[str]:
    """Refuse an input that is plainly unlike the training data, or return notes on it.

    X is a sample of the input, in the columns of `model.narrowed()`, which `names` names. If the
    user should `insist`, or the rows are too few to tell, the refusal becomes a note.
    """
    sample, usual = _Sample(model.narrowed(), X, names), model.novelty.usual_atypical
    if sample.plainly_unlike():
        if insist or sample.size < _FEWEST_ROWS:
            return [f"Most {unit}s are unlike the training data.{sample.facts()}"]
        raise ValueError(
            f"the input is unlike the training data.{sample.facts()} Correct the input, or insist "
            "with --any-units."
        )
    level = ATYPICAL
    if not _more_than_usual(sample.share_below(level), usual, sample.size):
        level, usual = _UNUSUAL, usual + _UNUSUAL * (1 - usual)
        if not sample.mostly_unusual():
            return []
    return [
        f"{percent(sample.share_below(level))} of the {unit}s sampled are atypical of every class "
        f"(p < {level}), against about {percent(usual)} in the training input, so the model's "
        f"accuracy may not hold for them.{sample.facts()}"
    ]


def checked_rows(n_rows: int) -> slice:
    """The rows that `predict` looks at. The step is odd, in case two kinds of row alternate."""
    return slice(None, None, n_rows // _CHECKED_ROWS | 1)


def complaints(model: "FittedModel", X: Floats) -> Iterator[str]:
    """What `predict` warns of, given a sample X in the columns of a narrowed model."""
    for category in model.columns.categories:
        unknown = category.unknown(X[:, _source(model, category.column)])
        if len(X) and _more_than_usual(float(unknown.mean()), category.other_share, len(X)):
            yield (
                f"In {percent(unknown.mean())} of the rows sampled, "
                f"{_title(model, None, category.column)} has a level that was rare or absent in "
                "training."
            )
    few = _Sample(model, X[:: len(X) // _FIRST_ROWS | 1], None)
    if few.share_below(ATYPICAL) or few.share_below(_UNUSUAL) > 0.5 or few.out_of_range():
        yield from check_alike(model, X, insist=True)


def with_usual_shares(model: "FittedModel", X: Floats) -> "FittedModel":
    """The model, knowing from a sample X how atypical its whole training input was.

    Most of a scene may be of kinds that nobody labelled, and the next scene is no worse for that.
    """
    sample = _Sample(model.narrowed(), X, None)
    atypical = max(sample.share_below(ATYPICAL), ATYPICAL)
    novelty = replace(model.novelty, usual_atypical=atypical, usual_gross=sample.gross_share())
    return replace(model, novelty=novelty)


class _Sample:
    """The rows of X that have enough left to judge, beside a narrowed model's training data."""

    def __init__(self, model: "FittedModel", X: Floats, names: Sequence[str] | None) -> None:
        self._model, self._names, self._scorer = model, names, model.novelty_scorer
        X, self._limits = model.through_steps(X), model.columns.limits
        cells = self._scorer.with_outliers(X, screened := self._limits.screen(X))
        self._cells = cells if screened.complete else cells[~model.columns.lacking(cells)]
        self._distances, self.size = self._scorer.distances(self._cells), len(self._cells)

    def share_below(self, level: float) -> float:
        """The share of the rows whose typicality is below this level."""
        return np.count_nonzero(self._p_values < level) / max(self.size, 1)

    def gross_share(self) -> float:
        return np.count_nonzero(self._scorer.gross(self._cells, self._distances)) / max(
            self.size, 1
        )

    def mostly_unusual(self) -> bool:
        usual, share = self._model.novelty.usual_atypical, self.share_below(_UNUSUAL)
        usual += _UNUSUAL * (1 - usual)
        return share > _most(usual) and _more_than_usual(share, usual, self.size)

    def plainly_unlike(self) -> bool:
        """Whether most rows are gross, or most columns have moved too far for any mix of classes.

        Atypical rows are not enough, since another year's crops may all be atypical and still be
        classified well.
        """
        if self.gross_share() > _most(self._model.novelty.usual_gross):
            return True
        enough = self.size >= _FEWEST_ROWS
        return enough and (self.out_of_range() or (self.mostly_unusual() and self._shifted()))

    def out_of_range(self) -> bool:
        """Whether most cells lie outside the training range, or far nearer 0 than any class does.

        Values in a much larger unit may all lie within one dark class, and so look typical.
        """
        cells, limits, step = self._cells, self._limits, self._model.columns
        outside = (cells < limits.minimum) | (cells > limits.maximum)
        outside[:, step.category_columns] = False
        # Where most of the training scene was of no class, most of the next may be out of range.
        if np.count_nonzero(outside) > _most(self._model.novelty.usual_atypical) * cells.size:
            return True
        if step.imputer is None:
            return False
        sizes = np.fmax.reduce(np.abs(cells), axis=0, initial=0)
        small = 2 * sizes < step.imputer.smallest_means[step.first_features]
        return bool(2 * np.count_nonzero(small[sizes > 0]) > np.count_nonzero(sizes))

    def facts(self) -> str:
        """A sentence, after a space, on the three columns whose level or spread has moved most."""
        (columns, _, shifts, spreads), limits = self._movements, self._limits
        change = shifts + np.abs(np.log(np.maximum(spreads, 0.1)))
        shown = columns[np.argsort(-change, kind="stable")[:3]].tolist()
        parts = [
            f"{_title(self._model, self._names, at)} runs from {low:.4g} to {high:.4g} "
            f"({limits.minimum[at]:.4g} to {limits.maximum[at]:.4g} in training)"
            for at, low, high in zip(shown, *column_ranges(self._cells[:, shown]), strict=True)
        ]
        return f" What has moved most: {'; '.join(parts)}." if parts else ""

    def _shifted(self) -> bool:
        """Whether most columns' medians lie far from the overall mean and from each class's."""
        (columns, medians, shifts, _), step = self._movements, self._model.columns
        if step.imputer is None or not len(columns):
            return False
        imputer = step.imputer.narrowed(step.first_features[columns].tolist())
        by_class = np.abs(imputer.gaussian.standardised(medians) - imputer.means)
        return bool(np.median([shifts, *by_class], axis=1).min() > _FAR_SHIFT)

    @cached_property
    def _p_values(self) -> Floats:
        return self._model.novelty.nearest_class.p_values(self._distances)

    @cached_property
    def _movements(self) -> tuple[Indices, Floats, Floats, Floats]:
        """The columns of numbers that can be compared, their medians, and how they have moved.

        That is the median's distance from the training mean, and the standard deviation, both in
        the training data's standard deviations.
        """
        step, gaussian = self._model.columns, self._model.novelty.ellipsoids.gaussian
        means, deviations = (x[step.first_features] for x in (gaussian.centre, gaussian.deviations))
        compared = (self._limits.minimum < self._limits.maximum) & (deviations > 0)
        compared[step.category_columns] = False
        columns = np.flatnonzero(compared & (self._cells == self._cells).any(axis=0))
        cells, deviations = self._cells[:, columns].astype(np.float64), deviations[columns]
        medians, spreads = np.nanmedian(cells, axis=0), np.nanstd(cells, axis=0)
        return columns, medians, np.abs(medians - means[columns]) / deviations, spreads / deviations


def _more_than_usual(share: float, usual: float, n_rows: int) -> bool:
    """Whether a share of some rows is far above the usual one, and chance does not explain that."""
    if share <= min(2 * usual + 8 * ATYPICAL, _most(usual)):
        return False
    # By Chernoff's bound, the chance is at most exp(−rows × divergence).
    found, expected = np.maximum([[share, 1 - share], [usual, 1 - usual]], ATYPICAL / 20)
    return bool(n_rows * found @ np.log(found / expected) > 1.5 * SURPRISING)


def _most(usual: float) -> float:
    """Half of the rows, beyond those that are usually so."""
    return (1 + usual) / 2


def _source(model: "FittedModel", column: int) -> int:
    """The input column that a column after the model's steps stands for."""
    return model.selected[column] if model.selected else column


def _title(model: "FittedModel", names: Sequence[str] | None, column: int) -> str:
    names, source = names or model.features.names, _source(model, column)
    return quote(names[source]) if names else f"column {source}"
