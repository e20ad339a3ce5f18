"""Plots of rows among their classes: on the model's axes, and by their distance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb, to_rgba_array

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.model.fitted import FittedModel
from bayesproj.model.novelty.scorer import Misfit, misfit
from bayesproj.report import style
from bayesproj.report.style import Display, FeatureScale, colours_of, fitted_step, short
from bayesproj.runtime.arrays import Floats, Indices, Labels, to_host
from bayesproj.statistics.rows import Rows, thinned

_MOST_POINTS = 3000
_GRID_SCORES = 2**22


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
        max_points: int = _MOST_POINTS,
        legend: bool = True,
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
        legend : bool
            Whether to name the classes.
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        model, X = fitted_step(estimator, X)
        shown, k = best_axes(model) if axes is None else list(axes), model.n_components_
        if not 1 <= len(set(shown) & set(range(k))) == len(shown) <= 2:
            raise ValueError(f"axes must be one or two different numbers from 0 to {k - 1}.")
        points: Floats = np.empty((0, len(shown)))
        codes: Indices = np.empty(0, np.intp)
        if X is not None:
            y = model.classes_[to_host(model.predict_codes(X))] if y is None else y
            rows = Rows.checked(to_host(model.positional.transform(X)), y)
            points, codes = rows.X[:, shown], style.places_in(model.classes_, rows.y)
        names = tuple(f"Axis {axis + 1}" for axis in shown)
        gaussians = model.gaussians.project(np.eye(k)[shown])
        if model.selected:  # its axes are single features, which are shown in their own units
            columns = np.take(model.selected, shown)
            scales, shifts = 1 / model.components_[shown, columns], model.centre_[columns]
            gaussians, points = gaussians.project(np.diag(scales)), points * scales + shifts
            gaussians = gaussians.with_moments(gaussians.means + shifts, gaussians.covariances)
            names = tuple(short(FeatureScale.of(model).names[column], 40) for column in columns)
        display = cls(gaussians, model.classes_, points, codes, names, colours_of(model))
        return display.plot(ax, max_points=max_points, legend=legend)

    def plot(
        self, ax: Axes | None = None, *, max_points: int = _MOST_POINTS, legend: bool = True
    ) -> Self:
        ax, gaussians = self._start(ax), self.gaussians
        low, high = self._limits()
        ax.set_xlim(low[0], high[0])
        ax.set_xlabel(self.axis_names[0], **style.LITERAL)
        if gaussians.n_features == 1:
            _draw_densities(ax, gaussians, self.colours)
            self._draw_histograms(ax)
        else:
            ax.set_ylim(low[1], high[1])
            ax.set_ylabel(self.axis_names[1], **style.LITERAL)
            _draw_regions(ax, gaussians, self.colours)
            self._draw_points(ax, max_points)
            if len(self.labels) <= style.FEW_CLASSES:
                draw_outlines(ax, gaussians, self.colours)
        ax.locator_params("x", nbins=5)
        if legend:
            style.draw_legend(ax, self.labels, self.colours)
        return self

    def _limits(self) -> tuple[Floats, Floats]:
        """Axis limits around most of each class, so that a few outliers don't shrink the rest."""
        means = self.gaussians.means
        reach = 2.5 * np.sqrt(self.gaussians.covariances.diagonal(axis1=1, axis2=2))
        classes = [self.points[self.codes == code] for code in np.unique(self.codes)]
        ends = [np.quantile(own, [0.02, 0.98], axis=0, method="nearest") for own in classes]
        corners = np.concatenate(ends or [means - reach, means + reach])
        low, high = corners.min(axis=0), corners.max(axis=0)
        margin = np.where(high > low, 0.1 * (high - low), reach.max(axis=0))
        return low - margin, high + margin

    def _draw_points(self, ax: Axes, most: int) -> None:
        """Draw a sample of the rows, in random order so that no class hides another."""
        drawn = np.random.default_rng(0).permutation(thinned(self.codes + 1, most))
        codes, area = self.codes[drawn], float(np.clip(9000 / (len(drawn) + 1) ** 0.9, 8, 36))
        markers = np.array([*map(style.class_marker, range(len(self.labels))), "X"])[codes]
        colours = to_rgba_array([*self.colours, style.MUTED], 0.75)[codes]
        for marker in np.unique(markers).tolist():
            own = markers == marker
            x, y = self.points[drawn[own]].T
            ax.scatter(x, y, area, colours[own], marker=marker, lw=0, rasterized=area < 20)

    def _draw_histograms(self, ax: Axes) -> None:
        for code in np.unique(self.codes[self.codes >= 0]):
            own = self.points[self.codes == code, 0]
            counts, edges = np.histogram(own, int(np.sqrt(len(self.codes))) + 10, ax.get_xlim())
            heights = self.gaussians.priors[code] * counts / len(own) / (edges[1] - edges[0])
            ax.stairs(heights, edges, fill=True, color=self.colours[code], alpha=0.35)
        ax.set(ylim=(0, None), yticks=[], ylabel="Prior × density")


def best_axes(model: FittedModel) -> list[int]:
    """The first two axes or, since a selection's have no order, its two of highest Fisher ratio."""
    gaussians = model.gaussians
    if model.n_components_ <= 2 or model.selected is None:
        return list(range(min(model.n_components_, 2)))
    between = gaussians.weights @ (gaussians.means - gaussians.centre) ** 2
    return list(np.argsort(-between / gaussians.pooled_covariance.diagonal())[:2])


def _class_scores(gaussians: GaussianClasses, points: Floats) -> Floats:
    """log(prior × density) of each class, (m, rows), at points (k, rows)."""
    scores = Scorer(gaussians).scores(points) - len(points) / 2 * np.log(2 * np.pi)
    order = np.argsort(gaussians.owners, kind="stable")
    starts = np.searchsorted(gaussians.owners[order], np.arange(gaussians.n_classes))
    return np.asarray(np.logaddexp.reduceat(scores[order], starts))


def _draw_regions(ax: Axes, gaussians: GaussianClasses, colours: Sequence[str]) -> None:
    """Tint the part of the plane that each class wins. Set the limits first."""
    x, y, scores = _on_grid(gaussians, [ax.get_xlim(), ax.get_ylim()], 180)
    second, best = np.partition(scores, -2, axis=0)[-2:]
    for code in np.unique(scores.argmax(axis=0)):
        # The lead over the best rival is smooth, so its zero line is, even on a coarse grid.
        lead = scores[code] - np.where(scores[code] == best, second, best)
        region = ax.contourf(
            x, y, lead, [0, lead.max() + 1], colors=[tint(colours[code])], zorder=0
        )
        region.set(edgecolor="white", linewidth=1.1, antialiased=True, in_layout=False)


def draw_outlines(ax: Axes, gaussians: GaussianClasses, colours: Sequence[str]) -> None:
    """Outline the densest half of each class, on a grid of its own."""
    radii = 3 * np.sqrt(gaussians.covariances.diagonal(axis1=1, axis2=2))
    for code in np.flatnonzero(gaussians.priors).tolist():
        own = gaussians.owners == code
        low, high = (gaussians.means - radii)[own].min(0), (gaussians.means + radii)[own].max(0)
        x, y, scores = _on_grid(gaussians, np.column_stack([low, high]), 60)
        densest = np.sort(scores[code], axis=None)[::-1]
        mass = np.exp(densest - densest[0]).cumsum()
        level = densest[np.searchsorted(mass, mass[-1] / 2)]
        dark = tuple(0.7 * part for part in to_rgb(colours[code]))
        ax.contour(x, y, scores[code], [level], colors=[dark], linestyles="solid", zorder=3)


def _on_grid(gaussians: GaussianClasses, limits: Any, side: int) -> tuple[Floats, Floats, Floats]:
    """A grid's x and y within their limits, and each class's scores on it, (m, y, x)."""
    side = min(side, int(np.sqrt(_GRID_SCORES / len(gaussians.means))))
    x, y = (np.linspace(low, high, side) for low, high in limits)
    scores = _class_scores(gaussians, np.reshape(np.meshgrid(x, y), (2, -1)))
    return x, y, scores.reshape(-1, side, side)


def _draw_densities(ax: Axes, gaussians: GaussianClasses, colours: Sequence[str]) -> None:
    """Draw each class's prior × density. Set the x limits first."""
    x = np.linspace(*ax.get_xlim(), 600)
    for colour, curve in zip(colours, np.exp(_class_scores(gaussians, x[None])), strict=True):
        seen = np.where(curve > 1e-3 * curve.max(), curve, np.nan)
        ax.plot(x, seen, color=colour, linewidth=1.7, zorder=3)


def tint(colour: str) -> tuple[float, ...]:
    """A class's colour, pale enough to lie behind its rows."""
    return tuple(1 - 0.17 * (1 - part) for part in to_rgb(colour))


@dataclass(eq=False)
class TypicalityDisplay(Display):
    """Distance on the axes against the residual. Build it with `from_estimator`.

    Both are parts of one Mahalanobis distance, so the limits of typicality are arcs. Where the axes
    leave nothing out, the distance is drawn against the row's place in X.

    Attributes
    ----------
    misfit : each row's `on_axes`, `residual` and `typicality`, with the limits
    codes : (rows,) each row's class as an index into `colours`, or -1 if the model lacks it
    colours : (m,) of the classes
    """

    misfit: Misfit
    codes: Indices
    colours: tuple[str, ...]

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any = None, *, ax: Axes | None = None
    ) -> "TypicalityDisplay":
        """Measure each row from its class in y, or without y from the nearest class.

        Parameters
        ----------
        estimator : fitted estimator, Pipeline or FittedModel
        X : array or data frame of shape (rows, features)
        y : array of shape (rows,), optional
        ax : matplotlib Axes, optional

        Returns
        -------
        display
            With the plotted data, `ax_` and `figure_`.
        """
        return typicality_display(*fitted_step(estimator, X), y).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        ax, found = self._start(ax), self.misfit
        ax.set(xlabel="Distance on the axes", ylabel="Residual distance")
        # An outlier is drawn at the edge of the plot, so that it does not shrink the rest.
        x, residual = np.minimum(found.on_axes, 1.2 * found.gross), found.residual
        y = np.arange(len(x)) if residual is None else np.minimum(residual, 1.2 * found.gross)
        colours = to_rgba_array([*self.colours, style.MUTED], 0.7)[self.codes]
        ax.scatter(x, y, 12, colours, lw=0, rasterized=True)
        ax.set(xlim=(0, 1.05 * max(x.max(), found.atypical)), ylim=(0, 1.05 * y.max() or 1))
        angles = np.linspace(0, np.pi / 2, 60)
        limits = (found.atypical, "atypical", style.MUTED), (found.gross, "unlike", style.CONTRAST)
        for limit, name, colour in limits:
            if residual is None:
                ax.axvline(limit, color=colour, ls="dashed", label=name)
                ax.set_ylabel("Place in the input")
            else:
                ax.plot(limit * np.cos(angles), limit * np.sin(angles), "--", c=colour, label=name)
        ax.legend(fontsize="small")
        return self


def typicality_display(model: FittedModel, X: Any, y: Any) -> TypicalityDisplay:
    """The display, not yet drawn."""
    X = to_host(model.matched(X))
    own = None if y is None else style.places_in(model.classes_, Rows.checked(X, y).y)
    codes = model.predict_codes(X) if own is None else own
    return TypicalityDisplay(misfit(model, X, own), codes, colours_of(model))
