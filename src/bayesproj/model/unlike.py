"""How a whole input differs from the training data: in its cells, its levels or its values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bayesproj.model.columns.imputation import column_ranges
from bayesproj.model.novelty.record import ATYPICAL
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.wording import counted, listing, percent, quote
from bayesproj.statistics.levels import Levels

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel

#: Fewer rows than this are no evidence against their file.
_FEWEST_ROWS = 20
#: `predict` looks at about so many rows, and measures them all if a first eight give it cause to.
CHECKED_ROWS = 64
#: A shift of every row may leave none atypical, where training rows were few, but most below this.
_UNUSUAL = 0.1
#: A column's level has moved if it has done so by this many standard deviations.
_FAR_SHIFT = 1.5


class BadCellCounter:
    """Counts such cells by column over the batches of a pass, and keeps an example of each kind.

    The batches have the columns of a narrowed model, which `names` names.
    """

    def __init__(self, model: "FittedModel", names: Sequence[str]) -> None:
        self._model, self._sources = model, model.selected or range(len(names))
        self._names = model.column_titles(names)
        self._missing, self._outliers, self._unknown = np.zeros((3, len(self._names)), np.int64)
        self._examples: dict[int | None, str] = {}

    def add(self, X: Floats, levels: Levels, row_numbers: Indices) -> None:
        X, columns = self._model.through_steps(X), self._model.columns
        for category in columns.categories:
            at, codes = category.column, X[:, category.column]
            if len(unknown := codes[category.unknown(codes)]):
                self._unknown[at] += len(unknown)
                self._examples.setdefault(at, quote(levels[self._sources[at]][unknown[0]]))
        cells, complete, outliers = columns.limits.screen(X)
        if not complete:
            self._missing += np.isnan(cells).sum(axis=0)
        if outliers is not None:
            self._outliers += outliers.sum(axis=0)
            row, at = np.argwhere(outliers)[0]
            self._examples.setdefault(None, f"{X[row, at]:.7g} in row {row_numbers[row]}")

    @property
    def notes(self) -> Iterator[str]:
        if count := self._missing.sum():
            yield f"{counted(count, 'cell')} had no value, in {self._of(self._missing)}."
        yield from self.surprises

    @property
    def surprises(self) -> Iterator[str]:
        """The notes on cells that hold something unlike anything in training."""
        if count := self._outliers.sum():
            yield (
                f"Far outside the training range: {counted(count, 'outlier')} in "
                f"{self._of(self._outliers)}, such as {self._examples[None]}."
            )
        for at in np.flatnonzero(self._unknown)[:3].tolist():
            yield (
                f"In {counted(self._unknown[at], 'row')}, {quote(self._names[at])} has a level "
                f"that was rare or absent in training, such as {self._examples[at]}."
            )

    def _of(self, counts: Indices) -> str:
        return listing([name for name, count in zip(self._names, counts, strict=True) if count])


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

    Atypical rows are not enough to refuse it, since another year's crops may all be atypical and
    still be classified well. Most rows must be gross, or most columns must have moved too far for
    any mix of the classes.

    X is a sample of the input, in the columns of `model.narrowed()`, which `names` names. If the
    user should `insist`, or the rows are too few to tell, the refusal becomes a note.
    """
    model, novelty = model.narrowed(), model.novelty
    cells, p_values, gross = _measured(model, X)
    level, usual, enough = ATYPICAL, novelty.usual_atypical, len(cells) >= _FEWEST_ROWS
    usual_unusual = usual + _UNUSUAL * (1 - usual)
    unusual = _mostly(p_values < _UNUSUAL, usual_unusual)
    moved = enough and (_out_of_range(model, cells) or (unusual and _shifted(model, cells)))
    if moved or _mostly(gross, novelty.usual_gross):
        facts = _facts(model, cells, names)
        # A model of one class is meant for inputs that may be mostly of other kinds.
        if insist or not enough or len(model.classes_) == 1:
            return [f"Most {unit}s are unlike the training data.{facts}"]
        raise ValueError(
            f"the input is unlike the training data.{facts} Correct the input, or insist with "
            "--any-units."
        )
    if unusual and not _too_many(p_values < level, usual):
        level, usual = _UNUSUAL, usual_unusual
    if not _too_many(p_values < level, usual):
        return []
    return [
        f"{percent((p_values < level).mean())} of the {unit}s sampled are atypical of every class "
        f"(p < {level}), against about {percent(usual)} in the training input, so the model's "
        f"accuracy may not hold for them.{_facts(model, cells, names)}"
    ]


def complaints(model: "FittedModel", X: Floats) -> Iterator[str]:
    """What `predict` warns of, given a sample X in the columns of a narrowed model."""
    cells, _, outliers = model.columns.limits.screen(model.through_steps(X))
    for category in model.columns.categories:
        if _too_many(unknown := category.unknown(cells[:, category.column]), category.other_share):
            name = model.column_titles()[category.column]
            yield (
                f"In {percent(unknown.mean())} of the rows sampled, {quote(name)} has a level that "
                "was rare or absent in training."
            )
    if outliers is None and len(X) < _FEWEST_ROWS:
        return
    complete = cells[(cells == cells).all(axis=1)]
    distances = model.novelty_scorer.distances(complete[:: len(complete) // 8 | 1])
    p_values = model.novelty.nearest_class.p_values(distances)
    odd = outliers is not None or (p_values < ATYPICAL).any() or _mostly(p_values < _UNUSUAL)
    if odd or _out_of_range(model, cells):
        yield from check_alike(model, X, insist=True)


def with_usual_shares(model: "FittedModel", X: Floats) -> "FittedModel":
    """The model, knowing from a sample X how atypical its whole training input was.

    Most of a scene may be of kinds that nobody labelled, and the next scene is no worse for that.
    """
    _, p_values, gross = _measured(model.narrowed(), X)
    shares = np.count_nonzero([p_values < ATYPICAL, gross], axis=1) / max(len(gross), 1)
    novelty = replace(model.novelty, usual_atypical=max(shares[0], ATYPICAL), usual_gross=shares[1])
    return replace(model, novelty=novelty)


def _measured(model: "FittedModel", X: Floats) -> tuple[Floats, Floats, Mask]:
    """The rows that have enough left to judge, their typicality, and which of them are gross."""
    scorer = model.novelty_scorer
    cells = scorer.with_outliers(model.through_steps(X))
    distances = scorer.distances(cells := cells[~model.columns.lacking(cells)])
    return cells, model.novelty.nearest_class.p_values(distances), scorer.gross(cells, distances)


def _mostly(marked: Mask, usual: float = 0) -> bool:
    """Whether over half are marked, beyond the share that usually is."""
    return bool(2 * np.count_nonzero(marked) > (1 + usual) * marked.size)


def _too_many(marked: Mask, usual: float) -> bool:
    """Whether far more rows are marked than usual, with a chance of under one in a thousand."""
    share = float(np.count_nonzero(marked) / max(len(marked), 1))
    if share <= 2 * usual + 8 * ATYPICAL and not _mostly(marked, usual):
        return False
    # By Chernoff's bound, the chance is at most exp(−rows × divergence).
    found, expected = np.maximum([[share, 1 - share], [usual, 1 - usual]], ATYPICAL / 20)
    return bool(len(marked) * found @ np.log(found / expected) > np.log(1000))


def _out_of_range(model: "FittedModel", cells: Floats) -> bool:
    """Whether most cells lie outside the training range, or far nearer to 0 than any class does.

    Values in a much larger unit may all lie within one dark class, and so look typical.
    """
    step = model.columns
    outside = (cells < step.limits.minimum) | (cells > step.limits.maximum)
    outside[:, step.category_columns] = False
    sizes = np.fmax.reduce(np.abs(cells), axis=0, initial=0)
    least = step.imputer.smallest_means[step.first_features] if step.imputer else 0
    return _mostly(outside, model.novelty.usual_atypical) or _mostly((2 * sizes < least)[sizes > 0])


def _shifted(model: "FittedModel", cells: Floats) -> bool:
    """Whether most features' medians lie far from the overall mean, and from that of each class."""
    overall, imputer = model.novelty.ellipsoids.gaussian, model.columns.imputer
    if imputer is None:
        return False
    levels = np.median(model.columns(cells), axis=0)
    by_class = imputer.gaussian.standardised(levels) - imputer.means
    shifts = (levels - overall.centre) / np.where(overall.scales > 0, overall.deviations, np.inf)
    return bool(np.median(np.abs([shifts, *by_class]), axis=1).min() > _FAR_SHIFT)


def _facts(model: "FittedModel", cells: Floats, names: Sequence[str] | None) -> str:
    """A sentence, after a space, on the three columns whose level or spread has moved most."""
    step, titles = model.columns, model.column_titles(names)
    (low, high), old_low, old_high = column_ranges(cells), step.limits.minimum, step.limits.maximum
    compared = (old_low < old_high) & (cells == cells).any(axis=0)
    compared[step.category_columns] = False
    columns, overall = np.flatnonzero(compared), model.novelty.ellipsoids.gaussian
    old = overall.marginal(step.first_features[columns].tolist())
    scores = (cells[:, columns] - old.centre) / np.where(old.scales > 0, old.deviations, np.inf)
    spreads = np.maximum(np.nanstd(scores, axis=0), 0.1)
    change = np.abs(np.nanmean(scores, axis=0)) + np.abs(np.log(spreads))
    parts = [
        f"{quote(titles[at])} runs from {low[at]:.4g} to {high[at]:.4g} "
        f"({old_low[at]:.4g} to {old_high[at]:.4g} in training)"
        for at in columns[np.argsort(-change, kind="stable")[:3]]
    ]
    return f" What has moved most: {'; '.join(parts)}." if parts else ""
