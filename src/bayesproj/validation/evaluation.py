"""Held-out figures: the one outer evaluation, with all tuning inside each split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.confusion import Confusion
from bayesproj.validation.intervals import fold_inflation
from bayesproj.validation.splits import ENOUGH_ROWS, Split, enough_splits, make_splits
from bayesproj.validation.tally import Tally

#: Rows may come with their codes and log probabilities, as pixels decided in context do.
Batch: TypeAlias = Rows | tuple[Rows, Indices, Floats]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What each split's model made of the rows that it never saw, split after split.

    To score other decisions on the same rows, `replace` the last two attributes.

    Attributes
    ----------
    summary : whose sample was split
    splits, models : one of each for every fold that was scored
    given : (rows,) the class that each row was given, as an index into `summary.labels`
    log_probabilities : (rows, m)
    """

    summary: Summary
    splits: Sequence[Split]
    models: Sequence[FittedModel]
    given: Indices
    log_probabilities: Floats

    @staticmethod
    def of(
        summary: Summary, splits: Sequence[Split], models: Sequence[FittedModel]
    ) -> "Evaluation":
        """Apply the model of each split to its test rows."""
        given, logs = [], []
        for split, model in zip(splits, models, strict=True):
            X = summary.sample.X[split.test]
            given.append(model.predict_codes(X))
            logs.append(model.positional.predict_log_proba(X))
        return Evaluation(summary, splits, models, np.concatenate(given), np.concatenate(logs))

    @property
    def tested(self) -> Indices:
        """The number of each scored row in the summary's sample."""
        return np.concatenate([split.test for split in self.splits])

    @property
    def probabilities(self) -> Floats:
        return np.exp(self.log_probabilities)

    @property
    def folds(self) -> Indices:
        """The split that scored each row."""
        return np.repeat(np.arange(len(self.splits)), [len(split.test) for split in self.splits])

    @cached_property
    def rows(self) -> Rows:
        """The scored rows, without features, weighted up to the class sizes of the whole input."""
        sample = self.summary.sample
        rows = replace(sample, X=sample.X[:, :0]).take(self.tested)
        scored = rows.class_counts()
        scales = self.summary.counts / np.where(scored > 0, scored, 1)
        return replace(rows, weights=rows.frequencies * scales[rows.codes])

    @property
    def untested(self) -> tuple[Any, ...]:
        """The classes that have one row or one group, and so could only be trained on."""
        unscored = (self.rows.class_counts() == 0) & (self.summary.counts > 0)
        return tuple(self.summary.labels[unscored].tolist())

    def confusion(self, priors: Floats | None = None, costs: Floats | None = None) -> Confusion:
        """The scores, with intervals for the model that is fitted to all the rows."""
        tally = Tally(self.summary.labels)
        tally.add(self.rows, self.given, self.log_probabilities)
        n_trained = np.mean([len(split.train) for split in self.splits], dtype=float)
        return tally.confusion(priors, costs, fold_inflation(len(self.rows), n_trained))


def outer_splits(summary: Summary, n_rows: int = ENOUGH_ROWS) -> list[Split]:
    """The folds of a held-out figure, which no tuning shares; none if nothing can be held out."""
    return enough_splits(make_splits(summary, salt=0), summary, n_rows)


def confusion_of(
    model: FittedModel,
    batches: Iterable[Batch],
    priors: Floats | None = None,
    costs: Floats | None = None,
) -> Confusion:
    """Score a model on a stream of rows. A class that it never learnt counts as all wrong."""
    tally = Tally(model.classes_)
    for rows in batches:
        if isinstance(rows, tuple):
            tally.add(*rows)
            continue
        logs = model.positional.predict_log_proba(rows.X) if len(model.classes_) == 2 else None
        tally.add(rows, model.predict_codes(rows.X), logs)
    return tally.confusion(priors, costs)
