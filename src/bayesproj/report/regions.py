"""Gaussian classes drawn on one axis or two: their decision regions, outlines and densities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats

_GRID_SCORES = 2**22


def class_scores(gaussians: GaussianClasses, points: Floats) -> Floats:
    """log(prior × density) of each class, (m, rows), at points (k, rows)."""
    scores = Scorer(gaussians).scores(points) - len(points) / 2 * np.log(2 * np.pi)
    order = np.argsort(gaussians.owners, kind="stable")
    starts = np.searchsorted(gaussians.owners[order], np.arange(gaussians.n_classes))
    return np.asarray(np.logaddexp.reduceat(scores[order], starts))


def draw_regions(ax: Axes, gaussians: GaussianClasses, colours: Sequence[str]) -> None:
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
    scores = class_scores(gaussians, np.reshape(np.meshgrid(x, y), (2, -1)))
    return x, y, scores.reshape(-1, side, side)


def draw_densities(ax: Axes, gaussians: GaussianClasses, colours: Sequence[str]) -> None:
    """Draw each class's prior × density. Set the x limits first."""
    low, high = ax.get_xlim()
    # The means are among the points, so that a very narrow class still shows its peak.
    x = np.unique(np.clip(np.append(np.linspace(low, high, 400), gaussians.means), low, high))
    for colour, curve in zip(colours, np.exp(class_scores(gaussians, x[None])), strict=True):
        seen = np.where(curve > 1e-3 * curve.max(), curve, np.nan)
        ax.plot(x, seen, color=colour, linewidth=1.7, zorder=3)


def tint(colour: str) -> tuple[float, ...]:
    """A class's colour, pale enough to lie behind its rows."""
    return tuple(1 - 0.17 * (1 - part) for part in to_rgb(colour))
