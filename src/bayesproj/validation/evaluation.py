"""Held-out figures: a model's decisions on labelled rows, its scores, and labels in doubt."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats, Indices, Labels
from bayesproj.statistics.labels import encode, unite
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.confusion import Confusion, Estimate, Roc, fold_inflation, score_interval
from bayesproj.validation.splits import Split

#: Log odds are ranked at half precision, so that any number of rows takes the same memory.
_HALF_VALUES = 2**16
#: Rows may come with their codes and log probabilities, as pixels decided in context do.
Batch: TypeAlias = Rows | tuple[Rows, Indices, Floats]


class _Cells(NamedTuple):
    """One entry for each combination of group, true class and decision that has occurred."""

    groups: Labels
    truth: Labels
    given: Indices
    weights: Floats
    squares: Floats


class Tally:
    """Counts the decisions of a model with the given labels. Other labels are always wrong."""

    def __init__(self, labels: Labels) -> None:
        self._known = labels
        self._batches: list[_Cells] = []
        self._n_rows, self._grouped = 0, False
        self._by_odds = np.zeros((2, _HALF_VALUES))

    def add(self, rows: Rows, given: Indices, log_probabilities: Floats | None = None) -> None:
        """Count rows by their weights. Log probabilities, (rows, 2), are for the ROC curve."""
        weights, self._grouped = rows.frequencies, rows.groups is not None
        groups, members = encode(
            np.zeros(len(rows), int) if rows.groups is None else rows.groups, "groups"
        )
        shape = len(groups), len(rows.labels), len(self._known)
        keys, cells = encode(np.ravel_multi_index((members, rows.codes, given), shape))
        group, truth, decision = np.unravel_index(keys, shape)
        sums = [np.asarray(np.bincount(cells, part), float) for part in (weights, weights**2)]
        self._batches.append(_Cells(groups[group], rows.labels[truth], decision, *sums))
        self._n_rows += len(rows)
        if log_probabilities is not None and len(self._known) == 2:
            with np.errstate(over="ignore"):
                odds = (log_probabilities[:, 1] - log_probabilities[:, 0]).astype(np.float16) + 0
            for by_odds, label in zip(self._by_odds, self._known, strict=True):
                own = weights * (rows.labels == label)[rows.codes]
                by_odds += np.bincount(odds.view(np.uint16), own, _HALF_VALUES)

    def confusion(
        self, priors: Floats | None = None, costs: Floats | None = None, inflation: float = 1.0
    ) -> Confusion:
        """The figures so far. `priors` and `costs` are in the order of the model's labels.

        A class that the model never learnt keeps its share of the rows, and costs what the
        costliest mistake does. `inflation` is as in `score_interval`.
        """
        if not any(cells.weights.any() for cells in self._batches):
            raise ValueError("there are no labelled rows to evaluate on.")
        cells = _Cells(*map(np.concatenate, zip(*self._batches, strict=True)))
        labels, known, _ = unite(self._known, np.unique(cells.truth))
        m, truth, given = len(labels), np.searchsorted(labels, cells.truth), known[cells.given]
        counts = np.bincount(truth * m + given, cells.weights, m * m).reshape(m, m)
        members = encode(cells.groups, "groups")[1] if self._grouped else None

        def mean(losses: Floats, factors: Floats) -> Estimate:
            """The mean of the losses (m, m), with the weights of each true class times a factor."""
            weights, squares = cells.weights * factors[truth], cells.squares * factors[truth] ** 2
            total, worst = weights.sum(), float(losses[factors > 0].max())
            value = float(weights @ losses[truth, given] / total)
            residuals = (losses[truth, given] - value) / total
            variance, n_units = squares @ residuals**2, total**2 / squares.sum()
            if members is not None:
                variance = max(variance, np.square(np.bincount(members, weights * residuals)).sum())
                n_units = total**2 / np.square(np.bincount(members, weights)).sum()
            return score_interval(value, variance, n_units, worst, inflation, self._grouped)

        mistakes, factors = 1 - np.eye(m), np.ones(m)
        plain_error, prior_error, mean_cost = mean(mistakes, factors), None, None
        sizes = counts.sum(axis=1)[known]
        if priors is not None and (present := priors @ (sizes > 0)):
            factors[known] = priors / present * sizes.sum() / np.where(sizes > 0, sizes, np.inf)
            prior_error = mean(mistakes, factors)
        if costs is not None:
            extended = np.full((m, m), float(costs.max()))
            extended[np.ix_(known, known)] = costs
            mean_cost = mean(extended, factors)
        return Confusion(
            labels,
            counts.astype(np.float64),
            self._n_rows,
            plain_error,
            None if members is None else int(members.max()) + 1,
            prior_error,
            mean_cost,
            self._roc() if m == 2 and self._by_odds.any(axis=1).all() else None,
        )

    def _roc(self) -> Roc:
        seen = np.flatnonzero(self._by_odds.any(axis=0))
        descending = seen[np.argsort(-seen.astype(np.uint16).view(np.float16))]
        rates = np.pad(self._by_odds[:, descending].cumsum(axis=1), ((0, 0), (1, 0)))
        return Roc(*rates / rates[:, -1:])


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


def objective(model: FittedModel) -> tuple[Floats | None, Floats | None]:
    """The priors and costs by which to judge a model, each None if it makes no difference.

    Priors count only if they were chosen, rather than taken from the class sizes. Rows that a fit
    leaves out as outliers move the proportions a little.
    """
    counts = np.array(model.record.class_counts)
    proportional = not counts.size or np.allclose(model.priors_, counts / counts.sum(), 0.05)
    return None if proportional else model.priors_, model.costs_


def confusion_of(model: FittedModel, batches: Iterable[Batch]) -> Confusion:
    """Score a model on a stream of rows. A class that it never learnt counts as all wrong."""
    tally = Tally(model.classes_)
    for rows in batches:
        if isinstance(rows, tuple):
            tally.add(*rows)
            continue
        logs = model.positional.predict_log_proba(rows.X) if len(model.classes_) == 2 else None
        tally.add(rows, model.predict_codes(rows.X), logs)
    return tally.confusion(*objective(model))


class Doubtful(NamedTuple):
    """The rows that one group has of one class, and the class that they resemble.

    Attributes
    ----------
    id : the group; without groups, the row's number
    label, resembles : the class that it has, and the one that it looks like
    probability : of the class that it resembles, averaged over its held-out rows
    n_rows : of it that were scored
    """

    id: Any
    label: Any
    resembles: Any
    probability: float
    n_rows: int


def doubtful_groups(evaluation: Evaluation, names: Mapping[Any, Any]) -> tuple[Doubtful, ...]:
    """The groups that are more likely than not of one other class, by name and the worst first."""
    rows, m = evaluation.rows, len(evaluation.summary.labels)
    alone = evaluation.summary.row_numbers[evaluation.tested], np.arange(len(rows))
    ids, members = alone if rows.groups is None else encode(rows.groups, "groups")
    keys, cells = encode(members * m + rows.codes)
    groups, own = np.divmod(keys, m)
    sizes, means = np.bincount(cells), np.zeros((len(keys), m))
    np.add.at(means, cells, np.exp(evaluation.log_probabilities) / sizes[cells, None])
    rivals, chances = means.argmax(axis=1), means.max(axis=1)
    # Single rows often cross a boundary, so one is doubted only at odds of (rows − 1) to 1.
    least = np.where(sizes > 1, 0.5, 1 - 1 / len(rows))
    doubted = np.flatnonzero((rivals != own) & (chances > least))
    worst = doubted[np.lexsort((-sizes[doubted], -chances[doubted]))]
    columns = ids[groups], rows.labels[own], rows.labels[rivals], chances, sizes
    found = zip(*(column[worst].tolist() for column in columns), strict=True)
    return tuple(Doubtful(names.get(group, group), *rest) for group, *rest in found)
