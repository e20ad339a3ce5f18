"""Gaussian classes drawn on one axis or two: where each wins, and how it spreads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer
from bayesproj.runtime.arrays import Floats, Indices

_GRID_VALUES = 2**22
_HALF_MASS_RADIUS = np.sqrt(2 * np.log(2))
_TINT = 0.17


def class_scores(gaussians: GaussianClasses, points: Floats) -> Floats:
    """log(prior × density) of each class, (m, rows), at points (k, rows)."""
    scores = Scorer(gaussians).scores(points) - len(points) / 2 * np.log(2 * np.pi)
    order = np.argsort(gaussians.owners, kind="stable")
    starts = np.searchsorted(gaussians.owners[order], np.arange(gaussians.n_classes))
    return np.asarray(np.logaddexp.reduceat(scores[order], starts))


def draw_regions(ax: Axes, gaussians: GaussianClasses, colours: Sequence[str]) -> None:
    """Tint the part of the plane that each class wins. Set the limits first."""
    x, y, scores = _on_grid(ax, gaussians)
    second, best = np.partition(scores, -2, axis=0)[-2:]
    for code in np.unique(scores.argmax(axis=0)):
        # The lead over the best rival is smooth, so its zero line is, even on a coarse grid.
        lead = scores[code] - np.where(scores[code] == best, second, best)
        region = ax.contourf(
            x, y, lead, [0, lead.max() + 1], colors=[tint(colours[code])], zorder=0
        )
        region.set(edgecolor="white", linewidth=1.1, antialiased=True, in_layout=False)


def draw_outlines(ax: Axes, gaussians: GaussianClasses, colours: Sequence[str]) -> Floats:
    """Outline the densest half of each class. Returns the points drawn."""
    mixed = np.bincount(gaussians.owners) > 1
    outlines = _mixture_outlines(ax, gaussians, np.flatnonzero(mixed)) if mixed.any() else []
    angles = np.linspace(0, 2 * np.pi, 49)
    circle = _HALF_MASS_RADIUS * np.column_stack([np.cos(angles), np.sin(angles)])
    ellipses = gaussians.means[:, None] + circle @ np.linalg.cholesky(gaussians.covariances).mT
    outlines += [
        pair for pair in zip(gaussians.owners, ellipses, strict=True) if not mixed[pair[0]]
    ]
    lines = [line for _, line in outlines]
    inks = [tuple(0.7 * np.array(to_rgb(colours[code]))) for code, _ in outlines]
    width = 1.2 if gaussians.n_classes <= 12 else 0.7
    ax.add_collection(LineCollection(lines, colors=inks, linewidths=width, zorder=3), autolim=False)
    return np.concatenate([np.empty((0, 2)), *lines])


def _mixture_outlines(
    ax: Axes, gaussians: GaussianClasses, codes: Indices
) -> list[tuple[Any, Any]]:
    """One contour for each class, since hundreds of ellipses would hide its shape."""
    x, y, scores = _on_grid(ax, gaussians)
    outlines = []
    for code in codes:
        densest = np.sort(scores[code], axis=None)[::-1]
        mass = np.exp(densest - densest[0]).cumsum()
        level = densest[np.searchsorted(mass, mass[-1] / 2)]
        contours = ax.contour(x, y, scores[code], [level])
        outlines += [(code, line) for line in contours.allsegs[0]]
        contours.remove()
    return outlines


def _on_grid(ax: Axes, gaussians: GaussianClasses) -> tuple[Floats, Floats, Floats]:
    """A grid's x and y within the limits, and each class's scores on it, (m, y, x)."""
    side = int(np.clip(np.sqrt(_GRID_VALUES / len(gaussians.means)), 40, 180))
    x, y = np.linspace(*ax.get_xlim(), side), np.linspace(*ax.get_ylim(), side)
    scores = class_scores(gaussians, np.reshape(np.meshgrid(x, y), (2, -1)))
    return x, y, scores.reshape(-1, side, side)


def draw_densities(
    ax: Axes, gaussians: GaussianClasses, colours: Sequence[str], shown: Indices
) -> tuple[Floats, Floats]:
    """Draw prior × density of the `shown` classes, over the stretch that each class wins.

    Set the horizontal limits first. Returns the positions, and each class's curve over them.
    """
    low, high = ax.get_xlim()
    deviations = np.sqrt(gaussians.covariances[:, 0])
    # Extra points around each mean resolve a class that is far narrower than the plot.
    around = gaussians.means + deviations * np.linspace(-4, 4, max(3, 1200 // len(deviations)) | 1)
    x = np.unique(np.clip(np.append(np.linspace(low, high, 600), around), low, high))
    scores = class_scores(gaussians, x[None])
    winners, curves = scores.argmax(axis=0), np.exp(scores)
    starts = np.flatnonzero(np.diff(winners, prepend=-1))
    for code, left, right in zip(winners[starts], x[starts], [*x[starts[1:]], high], strict=True):
        ax.axvspan(left, right, fc=tint(colours[code], 0.1), ec="white", lw=1.1, zorder=0)
    for code, curve in zip(shown, curves[shown], strict=True):
        seen = np.where(curve > 1e-3 * curve.max(), curve, np.nan)
        ax.plot(x, seen, color=colours[code], linewidth=1.7, zorder=3)
    return x, curves


def tint(colour: str, strength: float = _TINT) -> tuple[float, float, float]:
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return red, green, blue
