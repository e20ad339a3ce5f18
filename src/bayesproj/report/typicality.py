"""How far rows lie from their class: along the axes, and in what the axes leave out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from bayesproj.model.fitted import FittedModel
from bayesproj.model.novelty.misfit import Misfit, misfit
from bayesproj.model.novelty.record import ATYPICAL
from bayesproj.report.style import (
    CONTRAST,
    MOST_POINTS,
    MUTED,
    TEXT,
    Display,
    colours_of,
    fitted_step,
    places_in,
)
from bayesproj.runtime.arrays import Indices, to_host
from bayesproj.statistics.rows import Rows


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
    ) -> Self:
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
        return cls.of(*fitted_step(estimator, X), y).plot(ax)

    @classmethod
    def of(cls, model: FittedModel, X: Any, y: Any) -> Self:
        """The display, not yet drawn."""
        X = to_host(model.matched(X))
        codes = (
            model.predict_codes(X) if y is None else places_in(model.classes_, Rows.checked(X, y).y)
        )
        found = misfit(model, X, None if y is None else codes)
        return cls(found, codes, colours_of(model))

    def worst(self, most: int) -> Indices:
        """The atypical rows, the least typical first."""
        order = np.argsort(self.misfit.typicality, kind="stable")[:most]
        return order[self.misfit.typicality[order] < ATYPICAL]

    def plot(self, ax: Axes | None = None) -> Self:
        ax, found = self._start(ax), self.misfit
        some = np.random.default_rng(0).permutation(len(self.codes))[:MOST_POINTS]
        drawn = np.concatenate([some, np.setdiff1d(self.worst(MOST_POINTS), some)])
        angles = np.linspace(0, np.pi / 2, 60)
        if found.residual is None:
            x, y, width = 1.0 * drawn, found.on_axes[drawn], float(len(self.codes))
            ax.set(xlabel="Place in the input", ylabel="Distance from the class")
        else:
            x, y = found.on_axes[drawn], found.residual[drawn]
            ax.set(xlabel="Distance on the axes", ylabel="Residual distance")
        # An outlier is drawn at the edge of the plot, so that it does not shrink the rest.
        reach = float(np.clip(1.08 * max(y.max(), found.atypical), None, 1.5 * found.gross))
        if found.residual is not None:
            width = float(np.clip(1.08 * x.max(), None, 1.5 * found.gross)) or 1
            x = np.minimum(x, width)
        for limit, name, colour in (
            (found.atypical, "atypical", TEXT),
            (found.gross, "unlike", CONTRAST),
        ):
            arc = limit * np.cos(angles), limit * np.sin(angles)
            line = ([0, width], [limit, limit]) if found.residual is None else arc
            ax.plot(*line, color=colour, linewidth=1, linestyle="dashed")
            if limit < reach:
                ax.annotate(name, (0, limit), (4, 3), textcoords="offset points", color=colour)
        rgba = to_rgba_array([*self.colours, MUTED], 0.7)[self.codes[drawn]]
        ax.scatter(x, np.minimum(y, reach), 12, rgba, lw=0, clip_on=False, rasterized=len(x) > 500)
        ax.set(xlim=(0, width), ylim=(0, reach))
        return self
