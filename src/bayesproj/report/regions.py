"""Gaussian classes drawn on one axis or two: their decision regions, outlines and densities."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats, Indices

Limits: TypeAlias = tuple[float, float]

_GRID_SCORES = 2**22


def class_scores(gaussians: GaussianClasses, points: Floats) -> Floats:
    """log(prior × density) of each class, (m, rows), at points (k, rows)."""
    scores = Scorer(gaussians).scores(points) - len(points) / 2 * np.log(2 * np.pi)
    order = np.argsort(gaussians.owners, kind="stable")
    starts = np.searchsorted(gaussians.owners[order], np.arange(gaussians.n_classes))
    return np.asarray(np.logaddexp.reduceat(scores[order], starts))


def draw_regions(ax: Axes, gaussians: GaussianClasses, colours: Sequence[str]) -> None:
    """Tint the part of the plane that each class wins. Set the limits first."""
    x, y, scores = _on_grid(gaussians, ax.get_xlim(), ax.get_ylim())
    second, best = np.partition(scores, -2, axis=0)[-2:]
    for code in np.unique(scores.argmax(axis=0)):
        # The lead over the best rival is smooth, so its zero line is, even on a coarse grid.
        lead = scores[code] - np.where(scores[code] == best, second, best)
        region = ax.contourf(
            x, y, lead, [0, lead.max() + 1], colors=[tint(colours[code])], zorder=0
        )
        region.set(edgecolor="white", linewidth=1.1, antialiased=True, in_layout=False)


def draw_outlines(ax: Axes, gaussians: GaussianClasses, colours: Sequence[str]) -> Floats:
    """Outline the densest half of each class. Returns the points of the outlines."""
    radii = 3 * np.sqrt(gaussians.covariances.diagonal(axis1=1, axis2=2))
    lines = [np.empty((0, 2))]
    for code in np.flatnonzero(gaussians.priors).tolist():
        own = gaussians.owners == code
        low, high = (gaussians.means - radii)[own].min(0), (gaussians.means + radii)[own].max(0)
        x_limits, y_limits = zip(low, high, strict=True)
        x, y, scores = _on_grid(gaussians, x_limits, y_limits, gaussians.n_classes)
        densest = np.sort(scores[code], axis=None)[::-1]
        mass = np.exp(densest - densest[0]).cumsum()
        level = densest[np.searchsorted(mass, mass[-1] / 2)]
        dark = tuple(0.7 * np.array(to_rgb(colours[code])))
        look: dict[str, Any] = {"colors": [dark], "linewidths": 1.2, "linestyles": "solid"}
        lines += ax.contour(x, y, scores[code], [level], zorder=3, **look).allsegs[0]
    return np.concatenate(lines)


def _on_grid(
    gaussians: GaussianClasses, x_limits: Limits, y_limits: Limits, n_grids: int = 1
) -> tuple[Floats, Floats, Floats]:
    """A grid's x and y, and each class's scores on it, (m, y, x). Many grids are each coarser."""
    side = int(np.clip(np.sqrt(_GRID_SCORES / n_grids / len(gaussians.means)), 24, 180))
    x, y = np.linspace(*x_limits, side), np.linspace(*y_limits, side)
    scores = class_scores(gaussians, np.reshape(np.meshgrid(x, y), (2, -1)))
    return x, y, scores.reshape(-1, side, side)


def draw_densities(
    ax: Axes, gaussians: GaussianClasses, colours: Sequence[str], shown: Indices
) -> tuple[Floats, Floats]:
    """Draw prior × density of the `shown` classes, over the stretch that each class wins.

    Set the horizontal limits first. Returns the positions, and each class's curve over them.
    """
    low, high = ax.get_xlim()
    # The means are among the points, so that a very narrow class still shows its peak.
    x = np.unique(np.clip(np.append(np.linspace(low, high, 800), gaussians.means), low, high))
    scores = class_scores(gaussians, x[None])
    winners, curves = scores.argmax(axis=0), np.exp(scores)
    starts = np.flatnonzero(np.diff(winners, prepend=-1))
    for code, left, right in zip(winners[starts], x[starts], [*x[starts[1:]], high], strict=True):
        ax.axvspan(left, right, fc=tint(colours[code]), ec="white", lw=1.1, zorder=0)
    for code, curve in zip(shown, curves[shown], strict=True):
        seen = np.where(curve > 1e-3 * curve.max(), curve, np.nan)
        ax.plot(x, seen, color=colours[code], linewidth=1.7, zorder=3)
    return x, curves


def tint(colour: str) -> tuple[float, ...]:
    """A class's colour, pale enough to lie behind its rows."""
    return tuple(1 - 0.17 * (1 - part) for part in to_rgb(colour))
