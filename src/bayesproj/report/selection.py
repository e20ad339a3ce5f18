"""A selection's features or bands, marked on the classes' means."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from bayesproj.report.features import FeatureScale
from bayesproj.report.style import (
    FAINT,
    MUTED,
    SLANTED,
    TEXT,
    Display,
    colours_of,
    draw_legend,
    features_of,
    fitted_step,
    label_ticks,
    places_in,
)
from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.statistics.rows import Rows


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
        rows, scale = Rows.checked(features_of(model, X), y), FeatureScale.of(model)
        X = np.ma.masked_invalid(np.asarray(rows.X, np.float64))
        X[:, list(model.features.categories)] = np.ma.masked  # a category has no mean
        X = X if scale.measured else (X - X.mean(axis=0)) / X.std(axis=0)
        means = [X[rows.codes == code].mean(0).filled(np.nan) for code in range(len(rows.labels))]
        colours = np.array([*colours_of(model), MUTED])[places_in(model.classes_, rows.labels)]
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
            ax.axvspan(*scale.positions[run[[0, -1]]], fc=FAINT, ec=TEXT, ls="dotted", zorder=0)
        names = [" to ".join(scale.names[at] for at in np.unique(run[[0, -1]])) for run in runs]
        middles = [scale.positions[run].mean() for run in runs]
        label_ticks(ax.secondary_xaxis("top").xaxis, middles, names, rotation=90, size="small")
        ax.set(xlabel=scale.title, xmargin=0.01)
        if not scale.continuous:
            label_ticks(ax.xaxis, scale.positions.tolist(), scale.names, size="x-small", **SLANTED)
        ax.set_ylabel("Class mean" if scale.measured else "Standardised class mean")
        draw_legend(ax, self.labels, self.colours)
        return self
