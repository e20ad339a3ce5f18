"""Plots of a model's scores: the confusion matrix, its hardest pairs and the ROC curve."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import PercentFormatter

from bayesproj.report import style
from bayesproj.report.style import Display, fitted_step, label_ticks, short
from bayesproj.runtime.wording import percent
from bayesproj.statistics.rows import Rows
from bayesproj.validation.confusion import Confusion
from bayesproj.validation.evaluation import confusion_of
from bayesproj.workflow.result import scores_with_positive


class Pair(NamedTuple):
    """Two classes, by their place in a confusion's labels."""

    first: int
    second: int
    rate: float  # of the rows of both classes, the share given the other's label
    share: float  # of all mistakes


def hardest_pairs(confusion: Confusion, most: int = style.MOST_SHOWN) -> list[Pair]:
    """The pairs that are confused at all, by falling `rate`."""
    counts = confusion.counts
    both, totals = counts + counts.T, counts.sum(axis=1)
    firsts, seconds = np.nonzero(np.triu(both, 1))
    mistakes = both[firsts, seconds]
    rates = mistakes / (totals[firsts] + totals[seconds])
    pairs = map(Pair, firsts.tolist(), seconds.tolist(), rates, mistakes / mistakes.sum())
    return sorted(pairs, key=lambda pair: -pair.rate)[:most]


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
        scores = confusion_of(model, [rows])
        return cls(scores_with_positive(scores, model, positive)).plot(ax)


class ConfusionDisplay(ScoreDisplay):
    """The confusion matrix: blue where right, orange where wrong, darker with the class's share.

    Attributes
    ----------
    confusion : labels and counts, with `accuracy`, `interval`, `recall` and `precision`
    """

    def plot(self, ax: Axes | None = None) -> Self:
        ax = self._start(ax)
        labels, counts = self.confusion.labels.tolist(), self.confusion.counts
        totals, right = counts.sum(axis=1, keepdims=True), np.eye(len(labels), dtype=bool)
        shares = counts / np.where(totals > 0, totals, 1)
        # The square root keeps small shares of mistakes visible.
        strengths = np.where(right, 0.5 * shares, 0.8 * np.sqrt(shares))[..., None]
        colours = np.where(right[..., None], to_rgb(style.ACCENT), to_rgb(style.CONTRAST))
        ax.imshow(1 - strengths * (1 - colours))
        named = range(0, len(labels), -(-len(labels) // style.MOST_TICK_LABELS))
        label_ticks(ax.xaxis, named, labels[:: named.step], size="small", **style.SLANTED)
        label_ticks(ax.yaxis, named, labels[:: named.step], size="small")
        # Weighted rows, or rows that stand for a larger input, have no plain counts to show.
        plain = np.allclose(counts, counts.round()) and round(counts.sum()) == self.confusion.n_rows
        ax.set_xlabel("Predicted class" if plain else "Predicted class (% of the true class)")
        ax.set_ylabel("True class")
        for row, column in np.argwhere(counts) if len(labels) <= style.FEW_CLASSES else ():
            text = f"{counts[row, column]:,.0f}" if plain else f"{100 * shares[row, column]:.1f}"
            ax.text(column, row, text, ha="center", va="center", color=style.TEXT, size="small")
        return self


class PairsDisplay(ScoreDisplay):
    """The pairs of classes whose rows most often get each other's label.

    Attributes
    ----------
    confusion : the labels and counts that the pairs come from
    """

    def plot(self, ax: Axes | None = None, *, max_pairs: int = style.MOST_SHOWN) -> Self:
        ax = self._start(ax)
        pairs, labels = hardest_pairs(self.confusion, max_pairs), self.confusion.labels
        bars = ax.barh(range(len(pairs)), [pair.rate for pair in pairs], 0.6, color=style.CONTRAST)
        ax.bar_label(bars, [percent(pair.rate) for pair in pairs], padding=3, **style.LITERAL)
        names = [f"{short(labels[pair.first])}\n{short(labels[pair.second])}" for pair in pairs]
        ax.set_yticks(range(len(pairs)), names, **style.LITERAL)
        ax.set(xlabel="Rows of either class given the other's label", xticks=[], xmargin=0.15)
        ax.set_ylim(max(len(pairs), 1) - 0.5, -0.5)
        return self


class RocDisplay(ScoreDisplay):
    """Sensitivity against one minus specificity, with a dot where the model decides.

    Attributes
    ----------
    confusion : with `roc`, `sensitivity` and `specificity`, and which class is `positive`
    """

    def plot(self, ax: Axes | None = None, *, lda: Confusion | None = None) -> Self:
        ours = self.confusion
        if ours.roc is None:
            raise ValueError("a ROC curve needs a model of two classes, and rows of just those.")
        ax = self._start(ax)
        ax.plot([0, 1], [0, 1], color=style.RULE, linewidth=0.8, linestyle="dotted")
        for name, scores, colour in (("LDA", lda, style.MUTED), ("This model", ours, style.ACCENT)):
            if scores and scores.roc:
                ax.plot(*scores.roc, color=colour, label=f"{name}: area {scores.roc.area:.3f}")
        ax.plot(1 - ours.specificity, ours.sensitivity, "o", color=style.CONTRAST)
        positive, negative = (short(label, 20) for label in np.roll(ours.labels, ours.positive))
        ax.set_xlabel(f"“{negative}” taken for “{positive}”", **style.LITERAL)
        ax.set_ylabel(f"“{positive}” found", **style.LITERAL)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        ax.legend(loc="lower right", frameon=False)
        return self
