"""Plots that explain a model: each column's importance, and its effect on the probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bayesproj.model.fitted import FittedModel
from bayesproj.model.importance import JUDGED_ROWS, column_importances
from bayesproj.report import style
from bayesproj.report.style import Display, FeatureScale, colours_of, fitted_step, label_ticks
from bayesproj.runtime.arrays import Floats, Labels, to_host
from bayesproj.runtime.wording import not_found


@dataclass(eq=False)
class ImportanceDisplay(Display):
    """Each column's share in the model's decisions. Build it with `from_estimator`.

    Attributes
    ----------
    importances : (n,) shares that sum to 1, as in `feature_importances_`
    scale : the columns' names and positions
    """

    importances: Floats
    scale: FeatureScale

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        *,
        max_features: int = style.MOST_FEATURES,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the model's `feature_importances_`.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features), optional
            Rows to judge on, for a model that holds no importances.
        y : ignored
        max_features : int
            The most features to draw as bars.
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        model, X = fitted_step(estimator, X)
        display = cls(importances_of(model, X), FeatureScale.of(model))
        return display.plot(ax, max_features=max_features)

    def plot(self, ax: Axes | None = None, *, max_features: int = style.MOST_FEATURES) -> Self:
        ax = self._start(ax)
        if self.scale.continuous:
            x, y = self.scale.line(self.importances)
            ax.fill_between(x, y, color=style.ACCENT, lw=0.4, step="mid", rasterized=len(x) > 500)
            ax.set(xlabel=self.scale.title, xmargin=0.01, ylabel="Importance", ylim=(0, None))
            ax.yaxis.set_major_formatter(PercentFormatter(1))
            return self
        listed = self.scale.leading(self.importances, max_features)
        ax.barh(range(len(listed)), self.importances[listed], 0.64, color=style.ACCENT)
        label_ticks(ax.yaxis, range(len(listed)), [self.scale.names[at] for at in listed])
        ax.set(xlabel="Importance", ylim=(len(listed) - 0.5, -0.5))
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        return self


def importances_of(model: FittedModel, X: Any) -> Floats:
    """The importances that the model holds or, if it has none, those on the rows X."""
    if model.feature_importances_ is not None:
        return model.feature_importances_
    if X is None:
        raise ValueError("this model holds no importances. Pass rows X to judge them on.")
    return column_importances(model, to_host(model.matched(X)))


@dataclass(eq=False)
class EffectDisplay(Display):
    """The partial dependence of each class's probability on a column. Use `from_estimator`.

    The column is set to each of some values in every row, and the probabilities are averaged. In a
    spectrum or a very wide table no column ever moves alone, so there the others follow it, each
    by its regression on that column.

    Attributes
    ----------
    name : the column's
    values : (points,) of the column, after any preprocessing; for a category, its levels
    probabilities : (points, m) the mean probability of each class at those values
    labels, colours : (m,) of the classes
    """

    name: str
    values: Labels
    probabilities: Floats
    labels: Labels
    colours: tuple[str, ...]

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, column: int | str | None = None, *, ax: Axes | None = None
    ) -> "EffectDisplay":
        """Plot the effect of one column, averaged over a sample of the rows X.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features)
        column : number from 0, or name, optional
            By default, the most important.
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        model, X = fitted_step(estimator, X)
        names = model.features.names or ()
        if column is None:
            column = int(importances_of(model, X).argmax())
        elif isinstance(column, str) and column in names:
            column = names.index(column)
        elif isinstance(column, str) or not 0 <= column < model.n_features_in_:
            raise ValueError(not_found(str(column), names))
        levels = style.levels_of(model, X).get(column)
        return effect_of(model, to_host(model.matched(X)), column, levels).plot(ax)

    def plot(self, ax: Axes | None = None, *, legend: bool = True) -> Self:
        ax = self._start(ax)
        is_category = self.values.dtype.kind == "U"
        x = np.arange(len(self.values)) if is_category else self.values
        for code, colour in enumerate(self.colours):
            look: dict[str, Any] = (
                {"marker": style.class_marker(code), "lw": 0.4} if is_category else {}
            )
            ax.plot(x, self.probabilities[:, code], color=colour, clip_on=False, **look)
        if is_category:
            label_ticks(ax.xaxis, x.tolist(), self.values.tolist(), size="small", **style.SLANTED)
        else:
            ax.locator_params("x", nbins=4)
        ax.set_xlabel(self.name, **style.LITERAL)
        ax.set(ylabel="Mean probability", ylim=(0, None))
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        if legend:
            style.draw_legend(ax, self.labels, self.colours)
        return self


def effect_of(
    model: FittedModel, X: Floats, column: int, levels: Mapping[float, str] | None
) -> EffectDisplay:
    """The display for a column of `matched` rows, not yet drawn. A category has `levels`."""
    scale, rng = FeatureScale.of(model), np.random.default_rng(0)
    X = X[rng.permutation(len(X))[:JUDGED_ROWS]].astype(np.float64)
    name = style.short(scale.names[column], 40)
    if step := model.preprocessing:
        X, model = step(X), replace(model, steps=model.steps[1:])
        name += ", preprocessed" if column in step.columns else ""
    known = X[np.isfinite(X[:, column]), column]
    slopes = np.zeros(X.shape[1])
    if column in model.features.categories:
        codes, counts = np.unique(known, return_counts=True)
        points = codes[np.argsort(-counts, kind="stable")[: style.MOST_FEATURES]]
    else:
        ends = np.quantile(known, [0.02, 0.98], method="nearest") if len(known) else (0, 0)
        points = np.linspace(ends[0], ends[1], 25)
        if scale.continuous and np.ptp(ends):
            centred = np.nan_to_num(X - X.mean(axis=0))
            slopes = centred[:, column] @ centred / ((centred[:, column] ** 2).sum() or 1)
            slopes[list(model.features.categories)] = 0

    def mean_probabilities(point: float) -> Any:
        moved = X + np.outer(np.nan_to_num(point - X[:, column]), slopes)
        moved[:, column] = point
        decisions: Any = model.positional.decide(moved, reject=None, probabilities=True)
        return decisions.probabilities.mean(axis=0)

    probabilities = np.array([mean_probabilities(point) for point in points])
    values = np.array([levels.get(code, f"{code:g}") for code in points]) if levels else points
    return EffectDisplay(name, values, probabilities, model.classes_, colours_of(model))
