"""A selection's features or bands, marked on the classes' means."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from bayesproj.report.features import FeatureScale
from bayesproj.report.style import (
    MOST_TICK_LABELS,
    MUTED,
    SLANTED,
    TEXT,
    Display,
    class_marker,
    colours_of,
    features_of,
    fitted_step,
    label_ticks,
    short,
)
from bayesproj.report.tags import draw_tags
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
        rows = Rows.checked(features_of(model, X), y)
        scale = FeatureScale.of(model)
        means = np.array(
            [rows.X[rows.codes == code].mean(axis=0, dtype=float) for code in np.unique(rows.codes)]
        )
        if not scale.measured:
            deviations = rows.X.std(axis=0, dtype=float)
            means = (means - rows.X.mean(axis=0, dtype=float)) / np.where(deviations, deviations, 1)
        own = dict(zip(model.classes_.tolist(), colours_of(model), strict=True))
        colours = tuple(own.get(label, MUTED) for label in rows.labels.tolist())
        return cls(means, rows.labels, model.selected, scale, colours).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        ax = self._start(ax)
        scale = self.scale
        listed = not scale.measured and len(scale.names) <= MOST_TICK_LABELS
        for code, (mean, label) in enumerate(zip(self.means, self.labels, strict=True)):
            look: dict[str, Any] = {"marker": class_marker(code), "ms": 5} if listed else {}
            colour, width = self.colours[code], 0.5 if listed else 1.3
            ax.plot(*scale.line(mean), color=colour, lw=width, label=short(label), **look)
        places = scale.positions[list(self.selected)]
        ax.vlines(places, 0, 1, TEXT, "dotted", linewidth=1, transform=ax.get_xaxis_transform())
        ax.set_ylabel("Class mean" if scale.measured else "Standardised class mean")
        if listed:
            label_ticks(ax.xaxis, scale.positions.tolist(), scale.names, size="small", **SLANTED)
            for column in self.selected:
                ax.get_xticklabels()[column].set_fontweight("bold")
            return self
        scale.label(ax)
        low, high = ax.get_ylim()
        ax.set_ylim(low, high + 0.12 * (high - low))
        anchors = np.column_stack([places, np.full(len(places), high + 0.06 * (high - low))])
        names = [scale.names[column] for column in self.selected]
        draw_tags(ax, anchors, names, [TEXT] * len(names), anchors[:0])
        return self
