"""What the axes are made of: loadings by feature or by wavelength."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from bayesproj.report.features import MOST_FEATURES, FeatureScale
from bayesproj.report.style import (
    ACCENT,
    CONTRAST,
    FAINT,
    Display,
    features_of,
    fitted_step,
    label_ticks,
)
from bayesproj.runtime.arrays import Floats

MOST_AXES = 6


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
        max_axes: int = MOST_AXES,
        max_features: int = MOST_FEATURES,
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
        features = features_of(model, X)
        deviations = np.nanstd(model.warp(features) if model.warp else features, 0, np.float64)
        display = cls(model.components_ * deviations, FeatureScale.of_axes(model))
        return display.plot(ax, max_axes=max_axes, max_features=max_features)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        max_axes: int = MOST_AXES,
        max_features: int = MOST_FEATURES,
    ) -> Self:
        ax = self._start(ax)
        loadings = self.loadings[:max_axes]
        largest = abs(loadings).max(axis=1, keepdims=True)
        relative = loadings / np.where(largest > 0, largest, 1)
        titles = [f"Axis {axis + 1}" for axis in range(len(loadings))]
        if self.scale.continuous:
            for axis, values in enumerate(relative):
                x, y = self.scale.line(0.46 * values)
                for part, colour in ((np.maximum(y, 0), ACCENT), (np.minimum(y, 0), CONTRAST)):
                    ax.fill_between(x, -axis, part - axis, color=colour, lw=0, rasterized=True)
            ax.set(xlabel=self.scale.title, xmargin=0.01)
            label_ticks(ax.yaxis, [-axis for axis in range(len(titles))], titles)
            return self
        listed = self.scale.leading(np.linalg.norm(relative, axis=0), max_features)
        for axis, values in enumerate(relative[:, listed]):
            colours = np.where(values > 0, ACCENT, CONTRAST).tolist()
            ax.barh(range(len(listed)), 0.46 * values, 0.64, axis, color=colours)
        ax.set(xlim=(-0.5, len(titles) - 0.5), ylim=(len(listed) - 0.5, -0.5), axisbelow=True)
        ax.grid(color=FAINT)
        label_ticks(ax.xaxis, range(len(titles)), titles)
        label_ticks(ax.yaxis, range(len(listed)), [self.scale.names[at] for at in listed])
        return self
