"""The classes on two of a model's axes with their decision regions, or on one as densities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.model.fitted import FittedModel
from bayesproj.report.features import FeatureScale
from bayesproj.report.regions import draw_densities, draw_outlines, draw_regions
from bayesproj.report.style import (
    LITERAL,
    MOST_POINTS,
    MUTED,
    Display,
    class_marker,
    codes_in,
    colours_of,
    fitted_step,
    short,
)
from bayesproj.report.tags import draw_tags
from bayesproj.runtime.arrays import Floats, Indices, Labels, to_host
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import class_quota, lowest_keys, random_keys

MOST_NAMED_CLASSES = 30
MOST_OUTLINES = 12


@dataclass(eq=False)
class ProjectionDisplay(Display):
    """Classes on a model's axes. Build it with `from_estimator`.

    With more axes than are shown, the regions are those that the model's Gaussians would draw on
    the shown axes alone.

    Attributes
    ----------
    gaussians : the classes on the one or two shown axes
    labels : (m,) their names
    points : (rows, axes) rows to draw; there may be none
    codes : (rows,) each row's class as an index into `labels`, or -1 if it is none of them
    axis_names : a title for each axis
    colours : (m,) of the classes
    """

    gaussians: GaussianClasses
    labels: Labels
    points: Floats
    codes: Indices
    axis_names: tuple[str, ...]
    colours: tuple[str, ...]

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        *,
        axes: Sequence[int] | None = None,
        max_points: int = MOST_POINTS,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the classes, with the rows X if they are given.

        Rows take the colour of their label in y, or without y of their predicted one.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features), optional
        y : array of shape (rows,), optional
        axes : one or two numbers from 0, optional
            By default the first two, or the two of a selection that separate best.
        max_points : int
            The most rows to draw. Small classes are drawn whole.
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        model, X = fitted_step(estimator, X)
        shown = best_axes(model) if axes is None else _checked_axes(axes, model.n_components_)
        points: Floats = np.empty((0, len(shown)))
        codes: Indices = np.empty(0, np.intp)
        if X is not None:
            rows = Rows.checked(
                model.positional.transform(X),
                model.classes_[to_host(model.predict_codes(X))] if y is None else y,
            )
            points, codes = to_host(rows.X)[:, shown], codes_in(model.classes_, rows)
        names, scales, shifts = zip(*(_axis_units(model, axis) for axis in shown), strict=True)
        on_axes = model.gaussians.project(np.eye(model.n_components_)[shown] * np.c_[list(scales)])
        gaussians = on_axes.with_moments(on_axes.means + shifts, on_axes.covariances)
        display = cls(
            gaussians, model.classes_, points * scales + shifts, codes, names, colours_of(model)
        )
        return display.plot(ax, max_points=max_points)

    def plot(self, ax: Axes | None = None, *, max_points: int = MOST_POINTS) -> Self:
        ax = self._start(ax)
        tagged = np.argsort(-self.gaussians.priors, kind="stable")[:MOST_NAMED_CLASSES]
        low, high = self._limits()
        ax.set_xlim(low[0], high[0])
        ax.set_xlabel(self.axis_names[0], **LITERAL)
        if self.gaussians.n_features == 1:
            anchors, drawn = self._draw_line(ax, np.sort(tagged))
        else:
            ax.set_ylim(low[1], high[1])
            ax.set_ylabel(self.axis_names[1], **LITERAL)
            draw_regions(ax, self.gaussians, self.colours)
            anchors, drawn = self._class_centres(), self._draw_points(ax, max_points)
            if len(self.labels) <= MOST_OUTLINES or not len(drawn):
                drawn = np.concatenate([drawn, draw_outlines(ax, self.gaussians, self.colours)])
        ax.locator_params(nbins=6, steps=[1, 2, 5, 10])
        colours = [self.colours[code] for code in tagged]
        draw_tags(ax, anchors[tagged], self.labels[tagged].tolist(), colours, drawn)
        return self

    def _limits(self) -> tuple[Floats, Floats]:
        """Axis limits around most of each class, so that a few outliers don't shrink the rest."""
        means = self.gaussians.means
        reach = 2.5 * np.sqrt(self.gaussians.covariances.diagonal(axis1=1, axis2=2))
        unseen = ~np.isin(self.gaussians.owners, self.codes)
        corners = [self._class_centres(), (means - reach)[unseen], (means + reach)[unseen]]
        for code in np.unique(self.codes):
            own = self.points[self.codes == code]
            corners.append(np.quantile(own, [0.02, 0.98], axis=0, method="nearest"))
        low, high = np.concatenate(corners).min(axis=0), np.concatenate(corners).max(axis=0)
        margin = np.where(high > low, 0.1 * (high - low), reach.max(axis=0))
        return low - margin, high + margin

    def _draw_points(self, ax: Axes, most: int) -> Floats:
        """Draw a sample of the rows, in random order so that no class hides another."""
        if not len(self.codes) or most < 1:
            return self.points[:0]
        keys = random_keys(np.arange(len(self.codes)), 0)
        quota = max(class_quota(np.bincount(self.codes + 1), most), 1)
        drawn = lowest_keys(self.codes + 1, keys, quota)
        drawn = drawn[np.argsort(random_keys(drawn, 1))]
        codes = self.codes[drawn]
        markers = np.array([*map(class_marker, range(len(self.labels))), "X"])
        colours = to_rgba_array([*self.colours, MUTED], 0.75)
        area = float(np.clip(9000 / len(drawn) ** 0.9, 8, 36))
        for marker in np.unique(markers[codes]).tolist():
            own = markers[codes] == marker
            x, y = self.points[drawn[own]].T
            ax.scatter(x, y, area, colours[codes[own]], marker=marker, lw=0, rasterized=area < 20)
        return self.points[drawn]

    def _draw_line(self, ax: Axes, shown: Indices) -> tuple[Floats, Floats]:
        """Draw the `shown` classes over histograms. Returns all peaks, and the area covered."""
        x, curves = draw_densities(ax, self.gaussians, self.colours, shown)
        highest = curves.max()
        for code in np.intersect1d(self.codes, shown):
            own = self.points[self.codes == code, 0]
            counts, edges = np.histogram(own, int(np.sqrt(len(self.codes))) + 10, ax.get_xlim())
            heights = self.gaussians.priors[code] * counts / len(own) / (edges[1] - edges[0])
            ax.stairs(heights, edges, fill=True, color=self.colours[code], alpha=0.35)
            highest = max(highest, heights.max())
        ax.set(ylim=(0, 1.15 * highest), yticklabels=[], ylabel="Prior × density")
        ax.tick_params(axis="y", length=0)
        peaks = np.column_stack([x[curves.argmax(axis=1)], curves.max(axis=1)])
        under = np.linspace(0, 1, 30)[:, None] * curves.max(axis=0)
        return peaks, np.column_stack([np.tile(x, len(under)), under.ravel()])

    def _class_centres(self) -> Floats:
        """The mean of each class's largest Gaussian."""
        largest = np.empty(self.gaussians.n_classes, np.intp)
        order = np.argsort(self.gaussians.shares)
        largest[self.gaussians.owners[order]] = order
        return self.gaussians.means[largest]


def best_axes(model: FittedModel) -> list[int]:
    """The first two axes or, since a selection's have no order, its two of highest Fisher ratio."""
    gaussians = model.gaussians
    if model.n_components_ <= 2 or model.selected is None:
        return list(range(min(model.n_components_, 2)))
    between = gaussians.weights @ (gaussians.means - gaussians.centre) ** 2
    return list(np.argsort(-between / gaussians.pooled_covariance.diagonal())[:2])


def _checked_axes(axes: Sequence[int], n_axes: int) -> list[int]:
    shown = list(axes)
    if not (1 <= len(set(shown)) == len(shown) <= 2 and set(shown) <= set(range(n_axes))):
        raise ValueError(
            f"axes must be one or two different numbers from 0 to {n_axes - 1}, not {axes!r}."
        )
    return shown


def _axis_units(model: FittedModel, axis: int) -> tuple[str, float, float]:
    """An axis's title, scale and shift. One that is a single feature is shown in its units."""
    (used,) = np.nonzero(model.components_[axis])
    if len(used) != 1 or model.warp:
        return f"Axis {axis + 1}", 1.0, 0.0
    name = short(FeatureScale.of_axes(model).names[used[0]], 40)
    return name, 1 / model.components_[axis, used[0]], model.centre_[used[0]]
