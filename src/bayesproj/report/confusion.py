"""Plots of a model's errors: by class, by pair, by threshold and by dimension."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import CurvePoint
from bayesproj.report import style
from bayesproj.report.style import Display, fitted_step, label_ticks, short
from bayesproj.runtime.wording import percent
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.confusion import Confusion
from bayesproj.validation.evaluation import confusion_of
from bayesproj.workflow.result import scores_with_positive
from bayesproj.workflow.training import error_by_dimension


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


@dataclass(eq=False)
class DimensionDisplay(Display):
    """Error by dimension, with one standard error either side. Build it with `from_estimator`.

    Attributes
    ----------
    curve : the size, error and standard error of each dimension that was tried
    chosen : the model's dimension
    unit : what is counted, in the plural
    validated : whether the errors are of held-out rows
    costly : whether they are mean costs
    """

    curve: tuple[CurvePoint, ...]
    chosen: int
    unit: str = "axes"
    validated: bool = True
    costly: bool = False

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        ax: Axes | None = None,
    ) -> "DimensionDisplay":
        """Plot the curve from which the dimension was chosen.

        A `BayesProjection` with a fixed `n_components` has none: give its training rows, and the
        curve is validated on them, with the estimator's other settings.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features), optional
        y : array of shape (rows,), optional
        sample_weight : array of shape (rows,), optional
        groups : array of shape (rows,), optional
            The rows of a group count as one source.
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        estimator, X = style.own_step(estimator, X)
        model, _ = fitted_step(estimator)
        curve = model.record.error_by_dimension
        refittable = estimator is not model and model.selected is None
        if not curve and refittable and X is not None:
            rows = Rows.checked(model.matched(X), y, sample_weight, groups)
            curve = error_by_dimension(Summary.of(rows), estimator._settings())
        if not curve:
            raise ValueError(
                'this model has no error by dimension. Fit it with n_components="auto", or pass '
                "a BayesProjection with its training rows X and y."
            )
        return dimension_display(model, curve, getattr(estimator, "width", 1)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        ax = self._start(ax)
        sizes, errors, spreads = np.array(
            sorted((point.size, point.error, point.standard_error) for point in self.curve)
        ).T
        ax.fill_between(
            sizes, errors - spreads, errors + spreads, color=style.ACCENT, alpha=0.15, lw=0
        )
        ax.plot(sizes, errors, "o-", color=style.ACCENT, markersize=4, linewidth=1.7, clip_on=False)
        ax.axvline(self.chosen, color=style.CONTRAST, linewidth=1.2, linestyle="dashed", zorder=1)
        ax.set_xlabel(f"Number of {self.unit}")
        measure = "mean cost" if self.costly else "error"
        ax.set(ylabel=f"{measure.capitalize()}, {'' if self.validated else 'not '}held out")
        ax.set_ylim(0, None)
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        if not self.costly:
            ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        return self


def dimension_display(
    model: FittedModel, curve: tuple[CurvePoint, ...], width: int
) -> DimensionDisplay:
    """The display of a model's curve, not yet drawn. A selection's intervals have `width` bands."""
    unit = "axes" if model.selected is None else "features" if width == 1 else "intervals"
    # A model that was fitted to statistics holds a curve, although no rows were held out.
    validated = model.held_out_error_ is not None or not model.record.error_by_dimension
    chosen = model.n_components_ // width
    return DimensionDisplay(curve, chosen, unit, validated, model.costs_ is not None)
