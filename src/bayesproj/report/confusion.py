"""Plots of the confusion matrix, and of the pairs of classes that are most often confused."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from bayesproj.report.style import (
    ACCENT,
    CONTRAST,
    LITERAL,
    MOST_TICK_LABELS,
    SLANTED,
    TEXT,
    Display,
    fitted_step,
    label_ticks,
    short,
)
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.wording import percent
from bayesproj.statistics.rows import Rows
from bayesproj.validation.confusion import Confusion
from bayesproj.validation.evaluation import confusion_of
from bayesproj.workflow.positive import scores_with_positive
from bayesproj.workflow.scoring import Objective

_MOST_PAIRS = 6
_MOST_CLASSES_WITH_COUNTS = 16


class Pair(NamedTuple):
    """Two classes, by their place in a confusion's labels; the first is mistaken more often."""

    first: int
    second: int
    rate: float  # of the rows of both classes, the share given the other's label
    share: float  # of all mistakes


def row_shares(confusion: Confusion) -> Floats:
    """The confusion matrix with each true class summing to 1, or to 0 if it has no rows."""
    totals = confusion.counts.sum(axis=1, keepdims=True)
    return np.asarray(confusion.counts / np.where(totals > 0, totals, 1))


def cell_texts(confusion: Confusion) -> list[list[str]]:
    """The text of each cell: a count of rows if there is one, or else a percentage of the class."""
    if holds_counts(confusion):
        return [[f"{count:,.0f}" if count else "" for count in row] for row in confusion.counts]
    return [
        ["" if not share else "<1" if share < 0.005 else f"{100 * share:.0f}" for share in row]
        for row in row_shares(confusion)
    ]


def holds_counts(confusion: Confusion) -> bool:
    """Whether each scored row counts once, with no weight and no scaling to the whole input."""
    counts = confusion.counts
    return bool(np.allclose(counts, counts.round()) and round(counts.sum()) == confusion.n_rows)


def hardest_pairs(confusion: Confusion, most: int = _MOST_PAIRS) -> list[Pair]:
    """The pairs that are confused at all, by falling `rate`."""
    counts, shares = confusion.counts, row_shares(confusion)
    both, totals = counts + counts.T, counts.sum(axis=1)
    firsts, seconds = np.nonzero(np.triu(both, 1))
    mistakes = both[firsts, seconds]
    rates = mistakes / (totals[firsts] + totals[seconds])
    pairs = []
    for at in np.argsort(-rates, kind="stable")[:most]:
        i, j = int(firsts[at]), int(seconds[at])
        i, j = (i, j) if shares[i, j] >= shares[j, i] else (j, i)
        pairs.append(Pair(i, j, float(rates[at]), float(mistakes[at] / mistakes.sum())))
    return pairs


@dataclass(eq=False)
class ScoreDisplay(Display):
    """A display of a model's scores on labelled rows."""

    confusion: Confusion

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        positive: Any = None,
        ax: Axes | None = None,
    ) -> Self:
        """Score the model on X and y, which should be rows that it was not fitted to.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features)
        y : array of shape (rows,)
        sample_weight : array of shape (rows,), optional
        groups : array of shape (rows,), optional
            The rows of a group count as one source.
        positive : label, optional
            Of two classes, the positive one. By default it is the rarer in training.
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        model, X = fitted_step(estimator, X)
        rows = Rows.checked(model.matched(X), y, sample_weight, groups)
        scores = confusion_of(model, [rows], *Objective.of(model))
        return cls(scores_with_positive(scores, model, positive)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        raise NotImplementedError


class ConfusionDisplay(ScoreDisplay):
    """The confusion matrix: blue where right, orange where wrong, darker with the class's share.

    Attributes
    ----------
    confusion : labels and counts, with `accuracy`, `interval`, `recall` and `precision`
    """

    def plot(self, ax: Axes | None = None) -> Self:
        ax = self._start(ax)
        labels = self.confusion.labels.tolist()
        ax.imshow(cell_colours(self.confusion), interpolation="nearest")
        ax.spines[:].set_visible(True)
        named = range(0, len(labels), -(-len(labels) // MOST_TICK_LABELS))
        names = [labels[code] for code in named]
        label_ticks(ax.xaxis, named, names, size="small", **SLANTED)
        label_ticks(ax.yaxis, named, names, size="small")
        ax.set(xlabel="Predicted class", ylabel="True class")
        if len(labels) <= _MOST_CLASSES_WITH_COUNTS:
            for (row, column), text in np.ndenumerate(cell_texts(self.confusion)):
                if text:
                    ax.text(column, row, text, ha="center", va="center", color=TEXT, size="x-small")
            if not holds_counts(self.confusion):
                ax.set_xlabel("Predicted class (% of the true class)")
        return self


def cell_colours(confusion: Confusion) -> Floats:
    """RGB for each cell, (m, m, 3), light enough for dark text. Small shares stay visible."""
    right = np.eye(len(confusion.labels), dtype=bool)
    full = np.where(right[:, :, None], to_rgb(ACCENT), to_rgb(CONTRAST))
    shares = row_shares(confusion)
    strength = np.where(right, 0.5 * shares, 0.8 * np.sqrt(shares))
    return np.asarray(1 - strength[:, :, None] * (1 - full))


class PairsDisplay(ScoreDisplay):
    """The pairs of classes whose rows most often get each other's label.

    Attributes
    ----------
    confusion : the labels and counts that the pairs come from
    """

    def plot(self, ax: Axes | None = None, *, max_pairs: int = _MOST_PAIRS) -> Self:
        ax = self._start(ax)
        pairs, labels = hardest_pairs(self.confusion, max_pairs), self.confusion.labels
        bars = ax.barh(range(len(pairs)), [pair.rate for pair in pairs], 0.6, color=CONTRAST)
        ax.bar_label(bars, [percent(pair.rate) for pair in pairs], padding=3, **LITERAL)
        names = [f"{short(labels[pair.first])}\n{short(labels[pair.second])}" for pair in pairs]
        ax.set_yticks(range(len(pairs)), names, **LITERAL)
        ax.set(xlabel="Rows of either class given the other's label", xticks=[], xmargin=0.15)
        ax.set_ylim(max(len(pairs), 1) - 0.5, -0.5)
        if not pairs:
            ax.text(0.5, 0.5, "No mistakes", ha="center", transform=ax.transAxes)
        return self
