"""What the axes are made of: a projection's loadings, or the columns that a selection chose."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from bayesproj.report import style
from bayesproj.report.style import Display, FeatureScale, colours_of, fitted_step, label_ticks
from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.statistics.rows import Rows


@dataclass(eq=False)
class LoadingsDisplay(Display):
    """How much each feature weighs in each axis. Build it with `from_estimator`.

    Spectra and very wide tables are drawn as lines, and others as bars. Each axis has its own
    scale, from minus to plus its largest loading.

    Attributes
    ----------
    loadings : (k, n) `components_` times each feature's standard deviation, so free of units
    scale : the features' names and positions
    """

    loadings: Floats
    scale: FeatureScale

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        max_axes: int = style.MOST_SHOWN,
        max_features: int = style.MOST_FEATURES,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the loadings of the first axes, scaled by the deviations of X.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features)
        max_axes : int
        max_features : int
            The most features to draw as bars.
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        model, X = fitted_step(estimator, X)
        features = style.features_of(model, X)
        deviations = np.nanstd(model.warp(features) if model.warp else features, 0, np.float64)
        display = cls(model.components_ * deviations, FeatureScale.of_axes(model))
        return display.plot(ax, max_axes=max_axes, max_features=max_features)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        max_axes: int = style.MOST_SHOWN,
        max_features: int = style.MOST_FEATURES,
    ) -> Self:
        ax = self._start(ax)
        loadings = self.loadings[:max_axes]
        largest = abs(loadings).max(axis=1, keepdims=True)
        relative = loadings / np.where(largest > 0, largest, 1)
        titles = [f"Axis {axis + 1}" for axis in range(len(loadings))]
        if self.scale.continuous:
            for axis, values in enumerate(relative):
                x, y = self.scale.line(0.46 * values)
                for part, colour in (
                    (np.maximum(y, 0), style.ACCENT),
                    (np.minimum(y, 0), style.CONTRAST),
                ):
                    ax.fill_between(x, -axis, part - axis, color=colour, lw=0, rasterized=True)
            ax.set(xlabel=self.scale.title, xmargin=0.01)
            label_ticks(ax.yaxis, [-axis for axis in range(len(titles))], titles)
            return self
        listed = self.scale.leading(np.linalg.norm(relative, axis=0), max_features)
        for axis, values in enumerate(relative[:, listed]):
            colours = np.where(values > 0, style.ACCENT, style.CONTRAST).tolist()
            ax.barh(range(len(listed)), 0.46 * values, 0.64, axis, color=colours)
        ax.set(xlim=(-0.5, len(titles) - 0.5), ylim=(len(listed) - 0.5, -0.5), axisbelow=True)
        ax.grid(color=style.FAINT)
        label_ticks(ax.xaxis, range(len(titles)), titles)
        label_ticks(ax.yaxis, range(len(listed)), [self.scale.names[at] for at in listed])
        return self


@dataclass(eq=False)
class SelectionDisplay(Display):
    """Each class's mean over all features, with the selected ones marked.

    Attributes
    ----------
    means : (m, n) in the features' own units for a spectrum, otherwise in standard deviations
    labels : (m,) the classes
    selected : the numbers of the marked features
    scale : the features' names and positions
    colours : (m,) of the classes
    """

    means: Floats
    labels: Labels
    selected: tuple[int, ...]
    scale: FeatureScale
    colours: tuple[str, ...]

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Self:
        """Plot a fitted `BayesSelector`, or a loaded selection, over the class means of X.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features)
        y : array of shape (rows,)
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        model, X = fitted_step(estimator, X)
        if model.selected is None:
            raise ValueError("this model is a projection, not a selection. Use LoadingsDisplay.")
        rows, scale = Rows.checked(style.features_of(model, X), y), FeatureScale.of(model)
        X = np.ma.masked_invalid(np.asarray(rows.X, np.float64))
        X[:, list(model.features.categories)] = np.ma.masked  # a category has no mean
        X = X if scale.measured else (X - X.mean(axis=0)) / X.std(axis=0)
        means = [X[rows.codes == code].mean(0).filled(np.nan) for code in range(len(rows.labels))]
        colours = np.array([*colours_of(model), style.MUTED])[
            style.places_in(model.classes_, rows.labels)
        ]
        display = cls(np.array(means), rows.labels, model.selected, scale, tuple(colours.tolist()))
        return display.plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        ax, scale = self._start(ax), self.scale
        for mean, colour in zip(self.means, self.colours, strict=True):
            ax.plot(*scale.line(mean), color=colour, lw=1.2)
        # Neighbouring columns, such as an interval of a spectrum, are marked as one.
        columns = [at for at in sorted(self.selected) if np.isfinite(scale.positions[at])]
        runs = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1) if columns else []
        for run in runs:
            ax.axvspan(
                *scale.positions[run[[0, -1]]], fc=style.FAINT, ec=style.TEXT, ls="dotted", zorder=0
            )
        names = [" to ".join(scale.names[at] for at in np.unique(run[[0, -1]])) for run in runs]
        middles = [scale.positions[run].mean() for run in runs]
        label_ticks(ax.secondary_xaxis("top").xaxis, middles, names, rotation=90, size="small")
        ax.set(xlabel=scale.title, xmargin=0.01)
        if not scale.continuous:
            label_ticks(
                ax.xaxis, scale.positions.tolist(), scale.names, size="x-small", **style.SLANTED
            )
        ax.set_ylabel("Class mean" if scale.measured else "Standardised class mean")
        style.draw_legend(ax, self.labels, self.colours)
        return self
