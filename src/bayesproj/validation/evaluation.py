"""Held-out figures: the one outer evaluation, with all tuning inside each split."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats, Indices, Labels
from bayesproj.statistics.labels import encode, unite
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.baseline import fit_lda
from bayesproj.validation.splits import make_splits, standard_error

#: Without groups, folds stop once this many rows are scored: the error is then good to a point.
_ENOUGH_ROWS = 2_000
_Z_95 = 1.959964


@dataclass(frozen=True, eq=False)
class Confusion:
    """Who was taken for whom.

    Attributes
    ----------
    labels : (m,)
    counts : (m, m), the weight of rows of each true class (row) given each label (column)
    n_rows : rows that were scored
    effective_rows : how many independent rows they are worth, given their weights and groups
    """

    labels: Labels
    counts: Floats
    n_rows: int
    effective_rows: float

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.counts) / self.counts.sum())

    @property
    def error(self) -> float:
        return 1 - self.accuracy

    @property
    def recall(self) -> Floats:
        """Producer's accuracy of each class; NaN for one with no scored rows."""
        return self._share_of(self.counts.sum(axis=1))

    @property
    def precision(self) -> Floats:
        """User's accuracy of each class; NaN for one that was never predicted."""
        return self._share_of(self.counts.sum(axis=0))

    @property
    def mean_class_accuracy(self) -> float:
        return float(np.nanmean(self.recall))

    @property
    def majority_accuracy(self) -> float:
        """The accuracy of always naming the largest class."""
        return float(self.counts.sum(axis=1).max() / self.counts.sum())

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy."""
        pull = _Z_95**2 / self.effective_rows
        middle = self.accuracy + pull / 2
        half = (pull * max(self.accuracy * self.error, 0) + pull**2 / 4) ** 0.5
        return max((middle - half) / (1 + pull), 0), min((middle + half) / (1 + pull), 1)

    def _share_of(self, totals: Floats) -> Floats:
        return np.asarray(self.counts.diagonal() / np.where(totals > 0, totals, np.nan))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Our model and LDA on the same held-out rows.

    `untested` lists the classes that have one row or one group, and so could only be trained on.
    """

    model: Confusion
    lda: Confusion
    n_folds: int
    untested: tuple[Any, ...] = ()


def held_out(
    summary: Summary, fit: Callable[[Summary], FittedModel], priors: Any = None
) -> Evaluation | None:
    """Cross-validate `fit` and LDA on the summary's sample; None if nothing can be held out.

    Counts are scaled to the class sizes of the whole input. `priors` is for LDA: give it those
    that `fit` uses.
    """
    sample = summary.sample
    tested: list[Indices] = []
    ours: list[Indices] = []
    theirs: list[Indices] = []
    for train, test in make_splits(summary, salt=0):
        part, X = summary.subset(train), sample.X[test]
        tested.append(test)
        for guesses, model in ((ours, fit(part)), (theirs, fit_lda(part, priors))):
            guesses.append(model.predict_codes(X))
        if sample.groups is None and sum(map(len, tested)) >= _ENOUGH_ROWS:
            break
    if not tested:
        return None
    rows = sample.take(np.concatenate(tested))
    scored = rows.class_counts()
    weights = rows.frequencies * (summary.counts / np.where(scored > 0, scored, 1))[rows.codes]
    confusions = []
    for guesses in (ours, theirs):
        tally = _Tally(summary.labels)
        tally.add(rows, np.concatenate(guesses), weights)
        confusions.append(tally.confusion())
    untested = summary.labels[(scored == 0) & (summary.counts > 0)]
    return Evaluation(confusions[0], confusions[1], len(tested), tuple(untested.tolist()))


def confusion_of(model: FittedModel, batches: Iterable[Rows]) -> Confusion:
    """Score a model on a stream of rows. A class that it never learnt counts as all wrong."""
    tally = _Tally(model.classes_)
    for rows in batches:
        tally.add(rows, model.predict_codes(rows.X), rows.frequencies)
    return tally.confusion()


class _Tally:
    """Adds up a `Confusion` over batches of rows, for a model with the given labels."""

    def __init__(self, labels: Labels) -> None:
        self._known = self._labels = labels
        self._counts = np.zeros((len(labels), len(labels)))
        self._n_rows, self._squares = 0, 0.0
        self._weight_of_group: Counter[Any] = Counter()
        self._wrong_in_group: Counter[Any] = Counter()

    def add(self, rows: Rows, guesses: Indices, weights: Floats) -> None:
        self._labels, old, given = unite(self._labels, rows.labels)
        truth, guesses = given[rows.codes], np.searchsorted(self._labels, self._known)[guesses]
        m = len(self._labels)
        counts = np.bincount(truth * m + guesses, weights, m * m).reshape(m, m).astype(np.float64)
        counts[np.ix_(old, old)] += self._counts
        self._counts = counts
        self._n_rows += len(rows)
        self._squares += float(weights @ weights)
        if rows.groups is not None:
            groups, members = encode(rows.groups, "groups")
            for counter, values in (
                (self._weight_of_group, weights),
                (self._wrong_in_group, weights * (truth != guesses)),
            ):
                sums = np.bincount(members, values).tolist()
                counter.update(dict(zip(groups.tolist(), sums, strict=True)))

    def confusion(self) -> Confusion:
        total = float(self._counts.sum())
        if not total:
            raise ValueError("there are no labelled rows to evaluate on.")
        effective, error = total**2 / self._squares, 1 - float(np.trace(self._counts)) / total
        weights = np.array([*self._weight_of_group.values()], float)
        if np.count_nonzero(weights) > 1 and 0 < error < 1:
            rates = np.array([*self._wrong_in_group.values()]) / np.where(weights, weights, 1)
            spread = standard_error(rates, weights, np.arange(len(weights)))
            effective = min(effective, error * (1 - error) / max(spread**2, 1e-300))
        return Confusion(self._labels, self._counts, self._n_rows, effective)
